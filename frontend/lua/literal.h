// A parameter's value on its way between a setting's text and Lua: a number, a boolean, a word, or
// a list of these, perhaps nested.
#pragma once

#include "frontend/frontend.h"

#include <lua.h>

enum { MAX_LITERAL_DEPTH = 8 };

typedef enum {
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_BOOLEAN,
    TOKEN_WORD,
    TOKEN_OPEN,
    TOKEN_CLOSE
} TokenKind;

typedef struct {
    TokenKind kind;
    int64_t integer; // also a boolean
    double real;
    const char *word;
} Token;

// Zero-initialise it. Reading into one replaces what it held.
typedef struct {
    VEC(Token) tokens;
    Arena words;
} Literal;

// Reads a setting as a parameter of this type.
bool literal_parse(Literal *literal, ParamType type, const Setting *setting, Diag *diag);

// False if the value at `index` is of another kind, such as a function or a table with named keys.
bool literal_from_lua(Literal *literal, lua_State *lua, int index);

// Replaces `text` with the canonical spelling: 128x64 for positive integers, else [0,1.5].
void literal_spell(const Literal *literal, Text *text);
void literal_push(const Literal *literal, lua_State *lua);

// The type of a parameter with this default.
ParamType literal_type(const Literal *literal);

void literal_free(Literal *literal);

#include "frontend/params/literal.h"

#include <inttypes.h>
#include <math.h>

static const char auto_word[] = "auto";

static void add(Literal *literal, Token token)
{
    VEC_PUSH(&literal->tokens, token);
}

void literal_add_word(Literal *literal, const char *word)
{
    add(literal, (Token){.kind = TOKEN_WORD, .word = arena_string(&literal->words, word)});
}

static bool add_number(Literal *literal, const char *text, bool as_real)
{
    Token token = {.kind = TOKEN_INTEGER};
    if (as_real || !parse_integer(text, &token.integer)) {
        token.kind = TOKEN_REAL;
        if (!parse_real(text, &token.real) || isnan(token.real))
            return false;
    }
    add(literal, token);
    return true;
}

static bool add_boolean(Literal *literal, const char *text)
{
    bool value = false;
    if (!parse_boolean(text, &value))
        return false;
    add(literal, (Token){.kind = TOKEN_BOOLEAN, .integer = value});
    return true;
}

static void add_anything(Literal *literal, const char *text)
{
    if (!add_number(literal, text, false) && !add_boolean(literal, text))
        literal_add_word(literal, text);
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

// Copies the text up to the next of `stops`, without the spaces around it.
static const char *take_item(Literal *literal, const char **cursor, const char *stops)
{
    const char *start = skip_spaces(*cursor);
    size_t length = strcspn(start, stops);
    *cursor = start + length;
    while (length > 0 && (start[length - 1] == ' ' || start[length - 1] == '\t'))
        length--;
    return memcpy(arena_alloc(&literal->words, length + 1, 1), start, length);
}

// Reads [a, [b, c]], and nothing after it.
static bool add_bracketed(Literal *literal, const char *cursor)
{
    int32_t depth = 0;
    bool wants_item = true;
    do {
        cursor = skip_spaces(cursor);
        if (*cursor == ']' && (!wants_item || VEC_LAST(&literal->tokens).kind == TOKEN_OPEN)) {
            add(literal, (Token){.kind = TOKEN_CLOSE});
            cursor++, depth--, wants_item = false;
        } else if (!wants_item && *cursor == ',') {
            cursor++, wants_item = true;
        } else if (wants_item && *cursor == '[' && depth < MAX_LITERAL_DEPTH) {
            add(literal, (Token){.kind = TOKEN_OPEN});
            cursor++, depth++;
        } else if (wants_item && !strchr("[],", *cursor)) {
            add_anything(literal, take_item(literal, &cursor, "[],"));
            wants_item = false;
        } else {
            return false;
        }
    } while (depth > 0);
    return *skip_spaces(cursor) == '\0';
}

// Reads 128x64, 128,64 or 128.
static bool add_separated(Literal *literal, const char *cursor)
{
    add(literal, (Token){.kind = TOKEN_OPEN});
    do {
        if (!add_number(literal, take_item(literal, &cursor, "xX,"), false))
            return false;
    } while (*cursor++);
    add(literal, (Token){.kind = TOKEN_CLOSE});
    return true;
}

static bool add_list(Literal *literal, const char *text)
{
    const size_t before = literal->tokens.count;
    if (*skip_spaces(text) == '[' ? add_bracketed(literal, text) : add_separated(literal, text))
        return true;
    literal->tokens.count = before;
    return false;
}

static bool add_keyword(Literal *literal, const char *text, const char *keyword)
{
    if (!text_equal_any_case(text, keyword))
        return false;
    literal_add_word(literal, keyword);
    return true;
}

static bool refuse(const Setting *setting, const char *expected, Diag *diag)
{
    return diag_invalid(diag, setting->origin, "%s=%.200s: expected %s", setting->name,
                        setting->text, expected);
}

bool literal_parse(Literal *literal, ParamType type, const Setting *setting, Diag *diag)
{
    const char *text = setting->text;
    literal_free(literal);
    switch (type) {
    case PARAM_INTEGER:
    case PARAM_REAL:
        return add_number(literal, text, type == PARAM_REAL) || refuse(setting, "a number", diag);
    case PARAM_BOOLEAN:
        return add_boolean(literal, text) || refuse(setting, "true or false", diag);
    case PARAM_LIST: // a list may be a tile
        return add_list(literal, text) || add_keyword(literal, text, auto_word) ||
               refuse(setting, "a list, such as 128x64 or [128,64]", diag);
    case PARAM_ANY:
        if (!add_number(literal, text, false) && !add_list(literal, text) &&
            !add_keyword(literal, text, auto_word) && !add_keyword(literal, text, UNSET_WORD))
            add_anything(literal, text);
        return true;
    default:
        literal_add_word(literal, text);
        return true;
    }
}

static bool is_list_of_extents(const Literal *literal)
{
    const size_t count = literal->tokens.count;
    for (size_t i = 1; i + 1 < count; i++)
        if (literal->tokens.items[i].kind != TOKEN_INTEGER || literal->tokens.items[i].integer < 1)
            return false;
    return count > 3;
}

static void spell_token(const Token *token, Text *text)
{
    if (token->kind == TOKEN_INTEGER)
        text_printf(text, "%" PRId64, token->integer);
    else if (token->kind == TOKEN_REAL)
        text_printf(text, "%s", real_text(token->real).text);
    else if (token->kind == TOKEN_BOOLEAN)
        text_printf(text, "%s", token->integer ? "true" : "false");
    else if (token->kind == TOKEN_WORD)
        text_printf(text, "%s", token->word);
    else
        text_printf(text, "%c", token->kind == TOKEN_OPEN ? '[' : ']');
}

void literal_spell(const Literal *literal, Text *text)
{
    const bool extents = is_list_of_extents(literal);
    TokenKind previous = TOKEN_OPEN;
    text->count = 0;
    VEC_EACH (token, &literal->tokens) {
        if (previous != TOKEN_OPEN && token->kind != TOKEN_CLOSE)
            text_append(text, extents ? "x" : ",", 1);
        if (!extents || token->kind == TOKEN_INTEGER)
            spell_token(token, text);
        previous = token->kind;
    }
}

ParamType literal_type(const Literal *literal)
{
    static const ParamType types[] = {[TOKEN_INTEGER] = PARAM_INTEGER,
                                      [TOKEN_REAL] = PARAM_REAL,
                                      [TOKEN_BOOLEAN] = PARAM_BOOLEAN,
                                      [TOKEN_WORD] = PARAM_TEXT,
                                      [TOKEN_OPEN] = PARAM_LIST};
    const Token *first = literal->tokens.items;
    const bool open = first->kind == TOKEN_WORD &&
                      (text_equal(first->word, auto_word) || text_equal(first->word, UNSET_WORD));
    return open ? PARAM_ANY : types[first->kind];
}

void literal_free(Literal *literal)
{
    VEC_FREE(&literal->tokens);
    arena_free(&literal->words);
}

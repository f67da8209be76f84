// The parser's state, and the readers that several of its directives share.
#pragma once

#include "isa/casm/statements.h"

// A dependency may name a task further down, so names are looked up at the end.
typedef struct {
    uint32_t dep, line;
    const char *name;
} ForwardName;

typedef struct {
    Lexer lexer;
    Program *program;
    const char *file; // This is the program's copy of the path.
    Map tensors, routines, tasks;
    Arena names;
    WrittenChip chip;
    bool ended;

    uint8_t *data; // It belongs to the last tensor, until its .data lines end.
    int64_t data_filled, data_total_bytes;

    bool in_routine;
    Routine routine;
    Map routine_args;
    VEC(Instr) instrs;
    VEC(NamedBuffer) buffers;
    size_t instr_total;

    VEC(Argument) task_args;
    VEC(ForwardName) forward_names;
    bool in_fuse;
    uint32_t first_part; // The open .fuse starts at this task.
} Parser;

// Adds the present line to the program's sites, and returns its index.
uint32_t this_site(Parser *parser);

// Reads a name that must be new to `names`, and gives it the next index there.
const char *define_name(Parser *parser, Map *names, const char *kind);

// Reads the name of a tensor or a routine, and returns its index or NO_INDEX.
uint32_t read_defined_name(Parser *parser, const Map *names, const char *kind);

// Moves through "(ITEM, ITEM)", and returns true while there is an item to read.
bool next_in_list(Lexer *lexer, size_t items_read);

// Instructions, tensors and the chip are the involved parts of a .casm file. Each has a file that
// both reads and writes it, so that the two directions agree.
#pragma once

#include "isa/casm/lexer.h"
#include "isa/program.h"

#include <stdio.h>

// The next two are in instr_text.c.

void append_instr(Text *out, const Instr *instr, const char *const *arg_names);

// Reads a whole line. `args` maps the routine's argument names to their indices.
Instr read_instr(Lexer *lexer, const Map *args);

// The next three are in chip_text.c.

// This holds a file's .chip and .figure lines. Zero-initialise it, and free its figures.
typedef struct {
    const char *name;
    Site site;
    Settings figures;
} WrittenChip;

void print_figures(const Chip *chip, FILE *out);

// Reads what follows `.figure`.
void read_figure(Lexer *lexer, WrittenChip *written);

// `chip` must be zeroed, and the file must have named one.
bool load_written_chip(const WrittenChip *written, Chip *chip, Diag *diag);

// The rest are in tensor_text.c.

// Appends what follows the tensor's name.
void append_tensor(Text *out, const Tensor *tensor);

// Prints the .data lines of a tensor with INIT_DATA.
void print_tensor_data(const Tensor *tensor, FILE *out);

// Reads what follows the tensor's name. Data, if it has any, is still to come.
void read_tensor(Lexer *lexer, Tensor *tensor);

// Reads the elements on a .data line into `data`, of which `*filled` elements are there already.
void read_tensor_data(Lexer *lexer, const TensorType *type, uint8_t *data, int64_t *filled);

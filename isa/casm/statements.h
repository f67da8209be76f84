// Instructions and tensors are the two involved kinds of .casm statement. Each has a file that both
// reads and writes it, so that the two directions agree.
#pragma once

#include "isa/casm/lexer.h"
#include "isa/program.h"

#include <stdio.h>

// The next two are in instr_text.c.

void append_instr(Text *out, const Instr *instr, const char *const *arg_names);

// Reads a whole line. `args` maps the routine's argument names to their indices.
Instr read_instr(Lexer *lexer, const Map *args);

// The rest are in tensor_text.c.

// Appends what follows the tensor's name.
void append_tensor(Text *out, const Tensor *tensor);

// Prints the .data lines of a tensor with INIT_DATA.
void print_tensor_data(const Tensor *tensor, FILE *out);

// Reads what follows the tensor's name. Data, if it has any, is still to come.
void read_tensor(Lexer *lexer, Tensor *tensor);

// Reads the elements on a .data line into `data`, of which `*filled` elements are there already.
void read_tensor_data(Lexer *lexer, const TensorType *type, uint8_t *data, int64_t *filled);

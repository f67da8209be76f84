// The elementwise ops and reductions of the kernel language, by the opcode that computes each.
#pragma once

#include "isa/opcodes.h"

typedef enum {
    FORM_NONE, // the opcode is no op of the language
    FORM_UNARY,
    FORM_BINARY,
    FORM_COMPARE, // two operands, giving int8 0 or 1
    FORM_REDUCE,
    FORM_SELECT,
    FORM_CAST,
} OpForm;

typedef struct {
    const char *name; // a function's, or an operator's symbol
    OpForm form;
    EnumSet dtypes;         // that its operands may have
    const char *metamethod; // for an operator
    const char *summary;
} OpInfo;

extern const OpInfo op_table[OP_COUNT];

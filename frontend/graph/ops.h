// The elementwise ops and reductions of the kernel language, by the opcode that computes each.
#pragma once

#include "isa/instr.h"

typedef enum {
    FORM_NONE, // the opcode is no op of the language
    FORM_UNARY,
    FORM_BINARY,
    FORM_COMPARE, // two operands, giving int8 0 or 1
    FORM_REDUCE,
    FORM_SELECT,
    FORM_CAST,
} OpForm;

#define DTYPE_BIT(dtype) (1U << (dtype))

typedef struct {
    const char *name; // a function's, or an operator's symbol
    OpForm form;
    uint32_t dtypes;        // that its operands may have, as DTYPE_BITs
    const char *metamethod; // for an operator
    const char *summary;
} OpInfo;

extern const OpInfo op_table[OP_COUNT];

// "fp16, bf16, fp32"
ShortText dtype_set_text(uint32_t dtypes);

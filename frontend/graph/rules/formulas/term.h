// A formula is an op that takes several vector instructions, written as an expression:
//
//     Term softsign(Term x) { return DIV(x, ADD(ABS(x), 1)); }
//
// Writing a term only records a step. Nodes are made afterwards, from the result backwards, so
// their order does not depend on the order in which a C compiler evaluates arguments, and a step
// that the result does not need costs nothing. A step on constants alone is worked out at once.
#pragma once

#include "frontend/graph/rules/state.h"

typedef struct Step Step;

// Zero-initialise it but for the builder. It owns the steps of one call.
typedef struct {
    Builder *builder;
    VEC(Step) steps;
} Formula;

// A term is a step's result or, if it has no formula, a constant.
typedef struct FormulaTerm {
    Formula *formula;
    uint32_t step;
    DType dtype;  // A literal has DTYPE_COUNT, and takes the dtype of the term beside it.
    bool is_flag; // It is the int8 0 or 1 of a comparison, or a bool.
    Number number;
} Term;

// x has been through builder_align_operands. A number is rounded to `dtype`.
Term formula_operand(Formula *formula, Value x, DType dtype);

// Makes the nodes of `result`, which is no constant.
Value formula_emit(Formula *formula, Term result);

void formula_free(Formula *formula);

Term term_constant(double value, DType dtype);
Term term_unary(Opcode op, Term x);
Term term_binary(Opcode op, Term a, Term b);
Term term_multiply_add(Term a, Term b, Term c);
Term term_where(Term condition, Term a, Term b); // Two literals give fp32.
Term term_round(Term x, Rounding rounding);

// It rounds to even. From a float to an integer it saturates, and between integers it wraps.
Term term_cast(Term x, DType dtype);

// Gives the same bits as a dtype of equal size, at no cost.
Term term_bitcast(Term x, DType dtype);

static inline bool term_is_constant(Term x)
{
    return !x.formula;
}

static inline bool term_equals(Term x, double value)
{
    return term_is_constant(x) && number_real(x.number) == value;
}

static inline Term term_literal(double value)
{
    return (Term){.dtype = DTYPE_COUNT, .number = real_number(value)};
}

static inline Term term_itself(Term x)
{
    return x;
}

// Each operand of these macros is a term or a C number.
#define TERM(x) _Generic((x), Term : term_itself, default : term_literal)(x)

#define ADD(a, b) term_binary(OP_VADD, TERM(a), TERM(b))
#define SUB(a, b) term_binary(OP_VSUB, TERM(a), TERM(b))
#define MUL(a, b) term_binary(OP_VMUL, TERM(a), TERM(b))
#define DIV(a, b) term_binary(OP_VDIV, TERM(a), TERM(b))
#define MADD(a, b, c) term_multiply_add(TERM(a), TERM(b), TERM(c))
#define NEG(x) MUL(x, -1)
#define MAXIMUM(a, b) term_binary(OP_VMAX, TERM(a), TERM(b)) // A NaN wins, here and below.
#define MINIMUM(a, b) term_binary(OP_VMIN, TERM(a), TERM(b))
#define CLAMP(x, low, high) MINIMUM(MAXIMUM(x, low), high)

#define ABS(x) term_unary(OP_VABS, x)
#define EXP(x) term_unary(OP_VEXP, x)
#define LN(x) term_unary(OP_VLN, x)
#define SQRT(x) term_unary(OP_VSQRT, x)
#define RINT(x) term_round(x, ROUND_RINT)

#define LT(a, b) term_binary(OP_VLT, TERM(a), TERM(b))
#define GT(a, b) term_binary(OP_VGT, TERM(a), TERM(b))
#define EQ(a, b) term_binary(OP_VEQ, TERM(a), TERM(b))
#define NE(a, b) term_binary(OP_VNE, TERM(a), TERM(b))
#define WHERE(condition, a, b) term_where(condition, TERM(a), TERM(b))

// These work on the bits of integers, flags and fp32.
#define AND(a, b) term_binary(OP_VAND, TERM(a), TERM(b))
#define OR(a, b) term_binary(OP_VOR, TERM(a), TERM(b))
#define HAS_BITS(x, mask) NE(AND(x, mask), 0)

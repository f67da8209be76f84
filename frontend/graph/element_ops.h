// What an elementwise node does to one element. The evaluator computes with these, and the builder
// folds constants with them. The simulator has definitions of its own.
#pragma once

#include "base/tensor/numeric.h"
#include "isa/opcodes.h"

#include <assert.h>

// These ops see bits and not numbers, whatever the dtype.
static inline bool op_is_on_bits(Opcode op)
{
    return op == OP_VAND || op == OP_VOR || op == OP_VNOT || op == OP_VCOPY;
}

static inline uint64_t bits_op(Opcode op, uint64_t a, uint64_t b)
{
    return op == OP_VAND ? a & b : op == OP_VOR ? a | b : op == OP_VNOT ? ~a : a;
}

// The caller rounds the result to the node's dtype.
static inline float float_op(Opcode op, Rounding rounding, float a, float b, float c)
{
    switch (op) {
    case OP_VADD:
        return a + b;
    case OP_VSUB:
        return a - b;
    case OP_VMUL:
        return a * b;
    case OP_VDIV:
        return a / b;
    case OP_VMAX:
        return float_max(a, b);
    case OP_VMIN:
        return float_min(a, b);
    case OP_VMADD:
        return a * b + c;
    case OP_VROUND:
        return (float)round_to_integer(a, rounding);
    case OP_VABS:
        return fabsf(a);
    case OP_VEXP:
        return float_exp(a);
    case OP_VLN:
        return float_ln(a);
    case OP_VSQRT:
        return sqrtf(a);
    case OP_VRSQRT:
        return float_rsqrt(a);
    default:
        assert(op == OP_VCAST);
        return a;
    }
}

// This covers comparisons of any dtype, and arithmetic on integers. The caller keeps the low bits.
// Only unsigned integers are shifted left.
static inline uint64_t integer_op(Opcode op, Number a, Number b)
{
    switch (op) {
    case OP_VLT:
        return number_less(a, b);
    case OP_VLE:
        return number_less(a, b) || number_equal(a, b);
    case OP_VGT:
        return number_less(b, a);
    case OP_VGE:
        return number_less(b, a) || number_equal(a, b);
    case OP_VEQ:
        return number_equal(a, b);
    case OP_VNE:
        return !number_equal(a, b);
    case OP_VADD:
        return a.bits + b.bits;
    case OP_VSUB:
        return a.bits - b.bits;
    case OP_VMUL:
        return a.bits * b.bits;
    case OP_VMAX:
        return number_less(a, b) ? b.bits : a.bits;
    case OP_VMIN:
        return number_less(a, b) ? a.bits : b.bits;
    case OP_VSHL:
        return a.bits << b.bits;
    case OP_VSHR:
        return (uint64_t)(a.integer >> b.bits);
    default:
        assert(op == OP_VABS);
        return number_real(a) < 0 ? -a.bits : a.bits;
    }
}

#include "frontend/graph/rules/formulas/bits.h"

// A flag has only one bit to turn.
Term formula_bitwise_not(Term x)
{
    if (!x.is_flag)
        return term_unary(OP_VNOT, x);
    Term opposite = term_bitcast(AND(term_unary(OP_VNOT, term_bitcast(x, DTYPE_INT8)), 1), x.dtype);
    opposite.is_flag = true;
    return opposite;
}

Term formula_logical_not(Term x)
{
    return EQ(x, 0);
}

Term formula_bitwise_and(Term a, Term b)
{
    return AND(a, b);
}

Term formula_bitwise_or(Term a, Term b)
{
    return OR(a, b);
}

// The chip has no exclusive or.
Term formula_bitwise_xor(Term a, Term b)
{
    return AND(OR(a, b), formula_bitwise_not(AND(a, b)));
}

// The chip shifts only by a number, so a count in a tensor is applied a bit at a time. A count that
// is negative, or the width or more, shifts everything out, as in PyTorch.
static Term shifted(Opcode op, Term x, Term by)
{
    const double width = 8 * (double)dtype_bytes(x.dtype);
    const Term count = term_bitcast(by, dtype_bytes(x.dtype) == 2 ? DTYPE_INT16 : DTYPE_INT32);
    const Term is_beyond = HAS_BITS(count, -width);
    Term result = x;
    if (term_is_constant(count))
        result = term_binary(op, x, TERM(number_real(AND(count, width - 1).number)));
    else
        for (int32_t bit = 1; bit < width; bit *= 2)
            result = WHERE(HAS_BITS(count, bit), term_binary(op, result, TERM(bit)), result);
    return WHERE(is_beyond, term_binary(op, x, TERM(width)), result);
}

// The chip's signed shift keeps the sign bit, where PyTorch's loses it.
Term formula_shift_left(Term a, Term b)
{
    const Term bits = term_bitcast(a, dtype_bytes(a.dtype) == 2 ? DTYPE_UINT16 : DTYPE_UINT32);
    return term_bitcast(shifted(OP_VSHL, bits, b), a.dtype);
}

Term formula_shift_right(Term a, Term b)
{
    return shifted(OP_VSHR, a, b);
}

#include "isa/verify/lookups.h"

static bool check_operand(const RoutineProof *proof, const Instr *instr, const Operand *operand,
                          EnumSet dtypes, bool may_be_number)
{
    if (operand->space == SPACE_IMMEDIATE && !may_be_number)
        return ILLEGAL("%s must be in UB, not a number", operand_title(instr, operand));
    return check_dtype(proof, instr, operand, dtypes);
}

static bool check_range(const RoutineProof *proof, const Instr *instr)
{
    const Lookup *lookup = &instr->lookup;
    if (lookup->range < 1 || lookup->range > INT32_MAX)
        return ILLEGAL("its range has %" PRIu32 " columns, and must have 1 to %d", lookup->range,
                       INT32_MAX);
    if (instr->op != OP_SSCATTER)
        return (lookup->first == 0 && lookup->length == lookup->range) ||
               ILLEGAL("only sscatter can work on a part of its range");
    return (lookup->length >= 1 && (int64_t)lookup->first + lookup->length <= lookup->range) ||
           ILLEGAL("its destination holds %" PRIu32 " columns from %" PRIu32
                   " on, which must lie within its range of %" PRIu32,
                   lookup->length, lookup->first, lookup->range);
}

static bool check_offsets(const RoutineProof *proof, const Instr *instr)
{
    const int64_t step = operand_count(&instr->src[1]);
    return check_operand(proof, instr, &instr->dst, SET_OF(DTYPE_INT32), false) &&
           check_operand(proof, instr, &instr->src[0], INDEX_DTYPES, false) &&
           ((step >= 1 && step * (instr->lookup.range - 1) <= INT32_MAX) ||
            ILLEGAL("source b, the step, must be a number of 1 or more that keeps every offset "
                    "within int32"));
}

bool verify_lookup(const RoutineProof *proof, const Instr *instr)
{
    if (!check_range(proof, instr))
        return false;
    if (instr->op == OP_SOFFSETS)
        return check_offsets(proof, instr);
    if (instr->accumulate && instr->multiply)
        return ILLEGAL("it can accumulate or multiply, but not both");
    if ((instr->accumulate || instr->multiply) && instr->dst.dtype == DTYPE_BOOL)
        return ILLEGAL("bool has no arithmetic");
    return check_operand(proof, instr, &instr->dst, opcode_table[instr->op].dtypes, false) &&
           check_operand(proof, instr, &instr->src[0], SET_OF(instr->dst.dtype),
                         instr->op == OP_SSCATTER) &&
           check_operand(proof, instr, &instr->src[1],
                         instr->op == OP_VLOOKUP ? SET_OF(DTYPE_INT32) : INDEX_DTYPES, false);
}

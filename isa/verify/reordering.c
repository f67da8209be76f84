#include "isa/verify/reordering.h"

static bool check_whole_rows(const RoutineProof *proof, const Instr *instr, const Operand *source)
{
    const bool repeats = instr->extent[DIM_COL] > 1 && source->stride_bytes[DIM_COL] == 0;
    return (source->space == SPACE_UB && !repeats) ||
           ILLEGAL("%s must have rows in UB, not one repeated element",
                   operand_title(instr, source));
}

static bool check_merge(const RoutineProof *proof, const Instr *instr)
{
    const int64_t record_cols = RECORD_BYTES / dtype_bytes(instr->dst.dtype);
    if (instr->extent[DIM_COL] % record_cols)
        return ILLEGAL("a record takes %" PRId64 " %s columns, so %" PRId64
                       " columns are no whole number of records",
                       record_cols, dtype_names[instr->dst.dtype], instr->extent[DIM_COL]);
    const int64_t run_records = operand_count(&instr->src[1]);
    return (run_records >= 1 && run_records <= MAX_MERGE_RUN_RECORDS) ||
           ILLEGAL("source b, the records in a run, must be a number from 1 to %d",
                   MAX_MERGE_RUN_RECORDS);
}

static bool check_compact(const RoutineProof *proof, const Instr *instr)
{
    const Operand *first = &instr->src[1];
    const int64_t step = operand_count(&instr->src[2]);
    if (step != 2 && step != 4)
        return ILLEGAL("source c, the step, must be the number 2 or 4");
    const int64_t last = min_i64(step, instr->extent[DIM_COL]) - 1;
    return (first->space == SPACE_IMMEDIATE && first->number_bits <= (uint64_t)last) ||
           ILLEGAL("source b, the first column kept, must be a number from 0 to %" PRId64, last);
}

bool verify_reordering(const RoutineProof *proof, const Instr *instr)
{
    if (!opcode_reorders_rows(instr->op))
        return true;
    if (!check_whole_rows(proof, instr, &instr->src[0]))
        return false;
    if (instr->op == OP_VSORT32)
        return check_whole_rows(proof, instr, &instr->src[1]);
    return instr->op == OP_VMERGE4 ? check_merge(proof, instr) : check_compact(proof, instr);
}

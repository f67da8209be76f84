#include "isa/cost/reordering.h"

#include <math.h>

static int64_t copy_cycles(const Chip *chip, int64_t bytes)
{
    return (int64_t)ceil((double)ceil_div(bytes, chip->vector.repeat_bytes) *
                         chip->vector.cycles_32bit[VECTOR_SIMPLE]);
}

// The hardware sorts only whole runs, so a short one is first filled up with the lowest key.
static int64_t sort_cycles(const Chip *chip, int64_t rows, int64_t keys)
{
    const int64_t fill_cycles =
        keys % SORT_RUN_RECORDS ? rows * copy_cycles(chip, 1) + chip->vector.latency_cycles : 0;
    return fill_cycles + rows * ceil_div(keys, SORT_RUN_RECORDS) * chip->sort.sort_cycles;
}

// A last run that has no other to merge with is copied.
static int64_t row_merge_cycles(const Chip *chip, int64_t records, int64_t run_records)
{
    const int64_t left_over = records % (MERGE_WAYS * run_records);
    const int64_t copied = left_over <= run_records ? left_over : 0, merged = records - copied;
    return ceil_div(merged, MERGE_WAYS * run_records) * chip->sort.merge_cycles +
           (int64_t)ceil((double)merged * chip->sort.merge_record_cycles) +
           copy_cycles(chip, copied * RECORD_BYTES);
}

int64_t reordering_busy_cycles(const Chip *chip, const Instr *instr)
{
    const int64_t rows = instr->extent[DIM_PLANE] * instr->extent[DIM_ROW];
    const int64_t row_bytes = instr->extent[DIM_COL] * dtype_bytes(instr->src[0].dtype);
    if (instr->op == OP_VSORT32)
        return sort_cycles(chip, rows, instr->extent[DIM_COL]);
    if (instr->op == OP_VCOMPACT)
        return rows * ceil_div(row_bytes, chip->vector.repeat_bytes) * chip->sort.compact_cycles;
    // The planner prices a pass without naming its runs, and gets one merge of the whole row.
    const int64_t records = ceil_div(row_bytes, RECORD_BYTES);
    const int64_t stated = operand_count(&instr->src[1]);
    return rows * row_merge_cycles(chip, records, stated ? stated : ceil_div(records, MERGE_WAYS));
}

int64_t reordering_latency_cycles(const Chip *chip, const Instr *instr)
{
    return instr->op == OP_VCOMPACT ? chip->sort.compact_latency_cycles : chip->sort.latency_cycles;
}

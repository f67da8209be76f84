#include "frontend/lower/vector/row_loops.h"

#include "isa/cost/by_row.h"

// With `combine_axis`, a column lies in UB as a row would.
static bool combines_axis(const VectorDraft *draft)
{
    return draft->op->tuning->option[OPTION_COMBINE_AXIS] != 0;
}

bool moves_by_row(const VectorDraft *draft, int64_t cols)
{
    return draft->fused->target->traits->bursts_by_row && (cols > 1 || !combines_axis(draft));
}

bool reduces_by_row(const VectorDraft *draft)
{
    return draft->fused->target->traits->computes_by_row && draft->op->kind == NODE_REDUCE;
}

static bool repeats_along(const Instr *instr, Dim dim)
{
    for (const Operand *source = instr->src; source < instr->src + MAX_SOURCES; source++)
        if (source->space == SPACE_UB && instr->extent[dim] > 1 && source->stride_bytes[dim] == 0)
            return true;
    return false;
}

// One instruction runs on from row to row only if every operand's rows are full and touch.
static bool has_whole_rows(const Instr *instr)
{
    for (int32_t i = 0; i < OPERAND_COUNT && instr->extent[DIM_ROW] > 1; i++) {
        const Operand *operand = operand_of(instr, i);
        if (operand->space == SPACE_UB &&
            operand->stride_bytes[DIM_ROW] != instr->extent[DIM_COL] * dtype_bytes(operand->dtype))
            return false;
    }
    return true;
}

static bool loops(const VectorDraft *draft, const Instr *instr)
{
    if (!set_has(opcode_table[instr->op].modifiers, MODIFIER_BY_ROW) || instr->serial)
        return false;
    if (opcode_reduces(instr->op))
        return true;
    if (instr->op == OP_VCOPY)
        return repeats_along(instr, DIM_COL) || repeats_along(instr, DIM_ROW);
    // The library has an op of its own for a formula, which keeps its masks as bits.
    if (instr->op == OP_VSELECT || opcode_table[instr->op].form == OPERANDS_COMPARE)
        return !(draft->op->kind == NODE_ELEMENTWISE && draft->op->in_formula);
    if (repeats_along(instr, DIM_COL))
        return !(combines_axis(draft) && opcode_broadcasts_inline(instr->op));
    return !has_whole_rows(instr) && (instr->extent[DIM_COL] > 1 || !combines_axis(draft));
}

void mark_row_loops(VectorDraft *draft, size_t first)
{
    // A row op's instructions are already those that the library has for it.
    if (!draft->fused->target->traits->computes_by_row || node_is_row_op(draft->op))
        return;
    for (size_t i = first; i < draft->instrs.count; i++)
        draft->instrs.items[i].by_row = loops(draft, &draft->instrs.items[i]);
}

#include "frontend/lower/routine/axes.h"

// A move takes its scales as its second source.
enum { SCALES_OPERAND = 2 };

void instr_axes_add(InstrAxes *axes, InstrAxis axis)
{
    if (axis.count == 1)
        return;
    bool continues = axes->count > 0;
    for (int32_t i = 0; i < OPERAND_COUNT && continues; i++)
        continues =
            axes->axis[axes->count - 1].stride_bytes[i] == axis.count * axis.stride_bytes[i];
    if (continues)
        axis.count *= axes->axis[--axes->count].count;
    axes->axis[axes->count++] = axis;
}

void instr_take_axis(Instr *instr, Dim dim, const InstrAxis *axis)
{
    instr->extent[dim] = axis->count;
    for (int32_t i = 0; i < OPERAND_COUNT; i++)
        if (space_is_memory(operand_at(instr, i)->space))
            operand_at(instr, i)->stride_bytes[dim] = axis->stride_bytes[i];
}

// Returns an axis that the instruction cannot make one of its own dimensions, or -1.
static int32_t axis_to_unroll(const Instr *instr, const InstrAxes *axes, int32_t free_dims)
{
    int32_t shortest = 0;
    for (int32_t i = 0; i < axes->count; i++) {
        // A move has one row of scales, the same for all its planes and rows.
        if (instr->op == OP_MOVE && axes->axis[i].stride_bytes[SCALES_OPERAND] != 0)
            return i;
        if (axes->axis[i].count < axes->axis[shortest].count)
            shortest = i;
    }
    return axes->count > free_dims ? shortest : -1;
}

void emit_over_axes(Instr instr, InstrAxes axes, InstrVec *out)
{
    const int32_t free_dims = instr.extent[DIM_ROW] ? 1 : 2;
    const int32_t index = axis_to_unroll(&instr, &axes, free_dims);
    if (index < 0) {
        instr.extent[DIM_PLANE] = 1;
        instr.extent[DIM_ROW] = max_i64(1, instr.extent[DIM_ROW]);
        for (int32_t i = 0; i < axes.count; i++)
            instr_take_axis(&instr, (Dim)(free_dims - axes.count + i), &axes.axis[i]);
        VEC_PUSH(out, instr);
        return;
    }
    const InstrAxis unrolled = axes.axis[index];
    axes.count--;
    for (int32_t i = index; i < axes.count; i++)
        axes.axis[i] = axes.axis[i + 1];
    for (int64_t iteration = 0; iteration < unrolled.count; iteration++) {
        emit_over_axes(instr, axes, out);
        for (int32_t i = 0; i < OPERAND_COUNT; i++)
            if (space_is_memory(operand_at(&instr, i)->space))
                operand_at(&instr, i)->address += unrolled.stride_bytes[i];
    }
}

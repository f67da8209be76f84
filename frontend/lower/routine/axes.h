// Folds work of any rank into instructions, which have only planes, rows and columns.
#pragma once

#include "frontend/lower/layout/nest.h"
#include "frontend/lower/routine/instrs.h"

// Along one axis of the work, each operand advances by its stride.
typedef struct {
    int64_t count, stride_bytes[OPERAND_COUNT];
} InstrAxis;

// The outermost axis comes first.
typedef struct {
    int32_t count;
    InstrAxis axis[NEST_MAX_MODES];
} InstrAxes;

// Adds an innermost axis, unless it has one step or merely continues the one before.
void instr_axes_add(InstrAxes *axes, InstrAxis axis);

// Makes an axis one of the instruction's own dimensions.
void instr_take_axis(Instr *instr, Dim dim, const InstrAxis *axis);

// Appends as many copies of `instr` as cover the axes. The longest axes become its planes and, if
// it has no rows yet (an extent of 0), its rows.
void emit_over_axes(Instr instr, InstrAxes axes, InstrVec *out);

// Beside each byte that may be undefined lies a mark, which says whether it is, and where that
// arose. The marks of an operand are laid out like its data, so a View describes them too.
#pragma once

#include "base/arith.h"
#include "isa/analysis/box.h"
#include "sim/values/bound_instr.h"

// A defined byte has 0. The low bits of any other mark number its origin, from 1. Without
// MARK_UNDEFINED, the byte is *masked*: it comes of an undefined element that was multiplied by
// zero or added to an infinity, and so is right unless that element is a NaN or an infinity.
// Where marks meet, the largest wins, which no order of evaluation changes.
typedef uint8_t Mark;

enum { MARK_UNDEFINED = 0x80, MARK_ORIGIN = 0x7F };

static inline bool mark_is_undefined(Mark mark)
{
    return mark & MARK_UNDEFINED;
}

static inline Mark mark_join(Mark a, Mark b)
{
    return a > b ? a : b;
}

// Returns what is left of an undefined element's mark once the other operand has absorbed it. No
// integer is a NaN, so nothing is left of one.
static inline Mark mark_absorbed(Mark mark, DType dtype)
{
    return dtype_is_float(dtype) ? mark & MARK_ORIGIN : 0;
}

// An instruction is about to execute. A source with no marks has a view with no base.
typedef struct {
    const BoundInstr *data;
    View dst, src[MAX_SOURCES];
} MarkedInstr;

// A line is the first `count` elements of one row of a view, or of one column.
typedef struct {
    int64_t plane, index, count;
    bool is_column;
} Line;

static inline uint8_t *line_at(const View *view, const Line *line, int64_t position)
{
    return line->is_column ? view_at(view, line->plane, position, line->index)
                           : view_at(view, line->plane, line->index, position);
}

// Joins the marks of a line's elements into `marks`. A view with no base has none.
void marks_join_line(const View *view, const Line *line, Mark *marks);
void marks_store_line(const View *view, const Line *line, const Mark *marks);

// Returns the largest. An element's mark is the largest of its bytes'.
Mark marks_joined(const Mark *marks, int64_t count);

// These two take the marks of a whole buffer or argument, and one operand within it.
bool operand_has_marks(const Mark *marks, const Instr *instr, const Operand *operand);
void operand_set_marks(Mark *marks, const Instr *instr, const Operand *operand, Mark mark);

bool marks_are_clear(const Mark *marks, int64_t count);

#include "sim/values/undefined/marks.h"

Mark marks_joined(const Mark *marks, int64_t count)
{
    Mark joined = 0;
    for (int64_t i = 0; i < count; i++)
        joined = mark_join(joined, marks[i]);
    return joined;
}

bool marks_are_clear(const Mark *marks, int64_t count)
{
    return marks[0] == 0 && memcmp(marks, marks + 1, (size_t)count - 1) == 0;
}

// Returns how many elements from `position` on follow each other in memory.
static int64_t run_length(const View *view, const Line *line, int64_t position)
{
    if (line->is_column)
        return 1;
    const int64_t left = line->count - position;
    return view_is_contiguous(view) ? left : min_i64(left, INT64_C(1) << view->strip_shift);
}

// Most runs are of one mark, or change it once, where the padding starts. So a run is taken in
// blocks, and only a block of several marks is looked at element by element.
static void join_run(const Mark *run, int64_t count, int64_t element_bytes, Mark *marks)
{
    enum { BLOCK_ELEMENTS = 64 };
    for (int64_t first = 0; first < count; first += BLOCK_ELEMENTS) {
        const int64_t end = min_i64(count, first + BLOCK_ELEMENTS);
        const Mark *block = run + first * element_bytes;
        if (memcmp(block, block + 1, (size_t)((end - first) * element_bytes) - 1) != 0) {
            for (int64_t i = first; i < end; i++)
                marks[i] =
                    mark_join(marks[i], marks_joined(run + i * element_bytes, element_bytes));
        } else if (*block && marks_are_clear(marks + first, end - first)) {
            memset(marks + first, *block, (size_t)(end - first));
        } else {
            for (int64_t i = first; *block && i < end; i++)
                marks[i] = mark_join(marks[i], *block);
        }
    }
}

void marks_join_line(const View *view, const Line *line, Mark *marks)
{
    for (int64_t at = 0; view->base && at < line->count;) {
        const int64_t count = run_length(view, line, at);
        const Mark *run = line_at(view, line, at);
        if (count == 1)
            marks[at] = mark_join(marks[at], marks_joined(run, view->element_bytes));
        else
            join_run(run, count, view->element_bytes, marks + at);
        at += count;
    }
}

void marks_store_line(const View *view, const Line *line, const Mark *marks)
{
    for (int64_t at = 0; at < line->count;) {
        Mark *run = line_at(view, line, at);
        const int64_t end = at + run_length(view, line, at);
        while (at < end) {
            const int64_t first = at;
            const bool is_uniform = memcmp(marks + at, marks + at + 1, (size_t)(end - at - 1)) == 0;
            for (at = is_uniform ? end : at + 1; at < end && marks[at] == marks[first];)
                at++;
            memset(run, marks[first], (size_t)((at - first) * view->element_bytes));
            run += (at - first) * view->element_bytes;
        }
    }
}

static bool box_has_marks(const Mark *start, const Box *box, int32_t dim)
{
    if (dim == box->dims || dim == (int32_t)COUNT_OF(box->count))
        return !marks_are_clear(start, box->run_bytes);
    for (int64_t i = 0; i < box->count[dim]; i++)
        if (box_has_marks(start + i * box->stride_bytes[dim], box, dim + 1))
            return true;
    return false;
}

bool operand_has_marks(const Mark *marks, const Instr *instr, const Operand *operand)
{
    Box boxes[2];
    const size_t count = operand_boxes(instr, operand, boxes);
    for (const Box *box = boxes; box < boxes + count; box++)
        if (box_has_marks(marks + box->offset_bytes, box, 0))
            return true;
    return false;
}

static void box_set_marks(Mark *start, const Box *box, int32_t dim, Mark mark)
{
    if (dim == box->dims || dim == (int32_t)COUNT_OF(box->count)) {
        memset(start, mark, (size_t)box->run_bytes);
        return;
    }
    for (int64_t i = 0; i < box->count[dim]; i++)
        box_set_marks(start + i * box->stride_bytes[dim], box, dim + 1, mark);
}

void operand_set_marks(Mark *marks, const Instr *instr, const Operand *operand, Mark mark)
{
    Box boxes[2];
    const size_t count = operand_boxes(instr, operand, boxes);
    for (const Box *box = boxes; box < boxes + count; box++)
        box_set_marks(marks + box->offset_bytes, box, 0, mark);
}

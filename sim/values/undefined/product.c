#include "sim/values/undefined/product.h"

#include "base/memory.h"

#include <math.h>

enum { WORD_BITS = 64 };

// This describes the rows of A or the columns of B. Each is a line along k.
typedef struct {
    int64_t depth, words; // A line has so many marks, and so many words in each set of bits.
    Mark *marks;
    Mark *least;         // Each line passes at least this to all of its results.
    bool *has_undefined; // Each line has one.
    uint64_t *undefined; // These elements are undefined, but a zero would absorb them.
    uint64_t *live;      // These are not zeros that could absorb the other factor.
} Factor;

static void set_bit(uint64_t *bits, int64_t index)
{
    bits[index / WORD_BITS] |= UINT64_C(1) << index % WORD_BITS;
}

static void survey_line(Factor *factor, const View *data, const Line *line, bool other_has_marks)
{
    const int64_t index = line->index;
    const Mark *marks = factor->marks + index * factor->depth;
    if (!other_has_marks && marks_are_clear(marks, line->count))
        return;
    for (int64_t k = 0; k < line->count; k++) {
        const double value = element_load(line_at(data, line, k), data->dtype);
        Mark least = marks[k];
        if (mark_is_undefined(marks[k]) && isfinite(value)) {
            least = mark_absorbed(marks[k], data->dtype);
            set_bit(factor->undefined + index * factor->words, k);
            factor->has_undefined[index] = true;
        }
        if (mark_is_undefined(marks[k]) || value != 0)
            set_bit(factor->live + index * factor->words, k);
        factor->least[index] = mark_join(factor->least[index], least);
    }
}

static Factor survey_factor(const MarkedInstr *mmad, size_t source)
{
    const int64_t *extent = mmad->data->instr->extent;
    const int64_t lines = extent[source == 0 ? DIM_M : DIM_N], depth = extent[DIM_K];
    const int64_t words = ceil_div(depth, WORD_BITS);
    Factor factor = {.depth = depth,
                     .words = words,
                     .marks = MEM_NEW(Mark, (size_t)(lines * depth)),
                     .least = MEM_NEW(Mark, (size_t)lines),
                     .has_undefined = MEM_NEW(bool, (size_t)lines),
                     .undefined = MEM_NEW(uint64_t, (size_t)(lines * words)),
                     .live = MEM_NEW(uint64_t, (size_t)(lines * words))};
    for (Line line = {.count = depth, .is_column = source == 1}; line.index < lines; line.index++) {
        marks_join_line(&mmad->src[source], &line, factor.marks + line.index * depth);
        survey_line(&factor, &mmad->data->src[source], &line, mmad->src[1 - source].base);
    }
    return factor;
}

static void factor_free(Factor *factor)
{
    free(factor->marks);
    free(factor->least);
    free(factor->has_undefined);
    free(factor->undefined);
    free(factor->live);
}

// Returns what one line of a factor passes to its product with one line of the other.
static Mark passed_on(const Factor *factor, int64_t line, const Factor *other, int64_t other_line)
{
    for (int64_t word = 0; factor->has_undefined[line] && word < factor->words; word++) {
        const uint64_t meeting = factor->undefined[line * factor->words + word] &
                                 other->live[other_line * factor->words + word];
        if (meeting)
            return factor
                ->marks[line * factor->depth + word * WORD_BITS + __builtin_ctzll(meeting)];
    }
    return factor->least[line];
}

void propagate_through_product(const MarkedInstr *mmad)
{
    const Instr *instr = mmad->data->instr;
    const int64_t cols = instr->extent[DIM_N];
    Factor a = survey_factor(mmad, 0), b = survey_factor(mmad, 1);
    Mark *result = MEM_NEW(Mark, (size_t)cols);
    for (Line row = {.count = cols}; row.index < instr->extent[DIM_M]; row.index++) {
        for (int64_t col = 0; col < cols; col++)
            result[col] =
                mark_join(passed_on(&a, row.index, &b, col), passed_on(&b, col, &a, row.index));
        if (instr->accumulate)
            marks_join_line(&mmad->dst, &row, result);
        else
            marks_join_line(&mmad->src[2], &(Line){.count = cols}, result);
        marks_store_line(&mmad->dst, &row, result);
    }
    free(result);
    factor_free(&a);
    factor_free(&b);
}

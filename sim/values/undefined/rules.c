#include "sim/values/undefined/rules.h"

#include "base/memory.h"
#include "sim/values/undefined/product.h"

#include <math.h>

// A rule fills in the marks of one row of the result, which start clear.
typedef struct {
    const MarkedInstr *marked;
    const Instr *instr;
    Line line;
    Mark *result;
    Mark *spare[MAX_SOURCES]; // Each has room for a row of any operand.
} Row;

typedef void RowRule(const Row *row);

static int64_t operand_cols(const Instr *instr, const Operand *operand)
{
    int64_t extent[DIM_COUNT];
    instr_operand_extent(instr, operand, extent);
    return extent[DIM_COL];
}

// Returns the marks of this row of a source, however long it is.
static const Mark *source_row(const Row *row, size_t source)
{
    Line line = row->line;
    line.count = operand_cols(row->instr, &row->instr->src[source]);
    memset(row->spare[source], 0, (size_t)line.count);
    marks_join_line(&row->marked->src[source], &line, row->spare[source]);
    return row->spare[source];
}

static void elementwise(const Row *row)
{
    for (size_t source = 0; source < MAX_SOURCES; source++)
        marks_join_line(&row->marked->src[source], &row->line, row->result);
}

static void transposition(const Row *row)
{
    Line column = row->line;
    column.is_column = true;
    marks_join_line(&row->marked->src[0], &column, row->result);
}

static void move(const Row *row)
{
    const MarkedInstr *marked = row->marked;
    Line from = row->line;
    from.is_column = row->instr->transpose;
    marks_join_line(&marked->src[0], &from, row->result);
    marks_join_line(&marked->src[1], &(Line){.count = row->line.count}, row->result);
    if (row->instr->atomic_add)
        marks_join_line(&marked->dst, &row->line, row->result);
}

static void selection(const Row *row)
{
    const Mark *condition = source_row(row, 0);
    const Mark *if_set = source_row(row, 1), *otherwise = source_row(row, 2);
    for (int64_t col = 0; col < row->line.count; col++) {
        const bool is_set = *line_at(&row->marked->data->src[0], &row->line, col);
        row->result[col] = mark_join(condition[col], is_set ? if_set[col] : otherwise[col]);
    }
}

static double source_value(const Row *row, size_t source, int64_t col)
{
    const View *view = &row->marked->data->src[source];
    return element_load(line_at(view, &row->line, col), view->dtype);
}

// Returns the mark that an undefined element of one source leaves, beside a defined one of the
// other.
static Mark beside_defined(const Row *row, size_t undefined, int64_t col, Mark mark)
{
    const Opcode op = row->instr->op;
    const View *other = &row->marked->data->src[1 - undefined];
    if (op == OP_VAND)
        return marks_are_clear(line_at(other, &row->line, col), other->element_bytes) ? 0 : mark;
    const double value = source_value(row, 1 - undefined, col);
    const bool absorbs = op == OP_VADD || op == OP_VSUB ? isinf(value) : value == 0;
    // Stale zeros are as likely as anything, and the kernel may make an infinity of them.
    return absorbs && isfinite(source_value(row, undefined, col))
               ? mark_absorbed(mark, other->dtype)
               : mark;
}

// A zero absorbs the other factor, and an infinity the other term.
static void absorbing(const Row *row)
{
    const Mark *a = source_row(row, 0), *b = source_row(row, 1);
    const int64_t count = row->line.count;
    if (!marks_are_clear(a, count) || !marks_are_clear(b, count)) {
        for (int64_t col = 0; col < count; col++) {
            Mark first = a[col], second = b[col];
            if (mark_is_undefined(first) && !mark_is_undefined(second))
                first = beside_defined(row, 0, col, first);
            else if (mark_is_undefined(second) && !mark_is_undefined(first))
                second = beside_defined(row, 1, col, second);
            row->result[col] = mark_join(first, second);
        }
    }
    marks_join_line(&row->marked->src[2], &row->line, row->result);
}

// Where an undefined key would sort is not known, so it spoils a sorted row as it does a sum.
static void whole_row(const Row *row)
{
    Mark joined = 0;
    for (size_t source = 0; source < MAX_SOURCES; source++)
        if (row->marked->src[source].base)
            joined =
                mark_join(joined, marks_joined(source_row(row, source),
                                               operand_cols(row->instr, &row->instr->src[source])));
    memset(row->result, joined, (size_t)row->line.count);
}

static void scan(const Row *row)
{
    elementwise(row);
    for (int64_t col = 1; col < row->line.count; col++)
        row->result[col] = mark_join(row->result[col], row->result[col - 1]);
}

static void compaction(const Row *row)
{
    const Mark *marks = source_row(row, 0);
    const int64_t first = operand_number(&row->instr->src[1]).integer;
    const int64_t step = operand_number(&row->instr->src[2]).integer;
    for (int64_t col = 0; col < row->line.count; col++)
        row->result[col] = marks[first + col * step];
}

// The indices of these two are defined, or the run has ended. One out of range is about to end it.
static void lookup(const Row *row)
{
    const BoundInstr *data = row->marked->data;
    const Mark *marks = source_row(row, 0), *index_marks = source_row(row, 1);
    const int64_t step = row->instr->op == OP_VLOOKUP ? max_i64(data->src[0].strip_bytes, 1) : 1;
    for (int64_t col = 0; col < row->line.count; col++) {
        const int64_t place = view_integer(&data->src[1], row->line.plane, row->line.index, col);
        if (place >= 0 && place / step < row->instr->lookup.length)
            row->result[col] = mark_join(marks[place / step], index_marks[col]);
    }
}

static void scatter(const Row *row)
{
    const Instr *instr = row->instr;
    const BoundInstr *data = row->marked->data;
    const Mark *updates = source_row(row, 0), *index_marks = source_row(row, 1);
    marks_join_line(&row->marked->dst, &row->line, row->result);
    for (int64_t col = 0; col < data->extent.cols; col++) {
        const int64_t index = view_integer(&data->src[1], row->line.plane, row->line.index, col);
        if (index < instr->lookup.first || index - instr->lookup.first >= row->line.count)
            continue;
        Mark *element = &row->result[index - instr->lookup.first];
        const Mark kept = instr->accumulate || instr->multiply ? *element : 0;
        *element = mark_join(kept, mark_join(updates[col], index_marks[col]));
    }
}

// Returns NULL for an instruction that has no rule by rows.
static RowRule *rule_of(Opcode op)
{
    static RowRule *const by_opcode[OP_COUNT] = {
        [OP_VADD] = absorbing, [OP_VSUB] = absorbing, [OP_VMUL] = absorbing,  [OP_VAND] = absorbing,
        [OP_SCUMSUM] = scan,   [OP_SCUMPROD] = scan,  [OP_VMADD] = absorbing,
    };
    if (by_opcode[op])
        return by_opcode[op];
    switch (opcode_table[op].form) {
    case OPERANDS_MOVE:
        return move;
    case OPERANDS_UNIFORM:
    case OPERANDS_MASK:
    case OPERANDS_SHIFT:
    case OPERANDS_COMPARE:
    case OPERANDS_CAST:
    case OPERANDS_FILL:
    case OPERANDS_IOTA:
        return opcode_table[op].pipe == PIPE_V ? elementwise : NULL;
    case OPERANDS_GATHER:
    case OPERANDS_OFFSETS:
        return elementwise;
    case OPERANDS_LOOKUP:
        return lookup;
    case OPERANDS_SCATTER:
        return scatter;
    case OPERANDS_SELECT:
        return selection;
    case OPERANDS_TRANSPOSE:
        return transposition;
    case OPERANDS_REDUCE:
    case OPERANDS_ARG_REDUCE:
    case OPERANDS_SORT:
    case OPERANDS_MERGE:
        return whole_row;
    case OPERANDS_COMPACT:
        return compaction;
    default:
        return NULL;
    }
}

bool keeps_destination_marks(const Instr *instr)
{
    RowRule *rule = rule_of(instr->op);
    return instr->atomic_add || instr->accumulate || rule == scatter ||
           (!rule && instr->op != OP_MMAD);
}

static Mark operand_joined(const Instr *instr, const Operand *operand, const View *view,
                           Mark *spare)
{
    int64_t extent[DIM_COUNT];
    instr_operand_extent(instr, operand, extent);
    memset(spare, 0, (size_t)extent[DIM_COL]);
    for (Line line = {.count = extent[DIM_COL]}; line.plane < extent[DIM_PLANE]; line.plane++)
        for (line.index = 0; line.index < extent[DIM_ROW]; line.index++)
            marks_join_line(view, &line, spare);
    return marks_joined(spare, extent[DIM_COL]);
}

// With no rule, any element of any operand may reach any element of the result.
static Mark everything_joined(const MarkedInstr *marked, Mark *spare)
{
    const Instr *instr = marked->data->instr;
    Mark joined = operand_joined(instr, &instr->dst, &marked->dst, spare);
    for (size_t i = 0; i < MAX_SOURCES; i++)
        if (marked->src[i].base)
            joined =
                mark_join(joined, operand_joined(instr, &instr->src[i], &marked->src[i], spare));
    return joined;
}

void propagate_marks(const MarkedInstr *marked)
{
    const Instr *instr = marked->data->instr;
    if (instr->op == OP_MMAD) {
        propagate_through_product(marked);
        return;
    }
    int64_t extent[DIM_COUNT];
    instr_operand_extent(instr, &instr->dst, extent);
    int64_t most_cols = extent[DIM_COL];
    for (size_t i = 0; i < MAX_SOURCES; i++)
        most_cols = max_i64(most_cols, operand_cols(instr, &instr->src[i]));
    Mark *room = MEM_NEW(Mark, (size_t)(OPERAND_COUNT * most_cols));
    Row row = {marked, instr, {.count = extent[DIM_COL]}, room, {0}};
    for (int64_t i = 0; i < MAX_SOURCES; i++)
        row.spare[i] = room + (1 + i) * most_cols;

    RowRule *rule = rule_of(instr->op);
    const Mark start = rule ? 0 : everything_joined(marked, room);
    for (; row.line.plane < extent[DIM_PLANE]; row.line.plane++)
        for (row.line.index = 0; row.line.index < extent[DIM_ROW]; row.line.index++) {
            memset(row.result, start, (size_t)row.line.count);
            if (rule)
                rule(&row);
            marks_store_line(&marked->dst, &row.line, row.result);
        }
    free(room);
}

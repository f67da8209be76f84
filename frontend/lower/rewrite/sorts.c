// The chip puts the largest key first, and keeps equal keys in the order in which it meets them. So
// every step here meets equal keys in the order of their places, which makes the lower index win.
// Routines are straight-line, so no step's addresses may depend on the keys.
#include "frontend/lower/rewrite/sorts.h"

#include "frontend/lower/rewrite/long_rows.h"

enum {
    // A record is in UB twice while it is merged, and the next keys and places are on their way.
    SORT_BYTES_PER_ELEMENT = 3 * RECORD_BYTES,
    // One more pass would need runs longer than the chip merges.
    MOST_RECORDS_IN_UB = SORT_RUN_RECORDS * MERGE_WAYS * MERGE_WAYS * MERGE_WAYS * MERGE_WAYS,
    MARGINS_IN_CAPACITY = 8,
    BLOCK_COLS = BLOCK_BYTES / sizeof(int32_t),

    // Keys are the bits of fp32 values. These two are NaNs that lie beyond every real key.
    HIGHEST_KEY = INT32_MAX,
    LOWEST_KEY = -1,
    // Less a place, this is a normal fp32 that falls as the place rises.
    KEY_OF_FIRST_PLACE = 0x7F000000,
};

typedef enum { FIELD_KEY, FIELD_PAYLOAD } Field;

// Both are int32, and of one shape unless the places are broadcast.
typedef struct {
    NodeId keys, places;
} Pairs;

typedef struct {
    const Target *target;
    Rewriter *rw;
    int64_t capacity; // One task sorts at most this many records of a row.
} Sorter;

static NodeId sort_rows(const Sorter *sorter, Pairs pairs, int64_t count);

static NodeId int32_scalar(Rewriter *rw, int64_t value)
{
    return add_scalar(rw, DTYPE_INT32, integer_number(value));
}

static Node along_rows(const Rewriter *rw, NodeKind kind, const NodeId *inputs,
                       uint32_t input_count, int64_t cols)
{
    Node node = derived_node(rw, kind, inputs[0], inputs, input_count);
    node.axis = node.extent.rank - 1;
    node.extent.extent[node.axis] = cols;
    return node;
}

static int64_t cols_of(const Rewriter *rw, NodeId id)
{
    return shape_cols(&node_at(&rw->flow, id)->extent);
}

// Merges each row's runs into one, and keeps `count` records from `first`.
static NodeId merge_runs(Rewriter *rw, NodeId records, int64_t run_records, int64_t first,
                         int64_t count)
{
    Node merged = along_rows(rw, NODE_MERGE_RUNS, &records, 1, count * RECORD_COLS);
    merged.run_records = (int32_t)run_records;
    merged.first = (int32_t)first;
    return add_node(rw, &merged);
}

static NodeId sort_in_ub(Rewriter *rw, Pairs pairs, int64_t first, int64_t count)
{
    const NodeId inputs[] = {pairs.keys, pairs.places};
    const Node runs =
        along_rows(rw, NODE_SORT_RUNS, inputs, 2, cols_of(rw, pairs.keys) * RECORD_COLS);
    return merge_runs(rw, add_node(rw, &runs), SORT_RUN_RECORDS, first, count);
}

static NodeId field_of(Rewriter *rw, NodeId records, Field field)
{
    Node compact = along_rows(rw, NODE_COMPACT, &records, 1, cols_of(rw, records) / RECORD_COLS);
    compact.first = (int32_t)field;
    compact.step = RECORD_COLS;
    return add_node(rw, &compact);
}

// Sorted rows may come as several parts each, and be too long. This gives [rows, count] of them.
static NodeId leading(Rewriter *rw, NodeId parts, int64_t rows, int64_t count)
{
    return derive_slice(rw, derive_joined(rw, parts, rows), 1, 0, count);
}

static Pairs parts_of(Rewriter *rw, Pairs pairs, int64_t length)
{
    const NodeId keys = derive_parts(rw, pairs.keys, length, integer_number(LOWEST_KEY));
    return (Pairs){keys, derive_parts(rw, pairs.places, length, integer_number(0))};
}

// The best of a long row --------------------------------------------------------------------------

static bool can_merge_lists_of(const Sorter *sorter, int64_t records)
{
    return records <= MAX_MERGE_RUN_RECORDS && 2 * records <= sorter->capacity;
}

// Returns how many of the lists one task merges. Short lists take several passes in one task, which
// is quicker than a trip through GM for each.
static int64_t lists_per_task(const Sorter *sorter, int64_t lists, int64_t records)
{
    const int64_t most_records =
        min_i64(max_i64(MERGE_WAYS * records, SHORTEST_WORTHWHILE_PART), sorter->capacity);
    int64_t most = 1;
    while (most < lists && 2 * most * records <= most_records)
        most = min_i64(most * MERGE_WAYS, most_records / records);
    return ceil_div(lists, ceil_div(lists, most));
}

// Each part of a row gives a list of its best, and the lists are merged in a tree.
static NodeId best_of_parts(const Sorter *sorter, Pairs pairs, int64_t part, int64_t count)
{
    Rewriter *rw = sorter->rw;
    const int64_t rows = extent_of(rw, pairs.keys).extent[0];
    int64_t records = min_i64(count, part);
    NodeId lists = sort_in_ub(rw, parts_of(rw, pairs, part), 0, records);
    while (extent_of(rw, lists).extent[0] > rows) {
        const int64_t together =
            records * lists_per_task(sorter, extent_of(rw, lists).extent[0] / rows, records);
        const NodeId groups = derive_parts(rw, derive_joined(rw, lists, rows),
                                           together * RECORD_COLS, integer_number(LOWEST_KEY));
        lists = merge_runs(rw, groups, records, 0, min_i64(count, together));
        records = min_i64(count, together);
    }
    return lists;
}

// All of a long row -------------------------------------------------------------------------------

static Pairs sorted_pairs(const Sorter *sorter, Pairs pairs)
{
    Rewriter *rw = sorter->rw;
    const Shape extent = extent_of(rw, pairs.keys);
    const int64_t rows = extent.extent[0], length = extent.extent[1];
    const NodeId records = sort_rows(sorter, pairs, length);
    const NodeId keys = leading(rw, field_of(rw, records, FIELD_KEY), rows, length);
    return (Pairs){keys, leading(rw, field_of(rw, records, FIELD_PAYLOAD), rows, length)};
}

// A column sort sees each row as `count` parts, and as equally many columns, all of `length`. Parts
// are dealt in stretches that fit UB.
typedef struct {
    int64_t rows, count, length, stretch;
} Columns;

// Dealing in UB first lets each column load whole piles, not single elements.
static NodeId dealt_into_columns(Rewriter *rw, NodeId parts, const Columns *columns)
{
    const int64_t stretches = columns->count * columns->length / columns->stretch;
    const NodeId undealt =
        derive_reshape(rw, parts, (Shape){2, {columns->rows * stretches, columns->stretch}});
    Node deal = along_rows(rw, NODE_DEAL, &undealt, 1, columns->stretch);
    deal.step = (int32_t)columns->count;
    const Shape piles = {
        4, {columns->rows, stretches, columns->count, columns->stretch / columns->count}};
    const NodeId by_column =
        derive_transpose(rw, derive_reshape(rw, add_node(rw, &deal), piles), 1, 2);
    return derive_reshape(rw, by_column, extent_of(rw, parts));
}

static NodeId read_across(Rewriter *rw, NodeId sorted, const Columns *columns)
{
    const NodeId matrices =
        derive_reshape(rw, sorted, (Shape){3, {columns->rows, columns->count, columns->length}});
    return derive_reshape(rw, derive_transpose(rw, matrices, 1, 2),
                          (Shape){2, {columns->rows, columns->count * columns->length}});
}

// Cuts rows into parts of `length`, each with `margin` elements of both its neighbours.
static NodeId with_margins(Rewriter *rw, NodeId x, int64_t length, int64_t margin, int32_t before,
                           int32_t after)
{
    const int64_t rows = extent_of(rw, x).extent[0], parts = ceil_div(cols_of(rw, x), length);
    const int64_t trailing = (parts + 1) * length - cols_of(rw, x);
    const NodeId ended = derive_pad(rw, x, 1, 0, trailing, integer_number(after));
    const NodeId all =
        derive_reshape(rw, derive_pad(rw, ended, 1, length, 0, integer_number(before)),
                       (Shape){3, {rows, parts + 2, length}});
    NodeId pieces[3];
    for (int32_t i = 0; i < 3; i++)
        pieces[i] = derive_slice(rw, derive_slice(rw, all, 1, i, parts), 2,
                                 i == 0 ? length - margin : 0, i == 1 ? length : margin);
    return derive_reshape(rw, derive_cat(rw, pieces, 3, 2),
                          (Shape){2, {rows * parts, length + 2 * margin}});
}

// Finishes rows whose elements lie at most `margin` from where they belong, by sorting each part
// with its margins. Equal keys are no longer in order here, so it sorts by place first.
static NodeId sort_nearly_sorted(const Sorter *sorter, Pairs pairs, int64_t margin)
{
    Rewriter *rw = sorter->rw;
    const Shape extent = extent_of(rw, pairs.keys);
    const int64_t longest = round_down(sorter->capacity - 2 * margin, PART_GRAIN);
    const int64_t length = max_i64(part_length(sorter->target, rw, &extent, 0, longest), margin);
    const NodeId keys = with_margins(rw, pairs.keys, length, margin, HIGHEST_KEY, LOWEST_KEY);
    const NodeId places = with_margins(rw, pairs.places, length, margin, 0, 0);

    const NodeId first_place = int32_scalar(rw, KEY_OF_FIRST_PLACE);
    const Pairs swapped = {derive_binary(rw, OP_VSUB, first_place, places), keys};
    const NodeId by_place = sort_in_ub(rw, swapped, 0, length + 2 * margin);
    Pairs ordered = {.keys = field_of(rw, by_place, FIELD_PAYLOAD)};
    ordered.places = derive_binary(rw, OP_VSUB, first_place, field_of(rw, by_place, FIELD_KEY));
    return sort_in_ub(rw, ordered, margin, length);
}

// Each pile is a whole number of blocks.
static Columns columns_of(const Sorter *sorter, const Shape *rows, int64_t count)
{
    const int64_t least = ceil_div(shape_cols(rows), count);
    const int64_t stretches = ceil_div(least, sorter->capacity);
    const int64_t stretch = round_up(ceil_div(least, stretches), count * BLOCK_COLS);
    return (Columns){rows->extent[0], count, stretches * stretch, stretch};
}

// The square of the count is the margin, which must leave most of a task to the elements between.
// So a very long row gets long parts, which are sorted in the same way.
static Columns plan_columns(const Sorter *sorter, const Shape *rows)
{
    const int64_t most = (int64_t)sqrt((double)sorter->capacity / MARGINS_IN_CAPACITY);
    const int64_t part = part_length(sorter->target, sorter->rw, rows, 0, sorter->capacity);
    for (int64_t count = min_i64(ceil_div(shape_cols(rows), part), most); count <= most; count++) {
        const Columns columns = columns_of(sorter, rows, count);
        if (columns.length <= sorter->capacity)
            return columns;
    }
    const int64_t parts_in_all = ceil_div(shape_cols(rows), sorter->capacity);
    return columns_of(sorter, rows, min_i64((int64_t)ceil(sqrt((double)parts_in_all)), most));
}

// This is the start of Leighton's column sort. It sorts c parts, deals their elements in turn into
// c columns, and sorts those. Each column has a fair share of every part, so read across the
// columns no element is more than c * c from where it belongs.
static NodeId sort_by_columns(const Sorter *sorter, Pairs pairs)
{
    Rewriter *rw = sorter->rw;
    const Shape extent = extent_of(rw, pairs.keys);
    const Columns columns = plan_columns(sorter, &extent);
    const int64_t padding = columns.count * columns.length - shape_cols(&extent);
    pairs.keys = derive_pad(rw, pairs.keys, 1, 0, padding, integer_number(LOWEST_KEY));
    pairs.places = derive_pad(rw, pairs.places, 1, 0, padding, integer_number(0));

    pairs = sorted_pairs(sorter, parts_of(rw, pairs, columns.length));
    pairs.keys = dealt_into_columns(rw, pairs.keys, &columns);
    pairs.places = dealt_into_columns(rw, pairs.places, &columns);
    pairs = sorted_pairs(sorter, pairs);
    pairs.keys = read_across(rw, pairs.keys, &columns);
    pairs.places = read_across(rw, pairs.places, &columns);
    return sort_nearly_sorted(sorter, pairs, round_up(columns.count * columns.count, BLOCK_COLS));
}

// The whole op ------------------------------------------------------------------------------------

// Returns the length of the parts from which the best `count` are merged, or 0 if they are too
// many.
static int64_t part_for_best(const Sorter *sorter, const Shape *rows, int64_t count)
{
    if (can_merge_lists_of(sorter, count))
        return part_length(sorter->target, sorter->rw, rows, count, sorter->capacity);
    return shape_cols(rows) <= sorter->capacity ? shape_cols(rows) : 0;
}

// Returns records of which leading() gives the first `count` of each row.
static NodeId sort_rows(const Sorter *sorter, Pairs pairs, int64_t count)
{
    Rewriter *rw = sorter->rw;
    const Shape extent = extent_of(rw, pairs.keys);
    const int64_t part = part_for_best(sorter, &extent, count);
    if (part == shape_cols(&extent))
        return sort_in_ub(rw, pairs, 0, count);
    pairs.keys = derive_lines(rw, pairs.keys, extent.rank - 1);
    pairs.places = derive_lines(rw, derive_expand(rw, pairs.places, extent), extent.rank - 1);
    return part ? best_of_parts(sorter, pairs, part, count) : sort_by_columns(sorter, pairs);
}

// An ascending sort is a descending one with the signs flipped, which an integer sum does.
static NodeId directed(Rewriter *rw, NodeId keys)
{
    return rw->original.descending ? keys
                                   : derive_binary(rw, OP_VADD, keys, int32_scalar(rw, INT32_MIN));
}

// A cast or a product gives every NaN the same bits, which are above those of any number.
static NodeId keys_of(Rewriter *rw, NodeId x)
{
    const NodeId wide =
        dtype_of(rw, x) == DTYPE_FP32
            ? derive_binary(rw, OP_VMUL, x, add_scalar(rw, DTYPE_FP32, integer_number(1)))
            : derive_cast(rw, x, DTYPE_FP32);
    return directed(rw, derive_bitcast(rw, wide, DTYPE_INT32));
}

static bool memo_serves(const SortMemo *memo, const Rewriter *rw, const SortMemo *wanted)
{
    return memo->next_id == rw->old_id && memo->input == wanted->input &&
           memo->axis == wanted->axis && memo->count == wanted->count &&
           memo->descending == wanted->descending;
}

NodeId derive_sort(const Target *target, Rewriter *rw, SortMemo *memo)
{
    const Node *node = &rw->original;
    const Sorter sorter = {
        target, rw, min_i64(row_capacity(target, SORT_BYTES_PER_ELEMENT), MOST_RECORDS_IN_UB)};
    const int32_t last = node->extent.rank - 1;
    SortMemo wanted = {.next_id = rw->old_id + 1,
                       .input = node->inputs[0],
                       .axis = node->axis,
                       .count = node->extent.extent[node->axis],
                       .descending = node->descending};
    Shape rows = node->extent;
    rows.extent[node->axis] = rows.extent[last];
    rows.extent[last] = extent_of(rw, wanted.input).extent[node->axis];
    const bool stays_whole = part_for_best(&sorter, &rows, wanted.count) == shape_cols(&rows);
    if (!stays_whole || node->axis != last)
        rewriter_untile(rw);

    if (!memo_serves(memo, rw, &wanted)) {
        const NodeId keys = keys_of(rw, derive_transpose(rw, wanted.input, node->axis, last));
        const Pairs pairs = {keys, derive_places(rw, keys, last)};
        wanted.records = stays_whole ? sort_in_ub(rw, pairs, 0, wanted.count)
                                     : sort_rows(&sorter, pairs, wanted.count);
        *memo = wanted;
    }
    NodeId result =
        field_of(rw, memo->records, node->kind == NODE_SORT ? FIELD_KEY : FIELD_PAYLOAD);
    if (node->kind == NODE_SORT)
        result = derive_cast(rw, derive_bitcast(rw, directed(rw, result), DTYPE_FP32), node->dtype);
    rows.extent[last] = wanted.count;
    if (!stays_whole)
        result = derive_reshape(
            rw, leading(rw, result, shape_elements(&rows) / wanted.count, wanted.count), rows);
    return derive_transpose(rw, result, node->axis, last);
}

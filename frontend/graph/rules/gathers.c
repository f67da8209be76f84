#include "frontend/graph/rules/gathers.h"

#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/nodes.h"
#include "frontend/graph/rules/views.h"

// The scalar unit steps through every index, and a run records the row of each.
enum { MAX_INDICES = 1 << 28 };

// Each part of a long axis looks through all the indices, so the work is about their product. Along
// any axis but the last, rows are padded in UB, and both kinds of part are some eight times
// shorter.
enum { MAX_PAIRS_ALONG_ROWS_LOG2 = 40, MAX_PAIRS_ACROSS_ROWS_LOG2 = 34 };

const char *const scatter_reduction_names[2] = {"add", "multiply"};

bool builder_check_indices(Builder *builder, const char *what, Value *index)
{
    if (!builder_check_operand(builder, builder->op->name, index))
        return false;
    if (!set_has(INDEX_DTYPES, index->dtype))
        *index = builder_adapt(builder, *index, DTYPE_INT32);
    if (builder_ok(builder) && !set_has(INDEX_DTYPES, index->dtype))
        BUILDER_FAIL(builder, "%s: the %s must be %s, but is %s; use cast(%s, \"int32\")",
                     builder->op->name, what,
                     enum_set_text(INDEX_DTYPES, dtype_names, DTYPE_COUNT).text,
                     value_text(builder, index).text, what);
    return builder_ok(builder) &&
           (shape_elements(&index->valid) <= MAX_INDICES ||
            BUILDER_FAIL(builder, "%s: the %s, %s, passes the limit of %d elements",
                         builder->op->name, what, value_text(builder, index).text, MAX_INDICES));
}

bool builder_check_range(Builder *builder, const Value *x, int64_t length)
{
    if (length == 0)
        return BUILDER_FAIL(builder, "%s: %s has nothing valid for the indices to choose",
                            builder->op->name, value_text(builder, x).text);
    return length <= INT32_MAX ||
           BUILDER_FAIL(builder,
                        "%s: the indices would choose among %" PRId64
                        " slices of %s, and the limit is %d; use longer slices",
                        builder->op->name, length, value_text(builder, x).text, INT32_MAX);
}

// index_select ----------------------------------------------------------------------------------

// Returns a view that runs on, along the axis, to the end of whatever it was cut from.
static NodeId run_to_end(Builder *builder, NodeId id, int32_t axis)
{
    const Graph *graph = builder->graph;
    Node view = graph->nodes.items[id];
    if (view.kind != NODE_VIEW && view.kind != NODE_READ)
        return id;
    NodeId whole = id;
    memset(view.offset, 0, sizeof view.offset);
    for (const Node *node; (node = &graph->nodes.items[whole])->kind == NODE_VIEW;
         whole = node->inputs[0])
        for (int32_t i = 0; i < view.extent.rank; i++)
            view.offset[i] += node->offset[i];
    const Node *base = &graph->nodes.items[whole];
    const Shape *shape = &base->extent;
    view.inputs = &whole;
    if (base->kind == NODE_READ) {
        for (int32_t i = 0; i < view.extent.rank; i++)
            view.offset[i] += base->offset[i];
        view.kind = NODE_READ;
        view.input_count = 0;
        view.tensor = base->tensor;
        view.alias = base->alias;
        shape = node_tensor_shape(graph, base);
    }
    const int64_t length = shape->extent[axis] - view.offset[axis];
    if (length == view.extent.extent[axis])
        return id;
    if (base->kind == NODE_READ && builder->tensors.items[base->tensor].last_write > whole)
        builder_warn(builder, WARNING_STALE_VIEW,
                     "index_select: a block table reaches past this view, so it reads '%s' as it "
                     "is now, although that was written after the view was taken",
                     graph->tensors.items[base->tensor].name);
    view.extent.extent[axis] = length;
    return builder_add_node(builder, &view);
}

static bool check_block_table(Builder *builder, const Call *call, Value *table)
{
    const bool has_table = table->kind != VALUE_NONE;
    if (has_table != (call_arg(call, "block_size")->type != ARG_NONE))
        return BUILDER_FAIL(builder, "index_select: give block_table and block_size together");
    if (!has_table)
        return true;
    const int64_t block_size = call_integer(call, "block_size", 0);
    if (block_size < 1 || block_size > INT32_MAX)
        return BUILDER_FAIL(builder, "index_select: block_size must be 1 to %d, not %" PRId64,
                            INT32_MAX, block_size);
    return builder_check_indices(builder, "block_table", table) &&
           (shape_elements(&table->shape) == shape_cols(&table->shape) ||
            BUILDER_FAIL(builder,
                         "index_select: the block_table must be one row, but is %s; take a view "
                         "of the sequence's row",
                         value_text(builder, table).text));
}

// Returns the shape with the index's axes in place of one of its own.
static Shape with_axis_replaced(const Shape *shape, int32_t axis, const Shape *index)
{
    Shape result = {0};
    for (int32_t own = 0; own < shape->rank; own++)
        for (int32_t i = 0; i < (own == axis ? index->rank : 1); i++)
            result.extent[result.rank++] = own == axis ? index->extent[i] : shape->extent[own];
    return result;
}

static Value index_select(Builder *builder, const Call *call)
{
    const Value x = call_value(call, "x");
    Value index = call_value(call, "index"), table = call_value(call, "block_table");
    NodeId inputs[3] = {0};
    Node node = {.kind = NODE_INDEX_SELECT, .dtype = x.dtype, .inputs = inputs, .input_count = 2};
    if (!builder_check_operand(builder, "index_select", &x) ||
        !builder_check_axis(builder, "index_select", &x, call_integer(call, "axis", 0),
                            &node.axis) ||
        !builder_check_indices(builder, "index", &index) ||
        !check_block_table(builder, call, &table))
        return NO_VALUE;
    if (x.shape.rank + index.shape.rank - 1 > MAX_RANK)
        return BUILDER_REFUSE(builder, "index_select: %s by %s would have more than %d axes",
                              value_text(builder, &x).text, value_text(builder, &index).text,
                              MAX_RANK);
    const Shape shape = with_axis_replaced(&x.shape, node.axis, &index.shape);
    node.extent = with_axis_replaced(&x.valid, node.axis, &index.valid);
    if (!builder_check_shape(builder, "index_select", &shape) || shape_elements(&node.extent) == 0)
        return builder_emit(builder, &node, &shape);

    const Shape valid = node.extent;
    node.extent =
        with_axis_replaced(&x.valid, node.axis, &(Shape){1, {shape_elements(&index.valid)}});
    if (!builder_check_range(builder, &x, x.valid.extent[node.axis]))
        return NO_VALUE;
    inputs[INDEXED_DATA] = builder_take(builder, &x, &x.valid);
    inputs[INDEXED_INDICES] = builder_take(builder, &index, &index.valid);
    if (table.kind != VALUE_NONE &&
        builder_check_range(builder, &table, shape_cols(&table.valid) * !value_is_empty(&table)) &&
        builder_ok(builder)) {
        inputs[INDEXED_DATA] = run_to_end(builder, inputs[INDEXED_DATA], node.axis);
        inputs[node.input_count++] = builder_take(builder, &table, &table.valid);
        node.block_rows = (int32_t)call_integer(call, "block_size", 0);
    }
    if (!builder_ok(builder) ||
        !builder_check_range(
            builder, &x,
            builder->graph->nodes.items[inputs[INDEXED_DATA]].extent.extent[node.axis]))
        return NO_VALUE;
    const Value flat = builder_emit(builder, &node, &node.extent);
    return builder_seen_as(builder, &flat, builder_take_as(builder, &flat, &valid), &shape, &valid);
}

Results rule_index_select(Builder *builder, const Call *call)
{
    return value_result(index_select(builder, call));
}

// gather and scatter_elements -------------------------------------------------------------------

// The index may be no longer than x on any axis but `free_axis`, which may be -1 for none.
static bool check_covers(Builder *builder, const Value *x, const Value *index, int32_t free_axis)
{
    if (x->shape.rank != index->shape.rank)
        return BUILDER_FAIL(builder, "%s: the index, %s, must have as many axes as %s",
                            builder->op->name, value_text(builder, index).text,
                            value_text(builder, x).text);
    for (int32_t axis = 0; axis < x->shape.rank; axis++)
        if (axis != free_axis && index->shape.extent[axis] > x->shape.extent[axis])
            return BUILDER_FAIL(builder, "%s: the index, %s, is longer than %s on axis %" PRId32,
                                builder->op->name, value_text(builder, index).text,
                                value_text(builder, x).text, axis);
    return true;
}

static Shape overlap_but_for(const Shape *shape, const Shape *other, int32_t free_axis)
{
    Shape both = *shape;
    for (int32_t axis = 0; axis < both.rank; axis++)
        if (axis != free_axis)
            both.extent[axis] = min_i64(both.extent[axis], other->extent[axis]);
    return both;
}

static bool check_elementwise(Builder *builder, const Value *x, int64_t axis, Value *index,
                              int32_t *found)
{
    return builder_check_operand(builder, builder->op->name, x) &&
           builder_check_axis(builder, builder->op->name, x, axis, found) &&
           builder_check_indices(builder, "index", index) &&
           check_covers(builder, x, index, *found);
}

Value builder_gather(Builder *builder, Value x, int64_t axis, Value index)
{
    NodeId inputs[2] = {0};
    Node node = {.kind = NODE_GATHER, .dtype = x.dtype, .inputs = inputs, .input_count = 2};
    if (!check_elementwise(builder, &x, axis, &index, &node.axis))
        return NO_VALUE;
    node.extent = overlap_but_for(&index.valid, &x.valid, node.axis);
    if (shape_elements(&node.extent) > 0 &&
        builder_check_range(builder, &x, x.valid.extent[node.axis])) {
        const Shape lines = overlap_but_for(&x.valid, &node.extent, node.axis);
        inputs[INDEXED_DATA] = builder_take(builder, &x, &lines);
        inputs[INDEXED_INDICES] = builder_take(builder, &index, &node.extent);
    }
    return builder_emit(builder, &node, &index.shape);
}

Results rule_gather(Builder *builder, const Call *call)
{
    return value_result(builder_gather(builder, call_value(call, "x"),
                                       call_integer(call, "axis", 0), call_value(call, "index")));
}

// Gives x with its leading box replaced by `corner`, all of which is valid.
static Value with_corner(Builder *builder, Value x, Value corner)
{
    for (int32_t axis = x.valid.rank - 1; axis >= 0 && builder_ok(builder); axis--) {
        Shape rest = corner.valid, offsets = {.rank = rest.rank};
        offsets.extent[axis] = rest.extent[axis];
        rest.extent[axis] = x.valid.extent[axis] - offsets.extent[axis];
        if (rest.extent[axis] > 0)
            corner = builder_cat(builder,
                                 (Value[]){corner, builder_view(builder, x, &rest, &offsets, NULL)},
                                 2, axis);
    }
    return builder_seen_as(builder, &corner, corner.node, &x.shape, &x.valid);
}

static bool check_updates(Builder *builder, const Value *x, const Value *index, Value *source)
{
    if (source->kind == VALUE_NUMBER)
        return true;
    *source = builder_adapt(builder, *source, x->dtype);
    return builder_check_operand(builder, "scatter_elements", source) &&
           check_covers(builder, source, index, -1) &&
           (source->dtype == x->dtype ||
            BUILDER_FAIL(builder, "scatter_elements: %s and %s differ in dtype; cast one of them",
                         value_text(builder, x).text, value_text(builder, source).text));
}

static bool check_scatter_work(Builder *builder, const Node *node, int64_t count)
{
    const int64_t length = node->extent.extent[node->axis];
    const int32_t limit_log2 = node->axis == node->extent.rank - 1 ? MAX_PAIRS_ALONG_ROWS_LOG2
                                                                   : MAX_PAIRS_ACROSS_ROWS_LOG2;
    return mul_saturating(length, count) <= INT64_C(1) << limit_log2 ||
           BUILDER_FAIL(
               builder,
               "%s: %" PRId64 " indices into an axis of %" PRId64 " pass the limit of 2^%" PRId32
               " for their product; index_put and index_add write to global memory directly",
               builder->op->name, count, length, limit_log2);
}

static Value scatter_elements(Builder *builder, Opcode op, Value x, int64_t axis, Value index,
                              Value source)
{
    NodeId inputs[3];
    Node node = {
        .kind = NODE_SCATTER_ELEMENTS, .dtype = x.dtype, .inputs = inputs, .input_count = 3};
    node.op = op;
    if (!check_elementwise(builder, &x, axis, &index, &node.axis) ||
        !check_updates(builder, &x, &index, &source))
        return NO_VALUE;
    if (op != OP_VCOPY && x.dtype == DTYPE_BOOL)
        return BUILDER_REFUSE(builder, "scatter_elements: bool has no arithmetic; cast it to int8");
    Shape used = overlap_but_for(&index.valid, &x.valid, node.axis);
    if (source.kind != VALUE_NUMBER)
        used = overlap_but_for(&used, &source.valid, -1);
    if (shape_elements(&used) == 0 || value_is_empty(&x))
        return builder_with_rank(builder, x, x.shape.rank);

    node.extent = overlap_but_for(&x.valid, &used, node.axis);
    const int64_t length = node.extent.extent[node.axis];
    if (!builder_check_range(builder, &x, length) ||
        !check_scatter_work(builder, &node, used.extent[node.axis]))
        return NO_VALUE;
    node.range = (int32_t)length;
    inputs[INDEXED_DATA] = builder_take(builder, &x, &node.extent);
    inputs[INDEXED_INDICES] = builder_take(builder, &index, &used);
    inputs[INDEXED_UPDATES] =
        source.kind == VALUE_NUMBER
            ? builder_scalar(builder, builder->op->name, source.number, x.dtype)
            : builder_take(builder, &source, &used);
    return with_corner(builder, x, builder_emit(builder, &node, &node.extent));
}

Results rule_scatter_elements(Builder *builder, const Call *call)
{
    static const Opcode reductions[COUNT_OF(scatter_reduction_names)] = {OP_VADD, OP_VMUL};
    const int64_t reduce = call_integer(call, "reduce", -1);
    return value_result(scatter_elements(builder, reduce < 0 ? OP_VCOPY : reductions[reduce],
                                         call_value(call, "x"), call_integer(call, "axis", 0),
                                         call_value(call, "index"), call_value(call, "source")));
}

static Shape with_last_axis(Shape shape, int64_t length)
{
    shape.extent[shape.rank++] = length;
    return shape;
}

static Value one_hot(Builder *builder, Value x, int64_t classes, DType dtype)
{
    if (!builder_check_indices(builder, "x", &x))
        return NO_VALUE;
    if (classes < 1)
        return BUILDER_REFUSE(builder, "one_hot: classes must be 1 or more, not %" PRId64, classes);
    if (x.shape.rank == MAX_RANK)
        return BUILDER_REFUSE(builder, "one_hot adds an axis, and %s has %d already; reshape it",
                              value_text(builder, &x).text, MAX_RANK);
    const Shape shape = with_last_axis(x.shape, classes), column = with_last_axis(x.shape, 1);
    const Shape valid_column = with_last_axis(x.valid, 1);
    const Node zeros = {.kind = NODE_FULL,
                        .dtype = dtype,
                        .extent = with_last_axis(x.valid, classes),
                        .value = dtype_is_float(dtype) ? real_number(0) : integer_number(0)};
    const Value index = builder_seen_as(builder, &x, builder_take_as(builder, &x, &valid_column),
                                        &column, &valid_column);
    return scatter_elements(builder, OP_VCOPY, builder_emit(builder, &zeros, &shape), -1, index,
                            integer_value(1));
}

Results rule_one_hot(Builder *builder, const Call *call)
{
    return value_result(one_hot(builder, call_value(call, "x"), call_integer(call, "classes", 0),
                                call_dtype(call, "dtype", DTYPE_INT32)));
}

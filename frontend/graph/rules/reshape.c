#include "frontend/graph/rules/reshape.h"

#include "frontend/graph/indexed.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/padding.h"
#include "frontend/graph/rules/undefined.h"
#include "frontend/graph/rules/views.h"

// The slowest way to a stated valid looks at each of its elements.
enum { MAX_INSPECTED_ELEMENTS = 1 << 24 };

// Holds the row-major indices of a box, innermost first, in the one form that equal sets share.
typedef struct {
    int64_t count[MAX_RANK], stride[MAX_RANK];
} IndexSet;

static IndexSet index_set(const Shape *box, const Shape *shape)
{
    IndexSet set = {0};
    int32_t dims = 0;
    int64_t stride = 1;
    for (int32_t axis = shape->rank - 1; axis >= 0; stride *= shape->extent[axis--]) {
        if (box->extent[axis] == 1)
            continue;
        if (dims > 0 && set.count[dims - 1] * set.stride[dims - 1] == stride) {
            set.count[dims - 1] *= box->extent[axis];
        } else {
            set.count[dims] = box->extent[axis];
            set.stride[dims++] = stride;
        }
    }
    return set;
}

// Finds the leading box of `to` that holds the same elements as the leading `box` of `from`. Only
// one can: the one whose far corner is the same element.
static bool find_same_box(const Shape *box, const Shape *from, const Shape *to, Shape *found)
{
    int64_t corner[MAX_RANK] = {0};
    for (int32_t axis = 0; axis < from->rank; axis++)
        corner[axis] = box->extent[axis] - 1;
    *found = (Shape){.rank = to->rank};
    row_major_coordinates(to, row_major_index(from, corner), found->extent);
    for (int32_t axis = 0; axis < to->rank; axis++)
        found->extent[axis]++;
    const IndexSet before = index_set(box, from), after = index_set(found, to);
    return memcmp(&before, &after, sizeof before) == 0;
}

static bool complete_shape(Builder *builder, const Value *x, const Shape *stated, Shape *shape)
{
    const int64_t elements = shape_elements(&x->shape);
    int32_t unknown = -1;
    *shape = *stated;
    for (int32_t axis = 0; axis < shape->rank && axis < MAX_RANK && unknown < 0; axis++)
        if (shape->extent[axis] == -1) {
            unknown = axis;
            shape->extent[axis] = 1;
        }
    if (!builder_check_shape(builder, builder->op->name, shape))
        return false;
    if (unknown >= 0 && shape_elements(shape) > 0)
        shape->extent[unknown] = elements / shape_elements(shape);
    return shape_elements(shape) == elements ||
           BUILDER_FAIL(builder, "%s: %s has %" PRId64 " elements, which do not make %s",
                        builder->op->name, value_text(builder, x).text, elements,
                        shape_text(stated).text);
}

static bool covers_only_valid(const Value *x, const Shape *shape, const Shape *box)
{
    const int64_t elements = shape_elements(box);
    if (elements > shape_elements(&x->valid) || elements > MAX_INSPECTED_ELEMENTS)
        return false;
    for (int64_t index = 0; index < elements; index++) {
        int64_t at[MAX_RANK] = {0};
        row_major_coordinates(box, index, at);
        row_major_coordinates(&x->shape, row_major_index(shape, at), at);
        for (int32_t axis = 0; axis < x->shape.rank; axis++)
            if (at[axis] >= x->valid.extent[axis])
                return false;
    }
    return true;
}

static Value reshape_box(Builder *builder, const Value *x, const Shape *shape, const Shape *valid)
{
    return builder_seen_as(builder, x, builder_take_as(builder, x, valid), shape, valid);
}

// Cuts before reshaping where that is possible, after where not, and pads as a last resort.
static Value reshape_to_stated(Builder *builder, const Value *x, const Shape *shape,
                               const Shape *valid)
{
    if (shape_elements(valid) == 0)
        return builder_seen_as(builder, x, NO_INDEX, shape, valid);

    Shape box;
    if (find_same_box(valid, shape, &x->shape, &box) && shape_within(&box, &x->valid)) {
        const Value cut = builder_view(builder, *x, &x->shape, NULL, &box);
        return reshape_box(builder, &cut, shape, valid);
    }
    if (!value_is_empty(x) && find_same_box(&x->valid, &x->shape, shape, &box) &&
        shape_within(valid, &box))
        return builder_view(builder, reshape_box(builder, x, shape, &box), shape, NULL, valid);
    const bool allows_undefined = builder->graph->allows_undefined;
    if (!allows_undefined && !covers_only_valid(x, shape, valid))
        return BUILDER_REFUSE(builder,
                              "reshape: valid %s of %s would take in padding of %s; to pack the "
                              "valid elements, reshape view(x, x.valid) instead",
                              shape_text(valid).text, shape_text(shape).text,
                              value_text(builder, x).text);
    const Value filled = allows_undefined ? builder_with_valid(builder, *x, &x->shape)
                                          : builder_fill_padding(builder, *x, integer_number(0));
    return builder_view(builder, reshape_box(builder, &filled, shape, shape), shape, NULL, valid);
}

// Returns the outermost axis of `to` that `axis` of `from` becomes, or is merged into.
static int32_t matching_axis(const Shape *from, int32_t axis, const Shape *to)
{
    const AxisSplit source = split_at_axis(from, axis);
    for (int32_t other = 0; other < to->rank; other++) {
        const AxisSplit target = split_at_axis(to, other);
        if (target.inner < source.length * source.inner ||
            (source.length == 1 && target.length == 1 && target.inner == source.inner))
            return other;
    }
    return 0;
}

// An empty value stays empty along the same axes, so that reducing those still gives a result.
static Shape empty_box(const Value *x, const Shape *shape)
{
    Shape filled = x->valid, box;
    for (int32_t axis = 0; axis < filled.rank; axis++)
        if (filled.extent[axis] == 0)
            filled.extent[axis] = x->shape.extent[axis];
    if (shape_elements(shape) == 0)
        return *shape;
    if (!find_same_box(&filled, &x->shape, shape, &box))
        box = *shape;
    for (int32_t axis = 0; axis < filled.rank; axis++)
        if (x->valid.extent[axis] == 0)
            box.extent[matching_axis(&x->shape, axis, shape)] = 0;
    return box;
}

Value builder_reshape(Builder *builder, Value x, const Shape *shape, const Shape *valid)
{
    Shape complete;
    if (!builder_check_operand(builder, "reshape", &x) ||
        !complete_shape(builder, &x, shape, &complete))
        return NO_VALUE;
    Shape inferred = complete;
    if (valid)
        return builder_read_valid(builder, &complete, valid, &inferred)
                   ? reshape_to_stated(builder, &x, &complete, &inferred)
                   : NO_VALUE;
    if (value_is_empty(&x))
        inferred = empty_box(&x, &complete);
    else if (!find_same_box(&x.valid, &x.shape, &complete, &inferred))
        return BUILDER_REFUSE(builder,
                              "reshape: the valid elements of %s form no box in %s; say which are "
                              "valid, as in reshape(x, shape, valid), or pack them by reshaping "
                              "view(x, x.valid)",
                              value_text(builder, &x).text, shape_text(&complete).text);
    return reshape_box(builder, &x, &complete, &inferred);
}

Results rule_reshape(Builder *builder, const Call *call)
{
    return value_result(builder_reshape(builder, call_value(call, "x"), call_shape(call, "shape"),
                                        call_shape(call, "valid")));
}

Results rule_alias(Builder *builder, const Call *call)
{
    Value tensor = call_value(call, "tensor");
    const Shape *stated = call_shape(call, "shape");
    Shape shape = tensor.shape;
    if (tensor.kind != VALUE_TENSOR)
        BUILDER_FAIL(builder,
                     "alias takes a tensor itself, not a view or a result such as %s; reshape that",
                     value_text(builder, &tensor).text);
    if (!builder_ok(builder) || (stated && !complete_shape(builder, &tensor, stated, &shape)))
        return NO_RESULTS;
    Graph *graph = builder->graph;
    const bool is_own = shape_equal(&shape, &graph->tensors.items[tensor.tensor].type.shape);
    tensor.shape = tensor.valid = shape;
    tensor.alias = is_own ? NULL : arena_copy(&graph->arena, &shape, 1, sizeof shape);
    return value_result(tensor);
}

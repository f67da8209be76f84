#include "frontend/graph/rules/reshape.h"

#include "frontend/graph/rules/arithmetic.h"
#include "frontend/graph/rules/checks.h"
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
    if (!builder_check_shape(builder, "reshape", shape))
        return false;
    if (unknown >= 0 && shape_elements(shape) > 0)
        shape->extent[unknown] = elements / shape_elements(shape);
    return shape_elements(shape) == elements ||
           BUILDER_FAIL(builder, "reshape: %s has %" PRId64 " elements, which do not make %s",
                        value_text(builder, x).text, elements, shape_text(stated).text);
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

// Gives x with zeros in place of its padding.
static Value filled_out(Builder *builder, const Value *x)
{
    Value filled = builder_view(builder, *x, &x->valid, NULL, NULL);
    for (int32_t axis = 0; axis < x->shape.rank; axis++) {
        Shape gap = filled.shape;
        gap.extent[axis] = x->shape.extent[axis] - x->valid.extent[axis];
        const Value parts[] = {filled, builder_full(builder, &gap, integer_number(0), x->dtype)};
        filled = builder_cat(builder, parts, COUNT_OF(parts), axis);
    }
    return filled;
}

static Value reshape_box(Builder *builder, const Value *x, const Shape *shape, const Shape *valid)
{
    return builder_alias(builder, x, builder_take_as(builder, x, valid), shape, valid);
}

// Cuts before reshaping where that is possible, after where not, and pads as a last resort.
static Value reshape_to_stated(Builder *builder, const Value *x, const Shape *shape,
                               const Shape *valid)
{
    if (!builder_check_shape(builder, "reshape's valid", valid))
        return NO_VALUE;
    if (valid->rank != shape->rank || !shape_within(valid, shape))
        return BUILDER_REFUSE(builder, "reshape: valid %s must lie within the shape, %s",
                              shape_text(valid).text, shape_text(shape).text);
    if (shape_elements(valid) == 0)
        return builder_alias(builder, x, NO_INDEX, shape, valid);

    Shape box;
    if (find_same_box(valid, shape, &x->shape, &box) && shape_within(&box, &x->valid)) {
        const Value cut = builder_view(builder, *x, &x->shape, NULL, &box);
        return reshape_box(builder, &cut, shape, valid);
    }
    if (!value_is_empty(x) && find_same_box(&x->valid, &x->shape, shape, &box) &&
        shape_within(valid, &box))
        return builder_view(builder, reshape_box(builder, x, shape, &box), shape, NULL, valid);
    if (!covers_only_valid(x, shape, valid))
        return BUILDER_REFUSE(builder,
                              "reshape: valid %s of %s would take in padding of %s; to pack the "
                              "valid elements, reshape view(x, x.valid) instead",
                              shape_text(valid).text, shape_text(shape).text,
                              value_text(builder, x).text);
    const Value filled = filled_out(builder, x);
    return builder_view(builder, reshape_box(builder, &filled, shape, shape), shape, NULL, valid);
}

Value builder_reshape(Builder *builder, Value x, const Shape *shape, const Shape *valid)
{
    Shape complete;
    if (!builder_check_operand(builder, "reshape", &x) ||
        !complete_shape(builder, &x, shape, &complete))
        return NO_VALUE;
    if (valid)
        return reshape_to_stated(builder, &x, &complete, valid);
    Shape inferred = complete;
    if (value_is_empty(&x))
        inferred.extent[0] = 0;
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

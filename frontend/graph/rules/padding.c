#include "frontend/graph/rules/padding.h"

#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/nodes.h"

// A view of a tensor stays an address until some op loads it, so a wider view of that view loads
// more of the tensor. This says where the first view lies.
struct Window {
    NodeId node; // It is a reshape of the whole tensor, or NO_INDEX for the tensor itself.
    const Shape *alias;
    Shape whole, offsets;
};

// A patch is a node that supplies a box within some larger extent.
typedef struct {
    NodeId node; // It is NO_INDEX if the box is empty.
    Shape origin, extent;
} Patch;

// An offset beyond this lies outside any value, and sums of such offsets do not overflow.
static int64_t bounded(int64_t offset)
{
    return clamp_i64(offset, -2 * MAX_VALUE_ELEMENTS, 2 * MAX_VALUE_ELEMENTS);
}

// Finds the part of the box of `extent` at `offsets` that lies within x's valid part.
static Patch overlap(const Value *x, const Shape *extent, const Shape *offsets)
{
    Patch patch = {NO_INDEX, {.rank = extent->rank}, {.rank = extent->rank}};
    for (int32_t axis = 0; axis < extent->rank; axis++) {
        const int64_t offset = bounded(offsets->extent[axis]), length = extent->extent[axis];
        const int64_t first = clamp_i64(-offset, 0, length);
        patch.origin.extent[axis] = first;
        patch.extent.extent[axis] =
            clamp_i64(x->valid.extent[axis] - offset, first, length) - first;
    }
    return patch;
}

static Patch take_overlap(Builder *builder, const Value *x, const Shape *extent,
                          const Shape *offsets)
{
    Patch patch = overlap(x, extent, offsets);
    Shape within = patch.origin;
    for (int32_t axis = 0; axis < extent->rank; axis++)
        within.extent[axis] += bounded(offsets->extent[axis]);
    patch.node = builder_take_box(builder, x, &patch.extent, &within);
    return patch;
}

// Extends the patch to both ends of one axis.
static void extend(Builder *builder, Patch *patch, int32_t axis, const Value *filler)
{
    const int64_t first = patch->origin.extent[axis], end = first + patch->extent.extent[axis];
    const int64_t bounds[] = {0, first, end, filler->valid.extent[axis]};
    NodeId parts[3];
    int64_t *starts = ARENA_NEW(&builder->graph->arena, int64_t, COUNT_OF(parts));
    Node cat = {.kind = NODE_CAT, .dtype = filler->dtype, .inputs = parts};
    cat.axis = axis;
    cat.part_starts = starts;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        patch->origin.extent[axis] = bounds[i];
        patch->extent.extent[axis] = bounds[i + 1] - bounds[i];
        if (patch->extent.extent[axis] == 0)
            continue;
        starts[cat.input_count] = bounds[i];
        parts[cat.input_count++] =
            i == 1 ? patch->node
                   : builder_take_box(builder, filler, &patch->extent, &patch->origin);
    }
    patch->origin.extent[axis] = 0;
    patch->extent.extent[axis] = filler->valid.extent[axis];
    cat.extent = patch->extent;
    patch->node = builder_add_node(builder, &cat);
}

// Gives a node of the filler's extent, which has the patch laid over it.
static NodeId surround(Builder *builder, Patch patch, const Value *filler)
{
    if (patch.node == NO_INDEX)
        return filler->node;
    for (int32_t axis = patch.extent.rank - 1; axis >= 0 && builder_ok(builder); axis--)
        if (patch.extent.extent[axis] < filler->valid.extent[axis])
            extend(builder, &patch, axis, filler);
    return patch.node;
}

// Gives the node for any box of x. What lies outside x's valid part is undefined.
static NodeId take_any_box(Builder *builder, const Value *x, const Shape *extent,
                           const Shape *offsets)
{
    const Patch patch = take_overlap(builder, x, extent, offsets);
    if (shape_elements(extent) == 0 || shape_equal(&patch.extent, extent))
        return patch.node;
    const Value undefined = builder_emit(
        builder, &(Node){.kind = NODE_UNDEFINED, .dtype = x->dtype, .extent = *extent}, extent);
    return builder_ok(builder) ? surround(builder, patch, &undefined) : NO_INDEX;
}

static Value value_of(const Builder *builder, const Value *x, NodeId node, const Shape *shape,
                      const Shape *valid)
{
    const Value value = {.kind = VALUE_NODE,
                         .dtype = x->dtype,
                         .shape = *shape,
                         .valid = *valid,
                         .node = node,
                         .tensor = NO_INDEX};
    return builder_ok(builder) ? value : NO_VALUE;
}

bool builder_read_valid(Builder *builder, const Shape *shape, const Shape *stated, Shape *valid)
{
    *valid = (Shape){.rank = shape->rank};
    for (int32_t axis = 0; axis < shape->rank; axis++)
        valid->extent[axis] = clamp_i64(stated->extent[axis], 0, shape->extent[axis]);
    const bool fits =
        builder->graph->allows_undefined ? stated->rank == shape->rank : shape_equal(stated, valid);
    return fits ? builder_ok(builder)
                : BUILDER_FAIL(builder, "%s: valid %s must lie within the shape, %s",
                               builder->op->name, shape_text(stated).text, shape_text(shape).text);
}

Value builder_with_valid(Builder *builder, Value x, const Shape *stated)
{
    Shape valid;
    if (!stated || !builder_ok(builder))
        return x;
    if (!builder_read_valid(builder, &x.shape, stated, &valid))
        return NO_VALUE;
    if (!builder->graph->allows_undefined && shape_elements(&valid) > 0 &&
        !shape_within(&valid, &x.valid))
        return BUILDER_REFUSE(builder,
                              "%s: the stated valid would take in padding of %s; use fill_padding "
                              "first, or allow_undefined()",
                              builder->op->name, value_text(builder, &x).text);
    const NodeId node = take_any_box(builder, &x, &valid, &(Shape){.rank = valid.rank});
    return value_of(builder, &x, node, &x.shape, &valid);
}

Value builder_backed_by(Builder *builder, const Value *x, const Value *filler)
{
    const Patch patch = take_overlap(builder, x, &x->shape, &(Shape){.rank = x->shape.rank});
    return value_of(builder, x, surround(builder, patch, filler), &x->shape, &x->shape);
}

// Returns where a view of x at these offsets lies, or NULL if no tensor is behind it.
static const Window *window_at(Builder *builder, const Value *x, const Shape *offsets)
{
    if (x->tensor == NO_INDEX || (!x->window && !shape_equal(&x->valid, &x->shape)))
        return NULL;
    Window window =
        x->window ? *x->window : (Window){x->node, x->alias, x->shape, {.rank = offsets->rank}};
    for (int32_t axis = 0; axis < offsets->rank; axis++)
        window.offsets.extent[axis] =
            bounded(window.offsets.extent[axis] + bounded(offsets->extent[axis]));
    return arena_copy(&builder->graph->arena, &window, 1, sizeof window);
}

static NodeId load_window(Builder *builder, const Value *x, const Window *window,
                          const Shape *extent, const Shape *offsets)
{
    const Value memory = {.kind = window->node == NO_INDEX ? VALUE_TENSOR : VALUE_NODE,
                          .dtype = x->dtype,
                          .valid = window->whole,
                          .node = window->node,
                          .tensor = x->tensor,
                          .alias = window->alias};
    const NodeId loaded = take_any_box(builder, &memory, extent, &window->offsets);
    if (!x->window || builder->tensors.items[x->tensor].first_write == NO_INDEX)
        return loaded;
    // The earlier view keeps what the tensor held when it was taken.
    const Value filler = value_of(builder, x, loaded, extent, extent);
    return surround(builder, take_overlap(builder, x, extent, offsets), &filler);
}

Value builder_unchecked_view(Builder *builder, const Value *x, const Shape *shape,
                             const Shape *offsets, const Shape *valid)
{
    Shape extent = *shape;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        extent.extent[axis] = clamp_i64(
            valid ? valid->extent[axis] : x->valid.extent[axis] - bounded(offsets->extent[axis]), 0,
            shape->extent[axis]);
    const Window *window = window_at(builder, x, offsets);
    const Patch held = overlap(x, &extent, offsets);
    const NodeId node = window && shape_elements(&held.extent) < shape_elements(&extent)
                            ? load_window(builder, x, window, &extent, offsets)
                            : take_any_box(builder, x, &extent, offsets);
    Value view = value_of(builder, x, node, shape, &extent);
    view.tensor = x->tensor;
    view.window = window;
    return view;
}

#include "frontend/graph/rules/integers.h"

#include "base/tensor/generate.h"
#include "base/tensor/numeric.h"
#include "base/tensor/tensor_order.h"
#include "frontend/graph/rules/checks.h"
#include "frontend/graph/rules/padding.h"
#include "frontend/graph/rules/read_back.h"
#include "frontend/graph/rules/tensors.h"

// Leaves `contents` empty if the user has none for this tensor.
static bool ask_supplier(Builder *builder, const Tensor *tensor, HostTensor *contents)
{
    const BuildRequest *request = &builder->request;
    return !request->supply || tensor->role == ROLE_CONSTANT ||
           request->supply(request->supply_context, tensor, contents, builder->diag);
}

bool builder_init_from_supplier(Builder *builder, const Value *tensor)
{
    void *data = builder->tensors.items[tensor->tensor].data;
    HostTensor contents = {0};
    const bool supplied =
        data && !dtype_is_float(tensor->dtype) &&
        ask_supplier(builder, &builder->graph->tensors.items[tensor->tensor], &contents) &&
        contents.bytes;
    if (supplied)
        tensor_read_elements(&contents, 0, shape_elements(&tensor->shape), data);
    host_tensor_free(&contents);
    return supplied;
}

static bool obtain_contents(Builder *builder, const Tensor *tensor, HostTensor *contents)
{
    if (!ask_supplier(builder, tensor, contents))
        return false;
    if (contents->bytes)
        return true;
    if (!host_tensor_alloc(contents, &tensor->type, builder->diag))
        return false;
    tensor_generate(contents, &tensor->init, builder->request.seed, tensor->name, 1);
    return true;
}

// Fixes a tensor's contents from here on: the program is now good for these alone.
static bool pin_contents(Builder *builder, Tensor *tensor)
{
    if (tensor->shaped_program || (tensor->role == ROLE_CONSTANT && tensor->init.kind == INIT_DATA))
        return true;
    void *data = builder_alloc_table(builder, tensor);
    HostTensor contents = {0};
    const bool ok = data && obtain_contents(builder, tensor, &contents);
    if (ok) {
        tensor_read_elements(&contents, 0, shape_elements(&tensor->type.shape), data);
        tensor->init = (InitRecipe){.kind = INIT_DATA, .data = data};
        tensor->shaped_program = tensor->role != ROLE_CONSTANT;
    }
    host_tensor_free(&contents);
    return ok;
}

static bool refuse_computed(Builder *builder, const char *user, const char *what)
{
    return BUILDER_FAIL(builder,
                        "%s reads integers while the kernel is traced, so it needs an input or a "
                        "constant; %s is computed, and has no value until the kernel runs",
                        user, what);
}

// `when` is the place in the node list at which the tensor is read, here and below.
static bool is_given(const Builder *builder, uint32_t tensor, NodeId when)
{
    const Role role = builder->graph->tensors.items[tensor].role;
    return role != ROLE_OUTPUT && role != ROLE_WORKSPACE &&
           builder->tensors.items[tensor].first_write >= when;
}

static bool read_tensor(Builder *builder, const char *user, uint32_t index, NodeId when,
                        int64_t element_index, IntegerRead *read)
{
    Tensor *tensor = &builder->graph->tensors.items[index];
    if (!is_given(builder, index, when))
        return refuse_computed(builder, user, short_printf("'%s'", tensor->name).text);
    if (!pin_contents(builder, tensor))
        return false;
    const DType dtype = tensor->type.dtype;
    *read = (IntegerRead){index, element_index, 0};
    const uint8_t *element = (const uint8_t *)tensor->init.data + read->index * dtype_bytes(dtype);
    read->value = number_load(element, dtype).integer;
    return true;
}

// Moves `at` from a node's coordinates to those of the input that holds the element, which it
// returns; NO_INDEX if the node does not merely move elements.
static NodeId follow(const Graph *graph, const Node *node, int64_t *at)
{
    const Node *nodes = graph->nodes.items;
    uint32_t input = 0;
    switch (node->kind) {
    case NODE_VIEW:
        for (int32_t axis = 0; axis < node->extent.rank; axis++)
            at[axis] += node->offset[axis];
        break;
    case NODE_RESHAPE:
        row_major_coordinates(&nodes[node->inputs[0]].extent, row_major_index(&node->extent, at),
                              at);
        break;
    case NODE_EXPAND:
        for (int32_t axis = 0; axis < node->extent.rank; axis++)
            at[axis] %= nodes[node->inputs[0]].extent.extent[axis];
        break;
    case NODE_CAT:
        input = cat_part_at(node, at[node->axis]);
        at[node->axis] -= node->part_starts[input];
        break;
    case NODE_COPY:
        break;
    case NODE_TRANSPOSE: {
        const int64_t swapped = at[node->axis];
        at[node->axis] = at[node->other_axis];
        at[node->other_axis] = swapped;
        break;
    }
    default:
        return NO_INDEX;
    }
    return node->inputs[input];
}

// Returns the node that an element comes from, and fills in its coordinates there.
static NodeId find_origin(const Graph *graph, NodeId id, int64_t index, int64_t *at)
{
    row_major_coordinates(&graph->nodes.items[id].extent, index, at);
    for (NodeId next = id; next != NO_INDEX; next = follow(graph, &graph->nodes.items[id], at))
        id = next;
    return id;
}

bool builder_read_integer(Builder *builder, const char *user, NodeId id, int64_t index,
                          IntegerRead *read)
{
    const Graph *graph = builder->graph;
    int64_t at[MAX_RANK] = {0};
    id = find_origin(graph, id, index, at);

    const Node *node = &graph->nodes.items[id];
    if (node->kind == NODE_UNDEFINED)
        return diag_fault(builder->diag, builder->site, FAULT_UNDEFINED,
                          "%s reads an undefined element\n  %s: it arises here, as padding that is "
                          "taken for data",
                          user, site_citation(node->site).text);
    if (node->kind != NODE_READ)
        return refuse_computed(builder, user,
                               short_printf("the result on line %" PRIu32, node->site.line).text);
    for (int32_t axis = 0; axis < node->extent.rank; axis++)
        at[axis] += node->offset[axis];
    return read_tensor(builder, user, node->tensor, id,
                       row_major_index(node_tensor_shape(graph, node), at), read);
}

bool builder_integer_is_given(const Builder *builder, NodeId id, int64_t index)
{
    const Graph *graph = builder->graph;
    int64_t at[MAX_RANK] = {0};
    id = find_origin(graph, id, index, at);
    const Node *node = &graph->nodes.items[id];
    return node->kind == NODE_READ && is_given(builder, node->tensor, id);
}

ShortText integer_read_text(const Builder *builder, const IntegerRead *read)
{
    const Tensor *tensor = &builder->graph->tensors.items[read->tensor];
    return short_printf("%s%s is %" PRId64, tensor->name,
                        shape_position_text(&tensor->type.shape, read->index).text, read->value);
}

static bool check_index(Builder *builder, const Value *x, const int64_t *index, int32_t rank)
{
    if (dtype_is_float(x->dtype))
        return BUILDER_FAIL(builder, "at reads integers, not %s", value_text(builder, x).text);
    if (rank != x->shape.rank)
        return BUILDER_FAIL(builder, "at: %s needs one index per axis, but was given %" PRId32,
                            value_text(builder, x).text, rank);
    for (int32_t axis = 0; axis < rank && !builder->graph->allows_undefined; axis++)
        if (index[axis] < 0 || index[axis] >= x->valid.extent[axis]) {
            BUILDER_FAIL(builder,
                         "at: index %" PRId64 " is out of range on axis %" PRId32
                         " of %s; indices count from 0",
                         index[axis], axis, value_text(builder, x).text);
            return builder_cite_last_read(builder);
        }
    return true;
}

bool builder_cite_last_read(const Builder *builder)
{
    if (builder->last_read.tensor != NO_INDEX)
        diag_append(builder->diag, " (the last integer read: %s)",
                    integer_read_text(builder, &builder->last_read).text);
    return false;
}

static bool lies_within(const Shape *position, const Shape *extent)
{
    for (int32_t axis = 0; axis < extent->rank; axis++)
        if (position->extent[axis] < 0 || position->extent[axis] >= extent->extent[axis])
            return false;
    return true;
}

// Kernels compute offsets from entries past the end of a table, and then never use them. Otherwise
// this narrows x to the one element, which a tensor behind it may hold.
static bool is_past_table(Builder *builder, Value *x, Shape *position)
{
    if (lies_within(position, &x->valid))
        return false;
    const Shape one = shape_with_rank(&(Shape){0}, position->rank);
    const Value element = builder_unchecked_view(builder, x, &one, position, &one);
    if (builder_ok(builder) && builder->graph->nodes.items[element.node].kind == NODE_UNDEFINED &&
        (x->tensor != NO_INDEX || !lies_within(position, &x->shape))) {
        builder_warn(builder, WARNING_PAST_TABLE,
                     "at: %s lies outside %s, and gives 0; a device would read other memory",
                     shape_text(position).text, value_text(builder, x).text);
        return true;
    }
    *x = element;
    *position = (Shape){.rank = position->rank};
    return false;
}

// Reads an element that is given, or else has it computed.
static bool read_or_compute(Builder *builder, const Value *x, const int64_t *index,
                            IntegerRead *read)
{
    const Graph *graph = builder->graph;
    const bool can_run = builder->request.run_graph != NULL;
    if (x->kind == VALUE_TENSOR) {
        const int64_t place = row_major_index(&x->shape, index);
        return can_run && builder->tensors.items[x->tensor].first_write != NO_INDEX
                   ? read_back_tensor(builder, x->tensor, place, read)
                   : read_tensor(builder, "at", x->tensor, (NodeId)graph->nodes.count, place, read);
    }
    const int64_t place = row_major_index(&x->valid, index);
    int64_t at[MAX_RANK] = {0};
    const NodeId id = find_origin(graph, x->node, place, at);
    const Node *origin = &graph->nodes.items[id];
    const bool is_computed = origin->kind == NODE_READ
                                 ? builder->tensors.items[origin->tensor].first_write < id
                                 : origin->kind != NODE_UNDEFINED;
    return can_run && is_computed
               ? read_back_node(builder, id, row_major_index(&origin->extent, at), read)
               : builder_read_integer(builder, "at", x->node, place, read);
}

static int64_t read_element(Builder *builder, const Call *call, int64_t low, int64_t high)
{
    Value x = call_value(call, "x");
    Shape position = *call_shape(call, "index");
    const int64_t *index = position.extent;
    if (!builder_check_operand(builder, "at", &x) ||
        !check_index(builder, &x, index, position.rank))
        return 0;
    if (is_past_table(builder, &x, &position) || !builder_ok(builder)) {
        if (low > 0 || high < 0)
            BUILDER_FAIL(builder, "at_within: %s lies outside %s", shape_text(&position).text,
                         value_text(builder, &x).text);
        return 0;
    }
    IntegerRead read = {0};
    if (!read_or_compute(builder, &x, index, &read))
        return 0;
    if (read.value < low || read.value > high)
        BUILDER_FAIL(builder, "%s, which is out of range: it must be from %" PRId64 " to %" PRId64,
                     integer_read_text(builder, &read).text, low, high);
    builder->last_read = read;
    return read.value;
}

Results rule_at(Builder *builder, const Call *call)
{
    return integer_result(read_element(builder, call, INT64_MIN, INT64_MAX));
}

Results rule_at_within(Builder *builder, const Call *call)
{
    return integer_result(
        read_element(builder, call, call_integer(call, "low", 0), call_integer(call, "high", 0)));
}

Results rule_run_seed(Builder *builder, const Call *call)
{
    (void)call;
    return integer_result((int64_t)builder->request.seed);
}

Results rule_chip_figure(Builder *builder, const Call *call)
{
    Suggestion suggestion = {.typed = call_text(call, "name")};
    const uint32_t index = chip_find_figure(suggestion.typed);
    if (index != NO_INDEX)
        return (Results){
            {{ARG_NUMBER, .number = real_number(chip_figure(builder->request.chip, index).value)}}};
    for (size_t i = 0; i < chip_figure_count(); i++)
        suggestion_offer(&suggestion, chip_figure_name(i));
    BUILDER_FAIL(builder, "the chip has no figure '%s'", suggestion.typed);
    suggestion_append(&suggestion, builder->diag);
    return NO_RESULTS;
}

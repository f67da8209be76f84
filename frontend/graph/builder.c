// The builder's life, and how nodes are added.
#include "frontend/graph/builder_state.h"

#include <stdarg.h>

const char *builder_intern(Builder *builder, const char *text)
{
    uint32_t *index = map_entry(&builder->string_index, text, strlen(text) + 1);
    if (*index == NO_INDEX) {
        *index = (uint32_t)builder->strings.count;
        VEC_PUSH(&builder->strings, arena_string(&builder->graph->arena, text));
    }
    return builder->strings.items[*index];
}

static void read_overrides(Builder *builder, const Settings *settings)
{
    VEC_EACH (setting, &settings->list) {
        Override override;
        if (is_override_name(setting->name) && override_parse(setting, &override, builder->diag))
            VEC_PUSH(&builder->overrides, override);
    }
}

Builder *builder_new(const char *name, const BuildRequest *request, Diag *diag)
{
    Builder *builder = MEM_NEW(Builder, 1);
    *builder = (Builder){
        .graph = MEM_NEW(Graph, 1),
        .request = *request,
        .diag = diag,
        .last_read.tensor = NO_INDEX,
        .instance_ended = true,
        .depth = 1,
    };
    builder->graph->name = builder_intern(builder, name);
    builder_reset_tuning(builder);
    if (request->settings)
        read_overrides(builder, request->settings);
    return builder;
}

void builder_abandon(Builder *builder)
{
    if (!builder)
        return;
    graph_free(builder->graph);
    map_free(&builder->string_index);
    map_free(&builder->tensor_index);
    map_free(&builder->tuning_index);
    map_free(&builder->label_index);
    VEC_FREE(&builder->strings);
    VEC_FREE(&builder->overrides);
    VEC_FREE(&builder->tensors);
    VEC_FREE(&builder->merge_entries);
    VEC_FREE(&builder->tunings);
    VEC_FREE(&builder->labels);
    free(builder);
}

static bool check_tensor_override(const Builder *builder, const Override *override)
{
    const Setting *setting = override->setting;
    Suggestion suggestion = {.typed = override->target};
    VEC_EACH (tensor, &builder->graph->tensors) {
        const bool eligible = override->kind == OVERRIDE_CACHE || tensor->role == ROLE_OUTPUT ||
                              tensor->role == ROLE_INOUT;
        if (text_equal(tensor->name, override->target))
            return eligible || diag_invalid(builder->diag, setting->origin,
                                            "%s: '%s' is no output, so it has no tolerance",
                                            setting->name, tensor->name);
        if (eligible)
            suggestion_offer(&suggestion, tensor->name);
    }
    diag_invalid(builder->diag, setting->origin, "%s: kernel '%s' has no tensor '%s'",
                 setting->name, builder->graph->name, override->target);
    return suggestion_append(&suggestion, builder->diag);
}

static bool check_tensor_overrides(const Builder *builder)
{
    VEC_EACH (override, &builder->overrides)
        if (override_targets_tensor(override) && !check_tensor_override(builder, override))
            return false;
    return true;
}

Graph *builder_finish(Builder *builder)
{
    Graph *graph = builder->graph;
    if (!builder_ok(builder) || !builder_check_labels(builder) ||
        !check_tensor_overrides(builder)) {
        builder_abandon(builder);
        return NULL;
    }
    // Views taken after the last op wait for an instance that never came.
    if (graph->nodes.count && VEC_LAST(&graph->nodes).instance == graph->instances.count)
        builder_instance(builder, true);
    builder_settle_tolerances(builder);
    builder->graph = NULL;
    builder_abandon(builder);
    return graph;
}

void builder_set_site(Builder *builder, Site site)
{
    if (!site.file || !builder->site.file || !text_equal(site.file, builder->site.file))
        builder->site.file = site.file ? builder_intern(builder, site.file) : NULL;
    builder->site.line = site.line;
}

const Graph *builder_graph(const Builder *builder)
{
    return builder->graph;
}

void builder_warn(Builder *builder, Warning kind, const char *format, ...)
{
    if (builder->warned & 1U << kind)
        return;
    builder->warned |= 1U << kind;
    char message[DIAG_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    diag_notice(builder->diag, "%s:%" PRIu32 ": warning: %s",
                builder->site.file ? builder->site.file : builder->graph->name, builder->site.line,
                message);
}

NodeId builder_add_node(Builder *builder, const Node *node)
{
    Graph *graph = builder->graph;
    if (graph->nodes.count == MAX_GRAPH_NODES)
        BUILDER_FAIL(builder,
                     "the kernel has passed the limit of %d ops; give each loop iteration more "
                     "work, and let tiles divide it",
                     MAX_GRAPH_NODES);
    if (!builder_ok(builder))
        return NO_INDEX;
    VEC_PUSH(&graph->nodes, *node);
    Node *added = &VEC_LAST(&graph->nodes);
    if (node->input_count)
        added->inputs = arena_copy(&graph->arena, node->inputs, node->input_count, sizeof(NodeId));
    added->site = builder->site;
    added->tuning = builder_tuning(builder);
    added->instance = builder_instance(builder, node_is_op(node));
    return (NodeId)(graph->nodes.count - 1);
}

Value builder_emit(Builder *builder, const Node *node, const Shape *shape)
{
    Value value = {
        .kind = VALUE_NODE,
        .dtype = node->dtype,
        .shape = *shape,
        .valid = node->extent,
        .node = NO_INDEX,
        .tensor = NO_INDEX,
    };
    if (builder_check_shape(builder, node_name(node), shape) && !value_is_empty(&value))
        value.node = builder_add_node(builder, node);
    return builder_ok(builder) ? value : NO_VALUE;
}

bool builder_check_operand(Builder *builder, const char *op, const Value *x)
{
    if (x->kind == VALUE_NONE || x->kind == VALUE_NUMBER)
        return BUILDER_FAIL(builder, "%s needs a tensor, but was given %s", op,
                            x->kind == VALUE_NUMBER ? "a number" : "nothing");
    return builder_ok(builder);
}

bool builder_check_shape(Builder *builder, const char *op, const Shape *shape)
{
    if (shape->rank < 1 || shape->rank > MAX_RANK)
        return BUILDER_FAIL(builder, "%s: a shape has 1 to %d axes, not %" PRId32, op, MAX_RANK,
                            shape->rank);
    int64_t elements = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        if (shape->extent[axis] < 0)
            return BUILDER_FAIL(builder, "%s: shape %s has a negative extent", op,
                                shape_text(shape).text);
        elements = mul_saturating(elements, max_i64(shape->extent[axis], 1));
    }
    if (elements > MAX_VALUE_ELEMENTS)
        return BUILDER_FAIL(builder, "%s: shape %s is far beyond the limit of any chip's HBM", op,
                            shape_text(shape).text);
    return builder_ok(builder);
}

bool builder_check_axis(Builder *builder, const char *op, const Value *x, int64_t axis,
                        int32_t *found)
{
    const int32_t rank = x->shape.rank;
    if (axis < -rank || axis >= rank)
        return BUILDER_FAIL(builder,
                            "%s: %s has no axis %" PRId64 "; axes count from 0 to %" PRId32
                            ", and -1 is the last",
                            op, value_text(builder, x).text, axis, rank - 1);
    *found = (int32_t)(axis < 0 ? axis + rank : axis);
    return true;
}

ShortText value_type_text(const Value *x)
{
    const ShortText type = short_printf("%s %s", dtype_names[x->dtype], shape_text(&x->shape).text);
    return shape_equal(&x->shape, &x->valid)
               ? type
               : short_printf("%s (valid %s)", type.text, shape_text(&x->valid).text);
}

ShortText value_text(const Builder *builder, const Value *x)
{
    if (x->kind == VALUE_TENSOR)
        return short_printf("'%s' (%s)", builder->graph->tensors.items[x->tensor].name,
                            value_type_text(x).text);
    return x->kind == VALUE_NUMBER ? real_text(x->number) : value_type_text(x);
}

// What the evaluator looks out for: elements that were never written, NaNs and infinities.
#include "base/tensor/numeric.h"
#include "base/tensor/tensor_order.h"
#include "frontend/eval/evaluator.h"
#include "frontend/graph/ops.h"

bool eval_report_unwritten(const Evaluator *evaluator, const Node *user, const char *action,
                           uint32_t tensor_index, int64_t index, Diag *diag)
{
    const Tensor *tensor = &evaluator->graph->tensors.items[tensor_index];
    return diag_fault(diag, user->site, "unwritten read",
                      "'%s' %s %s%s, which was never written; assemble into it first",
                      node_name(user), action, tensor->name,
                      shape_position_text(&tensor->type.shape, index).text);
}

typedef struct {
    NodeId read;
    int64_t index; // in that node
} Gap;

static void find_gap(void *context, const Span *span)
{
    Gap *gap = context;
    if (gap->read != NO_INDEX || !span->array->written)
        return;
    const uint8_t *flags = span->array->written + span->array_first;
    const uint8_t *missing = memchr(flags, 0, (size_t)span->count);
    if (missing)
        *gap = (Gap){span->node, span->first + (missing - flags)};
}

bool eval_check_part_written(const Evaluator *evaluator, const Node *node, NodeId input,
                             int64_t first, int64_t count, Diag *diag)
{
    Gap gap = {NO_INDEX, 0};
    eval_visit(evaluator, input, first, count, find_gap, &gap);
    if (gap.read == NO_INDEX)
        return true;
    const Node *read = eval_node(evaluator, gap.read);
    const Shape *shape = node_tensor_shape(evaluator->graph, read);
    return eval_report_unwritten(evaluator, node, "reads", read->tensor,
                                 index_in_outer(&read->extent, read->offset, shape, gap.index),
                                 diag);
}

bool eval_check_inputs_written(const Evaluator *evaluator, const Node *node, Diag *diag)
{
    for (uint32_t i = node->kind == NODE_INDEX_SELECT; i < node->input_count; i++) {
        const NodeId input = node->inputs[i];
        if (input != NO_INDEX &&
            !eval_check_part_written(evaluator, node, input, 0,
                                     shape_elements(&eval_node(evaluator, input)->extent), diag))
            return false;
    }
    return true;
}

void eval_place_event(const Node *node, EvalEvent *event)
{
    event->op = node_name(node);
    event->label = node->tuning ? node->tuning->label : "";
    event->tensor = "";
    event->site = node->site;
    event->dtype = node->dtype;
}

typedef struct {
    EvalEvent event;
    NodeId source; // of the first one
} NonFiniteSearch;

static void count_non_finite(void *context, const Span *span)
{
    NonFiniteSearch *search = context;
    const HostTensor *array = &span->array->values;
    uint8_t elements[EVAL_CHUNK * sizeof(float)];
    float values[EVAL_CHUNK];
    for (int64_t done = 0; done < span->count; done += EVAL_CHUNK) {
        const int64_t count = min_i64(EVAL_CHUNK, span->count - done);
        tensor_read_elements(array, span->array_first + done, count, elements);
        floats_load(values, elements, array->type.dtype, (size_t)count);
        int32_t found = 0;
        for (int64_t i = 0; i < count; i++)
            found += !isfinite(values[i]);
        if (found && search->event.count == 0) {
            const float *first = values;
            while (isfinite(*first))
                first++;
            search->event.value = real_number(*first);
            search->source = span->node;
        }
        search->event.count += found;
    }
}

static NonFiniteSearch search_non_finite(const Evaluator *evaluator, NodeId id)
{
    NonFiniteSearch search = {0};
    const Node *node = eval_node(evaluator, id);
    if (dtype_is_float(node->dtype))
        eval_visit(evaluator, id, 0, shape_elements(&node->extent), count_non_finite, &search);
    return search;
}

// An input is blamed only once one of its bad values has had an effect: junk may hold anything.
void eval_watch_non_finite(const Evaluator *evaluator, NodeId id, EvalEvent *event)
{
    const Node *node = eval_node(evaluator, id);
    if (event->count > 0 || node->kind == NODE_SCALAR || node_only_names(node))
        return;
    *event = search_non_finite(evaluator, node_is_write(node) ? node->inputs[0] : id).event;
    if (event->count == 0)
        return;
    eval_place_event(node, event);
    for (uint32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] == NO_INDEX)
            continue;
        const NonFiniteSearch search = search_non_finite(evaluator, node->inputs[i]);
        const Node *source = eval_node(evaluator, search.source);
        if (search.event.count > 0 && source->kind == NODE_READ) {
            *event = search.event;
            eval_place_event(node, event);
            event->op = "read";
            event->tensor = evaluator->graph->tensors.items[source->tensor].name;
            event->dtype = source->dtype;
            return;
        }
    }
}

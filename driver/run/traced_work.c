#include "driver/run/traced_work.h"

#include "base/map.h"
#include "frontend/plan/advice.h"

typedef struct {
    const Graph *graph;
    bool *is_live;     // By node: some write needs it.
    bool *only_copied; // By tensor: it is workspace in use, and nothing computed is written to it.
    int64_t *run_length; // By instance: so many in a row come from its loop.
} Survey;

static ShortText site_text(Site site)
{
    return site.file ? short_printf("%s:%u", site.file, site.line) : (ShortText){""};
}

// Returns the read whose elements a node only names or chooses among, or NULL if it computes.
static const Node *read_behind(const Graph *graph, NodeId id)
{
    const Node *node = &graph->nodes.items[id];
    while (node->kind == NODE_VIEW || node->kind == NODE_RESHAPE || node->kind == NODE_INDEX_SELECT)
        node = &graph->nodes.items[node->inputs[0]];
    return node->kind == NODE_READ ? node : NULL;
}

// Returns the argument of the kernel that a write copies unchanged, or NULL.
static const Tensor *copied_argument(const Graph *graph, const Node *write)
{
    if (write->kind != NODE_ASSEMBLE || write->atomic_add)
        return NULL;
    const Node *read = read_behind(graph, write->inputs[0]);
    const Tensor *tensor = read ? &graph->tensors.items[read->tensor] : NULL;
    return tensor && tensor->role != ROLE_WORKSPACE ? tensor : NULL;
}

static Survey survey_of(const Graph *graph, const Program *program)
{
    const Survey survey = {graph, MEM_NEW(bool, graph->nodes.count),
                           MEM_NEW(bool, graph->tensors.count),
                           MEM_NEW(int64_t, graph->instances.count)};
    // Where the compiler has read the parts in place, no task touches the tensor.
    VEC_EACH (argument, &program->args)
        if (argument->tensor < graph->tensors.count)
            survey.only_copied[argument->tensor] =
                graph->tensors.items[argument->tensor].role == ROLE_WORKSPACE;
    for (size_t id = graph->nodes.count; id-- > 0;) {
        const Node *node = &graph->nodes.items[id];
        survey.is_live[id] |= node_is_write(node);
        for (uint32_t i = 0; survey.is_live[id] && i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX)
                survey.is_live[node->inputs[i]] = true;
        if (node_is_write(node) && !copied_argument(graph, node) &&
            !node_is_generated(&graph->nodes.items[node->inputs[0]]))
            survey.only_copied[node->tensor] = false;
    }
    const Instance *instances = graph->instances.items;
    for (size_t first = 0, end = 0; first < graph->instances.count; first = end) {
        while (end < graph->instances.count && instances[end].loop == instances[first].loop &&
               (end == first || !instances[end].after_submit))
            end++;
        for (size_t i = first; i < end; i++)
            survey.run_length[i] = (int64_t)(end - first);
    }
    return survey;
}

static bool is_column(const Shape *shape)
{
    return shape->rank > 1 && shape_cols(shape) == 1 && shape_elements(shape) > 1;
}

static bool works_on_column(const Graph *graph, const Node *node)
{
    bool found = false;
    for (uint32_t i = 0; i < node->input_count; i++)
        if (node->kind == NODE_ELEMENTWISE || node->kind == NODE_ASSEMBLE)
            found |= is_column(&graph->nodes.items[node->inputs[i]].extent);
    return found;
}

static void note_op(const Survey *survey, const Chip *chip, const Node *node, LabelRecord *record)
{
    const Graph *graph = survey->graph;
    const Tensor *source = copied_argument(graph, node);
    if (!*record->first_op.text && !source)
        record->first_op = site_text(node->site);
    record->least_vector_cycles += least_vector_cycles(chip, graph, node);
    record->column_ops += works_on_column(graph, node);

    const Instance *instance = &graph->instances.items[node->instance];
    if (instance->loop_place && survey->run_length[node->instance] > record->loop_instances) {
        record->loop = short_printf("%s", instance->loop_place);
        record->loop_instances = survey->run_length[node->instance];
        record->loop_unroll = instance->iterations;
    }

    if (source && survey->only_copied[node->tensor]) {
        if (record->copies++ == 0) {
            record->first_copy = site_text(node->site);
            record->copied_tensor = short_printf("%s", source->name);
        }
        record->copied_bytes += shape_elements(&node->extent) * dtype_bytes(node->dtype);
    }
}

void survey_traced_work(const Graph *graph, const Program *program, LabelRecord *records)
{
    Map by_name = {0};
    for (uint32_t i = 0; i < program->labels.count; i++) {
        const char *name = program->labels.items[i].name;
        *map_entry(&by_name, name, strlen(name) + 1) = i;
    }
    const Survey survey = survey_of(graph, program);
    uint32_t *next_instance = MEM_NEW(uint32_t, program->labels.count);
    VEC_EACH (node, &graph->nodes) {
        if (!survey.is_live[node - graph->nodes.items] || !node_is_op(node))
            continue;
        const char *name = node->tuning->label;
        const uint32_t label = map_get(&by_name, name, strlen(name) + 1);
        if (label == NO_INDEX)
            continue;
        note_op(&survey, &program->chip, node, &records[label]);
        records[label].instances += node->instance >= next_instance[label];
        next_instance[label] = node->instance + 1;
    }
    free(next_instance);
    free(survey.is_live);
    free(survey.only_copied);
    free(survey.run_length);
    map_free(&by_name);
}

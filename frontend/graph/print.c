// A graph as text: its tensors, then its nodes, with a line wherever the instance or tuning
// changes.
#include "frontend/graph/print.h"

#include "frontend/graph/ops.h"

#include <inttypes.h>

enum { MAX_PRINTED_SLOTS = 16 };

static void print_tensor(const Tensor *tensor, FILE *out)
{
    const TensorType *type = &tensor->type;
    fprintf(out, "%s %s: %s %s", role_names[tensor->role], tensor->name, dtype_names[type->dtype],
            shape_text(&type->shape).text);
    if (type->layout != LAYOUT_ND)
        fprintf(out, " %s", layout_names[type->layout]);
    if (tensor->cache != CACHE_DEFAULT)
        fprintf(out, " %s", cache_policy_names[tensor->cache]);
    fputs(tensor->shaped_program ? ", read while tracing\n" : "\n", out);
}

static void print_instance(const Graph *graph, uint32_t index, FILE *out)
{
    const Instance *instance = &graph->instances.items[index];
    fprintf(out, "\n%sinstance %" PRIu32, instance->after_submit ? "submit\n" : "", index);
    if (instance->group != NO_INDEX)
        fprintf(out, ", group %" PRIu32 ", depth %" PRIu32, instance->group, instance->depth);
    if (instance->parallel_iteration)
        fprintf(out, ", parallel iteration %" PRIu32, instance->parallel_iteration);
    if (index > 0 && instance->drains != instance[-1].drains)
        fputs(", after a drain", out);
    fputc('\n', out);
}

static void print_tuning(const Tuning *tuning, FILE *out)
{
    fprintf(out, "  with label \"%s\", cube_tile %s, vec_tile %s", tuning->label,
            cube_tile_text(&tuning->cube_tile).text, vec_tile_text(&tuning->vec_tile).text);
    for (Option option = 0; option < OPTION_COUNT; option++)
        if (tuning->option[option] != option_table[option].fallback)
            fprintf(out, ", %s %" PRId64, option_table[option].name, tuning->option[option]);
    fputc('\n', out);
}

static void print_inputs(const Graph *graph, const Node *node, FILE *out)
{
    static const char *const matmul_roles[MATMUL_INPUTS] = {"", "", "bias ", "scale "};
    for (uint32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] == NO_INDEX)
            continue;
        const Node *input = &graph->nodes.items[node->inputs[i]];
        fprintf(out, "%s %s", i ? "," : "", node->kind == NODE_MATMUL ? matmul_roles[i] : "");
        if (input->kind == NODE_SCALAR)
            fputs(number_text(input->value).text, out);
        else
            fprintf(out, "%%%" PRIu32, node->inputs[i]);
    }
}

static void print_offset(const Node *node, FILE *out)
{
    Shape offset = {.rank = node->extent.rank};
    memcpy(offset.extent, node->offset, sizeof offset.extent);
    fprintf(out, " at %s%s", shape_text(&offset).text, node->atomic_add ? " add" : "");
}

static void print_slots(const Node *node, FILE *out)
{
    const int64_t rows = node->extent.extent[0];
    fputs(" slots", out);
    for (int64_t row = 0; row < min_i64(rows, MAX_PRINTED_SLOTS); row++)
        fprintf(out, " %" PRId64, node->slots[row]);
    fputs(rows > MAX_PRINTED_SLOTS ? " ..." : "", out);
}

static void print_matmul_options(const MatmulOptions *options, FILE *out)
{
    fprintf(out, "%s%s%s", options->trans_a ? " trans_a" : "", options->trans_b ? " trans_b" : "",
            options->relu ? " relu" : "");
    if (options->split_k)
        fprintf(out, " split_k %" PRId64, options->split_k);
    if (options->swizzle)
        fprintf(out, " swizzle %" PRId64, options->swizzle);
    if (options->order != ORDER_SWIZZLE)
        fprintf(out, " order %s", tile_order_names[options->order]);
    if (options->l1_k[0])
        fprintf(out, " l1_k %" PRId32 "x%" PRId32, options->l1_k[0], options->l1_k[1]);
    if (options->patch_rows)
        fprintf(out, " patch %" PRId32 "x%" PRId32, options->patch_rows, options->patch_cols);
}

static void print_details(const Graph *graph, const Node *node, FILE *out)
{
    if (node_names_tensor(node))
        fprintf(out, " %s%s", node_is_write(node) ? "into " : "",
                graph->tensors.items[node->tensor].name);
    if (node_names_tensor(node) && node->alias)
        fprintf(out, " as %s", shape_text(node->alias).text);
    if (node_is_row_op(node))
        fprintf(out, " axis %" PRId32 "%s", node->axis, node->descending ? " descending" : "");
    switch (node->kind) {
    case NODE_READ:
    case NODE_VIEW:
    case NODE_ASSEMBLE:
        print_offset(node, out);
        break;
    case NODE_SCATTER:
        print_slots(node, out);
        break;
    case NODE_INDEXED_STORE:
        fprintf(out, " axis %d%s%s", node->indexed_axis, node->atomic_add ? " add" : "",
                node->skip_negative ? " skip_negative" : "");
        break;
    case NODE_INDEX_SELECT:
        fprintf(out, " axis %" PRId32, node->axis);
        if (node->block_rows)
            fprintf(out, " block_size %" PRId32, node->block_rows);
        break;
    case NODE_SCATTER_ELEMENTS:
        fputs(node->op == OP_VADD ? " add" : node->op == OP_VMUL ? " multiply" : "", out);
        break;
    case NODE_FULL:
        fprintf(out, " %s", number_text(node->value).text);
        break;
    case NODE_CAT:
    case NODE_REDUCE:
        fprintf(out, " axis %" PRId32, node->axis);
        break;
    case NODE_COMPACT:
        fprintf(out, " first %" PRId32 " step %" PRId32, node->first, node->step);
        break;
    case NODE_TRANSPOSE:
        fprintf(out, " axes %" PRId32 " and %" PRId32, node->axis, node->other_axis);
        break;
    case NODE_ELEMENTWISE:
        if (opcode_table[node->op].rounds)
            fprintf(out, " %s%s", rounding_names[node->rounding],
                    node->saturate ? " saturate" : "");
        break;
    case NODE_MATMUL:
        print_matmul_options(&node->matmul, out);
        break;
    default:
        break;
    }
}

static void print_node(const Graph *graph, size_t id, FILE *out)
{
    const Node *node = &graph->nodes.items[id];
    fputs("    ", out);
    if (!node_is_write(node))
        fprintf(out, "%%%zu = ", id);
    fputs(node_name(node), out);
    print_inputs(graph, node, out);
    print_details(graph, node, out);
    fprintf(out, " : %s %s", dtype_names[node->dtype], shape_text(&node->extent).text);
    if (node->site.file)
        fprintf(out, "  # %s:%" PRIu32, node->site.file, node->site.line);
    fputc('\n', out);
}

void graph_print(const Graph *graph, FILE *out)
{
    fprintf(out, "graph %s%s\n", graph->name,
            graph->allows_undefined ? ", which allows undefined elements" : "");
    VEC_EACH (tensor, &graph->tensors)
        print_tensor(tensor, out);
    uint32_t instance = NO_INDEX;
    const Tuning *tuning = NULL;
    for (size_t id = 0; id < graph->nodes.count; id++) {
        const Node *node = &graph->nodes.items[id];
        if (node->kind == NODE_SCALAR)
            continue;
        if (node->instance != instance)
            print_instance(graph, node->instance, out);
        if (node->tuning != tuning)
            print_tuning(node->tuning, out);
        instance = node->instance;
        tuning = node->tuning;
        print_node(graph, id, out);
    }
}

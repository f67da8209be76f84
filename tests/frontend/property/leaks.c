#include "tests/frontend/property/leaks.h"

#include "base/tensor/generate.h"

static bool is_planted(const Tensor *tensor)
{
    return text_after(tensor->name, "planted") != NULL;
}

bool has_planted_leak(const Graph *graph)
{
    VEC_EACH (tensor, &graph->tensors)
        if (is_planted(tensor))
            return true;
    return false;
}

static bool evaluate_with_stale_ones(Graph *graph, Evaluation *evaluation, Diag *diag)
{
    VEC_EACH (node, &graph->nodes)
        if (node->kind == NODE_UNDEFINED)
            node->value = integer_number(1);
    HostTensor *tensors = MEM_NEW(HostTensor, graph->tensors.count);
    for (size_t i = 0; i < graph->tensors.count; i++) {
        Tensor *tensor = &graph->tensors.items[i];
        if (tensor->role == ROLE_WORKSPACE) {
            tensor->role = ROLE_INOUT;
            tensor->init = (InitRecipe){.kind = INIT_CONSTANT, .value = integer_number(1)};
        }
        if (host_tensor_alloc(&tensors[i], &tensor->type, diag))
            tensor_generate(&tensors[i], &tensor->init, 0, tensor->name, 1);
    }
    const bool ok = diag_ok(diag) && evaluate_graph(graph, tensors, 1, evaluation, diag);
    for (size_t i = 0; i < graph->tensors.count; i++)
        host_tensor_free(&tensors[i]);
    free(tensors);
    return ok;
}

static bool is_flagged(const Leaks *leaks, uint32_t tensor, int64_t index)
{
    VEC_EACH (leak, leaks)
        if (leak->tensor == tensor && leak->flags[index])
            return true;
    return false;
}

static bool differences_are_flagged(const Graph *graph, uint32_t tensor, const HostTensor *first,
                                    const HostTensor *second, const Leaks *leaks, Diag *diag)
{
    const TensorType *type = &first->type;
    for (int64_t index = 0; first->bytes && index < shape_elements(&type->shape); index++) {
        const int64_t at = tensor_offset_bytes(type, index);
        if (memcmp(first->bytes + at, second->bytes + at, (size_t)dtype_bytes(type->dtype)) != 0 &&
            !is_flagged(leaks, tensor, index))
            return diag_fault(diag, NO_SITE, "missed leak", "%s%s depends on stale values",
                              graph->tensors.items[tensor].name,
                              shape_position_text(&type->shape, index).text);
    }
    return true;
}

bool leaks_are_right(Graph *graph, const Evaluation *expected, const Leaks *leaks, Diag *diag)
{
    if (!graph->allows_undefined)
        return true;
    Evaluation other = {0};
    bool ok = evaluate_with_stale_ones(graph, &other, diag);
    for (uint32_t i = 0; ok && i < graph->tensors.count; i++) {
        const Tensor *tensor = &graph->tensors.items[i];
        ok = (!is_planted(tensor) || leak_of(leaks, i) ||
              diag_fault(diag, tensor->site, "missed leak", "in %s", tensor->name)) &&
             differences_are_flagged(graph, i, &expected->tensors[i].contents,
                                     &other.tensors[i].contents, leaks, diag);
    }
    evaluation_free(&other);
    return ok;
}

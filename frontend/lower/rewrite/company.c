#include "frontend/lower/rewrite/company.h"

// A write of a computed value is done by the task that computes it.
int64_t vector_elements_of(const Dataflow *flow, const Node *node)
{
    if (!node_does_work(node) || node->kind == NODE_MATMUL ||
        (node_is_write(node) && is_computed(flow, node->inputs[0])))
        return 0;
    return shape_elements(node_domain(flow, node));
}

Census take_census(const Dataflow *flow)
{
    Census census = {0};
    VEC_EACH (node, &flow->nodes) {
        census.products += node->kind == NODE_MATMUL;
        census.vector_elements =
            add_saturating(census.vector_elements, vector_elements_of(flow, node));
    }
    return census;
}

static Conditions conditions_of(const Target *target, bool has_company, bool is_mixed)
{
    return (Conditions){.is_warm = target->is_warm,
                        .is_dispatched = !target->traits->assigns_cores,
                        .has_company = has_company || is_mixed || target->is_open_ended,
                        .is_mixed = is_mixed || target->is_open_ended};
}

Conditions product_conditions(const Target *target, const Census *census, int64_t peers)
{
    return conditions_of(target, census->products > peers, census->vector_elements > 0);
}

// A chain that does most of the work counts as alone: the rest is such as a cast of its weights.
Conditions chain_conditions(const Target *target, const Census *census, int64_t elements)
{
    const int64_t most = census->vector_elements - census->vector_elements / 4;
    return conditions_of(target, elements < most, census->products != 0);
}

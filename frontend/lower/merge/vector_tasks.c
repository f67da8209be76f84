#include "frontend/lower/merge/vector_tasks.h"

// When the compiler chooses for balance, a task has at most this many subgraphs.
enum { MAX_AUTO_MERGE = 8 };

// Tells whether each subgraph loads a row, such as a vector of weights, that the next would load
// again.
static bool subgraphs_share_loads(const FusedGraph *fused, const Cluster *cluster)
{
    const int32_t last = cluster->domain.rank - 1;
    if (cluster->band.extent[last] < cluster->domain.extent[last])
        return false;
    EACH_MEMBER (id, fused, cluster) {
        const Node *node = node_at(fused->flow, id);
        for (uint32_t i = 0; i < node->input_count; i++) {
            const Shape *input = &node_at(fused->flow, node->inputs[i])->extent;
            if (input->rank && input->extent[last] > 1 &&
                shape_elements(input) == input->extent[last])
                return true;
        }
    }
    return false;
}

// Decides how many tasks the subgraphs make. Where tasks overlap anyway, merging pays only by
// sharing loads; elsewhere each task also has a cost of its own.
static int64_t balanced_task_count(const FusedGraph *fused, const Cluster *cluster, NodeId lead,
                                   int64_t subgraphs)
{
    if (fused->target->traits->overlaps_tasks && !subgraphs_share_loads(fused, cluster))
        return subgraphs;
    const int64_t cores = cores_for_op(fused, lead);
    return min_i64(subgraphs, round_up(ceil_div(subgraphs, MAX_AUTO_MERGE), cores));
}

// Finds the most subgraphs for each task that still leave `min_tasks`.
static int64_t count_leaving(int64_t like_count, int64_t min_tasks)
{
    int64_t count = ceil_div(like_count, min_tasks);
    while (count > 1 && ceil_div(like_count, count) < min_tasks)
        count--;
    return count;
}

Dealer dealer_for(const FusedGraph *fused, const Subgraphs *subgraphs, uint32_t root)
{
    const RootSubgraphs *roots = subgraphs->of_cluster.items, *own = &roots[root];
    const int64_t stated = own->merge_count[OPTION_VEC_NBUFFER];
    Dealer dealer = {.subgraphs = subgraphs, .per_task = stated, .next = {root, 0}};
    bool has_neighbours = false;
    for (uint32_t index = root; index != NO_INDEX; index = roots[index].next_like) {
        dealer.left = dealer.total += roots[index].count;
        has_neighbours |= roots[index].producers.count || roots[index].consumers.count;
    }
    const CompileTraits *traits = fused->target->traits;
    if (!traits->merges_by_likeness) {
        if (!stated)
            dealer.tasks_left =
                balanced_task_count(fused, cluster_at(fused, root), own->lead, dealer.total);
        return dealer;
    }
    if (!stated)
        dealer.per_task = count_leaving(own->like_count, traits->min_vector_tasks);
    const int64_t reach = node_at(fused->flow, own->lead)->tuning->option[OPTION_VEC_NBUFFER_REACH];
    if (reach == REACH_ANY || (reach == REACH_ANY_IF_STATED && stated))
        return dealer;
    if (!has_neighbours)
        dealer.per_task = 1;
    if (dealer.per_task > 1 && dealer.total > 1)
        dealer.relatives = group_relatives(fused, subgraphs, root);
    return dealer;
}

void dealer_free(Dealer *dealer)
{
    VEC_FREE(&dealer->relatives);
}

int64_t deal_task(Dealer *dealer)
{
    if (dealer->left == 0)
        return 0;
    if (dealer->per_task == 0)
        return ceil_div(dealer->left, dealer->tasks_left--);
    const int64_t most = min_i64(dealer->per_task, dealer->left);
    if (dealer->relatives.count == 0)
        return most;
    const Relative *first = &dealer->relatives.items[dealer->total - dealer->left];
    int64_t count = 1;
    while (count < most && first[count].group == first->group)
        count++;
    return count;
}

Subgraph take_subgraph(Dealer *dealer)
{
    const int64_t place = dealer->total - dealer->left--;
    if (dealer->relatives.count)
        return dealer->relatives.items[place].subgraph;
    const Subgraph taken = dealer->next;
    const RootSubgraphs *root = &dealer->subgraphs->of_cluster.items[taken.root];
    if (++dealer->next.index == root->count)
        dealer->next = (Subgraph){root->next_like, 0};
    return taken;
}

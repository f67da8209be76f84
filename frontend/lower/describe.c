#include "frontend/lower/describe.h"

#include "frontend/lower/fuse/vector_tiles.h"

#include <inttypes.h>

// The largest op of a label on one kind of core stands for all the others there.
typedef struct {
    NodeId largest;
    int64_t largest_work, total_work; // Both are 0 if the label has no such op.
} Work;

typedef struct {
    const Tuning *tuning; // It is that of the label's first op, or NULL if it has none.
    Work on[CORE_KIND_COUNT];
} Survey;

static int64_t work_of(const FusedGraph *fused, NodeId id)
{
    const Node *node = node_at(fused->flow, id);
    const int64_t elements = shape_elements(node_domain(fused->flow, node));
    if (node->kind != NODE_MATMUL)
        return elements;
    return mul_saturating(elements, plan_of(fused->products, id)->problem.extent[DIM_K]);
}

static Survey *survey_labels(const FusedGraph *fused, size_t label_count)
{
    Survey *surveys = MEM_NEW(Survey, label_count);
    for (NodeId id = 0; id < fused->flow->nodes.count; id++) {
        if (op_at(fused, id)->cluster == NO_INDEX)
            continue;
        Survey *survey = &surveys[fused->citations[id].label];
        if (!survey->tuning)
            survey->tuning = node_at(fused->flow, id)->tuning;
        Work *work = &survey->on[cluster_of(fused, id)->core_kind];
        const int64_t own = work_of(fused, id);
        work->total_work = add_saturating(work->total_work, own);
        if (own > work->largest_work) {
            work->largest_work = own;
            work->largest = id;
        }
    }
    return surveys;
}

static CubeWorkload cube_workload(const FusedGraph *fused, const Work *work)
{
    const Node *node = node_at(fused->flow, work->largest);
    const PlannedMatmul *part = plan_of(fused->products, work->largest);
    const PlannedMatmul *whole = unsplit_plan_of(fused->products, work->largest);
    CubeWorkload workload = {
        .problem = whole->problem,
        .asked = stated_plan(node),
        .plan = part->plan,
        .may_split_stated_tile = node->matmul.may_split_stated_tile,
        .conditions = whole->conditions,
    };
    workload.plan.split_k = ceil_div(workload.problem.extent[DIM_K], part->problem.extent[DIM_K]);
    workload.problem.batch *=
        ceil_div(work->total_work / workload.plan.split_k, work->largest_work);
    return workload;
}

static VectorWorkload vector_workload(const FusedGraph *fused, const Work *work)
{
    const Node *node = node_at(fused->flow, work->largest);
    const Cluster *cluster = cluster_of(fused, work->largest);
    VectorWorkload workload = {
        .problem = vector_problem_of(fused, cluster),
        .tile = vec_tile_within(&op_at(fused, work->largest)->tile, &cluster->domain),
        .merge = node->tuning->option[OPTION_VEC_NBUFFER],
        .is_stated = node->tuning->vec_tile.rank > 0,
    };
    if (node->kind == NODE_TRANSPOSE) {
        workload.swapped_axes[0] = node->axis;
        workload.swapped_axes[1] = node->other_axis;
    }
    int64_t cluster_work = 0;
    EACH_MEMBER (id, fused, cluster)
        if (fused->citations[id].label == fused->citations[work->largest].label)
            cluster_work = add_saturating(cluster_work, work_of(fused, id));
    workload.repeats = work->total_work / max_i64(cluster_work, 1);
    return workload;
}

// Spells a stated tile as it was stated, and `auto` as it came out.
static ShortText vec_tile_in_effect(const FusedGraph *fused, NodeId id)
{
    const Node *node = node_at(fused->flow, id);
    return node->tuning->vec_tile.rank ? vec_tile_text(&node->tuning->vec_tile)
                                       : kernel_vec_tile_text(node, &op_at(fused, id)->tile);
}

// Returns what the kernel or the settings state, or else what the planner chose, which may be 0.
static int64_t option_in_effect(const FusedGraph *fused, const Survey *survey, Option option)
{
    const Work *cube = &survey->on[CORE_CUBE], *vector = &survey->on[CORE_VECTOR];
    const int64_t stated = survey->tuning->option[option];
    if (!stated && option == OPTION_CUBE_L1_REUSE && cube->total_work)
        return plan_of(fused->products, cube->largest)->plan.l1_reuse;
    if (!stated && option == OPTION_CUBE_NBUFFER && cube->total_work)
        return plan_of(fused->products, cube->largest)->plan.nbuffer;
    if (!stated && option == OPTION_VEC_NBUFFER && vector->total_work)
        return cluster_of(fused, vector->largest)->merge;
    return stated;
}

static void describe_label(const FusedGraph *fused, const Survey *survey, Arena *arena,
                           Label *label, Workload *workload)
{
    Text options = {0};
    for (Option option = 0; option < OPTION_COUNT; option++) {
        const int64_t setting = option_in_effect(fused, survey, option);
        if (option_table[option].is_listed_if_set && setting == option_table[option].fallback)
            continue;
        text_printf(&options, "%s%s=%s", option ? " " : "", option_table[option].name,
                    option_table[option].is_merge_map && setting == 0
                        ? "auto"
                        : short_printf("%" PRId64, setting).text);
    }
    const Work *cube = &survey->on[CORE_CUBE], *vector = &survey->on[CORE_VECTOR];
    if (cube->total_work) {
        workload->cube = cube_workload(fused, cube);
        const MatmulPlan *plan = &workload->cube.plan;
        label->cube_tile = arena_string(arena, cube_tile_text(&plan->tile).text);
        memcpy(label->matmul_extent, workload->cube.problem.extent, sizeof label->matmul_extent);
        label->matmul_dtype = workload->cube.problem.dtype;
        text_printf(&options, " split_k=%" PRId64 " swizzle=%" PRId64, plan->split_k,
                    plan->swizzle);
    }
    if (vector->total_work) {
        workload->vector = vector_workload(fused, vector);
        label->vec_tile = arena_string(arena, vec_tile_in_effect(fused, vector->largest).text);
        label->vector_extent = *node_domain(fused->flow, node_at(fused->flow, vector->largest));
    }
    label->options = arena_string(arena, text_string(&options));
    VEC_FREE(&options);
}

Workloads describe_labels(const FusedGraph *fused, const Subgraphs *subgraphs,
                          const TaskTable *table, Program *program)
{
    Survey *surveys = survey_labels(fused, program->labels.count);
    Workloads workloads = {0};
    VEC_OF_ZEROS(&workloads, program->labels.count);
    for (size_t i = 0; i < program->labels.count; i++) {
        Workload *workload = &workloads.items[i];
        memcpy(workload->tiles, table->tiles_of_label.items[i].on, sizeof workload->tiles);
        for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++)
            if (surveys[i].on[kind].total_work)
                workload->like_tiles[kind] =
                    subgraphs->of_cluster.items[root_of(fused, surveys[i].on[kind].largest)]
                        .like_count;
        if (surveys[i].tuning)
            describe_label(fused, &surveys[i], &program->arena, &program->labels.items[i],
                           workload);
    }
    free(surveys);
    return workloads;
}

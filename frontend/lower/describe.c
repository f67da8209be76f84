// Records what the compiler decided, in the program's labels and in their workloads.
#include "frontend/lower/vector_tile.h"

#include <inttypes.h>

// A label's largest ops, which stand for it.
typedef struct {
    const LoweredValue *any, *of_kind[CORE_KIND_COUNT];
    int64_t size[CORE_KIND_COUNT];
    int64_t work[CORE_KIND_COUNT]; // of all its ops
} Largest;

static int64_t work_of(const Lowering *lw, const LoweredValue *value)
{
    const int64_t elements = shape_elements(node_domain(lw, &value->node));
    if (value->node.kind != NODE_MATMUL)
        return elements;
    return mul_saturating(elements, lw->plans.items[value->plan].problem.extent[DIM_K]);
}

// A stated tile as it was stated; `auto` as it came out.
static ShortText vec_tile_in_effect(const LoweredValue *value)
{
    const Shape *stated = &value->node.tuning->vec_tile;
    return stated->rank ? vec_tile_text(stated) : kernel_vec_tile_text(&value->node, &value->tile);
}

static CubeWorkload cube_workload(const Lowering *lw, const Largest *largest)
{
    const LoweredValue *product = largest->of_kind[CORE_CUBE];
    const MatmulOptions *options = &product->node.matmul;
    const PlannedMatmul *planned = &lw->plans.items[product->plan];
    CubeWorkload work = {
        .problem = planned->problem,
        .asked = {product->node.tuning->cube_tile, options->split_k, options->swizzle},
        .plan = planned->plan,
        .may_split_stated_tile = options->may_split_stated_tile,
    };
    work.plan.split_k = ceil_div(product->whole_k, planned->problem.extent[DIM_K]);
    work.problem.batch *=
        ceil_div(largest->work[CORE_CUBE] / work.plan.split_k, largest->size[CORE_CUBE]);
    work.problem.extent[DIM_K] = product->whole_k;
    return work;
}

static VectorWorkload vector_workload(const Lowering *lw, const Largest *largest)
{
    const LoweredValue *value = largest->of_kind[CORE_VECTOR];
    const Group *group = group_at(lw, value->group);
    VectorWorkload work = {
        .problem = vector_problem_of(lw, group),
        .tile = vec_tile_within(&value->tile, &group->domain),
        .is_stated = value->node.tuning->vec_tile.rank > 0,
    };
    if (value->node.kind == NODE_TRANSPOSE) {
        work.swapped_axes[0] = value->node.axis;
        work.swapped_axes[1] = value->node.other_axis;
    }
    int64_t chain_work = 0;
    EACH_MEMBER (id, lw, group)
        if (value_at(lw, id)->label == value->label)
            chain_work = add_saturating(chain_work, work_of(lw, value_at(lw, id)));
    work.repeats = largest->work[CORE_VECTOR] / max_i64(chain_work, 1);
    return work;
}

static void describe_label(Lowering *lw, const Largest *largest, Label *label, Workload *workload)
{
    Arena *arena = &lw->program->arena;
    const LoweredValue *product = largest->of_kind[CORE_CUBE],
                       *vector_op = largest->of_kind[CORE_VECTOR];
    Text options = {0};
    for (Option option = 0; option < OPTION_COUNT; option++) {
        const int64_t setting = largest->any->node.tuning->option[option];
        text_printf(&options, "%s%s=%s", option ? " " : "", option_table[option].name,
                    option_table[option].is_merge_map && setting == 0
                        ? "auto"
                        : short_printf("%" PRId64, setting).text);
    }
    if (product) {
        const PlannedMatmul *planned = &lw->plans.items[product->plan];
        label->cube_tile = arena_string(arena, cube_tile_text(&planned->plan.tile).text);
        memcpy(label->matmul_extent, planned->problem.extent, sizeof label->matmul_extent);
        label->matmul_extent[DIM_K] = product->whole_k;
        label->matmul_dtype = planned->problem.dtype;
        text_printf(&options, " split_k=%" PRId64 " swizzle=%" PRId64,
                    ceil_div(product->whole_k, planned->problem.extent[DIM_K]),
                    planned->plan.swizzle);
        workload->cube = cube_workload(lw, largest);
    }
    if (vector_op) {
        label->vec_tile = arena_string(arena, vec_tile_in_effect(vector_op).text);
        label->vector_extent = *node_domain(lw, &vector_op->node);
        workload->vector = vector_workload(lw, largest);
    }
    label->options = arena_string(arena, text_string(&options));
    VEC_FREE(&options);
}

void describe_labels(Lowering *lw)
{
    Largest *largest = MEM_NEW(Largest, lw->program->labels.count);
    VEC_EACH (value, &lw->values) {
        if (value->group == NO_INDEX)
            continue;
        Largest *entry = &largest[value->label];
        const CoreKind kind = group_at(lw, value->group)->core_kind;
        entry->any = entry->any ? entry->any : value;
        entry->work[kind] = add_saturating(entry->work[kind], work_of(lw, value));
        if (work_of(lw, value) > entry->size[kind]) {
            entry->size[kind] = work_of(lw, value);
            entry->of_kind[kind] = value;
        }
    }
    for (size_t i = 0; i < lw->program->labels.count; i++)
        if (largest[i].any)
            describe_label(lw, &largest[i], &lw->program->labels.items[i], &lw->workloads.items[i]);
    free(largest);
}

// Records in the program's labels what the compiler decided.
#include "frontend/lower/vector_tile.h"

#include <inttypes.h>

// A label's largest ops, which stand for it.
typedef struct {
    const LoweredValue *any, *of_kind[CORE_KIND_COUNT];
    int64_t size[CORE_KIND_COUNT];
    int64_t cube_work; // of all its products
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

// Prices the stated tile against the best, with the label's products taken as one batch of its
// largest.
static void find_quicker_tile(Lowering *lw, const Largest *largest, Label *label)
{
    const LoweredValue *product = largest->of_kind[CORE_CUBE];
    if (product->node.tuning->cube_tile.l0[DIM_M] == 0)
        return;
    const PlannedMatmul *planned = &lw->plans.items[product->plan];
    MatmulPlan stated = planned->plan, best = {.split_k = product->node.matmul.split_k};
    MatmulProblem problem = planned->problem;
    stated.split_k = ceil_div(product->whole_k, problem.extent[DIM_K]);
    problem.batch *= ceil_div(largest->cube_work / stated.split_k, largest->size[CORE_CUBE]);
    problem.extent[DIM_K] = product->whole_k;

    const int64_t cores = lw->chip->cores[CORE_CUBE];
    matmul_plan_complete(lw->chip, &problem, cores, &best);
    const ShortText tile = cube_tile_text(&best.tile);
    if (text_equal(tile.text, label->cube_tile))
        return;
    label->quicker_cube_tile = arena_string(&lw->program->arena, tile.text);
    label->quicker_tile_saving = 1 - matmul_plan_cycles(lw->chip, &problem, cores, &best) /
                                         matmul_plan_cycles(lw->chip, &problem, cores, &stated);
}

static void describe_label(Lowering *lw, const Largest *largest, Label *label)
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
        find_quicker_tile(lw, largest, label);
    }
    if (vector_op) {
        label->vec_tile = arena_string(arena, vec_tile_in_effect(vector_op).text);
        label->vector_extent = *node_domain(lw, &vector_op->node);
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
        if (kind == CORE_CUBE)
            entry->cube_work = add_saturating(entry->cube_work, work_of(lw, value));
        if (work_of(lw, value) > entry->size[kind]) {
            entry->size[kind] = work_of(lw, value);
            entry->of_kind[kind] = value;
        }
    }
    for (size_t i = 0; i < lw->program->labels.count; i++)
        if (largest[i].any)
            describe_label(lw, &largest[i], &lw->program->labels.items[i]);
    free(largest);
}

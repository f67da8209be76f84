#include "frontend/plan/choices.h"

#include "frontend/plan/cube_plan.h"
#include "frontend/plan/vector_plan.h"

typedef VEC(int64_t) Key;

static void push_words(Key *key, const int64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(key, words[i]);
}

// Takes over the key. A new choice has no plans yet.
static Choice *find_choice(Choices *choices, Key *key)
{
    uint32_t *index = map_entry(&choices->index, key->items, key->count * sizeof *key->items);
    if (*index == NO_INDEX) {
        *index = (uint32_t)choices->list.count;
        VEC_PUSH(&choices->list, (Choice){0});
    }
    VEC_FREE(key);
    return &choices->list.items[*index];
}

MatmulPlan choose_matmul_plan(Choices *choices, const CubeJob *job, const MatmulPlan *asked)
{
    const MatmulProblem *p = job->problem;
    const int64_t words[] = {CORE_CUBE,         job->cores,       job->peers,      p->batch,
                             p->dtype,          p->out_dtype,     p->trans_a,      p->trans_b,
                             p->a_is_nz,        p->b_is_nz,       p->a_is_indexed, p->b_is_indexed,
                             p->a_is_computed,  p->b_is_computed, p->has_bias,     p->has_scale,
                             asked->split_k,    asked->swizzle,   asked->l1_reuse, asked->nbuffer,
                             asked->tile.b_l1_k};
    Key key = {0};
    push_words(&key, words, COUNT_OF(words));
    push_words(&key, p->extent, DIM_COUNT);
    push_words(&key, asked->tile.l0, DIM_COUNT);
    push_words(&key, asked->tile.l1, DIM_COUNT);
    Choice *choice = find_choice(choices, &key);
    if (choice->plans.count == 0)
        choice->plans = matmul_shortlist(job, asked);
    choice->weight += (double)job->cores / (double)job->chip->cores[CORE_CUBE] / (double)job->peers;
    return choice->plans.items[choice->taken].cube;
}

static void push_shape(Key *key, const Shape *shape)
{
    VEC_PUSH(key, shape->rank);
    push_words(key, shape->extent, (size_t)shape->rank);
}

// Like chains number their values differently, so a value is known by its place in `seen`.
static void push_value(Key *key, const VectorValue *value, IndexVec *seen)
{
    size_t place = 0;
    while (place < seen->count && seen->items[place] != value->id)
        place++;
    VEC_PUSH(key, (int64_t)place);
    if (place < seen->count)
        return;
    VEC_PUSH(seen, value->id);
    const int64_t words[] = {value->dtype, value->elements_per_index, value->row_pitch,
                             value->is_computed};
    push_words(key, words, COUNT_OF(words));
    push_shape(key, &value->extent);
}

uint32_t choose_vector_plan(Choices *choices, const Chip *chip, const VectorProblem *problem,
                            int64_t merge)
{
    const int64_t words[] = {CORE_VECTOR,
                             merge,
                             problem->cores,
                             problem->reduced_axes,
                             problem->whole_axes,
                             problem->transposes_rows,
                             problem->stores_strips,
                             problem->product_cols};
    Key key = {0};
    IndexVec seen = {0};
    push_words(&key, words, COUNT_OF(words));
    push_shape(&key, &problem->domain);
    VEC_EACH (op, &problem->ops) {
        const int64_t traits[] = {op->opcode,    op->passes,    op->is_load,
                                  op->is_stored, op->is_row_op, op->operand_count};
        push_words(&key, traits, COUNT_OF(traits));
        push_shape(&key, &op->scratch.extent);
        for (uint32_t i = 0; i < op->operand_count; i++)
            push_value(&key, &op->operands[i], &seen);
        push_value(&key, &op->result, &seen);
    }
    VEC_FREE(&seen);
    Choice *choice = find_choice(choices, &key);
    if (choice->plans.count == 0)
        choice->plans = vector_shortlist(chip, problem, merge);
    choice->weight += (double)problem->cores / (double)chip->cores[CORE_VECTOR];
    choice->whole_axes = problem->whole_axes;
    return (uint32_t)(choice - choices->list.items);
}

bool withdraw_vector_plan(Choices *choices, uint32_t choice)
{
    Choice *own = &choices->list.items[choice];
    PricedPlan halved = own->plans.items[own->taken];
    const int64_t too_many = shape_elements(&halved.vector.tile);
    if (!vec_tile_halve(&halved.vector.tile, own->whole_axes))
        return false;

    // A tile that is only a little smaller would most likely fail too.
    size_t kept = 0;
    VEC_EACH (plan, &own->plans)
        if (4 * shape_elements(&plan->vector.tile) <= 3 * too_many)
            own->plans.items[kept++] = *plan;
    if (kept == 0)
        own->plans.items[kept++] = halved;
    own->plans.count = kept;
    own->taken = 0;
    VEC_EACH (any, &choices->list)
        any->weight = 0;
    return true;
}

void choices_free(Choices *choices)
{
    VEC_EACH (choice, &choices->list)
        VEC_FREE(&choice->plans);
    VEC_FREE(&choices->list);
    map_free(&choices->index);
}

#include "isa/analysis/digest.h"

#include "isa/chip/figures.h"

#include <stddef.h>
#include <xxhash.h>

_Static_assert(offsetof(Program, instr_count) - offsetof(Program, tensors) == 14 * sizeof(IndexVec),
               "if timing reads the program's new table, add that to the digest");

// The length goes first, so that no two lists run together.
static void add_bytes(XXH3_state_t *state, const void *bytes, size_t size_bytes)
{
    XXH3_128bits_update(state, &size_bytes, sizeof size_bytes);
    XXH3_128bits_update(state, bytes, size_bytes);
}

#define ADD_LIST(state, list) add_bytes(state, (list)->items, (list)->count * sizeof *(list)->items)
#define ADD_NUMBERS(state, ...) \
    XXH3_128bits_update(state, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))

static void add_tensor(XXH3_state_t *state, const Tensor *tensor)
{
    const TensorType *type = &tensor->type;
    ADD_NUMBERS(state, tensor->role, tensor->cache, tensor->shaped_program, type->dtype,
                type->layout);
    add_bytes(state, type->shape.extent, (size_t)type->shape.rank * sizeof *type->shape.extent);
}

static void add_routine(XXH3_state_t *state, const Routine *routine)
{
    ADD_NUMBERS(state, routine->core_kind, routine->arg_count, routine->signal_count);
    add_bytes(state, routine->instrs, routine->instr_count * sizeof *routine->instrs);
}

Digest program_digest(const Program *program, const RowLog *rows)
{
    XXH3_state_t *state = XXH3_createState();
    if (!state)
        mem_exhausted();
    XXH3_128bits_reset(state);
    for (size_t i = 0; i < chip_figure_count(); i++)
        XXH3_128bits_update(state, &(double){figure_value(&program->chip, i)}, sizeof(double));
    ADD_NUMBERS(state, program->scheduler, program->takes_tiling_data,
                (int64_t)program->labels.count, (int64_t)program->tensors.count,
                (int64_t)program->routines.count, (int64_t)program->args.count,
                (int64_t)program->read_backs.count);
    VEC_EACH (tensor, &program->tensors)
        add_tensor(state, tensor);
    VEC_EACH (routine, &program->routines)
        add_routine(state, routine);
    VEC_EACH (arg, &program->args)
        ADD_NUMBERS(state, arg->tensor, arg->offset_bytes);
    VEC_EACH (read, &program->read_backs)
        ADD_NUMBERS(state, read->tensor, read->before, read->index);
    ADD_LIST(state, &program->tasks);
    ADD_LIST(state, &program->deps);
    ADD_LIST(state, &program->window_instances);
    ADD_LIST(state, &program->iterations);
    ADD_LIST(state, &program->fused);
    add_bytes(state, rows ? rows->rows : NULL, rows ? rows->count * sizeof *rows->rows : 0);
    const XXH128_hash_t hash = XXH3_128bits_digest(state);
    XXH3_freeState(state);
    return (Digest){hash.low64, hash.high64};
}

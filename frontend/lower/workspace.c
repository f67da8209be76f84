// Gives the intermediates addresses. Those made at one line of the kernel share a workspace tensor,
// and take turns in its slots.
#include "frontend/lower/lowering.h"

#include <ctype.h>
#include <inttypes.h>

// A slot that is still in use goes to the back; after this many, a new one is opened.
enum { MAX_SLOTS_TRIED = 4 };

typedef struct {
    int64_t offset_bytes;
    uint32_t first_task, last_task; // of its latest occupant
} Slot;

// The slots of one size that one core group uses, oldest occupant first.
typedef struct {
    VEC(Slot) slots;
    size_t oldest;
} Pool;

typedef struct {
    Lowering *lw;
    VEC(Pool) pools;
    Map pool_index, tensor_index, names;
} Workspace;

// LABEL_LINE, made a plain identifier and unique.
static ShortText tensor_name(Workspace *ws, const Scratch *scratch)
{
    const Program *program = ws->lw->program;
    const char *label = program->labels.items[scratch->label].name;
    ShortText stem =
        short_printf("%s_%.40s%sline%" PRIu32, scratch->is_spill ? "spill" : "tmp", label,
                     *label ? "_" : "", program_site_at(program, scratch->site).line);
    for (char *c = stem.text; *c; c++)
        if (!isascii(*c) || !isalnum(*c))
            *c = '_';
    for (uint32_t copy = 1;; copy++) {
        const ShortText name = copy == 1 ? stem : short_printf("%s_%" PRIu32, stem.text, copy);
        uint32_t *taken = map_entry(&ws->names, name.text, strlen(name.text));
        if (*taken == NO_INDEX) {
            *taken = 0;
            return name;
        }
    }
}

static uint32_t tensor_for(Workspace *ws, const Scratch *scratch)
{
    const uint32_t key[] = {scratch->site, scratch->label, scratch->dtype, scratch->is_spill};
    uint32_t *index = map_entry(&ws->tensor_index, key, sizeof key);
    if (*index == NO_INDEX) {
        const ShortText name = tensor_name(ws, scratch);
        const Tensor tensor = {
            .name = name.text,
            .type = {scratch->dtype, LAYOUT_ND, {1, {0}}},
            .role = ROLE_WORKSPACE,
            .site = program_site_at(ws->lw->program, scratch->site),
        };
        *index = program_add_tensor(ws->lw->program, &tensor);
    }
    return *index;
}

// Under the AICPU's schedulers a slot is free once its window is over, so reuse adds no dependency.
// Under the static one it does, so the last occupant must be far enough behind not to be waited
// for.
static bool is_free(const Lowering *lw, const Slot *slot, uint32_t task)
{
    const Task *tasks = lw->program->tasks.items;
    if (lw->program->scheduler != SCHED_STATIC)
        return tasks[slot->last_task].window < tasks[task].window;
    const TaskOrigin *then = &lw->origins.items[slot->first_task], *now = &lw->origins.items[task];
    const int64_t turns = (int64_t)lw->graph->instances.items[now->instance].depth + 1;
    if (slot->last_task >= task)
        return false;
    return now->core_group != NO_INDEX
               ? now->step - then->step >= turns
               : now->instance - then->instance >= turns * lw->chip->cores[CORE_VECTOR];
}

static Argument place(Workspace *ws, const Scratch *scratch)
{
    Lowering *lw = ws->lw;
    const uint32_t tensor = tensor_for(ws, scratch);
    const int64_t size_bytes = round_up(scratch->size_bytes, lw->chip->l2.line_bytes);
    const int64_t key[] = {tensor, size_bytes, lw->origins.items[scratch->first_task].core_group};
    uint32_t *index = map_entry(&ws->pool_index, key, sizeof key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)ws->pools.count;
        VEC_PUSH(&ws->pools, (Pool){0});
    }
    Pool *pool = &ws->pools.items[*index];

    Slot slot = {-1, scratch->first_task, scratch->last_task};
    for (int32_t tried = 0; tried < MAX_SLOTS_TRIED && pool->oldest < pool->slots.count; tried++) {
        const Slot oldest = pool->slots.items[pool->oldest];
        if (is_free(lw, &oldest, scratch->first_task)) {
            slot.offset_bytes = oldest.offset_bytes;
            pool->oldest++;
            break;
        }
        if (lw->origins.items[oldest.last_task].instance <=
            lw->origins.items[slot.first_task].instance)
            break;
        pool->oldest++;
        VEC_PUSH(&pool->slots, oldest);
    }
    if (slot.offset_bytes < 0) {
        int64_t *elements = &lw->program->tensors.items[tensor].type.shape.extent[0];
        slot.offset_bytes = mul_saturating(*elements, dtype_bytes(scratch->dtype));
        *elements = add_saturating(*elements, size_bytes / dtype_bytes(scratch->dtype));
    }
    VEC_PUSH(&pool->slots, slot);
    return (Argument){tensor, slot.offset_bytes};
}

static bool check_hbm_limit(const Lowering *lw)
{
    int64_t total_bytes = 0;
    const Tensor *largest = NULL;
    VEC_EACH (tensor, &lw->program->tensors) {
        total_bytes = add_saturating(total_bytes, tensor_bytes(&tensor->type));
        if (!largest || tensor_bytes(&tensor->type) > tensor_bytes(&largest->type))
            largest = tensor;
    }
    return !largest || total_bytes <= lw->chip->hbm_bytes ||
           diag_invalid(lw->diag, largest->site,
                        "the tensors and intermediates take %" PRId64 " bytes (%" PRId64 " for the "
                        "one made here), and the limit is the chip's HBM, %" PRId64 " bytes; work "
                        "through the problem in a loop, or make it smaller",
                        total_bytes, tensor_bytes(&largest->type), lw->chip->hbm_bytes);
}

bool place_workspace(Lowering *lw)
{
    Program *program = lw->program;
    const uint32_t first_scratch = (uint32_t)lw->graph->tensors.count;
    Workspace ws = {.lw = lw};
    VEC_EACH (tensor, &program->tensors)
        *map_entry(&ws.names, tensor->name, strlen(tensor->name)) = 0;

    // Arguments are in task order, so each intermediate is placed when it is first written.
    Argument *places = MEM_NEW(Argument, lw->scratches.count);
    bool *placed = MEM_NEW(bool, lw->scratches.count);
    VEC_EACH (arg, &program->args) {
        if (arg->tensor < first_scratch)
            continue;
        const uint32_t index = arg->tensor - first_scratch;
        if (!placed[index])
            places[index] = place(&ws, &lw->scratches.items[index]);
        placed[index] = true;
        arg->tensor = places[index].tensor;
        arg->offset_bytes = add_saturating(arg->offset_bytes, places[index].offset_bytes);
    }
    free(placed);
    free(places);
    VEC_EACH (pool, &ws.pools)
        VEC_FREE(&pool->slots);
    VEC_FREE(&ws.pools);
    map_free(&ws.pool_index);
    map_free(&ws.tensor_index);
    map_free(&ws.names);
    return check_hbm_limit(lw);
}

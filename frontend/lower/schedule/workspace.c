#include "frontend/lower/schedule/workspace.h"

#include "frontend/lower/schedule/parallel.h"

#include <ctype.h>
#include <inttypes.h>

// A slot that is still in use goes to the back; after this many, a new one is opened.
enum { MAX_SLOTS_TRIED = 4 };

typedef struct {
    int64_t offset_bytes;
    Tenancy latest;
} Slot;

// A queue lists the slots of one size that one core set uses, oldest occupant first.
typedef struct {
    VEC(Slot) slots;
    size_t oldest;
} SlotQueue;

typedef struct {
    const Target *target;
    const TaskTable *table;
    const Pin *pins;
    const PoolUse *uses; // It may be NULL.
    Program *program;
    VEC(SlotQueue) queues;
    Map queue_index, tensor_index, names;
} Workspace;

// Names a tensor after the label and the line, as a plain identifier that no other tensor has.
static ShortText tensor_name(Workspace *ws, const Scratch *scratch)
{
    const Program *program = ws->program;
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
            .site = program_site_at(ws->program, scratch->site),
        };
        *index = program_add_tensor(ws->program, &tensor);
    }
    return *index;
}

// A slot is free once its window is over, and then reuse adds no dependency. Where windows have no
// limit, a slot is also reused within one. That adds a dependency, so the last occupant must be far
// enough behind not to be waited for.
static bool is_free(const Workspace *ws, const Slot *slot, uint32_t task)
{
    const Task *tasks = ws->program->tasks.items;
    if (tasks[slot->latest.last_task].window < tasks[task].window)
        return true;
    // The runtime opens an iteration only once those that are far enough behind it have ended.
    const uint32_t iteration = parallel_iteration_of(ws->target, ws->table, task);
    const uint32_t occupant = parallel_iteration_of(ws->target, ws->table, slot->latest.last_task);
    if (iteration != occupant)
        return occupant && iteration >= occupant + parallelism_of(ws->table, task);
    if (ws->uses) // The instance waits for the one that it evicts in any case.
        return facts_of(ws->table, slot->latest.last_task)->instance <
               ws->uses[facts_of(ws->table, task)->instance].end_evicted;
    if (ws->target->traits->limits_windows || slot->latest.last_task >= task)
        return false;
    const uint32_t then = slot->latest.first_task;
    const int64_t turns = (int64_t)instance_of_task(ws->table, task)->depth + 1;
    if (ws->pins[task].core_set != NO_INDEX)
        return ws->pins[task].turn - ws->pins[then].turn >= turns;
    return facts_of(ws->table, task)->instance - facts_of(ws->table, then)->instance >=
           turns * ws->target->chip->cores[CORE_VECTOR];
}

static Argument place(Workspace *ws, const Scratch *scratch, Tenancy tenancy)
{
    const uint32_t tensor = tensor_for(ws, scratch);
    const int64_t size_bytes = round_up(scratch->size_bytes, ws->target->chip->l2.line_bytes);
    const int64_t key[] = {tensor, size_bytes, ws->pins[tenancy.first_task].core_set};
    uint32_t *index = map_entry(&ws->queue_index, key, sizeof key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)ws->queues.count;
        VEC_PUSH(&ws->queues, (SlotQueue){0});
    }
    SlotQueue *queue = &ws->queues.items[*index];

    Slot slot = {-1, tenancy};
    for (int32_t tried = 0; tried < MAX_SLOTS_TRIED && queue->oldest < queue->slots.count;
         tried++) {
        const Slot oldest = queue->slots.items[queue->oldest];
        if (is_free(ws, &oldest, tenancy.first_task)) {
            slot.offset_bytes = oldest.offset_bytes;
            queue->oldest++;
            break;
        }
        if (facts_of(ws->table, oldest.latest.last_task)->instance <=
            facts_of(ws->table, tenancy.first_task)->instance)
            break;
        queue->oldest++;
        VEC_PUSH(&queue->slots, oldest);
    }
    if (slot.offset_bytes < 0) {
        int64_t *elements = &ws->program->tensors.items[tensor].type.shape.extent[0];
        slot.offset_bytes = mul_saturating(*elements, dtype_bytes(scratch->dtype));
        *elements = add_saturating(*elements, size_bytes / dtype_bytes(scratch->dtype));
    }
    VEC_PUSH(&queue->slots, slot);
    return (Argument){tensor, slot.offset_bytes};
}

static bool check_hbm_limit(const Program *program, Diag *diag)
{
    int64_t total_bytes = 0;
    const Tensor *largest = NULL;
    VEC_EACH (tensor, &program->tensors) {
        total_bytes = add_saturating(total_bytes, tensor_bytes(&tensor->type));
        if (!largest || tensor_bytes(&tensor->type) > tensor_bytes(&largest->type))
            largest = tensor;
    }
    return !largest || total_bytes <= program->chip.hbm_bytes ||
           diag_invalid(diag, largest->site,
                        "the tensors and intermediates take %" PRId64 " bytes (%" PRId64 " for the "
                        "one made here), and the limit is the chip's HBM, %" PRId64 " bytes; work "
                        "through the problem in a loop, or make it smaller",
                        total_bytes, tensor_bytes(&largest->type), program->chip.hbm_bytes);
}

bool place_workspace(const Target *target, const TaskTable *table, const Pin *pins,
                     const WorkspacePool *pool, Program *program, Diag *diag)
{
    const uint32_t first_scratch = (uint32_t)table->graph->tensors.count;
    Workspace ws = {.target = target,
                    .table = table,
                    .pins = pins,
                    .uses = pool->of_instance,
                    .program = program};
    VEC_EACH (tensor, &program->tensors)
        *map_entry(&ws.names, tensor->name, strlen(tensor->name)) = 0;

    // Arguments are in task order, so each scratch is placed when it is first written.
    Tenancy *tenancies = find_tenancies(table, program);
    Argument *places = MEM_NEW(Argument, table->scratches.count);
    bool *placed = MEM_NEW(bool, table->scratches.count);
    VEC_EACH (arg, &program->args) {
        if (arg->tensor < first_scratch)
            continue;
        const uint32_t index = arg->tensor - first_scratch;
        if (!placed[index])
            places[index] = place(&ws, &table->scratches.items[index], tenancies[index]);
        placed[index] = true;
        arg->tensor = places[index].tensor;
        arg->offset_bytes = add_saturating(arg->offset_bytes, places[index].offset_bytes);
    }
    free(placed);
    free(places);
    free(tenancies);
    VEC_EACH (own, &ws.queues)
        VEC_FREE(&own->slots);
    VEC_FREE(&ws.queues);
    map_free(&ws.queue_index);
    map_free(&ws.tensor_index);
    map_free(&ws.names);
    return check_hbm_limit(program, diag);
}

#include "driver/sweep/profile/sharing.h"

// Only so many tensors are remembered, which keeps the work linear in the profile's length.
enum { MAX_RECENT = 128 };

typedef struct {
    BufferId id;
    const OpTensor *operand;
    int64_t size_bytes;
    int64_t moved_bytes; // All ops together had moved this much when it was last used.
    size_t last_op;
    bool was_read;
} Recent;

// The newest is last.
typedef VEC(Recent) Recents;

static Recent take_at(Recents *recents, size_t index)
{
    const Recent taken = recents->items[index];
    memmove(&recents->items[index], &recents->items[index + 1],
            (--recents->count - index) * sizeof taken);
    return taken;
}

static void remember(Recents *recents, Recent recent)
{
    if (recents->count == MAX_RECENT)
        take_at(recents, 0);
    VEC_PUSH(recents, recent);
}

// Traffic counts a tensor each time that it moves, so L2 lasts for more than its size of it.
static void forget_evicted(Recents *recents, int64_t moved_bytes, const Chip *chip)
{
    while (recents->count && moved_bytes - recents->items[0].moved_bytes > 2 * chip->l2_bytes)
        take_at(recents, 0);
}

// ---- Which results are read

typedef struct {
    const Chip *chip;
    Sharing *sharing;
    Recents results;
    int64_t moved_bytes;
} Linker;

// A weight often has the size of some activation by chance. It is a result only if that has its
// very shape and no other reader, as when it has just been cast or transposed.
static bool may_be(const Recent *result, const OpTensor *input, bool is_weight, size_t op)
{
    const OpTensor *written = result->operand;
    if (result->last_op == op || written->elements != input->elements ||
        written->dtype != input->dtype)
        return false;
    return !is_weight ||
           (!result->was_read && memcmp(written->axes, input->axes, sizeof input->axes) == 0);
}

static size_t find_result(const Recents *results, const OpTensor *input, bool is_weight, size_t op)
{
    size_t found = results->count;
    for (size_t i = 0; i < results->count; i++)
        if (may_be(&results->items[i], input, is_weight, op) &&
            (found == results->count || !results->items[i].was_read ||
             results->items[found].was_read))
            found = i;
    return found;
}

static Recent new_tensor(Linker *linker, const OpTensor *operand)
{
    VEC_PUSH(&linker->sharing->last_ops, 0);
    return (Recent){.id = linker->sharing->last_ops.count - 1,
                    .operand = operand,
                    .size_bytes = operand_bytes(operand)};
}

static void add_use(Linker *linker, Recent *tensor, size_t op, bool writes)
{
    VEC_PUSH(&linker->sharing->uses, (BufferUse){tensor->id, tensor->size_bytes, writes});
    linker->sharing->last_ops.items[tensor->id] = (uint32_t)op;
    tensor->moved_bytes = linker->moved_bytes += tensor->size_bytes;
    tensor->last_op = op;
    tensor->was_read = !writes;
}

// An op cannot have gone through more than L2 delivers in its time. It then only picked from the
// tensor, as from a table of embeddings or a cache of keys.
static bool is_streamed(const OpTensor *operand, const ProfileOp *op, const Chip *chip)
{
    const int64_t bytes = operand_bytes(operand);
    return bytes > 0 && bytes < chip->hbm_bytes / 4 &&
           (double)bytes <= op->duration_us * chip->l2.gb_per_s * 1e3;
}

static void link_op(Linker *linker, const Profile *profile, size_t index)
{
    const ProfileOp *op = &profile->ops.items[index];
    const ProfileOperator *kind = profile_operator(profile, op);
    forget_evicted(&linker->results, linker->moved_bytes, linker->chip);
    VEC_EACH (input, &kind->device.inputs) {
        if (!is_streamed(input, op, linker->chip))
            continue;
        const bool is_weight = kind->weights >> min_i64(input - kind->device.inputs.items, 31) & 1;
        const size_t found = find_result(&linker->results, input, is_weight, index);
        const bool is_result = found < linker->results.count;
        Recent tensor = is_result ? take_at(&linker->results, found) : new_tensor(linker, input);
        add_use(linker, &tensor, index, false);
        if (is_result)
            remember(&linker->results, tensor);
    }
    VEC_EACH (output, &kind->device.outputs) {
        if (!is_streamed(output, op, linker->chip))
            continue;
        Recent tensor = new_tensor(linker, output);
        add_use(linker, &tensor, index, true);
        remember(&linker->results, tensor);
    }
    VEC_PUSH(&linker->sharing->first_uses, (uint32_t)linker->sharing->uses.count);
}

// ---- Where results go

static BufferId take_freed(Recents *freed, const BufferUse *use)
{
    for (size_t i = freed->count; i-- > 0;)
        if (freed->items[i].size_bytes == use->size_bytes)
            return take_at(freed, i).id;
    return use->buffer;
}

// Until now each tensor has had a buffer of its own. Only results are ever freed, since the other
// inputs may be weights.
static void reuse_buffers(Sharing *sharing, const Chip *chip)
{
    BufferId *homes = MEM_NEW(BufferId, sharing->last_ops.count);
    Recents freed = {0};
    int64_t moved_bytes = 0;
    for (size_t op = 0; op + 1 < sharing->first_uses.count; op++) {
        BufferUse *uses = &sharing->uses.items[sharing->first_uses.items[op]];
        const size_t count = sharing_uses(sharing, op).count;
        forget_evicted(&freed, moved_bytes, chip);
        for (BufferUse *use = uses; use < uses + count; use++) {
            moved_bytes += use->size_bytes;
            if (use->writes)
                homes[use->buffer] = take_freed(&freed, use);
        }
        for (BufferUse *use = uses; use < uses + count; use++) {
            const BufferId home = homes[use->buffer];
            if (home && !use->writes && sharing->last_ops.items[use->buffer] == op)
                remember(&freed, (Recent){home, NULL, use->size_bytes, .moved_bytes = moved_bytes});
            use->buffer = home ? home : use->buffer;
        }
    }
    for (size_t op = 0; op + 1 < sharing->first_uses.count; op++) {
        const BufferUses uses = sharing_uses(sharing, op);
        VEC_EACH (use, &uses)
            sharing->last_ops.items[use->buffer] = (uint32_t)op;
    }
    VEC_FREE(&freed);
    free(homes);
}

Sharing sharing_infer(const Profile *profile, const Chip *chip)
{
    Sharing sharing = {0};
    VEC_PUSH(&sharing.first_uses, 0);
    VEC_PUSH(&sharing.last_ops, 0); // This stands for NO_BUFFER.
    VEC_RESERVE(&sharing.uses, 1);
    Linker linker = {.chip = chip, .sharing = &sharing};
    for (size_t op = 0; op < profile->ops.count; op++)
        link_op(&linker, profile, op);
    VEC_FREE(&linker.results);
    reuse_buffers(&sharing, chip);
    return sharing;
}

void sharing_free(Sharing *sharing)
{
    VEC_FREE(&sharing->uses);
    VEC_FREE(&sharing->first_uses);
    VEC_FREE(&sharing->last_ops);
}

#include "sim/values/core.h"

static int64_t padded_buffer_bytes(const Chip *chip, Space space)
{
    return round_up(chip->buffer_bytes[space] + LOCAL_SLACK_BYTES, CACHE_LINE_BYTES);
}

int64_t core_bytes(const Chip *chip)
{
    int64_t total = INSTR_SCRATCH_BYTES;
    for (Space space = 0; space < SPACE_COUNT; space++)
        if (space_is_local(space))
            total += padded_buffer_bytes(chip, space);
    return total;
}

bool core_open(Core *core, const Chip *chip)
{
    core->scratch = host_alloc_bulk(core_bytes(chip));
    if (!core->scratch)
        return false;
    uint8_t *next = core->scratch + INSTR_SCRATCH_BYTES;
    for (Space space = 0; space < SPACE_COUNT; space++) {
        if (!space_is_local(space))
            continue;
        core->local[space] = next;
        next += padded_buffer_bytes(chip, space);
    }
    return true;
}

void core_close(Core *core)
{
    host_free_bulk(core->scratch);
}

void core_poison(const Core *core, const Chip *chip, CoreKind kind)
{
    for (Space space = 0; space < SPACE_COUNT; space++)
        if (space_is_local(space) && space_table[space].core_kind == kind)
            memset(core->local[space], POISON_BYTE, (size_t)padded_buffer_bytes(chip, space));
}

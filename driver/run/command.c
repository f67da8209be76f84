#include "driver/run/command.h"

#include "reports/format/run_command.h"

const char *timing_command(const Settings *settings, Arena *arena)
{
    Text command = {0};
    spell_run_command(&command, settings);
    const char *kept = arena_printf(arena, "%s --timing-only", command.items);
    VEC_FREE(&command);
    return kept;
}

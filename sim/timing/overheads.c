#include "sim/timing/overheads.h"

// The runtime's table of tensors has a line for each, beyond any address of a tensor's own.
static const int64_t FIRST_TENSOR_LINE = INT64_C(1) << 60;

static void hold_scalar(Engine *engine, Core *core, int64_t cycles, PathCause cause)
{
    const Blame blame = blame_task(engine, core->issuing->task, cause);
    core->scalar = stamp_after(&engine->paths, core->scalar, cycles, blame);
    core->stalls.rare.own_cycles += cycles;
    core->result->scalar_cycles += cycles;
}

// Makes the routine the newest in the instruction cache, at the expense of those that ran longest
// ago, and returns how many of its lines were absent. One that outgrows the cache keeps a cacheful.
static uint32_t load_code(Core *core, const Chip *chip, uint32_t routine, uint32_t lines)
{
    uint32_t room = (uint32_t)(chip->icache.bytes[core->result->kind] / chip->icache.line_bytes);
    uint32_t absent = lines;
    CachedCode arriving = {routine, lines};
    size_t kept = 0;
    // Each routine moves one place back, into the gap that this one leaves or else a new place.
    VEC_PUSH(&core->code, (CachedCode){.routine = NO_INDEX});
    VEC_EACH (place, &core->code) {
        const CachedCode next = *place;
        arriving.lines = (uint32_t)min_i64(arriving.lines, room);
        room -= arriving.lines;
        if (arriving.lines > 0)
            core->code.items[kept++] = arriving;
        arriving = next;
        if (next.routine == routine) {
            absent -= next.lines;
            arriving.lines = 0;
        }
    }
    core->code.count = kept;
    return absent;
}

void overheads_begin_task(Engine *engine, Core *core)
{
    const Chip *chip = engine->chip;
    const Task *task = &engine->program->tasks.items[core->issuing->task];
    const CodeLayout *layout = &core->issuing->code->layout;

    // The runtime empties the data cache for each window, and so does code that reads an element.
    if (task->window != core->cache_window || layout->reads_elements)
        data_cache_empty(&core->cache);
    core->cache_window = layout->reads_elements ? NO_INDEX : task->window;

    // A core's first task also runs the runtime's own code for the first time, with cold TLBs.
    const int64_t cold_cycles = chip_ns_to_cycles(chip, chip->runtime.first_task_ns) -
                                chip_ns_to_cycles(chip, chip->runtime.dispatch_ns);
    if (core->started_count == 1 && cold_cycles > 0)
        hold_scalar(engine, core, cold_cycles, PATH_CODE_FETCH);

    core->next_step = layout->steps.items;
    core->fetched_lines = 0;
    core->absent_lines = load_code(core, chip, task->routine, layout->lines);
    hold_scalar(engine, core, chip->runtime.task_misses * chip->scalar.miss_cycles, PATH_ARGUMENTS);
}

static int64_t argument_misses(const Engine *engine, Core *core, uint32_t arg)
{
    const Chip *chip = engine->chip;
    const Task *task = &engine->program->tasks.items[core->issuing->task];
    const int64_t line = FIRST_TENSOR_LINE + program_arg(engine->program, task, arg)->tensor;
    return chip->runtime.argument_misses +
           (data_cache_misses(&core->cache, chip, line, false) ? chip->runtime.tensor_misses : 0);
}

void overheads_take_step(Engine *engine, Core *core)
{
    const Chip *chip = engine->chip;
    const CodeStep *step = core->next_step++;

    // What is left of a routine in the cache is the part that ran last, so the first lines miss.
    if (core->fetched_lines < core->absent_lines) {
        const uint32_t end_line = (uint32_t)min_i64(step->end_line, core->absent_lines);
        hold_scalar(engine, core, (end_line - core->fetched_lines) * chip->icache.miss_cycles,
                    PATH_CODE_FETCH);
        core->fetched_lines = end_line;
    }
    for (uint32_t i = 0; i < step->new_arg_count; i++)
        hold_scalar(engine, core,
                    argument_misses(engine, core, step->new_args[i]) * chip->scalar.miss_cycles,
                    PATH_ARGUMENTS);
    hold_scalar(engine, core, core->issuing->code->layout.op_cycles, PATH_SCALAR_CODE);
}

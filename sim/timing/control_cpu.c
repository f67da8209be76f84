#include "sim/timing/control_cpu.h"

#include "isa/cost/cost.h"
#include "sim/timing/core.h"

// The host cannot follow control flow that depends on what the device holds.
static bool reads_tensor_values(const Program *program)
{
    VEC_EACH (tensor, &program->tensors)
        if (tensor->shaped_program)
            return true;
    return program->read_backs.count > 0;
}

static int64_t stitch_cycles(const Chip *chip, const Window *window)
{
    return chip_ns_to_cycles(chip, chip->runtime.stitch_ns) +
           window->instances * chip_ns_to_cycles(chip, chip->runtime.submit_ns) +
           (window->end_task - window->first_task) *
               chip_ns_to_cycles(chip, chip->runtime.stitch_task_ns);
}

void control_cpu_offer_window(ControlCpu *control, Engine *engine)
{
    const Chip *chip = engine->chip;
    const uint32_t next = engine->next_window;
    if (control->is_window_queued || next == engine->windows.count)
        return;
    const Window *window = &engine->windows.items[next];
    if (next - engine->oldest_window >= window->width)
        return;

    int64_t cycle = max_i64(engine->now, engine->window_edge.cycle);
    if (window->follows_read_back)
        control->stitched_cycle = max_i64(control->stitched_cycle, cycle) +
                                  chip_ns_to_cycles(chip, chip->runtime.read_back_ns);
    if (!control->is_cached && !(next == 0 && chip->runtime.early_launch))
        control->stitched_cycle += stitch_cycles(chip, window);
    if (next > 0 && next == engine->oldest_window)
        cycle += chip_ns_to_cycles(chip, chip->runtime.switch_ns);
    control->is_window_queued = true;
    tasks_queue_window(engine, max_i64(cycle, control->stitched_cycle), PATH_STITCH);
}

ControlCpu control_cpu_start(Engine *engine)
{
    const Chip *chip = engine->chip;
    const int64_t start_cycle =
        chip_start_cycles(chip, 1, 0) +
        (chip->runtime.early_launch ? 0 : chip_ns_to_cycles(chip, chip->runtime.start_ns));
    for (uint32_t core = 0; core < engine->core_count; core++)
        core_launch(engine, &engine->cores[core], start_cycle);
    engine->window_edge =
        stamp_until(&engine->paths, (Stamp){0}, start_cycle, blame_run(PATH_LAUNCH));
    engine->finish_cycles += chip_ns_to_cycles(chip, chip->runtime.stop_ns);

    ControlCpu control = {
        .is_cached = chip->runtime.cached_control_flow && !reads_tensor_values(engine->program),
        .stitched_cycle = start_cycle,
    };
    control_cpu_offer_window(&control, engine);
    return control;
}

#include "sim/device.h"

#include "sim/memory/memory.h"
#include "sim/timing/timing.h"

#include <assert.h>

struct Device {
    Chip chip;
    DeviceBuffers buffers;
    MemorySystem *memory;
    int64_t cycle;
};

static Device *device_with(const Chip *chip, bool may_evict)
{
    Device *device = MEM_NEW(Device, 1);
    device->chip = *chip;
    device->buffers.chip = &device->chip;
    device->memory = memory_new(&device->chip, may_evict);
    return device;
}

Device *device_new(const Chip *chip)
{
    return device_with(chip, true);
}

Device *device_copy(const Device *device)
{
    Device *copy = device_with(&device->chip, false);
    copy->buffers = buffers_copy(&device->buffers, &copy->chip);
    memory_copy_l2(copy->memory, device->memory);
    copy->cycle = device->cycle;
    return copy;
}

void device_free(Device *device)
{
    if (!device)
        return;
    memory_free(device->memory);
    buffers_free(&device->buffers);
    free(device);
}

// The runtime is software, which each launch may set up in its own way.
static bool check_chip(const Device *device, const Program *program, Diag *diag)
{
    for (size_t index = 0; index < chip_figure_count(); index++)
        if (figure_value(&program->chip, index) != figure_value(&device->chip, index) &&
            !text_after(chip_figure_name(index), "runtime."))
            return diag_invalid(diag, NO_SITE,
                                "'%s' was compiled for a chip whose %s is %s, and the device's is "
                                "%s; all launches must have the same figures",
                                program->name, chip_figure_name(index),
                                chip_figure(&program->chip, index).text.text,
                                chip_figure(&device->chip, index).text.text);
    return true;
}

static bool launch(Device *device, const DecodedProgram *decoded, const TensorPlace *places,
                   const TimingOptions *options, SimResult *result, Diag *diag)
{
    *result = (SimResult){0};
    assert((options->rows && options->rows->rows) || !program_has_indexed_moves(decoded->program));
    LaunchLayout layout;
    if (!buffers_begin_launch(&device->buffers, decoded->program, places, &layout, diag))
        return false;
    memory_begin_launch(device->memory, decoded->program, layout.addresses);
    VEC_EACH (range, &layout.recycled)
        memory_discard(device->memory, range->first_line, range->end_line);
    const bool ok = timing_simulate(decoded, device->memory, options, result, diag);
    buffers_end_launch(&device->buffers, &layout);
    device->cycle += result->cycles;
    return ok;
}

bool device_launch(Device *device, const Program *program, const TensorPlace *places,
                   const TimingOptions *options, SimResult *result, Diag *diag)
{
    *result = (SimResult){0};
    if (!check_chip(device, program, diag))
        return false;
    DecodedProgram decoded = decode_program(program);
    const bool ok = launch(device, &decoded, places, options, result, diag);
    decoded_program_free(&decoded);
    return ok;
}

void device_pass_through_l2(Device *device, const BufferUse *uses, size_t count)
{
    enum { STEPS = 64 };
    LaunchLayout layout = {0};
    LineRange *ranges = MEM_NEW(LineRange, count + 1);
    int64_t lines = 1;
    for (size_t i = 0; i < count; i++) {
        ranges[i] = buffers_locate(&device->buffers, uses[i].buffer, uses[i].size_bytes, &layout);
        lines += ranges[i].end_line - ranges[i].first_line;
    }
    VEC_EACH (range, &layout.recycled)
        memory_discard(device->memory, range->first_line, range->end_line);
    // Nothing is left of the early steps once the later ones have filled L2 twice.
    const int64_t lasting_steps = ceil_div(2 * STEPS * memory_l2_lines(&device->chip), lines);
    for (int64_t step = max_i64(0, STEPS - lasting_steps); step < STEPS; step++) {
        for (size_t i = 0; i < count; i++) {
            const int64_t first = ranges[i].first_line, length = ranges[i].end_line - first;
            memory_hold(device->memory, first + length * step / STEPS,
                        first + length * (step + 1) / STEPS, uses[i].writes);
        }
    }
    buffers_end_launch(&device->buffers, &layout);
    free(ranges);
}

void device_release(Device *device, BufferId buffer)
{
    buffers_release(&device->buffers, buffer);
}

int64_t device_cycle(const Device *device)
{
    return device->cycle;
}

bool device_launch_alone(const Program *program, L2Start start, const TimingOptions *options,
                         SimResult *result, Diag *diag)
{
    // The tensors will lie side by side, so L2 need keep no order of use if they fit it.
    TensorPlace *places = MEM_NEW(TensorPlace, program->tensors.count);
    int64_t lines = 0;
    for (size_t index = 0; index < program->tensors.count; index++) {
        places[index].buffer = index + 1;
        lines += ceil_div(tensor_bytes(&program->tensors.items[index].type),
                          program->chip.l2.line_bytes);
    }
    Device *device =
        device_with(&program->chip, start == L2_DIRTY || lines > memory_l2_lines(&program->chip));
    if (start == L2_DIRTY)
        memory_fill_dirty(device->memory, lines);
    DecodedProgram decoded = decode_program(program);

    bool ok = true;
    if (start == L2_WARM) {
        const TimingOptions warming = {
            .rows = options->rows, .skips_path = true, .cancel = options->cancel};
        ok = launch(device, &decoded, places, &warming, result, diag);
        sim_result_free(result);
    }
    ok = ok && launch(device, &decoded, places, options, result, diag);

    decoded_program_free(&decoded);
    device_free(device);
    free(places);
    return ok;
}

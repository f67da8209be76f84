#include "driver/run/sequence/timer.h"

#include "driver/run/binding.h"
#include "driver/run/sequence/totals.h"

#include <math.h>

// Equal layers differ by about this much, since their weights fall into other sets of L2.
static const double repeat_tolerance = 0.005;

enum { LATEST, EARLIER };

static void clear_layer(TimedLayer *layer)
{
    VEC_EACH (launch, layer)
        sim_result_free(&launch->result);
    VEC_FREE(layer);
}

// Gives the outline's tensor for each of the program's, or NO_INDEX.
static uint32_t *buffers_of(const Sequence *sequence, const Launch *launch, const Program *program)
{
    uint32_t *buffers = MEM_NEW(uint32_t, program->tensors.count);
    for (size_t i = 0; i < program->tensors.count; i++) {
        const Placement *placement =
            launch_find_placement(sequence, launch, program->tensors.items[i].name);
        buffers[i] = placement ? placement->buffer : NO_INDEX;
    }
    return buffers;
}

static void account(SequenceTimer *timer, const Launch *launch, const TimedLaunch *timed,
                    bool is_repeated)
{
    const SimResult *result = &timed->result;
    VEC_PUSH(timer->records, (LaunchRecord){.op = launch->op,
                                            .layer = launch->layer,
                                            .is_repeated = is_repeated,
                                            .start_cycle = timer->total->cycles,
                                            .cycles = result->cycles,
                                            .macs = result->work.macs,
                                            .traffic = result->work.traffic});
    if (!timed->program) {
        totals_add_collective(timer->total, launch->op, result->cycles);
        return;
    }
    uint32_t *buffers = buffers_of(timer->sequence, launch, timed->program);
    totals_add_launch(timer->total, launch->op, result, buffers);
    free(buffers);
}

// Takes over the launch's result.
static void finish(SequenceTimer *timer, const Launch *launch, TimedLaunch *timed)
{
    account(timer, launch, timed, false);
    if (timer->may_repeat && launch->layer != NO_INDEX)
        VEC_PUSH(&timer->layers[LATEST], *timed);
    else
        sim_result_free(&timed->result);
}

// ---- Repeating layers

// Tells whether the layer that starts at the next launch has just these operators.
static bool next_layer_matches(const SequenceTimer *timer, const TimedLayer *layer)
{
    const Launch *launches = &timer->sequence->launches.items[timer->next];
    const size_t left = timer->sequence->launches.count - timer->next;
    size_t count = 0;
    for (; count < left && launches[count].layer == launches[0].layer; count++)
        if (count == layer->count || launches[count].op != layer->items[count].op)
            return false;
    return count == layer->count;
}

static double layer_cycles(const TimedLayer *layer)
{
    int64_t cycles = 0;
    VEC_EACH (launch, layer)
        cycles += launch->result.cycles;
    return (double)cycles;
}

static bool next_layer_repeats(const SequenceTimer *timer)
{
    const double latest = layer_cycles(&timer->layers[LATEST]);
    return next_layer_matches(timer, &timer->layers[LATEST]) &&
           next_layer_matches(timer, &timer->layers[EARLIER]) &&
           fabs(latest - layer_cycles(&timer->layers[EARLIER])) <= repeat_tolerance * latest;
}

// Returns whether it accounted for the whole layer that starts at the next launch.
static bool enter_layer(SequenceTimer *timer)
{
    if (next_layer_repeats(timer)) {
        VEC_EACH (timed, &timer->layers[LATEST])
            account(timer, &timer->sequence->launches.items[timer->next++], timed, true);
        return true;
    }
    clear_layer(&timer->layers[EARLIER]);
    timer->layers[EARLIER] = timer->layers[LATEST];
    timer->layers[LATEST] = (TimedLayer){0};
    return false;
}

// ---- Launching

const Launch *timer_next(SequenceTimer *timer)
{
    const Sequence *sequence = timer->sequence;
    const Chip *chip = &timer->outline->chip;
    if (!timer->device) {
        timer->device = device_new(chip);
        totals_begin(timer->total, timer->outline);
    }
    while (timer->next < sequence->launches.count) {
        const Launch *launch = &sequence->launches.items[timer->next];
        if ((timer->next == 0 || launch[-1].layer != launch->layer) && enter_layer(timer))
            continue;
        timer->next++;
        const Operator *op = &sequence->operators.items[launch->op];
        if (!operator_is_collective(op))
            return launch;
        const int64_t cycles = chip_ns_to_cycles(chip, collective_ns(chip, op->collective));
        finish(timer, launch, &(TimedLaunch){launch->op, .result.cycles = cycles});
    }
    return NULL;
}

// A layout with padding takes more room than its elements, so it gets a device buffer of its own.
static TensorPlace place_of(const Tensor *tensor, const Placement *placement, const Tensor *buffer)
{
    const int64_t size_bytes = tensor_bytes(&tensor->type);
    const BufferId id = (BufferId)placement->buffer + 1;
    if (size_bytes != (int64_t)row_major_bytes(&tensor->type))
        return (TensorPlace){.buffer = id | (BufferId)size_bytes << 24};
    return (TensorPlace){id, placement->offset_bytes, tensor_bytes(&buffer->type)};
}

bool timer_launch(SequenceTimer *timer, const Launch *launch, const Program *program,
                  const TimingOptions *options, Diag *diag)
{
    TensorPlace *places = MEM_NEW(TensorPlace, program->tensors.count);
    for (size_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        const Placement *placement = launch_find_placement(timer->sequence, launch, tensor->name);
        if (placement)
            places[i] =
                place_of(tensor, placement, &timer->outline->tensors.items[placement->buffer]);
    }
    TimedLaunch timed = {launch->op, .program = program};
    const bool ok = device_launch(timer->device, program, places, options, &timed.result, diag);
    free(places);
    if (ok)
        finish(timer, launch, &timed);
    return ok;
}

void timer_free(SequenceTimer *timer)
{
    clear_layer(&timer->layers[LATEST]);
    clear_layer(&timer->layers[EARLIER]);
    device_free(timer->device);
}

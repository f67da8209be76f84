#include "sim/timing/plan.h"

#include "isa/analysis/box.h"
#include "isa/cost/cost.h"
#include "sim/timing/memory.h"

typedef struct {
    Plan *plan;
    const Chip *chip;
    CoreKind core_kind;
    uint32_t pipes_used; // a bit for each, so far
    Map range_index;
} Planner;

// Notes that the step about to be added touches `operand`. Returns the operand's bytes if it is
// local.
static int64_t note_access(Planner *planner, const Instr *instr, const Operand *operand)
{
    if (!space_is_local(operand->space))
        return 0;
    Box boxes[2];
    const size_t box_count = operand_boxes(instr, operand, boxes);
    if (box_count == 0)
        return 0;
    LocalRange range = {.low_byte = INT64_MAX,
                        .space = operand->space,
                        .pipe = instr_pipe(instr),
                        .writes = operand == &instr->dst,
                        .first_step = (uint32_t)planner->plan->steps.count};
    int64_t bytes = 0;
    for (size_t i = 0; i < box_count; i++) {
        range.low_byte = min_i64(range.low_byte, boxes[i].offset_bytes);
        range.end_byte = max_i64(range.end_byte, box_end_bytes(&boxes[i]));
        bytes += box_bytes(&boxes[i]);
    }

    const int64_t key[] = {range.low_byte, range.end_byte,
                           (range.space * PIPE_COUNT + range.pipe) * 2 + range.writes};
    uint32_t *index = map_entry(&planner->range_index, key, sizeof key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)planner->plan->ranges.count;
        VEC_PUSH(&planner->plan->ranges, range);
    }
    planner->plan->ranges.items[*index].last_step = range.first_step;
    return bytes;
}

static void plan_work(Planner *planner, const Instr *instr, Step *step)
{
    const Chip *chip = planner->chip;
    Work *work = &planner->plan->work;
    step->kind = instr_gm_operand(instr) ? STEP_TRANSFER : STEP_EXECUTE;
    step->pipe = instr_pipe(instr);
    step->busy_cycles = instr_busy_cycles(chip, instr);
    step->latency_cycles = (int32_t)min_i64(instr_latency_cycles(chip, instr), INT32_MAX);
    work->pipe_cycles[planner->core_kind][step->pipe] += step->busy_cycles;

    for (size_t i = 0; i < MAX_SOURCES; i++)
        note_access(planner, instr, &instr->src[i]);
    const int64_t written_bytes = note_access(planner, instr, &instr->dst);
    const Space to = instr->dst.space;
    if (instr->op == OP_MMAD) {
        const int64_t macs = instr->extent[DIM_M] * instr->extent[DIM_K] * instr->extent[DIM_N];
        work->macs += macs;
        work->peak_cube_cycles += (double)macs / (double)chip->macs_per_cycle[instr->src[0].dtype];
    } else if (to == SPACE_L1) {
        work->l1_load_bytes += written_bytes;
    } else if (instr->src[0].space == SPACE_L1 && (to == SPACE_L0A || to == SPACE_L0B)) {
        work->l1_to_l0_bytes += written_bytes;
    }
}

static void plan_flag(const Planner *planner, const Instr *instr, Step *step)
{
    step->kind = instr->op == OP_SET_FLAG ? STEP_SET_FLAG : STEP_WAIT_FLAG;
    step->pipe = instr_pipe(instr);
    step->from_pipe = instr->pipe;
    const uint32_t pair = (uint32_t)instr->pipe * PIPE_COUNT + (uint32_t)instr->to_pipe;
    step->id = pair * (uint32_t)planner->chip->flag_ids + instr->id;
}

// Adds all of a signal's steps but the last, which is left in `step`.
static void plan_signal(Planner *planner, const Instr *instr, Step *step)
{
    uint32_t pipes = instr->pipe == PIPE_ALL ? planner->pipes_used : 1U << instr->pipe;
    if (pipes == 0)
        pipes = 1U << PIPE_MTE2;
    VEC_PUSH(&planner->plan->signal_steps, (uint32_t)__builtin_popcount(pipes));
    step->kind = STEP_SIGNAL;
    step->id = instr->id;
    for (;;) {
        step->pipe = (Pipe)__builtin_ctz(pipes);
        pipes &= pipes - 1;
        step->continues = pipes != 0;
        if (!step->continues)
            break;
        VEC_PUSH(&planner->plan->steps, *step);
    }
}

static void plan_instr(Planner *planner, const Instr *instr, uint32_t index)
{
    Step step = {.instr = index, .site = instr->site, .mark = NO_INDEX};
    if (instr->op == OP_SET_FLAG || instr->op == OP_WAIT_FLAG) {
        plan_flag(planner, instr, &step);
    } else if (instr->op == OP_SIGNAL) {
        plan_signal(planner, instr, &step);
    } else if (instr->op == OP_BARRIER) {
        step.kind = instr->pipe == PIPE_ALL ? STEP_BARRIER_ALL : STEP_BARRIER;
        step.pipe = instr->pipe;
    } else {
        plan_work(planner, instr, &step);
    }
    if (step.pipe != PIPE_ALL)
        planner->pipes_used |= 1U << step.pipe;
    VEC_PUSH(&planner->plan->steps, step);
}

static int compare_ranges(const void *left, const void *right)
{
    const LocalRange *a = left, *b = right;
    if (a->space != b->space)
        return compare_i64(a->space, b->space);
    return compare_i64(a->low_byte, b->low_byte);
}

static void mark_ranges(Plan *plan)
{
    VEC_EACH (range, &plan->ranges) {
        plan->steps.items[range->first_step].first_touch = true;
        Step *last = &plan->steps.items[range->last_step];
        if (last->mark == NO_INDEX)
            last->mark = plan->mark_count++;
    }
}

static void measure_buffers(Plan *plan, const Chip *chip)
{
    VEC_SORT(&plan->ranges, compare_ranges);
    int64_t end_byte[SPACE_COUNT] = {0};
    VEC_EACH (range, &plan->ranges) {
        int64_t *end = &end_byte[range->space];
        plan->work.buffer_peak_bytes[range->space] +=
            max_i64(0, range->end_byte - max_i64(*end, range->low_byte));
        *end = max_i64(*end, range->end_byte);
    }
    for (Space space = SPACE_FIRST_LOCAL; space < SPACE_COUNT; space++)
        if (end_byte[space] > 0 && end_byte[space] <= chip->buffer_bytes[space] / 2)
            plan->half_spaces |= 1U << space;
}

void plan_routine(Plan *plan, const Routine *routine, const Chip *chip)
{
    *plan = (Plan){.work = {.tasks = 1, .instructions = routine->instr_count}};
    Planner planner = {.plan = plan, .chip = chip, .core_kind = routine->core_kind};
    VEC_RESERVE(&plan->steps, routine->instr_count);
    for (uint32_t i = 0; i < routine->instr_count; i++)
        plan_instr(&planner, &routine->instrs[i], i);
    mark_ranges(plan);
    measure_buffers(plan, chip);
    map_free(&planner.range_index);
}

void plan_free(Plan *plan)
{
    VEC_FREE(&plan->steps);
    VEC_FREE(&plan->ranges);
    VEC_FREE(&plan->signal_steps);
}

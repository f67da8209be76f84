#include "driver/run/sequence/totals.h"

void totals_begin(SimResult *total, const Program *outline)
{
    VEC_OF_ZEROS(&total->labels, outline->labels.count);
    VEC_OF_ZEROS(&total->tensors, outline->tensors.count);
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++)
        for (uint32_t index = 0; index < outline->chip.cores[kind]; index++)
            VEC_PUSH(&total->cores, (CoreResult){.kind = kind, .index = index});
}

static void add_counts(int64_t *sums, const int64_t *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sums[i] += parts[i];
}

static void add_core(CoreResult *sum, const CoreResult *part)
{
    work_add(&sum->work, &part->work);
    add_counts(sum->cycles, part->cycles, CORE_STATE_COUNT);
    sum->active_cycles += part->active_cycles;
    sum->scalar_cycles += part->scalar_cycles;
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
        add_counts(sum->pipes[pipe].cycles, part->pipes[pipe].cycles, PIPE_STATE_COUNT);
        sum->pipes[pipe].busy_cycles += part->pipes[pipe].busy_cycles;
    }
}

static void add_label(LabelResult *sum, const LabelResult *part, int64_t launch_cycle)
{
    if (part->work.tasks == 0)
        return;
    const int64_t start_cycle = launch_cycle + part->start_cycle;
    sum->start_cycle = sum->work.tasks ? min_i64(sum->start_cycle, start_cycle) : start_cycle;
    sum->end_cycle = max_i64(sum->end_cycle, launch_cycle + part->end_cycle);
    work_add(&sum->work, &part->work);
    add_counts(sum->tasks, part->tasks, CORE_KIND_COUNT);
    add_counts(sum->task_cycles, part->task_cycles, CORE_KIND_COUNT);
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++)
        sum->cores_used[kind] = max_i64(sum->cores_used[kind], part->cores_used[kind]);
    sum->longest_task_cycles = max_i64(sum->longest_task_cycles, part->longest_task_cycles);
}

static void add_to_path(SimResult *total, uint32_t op, PathCause cause, Pipe pipe, int64_t cycles)
{
    total->labels.items[op].critical_cycles += cycles;
    VEC_EACH (segment, &total->critical_path)
        if (segment->label == op && segment->cause == cause && segment->pipe == pipe) {
            segment->cycles += cycles;
            return;
        }
    VEC_PUSH(&total->critical_path, (PathSegment){NO_INDEX, op, NO_INDEX, cause, pipe, 0, cycles});
}

void totals_add_launch(SimResult *total, uint32_t op, const SimResult *launch,
                       const uint32_t *buffers)
{
    for (size_t i = 0; i < launch->cores.count; i++)
        add_core(&total->cores.items[i], &launch->cores.items[i]);
    VEC_EACH (label, &launch->labels)
        add_label(&total->labels.items[op], label, total->cycles);
    for (size_t i = 0; i < launch->tensors.count; i++)
        if (buffers[i] != NO_INDEX)
            traffic_add(&total->tensors.items[buffers[i]].traffic,
                        &launch->tensors.items[i].traffic);
    VEC_EACH (segment, &launch->critical_path)
        add_to_path(total, op, segment->cause, segment->pipe, segment->cycles);
    for (size_t bucket = 0; bucket < HANDOFF_BUCKETS; bucket++) {
        total->handoffs[bucket].bytes += launch->handoffs[bucket].bytes;
        total->handoffs[bucket].hit_bytes += launch->handoffs[bucket].hit_bytes;
    }
    work_add(&total->work, &launch->work);
    total->workspace_bytes = max_i64(total->workspace_bytes, launch->workspace_bytes);
    total->windows += launch->windows;
    total->largest_window = max_i64(total->largest_window, launch->largest_window);
    total->cycles += launch->cycles;
}

void totals_add_collective(SimResult *total, uint32_t op, int64_t cycles)
{
    VEC_EACH (core, &total->cores) {
        core->cycles[CORE_STATE_NO_WORK] += cycles;
        for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
            core->pipes[pipe].cycles[PIPE_STATE_IDLE] += cycles;
    }
    add_to_path(total, op, PATH_LINK, PIPE_ALL, cycles);
    total->cycles += cycles;
}

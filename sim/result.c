#include "sim/result.h"

const char *const pipe_state_names[PIPE_STATE_COUNT] = {
    [PIPE_STATE_WORKING] = "working",
    [PIPE_STATE_IDLE] = "idle",
    [PIPE_STATE_L2] = "l2",
    [PIPE_STATE_HBM] = "hbm",
    [PIPE_STATE_QUEUE] = "full_queue",
    [PIPE_STATE_BARRIER] = "barrier",
    [PIPE_STATE_PREVIOUS] = "previous_task",
    [PIPE_STATE_FLAG + PIPE_MTE2] = "flag_mte2",
    [PIPE_STATE_FLAG + PIPE_MTE1] = "flag_mte1",
    [PIPE_STATE_FLAG + PIPE_M] = "flag_m",
    [PIPE_STATE_FLAG + PIPE_FIX] = "flag_fix",
    [PIPE_STATE_FLAG + PIPE_V] = "flag_v",
    [PIPE_STATE_FLAG + PIPE_MTE3] = "flag_mte3",
    [PIPE_STATE_FLAG + PIPE_S] = "scalar",
    [PIPE_STATE_CROSS] = "other_core",
};

const char *const core_state_names[CORE_STATE_COUNT] = {
    [CORE_STATE_RUNNING] = "running",
    [CORE_STATE_LAUNCH] = "launch",
    [CORE_STATE_DEPENDENCIES] = "dependencies",
    [CORE_STATE_DISPATCH] = "dispatch",
    [CORE_STATE_STITCH] = "stitch",
    [CORE_STATE_NO_WORK] = "no_work",
};

const char *const path_cause_names[PATH_CAUSE_COUNT] = {
    [PATH_WORK] = "work",
    [PATH_LATENCY] = "latency",
    [PATH_L2] = "l2",
    [PATH_HBM] = "hbm",
    [PATH_ISSUE] = "issue",
    [PATH_SYNC] = "sync",
    [PATH_DISPATCH] = "dispatch",
    [PATH_STITCH] = "stitch",
    [PATH_LAUNCH] = "launch",
    [PATH_ARGUMENTS] = "arguments",
    [PATH_CODE_FETCH] = "code_fetch",
    [PATH_SCALAR_CODE] = "scalar_code",
    [PATH_WRITE_QUEUE] = "write_queue",
    [PATH_LINK] = "link_estimate",
};

static void *copy_of(const void *items, size_t count, size_t item_bytes)
{
    return count ? memcpy(mem_resize(NULL, count, item_bytes), items, count * item_bytes) : NULL;
}

#define UNSHARE(vec)                                                           \
    ((vec)->items = copy_of((vec)->items, (vec)->count, sizeof *(vec)->items), \
     (void)((vec)->capacity = (vec)->count))

SimResult sim_result_copy(const SimResult *result)
{
    SimResult copy = *result;
    UNSHARE(&copy.cores);
    UNSHARE(&copy.labels);
    UNSHARE(&copy.tensors);
    UNSHARE(&copy.tasks);
    UNSHARE(&copy.timeline);
    UNSHARE(&copy.critical_path);
    UNSHARE(&copy.samples);
    return copy;
}

void sim_result_free(SimResult *result)
{
    VEC_FREE(&result->cores);
    VEC_FREE(&result->labels);
    VEC_FREE(&result->tensors);
    VEC_FREE(&result->tasks);
    VEC_FREE(&result->timeline);
    VEC_FREE(&result->critical_path);
    VEC_FREE(&result->samples);
    *result = (SimResult){0};
}

int64_t sim_result_span_cycles(const SimResult *result)
{
    int64_t start_cycle = result->cycles, end_cycle = 0;
    VEC_EACH (label, &result->labels) {
        if (label->work.tasks == 0)
            continue;
        start_cycle = min_i64(start_cycle, label->start_cycle);
        end_cycle = max_i64(end_cycle, label->end_cycle);
    }
    return max_i64(0, end_cycle - start_cycle);
}

void work_add(Work *sum, const Work *part)
{
    sum->tasks += part->tasks;
    sum->instructions += part->instructions;
    sum->macs += part->macs;
    sum->peak_cube_cycles += part->peak_cube_cycles;
    sum->l1_load_bytes += part->l1_load_bytes;
    sum->l1_to_l0_bytes += part->l1_to_l0_bytes;
    for (Space space = 0; space < SPACE_COUNT; space++)
        sum->buffer_peak_bytes[space] =
            max_i64(sum->buffer_peak_bytes[space], part->buffer_peak_bytes[space]);
    for (CoreKind kind = 0; kind < CORE_KIND_COUNT; kind++)
        for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
            sum->pipe_cycles[kind][pipe] += part->pipe_cycles[kind][pipe];
    traffic_add(&sum->traffic, &part->traffic);
}

#include "traces/counters.h"

static void put_count(ColumnSink sink, const char *name, int64_t count)
{
    sink.put(sink.context, name, integer_cell(count));
}

static void put_ratio(ColumnSink sink, const char *name, int64_t part, int64_t whole)
{
    sink.put(sink.context, name, ratio_cell((double)part, (double)whole));
}

void traffic_columns(ColumnSink sink, const Traffic *traffic)
{
    put_count(sink, "read_bytes", traffic->read_bytes);
    put_count(sink, "write_bytes", traffic->write_bytes);
    put_count(sink, "request_bytes", traffic->request_bytes);
    put_count(sink, "bursts", traffic->bursts);
    put_count(sink, "l2_read_bytes", traffic->l2_read_bytes);
    put_count(sink, "l2_hit_bytes", traffic->l2_hit_bytes);
    put_count(sink, "handoff_bytes", traffic->handoff_bytes);
    put_count(sink, "handoff_hit_bytes", traffic->handoff_hit_bytes);
    put_count(sink, "hbm_read_bytes", traffic->hbm_read_bytes);
    put_count(sink, "hbm_write_bytes", traffic->hbm_write_bytes);
    put_count(sink, "writeback_bytes", traffic->writeback_bytes);
    put_count(sink, "prefetch_bytes", traffic->prefetch_bytes);
    put_count(sink, "distinct_input_bytes", traffic->distinct_input_bytes);
    put_count(sink, "indexed_rows", traffic->indexed_rows);
    put_count(sink, "indexed_bytes", traffic->indexed_bytes);
    put_count(sink, "scalar_gm_bytes", traffic->scalar_bytes);
    put_ratio(sink, "l2_hit_rate", traffic->l2_hit_bytes, traffic->l2_read_bytes);
    put_ratio(sink, "handoff_hit_rate", traffic->handoff_hit_bytes, traffic->handoff_bytes);
    put_ratio(sink, "hbm_amplification", traffic->hbm_read_bytes, traffic->distinct_input_bytes);
}

void work_columns(ColumnSink sink, const Work *work)
{
    put_count(sink, "tasks", work->tasks);
    put_count(sink, "instructions", work->instructions);
    put_count(sink, "macs", work->macs);
    sink.put(sink.context, "peak_cube_cycles", real_cell(work->peak_cube_cycles));
    put_count(sink, "l1_load_bytes", work->l1_load_bytes);
    put_count(sink, "l1_to_l0_bytes", work->l1_to_l0_bytes);
    put_ratio(sink, "l1_reuse", work->l1_to_l0_bytes, work->l1_load_bytes);
    put_count(sink, "l1_peak_bytes", work->buffer_peak_bytes[SPACE_L1]);
    put_count(sink, "l0a_peak_bytes", work->buffer_peak_bytes[SPACE_L0A]);
    put_count(sink, "l0b_peak_bytes", work->buffer_peak_bytes[SPACE_L0B]);
    put_count(sink, "l0c_peak_bytes", work->buffer_peak_bytes[SPACE_L0C]);
    put_count(sink, "ub_peak_bytes", work->buffer_peak_bytes[SPACE_UB]);
}

static void state_columns(ColumnSink sink, const char *const *names, const int64_t *cycles,
                          size_t count)
{
    for (size_t state = 0; state < count; state++)
        put_count(sink, sink.ignores_names ? "" : short_printf("%s_cycles", names[state]).text,
                  cycles[state]);
}

void core_state_columns(ColumnSink sink, const CoreResult *core)
{
    state_columns(sink, core_state_names, core->cycles, CORE_STATE_COUNT);
}

void pipe_state_columns(ColumnSink sink, const PipeResult *pipe)
{
    state_columns(sink, pipe_state_names, pipe->cycles, PIPE_STATE_COUNT);
}

// Gives the pipe's busy share as msprof defines it, or 0 where no core of the kind was used.
static Cell pipe_ratio(const SimResult *result, CoreKind kind, Pipe pipe)
{
    int64_t busy_cycles = 0;
    int64_t active_cycles = 0;
    VEC_EACH (core, &result->cores) {
        if (core->kind != kind)
            continue;
        busy_cycles += core->pipes[pipe].busy_cycles + (pipe == PIPE_S ? core->scalar_cycles : 0);
        active_cycles += core->active_cycles;
    }
    return real_cell(active_cycles ? (double)busy_cycles / (double)active_cycles : 0);
}

static void keep_if_metric(void *context, const char *name, Cell value)
{
    Metrics *metrics = context;
    const Metric metric = metric_find(name);
    if (metric != METRIC_COUNT)
        metrics->value[metric] = value;
}

void metrics_measure(Metrics *metrics, const Chip *chip, const SimResult *result)
{
    const ColumnSink sink = {.put = keep_if_metric, .context = metrics};
    work_columns(sink, &result->work);
    traffic_columns(sink, &result->work.traffic);

    Cell *value = metrics->value;
    const double cube_cycles = (double)result->cycles * (double)chip->cores[CORE_CUBE];
    value[METRIC_CYCLES] = integer_cell(result->cycles);
    value[METRIC_TIME_US] = real_cell(chip_cycles_to_us(chip, result->cycles));
    value[METRIC_SPAN_US] = real_cell(chip_cycles_to_us(chip, sim_result_span_cycles(result)));
    value[METRIC_MAC_EFFICIENCY] = ratio_cell(result->work.peak_cube_cycles, cube_cycles);
    value[METRIC_AIC_MAC_RATIO] = pipe_ratio(result, CORE_CUBE, PIPE_M);
    value[METRIC_AIC_MTE1_RATIO] = pipe_ratio(result, CORE_CUBE, PIPE_MTE1);
    value[METRIC_AIC_MTE2_RATIO] = pipe_ratio(result, CORE_CUBE, PIPE_MTE2);
    value[METRIC_AIC_FIXPIPE_RATIO] = pipe_ratio(result, CORE_CUBE, PIPE_FIX);
    value[METRIC_AIV_VEC_RATIO] = pipe_ratio(result, CORE_VECTOR, PIPE_V);
    value[METRIC_AIV_MTE2_RATIO] = pipe_ratio(result, CORE_VECTOR, PIPE_MTE2);
    value[METRIC_AIV_MTE3_RATIO] = pipe_ratio(result, CORE_VECTOR, PIPE_MTE3);
    value[METRIC_AIC_SCALAR_RATIO] = pipe_ratio(result, CORE_CUBE, PIPE_S);
    value[METRIC_AIV_SCALAR_RATIO] = pipe_ratio(result, CORE_VECTOR, PIPE_S);
    value[METRIC_WORKSPACE_BYTES] = integer_cell(result->workspace_bytes);
}

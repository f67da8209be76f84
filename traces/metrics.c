#include "traces/metrics.h"

const MetricInfo metric_table[METRIC_COUNT] = {
    [METRIC_RUN_ID] = {"run_id", UNIT_COUNT, "The run's number in the store"},
    [METRIC_CHECK] = {"check", UNIT_TEXT, "`pass` or `fail`; null if no outputs were compared"},
    [METRIC_CYCLES] = {"cycles", UNIT_COUNT, "From the launch until the last task has completed"},
    [METRIC_TIME_US] = {"time_us", UNIT_MICROSECONDS,
                        "The same in microseconds: msprof's task duration"},
    [METRIC_TASKS] = {"tasks", UNIT_COUNT, "Tasks run"},
    [METRIC_INSTRUCTIONS] = {"instructions", UNIT_COUNT,
                             "Instructions run, flags and barriers among them"},
    [METRIC_MACS] = {"macs", UNIT_COUNT, "Multiply-adds on real elements; padding does not count"},
    [METRIC_MAC_EFFICIENCY] = {"mac_efficiency", UNIT_FRACTION,
                               "`macs` over what all the chip's cubes could do in `cycles`"},
    [METRIC_AIC_MAC_RATIO] = {"aic_mac_ratio", UNIT_FRACTION, "Busy share of the cube"},
    [METRIC_AIC_MTE1_RATIO] = {"aic_mte1_ratio", UNIT_FRACTION,
                               "Busy share of the pipe from L1 to L0"},
    [METRIC_AIC_MTE2_RATIO] = {"aic_mte2_ratio", UNIT_FRACTION,
                               "Busy share of the cube cores' load pipe"},
    [METRIC_AIC_FIXPIPE_RATIO] = {"aic_fixpipe_ratio", UNIT_FRACTION,
                                  "Busy share of the pipe out of L0C"},
    [METRIC_AIV_VEC_RATIO] = {"aiv_vec_ratio", UNIT_FRACTION, "Busy share of the vector unit"},
    [METRIC_AIV_MTE2_RATIO] = {"aiv_mte2_ratio", UNIT_FRACTION,
                               "Busy share of the vector cores' load pipe"},
    [METRIC_AIV_MTE3_RATIO] = {"aiv_mte3_ratio", UNIT_FRACTION,
                               "Busy share of the vector cores' store pipe"},
    [METRIC_HBM_READ_BYTES] = {"hbm_read_bytes", UNIT_BYTES, "Read from HBM"},
    [METRIC_HBM_WRITE_BYTES] = {"hbm_write_bytes", UNIT_BYTES,
                                "Written to HBM; lines still dirty in L2 at the end are not"},
    [METRIC_L2_HIT_RATE] =
        {"l2_hit_rate", UNIT_FRACTION,
         "Share of the bytes read through L2 that needed no HBM read of their own"},
    [METRIC_HANDOFF_HIT_RATE] = {"handoff_hit_rate", UNIT_FRACTION,
                                 "That share among bytes that another task wrote: cache affinity"},
    [METRIC_HBM_AMPLIFICATION] =
        {"hbm_amplification", UNIT_FACTOR,
         "`hbm_read_bytes` per distinct input byte read; from cold, 1 is the ideal"},
    [METRIC_L1_REUSE] = {"l1_reuse", UNIT_FACTOR,
                         "Bytes sent from L1 to L0 for each byte brought into L1"},
    [METRIC_WORKSPACE_BYTES] = {"workspace_bytes", UNIT_BYTES, "Global memory for intermediates"},
    [METRIC_L1_PEAK_BYTES] = {"l1_peak_bytes", UNIT_BYTES, "The most of L1 that one task uses"},
    [METRIC_L0A_PEAK_BYTES] = {"l0a_peak_bytes", UNIT_BYTES, "Likewise of L0A"},
    [METRIC_L0B_PEAK_BYTES] = {"l0b_peak_bytes", UNIT_BYTES, "Likewise of L0B"},
    [METRIC_L0C_PEAK_BYTES] = {"l0c_peak_bytes", UNIT_BYTES, "Likewise of L0C"},
    [METRIC_UB_PEAK_BYTES] = {"ub_peak_bytes", UNIT_BYTES, "Likewise of the unified buffer"},
    [METRIC_AIC_SCALAR_RATIO] = {"aic_scalar_ratio", UNIT_FRACTION,
                                 "Busy share of the cube cores' scalar unit: issue and loops"},
    [METRIC_AIV_SCALAR_RATIO] = {"aiv_scalar_ratio", UNIT_FRACTION,
                                 "Busy share of the vector cores' scalar unit"},
    [METRIC_INDEXED_ROWS] = {"indexed_rows", UNIT_COUNT,
                             "Rows that indexed moves transferred, one at a time"},
    [METRIC_INDEXED_BYTES] = {"indexed_bytes", UNIT_BYTES, "The bytes of those rows"},
    [METRIC_SCALAR_GM_BYTES] = {"scalar_gm_bytes", UNIT_BYTES,
                                "Global memory that scalar units reached, in cache lines: mostly "
                                "indices and block tables"},
    [METRIC_SPAN_US] =
        {"span_us", UNIT_MICROSECONDS,
         "From the first task's start to the last task's end: what a swimlane shows"},
    [METRIC_TOKENS_PER_S] = {"tokens_per_s", UNIT_FACTOR,
                             "A model's new tokens, of the whole batch, over the step's time"},
    [METRIC_WEIGHT_BYTES] = {"weight_bytes", UNIT_BYTES, "A model's weights on one chip"},
    [METRIC_KV_CACHE_BYTES] = {"kv_cache_bytes", UNIT_BYTES,
                               "A model's caches of keys and values on one chip"},
    [METRIC_ESTIMATED_LINK_US] =
        {"estimated_link_us", UNIT_MICROSECONDS,
         "The part of a model's time that is an estimate for its collectives"},
};

Metric metric_find(const char *name)
{
    Metric metric = 0;
    while (metric < METRIC_COUNT && !text_equal(metric_table[metric].name, name))
        metric++;
    return metric;
}

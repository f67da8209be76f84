// The metrics of a run. One table names them for JSON, CSV, the run_summary view and the manual.
#pragma once

#include "traces/cell.h"

typedef enum {
    METRIC_RUN_ID,
    METRIC_CHECK,
    METRIC_CYCLES,
    METRIC_TIME_US,
    METRIC_TASKS,
    METRIC_INSTRUCTIONS,
    METRIC_MACS,
    METRIC_MAC_EFFICIENCY,
    METRIC_AIC_MAC_RATIO,
    METRIC_AIC_MTE1_RATIO,
    METRIC_AIC_MTE2_RATIO,
    METRIC_AIC_FIXPIPE_RATIO,
    METRIC_AIV_VEC_RATIO,
    METRIC_AIV_MTE2_RATIO,
    METRIC_AIV_MTE3_RATIO,
    METRIC_HBM_READ_BYTES,
    METRIC_HBM_WRITE_BYTES,
    METRIC_L2_HIT_RATE,
    METRIC_HANDOFF_HIT_RATE,
    METRIC_HBM_AMPLIFICATION,
    METRIC_L1_REUSE,
    METRIC_WORKSPACE_BYTES,
    METRIC_L1_PEAK_BYTES,
    METRIC_L0A_PEAK_BYTES,
    METRIC_L0B_PEAK_BYTES,
    METRIC_L0C_PEAK_BYTES,
    METRIC_UB_PEAK_BYTES,
    METRIC_AIC_SCALAR_RATIO, // This one and all after it yield; see metric_yields.
    METRIC_AIV_SCALAR_RATIO,
    METRIC_INDEXED_ROWS,
    METRIC_INDEXED_BYTES,
    METRIC_SCALAR_GM_BYTES,
    METRIC_SPAN_US,
    METRIC_TOKENS_PER_S,
    METRIC_WEIGHT_BYTES,
    METRIC_KV_CACHE_BYTES,
    METRIC_ESTIMATED_LINK_US,
    METRIC_COUNT
} Metric;

typedef enum {
    UNIT_TEXT,
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_MICROSECONDS,
    UNIT_FRACTION, // 0 to 1
    UNIT_FACTOR,
} MetricUnit;

typedef struct {
    const char *name;
    MetricUnit unit;
    const char *summary;
} MetricInfo;

extern const MetricInfo metric_table[METRIC_COUNT];

// A metric is null where it means nothing, and so is every figure of a failed run. Any text is
// static, so this may be copied and kept.
typedef struct {
    Cell value[METRIC_COUNT];
} Metrics;

// Returns METRIC_COUNT if there is none.
Metric metric_find(const char *name);

// A metric that release 1 lacked may share its name with a kernel's parameter. It then yields to
// the parameter wherever settings and metrics share a row, as in JSON and CSV.
static inline bool metric_yields(Metric metric)
{
    return metric >= METRIC_AIC_SCALAR_RATIO && metric < METRIC_COUNT;
}

// The columns that several tables of the store share: what a set of tasks did, and its traffic.
#pragma once

#include "sim/result.h"
#include "traces/metrics.h"

// Each column in turn is handed to one of these: to name it, or to fill it. A null is a ratio's.
typedef struct {
    void (*put)(void *context, const char *name, Cell value);
    void *context;
    bool ignores_names; // which saves spelling them for every row
} ColumnSink;

void traffic_columns(ColumnSink sink, const Traffic *traffic);
void work_columns(ColumnSink sink, const Work *work); // without its traffic
void core_state_columns(ColumnSink sink, const CoreResult *core);
void pipe_state_columns(ColumnSink sink, const PipeResult *pipe);

// Fills in every metric but the run's id and its check.
void metrics_measure(Metrics *metrics, const Chip *chip, const SimResult *result);

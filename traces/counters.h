// The columns that several tables of the store share: what a set of tasks did, and its traffic.
#pragma once

#include "sim/result.h"
#include "traces/metrics.h"

// A sink is handed each column in turn, to declare it or to fill it. Only a ratio can be null.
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

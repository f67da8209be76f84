// What a sequence takes from a run's settings, and what it adds to the run's record.
#pragma once

#include "driver/run/setup.h"
#include "frontend/sequence/sequence.h"

// Refuses the settings that only a single kernel can follow.
bool sequence_check_settings(const Setup *setup, Diag *diag);

// Sets the operator's settings, and the run's seed and figures, in `settings`.
void operator_settings(const Operator *op, const Setup *setup, Settings *settings);

// Returns a record for each operator. They live in `arena`.
const OperatorRecord *operator_records(const Sequence *sequence, const Setup *setup, Arena *arena);

// Adds the metrics that only a sequence has, to those of its summed result.
void sequence_measure(Metrics *metrics, const Sequence *sequence, const Chip *chip,
                      const SimResult *total);

// The operators of a stored sequence, such as a model's step.
#pragma once

#include "reports/verdict/evidence.h"

#include <stdio.h>

// This sums the launches of each operator of each run.
#define OPERATORS_SQL                                                                   \
    "SELECT run_id, operator, kernel, count(*) AS calls,"                               \
    " 1.0 * sum(launches.cycles) / clock_mhz AS time_us,"                               \
    " 1.0 * sum(launches.cycles) / totals.cycles AS time_share,"                        \
    " iif(ranks, 'estimate', 'simulated') AS basis, ranks, message_bytes, command"      \
    " FROM launches JOIN operators USING (run_id, operator) JOIN totals USING (run_id)" \
    " GROUP BY run_id, operator"

// Fills an empty table with a row for each operator, the longest first: operator, kernel, calls,
// time_us, time_share, bound and command. A run of one kernel has none.
bool operators_read(const Evidence *evidence, Store *store, Table *operators, Diag *diag);

// Says how the layers were timed, and what is an estimate. The text may be empty.
bool operators_read_method(Store *store, int64_t run_id, Text *method, Diag *diag);

// Prints that table, and the commands of the first few.
void operators_print(FILE *out, const Table *operators, int indent, bool colour);

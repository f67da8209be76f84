// A report says which rows a run chose, which elements it left undefined and, if it was watched,
// what it noticed about its values.
#pragma once

#include "isa/verify/verify.h"
#include "sim/values/undefined/leaks.h"

// An event names the first instruction, in task order, at which something happened.
typedef struct {
    bool happened;
    uint32_t task, instr;
    Site site;
    // It reads like "vdiv gave inf from 1 and 0" or "vcast wrapped 300 to 44 in int8".
    ShortText what;
} ValueEvent;

typedef struct {
    RowLog rows;
    RepeatedRows repeats;
    Leaks leaks;
    ValueEvent not_finite; // A NaN or an infinity was computed from finite values, or else loaded.
    VEC(ValueEvent) wraps; // These integer casts wrapped. Each is the first of its kernel line.
} ValuesReport;

static inline void values_report_free(ValuesReport *report)
{
    row_log_free(&report->rows);
    leaks_free(&report->leaks);
    VEC_FREE(&report->wraps);
}

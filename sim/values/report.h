// A report says what a watched run noticed about its values.
#pragma once

#include "base/text.h"
#include "base/vec.h"

// The first instruction, in task order, at which something happened.
typedef struct {
    bool happened;
    uint32_t task, instr;
    Site site;
    ShortText what; // "vdiv gave inf from 1 and 0", "vcast wrapped 300 to 44 in int8"
} ValueEvent;

typedef struct {
    ValueEvent not_finite; // a NaN or an infinity was computed from finite values, or else loaded
    VEC(ValueEvent) wraps; // integer casts that wrapped: the first of each kernel line
} ValuesReport;

static inline void values_report_free(ValuesReport *report)
{
    VEC_FREE(&report->wraps);
}

// The operators of a replayed profile. Its ops are the rows of a validation.
#pragma once

#include "traces/store.h"

// Its times are summed over its calls. traces/sql/sweeps.sql describes the fields.
typedef struct {
    const char *type, *first_name, *shapes;
    int64_t first_line;
    bool is_communication;
    int64_t calls, launches;
    double measured_us, simulated_us, auto_us; // The last is 0 if `auto` was not tried.
    const char *skip_reason;                   // It is NULL if the operator was replayed.
    const char *note, *command;
} OperatorTotals;

bool store_add_profile(Store *store, int64_t sweep_id, const OperatorTotals *operators,
                       size_t count, Diag *diag);

// Gives the finished replay that has this key, or 0.
bool store_find_profile(Store *store, const char *key, int64_t *sweep_id, Diag *diag);

bool store_is_profile(Store *store, int64_t sweep_id, bool *is_profile, Diag *diag);

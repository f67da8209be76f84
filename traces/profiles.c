#include "traces/profiles.h"

bool store_add_profile(Store *store, int64_t sweep_id, const OperatorTotals *operators,
                       size_t count, Diag *diag)
{
    Query insert = query_open(store,
                              "INSERT OR REPLACE INTO profile_operators VALUES (?, ?, ?, ?, ?, ?, "
                              "?, ?, ?, ?, nullif(?, 0), ?, nullif(?, ''), ?)",
                              NO_CELLS, diag);
    for (const OperatorTotals *op = operators; op < operators + count; op++)
        query_repeat(
            &insert,
            CELLS(integer_cell(sweep_id), integer_cell(op->first_line), text_cell(op->first_name),
                  text_cell(op->type), text_cell(op->shapes), integer_cell(op->is_communication),
                  integer_cell(op->calls), integer_cell(op->launches), real_cell(op->measured_us),
                  op->skip_reason ? NULL_CELL : real_cell(op->simulated_us),
                  op->skip_reason ? NULL_CELL : real_cell(op->auto_us), text_cell(op->skip_reason),
                  text_cell(op->note), text_cell(op->command)));
    return query_close(&insert);
}

bool store_find_profile(Store *store, const char *key, int64_t *sweep_id, Diag *diag)
{
    return store_integer(
        store,
        "SELECT id FROM sweeps JOIN profile_operators ON sweep_id = id WHERE key = ? LIMIT 1",
        CELLS(text_cell(key)), sweep_id, diag);
}

bool store_is_profile(Store *store, int64_t sweep_id, bool *is_profile, Diag *diag)
{
    int64_t found = 0;
    const bool ok =
        store_integer(store, "SELECT 1 FROM profile_operators WHERE sweep_id = ? LIMIT 1",
                      CELLS(integer_cell(sweep_id)), &found, diag);
    *is_profile = found;
    return ok;
}

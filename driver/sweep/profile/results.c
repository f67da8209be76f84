#include "driver/sweep/profile/results.h"

#include "driver/run/command.h"
#include "driver/sweep/trial.h"
#include "traces/profiles.h"
#include "traces/sweeps.h"

static const SampleResult over_budget = {
    .status = STATUS_INVALID, .error = "it did not fit the budget of launches; raise --budget"};

static const SampleResult *result_of(const ReplayResults *results, Attempt attempt, size_t op)
{
    const uint32_t sample = results->sampling->stand_ins.items[op];
    return sample == NO_INDEX ? &over_budget : &results->by_attempt[attempt][sample];
}

static bool store_row(const ReplayResults *results, size_t op, int64_t sweep_id, Store *store,
                      Diag *diag)
{
    const SampleResult *result = result_of(results, ATTEMPT_MEASURED, op);
    const double auto_us = result_of(results, ATTEMPT_AUTO, op)->time_us;
    const int64_t position = results->configs->profile.ops.items[op].position;
    Settings cells = {0};
    configs_cells(results->configs, position, &cells);
    settings_set(&cells, AUTO_TIME_COLUMN, auto_us > 0 ? real_text(auto_us).text : "", NO_SITE);
    const SweepRowRecord row = {position, status_name(result->status), result->error,
                                result->run_id, &cells};
    const bool ok = store_add_sweep_row(store, sweep_id, &row, diag);
    settings_free(&cells);
    return ok;
}

// It leaves `tiling` out, since `auto` is the default.
static const char *command_for(const Configs *configs, int64_t position, Arena *arena)
{
    Settings cells = {0};
    configs_cells(configs, position, &cells);
    settings_set(&cells, "tiling", "", NO_SITE);
    Settings settings = settings_among(&cells);
    const char *command = timing_command(&settings, arena);
    settings_free(&settings);
    settings_free(&cells);
    return command;
}

static OperatorTotals start_totals(const Configs *configs, const ProfileOp *op, Arena *arena)
{
    const ProfileOperator *kind = profile_operator(&configs->profile, op);
    return (OperatorTotals){
        .type = kind->device.type,
        .first_name = op->name,
        .first_line = op->line,
        .shapes = kind->shapes,
        .is_communication = kind->device.engine == ENGINE_LINKS,
        .skip_reason = kind->skip_reason,
        .note = kind->note,
        .command = kind->skip_reason ? NULL : command_for(configs, op->position, arena),
    };
}

static void add_to_totals(const ReplayResults *results, size_t op, OperatorTotals *totals)
{
    const uint32_t stand_in = results->sampling->stand_ins.items[op];
    const SampleResult *result = result_of(results, ATTEMPT_MEASURED, op);
    totals->calls++;
    totals->measured_us += results->configs->profile.ops.items[op].duration_us;
    totals->simulated_us += result->time_us;
    totals->auto_us += result_of(results, ATTEMPT_AUTO, op)->time_us;
    totals->launches +=
        stand_in != NO_INDEX && sample_op(&results->sampling->samples.items[stand_in]) == op;
    if (!totals->skip_reason)
        totals->skip_reason = result->error;
}

bool results_store(const ReplayResults *results, int64_t sweep_id, Store *store, Diag *diag)
{
    if (!store_begin(store, diag))
        return false;
    const Profile *profile = &results->configs->profile;
    Arena arena = {0};
    OperatorTotals *totals = ARENA_NEW(&arena, OperatorTotals, profile->operators.count);
    bool ok = true;
    for (size_t index = 0; ok && index < profile->ops.count; index++) {
        const ProfileOp *op = &profile->ops.items[index];
        if (!totals[op->operator_index].calls)
            totals[op->operator_index] = start_totals(results->configs, op, &arena);
        add_to_totals(results, index, &totals[op->operator_index]);
        ok = op->position == NO_INDEX || store_row(results, index, sweep_id, store, diag);
    }
    ok = ok && store_add_profile(store, sweep_id, totals, profile->operators.count, diag);
    arena_free(&arena);
    return store_end(store, ok, diag);
}

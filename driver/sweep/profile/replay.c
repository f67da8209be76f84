#include "driver/sweep/profile/replay.h"

#include "driver/sweep/key.h"
#include "driver/sweep/profile/results.h"
#include "driver/sweep/profile/stream.h"
#include "driver/sweep/supervisor.h"
#include "driver/sweep/trial.h"
#include "traces/profiles.h"

#include <inttypes.h>
#include <xxhash.h>

typedef struct {
    const Configs *configs;
    const RunOptions *options;
    Store *store;
    Diag *diag;

    Chip chip;
    bool is_shared; // The ops share a device.
    Sharing sharing;
    Sampling sampling;
    ReplayResults results;
    uint64_t launched, launch_count;
    Arena arena;
} Replay;

// The configurations leave out the skipped ops, and all operands that no kernel takes.
static ShortText replay_key(const Configs *configs, int64_t budget, const RunOptions *options)
{
    uint64_t hash = (uint64_t)budget;
    VEC_EACH (op, &configs->profile.ops) {
        const ProfileOperator *kind = profile_operator(&configs->profile, op);
        hash = XXH3_64bits_withSeed(kind->device.type, strlen(kind->device.type), hash);
        hash = XXH3_64bits_withSeed(&op->duration_us, sizeof op->duration_us, hash);
        const OpTensors lists[] = {kind->device.inputs, kind->device.outputs};
        for (size_t i = 0; i < COUNT_OF(lists); i++)
            VEC_EACH (operand, &lists[i])
                hash = XXH3_64bits_withSeed(operand->axes, sizeof operand->axes,
                                            hash + operand->dtype);
    }
    return short_printf("%s/%016" PRIx64, sweep_key(SWEEP_KIND_VALIDATE, configs, options).text,
                        hash);
}

static bool load_chip(Replay *replay)
{
    Settings cells = {0};
    configs_cells(replay->configs, 0, &cells);
    const bool ok =
        chip_load(&replay->chip, settings_text(&cells, "chip", DEFAULT_CHIP), &cells, replay->diag);
    replay->is_shared = !settings_find(&cells, "l2");
    settings_free(&cells);
    return ok;
}

// Returns false only if the store fails.
static bool simulate(Replay *replay, const Settings *cells, const RunOptions *options,
                     SampleResult *result, Diag *outcome)
{
    Run *run = run_open_cells(replay->configs, cells, options, outcome);
    if (run && run_simulate(run, outcome))
        result->time_us = cell_real(run_metrics(run)->value[METRIC_TIME_US]);
    const bool ok = !run || !run_has_record(run) ||
                    run_add_to_store(run, replay->store, &result->run_id, replay->diag);
    run_free(run);
    return ok;
}

static bool launch(Replay *replay, Attempt attempt, uint32_t sample, const RunOptions *options)
{
    const OpSample *chosen = &replay->sampling.samples.items[sample];
    SampleResult *result = &replay->results.by_attempt[attempt][sample];
    Settings cells = {0};
    configs_cells(replay->configs, replay->configs->profile.ops.items[sample_op(chosen)].position,
                  &cells);
    if (attempt == ATTEMPT_AUTO)
        settings_set(&cells, "tiling", "auto", NO_SITE);
    Diag outcome = {0};
    Turn turn;
    bool ok = true;
    const uint64_t key = (uint64_t)chosen->operator_index * ATTEMPT_COUNT + attempt + 1;
    if (supervisor_enter(options->supervisor, key, true, &turn, &outcome)) {
        ok = simulate(replay, &cells, options, result, &outcome);
        supervisor_leave(options->supervisor, turn);
    }
    result->status = outcome.status;
    result->error = diag_ok(&outcome) ? NULL : arena_string(&replay->arena, outcome.message);
    settings_free(&cells);
    diag_progress(replay->diag, "launches", ++replay->launched, replay->launch_count);
    return ok && (!run_is_cancelled(options) || diag_invalid(replay->diag, NO_SITE, "interrupted"));
}

// `auto` is tried on a copy of the device, so that both tilings find L2 the same.
static bool launch_in_stream(Replay *replay, OpStream *stream, uint32_t index, RunOptions options)
{
    const OpSample *sample = &replay->sampling.samples.items[index];
    stream_seek(stream, sample_op(sample));
    bool ok = true;
    if (sample->chosen[ATTEMPT_AUTO]) {
        SharedDevice fork = stream_fork(stream);
        options.device = &fork;
        ok = launch(replay, ATTEMPT_AUTO, index, &options);
        shared_device_free(&fork);
    }
    options.device = &stream->shared;
    ok = ok && launch(replay, ATTEMPT_MEASURED, index, &options);
    if (ok && !replay->results.by_attempt[ATTEMPT_MEASURED][index].error)
        stream_note_launch(stream);
    return ok;
}

static bool launch_alone(Replay *replay, uint32_t index, const RunOptions *options)
{
    return launch(replay, ATTEMPT_MEASURED, index, options) &&
           (!replay->sampling.samples.items[index].chosen[ATTEMPT_AUTO] ||
            launch(replay, ATTEMPT_AUTO, index, options));
}

static bool launch_samples(Replay *replay)
{
    ProgramCache programs = {0};
    OpStream stream;
    stream_open(&stream, &replay->sharing, &replay->chip);
    RunOptions options = *replay->options;
    options.programs = &programs;
    bool ok = true;
    for (size_t op = 0; ok && op < replay->configs->profile.ops.count; op++) {
        const uint32_t index = replay->sampling.stand_ins.items[op];
        if (index != NO_INDEX && sample_op(&replay->sampling.samples.items[index]) == op)
            ok = replay->is_shared ? launch_in_stream(replay, &stream, index, options)
                                   : launch_alone(replay, index, &options);
    }
    stream_close(&stream);
    program_cache_free(&programs);
    return ok;
}

static bool replay_and_store(Replay *replay, int64_t budget, const SweepRecord *record,
                             int64_t *sweep_id)
{
    const Profile *profile = &replay->configs->profile;
    const Chip *chip = &replay->chip;
    replay->sharing = sharing_infer(profile, chip);
    replay->sampling =
        sampling_choose(profile, replay->is_shared ? &replay->sharing : NULL, chip, budget);
    replay->results = (ReplayResults){.configs = replay->configs, .sampling = &replay->sampling};
    for (Attempt attempt = 0; attempt < ATTEMPT_COUNT; attempt++) {
        replay->results.by_attempt[attempt] =
            ARENA_NEW(&replay->arena, SampleResult, replay->sampling.samples.count);
        VEC_EACH (sample, &replay->sampling.samples)
            replay->launch_count += sample->chosen[attempt];
    }
    return launch_samples(replay) &&
           store_add_sweep(replay->store, record, sweep_id, replay->diag) &&
           results_store(&replay->results, *sweep_id, replay->store, replay->diag);
}

static bool count_rows(Store *store, const char *status, SweepTally *tally, int64_t *count,
                       Diag *diag)
{
    return store_integer(store, "SELECT count(*) FROM sweep_rows WHERE sweep_id = ? AND status = ?",
                         CELLS(integer_cell(tally->sweep_id), text_cell(status)), count, diag);
}

bool profile_replay(const Configs *configs, int64_t budget, const RunOptions *options, Store *store,
                    SweepTally *tally, Diag *diag)
{
    *tally = (SweepTally){.total = configs->count, .finished = configs->count};
    Replay replay = {.configs = configs, .options = options, .store = store, .diag = diag};
    const ShortText key = replay_key(configs, budget, options);
    const SweepRecord record = {SWEEP_KIND_VALIDATE, key.text, options->command, configs->count};
    const bool ok =
        load_chip(&replay) && store_find_profile(store, key.text, &tally->sweep_id, diag) &&
        (tally->sweep_id || replay_and_store(&replay, budget, &record, &tally->sweep_id)) &&
        count_rows(store, status_name(STATUS_OK), tally, &tally->ok, diag) &&
        count_rows(store, status_name(STATUS_FAULT), tally, &tally->faults, diag);
    sampling_free(&replay.sampling);
    sharing_free(&replay.sharing);
    arena_free(&replay.arena);
    return ok;
}

// cubesim sweep, and cubesim validate: a sweep whose rows carry measured times.
#include "driver/sweep/sweep.h"
#include "base/file.h"
#include "driver/cli/batch.h"
#include "driver/cli/console.h"
#include "driver/sweep/profile/chip_guess.h"
#include "driver/sweep/profile/replay.h"
#include "reports/compare/sweep.h"
#include "reports/format/table.h"

#include <inttypes.h>
#include <math.h>

static bool read_shard(const Invocation *invocation, Shard *shard, Diag *diag)
{
    const char *text = invocation->flag[FLAG_SHARD];
    *shard = WHOLE_SWEEP;
    if (!text)
        return true;
    const char *slash = strchr(text, '/');
    if (slash &&
        parse_integer(short_printf("%.*s", (int)(slash - text), text).text, &shard->index) &&
        parse_integer(slash + 1, &shard->count) && shard->index >= 0 && shard->index < shard->count)
        return true;
    return diag_invalid(
        diag, NO_SITE,
        "--shard %s: expected I/N with I from 0 to N - 1, as in 0/4 for the first of four", text);
}

static void tell_what_was_spared(const SweepTally *tally, const Diag *diag)
{
    if (tally->total == 0)
        diag_notice(diag, "this shard is empty: the sweep has fewer configurations than shards");
    if (tally->reused)
        diag_notice(diag, "simulated %s; %s were in the store already",
                    count_text(tally->simulated).text, count_text(tally->reused).text);
}

static void choose_chip(Configs *configs, const Diag *diag)
{
    const ShortText guess = profile_guess_chip(&configs->profile);
    if (!*guess.text) {
        diag_notice(
            diag, "a profile does not name its chip, so the default is taken; choose with --chip");
        return;
    }
    diag_notice(diag, "the profile's clock and cores are those of a %s; choose another with --chip",
                guess.text);
    configs_set(configs, "chip", guess.text);
}

static bool run_batch(const Invocation *invocation, const Configs *configs, SweepKind kind,
                      Shard shard, const RunOptions *options, Store *store, SweepTally *tally,
                      Diag *diag)
{
    if (configs->is_profile && kind == SWEEP_KIND_VALIDATE) {
        int64_t budget = DEFAULT_PROFILE_BUDGET;
        return invocation_integer(invocation, FLAG_BUDGET, 1, MAX_CONFIGS, &budget, diag) &&
               profile_replay(configs, budget, options, store, tally, diag);
    }
    if (invocation->flag[FLAG_BUDGET])
        return diag_invalid(diag, NO_SITE,
                            "--budget is for a profile; every row here is simulated");
    if (configs->profile.ops.count > configs->csv.rows.count)
        diag_notice(diag, "%zu ops of the profile were skipped; `cubesim validate` says why",
                    configs->profile.ops.count - configs->csv.rows.count);
    return sweep_run(configs, kind, shard, options, store, tally, diag);
}

static bool report(const Invocation *invocation, Store *store, int64_t sweep_id, Shard shard,
                   Diag *diag)
{
    // The file comes first, in case a reader of the table closes its pipe.
    const char *csv = invocation->flag[FLAG_CSV];
    FILE *out = batch_report_stream(invocation);
    return (!csv || sweep_write_csv(store, sweep_id, shard, csv, diag)) &&
           sweep_print(out, store, sweep_id, shard, stream_has_colour(out), diag);
}

static bool is_file_of(const Configs *configs, const char *setting, const char *path)
{
    Texts values = configs_values(configs, setting);
    bool found = false;
    VEC_EACH (value, &values)
        found |= is_path(*value) && is_same_file(path, *value);
    VEC_FREE(&values);
    return found;
}

// A result that holds all that its input did may replace it.
static bool check_result_path(const char *path, const Configs *configs, Shard shard, Diag *diag)
{
    bool holds_less = configs->is_profile || shard.count > 1;
    VEC_EACH (axis, &configs->axes)
        holds_less |= csv_column(&configs->csv, axis->name) != NO_INDEX;
    if ((holds_less && is_same_file(path, configs->csv.path)) ||
        is_file_of(configs, "kernel", path) || is_file_of(configs, "chip", path))
        return diag_invalid(
            diag, (Site){path, 0},
            "--csv would replace this input, and lose what it holds; name another file");
    return true;
}

static bool run_and_report(const Invocation *invocation, Configs *configs, SweepKind kind,
                           Diag *diag)
{
    RunOptions options;
    Shard shard;
    if (!read_shard(invocation, &shard, diag) ||
        !batch_options(invocation, AIM_SWEEP, &options, diag) ||
        !check_result_path(invocation->flag[FLAG_CSV], configs, shard, diag))
        return false;
    if (configs->is_profile && !settings_find(&invocation->settings, "chip"))
        choose_chip(configs, diag);
    Store *store = invocation_store(invocation, STORE_WRITE, diag);
    SweepTally tally = {0};
    bool ok = store && run_batch(invocation, configs, kind, shard, &options, store, &tally, diag);
    if (ok)
        tell_what_was_spared(&tally, diag);
    ok = ok && report(invocation, store, tally.sweep_id, shard, diag) &&
         sweep_succeeded(&tally, shard, store, diag);
    store_close(store);
    return ok;
}

static bool sweep(const Invocation *invocation, Diag *diag)
{
    const char *csv = invocation->flag[FLAG_CONFIGS];
    const char *kernel = invocation->operands.count ? invocation->operands.items[0] : NULL;
    if (kernel && text_ends_with(kernel, ".csv"))
        return diag_invalid(diag, NO_SITE, "%s is not a kernel; give it as --configs %s", kernel,
                            kernel);
    if (invocation->flag[FLAG_ENCODING] && !csv)
        return diag_invalid(diag, NO_SITE,
                            "--encoding applies to a --configs file; results are always UTF-8");
    Configs configs;
    const bool ok = batch_configs(invocation, kernel, csv, &configs, diag) &&
                    run_and_report(invocation, &configs, SWEEP_KIND_SWEEP, diag);
    configs_free(&configs);
    return ok;
}

static bool check_measurements(const CsvTable *csv, Diag *diag)
{
    const uint32_t column = csv_column(csv, "measured_us");
    size_t measured = 0;
    for (size_t i = 0; column != NO_INDEX && i < csv->rows.count; i++) {
        const char *text = csv->rows.items[i].cells[column];
        double time_us = 0;
        if (*text && !(parse_real(text, &time_us) && isfinite(time_us) && time_us > 0))
            return csv_refuse(csv, &csv->rows.items[i], column, diag,
                              "'%.80s' is not a time; give microseconds above 0, or leave it empty",
                              text);
        measured += *text != '\0';
    }
    return measured ||
           diag_invalid(
               diag, (Site){csv->path, csv->header.line},
               "there is nothing to compare with: give the measured times in a "
               "'measured_us' column, or use a profile: op_summary_*.csv or kernel_details.csv");
}

static bool check_measured_over(const CsvTable *csv, Diag *diag)
{
    const uint32_t column = csv_column(csv, "measured_over");
    for (size_t i = 0; column != NO_INDEX && i < csv->rows.count; i++) {
        const char *text = csv->rows.items[i].cells[column];
        if (measured_over_metric(text) == METRIC_COUNT)
            return csv_refuse(csv, &csv->rows.items[i], column, diag,
                              "'%.80s' does not say what the time covers; give task for a "
                              "profiler's duration, or span for a swimlane's",
                              text);
    }
    return true;
}

// Errors under different settings would be averaged together.
static bool check_no_alternatives(const Configs *configs, Diag *diag)
{
    VEC_EACH (axis, &configs->axes)
        if (axis->alternatives.count > 1)
            return diag_invalid(diag, NO_SITE,
                                "%s has alternatives, but each measurement was made with one; "
                                "validate with each in turn",
                                axis->name);
    return true;
}

static bool validate(const Invocation *invocation, Diag *diag)
{
    const char *csv = invocation->operands.items[0];
    Configs configs;
    bool ok = batch_configs(invocation, NULL, csv, &configs, diag) &&
              check_no_alternatives(&configs, diag) && check_measurements(&configs.csv, diag) &&
              check_measured_over(&configs.csv, diag);
    // Whoever has measured an operator has most likely run the vendor's.
    configs_prefer_library(&configs);
    ok = ok && run_and_report(invocation, &configs, SWEEP_KIND_VALIDATE, diag);
    configs_free(&configs);
    return ok;
}

const Command sweep_command = {
    .name = "sweep",
    .operands = "[KERNEL]",
    .max_operands = 1,
    .flags = BATCH_FLAGS | FLAG_BIT(FLAG_GOLDEN) | FLAG_BIT(FLAG_CONFIGS) |
             FLAG_BIT(FLAG_ENCODING) | FLAG_BIT(FLAG_SHARD) | FLAG_BIT(FLAG_CSV),
    .summary = "Run many configurations and rank them",
    .description =
        "Runs every combination of the alternatives given, which commas separate, for every row of "
        "--configs. A setting on the command line overrides a column of the same name. Runs are "
        "timing-only unless --check or --golden is given.\n"
        "Each result is stored as it finishes, and nothing that the store holds is simulated "
        "again, so an interrupted sweep goes on when it is repeated. Illegal and faulty "
        "configurations "
        "keep their row and reason. The exit status is 0 if any configuration is ok.",
    .examples = "cubesim sweep matmul -D cube_tile=128x64x256,128x128x128 --sched static,fifo\n"
                "cubesim sweep matmul --configs layers.csv --csv results.csv\n"
                "cubesim sweep --configs all.csv --shard 0/4 --db shard0.db",
    .run = sweep,
};

const Command validate_command = {
    .name = "validate",
    .operands = "FILE.csv",
    .min_operands = 1,
    .max_operands = 1,
    .flags = BATCH_FLAGS | FLAG_BIT(FLAG_ENCODING) | FLAG_BIT(FLAG_BUDGET) | FLAG_BIT(FLAG_CSV),
    .summary = "Compare simulated times with measured ones",
    .description =
        "Simulates each row of a configuration CSV that has a measured_us column, and gives the "
        "error by row and by `set`, and whether the rows of each `group` come out in the measured "
        "order. A row whose measured_over column says span is compared with span_us, and any other "
        "with time_us. Bundled operators take the vendor's schedule, tiling=library, unless a "
        "column or -D says otherwise. Runs are timing-only unless --check is given.\n"
        "FILE may also be a profile: msprof's op_summary, or the kernel_details.csv of torch_npu. "
        "Its ops are replayed in order with L2 carried along, unless --l2 is given. The report has "
        "the share of time replayed, the error by op type, the largest types skipped, and the ops "
        "that tiling=auto would speed up most. --budget bounds the launches, by default at 400.",
    .examples = "cubesim validate measured.csv --csv errors.csv\n"
                "cubesim validate kernel_details.csv --chip 910B3",
    .run = validate,
};

// The table of flags, and the parser that it drives.
#include "base/file.h"
#include "driver/cli/cli.h"
#include "reports/details.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <unistd.h>

const FlagInfo flag_table[FLAG_COUNT] = {
    [FLAG_DEFINE] = {.name = "define",
                     .letter = 'D',
                     .argument = "NAME=VALUE",
                     .help = "Set a kernel parameter, a tile, an option or a chip figure; see "
                             "`cubesim help settings`"},
    [FLAG_CASE] = {.name = "case",
                   .argument = "NAME",
                   .is_setting = true,
                   .help = "Start from one of the kernel's named sets of settings"},
    [FLAG_CHIP] = {.name = "chip",
                   .argument = "CHIP",
                   .is_setting = true,
                   .help = "A bundled chip (default 910B1), or an .ini file"},
    [FLAG_SCHED] = {.name = "sched",
                    .argument = "NAME",
                    .is_setting = true,
                    .choices = "fifo l2-affinity fair l2-affinity+fair static",
                    .help = "The task scheduler; the kernel gives the default"},
    [FLAG_L2] = {.name = "l2",
                 .argument = "STATE",
                 .is_setting = true,
                 .choices = "cold warm dirty",
                 .help = "L2 starts empty (the default), as the same run leaves it, or dirty"},
    [FLAG_SEED] = {.name = "seed",
                   .argument = "N",
                   .is_setting = true,
                   .help = "The seed of generated inputs (default 0)"},
    [FLAG_INPUTS] = {.name = "inputs",
                     .argument = "DIR",
                     .is_setting = true,
                     .help = "Read inputs from this folder, or .safetensors or .npz file"},
    [FLAG_TIMING_ONLY] = {.name = "timing-only",
                          .help = "Compute no values; the cycles are the same. Sweeps, tunes and "
                                  "validations do so anyway, unless they compare outputs"},
    [FLAG_CHECK] = {.name = "check",
                    .help = "Compare the outputs with a naive evaluation of the kernel"},
    [FLAG_STRICT] = {.name = "strict",
                     .help = "Make a fault of any instruction that the chip lacks"},
    [FLAG_GOLDEN] = {.name = "golden",
                     .argument = "DIR",
                     .help = "Compare outputs and probes with this folder or file"},
    [FLAG_OUTPUTS] = {.name = "outputs",
                      .argument = "DIR",
                      .help = "Write outputs, in-place tensors and probes there, as NAME.npy"},
    [FLAG_TIMELINE] = {.name = "timeline", .help = "Store the start and end of every instruction"},
    [FLAG_ALL_LAYERS] =
        {.name = "all-layers",
         .help = "Simulate every layer of a model, and repeat none; it sets all_layers"},
    [FLAG_ADVISE] = {.name = "advise",
                     .help = "Simulate each suggestion, and show only those that are faster"},
    [FLAG_JSON] = {.name = "json",
                   .help = "Print the settings and metrics as one JSON object instead"},
    [FLAG_STAGE] = {.name = "stage",
                    .argument = "STAGE",
                    .choices = "graph tiles tasks isa",
                    .help = "How far to compile (default isa)"},
    [FLAG_OUTPUT] = {.name = "output",
                     .letter = 'o',
                     .argument = "FILE",
                     .help = "Write there instead of to standard output"},
    [FLAG_CONFIGS] = {.name = "configs",
                      .argument = "FILE.csv",
                      .help = "Run one configuration for each row"},
    [FLAG_ENCODING] = {.name = "encoding",
                       .argument = "NAME",
                       .help = "The encoding of the CSV that is read, such as GBK; see `iconv -l`"},
    [FLAG_SHARD] = {.name = "shard",
                    .argument = "I/N",
                    .help = "Run only part I of N, counting from 0"},
    [FLAG_BUDGET] = {.name = "budget",
                     .argument = "RUNS",
                     .help = "The most configurations, or launches of a profile, to simulate"},
    [FLAG_SWEEP] = {.name = "sweep",
                    .argument = "ID",
                    .help = "Report on a sweep, a tune or a validation"},
    [FLAG_TABLE] = {.name = "table",
                    .argument = "NAME",
                    .choices = REPORT_TABLE_NAMES,
                    .help = "Which table (default summary)"},
    [FLAG_CSV] = {.name = "csv", .argument = "OUT", .help = "Write CSV; - is standard output"},
    [FLAG_HTML] = {.name = "html", .argument = "OUT", .help = "Write a self-contained web page"},
    [FLAG_TRACE] = {.name = "trace",
                    .argument = "OUT",
                    .help = "Write a Chrome trace, for Perfetto"},
    [FLAG_SWIMLANE] = {.name = "swimlane",
                       .argument = "OUT",
                       .help = "Write the tasks as PyPTO's merged_swimlane.json"},
    [FLAG_CORES] = {.name = "cores",
                    .argument = "LIST",
                    .help = "Trace only these cores, such as cube0-3,vector7"},
    [FLAG_FROM] = {.name = "from", .argument = "US", .help = "Trace from this microsecond on"},
    [FLAG_TO] = {.name = "to", .argument = "US", .help = "Trace up to this microsecond"},
    [FLAG_JOBS] = {.name = "jobs",
                   .letter = 'j',
                   .argument = "N",
                   .help = "Host threads (default all)"},
    [FLAG_DB] = {.name = "db", .argument = "FILE", .help = "The run store (default cubesim.db)"},
    [FLAG_HELP] = {.name = "help", .letter = 'h', .help = "Show this help"},
};

// getopt_long takes any unique prefix of a name. That is refused here, since a script that relied
// on one would break when a flag is added. `flag` is FLAG_COUNT if getopt_long found none.
static bool check_flag(const Command *command, Flag flag, const char *word, Diag *diag)
{
    const bool is_long = word[1] == '-';
    const ShortText typed = short_printf("%.*s", is_long ? (int)strcspn(word, "=") : 2, word);
    if (flag < FLAG_COUNT && (!is_long || text_equal(typed.text + 2, flag_table[flag].name)))
        return command_takes(command, flag) ||
               diag_invalid(diag, NO_SITE, "%s does not apply to `%s`; see `cubesim %s --help`",
                            typed.text, command->name, command->name);
    Suggestion suggestion = {.typed = typed.text};
    for (Flag other = 0; other < FLAG_COUNT; other++)
        if (command_takes(command, other))
            suggestion_offer(&suggestion, short_printf("--%s", flag_table[other].name).text);
    diag_invalid(diag, NO_SITE, "unknown option '%s'", is_long ? typed.text : word);
    suggestion_append(&suggestion, diag);
    return false;
}

// Someone who writes -D m=64 -D m=128 may expect a sweep of both.
static void notice_repeat(const Invocation *invocation, const Setting *later, const Diag *diag)
{
    const Setting *earlier = settings_find(&invocation->settings, later->name);
    if (earlier && !text_equal(earlier->text, later->text))
        diag_notice(diag,
                    "%s is set twice, so %.200s replaces %.200s; to sweep or tune over both, "
                    "put a comma between them",
                    later->name, later->text, earlier->text);
}

static bool set_flag(Invocation *invocation, Flag flag, const char *argument, Diag *diag)
{
    const FlagInfo *info = &flag_table[flag];
    if (info->argument && (!argument || !*argument))
        return diag_invalid(diag, NO_SITE, "--%s needs a value: %s", info->name, info->argument);
    if (!info->argument && argument)
        return diag_invalid(diag, NO_SITE, "--%s takes no value", info->name);
    invocation->flag[flag] = argument ? argument : "";
    Settings given = {0};
    if (info->is_setting)
        settings_set(&given, info->name, argument, NO_SITE);
    if (flag == FLAG_ALL_LAYERS)
        settings_set(&given, "all_layers", "true", NO_SITE);
    const bool ok = flag != FLAG_DEFINE || settings_assign(&given, argument, NO_SITE, diag);
    VEC_EACH (setting, &given.list)
        notice_repeat(invocation, setting, diag);
    settings_merge(&invocation->settings, &given);
    settings_free(&given);
    return ok;
}

// Reads the flag that starts at words[optind].
static bool parse_flag(Invocation *invocation, const Command *command, int count,
                       char *const *words, Diag *diag)
{
    struct option options[FLAG_COUNT + 1] = {0};
    ShortText letters = {"+:"};
    for (Flag flag = 0; flag < FLAG_COUNT; flag++) {
        // A switch may be given a value here, so that set_flag can refuse it by name.
        const FlagInfo *info = &flag_table[flag];
        options[flag] =
            (struct option){info->name, info->argument ? required_argument : optional_argument,
                            NULL, info->letter ? info->letter : UCHAR_MAX + 1 + (int)flag};
        if (info->letter)
            letters =
                short_printf("%s%c%s", letters.text, info->letter, info->argument ? ":" : "::");
    }
    const char *word = words[optind];
    const int code = getopt_long(count, words, letters.text, options, NULL);
    Flag flag = 0;
    while (flag < FLAG_COUNT && options[flag].val != (code == ':' ? optopt : code))
        flag++;
    // In `--db --json`, the second flag is no value of the first.
    const bool has_value =
        code != ':' && !(optarg == words[optind - 1] && text_after(optarg, "--"));
    return check_flag(command, flag, word, diag) &&
           set_flag(invocation, flag, has_value ? optarg : NULL, diag);
}

static bool check_operands(const Invocation *invocation, const Command *command, Diag *diag)
{
    const size_t count = invocation->operands.count;
    if (count >= command->min_operands && count <= command->max_operands)
        return true;
    if (count < command->min_operands) {
        diag_invalid(diag, NO_SITE, "too few arguments");
    } else {
        const char *extra = invocation->operands.items[command->max_operands];
        diag_invalid(diag, NO_SITE, "unexpected argument '%s'", extra);
        if (strchr(extra, '=') && command_takes(command, FLAG_DEFINE))
            diag_append(diag, " (a setting is written -D %s)", extra);
    }
    return diag_append(diag, "; usage: cubesim %s %s [OPTION...]", command->name,
                       command->operands);
}

// -D kernel=NAME may stand for a KERNEL that the command needs, but not contradict one.
static bool adopt_kernel_setting(Invocation *invocation, const Command *command, Diag *diag)
{
    const char *name = settings_text(&invocation->settings, "kernel", NULL);
    if (!name || !strstr(command->operands, "KERNEL"))
        return true;
    if (invocation->operands.count == 0 && command->min_operands > 0)
        VEC_PUSH(&invocation->operands, name);
    return invocation->operands.count == 0 || text_equal(invocation->operands.items[0], name) ||
           diag_invalid(diag, NO_SITE, "two kernels are named, '%s' and -D kernel=%s; give one",
                        invocation->operands.items[0], name);
}

// Someone who has just run a script tries its name or its run's number here.
static bool check_kernel(const Invocation *invocation, const Command *command, Diag *diag)
{
    if (invocation->operands.count == 0 || !strstr(command->operands, "KERNEL"))
        return true;
    const char *name = invocation->operands.items[0];
    if (text_ends_with(name, ".py"))
        return diag_invalid(diag, NO_SITE,
                            "'%s' is a Python script; run it with `python -m cubesim %s`, and "
                            "then name one of its launches here as run:ID",
                            name, name);
    if (*name && !name[strspn(name, "0123456789")] && access(name, F_OK) != 0)
        return diag_invalid(diag, NO_SITE, "'%s' is no kernel; for that of run %s, write run:%s",
                            name, name, name);
    return true;
}

bool invocation_parse(Invocation *invocation, const Command *command, int count, char *const *words,
                      Diag *diag)
{
    text_printf(&invocation->command_line, "cubesim %s", command->name);
    for (int i = 1; i < count; i++) {
        text_printf(&invocation->command_line, " ");
        shell_quote(&invocation->command_line, words[i]);
    }
    while (optind < count && !text_equal(words[optind], "--")) {
        const char *word = words[optind];
        if (word[0] != '-' || !word[1] || isdigit((unsigned char)word[1]))
            VEC_PUSH(&invocation->operands, words[optind++]);
        else if (!parse_flag(invocation, command, count, words, diag))
            return false;
    }
    while (++optind < count)
        VEC_PUSH(&invocation->operands, words[optind]);
    return invocation->flag[FLAG_HELP] ||
           (adopt_kernel_setting(invocation, command, diag) &&
            check_operands(invocation, command, diag) && check_kernel(invocation, command, diag));
}

void invocation_free(Invocation *invocation)
{
    VEC_FREE(&invocation->operands);
    VEC_FREE(&invocation->command_line);
    settings_free(&invocation->settings);
}

bool invocation_integer(const Invocation *invocation, Flag flag, int64_t low, int64_t high,
                        int64_t *value, Diag *diag)
{
    const ShortText name = short_printf("--%s", flag_table[flag].name);
    const Setting setting = {.name = name.text, .text = invocation->flag[flag]};
    return !setting.text || setting_integer(&setting, low, high, value, diag);
}

bool invocation_run_options(const Invocation *invocation, RunOptions *options, Diag *diag)
{
    static const Flag needs_values[] = {FLAG_CHECK, FLAG_GOLDEN, FLAG_OUTPUTS};
    const char *const *flag = invocation->flag;
    for (size_t i = 0; i < COUNT_OF(needs_values); i++)
        if (flag[FLAG_TIMING_ONLY] && flag[needs_values[i]])
            return diag_invalid(diag, NO_SITE,
                                "--%s needs values, and --timing-only skips them; drop one",
                                flag_table[needs_values[i]].name);
    int64_t jobs = 0;
    if (!invocation_integer(invocation, FLAG_JOBS, 1, MAX_JOBS, &jobs, diag))
        return false;
    *options = (RunOptions){
        .timing_only = flag[FLAG_TIMING_ONLY] != NULL,
        .check = flag[FLAG_CHECK] != NULL,
        .strict = flag[FLAG_STRICT] != NULL,
        .golden_dir = flag[FLAG_GOLDEN],
        .outputs_dir = flag[FLAG_OUTPUTS],
        .keep_timeline = flag[FLAG_TIMELINE] != NULL,
        .jobs = (uint32_t)jobs,
        .store_path = invocation_store_path(invocation),
        .command = text_string(&invocation->command_line),
    };
    return true;
}

void invocation_settings(const Invocation *invocation, Settings *settings)
{
    settings_merge(settings, &invocation->settings);
    if (invocation->operands.count)
        settings_set(settings, "kernel", invocation->operands.items[0], NO_SITE);
}

const char *invocation_store_path(const Invocation *invocation)
{
    return invocation->flag[FLAG_DB] ? invocation->flag[FLAG_DB] : DEFAULT_STORE_PATH;
}

Store *invocation_store(const Invocation *invocation, StoreMode mode, Diag *diag)
{
    static const Flag outputs[] = {FLAG_CSV, FLAG_HTML, FLAG_TRACE, FLAG_SWIMLANE};
    Store *store = store_open(invocation_store_path(invocation), mode, diag);
    for (size_t i = 0; store && i < COUNT_OF(outputs); i++) {
        if (is_same_file(invocation->flag[outputs[i]], store_path(store))) {
            diag_invalid(diag, (Site){store_path(store), 0}, "--%s would overwrite the store",
                         flag_table[outputs[i]].name);
            store_close(store);
            return NULL;
        }
    }
    return store;
}

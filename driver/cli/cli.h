// The command line. Two tables, of flags and of commands, feed the parser, --help, the man page
// and bash completion. A new command is a file that defines its Command, and a row in commands.c.
#pragma once

#include "driver/run/run.h"

#include <stdio.h>

typedef enum {
    FLAG_DEFINE,
    FLAG_CASE,
    FLAG_CHIP,
    FLAG_SCHED,
    FLAG_L2,
    FLAG_SEED,
    FLAG_INPUTS,
    FLAG_TIMING_ONLY,
    FLAG_CHECK,
    FLAG_STRICT,
    FLAG_GOLDEN,
    FLAG_OUTPUTS,
    FLAG_TIMELINE,
    FLAG_ALL_LAYERS,
    FLAG_ADVISE,
    FLAG_JSON,
    FLAG_STAGE,
    FLAG_OUTPUT,
    FLAG_CONFIGS,
    FLAG_ENCODING,
    FLAG_SHARD,
    FLAG_BUDGET,
    FLAG_SWEEP,
    FLAG_TABLE,
    FLAG_CSV,
    FLAG_HTML,
    FLAG_TRACE,
    FLAG_SWIMLANE,
    FLAG_CORES,
    FLAG_FROM,
    FLAG_TO,
    FLAG_JOBS,
    FLAG_DB,
    FLAG_HELP,
    FLAG_COUNT
} Flag;

typedef struct {
    const char *name;     // without its dashes
    char letter;          // of the short form, or 0
    const char *argument; // its placeholder, or NULL for a switch
    const char *choices;  // separated by spaces; offered by completion
    bool is_setting;      // short for -D NAME=...
    const char *help;
} FlagInfo;

extern const FlagInfo flag_table[FLAG_COUNT];

typedef uint64_t FlagSet;

#define FLAG_BIT(flag) ((FlagSet)1 << (flag))
#define SETTING_FLAGS                                                                           \
    (FLAG_BIT(FLAG_DEFINE) | FLAG_BIT(FLAG_CASE) | FLAG_BIT(FLAG_CHIP) | FLAG_BIT(FLAG_SCHED) | \
     FLAG_BIT(FLAG_L2) | FLAG_BIT(FLAG_SEED) | FLAG_BIT(FLAG_INPUTS) | FLAG_BIT(FLAG_ALL_LAYERS))

// A parsed command line. Strings are borrowed from argv.
typedef struct {
    VEC(const char *) operands;
    Settings settings;            // from -D and its short forms; the last of a name wins
    const char *flag[FLAG_COUNT]; // its argument, "" for a switch, or NULL if absent
    Text command_line;            // quoted for a shell
} Invocation;

typedef struct {
    const char *name;
    const char *operands; // for the usage line: "KERNEL", "RUN RUN..."
    const char *words;    // those that an operand may be, for completion; or NULL
    size_t min_operands, max_operands;
    FlagSet flags;           // --db and --help go without saying
    const char *summary;     // one line
    const char *description; // paragraphs, unwrapped, separated by \n
    const char *examples;    // command lines, separated by \n

    // On failure, main prints the message and exits with the status.
    bool (*run)(const Invocation *invocation, Diag *diag);
} Command;

static inline bool command_takes(const Command *command, Flag flag)
{
    return flag == FLAG_DB || flag == FLAG_HELP || (command->flags & FLAG_BIT(flag));
}

// `words` start with the command's name. It uses getopt's state, so a process may call it once.
bool invocation_parse(Invocation *invocation, const Command *command, int count, char *const *words,
                      Diag *diag);
void invocation_free(Invocation *invocation);

// Leaves `value` alone if the flag is absent.
bool invocation_integer(const Invocation *invocation, Flag flag, int64_t low, int64_t high,
                        int64_t *value, Diag *diag);

// Reads the flags that say how to run, such as --check and --jobs, and refuses contradictions.
bool invocation_run_options(const Invocation *invocation, RunOptions *options, Diag *diag);

// Adds the settings to `settings`, and the first operand, if any, as `kernel`.
void invocation_settings(const Invocation *invocation, Settings *settings);

// Returns --db, or its default.
const char *invocation_store_path(const Invocation *invocation);

// Opens that store.
Store *invocation_store(const Invocation *invocation, StoreMode mode, Diag *diag);

#include "driver/cli/help.h"

#include "frontend/graph/tuning.h"

enum { LINE_WIDTH = 80, TERM_WIDTH = 26 };

const char product_summary[] = "a cycle-level simulator of Ascend-style NPUs";

const Term setting_terms[] = {
    {"kernel, case", "The kernel, and one of its named sets of settings, which others override"},
    {"PARAMETER", "One of the kernel's (`cubesim show KERNEL`): m=4096, quant=true. A list is "
                  "128x64 or [128,64]"},
    {"seed, inputs", "The seed of generated inputs; a folder of NAME.npy or NAME.bin files"},
    {"chip", "A bundled chip (`cubesim list chips`) or an .ini file"},
    {"SECTION.KEY",
     "A figure of the chip (`cubesim show CHIP`): cores.cube, l2.size_mib, hbm.gb_per_s"},
    {"sched", "fifo, l2-affinity, fair, l2-affinity+fair or static"},
    {"l2", "cold or warm"},
    {"cube_tile[.LABEL]", "MxKxN; M0xM1xK0xK1xN0xN1 to size L0 and L1 apart; or auto"},
    {"vec_tile[.LABEL]", "Extents of the last axes, such as 16x256; or auto"},
    {"opt.NAME[.LABEL]", "An option of the compiler or the runtime"},
    {"cache.TENSOR", "default, bypass or prefetch"},
    {"tol.TENSOR", "The tolerance of an output"},
    {0},
};

const Term status_terms[] = {
    {"0", "Done"},
    {"1", "The kernel is wrong: a mismatch, a race, a deadlock, a bad access"},
    {"2", "The request is wrong: usage, an unreadable file, an unknown name, a tile that cannot "
          "fit, a limit"},
    {0},
};

ShortText flag_spelling(const FlagInfo *flag)
{
    return short_printf("%s--%s%s%s", flag->letter ? short_printf("-%c, ", flag->letter).text : "",
                        flag->name, flag->argument ? " " : "",
                        flag->argument ? flag->argument : "");
}

char *flag_meaning(const FlagInfo *flag)
{
    return flag->choices ? mem_printf("%s. One of: %s", flag->help, flag->choices)
                         : mem_string(flag->help);
}

// Continues a line that has reached `column`. A \n starts a new paragraph.
static void print_wrapped(FILE *out, const char *text, int column, int indent)
{
    for (bool is_first = true; *text; is_first = false) {
        const int length = (int)strcspn(text, " \n");
        if (!is_first && (text[-1] == '\n' || column + 1 + length > LINE_WIDTH)) {
            fprintf(out, "%s\n%*s", text[-1] == '\n' ? "\n" : "", indent, "");
            column = indent;
        } else if (!is_first) {
            column += fprintf(out, " ");
        }
        column += fprintf(out, "%.*s", length, text);
        text += length + (text[length] != '\0');
    }
    fputc('\n', out);
}

static void print_term(FILE *out, const char *name, const char *meaning, int width)
{
    int column = fprintf(out, "  %-*s ", width - 3, name);
    if (column > width)
        column = fprintf(out, "\n%*s", width, "") - 1;
    print_wrapped(out, meaning, column, width);
}

void help_print_overview(FILE *out)
{
    fprintf(out, "cubesim: %s\n\nusage: cubesim COMMAND [ARGUMENT...] [OPTION...]\n\nCommands:\n",
            product_summary);
    for (const Command *const *command = command_table; *command; command++)
        print_term(out, (*command)->name, (*command)->summary, 12);
    fputs("\nExit status:\n", out);
    for (const Term *term = status_terms; term->name; term++)
        print_term(out, term->name, term->meaning, 5);
    fputs("\nTry:\n  cubesim run matmul -D m=1024 -D n=1024 -D k=1024 --check\n"
          "  cubesim run --help\n  cubesim help settings\n  cubesim --version\n",
          out);
}

void help_print_command(FILE *out, const Command *command)
{
    fprintf(out, "usage: cubesim %s %s [OPTION...]\n\n", command->name, command->operands);
    print_wrapped(out, command->description, 0, 0);
    fputs("\nOptions:\n", out);
    for (Flag flag = 0; flag < FLAG_COUNT; flag++) {
        char *meaning = flag_meaning(&flag_table[flag]);
        if (command_takes(command, flag))
            print_term(out, flag_spelling(&flag_table[flag]).text, meaning, TERM_WIDTH + 1);
        free(meaning);
    }
    fputs("\nExamples:\n  ", out);
    for (const char *c = command->examples; *c; c++)
        fprintf(out, *c == '\n' ? "%c  " : "%c", *c);
    fputc('\n', out);
}

static void print_settings(FILE *out)
{
    fputs("Settings, given as -D NAME=VALUE or as columns of a configuration CSV:\n", out);
    for (const Term *term = setting_terms; term->name; term++)
        print_term(out, term->name, term->meaning, TERM_WIDTH);
    fputs("\nThe options:\n", out);
    for (Option option = 0; option < OPTION_COUNT; option++)
        print_term(out, short_printf("opt.%s", option_table[option].name).text,
                   option_table[option].summary, TERM_WIDTH);
}

static void print_metrics(FILE *out)
{
    fputs("Metrics, named alike in --json, in CSV and in the store's run_summary view:\n", out);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        print_term(out, metric_table[metric].name, metric_table[metric].summary, TERM_WIDTH);
}

static const struct {
    const char *name;
    void (*print)(FILE *out);
} topics[] = {
    {"settings", print_settings},
    {"metrics", print_metrics},
    {"man", manual_print},
    {"completion", completion_print},
};

static bool help(const Invocation *invocation, Diag *diag)
{
    if (invocation->operands.count == 0) {
        help_print_overview(stdout);
        return true;
    }
    const char *name = invocation->operands.items[0];
    for (size_t i = 0; i < COUNT_OF(topics); i++) {
        if (text_equal(topics[i].name, name)) {
            topics[i].print(stdout);
            return true;
        }
    }
    const Command *command = command_find(name, diag);
    if (command)
        help_print_command(stdout, command);
    return command != NULL;
}

const Command help_command = {
    .name = "help",
    .operands = "[COMMAND|settings|metrics|man|completion]",
    .words = "settings metrics man completion",
    .max_operands = 1,
    .summary = "Explain a command, the settings or the metrics",
    .description = "Explains a command, the settings or the metrics. `man` prints the manual page "
                   "as roff, and `completion` a script for bash.",
    .examples = "cubesim help sweep\nsource <(cubesim help completion)",
    .run = help,
};

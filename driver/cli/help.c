#include "driver/cli/help.h"

#include "driver/cli/terms.h"
#include "frontend/graph/tuning.h"

enum { LINE_WIDTH = 80, TERM_WIDTH = 26 };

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

void help_print_overview(FILE *out, const Command *const *commands)
{
    fprintf(out, "cubesim: %s\n\nusage: cubesim COMMAND [ARGUMENT...] [OPTION...]\n\nCommands:\n",
            product_summary);
    for (const Command *const *command = commands; *command; command++)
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

void help_print_settings(FILE *out)
{
    fputs("Settings, given as -D NAME=VALUE or as columns of a configuration CSV:\n", out);
    for (const Term *term = setting_terms; term->name; term++)
        print_term(out, term->name, term->meaning, TERM_WIDTH);
    fputs("\nThe options:\n", out);
    for (Option option = 0; option < OPTION_COUNT; option++)
        print_term(out, short_printf("opt.%s", option_table[option].name).text,
                   option_table[option].summary, TERM_WIDTH);
}

void help_print_metrics(FILE *out)
{
    fputs("Metrics, named alike in --json, in CSV and in the store's run_summary view:\n", out);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        print_term(out, metric_table[metric].name, metric_table[metric].summary, TERM_WIDTH);
}

#include "driver/cli/manual.h"

#include "driver/cli/terms.h"

// `line_break` is what a \n becomes.
static void print_roff(FILE *out, const char *text, const char *line_break)
{
    fputs("\\&", out);
    for (; *text; text++) {
        if (*text == '\n')
            fprintf(out, "%s\\&", line_break);
        else if (*text == '-' || *text == '\\')
            fputs(*text == '-' ? "\\-" : "\\e", out);
        else if (*text == '\'' || *text == '`')
            fputs(*text == '`' ? "\\(ga" : "\\(aq", out);
        else
            fputc(*text, out);
    }
    fputc('\n', out);
}

static void print_entry(FILE *out, const char *name, const char *meaning)
{
    fputs(".TP\n.B ", out);
    print_roff(out, name, " ");
    print_roff(out, meaning, " ");
}

static void print_terms(FILE *out, const char *heading, const Term *terms)
{
    fprintf(out, ".SH %s\n", heading);
    for (; terms->name; terms++)
        print_entry(out, terms->name, terms->meaning);
}

// Appends " --case --chip" and so on.
static void list_flags(Text *text, const Command *command)
{
    for (Flag flag = 0; flag < FLAG_COUNT; flag++)
        if (command_takes(command, flag))
            text_printf(text, " --%s", flag_table[flag].name);
}

static void print_command_section(FILE *out, const Command *command)
{
    Text flags = {0};
    text_printf(&flags, "Options:");
    list_flags(&flags, command);
    fputs(".SS ", out);
    print_roff(out, short_printf("cubesim %s %s", command->name, command->operands).text, " ");
    print_roff(out, command->description, "\n.PP\n");
    fputs(".PP\n", out);
    print_roff(out, flags.items, " ");
    fputs(".PP\n.RS\n.EX\n", out);
    print_roff(out, command->examples, "\n");
    fputs(".EE\n.RE\n", out);
    VEC_FREE(&flags);
}

void manual_print(FILE *out, const Command *const *commands)
{
    fprintf(out,
            ".TH CUBESIM 1 \"\" \"cubesim %s\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\ncubesim "
            "\\- %s\n",
            cubesim_version_text, product_summary);
    fputs(
        ".SH SYNOPSIS\n.B cubesim\n.I COMMAND\n[\\fIARGUMENT\\fR...] [\\fIOPTION\\fR...]\n"
        ".SH DESCRIPTION\nCompiles a kernel, executes its instructions, and reports whether it is "
        "right, how long it takes and why.\nEvery run is kept in an SQLite store.\n.SH COMMANDS\n",
        out);
    for (const Command *const *command = commands; *command; command++)
        print_command_section(out, *command);
    fputs(".SH OPTIONS\n", out);
    for (Flag flag = 0; flag < FLAG_COUNT; flag++) {
        char *meaning = flag_meaning(&flag_table[flag]);
        print_entry(out, flag_spelling(&flag_table[flag]).text, meaning);
        free(meaning);
    }
    print_terms(out, "SETTINGS", setting_terms);
    fputs(".SH METRICS\n", out);
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        print_entry(out, metric_table[metric].name, metric_table[metric].summary);
    print_terms(out, "EXIT STATUS", status_terms);
    fputs(".SH ENVIRONMENT\n", out);
    print_entry(out, "NO_COLOR", "If set, turns colour off");
}

static void list_kernels(Text *words)
{
    Arena arena = {0};
    const NameList kernels = bundled_kernel_names(&arena);
    for (size_t i = 0; i < kernels.count; i++)
        text_printf(words, " %s", kernels.names[i]);
    arena_free(&arena);
}

static void list_chips(Text *words)
{
    for (size_t i = 0; chip_bundled_name(i).text[0]; i++)
        text_printf(words, " %s", chip_bundled_name(i).text);
}

static void complete_argument(FILE *out, Flag flag)
{
    const FlagInfo *info = &flag_table[flag];
    Text words = {0};
    text_printf(&words, "%s", info->choices ? info->choices : "");
    if (flag == FLAG_CHIP)
        list_chips(&words);
    fprintf(out, "    --%s%s) words='%s' ;;\n", info->name,
            info->letter ? short_printf(" | -%c", info->letter).text : "", text_string(&words));
    VEC_FREE(&words);
}

static void complete_command(FILE *out, const Command *command)
{
    Text flags = {0};
    Text words = {0};
    list_flags(&flags, command);
    text_printf(&words, "%s", command->words ? command->words : "");
    if (strstr(command->operands, "KERNEL"))
        list_kernels(&words);
    if (strstr(command->operands, "CHIP"))
        list_chips(&words);
    fprintf(out, "    %s) flags='%s' words='%s' ;;\n", command->name, flags.items,
            text_string(&words));
    VEC_FREE(&flags);
    VEC_FREE(&words);
}

void completion_print(FILE *out, const Command *const *commands)
{
    fputs("# bash completion for cubesim. Where no word fits, bash offers file names.\n"
          "_cubesim() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} flags='--help --version' words=\n"
          "    case ${COMP_WORDS[1]} in\n",
          out);
    for (const Command *const *command = commands; *command; command++)
        complete_command(out, *command);
    fputs("    esac\n    ((COMP_CWORD > 1)) || words='", out);
    for (const Command *const *command = commands; *command; command++)
        fprintf(out, " %s", (*command)->name);
    fputs("'\n    [[ $word != -* ]] || words=$flags\n    case ${COMP_WORDS[COMP_CWORD - 1]} in\n",
          out);
    for (Flag flag = 0; flag < FLAG_COUNT; flag++)
        if (flag_table[flag].argument)
            complete_argument(out, flag);
    fputs("    esac\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
          "}\n"
          "complete -o default -F _cubesim cubesim\n",
          out);
}

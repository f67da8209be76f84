// A file names its chip near the top, and gives that chip's figures at the end:
//
//     .chip 910B1
//     .figure cores.cube=24
//
// The figures win, so an edit of the top alone would do nothing. The reader says so where it can.
#include "isa/casm/statements.h"

#include <inttypes.h>

// A figure at its default is left out if the parser would give it that value anyway, so that a
// program which needs nothing new still opens in an older cubesim.
void print_figures(const Chip *chip, FILE *out)
{
    Chip named = *chip;
    if (chip_is_bundled(chip->name))
        chip_load(&named, chip->name, NULL, &(Diag){0});
    fputs("\n# The chip's figures. Any that is left out is the bundled chip's.\n", out);
    for (size_t i = 0; i < chip_figure_count(); i++) {
        const ChipFigure figure = chip_figure(chip, i);
        if (figure.is_retired || (figure.is_default && chip_figure(&named, i).is_default))
            continue;
        fprintf(out, ".figure %s=%s\n", figure.name, figure.text.text);
    }
}

void read_figure(Lexer *lexer, WrittenChip *written)
{
    const char *names[CHIP_MAX_FIGURES];
    for (size_t i = 0; i < chip_figure_count(); i++)
        names[i] = chip_figure_name(i);
    const char *name = names[read_choice(lexer, "a chip figure", names, chip_figure_count())];
    read_mark(lexer, '=');
    const char *value = read_name(lexer, "a value");
    const Setting *earlier = settings_find(&written->figures, name);
    if (earlier && !text_equal(earlier->text, value) && diag_ok(lexer->diag))
        diag_notice(lexer->diag, "%s: %s=%.40s replaces the %.40s of line %" PRIu32,
                    site_citation(lexer->site).text, name, value, earlier->text,
                    earlier->origin.line);
    settings_set(&written->figures, name, value, lexer->site);
}

// Returns the name of a figure that has no default and is not written, or NULL.
static const char *first_missing_figure(const WrittenChip *written, const Chip *chip)
{
    for (size_t i = 0; i < chip_figure_count(); i++)
        if (!settings_find(&written->figures, chip_figure_name(i)) &&
            !chip_figure(chip, i).has_default)
            return chip_figure_name(i);
    return NULL;
}

static size_t count_differences(const Chip *chip, const char *bundled_name)
{
    Chip bundled;
    chip_load(&bundled, bundled_name, NULL, &(Diag){0});
    size_t count = 0;
    for (size_t i = 0; i < chip_figure_count(); i++)
        count += figure_value(chip, i) != figure_value(&bundled, i);
    return count;
}

// The file may have been written for one chip, and then had its .chip line changed.
static void notice_other_chip(const WrittenChip *written, const Chip *chip, const Diag *diag)
{
    ShortText nearest = {""};
    size_t fewest = count_differences(chip, written->name);
    for (size_t i = 0; fewest > 0 && chip_bundled_name(i).text[0]; i++) {
        const size_t count = count_differences(chip, chip_bundled_name(i).text);
        if (count < fewest) {
            fewest = count;
            nearest = chip_bundled_name(i);
        }
    }
    if (nearest.text[0])
        diag_notice(diag,
                    "%s: the .figure lines replace the figures of the %s, and are more like the "
                    "%s's; for the %s itself, delete them or pass --chip %s",
                    site_citation(written->site).text, chip->name, nearest.text, chip->name,
                    chip->name);
}

// A chip of another name has only the figures that the text gives; no file is opened for it.
bool load_written_chip(const WrittenChip *written, Chip *chip, Diag *diag)
{
    const char *missing = first_missing_figure(written, chip);
    if (chip_is_bundled(written->name)) {
        if (!chip_load(chip, written->name, &written->figures, diag))
            return false;
        if (!missing && diag->notice)
            notice_other_chip(written, chip, diag);
        return true;
    }
    if (missing)
        return diag_invalid(diag, written->site,
                            "'%.80s' is not a bundled chip (`cubesim list chips` names them), so "
                            "every figure must be given, and there is no `.figure %s=...`",
                            written->name, missing);
    if (strlen(written->name) >= sizeof chip->name)
        return diag_invalid(diag, written->site, "a chip's name has at most %zu bytes",
                            sizeof chip->name - 1);
    memcpy(chip->name, written->name, strlen(written->name) + 1);
    return chip_apply(chip, &written->figures, diag);
}

#include "isa/chip/chip.h"

#include "base/file.h"
#include "tests/isa/notices.h"
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <stdio.h>

TestSuite(chip, .init = scratch_enter, .fini = scratch_leave);

#define HEADER "[chip]\nformat = 1\nbase = 910B3\n"

static Chip loaded(const char *name)
{
    Chip chip;
    Diag diag = {0};
    expect_ok(chip_load(&chip, name, NULL, &diag), &diag);
    return chip;
}

static Chip from_text(const char *text)
{
    scratch_write("my.ini", text);
    return loaded("my.ini");
}

static void expect_refused(const char *name, const char *assignment, const char *message)
{
    Chip chip;
    Diag diag = {0};
    Settings settings = {0};
    if (assignment)
        expect_ok(settings_assign(&settings, assignment, NO_SITE, &diag), &diag);
    cr_assert_not(chip_load(&chip, name, &settings, &diag), "%s", message);
    cr_assert_eq(diag.status, STATUS_INVALID);
    expect_contains(diag.message, message);
    settings_free(&settings);
}

static void expect_text_refused(const char *text, const char *message)
{
    scratch_write("my.ini", text);
    expect_refused("my.ini", NULL, message);
}

static void expect_same_figures(const Chip *a, const Chip *b)
{
    for (size_t i = 0; i < chip_figure_count(); i++)
        cr_assert_eq(chip_figure(a, i).value, chip_figure(b, i).value, "%s", chip_figure_name(i));
    cr_assert_eq(a->l2_bytes, b->l2_bytes);
    cr_assert_eq(a->hbm_bytes, b->hbm_bytes);
}

Test(chip, the_bundled_chips_have_their_published_figures)
{
    static const struct {
        const char *name;
        int64_t cubes, mhz, l2_mib, hbm_gib, hbm_gb_per_s;
    } chips[] = {{"910B1", 24, 1850, 192, 64, 1800},
                 {"910B2", 24, 1800, 192, 64, 1750},
                 {"910B3", 20, 1800, 192, 64, 1750},
                 {"910B4", 20, 1650, 96, 32, 800},
                 {"A3", 24, 1800, 192, 64, 1750}};
    for (size_t i = 0; i < COUNT_OF(chips); i++) {
        ShortText name = chip_bundled_name(i);
        Chip chip = loaded(name.text);
        cr_assert_str_eq(chip.name, chips[i].name);
        cr_assert_eq(chip.cores[CORE_CUBE], chips[i].cubes);
        cr_assert_eq(chip.cores[CORE_VECTOR], 2 * chips[i].cubes);
        cr_assert_eq(chip.clock_mhz, chips[i].mhz);
        cr_assert_eq(chip.l2_bytes, chips[i].l2_mib * MIB);
        cr_assert_eq(chip.hbm_bytes, chips[i].hbm_gib * GIB);
        cr_assert_eq(chip.hbm.gb_per_s, chips[i].hbm_gb_per_s);
        cr_assert_eq(chip.buffer_bytes[SPACE_UB], 192 * KIB);
        for (size_t figure = 0; figure < chip_figure_count(); figure++)
            cr_assert_str_neq(chip.sources[figure], "unstated", "%s", chip_figure_name(figure));
    }
    cr_assert_eq(chip_bundled_name(COUNT_OF(chips)).text[0], '\0');
    cr_assert_eq(chip_bundled_name(1000).text[0], '\0');
}

Test(chip, a_printed_chip_reads_back_with_its_sources)
{
    Chip chip = loaded("910b4");
    Text text = {0};
    chip_print(&chip, &text);
    Chip again = from_text(text.items);
    cr_assert_eq(memcmp(&chip, &again, sizeof chip), 0);
    VEC_FREE(&text);
}

Test(chip, its_figures_as_settings_rebuild_it)
{
    Chip chip = loaded("910B2");
    Settings settings = {0};
    for (size_t i = 0; i < chip_figure_count(); i++) {
        ChipFigure figure = chip_figure(&chip, i);
        settings_set(&settings, figure.name, figure.text.text, NO_SITE);
    }
    Chip again = {.name = "stored"};
    Diag diag = {0};
    expect_ok(chip_apply(&again, &settings, &diag), &diag);
    expect_same_figures(&chip, &again);
    settings_free(&settings);
}

// Release 1 had these three numbers in its code.
static void expect_release_1_numbers(const Chip *chip)
{
    cr_assert_eq(chip->cube.max_extent, 4095);
    cr_assert_eq(chip->cube.chaining_fractals, 10);
    cr_assert_eq(chip->l2.atomic_add_turns, 2);
    cr_assert_str_eq(chip->sources[chip_find_figure("cube.max_extent")], "default");
    cr_assert_eq(chip->clock_mhz, 1650);
}

Test(chip, a_released_complete_file_takes_defaults_for_later_figures)
{
    const Chip chip = loaded(SOURCE_DIR "/tests/fixtures/chip_v1_complete.ini");
    expect_release_1_numbers(&chip);
}

Test(chip, a_released_program_takes_defaults_and_saves_what_departs_from_them)
{
    Text released = {0};
    Diag diag = {0};
    expect_ok(file_read_text(SOURCE_DIR "/tests/fixtures/program_v1_own_chip.casm", "program", MIB,
                             &released, &diag),
              &diag);
    Program *program = program_of_text(text_string(&released));
    expect_release_1_numbers(&program->chip);

    program->chip.cube.chaining_fractals = 4;
    char *saved = text_of_program(program);
    cr_assert_null(strstr(saved, "cube.max_extent"));
    Program *again = program_of_text(saved);
    expect_same_figures(&program->chip, &again->chip);
    program_free(again);
    free(saved);
    program_free(program);
    VEC_FREE(&released);
}

Test(chip, a_file_changes_only_what_it_states)
{
    Chip chip = from_text(HEADER "name = mine\n[l2]\nsize_mib = 1.5 ; a guess\n");
    cr_assert_str_eq(chip.name, "mine");
    cr_assert_eq(chip.l2_bytes, 1536 * KIB);
    cr_assert_eq(chip.cores[CORE_CUBE], 20);
    cr_assert_str_eq(chip.sources[chip_find_figure("l2.size_mib")], "a guess");
}

Test(chip, a_file_reads_the_same_however_it_is_saved)
{
    Chip clean = from_text(HEADER "[cores]\ncube = 7\nvector = 9\n");
    char long_comment[600];
    snprintf(long_comment, sizeof long_comment, HEADER "[cores]\ncube = 7 ;%0400d\nvector=9", 0);
    const char *const texts[] = {
        "\xEF\xBB\xBF[chip]\r\nformat = 1\r\nbase = 910B3\r\n[cores]\r\ncube = 7\r\nvector = 9\r\n",
        HEADER "\n# cores\n [ Cores ]\n  CUBE=7.0\n\tvector : 9 # nine",
        HEADER "[cores]\ncube\xC2\xA0= 7\xC2\xA0\nvector = \"9\"\n",
        long_comment,
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        Chip chip = from_text(texts[i]);
        expect_same_figures(&clean, &chip);
    }
}

Test(chip, a_figure_on_the_line_of_its_section_draws_a_notice)
{
    Chip chip;
    Text notices = {0};
    Diag diag = {.notice = keep_notice, .context = &notices};
    scratch_write("my.ini", HEADER "[cores] ; fewer\n[hbm] gb_per_s = 100\n");
    expect_ok(chip_load(&chip, "my.ini", NULL, &diag), &diag);
    cr_assert_str_eq(
        text_string(&notices),
        "my.ini:5: 'gb_per_s = 100' is ignored; put it on the line below its [section]\n");
    VEC_FREE(&notices);
}

Test(chip, a_bad_file_is_refused_with_its_line)
{
    expect_text_refused(HEADER "[l2]\nways = 4\n\nways = 8\n",
                        "my.ini:7: l2.ways is given twice; the first is on line 5");
    expect_text_refused(HEADER "[l2]\nsize_mb = 4\n", "my.ini:5: unknown chip figure 'l2.size_mb'");
    expect_text_refused(HEADER "[l3]\nways = 4\n", "did you mean 'l2.ways'");
    expect_text_refused(HEADER "nmae = x\n", "did you mean 'chip.name'");
    expect_text_refused(HEADER "[cores]\ncube = 0\n", "my.ini:5:");
    expect_text_refused(HEADER "[cores]\ncube =\n", "my.ini:5:");
    expect_text_refused(HEADER "[cores]\ncube 24\n", "my.ini:5: expected '[section]' or");
    expect_text_refused(HEADER "[l2]\nline_bytes = 96\n", "my.ini:5: l2.line_bytes is 96");
    expect_text_refused(HEADER "[l2]\nline_bytes = 64\n", "a request must fit in a line");
    expect_text_refused(HEADER "[l2]\nsize_mib = 0.01\n[hbm]\nsize_gib = 4096\n",
                        "times one way of L2");
    expect_text_refused("cube = 1\n", "my.ini:1: 'cube' comes before any [section]");
    expect_text_refused("[chip]\nformat = 2\nnew = 1\n", "my.ini:2: this chip file has format 2");
    expect_text_refused("[chip]\nformat = 1\nbase = 910C\n", "my.ini:3: unknown chip '910C'");
    expect_text_refused("[chip]\nformat = 1\n", "lacks cores.clock_mhz");
    expect_text_refused("", "not a chip file");
    expect_refused("absent.ini", NULL, "absent.ini");
    expect_refused("910B5", NULL, "did you mean '910B");
}

Test(chip, long_lines_and_files_are_refused)
{
    char *text = mem_printf(HEADER "name = %0300d\n", 0);
    expect_text_refused(text, "my.ini:4: a line may have at most");
    free(text);
    text = mem_printf(HEADER ";%*d\n", MIB, 0);
    expect_text_refused(text, "1 MiB");
    free(text);
}

Test(chip, settings_override_figures_and_leave_other_names_alone)
{
    Chip chip;
    Diag diag = {0};
    Settings settings = {0};
    settings_set(&settings, "cores.cube", "5", NO_SITE);
    settings_set(&settings, "hbm.gb_per_s", "123.5", NO_SITE);
    settings_set(&settings, "l2", "warm", NO_SITE);
    settings_set(&settings, "cube_tile.uv", "auto", NO_SITE);
    expect_ok(chip_load(&chip, "910B1", &settings, &diag), &diag);
    cr_assert_eq(chip.cores[CORE_CUBE], 5);
    cr_assert_eq(chip.cores[CORE_VECTOR], 48);
    cr_assert_eq(chip.hbm.gb_per_s, 123.5);
    cr_assert_str_eq(chip.sources[chip_find_figure("cores.cube")], "overridden");
    settings_free(&settings);

    expect_refused("910B1", "l2.sizemib=4", "did you mean 'l2.size_mib'");
    expect_refused("910B1", "l2.size_mib=0", "must be from 0.01 to 65536");
    expect_refused("910B1", "hbm.gb_per_s=nan", "hbm.gb_per_s");
    expect_refused("910B1", "cores.cube=2.5", "whole number");
}

#include "base/settings.h"
#include "base/text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>
#include <float.h>
#include <math.h>

Test(text, grows_under_printf)
{
    Text text = {0};
    for (int i = 0; i < 300; i++)
        text_printf(&text, "%03d,", i);
    cr_assert_eq(strlen(text_string(&text)), 1200);
    cr_assert(text_ends_with(text.items, "298,299,"));
    VEC_FREE(&text);
}

Test(text, reals_are_short_and_read_back_exactly)
{
    cr_assert_str_eq(real_text(0.1).text, "0.1");
    cr_assert_str_eq(real_text(1e6).text, "1000000");
    cr_assert_str_eq(real_text(0.1 + 0.2).text, "0.30000000000000004");
    const double values[] = {1.0 / 3, DBL_MAX, DBL_TRUE_MIN, -INFINITY, 0x1p53 + 2};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        double back = 0;
        cr_assert(parse_real(real_text(values[i]).text, &back) && back == values[i]);
    }
}

Test(text, integers_as_people_write_them)
{
    const char *good[] = {"4096", " 4096\t", "+4096", "4096.0", "4.096e3", "04096"};
    const char *bad[] = {"",
                         " ",
                         "4096.5",
                         "0x10",
                         "1e30",
                         "nan",
                         "inf",
                         "4 096",
                         "4096k",
                         "1,5",
                         "9223372036854775808"};
    int64_t value = 0;
    for (size_t i = 0; i < COUNT_OF(good); i++)
        cr_assert(parse_integer(good[i], &value) && value == 4096, "%s", good[i]);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_assert_not(parse_integer(bad[i], &value), "%s", bad[i]);
    cr_assert(parse_integer("9223372036854775807", &value) && value == INT64_MAX);
}

Test(text, lists_in_both_spellings)
{
    const char *good[] = {"128x64", "[128,64]", " [ 128 , 64.0 ] ", "128X64"};
    const char *bad[] = {"",       "[]",    "128x",   "x64",    "[128,64",
                         "128,64", "1x2x3", "[128]x", "128x64]"};
    int64_t items[2];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(good); i++)
        cr_assert(parse_integer_list(good[i], items, 2, &count) && count == 2 && items[0] == 128 &&
                      items[1] == 64,
                  "%s", good[i]);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_assert_not(parse_integer_list(bad[i], items, 2, &count), "%s", bad[i]);
    cr_assert(parse_integer_list("0x16", items, 2, &count) && items[0] == 0 && items[1] == 16);
}

Test(settings, keep_their_first_place_and_their_last_value)
{
    Settings settings = {0};
    Diag diag = {0};
    const char *assignments[] = {"m=1", " note = a=b ", "m=TRUE"};
    for (size_t i = 0; i < COUNT_OF(assignments); i++)
        expect_ok(settings_assign(&settings, assignments[i], NO_SITE, &diag), &diag);
    cr_assert_eq(settings.list.count, 2);
    cr_assert_str_eq(settings.list.items[0].text, "TRUE");
    cr_assert_str_eq(settings_text(&settings, "note", ""), "a=b");
    cr_assert_not(settings_assign(&settings, "m", NO_SITE, &diag));
    expect_contains(diag.message, "NAME=VALUE");
    settings_free(&settings);
}

Test(settings, errors_give_the_place_and_a_way_out)
{
    const char *names[] = {"fifo", "fair", "static"};
    Diag diag = {0};
    size_t index = 0;
    cr_assert_not(
        setting_choice(&(Setting){"sched", "sattic", {"a.csv", 3}}, names, 3, &index, &diag));
    cr_assert_str_eq(diag.message, "a.csv:3: sched=sattic: expected one of fifo, fair, static; "
                                   "did you mean 'static'?");
    diag_clear(&diag);
    int64_t whole = 0;
    cr_assert_not(setting_integer(&(Setting){"m", "9", NO_SITE}, 1, 8, &whole, &diag));
    expect_contains(diag.message, "from 1 to 8");
    double real = 0;
    cr_assert_not(setting_real(&(Setting){"x", "nan", NO_SITE}, &real, &diag));
}

#include "base/tensor/acceptance.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>
#include <math.h>

enum { ROWS = 4, COLS = 1000 };

typedef struct {
    float actual[ROWS][COLS], expected[ROWS][COLS], previous[ROWS][COLS];
} Case;

static const Tolerance usual = {.eps = 0.001, .tol = 0.01};

// Row 1 is written with 2s; the others keep their 100s.
static void set_up(Case *c)
{
    for (int row = 0; row < ROWS; row++)
        for (int col = 0; col < COLS; col++) {
            c->previous[row][col] = 100;
            c->actual[row][col] = c->expected[row][col] = row == 1 ? 2 : 100;
        }
}

static void expect_verdict(Case *c, Tolerance tolerance, const uint8_t *written, bool passes,
                           const char *message)
{
    const TensorType type = {DTYPE_FP32, LAYOUT_ND, {2, {ROWS, COLS}}};
    const HostTensor actual = {type, (uint8_t *)c->actual},
                     expected = {type, (uint8_t *)c->expected},
                     previous = {type, (uint8_t *)c->previous};
    const Acceptance result = acceptance_judge(
        &(AcceptanceInput){&actual, &expected, &previous, written, tolerance, NULL, NULL});
    Text text = {0};
    acceptance_describe(&result, "y", &type.shape, &text);
    cr_expect_eq(result.passed, passes, "%s", text_string(&text));
    expect_contains(text_string(&text), message);
    VEC_FREE(&text);
}

Test(acceptance, the_strict_rule_uses_the_rms_of_written_rows_alone)
{
    Case c;
    set_up(&c);
    expect_verdict(&c, usual, NULL, true, "y matches exactly");
    c.actual[1][700] = 2.015625F;
    expect_verdict(&c, usual, NULL, true,
                   "worst: y[1, 700] is 2.015625, expected 2 (allowed 0.02)");
    c.actual[1][3] = 2.03125F;
    expect_verdict(&c, usual, NULL, false,
                   "1 of 1000 elements are beyond tolerance; worst: y[1, 3]");
}

Test(acceptance, small_elements_are_allowed_the_rms)
{
    Case c;
    set_up(&c);
    c.expected[1][0] = 0;
    c.actual[1][0] = 0.015625F;
    expect_verdict(&c, usual, NULL, true, "y[1, 0]");
}

Test(acceptance, the_bulk_rule_has_a_budget)
{
    Case c;
    set_up(&c);
    for (int col = 0; col < 4; col++)
        c.actual[1][col] = 2.01F;
    expect_verdict(&c, usual, NULL, true, "worst");
    c.actual[1][4] = 2.01F;
    expect_verdict(&c, usual, NULL, false, "5 are off by more than eps, where 4 may be");
}

Test(acceptance, too_many_values_may_not_vanish)
{
    Case c;
    set_up(&c);
    for (int col = 0; col < COLS; col++) {
        c.expected[2][col] = 1e-5F;
        c.actual[2][col] = 0;
    }
    expect_verdict(&c, usual, NULL, true, "worst");
    c.expected[1][0] = 1e-5F;
    c.actual[1][0] = 0;
    expect_verdict(&c, usual, NULL, false, "1001 vanished");
}

Test(acceptance, nan_fails_in_written_rows_even_if_expected)
{
    Case c;
    set_up(&c);
    c.previous[3][5] = c.expected[3][5] = c.actual[3][5] = NAN;
    expect_verdict(&c, usual, NULL, true, "exactly");
    c.expected[1][5] = c.actual[1][5] = NAN;
    expect_verdict(
        &c, usual, NULL, false,
        "1 of 1000 elements are NaN on both sides; y[1, 5] is NaN, and no element differs");
}

Test(acceptance, an_update_left_out_fails_whatever_the_flags_say)
{
    Case c;
    set_up(&c);
    memcpy(c.actual, c.previous, sizeof c.actual);
    expect_verdict(&c, (Tolerance){.eps = 0.5, .tol = 0.01}, (uint8_t[ROWS]){0}, false,
                   "1000 of 1000 elements are beyond");
}

Test(acceptance, other_rows_must_be_untouched)
{
    Case c;
    set_up(&c);
    c.actual[2][9] = nextafterf(100, 0);
    expect_verdict(&c, usual, NULL, false, "should keep their values; worst: y[2, 9]");
    expect_verdict(&c, usual, (uint8_t[ROWS]){0, 1, 1, 0}, true, "y[2, 9]");
}

Test(acceptance, rtol_and_atol_replace_both_rules)
{
    Case c;
    set_up(&c);
    const Tolerance tolerance = {.elementwise = true, .rtol = 0.25, .atol = 0.5};
    for (int col = 0; col < COLS; col++)
        c.actual[1][col] = 3;
    expect_verdict(&c, tolerance, NULL, true, "(allowed 1)");
    c.actual[1][8] = 3.001F;
    expect_verdict(&c, tolerance, NULL, false, "y[1, 8]");
}

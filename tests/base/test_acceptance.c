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
        &(AcceptanceInput){&actual, &expected, &previous, written, tolerance, NULL, NULL, false});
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

// Spread evenly over -1..1, in no order.
static float score(int index)
{
    return (float)(index * 7919 % 2001 - 1000) / 1000;
}

static Acceptance judge_all_rows(Case *c, Tolerance tolerance, uint8_t *wrong_flags)
{
    const TensorType type = {DTYPE_FP32, LAYOUT_ND, {2, {ROWS, COLS}}};
    return acceptance_judge(&(AcceptanceInput){
        .actual = &(HostTensor){type, (uint8_t *)c->actual},
        .expected = &(HostTensor){type, (uint8_t *)c->expected},
        .written_rows = (uint8_t[ROWS]){1, 1, 1, 1},
        .tolerance = tolerance,
        .wrong_flags = wrong_flags,
    });
}

// Every `period`th element is `size` times a score. The others are `rest`, plus `smear` times one.
static double scale_of(int period, float size, float rest, float smear)
{
    Case c;
    for (int i = 0; i < ROWS * COLS; i++)
        c.actual[i / COLS][i % COLS] = c.expected[i / COLS][i % COLS] =
            i % period == 0 ? size * score(i) : rest + smear * score(i);
    return judge_all_rows(&c, usual, NULL).scale;
}

// Values spread evenly over -s..s have a root mean square of s / sqrt(3).
Test(acceptance, outliers_do_not_move_the_scale)
{
    const double plain = 1 / sqrt(3);
    cr_expect_float_eq(scale_of(1, 30, 0, 0), 30 * plain, 0.1);
    cr_expect_float_eq(scale_of(2, 1, -1e4F, 0), plain, 0.02, "half are masked");
    cr_expect_float_eq(scale_of(100, 1, -1e30F, 0), plain, 0.1, "nearly all are masked");
    cr_expect_float_eq(scale_of(50, 30, -1e4F, 30), 30 * plain, 2, "the mask is added");
    cr_expect_float_eq(scale_of(10, 1e6F, 0, 1), plain, 0.02, "a tenth are wild");
    cr_expect_float_eq(scale_of(2, 0, -1e4F, 0), usual.eps / usual.tol, 1e-9, "the mask alone");
}

Test(acceptance, sparse_outputs_keep_their_scale)
{
    cr_expect_float_eq(scale_of(100, 1000, 0, 0), 1000 / sqrt(3 * 100), 5);
    cr_expect_float_eq(scale_of(100, 1e-3F, 0, 0), 1e-3 / sqrt(3 * 100), 5e-6);
}

Test(acceptance, noise_beside_large_values_may_differ_by_eps)
{
    Case c;
    for (int i = 0; i < ROWS * COLS; i++) {
        c.expected[i / COLS][i % COLS] = i % COLS == 0 ? 512 : 1e-5F * score(i);
        c.actual[i / COLS][i % COLS] = i % COLS == 0 ? 512 : 1e-4F * score(i + 1);
    }
    cr_expect(judge_all_rows(&c, usual, NULL).passed);
    c.actual[2][2] = 0.002F;
    cr_expect_not(judge_all_rows(&c, usual, NULL).passed);
}

Test(acceptance, wrong_elements_are_counted_and_bounded)
{
    Case c;
    uint8_t flags[ROWS][COLS] = {0};
    set_up(&c);
    c.actual[1][600] = 3;
    c.actual[2][17] = 500;
    c.actual[0][999] = 100.5F; // This is beyond eps, but within the bulk rule's budget.
    const WrongElements wrong = judge_all_rows(&c, usual, flags[0]).wrong;
    cr_expect_eq(wrong.count, 2);
    cr_expect(wrong.first.index == 1600 && wrong.first.actual.real == 3);
    cr_expect(shape_equal(&wrong.low, &(Shape){2, {1, 17}}));
    cr_expect(shape_equal(&wrong.high, &(Shape){2, {2, 600}}));
    cr_expect(flags[1][600] && flags[2][17] && !flags[0][999]);

    c.actual[0][0] = c.actual[0][1] = 100.5F;
    cr_expect_eq(judge_all_rows(&c, usual, NULL).wrong.count, 5);
}

Test(acceptance, an_infinity_is_left_out_of_the_scale)
{
    Case c;
    set_up(&c);
    for (int col = 1; col < COLS; col++)
        c.actual[1][col] = c.expected[1][col] = col % 2 ? 2 : -INFINITY;
    c.expected[1][0] = 0;
    c.actual[1][0] = 0.5F;
    expect_verdict(&c, usual, NULL, false, "y[1, 0] is 0.5, expected 0 (allowed 0.02)");
}

Test(acceptance, a_nan_on_both_sides_is_no_difference)
{
    Case c;
    set_up(&c);
    c.expected[0][5] = c.actual[0][5] = NAN;
    c.expected[0][6] = c.actual[0][6] = -INFINITY;
    Acceptance result = judge_all_rows(&c, usual, NULL);
    cr_expect(acceptance_only_shares_faults(&result) && result.max_error == 0);
    cr_expect(result.both_nan == 1 && result.both_infinite == 1 && result.not_finite == 0);
    cr_expect_eq(judge_all_rows(&c, (Tolerance){.elementwise = true}, NULL).wrong.count, 1);

    c.actual[3][3] = 102;
    result = judge_all_rows(&c, usual, NULL);
    cr_expect(!acceptance_only_shares_faults(&result) && result.worst.index == 3003);
    c.expected[3][4] = NAN;
    cr_expect_eq(judge_all_rows(&c, usual, NULL).beyond_tolerance, 2);
}

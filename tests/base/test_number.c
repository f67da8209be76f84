#include "base/tensor/numeric.h"

#include <criterion/criterion.h>

#define BIT(n) ((int64_t)1 << (n))

Test(number, text_reads_back_exactly)
{
    static const struct {
        const char *text;
        NumberKind kind;
    } cases[] = {
        {"0", NUMBER_INTEGER},
        {"1152921504606846977", NUMBER_INTEGER},
        {"-9223372036854775808", NUMBER_INTEGER},
        {"9223372036854775808", NUMBER_UNSIGNED},
        {"18446744073709551615", NUMBER_UNSIGNED},
        {"-0", NUMBER_REAL},
        {"0.1", NUMBER_REAL},
        {"1e+30", NUMBER_REAL},
        {"-inf", NUMBER_REAL},
        {"nan", NUMBER_REAL},
    };
    Number number;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert(parse_number(cases[i].text, &number));
        const ShortText text = number_text(number);
        cr_expect_eq(number.kind, cases[i].kind, "%s", cases[i].text);
        cr_expect_str_eq(text.text, cases[i].text);
    }
    cr_expect(parse_number("18446744073709551616", &number) && number.real == 0x1p64);
    cr_expect(parse_number(" +7 ", &number) && number.integer == 7);
    cr_expect_not(parse_number("0x10", &number) || parse_number("", &number) ||
                  parse_number("1 2", &number));
}

Test(number, order_is_exact_between_kinds)
{
    const Number ascending[] = {
        real_number(-INFINITY),
        real_number(-0x1.0000000000001p63),
        integer_number(INT64_MIN),
        integer_number(INT64_MIN + 1),
        real_number(-0.5),
        integer_number(0),
        real_number(0.5),
        real_number(0x1p60),
        integer_number(BIT(60) + 1),
        integer_number(INT64_MAX),
        real_number(0x1p63),
        unsigned_number((uint64_t)INT64_MAX + 2),
        unsigned_number(UINT64_MAX),
        real_number(0x1p64),
    };
    const Number nan = real_number(NAN);
    for (size_t i = 0; i < COUNT_OF(ascending); i++) {
        for (size_t j = 0; j < COUNT_OF(ascending); j++) {
            cr_expect_eq(number_less(ascending[i], ascending[j]), i < j, "%zu, %zu", i, j);
            cr_expect_eq(number_equal(ascending[i], ascending[j]), i == j, "%zu, %zu", i, j);
        }
        cr_expect_not(number_less(ascending[i], nan) || number_less(nan, ascending[i]) ||
                      number_equal(nan, ascending[i]));
    }
    cr_expect(number_equal(real_number(-0.0), integer_number(0)));
}

Test(number, integers_are_subtracted_before_rounding)
{
    cr_expect_eq(number_distance(integer_number(BIT(60) + 1), integer_number(BIT(60) + 100)), 99);
    cr_expect_eq(number_distance(integer_number(INT64_MAX), integer_number(INT64_MIN)), 0x1p64);
    cr_expect_eq(
        number_distance(unsigned_number((uint64_t)INT64_MAX + 1), integer_number(INT64_MAX)), 1);
    cr_expect_eq(number_distance(unsigned_number(UINT64_MAX), integer_number(-1)), 0x1p64);
}

// fp32 counts in steps of 2^37 there. Through a double, the 1 would be lost and leave a tie.
Test(number, a_long_integer_is_rounded_to_a_float_once)
{
    const int64_t above_tie = BIT(60) + BIT(36) + 1;
    cr_expect_eq(number_round(integer_number(above_tie), DTYPE_FP32).real, 0x1p60 + 0x1p37);
    cr_expect_eq(number_round(integer_number(-above_tie), DTYPE_FP32).real, -0x1p60 - 0x1p37);
    cr_expect_eq(number_round(integer_number(above_tie - 1), DTYPE_FP32).real, 0x1p60);
    cr_expect_eq(number_cast(integer_number(BIT(60) + 1), DTYPE_FP32, ROUND_CEIL, false, NULL).real,
                 0x1p60 + 0x1p37);
    cr_expect_eq(
        number_cast(integer_number(BIT(60) - 1), DTYPE_BF16, ROUND_TRUNC, false, NULL).real,
        0x1p60 - 0x1p52);
    cr_expect_eq(number_round(integer_number(INT64_MIN), DTYPE_FP32).real, -0x1p63);
}

Test(number, casts_between_integers_keep_low_bits_or_clamp)
{
    const Number big = integer_number(BIT(60) + 5);
    bool wrapped = false;
    cr_expect_eq(number_cast(big, DTYPE_INT64, ROUND_RINT, false, &wrapped).integer, BIT(60) + 5);
    cr_expect_eq(number_cast(big, DTYPE_INT32, ROUND_RINT, true, &wrapped).integer, INT32_MAX);
    cr_expect_not(wrapped);
    cr_expect_eq(number_cast(big, DTYPE_INT32, ROUND_RINT, false, &wrapped).integer, 5);
    cr_expect(wrapped);
    cr_expect_eq(number_round(real_number(1e30), DTYPE_INT64).integer, INT64_MAX);
    cr_expect(number_fits(integer_number(INT64_MAX), DTYPE_INT64));
    cr_expect_not(number_fits(real_number(0x1p63), DTYPE_INT64));
    cr_expect_not(number_fits(integer_number(BIT(24) + 1), DTYPE_FP32));
}

Test(number, casts_to_unsigned_integers_and_bool)
{
    static const struct {
        const char *from;
        DType to;
        const char *plain, *saturated;
    } cases[] = {
        {"-1", DTYPE_UINT8, "255", "0"},
        {"300.7", DTYPE_UINT8, "44", "255"},
        {"-0.7", DTYPE_UINT8, "0", "0"},
        {"40000", DTYPE_INT16, "-25536", "32767"},
        {"70000", DTYPE_UINT16, "4464", "65535"},
        {"-2", DTYPE_UINT32, "4294967294", "0"},
        {"-2.5", DTYPE_UINT64, "18446744073709551614", "0"},
        {"1e19", DTYPE_UINT64, "10000000000000000000", "10000000000000000000"},
        {"2e19", DTYPE_UINT64, "1553255926290448384", "18446744073709551615"},
        {"18446744073709551615", DTYPE_INT64, "-1", "9223372036854775807"},
        {"18446744073709551615", DTYPE_FP16, "inf", "65504"},
        {"256", DTYPE_BOOL, "1", "1"},
        {"-0.25", DTYPE_BOOL, "1", "1"},
        {"nan", DTYPE_BOOL, "1", "1"},
        {"-0", DTYPE_BOOL, "0", "0"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        const Rounding rounding = dtype_is_float(cases[i / 2].to) ? ROUND_RINT : ROUND_TRUNC;
        Number number;
        uint8_t element[sizeof(uint64_t)];
        cr_assert(parse_number(cases[i / 2].from, &number));
        number_store(element, cases[i / 2].to,
                     number_cast(number, cases[i / 2].to, rounding, i % 2, NULL));
        const ShortText text = number_text(number_load(element, cases[i / 2].to));
        cr_expect_str_eq(text.text, i % 2 ? cases[i / 2].saturated : cases[i / 2].plain);
    }
    cr_expect_not(number_fits(integer_number(2), DTYPE_BOOL));
}

#include "base/tensor/numeric.h"

#include <criterion/criterion.h>
#include <float.h>
#include <stdlib.h>

enum { PATTERNS = 1 << 16 };

typedef struct {
    DType dtype;
    int fraction_bits, bias;
    uint16_t infinity, nan;
    uint16_t (*narrow)(float value);
} Format;

static const Format formats[] = {
    {DTYPE_FP16, 10, 15, 0x7C00, FP16_NAN_BITS, fp16_from_float},
    {DTYPE_BF16, 7, 127, 0x7F80, BF16_NAN_BITS, bf16_from_float},
};

// IEEE 754's formula for a pattern without its sign. Infinity's pattern gives the next power of 2.
static double decode(const Format *format, int bits)
{
    const int exponent = bits >> format->fraction_bits, unit = 1 << format->fraction_bits;
    return ldexp(bits % unit + (exponent ? unit : 0),
                 (exponent ? exponent : 1) - format->bias - format->fraction_bits);
}

static double value_of(const Format *format, int bits)
{
    return bits == format->infinity ? INFINITY : decode(format, bits);
}

Test(numeric, every_16_bit_pattern_widens_exactly)
{
    uint16_t *patterns = malloc(PATTERNS * sizeof *patterns);
    float *wide = malloc(PATTERNS * sizeof *wide);
    for (int bits = 0; bits < PATTERNS; bits++)
        patterns[bits] = (uint16_t)bits;
    for (const Format *format = formats; format < formats + 2; format++) {
        floats_load(wide, patterns, format->dtype, PATTERNS);
        int wrong = 0;
        for (int bits = 0; bits < PATTERNS; bits++) {
            const float single = (float)element_load(&patterns[bits], format->dtype);
            const float wanted = (float)value_of(format, bits & 0x7FFF) * (bits >> 15 ? -1.0F : 1);
            if ((bits & 0x7FFF) > format->infinity)
                wrong += !isnan(single) || !isnan(wide[bits]);
            else
                wrong += float_bits(single) != float_bits(wanted) ||
                         float_bits(wide[bits]) != float_bits(wanted);
        }
        cr_expect_eq(wrong, 0, "%s: %d wrong", dtype_names[format->dtype], wrong);
    }
    free(patterns);
    free(wide);
}

Test(numeric, narrowing_is_right_on_both_sides_of_every_tie)
{
    enum { COUNT = 16 + 8 }; // Each width of register gets a turn.
    for (const Format *format = formats; format < formats + 2; format++) {
        int wrong = 0;
        for (int low = 0; low < format->infinity; low++) {
            const float tie = (float)((decode(format, low) + decode(format, low + 1)) / 2);
            float values[COUNT] = {(float)decode(format, low), nextafterf(tie, 0), tie,
                                   nextafterf(tie, INFINITY)};
            const int wanted[4] = {low, low, low + low % 2, low + 1};
            for (int i = 4; i < COUNT; i++)
                values[i] = -values[i - 4];
            uint16_t bulk[COUNT];
            floats_store(bulk, format->dtype, values, COUNT);
            for (int i = 0; i < COUNT; i++) {
                const int bits = wanted[i % 4] | (i / 4 % 2) << 15;
                wrong += bulk[i] != bits || format->narrow(values[i]) != bits;
            }
        }
        cr_expect_eq(wrong, 0, "%s: %d wrong", dtype_names[format->dtype], wrong);
    }
}

Test(numeric, each_rounding_picks_the_right_neighbour)
{
    for (const Format *format = formats; format < formats + 2; format++) {
        int wrong = 0;
        for (int low = 0; low < format->infinity; low++) {
            const double tie = (decode(format, low) + decode(format, low + 1)) / 2;
            const int up[ROUND_COUNT][2] = {
                [ROUND_RINT] = {low % 2, low % 2},
                [ROUND_AWAY] = {1, 1},
                [ROUND_FLOOR] = {0, 1},
                [ROUND_CEIL] = {1, 0},
                [ROUND_TRUNC] = {0, 0},
                [ROUND_ODD] = {!(low % 2), !(low % 2)},
            };
            for (Rounding mode = 0; mode < ROUND_COUNT; mode++)
                for (int negative = 0; negative < 2; negative++) {
                    const double sign = negative ? -1 : 1;
                    wrong += value_cast(sign * tie, format->dtype, mode, false, NULL) !=
                             sign * value_of(format, low + up[mode][negative]);
                }
        }
        cr_expect_eq(wrong, 0, "%s: %d wrong", dtype_names[format->dtype], wrong);
    }
}

Test(numeric, every_fp32_narrows_alike_in_bulk_and_alone)
{
    const uint32_t step = getenv("CUBESIM_FULL") ? 1 : 4099;
    for (const Format *format = formats; format < formats + 2; format++) {
        int wrong = 0;
        for (uint64_t first = 0; first <= UINT32_MAX; first += 256ULL * step) {
            float values[256];
            uint16_t bulk[256];
            for (uint32_t i = 0; i < 256; i++)
                values[i] = float_from_bits((uint32_t)first + i * step);
            floats_store(bulk, format->dtype, values, 256);
            for (int i = 0; i < 256; i++)
                wrong += bulk[i] != (isnan(values[i]) ? format->nan : format->narrow(values[i]));
        }
        cr_expect_eq(wrong, 0, "%s: %d wrong", dtype_names[format->dtype], wrong);
    }
}

Test(numeric, casts_to_integers_round_then_clamp_or_wrap)
{
    static const struct {
        double value, result;
        DType to;
        Rounding rounding;
        bool saturate, wraps;
    } cases[] = {
        {2.5, 2, DTYPE_INT8, ROUND_RINT, false, false},
        {3.5, 4, DTYPE_INT8, ROUND_RINT, false, false},
        {-2.5, -3, DTYPE_INT8, ROUND_AWAY, false, false},
        {-2.1, -3, DTYPE_INT8, ROUND_FLOOR, false, false},
        {2.1, 3, DTYPE_INT8, ROUND_CEIL, false, false},
        {-128.9, -128, DTYPE_INT8, ROUND_TRUNC, false, false},
        {127.5, -128, DTYPE_INT8, ROUND_RINT, false, true},
        {300, 44, DTYPE_INT8, ROUND_TRUNC, false, true},
        {-129, 127, DTYPE_INT8, ROUND_TRUNC, false, true},
        {300, 127, DTYPE_INT8, ROUND_TRUNC, true, false},
        {-INFINITY, -128, DTYPE_INT8, ROUND_TRUNC, true, false},
        {INFINITY, 0, DTYPE_INT32, ROUND_TRUNC, false, true},
        {NAN, 0, DTYPE_INT32, ROUND_TRUNC, false, true},
        {NAN, 0, DTYPE_INT32, ROUND_TRUNC, true, false},
        {0x1p31, INT32_MIN, DTYPE_INT32, ROUND_TRUNC, false, true},
        {0x1p31, INT32_MAX, DTYPE_INT32, ROUND_TRUNC, true, false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        bool wrapped = false;
        const double result =
            value_cast(cases[i].value, cases[i].to, cases[i].rounding, cases[i].saturate, &wrapped);
        cr_expect(result == cases[i].result && wrapped == cases[i].wraps, "case %zu: %g", i,
                  result);
    }
}

Test(numeric, floats_saturate_only_when_asked)
{
    cr_expect(isinf(value_cast(65520, DTYPE_FP16, ROUND_RINT, false, NULL)));
    cr_expect_eq(value_cast(65520, DTYPE_FP16, ROUND_RINT, true, NULL), 65504);
    cr_expect_eq(value_cast(-INFINITY, DTYPE_FP16, ROUND_RINT, true, NULL), -65504);
    cr_expect(isnan(value_cast(NAN, DTYPE_FP16, ROUND_RINT, true, NULL)));
}

Test(numeric, a_double_is_rounded_once)
{
    // Through fp32 this would become the tie 1 + 2^-11, and then 1.
    cr_expect_eq(value_round(1 + 0x1p-11 + 0x1p-40, DTYPE_FP16), 1 + 0x1p-10);
    cr_expect_eq(value_round(0x1p25 + 0x1p17 + 1, DTYPE_BF16), 0x1p25 + 0x1p18);
}

Test(numeric, max_and_min_define_nan_and_signed_zeros)
{
    const float odd_nan = float_from_bits(0xFFC12345U);
    cr_expect_eq(float_bits(float_max(1, odd_nan)), FP32_NAN_BITS);
    cr_expect_eq(float_bits(float_min(odd_nan, 1)), FP32_NAN_BITS);
    cr_expect(!signbit(float_max(-0.0F, 0.0F)) && !signbit(float_max(0.0F, -0.0F)));
    cr_expect(signbit(float_min(-0.0F, 0.0F)) && signbit(float_min(0.0F, -0.0F)));
    cr_expect(float_max(-3, 2) == 2 && float_min(-3, 2) == -3);
}

Test(numeric, exp_and_ln_are_within_one_last_place)
{
    for (int i = -800; i <= 800; i++) {
        const float x = (float)i / 10, y = float_exp(x);
        cr_assert_leq(fabs(y - exp((double)x)), FLT_EPSILON * exp((double)x));
        cr_assert_leq(fabs(float_ln(y) - log((double)y)), FLT_EPSILON * fabs(log((double)y)));
    }
    cr_expect_eq(float_exp(-INFINITY), 0);
    cr_expect_eq(float_bits(float_ln(-1)), FP32_NAN_BITS);
}

Test(numeric, sums_fold_halves)
{
    // ((v0 + v3) + v2) + (v1 + v4). From left to right, both ones would be lost.
    float values[] = {0x1p24F, 1, 1, -0x1p24F, 4};
    cr_expect_eq(floats_sum(values, 5), 6);
}

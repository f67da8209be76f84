// Each formula on floats against the C library in double precision. Its bound and its length are
// read from docs/numerics.md. CUBESIM_FULL tries more points, and CUBESIM_VERBOSE prints the
// errors.
#include "base/file.h"
#include "tests/frontend/formulas/samples.h"

#include <float.h>
#include <stdio.h>

static double sign(double x)
{
    return (x > 0) - (x < 0);
}

static double reciprocal(double x)
{
    return 1 / x;
}

// These two follow Python's definitions, as PyTorch does.
static double python_remainder(double a, double b)
{
    const double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? (float)(rest + b) : rest;
}

static double python_floor_div(double a, double b)
{
    if (b == 0)
        return a / b;
    const double rest = fmod(a, b);
    return copysign(rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0)), a / b);
}

typedef enum { NO_LIMIT, ANGLE_LIMIT, QUOTIENT_LIMIT } Limit;

typedef struct {
    const char *name;
    double (*of_one)(double);
    double (*of_two)(double, double);
    double reach; // Its interesting arguments lie within this of 0.
    Limit limit;
} Function;

// clang-format off
static const Function functions[] = {
    {"round", rint, .reach = 1e3}, {"floor", floor, .reach = 1e3}, {"ceil", ceil, .reach = 1e3},
    {"trunc", trunc, .reach = 1e3}, {"sign", sign, .reach = 1}, {"copysign", NULL, copysign, .reach = 1},
    {"reciprocal", reciprocal, .reach = 10},
    {"floor_div", NULL, python_floor_div, .reach = 1e3},
    {"remainder", NULL, python_remainder, 1e6, QUOTIENT_LIMIT}, {"fmod", NULL, fmod, 1e6, QUOTIENT_LIMIT},
    {"pow", NULL, pow, .reach = 30}, {"cbrt", cbrt, .reach = 10}, {"hypot", NULL, hypot, .reach = 10},
    {"exp2", exp2, .reach = 155}, {"expm1", expm1, .reach = 90}, {"log2", log2, .reach = 10},
    {"log10", log10, .reach = 10}, {"log1p", log1p, .reach = 10},
    {"sin", sin, NULL, 65504, ANGLE_LIMIT}, {"cos", cos, NULL, 65504, ANGLE_LIMIT},
    {"tan", tan, NULL, 65504, ANGLE_LIMIT}, {"asin", asin, .reach = 1}, {"acos", acos, .reach = 1},
    {"atan", atan, .reach = 10}, {"atan2", NULL, atan2, .reach = 10},
    {"sinh", sinh, .reach = 90}, {"cosh", cosh, .reach = 90}, {"tanh", tanh, .reach = 12},
    {"asinh", asinh, .reach = 10}, {"acosh", acosh, .reach = 10}, {"atanh", atanh, .reach = 1},
    {"erf", erf, .reach = 5}, {"erfc", erfc, .reach = 11},
};
// clang-format on

static const double specials[] = {
    0,           FLT_TRUE_MIN, FLT_MIN,    1e-20, 0.1,  0.5,     1 - 0x1p-24, 1,
    1 + 0x1p-23, 1.5,          2,          2.5,   3,    4,       10,          89,
    65504,       0x1p24,       0x1p24 - 1, 1e10,  1e30, FLT_MAX, INFINITY,    NAN};

static double exact(const Function *function, const Sample *at)
{
    return function->of_one ? function->of_one(at->a) : function->of_two(at->a, at->b);
}

static bool may_give_up(const Function *function, const Sample *at)
{
    return function->limit == ANGLE_LIMIT
               ? fabs(at->a) > 0x1p24
               : function->limit == QUOTIENT_LIMIT && fabs(at->a / at->b) > 0x1p44;
}

// A NaN must meet a NaN, and a result have the right sign even if it is 0. An infinity counts as
// the next number after the largest.
static double error_in_last_places(double actual, double wanted, DType dtype)
{
    const DTypeInfo *format = dtype_info(dtype);
    if (isnan(actual) || isnan(wanted))
        return isnan(actual) && isnan(wanted) ? 0 : INFINITY;
    if (!signbit(actual) != !signbit(wanted) || (isinf(wanted) && !isinf(actual)) ||
        (wanted == 0 && actual != 0))
        return INFINITY;
    const double top = ldexp(1, ilogb(format->largest) + 1), bounded = fmin(fabs(wanted), top);
    const int exponent =
        ilogb(fmax(fmin(bounded, format->largest), ldexp(1, format->min_exponent)));
    return ldexp(fabs(fmin(fabs(actual), top) - bounded), format->fraction_bits - exponent);
}

static ShortText call_of(const Function *function)
{
    return short_printf(function->of_one ? "%s(a)" : "%s(a, b)", function->name);
}

static void add_specials(Samples *samples)
{
    for (size_t i = 0; i < 2 * COUNT_OF(specials); i++)
        for (size_t j = 0; j < 2 * COUNT_OF(specials); j++)
            samples_add(samples, specials[i / 2] * (i % 2 ? -1 : 1),
                        specials[j / 2] * (j % 2 ? -1 : 1));
}

// Any bits, numbers of every size within reach, and the points where the formula is at its worst.
static void add_random(Samples *samples, const Function *function, int64_t rounds)
{
    const double reach = function->reach;
    for (int64_t i = 0; i < rounds; i++) {
        const double any = float_from_bits(random_bits(samples));
        const double plain = random_between(samples, -reach, reach);
        const double near = random_between(samples, -2, 2);
        const double shrink = exp2(random_between(samples, -20, 0));
        samples_add(samples, any, float_from_bits(random_bits(samples)));
        samples_add(samples, plain, random_between(samples, -reach, reach) * shrink);
        samples_add(samples, near, rint(plain));
        if (function->limit == ANGLE_LIMIT)
            samples_add(samples, (double)(i % 41702) * M_PI_2, 0);
        else if (function->of_two == pow)
            samples_add(samples, fabs(near), random_between(samples, -150, 128) / log2(fabs(near)));
        else if (function->of_two)
            samples_add(samples, (float)near * rint(plain), near);
        else
            samples_add(samples, i % 2 ? plain * shrink : 1 + near * shrink, 0);
    }
}

static double largest_error(const Function *function, const Samples *samples, double bound)
{
    double largest = 0;
    const Sample *worst = samples->list.items;
    VEC_EACH (at, &samples->list) {
        if (isnan(at->result) && may_give_up(function, at))
            continue;
        const double error = error_in_last_places(at->result, exact(function, at), samples->dtype);
        worst = error > largest ? at : worst;
        largest = fmax(largest, error);
    }
    cr_expect(largest <= bound, "%s(%.9g, %.9g) in %s is %.9g, not %.9g: %.2f last places",
              function->name, worst->a, worst->b, dtype_names[samples->dtype], worst->result,
              exact(function, worst), largest);
    return largest;
}

Test(floats, formulas_are_as_long_and_as_exact_as_the_manual_says)
{
    Text page = {0};
    cr_assert(file_read_text(SOURCE_DIR "/docs/numerics.md", "page", MIB, &page, &(Diag){0}));
    for (const Function *function = functions; function < functions + COUNT_OF(functions);
         function++) {
        Samples samples = {.dtype = DTYPE_FP32};
        add_specials(&samples);
        add_random(&samples, function, getenv("CUBESIM_FULL") ? 1 << 18 : 1 << 11);
        samples_evaluate(&samples, call_of(function).text);
        const ShortText start =
            short_printf("| `%s` | %d | ", function->name, (int)samples.instructions);
        const char *row = strstr(page.items, start.text);
        cr_expect_not_null(row, "docs/numerics.md has no row %s", start.text);
        const double error =
            largest_error(function, &samples, row ? strtod(row + strlen(start.text), NULL) : 8);
        if (getenv("CUBESIM_VERBOSE"))
            fprintf(stderr, "%s%.3f |\n", start.text, error);
        VEC_FREE(&samples.list);
    }
    VEC_FREE(&page);
}

// Only a result within a few places of fp32 of a tie can round the other way.
Test(floats, narrow_floats_are_rounded_once)
{
    for (const Function *function = functions; function < functions + COUNT_OF(functions);
         function++)
        for (DType dtype = DTYPE_FP16; dtype <= DTYPE_BF16; dtype++) {
            Samples samples = {.dtype = dtype};
            add_specials(&samples);
            add_random(&samples, function, 200);
            samples_evaluate(&samples, call_of(function).text);
            largest_error(function, &samples, 0.501);
            VEC_FREE(&samples.list);
        }
}

// `--check` would blame it on the kernel's line.
Test(floats, a_finite_result_meets_no_nan_or_infinity_on_the_way)
{
    for (const Function *function = functions; function < functions + COUNT_OF(functions);
         function++) {
        Samples all = {.dtype = DTYPE_FP32}, tame = all;
        add_specials(&all);
        VEC_EACH (at, &all.list)
            if (isfinite(at->a) && isfinite(at->b) && !may_give_up(function, at) &&
                fabs(exact(function, at)) <= FLT_MAX)
                VEC_PUSH(&tame.list, *at);
        samples_evaluate(&tame, call_of(function).text);
        cr_expect_not(tame.met_non_finite, "%s", function->name);
        VEC_FREE(&all.list);
        VEC_FREE(&tame.list);
    }
}

static ShortText lua_number(double x)
{
    if (isnan(x))
        return (ShortText){"0 / 0"};
    return isinf(x) ? short_printf("%d / 0", x > 0 ? 1 : -1) : short_printf("%a", x);
}

// The builder works out the steps on a number itself, and drops those that it then does not need.
Test(floats, a_number_gives_the_bits_that_a_tensor_of_it_would)
{
    static const double numbers[] = {0, -0.0, 0.1, -7, 4, 2.5, 1e-40, 1e30, -INFINITY, NAN};
    for (const Function *function = functions; function < functions + COUNT_OF(functions);
         function++)
        for (size_t i = 0; function->of_two && i < 2 * COUNT_OF(numbers); i++) {
            const double number = numbers[i / 2];
            Samples samples = {.dtype = DTYPE_FP32};
            for (size_t j = 0; j < 2 * COUNT_OF(specials); j++)
                samples_add(&samples, specials[j / 2] * (j % 2 ? -1 : 1), number);
            char *bits_differ = mem_printf(
                i % 2 ? "ne(bitcast(%s(a, %s) * 1, 'int32'), bitcast(%s(a, b) * 1, 'int32'))"
                      : "ne(bitcast(%s(%s, a) * 1, 'int32'), bitcast(%s(b, a) * 1, 'int32'))",
                function->name, lua_number(number).text, function->name);
            samples_evaluate(&samples, bits_differ);
            VEC_EACH (at, &samples.list)
                cr_assert_eq(at->result, 0, "%s at %g", bits_differ, at->a);
            free(bits_differ);
            VEC_FREE(&samples.list);
        }
}

Test(floats, classes_are_flags)
{
    Samples samples = {.dtype = DTYPE_FP32};
    add_specials(&samples);
    samples_evaluate(&samples, "isnan(a) + 2 * isfinite(a) + 4 * signbit(a) + 8 * logical_not(a) + "
                               "16 * logical_and(a, b)");
    VEC_EACH (at, &samples.list) {
        const int wanted = (isnan(at->a) ? 1 : 0) + (isfinite(at->a) ? 2 : 0) +
                           (signbit(at->a) && !isnan(at->a) ? 4 : 0) + (at->a == 0 ? 8 : 0) +
                           (at->a != 0 && at->b != 0 ? 16 : 0);
        cr_assert_eq(at->result, wanted, "%g and %g", at->a, at->b);
    }
    VEC_FREE(&samples.list);
}

// A kernel may well take a floor of these, or compare them for equality.
Test(floats, whole_answers_are_exact)
{
    static const char *const identities[] = {"cbrt(b * b * b) - b",
                                             "hypot(3 * b, 4 * b) - 5 * b",
                                             "pow(b, 0 * a + 2) - b * b",
                                             "pow(2, a) - exp2(a)",
                                             "exp2(a) * exp2(-a) - 1",
                                             "pow(-1, a) - (1 - a % 2 * 2)",
                                             "cos(0 * a) - 1",
                                             "cosh(0 * a) - 1",
                                             "erfc(0 * a) - 1"};
    Samples samples = {.dtype = DTYPE_FP32};
    for (int32_t n = -126; n <= 126; n++)
        samples_add(&samples, n, abs(n));
    for (size_t i = 0; i < COUNT_OF(identities); i++) {
        samples_evaluate(&samples, identities[i]);
        int32_t misses = 0;
        VEC_EACH (at, &samples.list)
            misses += at->result != 0;
        cr_expect_eq(misses, 0, "%s is not 0 at %d points", identities[i], misses);
    }
    VEC_FREE(&samples.list);
}

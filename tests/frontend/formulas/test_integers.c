// Each op on integers against C's arithmetic on 64 bits.
#include "frontend/graph/ops.h"
#include "tests/frontend/formulas/samples.h"

typedef int64_t Rule(int64_t a, int64_t b, int64_t width);

static int64_t floor_quotient(int64_t a, int64_t b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : llabs(a);
}

static uint64_t wrapped_power(uint64_t x, int64_t n)
{
    return n ? wrapped_power(x * x, n / 2) * (n % 2 ? x : 1) : 1;
}

static int64_t power(int64_t x, int64_t n)
{
    return n < 0 && llabs(x) != 1 ? 0 : (int64_t)wrapped_power((uint64_t)x, llabs(n));
}

#define RULE(name, expression)                               \
    static int64_t name(int64_t a, int64_t b, int64_t width) \
    {                                                        \
        (void)a, (void)b, (void)width;                       \
        return expression;                                   \
    }

RULE(want_floor_div, floor_quotient(a, b))
RULE(want_ceil_div, -floor_quotient(-a, b))
RULE(want_remainder, a - floor_quotient(a, b) * b)
RULE(want_gcd, common_divisor(a, b))
RULE(want_pow, power(a, b))
RULE(want_and, (a & b))
RULE(want_or, a | b)
RULE(want_xor, a ^ b)
RULE(want_not, width == 1 ? !a : ~a)
RULE(want_left, b < 0 || b >= width ? 0 : (int64_t)((uint64_t)a << b))
RULE(want_right, a >> (b < 0 || b >= width ? width : b))
RULE(want_sign, (a > 0) - (a < 0))
RULE(want_signbit, a < 0)
RULE(want_itself, a)
RULE(want_magnitude, llabs(a))
RULE(want_less, a < b)
RULE(want_zero, a == 0)
RULE(want_both, a &&b)
RULE(want_multiply_add, (a * b) + a)
RULE(want_tens, (int64_t)rint((double)a / 10) * 10)

typedef struct {
    const char *op, *expression; // The op's row says which dtypes to try.
    Rule *rule;
    bool divides;
} Case;

static const Case cases[] = {
    {"floor_div", "a // b", want_floor_div, true},
    {"ceil_div", "ceil_div(a, b)", want_ceil_div, true},
    {"remainder", "a % b", want_remainder, true},
    {"gcd", "gcd(a, b)", want_gcd, false},
    {"pow", "a ^ b", want_pow, false},
    {"bitwise_and", "a & b", want_and, false},
    {"bitwise_or", "a | b", want_or, false},
    {"bitwise_xor", "a ~ b", want_xor, false},
    {"bitwise_not", "~a", want_not, false},
    {"shift_left", "a << b", want_left, false},
    {"shift_right", "a >> b", want_right, false},
    {"sign", "sign(a)", want_sign, false},
    {"signbit", "signbit(a)", want_signbit, false},
    {"floor", "floor(ceil(trunc(round(a, {decimals = 2}))))", want_itself, false},
    {"round", "round(a, {decimals = -1})", want_tens, false},
    {"abs", "abs(a)", want_magnitude, false},
    {"lt", "lt(a, b)", want_less, false},
    {"logical_not", "logical_not(a)", want_zero, false},
    {"logical_and", "logical_and(a, b)", want_both, false},
    {"multiply_add", "multiply_add(a, b, a)", want_multiply_add, false},
};

static double wrapped(int64_t value, DType dtype)
{
    return number_real(integer_wrap((uint64_t)value, dtype));
}

static double random_integer(Samples *samples)
{
    const uint32_t shift = random_bits(samples) % 32;
    return wrapped((int32_t)random_bits(samples) >> shift, samples->dtype);
}

static void add_pairs(Samples *samples)
{
    const DTypeInfo *info = dtype_info(samples->dtype);
    const double low = (double)info->lowest, high = (double)info->highest;
    const double edges[] = {low, low + 1, -17, -2, -1, 0, 1, 2, 3, 15, 16, 31, 32, high - 1, high};
    for (size_t i = 0; i < COUNT_OF(edges) * COUNT_OF(edges); i++)
        samples_add(samples, edges[i / COUNT_OF(edges)], edges[i % COUNT_OF(edges)]);
    for (int32_t i = 0; i < 3000; i++) {
        const double a = random_integer(samples), b = random_integer(samples);
        samples_add(samples, a, b);
    }
    const bool tries_all = info->bytes == 1 && getenv("CUBESIM_FULL");
    for (int64_t pair = 0; tries_all && pair <= UINT16_MAX; pair++)
        samples_add(samples, wrapped(pair >> 8, samples->dtype), wrapped(pair, samples->dtype));
    // Neighbours among the Pell numbers, and their sums, take Euclid's algorithm longest.
    for (int64_t small = 1, large = 2; (double)large <= high;) {
        const int64_t next = 2 * large + small;
        samples_add(samples, (double)small, (double)large);
        samples_add(samples, (double)large, (double)(large + small));
        small = large;
        large = next;
    }
}

// `b` is the second operand for every sample, or NULL to use each one's own.
static void expect_rule(const Case *tried, Samples *samples, const int64_t *b)
{
    const DType dtype = samples->dtype;
    const ShortText expression =
        b ? short_printf("(function(b) return %s end)(%d)", tried->expression, (int)*b)
          : short_printf("%s", tried->expression);
    samples_evaluate(samples, expression.text);
    VEC_EACH (at, &samples->list) {
        const int64_t second = b ? *b : (int64_t)at->b;
        if (tried->divides && second == 0)
            continue;
        const int64_t width = dtype == DTYPE_BOOL ? 1 : 8 * dtype_bytes(dtype);
        const double wanted = wrapped(tried->rule((int64_t)at->a, second, width), dtype);
        if (at->result != wanted)
            cr_assert_fail("%s of %s %.0f and %.0f is %.0f, not %.0f", expression.text,
                           dtype_names[dtype], at->a, (double)second, at->result, wanted);
    }
}

Test(integers, ops_are_exact_over_the_whole_dtype)
{
    static const int64_t numbers[] = {0, 1, 3, 12, 100, -1, -7};
    for (const Case *tried = cases; tried < cases + COUNT_OF(cases); tried++)
        for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++) {
            const OpInfo *op = op_find(tried->op);
            if (dtype_is_float(dtype) || dtype_bytes(dtype) > 4 || !set_has(op->dtypes, dtype))
                continue;
            Samples samples = {.dtype = dtype};
            add_pairs(&samples);
            expect_rule(tried, &samples, NULL);
            samples.list.count = 400;
            for (size_t i = 0; op->params[1].type == ARG_OPERAND && i < COUNT_OF(numbers); i++)
                if (number_fits(integer_number(numbers[i]), dtype))
                    expect_rule(tried, &samples, &numbers[i]);
            VEC_FREE(&samples.list);
        }
}

Test(integers, a_shift_by_a_number_is_one_instruction)
{
    Samples samples = {.dtype = DTYPE_INT16};
    samples_add(&samples, -3, 0);
    samples_evaluate(&samples, "(a << 14) >> 2");
    cr_expect_eq(samples.list.items[0].result, 0x1000);
    cr_expect_eq(samples.instructions, 2);
    VEC_FREE(&samples.list);
}

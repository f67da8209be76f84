#include "base/tensor/number.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

Number number_as_integer(Number number)
{
    if (number.kind != NUMBER_REAL)
        return number;
    const double real = number.real;
    if (real != trunc(real) || real < -0x1p63 || real >= 0x1p64)
        return number;
    return real < 0 ? integer_number((int64_t)real) : unsigned_number((uint64_t)real);
}

bool number_equal(Number a, Number b)
{
    if (a.kind == NUMBER_REAL && b.kind == NUMBER_REAL)
        return a.real == b.real;
    a = number_as_integer(a);
    b = number_as_integer(b);
    return a.kind == b.kind && a.bits == b.bits;
}

bool number_less(Number a, Number b)
{
    if (a.kind == NUMBER_REAL && b.kind == NUMBER_REAL)
        return a.real < b.real;
    a = number_as_integer(a);
    b = number_as_integer(b);
    if (a.kind != NUMBER_REAL && b.kind != NUMBER_REAL) {
        if (a.kind != b.kind)
            return b.kind == NUMBER_UNSIGNED;
        return a.kind == NUMBER_UNSIGNED ? a.bits < b.bits : a.integer < b.integer;
    }
    // The real is a fraction or lies beyond every integer. Rounding the integer can only make the
    // two meet at 2^64, where the real is the greater.
    return b.kind == NUMBER_REAL ? number_real(a) <= b.real : a.real < number_real(b);
}

double number_distance(Number a, Number b)
{
    // Two integers of unlike kinds may lie more than 2^64 apart, but only if one is negative.
    const bool far_apart = a.kind != b.kind && (number_real(a) < 0 || number_real(b) < 0);
    if (a.kind == NUMBER_REAL || b.kind == NUMBER_REAL || far_apart)
        return fabs(number_real(a) - number_real(b));
    return (double)(number_less(a, b) ? b.bits - a.bits : a.bits - b.bits);
}

ShortText number_text(Number number)
{
    if (number.kind == NUMBER_REAL)
        return real_text(number.real);
    return number.kind == NUMBER_INTEGER ? short_printf("%" PRId64, number.integer)
                                         : short_printf("%" PRIu64, number.bits);
}

ShortText number_message_text(Number number)
{
    if (number.kind != NUMBER_REAL)
        return number_text(number);
    return isnan(number.real) ? (ShortText){"NaN"} : short_printf("%.10g", number.real);
}

bool parse_number(const char *text, Number *number)
{
    double real = 0;
    if (!parse_real(text, &real))
        return false;
    *number = real_number(real);
    if (strpbrk(text, ".eEnN") || (real == 0 && signbit(real)))
        return true;
    errno = 0;
    const Number whole = real < 0 ? integer_number(strtoll(text, NULL, 10))
                                  : unsigned_number(strtoull(text, NULL, 10));
    if (errno == 0)
        *number = whole;
    return true;
}

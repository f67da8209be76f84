// One element's value, of any dtype, held exactly. A double alone would lose the low bits of an
// integer beyond 2^53. numeric.h loads, stores and casts numbers.
#pragma once

#include "base/text.h"

typedef enum {
    NUMBER_REAL,
    NUMBER_INTEGER,
    NUMBER_UNSIGNED, // an integer above INT64_MAX
} NumberKind;

// Zero-initialised, it is 0. It has padding, so compare it with number_equal and not by its bytes.
typedef struct {
    union {
        double real;
        int64_t integer;
        uint64_t bits; // of either, and the value of NUMBER_UNSIGNED
    };
    NumberKind kind;
} Number;

static inline Number real_number(double value)
{
    return (Number){.real = value, .kind = NUMBER_REAL};
}

static inline Number integer_number(int64_t value)
{
    return (Number){.integer = value, .kind = NUMBER_INTEGER};
}

static inline Number unsigned_number(uint64_t value)
{
    return (Number){.bits = value, .kind = value > INT64_MAX ? NUMBER_UNSIGNED : NUMBER_INTEGER};
}

// The nearest double.
static inline double number_real(Number number)
{
    if (number.kind == NUMBER_REAL)
        return number.real;
    return number.kind == NUMBER_INTEGER ? (double)number.integer : (double)number.bits;
}

// The same value as an integer if it is whole and in -2^63..2^64 - 1, and otherwise unchanged.
Number number_as_integer(Number number);

// Both are exact, whatever the kinds. As in C, a NaN makes them false and -0 equals 0.
bool number_equal(Number a, Number b);
bool number_less(Number a, Number b);

// |a - b|. Two integers are subtracted before anything is rounded.
double number_distance(Number a, Number b);

// An integer has all its digits, and a real the fewest that read back as it.
ShortText number_text(Number number);

// For a message: a real gets ten digits, which tell any two fp32 values apart.
ShortText number_message_text(Number number);

// Digits alone give an integer, if 64 bits hold it. Anything else that parse_real takes, and -0,
// gives a real.
bool parse_number(const char *text, Number *number);

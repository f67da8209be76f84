// These helpers do integer arithmetic on sizes and cycles.
#pragma once

#include <stdint.h>

enum { KIB = 1024, MIB = 1024 * KIB, GIB = 1024 * MIB };

// This index names nothing.
#define NO_INDEX UINT32_MAX

static inline int64_t min_i64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t clamp_i64(int64_t value, int64_t low, int64_t high)
{
    return max_i64(low, min_i64(value, high));
}

// Returns -1, 0 or 1, as qsort wants.
static inline int32_t compare_i64(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

// The three below take value >= 0 and unit > 0.
static inline int64_t ceil_div(int64_t value, int64_t unit)
{
    return value / unit + (value % unit != 0);
}

static inline int64_t round_up(int64_t value, int64_t unit)
{
    return ceil_div(value, unit) * unit;
}

static inline int64_t round_down(int64_t value, int64_t unit)
{
    return value - value % unit;
}

// These two are for users' sizes. Both stick at INT64_MAX, which then fails any limit.
static inline int64_t mul_saturating(int64_t a, int64_t b)
{
    int64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static inline int64_t add_saturating(int64_t a, int64_t b)
{
    int64_t sum = 0;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

static inline int64_t gcd_i64(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

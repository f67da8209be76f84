// The bulk rule is PyPTO's, and lets a small share of elements be wrong. It cannot see NaN or a
// missing update of a large cache, so the strict rule bounds every written element as well, and
// demands that all the others are untouched.
#include "base/tensor/acceptance.h"

#include "base/arith.h"
#include "base/tensor/numeric.h"
#include "base/tensor/robust_scale.h"
#include "base/tensor/tensor_order.h"

#include <inttypes.h>

enum { VANISHED_BUDGET = 1000, CHUNK_ELEMENTS = 512 };
static const double vanishing_magnitude = 1e-6;

// The ways in which one element can be wrong, a bit each.
typedef enum {
    FLAW_BEYOND_EPS = 1 << 0,
    FLAW_VANISHED = 1 << 1,
    FLAW_BEYOND_TOLERANCE = 1 << 2,
    FLAW_NOT_FINITE = 1 << 3,
    FLAW_BOTH_NAN = 1 << 4,
    FLAW_BOTH_INFINITE = 1 << 5,
    FLAW_CLOBBERED = 1 << 6,
} Flaw;

// Consecutive elements of one row. The doubles give magnitudes; 64-bit integers are subtracted from
// their bytes.
typedef struct {
    uint8_t bytes[CHUNK_ELEMENTS * sizeof(int64_t)];
    double values[CHUNK_ELEMENTS];
} Chunk;

// What the rules make of one element.
typedef struct {
    uint32_t flaws;
    double error, allowed;
} Finding;

typedef struct {
    const AcceptanceInput *input;
    DType dtype;
    int64_t rows, cols;
    uint8_t *written;     // by row
    uint32_t fatal_flaws; // those of the rules that failed
    double worst_share, worst_error;
    Acceptance result;
} Judge;

Tolerance tolerance_default(DType dtype)
{
    static const Tolerance of_floats[DTYPE_COUNT] = {
        [DTYPE_FP16] = {.eps = 0.002, .tol = 0.004},
        [DTYPE_BF16] = {.eps = 0.008, .tol = 0.03},
        [DTYPE_FP32] = {.eps = 1e-4, .tol = 1e-3},
    };
    if (dtype_is_float(dtype))
        return of_floats[dtype];
    const bool quantises = dtype_is_quantised(dtype);
    return (Tolerance){.elementwise = true, .only_where_rounded = quantises, .atol = quantises};
}

// A NULL tensor holds zeros.
static void read_bytes(const HostTensor *tensor, int64_t first, int64_t count, Chunk *chunk)
{
    if (tensor)
        tensor_read_elements(tensor, first, count, chunk->bytes);
    else
        memset(chunk->bytes, 0, (size_t)count * sizeof(int64_t));
}

static bool same_bytes(const Chunk *a, const Chunk *b, DType dtype, int64_t count)
{
    return memcmp(a->bytes, b->bytes, (size_t)(count * dtype_bytes(dtype))) == 0;
}

static void decode_values(Chunk *chunk, DType dtype, int64_t count)
{
    if (dtype_is_float(dtype)) {
        float floats[CHUNK_ELEMENTS];
        floats_load(floats, chunk->bytes, dtype, (size_t)count);
        for (int64_t i = 0; i < count; i++)
            chunk->values[i] = floats[i];
    } else {
        for (int64_t i = 0; i < count; i++)
            chunk->values[i] = element_load(chunk->bytes + i * dtype_bytes(dtype), dtype);
    }
}

static Number number_in(const Chunk *chunk, DType dtype, int64_t i)
{
    return number_load(chunk->bytes + i * dtype_bytes(dtype), dtype);
}

// |a - b|. Two NaNs do not differ, and a NaN is infinitely far from anything else.
static double error_between(const Chunk *a, const Chunk *b, DType dtype, int64_t i)
{
    if (dtype_bytes(dtype) == sizeof(int64_t))
        return number_distance(number_in(a, dtype, i), number_in(b, dtype, i));
    const double x = a->values[i], y = b->values[i];
    if (x == y || (isnan(x) && isnan(y)))
        return 0;
    return isunordered(x, y) ? INFINITY : fabs(x - y);
}

// The scale ---------------------------------------------------------------------------------------

static bool row_should_change(const Judge *judge, int64_t row)
{
    Chunk expected, previous;
    for (int64_t col = 0; col < judge->cols; col += CHUNK_ELEMENTS) {
        const int64_t count = min_i64(CHUNK_ELEMENTS, judge->cols - col);
        read_bytes(judge->input->expected, row * judge->cols + col, count, &expected);
        read_bytes(judge->input->previous, row * judge->cols + col, count, &previous);
        if (same_bytes(&expected, &previous, judge->dtype, count))
            continue;
        decode_values(&expected, judge->dtype, count);
        decode_values(&previous, judge->dtype, count);
        for (int64_t i = 0; i < count; i++)
            if (error_between(&expected, &previous, judge->dtype, i) > 0)
                return true;
    }
    return false;
}

static void find_written_rows(Judge *judge)
{
    const uint8_t *stored = judge->input->written_rows;
    for (int64_t row = 0; row < judge->rows; row++) {
        judge->written[row] = (stored && stored[row]) || row_should_change(judge, row);
        judge->result.written_elements += judge->written[row] ? judge->cols : 0;
    }
}

// Magnitudes alone cannot tell scores beside a mask value from rounding noise beside an identity
// matrix's ones. So leaving out the outliers never takes the allowance below `eps`, which the bulk
// rule takes for no error at all.
static double find_scale(const Judge *judge)
{
    const Tolerance *tolerance = &judge->input->tolerance;
    MagnitudeHistogram *histogram = magnitudes_new();
    Chunk expected;
    for (int64_t row = 0; row < judge->rows; row++)
        for (int64_t col = 0; judge->written[row] && col < judge->cols; col += CHUNK_ELEMENTS) {
            const int64_t count = min_i64(CHUNK_ELEMENTS, judge->cols - col);
            read_bytes(judge->input->expected, row * judge->cols + col, count, &expected);
            decode_values(&expected, judge->dtype, count);
            magnitudes_add(histogram, expected.values, (size_t)count);
        }
    const RootMeanSquare rms = magnitudes_rms(histogram);
    free(histogram);
    const double least = tolerance->eps < tolerance->tol ? tolerance->eps / tolerance->tol : 1;
    return fmax(rms.without_outliers, fmin(rms.of_all, least));
}

// One element -------------------------------------------------------------------------------------

static uint32_t bulk_flaws(const Tolerance *tolerance, double actual, double expected)
{
    const double difference = fabs(actual - expected);
    const bool is_off = difference > tolerance->eps && difference > tolerance->eps * fabs(expected);
    const bool vanished =
        fabs(actual) <= vanishing_magnitude && fabs(expected) > vanishing_magnitude;
    return (is_off ? FLAW_BEYOND_EPS : 0U) | (vanished ? FLAW_VANISHED : 0U);
}

static double allowed_error(const Judge *judge, double expected, bool is_rounded)
{
    const Tolerance *tolerance = &judge->input->tolerance;
    const double magnitude = isfinite(expected) ? fabs(expected) : 0, scale = judge->result.scale;
    if (!tolerance->elementwise)
        return tolerance->tol * (magnitude > scale ? magnitude : scale);
    const bool is_exact = tolerance->only_where_rounded && !is_rounded;
    return (is_exact ? 0 : tolerance->atol) + tolerance->rtol * magnitude;
}

static uint32_t strict_flaws(const AcceptanceInput *input, double actual, const Finding *finding)
{
    if (isfinite(actual))
        return finding->error > finding->allowed ? FLAW_BEYOND_TOLERANCE : 0;
    if (finding->error > 0)
        return FLAW_NOT_FINITE;
    if (isnan(actual))
        return FLAW_BOTH_NAN;
    // An expected infinity is matched by itself under rtol and atol, as in numpy.allclose.
    return input->tolerance.elementwise || input->infinities_are_meant ? 0 : FLAW_BOTH_INFINITE;
}

// The whole tensor --------------------------------------------------------------------------------

typedef void Observer(Judge *judge, bool written, int64_t index, const Finding *finding);

// Shows the observer every element that has an error or a flaw.
static void examine_chunk(Judge *judge, bool written, int64_t first, int64_t count,
                          Observer *observe)
{
    const AcceptanceInput *input = judge->input;
    const Tolerance *tolerance = &input->tolerance;
    Chunk actual, expected, rounded;
    read_bytes(input->actual, first, count, &actual);
    read_bytes(input->expected, first, count, &expected);
    const bool must_be_finite = written && dtype_is_float(judge->dtype);
    if (!must_be_finite && same_bytes(&actual, &expected, judge->dtype, count))
        return;
    decode_values(&actual, judge->dtype, count);
    decode_values(&expected, judge->dtype, count);
    read_bytes(input->rounded, first, count, &rounded);
    for (int64_t i = 0; i < count; i++) {
        const double a = actual.values[i], e = expected.values[i];
        Finding finding = {.error = error_between(&actual, &expected, judge->dtype, i)};
        if (finding.error == 0 && (!written || isfinite(a)))
            continue;
        if (written)
            finding.allowed =
                allowed_error(judge, e, rounded.bytes[i * dtype_bytes(judge->dtype)] != 0);
        finding.flaws = written ? strict_flaws(input, a, &finding) : FLAW_CLOBBERED;
        if (!tolerance->elementwise)
            finding.flaws |= bulk_flaws(tolerance, a, e);
        observe(judge, written, first + i, &finding);
    }
}

static void examine(Judge *judge, Observer *observe)
{
    for (int64_t row = 0; row < judge->rows; row++)
        for (int64_t col = 0; col < judge->cols; col += CHUNK_ELEMENTS)
            examine_chunk(judge, judge->written[row], row * judge->cols + col,
                          min_i64(CHUNK_ELEMENTS, judge->cols - col), observe);
}

static Number number_at(const HostTensor *tensor, int64_t index)
{
    return number_load(tensor->bytes + tensor_offset_bytes(&tensor->type, index),
                       tensor->type.dtype);
}

static JudgedElement judged_element(const Judge *judge, int64_t index, const Finding *finding)
{
    return (JudgedElement){index, number_at(judge->input->actual, index),
                           number_at(judge->input->expected, index), finding->allowed};
}

// A NaN that both sides have is worse than any error that is allowed, and than no other.
static double share_of_allowance(const Finding *finding)
{
    if (finding->flaws & (FLAW_BOTH_NAN | FLAW_BOTH_INFINITE))
        return nextafter(1, 2);
    if (isinf(finding->error))
        return INFINITY;
    return finding->error > 0 ? finding->error / finding->allowed : 0;
}

static void count_flaws(Judge *judge, bool written, int64_t index, const Finding *finding)
{
    Acceptance *result = &judge->result;
    result->beyond_eps += (finding->flaws & FLAW_BEYOND_EPS) != 0;
    result->vanished += (finding->flaws & FLAW_VANISHED) != 0;
    result->beyond_tolerance += (finding->flaws & FLAW_BEYOND_TOLERANCE) != 0;
    result->not_finite += (finding->flaws & FLAW_NOT_FINITE) != 0;
    result->both_nan += (finding->flaws & FLAW_BOTH_NAN) != 0;
    result->both_infinite += (finding->flaws & FLAW_BOTH_INFINITE) != 0;
    result->clobbered += (finding->flaws & FLAW_CLOBBERED) != 0;
    if (written && finding->error > result->max_error)
        result->max_error = finding->error;

    // Of two elements that are allowed nothing, the one with the larger error is the worse.
    const double share = share_of_allowance(finding);
    if (share > judge->worst_share || (isinf(share) && finding->error > judge->worst_error)) {
        judge->worst_share = share;
        judge->worst_error = finding->error;
        result->worst = judged_element(judge, index, finding);
    }
}

static void locate_flaws(Judge *judge, bool written, int64_t index, const Finding *finding)
{
    (void)written;
    WrongElements *wrong = &judge->result.wrong;
    if (!(finding->flaws & judge->fatal_flaws))
        return;
    if (judge->input->wrong_flags)
        judge->input->wrong_flags[index] = 1;
    const Shape position = shape_position(&judge->input->expected->type.shape, index);
    if (wrong->count++ == 0) {
        wrong->first = judged_element(judge, index, finding);
        wrong->low = wrong->high = position;
    }
    for (int32_t axis = 0; axis < position.rank; axis++) {
        wrong->low.extent[axis] = min_i64(wrong->low.extent[axis], position.extent[axis]);
        wrong->high.extent[axis] = max_i64(wrong->high.extent[axis], position.extent[axis]);
    }
}

static uint32_t find_fatal_flaws(const Acceptance *result)
{
    return (result->beyond_eps > result->eps_budget ? FLAW_BEYOND_EPS : 0U) |
           (result->vanished > VANISHED_BUDGET ? FLAW_VANISHED : 0U) |
           (result->beyond_tolerance ? FLAW_BEYOND_TOLERANCE : 0U) |
           (result->not_finite ? FLAW_NOT_FINITE : 0U) | (result->both_nan ? FLAW_BOTH_NAN : 0U) |
           (result->both_infinite ? FLAW_BOTH_INFINITE : 0U) |
           (result->clobbered ? FLAW_CLOBBERED : 0U);
}

Acceptance acceptance_judge(const AcceptanceInput *input)
{
    const Shape *shape = &input->expected->type.shape;
    Judge judge = {.input = input, .dtype = input->expected->type.dtype};
    Acceptance *result = &judge.result;
    result->elements = shape_elements(shape);
    result->eps_budget = (int64_t)((double)result->elements * fmin(input->tolerance.eps, 1));
    judge.cols = shape->rank ? max_i64(shape_cols(shape), 1) : 1;
    judge.rows = result->elements / judge.cols;
    judge.written = MEM_NEW(uint8_t, (size_t)judge.rows);

    find_written_rows(&judge);
    if (!input->tolerance.elementwise)
        result->scale = find_scale(&judge);
    examine(&judge, count_flaws);
    judge.fatal_flaws = find_fatal_flaws(result);
    result->passed = judge.fatal_flaws == 0;
    if (!result->passed)
        examine(&judge, locate_flaws);
    free(judge.written);
    return *result;
}

static void describe_count(Text *out, int64_t count, const Acceptance *result, const char *what)
{
    if (count)
        text_printf(out, "%" PRId64 " of %" PRId64 " elements are %s; ", count,
                    result->written_elements, what);
}

void acceptance_describe(const Acceptance *result, const char *name, const Shape *shape, Text *out)
{
    describe_count(out, result->not_finite, result, "NaN or infinite");
    describe_count(out, result->both_nan, result, "NaN on both sides");
    describe_count(out, result->both_infinite, result,
                   "infinite on both sides, which only rtol and atol accept");
    describe_count(out, result->beyond_tolerance, result, "beyond tolerance");
    if (result->clobbered)
        text_printf(out, "%" PRId64 " elements changed in rows that should keep their values; ",
                    result->clobbered);
    if (result->beyond_eps > result->eps_budget)
        text_printf(out, "%" PRId64 " are off by more than eps, where %" PRId64 " may be; ",
                    result->beyond_eps, result->eps_budget);
    if (result->vanished > VANISHED_BUDGET)
        text_printf(out, "%" PRId64 " vanished to zero, where %d may; ", result->vanished,
                    VANISHED_BUDGET);
    const JudgedElement *worst = &result->worst;
    if (result->passed && result->max_error == 0)
        text_printf(out, "%s matches exactly", name);
    else if (acceptance_only_shares_faults(result))
        text_printf(out, "%s%s is %s, and no element differs beyond tolerance", name,
                    shape_position_text(shape, result->wrong.first.index).text,
                    number_message_text(result->wrong.first.actual).text);
    else
        text_printf(out, "worst: %s%s is %s, expected %s (allowed %.3g)", name,
                    shape_position_text(shape, worst->index).text,
                    number_message_text(worst->actual).text,
                    number_message_text(worst->expected).text, worst->allowed);
}

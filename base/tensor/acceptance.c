// The bulk rule is PyPTO's, and lets a small share of elements be wrong. It cannot see NaN or a
// missing update of a large cache, so the strict rule bounds every written element as well, and
// demands that all the others are untouched.
#include "base/tensor/acceptance.h"

#include "base/arith.h"
#include "base/tensor/numeric.h"
#include "base/tensor/tensor_order.h"

#include <inttypes.h>

enum { VANISHED_BUDGET = 1000, PIECE_ELEMENTS = 512 };
static const double vanishing_magnitude = 1e-6;

typedef struct {
    const AcceptanceInput *input;
    int64_t rows, cols;
    uint8_t *written; // by row
    double worst_share;
    Acceptance result;
} Judge;

Tolerance tolerance_default(DType dtype)
{
    static const Tolerance defaults[DTYPE_COUNT] = {
        [DTYPE_FP16] = {.eps = 0.002, .tol = 0.004},
        [DTYPE_BF16] = {.eps = 0.008, .tol = 0.03},
        [DTYPE_FP32] = {.eps = 1e-4, .tol = 1e-3},
        [DTYPE_INT8] = {.elementwise = true, .atol = 1},
        [DTYPE_INT32] = {.elementwise = true},
        [DTYPE_INT64] = {.elementwise = true},
    };
    return defaults[dtype];
}

// A NULL tensor holds zeros.
static void read_piece(const HostTensor *tensor, int64_t first, int64_t count, double *values)
{
    if (!tensor) {
        memset(values, 0, (size_t)count * sizeof *values);
        return;
    }
    const DType dtype = tensor->type.dtype;
    uint8_t bytes[PIECE_ELEMENTS * sizeof(int64_t)];
    float floats[PIECE_ELEMENTS];
    tensor_read_elements(tensor, first, count, bytes);
    if (dtype_is_float(dtype)) {
        floats_load(floats, bytes, dtype, (size_t)count);
        for (int64_t i = 0; i < count; i++)
            values[i] = floats[i];
    } else {
        for (int64_t i = 0; i < count; i++)
            values[i] = element_load(bytes + i * dtype_bytes(dtype), dtype);
    }
}

static bool same_value(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

static void find_written_rows(Judge *judge)
{
    const AcceptanceInput *input = judge->input;
    double expected[PIECE_ELEMENTS], previous[PIECE_ELEMENTS], squares = 0;
    for (int64_t row = 0; row < judge->rows; row++) {
        bool written = input->written_rows && input->written_rows[row];
        double row_squares = 0;
        for (int64_t col = 0; col < judge->cols; col += PIECE_ELEMENTS) {
            const int64_t count = min_i64(PIECE_ELEMENTS, judge->cols - col);
            read_piece(input->expected, row * judge->cols + col, count, expected);
            if (!written)
                read_piece(input->previous, row * judge->cols + col, count, previous);
            for (int64_t i = 0; i < count && !written; i++)
                written = !same_value(expected[i], previous[i]);
            for (int64_t i = 0; i < count && (written || count < judge->cols); i++)
                row_squares += isfinite(expected[i]) ? expected[i] * expected[i] : 0;
        }
        judge->written[row] = written;
        judge->result.written_elements += written ? judge->cols : 0;
        squares += written ? row_squares : 0;
    }
    judge->result.rms = sqrt(squares / (double)max_i64(judge->result.written_elements, 1));
}

// Counts one element against the rule for its row, and returns the error that it was allowed.
static double apply_strict_rule(Judge *judge, bool written, double actual, double expected,
                                double error)
{
    const Tolerance *tolerance = &judge->input->tolerance;
    Acceptance *result = &judge->result;
    if (!written) {
        result->clobbered += error > 0;
        return 0;
    }
    const double magnitude = isfinite(expected) ? fabs(expected) : 0;
    const double allowed =
        tolerance->elementwise
            ? tolerance->atol + tolerance->rtol * magnitude
            : tolerance->tol * (magnitude > result->rms ? magnitude : result->rms);
    if (!isfinite(actual) && error > 0)
        result->not_finite++;
    else if (error > allowed)
        result->beyond_tolerance++;
    if (error > result->max_error)
        result->max_error = error;
    return allowed;
}

static void judge_element(Judge *judge, bool written, int64_t index, double actual, double expected)
{
    const Tolerance *tolerance = &judge->input->tolerance;
    Acceptance *result = &judge->result;
    const double difference = fabs(actual - expected);
    if (!tolerance->elementwise) {
        result->wrong +=
            difference > tolerance->eps && difference > tolerance->eps * fabs(expected);
        result->vanished +=
            fabs(actual) <= vanishing_magnitude && fabs(expected) > vanishing_magnitude;
    }
    // An expected infinity is matched by itself under rtol and atol, as in numpy.allclose.
    const bool excused =
        written ? tolerance->elementwise && actual == expected : same_value(actual, expected);
    const double error = excused ? 0 : isfinite(difference) ? difference : INFINITY;
    const double allowed = apply_strict_rule(judge, written, actual, expected, error);
    const double share = error > 0 ? error / allowed : 0;
    const bool larger_miss =
        isinf(share) && error > fabs(result->worst.actual - result->worst.expected);
    if (share > judge->worst_share || (larger_miss && isfinite(result->worst.actual))) {
        judge->worst_share = share;
        result->worst = (WorstElement){index, actual, expected, allowed};
    }
}

static void judge_row(Judge *judge, int64_t row)
{
    double actual[PIECE_ELEMENTS], expected[PIECE_ELEMENTS];
    const bool written = judge->written[row];
    for (int64_t col = 0; col < judge->cols; col += PIECE_ELEMENTS) {
        const int64_t first = row * judge->cols + col;
        const int64_t count = min_i64(PIECE_ELEMENTS, judge->cols - col);
        read_piece(judge->input->actual, first, count, actual);
        read_piece(judge->input->expected, first, count, expected);
        if (!written && first > 0 && memcmp(actual, expected, (size_t)count * sizeof *actual) == 0)
            continue;
        for (int64_t i = 0; i < count; i++)
            judge_element(judge, written, first + i, actual[i], expected[i]);
    }
}

Acceptance acceptance_judge(const AcceptanceInput *input)
{
    const Shape *shape = &input->expected->type.shape;
    Judge judge = {.input = input, .worst_share = -1};
    Acceptance *result = &judge.result;
    result->elements = shape_elements(shape);
    judge.cols = shape->rank ? max_i64(shape_cols(shape), 1) : 1;
    judge.rows = result->elements / judge.cols;
    judge.written = MEM_NEW(uint8_t, (size_t)judge.rows);

    find_written_rows(&judge);
    for (int64_t row = 0; row < judge.rows; row++)
        judge_row(&judge, row);
    free(judge.written);

    result->wrong_budget = (int64_t)((double)result->elements * fmin(input->tolerance.eps, 1));
    result->passed = result->wrong <= result->wrong_budget && result->vanished <= VANISHED_BUDGET &&
                     !result->beyond_tolerance && !result->not_finite && !result->clobbered;
    return *result;
}

void acceptance_describe(const Acceptance *result, const char *name, const Shape *shape, Text *out)
{
    if (result->not_finite)
        text_printf(out, "%" PRId64 " of %" PRId64 " elements are NaN or infinite; ",
                    result->not_finite, result->written_elements);
    if (result->beyond_tolerance)
        text_printf(out, "%" PRId64 " of %" PRId64 " elements are beyond tolerance; ",
                    result->beyond_tolerance, result->written_elements);
    if (result->clobbered)
        text_printf(out, "%" PRId64 " elements changed in rows that should keep their values; ",
                    result->clobbered);
    if (result->wrong > result->wrong_budget)
        text_printf(out, "%" PRId64 " are off by more than eps, where %" PRId64 " may be; ",
                    result->wrong, result->wrong_budget);
    if (result->vanished > VANISHED_BUDGET)
        text_printf(out, "%" PRId64 " vanished to zero, where %d may; ", result->vanished,
                    VANISHED_BUDGET);
    const WorstElement *worst = &result->worst;
    if (result->passed && result->max_error == 0)
        text_printf(out, "%s matches exactly", name);
    else
        text_printf(out, "worst: %s%s is %.10g, expected %.10g (allowed %.3g)", name,
                    shape_position_text(shape, worst->index).text, worst->actual, worst->expected,
                    worst->allowed);
}

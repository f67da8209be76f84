#include "tests/kernels/maths.h"

// The goldens spend their time in two loops, which hold no code under test.
#define INNER_LOOP __attribute__((no_sanitize("address", "undefined")))

Weight trial_weight(Trial *trial, const char *name, DType dtype, Shape shape, const char *scale,
                    const char *smooth)
{
    Weight weight = {.k = shape.extent[shape.rank - 2], .n = shape.extent[shape.rank - 1]};
    const double bound = sqrt(3.0 / (double)weight.k);
    if (!scale) {
        weight.matrix = trial_input(trial, name, dtype, shape, -bound, bound);
        return weight;
    }
    weight.matrix = trial_input(trial, name, DTYPE_INT8, shape, -128, 127);
    shape.extent[shape.rank - 2] = 1;
    weight.scale = trial_input(trial, scale, DTYPE_FP32, shape, bound / 256, bound / 64);
    if (smooth)
        weight.smooth = trial_input(trial, smooth, DTYPE_FP32, SHAPE(1, weight.k), 0.5, 1.5);
    return weight;
}

double *trial_coarse_input(Trial *trial, const char *name, DType dtype, Shape shape, double step)
{
    double *values = trial_input(trial, name, dtype, shape, -4, 4);
    for (int64_t i = 0; i < shape_elements(&shape); i++)
        values[i] = rint(values[i]) * step;
    return values;
}

Weight weight_at(Weight weight, int64_t index)
{
    weight.matrix += index * weight.k * weight.n;
    if (weight.scale)
        weight.scale += index * weight.n;
    return weight;
}

void linear(const double *x, Weight weight, double *out)
{
    double *y = MEM_NEW(double, (size_t)weight.k);
    for (int64_t i = 0; i < weight.k; i++)
        y[i] = weight.smooth ? x[i] * weight.smooth[i] : x[i];
    const double row_scale = weight.scale ? quantise(y, weight.k) : 1;
    memset(out, 0, (size_t)weight.n * sizeof *out);
    for (int64_t i = 0; i < weight.k; i++)
        add_scaled(out, y[i], weight.matrix + i * weight.n, weight.n);
    for (int64_t j = 0; weight.scale && j < weight.n; j++)
        out[j] *= row_scale * weight.scale[j];
    free(y);
}

INNER_LOOP double dot(const double *a, const double *b, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

void round_row(double *x, int64_t count, DType dtype)
{
    for (int64_t i = 0; i < count; i++)
        x[i] = value_round(x[i], dtype);
}

void rms_norm(double *x, int64_t count, double eps, const double *gamma)
{
    const double root = sqrt(dot(x, x, count) / (double)count + eps);
    for (int64_t i = 0; i < count; i++)
        x[i] = x[i] / root * (gamma ? gamma[i] : 1);
}

void softmax(double *x, int64_t count)
{
    double top = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++)
        top = fmax(top, x[i]);
    for (int64_t i = 0; i < count; i++) {
        x[i] = exp(x[i] - top);
        sum += x[i];
    }
    for (int64_t i = 0; i < count; i++)
        x[i] /= sum;
}

double quantise(double *x, int64_t count)
{
    double peak = 0;
    for (int64_t i = 0; i < count; i++)
        peak = fmax(peak, fabs(x[i]));
    for (int64_t i = 0; peak > 0 && i < count; i++)
        x[i] = rint(x[i] * 127 / peak);
    return peak / 127;
}

double silu(double x)
{
    return x / (1 + exp(-x));
}

INNER_LOOP void add_scaled(double *out, double weight, const double *x, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        out[i] += weight * x[i];
}

void attend(double *scores, int64_t keys, const double *values, int64_t pitch, int64_t dim,
            double *out)
{
    softmax(scores, keys);
    for (int64_t key = 0; key < keys; key++)
        add_scaled(out, scores[key], values + key * pitch, dim);
}

static bool comes_before(const double *x, int64_t a, int64_t b)
{
    return x[a] > x[b] || (x[a] == x[b] && a < b);
}

void find_best(const double *x, int64_t count, int64_t wanted, double *indices)
{
    for (int64_t rank = 0, last = -1; rank < wanted; rank++) {
        int64_t best = -1;
        for (int64_t i = 0; rank < count && i < count; i++)
            if ((rank == 0 || comes_before(x, last, i)) && (best < 0 || comes_before(x, i, best)))
                best = i;
        indices[rank] = (double)best;
        last = best;
    }
}

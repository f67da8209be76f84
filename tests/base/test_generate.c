#include "base/tensor/generate.h"
#include "base/tensor/numeric.h"
#include "base/tensor/random_block.h"
#include "base/threads.h"

#include <criterion/criterion.h>

static const InitRecipe unit_normal = {.kind = INIT_NORMAL, .sigma = 1};

static HostTensor generated(TensorType type, InitRecipe recipe, uint64_t seed, const char *name,
                            int32_t jobs)
{
    HostTensor tensor;
    cr_assert(host_tensor_alloc(&tensor, &type, &(Diag){0}));
    tensor_generate(&tensor, &recipe, seed, name, jobs);
    return tensor;
}

static double at(const HostTensor *tensor, int64_t index)
{
    return element_load(tensor->bytes + tensor_offset_bytes(&tensor->type, index),
                        tensor->type.dtype);
}

Test(generate, layout_and_threads_change_nothing)
{
    const Shape shape = {3, {3, 301, 333}};
    const DType dtypes[] = {DTYPE_FP16, DTYPE_FP32, DTYPE_INT8};
    const InitRecipe recipe = {
        .kind = INIT_UNIFORM, .low = integer_number(-100), .high = integer_number(100)};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        HostTensor plain = generated((TensorType){dtypes[i], LAYOUT_ND, shape}, recipe, 7, "w", 1);
        for (Layout layout = 0; layout < LAYOUT_COUNT; layout++) {
            HostTensor other = generated((TensorType){dtypes[i], layout, shape}, recipe, 7, "w", 3);
            int64_t differences = 0;
            for (int64_t index = 0; index < shape_elements(&shape); index++)
                differences += at(&plain, index) != at(&other, index);
            cr_expect_eq(differences, 0, "%s %s", dtype_names[dtypes[i]], layout_names[layout]);
            host_tensor_free(&other);
        }
        host_tensor_free(&plain);
    }
}

Test(generate, every_simd_level_gives_the_same_bits)
{
    enum { COUNT = RANDOM_BLOCK_ELEMENTS - 3 };
    const InitRecipe recipes[] = {
        {.kind = INIT_NORMAL, .sigma = 30},
        {.kind = INIT_UNIFORM, .low = real_number(-99.5), .high = integer_number(70000)},
    };
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        for (const InitRecipe *recipe = recipes; recipe < recipes + COUNT_OF(recipes); recipe++)
            for (SimdLevel level = SIMD_AVX2; level <= host_simd_level(); level++) {
                uint8_t portable[COUNT * sizeof(int64_t)] = {0}, fast[sizeof portable] = {0};
                const uint64_t key = UINT64_C(0x0123456789ABCDEF) * (dtype + 1U);
                random_block(portable, dtype, recipe, key, COUNT, SIMD_PORTABLE);
                random_block(fast, dtype, recipe, key, COUNT, level);
                cr_expect_eq(memcmp(fast, portable, sizeof fast), 0, "%s at level %d",
                             dtype_names[dtype], level);
            }
}

// Each bound is some five standard errors.
Test(generate, normal_values_are_normal_and_independent)
{
    enum { N = 1 << 18 };
    const TensorType type = {DTYPE_FP32, LAYOUT_ND, {1, {N}}};
    HostTensor x = generated(type, unit_normal, 0, "x", 1);
    HostTensor others[] = {generated(type, unit_normal, 0, "y", 1),
                           generated(type, unit_normal, 1, "x", 1)};
    double moment[5] = {0}, product[5] = {0};
    for (int64_t i = 0; i < N; i++) {
        const double v = at(&x, i);
        const double partners[] = {at(&others[0], i), at(&others[1], i), at(&x, (i + 1) % N),
                                   at(&x, (i + 128) % N), at(&x, (i + 2048) % N)};
        for (int j = 0; j < 5; j++) {
            moment[j] += pow(v, j) / N;
            product[j] += v * partners[j] / N;
        }
    }
    cr_expect_float_eq(moment[1], 0, 0.01);
    cr_expect_float_eq(moment[2], 1, 0.015);
    cr_expect_float_eq(moment[3], 0, 0.04);
    cr_expect_float_eq(moment[4], 3, 0.1);
    for (int j = 0; j < 5; j++)
        cr_expect_float_eq(product[j], 0, 0.01, "partner %d: %g", j, product[j]);
    host_tensor_free(&x);
    host_tensor_free(&others[0]);
    host_tensor_free(&others[1]);
}

Test(generate, uniform_values_cover_their_range_evenly)
{
    enum { N = 70000 };
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        if (dtype == DTYPE_BOOL)
            continue;
        const int64_t shift = dtype_info(dtype)->encoding == ENCODING_UNSIGNED ? 100 : 0;
        const InitRecipe recipe = {.kind = INIT_UNIFORM,
                                   .low = integer_number(shift - 2),
                                   .high = integer_number(shift + 4)};
        HostTensor x = generated((TensorType){dtype, LAYOUT_ND, {1, {N}}}, recipe, 0, "x", 1);
        double low = INFINITY, high = -INFINITY, mean = 0, variance = 0;
        for (int64_t i = 0; i < N; i++) {
            const double value = at(&x, i) - (double)shift;
            low = fmin(low, value);
            high = fmax(high, value);
            mean += value / N;
            variance += pow(value - 1, 2) / N;
        }
        cr_expect(low >= -2 && low < -1.99 && high <= 4 && high > 3.99, "%s", dtype_names[dtype]);
        cr_expect_float_eq(mean, 1, 0.04);
        cr_expect_float_eq(variance, dtype_is_float(dtype) ? 36.0 / 12 : 48.0 / 12, 0.07);
        host_tensor_free(&x);
    }
}

Test(generate, constants_and_data_leave_padding_zero)
{
    const TensorType type = {DTYPE_INT8, LAYOUT_NZ, {2, {2, 3}}};
    const int8_t data[] = {1, 2, 3, 4, 5, 6};
    HostTensor listed = generated(type, (InitRecipe){.kind = INIT_DATA, .data = data}, 0, "x", 1);
    HostTensor constant = generated(type, (InitRecipe){.value = integer_number(9)}, 0, "x", 1);
    cr_expect_arr_eq(listed.bytes, ((int8_t[512]){1, 2, 3, [32] = 4, 5, 6}), 512);
    cr_expect_arr_eq(constant.bytes, ((int8_t[512]){9, 9, 9, [32] = 9, 9, 9}), 512);
    host_tensor_free(&listed);
    host_tensor_free(&constant);
}

static void count_visit(void *context, size_t index, int32_t worker)
{
    ((int *)context)[index] += worker < 3 ? 1 : 100;
}

Test(threads, every_index_is_visited_once)
{
    int visits[1000] = {0};
    parallel_for(3, COUNT_OF(visits), count_visit, visits);
    parallel_for(3, 0, count_visit, visits);
    for (size_t i = 0; i < COUNT_OF(visits); i++)
        cr_assert_eq(visits[i], 1);
}

Test(generate, a_range_is_cut_to_what_bool_holds)
{
    const InitRecipe recipe = {
        .kind = INIT_UNIFORM, .low = integer_number(-1), .high = integer_number(5)};
    HostTensor x = generated((TensorType){DTYPE_BOOL, LAYOUT_ND, {1, {1000}}}, recipe, 0, "x", 1);
    int sum = 0;
    for (int i = 0; i < 1000; i++) {
        cr_assert_leq(x.bytes[i], 1);
        sum += x.bytes[i];
    }
    cr_expect(sum > 400 && sum < 600, "%d", sum);
    host_tensor_free(&x);
}

Test(generate, long_integers_are_drawn_exactly)
{
    const TensorType type = {DTYPE_INT64, LAYOUT_ND, {1, {1000}}};
    const int64_t ranges[][2] = {{INT64_MAX - 2, INT64_MAX}, {INT64_MIN, INT64_MAX}};
    for (size_t range = 0; range < COUNT_OF(ranges); range++) {
        const InitRecipe recipe = {.kind = INIT_UNIFORM,
                                   .low = integer_number(ranges[range][0]),
                                   .high = integer_number(ranges[range][1])};
        HostTensor tensor = generated(type, recipe, 0, "x", 1);
        int residues[3] = {0}, odd = 0, negative = 0;
        for (int i = 0; i < 1000; i++) {
            const int64_t value = number_load(tensor.bytes + 8 * i, DTYPE_INT64).integer;
            cr_assert_geq(value, ranges[range][0]);
            residues[(uint64_t)value % 3]++;
            odd += value % 2 != 0;
            negative += value < 0;
        }
        cr_expect(residues[0] > 250 && residues[1] > 250 && residues[2] > 250 && odd > 400);
        cr_expect(range == 0 || (negative > 400 && negative < 600));
        host_tensor_free(&tensor);
    }
}

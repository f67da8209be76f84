// Small programs whose results are worked out by hand. Flags are left out: only the verifier and
// the timing need them.
#include "base/tensor/numeric.h"
#include "isa/analysis/stores.h"
#include "sim/values/values.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

enum { MAX_TENSORS = 4, COLS = 8 };

typedef struct {
    Program *program;
    HostTensor tensors[MAX_TENSORS];
    ValuesReport report;
} Bench;

static Bench new_bench(void)
{
    Chip chip;
    Diag diag = {0};
    expect_ok(chip_load(&chip, "910B1", NULL, &diag), &diag);
    return (Bench){.program = program_new("test", &chip, SCHED_FIFO)};
}

static void free_bench(Bench *bench)
{
    for (int i = 0; i < MAX_TENSORS; i++)
        host_tensor_free(&bench->tensors[i]);
    values_report_free(&bench->report);
    program_free(bench->program);
}

static uint8_t *element(const Bench *bench, uint32_t tensor, int64_t index)
{
    return bench->tensors[tensor].bytes + tensor_offset_bytes(&bench->tensors[tensor].type, index);
}

static uint32_t add_tensor(Bench *bench, TensorType type, Role role, const double *values)
{
    const Tensor tensor = {.name = role == ROLE_INPUT ? "x" : "y", .type = type, .role = role};
    const uint32_t index = program_add_tensor(bench->program, &tensor);
    cr_assert(host_tensor_alloc(&bench->tensors[index], &type, &(Diag){0}));
    for (int64_t i = 0; values && i < shape_elements(&type.shape); i++)
        element_store(element(bench, index, i), type.dtype, values[i]);
    return index;
}

static TensorType matrix(DType dtype, int64_t rows, int64_t cols)
{
    return (TensorType){dtype, LAYOUT_ND, {2, {rows, cols}}};
}

// Each instruction's kernel line is its place in the list, from 1.
static uint32_t add_routine(Bench *bench, CoreKind kind, uint32_t args, Instr *instrs, size_t count)
{
    for (uint32_t i = 0; i < count; i++)
        instrs[i].site = program_site(bench->program, (Site){"k.lua", i + 1});
    const Routine routine = {.name = "r",
                             .core_kind = kind,
                             .arg_count = args,
                             .instr_count = (uint32_t)count,
                             .instrs = instrs};
    return program_add_routine(bench->program, &routine);
}

static void add_task(Bench *bench, uint32_t routine, const Argument *args, uint32_t window,
                     uint32_t after)
{
    const Task task = {
        .routine = routine, .window = window, .core = NO_INDEX, .dep_count = after != NO_INDEX};
    program_add_task(bench->program, &task, args, &(Dependency){after, 0});
}

static void run(Bench *bench, ValuesOptions options)
{
    Diag diag = {0};
    options.poison = true;
    expect_ok(values_run(bench->program, bench->tensors, &options, &bench->report, &diag), &diag);
}

static void expect_values(const Bench *bench, uint32_t tensor, const double *values)
{
    const TensorType *type = &bench->tensors[tensor].type;
    for (int64_t i = 0; i < shape_elements(&type->shape); i++) {
        const double found = element_load(element(bench, tensor, i), type->dtype);
        cr_expect_eq(found, values[i], "element %d is %g, not %g", (int)i, found, values[i]);
    }
}

static Operand gm(uint32_t arg, DType dtype, int64_t cols)
{
    const int64_t size = dtype_bytes(dtype);
    return (Operand){
        .space = SPACE_GM, .arg = arg, .dtype = dtype, .stride_bytes = {0, cols * size, size}};
}

static Operand nd(Space space, int64_t address, DType dtype)
{
    return (Operand){.space = space,
                     .address = address,
                     .dtype = dtype,
                     .stride_bytes = {0, 32, dtype_bytes(dtype)}};
}

static Operand nz(Space space, int64_t address, DType dtype)
{
    const int64_t row_bytes = space == SPACE_L0C ? 64 : 32;
    return (Operand){.space = space,
                     .address = address,
                     .dtype = dtype,
                     .nz = true,
                     .stride_bytes = {0, row_bytes, 16 * row_bytes}};
}

static Operand number(double value, DType dtype)
{
    return immediate_operand(real_number(value), dtype);
}

static Instr make(Opcode op, int64_t rows, int64_t cols, Operand dst, Operand a, Operand b)
{
    return (Instr){.op = op, .extent = {1, rows, cols}, .dst = dst, .src = {a, b}};
}

static Instr move(int64_t rows, int64_t cols, Operand dst, Operand src)
{
    return make(OP_MOVE, rows, cols, dst, src, (Operand){.space = SPACE_NONE});
}

// c = relu((bias + a * transposed b) * scale), for a of 2 x 3 and b of 2 x 3.
static void expect_product(DType dtype, DType out, double scale, const double *wanted)
{
    const DType wide = dtype_accumulator(dtype);
    for (int scalar = 0; scalar < 2; scalar++) {
        Bench bench = new_bench();
        add_tensor(&bench, matrix(dtype, 2, 3), ROLE_INPUT, (double[]){1, 2, 3, 4, 5, -6});
        add_tensor(&bench, matrix(dtype, 2, 3), ROLE_INPUT, (double[]){7, 8, 9, -1, 0, -2});
        add_tensor(&bench, matrix(wide, 1, 2), ROLE_INPUT, (double[]){100, 1});
        add_tensor(&bench, matrix(out, 2, 2), ROLE_OUTPUT, NULL);
        Instr instrs[] = {
            move(2, 3, nz(SPACE_L1, 0, dtype), gm(0, dtype, 3)),
            move(2, 3, nz(SPACE_L1, 512, dtype), gm(1, dtype, 3)),
            move(1, 2, nd(SPACE_L1, 1024, wide), gm(2, wide, 2)),
            move(1, 2, nd(SPACE_BIAS, 0, wide), nd(SPACE_L1, 1024, wide)),
            move(2, 3, nz(SPACE_L0A, 0, dtype), nz(SPACE_L1, 0, dtype)),
            move(3, 2, nz(SPACE_L0B, 0, dtype), nz(SPACE_L1, 512, dtype)),
            {.op = OP_MMAD,
             .extent = {2, 3, 2},
             .dst = nz(SPACE_L0C, 0, wide),
             .src = {nz(SPACE_L0A, 0, dtype), nz(SPACE_L0B, 0, dtype), nd(SPACE_BIAS, 0, wide)}},
            make(OP_MOVE, 2, 2, gm(3, out, 2), nz(SPACE_L0C, 0, wide),
                 scale ? number(scale, DTYPE_FP32) : (Operand){.space = SPACE_NONE}),
        };
        instrs[5].transpose = instrs[7].relu = true;
        add_task(&bench, add_routine(&bench, CORE_CUBE, 4, instrs, COUNT_OF(instrs)),
                 (Argument[]){{0, 0}, {1, 0}, {2, 0}, {3, 0}}, 0, NO_INDEX);
        run(&bench, (ValuesOptions){.scalar = scalar});
        expect_values(&bench, 3, wanted);
        free_bench(&bench);
    }
}

Test(values, a_product_ignores_the_nan_in_its_padding)
{
    const double plain[] = {150, 0, 114, 9};
    expect_product(DTYPE_FP16, DTYPE_FP16, 0, plain);
    expect_product(DTYPE_BF16, DTYPE_FP32, 0, plain);
    expect_product(DTYPE_FP32, DTYPE_BF16, 0, plain);
    expect_product(DTYPE_INT8, DTYPE_INT32, 0, plain);
}

Test(values, fixpipe_cuts_its_scale_rounds_to_even_and_saturates)
{
    expect_product(DTYPE_INT8, DTYPE_INT8, 0.5 + 0x1p-12, (double[]){75, 0, 57, 4});
    expect_product(DTYPE_FP16, DTYPE_INT8, 1, (double[]){127, 0, 114, 9});
}

// One task: y = op(x, b), with `cols` results.
static Bench vector_bench(Instr op, DType from, const double *x, DType to, int64_t cols)
{
    Bench bench = new_bench();
    add_tensor(&bench, matrix(from, 1, 4), ROLE_INPUT, x);
    add_tensor(&bench, matrix(to, 1, cols), ROLE_OUTPUT, NULL);
    op.extent[DIM_PLANE] = op.extent[DIM_ROW] = 1;
    op.extent[DIM_COL] = 4;
    op.src[0] = nd(SPACE_UB, 0, from);
    op.dst = nd(SPACE_UB, from == to && cols == 4 ? 0 : 64, to);
    Instr instrs[] = {move(1, 4, op.src[0], gm(0, from, 4)), op,
                      move(1, cols, gm(1, to, cols), op.dst)};
    add_task(&bench, add_routine(&bench, CORE_VECTOR, 2, instrs, 3), (Argument[]){{0, 0}, {1, 0}},
             0, NO_INDEX);
    return bench;
}

// (1 + 2^-23)(1 - 2^-23) - 1 is -2^-46, but the product rounds to 1.
Test(values, vmadd_rounds_its_product)
{
    const Instr op = {.op = OP_VMADD,
                      .src = {[1] = number(1 - 0x1p-23, DTYPE_FP32), number(-1, DTYPE_FP32)}};
    Bench bench = vector_bench(op, DTYPE_FP32, (double[]){1 + 0x1p-23, 0, 1, 2}, DTYPE_FP32, 4);
    run(&bench, (ValuesOptions){0});
    expect_values(&bench, 1, (double[]){0, -1, -0x1p-23, 1 - 0x1p-22});
    free_bench(&bench);
}

Test(values, vector_instructions_mean_what_they_say)
{
    static const struct {
        Opcode op;
        DType from, to;
        int cols;
        double x[4], b, wanted[4]; // b is NaN for none
    } cases[] = {
        {OP_VADD, DTYPE_FP16, DTYPE_FP16, 4, {2048, 2050, -1, 0.5}, 1, {2048, 2052, 0, 1.5}},
        {OP_VSUB, DTYPE_INT32, DTYPE_INT32, 4, {INT32_MIN, 0, 1, 9}, 1, {INT32_MAX, -1, 0, 8}},
        {OP_VMUL,
         DTYPE_INT32,
         DTYPE_INT32,
         4,
         {65537, -2, 0, 3},
         65536,
         {65536, -131072, 0, 196608}},
        {OP_VDIV, DTYPE_FP32, DTYPE_FP32, 4, {1, -6, 0, 8}, 4, {0.25, -1.5, 0, 2}},
        {OP_VMAX, DTYPE_FP32, DTYPE_FP32, 4, {1, -6, 2, 8}, 2, {2, 2, 2, 8}},
        {OP_VMIN, DTYPE_INT32, DTYPE_INT32, 4, {1, -6, 2, 8}, 2, {1, -6, 2, 2}},
        {OP_VAND, DTYPE_INT32, DTYPE_INT32, 4, {1, -1, 6, 8}, 12, {0, 12, 4, 8}},
        {OP_VOR, DTYPE_INT16, DTYPE_INT16, 4, {1, -16, 6, 8}, 12, {13, -4, 14, 12}},
        {OP_VOR, DTYPE_FP32, DTYPE_FP32, 4, {1, -6, 2, 8}, -0.0, {-1, -6, -2, -8}},
        {OP_VNOT, DTYPE_UINT8, DTYPE_UINT8, 4, {0, 255, 6, 8}, NAN, {255, 0, 249, 247}},
        {OP_VSHL, DTYPE_UINT16, DTYPE_UINT16, 4, {1, 0xAAAA, 0, 0x1000}, 3, {8, 0x5550, 0, 0x8000}},
        {OP_VSHL, DTYPE_INT16, DTYPE_INT16, 4, {1, -0x5556, -1, 0x1000}, 3, {8, -0x2AB0, -8, 0}},
        {OP_VSHR, DTYPE_INT32, DTYPE_INT32, 4, {9, -9, -1, INT32_MIN}, 32, {0, -1, -1, -1}},
        {OP_VSHR, DTYPE_UINT32, DTYPE_UINT32, 4, {9, 0x1p31, 3, 0}, 2, {2, 0x1p29, 0, 0}},
        {OP_VROUND, DTYPE_FP32, DTYPE_FP32, 4, {0.5, 1.5, -2.6, 0x1p40}, NAN, {0, 2, -3, 0x1p40}},
        {OP_VABS, DTYPE_FP16, DTYPE_FP16, 4, {1, -6, 0, -0.5}, NAN, {1, 6, 0, 0.5}},
        {OP_VEXP, DTYPE_FP16, DTYPE_FP16, 4, {0, 1, -INFINITY, 12}, NAN, {1, 2.71875, 0, INFINITY}},
        {OP_VLN,
         DTYPE_FP16,
         DTYPE_FP16,
         4,
         {1, 2, 0, 4},
         NAN,
         {0, 0.693359375, -INFINITY, 1.38671875}},
        {OP_VSQRT, DTYPE_FP32, DTYPE_FP32, 4, {0, 1, 4, 6.25}, NAN, {0, 1, 2, 2.5}},
        {OP_VRSQRT, DTYPE_FP32, DTYPE_FP32, 4, {0, 1, 4, 0.25}, NAN, {INFINITY, 1, 0.5, 2}},
        {OP_VLT, DTYPE_FP32, DTYPE_INT8, 4, {1, 2, 3, NAN}, 2, {1, 0, 0, 0}},
        {OP_VLE, DTYPE_FP32, DTYPE_INT8, 4, {1, 2, 3, NAN}, 2, {1, 1, 0, 0}},
        {OP_VGT, DTYPE_FP32, DTYPE_INT8, 4, {1, 2, 3, NAN}, 2, {0, 0, 1, 0}},
        {OP_VGE, DTYPE_FP32, DTYPE_INT8, 4, {1, 2, 3, NAN}, 2, {0, 1, 1, 0}},
        {OP_VEQ, DTYPE_FP32, DTYPE_INT8, 4, {1, 2, 3, NAN}, 2, {0, 1, 0, 0}},
        {OP_VNE, DTYPE_FP32, DTYPE_INT8, 4, {1, 2, 3, NAN}, 2, {1, 0, 1, 1}},
        {OP_VCAST, DTYPE_FP32, DTYPE_INT8, 4, {0.5, 1.5, -2.5, 300}, NAN, {0, 2, -2, 44}},
        {OP_VSUM, DTYPE_FP16, DTYPE_FP32, 1, {2048, 1, 1, 1}, NAN, {2051}},
        {OP_VSUM, DTYPE_FP32, DTYPE_FP32, 1, {0x1p24, 1, -0x1p24, 1}, NAN, {2}},
        {OP_VAMAX, DTYPE_FP16, DTYPE_FP16, 1, {-3, -1, -2, -9}, NAN, {-1}},
        {OP_VAMIN, DTYPE_INT32, DTYPE_INT32, 1, {3, 1, 2, 9}, NAN, {1}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Instr op = {.op = cases[i].op};
        if (!isnan(cases[i].b))
            op.src[1] = number(cases[i].b, cases[i].from);
        Bench bench = vector_bench(op, cases[i].from, cases[i].x, cases[i].to, cases[i].cols);
        run(&bench, (ValuesOptions){0});
        expect_values(&bench, 1, cases[i].wanted);
        free_bench(&bench);
    }
}

// $1 = $0 + 1, or $1 += $0 + 1, on one row.
static uint32_t add_increment(Bench *bench, bool atomic)
{
    const Operand row = nd(SPACE_UB, 0, DTYPE_FP32);
    Instr instrs[] = {
        move(1, COLS, row, gm(0, DTYPE_FP32, COLS)),
        make(OP_VADD, 1, COLS, row, row, number(1, DTYPE_FP32)),
        move(1, COLS, gm(1, DTYPE_FP32, COLS), row),
    };
    instrs[2].atomic_add = atomic;
    return add_routine(bench, CORE_VECTOR, 2, instrs, 3);
}

Test(values, threads_keep_to_dependencies_and_windows)
{
    enum { CHAINS = 5, LINKS = 200, ROW_BYTES = 4 * COLS };
    Bench bench = new_bench();
    const uint32_t y = add_tensor(&bench, matrix(DTYPE_FP32, CHAINS, COLS), ROLE_OUTPUT, NULL);
    const uint32_t spare =
        add_tensor(&bench, matrix(DTYPE_FP32, CHAINS, COLS), ROLE_WORKSPACE, NULL);
    const uint32_t routine = add_increment(&bench, false);
    for (uint32_t task = 0; task < CHAINS * LINKS; task++) {
        const uint32_t link = task / CHAINS;
        const int64_t offset = task % CHAINS * ROW_BYTES;
        add_task(&bench, routine,
                 (Argument[]){{link % 2 ? spare : y, offset}, {link % 2 ? y : spare, offset}},
                 link / 3, link % 3 ? task - CHAINS : NO_INDEX);
    }
    for (int32_t jobs = 1; jobs <= 4; jobs++) {
        run(&bench, (ValuesOptions){.jobs = jobs});
        for (int i = 0; i < CHAINS * COLS; i++)
            cr_assert_eq(element_load(element(&bench, y, i), DTYPE_FP32), jobs * LINKS);
    }
    free_bench(&bench);
}

Test(values, atomic_adds_apply_in_task_order)
{
    enum { TASKS = 3000 };
    Bench bench = new_bench();
    const uint32_t x = add_tensor(&bench, matrix(DTYPE_FP32, TASKS, COLS), ROLE_INPUT, NULL);
    const uint32_t y = add_tensor(&bench, matrix(DTYPE_FP32, 1, COLS), ROLE_OUTPUT, NULL);
    const uint32_t routine = add_increment(&bench, true);
    float sums[COLS] = {0};
    for (int i = 0; i < TASKS * COLS; i++) {
        const float term = (float)(1e4 * sin(i));
        element_store(element(&bench, x, i), DTYPE_FP32, term);
        sums[i % COLS] += term + 1;
        if (i % COLS == 0)
            add_task(&bench, routine, (Argument[]){{x, 4 * i}, {y, 0}}, 0, NO_INDEX);
    }
    for (int32_t jobs = 1; jobs <= 4; jobs++) {
        memset(bench.tensors[y].bytes, 0, sizeof sums);
        run(&bench, (ValuesOptions){.jobs = jobs});
        cr_expect_arr_eq(bench.tensors[y].bytes, sums, sizeof sums, "with %d jobs", jobs);
    }
    free_bench(&bench);
}

static void expect_oddity(Instr op, const double *x, uint32_t line, const char *what)
{
    Bench bench = vector_bench(op, DTYPE_FP16, x, DTYPE_FP16, 4);
    run(&bench, (ValuesOptions){.watch = true});
    cr_expect_eq(bench.report.not_finite.happened, line != 0);
    cr_expect_eq(bench.report.not_finite.site.line, line);
    cr_expect_str_eq(bench.report.not_finite.what.text, what);
    free_bench(&bench);
}

Test(values, the_origin_of_a_nan_or_infinity_is_named)
{
    const Instr times_300 = {.op = OP_VMUL, .src[1] = number(300, DTYPE_FP16)};
    const Instr minus_infinity = {.op = OP_VSUB, .src[1] = number(INFINITY, DTYPE_FP16)};
    expect_oddity(times_300, (double[]){1, 2, 3, 4}, 0, "");
    expect_oddity(times_300, (double[]){1, 2, 400, 4}, 2, "vmul gave inf in fp16 from 400 and 300");
    expect_oddity(times_300, (double[]){1, NAN, 3, 4}, 1, "NaN was loaded from 'x'");
    expect_oddity(minus_infinity, (double[]){1, 2, 3, 4}, 0, "");
    expect_oddity(minus_infinity, (double[]){1, INFINITY, 3, 4}, 2,
                  "vsub gave NaN in fp16 from inf and inf");
}

Test(values, the_first_wrap_of_a_line_is_named_with_any_threads)
{
    enum { TASKS = 200, FIRST_TO_WRAP = 128 };
    Bench bench = new_bench();
    const uint32_t x = add_tensor(&bench, matrix(DTYPE_INT32, TASKS, 1), ROLE_INPUT, NULL);
    Instr instrs[] = {
        move(1, 1, nd(SPACE_UB, 0, DTYPE_INT32), gm(0, DTYPE_INT32, 1)),
        make(OP_VCAST, 1, 1, nd(SPACE_UB, 32, DTYPE_INT8), nd(SPACE_UB, 0, DTYPE_INT32),
             (Operand){.space = SPACE_NONE}),
    };
    const uint32_t routine = add_routine(&bench, CORE_VECTOR, 1, instrs, 2);
    for (int i = 0; i < TASKS; i++) {
        element_store(element(&bench, x, i), DTYPE_INT32, i);
        add_task(&bench, routine, (Argument[]){{x, 4 * i}}, 0, NO_INDEX);
    }
    for (int32_t jobs = 1; jobs <= 4; jobs++) {
        run(&bench, (ValuesOptions){.jobs = jobs, .watch = true});
        cr_assert_eq(bench.report.wraps.count, 1);
        const ValueEvent *wrap = bench.report.wraps.items;
        cr_expect(wrap->task == FIRST_TO_WRAP && wrap->site.line == 2);
        cr_expect_str_eq(wrap->what.text, "vcast wrapped 128 to -128 in int8");
        values_report_free(&bench.report);
    }
    free_bench(&bench);
}

Test(values, written_rows_follow_the_stores_in_either_layout)
{
    Bench bench = new_bench();
    const uint32_t plain = add_tensor(&bench, matrix(DTYPE_FP32, 4, COLS), ROLE_OUTPUT, NULL);
    const uint32_t cache = add_tensor(
        &bench, (TensorType){DTYPE_FP32, LAYOUT_PA_NZ, {3, {2, 2, 2 * COLS}}}, ROLE_INOUT, NULL);
    const uint32_t routine = add_increment(&bench, false);
    add_task(&bench, routine, (Argument[]){{plain, 0}, {plain, 48}}, 0, NO_INDEX);
    add_task(&bench, routine, (Argument[]){{plain, 0}, {cache, 128 + 64}}, 0, NO_INDEX);
    uint8_t *plain_rows = program_written_rows(bench.program, NULL, plain);
    uint8_t *cache_rows = program_written_rows(bench.program, NULL, cache);
    cr_expect_arr_eq(plain_rows, ((uint8_t[]){0, 1, 1, 0}), 4);
    cr_expect_arr_eq(cache_rows, ((uint8_t[]){0, 0, 1, 0}), 4);
    free(plain_rows);
    free(cache_rows);
    free_bench(&bench);
}

Test(values, a_cancelled_run_fails)
{
    Bench bench = vector_bench((Instr){.op = OP_VABS}, DTYPE_FP32, NULL, DTYPE_FP32, 4);
    const atomic_bool cancel = true;
    Diag diag = {0};
    cr_expect_not(
        values_run(bench.program, bench.tensors, &(ValuesOptions){.cancel = &cancel}, NULL, &diag));
    expect_contains(diag.message, "interrupted");
    free_bench(&bench);
}

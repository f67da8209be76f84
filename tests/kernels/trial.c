#include "tests/kernels/trial.h"

#include "base/tensor/tensor_file.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>
#include <xxhash.h>

typedef struct {
    const char *name;
    TensorType type;
    double *values;
    Tolerance tolerance;
    HostTensor tensor; // It holds the values that had this hash, once they have been converted.
    uint64_t hash;
} Data;

struct Trial {
    const char *kernel, *settings, *inputs_folder, *outputs_folder;
    VEC(Data) inputs, outputs;
    uint64_t random;
    bool was_checked;
    Arena arena;
};

Trial *trial_new(const char *kernel, const char *settings, ...)
{
    char text[512];
    va_list args;
    va_start(args, settings);
    cr_assert(vsnprintf(text, sizeof text, settings, args) < (int)sizeof text);
    va_end(args);

    Trial *trial = MEM_NEW(Trial, 1);
    trial->kernel = kernel;
    trial->settings = arena_string(&trial->arena, text);
    trial->inputs_folder = mkdtemp(arena_string(&trial->arena, "inputs-XXXXXX"));
    cr_assert_not_null(trial->inputs_folder);
    trial->outputs_folder = arena_printf(&trial->arena, "%s-outputs", trial->inputs_folder);
    return trial;
}

void trial_free(Trial *trial)
{
    VEC_EACH (input, &trial->inputs)
        host_tensor_free(&input->tensor);
    VEC_EACH (output, &trial->outputs)
        host_tensor_free(&output->tensor);
    VEC_FREE(&trial->inputs);
    VEC_FREE(&trial->outputs);
    arena_free(&trial->arena);
    free(trial);
}

double *trial_array(Trial *trial, int64_t count)
{
    return ARENA_NEW(&trial->arena, double, (size_t)count);
}

double *trial_input(Trial *trial, const char *name, DType dtype, Shape shape, double low,
                    double high)
{
    const int64_t count = shape_elements(&shape);
    double *values = trial_array(trial, count);
    for (int64_t i = 0; i < count; i++) {
        trial->random = trial->random * 6364136223846793005U + 1442695040888963407U;
        values[i] = value_round(low + (high - low) * (double)(trial->random >> 32) / 0x1p32, dtype);
    }
    VEC_PUSH(&trial->inputs,
             (Data){.name = name, .type = {dtype, LAYOUT_ND, shape}, .values = values});
    return values;
}

static Data *find_input(Trial *trial, const char *name)
{
    VEC_EACH (input, &trial->inputs)
        if (text_equal(input->name, name))
            return input;
    return NULL;
}

double *trial_find_input(Trial *trial, const char *name)
{
    const Data *input = find_input(trial, name);
    return input ? input->values : NULL;
}

double *trial_output(Trial *trial, const char *name, DType dtype, Shape shape, Tolerance tolerance)
{
    double *values = trial_array(trial, shape_elements(&shape));
    const double *before = trial_find_input(trial, name);
    if (before)
        memcpy(values, before, (size_t)shape_elements(&shape) * sizeof *values);
    VEC_PUSH(&trial->outputs,
             (Data){name, {dtype, LAYOUT_ND, shape}, values, .tolerance = tolerance});
    return values;
}

// Converts the values, unless they are as at the last run. Returns whether it did.
static bool refresh(Data *data)
{
    const int64_t count = shape_elements(&data->type.shape);
    const uint64_t hash = XXH3_64bits(data->values, (size_t)count * sizeof *data->values);
    if (data->tensor.bytes && hash == data->hash)
        return false;
    Diag diag = {0};
    host_tensor_free(&data->tensor);
    expect_ok(host_tensor_alloc(&data->tensor, &data->type, &diag), &diag);
    const DType dtype = data->type.dtype;
    for (int64_t i = 0; i < count; i++)
        element_store(data->tensor.bytes + i * dtype_bytes(dtype), dtype, data->values[i]);
    data->hash = hash;
    return true;
}

static void write_inputs(Trial *trial)
{
    VEC_EACH (input, &trial->inputs) {
        Diag diag = {0};
        const char *path =
            arena_printf(&trial->arena, "%s/%s.npy", trial->inputs_folder, input->name);
        if (refresh(input))
            expect_ok(tensor_file_write(path, &input->tensor, &diag), &diag);
    }
}

static bool output_matches(Trial *trial, Data *output, Diag *diag)
{
    HostTensor actual, zeros;
    const char *path =
        arena_printf(&trial->arena, "%s/%s.npy", trial->outputs_folder, output->name);
    expect_ok(tensor_file_read(path, &output->type, &actual, NULL, diag), diag);
    expect_ok(host_tensor_alloc(&zeros, &output->type, diag), diag);
    refresh(output);
    const Data *before = find_input(trial, output->name);
    const Acceptance result =
        acceptance_judge(&(AcceptanceInput){.actual = &actual,
                                            .expected = &output->tensor,
                                            .previous = before ? &before->tensor : &zeros,
                                            .tolerance = output->tolerance});
    if (!result.passed) {
        Text why = {0};
        acceptance_describe(&result, output->name, &output->type.shape, &why);
        diag_fault(diag, NO_SITE, "differs from the golden", "%s", text_string(&why));
        VEC_FREE(&why);
    }
    host_tensor_free(&actual);
    host_tensor_free(&zeros);
    return result.passed;
}

static bool run_kernel(const char *kernel, const char *words, RunOptions options, Diag *diag)
{
    Settings settings = {0};
    settings_set(&settings, "kernel", kernel, NO_SITE);
    char *copy = mem_string(words), *rest = NULL;
    for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        expect_ok(settings_assign(&settings, word, NO_SITE, diag), diag);
    free(copy);

    options.strict = true;
    Run *run = run_open(&settings, &options, diag);
    const bool ok = run && run_simulate(run, diag);
    if (run)
        run_free(run);
    settings_free(&settings);
    return ok;
}

bool trial_run(Trial *trial, const char *settings, Diag *diag)
{
    write_inputs(trial);
    const char *words = arena_printf(&trial->arena, "%s inputs=%s %s", trial->settings,
                                     trial->inputs_folder, settings);
    const RunOptions options = {.check = !trial->was_checked, .outputs_dir = trial->outputs_folder};
    bool ok = run_kernel(trial->kernel, words, options, diag);
    trial->was_checked = ok && trial->outputs.count > 0;
    VEC_EACH (output, &trial->outputs)
        ok = ok && output_matches(trial, output, diag);
    return ok;
}

void expect_golden(Trial *trial, const char *settings)
{
    Diag diag = {0};
    const bool ok = trial_run(trial, settings, &diag);
    cr_expect(ok, "%s %s %s: %s", trial->kernel, trial->settings, settings, diag.message);
}

void expect_golden_everywhere(Trial *trial)
{
    static const char *const variations[] = {
        "",
        "sched=static chip=910B4 cube_tile=auto vec_tile=auto",
        "sched=l2-affinity+fair cores.cube=3 cores.vector=6 cube_tile=32x32x64 vec_tile=8x64",
        ("sched=fifo chip=910B3 opt.cube_l1_reuse=3 opt.cube_nbuffer=2 opt.vec_nbuffer=3 "
         "opt.copyout_resolve_coalescing=2 opt.stitch_function_max_num=2 opt.sg_parallel_num=1"),
    };
    for (size_t i = 0; i < COUNT_OF(variations); i++)
        expect_golden(trial, variations[i]);
}

static void expect_status(const char *request, const Diag *diag, Status status, const char *part)
{
    cr_expect(diag->status == status && strstr(diag->message, part),
              "%s: wanted status %d and \"%s\", got %d and \"%s\"", request, status, part,
              diag->status, diag->message);
}

void expect_failure(Trial *trial, const char *settings, Status status, const char *part)
{
    Diag diag = {0};
    trial_run(trial, settings, &diag);
    expect_status(trial->settings, &diag, status, part);
}

void expect_checks(const char *kernel, const char *settings)
{
    Diag diag = {0};
    const bool ok = run_kernel(kernel, settings, (RunOptions){.check = true}, &diag);
    cr_expect(ok, "%s %s: %s", kernel, settings, diag.message);
}

void expect_refused(const char *kernel, const char *settings, const char *part)
{
    Diag diag = {0};
    run_kernel(kernel, settings, (RunOptions){.check = true}, &diag);
    expect_status(settings, &diag, STATUS_INVALID, part);
}

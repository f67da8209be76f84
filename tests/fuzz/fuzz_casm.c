// A .casm file through the parser and the verifier. A small program that passes must survive
// printing, and run to the same cycles and bytes before and after.
#include "base/tensor/generate.h"
#include "isa/casm/casm.h"
#include "isa/verify/verify.h"
#include "sim/device.h"
#include "sim/values/values.h"
#include "tests/fuzz/harness.h"

enum { SMALL_BYTES = 256 * KIB, SMALL_ELEMENTS = 128 * KIB };

static bool is_small(const Program *program)
{
    int64_t bytes = 0, elements = 0;
    VEC_EACH (tensor, &program->tensors)
        bytes += min_i64(tensor_bytes(&tensor->type), GIB);
    VEC_EACH (task, &program->tasks) {
        const Routine *routine = program_routine(program, task);
        for (uint32_t i = 0; i < routine->instr_count; i++) {
            const int64_t *extent = routine->instrs[i].extent;
            elements += extent[0] * extent[1] * extent[2];
        }
    }
    return bytes <= SMALL_BYTES && elements <= SMALL_ELEMENTS;
}

static Program *reread(const Program *program)
{
    Diag diag = {0};
    char *text = NULL;
    size_t size_bytes = 0;
    FILE *stream = open_memstream(&text, &size_bytes);
    casm_print(program, stream);
    fclose(stream);
    Program *copy = casm_parse(text, "printed", NULL, &diag);
    if (!copy || !program_verify(copy, &diag))
        fprintf(stderr, "%s\n%s\n", text, diag.message);
    assert(diag_ok(&diag));
    free(text);
    return copy;
}

static void assert_adds_up(const int64_t *parts, size_t count, int64_t total)
{
    for (size_t i = 0; i < count; i++) {
        assert(parts[i] >= 0);
        total -= parts[i];
    }
    assert(total == 0);
}

static int64_t cycles_of(const Program *program, bool in_detail)
{
    Diag diag = {0};
    SimResult result;
    const TimingOptions options = {.keep_tasks = in_detail, .timeline = in_detail};
    const bool ran = device_launch_alone(program, L2_COLD, &options, &result, &diag);
    assert(ran);
    const int64_t cycles = result.cycles;
    VEC_EACH (core, &result.cores) {
        assert_adds_up(core->cycles, CORE_STATE_COUNT, cycles);
        for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
            assert_adds_up(core->pipes[pipe].cycles, PIPE_STATE_COUNT, cycles);
    }
    sim_result_free(&result);
    return cycles;
}

static HostTensor *values_of(const Program *program, const ValuesOptions *options)
{
    Diag diag = {0};
    ValuesReport report = {0};
    HostTensor *tensors = MEM_NEW(HostTensor, program->tensors.count);
    for (size_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        if (tensor->role != ROLE_WORKSPACE && host_tensor_alloc(&tensors[i], &tensor->type, &diag))
            tensor_generate(&tensors[i], &tensor->init, 0, tensor->name, 1);
    }
    const bool ran = diag_ok(&diag) && values_run(program, tensors, options, &report, &diag);
    assert(ran);
    values_report_free(&report);
    return tensors;
}

static void run_both(const Program *program, const Program *copy)
{
    assert(cycles_of(program, true) == cycles_of(copy, false));
    HostTensor *fast = values_of(program, &(ValuesOptions){.jobs = 1});
    HostTensor *defined =
        values_of(copy, &(ValuesOptions){.jobs = 1, .scalar = true, .watch = true});
    for (size_t i = 0; i < program->tensors.count; i++) {
        const size_t size_bytes = (size_t)tensor_bytes(&program->tensors.items[i].type);
        assert(!fast[i].bytes || memcmp(fast[i].bytes, defined[i].bytes, size_bytes) == 0);
        host_tensor_free(&fast[i]);
        host_tensor_free(&defined[i]);
    }
    free(fast);
    free(defined);
}

void fuzz(const uint8_t *bytes, size_t size_bytes)
{
    Diag diag = {0};
    Text text = {0};
    Program *program = NULL;
    if (input_text(bytes, size_bytes, &text)) {
        program = casm_parse(text_string(&text), "input", NULL, &diag);
        if (succeeded(program && program_verify(program, &diag), &diag) && is_small(program)) {
            Program *copy = reread(program);
            run_both(program, copy);
            program_free(copy);
        }
    }
    assert(diag_ok(&diag) || text_after(diag.message, "input:"));
    program_free(program);
    VEC_FREE(&text);
}

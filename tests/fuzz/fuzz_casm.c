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

static int64_t cycles_of(const Program *program, const RowLog *rows, bool in_detail)
{
    Diag diag = {0};
    SimResult result;
    const TimingOptions options = {.rows = rows, .keep_tasks = in_detail, .timeline = in_detail};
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

// A run may end in a fault of its indices.
typedef struct {
    HostTensor *tensors;
    ValuesReport report;
    Diag diag;
} Values;

static Values values_of(const Program *program, const ValuesOptions *options)
{
    Values values = {.tensors = MEM_NEW(HostTensor, program->tensors.count)};
    for (size_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        if (tensor->role != ROLE_WORKSPACE &&
            host_tensor_alloc(&values.tensors[i], &tensor->type, &values.diag))
            tensor_generate(&values.tensors[i], &tensor->init, 0, tensor->name, 1);
    }
    assert(diag_ok(&values.diag));
    const bool ran = values_run(program, values.tensors, options, &values.report, &values.diag);
    assert(ran || program_uses_indices(program) || program->read_backs.count > 0);
    return values;
}

static void values_free(const Program *program, Values *values)
{
    for (size_t i = 0; i < program->tensors.count; i++)
        host_tensor_free(&values->tensors[i]);
    free(values->tensors);
    values_report_free(&values->report);
}

static void run_both(const Program *program, const Program *copy)
{
    Excerpt excerpt = excerpt_for_indices(copy, NO_INDEX);
    Values fast = values_of(program, &(ValuesOptions){.jobs = 1});
    Values defined = values_of(copy, &(ValuesOptions){.jobs = 1, .scalar = true, .watch = true});
    Values partial = values_of(copy, &(ValuesOptions){.jobs = 1, .excerpt = &excerpt});
    assert(fast.diag.status == defined.diag.status);
    assert(copy->read_backs.count > 0 || text_equal(defined.diag.message, partial.diag.message));
    if (diag_ok(&fast.diag)) {
        assert(cycles_of(program, &fast.report.rows, true) ==
               cycles_of(copy, &partial.report.rows, false));
        for (size_t i = 0; i < program->tensors.count; i++)
            assert(!fast.tensors[i].bytes ||
                   memcmp(fast.tensors[i].bytes, defined.tensors[i].bytes,
                          (size_t)tensor_bytes(&program->tensors.items[i].type)) == 0);
    }
    values_free(program, &fast);
    values_free(copy, &defined);
    values_free(copy, &partial);
    excerpt_free(&excerpt);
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

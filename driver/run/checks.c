#include "driver/run/checks.h"

#include "base/file.h"
#include "base/tensor/tensor_file.h"
#include "isa/analysis/rounded.h"

#include <inttypes.h>

// ---- Planning

// Returns NULL if there is none. The file that an in-place tensor starts from is not its result.
static const char *golden_path(const Checks *checks, const Tensor *tensor)
{
    const char *path = tensor_file_path(&checks->goldens, tensor->name);
    const bool is_start =
        tensor->role == ROLE_INOUT &&
        is_same_file(path, tensor_file_path(&checks->request.inputs->files, tensor->name));
    return role_is_result(tensor->role) && !is_start ? path : NULL;
}

static bool check_all_or_no_inputs(const Inputs *inputs, TensorList tensors, Diag *diag)
{
    Text missing = {0};
    inputs_list_generated(inputs, tensors, &missing);
    const bool ok =
        !inputs_are_given(inputs) || missing.count == 0 ||
        diag_invalid(diag, NO_SITE,
                     "--golden needs all the inputs or none, or the expected files cannot "
                     "be theirs; there is no file for %s",
                     missing.items);
    VEC_FREE(&missing);
    return ok;
}

static bool find_goldens(Checks *checks, TensorList tensors, Diag *diag)
{
    const char *folder = checks->request.golden_path;
    const Inputs *inputs = checks->request.inputs;
    if (!list_tensor_files(folder, "golden", &checks->goldens, &checks->arena, diag) ||
        !check_all_or_no_inputs(inputs, tensors, diag))
        return false;
    if (!is_same_file(folder, settings_text(&inputs->request.setup->resolved, "inputs", NULL)))
        warn_of_stray_files(&checks->goldens, tensors, diag);

    Text found = {0};
    Text lacking = {0};
    VEC_EACH (tensor, &tensors) {
        const char *path = golden_path(checks, tensor);
        if (path)
            text_printf(&found, "%s%s", found.count ? ", " : "", path);
        else if (role_is_result(tensor->role))
            text_printf(&lacking, "%s%s", lacking.count ? ", " : "", tensor->name);
    }
    if (found.count)
        diag_notice(diag, "comparing with %s", found.items);
    else
        diag_invalid(diag, (Site){folder, 0},
                     "nothing to compare: there is no NAME.npy or NAME.bin for %s",
                     lacking.count ? lacking.items : "any output");
    if (found.count && lacking.count)
        diag_notice(diag, "warning: not compared, for want of an expected file: %s", lacking.items);
    VEC_FREE(&found);
    VEC_FREE(&lacking);
    return diag_ok(diag);
}

bool checks_open(Checks *checks, const ChecksRequest *request, TensorList tensors, Diag *diag)
{
    checks->request = *request;
    return !request->golden_path || find_goldens(checks, tensors, diag);
}

bool checks_are_wanted(const Checks *checks)
{
    return checks->request.graph || checks->request.golden_path;
}

int64_t checks_memory_bytes(const Checks *checks, TensorList tensors)
{
    int64_t bytes = checks->request.graph ? evaluation_peak_bytes(checks->request.graph) : 0;
    VEC_EACH (tensor, &tensors) {
        if (tensor->role == ROLE_INOUT && checks_are_wanted(checks))
            bytes = add_saturating(bytes, tensor_bytes(&tensor->type));
        if (golden_path(checks, tensor))
            bytes = add_saturating(bytes, tensor_bytes(&tensor->type));
    }
    return bytes;
}

// ---- Before the program runs

// The graph's tensors start as the program's; a `reference` may have constants of its own.
static bool evaluate(const ChecksRequest *request, const Program *program,
                     const HostTensor *contents, Evaluation *evaluation, Diag *diag)
{
    const Graph *graph = request->graph;
    const size_t shared =
        (size_t)min_i64((int64_t)graph->tensors.count, (int64_t)program->tensors.count);
    HostTensor *initial = MEM_NEW(HostTensor, graph->tensors.count);
    memcpy(initial, contents, shared * sizeof *initial);
    bool ok = true;
    for (size_t i = shared; ok && i < graph->tensors.count; i++)
        ok = graph->tensors.items[i].role == ROLE_WORKSPACE ||
             inputs_load(request->inputs, &graph->tensors.items[i], &initial[i], diag);
    ok = ok && evaluate_graph(graph, initial, request->jobs, evaluation, diag);
    for (size_t i = shared; i < graph->tensors.count; i++)
        host_tensor_free(&initial[i]);
    free(initial);
    return ok;
}

bool checks_begin(Checks *checks, const Program *program, const HostTensor *contents, Diag *diag)
{
    if (!checks_are_wanted(checks))
        return true;
    VEC_OF_ZEROS(&checks->previous, program->tensors.count);
    for (size_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        HostTensor *copy = &checks->previous.items[i];
        if (tensor->role != ROLE_INOUT)
            continue;
        if (!host_tensor_alloc(copy, &tensor->type, diag))
            return false;
        memcpy(copy->bytes, contents[i].bytes, (size_t)tensor_bytes(&tensor->type));
    }
    return !checks->request.graph ||
           evaluate(&checks->request, program, contents, &checks->evaluation, diag);
}

// ---- After it

static bool judge(Checks *checks, const Program *program, uint32_t index, AcceptanceInput input,
                  const char *golden, Diag *diag)
{
    const Tensor *tensor = &program->tensors.items[index];
    HostTensor rounded = {0};
    Acceptance result;
    if (!program_judge_tensor(program, index, &input, &rounded, &result, diag))
        return false;
    host_tensor_free(&rounded);
    Text detail = {0};
    acceptance_describe(&result, tensor->name, &tensor->type.shape, &detail);
    VEC_PUSH(&checks->records, (CheckRecord){tensor->name, golden, result.passed, result.max_error,
                                             arena_string(&checks->arena, text_string(&detail))});
    VEC_FREE(&detail);
    return true;
}

static bool compare_tensor(Checks *checks, const Program *program, uint32_t index,
                           const HostTensor *actual, Diag *diag)
{
    const Tensor *tensor = &program->tensors.items[index];
    AcceptanceInput input = {
        .actual = actual,
        .previous = tensor->role == ROLE_INOUT ? &checks->previous.items[index] : NULL,
        .tolerance = tensor->tolerance,
    };
    if (checks->request.graph) {
        input.expected = &checks->evaluation.tensors[index].contents;
        input.written_rows = checks->evaluation.tensors[index].row_written;
        if (!judge(checks, program, index, input, NULL, diag))
            return false;
    }
    const char *path = golden_path(checks, tensor);
    HostTensor golden = {0};
    if (!path)
        return true;
    if (!tensor_file_read_expected(path, &tensor->type, &golden, diag))
        return false;
    uint8_t *written_rows = values_written_rows(program, index);
    input.expected = &golden;
    input.written_rows = written_rows;
    const bool ok = judge(checks, program, index, input, path, diag);
    free(written_rows);
    host_tensor_free(&golden);
    return ok;
}

static void add_remark(Text *remarks, Site site, const char *topic, const char *what)
{
    text_printf(remarks, "%s%s:%" PRIu32 ": %s: %s", remarks->count ? "\n" : "",
                site.file ? site.file : "kernel", site.line, topic, what);
}

// Neither is wrong in itself: exp may overflow on the way to a sigmoid, and a hash may wrap.
static void describe_odd_values(const ValuesReport *report, const Evaluation *evaluation,
                                Text *remarks)
{
    static const char not_finite[] = "the first NaN or infinity arose here";
    static const char wrapped[] = "an integer cast wrapped";
    const EvalEvent *expected = &evaluation->non_finite;
    if (report->not_finite.happened)
        add_remark(remarks, report->not_finite.site, not_finite, report->not_finite.what.text);
    else if (expected->count)
        add_remark(remarks, expected->site, not_finite,
                   short_printf("the evaluator's %s gave %s", expected->op,
                                number_text(expected->value).text)
                       .text);

    VEC_EACH (wrap, &report->wraps)
        add_remark(remarks, wrap->site, wrapped, wrap->what.text);
    expected = &evaluation->wrapped;
    if (expected->count && report->wraps.count == 0)
        add_remark(remarks, expected->site, wrapped,
                   short_printf("the evaluator's %s did not fit %s",
                                number_text(expected->value).text, dtype_names[expected->dtype])
                       .text);
}

static void report_mismatch(const Program *program, const CheckRecord *check, Diag *diag)
{
    const Site site = program->tensors.items[program_find_tensor(program, check->tensor)].site;
    Diag line = {0};
    diag_fault(&line, site, "mismatch", "'%s' differs from %s: %s", check->tensor,
               check->golden ? check->golden : "the naive evaluator's", check->detail);
    diag_append(diag, "%s%s", diag_ok(diag) ? "" : "\n", line.message);
    diag->status = STATUS_FAULT;
}

bool checks_judge(Checks *checks, const Program *program, const HostTensor *contents,
                  const ValuesReport *report, Diag *diag)
{
    if (!checks_are_wanted(checks))
        return true;
    for (uint32_t i = 0; i < program->tensors.count; i++)
        if (role_is_result(program->tensors.items[i].role) &&
            !compare_tensor(checks, program, i, &contents[i], diag))
            return false;
    VEC_EACH (check, &checks->records)
        if (!check->passed)
            report_mismatch(program, check, diag);

    Text remarks = {0};
    describe_odd_values(report, &checks->evaluation, &remarks);
    if (remarks.count && diag_ok(diag))
        diag_notice(diag, "%s", remarks.items);
    else if (remarks.count)
        diag_append(diag, "\n%s", remarks.items);
    VEC_FREE(&remarks);
    if (!diag_ok(diag))
        checks->mismatch = arena_string(&checks->arena, diag->message);
    return diag_ok(diag);
}

void checks_end(Checks *checks)
{
    VEC_EACH (copy, &checks->previous)
        host_tensor_free(copy);
    VEC_FREE(&checks->previous);
    evaluation_free(&checks->evaluation);
}

void checks_free(Checks *checks)
{
    VEC_FREE(&checks->goldens);
    VEC_FREE(&checks->records);
    arena_free(&checks->arena);
}

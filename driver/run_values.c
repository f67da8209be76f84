// A run's values: computing them, writing the outputs, and comparing them with the naive
// evaluator's or with expected files.
#include "base/file.h"
#include "base/host.h"
#include "base/tensor/tensor_file.h"
#include "driver/run_state.h"
#include "frontend/eval/eval.h"
#include "reports/format/table.h"
#include "sim/values/values.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

// NULL if there is none. The file that an in-place tensor starts from cannot be its result too.
static const char *golden_path(const Run *run, const Tensor *tensor)
{
    const char *path = tensor_file_path(&run->golden_files, tensor->name);
    const bool is_start = tensor->role == ROLE_INOUT &&
                          is_same_file(path, tensor_file_path(&run->input_files, tensor->name));
    return role_is_result(tensor->role) && !is_start ? path : NULL;
}

static bool check_all_or_no_inputs(const Run *run, Diag *diag)
{
    Text missing = {0};
    const bool some =
        list_generated_inputs(run, &missing) > 0 || settings_find(&run->resolved, "inputs");
    const bool ok =
        !some || missing.count == 0 ||
        diag_invalid(diag, NO_SITE,
                     "--golden needs all the inputs or none, or the expected files cannot "
                     "be theirs; there is no file for %s",
                     missing.items);
    VEC_FREE(&missing);
    return ok;
}

static bool plan_golden(Run *run, Diag *diag)
{
    const char *folder = run->options.golden_dir;
    const TensorList tensors = run_declared_tensors(run);
    if (!list_tensor_files(folder, "golden", &run->golden_files, &run->arena, diag) ||
        !check_all_or_no_inputs(run, diag))
        return false;
    if (!is_same_file(folder, settings_text(&run->resolved, "inputs", NULL)))
        warn_of_stray_files(&run->golden_files, tensors, diag);

    Text found = {0};
    Text lacking = {0};
    VEC_EACH (tensor, &tensors) {
        const char *path = golden_path(run, tensor);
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

bool plan_values(Run *run, Diag *diag)
{
    const RunOptions *options = &run->options;
    const Site kernel = {settings_text(&run->given, "kernel", NULL), 0};
    if (options->timing_only)
        return true;
    // A fault in the schedule is what the user most needs to hear of.
    if (options->check && !run->trace.graph)
        return run_compile(run, diag) &&
               diag_invalid(diag, kernel,
                            "--check has nothing to evaluate: %s. Compare with expected "
                            "files through --golden DIR",
                            run->kernel ? "this hand-scheduled kernel has no `reference`"
                                        : "a .casm file holds no graph");
    if (is_same_file(options->outputs_dir, settings_text(&run->resolved, "inputs", NULL)))
        return diag_invalid(
            diag, (Site){options->outputs_dir, 0},
            "--outputs may not be the inputs folder, whose files it could overwrite");
    if (is_same_file(options->outputs_dir, options->golden_dir))
        return diag_invalid(
            diag, (Site){options->outputs_dir, 0},
            "--outputs may not be the golden folder, whose files it would overwrite");
    return !options->golden_dir || plan_golden(run, diag);
}

bool check_host_memory(const Run *run, Diag *diag)
{
    const RunOptions *options = &run->options;
    if (options->timing_only)
        return true;
    const TensorList tensors = run_declared_tensors(run);
    int64_t needed = 0;
    int64_t copies = options->check ? evaluation_peak_bytes(run->trace.graph) : 0;
    VEC_EACH (tensor, &tensors) {
        const int64_t size_bytes = tensor_bytes(&tensor->type);
        needed = add_saturating(needed, size_bytes);
        if (tensor->role == ROLE_INOUT && (options->check || options->golden_dir))
            copies = add_saturating(copies, size_bytes);
        if (golden_path(run, tensor))
            copies = add_saturating(copies, size_bytes);
    }
    if (run->is_verified)
        needed = values_memory_bytes(run->program, (int32_t)options->jobs);
    needed = add_saturating(needed, copies);
    return needed <= host_memory_bytes() ||
           diag_invalid(diag, NO_SITE,
                        "the values of this run need %s of host memory, and the limit here is %s; "
                        "--timing-only gives the same cycles without them",
                        bytes_text(needed).text, bytes_text(host_memory_bytes()).text);
}

static bool make_folder(const char *path, Diag *diag)
{
    char *prefix = mem_printf("%s/", path);
    int cause = 0;
    for (char *slash = strchr(prefix + 1, '/'); slash && !cause; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(prefix, 0777) != 0 && errno != EEXIST)
            cause = errno;
        *slash = '/';
    }
    struct stat status;
    if (!cause && stat(prefix, &status) != 0)
        cause = errno;
    free(prefix);
    return !cause || diag_invalid(diag, (Site){path, 0}, "cannot make the outputs folder: %s",
                                  strerror(cause));
}

static bool write_outputs(Run *run, Diag *diag)
{
    const Program *program = run->program;
    for (uint32_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        if (role_is_result(tensor->role) &&
            !tensor_file_write(
                arena_printf(&run->arena, "%s/%s.npy", run->options.outputs_dir, tensor->name),
                &run->tensors[i], diag))
            return false;
    }
    return true;
}

// What comparing needs besides the outputs.
typedef struct {
    HostTensor *previous; // as the program's tensors: copies of the in-place ones
    Evaluation evaluation;
    ValuesReport report;
} Evidence;

static bool load_tensors(Run *run, Evidence *evidence, Diag *diag)
{
    const Program *program = run->program;
    for (uint32_t i = 0; i < program->tensors.count; i++) {
        const Tensor *tensor = &program->tensors.items[i];
        if (tensor->role != ROLE_WORKSPACE && !load_tensor(run, tensor, &run->tensors[i], diag))
            return false;
        if (tensor->role != ROLE_INOUT || !(run->options.check || run->options.golden_dir))
            continue;
        if (!host_tensor_alloc(&evidence->previous[i], &tensor->type, diag))
            return false;
        memcpy(evidence->previous[i].bytes, run->tensors[i].bytes,
               (size_t)tensor_bytes(&tensor->type));
    }
    return true;
}

// The graph's tensors start as the program's; a `reference` may have constants of its own.
static bool evaluate(const Run *run, Evaluation *evaluation, Diag *diag)
{
    const Graph *graph = run->trace.graph;
    const size_t shared =
        (size_t)min_i64((int64_t)graph->tensors.count, (int64_t)run->program->tensors.count);
    HostTensor *initial = MEM_NEW(HostTensor, graph->tensors.count);
    memcpy(initial, run->tensors, shared * sizeof *initial);
    bool ok = true;
    for (size_t i = shared; ok && i < graph->tensors.count; i++)
        ok = graph->tensors.items[i].role == ROLE_WORKSPACE ||
             load_tensor(run, &graph->tensors.items[i], &initial[i], diag);
    ok = ok && evaluate_graph(graph, initial, (int)run->options.jobs, evaluation, diag);
    for (size_t i = shared; i < graph->tensors.count; i++)
        host_tensor_free(&initial[i]);
    free(initial);
    return ok;
}

static void judge(Run *run, uint32_t index, AcceptanceInput input, const char *golden)
{
    const Tensor *tensor = &run->program->tensors.items[index];
    input.actual = &run->tensors[index];
    input.tolerance = tensor->tolerance;
    if (tensor->role != ROLE_INOUT)
        input.previous = NULL;
    const Acceptance result = acceptance_judge(&input);
    Text detail = {0};
    acceptance_describe(&result, tensor->name, &tensor->type.shape, &detail);
    VEC_PUSH(&run->checks, (CheckRecord){tensor->name, golden, result.passed, result.max_error,
                                         arena_string(&run->arena, text_string(&detail))});
    VEC_FREE(&detail);
}

static bool compare_tensor(Run *run, uint32_t index, const Evidence *evidence, Diag *diag)
{
    const Tensor *tensor = &run->program->tensors.items[index];
    const HostTensor *previous = &evidence->previous[index];
    if (run->options.check) {
        const ExpectedTensor *expected = &evidence->evaluation.tensors[index];
        judge(run, index,
              (AcceptanceInput){.expected = &expected->contents,
                                .previous = previous,
                                .written_rows = (const uint8_t *)expected->row_written},
              NULL);
    }
    const char *path = golden_path(run, tensor);
    HostTensor golden = {0};
    if (!path)
        return true;
    if (!tensor_file_read_expected(path, &tensor->type, &golden, diag))
        return false;
    uint8_t *written_rows = values_written_rows(run->program, index);
    judge(
        run, index,
        (AcceptanceInput){.expected = &golden, .previous = previous, .written_rows = written_rows},
        path);
    free(written_rows);
    host_tensor_free(&golden);
    return true;
}

static void add_remark(Text *remarks, Site site, const char *topic, const char *what)
{
    text_printf(remarks, "%s%s:%" PRIu32 ": %s: %s", remarks->count ? "\n" : "",
                site.file ? site.file : "kernel", site.line, topic, what);
}

// Neither is wrong in itself: exp may overflow on the way to a sigmoid, and a hash may wrap.
static void describe_odd_values(const Evidence *evidence, Text *remarks)
{
    static const char not_finite[] = "the first NaN or infinity arose here";
    static const char wrapped[] = "an integer cast wrapped";
    const ValuesReport *report = &evidence->report;
    const EvalEvent *expected = &evidence->evaluation.non_finite;
    if (report->not_finite.happened)
        add_remark(remarks, report->not_finite.site, not_finite, report->not_finite.what.text);
    else if (expected->count)
        add_remark(remarks, expected->site, not_finite,
                   short_printf("the evaluator's %s gave %s", expected->op,
                                number_text(expected->value).text)
                       .text);

    VEC_EACH (wrap, &report->wraps)
        add_remark(remarks, wrap->site, wrapped, wrap->what.text);
    expected = &evidence->evaluation.wrapped;
    if (expected->count && report->wraps.count == 0)
        add_remark(remarks, expected->site, wrapped,
                   short_printf("the evaluator's %s did not fit %s",
                                number_text(expected->value).text, dtype_names[expected->dtype])
                       .text);
}

static void report_mismatch(const Run *run, const CheckRecord *check, Diag *diag)
{
    const Program *program = run->program;
    const Site site = program->tensors.items[program_find_tensor(program, check->tensor)].site;
    Diag line = {0};
    diag_fault(&line, site, "mismatch", "'%s' differs from %s: %s", check->tensor,
               check->golden ? check->golden : "the naive evaluator's", check->detail);
    diag_append(diag, "%s%s", diag_ok(diag) ? "" : "\n", line.message);
    diag->status = STATUS_FAULT;
}

static bool compare(Run *run, const Evidence *evidence, Diag *diag)
{
    for (uint32_t i = 0; i < run->program->tensors.count; i++)
        if (role_is_result(run->program->tensors.items[i].role) &&
            !compare_tensor(run, i, evidence, diag))
            return false;
    VEC_EACH (check, &run->checks)
        if (!check->passed)
            report_mismatch(run, check, diag);

    Text remarks = {0};
    describe_odd_values(evidence, &remarks);
    if (remarks.count && diag_ok(diag))
        diag_notice(diag, "%s", remarks.items);
    else if (remarks.count)
        diag_append(diag, "\n%s", remarks.items);
    VEC_FREE(&remarks);
    if (!diag_ok(diag))
        run->mismatch = arena_string(&run->arena, diag->message);
    return diag_ok(diag);
}

bool compute_values(Run *run, Diag *diag)
{
    const RunOptions *options = &run->options;
    const size_t count = run->program->tensors.count;
    const bool compares = options->check || options->golden_dir;
    const ValuesOptions values = {
        .jobs = (int32_t)options->jobs, .watch = compares, .cancel = options->cancel};
    Evidence evidence = {.previous = MEM_NEW(HostTensor, count)};
    run->tensors = MEM_NEW(HostTensor, count);

    const bool ok = (!options->outputs_dir || make_folder(options->outputs_dir, diag)) &&
                    load_tensors(run, &evidence, diag) &&
                    (!options->check || evaluate(run, &evidence.evaluation, diag)) &&
                    values_run(run->program, run->tensors, &values, &evidence.report, diag) &&
                    (!options->outputs_dir || write_outputs(run, diag)) &&
                    (!compares || compare(run, &evidence, diag));

    for (size_t i = 0; i < count; i++)
        host_tensor_free(&evidence.previous[i]);
    free(evidence.previous);
    evaluation_free(&evidence.evaluation);
    values_report_free(&evidence.report);
    return ok;
}

#include "driver/run/checks.h"

#include "base/file.h"
#include "driver/run/input_records.h"
#include "driver/run/locate.h"
#include "isa/analysis/rounded.h"
#include "isa/analysis/stores.h"

#include <inttypes.h>

// ---- Planning

// Returns NULL if there is none. The file that an in-place tensor starts from is not its result.
static const TensorEntry *golden_of(const Checks *checks, const Tensor *tensor)
{
    const TensorEntry *golden =
        role_is_result(tensor->role) ? tensor_set_find(&checks->goldens, tensor->name) : NULL;
    const bool is_start =
        golden && is_same_file(golden->path, inputs_path_of(checks->request.inputs, tensor));
    return is_start ? NULL : golden;
}

static bool check_all_or_no_inputs(const Inputs *inputs, TensorList tensors, Diag *diag)
{
    NameListing missing = {0};
    inputs_list_generated(inputs, tensors, &missing);
    const bool ok =
        !inputs_are_given(inputs) || missing.count == 0 ||
        diag_invalid(diag, NO_SITE,
                     "--golden needs all the inputs or none, or the expected files cannot "
                     "be theirs; there is no file for %s",
                     missing.text.items);
    VEC_FREE(&missing.text);
    return ok;
}

// How a loop cuts up its work decides the shape of the probes in it, so an expected file from other
// settings may not fit although the outputs do.
static void find_probe_goldens(Checks *checks, NameListing *found, const Diag *diag)
{
    VEC_EACH (stack, &checks->request.probes->stacks) {
        const TensorEntry *golden = tensor_set_find(&checks->goldens, stack->name);
        if (!golden || shape_elements(&stack->type.shape) == 0)
            continue;
        if (tensor_entry_has_other_shape(golden, &stack->type)) {
            diag_notice(diag,
                        "warning: %s is not compared: it has another shape than probe '%s', which "
                        "is %s",
                        golden->place, stack->name, shape_text(&stack->type.shape).text);
            continue;
        }
        VEC_PUSH(&checks->probe_goldens, (ProbeGolden){stack, golden});
        listing_add(found, golden->place);
    }
}

static bool find_goldens(Checks *checks, TensorList tensors, Diag *diag)
{
    const char *path = checks->request.golden_path;
    const Inputs *inputs = checks->request.inputs;
    if (!tensor_set_open(&checks->goldens, path, "golden", diag) ||
        !check_all_or_no_inputs(inputs, tensors, diag))
        return false;
    if (!is_same_file(path, settings_text(&inputs->request.setup->resolved, "inputs", NULL)))
        warn_of_strays(&checks->goldens, tensors, probe_names(checks->request.probes), diag);

    NameListing found = {0};
    NameListing lacking = {0};
    find_probe_goldens(checks, &found, diag);
    VEC_EACH (tensor, &tensors) {
        const TensorEntry *golden = golden_of(checks, tensor);
        if (golden)
            listing_add(&found, golden->place);
        if (golden || !role_is_result(tensor->role))
            continue;
        listing_add(&lacking, tensor->name);
        if (tensor_set_find(&checks->goldens, tensor->name))
            diag_notice(diag,
                        "%s is updated in place, so what --inputs holds for it is its start and "
                        "not its result; give --golden a file of its own",
                        tensor->name);
    }
    if (found.count)
        diag_notice(diag, "comparing with %s", found.text.items);
    else
        diag_invalid(diag, (Site){path, 0}, "nothing to compare: there is no tensor here for %s",
                     lacking.count ? lacking.text.items : "any output");
    if (found.count && lacking.count)
        diag_notice(diag, "warning: not compared, for want of an expected file: %s",
                    lacking.text.items);
    VEC_FREE(&found.text);
    VEC_FREE(&lacking.text);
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

bool checks_need_probes(const Checks *checks)
{
    return checks->probe_goldens.count > 0;
}

int64_t checks_memory_bytes(const Checks *checks, TensorList tensors)
{
    int64_t bytes = checks->request.graph ? evaluation_peak_bytes(checks->request.graph) : 0;
    VEC_EACH (tensor, &tensors) {
        if (tensor->role == ROLE_INOUT && checks_are_wanted(checks))
            bytes = add_saturating(bytes, tensor_bytes(&tensor->type));
        if (golden_of(checks, tensor))
            bytes = add_saturating(bytes, tensor_bytes(&tensor->type));
    }
    return bytes;
}

// ---- Before the program runs

bool checks_judge_probes(Checks *checks, Diag *diag)
{
    return compare_probes(checks->request.probes, &checks->probe_goldens, &checks->records,
                          &checks->mismatch, &checks->arena, diag);
}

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

// A message this long takes no further output, so that its end is not cut off.
enum { MAX_MISMATCH_BYTES = DIAG_MESSAGE_BYTES / 2 };

// The output is judged a second time, to mark which of its elements are wrong.
static const char *locate(const Program *program, const RowLog *log, uint32_t index,
                          AcceptanceInput input, Arena *arena)
{
    const Tensor *tensor = &program->tensors.items[index];
    Text text = {0};
    input.wrong_flags = MEM_NEW(uint8_t, (size_t)shape_elements(&tensor->type.shape));
    const Acceptance result = acceptance_judge(&input);
    locate_wrong_elements(&result.wrong, tensor->name, &tensor->type.shape, &text);
    locate_writers(program, log, index, input.wrong_flags, &text);
    const char *location = arena_string(arena, text_string(&text));
    free(input.wrong_flags);
    VEC_FREE(&text);
    return location;
}

static void tell_of_mismatch(const CheckRecord *check, const Acceptance *result, Site site,
                             Text *message)
{
    Diag line = {0};
    diag_fault(
        &line, site, "mismatch", "'%s' %s %s: %s\n  %s", check->tensor,
        acceptance_only_shares_faults(result) ? "is not finite, and neither is" : "differs from",
        check->golden ? check->golden : "the naive evaluator's", check->detail, check->location);
    text_printf(message, "%s%s", message->count ? "\n" : "", line.message);
}

static void add_remark(Text *remarks, Site site, const char *topic, const char *what)
{
    text_printf(remarks, "%s%s:%" PRIu32 ": %s: %s", remarks->count ? "\n" : "",
                site.file ? site.file : "kernel", site.line, topic, what);
}

static bool judge(Checks *checks, const Program *program, const RowLog *log, uint32_t index,
                  AcceptanceInput input, const char *golden, Diag *diag)
{
    const Tensor *tensor = &program->tensors.items[index];
    RoundedElements rounded = {0};
    Acceptance result;
    if (!program_judge_tensor(program, log, index, &input, &rounded, &result, diag)) {
        rounded_elements_free(&rounded);
        return false;
    }
    Text detail = {0};
    acceptance_describe(&result, tensor->name, &tensor->type.shape, &detail);
    const CheckRecord check = {
        .tensor = tensor->name,
        .golden = golden,
        .passed = result.passed,
        .max_error = result.max_error,
        .detail = arena_string(&checks->arena, text_string(&detail)),
        .location = result.passed ? NULL : locate(program, log, index, input, &checks->arena),
    };
    VEC_PUSH(&checks->records, check);
    const bool has_room = checks->mismatch.count < MAX_MISMATCH_BYTES;
    checks->untold_count += !check.passed && !has_room;
    if (!check.passed && has_room)
        tell_of_mismatch(&check, &result, tensor->site, &checks->mismatch);
    if (result.both_infinite && !golden && has_room)
        add_remark(&checks->mismatch, checks->evaluation.tensors[index].overflow_site,
                   "an infinity was computed here", "only those that the kernel is given pass");
    VEC_FREE(&detail);
    rounded_elements_free(&rounded);
    return true;
}

static bool compare_tensor(Checks *checks, const Program *program, const RowLog *log,
                           uint32_t index, const HostTensor *actual, Diag *diag)
{
    const Tensor *tensor = &program->tensors.items[index];
    AcceptanceInput input = {
        .actual = actual,
        .previous = tensor->role == ROLE_INOUT ? &checks->previous.items[index] : NULL,
        .tolerance = tensor->tolerance,
    };
    if (checks->request.graph) {
        const ExpectedTensor *expected = &checks->evaluation.tensors[index];
        input.expected = &expected->contents;
        input.written_rows = expected->row_written;
        input.infinities_are_meant = !expected->has_overflow;
        if (!judge(checks, program, log, index, input, NULL, diag))
            return false;
    }
    const TensorEntry *entry = golden_of(checks, tensor);
    HostTensor golden = {0};
    if (!entry)
        return true;
    if (!tensor_entry_read(entry, &tensor->type, &golden, NULL, diag))
        return false;
    uint8_t *written_rows = program_written_rows(program, log, index);
    input.expected = &golden;
    input.written_rows = written_rows;
    const bool ok = judge(checks, program, log, index, input, entry->place, diag);
    free(written_rows);
    host_tensor_free(&golden);
    return ok;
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

bool checks_judge(Checks *checks, const Program *program, const HostTensor *contents,
                  const ValuesReport *report, Diag *diag)
{
    if (!checks_are_wanted(checks))
        return true;
    const bool probes_pass = checks_need_probes(checks) && !checks->mismatch.count;
    for (uint32_t i = 0; i < program->tensors.count; i++)
        if (role_is_result(program->tensors.items[i].role) &&
            !compare_tensor(checks, program, &report->rows, i, &contents[i], diag))
            return false;

    Text *mismatch = &checks->mismatch;
    Text remarks = {0};
    if (checks->untold_count)
        text_printf(mismatch, "\n%zu more of the outputs' checks failed", checks->untold_count);
    if (mismatch->count && probes_pass)
        text_printf(mismatch, "\nevery probe that was compared passes");
    // The evaluator cannot tell a NaN or a wrap among undefined elements from one that matters.
    describe_odd_values(report, program->allows_undefined ? &(Evaluation){0} : &checks->evaluation,
                        &remarks);
    if (remarks.count && mismatch->count)
        text_printf(mismatch, "\n%s", remarks.items);
    else if (remarks.count)
        diag_notice(diag, "%s", remarks.items);
    VEC_FREE(&remarks);
    checks->has_mismatch = mismatch->count > 0;
    if (!checks->has_mismatch)
        return true;
    diag->status = STATUS_FAULT;
    return diag_append(diag, "%s", mismatch->items);
}

void checks_end(Checks *checks)
{
    host_tensors_free(&checks->previous);
    evaluation_free(&checks->evaluation);
}

void checks_free(Checks *checks)
{
    tensor_set_close(&checks->goldens);
    VEC_FREE(&checks->probe_goldens);
    VEC_FREE(&checks->mismatch);
    VEC_FREE(&checks->records);
    arena_free(&checks->arena);
}

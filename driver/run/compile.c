// Compiling a run: lowering its graph, or taking the program from a cache, and verifying that.
#include "driver/run/judge.h"
#include "driver/run/label_records.h"
#include "driver/run/run.h"
#include "driver/run/state.h"
#include "frontend/graph/print.h"
#include "isa/casm/casm.h"
#include "isa/verify/chip_rules.h"
#include "isa/verify/verify.h"

const char *const stage_names[STAGE_COUNT] = {"graph", "tiles", "tasks", "isa"};

static bool carry_on(const Run *run, Diag *diag)
{
    return !run_is_cancelled(&run->options) || diag_invalid(diag, NO_SITE, "interrupted");
}

static ShortText cache_key(const Run *run)
{
    const TensorList tensors = run_tensors(run);
    return program_key(run_origin(run), tensors.items, tensors.count);
}

// The first launch of a program finds L2 cold and the second warm. Later ones seldom differ, and
// their tasks would be most of the store.
enum { LAUNCHES_WITH_TASKS = 2 };

static void take_cached(Run *run, ShortText key)
{
    run->cached = program_cache_find(run->options.programs, key);
    if (!run->cached)
        return;
    run->trace.program = run->cached->program;
    run->label_records = run->cached->labels;
    run->options.keep_tasks &= run->cached->use_count <= LAUNCHES_WITH_TASKS;
}

// If the planner holds trials, the winner's result is the run's, unless the run needs more of it.
static void lower(Run *run, LowerOptions options, Diag *diag)
{
    const bool keeps_result = !run->options.device && !run->options.keep_timeline;
    const TimingOptions only_cycles = {.skips_path = true, .cancel = run->options.cancel};
    Judging judging = {&run->setup, keeps_result ? run_timing_options(run) : only_cycles,
                       .results = run->options.results};
    run->trace.program =
        lower_with_trials(run->trace.graph, &judging, options, &run->workloads, diag);
    if (keeps_result)
        run->result = judging.best;
    else
        sim_result_free(&judging.best);
    run->label_records = label_records(run->trace.graph, run->trace.program, &run->workloads);
}

static bool compile(Run *run, LowerOptions options, Diag *diag)
{
    KernelTrace *traced = &run->trace;
    if (run->is_verified)
        return true;
    const bool is_by_hand = traced->program != NULL;
    ProgramCache *cache = is_by_hand ? NULL : run->options.programs;
    const ShortText key = cache ? cache_key(run) : (ShortText){0};
    if (cache)
        take_cached(run, key);
    if (!traced->program && carry_on(run, diag))
        lower(run, options, diag);
    if (!traced->program || !carry_on(run, diag))
        return false;
    if (!run->cached && !program_verify(traced->program, diag)) {
        source_explain_fault(run->source, &run->setup, diag);
        return false;
    }
    if ((is_by_hand || run->options.strict) &&
        !program_check_chip_rules(traced->program, run->options.strict, diag))
        return false;
    if (cache && !run->cached)
        run->cached = program_cache_add(cache, key, traced->program, run->label_records);
    run->is_verified = true;
    if (!program_has_indexed_moves(traced->program))
        run_warn_of_stores(run, diag);
    return true;
}

bool run_compile(Run *run, Diag *diag)
{
    return compile(run, (LowerOptions){0}, diag);
}

bool run_emit(Run *run, Stage stage, FILE *out, Diag *diag)
{
    if (stage == STAGE_GRAPH && run->trace.graph) {
        graph_print(run->trace.graph, out);
        return true;
    }
    if (stage != STAGE_ISA && run->trace.program)
        return diag_invalid(
            diag, run_site(run),
            "this is written in instructions, so it has no %s stage; use --stage isa",
            stage_names[stage]);
    const LowerOptions dumps = {.tiles = stage == STAGE_TILES ? out : NULL,
                                .tasks = stage == STAGE_TASKS ? out : NULL};
    if (!compile(run, dumps, diag))
        return false;
    if (stage == STAGE_ISA)
        casm_print(run->trace.program, out);
    return true;
}

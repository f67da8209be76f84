// The list of passes. Each has a header of its own, with an example. A pass reads earlier tables
// through const pointers, and returns a table of its own or fills in its part of the program.
#include "frontend/lower/lower.h"

#include "frontend/lower/describe.h"
#include "frontend/lower/dump.h"
#include "frontend/lower/emit.h"
#include "frontend/lower/fuse/fuse.h"
#include "frontend/lower/fuse/limits.h"
#include "frontend/lower/join/join.h"
#include "frontend/lower/merge/kinds.h"
#include "frontend/lower/rewrite/assembled.h"
#include "frontend/lower/rewrite/dead_ops.h"
#include "frontend/lower/rewrite/fold_views.h"
#include "frontend/lower/rewrite/legalise.h"
#include "frontend/lower/rewrite/piece_limit.h"
#include "frontend/lower/rewrite/pitches.h"
#include "frontend/lower/rewrite/row_ops.h"
#include "frontend/lower/rewrite/segments.h"
#include "frontend/lower/schedule/assign.h"
#include "frontend/lower/schedule/windows.h"
#include "frontend/lower/schedule/workspace.h"

static bool has_workspace(const Graph *graph)
{
    VEC_EACH (tensor, &graph->tensors)
        if (tensor->role == ROLE_WORKSPACE)
            return true;
    return false;
}

// Goes from the kernel's ops to ops that the chip can run.
static bool rewrite(const Target *target, const Graph *graph, Arena *arena, Products *products,
                    Diag *diag)
{
    // This leaves no view that takes long to see through, and may leave the old ones unused.
    Dataflow folded = fold_views(graph, arena);

    // This leaves only nodes that some write needs.
    Dataflow live = drop_dead_ops(&folded, TEMPORARIES_KEPT, arena);
    dataflow_free(&folded);

    // This leaves no write to a temporary that nothing reads any more.
    if (target->traits->forwards_assembles && has_workspace(graph)) {
        Dataflow forwarded = forward_assembles(&live, arena);
        dataflow_free(&live);
        live = drop_dead_ops(
            &forwarded, target->is_prefix ? TEMPORARIES_KEPT : TEMPORARIES_KEPT_IF_READ, arena);
        dataflow_free(&forwarded);
    }

    // This must come before any pass that lists an operand's pieces.
    if (!check_piece_limit(&live, diag)) {
        dataflow_free(&live);
        return false;
    }

    // This needs dead reads gone, or they would end segments. It leaves no order within a segment
    // but that of the nodes' inputs, and later passes keep each new node in its original's segment.
    Dataflow segmented = cut_segments(&live, arena);
    dataflow_free(&live);

    // This leaves only row ops whose rows fit UB, and may add ops in bf16.
    Dataflow fitted = fit_row_ops(target, &segmented, arena);
    dataflow_free(&segmented);

    // This leaves only ops that the chip has, and only operands that the cube can load.
    Dataflow legal = legalise(target, &fitted, arena);
    dataflow_free(&fitted);

    // This needs legal operands, since a copy changes how one lies in GM. It leaves a complete plan
    // for every product, and K whole in each. No node changes after it.
    const bool ok = plan_products(target, &legal, arena, products, diag);
    dataflow_free(&legal);

    // This needs the nodes final, and leaves it known how each would lie in a scratch.
    if (ok)
        pad_scratch_rows(target, &products->flow);
    return ok;
}

// Goes from those ops to tasks, which are in an order that would be right on one core.
static bool make_tasks(const Target *target, const Products *products, const LowerOptions *dumps,
                       Program *program, TaskTable *table, Workloads *workloads, Diag *diag)
{
    const Dataflow *flow = &products->flow;

    // These leave each op's line, label and producers known.
    Citation *citations = cite_ops(flow, program);
    Edges edges = find_edges(flow);

    // This leaves every op that needs a task in a cluster, with a tile, and gives a scratch to
    // every value that passes between tasks.
    Fusion fusion = fuse_ops(target, products, citations, &edges);
    const FusedGraph fused = {target, flow, products, citations, &edges, &fusion};

    bool ok = check_size_limits(&fused, diag);
    if (ok && dumps->tiles)
        dump_tiles(&fused, dumps->tiles);

    // These need the limits checked. They leave each root's subgraphs and merge counts known.
    Subgraphs subgraphs = ok ? cut_subgraphs(&fused) : (Subgraphs){0};
    if (ok && target->traits->merges_by_likeness)
        find_kinds(&fused, &subgraphs, diag);

    // This leaves finished routines, and tasks that have no window,
    // dependency or core yet, and whose arguments may name scratches.
    ok = ok && emit_tasks(&fused, &subgraphs, program, table, diag);

    // This may reorder an instance's tasks, and leaves fewer.
    if (ok && target->traits->joins_tasks)
        ok = join_tasks(table, program, diag);
    if (ok)
        *workloads = describe_labels(&fused, &subgraphs, table, program);

    subgraphs_free(&subgraphs);
    fusion_free(&fusion);
    edges_free(&edges);
    free(citations);
    return ok;
}

// Goes from those tasks to a program that is right on all cores at once.
static bool schedule(const Target *target, const TaskTable *table, Program *program, Diag *diag)
{
    // These leave each task in a stitch window, and those of `group` loops on a core.
    WorkspacePool pool = size_pool(target, table, program);
    assign_windows(target, table, &pool, program);
    go_round_pool(target, &pool, table, program);
    Pin *pins = pin_group_loops(target, table, program);

    // This needs both, to know when a slot is free again. It leaves only tensors as arguments.
    bool ok = place_workspace(target, table, pins, &pool, program, diag);

    // This needs final addresses, since reusing a slot is a conflict too. It leaves every conflict
    // covered by a window or a dependency.
    TaskPairs atomic_order = {0};
    ok = ok && link_tasks(program, MAX_DEPENDENCIES, &atomic_order, diag);
    if (ok) {
        add_pool_dependencies(&pool, table, program);

        // This reorders the tasks, so no table that is indexed by task holds after it.
        if (target->traits->assigns_cores)
            assign_cores(table, pins, &atomic_order, program);
    }
    VEC_FREE(&atomic_order);
    free(pool.of_instance);
    free(pins);
    return ok;
}

// Both are empty if the graph did not compile.
typedef struct {
    Program *program;
    Workloads workloads;
} Compiled;

static void compiled_free(Compiled *compiled)
{
    program_free(compiled->program);
    workloads_free(&compiled->workloads);
    *compiled = (Compiled){0};
}

// A graph is compiled once for each trial of the planner's.
typedef struct {
    const Graph *graph;
    Scheduler scheduler;
    Target target;
    Compiled best, latest;
    // The latest run of the passes failed on this choice, or it is NO_INDEX.
    uint32_t misfit_choice;
} Compilation;

static Compiled run_passes(Compilation *job, const LowerOptions *dumps, Diag *diag)
{
    const Target *target = &job->target;
    const Graph *graph = job->graph;
    Program *program = program_new(graph->name, target->chip, job->scheduler);
    program->allows_undefined = graph->allows_undefined;
    program->takes_tiling_data = graph->takes_tiling_data;
    VEC_EACH (tensor, &graph->tensors)
        program_add_tensor(program, tensor);

    Arena arena = {0};
    Products products = {0};
    TaskTable table = {.misfit_choice = NO_INDEX};
    Compiled compiled = {.program = program};
    const bool ok =
        rewrite(target, graph, &arena, &products, diag) &&
        make_tasks(target, &products, dumps, program, &table, &compiled.workloads, diag) &&
        schedule(target, &table, program, diag);
    if (ok && dumps->tasks)
        dump_tasks(program, dumps->tasks);

    job->misfit_choice = table.misfit_choice;
    task_table_free(&table);
    products_free(&products);
    arena_free(&arena);
    if (!ok)
        compiled_free(&compiled);
    return compiled;
}

// A tile that the planner chose is no fault of the kernel's, so a smaller one gets a turn.
static Compiled compile_favourites(Compilation *job, Diag *diag)
{
    for (;;) {
        const Compiled compiled = run_passes(job, &(LowerOptions){0}, diag);
        if (job->misfit_choice == NO_INDEX ||
            !withdraw_vector_plan(job->target.choices, job->misfit_choice))
            return compiled;
        diag_clear(diag);
    }
}

static const Program *compile_rival(void *context)
{
    Compilation *job = context;
    compiled_free(&job->latest);
    job->latest = run_passes(job, &(LowerOptions){0}, &(Diag){0});
    return job->latest.program;
}

static void adopt_rival(void *context)
{
    Compilation *job = context;
    compiled_free(&job->best);
    job->best = job->latest;
    job->latest = (Compiled){0};
}

Program *lower_graph(const Graph *graph, const Chip *chip, Scheduler scheduler,
                     const LowerOptions *options, Workloads *workloads, Diag *diag)
{
    const LowerOptions none = {0};
    options = options ? options : &none;
    Choices own = {0};
    Compilation job = {
        .graph = graph, .scheduler = scheduler, .target = target_for(chip, scheduler)};
    job.target.choices = options->choices ? options->choices : &own;
    job.target.is_warm = options->is_warm;
    job.target.is_prefix = options->is_prefix;
    job.target.is_open_ended = options->is_prefix || graph->read_backs.count;

    job.best = compile_favourites(&job, diag);
    if (options->judge && !job.target.is_open_ended && job.best.program) {
        const Contestants contestants = {compile_rival, adopt_rival, &job,
                                         (int64_t)graph->nodes.count, options->is_warm};
        hold_trials(job.target.choices, job.best.program, &contestants, options->judge);
        compiled_free(&job.latest);
    }
    // Only the plans that stand are printed, and as far as they compile.
    if (options->tiles || options->tasks) {
        job.latest = run_passes(&job, options, &(Diag){0});
        compiled_free(&job.latest);
    }

    choices_free(&own);
    if (workloads)
        *workloads = job.best.workloads;
    else
        workloads_free(&job.best.workloads);
    return job.best.program;
}

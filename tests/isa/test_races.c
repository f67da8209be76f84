// The verifier's verdict on random programs, against the closure of their happens-before graphs.
#include "isa/analysis/conflicts.h"
#include "isa/verify/verify.h"
#include "tests/isa/dice.h"
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

enum { MAX_EVENTS = 256, SIDE = 8 };

typedef struct {
    int start, end; // events
    uint64_t cells; // of an 8 x 8 grid
    AccessKind kind;
} ModelAccess;

typedef struct {
    Text text;
    bool before[MAX_EVENTS][MAX_EVENTS];
    int event_count;
    VEC(ModelAccess) accesses;
} Model;

// Events are made in a topological order, so the closure can be kept as edges are added.
static void order_events(Model *model, int earlier, int later)
{
    model->before[earlier][later] = true;
    for (int i = 0; i < earlier; i++)
        model->before[i][later] |= model->before[i][earlier];
}

static int event_after(Model *model, int earlier)
{
    cr_assert_lt(model->event_count, MAX_EVENTS);
    order_events(model, earlier, model->event_count);
    return model->event_count++;
}

static bool has_race(const Model *model)
{
    VEC_EACH (b, &model->accesses)
        for (const ModelAccess *a = model->accesses.items; a != b; a++)
            if ((a->cells & b->cells) && (a->kind != b->kind || a->kind == ACCESS_WRITE) &&
                !model->before[a->end][b->start])
                return true;
    return false;
}

typedef struct {
    int row, col, rows, cols;
    uint64_t cells;
} Tile;

static Tile random_tile(uint64_t *seed, int largest)
{
    Tile tile = {.rows = (int)roll(seed, 1, largest), .cols = (int)roll(seed, 1, largest)};
    tile.row = (int)roll(seed, 0, SIDE - tile.rows);
    tile.col = (int)roll(seed, 0, SIDE - tile.cols);
    for (int r = 0; r < tile.rows; r++)
        tile.cells |= ((UINT64_C(1) << tile.cols) - 1) << ((tile.row + r) * SIDE + tile.col);
    return tile;
}

// Returns whether it raced.
static bool expect_same_verdict(Model *model)
{
    text_printf(&model->text, ".end_program\n");
    const Diag diag = verdict_on_text(model->text.items);
    const bool races = has_race(model);
    if (races ? !strstr(diag.message, ": race: ") : !diag_ok(&diag))
        cr_assert_fail("%s\nexpected %s, got: %s", model->text.items, races ? "a race" : "none",
                       diag.message);
    VEC_FREE(&model->text);
    VEC_FREE(&model->accesses);
    free(model);
    return races;
}

static Model *model_new(void)
{
    Model *model = MEM_NEW(Model, 1);
    model->event_count = 1;
    text_printf(&model->text, ".casm 1\n.chip 910B1\n.tensor x inout fp32 [4096]\n");
    return model;
}

static void expect_both_verdicts(bool (*trial)(uint64_t *seed))
{
    uint64_t seed = 3;
    const int trials = trial_count(600);
    int races = 0;
    for (int i = 0; i < trials; i++)
        races += trial(&seed);
    cr_assert(races > trials / 10 && races < trials * 9 / 10, "%d of %d race", races, trials);
}

// A pipe's `gate` is what its next instruction starts after; `drained` follows all its work so far.
typedef struct {
    const char *name;
    int gate, drained;
} ModelPipe;

static void add_local_access(Model *model, ModelPipe *pipe, uint64_t *seed, int serial)
{
    const Tile tile = random_tile(seed, 5);
    const ShortText extent = short_printf("[%d, %d]", tile.rows, 8 * tile.cols);
    const ShortText ub = short_printf("ub@%d fp32 row=256", tile.row * 256 + tile.col * 32);
    const bool stores = text_equal(pipe->name, "MTE3");
    if (stores)
        text_printf(&model->text, "move %s $x@%d fp32, %s\n", extent.text, 800 * serial, ub.text);
    else if (text_equal(pipe->name, "V"))
        text_printf(&model->text, "vabs %s %s, %s\n", extent.text, ub.text, ub.text);
    else
        text_printf(&model->text, "move %s %s, $x@15000 fp32\n", extent.text, ub.text);
    const int start = event_after(model, pipe->gate), end = event_after(model, start);
    pipe->drained = event_after(model, pipe->drained);
    order_events(model, end, pipe->drained);
    VEC_PUSH(&model->accesses,
             (ModelAccess){start, end, tile.cells, stores ? ACCESS_READ : ACCESS_WRITE});
}

static bool random_routine_races(uint64_t *seed)
{
    Model *model = model_new();
    ModelPipe pipes[] = {{.name = "MTE2"}, {.name = "V"}, {.name = "MTE3"}};
    text_printf(&model->text, ".figure sync.flag_ids=32\n.routine r vector ($x)\n"
                              "vfill [8, 64] ub fp32, 0 fp32\nbarrier ALL\n");
    for (int step = 0; step < 16; step++) {
        const int64_t first = roll(seed, 0, 2), action = roll(seed, 0, 9);
        ModelPipe *pipe = &pipes[first], *other = &pipes[(first + roll(seed, 1, 2)) % 3];
        if (action < 3) {
            add_local_access(model, pipe, seed, step);
        } else if (action < 5) {
            text_printf(&model->text, "barrier %s\n", pipe->name);
            pipe->gate = event_after(model, pipe->gate);
            order_events(model, pipe->drained, pipe->gate);
        } else {
            text_printf(&model->text, "set_flag %s, %s, %d\nwait_flag %s, %s, %d\n", pipe->name,
                        other->name, step, pipe->name, other->name, step);
            other->gate = event_after(model, other->gate);
            order_events(model, pipe->gate, other->gate);
            order_events(model, pipe->drained, other->gate);
        }
    }
    text_printf(&model->text, ".end\n.task t r (x)\n");
    return expect_same_verdict(model);
}

Test(races, inside_a_routine_match_the_closure)
{
    expect_both_verdicts(random_routine_races);
}

// The task's accesses run one after another, through either of two arguments that name one tensor.
// Returns the event of its end, and fills in those of its signals.
static int add_routine(Model *model, uint64_t *seed, int event, int signals[4])
{
    text_printf(&model->text, " vector ($a, $b)\nvfill [8, 8] ub fp32, 0 fp32\nbarrier ALL\n");
    const bool signalling = roll(seed, 0, 1);
    for (int left = (int)roll(seed, 1, 3); left > 0; left--) {
        const Tile tile = random_tile(seed, 4);
        const AccessKind kind = (AccessKind)(roll(seed, 0, 4) % 3);
        const ShortText gm = short_printf("$%c@%d fp32 row=32", "ab"[roll(seed, 0, 1)],
                                          4 * (tile.row * SIDE + tile.col));
        text_printf(&model->text, "move [%d, %d] %s, %s%s\nbarrier ALL\n", tile.rows, tile.cols,
                    kind == ACCESS_READ ? "ub fp32" : gm.text,
                    kind == ACCESS_READ ? gm.text : "ub fp32",
                    kind == ACCESS_ATOMIC ? ", atomic_add" : "");
        const int start = event_after(model, event);
        event = event_after(model, start);
        VEC_PUSH(&model->accesses, (ModelAccess){start, event, tile.cells, kind});
        if (signalling) {
            text_printf(&model->text, "signal ALL, %d\n", ++signals[0]);
            signals[signals[0]] = event_after(model, event);
        }
    }
    text_printf(&model->text, ".end\n");
    return event_after(model, event);
}

static bool random_tasks_race(uint64_t *seed)
{
    enum { TASKS = 6 };
    Model *model = model_new();
    int ends[TASKS], signals[TASKS][4] = {0}; // each task's count, then its signals' events
    for (int task = 0; task < TASKS; task++) {
        Text after = {0};
        const int start = event_after(model, 0);
        for (int other = 0; other < task; other++) {
            if (roll(seed, 0, 2) == 0)
                continue;
            const int signal = (int)roll(seed, 0, signals[other][0]);
            text_printf(&after, ".after t%d%s\n", other,
                        signal ? short_printf(":%d", signal).text : "");
            order_events(model, signal ? signals[other][signal] : ends[other], start);
        }
        text_printf(&model->text, ".routine r%d", task);
        ends[task] = add_routine(model, seed, start, signals[task]);
        text_printf(&model->text, ".task t%d r%d (x, x)\n%s", task, task, text_string(&after));
        VEC_FREE(&after);
    }
    return expect_same_verdict(model);
}

Test(races, between_tasks_match_the_closure)
{
    expect_both_verdicts(random_tasks_race);
}

static bool note_conflict(void *context, const Conflict *conflict)
{
    text_printf(context, "%u<%u ", conflict->earlier.task, conflict->later.task);
    return true;
}

Test(conflicts, are_with_last_writers_and_readers_since_in_one_window)
{
    Program *program = program_of_text(
        ".casm 1\n.chip 910B1\n.tensor x inout fp32 [4, 16]\n"
        ".routine write vector ($x)\nmove [4, 8] $x fp32 row=64, ub fp32\n.end\n"
        ".routine add vector ($x)\nmove [4, 8] $x fp32 row=64, ub fp32, atomic_add\n.end\n"
        ".routine read vector ($x)\nmove [2, 8] ub fp32, $x fp32 row=64\n"
        "move [2, 8] ub@64 fp32, $x@128 fp32 row=64\n.end\n"
        ".task 0 write (x)\n.task 1 write (x@32)\n.task 2 read (x)\n.task 3 write (x)\n"
        ".task 4 add (x@32)\n.task 5 add (x@32)\n.window\n.task 6 write (x)\n.end_program\n");
    Text found = {0};
    cr_assert(program_find_conflicts(program, NULL, note_conflict, NULL, &found));
    cr_assert_str_eq(found.items, "0<2 0<3 2<3 1<4 1<5 4<5 ");
    VEC_FREE(&found);
    program_free(program);
}

// A search that walked the graph afresh for each task would take minutes on these.
Test(races, are_ruled_out_across_long_chains_and_wide_joins)
{
    enum { TILES = 30000 };
    Program *program = program_of_text(".casm 1\n.chip 910B1\n.tensor x inout fp32 [60000, 8]\n"
                                       ".routine r vector ($x)\nvfill [8] ub fp32, 0 fp32\nbarrier "
                                       "ALL\nmove [8] $x fp32, ub fp32\n"
                                       ".end\n.label \"\"\n.end_program\n");
    Dependency *all = MEM_NEW(Dependency, TILES);
    for (uint32_t i = 0; i < TILES; i++) {
        program_add_task(program, &(Task){.core = NO_INDEX}, &(Argument){0, 32L * i}, NULL);
        all[i].task = i;
    }
    const uint32_t join = program_add_task(program, &(Task){.core = NO_INDEX, .dep_count = TILES},
                                           &(Argument){0, 32L * TILES}, all);
    // Each tile is rewritten after the join, and again further along one chain.
    for (uint32_t i = 0; i < 2 * TILES; i++)
        program_add_task(program, &(Task){.core = NO_INDEX, .dep_count = 1},
                         &(Argument){0, 32L * (i % TILES)}, &(Dependency){.task = join + i});
    Diag diag = {0};
    expect_ok(program_verify(program, &diag), &diag);
    program->deps.items[TILES / 2].task = 0;
    cr_assert_not(program_verify(program, &diag));
    expect_contains(diag.message, "task t15000");
    free(all);
    program_free(program);
}

enum { BATCH = 2 * LONG_BATCH_TASKS };

// BATCH tasks add to x, and BATCH more read it. The first `direct` readers depend on every add.
// The rest depend on task `stand_in` alone.
static bool readers_verify(uint32_t direct, uint32_t stand_in, Diag *diag)
{
    Program *program = program_of_text(
        ".casm 1\n.chip 910B1\n.tensor x inout fp32 [8]\n"
        ".routine add vector ($x)\nvfill [8] ub fp32, 0 fp32\nbarrier ALL\n"
        "move [8] $x fp32, ub fp32, atomic_add\n.end\n"
        ".routine read vector ($x)\nmove [8] ub fp32, $x fp32\n.end\n.label \"\"\n.end_program\n");
    Dependency adds[BATCH] = {{0}};
    for (uint32_t i = 0; i < BATCH; i++)
        adds[i].task = program_add_task(program, &(Task){.core = NO_INDEX}, &(Argument){0}, NULL);
    const Dependency single = {.task = stand_in};
    for (uint32_t i = 0; i < BATCH; i++) {
        const Task reader = {.routine = 1, .core = NO_INDEX, .dep_count = i < direct ? BATCH : 1};
        program_add_task(program, &reader, &(Argument){0}, i < direct ? adds : &single);
    }
    const bool ok = program_verify(program, diag);
    program_free(program);
    return ok;
}

Test(races, after_a_long_batch_are_judged_exactly_with_or_without_its_proxy)
{
    Diag diag = {0};
    expect_ok(readers_verify(BATCH, 0, &diag), &diag);
    expect_ok(readers_verify(1, BATCH, &diag), &diag);
    expect_ok(readers_verify(2, BATCH + 1, &diag), &diag);
    // Only the last reader is short of dependencies: it follows one add, and no reader.
    cr_assert_not(readers_verify(BATCH - 1, BATCH - 1, &diag));
    expect_contains(diag.message, short_printf("task t%d", 2 * BATCH - 1).text);
}

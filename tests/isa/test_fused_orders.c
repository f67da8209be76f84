// The verifier's verdict on small random fused tasks, against a search of every state that the
// cores can reach.
#include "base/text.h"
#include "tests/isa/dice.h"
#include "tests/support/casm_text.h"

#include <criterion/criterion.h>

enum { MAX_OPS = 18, COUNTER_LIMIT = 2, IDS_PER_MODE = 2, CELLS = 3 };

// The first three make one group, and the last two another.
static const struct {
    bool is_cube;
    int index, group;
} cores[] = {{true, 0, 0}, {false, 0, 0}, {false, 1, 0}, {true, 1, 1}, {false, 2, 1}};

typedef enum { LOAD, STORE, SET, WAIT, BARRIER } Kind;

typedef struct {
    Kind kind;
    int part;
    bool on_mte3;
    int cell, local; // A load copies a cell of GM into a local one.
    int id;          // Its mode is id / IDS_PER_MODE.
} Op;

typedef enum { RACE, DEADLOCK, LEFTOVER, OVERFLOW, VERDICT_COUNT } Verdict;

static const char *const fault_names[] = {
    ": race:", ": deadlock:", ": leftover flag:", ": counter overflow:"};

typedef struct {
    int parts, count;
    Op ops[MAX_OPS]; // Each part's are in its program order.
    bool faults[VERDICT_COUNT];
    bool *seen; // A state has a bit for each op that has ended.
} Model;

static bool reaches(int id, int from, int to)
{
    const bool same_kind = cores[from].is_cube == cores[to].is_cube;
    const bool same_group = cores[from].group == cores[to].group;
    const bool by_mode[] = {same_kind, same_kind && same_group && !cores[from].is_cube,
                            same_group && !same_kind};
    return by_mode[id / IDS_PER_MODE];
}

// ---- Making one up

static void add(Model *model, Op op)
{
    if (model->count < MAX_OPS)
        model->ops[model->count++] = op;
}

static void add_round(Model *model, uint64_t *seed, int part)
{
    int id = (int)roll(seed, 0, 3 * IDS_PER_MODE + 1);
    if (id >= 3 * IDS_PER_MODE || (id / IDS_PER_MODE == 1 && cores[part].is_cube))
        id = 2 * IDS_PER_MODE;
    const bool on_mte3 = roll(seed, 0, 1);
    int sender = 0, needed = 0;
    for (int other = 0; other < model->parts; other++)
        sender = reaches(id, other, part) ? other : sender;
    for (int other = 0; other < model->parts; other++)
        needed += reaches(id, other, part) + reaches(id, sender, other);
    if (model->count + needed > MAX_OPS)
        return;
    for (int other = 0; other < model->parts; other++)
        if (reaches(id, other, part))
            add(model, (Op){SET, other, on_mte3, .id = id});
    for (int other = 0; other < model->parts; other++)
        if (reaches(id, sender, other))
            add(model, (Op){WAIT, other, .id = id});
}

static Model random_model(uint64_t seed)
{
    Model model = {.parts = (int)roll(&seed, 2, 4)};
    model.parts += model.parts == 4;
    for (int64_t left = roll(&seed, 3, 10); left > 0; left--) {
        const int part = (int)roll(&seed, 0, model.parts - 1), dice = (int)roll(&seed, 0, 9);
        const int cell = (int)roll(&seed, 0, CELLS - 1);
        if (dice < 2)
            add(&model, (Op){LOAD, part, false, cell, .local = (int)roll(&seed, 0, 1)});
        else if (dice < 4)
            add(&model, (Op){STORE, part, true, .cell = cell});
        else if (dice < 5)
            add(&model, (Op){BARRIER, .part = part});
        else
            add_round(&model, &seed, part);
    }
    for (int64_t edits = roll(&seed, -2, 2); edits > 0 && model.count > 1; edits--) {
        Op *a = &model.ops[roll(&seed, 0, model.count - 1)], moved = *a;
        Op *b = &model.ops[roll(&seed, 0, model.count - 1)];
        *a = *b;
        *b = moved;
    }
    model.count -= model.count > 0 && roll(&seed, 0, 7) == 0;
    return model;
}

static void print_op(Text *text, const Op *op, const char *space)
{
    if (op->kind == LOAD)
        text_printf(text, "move [8] %s@%d fp32, $g@%d fp32\n", space, 32 + 32 * op->local,
                    32 * op->cell);
    else if (op->kind == STORE)
        text_printf(text, "move [8] $g@%d fp32, %s@0 fp32\n", 32 * op->cell, space);
    else if (op->kind == SET)
        text_printf(text, "cross_set %d, MTE%d, %d\n", op->id / IDS_PER_MODE, 2 + op->on_mte3,
                    op->id);
    else if (op->kind == WAIT)
        text_printf(text, "cross_wait %d\n", op->id);
    else
        text_printf(text, "barrier ALL\n");
}

static Text model_text(const Model *model)
{
    Text text = {0};
    text_printf(&text,
                ".casm 1\n.chip 910B1\n.scheduler static\n.figure sync.counter_limit=%d\n"
                ".tensor x input fp32 [8]\n.tensor g inout fp32 [%d]\n",
                COUNTER_LIMIT, 8 * CELLS);
    for (int part = 0; part < model->parts; part++) {
        const char *space = cores[part].is_cube ? "l1" : "ub";
        text_printf(&text, ".routine r%d %s ($x, $g)\nmove [8] %s@0 fp32, $x fp32\nbarrier ALL\n",
                    part, cores[part].is_cube ? "cube" : "vector", space);
        for (int i = 0; i < model->count; i++)
            if (model->ops[i].part == part)
                print_op(&text, &model->ops[i], space);
        text_printf(&text, ".end\n");
    }
    text_printf(&text, ".fuse\n");
    for (int part = 0; part < model->parts; part++)
        text_printf(&text, ".task t%d r%d (x, g) core=%d\n", part, part, cores[part].index);
    text_printf(&text, ".end_fuse\n.end_program\n");
    return text;
}

// ---- Searching it

static int count_ended(const Model *model, uint32_t state, Kind kind, int part, int id)
{
    int count = 0;
    for (int i = 0; i < model->count; i++) {
        const Op *op = &model->ops[i];
        count += (state >> i & 1) && op->kind == kind && op->part == part && op->id == id;
    }
    return count;
}

static int untaken(const Model *model, uint32_t state, int from, int to, int id)
{
    return count_ended(model, state, SET, from, id) - count_ended(model, state, WAIT, to, id);
}

static bool can_run(const Model *model, uint32_t state, int index)
{
    const Op *op = &model->ops[index];
    for (int i = 0; i < index; i++) {
        const Op *before = &model->ops[i];
        if (before->part == op->part && !(state >> i & 1) &&
            (before->kind == WAIT || before->kind == BARRIER || op->kind == BARRIER ||
             (op->kind == SET && before->on_mte3 == op->on_mte3)))
            return false;
    }
    for (int from = 0; op->kind == WAIT && from < model->parts; from++)
        if (reaches(op->id, from, op->part) && untaken(model, state, from, op->part, op->id) < 1)
            return false;
    return !(state >> index & 1);
}

static bool conflict(const Op *a, const Op *b)
{
    if (a->kind > STORE || b->kind > STORE)
        return false;
    if (a->kind == LOAD && b->kind == LOAD)
        return a->part == b->part && a->local == b->local;
    return a->cell == b->cell;
}

static void judge_step(Model *model, uint32_t state, int index)
{
    const Op *op = &model->ops[index];
    for (int i = 0; i < index; i++) {
        const Op *other = &model->ops[i];
        const bool overtakes = op->kind == SET && other->kind == SET && op->part == other->part &&
                               op->id == other->id && !(state >> i & 1);
        model->faults[RACE] |= overtakes || (conflict(op, other) && can_run(model, state, i));
    }
    for (int to = 0; op->kind == SET && to < model->parts; to++)
        model->faults[OVERFLOW] |= reaches(op->id, op->part, to) &&
                                   untaken(model, state, op->part, to, op->id) >= COUNTER_LIMIT;
}

static void search(Model *model, uint32_t state)
{
    if (model->seen[state])
        return;
    model->seen[state] = true;
    bool moves = false;
    for (int i = 0; i < model->count; i++) {
        if (!can_run(model, state, i))
            continue;
        moves = true;
        judge_step(model, state, i);
        search(model, state | 1U << i);
    }
    const bool has_ended = state + 1 == 1U << model->count;
    model->faults[DEADLOCK] |= !moves && !has_ended;
    for (const Op *op = model->ops; has_ended && op < model->ops + model->count; op++)
        for (int to = 0; op->kind == SET && to < model->parts; to++)
            model->faults[LEFTOVER] |=
                reaches(op->id, op->part, to) && untaken(model, state, op->part, to, op->id) > 0;
}

Test(fused_orders, the_verifier_finds_a_fault_exactly_when_some_order_has_one)
{
    int found[VERDICT_COUNT] = {0}, passed = 0;
    for (int trial = 0; trial < trial_count(1000); trial++) {
        Model model = random_model((uint64_t)trial);
        model.seen = MEM_NEW(bool, (size_t)1 << model.count);
        search(&model, 0);
        Text text = model_text(&model);
        const Diag diag = verdict_on_text(text_string(&text));
        bool is_faulty = false, agrees = false;
        for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
            const bool is_reported = strstr(diag.message, fault_names[verdict]) != NULL;
            is_faulty |= model.faults[verdict];
            agrees |= is_reported && model.faults[verdict];
            found[verdict] += is_reported;
        }
        if (is_faulty ? !agrees : !diag_ok(&diag))
            cr_assert_fail("trial %d:\n%s\ngave '%s'", trial, text_string(&text), diag.message);
        passed += !is_faulty;
        VEC_FREE(&text);
        free(model.seen);
    }
    cr_expect_gt(passed, 100);
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        cr_expect_gt(found[verdict], 5, "%s", fault_names[verdict]);
}

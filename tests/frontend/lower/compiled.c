#include "tests/frontend/lower/compiled.h"

#include "tests/support/expect.h"

#include <criterion/criterion.h>

enum { MAX_RUNS = 64 };

// Kept reachable until the test's process ends.
static Run *volatile runs[MAX_RUNS];
static int run_count;
static Diag diag;

static Run *attempt(const char *body, const char *text)
{
    FILE *file = fopen("k.lua", "w");
    fprintf(file, "return kernel { build = function(p) %s\nend }\n", body);
    fclose(file);

    diag_clear(&diag);
    Settings settings = {0};
    settings_set(&settings, "kernel", "k.lua", NO_SITE);
    char *words = mem_string(text), *rest = NULL;
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        expect_ok(settings_assign(&settings, word, NO_SITE, &diag), &diag);
    free(words);

    static const RunOptions options = {
        .check = true, .strict = true, .keep_tasks = true, .jobs = 1};
    Run *run = run_open(&settings, &options, &diag);
    settings_free(&settings);
    cr_assert_lt(run_count, MAX_RUNS);
    runs[run_count++] = run;
    return run && run_simulate(run, &diag) ? run : NULL;
}

const Run *compiled(const char *body, const char *settings)
{
    const Run *run = attempt(body, settings);
    expect_ok(run != NULL, &diag);
    return run;
}

const char *refusal(const char *body, const char *settings)
{
    cr_assert_null(attempt(body, settings));
    cr_assert_eq(diag.status, STATUS_INVALID, "%s", diag.message);
    return diag.message;
}

int64_t cycles_of(const Run *run)
{
    return run_result(run)->cycles;
}

int64_t tasks_on(const Run *run, CoreKind kind)
{
    const Program *program = run_program(run);
    int64_t count = 0;
    VEC_EACH (task, &program->tasks)
        count += program->routines.items[task->routine].core_kind == kind;
    return count;
}

static int64_t count_matching(const Run *run, Opcode op, Space from, Space to)
{
    const Program *program = run_program(run);
    int64_t count = 0;
    VEC_EACH (task, &program->tasks) {
        const Routine *routine = &program->routines.items[task->routine];
        for (const Instr *instr = routine->instrs; instr < routine->instrs + routine->instr_count;
             instr++)
            count += instr->op == op &&
                     (op != OP_MOVE || (instr->src[0].space == from && instr->dst.space == to));
    }
    return count;
}

int64_t count_ops(const Run *run, Opcode op)
{
    return count_matching(run, op, SPACE_NONE, SPACE_NONE);
}

int64_t count_moves(const Run *run, Space from, Space to)
{
    return count_matching(run, OP_MOVE, from, to);
}

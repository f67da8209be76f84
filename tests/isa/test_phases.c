// Loads and writes of a table come in phases only under the static scheduler. So the search of the
// same program under another scheduler is their plain twin.
#include "isa/analysis/conflicts.h"
#include "isa/verify/verify.h"
#include "tests/isa/dice.h"
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

enum { ROWS = 160, TASKS = 512, WORDS = TASKS / 64, ROW_BYTES = 32 };
enum { WRITE_ROW, WRITE_HALF, READ_ROW, GATHER_ALL, GATHER_HALF };

#define FILL "vfill [80, 8] ub fp32, 0 fp32\nbarrier ALL\n"
#define GATHER "indexed_move [1, 8] ub fp32, $x fp32, $i int32, range="

static Program *empty_program(void)
{
    return program_of_text(
        ".casm 1\n.chip 910B1\n.tensor x inout fp32 [160, 8]\n.tensor i input int32 [1]\n"
        ".routine write_row vector ($x, $i)\n" FILL "move [8] $x fp32, ub fp32\n.end\n"
        ".routine write_half vector ($x, $i)\n" FILL "move [80, 8] $x fp32, ub fp32\n.end\n"
        ".routine read_row vector ($x, $i)\nmove [8] ub fp32, $x fp32\n.end\n"
        ".routine gather_all vector ($x, $i)\n" GATHER "160\n.end\n"
        ".routine gather_half vector ($x, $i)\n" GATHER "80\n.end\n.label \"\"\n.end_program\n");
}

static void add_task(Program *program, uint32_t routine, int64_t row, uint32_t window)
{
    if (program->tasks.count < TASKS)
        program_add_task(program, &(Task){.routine = routine, .window = window},
                         (Argument[]){{0, row * ROW_BYTES}, {1, 0}}, NULL);
}

// It writes every row, and goes on at random. Some phases of loads are long enough for a proxy.
static Program *random_program(uint64_t *seed)
{
    Program *program = empty_program();
    for (int64_t row = 0; row < ROWS; row++)
        add_task(program, WRITE_ROW, row, 0);
    for (uint32_t window = 0; program->tasks.count < TASKS;) {
        const int64_t choice = roll(seed, 0, 99);
        window += roll(seed, 0, 499) == 0;
        if (choice < 55)
            add_task(program, choice < 45 ? WRITE_ROW : READ_ROW, roll(seed, 0, ROWS - 1), window);
        else if (choice < 75)
            add_task(program, choice < 57 ? WRITE_HALF : GATHER_HALF, 40 * roll(seed, 0, 2),
                     window);
        else
            for (int64_t left = choice == 99 ? LONG_BATCH_TASKS + 3 : 1; left > 0; left--)
                add_task(program, GATHER_ALL, 0, window);
    }
    return program;
}

// Each task has a bit for each earlier one.
typedef struct {
    uint64_t direct[TASKS][WORDS], closure[TASKS][WORDS];
    int64_t count;
} Order;

static bool add_edge(void *context, TaskAccess earlier, uint32_t later)
{
    Order *order = context;
    const uint64_t bit = UINT64_C(1) << earlier.task % 64;
    order->count += !(order->direct[later][earlier.task / 64] & bit);
    order->direct[later][earlier.task / 64] |= bit;
    order->closure[later][earlier.task / 64] |= bit;
    for (size_t word = 0; word < WORDS; word++)
        order->closure[later][word] |= order->closure[earlier.task][word];
    return true;
}

static bool add_conflict(void *context, const Conflict *conflict)
{
    return add_edge(context, conflict->earlier, conflict->later.task);
}

static Order *order_under(Program *program, Scheduler scheduler)
{
    Order *order = MEM_NEW(Order, 1);
    program->scheduler = scheduler;
    program_find_conflicts(program, NULL, add_conflict, add_edge, order);
    return order;
}

Test(phases, leave_out_only_conflicts_that_others_imply)
{
    uint64_t seed = 5;
    int64_t plain_count = 0, brief_count = 0;
    for (int trial = 0; trial < trial_count(40); trial++) {
        Program *program = random_program(&seed);
        Order *plain = order_under(program, SCHED_FIFO),
              *brief = order_under(program, SCHED_STATIC);
        cr_assert(memcmp(brief->closure, plain->closure, sizeof plain->closure) == 0, "%d", trial);
        plain_count += plain->count;
        brief_count += brief->count;
        free(plain);
        free(brief);
        program_free(program);
    }
    cr_assert_lt(brief_count, plain_count * 3 / 4);
}

// Each task waits for the one before it, but task `hasty` only for the one before that.
static bool chain_verifies(uint32_t hasty, Diag *diag)
{
    Program *program = empty_program();
    program->scheduler = SCHED_STATIC;
    for (uint32_t task = 0; task < 2 * ROWS; task++) {
        const bool writes = task % 2 == 0;
        program_add_task(program,
                         &(Task){.routine = writes ? WRITE_ROW : GATHER_ALL, .dep_count = task > 0},
                         (Argument[]){{0, writes ? task / 2 * ROW_BYTES : 0}, {1, 0}},
                         &(Dependency){.task = task - 1 - (task == hasty)});
    }
    const bool ok = program_verify(program, diag);
    program_free(program);
    return ok;
}

Test(phases, hide_no_race)
{
    Diag diag = {0};
    expect_ok(chain_verifies(NO_INDEX, &diag), &diag);
    for (uint32_t hasty = 2 * LONG_BATCH_TASKS - 4; hasty < 2 * LONG_BATCH_TASKS + 12; hasty++) {
        diag_clear(&diag);
        cr_assert_not(chain_verifies(hasty, &diag));
        expect_contains(diag.message, short_printf("run t%u ", hasty).text);
    }
}

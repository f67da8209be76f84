// The scalar unit and indexed moves are counted by hand, on the toy chip with these figures.
#include "base/tensor/generate.h"
#include "isa/verify/verify.h"
#include "sim/values/values.h"
#include "tests/sim/timing/toy.h"
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

enum { UB_LOAD = 10, GM_LOAD = 5, STORE = 2, STEP = 3 };
enum { MISS = 101 }; // A line takes one cycle to request, and 100 to arrive.

typedef struct {
    Program *program;
    ValuesReport report;
    SimResult result;
} Outcome;

// The routine's arguments are a table of 4,096 rows of 1 KiB, the indices `data`, and a block table
// that holds 3, 2, 1, 0.
static Outcome simulate_on(const char *kind, int count, const char *data, const char *body,
                           int64_t queue_depth)
{
    char *text = mem_printf(".casm 1\n.chip 910B1\n.scheduler static\n"
                            ".tensor rows inout fp32 [4096, 256] fill=1\n"
                            ".tensor picks input int32 [%d] data\n.data %s\n"
                            ".tensor blocks input int32 [4] data\n.data 3 2 1 0\n"
                            ".routine r %s ($rows, $picks, $blocks)\n%s\n.end\n"
                            ".task t r (rows, picks, blocks) core=0\n.end_program\n",
                            count, data, kind, body);
    Outcome outcome = {.program = program_of_text(text)};
    free(text);
    Program *program = outcome.program, *toy = toy_program(SCHED_STATIC, 2);
    Chip *chip = &program->chip;
    *chip = toy->chip;
    program_free(toy);
    chip->routes[ROUTE_GM_TO_L1_NZ] = chip->routes[ROUTE_GM_TO_UB];
    chip->queue_depth[PIPE_MTE2] = queue_depth;
    chip->scalar.ub_load_cycles = UB_LOAD;
    chip->scalar.gm_load_cycles = GM_LOAD;
    chip->scalar.store_cycles = STORE;
    chip->scalar.step_cycles = STEP;
    chip->scalar.miss_cycles = MISS - 1;

    Diag diag = {0};
    HostTensor tensors[3];
    expect_ok(program_verify(program, &diag), &diag);
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        expect_ok(host_tensor_alloc(&tensors[i], &program->tensors.items[i].type, &diag), &diag);
        tensor_generate(&tensors[i], &program->tensors.items[i].init, 0, "", 1);
    }
    expect_ok(values_run(program, tensors, &(ValuesOptions){.jobs = 1}, &outcome.report, &diag),
              &diag);
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        host_tensor_free(&tensors[i]);
    const TimingOptions options = {
        .rows = &outcome.report.rows, .keep_tasks = true, .timeline = true};
    expect_ok(device_launch_alone(program, L2_COLD, &options, &outcome.result, &diag), &diag);
    expect_exact_sums(&outcome.result);
    return outcome;
}

static Outcome simulate(int count, const char *data, const char *body)
{
    return simulate_on("vector", count, data, body, 32);
}

// Returns its cycles.
static int64_t finish(Outcome outcome)
{
    const int64_t cycles = outcome.result.cycles;
    values_report_free(&outcome.report);
    toy_free(outcome.program, &outcome.result);
    return cycles;
}

static InstrSpan span_of(const Outcome *outcome, uint32_t instr, Pipe pipe)
{
    InstrSpan found = {0};
    int count = 0;
    VEC_EACH (span, &outcome->result.timeline)
        if (span->instr == instr && span->pipe == pipe && ++count)
            found = *span;
    cr_assert_eq(count, 1);
    return found;
}

static Traffic traffic_of(const Outcome *outcome, size_t tensor)
{
    return outcome->result.tensors.items[tensor].traffic;
}

#define SHORT_ROWS "indexed_move [4, 32] ub@0 fp32, $rows@0 fp32 row=1024, $picks@0 int32"

Test(scalar, paces_short_rows)
{
    Outcome outcome = simulate(4, "7 0 9 4000", SHORT_ROWS ", range=4096");
    const int64_t loop_cycles = MISS + 4 * (GM_LOAD + STEP);
    cr_expect_eq(span_of(&outcome, 0, PIPE_S).end_cycle, loop_cycles);
    cr_expect_eq(span_of(&outcome, 0, PIPE_MTE2).start_cycle, MISS + GM_LOAD + STEP);
    cr_expect_eq(vector_core(&outcome.result, 0)->pipes[PIPE_S].busy_cycles, loop_cycles);
    cr_expect_eq(vector_core(&outcome.result, 0)->pipes[PIPE_MTE2].cycles[PIPE_STATE_FLAG + PIPE_S],
                 MISS + GM_LOAD + STEP);
    cr_expect_eq(traffic_of(&outcome, 0).indexed_rows, 4);
    cr_expect_eq(traffic_of(&outcome, 0).indexed_bytes, 4 * 128);
    cr_expect_eq(traffic_of(&outcome, 0).hbm_read_bytes, 4 * 512);
    cr_expect_eq(traffic_of(&outcome, 1).scalar_bytes, 16);
    cr_expect_eq(traffic_of(&outcome, 1).hbm_read_bytes, 512);
    cr_expect_eq(finish(outcome), loop_cycles + 4 + LOAD_LATENCY);
}

Test(scalar, leaves_long_rows_to_the_pipe_on_either_core)
{
    const int64_t cycles = MISS + GM_LOAD + STEP + 4 * 32 + LOAD_LATENCY;
    cr_expect_eq(finish(simulate(4, "7 0 9 4000",
                                 "indexed_move [4, 256] ub@0 fp32, $rows@0 fp32, $picks@0 int32, "
                                 "range=4096")),
                 cycles);
    cr_expect_eq(finish(simulate_on("cube", 4, "7 0 9 4000",
                                    "indexed_move [4, 256] l1@0 fp32 nz, $rows@0 fp32, "
                                    "$picks@0 int32, range=4096",
                                    32)),
                 cycles);
}

Test(scalar, loads_the_block_table_after_each_index)
{
    Outcome outcome = simulate(4, "0 17 33 63",
                               SHORT_ROWS ", $blocks@0 int32, range=64, block_size=16, entries=4");
    const ChosenRow *rows = row_log_at(&outcome.report.rows, outcome.program, 0, 0);
    static const int32_t expected[] = {48, 33, 17, 15};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        cr_expect_eq(rows[i].row, expected[i]);
    cr_expect_eq(traffic_of(&outcome, 2).scalar_bytes, 16);
    cr_expect_eq(finish(outcome), 2 * MISS + 4 * (2 * GM_LOAD + STEP) + 4 + LOAD_LATENCY);
}

Test(scalar, reads_one_row_from_hbm_once_however_often_it_is_gathered)
{
    Outcome outcome = simulate(
        2048, "5*2048",
        "indexed_move [2048, 16] ub@0 fp32, $rows@0 fp32 row=1024, $picks@0 int32, range=4096");
    cr_expect_eq(traffic_of(&outcome, 0).read_bytes, 2048 * 64);
    cr_expect_eq(traffic_of(&outcome, 0).hbm_read_bytes, 512);
    cr_expect_eq(traffic_of(&outcome, 1).scalar_bytes, 2048 * 4);
    cr_expect_eq(finish(outcome), 128 * MISS + 2048 * (GM_LOAD + STEP) + 4 + LOAD_LATENCY);
}

Test(scalar, is_held_by_a_wait_and_by_a_full_queue)
{
    Outcome outcome =
        simulate_on("vector", 1, "0",
                    "vfill [64] ub@0 int32, 3 int32\n"
                    "set_flag V, S, 0\nwait_flag V, S, 0\n"
                    "indexed_move [64, 256] ub@512 fp32, $rows@0 fp32, ub@0 int32, range=4096\n"
                    "vfill [8] ub@256 int32, 0 int32",
                    4);
    const int64_t filled = 8 + WORK_LATENCY, first_row = filled + UB_LOAD + STEP;
    cr_expect_eq(vector_core(&outcome.result, 0)->pipes[PIPE_S].cycles[PIPE_STATE_FLAG + PIPE_V],
                 filled);
    // The last row enters the queue as row 59 leaves it, and only then is the second vfill issued.
    cr_expect_eq(span_of(&outcome, 4, PIPE_V).start_cycle, first_row + 59 * 32);
    cr_expect_eq(finish(outcome), first_row + 64 * 32 + LOAD_LATENCY);
}

Test(scalar, sends_nothing_for_a_skipped_row)
{
    static const char store[] =
        "vfill [4, 32] ub@0 fp32, 1 fp32\nset_flag V, MTE3, 0\nwait_flag V, MTE3, 0\n"
        "indexed_move [4, 32] $rows@0 fp32 row=1024, ub@0 fp32, $picks@0 int32, skip_negative, "
        "range=4096";
    Outcome outcome = simulate(4, "-1 6 -1 -5", store);
    cr_expect_eq(traffic_of(&outcome, 0).write_bytes, 128);
    cr_expect_eq(outcome.result.work.pipe_cycles[CORE_VECTOR][PIPE_MTE3], 4);
    cr_expect_eq(finish(outcome), MISS + 2 * (GM_LOAD + STEP) + 4 + STORE_LATENCY);
    cr_expect_eq(finish(simulate(4, "-1*4", store)), MISS + 4 * (GM_LOAD + STEP));
}

Test(scalar, copies_an_element_at_a_time)
{
    cr_expect_eq(finish(simulate(1, "0",
                                 "scopy [5] ub@4 int32, 7 int32\n"
                                 "scopy [5] ub@64 int32 col=8, ub@4 int32")),
                 5 * (STORE + STEP) + 5 * (UB_LOAD + STORE + STEP));
    // Twenty elements lie in two lines of the data cache, on each side.
    Outcome outcome = simulate(20, "1*20", "scopy [20] $rows@0 int32, $picks@0 int32");
    cr_expect_eq(traffic_of(&outcome, 0).write_bytes, 128);
    cr_expect_eq(traffic_of(&outcome, 1).read_bytes, 80);
    cr_expect_eq(finish(outcome), 4 * MISS + 20 * (GM_LOAD + STORE + STEP));
}

// Kernels whose programs must grow no faster than their work.
#include "tests/frontend/lower/compiled.h"

#include "frontend/lower/schedule/link.h"
#include "isa/analysis/history.h"
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

TestSuite(growth, .init = scratch_enter, .fini = scratch_leave);

// The body may use n, the input x and the output y, which have n rows, and row(value, i).
static const Run *compiled_with_rows(int rows, const char *body, const char *settings)
{
    char *whole =
        mem_printf("local n = %d local function row(v, i) return view(v, {1, 8}, {i, 0}) end "
                   "local x = input('x', 'int32', {n, 8}, {init = {uniform = {-9, 9}}}) "
                   "local y = output('y', 'int32', {n, 8}) %s",
                   rows, body);
    const Run *run = compiled(whole, settings);
    free(whole);
    return run;
}

#define TOTAL "local total = inout('total', 'int32', {1, 8}, {init = 3}) "
#define ADDS "for i in loop(0, n) do assemble(row(x, i), {0, 0}, total, {add = true}) end "
#define READS "for i in loop(0, n) do assemble(row(x, i) * total, {i, 0}, y) end "

static size_t dependencies(int rows, const char *body, const char *settings)
{
    return run_program(compiled_with_rows(rows, body, settings))->deps.count;
}

// The first LONG_BATCH_TASKS tasks of the second loop wait for all of the first loop's, and each of
// the rest for one task.
Test(growth, reads_and_atomic_adds_of_one_row_take_dependencies_in_proportion)
{
    enum { ROWS = 300, EXPECTED = LONG_BATCH_TASKS * ROWS + ROWS - LONG_BATCH_TASKS };
    cr_assert_eq(dependencies(ROWS, TOTAL ADDS READS, "sched=static"), EXPECTED);
    cr_assert_eq(dependencies(ROWS, TOTAL READS ADDS, "sched=static"), EXPECTED);
    cr_assert_eq(
        dependencies(ROWS, TOTAL ADDS READS, "sched=fifo opt.stitch_function_max_num=1000"),
        EXPECTED);
}

Test(growth, short_batches_and_batches_of_past_windows_need_no_proxy)
{
    cr_assert_eq(dependencies(20, TOTAL ADDS READS, "sched=static"), 400);
    // Only the last add shares a window with the reads.
    cr_assert_eq(dependencies(300,
                              TOTAL ADDS "submit() " READS
                                         "assemble(row(x, 0), {0, 0}, total, {add = true})",
                              "sched=static"),
                 300);
}

// In the first 65 iterations, the write waits for every earlier load and the load for every write.
// Later a write waits for the first 64 loads and the last one, and a load only for the last write.
Test(growth, a_loop_that_writes_a_table_and_gathers_from_it_takes_dependencies_in_proportion)
{
    enum { ROWS = 200, PLAIN = LONG_BATCH_TASKS + 1 };
    cr_assert_eq(dependencies(ROWS,
                              "local t = inout('t', 'int32', {n, 8}, {init = 3}) "
                              "local at = input('at', 'int32', {n}, {init = function(i) return "
                              "i * 7 % n end}) for i in loop(0, n) do "
                              "assemble(row(x, i), {i, 0}, t) "
                              "assemble(index_select(t, 0, view(at, {1}, {i})), {i, 0}, y) end",
                              "sched=static"),
                 PLAIN * PLAIN + (ROWS - PLAIN) * (LONG_BATCH_TASKS + 2));
}

// Each of `count` tasks writes a row, and then as many read all the rows. With a `host_bytes` of 0,
// the host is the real one.
static Diag linking_verdict(uint32_t count, size_t max_dependencies, int64_t host_bytes)
{
    char *text = mem_printf(".casm 1\n.chip 910B1\n.tensor x inout fp32 [%u, 8]\n"
                            ".routine put vector ($x)\nmove [8] $x fp32, ub fp32\n.end\n"
                            ".routine get vector ($x)\nmove [%u, 8] ub fp32, $x fp32\n.end\n"
                            ".label \"\"\n.end_program\n",
                            count, count);
    Program *program = program_of_text(text);
    program->budget.limit_bytes = host_bytes;
    for (uint32_t i = 0; i < 2 * count; i++) {
        const bool reads = i >= count;
        const Task task = {.routine = reads,
                           .site = program_site(program, (Site){"k.lua", reads ? 7 : 3})};
        program_add_task(program, &task, &(Argument){0, reads ? 0 : 32L * i}, NULL);
    }
    Diag diag = {0};
    TaskPairs atomic_order = {0};
    const bool ok = link_tasks(program, max_dependencies, &atomic_order, &diag);
    cr_assert_eq(ok, diag_ok(&diag));
    VEC_FREE(&atomic_order);
    program_free(program);
    free(text);
    return diag;
}

Test(growth, dependencies_past_the_limit_or_the_hosts_memory_are_refused)
{
    cr_assert_str_empty(linking_verdict(10, 100, 0).message);
    const Diag diag = linking_verdict(10, 59, 0);
    cr_assert_eq(diag.status, STATUS_INVALID);
    expect_contains(diag.message, "k.lua:7: the first 16 of the kernel's 20 tasks have more than "
                                  "the limit of 59 dependencies");
    expect_contains(diag.message, "here and at k.lua:3; ");
    // Nine million take 72 MB as they stand.
    expect_contains(linking_verdict(3000, MAX_DEPENDENCIES, 16L * MIB).message,
                    "more than the 16 MiB of host memory");
}

Test(growth, views_of_a_long_cat_compute_only_the_parts_that_they_cover)
{
    const Run *run = compiled_with_rows(
        400,
        "local parts = {} for i = 1, 100 do parts[i] = abs(view(x, {4, 8}, {400 - 4 * i, 0})) end "
        "local joined = view(cat(parts, 0), {399, 8}, {1, 0}) "
        "assemble(row(joined, 40), {0, 0}, y) " // This lies in part 10.
        "assemble(view(joined, {6, 5}, {82, 3}), {1, 0}, y)",
        ""); // This spans parts 20 to 22.
    int64_t elements = 0;
    VEC_EACH (task, &run_program(run)->tasks) {
        const Routine *routine = program_routine(run_program(run), task);
        for (const Instr *instr = routine->instrs; instr < routine->instrs + routine->instr_count;
             instr++)
            if (instr->op == OP_VMAX) // Each abs of int32 ends in one.
                elements +=
                    instr->extent[DIM_PLANE] * instr->extent[DIM_ROW] * instr->extent[DIM_COL];
    }
    cr_assert(elements > 0 && elements <= 4L * 4 * 8);
}

Test(growth, views_of_views_and_of_long_cats_give_the_right_rows)
{
    compiled_with_rows(200,
                       "local parts = {} for i = 1, n do parts[i] = row(x, i * 7 % n) end "
                       "local rest = cat({cat(parts, 0), table.unpack(parts, 1, 70)}, 0) "
                       "for i = 0, n - 1 do assemble(row(rest, 70), {i, 0}, y) "
                       "rest = view(rest, {rest.shape[1] - 1, 8}, {1, 0}) end",
                       "");
    // Forty doublings are within the limit if each is halved again.
    const Run *run = compiled_with_rows(8,
                                        "local z = x for _ = 1, 40 do z = view(cat({z, z}, 0), {n, "
                                        "8}, {n, 0}) end assemble(z, {0, 0}, y)",
                                        "");
    cr_assert_eq(count_moves(run, SPACE_GM, SPACE_UB), 1);
}

// Once the chain is one cat, a view of it is narrowed like that of any long cat.
Test(growth, a_cat_that_grows_at_both_ends_becomes_one)
{
    const Run *run = compiled_with_rows(
        100,
        "local joined = abs(row(x, 0)) for i = 1, n - 1 do local part = abs(row(x, i)) "
        "joined = cat(i % 3 == 0 and {part, joined} or {joined, part}, 0) end "
        "assemble(view(joined, {3, 8}, {32, 0}), {0, 0}, y)",
        "");
    cr_assert_eq(count_ops(run, OP_VMAX), 3); // Each abs of int32 ends in one.
    cr_assert_leq(run_program(run)->tasks.count, 4);
}

Test(growth, cats_that_double_their_pieces_too_often_are_refused)
{
    const char *message =
        refusal("local x = input('x', 'fp32', {8}) for _ = 1, 28 do x = cat({x, x}) end "
                "assemble(x, {0}, output('y', 'fp32', x.shape))",
                "");
    expect_contains(message, "more than the limit of 5 million pieces");
}

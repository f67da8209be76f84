// What the compiler makes of the ops that are driven by indices. Every kernel here passes --check.
#include "tests/frontend/lower/compiled.h"
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

TestSuite(indexed, .init = scratch_enter, .fini = scratch_leave);

// put(x) writes x to a new output, and among(n, shape) gives a new input of indices below n.
#define HELPERS                                                                               \
    "local made = 0 local function name() made = made + 1 return 't' .. made end "            \
    "local function put(x) local origin = {} for axis = 1, #x.shape do origin[axis] = 0 end " \
    "assemble(x, origin, output(name(), x.dtype, x.valid)) end "                              \
    "local function among(n, shape, dtype) "                                                  \
    "return input(name(), dtype or 'int32', shape, {init = {uniform = {0, n - 1}}}) end "

// Each kernel that uses this declares its table first.
static const Traffic *table_traffic(const Run *run)
{
    return &run_result(run)->tensors.items[0].traffic;
}

static int64_t count_indexed_moves(const Run *run, Space to)
{
    const Program *program = run_program(run);
    int64_t count = 0;
    VEC_EACH (task, &program->tasks) {
        const Routine *routine = program_routine(program, task);
        for (uint32_t i = 0; i < routine->instr_count; i++)
            count += routine->instrs[i].op == OP_INDEXED_MOVE && routine->instrs[i].dst.space == to;
    }
    return count;
}

static const Run *rows_of_table(int cols, const char *index)
{
    char *body =
        mem_printf(HELPERS "local t = input('t', 'fp16', {8192, %d}) "
                           "put(index_select(t, 0, input('i', 'int32', {2048}, {init = %s})))",
                   cols, index);
    const Run *run = compiled(body, "sched=static vec_tile=43x512");
    free(body);
    return run;
}

Test(indexed, one_row_gathered_many_times_leaves_hbm_once)
{
    const Run *run = rows_of_table(512, "77");
    cr_expect_eq(table_traffic(run)->read_bytes, 2048 * 1024);
    cr_expect_eq(table_traffic(run)->hbm_read_bytes, 1024);
}

// Rows of 128 bytes lie four to a line, so rows four apart bring in four times their bytes.
Test(indexed, scattered_rows_cost_their_lines)
{
    const Run *close = rows_of_table(64, "function(i) return i end");
    const Run *apart = rows_of_table(64, "function(i) return 4 * i end");
    cr_assert_eq(run_program(close)->chip.l2.line_bytes, 512);
    cr_expect_eq(table_traffic(close)->hbm_read_bytes, 2048 * 128);
    cr_expect_eq(table_traffic(apart)->hbm_read_bytes, 2048 * 512);
    cr_expect_gt(cycles_of(apart), cycles_of(close));
    cr_expect_eq(run_result(close)->tensors.items[1].traffic.hbm_read_bytes, 2048 * 4,
                 "the indices are read too");
}

Test(indexed, the_program_is_the_same_for_any_indices)
{
    char *one = text_of_program(run_program(rows_of_table(64, "1")));
    char *other = text_of_program(run_program(rows_of_table(64, "2")));
    cr_expect_str_eq(strstr(one, ".routine"), strstr(other, ".routine"));
    free(one);
    free(other);
}

Test(indexed, chosen_rows_reach_the_cube_with_no_trip_through_gm)
{
    static const char *const products[] = {
        "matmul(q, rows, 'fp32', {trans_b = true})",
        "matmul(view(q, {32, 100}), view(rows, {100, 64}, {0, 16}), 'fp32')",
        "matmul(rows, q, 'fp32', {trans_b = true})",
        "matmul(rows, rows, 'fp32', {trans_a = true})",
        "matmul(q, cat({view(rows, {100, 96}), narrow}), 'fp32', {trans_b = true})",
    };
    static const char *const layouts[] = {"nd", "pa_nz"};
    for (size_t i = 0; i < COUNT_OF(products) * COUNT_OF(layouts); i++) {
        char *body = mem_printf(
            HELPERS "local cache = reshape(input('c', 'fp16', {20, 16, 1, 128}, {layout = '%s'}), "
                    "{-1, 128}) local i, t = among(128, {100}), among(20, {8}) "
                    "local function choose(x) "
                    "return index_select(x, 0, i, {block_table = t, block_size = 16}) end "
                    "local narrow = choose(view(cache, {1, 32})) "
                    "local rows, q = choose(cache), input('q', 'fp16', {32, 128}) put(%s)",
            layouts[i % 2], products[i / 2]);
        const Run *run = compiled(body, "cube_tile=64x64x64");
        free(body);
        cr_expect_eq(tasks_on(run, CORE_VECTOR), 0, "%s", products[i / 2]);
        cr_expect_gt(count_indexed_moves(run, SPACE_L1), 0);
    }
}

Test(indexed, a_row_of_an_nz_cache_is_one_transfer)
{
    const Run *run =
        compiled(HELPERS "local c = inout('c', 'fp16', {20, 16, 1, 128}, "
                         "{layout = 'pa_nz'}) "
                         "put(index_select(reshape(c, {-1, 128}), 0, among(320, {50}))) "
                         "index_put(c, {among(20, {9}), among(16, {9})}, 1)",
                 "vec_tile=64x1x128");
    cr_expect_eq(table_traffic(run)->indexed_rows, 50 + 9);
}

Test(indexed, tables_side_by_side_are_not_copied)
{
    const Run *run = compiled(HELPERS "local a = input('a', 'fp16', {999, 64}) "
                                      "put(index_select(cat({a, input('b', 'fp16', {999, 7})}), 0, "
                                      "among(999, {5})))",
                              "");
    cr_expect_eq(table_traffic(run)->read_bytes, 5 * 64 * 2);
}

Test(indexed, rows_are_saved_before_their_table_changes)
{
    const Run *run = compiled(HELPERS "local t = inout('t', 'fp32', {4096, 16}) "
                                      "local rows = index_select(t, 0, among(4096, {8})) "
                                      "assemble(full({4096, 16}, 0), {0, 0}, t) put(rows)",
                              "");
    cr_expect_eq(table_traffic(run)->read_bytes, 8 * 16 * 4);
}

Test(indexed, auto_spreads_each_op_over_the_cores)
{
    static const char *const ops[] = {
        "put(index_select(x, 0, among(960, {960})))",
        "put(gather(x, 1, among(8, {960, 8})))",
        "put(scatter_elements(x, 1, among(8, {960, 8}), 1))",
        "index_add(output('y', 'fp32', {960, 8}), 0, among(960, {960}), x)",
    };
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        char *body = mem_printf(HELPERS "local x = input('x', 'fp32', {960, 8}) %s", ops[i]);
        // Its few bytes would not be worth a second core, but each index takes the scalar unit
        // time.
        cr_expect_geq(tasks_on(compiled(body, ""), CORE_VECTOR), 16, "%s", ops[i]);
        free(body);
    }
}

Test(indexed, auto_shares_out_one_long_gather)
{
    static const char *const body =
        HELPERS "put(gather(input('x', 'fp32', {4096}), 0, among(4096, {4096})))";
    cr_expect_lt(3 * cycles_of(compiled(body, "sched=static")),
                 cycles_of(compiled(body, "sched=static vec_tile=4096")));
}

Test(indexed, auto_moves_a_chosen_row_to_the_cube_whole)
{
    const Run *run = compiled(HELPERS "local keys = input('k', 'fp16', {2048, 576}) "
                                      "put(matmul(input('q', 'fp16', {16, 576}), "
                                      "index_select(keys, 0, among(2048, {2048})), 'fp32', "
                                      "{trans_b = true}))",
                              "");
    cr_expect_eq(table_traffic(run)->indexed_rows, 2048);
    cr_expect_geq(tasks_on(run, CORE_CUBE), 16);
}

Test(indexed, the_tasks_of_a_scatter_wait_for_plain_accesses_but_not_for_each_other)
{
    const Run *run = compiled(HELPERS "local c = output('c', 'fp32', {64, 8}) vec_tile(64, 8) "
                                      "assemble(full({64, 8}, 1), {0, 0}, c) vec_tile(4, 8) "
                                      "scatter(c, among(64, {16}), input('x', 'fp32', {16, 8}), "
                                      "{skip_negative = true}) vec_tile(64, 8) put(c + 1)",
                              "opt.vec_nbuffer=1");
    const Program *program = run_program(run);
    cr_assert_eq(program->tasks.count, 6);
    for (size_t i = 1; i < 5; i++) {
        const Task *task = &program->tasks.items[i];
        cr_expect(task->dep_count == 1 && program->deps.items[task->first_dep].task == 0);
    }
    cr_expect_geq(program->tasks.items[5].dep_count, 4);
}

// 200 tasks write the table and 500 read it. Only the first 64 wait for each writer themselves.
Test(indexed, many_readers_of_a_computed_table_follow_the_first)
{
    static const char *const body =
        HELPERS "vec_tile(1, 8) local t = inout('t', 'fp32', {200, 8}) "
                "assemble(input('x', 'fp32', {200, 8}), {0, 0}, t) "
                "put(index_select(t, 0, among(200, {500}))) assemble(full({1, 8}, 0), {7, 0}, t) "
                "put(index_select(t, 0, among(200, {2})))";
    const Program *program = run_program(compiled(body, "opt.vec_nbuffer=1"));
    cr_assert_eq(program->tasks.count, 200 + 500 + 1 + 2);
    cr_expect_eq(program->tasks.items[200 + 63].dep_count, 200);
    cr_expect_eq(program->tasks.items[200 + 64].dep_count, 1);
    cr_expect_geq(program->tasks.items[700].dep_count, 500, "a store still waits for them all");
    cr_expect_eq(program->tasks.items[701].dep_count, 200);
    compiled(body, "opt.vec_nbuffer=1 sched=static");
}

Test(indexed, a_gather_uses_the_vector_unit_unless_its_indices_are_int64)
{
    const Run *narrow =
        compiled(HELPERS "put(gather(exp(input('x', 'fp32', {4, 64})), 1, among(64, {4, 8})) + 1)",
                 "vec_tile=4x64");
    cr_expect(count_ops(narrow, OP_SOFFSETS) == 1 && count_ops(narrow, OP_VLOOKUP) == 1);
    cr_expect_eq(tasks_on(narrow, CORE_VECTOR), 1, "it fuses with its neighbours");
    const Run *wide =
        compiled(HELPERS "put(gather(input('x', 'fp32', {4, 64}), 1, among(64, {4, 8}, 'int64')))",
                 "vec_tile=4x64");
    cr_expect(count_ops(wide, OP_SGATHER) == 1 && count_ops(wide, OP_VLOOKUP) == 0);
}

Test(indexed, axes_may_be_longer_than_ub)
{
    const Run *run = compiled(
        HELPERS "put(gather(input('x', 'fp32', {2, 100000}), 1, among(100000, {2, 50})))", "");
    cr_expect_eq(table_traffic(run)->read_bytes, 2 * 50 * 4);
    compiled(HELPERS "put(gather(input('x', 'fp16', {7000, 3}), 0, among(7000, {900, 3})))", "");
    compiled(HELPERS "put(gather(input('x', 'fp32', {100}), 0, among(100, {70000})))", "");
    compiled(HELPERS "put(scatter_elements(input('x', 'fp32', {60000}), 0, among(60000, {30000}), "
                     "input('u', 'fp32', {30000}), {reduce = 'add'}))",
             "");
    compiled(HELPERS "put(scatter_elements(input('x', 'int8', {7000, 3}), 0, "
                     "among(7000, {900, 2}), input('u', 'int8', {900, 2})))",
             "");
    compiled(HELPERS "put(one_hot(among(150000, {3}), 150000, 'fp32'))", "");
}

Test(indexed, a_gathers_neighbours_may_take_its_row_in_parts)
{
    compiled(HELPERS "local flags = lt(input('x', 'fp32', {3201}), 0) "
                     "put(gather(cast(flags, 'fp32') + cast(flags, 'fp32'), 0, among(3201, {67})))",
             "buffers.ub_kib=32");
}

Test(indexed, every_flag_round_a_new_instruction_is_needed)
{
    static const char *const ops[] = {
        "put(exp(index_select(x, 0, among(8, {40}))))",
        "put(index_select(x, 1, among(32, {5})))",
        "put(matmul(x, index_select(x, 0, among(8, {40})), 'fp32', {trans_b = true}))",
        "index_add(output('y', 'fp32', {9, 32}), 0, among(9, {8}), exp(x))",
        "put(exp(gather(exp(x), 1, among(32, {8, 4}))))",
        "put(gather(x, 0, among(8, {8, 4}, 'int64')))",
        "put(scatter_elements(x, 1, among(32, {8, 32}) + 0, x, {reduce = 'multiply'}))",
        "put(one_hot(among(5, {8}), 5))",
    };
    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        char *body = mem_printf(HELPERS "local x = input('x', 'fp32', {8, 32}) %s", ops[i]);
        char *text = text_of_program(run_program(compiled(body, "vec_tile=64x64")));
        const size_t flags = expect_every_flag_is_missed(text, SIZE_MAX);
        cr_expect_geq(flags, 2, "%s", ops[i]);
        free(text);
        free(body);
    }
}

// Without both halves of a flag the program is well formed, so only the race can give it away.
Test(indexed, dropping_a_whole_flag_of_the_scalar_unit_is_a_race)
{
    char *text = text_of_program(run_program(
        compiled(HELPERS "local x = gather(input('x', 'fp32', {8, 32}), 1, among(32, {8, 32}) + 0) "
                         "put(scatter_elements(x, 1, among(32, {8, 4}), 1))",
                 "vec_tile=8x32")));
    static const char *const pairs[] = {"V, S", "S, V", "S, MTE3"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        char *edited = mem_string(text);
        cr_assert_not_null(strstr(edited, pairs[i]), "%s", pairs[i]);
        for (char *found = edited; (found = strstr(found, pairs[i])); found++) {
            char *line = found;
            while (line[-1] != '\n')
                line--;
            *line = '#';
        }
        const Diag verdict = verdict_on_text(edited);
        cr_expect_eq(verdict.status, STATUS_FAULT, "without %s", pairs[i]);
        free(edited);
    }
    free(text);
}

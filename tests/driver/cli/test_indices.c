// These follow computed indices and read-backs through whole runs, as a user meets them.
#include "tests/support/cli.h"

#include <criterion/criterion.h>
#include <string.h>

TestSuite(indices, .init = scratch_enter, .fini = scratch_leave);

// Task t copies rows picks[8t ...] of a table to rows slots[8t ...] of y. Its picks come from
// floats that a function fills, by way of workspace. Element (r, c) of a small table is r + c / 64.
static const char shuffle[] =
    "local convert = routine('convert', 'vector', function(from, to)\n"
    "  local floats = buffer('floats', 'ub', 'fp32', from.shape)\n"
    "  local whole = buffer('whole', 'ub', 'int32', from.shape)\n"
    "  move(floats, from) set_flag('MTE2', 'V', 0) wait_flag('MTE2', 'V', 0)\n"
    "  vcast(whole, floats) set_flag('V', 'MTE3', 0) wait_flag('V', 'MTE3', 0) move(to, whole)\n"
    "end)\n"
    "local copy = routine('copy', 'vector', function(table, picks, slots, y)\n"
    "  local rows, own = buffer('rows', 'ub', 'fp32', {8, 64}), buffer('own', 'ub', 'int32', {8})\n"
    "  move(own, slots) set_flag('MTE2', 'S', 0)\n"
    "  indexed_move(rows, table, picks)\n"
    "  set_flag('MTE2', 'MTE3', 0) wait_flag('MTE2', 'MTE3', 0) wait_flag('MTE2', 'S', 0)\n"
    "  indexed_move(y, rows, own, {skip_negative = true})\n"
    "end)\n"
    "local function pick(p, i) return i >= p.bad_from and -i or i * p.step % p.rows end\n"
    "local function slot(p, i) return i == 31 and p.last_slot or 31 - i end\n"
    "return kernel { params = {rows = 100, step = 7, bad_from = 99, last_slot = 0},\n"
    "  build = function(p)\n"
    "    local table = input('table', 'fp32', {p.rows, 64},\n"
    "                        {init = function(r, c) return r + c / 64 end})\n"
    "    local floats = input('floats', 'fp32', {32}, {init = function(i) return pick(p, i) end})\n"
    "    local slots = input('slots', 'int32', {32}, {init = function(i) return slot(p, i) end})\n"
    "    local picks, y = tensor('int32', {32}), output('y', 'fp32', {32, 64})\n"
    "    local first = task(convert, {floats, picks})\n"
    "    for i = 0, 31, 8 do\n"
    "      task(copy, {table, slice(picks, {8}, {i}), slice(slots, {8}, {i}), y}, {after = "
    "first})\n"
    "    end\n"
    "  end,\n"
    "  reference = function(p, _, t)\n"
    "    for i = 0, 31 do\n"
    "      if slot(p, i) >= 0 and slot(p, i) < 32 and pick(p, i) >= 0 then\n"
    "        assemble(view(t.table, {1, 64}, {pick(p, i), 0}), {slot(p, i), 0}, t.y)\n"
    "      end\n"
    "    end\n"
    "  end }\n";

static double cycles_of(const char *arguments)
{
    return json_field(cli_ok("run %s --json", arguments), "cycles");
}

Test(indices, give_the_same_cycles_by_every_way_of_running)
{
    scratch_write("k.lua", shuffle);
    const double cycles = cycles_of("k.lua --check");
    cr_expect_eq(cycles_of("k.lua --timing-only"), cycles);
    cr_expect_eq(cycles_of("k.lua --jobs 1"), cycles);
    cr_expect_eq(cycles_of("run:2 --timing-only"), cycles);
    cr_expect_eq(json_field(cli_ok("run k.lua --timing-only --json --db s.db"), "cycles"), cycles);
    cli_ok("rerun 1 --db s.db");
    cr_expect_str_eq(sql_text("s.db", "SELECT count(*), count(DISTINCT cycles) FROM metrics"),
                     "2|1");
    cli_ok("emit k.lua -o k.casm");
    cr_expect_eq(cycles_of("k.casm --timing-only"), cycles);

    // Only a slow HBM lets so few rows show beside the runtime's rounds.
    cr_expect_lt(cycles_of("k.lua --timing-only -D hbm.gb_per_s=10 -D step=0"),
                 cycles_of("k.lua --timing-only -D hbm.gb_per_s=10"));

    // The kernel is so small that fetching its code and arguments would hide all that a warm L2
    // saves.
    const double cold_cycles = cycles_of("k.lua -D icache.miss_cycles=0 -D scalar.miss_cycles=0");
    const double warm_cycles =
        cycles_of("k.lua --l2 warm -D icache.miss_cycles=0 -D scalar.miss_cycles=0");
    cr_expect_lt(warm_cycles, cold_cycles);
    cr_expect_eq(
        cycles_of("k.lua --l2 warm -D icache.miss_cycles=0 -D scalar.miss_cycles=0 --timing-only"),
        warm_cycles);
}

Test(indices, cost_the_lines_that_they_choose)
{
    scratch_write("k.lua", shuffle);
    cli_ok("run k.lua --timing-only --db s.db -D step=0");
    cli_ok("run k.lua --timing-only --db s.db -D step=1");
    cli_ok("run k.lua --timing-only --db s.db -D step=2");
    // Two rows of 256 bytes share a line of 512.
    cr_expect_str_eq(sql_text("s.db", "SELECT hbm_read_bytes, indexed_rows FROM tensors "
                                      "WHERE tensor = 'table' ORDER BY run_id"),
                     "512|32\n8192|32\n16384|32");
}

Test(indices, need_no_table_without_values)
{
    scratch_write("k.lua", shuffle);
    const char *json = cli_ok("run k.lua --timing-only --json -D rows=250000000 -D step=500000");
    cr_expect_eq(json_field(json, "indexed_bytes"), 2 * 32 * 256);
}

Test(indices, out_of_range_are_the_same_fault_however_the_run_is_made)
{
    scratch_write("k.lua", shuffle);
    static const char *const ways[] = {"--jobs 1", "--jobs 4", "--timing-only"};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        expect_contains(cli_fails(1, "run k.lua -D bad_from=13 %s", ways[i]),
                        "k.lua:10: index out of range: position 5 of a tile of 8 computed indices "
                        "is -13, and must be 0 to 99");
        expect_contains(cli_fails(1, "run k.lua -D last_slot=32 %s", ways[i]),
                        "k.lua:12: index out of range: element [31] of 'slots' is 32, and must be "
                        "0 to 31");
    }
}

Test(indices, decide_which_rows_are_unwritten_or_repeated)
{
    scratch_write("k.lua", shuffle);
    cr_expect_null(strstr(shell("cubesim run k.lua").err, "warning"));
    expect_contains(shell("cubesim run k.lua --timing-only -D last_slot=-1").err,
                    "64 of the 2048 elements of output 'y' are never written, within y[0:1, 0:64]");

    // The reference stores in program order. Slot 1 is repeated within a task, and 31 by another.
    const ShellResult within = shell("cubesim run k.lua --check -D last_slot=1");
    const ShellResult across = shell("cubesim run k.lua --check --jobs 4 -D last_slot=31");
    cr_expect_eq(within.status + across.status, 0);
    cr_expect_null(strstr(within.err, "depend on timing"));
    expect_contains(across.err, "k.lua:12: warning: 1 indexed store repeats a slot");
    expect_contains(across.err, "(element [31, 0])");
}

Test(indices, decide_whether_workspace_has_been_written)
{
    scratch_write("k.lua",
                  "local r = routine('r', 'vector', function(w, to, from)\n"
                  "  local rows = buffer('rows', 'ub', 'fp32', {2, 8})\n"
                  "  vfill(rows, 1) barrier 'ALL' indexed_move(w, rows, to) barrier 'ALL'\n"
                  "  indexed_move(rows, w, from)\n"
                  "end)\n"
                  "return kernel { params = {read = 5}, build = function(p)\n"
                  "  task(r, {tensor('fp32', {9, 8}), constant('int16', {2}, {2, 5}),\n"
                  "           constant('int64', {2}, {2, p.read})})\n"
                  "end }\n");
    cli_ok("run k.lua");
    const char *fault = cli_fails(1, "run k.lua --timing-only -D read=6");
    expect_contains(fault, "k.lua:4: unwritten read");
    expect_contains(fault, "(element [6, 0])");
}

// Each round counts the elements of x above a threshold, and doubles that many rows of y.
static const char counting[] =
    "return kernel { params = {rounds = 1, known = false, last = 0}, build = function(p)\n"
    "  local x = input('x', 'fp32', {4, 16}, {init = function(r, c) return c - r end})\n"
    "  local y = output('y', 'fp32', {p.rounds * 4, 16})\n"
    "  local counts = p.known and output('counts', 'int32', {5, 1}) or tensor('int32', {5, 1})\n"
    "  print('tracing')\n"
    "  for round = 0, p.rounds - 1 do\n"
    "    local count = cast(sum(cast(gt(x, round % 8), 'fp32')), 'int32')\n"
    "    assemble(count, {0, 0}, counts)\n"
    "    if p.known then submit() end\n"
    "    for r = 0, 3 do\n"
    "      local n = p.known and 15 - r - round % 8 or at(round % 2 == 0 and counts or count, r, "
    "0)\n"
    "      assert(p.last > 0 or n == 15 - r - round % 8 or run_seed() > 0)\n"
    "      assemble(full({1, 16}, n, 'fp32'), {round * 4 + r, 0}, y)\n"
    "    end\n"
    "  end\n"
    "  if p.last > 0 then at(counts, p.last, 0) end\n"
    "end }\n";

Test(indices, at_reads_what_the_device_computed)
{
    scratch_write("k.lua", counting);
    const double cycles = cycles_of("k.lua --check -D rounds=5");
    const ShellResult timed = shell("cubesim run k.lua --timing-only --json -D rounds=5");
    cr_expect_eq(json_field(timed.out, "cycles"), cycles);
    const char *printed = strstr(timed.err, "tracing");
    cr_expect(printed && !strstr(printed + 1, "tracing"));
    cr_expect_eq(cycles_of("run:1 --timing-only"), cycles);
    expect_contains(cli_fails(1, "run k.lua -D last=4"), "k.lua:16: unwritten read: at reads");
}

Test(indices, a_read_back_costs_one_barrier_however_many_elements_are_read)
{
    scratch_write("k.lua", counting);
    cr_expect_eq(cycles_of("k.lua -D sched=static -D scalar.miss_cycles=1000") -
                     cycles_of("k.lua -D sched=static -D known=true"),
                 1000);
    // With no cost to stitching, there is nothing for the first window to hide. The clock is 1.85
    // GHz.
#define FREE_STITCH                                                                  \
    " -D runtime.stitch_ns=0 -D runtime.submit_ns=0 -D runtime.stitch_task_ns=0 -D " \
    "runtime.switch_ns=0"
    cr_expect_eq(cycles_of("k.lua -D runtime.read_back_ns=1000" FREE_STITCH) -
                     cycles_of("k.lua -D known=true" FREE_STITCH),
                 1850);
}

Test(indices, a_saved_program_refuses_inputs_that_would_read_back_otherwise)
{
    scratch_write("k.lua", counting);
    cli_ok("emit k.lua -o k.casm -D last=3");
    expect_contains(file_text("k.casm"), "good only for inputs");
    expect_contains(file_text("k.casm"), "[3]=12\n");
    cr_expect_eq(cycles_of("k.casm"), cycles_of("k.lua -D last=3"));
    shell_ok("mkdir zeros && head -c 256 /dev/zero > zeros/x.bin");
    expect_contains(cli_fails(2, "run k.casm --inputs zeros"),
                    "[0, 0] is 0, and this program was compiled for 15");
}

Test(indices, show_in_every_report)
{
    scratch_write("k.lua", shuffle);
    const char *summary =
        cli_ok("run k.lua --timeline --db s.db -D cores.vector=2 -D scalar.step_cycles=10000");
    expect_contains(summary, "Bound by the scalar unit: its loops");
    expect_contains(summary, "64 rows of 256 B");
    expect_contains(summary, "Critical path: scalar loops");
    cr_expect_str_eq(sql_text("s.db", "SELECT aiv_scalar_ratio > 0.8 FROM metrics"), "1");
    cli_ok("report --db s.db --trace t.json");
    expect_contains(file_text("t.json"), "\"S\"");
}

// Release 1 had no such metric, so a kernel of its day may have a parameter of that name.
Test(indices, a_parameter_keeps_a_newer_metrics_name)
{
    scratch_write("k.lua", "return kernel { params = {indexed_rows = 3}, build = function(p)\n"
                           "  assemble(full({p.indexed_rows}, 1, 'fp32'), {0},\n"
                           "           output('y', 'fp32', {p.indexed_rows}))\n"
                           "end }\n");
    cr_expect_eq(json_field(cli_ok("run k.lua --json"), "indexed_rows"), 3);
    cli_ok("sweep k.lua -D indexed_rows=8,16 --csv first.csv");
    cli_ok("sweep k.lua --configs first.csv --db s.db");
    cr_expect_str_eq(sql_text("s.db", "SELECT size_bytes FROM tensors ORDER BY 1"), "32\n64");
}

// The references move one row at a time, through plain views.
Test(indices, choose_rows_in_planes_and_pages_and_add_into_them)
{
    scratch_write(
        "k.lua",
        "local r = routine('r', 'vector', function(x, paged, ids, blocks, y, z, sums)\n"
        "  local a, b = buffer('a', 'ub', 'fp16', y.shape), buffer('b', 'ub', 'fp16', z.shape)\n"
        "  indexed_move(a, x, ids)\n"
        "  local first = slice(ids, {1, 3}, {0, 0})\n"
        "  indexed_move(b, paged, first, {table = blocks, block_size = 4})\n"
        "  barrier 'ALL' move(y, a) move(z, b) indexed_move(sums, b, first, {atomic_add = true})\n"
        "end)\n"
        "return kernel { build = function()\n"
        "    task(r, {input('x', 'fp16', {2, 9, 20}),\n"
        "             input('paged', 'fp16', {2, 16, 1, 32}, {layout = 'pa_nz'}),\n"
        "             input('ids', 'int64', {2, 3}, {init = {{6, 1, 6}, {8, 0, 3}}}),\n"
        "             input('blocks', 'int32', {2}, {init = {7, 2}}),\n"
        "             output('y', 'fp16', {2, 3, 20}), output('z', 'fp16', {3, 32}),\n"
        "             inout('sums', 'fp16', {8, 32})})\n"
        "  end,\n"
        "  reference = function(_, _, t)\n"
        "    for i, slot in ipairs {10, 29, 10} do\n"
        "      for p = 0, 1 do\n"
        "        assemble(view(t.x, {1, 1, 20}, {p, at(t.ids, p, i - 1), 0}), {p, i - 1, 0}, t.y)\n"
        "      end\n"
        "      local row = view(reshape(t.paged, {32, 32}), {1, 32}, {slot, 0})\n"
        "      assemble(row, {i - 1, 0}, t.z)\n"
        "      assemble(row, {at(t.ids, 0, i - 1), 0}, t.sums, {add = true})\n"
        "    end\n"
        "  end }\n");
    cr_expect_eq(json_field(cli_ok("run k.lua --check --json"), "indexed_rows"), 6 + 3 + 3);
}

Test(indices, at_runs_only_what_its_tensor_depends_on)
{
    scratch_write("k.lua",
                  "return kernel { build = function()\n"
                  "  local x, n = input('x', 'int32', {8}, {init = 2}), tensor('int32', {8})\n"
                  "  for i = 1, 2500 do\n"
                  "    assemble(x * i, {0}, n)\n"
                  "    assert(at(n, i % 8) == 2 * i)\n"
                  "  end\n"
                  "  assemble(n, {0}, output('y', 'int32', {8}))\n"
                  "end }\n");
    cli_ok("run k.lua --timing-only"); // Running all of the graph each time would pass the limit.
}

Test(indices, at_faults_on_an_undefined_element_and_not_on_its_neighbour)
{
    scratch_write("k.lua", "return kernel { params = {i = 3}, build = function(p)\n"
                           "  allow_undefined()\n"
                           "  local w = tensor('int32', {4096})\n"
                           "  assemble(input('x', 'int32', {4}, {init = 2}), {0}, w)\n"
                           "  local n = at(view(w, {8}, {0}) + 1, p.i)\n"
                           "  assert(n == 3 and at(w, 1) == 2)\n"
                           "  assemble(full({n}, 1, 'fp32'), {0}, output('y', 'fp32', {n}))\n"
                           "end }\n");
    cli_ok("run k.lua --check");
    expect_contains(cli_fails(1, "run k.lua --timing-only -D i=4"),
                    "k.lua:5: undefined element: at reads an undefined element");
}

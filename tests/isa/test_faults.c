// Each kind of fault, and the legal programs that lie closest to it.
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

// Takes lines 1 to 5. In the rest, ';' ends a line.
static Diag verdict(const char *rest)
{
    char *text = mem_printf(".casm 1\n.chip 910B1\n.tensor x input fp32 [64, 64]\n"
                            ".tensor y output fp32 [64, 64]\n.tensor w workspace fp32 [64, 64]\n"
                            "%s\n.end_program\n",
                            rest);
    for (char *at = text; (at = strchr(at, ';'));)
        *at = '\n';
    const Diag diag = verdict_on_text(text);
    free(text);
    return diag;
}

// The body starts on line 7.
#define ON(core, body) ".routine r " core " ($x, $y, $w);" body ";.end;.task t r (x, y, w)"
#define VECTOR(body) ON("vector", body)
#define CUBE(body) ON("cube", body)

#define FLAG(pipes) "set_flag " pipes ";wait_flag " pipes ";"
#define LOAD "move [64] ub fp32, $x fp32;"
#define FILL "vfill [64] ub fp32, 1 fp32;"
#define STORE(arg) "move [64] " arg " fp32, ub fp32;"
#define FILLED FILL FLAG("V, MTE3, 0")
#define FACTORS                                                                          \
    "move [64, 16] l0a fp16 nz, $x fp16 nz;move [16, 64] l0b fp16 nz, $x fp16 nz;" FLAG( \
        "MTE2, M, 0")
#define MMAD(extent) "mmad " extent " l0c fp32 nz, l0a fp16 nz, l0b fp16 nz"

// `start` follows the file's name.
static void faults(const char *program, const char *start, const char *part)
{
    const Diag diag = verdict(program);
    cr_assert(diag.status == STATUS_FAULT &&
                  text_after(diag.message, short_printf(CASM_PATH ":%s", start).text),
              "%s\nexpected %s, got: %s", program, start, diag.message);
    expect_contains(diag.message, part);
}

static void passes(const char *program)
{
    const Diag diag = verdict(program);
    cr_assert(diag_ok(&diag), "%s\n%s", program, diag.message);
}

Test(faults, a_race_names_both_instructions_the_bytes_and_the_remedy)
{
    const char *program =
        VECTOR(".buffer tile ub@0 bytes=256;" LOAD "vabs [8] ub@512 fp32, ub@32 fp32");
    faults(program, "9: race: vabs on pipe V reads UB bytes 32..63 (buffer 'tile')",
           "t.casm:8: move GM->UB on pipe MTE2, which writes");
    faults(program, "9: race", "`set_flag MTE2, V, ID`");
    passes(VECTOR(LOAD FLAG("MTE2, V, 0") "vabs [8] ub@512 fp32, ub@32 fp32"));
}

Test(faults, reloading_a_buffer_needs_a_flag_back_from_its_reader)
{
    faults(VECTOR(LOAD FLAG("MTE2, V, 0") "vabs [64] ub@512 fp32, ub fp32;barrier MTE2;" LOAD),
           "12: race", "`wait_flag V, MTE2, ID`");
    passes(
        VECTOR(LOAD FLAG("MTE2, V, 0") "vabs [64] ub@512 fp32, ub fp32;" FLAG("V, MTE2, 0") LOAD));
}

Test(faults, one_pipe_overlaps_its_own_instructions)
{
    faults(VECTOR(FILL "vexp [64] ub fp32, ub fp32"), "8: race", "`barrier V`");
    faults(VECTOR(LOAD LOAD), "8: race", "`barrier MTE2`");
    faults(VECTOR(FILLED STORE("$y") STORE("$y@252")), "11: race",
           "'y' at byte 252 (element [0, 63])");
    faults(VECTOR(FILL FLAG("V, MTE3, 0") FILL), "10: race", "barrier");
    passes(VECTOR(FILL FLAG("V, MTE3, 0") FLAG("MTE3, V, 0") FILL));
    passes(VECTOR(FILLED STORE("$y") STORE("$y@256")));
}

Test(faults, only_mmads_of_ten_fractals_chain)
{
    passes(CUBE(FACTORS MMAD("[32, 16, 64]") ";barrier M;" MMAD("[32, 16, 64]") ", accumulate"));
    faults(CUBE(FACTORS MMAD("[32, 16, 64]") ";" MMAD("[32, 16, 64]") ", accumulate"), "12: race",
           "`barrier M`");
    passes(CUBE(FACTORS MMAD("[33, 16, 64]") ";" MMAD("[33, 16, 64]") ", accumulate"));
}

Test(faults, two_arguments_may_name_one_tensor)
{
#define COPY ".routine r vector ($a, $b);" FILLED STORE("$a") "move [64] ub@256 fp32, $b fp32;.end;"
    passes(COPY ".task t r (y, y@256)");
    faults(COPY ".task t r (y, y@128)", "11: race", "set_flag MTE3, MTE2");
}

Test(faults, a_deadlock_says_who_waits_for_what)
{
    faults(VECTOR("wait_flag MTE2, V, 3"), "7: deadlock: pipe V waits for ever for pipe MTE2",
           "no `set_flag MTE2, V, 3`");
    faults(
        VECTOR("wait_flag MTE2, V, 0;wait_flag V, MTE2, 0;set_flag MTE2, V, 0;set_flag V, MTE2, 0"),
        "7: deadlock", "t.casm:8: pipe MTE2 waits for ever for pipe V");
    faults(VECTOR("wait_flag MTE2, V, 0;barrier ALL;set_flag MTE2, V, 0"), "7: deadlock",
           "t.casm:8: issue stops at barrier ALL");
    faults(VECTOR(FLAG("MTE2, V, 1") "wait_flag MTE2, V, 1"), "9: deadlock",
           "2 of `wait_flag MTE2, V, 1` and only 1 set_flag");
}

Test(faults, a_wait_may_be_listed_first_while_its_queue_has_room)
{
#define WAIT_FIRST \
    VECTOR("wait_flag MTE2, V, 0;vabs [64] ub fp32, ub fp32;" LOAD "set_flag MTE2, V, 0")
    passes(WAIT_FIRST ";.figure queues.v=2");
    faults(WAIT_FIRST ";.figure queues.v=1", "7: deadlock", "queue of pipe V is full");
}

Test(faults, flags_are_set_once_and_cleared)
{
    faults(VECTOR("set_flag V, MTE3, 0"), "7: leftover flag", "next task");
    faults(VECTOR("set_flag V, MTE3, 0;" FLAG("V, MTE3, 0") "wait_flag V, MTE3, 0"),
           "7: flag set twice", "t.casm:8");
    faults(VECTOR(FLAG("V, MTE3, 0") FLAG("V, MTE3, 0")), "9: flag set twice",
           "may get here before");
    passes(VECTOR(FLAG("V, MTE3, 0") FLAG("MTE3, V, 0") FLAG("V, MTE3, 0")));
}

Test(faults, a_flag_must_exist_on_the_chip)
{
    passes(VECTOR(FLAG("V, MTE3, 7")));
    faults(VECTOR(FLAG("V, MTE3, 9")), "7: illegal instruction", "ids 0 to 7");
    faults(VECTOR(FLAG("V, M, 0")), "7: illegal instruction", "no pipe M, only MTE2, V, MTE3 or S");
    faults(VECTOR(FLAG("ALL, V, 0")), "7: illegal instruction", "no pipe ALL");
    faults(VECTOR(FLAG("V, V, 0")), "7: illegal instruction", "barrier V");
}

Test(faults, reads_of_bytes_never_written)
{
    faults(VECTOR(FILLED "move [65] $y fp32, ub fp32"), "10: unwritten read", "byte 256");
    faults(CUBE(FACTORS MMAD("[16, 16, 16]") ", accumulate"), "11: unwritten read", "first mmad");
    faults(VECTOR("move [64] ub fp32, $w fp32"), "7: unwritten read", "workspace tensor 'w'");
    faults(VECTOR(FILLED "move [64] $w fp32, ub fp32, atomic_add"), "10: unwritten read",
           "adds into");
    faults(VECTOR("move [64] ub fp32, $w fp32;barrier ALL;" STORE("$w")), "7: unwritten read",
           "'w'");
    passes(VECTOR(FILLED STORE("$w") FLAG("MTE3, MTE2, 0") "move [64] ub fp32, $w fp32"));
    passes(VECTOR("move [64] ub fp32, $y fp32"));
}

Test(faults, operands_out_of_bounds)
{
    passes(VECTOR("vfill [64] ub@196352 fp32, 0 fp32"));
    faults(VECTOR("vfill [65] ub@196352 fp32, 0 fp32"), "7: out of bounds", "only 196608");
    faults(VECTOR("vfill [8] ub@-32 fp32, 0 fp32"), "7: out of bounds", "-32");
    faults(VECTOR("move [2, 64] ub fp32, $x fp32 row=16132"), "7: out of bounds",
           "byte 16387 of tensor 'x'");
    faults(VECTOR("move [2, 8] ub fp32, $x fp32 row=-32"), "7: out of bounds", "row stride");
    faults(VECTOR("move [999, 8] ub fp32, $x fp32 row=72057594037927936"), "7: out of bounds",
           "reach");
    faults(VECTOR("move [8] ub fp32, $x@9223372036854775807 fp32"), "7: out of bounds", "starts");
    faults(".routine r vector ($x);.end;.task t r (x@9223372036854775807)", "8: out of bounds",
           "'x'");
}

Test(faults, operands_misaligned)
{
    faults(VECTOR("vfill [8] ub@16 fp32, 0 fp32"), "7: misaligned", "multiple of 32");
    faults(VECTOR("vfill [2, 4] ub fp32 row=16, 0 fp32"), "7: misaligned", "row stride");
    faults(VECTOR("move [8] ub fp32, $x@2 fp32"), "7: misaligned", "multiple of 4");
    faults(CUBE("move [16, 16] l0a@256 fp16 nz, $x fp16 nz"), "7: misaligned", "multiple of 512");
    faults(".routine r vector ($x);" LOAD ".end;.task t r (x@2)", "7: misaligned", "t.casm:9");
    passes(VECTOR("vfill [1, 8] ub fp32 row=7 plane=3, 0 fp32"));
    passes(VECTOR(FILL "barrier V;vcopy [4, 8] ub@512 fp32, ub@4 fp32 row=4 col=0"));
    passes(
        VECTOR(FILL "barrier V;vgather [4, 2] ub@516 fp32 row=4 col=20, ub@4 fp32 row=12 col=8"));
}

static void illegal(const char *program, const char *part)
{
    faults(program, "7: illegal instruction", part);
}

Test(faults, moves_keep_to_the_paths)
{
    illegal(CUBE("move [16, 16] ub fp32, l0c fp32 nz"), "from L0C a move goes to GM or L1");
    illegal(VECTOR("move [8] ub fp32, ub@32 fp32"), "vcopy");
    illegal(VECTOR("move [8] l1 fp32, $x fp32"), "only a cube core");
    illegal(VECTOR("move [8] ub fp16, $x fp32"), "cannot turn fp32 into fp16");
    illegal(VECTOR("move [8] ub fp32, $x fp32, atomic_add"), "does not offer atomic_add");
    illegal(VECTOR("move [8] ub fp32, $x fp32 col=8"), "contiguous");
    illegal(VECTOR("move [8] ub fp32, 1 fp32"), "no such path");
    illegal(CUBE("move [16, 16] l0a fp16 nz, $x fp16"), "not ND to NZ");
    illegal(CUBE("move [16, 16] $y bf16, l0c int32 nz, 2 fp32"), "fp16 or int8, not bf16");
    illegal(CUBE("move [16, 16] l1 fp16 nz row=0, $x fp16"), "32 bytes apart");
    faults(VECTOR(FILLED STORE("$x")), "10: illegal instruction", "read-only");
}

Test(faults, bits_and_rounding_keep_to_what_the_chip_has)
{
    illegal(VECTOR("vshl [8] ub int16, ub int16, ub@64 int16"), "only by a number from 0 to 16");
    illegal(VECTOR("vshr [8] ub uint32, ub uint32, 33 uint32"), "only by a number from 0 to 32");
    illegal(VECTOR("vshr [8] ub int8, ub int8, 1 int8"), "vcast it first");
    illegal(VECTOR("vor [8] ub int16, ub int16, 1 int32"), "must be int16");
    illegal(VECTOR("vround [8] ub fp16, ub fp16"), "must be fp32");
    illegal(VECTOR("vround [8] ub fp32, ub fp32, mode=odd"), "fp32 to fp16");
    illegal(VECTOR("vnot [8] ub int16, ub int16, mode=floor"), "only vcast and vround");
    illegal(VECTOR("vamax [8] ub@64 int16, ub int16"), "must be fp16, fp32 or int32");
    faults(VECTOR(LOAD "vmadd [8] ub@512 fp32, 2 fp32, 3 fp32, ub fp32"), "8: race", "MTE2, V");
    passes(VECTOR(FILL "barrier V;vround [8] ub fp32, ub fp32, mode=ceil;barrier V;"
                       "vor [8] ub fp32, ub fp32, -0 fp32;barrier V;"
                       "vshl [8] ub int32, ub int32, 32 int32"));
}

Test(faults, arithmetic_keeps_to_the_table)
{
    illegal(VECTOR("vadd [8] ub bf16, ub bf16, ub bf16"), "must be fp16, fp32, int16 or int32");
    illegal(VECTOR("vadd [8] ub fp32, ub fp32"), "2 sources");
    illegal(VECTOR("vadd [8] ub fp32, $x fp32, 1 fp32"), "must be in UB");
    illegal(VECTOR("vlt [8] ub fp32, ub@64 fp32, 1 fp32"), "must be int8");
    illegal(VECTOR("vfill [8] ub int8, 300 int8"), "cannot hold 300");
    illegal(VECTOR("vfill [0] ub int8, 3 int8"), "extent of 0");
    illegal(VECTOR("vfill [268435456, 268435456, 268435456] ub int8, 3 int8"), "at most");
    illegal(VECTOR("vcast [8] ub int8, ub@64 fp32, mode=odd"), "fp32 to fp16");
    illegal(VECTOR("vfill [2, 16] ub fp32 row=32, 0 fp32"), "same bytes");
    illegal(VECTOR("vabs [16] ub@32 fp32, ub fp32"), "overlaps");
    illegal(VECTOR("vcast [16] ub fp16, ub fp32"), "overlaps");
    illegal(CUBE(MMAD("[16, 4096, 16]")), "1 to 4095");
    illegal(CUBE("mmad [16, 16, 16] l0c fp16 nz, l0a fp16 nz, l0b fp16 nz"), "must be fp32");
    passes(VECTOR(FILL "barrier V;vcast [64] ub int32, ub fp32"));
}

// Lines 6 to 16: `put` stores at lines 10 and 12, with a signal between; `get` loads at line 15.
#define HANDOFF                                                             \
    ".routine put vector ($w);" FILLED STORE("$w") "signal MTE3, 1;" STORE( \
        "$w@256") ".end;.routine get vector ($w);move [64] ub fp32, $w fp32;.end;"

Test(faults, tasks_need_dependencies)
{
    faults(HANDOFF ".task a put (w);.task b get (w)", "15: race",
           "t.casm:10: move UB->GM in task t0");
    faults(HANDOFF ".scheduler static;.task a put (w) core=0;.task b get (w) core=0", "15: race",
           "add a dependency: run t1 (t.casm:");
    passes(HANDOFF ".task a put (w);.task b get (w);.after a");
    passes(HANDOFF ".task b get (w);.after a;.task a put (w)");
    passes(HANDOFF ".task a put (w);.window;.task b get (w)");
    passes(HANDOFF ".task a put (w);.task b get (x);.after a;.task c get (w);.after b");
}

Test(faults, a_signal_releases_only_what_came_before_it)
{
    passes(HANDOFF ".task a put (w);.task b get (w);.after a:1");
    faults(HANDOFF ".task a put (w);.task b get (w@256);.after a:1", "15: race",
           "signal 1 may fire");
    faults(HANDOFF ".task a put (w);.task b get (w);.after a:2", "18: deadlock", "signal 2");
    illegal(VECTOR("signal V, 2"), "in order");
}

Test(faults, cycles_among_tasks)
{
    faults(HANDOFF ".task a get (x);.after b;.task b get (x);.after a", "17: deadlock", "cycle");
    faults(HANDOFF ".task a get (x);.after a", "17: deadlock", "depends on t0");
    faults(HANDOFF ".task a get (x);.after b;.window;.task b get (x)", "17: deadlock", "window");
#define SAME_CORE HANDOFF ".task a get (x) core=1;.after b;.task b get (x) core=1"
    passes(SAME_CORE);
    faults(SAME_CORE ";.scheduler static", "17: deadlock", "listed on its core after t0");
}

Test(faults, tasks_name_real_cores)
{
    faults(HANDOFF ".task a get (x) core=48", "17: illegal task", "0 to 47");
    faults(HANDOFF ".task a get (x);.scheduler static", "17: illegal task", "names no core");
}

Test(faults, the_chip_says_how_large_an_mmad_may_be_and_which_ones_chain)
{
#define TWO_MMADS CUBE(FACTORS MMAD("[32, 16, 32]") ";" MMAD("[32, 16, 32]")) // of four fractals
    passes(TWO_MMADS ";.figure cube.chaining_fractals=4;.figure cube.max_extent=32");
    faults(TWO_MMADS ";.figure cube.chaining_fractals=5", "12: race", "L0C");
    faults(TWO_MMADS ";.figure cube.max_extent=31", "11: illegal instruction", "1 to 31");
}

// The text form: what it keeps, and what it refuses.
#include "base/tensor/numeric.h"
#include "isa/casm/casm.h"
#include "tests/isa/notices.h"
#include "tests/support/casm_text.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

static const char everything[] =
    "# leading comment\n"
    ".casm 1\n.program \"a \\\"b\\\"\\x0a\"\n.chip 910B4\n.scheduler l2-affinity+fair\n"
    ".figure l2.size_mib=24\n"
    ".tensor a input fp16 [32, 48] layout=nz cache=bypass normal=0.25\n"
    ".tensor lengths input int64 [4] shaping data\n.data 7*3\n.data -9007199254740993\n"
    ".tensor \"table #1\" constant bf16 [3] data\n.data 0.1 -inf -0\n"
    ".tensor c output fp16 [32, 32] rtol=0.5 atol=0.125\n"
    ".label \"q k\" cube_tile=16x16x16 options=\"a=1 b=2\" matmul=[32, 48, 32] int8 vector=[2, 3] "
    "single_buffered\n"
    ".routine product cube ($a, $c)\n"
    ".buffer left l1@0 bytes=3072\n"
    "move [32, 48] l1 fp16 nz, $a fp16 nz\n"
    "set_flag MTE2, MTE1, 0\nwait_flag MTE2, MTE1, 0\n"
    "move [32, 48] l0a fp16 nz, l1 fp16 nz\n"
    "move [48, 32] l0b fp16 nz, l1 fp16 nz, transpose\n"
    "set_flag MTE1, M, 1\nwait_flag MTE1, M, 1\n"
    "mmad [32, 48, 32] l0c fp32 nz, l0a fp16 nz, l0b fp16 nz\n"
    "set_flag M, FIX, 7\nwait_flag M, FIX, 7\n"
    "move [32, 32] $c fp16, l0c fp32 nz, relu, atomic_add\n"
    "signal FIX, 1\n.end\n"
    ".routine scale vector ($c)\n"
    "move [2, 1, 16] ub fp16 row=64, $c@2 fp16 plane=64\nbarrier ALL\n"
    "vmul [2, 1, 16] ub fp16 row=64, ub fp16 row=64, 0.1 fp16\nbarrier V\n"
    "vcast [16] ub@256 int8, ub fp16, saturate, mode=floor\n.end\n"
    ".window instances=3\n"
    ".task first product (a, c) core=2 label=\"q k\"\n"
    ".task second scale (c@64)\n    .after first:1\n"
    ".window\n.task third scale (c)\n"
    ".end_program\n";

static void expect_everything(const Program *program)
{
    cr_assert_str_eq(program->name, "a \"b\"\n");
    cr_assert(program->chip.l2_bytes == 24 * MIB && program->chip.cores[CORE_CUBE] == 20);
    cr_assert_eq(program->scheduler, SCHED_L2_AFFINITY_FAIR);

    const Tensor *tensors = program->tensors.items;
    cr_assert(tensors[0].type.layout == LAYOUT_NZ && tensors[0].cache == CACHE_BYPASS &&
              tensors[0].init.sigma == 0.25 && tensors[1].shaped_program);
    cr_assert_arr_eq(tensors[1].init.data, ((int64_t[]){7, 7, 7, -9007199254740993}), 32);
    cr_assert_arr_eq(tensors[2].init.data, ((uint16_t[]){0x3DCD, 0xFF80, 0x8000}), 6);
    cr_assert(tensors[3].tolerance.elementwise && tensors[3].tolerance.atol == 0.125);

    const Task *tasks = program->tasks.items;
    const Label *label = &program->labels.items[tasks[0].label];
    cr_assert_str_eq(label->options, "a=1 b=2");
    cr_assert(label->single_buffered && label->matmul_extent[DIM_K] == 48 &&
              label->matmul_dtype == DTYPE_INT8 && label->vector_extent.rank == 2);
    cr_assert(tasks[0].core == 2 && tasks[1].core == NO_INDEX && tasks[2].window == 1);
    cr_assert(program_dep(program, &tasks[1], 0)->signal == 1 &&
              program_arg(program, &tasks[1], 0)->offset_bytes == 64);
    cr_assert_arr_eq(program->window_instances.items, ((uint32_t[]){3, 1}), 8);

    const Instr *cube = program->routines.items[0].instrs,
                *vector = program->routines.items[1].instrs;
    cr_assert_str_eq(program->routines.items[0].buffers[0].name, "left");
    cr_assert(cube[4].transpose && cube[4].src[0].stride_bytes[DIM_COL] == 32 * 32 &&
              cube[4].dst.stride_bytes[DIM_COL] == 48 * 32);
    cr_assert(cube[10].relu && cube[10].atomic_add && cube[10].src[0].stride_bytes[DIM_ROW] == 64);
    cr_assert(vector[2].dst.stride_bytes[DIM_PLANE] == 64 &&
              operand_number(&vector[2].src[1]).real == fp16_to_float(0x2E66));
    cr_assert(vector[4].saturate && vector[4].rounding == ROUND_FLOOR);
}

Test(casm, keeps_everything_through_printing)
{
    Program *program = program_of_text(everything);
    expect_everything(program);
    char *text = text_of_program(program);
    expect_contains(text, "0.1 fp16");
    Program *again = program_of_text(text);
    expect_everything(again);
    cr_assert_arr_eq(&again->chip, &program->chip, sizeof(Chip));
    const Diag diag = verdict_on_text(text);
    expect_ok(diag_ok(&diag), &diag);
    free(text);
    program_free(program);
    program_free(again);
}

Test(casm, tells_apart_things_of_one_name)
{
    Program *program = program_of_text(everything);
    program->routines.items[1].name = "product";
    program->tensors.items[2].name = "a";
    char *text = text_of_program(program);
    Program *again = program_of_text(text);
    expect_everything(again);
    free(text);
    program_free(program);
    program_free(again);
}

Test(casm, takes_another_chip_or_figure_from_settings)
{
    Diag diag = {0};
    Settings settings = {0};
    settings_set(&settings, "hbm.gb_per_s", "100", NO_SITE);
    Program *program = casm_parse(everything, CASM_PATH, &settings, &diag);
    cr_assert(program->chip.hbm.gb_per_s == 100 && program->chip.l2_bytes == 24 * MIB);
    program_free(program);
    settings_set(&settings, "chip", "910B1", NO_SITE);
    program = casm_parse(everything, CASM_PATH, &settings, &diag);
    cr_assert(program->chip.hbm.gb_per_s == 100 && program->chip.l2_bytes == 192 * MIB);
    program_free(program);
    settings_free(&settings);
}

#define LINES(lines) ".casm 1\n.chip 910B1\n" lines "\n.end_program\n"

// An empty `part` expects no notice.
static void expect_notice(const char *text, const char *part)
{
    Text notices = {0};
    Diag diag = {.notice = keep_notice, .context = &notices};
    Program *program = casm_parse(text, CASM_PATH, NULL, &diag);
    expect_ok(program != NULL, &diag);
    expect_contains(text_string(&notices), part);
    cr_assert(*part || !notices.count, "%s", notices.items);
    program_free(program);
    VEC_FREE(&notices);
}

Test(casm, says_when_an_edit_has_no_effect)
{
    Program *program = program_of_text(everything);
    char *text = text_of_program(program);
    expect_notice(text, "");
    strstr(text, ".chip 910B4")[strlen(".chip 910B")] = '1';
    expect_notice(text, ":4: the .figure lines replace the figures of the 910B1, and are more like "
                        "the 910B4's");
    free(text);
    program_free(program);

    expect_notice(LINES(".figure cores.cube=20\n.figure cores.vector=40\n"
                        ".figure cores.clock_mhz=1800\n.figure cores.cube=20"),
                  "");
    expect_notice(LINES(".figure cores.cube=4\n.figure cores.cube=24"),
                  ":4: cores.cube=24 replaces the 4 of line 3");
    expect_notice(LINES(".tensor y output int32 [4] fill=7"),
                  ":3: the contents given for output 'y' are not used");
    expect_notice(LINES(".tensor y inout int32 [4] fill=7\n.tensor w workspace int32 [4] fill=0"),
                  "");
}

Test(casm, prints_a_read_back_of_any_name)
{
    Program *program =
        program_of_text(LINES(".tensor \"n (1)\" workspace int32 [4]\n.read_back \"n (1)\"[2]=5"));
    char *text = text_of_program(program);
    expect_contains(text, ".read_back \"n (1)\"[2]=5\n");
    free(text);
    program_free(program);
}

static void refuses_text(const char *text, const char *message)
{
    const Diag diag = verdict_on_text(text);
    cr_assert_eq(diag.status, STATUS_INVALID, "%s\n%s", text, diag.message);
    expect_contains(diag.message, message);
}

// The lines start at line 3.
static void refuses(const char *lines, const char *message)
{
    char *text = mem_printf(".casm 1\n.chip 910B1\n%s\n.end_program\n", lines);
    refuses_text(text, message);
    free(text);
}

Test(casm, refuses_malformed_text_with_its_line)
{
    refuses_text("", "not a cubesim program");
    refuses_text(".casm 2\n", "t.casm:1: this file has version 2");
    refuses_text(".casm 1\n.end_program\n", "no chip");
    refuses(".chip 910B9", "t.casm:3: '910B9' is not a bundled chip");
    refuses(".figure l2.size=3", "did you mean 'l2.");
    refuses(".figure cores.cube=0", "t.casm:3: cores.cube=0: ");
    refuses("barrier V", "t.casm:3: expected a directive");
    refuses(".routine r vector ()\nvexpo",
            "t.casm:4: expected an instruction, found 'vexpo'; did you mean 'vexp'");
    refuses(".routine r vector ()\nbarrier V V", "t.casm:4: expected the end of the line");
    refuses(".routine r vector ()\nmove [8] ub fp32, $x fp32", "no argument $x");
    refuses(".routine r vector ()\nvfill [99999999999999999999] ub fp32, 0 fp32", "t.casm:4:");
    refuses(".routine r vector ()", "before the routine's .end");
    refuses(".routine r vector ($a)\n.end\n.task t r ()", "takes 1 arguments, not 0");
    refuses(".routine r vector ()\n.end\n.task t r ()\n.after u",
            "t.casm:6: there is no task named 'u'");
    refuses(".program \"open", "no closing quote");
    refuses(".tensor ../x output fp32 [1]", "cannot name a tensor file");
    refuses(".tensor x input fp32 [1]\n.tensor x input fp32 [1]", "already a tensor");
    refuses(".tensor x input int8 [2] data\n.data 1", "t.casm:3: 'x' has 2 elements");
    refuses(".tensor x input int8 [2] data\n.data 1*3", "more data");
    refuses(".tensor x input int8 [2] data\n.data 128", "from -128 to 127");
    refuses(".tensor x input int8 [2] shaping", "given as data");
}

Test(casm, enforces_the_limits)
{
    refuses(".tensor x input fp32 [1, 1, 1, 1, 1, 1, 1]", "limit of 6 axes");
    refuses(".tensor x input fp32 [4294967296, 4294967296]", "limit of the chip's HBM");
    refuses(".tensor x input fp32 [65536, 65536] data", "limit of 1 GiB");
}

Test(casm, refuses_a_file_cut_short_anywhere)
{
    char *text = mem_string(everything);
    for (size_t length = strlen(text) - 2; length > 0; length--) {
        text[length] = '\0';
        if (verdict_on_text(text).status != STATUS_INVALID)
            cr_assert_fail("%s", text);
    }
    free(text);
}

Test(casm, misses_every_flag_barrier_and_dependency)
{
    cr_assert_eq(expect_every_flag_is_missed(everything, 100), 6);
    cr_assert_eq(count_needed_lines(everything, "barrier", 100), 2);
    cr_assert_eq(count_needed_lines(everything, ".after", 100), 1);
}

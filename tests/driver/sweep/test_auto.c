// Holds `auto` to plain settings on a seeded grid of shapes, and to its own neighbours.
#include "driver/run/run.h"
#include "tests/support/cli.h"
#include "tests/support/shapes.h"

#include <criterion/criterion.h>
#include <math.h>

TestSuite(auto_plans, .init = scratch_enter, .fini = scratch_leave);

enum { GRID_SEED = 16, GRID_SHAPES = 36 };

// `more` reads NAME=VALUE, separated by spaces. It returns INFINITY if the settings are illegal.
static double cycles_with(const Settings *shape, const char *more)
{
    Settings settings = {0};
    settings_merge(&settings, shape);
    Diag diag = {0};
    char *words = mem_string(more);
    for (char *rest = words, *word; (word = strsep(&rest, " ")) && *word;)
        expect_ok(settings_assign(&settings, word, NO_SITE, &diag), &diag);
    Run *run = run_open(&settings, &(RunOptions){.timing_only = true, .jobs = 1}, &diag);
    const double cycles =
        run && run_simulate(run, &diag) ? (double)run_result(run)->cycles : INFINITY;
    cr_assert_neq(diag.status, STATUS_FAULT, "%s", diag.message);
    run_free(run);
    free(words);
    settings_free(&settings);
    return cycles;
}

static double cycles_of(const char *settings)
{
    const double cycles = cycles_with(&(Settings){0}, settings);
    cr_assert(isfinite(cycles), "%s", settings);
    return cycles;
}

static double best_plain_product(const Settings *shape)
{
    static const char *const plain[] = {
        "cube_tile=128x64x256",
        "cube_tile=256x64x128",
        "cube_tile=128x128x64x256x128x128 opt.cube_l1_reuse=2",
        "cube_tile=64x64x64x256x256x256",
        "cube_tile=64x64x128x512x64x64",
    };
    double best = INFINITY;
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        best = fmin(best, cycles_with(shape, plain[i]));
    return best;
}

// These are whole rows, or parts of one, of about so many elements.
static double best_plain_rows(const Settings *shape)
{
    const bool is_flat = text_equal(settings_text(shape, "kernel", ""), "elementwise");
    int64_t cols = 0;
    parse_integer(settings_text(shape, "cols", ""), &cols);
    double best = INFINITY;
    for (int64_t elements = 2048; elements <= 16384; elements *= 2) {
        const long width = is_flat ? elements : min_i64(cols, elements);
        const ShortText tile = is_flat ? short_printf("vec_tile=%ld", width)
                                       : short_printf("vec_tile=%ldx%ld", elements / width, width);
        best = fmin(best, cycles_with(shape, tile.text));
    }
    return best;
}

Test(auto_plans, are_as_quick_as_plain_settings_on_a_grid_of_shapes)
{
    double sum = 0;
    int count = 0;
    for (uint64_t index = 0; index < GRID_SHAPES; index++) {
        Settings shape = random_shape(GRID_SEED, index);
        const bool is_product = text_equal(settings_text(&shape, "kernel", ""), "matmul");
        if (is_product || settings_find(&shape, "rows")) {
            const double plain = is_product ? best_plain_product(&shape) : best_plain_rows(&shape);
            const double ratio = cycles_with(&shape, "") / plain;
            char *arguments = shape_arguments(&shape);
            cr_expect(ratio > 0 && ratio <= 1.1, "%.2f times the best: %s", ratio, arguments);
            free(arguments);
            sum += ratio;
            count++;
        }
        settings_free(&shape);
    }
    cr_assert_gt(count, GRID_SHAPES / 2);
    cr_expect_lt(sum / count, 1);
}

// Each step keeps rows aligned and adds at most an eighth to the work, so no time may jump.
Test(auto_plans, have_no_cliff_between_neighbouring_shapes)
{
    static const struct {
        const char *settings;
        int first, step;
    } ladders[] = {
        {"kernel=matmul m=2 k=512 b_layout=col l2=warm n=", 5632, 256},
        {"kernel=matmul n=512 k=512 m=", 720, 24},
        {"kernel=matmul m=48 n=128 k=", 4096, 512},
        {"kernel=rmsnorm cols=1024 rows=", 92, 2},
        {"kernel=softmax rows=96 cols=", 7680, 256},
    };
    for (size_t i = 0; i < COUNT_OF(ladders); i++) {
        double before = 0;
        for (int rung = 0; rung < 5; rung++) {
            const ShortText shape = short_printf("%s%d", ladders[i].settings,
                                                 ladders[i].first + rung * ladders[i].step);
            const double cycles = cycles_of(shape.text);
            cr_expect(rung == 0 || (cycles < 1.2 * before && cycles > 0.9 * before),
                      "%s takes %.0f cycles, after %.0f", shape.text, cycles, before);
            before = cycles;
        }
    }
}

Test(auto_plans, start_tiles_of_ragged_rows_on_whole_requests)
{
    const double round = cycles_of("kernel=rmsnorm rows=20000 dtype=fp32 cols=128");
    const double ragged = cycles_of("kernel=rmsnorm rows=20000 dtype=fp32 cols=127");
    cr_expect(ragged < 1.15 * round && round < 1.15 * ragged, "%.0f and %.0f", ragged, round);
}

Test(auto_plans, make_few_tasks_of_a_skinny_product)
{
    const char *json = cli_ok("run matmul -D m=2 -D n=16384 -D k=512 -D dtype=bf16 -D b_layout=col "
                              "--l2 warm --chip 910B2 --timing-only --json");
    cr_expect_leq(json_field(json, "tasks"), 96);
    cr_expect_lt(json_field(json, "time_us"), 1.25 * 11, "silicon takes 11 us");
}

// L2 holds neither operand, so the order decides how often they are read.
Test(auto_plans, keep_the_order_of_a_product_whose_operand_is_computed)
{
    const char *kernel = "order.lua";
    scratch_write(
        kernel,
        "return kernel { sched = 'static', params = { computed = true }, build = function(p)\n"
        "  local x, w = input('x', 'fp16', {2048, 512}), input('w', 'fp16', {512, 8192})\n"
        "  assemble(matmul(p.computed and x * 2 or x, w, 'fp16', {swizzle = 8}), {0, 0},\n"
        "           output('y', 'fp16', {2048, 8192}))\n"
        "end }");
    const char *json =
        cli_ok("run %s -D cube_tile=128x64x256 -D l2.size_mib=6 --timing-only --json", kernel);
    // There are two swaths, and each reads w. Row by row it would be read 16 times.
    cr_expect_lt(json_field(json, "hbm_read_bytes"), (3 * 8 + 2 * 2) * MIB);
}

Test(auto_plans, are_the_same_however_the_kernel_is_run)
{
    static const char *const shapes[] = {
        "matmul -D m=40 -D n=224 -D k=408",
        "matmul -D m=24 -D n=64 -D k=6000 --l2 warm",
        "softmax -D rows=113 -D cols=500",
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const char *first = cli_ok("run %s --timing-only --json", shapes[i]);
        const double cycles = json_field(first, "cycles");
        cr_expect_eq(json_field(cli_ok("run %s --check --json", shapes[i]), "cycles"), cycles);
        cr_expect_eq(json_field(cli_ok("run run:%.0f --timeline --timing-only --json",
                                       json_field(first, "run_id")),
                                "cycles"),
                     cycles);
        shell_ok("cubesim emit %s > emitted.casm", shapes[i]);
        const char *warm = strstr(shapes[i], "--l2");
        cr_expect_eq(
            json_field(cli_ok("run emitted.casm %s --timing-only --json", warm ? warm : ""),
                       "cycles"),
            cycles);
    }
}

// The probe's program has a vector op, which would make a split of K cheaper to launch.
Test(auto_plans, give_a_probe_the_bits_of_the_timed_program)
{
    const char *kernel = "probed.lua";
    scratch_write(kernel, "return kernel { sched = 'static', build = function()\n"
                          "  local a = input('a', 'fp32', {16, 1024})\n"
                          "  local c = matmul(a, input('b', 'fp32', {1024, 32}), 'fp32')\n"
                          "  probe('seen', c) probe('twice', a * 2)\n"
                          "  assemble(c, {0, 0}, output('c', 'fp32', {16, 32}))\n"
                          "end }");
    shell_ok("cubesim run %s --outputs out && cmp out/seen.npy out/c.npy", kernel);
}

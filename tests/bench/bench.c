// The speed of the whole cubesim process, against OpenBLAS in the same run. It prints Markdown
// tables. A missed target is marked but is no failure, since a busy machine misses them all.
#include "base/text.h"
#include "base/threads.h"
#include "tests/bench/levels.h"
#include "tests/bench/measure.h"
#include "tests/bench/planning.h"

#include <stdio.h>

enum { REPEATS = 3, USUAL_SHAPES = 40 };

// With its tile stated, a product is the same program in every release.
#define MATMUL(side)                                   \
    "matmul -D m=" #side " -D n=" #side " -D k=" #side \
    " -D cube_tile=128x128x64x256x256x256 -D split_k=1"
#define MLA_HIGH "mla_decode --case high"

// A target of 0 is none.
typedef struct {
    const char *title, *arguments;
    double target_g, target_mib, target_speed_up;
} SpeedRow;

static const SpeedRow speed_rows[] = {
    {"matmul 4096^3, timing-only", "run " MATMUL(4096) " --timing-only", 0, 32, 2},
    {"matmul 16384^3, timing-only", "run " MATMUL(16384) " --timing-only", 0, 128, 3},
    {"mla_decode high, timing-only", "run " MLA_HIGH " --timing-only", 0, 96, 1.5},
    {"matmul 4096^3 fp16, with values", "run " MATMUL(4096), 0.95, 200, 1.1},
    {"mla_decode high, with values", "run " MLA_HIGH, 0, 700, 1.1},
    {"tune mla_decode high, 40 runs", "tune " MLA_HIGH " --budget 40", 0, 0, 3},
};

// The configurations have the published sizes of the two models.
static const SpeedRow model_rows[] = {
    {"Qwen3-8B, decode", "qwen3_8b.json -D batch=16 -D context=4096", 2, 1024, 0},
    {"DeepSeek-V3, decode",
     "deepseek_v3.json -D batch=32 -D context=4096 -D tp=16 -D ep=16 -D quant=w8a8", 3, 1024, 0},
    {"Qwen3-8B, prefill of 2048", "qwen3_8b.json -D phase=prefill -D tokens=2048", 6, 1024, 0},
};

static Usage measure_run(const char *arguments)
{
    char *command = mem_printf("run %s --json --jobs 1", arguments);
    const Usage used = measure_cubesim(command, REPEATS);
    free(command);
    return used;
}

// Returns G in seconds.
static double print_g(void)
{
    const Usage g = measure_sgemm(REPEATS);
    printf("G = %.3f s (%.3f s of CPU): one OpenBLAS sgemm of 4096^3, %s kernels, one thread\n\n",
           g.wall_s, g.cpu_s, sgemm_description());
    return g.wall_s;
}

static void print_cell(int decimals, double figure, double target, bool met)
{
    printf(" %.*f", decimals, figure);
    if (target > 0)
        printf(" (%g)%s", target, mark(met));
    printf(" |");
}

#define USAGE_HEADING " Seconds | CPU s | Time in G (target) | Peak MiB (target) |"

static void print_usage(const SpeedRow *row, Usage used, double g_s)
{
    const double in_g = used.wall_s / g_s;
    printf("| %-31s | %7.3f | %5.2f |", row->title, used.wall_s, used.cpu_s);
    print_cell(3, in_g, row->target_g, in_g <= row->target_g);
    print_cell(0, used.peak_mib, row->target_mib, used.peak_mib <= row->target_mib);
}

static void bench_speed(void)
{
    const char *release = getenv("CUBESIM_RELEASE");
    require(release != NULL, "CUBESIM_RELEASE must name release 1's program, as ./dev has it");
    const double g_s = print_g();
    printf("| %-31s |" USAGE_HEADING " Release 1, s | Its MiB | Faster by (target) |\n"
           "|---|---|---|---|---|---|---|---|\n",
           "Run, one thread");
    for (const SpeedRow *row = speed_rows; row < speed_rows + COUNT_OF(speed_rows); row++) {
        char *arguments = mem_printf("%s --json --jobs 1", row->arguments);
        const Rivals used = measure_in_turns((Command){release, arguments},
                                             (Command){CUBESIM_PATH, arguments}, REPEATS);
        const double speed_up = used.before.wall_s / used.after.wall_s;
        print_usage(row, used.after, g_s);
        printf(" %.3f | %.0f |", used.before.wall_s, used.before.peak_mib);
        print_cell(2, speed_up, row->target_speed_up, speed_up >= row->target_speed_up);
        putchar('\n');
        free(arguments);
    }
}

static void bench_models(void)
{
    const double g_s = print_g();
    printf("| %-31s |" USAGE_HEADING "\n|---|---|---|---|---|\n", "Run, one thread");
    for (const SpeedRow *row = model_rows; row < model_rows + COUNT_OF(model_rows); row++) {
        char *arguments = mem_printf("%s/%s --timing-only", MODELS_PATH, row->arguments);
        print_usage(row, measure_run(arguments), g_s);
        putchar('\n');
        free(arguments);
    }
}

static void print_speed_up_heading(void)
{
    if (parallel_workers(0, 2) < 2)
        puts("This host has one core, so two threads cannot be faster.\n");
    printf("| %-31s | One thread, s | Two, s | Speed-up (target) |\n|---|---|---|---|\n", "Run");
}

// Returns what the command used on two threads.
static Usage print_speed_up(const char *title, const char *arguments, double target)
{
    char *alone = mem_printf("%s --jobs 1", arguments),
         *paired = mem_printf("%s --jobs 2", arguments);
    const Rivals used =
        measure_in_turns((Command){CUBESIM_PATH, alone}, (Command){CUBESIM_PATH, paired}, REPEATS);
    const double speed_up = used.before.wall_s / used.after.wall_s;
    printf("| %-31s | %13.3f | %6.3f | %.2f (%g)%s |\n", title, used.before.wall_s,
           used.after.wall_s, speed_up, target, mark(speed_up >= target));
    free(alone);
    free(paired);
    return used.after;
}

static void bench_threads(void)
{
    print_speed_up_heading();
    print_speed_up("matmul 4096^3 fp16, with values", "run " MATMUL(4096), 1.6);
    print_speed_up("mla_decode high, with values", "run " MLA_HIGH, 1.6);
}

// Timing follows the instructions, and values follow the multiply-adds. Weights do not grow with a
// batch, so either may grow by less than ten times.
static void scale_mla_decode(void)
{
    static const char *const rows[][3] = {
        {"batch 32 to 320", MLA_HIGH " --timing-only", "-D b=320"},
        {"length 4096 to 40960", MLA_HIGH " --timing-only", "-D s2=40960"},
        {"batch 4 to 40, with values", MLA_HIGH " -D b=4", "-D b=40"},
    };
    printf("| %-31s | Instructions | Multiply-adds | CPU time | Memory |\n|---|---|---|---|---|\n",
           "Growth of mla_decode high");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const Usage small = measure_run(rows[i][1]);
        const Usage large = measure_run(short_printf("%s %s", rows[i][1], rows[i][2]).text);
        const double instructions = large.instructions / small.instructions;
        const double macs = large.macs / small.macs;
        const double work = strstr(rows[i][1], "--timing-only") ? instructions : macs;
        const double time = large.cpu_s / small.cpu_s, memory = large.peak_mib / small.peak_mib;
        printf("| %-31s | %12.1f | %13.1f | %.1f%s | %.1f%s |\n", rows[i][0], instructions, macs,
               time, mark(time <= work), memory, mark(memory <= work));
    }
}

// The mode is a flag, or the scheduler of a timing-only run.
static Usage measure_pattern(const char *pattern, const char *mode, int n)
{
    const ShortText options = short_printf(*mode == '-' ? "%s" : "--sched %s --timing-only", mode);
    char *arguments = mem_printf("run %s -D pattern=%s -D n=%d %s --json --jobs 1", PATTERNS_PATH,
                                 pattern, n, options.text);
    const Usage used = measure_cubesim(arguments, REPEATS);
    free(arguments);
    return used;
}

// Quadratic time would grow a hundredfold. The mark leaves room for sorting, and for caches that
// the larger size outgrows.
static void scale_patterns(void)
{
    enum { SMALL = 4000, FACTOR = 10, MOST_GROWTH = 2 * FACTOR };
    static const char *const rows[][2] = {
        {"gather", "fifo"},
        {"gather_in_loop", "fifo"},
        {"scatter", "fifo"},
        {"views_then_write", "fifo"},
        {"update_in_place", "fifo"},
        {"adds_then_reads", "static"},
        {"reads_then_adds", "static"},
        {"writes_and_lookups", "static"},
        {"writes_and_lookups", "fifo"},
        {"puts_and_lookups", "static"},
        {"adds_then_lookups", "static"},
        {"tiles_of_cat", "fifo"},
        {"views_of_cat", "fifo"},
        {"views_of_computed_cat", "fifo"},
        {"views_of_views", "fifo"},
        {"growing_cat", "fifo"},
        {"running_sum", "fifo"},
        {"shared_value", "fifo"},
        {"many_tensors", "static"},
        {"submits", "static"},
        {"views_of_views", "--check"},
        {"growing_cat", "--check"},
    };
    printf("| %-31s | Seconds at %d | Instructions | CPU time | Memory |\n|---|---|---|---|---|\n",
           "Growth of a pattern", SMALL * FACTOR);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const Usage small = measure_pattern(rows[i][0], rows[i][1], SMALL);
        const Usage large = measure_pattern(rows[i][0], rows[i][1], SMALL * FACTOR);
        const double time = large.cpu_s / small.cpu_s, memory = large.peak_mib / small.peak_mib;
        printf("| %-31s | %16.2f | %12.1f | %.1f%s | %.1f%s |\n",
               short_printf("%s, %s", rows[i][0], rows[i][1]).text, large.cpu_s,
               large.instructions / small.instructions, time, mark(time <= MOST_GROWTH), memory,
               mark(memory <= FACTOR));
    }
}

static void bench_scaling(void)
{
    scale_mla_decode();
    putchar('\n');
    scale_patterns();
}

// Ten tiles and four swizzles, at as many memory bandwidths as it takes.
static Text sweep_arguments(int configurations)
{
    Text arguments = {0};
    text_printf(&arguments,
                "sweep matmul -D m=2048 -D n=2048 -D k=2048 -D swizzle=1,2,4,8 "
                "-D cube_tile=128x64x256,256x64x128,128x128x128,128x64x128,128x128x256,256x128x128,"
                "128x256x128,192x64x160,160x64x192,96x64x256 -D hbm.gb_per_s=1000");
    for (int i = 1; i < configurations / 40; i++)
        text_printf(&arguments, ",%d", 1000 + 10 * i);
    return arguments;
}

static void bench_sweep(void)
{
    Text few_rows = sweep_arguments(200), many_rows = sweep_arguments(2000);
    text_printf(&many_rows, " --jobs 2");
    print_speed_up_heading();
    const Usage two = print_speed_up("sweep of 200, matmul 2048^3", text_string(&few_rows), 1.7);
    const Usage many = measure_cubesim(text_string(&many_rows), 1);
    printf("\nPeak memory on two threads: %.0f MiB for 200 configurations, %.0f MiB for 2000%s\n",
           two.peak_mib, many.peak_mib, mark(many.peak_mib <= 1.25 * two.peak_mib));
    VEC_FREE(&few_rows);
    VEC_FREE(&many_rows);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {
        {"speed", bench_speed},     {"models", bench_models}, {"threads", bench_threads},
        {"scaling", bench_scaling}, {"sweep", bench_sweep},   {"simd", bench_levels},
    };
    bool ran = false;
    int64_t shapes = USUAL_SHAPES, seed = 0;
    if (count == 1 || (text_equal(arguments[1], "planner") && count <= 4 &&
                       (count < 3 || (parse_integer(arguments[2], &shapes) && shapes > 0)) &&
                       (count < 4 || parse_integer(arguments[3], &seed)))) {
        bench_planning(shapes, (uint64_t)seed);
        putchar('\n');
        ran = true;
    }
    for (size_t i = 0; i < COUNT_OF(parts) && count <= 2; i++)
        if (count == 1 || text_equal(arguments[1], parts[i].name)) {
            parts[i].run();
            putchar('\n');
            ran = true;
        }
    if (!ran)
        fputs("usage: ./dev bench [speed|models|threads|scaling|sweep|simd|python|planner [SHAPES "
              "[SEED]]]\n",
              stderr);
    return ran ? 0 : 2;
}

#include "tests/support/shapes.h"

#include "base/arith.h"
#include "base/text.h"

#include <inttypes.h>
#include <xxhash.h>

typedef struct {
    uint64_t state;
    int64_t size; // The limits on work are multiplied by this.
    Settings settings;
} Draw;

static int64_t below(Draw *draw, int64_t count)
{
    draw->state = XXH3_64bits(&draw->state, sizeof draw->state);
    return (int64_t)(draw->state % (uint64_t)count);
}

// Both bounds are powers of two.
static int64_t extent(Draw *draw, int64_t low, int64_t high)
{
    const int64_t octave = low << below(draw, __builtin_ctzll((uint64_t)(high / low)));
    const int64_t step = below(draw, 2) ? max_i64(octave / 2, 1) : below(draw, 2) ? 16 : 1;
    return min_i64(round_up(octave + below(draw, octave + 1), min_i64(step, octave)), high);
}

static void set_text(Draw *draw, const char *name, const char *text)
{
    settings_set(&draw->settings, name, text, NO_SITE);
}

static void set(Draw *draw, const char *name, int64_t value)
{
    set_text(draw, name, short_printf("%" PRId64, value).text);
}

#define SET_ONE_OF(draw, name, ...)                                         \
    do {                                                                    \
        static const char *const words[] = {__VA_ARGS__};                   \
        set_text(draw, name, words[below(draw, (int64_t)COUNT_OF(words))]); \
    } while (0)

// A skinny product has one extent of at most 64, which is most often m, as in decoding.
static void draw_extents(Draw *draw, int64_t batch, bool is_skinny, int64_t grain)
{
    int64_t side[3];
    do {
        for (size_t i = 0; i < COUNT_OF(side); i++)
            side[i] = extent(draw, 64, is_skinny ? 32768 : 8192);
        if (is_skinny)
            side[below(draw, 3) ? 0 : 1 + below(draw, 2)] = extent(draw, 1, 64);
    } while (batch * side[0] * side[1] * side[2] > draw->size << 32 ||
             batch * (side[0] * side[1] + side[1] * side[2] + side[2] * side[0]) > draw->size
                                                                                       << 24);
    set(draw, "m", side[0]);
    set(draw, "n", round_up(side[1], grain));
    set(draw, "k", round_up(side[2], grain));
}

static void draw_product(Draw *draw, bool is_skinny)
{
    const int64_t batch = below(draw, 8) ? 1 : extent(draw, 2, 32);
    const bool is_nz = below(draw, 6) == 0;
    set_text(draw, "kernel", "matmul");
    set(draw, "batch", batch);
    draw_extents(draw, batch, is_skinny, is_nz ? 32 : 1);
    SET_ONE_OF(draw, "dtype", "fp16", "fp16", "bf16", "bf16", "fp32", "int8");
    SET_ONE_OF(draw, "a_layout", "row", "row", "row", "row", "row", "col");
    set_text(draw, "b_layout", is_nz ? "nz" : below(draw, 2) ? "row" : "col");
}

static void draw_matmul(Draw *draw)
{
    draw_product(draw, false);
}

static void draw_skinny_matmul(Draw *draw)
{
    draw_product(draw, true);
}

static void draw_linear(Draw *draw)
{
    SET_ONE_OF(draw, "kernel", "w8a8_linear", "grouped_matmul");
    draw_extents(draw, 4, below(draw, 2), 32);
}

static void draw_matrix(Draw *draw, const char *rows_name, const char *cols_name, int64_t limit)
{
    int64_t rows = 0, cols = 0;
    do {
        rows = extent(draw, 1, 131072);
        cols = extent(draw, 16, 32768);
    } while (rows * cols > draw->size * limit);
    const bool is_halved = text_equal(settings_text(&draw->settings, "kernel", ""), "swiglu");
    set(draw, rows_name, rows);
    set(draw, cols_name, round_up(cols, 1 + is_halved));
    SET_ONE_OF(draw, "dtype", "fp16", "bf16", "fp32");
}

static void draw_elementwise(Draw *draw)
{
    set_text(draw, "kernel", "elementwise");
    SET_ONE_OF(draw, "op", "add", "mul", "mul_scalar", "exp", "sigmoid", "gelu_tanh", "gelu_erf");
    draw_matrix(draw, "rows", "cols", 1 << 23);
}

static void draw_row_operator(Draw *draw)
{
    SET_ONE_OF(draw, "kernel", "softmax", "softmax", "rmsnorm", "rmsnorm", "swiglu",
               "dynamic_quant", "add_rmsnorm", "layernorm");
    draw_matrix(draw, "rows", "cols", 1 << 22);
}

static void draw_reduce(Draw *draw)
{
    set_text(draw, "kernel", "reduce");
    if (below(draw, 2)) {
        draw_matrix(draw, "outer", "length", 1 << 22);
    } else {
        set(draw, "outer", 1);
        draw_matrix(draw, "length", "inner", 1 << 22);
    }
}

static void draw_embedding(Draw *draw)
{
    set_text(draw, "kernel", "embedding");
    set(draw, "tokens", extent(draw, 1, 2048));
    set(draw, "cols", extent(draw, 64, 4096));
}

// Half are steps of decoding, and half are prompts.
static void draw_attention(Draw *draw)
{
    const bool decodes = below(draw, 2);
    int64_t batch = 0, kv_heads = 0, group = 0, length = 0;
    do {
        batch = extent(draw, 1, 16);
        kv_heads = INT64_C(1) << below(draw, 4);
        group = INT64_C(1) << below(draw, 4);
        length = extent(draw, 64, 8192);
    } while (batch * kv_heads * length * (decodes ? 1 : group * ceil_div(length, 128)) > draw->size
                                                                                             << 14);
    set_text(draw, "kernel", "attention");
    set(draw, "batch", batch);
    set(draw, "kv_heads", kv_heads);
    set(draw, "q_heads", kv_heads * group);
    set(draw, "q_len", decodes ? 1 : length);
    set(draw, "kv_len", length);
    SET_ONE_OF(draw, "qk_dim", "64", "128", "128");
    SET_ONE_OF(draw, "causal", "true", "false");
}

static const struct {
    int64_t percent;
    void (*draw)(Draw *draw);
} families[] = {
    {22, draw_matmul},       {26, draw_skinny_matmul}, {4, draw_linear},    {9, draw_elementwise},
    {27, draw_row_operator}, {4, draw_reduce},         {2, draw_embedding}, {6, draw_attention},
};

Settings random_shape(uint64_t seed, uint64_t index)
{
    Draw draw = {.state = XXH3_64bits_withSeed(&index, sizeof index, seed)};
    draw.size = below(&draw, 16) ? 1 : 8;
    size_t family = 0;
    for (int64_t percent = below(&draw, 100); percent >= families[family].percent; family++)
        percent -= families[family].percent;
    families[family].draw(&draw);
    SET_ONE_OF(&draw, "chip", "910B1", "910B1", "910B2", "910B3", "910B4");
    SET_ONE_OF(&draw, "l2", "cold", "cold", "warm");
    return draw.settings;
}

char *shape_arguments(const Settings *settings)
{
    Text text = {0};
    text_printf(&text, "%s", settings_text(settings, "kernel", ""));
    VEC_EACH (setting, &settings->list)
        if (!text_equal(setting->name, "kernel"))
            text_printf(&text, " -D %s=%s", setting->name, setting->text);
    char *arguments = mem_string(text_string(&text));
    VEC_FREE(&text);
    return arguments;
}

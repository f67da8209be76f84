#include "tools/calibrate/ladders.h"

#include <inttypes.h>

static void set_text(Measurement *measurement, const char *name, const char *text)
{
    settings_set(&measurement->settings, name, text, NO_SITE);
}

static void set_integer(Measurement *measurement, const char *name, int64_t value)
{
    set_text(measurement, name, short_printf("%" PRId64, value).text);
}

// Sets each name of a list of (setting, column) pairs, which ends with NULL.
static void copy_cells(Measurement *measurement, Row row, const char *const *pairs)
{
    for (; *pairs; pairs += 2)
        set_text(measurement, pairs[0], row_text(row, pairs[1]));
}

static bool variant_has(Row row, const char *words)
{
    return strstr(row_text(row, "variant"), words) != NULL;
}

static bool read_times(Measurement *measurement, Row row, const char *main_ratio)
{
    measurement->measured = row_real(row, "time_us");
    measurement->measured_ratios[0] = row_real(row, main_ratio);
    measurement->measured_ratios[1] = row_real(row, "mte2_ratio");
    return true;
}

bool repeat_add_ladder(Measurement *measurement, Row row, const Chip *chip)
{
    (void)chip;
    if (variant_has(row, "scalar loop")) // the scalar unit's own arithmetic is not modelled
        return false;
    set_text(measurement, "kernel", "add_pingpong");
    copy_cells(measurement, row,
               (const char *const[]){"rows", "rows", "cols", "cols", "dtype", "dtype", "cores",
                                     "cores", "tile", "tile_elems", NULL});
    set_integer(measurement, "buffers", variant_has(row, "double buffer") ? 2 : 1);
    if (variant_has(row, "bypass")) {
        set_text(measurement, "cache.x", "bypass");
        set_text(measurement, "cache.y", "bypass");
    }
    return read_times(measurement, row, "vec_ratio");
}

static void use_swizzled_matmul(Measurement *measurement, Row row)
{
    static const char *const sides[] = {"l0_m", "l1_m", "l0_k", "l1_k", "l0_n", "l1_n"};
    Text tile = {0};
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        text_printf(&tile, "%s%s", i ? "x" : "", row_text(row, sides[i]));
    set_text(measurement, "kernel", "matmul");
    set_text(measurement, "cube_tile", text_string(&tile));
    set_integer(measurement, "split_k", 1);
    set_integer(measurement, "swizzle", strtol(row_text(row, "swizzle"), NULL, 10));
    VEC_FREE(&tile);
}

static void use_core_grid(Measurement *measurement, Row row)
{
    set_text(measurement, "kernel", "gemm_pingpong");
    copy_cells(measurement, row,
               (const char *const[]){"cores", "cores", "tile_m", "l0_m", "tile_n", "l0_n", "l0_k",
                                     "l0_k", "l1_k", "l1_k", "l1_kb", "l1_kb", NULL});
    set_integer(measurement, "grid_m", ceil_div(row_integer(row, "m"), row_integer(row, "core_m")));
    set_integer(measurement, "grid_n", ceil_div(row_integer(row, "n"), row_integer(row, "core_n")));
}

bool repeat_matmul_ladder(Measurement *measurement, Row row, const Chip *chip)
{
    (void)chip;
    // Those steps are bound by a library's scalar code, or leave their blocks unstated.
    if (variant_has(row, "one base block") || !row_integer(row, "l1_k"))
        return false;
    if (row_text(row, "swizzle")[0])
        use_swizzled_matmul(measurement, row);
    else if (row_integer(row, "core_m") > 0 && row_integer(row, "core_n") > 0)
        use_core_grid(measurement, row);
    else
        return false;
    copy_cells(measurement, row,
               (const char *const[]){"m", "m", "n", "n", "k", "k", "dtype", "dtype", "b_layout",
                                     "b_layout", NULL});
    return read_times(measurement, row, "mac_ratio");
}

#include "tools/calibrate/load.h"

#include "base/csv/read.h"
#include "tools/calibrate/ladders.h"
#include "tools/calibrate/micro.h"

#include <xxhash.h>

static bool is_carried(const void *context, const char *column)
{
    (void)context;
    static const char *const names[] = {"id", "set", "group", "source", "note"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(column, names[i]))
            return true;
    return false;
}

static bool repeat_kernel(Measurement *measurement, Row row, const Chip *chip)
{
    (void)chip;
    for (size_t column = 0; column < row.table->column_count; column++) {
        const char *name = row.table->header.cells[column];
        const char *text = row.row->cells[column];
        if (text[0] && !is_carried(NULL, name) && !text_after(name, "measured_"))
            settings_set(&measurement->settings, name, text,
                         (Site){row.table->path, row.row->line});
    }
    measurement->measured = row_real(row, "measured_us");
    measurement->measured_ratios[0] = row_real(row, "measured_mac_ratio");
    measurement->measured_ratios[1] = row_real(row, "measured_mte2_ratio");
    measurement->warm_l2 = text_equal(row_text(row, "l2"), "warm");
    return true;
}

// Fills in what was measured and how to repeat it. Returns false if that cannot be done.
typedef bool RowReader(Measurement *measurement, Row row, const Chip *chip);

static const struct {
    const char *path;
    Family family;
    RowReader *read;
} files[] = {
    {"micro/instr.csv", FAMILY_INSTR, repeat_instr},
    {"micro/bandwidth.csv", FAMILY_BANDWIDTH, repeat_bandwidth},
    {"micro/copy.csv", FAMILY_COPY, repeat_copy},
    {"micro/add_ladder.csv", FAMILY_LADDER, repeat_add_ladder},
    {"micro/matmul_ladder.csv", FAMILY_LADDER, repeat_matmul_ladder},
    {"kernels/tiles.csv", FAMILY_TILES, repeat_kernel},
    {"kernels/matmul.csv", FAMILY_MATMUL, repeat_kernel},
    {"kernels/vector.csv", FAMILY_VECTOR, repeat_kernel},
    {"kernels/attention.csv", FAMILY_ATTENTION, repeat_kernel},
    {"kernels/mla_prolog.csv", FAMILY_PROLOG, repeat_kernel},
    {"ops/embedding.csv", FAMILY_OPS, repeat_kernel},
    {"ops/cache_write.csv", FAMILY_OPS, repeat_kernel},
    {"ops/top_k.csv", FAMILY_OPS, repeat_kernel},
    {"ops/sort.csv", FAMILY_OPS, repeat_kernel},
    {"ops/moe_gating.csv", FAMILY_OPS, repeat_kernel},
    {"ops/grouped_matmul.csv", FAMILY_OPS, repeat_kernel},
    {"ops/moe_mlp.csv", FAMILY_OPS, repeat_kernel},
    {"ops/lightning_indexer.csv", FAMILY_OPS, repeat_kernel},
    {"ops/sparse_attention.csv", FAMILY_OPS, repeat_kernel},
    {"ops/add_rmsnorm.csv", FAMILY_OPS, repeat_kernel},
    {"ops/layernorm.csv", FAMILY_OPS, repeat_kernel},
    {"ops/rope.csv", FAMILY_OPS, repeat_kernel},
    {"ops/w8a8_linear.csv", FAMILY_OPS, repeat_kernel},
    {"ops/reduce.csv", FAMILY_OPS, repeat_kernel},
    {"ops/transpose.csv", FAMILY_OPS, repeat_kernel},
};

// A source that names only a core count was measured on a 20-core A2 or A3.
static const char *chip_of(Row row)
{
    return text_ends_with(row_text(row, "chip"), "-20c") ? "910B3" : row_text(row, "chip");
}

static bool load_row(Measurements *all, Row row, Family family, RowReader *read, Diag *diag)
{
    Chip chip;
    Settings figures = {0};
    figures_of_chip(&all->figures, chip_of(row), &figures);
    bool loaded = chip_load(&chip, chip_of(row), &figures, diag);
    settings_free(&figures);
    if (!loaded)
        return false;
    const char *id = row_text(row, "id");
    Measurement measurement = {
        .id = id,
        .set = row_text(row, family == FAMILY_OPS ? "kernel" : "set"),
        .group = row_text(row, "group"),
        .family = family,
        .held_out = families[family].holds_out && XXH64(id, strlen(id), 0) % 3 == 0,
    };
    if (measurement.held_out && !all->with_held_out)
        return true;
    settings_set(&measurement.settings, "chip", chip_of(row), NO_SITE);
    if (families[family].basis == BASIS_LIBRARY)
        settings_set(&measurement.settings, "tiling", all->tiling, NO_SITE);
    if (!read(&measurement, row, &chip)) {
        settings_free(&measurement.settings);
        all->skipped++;
        return true;
    }
    if (measurement.program || all->longest_us == 0 || measurement.measured <= all->longest_us)
        VEC_PUSH(&all->list, measurement);
    else
        settings_free(&measurement.settings);
    return measurement.measured > 0 || diag_invalid(diag, (Site){row.table->path, row.row->line},
                                                    "the row has no measured time");
}

bool measurements_load(Measurements *all, const char *folder, uint32_t chosen, Diag *diag)
{
    const CsvSchema schema = {.is_known = is_carried, .is_text = is_carried, .max_rows = SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!(chosen >> files[i].family & 1))
            continue;
        CsvTable *table = MEM_NEW(CsvTable, 1);
        VEC_PUSH(&all->tables, table);
        char *path = mem_printf("%s/%s", folder, files[i].path);
        bool ok = csv_read(path, &schema, table, diag);
        free(path);
        VEC_EACH (row, &table->rows)
            ok = ok && load_row(all, (Row){table, row}, files[i].family, files[i].read, diag);
        if (!ok)
            return false;
    }
    return true;
}

#include "tools/calibrate/load.h"

#include "base/csv/read.h"
#include "tools/calibrate/collectives.h"
#include "tools/calibrate/ladders.h"
#include "tools/calibrate/micro.h"
#include "tools/calibrate/pypto.h"

#include <xxhash.h>

// Fills in what was measured and how to repeat it. Returns false if that cannot be done.
typedef bool RowReader(Measurement *measurement, Row row, const Chip *chip);

static const struct {
    const char *path;
    Family family;
    RowReader *read;
    const char *set_prefix; // Unless it is NULL, the family takes only the sets that start so.
} files[] = {
    {"micro/instr.csv", FAMILY_INSTR, repeat_instr, NULL},
    {"micro/bandwidth.csv", FAMILY_BANDWIDTH, repeat_bandwidth, NULL},
    {"micro/copy.csv", FAMILY_COPY, repeat_copy, NULL},
    {"micro/add_ladder.csv", FAMILY_LADDER, repeat_add_ladder, NULL},
    {"micro/matmul_ladder.csv", FAMILY_LADDER, repeat_matmul_ladder, NULL},
    {"kernels/tiles.csv", FAMILY_TILES, repeat_kernel, NULL},
    {"kernels/matmul.csv", FAMILY_MATMUL, repeat_kernel, NULL},
    {"kernels/vector.csv", FAMILY_VECTOR, repeat_kernel, NULL},
    {"kernels/attention.csv", FAMILY_ATTENTION, repeat_kernel, NULL},
    {"kernels/mla_prolog.csv", FAMILY_PROLOG, repeat_kernel, NULL},
    {"ops/embedding.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/cache_write.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/top_k.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/sort.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/moe_gating.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/grouped_matmul.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/moe_mlp.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/lightning_indexer.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/sparse_attention.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/add_rmsnorm.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/layernorm.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/rope.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/w8a8_linear.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/reduce.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"ops/transpose.csv", FAMILY_OPS, repeat_kernel, NULL},
    {"runtime/runtime.csv", FAMILY_SPANS, repeat_pypto_kernel, "span"},
    {"runtime/runtime.csv", FAMILY_PROFILES, repeat_pypto_kernel, "task"},
    {"runtime/dispatch.csv", FAMILY_TASKS, repeat_pypto_tasks, NULL},
    {"comm/collectives.csv", FAMILY_COLLECTIVES, repeat_collective, NULL},
};

// A source that names only a core count was measured on a 20-core A2 or A3. The swimlanes
// that name no chip show 24 cube cores.
static const char *chip_of(Row row)
{
    if (!*row_text(row, "chip"))
        return *row_text(row, "system") ? row_text(row, "system") : "910B1";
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
    if (families[family].basis == BASIS_LIBRARY || family == FAMILY_TILES)
        settings_set(&measurement.settings, "tiling", all->tiling, NO_SITE);
    if (!read(&measurement, row, &chip)) {
        settings_free(&measurement.settings);
        all->skipped++;
        return true;
    }
    // PyPTO's rows are too few to leave any out, and a long collective costs nothing.
    if (measurement.program || measurement.collective.ranks ||
        families[family].basis == BASIS_PYPTO || all->longest_us == 0 ||
        measurement.measured <= all->longest_us)
        VEC_PUSH(&all->list, measurement);
    else
        settings_free(&measurement.settings);
    return measurement.measured > 0 || diag_invalid(diag, (Site){row.table->path, row.row->line},
                                                    "the row has no measured time");
}

bool measurements_load(Measurements *all, const char *folder, uint32_t chosen, Diag *diag)
{
    const CsvSchema schema = {
        .is_known = column_is_carried, .is_text = column_is_carried, .max_rows = SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!(chosen >> files[i].family & 1))
            continue;
        CsvTable *table = MEM_NEW(CsvTable, 1);
        VEC_PUSH(&all->tables, table);
        char *path = mem_printf("%s/%s", folder, files[i].path);
        bool ok = csv_read(path, &schema, table, diag);
        free(path);
        VEC_EACH (row, &table->rows)
            if (!files[i].set_prefix ||
                text_after(row_text((Row){table, row}, "set"), files[i].set_prefix))
                ok = ok && load_row(all, (Row){table, row}, files[i].family, files[i].read, diag);
        if (!ok)
            return false;
    }
    return true;
}

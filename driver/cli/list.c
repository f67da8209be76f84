// cubesim list
#include "driver/cli/cli.h"
#include "driver/cli/console.h"
#include "driver/run/source/open.h"
#include "reports/format/table.h"
#include "traces/runs.h"
#include "traces/sweeps.h"

static bool list_kernels(Table *table, Diag *diag)
{
    const NameList names = bundled_kernel_names(&table->arena);
    for (size_t i = 0; i < names.count; i++) {
        Source *source = source_open(names.names[i], NULL, diag);
        if (!source)
            return false;
        const size_t row = table_add_row(table);
        table_set(table, row, "kernel", text_cell(source->signature->name));
        table_set(table, row, "summary", text_cell(source->signature->summary));
        source_free(source);
    }
    return true;
}

static bool list_chips(Table *table, Diag *diag)
{
    static const char *const figures[] = {"cores.cube", "cores.vector", "l2.size_mib",
                                          "hbm.gb_per_s"};
    for (size_t i = 0; chip_bundled_name(i).text[0]; i++) {
        Chip chip;
        if (!chip_load(&chip, chip_bundled_name(i).text, NULL, diag))
            return false;
        const size_t row = table_add_row(table);
        table_set(table, row, "chip", text_cell(chip.name));
        table_set(table, row, "clock_mhz", integer_cell(chip.clock_mhz));
        for (size_t f = 0; f < COUNT_OF(figures); f++)
            table_set(table, row, figures[f],
                      setting_cell(chip_figure(&chip, chip_find_figure(figures[f])).text.text));
    }
    return true;
}

static const char runs_sql[] =
    "SELECT run_id, kernel, chip, sched, status, \"check\", cycles, time_us, created_at,"
    " (SELECT group_concat(name || '=' || value, ' ') FROM settings WHERE given"
    "   AND settings.run_id = run_summary.run_id AND name NOT IN ('kernel', 'chip', 'sched')) AS "
    "settings"
    " FROM run_summary ORDER BY run_id";

typedef enum { LIST_KERNELS, LIST_CHIPS, LIST_RUNS, LIST_SWEEPS, LIST_COUNT } Listing;

static bool fill(const Invocation *invocation, Listing listing, Table *table, Diag *diag)
{
    if (listing == LIST_KERNELS)
        return list_kernels(table, diag);
    if (listing == LIST_CHIPS)
        return list_chips(table, diag);
    Store *store = invocation_store(invocation, STORE_READ, diag);
    const bool ok =
        store && (listing == LIST_RUNS ? store_table(store, runs_sql, NO_CELLS, table, diag)
                                       : store_list_sweeps(store, table, diag));
    store_close(store);
    return ok;
}

static bool list(const Invocation *invocation, Diag *diag)
{
    static const char *const names[LIST_COUNT] = {"kernels", "chips", "runs", "sweeps"};
    const Setting choice = {.name = "list", .text = invocation->operands.items[0]};
    const char *csv = invocation->flag[FLAG_CSV];
    size_t listing = 0;
    Table table = {0};
    const bool ok = setting_choice(&choice, names, LIST_COUNT, &listing, diag) &&
                    fill(invocation, (Listing)listing, &table, diag) &&
                    (!csv || table_write_csv(&table, csv, diag));
    if (ok && !csv)
        table_print(stdout, &table, 0, stream_has_colour(stdout));
    table_free(&table);
    return ok;
}

const Command list_command = {
    .name = "list",
    .operands = "kernels|chips|runs|sweeps",
    .words = "kernels chips runs sweeps",
    .min_operands = 1,
    .max_operands = 1,
    .flags = FLAG_BIT(FLAG_CSV),
    .summary = "List the bundled kernels or chips, or the stored runs or sweeps",
    .description =
        "Lists the bundled kernels or chips, or the runs or sweeps in the store. Tunes and "
        "validations count as sweeps.",
    .examples = "cubesim list kernels\ncubesim list runs --db old.db",
    .run = list,
};

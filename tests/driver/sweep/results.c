#include "tests/driver/sweep/results.h"

#include "base/arith.h"
#include "base/csv/read.h"
#include "tests/support/expect.h"

#include <criterion/criterion.h>

static Arena kept;

static bool always(const void *context, const char *name)
{
    (void)context, (void)name;
    return true;
}

static const char *join(const char *csv, const char *name, bool wanted)
{
    CsvTable table = {0};
    Diag diag = {0};
    expect_ok(csv_read_text(csv, "output",
                            &(CsvSchema){.is_known = always, .is_text = always, .max_rows = 10000},
                            &table, &diag),
              &diag);
    cr_assert_neq(csv_column(&table, name), NO_INDEX, "no column %s in:\n%s", name, csv);
    Text text = {0};
    VEC_EACH (row, &table.rows)
        for (size_t column = 0; column < table.column_count; column++)
            if (text_equal(table.header.cells[column], name) == wanted)
                text_printf(&text, "|%s", row->cells[column]);
    const char *joined = arena_string(&kept, text.count ? text.items + 1 : "");
    VEC_FREE(&text);
    csv_table_free(&table);
    return joined;
}

const char *column_of(const char *csv, const char *name)
{
    return join(csv, name, true);
}

const char *without_run_ids(const char *csv)
{
    return join(csv, "run_id", false);
}

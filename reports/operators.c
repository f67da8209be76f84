#include "reports/operators.h"

#include "reports/format/table.h"
#include "reports/verdict/shares.h"

#include <inttypes.h>

static const char operators_sql[] =
    "SELECT operator, kernel, calls, time_us, time_share, 'links (estimate)' AS bound, command"
    " FROM (" OPERATORS_SQL ") WHERE run_id = ?1 ORDER BY time_us DESC, operator";

bool operators_read(const Evidence *evidence, Store *store, Table *operators, Diag *diag)
{
    if (!evidence->is_sequence)
        return true;
    if (!store_table(store, operators_sql, CELLS(integer_cell(evidence_total(evidence, "run_id"))),
                     operators, diag))
        return false;
    VEC_EACH (label, &evidence->labels)
        for (size_t row = 0; row < operators->rows.count; row++)
            if (text_equal(label->name, cell_text(table_field(operators, row, "operator"))))
                table_set(operators, row, "bound", text_cell(bound_names[operator_bound(label)]));
    return true;
}

bool operators_read_method(Store *store, int64_t run_id, Text *method, Diag *diag)
{
    Query counts =
        query_open(store,
                   "SELECT count(DISTINCT layer),"
                   " count(DISTINCT iif(basis = 'repeated', layer, NULL)),"
                   " count(iif(basis = 'estimate', 1, NULL)) FROM launches WHERE run_id = ?",
                   CELLS(integer_cell(run_id)), diag);
    while (query_next(&counts)) {
        const int64_t layers = cell_integer(query_cell(&counts, 0));
        const int64_t repeated = cell_integer(query_cell(&counts, 1));
        if (repeated)
            text_printf(method,
                        "%" PRId64 " of %" PRId64 " layers were simulated, and the rest repeat an "
                        "equal one; --all-layers simulates them all.",
                        layers - repeated, layers);
        else if (layers)
            text_printf(method, "Every layer was simulated.");
        if (cell_integer(query_cell(&counts, 2)))
            text_printf(method,
                        "%sOne rank was simulated, and the collectives' times are estimates.",
                        method->count ? "\n" : "");
    }
    return query_close(&counts);
}

void operators_print(FILE *out, const Table *operators, int indent, bool colour)
{
    enum { MAX_COMMANDS = 3 };
    Table shown = {0};
    for (size_t row = 0; row < operators->rows.count; row++) {
        table_add_row(&shown);
        VEC_EACH (column, &operators->columns)
            if (!text_equal(*column, "command"))
                table_set(&shown, row, *column, table_field(operators, row, *column));
    }
    table_print(out, &shown, indent, colour);
    table_free(&shown);

    fprintf(out,
            "\n%*sTo run a long operator by itself (`cubesim report --table operators` has them "
            "all):\n",
            indent, "");
    for (size_t row = 0, count = 0; row < operators->rows.count && count < MAX_COMMANDS; row++) {
        const char *command = cell_text(table_field(operators, row, "command"));
        if (*command)
            fprintf(out, "%*s%s\n", 2 * indent, "", command);
        count += *command != 0;
    }
}

#include "reports/compare/profile.h"

#include "base/encoding.h"
#include "reports/format/table.h"

#include <inttypes.h>

enum { SHOWN_TYPES = 7, SHOWN_SKIPS = 4, SHOWN_GAINS = 3, SHOWN_NOTES = 2, MAX_SHOWN_LETTERS = 72 };

#define OPERATORS " FROM profile_operators WHERE sweep_id = ?1"
#define COMPUTE OPERATORS " AND NOT is_communication"
#define REPLAYED OPERATORS " AND skip_reason IS NULL"
#define SHARE_OF(time) " " time " / (SELECT total(measured_us)" COMPUTE ")"

const char profile_totals_sql[] =
    "SELECT sum(calls) AS ops, sum(launches) AS launches, total(measured_us) AS device_us,"
    " total(measured_us) FILTER (WHERE NOT is_communication) AS compute_us,"
    " total(measured_us) FILTER (WHERE is_communication) AS communication_us,"
    " sum(calls) FILTER (WHERE skip_reason IS NULL) AS replayed_ops,"
    " total(measured_us) FILTER (WHERE skip_reason IS NULL) AS replayed_us,"
    " total(simulated_us) AS simulated_us,"
    " total(abs(simulated_us - measured_us)) AS missed_us,"
    " (SELECT value FROM sweep_cells WHERE sweep_id = ?1 AND position = 0 AND name = 'chip')"
    " AS chip,"
    " (SELECT value FROM sweep_cells WHERE sweep_id = ?1 AND position = 0 AND name = 'tiling')"
    " AS tiling,"
    " (SELECT value FROM sweep_cells WHERE sweep_id = ?1 AND position = 0 AND name = 'l2')"
    " AS l2" OPERATORS;

const char profile_types_sql[] = "SELECT type, sum(calls) AS ops," SHARE_OF(
    "total(measured_us)") " AS compute_share,"
                          " total(measured_us) AS measured_us, total(simulated_us) AS simulated_us,"
                          " total(simulated_us) / total(measured_us) - 1 AS relative_error" REPLAYED
                          " GROUP BY type ORDER BY 4 DESC, 1";

const char profile_skipped_sql[] = "SELECT type, sum(calls) AS ops," SHARE_OF(
    "total(measured_us)") " AS compute_share,"
                          " total(measured_us) AS measured_us, skip_reason AS reason" COMPUTE
                          " AND skip_reason IS NOT NULL GROUP BY type, reason ORDER BY 4 DESC, 1, "
                          "5";

// Of a gain, the schedule accounts for as much as `auto` also takes off the simulated time.
const char profile_gains_sql[] =
    "SELECT min(type) AS type, sum(calls) AS ops, total(measured_us) / sum(calls) AS measured_us,"
    " total(simulated_us) / sum(calls) AS simulated_us, total(auto_us) / sum(calls) AS auto_us,"
    " total(measured_us - auto_us) AS gain_us,"
    " max(0, min(total(measured_us - auto_us), total(simulated_us - auto_us))) AS by_schedule_us,"
    " command" REPLAYED " AND auto_us IS NOT NULL"
    " GROUP BY command HAVING gain_us > 0 ORDER BY by_schedule_us DESC, gain_us DESC, command";

const char profile_operators_sql[] =
    "SELECT first_line, first_name, type, shapes, calls, measured_us AS total_us,"
    " measured_us / calls AS measured_us, simulated_us / calls AS simulated_us,"
    " simulated_us / measured_us - 1 AS relative_error, note, command" REPLAYED
    " ORDER BY total_us DESC, first_line";

static const char notes_sql[] =
    "SELECT first_line, first_name, note, sum(calls) AS ops, max(measured_us)" REPLAYED
    " AND note IS NOT NULL GROUP BY note ORDER BY total(measured_us) DESC, note";

typedef struct {
    FILE *out;
    bool colour;
    Table totals, types, skipped, gains, notes;
} Summary;

static double total(const Summary *summary, const char *column)
{
    return cell_real(table_field(&summary->totals, 0, column));
}

static ShortText counted(const Summary *summary, const char *column, const char *one,
                         const char *many)
{
    const int64_t count = cell_integer(table_field(&summary->totals, 0, column));
    return short_printf("%s %s", count_text(count).text, count == 1 ? one : many);
}

static ShortText time_text(double time_us)
{
    return time_us < 1000 ? short_printf("%.2f us", time_us)
                          : short_printf("%.2f ms", time_us / 1000);
}

// Users' text may hold control characters, which would drive the terminal.
static ShortText one_line(const char *text)
{
    const size_t length = strcspn(text, "\n");
    const size_t kept =
        length <= MAX_SHOWN_LETTERS + 3 ? length : utf8_prefix_bytes(text, MAX_SHOWN_LETTERS);
    ShortText line = short_printf("%.*s%s", (int)kept, text, kept < length ? "..." : "");
    for (char *letter = line.text; *letter; letter++)
        *letter = (char)((unsigned char)*letter < ' ' ? ' ' : *letter);
    return line;
}

static void print_totals(const Summary *summary)
{
    const double replayed_us = total(summary, "replayed_us");
    const char *chip = cell_text(table_field(&summary->totals, 0, "chip")),
               *l2 = cell_text(table_field(&summary->totals, 0, "l2"));
    fprintf(summary->out, "Profile    %s: %s of compute, and %s of communication\n",
            counted(summary, "ops", "op", "ops").text, time_text(total(summary, "compute_us")).text,
            time_text(total(summary, "communication_us")).text);
    fprintf(summary->out, "Replayed   %s: %s, which is %s of compute and %s of device time\n",
            counted(summary, "replayed_ops", "op", "ops").text, time_text(replayed_us).text,
            percent_text(replayed_us / total(summary, "compute_us")).text,
            percent_text(replayed_us / total(summary, "device_us")).text);
    if (replayed_us > 0)
        fprintf(summary->out,
                "Simulated  %s: an error of %s in total, and %s operator by operator\n",
                time_text(total(summary, "simulated_us")).text,
                change_text(total(summary, "simulated_us") / replayed_us - 1).text,
                percent_text(total(summary, "missed_us") / replayed_us).text);
    fprintf(summary->out, "Method     %s on %s%s, tiling=%s, %s%s\n",
            counted(summary, "launches", "launch", "launches").text,
            *chip ? "the " : "the default chip", chip,
            cell_text(table_field(&summary->totals, 0, "tiling")),
            *l2 ? "each alone with L2 " : "L2 carried from op to op", l2);
}

// Prints the first rows of a table, and says how much of the compute time the rest have.
static void print_first(const Summary *summary, const char *title, const Table *table, size_t most)
{
    Table shown = {0};
    double rest = 0;
    const size_t count = table->rows.count <= most + 1 ? table->rows.count : most;
    for (size_t row = 0; row < count; row++) {
        table_add_row(&shown);
        VEC_EACH (column, &table->columns) {
            const Cell cell = table_field(table, row, *column);
            table_set(&shown, row, *column,
                      cell.kind == CELL_TEXT ? text_cell(one_line(cell.text).text) : cell);
        }
    }
    for (size_t row = count; row < table->rows.count; row++)
        rest += cell_real(table_field(table, row, "compute_share"));
    if (count) {
        fprintf(summary->out, "\n%s\n", title);
        table_print(summary->out, &shown, 2, summary->colour);
    }
    if (count < table->rows.count)
        fprintf(summary->out, "  and %zu more, with %s of compute\n", table->rows.count - count,
                percent_text(rest).text);
    table_free(&shown);
}

static void print_gains(const Summary *summary)
{
    const Table *gains = &summary->gains;
    fputs(gains->rows.count ? "\nMost to gain, where tiling=auto beats the measured time\n"
                            : "\nNone of the largest operators is faster with tiling=auto than it "
                              "was measured to be\n",
          summary->out);
    for (size_t row = 0; row < gains->rows.count && row < SHOWN_GAINS; row++)
        fprintf(summary->out,
                "  %s to %s from %s %s: each %.1f us measured, %.1f simulated, %.1f with auto\n    "
                "%s\n",
                time_text(cell_real(table_field(gains, row, "by_schedule_us"))).text,
                time_text(cell_real(table_field(gains, row, "gain_us"))).text,
                count_text(cell_integer(table_field(gains, row, "ops"))).text,
                one_line(cell_text(table_field(gains, row, "type"))).text,
                cell_real(table_field(gains, row, "measured_us")),
                cell_real(table_field(gains, row, "simulated_us")),
                cell_real(table_field(gains, row, "auto_us")),
                cell_text(table_field(gains, row, "command")));
    if (gains->rows.count)
        fputs("  The lower end is what auto takes off the simulated time. The rest may be our "
              "error.\n",
              summary->out);
}

static void print_notes(const Summary *summary)
{
    const Table *notes = &summary->notes;
    if (notes->rows.count)
        fputs("\nAssumed, where the profile does not say\n", summary->out);
    for (size_t row = 0; row < notes->rows.count && row < SHOWN_NOTES; row++)
        fprintf(summary->out, "  line %" PRId64 ", %s: %s\n",
                cell_integer(table_field(notes, row, "first_line")),
                one_line(cell_text(table_field(notes, row, "first_name"))).text,
                cell_text(table_field(notes, row, "note")));
    if (notes->rows.count > SHOWN_NOTES)
        fprintf(summary->out, "  and %zu more, which the CSV and the page have\n",
                notes->rows.count - SHOWN_NOTES);
}

bool profile_print(FILE *out, Store *store, int64_t sweep_id, bool colour, Diag *diag)
{
    Summary summary = {.out = out, .colour = colour};
    const struct {
        const char *sql;
        Table *table;
    } parts[] = {{profile_totals_sql, &summary.totals},
                 {profile_types_sql, &summary.types},
                 {profile_skipped_sql, &summary.skipped},
                 {profile_gains_sql, &summary.gains},
                 {notes_sql, &summary.notes}};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(parts); i++)
        ok = store_table(store, parts[i].sql, CELLS(integer_cell(sweep_id)), parts[i].table, diag);
    if (ok) {
        print_totals(&summary);
        print_first(&summary, "By op type", &summary.types, SHOWN_TYPES);
        print_first(&summary, "The largest that were skipped", &summary.skipped, SHOWN_SKIPS);
        print_gains(&summary);
        print_notes(&summary);
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        table_free(parts[i].table);
    return ok;
}

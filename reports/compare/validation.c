#include "reports/compare/validation.h"

#include "base/map.h"
#include "base/median.h"
#include "reports/format/table.h"

#include <assert.h>
#include <math.h>

// Two measurements of one kernel differ by a few percent, so closer pairs prove little.
static const double CLEAR_GAP = 0.15;

typedef VEC(IndexVec) Classes;

static const char *text_of(const Table *rows, size_t row, const char *column)
{
    return cell_text(table_field(rows, row, column));
}

static double real_of(const Table *rows, size_t row, const char *column)
{
    return cell_real(table_field(rows, row, column));
}

// The user's file need not have the columns that name rows and sort them into sets and groups.
static const char *tag_of(const Table *rows, size_t row, const char *column)
{
    return cell_text(table_get(rows, row, column));
}

static ShortText row_name(const Table *rows, size_t row)
{
    const char *name =
        *tag_of(rows, row, "id") ? tag_of(rows, row, "id") : tag_of(rows, row, "layer");
    return *name ? short_printf("%s", name) : short_printf("row %zu", row + 1);
}

// Sorts the rows that have an error by their text in `column`; an absent column gives one class.
static Classes classify(const Table *rows, const char *column)
{
    Classes classes = {0};
    Map index = {0};
    for (uint32_t row = 0; row < rows->rows.count; row++) {
        if (table_field(rows, row, "relative_error").kind == CELL_NULL)
            continue;
        const char *name = tag_of(rows, row, column);
        uint32_t *entry = map_entry(&index, name, strlen(name) + 1);
        if (*entry == NO_INDEX) {
            *entry = (uint32_t)classes.count;
            VEC_PUSH(&classes, (IndexVec){0});
        }
        assert(classes.items && *entry < classes.count);
        VEC_PUSH(&classes.items[*entry], row);
    }
    map_free(&index);
    return classes;
}

static void classes_free(Classes *classes)
{
    VEC_EACH (members, classes)
        VEC_FREE(members);
    VEC_FREE(classes);
}

static void add_set(const Table *rows, const IndexVec *members, const char *name, Table *sets)
{
    const size_t count = members->count;
    double *errors = MEM_NEW(double, count), sum = 0, signed_sum = 0;
    size_t worst = 0;
    for (size_t i = 0; i < count; i++) {
        const double error = real_of(rows, members->items[i], "relative_error");
        signed_sum += error;
        sum += errors[i] = fabs(error);
        worst = errors[i] > errors[worst] ? i : worst;
    }
    const double median = sort_for_median(errors, count);
    const size_t row = table_add_row(sets);
    table_set(sets, row, "set", text_cell(name));
    table_set(sets, row, "rows", integer_cell((int64_t)count));
    table_set(sets, row, "mean_error", real_cell(sum / (double)count));
    table_set(sets, row, "median_error", real_cell(median));
    table_set(sets, row, "worst_error", real_cell(errors[count - 1]));
    table_set(sets, row, "signed_error", real_cell(signed_sum / (double)count));
    table_set(sets, row, "worst_row", text_cell(row_name(rows, members->items[worst]).text));
    free(errors);
}

void validation_by_set(const Table *rows, Table *sets)
{
    Classes by_set = classify(rows, "set"), all = classify(rows, "");
    VEC_EACH (members, &by_set) {
        const char *name = tag_of(rows, members->items[0], "set");
        if (*name || by_set.count > 1)
            add_set(rows, members, *name ? name : "(no set)", sets);
    }
    VEC_EACH (members, &all)
        add_set(rows, members, "all", sets);
    classes_free(&by_set);
    classes_free(&all);
}

typedef struct {
    size_t row;
    double measured_us, simulated_us;
} Timed;

static void list_pair(const Table *rows, const Timed *faster, const Timed *slower, Table *pairs)
{
    const double simulated = slower->simulated_us / faster->simulated_us;
    const size_t row = table_add_row(pairs);
    table_set(pairs, row, "group", table_field(rows, faster->row, "group"));
    table_set(pairs, row, "faster", text_cell(row_name(rows, faster->row).text));
    table_set(pairs, row, "slower", text_cell(row_name(rows, slower->row).text));
    table_set(pairs, row, "measured_gap", real_cell(slower->measured_us / faster->measured_us - 1));
    table_set(pairs, row, "simulated_gap", real_cell(simulated - 1));
    table_set(pairs, row, "order",
              text_cell(simulated > 1   ? "right"
                        : simulated < 1 ? "wrong"
                                        : "tied"));
}

static void count_pair(const Timed *faster, const Timed *slower, PairCounts *counts)
{
    const bool is_right = slower->simulated_us > faster->simulated_us;
    const bool is_clear = slower->measured_us / faster->measured_us - 1 > CLEAR_GAP;
    counts->all++;
    counts->right += is_right;
    counts->clear += is_clear;
    counts->clear_right += is_right && is_clear;
}

static void pair_group(const Table *rows, const IndexVec *members, Table *pairs, PairCounts *counts)
{
    VEC(Timed) group = {0};
    VEC_EACH (row, members)
        VEC_PUSH(&group, (Timed){*row, real_of(rows, *row, "measured_us"),
                                 real_of(rows, *row, "simulated_us")});
    VEC_EACH (faster, &group) {
        VEC_EACH (slower, &group) {
            if (faster->measured_us >= slower->measured_us)
                continue;
            count_pair(faster, slower, counts);
            if (pairs->rows.count < MAX_LISTED_PAIRS)
                list_pair(rows, faster, slower, pairs);
        }
    }
    VEC_FREE(&group);
}

PairCounts validation_pairs(const Table *rows, Table *pairs)
{
    PairCounts counts = {0};
    Classes groups = classify(rows, "group");
    VEC_EACH (members, &groups)
        if (*tag_of(rows, members->items[0], "group"))
            pair_group(rows, members, pairs, &counts);
    classes_free(&groups);
    return counts;
}

// measured_X stands beside the metric X or aic_X, as "simulated / measured".
static void add_other_measurements(const Table *rows, size_t row, Table *shown)
{
    VEC_EACH (column, &rows->columns) {
        const char *name = text_after(*column, "measured_");
        const Cell measured = table_field(rows, row, *column);
        if (!name || measured.kind == CELL_NULL)
            continue;
        const ShortText metric =
            short_printf("%s%s", metric_find(name) == METRIC_COUNT ? "aic_" : "", name);
        if (metric_find(metric.text) != METRIC_COUNT)
            table_set(
                shown, row, short_printf("%s (measured)", name).text,
                text_cell(
                    short_printf("%s (%s)",
                                 figure_text(metric.text, table_field(rows, row, metric.text)).text,
                                 figure_text(metric.text, measured).text)
                        .text));
    }
}

static void print_rows(FILE *out, const Table *rows, bool colour)
{
    Table shown = {0};
    for (size_t row = 0; row < rows->rows.count; row++) {
        const Cell error = table_field(rows, row, "relative_error"),
                   measured = table_field(rows, row, "measured_us");
        table_add_row(&shown);
        table_set(&shown, row, "id", text_cell(row_name(rows, row).text));
        table_set(&shown, row, "simulated_us", table_field(rows, row, "simulated_us"));
        table_set(&shown, row, "measured_us",
                  measured.kind == CELL_NULL ? measured : real_cell(cell_real(measured)));
        if (table_get(rows, row, "measured_over").kind != CELL_NULL)
            table_set(&shown, row, "over", table_get(rows, row, "measured_over"));
        table_set(&shown, row, "relative_error", error);
        add_other_measurements(rows, row, &shown);
    }
    table_print(out, &shown, 2, colour);
    table_free(&shown);
}

static void print_failures(FILE *out, const Table *rows)
{
    size_t failed = 0;
    for (size_t row = 0; row < rows->rows.count; row++) {
        if (text_equal(text_of(rows, row, "status"), "ok"))
            continue;
        if (!failed++)
            fputs("\nNot simulated, and left out of the figures below\n", out);
        fprintf(out, "  %s: %s\n", row_name(rows, row).text, text_of(rows, row, "error"));
    }
}

static void print_pairs(FILE *out, const Table *rows, bool colour)
{
    Table pairs = {0};
    const PairCounts counts = validation_pairs(rows, &pairs);
    if (counts.all) {
        fprintf(out,
                "\nPairs of one group: %zu of %zu in the measured order; %zu of the %zu that "
                "differ by over %.0f%%\n",
                counts.right, counts.all, counts.clear_right, counts.clear, 100 * CLEAR_GAP);
        table_print(out, &pairs, 2, colour);
    }
    if (counts.all > pairs.rows.count)
        fprintf(out, "  and %zu more\n", counts.all - pairs.rows.count);
    table_free(&pairs);
}

static void print_tilings(FILE *out, const Table *rows)
{
    static const char *const tilings[][2] = {{"library", "the vendor library's schedule"},
                                             {"auto", "the fastest that cubesim finds"}};
    bool is_first = true;
    for (size_t i = 0; i < COUNT_OF(tilings); i++) {
        size_t count = 0;
        for (size_t row = 0; row < rows->rows.count; row++)
            count += text_equal(tag_of(rows, row, "tiling"), tilings[i][0]);
        if (count)
            fprintf(out, "%sTiling: %s, %s, in %zu of %zu rows\n", is_first ? "\n" : "",
                    tilings[i][0], tilings[i][1], count, rows->rows.count);
        is_first &= !count;
    }
}

void validation_print(FILE *out, const Table *rows, bool colour)
{
    print_rows(out, rows, colour);
    print_tilings(out, rows);
    print_failures(out, rows);
    print_pairs(out, rows, colour);
    Table sets = {0};
    validation_by_set(rows, &sets);
    if (sets.rows.count) {
        fputs("\nBy set: absolute errors, and the mean with its sign\n", out);
        table_print(out, &sets, 2, colour);
    }
    table_free(&sets);
}

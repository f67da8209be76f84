#include "tools/calibrate/report.h"

#include <inttypes.h>
#include <math.h>

// Two times that differ by less could be in either order on another day.
static const double clear_difference = 1.15;

// Accuracy has regressed if a family's mean error is above its ceiling. Lower a ceiling when the
// model improves.
static const struct {
    const char *name;
    Family family;
    double least_us, ceiling_percent;
} lines[] = {
    {"instr", FAMILY_INSTR, 0, 6.5},      {"bandwidth", FAMILY_BANDWIDTH, 0, 4},
    {"copy", FAMILY_COPY, 0, 13.5},       {"ladder", FAMILY_LADDER, 0, 9},
    {"matmul", FAMILY_MATMUL, 0, 12.8},   {"matmul, 50 us and more", FAMILY_MATMUL, 50, 9.2},
    {"vector", FAMILY_VECTOR, 0, 16.7},   {"attention", FAMILY_ATTENTION, 0, 15.6},
    {"mla_prolog", FAMILY_PROLOG, 0, 10},
};

typedef struct {
    int64_t counts[2]; // fitted, held out
    double sums[2], signed_sum, worst;
} Errors;

static void add_error(Errors *errors, const Measurement *measurement)
{
    double percent = 100 * relative_error(measurement);
    errors->counts[measurement->held_out]++;
    errors->sums[measurement->held_out] += fabs(percent);
    errors->signed_sum += percent;
    if (fabs(percent) > fabs(errors->worst))
        errors->worst = percent;
}

static int64_t row_count(const Errors *errors)
{
    return errors->counts[0] + errors->counts[1];
}

static double mean_error(const Errors *errors)
{
    return (errors->sums[0] + errors->sums[1]) / (double)row_count(errors);
}

static void print_heading(const char *name)
{
    printf("\n%-36s%15s%15s%8s%8s%8s\n", name, "fitted (rows)", "held out", "all", "bias", "worst");
}

static void print_errors(const char *name, const Errors *errors)
{
    printf("%-36s", name);
    for (size_t part = 0; part < 2; part++)
        if (errors->counts[part])
            printf("%8.1f%% (%3" PRId64 ")", errors->sums[part] / (double)errors->counts[part],
                   errors->counts[part]);
        else
            printf("%15s", "-");
    printf("%7.1f%%%+7.1f%%%+7.0f%%", mean_error(errors),
           errors->signed_sum / (double)row_count(errors), errors->worst);
}

void print_rows(const Measurements *all)
{
    printf("%-58s%11s%11s%8s  %s\n", "row (* held out)", "measured", "simulated", "error",
           "mac or vec, mte2: simulated/measured");
    VEC_EACH (measurement, &all->list) {
        printf("%c%-57s%11.2f%11.2f%+7.1f%%", measurement->held_out ? '*' : ' ', measurement->id,
               measurement->measured, measurement->simulated, 100 * relative_error(measurement));
        for (size_t i = 0; i < 2 && !measurement->repeats; i++) {
            printf("  %.2f", measurement->simulated_ratios[i]);
            if (measurement->measured_ratios[i] > 0)
                printf("/%.2f", measurement->measured_ratios[i]);
        }
        putchar('\n');
    }
}

static bool same_set(const Measurement *a, const Measurement *b)
{
    return a->family == b->family && text_equal(a->set, b->set);
}

void print_sets(const Measurements *all)
{
    print_heading("set");
    VEC_EACH (first, &all->list) {
        Errors errors = {0};
        VEC_EACH (measurement, &all->list) {
            if (!same_set(measurement, first))
                continue;
            if (measurement < first)
                break;
            add_error(&errors, measurement);
        }
        if (row_count(&errors)) {
            print_errors(short_printf("%s/%s", family_names[first->family], first->set).text,
                         &errors);
            puts(first->apart ? "  apart" : "");
        }
    }
}

static bool print_families(const Measurements *all)
{
    bool ok = true;
    print_heading("family");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        Errors errors = {0};
        VEC_EACH (measurement, &all->list)
            if (measurement->family == lines[i].family && !measurement->apart &&
                measurement->measured >= lines[i].least_us)
                add_error(&errors, measurement);
        if (!row_count(&errors))
            continue;
        print_errors(lines[i].name, &errors);
        if (mean_error(&errors) > lines[i].ceiling_percent) {
            printf("  OVER the ceiling of %.1f%%", lines[i].ceiling_percent);
            ok = false;
        }
        putchar('\n');
    }
    return ok;
}

static bool print_pairs(const Measurements *all)
{
    int64_t pairs = 0;
    int64_t right = 0;
    VEC_EACH (fast, &all->list)
        VEC_EACH (slow, &all->list) {
            if (!fast->group[0] || !text_equal(fast->group, slow->group) ||
                slow->measured <= fast->measured * clear_difference)
                continue;
            pairs++;
            if (fast->simulated < slow->simulated)
                right++;
            else
                printf("WRONG order: %s should beat %s\n", fast->id, slow->id);
        }
    printf("\n%" PRId64 " of %" PRId64 " clearly different pairs are in the right order; %" PRId64
           " rows have no program\n",
           right, pairs, all->skipped);
    return right == pairs;
}

bool print_verdict(const Measurements *all)
{
    bool within_ceilings = print_families(all);
    return print_pairs(all) && within_ceilings;
}

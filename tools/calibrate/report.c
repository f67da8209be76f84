#include "tools/calibrate/report.h"

#include "base/median.h"

#include <inttypes.h>
#include <math.h>

// A measured kernel shows what the chip can do, so a time far above it is a fault of ours.
static const double far_slower = 1.5;

// All of these are in percent.
typedef struct {
    VEC(double) magnitudes;
    int64_t held_out_count;
    double sum, signed_sum, held_out_sum, roofline_sum, worst;
} Errors;

static void add_error(Errors *errors, const Measurement *measurement)
{
    const double percent = 100 * relative_error(measurement);
    VEC_PUSH(&errors->magnitudes, fabs(percent));
    errors->sum += fabs(percent);
    errors->signed_sum += percent;
    errors->held_out_count += measurement->held_out;
    errors->held_out_sum += measurement->held_out ? fabs(percent) : 0;
    if (measurement->roofline_us > 0)
        errors->roofline_sum += 100 * fabs(measurement->roofline_us / measurement->measured - 1);
    if (fabs(percent) > fabs(errors->worst))
        errors->worst = percent;
}

static double mean_error(const Errors *errors)
{
    return errors->sum / (double)errors->magnitudes.count;
}

static void print_heading(const char *name)
{
    printf("\n%-40s%6s%8s%8s%8s%8s%8s%10s%10s\n", name, "rows", "mean", "median", "90th", "bias",
           "worst", "held out", "roofline");
}

static void print_mean(double sum, double count)
{
    if (sum > 0)
        printf("%9.1f%%", sum / count);
    else
        printf("%10s", "-");
}

static void print_errors(const char *name, Errors *errors)
{
    const size_t count = errors->magnitudes.count;
    const double median = sort_for_median(errors->magnitudes.items, count);
    const double ninetieth = errors->magnitudes.items[ceil_div(9 * (int64_t)count, 10) - 1];
    printf("%-40s%6zu%7.1f%%%7.1f%%%7.1f%%%+7.1f%%%+7.0f%%", name, count, mean_error(errors),
           median, ninetieth, errors->signed_sum / (double)count, errors->worst);
    print_mean(errors->held_out_sum, (double)errors->held_out_count);
    print_mean(errors->roofline_sum, (double)count);
}

void print_rows(const Measurements *all)
{
    printf("%-58s%11s%11s%8s  %s\n", "row (* held out)", "measured", "simulated", "error",
           "mac or vec, mte2: simulated/measured");
    VEC_EACH (measurement, &all->list) {
        printf("%c%-57s%11.2f%11.2f%+7.1f%%", measurement->held_out ? '*' : ' ', measurement->id,
               measurement->measured, measurement->simulated, 100 * relative_error(measurement));
        for (size_t i = 0; i < 2 && !measurement->repeats && !measurement->collective.ranks; i++) {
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
    print_heading("Sets");
    VEC_EACH (first, &all->list) {
        Errors errors = {0};
        VEC_EACH (measurement, &all->list) {
            if (!same_set(measurement, first))
                continue;
            if (measurement < first)
                break;
            add_error(&errors, measurement);
        }
        if (errors.magnitudes.count) {
            print_errors(short_printf("%s/%s", families[first->family].name, first->set).text,
                         &errors);
            puts(first->apart ? "  apart" : "");
        }
        VEC_FREE(&errors.magnitudes);
    }
}

static bool print_family(const Measurements *all, Family family, bool judged)
{
    Errors errors = {0};
    VEC_EACH (measurement, &all->list)
        if (measurement->family == family && !measurement->apart)
            add_error(&errors, measurement);
    if (!errors.magnitudes.count)
        return true;
    print_errors(families[family].name, &errors);
    const bool over = judged && mean_error(&errors) > families[family].ceiling_percent;
    if (over)
        printf("  OVER the ceiling of %.1f%%", families[family].ceiling_percent);
    putchar('\n');
    VEC_FREE(&errors.magnitudes);
    return !over;
}

static bool is_pair(const Measurement *fast, const Measurement *slow)
{
    const double gap_percent = families[fast->family].pair_gap_percent;
    return gap_percent > 0 && fast->family == slow->family && fast->group[0] &&
           text_equal(fast->group, slow->group) &&
           slow->measured > fast->measured * (1 + gap_percent / 100);
}

static bool print_pairs(const Measurements *all, Family family, bool judged)
{
    int64_t pairs = 0;
    int64_t right = 0;
    VEC_EACH (fast, &all->list)
        VEC_EACH (slow, &all->list) {
            if (fast->family != family || !is_pair(fast, slow))
                continue;
            pairs++;
            if (fast->simulated < slow->simulated)
                right++;
            else
                printf("wrong order: %s should beat %s\n", fast->id, slow->id);
        }
    if (!pairs)
        return true;
    const FamilyInfo *info = &families[family];
    const bool few = judged && 100 * (double)right < info->pairs_right_percent * (double)pairs;
    printf("%s: %" PRId64 " of %" PRId64 " pairs over %.0f%% apart are in the right order%s\n",
           info->name, right, pairs, info->pair_gap_percent, few ? ", which is TOO FEW" : "");
    return !few;
}

static void print_far_slower(const Measurements *all)
{
    VEC_EACH (measurement, &all->list)
        if (families[measurement->family].has_roofline &&
            measurement->simulated > far_slower * measurement->measured)
            printf("far slower: %s is simulated at %.2f times its measured time\n", measurement->id,
                   measurement->simulated / measurement->measured);
}

static bool has_basis(const Measurements *all, Basis basis)
{
    VEC_EACH (measurement, &all->list)
        if (families[measurement->family].basis == basis)
            return true;
    return false;
}

bool print_verdict(const Measurements *all, bool judged)
{
    bool ok = true;
    for (Basis basis = 0; basis < BASIS_COUNT; basis++) {
        if (has_basis(all, basis))
            print_heading(basis_headings[basis]);
        for (Family family = 0; family < FAMILY_COUNT; family++)
            if (families[family].basis == basis)
                ok = print_family(all, family, judged) && ok;
    }
    putchar('\n');
    for (Family family = 0; family < FAMILY_COUNT; family++)
        ok = print_pairs(all, family, judged) && ok;
    print_far_slower(all);
    printf("Library rows were compiled with tiling=%s; %" PRId64 " rows have no program.\n",
           all->tiling, all->skipped);
    return ok;
}

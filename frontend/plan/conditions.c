#include "frontend/plan/conditions.h"

#include "isa/cost/cost.h"

#include <math.h>

double start_price(const Chip *chip, Conditions conditions, int64_t cubes, int64_t vectors)
{
    if (conditions.is_dispatched || conditions.is_mixed)
        return 0;
    if (conditions.has_company) {
        cubes = cubes ? chip->cores[CORE_CUBE] : 0;
        vectors = vectors ? chip->cores[CORE_VECTOR] : 0;
    }
    return (double)chip_start_cycles(chip, cubes, vectors);
}

double dispatch_price(const Chip *chip, Conditions conditions, double tasks)
{
    if (!conditions.is_dispatched)
        return 0;
    const int64_t threads = clamp_i64(chip->cores[CORE_CUBE] / chip->runtime.cubes_per_thread, 1,
                                      chip->runtime.max_threads);
    const double task_ns =
        chip->runtime.poll_ns + chip->runtime.complete_ns + chip->runtime.schedule_ns;
    return tasks * (double)chip_ns_to_cycles(chip, task_ns) / (double)threads;
}

CodePrice code_price(const Chip *chip, Conditions conditions, CoreKind kind)
{
    enum { USUAL_ARGUMENTS = 3 };
    if (!conditions.is_dispatched)
        return (CodePrice){0};
    const double bytes = (double)chip->runtime.op_bytes[kind];
    const int64_t misses =
        chip->runtime.task_misses + USUAL_ARGUMENTS * chip->runtime.argument_misses;
    return (CodePrice){
        .op_cycles = bytes / chip->scalar.code_bytes_per_cycle,
        .fetch_cycles = bytes / (double)chip->icache.line_bytes * (double)chip->icache.miss_cycles,
        .cached_ops = (double)chip->icache.bytes[kind] / fmax(bytes, 1),
        .task_cycles = (double)(misses * chip->scalar.miss_cycles +
                                chip_ns_to_cycles(chip, chip->runtime.task_gap_ns)),
    };
}

double fetch_price(const CodePrice *code, double tasks, double ops)
{
    return code->fetch_cycles * (ops + (tasks - 1) * fmax(0, ops - code->cached_ops));
}

// L2 drops its oldest lines, so a second pass over a little more than it holds finds almost none.
double warm_share(const Chip *chip, Conditions conditions, double bytes)
{
    const double excess = bytes / (double)chip->l2_bytes - 1;
    return conditions.is_warm ? fmin(1, fmax(0, 1 - excess * (double)chip->l2.ways)) : 0;
}

double write_back_price(const Chip *chip, Conditions conditions, double bytes)
{
    const double evicted = conditions.is_warm ? 1 - warm_share(chip, conditions, bytes)
                                              : fmax(0, 1 - (double)chip->l2_bytes / bytes);
    return evicted / (chip_hbm_peak_bytes_per_cycle(chip) * chip->hbm.write_efficiency);
}

double miss_price(const Chip *chip, double hbm_load)
{
    const double load = fmin(hbm_load, 1);
    return (chip->hbm.latency_ns + chip->hbm.load_latency_ns * load * load) *
           (double)chip->clock_mhz / 1000;
}

double crowding_price(const Chip *chip, double l2_load)
{
    return (double)chip->l2.load_latency_cycles * fmin(l2_load * l2_load, 1);
}

// This is the norm of order 8, which needs only square roots and so is the same on every host.
double soft_max(double a, double b)
{
    const double longer = fmax(a, b);
    double ratio = longer > 0 ? fmin(a, b) / longer : 0;
    ratio *= ratio;
    ratio *= ratio;
    return longer * sqrt(sqrt(sqrt(1 + ratio * ratio)));
}

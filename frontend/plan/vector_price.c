// Tasks run in rounds, one to a core. Tiles pass through loads, the vector unit and stores, at the
// pace of the slowest stage, unless UB holds too few of them at once to hide the latencies.
#include "frontend/plan/vector_price.h"

#include "base/arith.h"
#include "isa/cost/cost.h"

#include <math.h>

// Left to itself, the compiler merges at most this many subgraphs. See lower/merge/vector_tasks.c.
enum { USUAL_MERGE = 8 };

// The busiest core has so many tasks and tiles, and so many cores are at work on average.
typedef struct {
    double tasks, tiles, cores;
    int64_t all_tasks;
} Busiest;

static Busiest share_out(const VectorProblem *problem, const TileCosts *costs, int64_t repeats,
                         int64_t merge)
{
    const int64_t cores = problem->cores;
    int64_t tasks = merge ? ceil_div(costs->subgraphs, merge) : costs->subgraphs;
    const Conditions conditions = problem->conditions;
    if (!merge && (conditions.is_dispatched ? conditions.has_company : costs->shared.load > 0))
        tasks = min_i64(tasks, round_up(ceil_div(tasks, USUAL_MERGE), cores));
    Busiest busiest = {.all_tasks = mul_saturating(tasks, repeats)};
    busiest.tasks = (double)ceil_div(busiest.all_tasks, cores);
    const double subgraphs = (double)costs->subgraphs * (double)repeats;
    const double most = merge ? busiest.tasks * (double)min_i64(merge, costs->subgraphs)
                              : ceil(subgraphs / (double)cores);
    busiest.tiles = most * (double)costs->tiles_per_subgraph;
    busiest.cores = fmax(1, subgraphs * costs->fullness / most);
    return busiest;
}

// A tile's stages take this long, when all the cores are at work.
typedef struct {
    double load, compute, store;
    double load_latency, store_latency;
    double on_hbm, on_l2; // All cores' tiles take up these for so long.
} Pace;

static Pace pace_of(const Chip *chip, const VectorProblem *problem, const TileCosts *costs,
                    const Busiest *busiest)
{
    const Stages *each = &costs->each, *shared = &costs->shared;
    const RouteCost *in = &chip->routes[ROUTE_GM_TO_UB], *out = &chip->routes[ROUTE_UB_TO_GM];
    const double all_bytes =
        (each->input_bytes + each->stored_bytes) * busiest->tiles * busiest->cores;
    const double cold_share = 1 - warm_share(chip, problem->conditions, all_bytes);
    const double sharing = busiest->tasks * (double)costs->tiles_per_subgraph / busiest->tiles;
    const double spilling = costs->spilled_bytes / chip_l2_bytes_per_cycle(chip);
    Pace pace = {
        .load = each->load + sharing * shared->load + costs->spilled_bytes / in->bytes_per_cycle,
        .compute = fmax(
            each->compute + sharing * shared->compute,
            each->issue + each->ops * code_price(chip, problem->conditions, CORE_VECTOR).op_cycles),
        .store = each->store + costs->spilled_bytes / out->bytes_per_cycle,
        .load_latency = (double)in->latency_cycles,
        .store_latency = (double)out->latency_cycles,
        .on_hbm = busiest->cores *
                  (cold_share * each->input_bytes / chip_hbm_bytes_per_cycle(chip) +
                   each->stored_bytes * write_back_price(chip, problem->conditions, all_bytes + 1)),
        .on_l2 = busiest->cores *
                 (each->load_l2 + each->store_l2 + sharing * shared->load_l2 + 2 * spilling),
    };
    if (each->input_bytes > 0) {
        const double idle = pace.load + each->input_windows * miss_price(chip, 0);
        const double hbm_load = pace.on_hbm / fmax(fmax(idle, pace.compute), pace.on_hbm);
        // HBM's latency follows its load with a delay, so a short run hardly sees it grow.
        const double seen =
            fmin(1, pace.on_hbm * busiest->tiles / (double)(4 * chip->hbm.load_period_cycles));
        const double miss_cycles =
            cold_share * miss_price(chip, hbm_load * seen) +
            crowding_price(chip, pace.on_l2 / fmax(fmax(pace.load, pace.compute),
                                                   fmax(pace.on_hbm, pace.on_l2)));
        pace.load = fmax(pace.load, each->input_windows * (pace.load_latency + miss_cycles));
        pace.load_latency += miss_cycles;
    }
    return pace;
}

// So many tiles can be under way on a core at once.
static double tiles_in_flight(const VectorProblem *problem, const TileCosts *costs,
                              const Busiest *busiest)
{
    const bool is_merged = busiest->tiles > busiest->tasks;
    if (costs->ub_share > 0.5)
        return is_merged || !problem->conditions.is_dispatched ? 1 + (1 - fmin(costs->ub_share, 1))
                                                               : 1;
    return is_merged ? fmin(3, 1 / costs->ub_share) : 2;
}

double vector_price(const Chip *chip, const VectorProblem *problem, const TileCosts *costs,
                    int64_t repeats, int64_t merge)
{
    const Busiest busiest = share_out(problem, costs, repeats, merge);
    const Pace pace = pace_of(chip, problem, costs, &busiest);
    const Stages *each = &costs->each;
    const int64_t cores = min_i64(busiest.all_tasks, problem->cores);

    // Cores that want the same lines take turns at them. Half the ops can be done meanwhile.
    const double turns =
        costs->shared.load > 0 ? (double)((cores - 1) * chip->l2.same_line_cycles) : 0;
    const double loading = soft_max(pace.load, fmax(pace.on_hbm, busiest.cores * each->load_l2));
    const double latencies = pace.load_latency + pace.store_latency;
    const double first = fmax(loading, turns - pace.compute / 2) + pace.compute +
                         soft_max(pace.store, busiest.cores * each->store_l2) + latencies;

    const double alone = pace.load + pace.compute + pace.store + latencies;
    const double on_core = soft_max(fmax(fmax(pace.load, pace.store), pace.compute),
                                    fmax(alone / tiles_in_flight(problem, costs, &busiest),
                                         turns * busiest.tasks / busiest.tiles));
    const double period = soft_max(on_core, soft_max(pace.on_hbm, pace.on_l2));
    // Where tasks do not overlap, each fills and drains its pipes.
    const double firsts = problem->conditions.is_dispatched ? busiest.tasks : 1;
    const CodePrice code = code_price(chip, problem->conditions, CORE_VECTOR);
    const double fetching =
        fetch_price(&code, busiest.tasks, each->ops * busiest.tiles / busiest.tasks);
    return start_price(chip, problem->conditions, 0, cores) +
           soft_max(firsts * (first + code.task_cycles) +
                        soft_max((busiest.tiles - firsts) * period, fetching),
                    dispatch_price(chip, problem->conditions, (double)busiest.all_tasks));
}

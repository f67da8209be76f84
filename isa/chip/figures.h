// A chip is its figures. Every hardware number comes from a chip file, and the table in figures.c
// says what each one means.
#pragma once

#include "base/arith.h"
#include "base/settings.h"
#include "isa/instr.h"

enum {
    CHIP_MAX_FIGURES = 224,
    CHIP_MAX_RETIRED = 8,
    CHIP_SOURCE_BYTES = 40,
    CHIP_MAX_L2_WAYS = 16,
};

typedef struct {
    double bytes_per_cycle;
    int64_t latency_cycles;      // A move ends this long after its last byte, with GM in L2.
    int64_t setup_cycles;        // A local route adds this to each move.
    int64_t min_cycles;          // A move to or from GM holds its pipe at least this long.
    double outstanding_requests; // So many requests to GM may be in flight.
} RouteCost;

// The vector operations of one class cost alike.
typedef enum {
    VECTOR_SIMPLE, // It covers arithmetic, casts and copies.
    VECTOR_DIVIDE,
    VECTOR_TRANSCENDENTAL,
    VECTOR_BLOCK_REDUCE,
    VECTOR_REPEAT_REDUCE,
    VECTOR_GATHER,
    VECTOR_TRANSPOSE,
    VECTOR_CLASS_COUNT
} VectorClass;

// A chip is plain data, and may be copied.
typedef struct {
    char name[64];
    int64_t clock_mhz;
    int64_t cores[CORE_KIND_COUNT];
    int64_t buffer_bytes[SPACE_COUNT]; // Each core has this much of a local space.
    int64_t flag_ids;                  // Each pair of pipes has so many, and at least 2.
    int64_t reserved_flag_ids;         // The last so many of them are not for kernels.
    int64_t hbm_bytes, l2_bytes;       // They follow from hbm.size_gib and l2.size_mib.

    int64_t queue_depth[PIPE_COUNT];
    int64_t issue_cycles;
    int64_t flag_cycles;
    int64_t barrier_cycles;
    int64_t cross_core_cycles;
    int64_t vectors_per_cube, counter_ids, counter_limit;

    // chip_start_cycles and chip_finish_cycles, in cost.h, combine these.
    struct {
        double start_ns, doubling_ns[CORE_KIND_COUNT], tiling_doubling_ns, mixed_ns, finish_ns;
    } launch;

    // These describe the AICPU task runtime. Convert them with chip_ns_to_cycles.
    struct {
        int64_t max_threads, cubes_per_thread;
        int64_t cached_control_flow, early_launch;
        double start_ns, stop_ns;
        double poll_ns;
        double finish_ns;
        double complete_ns;
        double resolve_ns;
        double schedule_ns, post_ns;
        double dispatch_ns;
        double first_task_ns;
        double task_gap_ns;
        double stitch_ns;
        double submit_ns, stitch_task_ns;
        double switch_ns;
        double read_back_ns;
        int64_t task_misses, argument_misses, tensor_misses; // They are of the data cache.
        int64_t op_bytes[CORE_KIND_COUNT], sync_bytes;       // They are of code.
    } runtime;

    int64_t macs_per_cycle[DTYPE_COUNT]; // One cube core does so many, or 0 of a dtype it lacks.
    struct {
        int64_t setup_cycles, latency_cycles, fixpipe_elements_per_cycle;
        int64_t max_extent, chaining_fractals, accumulate_cycles, control_cycles;
    } cube;

    struct {
        int64_t repeat_bytes, bank_groups, min_cycles, latency_cycles, reduce_latency_cycles;
        // One repeat takes this long.
        double cycles_16bit[VECTOR_CLASS_COUNT], cycles_32bit[VECTOR_CLASS_COUNT];
    } vector;

    struct {
        int64_t sort_cycles, merge_cycles, compact_cycles;
        double merge_record_cycles;
        int64_t latency_cycles, compact_latency_cycles;
    } sort;

    struct {
        int64_t ub_load_cycles, gm_load_cycles, store_cycles, step_cycles;
        // GM is read through a data cache.
        int64_t cache_bytes, cache_line_bytes, cache_ways, miss_cycles;
        double code_bytes_per_cycle;
    } scalar;

    struct {
        int64_t bytes[CORE_KIND_COUNT], line_bytes, miss_cycles;
    } icache;

    RouteCost routes[ROUTE_COUNT];

    // These say how a core's moves to and from GM become requests.
    struct {
        int64_t chunk_requests, min_request_bytes, joined_row_bytes, same_unit_cycles;
        int64_t aligned_bytes, nz_aligned_bytes;
        double nz_split_cycles;
    } dma;

    struct {
        int64_t line_bytes, ways, same_line_cycles, short_write_cycles, interleave_bytes,
            min_turn_bytes, load_latency_cycles;
        double size_mib, gb_per_s, efficiency, atomic_add_turns, same_slice_cycles;
    } l2;

    struct {
        double size_gib, gb_per_s, read_efficiency, write_efficiency, latency_ns, load_latency_ns;
        int64_t load_period_cycles, jump_bytes;
    } hbm;

    // These price the collectives among several chips.
    struct {
        int64_t host_ranks;
        double pair_gb_per_s, port_gb_per_s, network_gb_per_s;
        double step_ns, short_efficiency, bulk_start_ns;
        double all_to_all_ns, all_to_all_efficiency;
    } links;

    // Figures that nothing uses keep their values here, since a released kernel may read them.
    union {
        int64_t whole;
        double real;
    } retired[CHIP_MAX_RETIRED];

    char sources[CHIP_MAX_FIGURES][CHIP_SOURCE_BYTES]; // Each figure has one, at its index.
} Chip;

typedef struct {
    const char *name; // It is spelled SECTION.KEY.
    const char *description;
    const char *source; // It is a citation, "fitted", "assumed", "overridden" or "default".
    double value;       // It is in the unit that the name gives.
    bool is_integer;
    bool has_default, is_default; // Files that are older than the figure take its default.
    bool is_retired;              // It loads, has no effect, and is left out of what is printed.
    ShortText text;               // It reads back as exactly `value`.
} ChipFigure;

size_t chip_figure_count(void);
const char *chip_figure_name(size_t index);
ChipFigure chip_figure(const Chip *chip, size_t index);

// Returns NO_INDEX if no figure has this SECTION.KEY name.
uint32_t chip_find_figure(const char *name);

double figure_value(const Chip *chip, size_t index);

// Returns false if the figure has no default.
bool figure_take_default(Chip *chip, size_t index);

// Sets the figure from the setting's text, if that is a number in its range.
bool figure_read(Chip *chip, size_t index, const Setting *setting, Diag *diag);

static inline int64_t chip_ns_to_cycles(const Chip *chip, double ns)
{
    return (int64_t)(ns * (double)chip->clock_mhz / 1000 + 0.5);
}

static inline double chip_cycles_to_us(const Chip *chip, int64_t cycles)
{
    return (double)cycles / (double)chip->clock_mhz;
}

// A chip is its figures. Every hardware number comes from a chip file, and the table in figures.c
// says what each one means.
#pragma once

#include "base/arith.h"
#include "base/settings.h"
#include "isa/instr.h"

enum {
    CHIP_MAX_FIGURES = 192,
    CHIP_MAX_RETIRED = 8,
    CHIP_SOURCE_BYTES = 40,
    CHIP_MAX_L2_WAYS = 16,
};

typedef struct {
    double bytes_per_cycle;
    int64_t latency_cycles;      // from a move's last byte to its end, with GM in L2
    int64_t setup_cycles;        // local routes: added to each move
    int64_t min_cycles;          // GM routes: the least for which a move holds its pipe
    double outstanding_requests; // GM routes: how many may be in flight
} RouteCost;

// Vector operations that cost alike.
typedef enum {
    VECTOR_SIMPLE, // arithmetic, casts, copies
    VECTOR_DIVIDE,
    VECTOR_TRANSCENDENTAL,
    VECTOR_BLOCK_REDUCE,
    VECTOR_REPEAT_REDUCE,
    VECTOR_GATHER,
    VECTOR_TRANSPOSE,
    VECTOR_CLASS_COUNT
} VectorClass;

// Plain data: it may be copied.
typedef struct {
    char name[64];
    int64_t clock_mhz;
    int64_t cores[CORE_KIND_COUNT];
    int64_t buffer_bytes[SPACE_COUNT]; // of the local spaces, per core
    int64_t flag_ids;                  // per pair of pipes; at least 2
    int64_t hbm_bytes, l2_bytes;       // hbm.size_gib and l2.size_mib

    int64_t queue_depth[PIPE_COUNT]; // instructions issued and not yet started; at least 1
    int64_t issue_cycles;            // of the scalar unit, for each instruction
    int64_t flag_cycles;             // from a set_flag firing to its wait_flag passing
    int64_t barrier_cycles;          // from a pipe draining to its next instruction starting
    int64_t cross_core_cycles;       // from a task's end or signal to a waiter on another core

    // See chip_start_cycles and chip_finish_cycles in cost.h.
    struct {
        double start_ns, doubling_ns[CORE_KIND_COUNT], mixed_ns, finish_ns;
    } launch;

    // The AICPU task runtime. Convert with chip_ns_to_cycles.
    struct {
        int64_t max_threads, cubes_per_thread; // min(max_threads, cube cores / cubes_per_thread up)
        int64_t affinity_keeps_slots;
        double poll_ns;       // a thread reads one core's status
        double finish_ns;     // a core's end takes this long to show there
        double complete_ns;   // a thread retires one task
        double resolve_ns;    // and releases its successors
        double schedule_ns;   // a thread picks one task and posts it
        double dispatch_ns;   // from the post to an idle core starting it
        double first_task_ns; // the same, for a core's first task
        double task_gap_ns;   // from a task's end to the pending one's start
        double stitch_ns;     // the control CPU builds one window
        double submit_ns;     // and each instance in it adds this
    } runtime;

    int64_t macs_per_cycle[DTYPE_COUNT]; // of one cube core; 0 where it has none
    struct {
        int64_t setup_cycles, latency_cycles, fixpipe_elements_per_cycle;
        int64_t max_extent, chaining_fractals;
    } cube;

    struct {
        int64_t repeat_bytes, bank_groups, min_cycles, latency_cycles, reduce_latency_cycles;
        double cycles_16bit[VECTOR_CLASS_COUNT], cycles_32bit[VECTOR_CLASS_COUNT]; // per repeat
    } vector;

    RouteCost routes[ROUTE_COUNT];

    // How a core's moves to and from GM become requests.
    struct {
        int64_t chunk_requests, min_request_bytes;
    } dma;

    struct {
        int64_t line_bytes, ways, same_line_cycles;
        double size_mib, gb_per_s, efficiency, atomic_add_turns;
    } l2;

    struct {
        double size_gib, gb_per_s, read_efficiency, write_efficiency, latency_ns, load_latency_ns;
        int64_t load_period_cycles, jump_bytes;
    } hbm;

    // Figures that nothing uses keep their values here, since a released kernel may read them.
    union {
        int64_t whole;
        double real;
    } retired[CHIP_MAX_RETIRED];

    char sources[CHIP_MAX_FIGURES][CHIP_SOURCE_BYTES]; // by figure index
} Chip;

typedef struct {
    const char *name; // SECTION.KEY
    const char *description;
    const char *source; // a citation, "fitted", "assumed", "overridden" or "default"
    double value;       // in the unit that the name gives
    bool is_integer;
    bool has_default, is_default; // files that are older than the figure take its default
    bool is_retired;              // it loads, has no effect, and is left out of what is printed
    ShortText text;               // reads back as exactly `value`
} ChipFigure;

size_t chip_figure_count(void);
const char *chip_figure_name(size_t index);
ChipFigure chip_figure(const Chip *chip, size_t index);

// NO_INDEX if no figure has this SECTION.KEY name.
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

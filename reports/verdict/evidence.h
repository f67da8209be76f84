// The figures of a stored run from which its verdict is drawn.
#pragma once

#include "base/settings.h"
#include "base/tensor/tensor.h"
#include "reports/verdict/causes.h"
#include "traces/store.h"

typedef enum { UNIT_CUBE, UNIT_VECTOR, UNIT_KINDS } CoreUnit;

extern const char *const core_unit_names[UNIT_KINDS];

// A verdict needs these figures of the chip.
typedef enum {
    CHIP_UB_KIB,
    CHIP_L2_LINE_BYTES,
    CHIP_HBM_READ_EFFICIENCY,
    CHIP_HBM_WRITE_EFFICIENCY,
    CHIP_ISSUE_CYCLES,
    CHIP_CUBE_DOUBLING_NS,
    CHIP_VECTOR_DOUBLING_NS,
    CHIP_STITCH_NS,
    CHIP_COMPLETE_NS,
    CHIP_RESOLVE_NS,
    CHIP_SCHEDULE_NS,
    CHIP_MAX_THREADS,
    // Runs of a store of version 1 lack these, which then read as 0.
    CHIP_CUBE_ICACHE_KIB,
    CHIP_VECTOR_ICACHE_KIB,
    CHIP_CUBE_OP_BYTES,
    CHIP_VECTOR_OP_BYTES,
    CHIP_FACT_COUNT
} ChipFact;

typedef struct {
    size_t row; // This is its row of Evidence.label_rows.
    const char *name;
    int64_t spent[SPENT_COUNT];       // This is its part of the critical path.
    int64_t pipe_cycles[PIPE_GROUPS]; // Of that, these lie in its pipes, waits for memory included.
    int64_t task_cycles;              // They add up to this.

    // These describe the kind of core on which it takes longer.
    CoreUnit unit;
    int64_t tiles, tasks, cores_used, cores;
    int64_t running_cycles; // Its tasks there add up to this.
    int64_t work_cycles;    // Its instructions there would add up to this on an idle chip.

    // It would take this long with the chip to itself, if all cores, or only HBM, held it up.
    int64_t even_cycles[UNIT_KINDS], hbm_cycles;
    int64_t start_cycle, end_cycle;

    // `task_cycles` falls into three parts.
    int64_t uneven_cycles; // Spreading its tasks evenly over all cores would save these.
    int64_t serial_cycles; // Overlapping a core's pipes would then save these.
    int64_t floor_cycles;  // These are left.
    Bound floor_bound;
} LabelEvidence;

typedef struct {
    int64_t cycles;
    int64_t spent[SPENT_COUNT];
    int64_t cores[UNIT_KINDS];
    int64_t vector_work_cycles; // It is summed over all vector units.
    int64_t window_wait_cycles; // A core waits this long for stitch windows after the first.
    double hbm_bytes_per_cycle;
    double chip[CHIP_FACT_COUNT];
    bool is_sequence;  // Its labels are operators, which never run side by side.
    Settings settings; // They are as resolved.
    Table totals, label_rows, tensors;
    Table controls; // Only a PyPTO kernel has any.
    VEC(LabelEvidence) labels;
} Evidence;

// Call evidence_free whether or not it succeeds.
bool evidence_read(Store *store, int64_t run_id, Evidence *evidence, Diag *diag);
void evidence_free(Evidence *evidence);

int64_t chip_count(const Evidence *evidence, ChipFact fact);
int64_t chip_ns_in_cycles(const Evidence *evidence, ChipFact fact);

// The column must exist. A null reads as 0 or "".
int64_t evidence_total(const Evidence *evidence, const char *column);
int64_t label_figure(const Evidence *evidence, const LabelEvidence *label, const char *column);
const char *label_text(const Evidence *evidence, const LabelEvidence *label, const char *column);
int64_t tensor_figure(const Evidence *evidence, size_t row, const char *column);
const char *tensor_text(const Evidence *evidence, size_t row, const char *column);

// Reads a column that holds a tile. A null has rank 0.
Shape label_tile(const Evidence *evidence, const LabelEvidence *label, const char *column);

// Returns an option in effect under the label, or 0.
int64_t label_option(const Evidence *evidence, const LabelEvidence *label, const char *name);

// Returns 'NAME', or "the kernel" for unlabelled work.
ShortText label_title(const LabelEvidence *label);

bool evidence_is_static(const Evidence *evidence);

// Its advice is edits of its calls, and must keep to what PyPTO can express.
bool evidence_is_pypto(const Evidence *evidence);

// Settings can change a compiled program, but neither a hand schedule nor a .casm file.
bool evidence_is_compiled(const Evidence *evidence);

// Tells whether the limit on their size ended stitch windows, and not only submit().
bool evidence_windows_are_full(const Evidence *evidence);

// Starting this many cores adds so much to a static launch.
int64_t launch_cycles_for(const Evidence *evidence, CoreUnit unit, int64_t cores);

// HBM needs this long for so much traffic.
int64_t hbm_cycles_for(const Evidence *evidence, int64_t read_bytes, int64_t write_bytes);

// Spells the cycles as a percentage of the run.
ShortText share_text(const Evidence *evidence, int64_t cycles);

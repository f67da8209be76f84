// The figures of a stored run from which its verdict is drawn.
#pragma once

#include "base/settings.h"
#include "reports/verdict/verdict.h"

typedef enum { UNIT_CUBE, UNIT_VECTOR, UNIT_KINDS } CoreUnit;

extern const char *const core_unit_names[UNIT_KINDS];

// The figures of the chip that a verdict needs.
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
    CHIP_FACT_COUNT
} ChipFact;

// The pipes, as a verdict groups them: the first few of Spent.
enum { PIPE_GROUPS = SPENT_STORES + 1 };

typedef struct {
    size_t row; // in Evidence.label_rows
    const char *name;
    int64_t spent[SPENT_COUNT]; // its part of the critical path
    int64_t
        pipe_cycles[PIPE_GROUPS]; // the same inside tasks, with memory waits left to their pipes
    int64_t task_cycles;          // the sum of those

    // Of the kind of core on which it takes longer.
    CoreUnit unit;
    int64_t tiles, tasks, cores_used, cores;
    int64_t running_cycles; // of all its tasks there
    int64_t work_cycles;    // of all its instructions there, on an otherwise idle chip

    // What it would take if it had the chip to itself and all cores, or only HBM, held it up.
    int64_t even_cycles[UNIT_KINDS], hbm_cycles;
    int64_t start_cycle, end_cycle;

    // `task_cycles` in three parts.
    int64_t uneven_cycles; // that spreading its tasks evenly over all cores would save
    int64_t serial_cycles; // that overlapping a core's pipes would save then
    int64_t floor_cycles;  // the rest
    Bound floor_bound;
} LabelEvidence;

typedef struct {
    int64_t cycles;
    int64_t spent[SPENT_COUNT];
    int64_t cores[UNIT_KINDS];
    int64_t vector_work_cycles; // of all vector units together
    int64_t window_wait_cycles; // a core's mean wait for stitch windows after the first
    double hbm_bytes_per_cycle;
    double chip[CHIP_FACT_COUNT];
    Settings settings; // as resolved
    Table totals, label_rows, tensors;
    VEC(LabelEvidence) labels;
} Evidence;

// Call evidence_free whether or not it succeeds.
bool evidence_read(Store *store, int64_t run_id, Evidence *evidence, Diag *diag);
void evidence_free(Evidence *evidence);

int64_t chip_count(const Evidence *evidence, ChipFact fact);
int64_t chip_ns_in_cycles(const Evidence *evidence, ChipFact fact);

// 0 where it is null.
int64_t evidence_total(const Evidence *evidence, const char *column);
int64_t label_figure(const Evidence *evidence, const LabelEvidence *label, const char *column);
const char *label_text(const Evidence *evidence, const LabelEvidence *label, const char *column);
int64_t tensor_figure(const Evidence *evidence, size_t row, const char *column);
const char *tensor_text(const Evidence *evidence, size_t row, const char *column);

// An option in effect under the label, or 0.
int64_t label_option(const Evidence *evidence, const LabelEvidence *label, const char *name);

// 'NAME', or "the kernel" for unlabelled work.
ShortText label_title(const LabelEvidence *label);

bool evidence_is_static(const Evidence *evidence);

// Whether settings can change its program: it is neither a hand schedule nor a .casm file.
bool evidence_is_compiled(const Evidence *evidence);

// Whether the limit on their size ended stitch windows, and not only submit().
bool evidence_windows_are_full(const Evidence *evidence);

// What starting this many cores adds to a static launch.
int64_t launch_cycles_for(const Evidence *evidence, CoreUnit unit, int64_t cores);

// The time that HBM needs for this much traffic.
int64_t hbm_cycles_for(const Evidence *evidence, int64_t read_bytes, int64_t write_bytes);

// As a percentage of the run.
ShortText share_text(const Evidence *evidence, int64_t cycles);

Sentence sentence_printf(const char *format, ...) PRINTF_LIKE(1, 2);

// Storing a run.
#pragma once

#include "sim/result.h"
#include "traces/metrics.h"
#include "traces/store.h"

typedef struct {
    const char *name, *text;
} SourceRecord;

typedef VEC(SourceRecord) SourceRecords;

// An input that came from a file, or shaped the program, or both.
typedef struct {
    const char *tensor;
    const char *path, *hash; // or NULL
    const void *contents;    // row-major, or NULL
    size_t size_bytes;
} InputRecord;

typedef VEC(InputRecord) InputRecords;

// Contents of this size or more that came from no file lie in a store once, under their hash.
enum { SHARED_CONTENTS_BYTES = 1024 };

typedef struct {
    const char *tensor;
    const char *golden; // the expected file; NULL for the naive evaluator
    bool is_probe, passed;
    double max_error;
    const char *detail;
    const char *location; // of the wrong elements, and the lines that wrote them; NULL if it passed
} CheckRecord;

typedef VEC(CheckRecord) CheckRecords;

// This is all that decides a run's result.
typedef struct {
    const char *version, *build;
    const Settings *resolved;
    const Chip *chip;
    const SourceRecords *sources; // the kernel first
    const InputRecords *inputs;
} RunOrigin;

// Returns the hash in hexadecimal.
ShortText content_hash(const void *bytes, size_t size_bytes);

// Hashes the chip's figures and, if asked, where each came from.
ShortText chip_key(const Chip *chip, bool with_sources);

// Hashes the origin. The order of the settings does not count, nor does the folder of the inputs.
ShortText origin_key(const RunOrigin *origin);

// What the compiler knows of a label, beyond what the program holds. Each array is by kind of core.
typedef struct {
    int64_t tiles[CORE_KIND_COUNT];          // Its tasks were merged from this many.
    ShortText quicker_tile[CORE_KIND_COUNT]; // The planner suggests this tile, unless it is empty,
    double quicker_saving[CORE_KIND_COUNT];  // and expects it to save this share of the time.
    bool is_planned[CORE_KIND_COUNT];        // The planner chose both its tile and its merging.
    int64_t like_tiles[CORE_KIND_COUNT];     // An instance has so many that could share a task.

    // The rest describe its ops as the kernel wrote them. Each text is empty if there is none.
    ShortText first_op;          // FILE:LINE
    int64_t least_vector_cycles; // No schedule needs less of the vector units, all together.
    int64_t column_ops;          // These take a value with one element in each row.
    int64_t instances;           // It has ops in so many.
    // Of the loops that it lies in, this has the most instances in a row.
    ShortText loop;
    int64_t loop_instances, loop_unroll;
    // These writes copy an argument of the kernel into workspace, unchanged.
    int64_t copies, copied_bytes;
    ShortText first_copy, copied_tensor;
} LabelRecord;

// A row of the table `controls`.
typedef struct {
    const char *family, *place, *label;
    Site site;
    ShortText vec_tile;
    bool splits_k;
} ControlRecord;

typedef VEC(ControlRecord) ControlRecords;

// A row of the table `operators`. An operator that is never timed has no `kernel`, and no row.
typedef struct {
    const char *kernel, *command;
    int64_t ranks, message_bytes; // Only a collective has these, and it has no command.
} OperatorRecord;

// A row of the table `launches`.
typedef struct {
    uint32_t op, layer; // These are a label's index, and a layer's number or NO_INDEX.
    bool is_repeated;
    int64_t start_cycle, cycles, macs;
    Traffic traffic;
} LaunchRecord;

typedef VEC(LaunchRecord) LaunchRecords;

// It borrows everything that it points to.
typedef struct {
    const RunOrigin *origin;
    const char *key, *command;
    const Settings *given;
    bool has_values, has_tasks, has_timeline;
    const CheckRecord *checks;
    size_t check_count;
    const char *const *warnings;
    size_t warning_count;
    ControlRecords controls;
    const OperatorRecord *operators; // by label; NULL unless the run is a sequence
    LaunchRecords launches;
    const Metrics *metrics;
    const Program *program;
    const LabelRecord *labels; // by label; NULL for a program that was not compiled
    const SimResult *result;   // NULL for a run that failed,
    const char *error;         // which has this instead
} RunRecord;

// Stores all of it or none.
bool store_add_run(Store *store, const RunRecord *record, int64_t *run_id, Diag *diag);

// The memory system keeps these counters.
#pragma once

#include "base/vec.h"

typedef struct {
    int64_t read_bytes, write_bytes; // The instructions asked for these.
    int64_t request_bytes;           // These are the same, rounded up to whole requests.
    int64_t bursts; // These are contiguous runs, so useful bytes / bursts is the typical row.

    // These are parts of read_bytes and write_bytes.
    int64_t indexed_rows, indexed_bytes; // Indexed moves transferred these.
    int64_t scalar_bytes;                // The scalar unit's data cache did, in whole lines.

    // l2_hit_rate is l2_hit_bytes / l2_read_bytes; reads that bypass L2 are in neither.
    int64_t l2_read_bytes, l2_hit_bytes;
    // These count reads of lines that another task wrote last; those that bypass L2 count as
    // misses.
    int64_t handoff_bytes, handoff_hit_bytes;

    // A write-back belongs to the evicted line's tensor, and to the label and core that evicted it.
    // A prefetch belongs to its tensor alone.
    int64_t hbm_read_bytes, hbm_write_bytes;
    // They are parts of hbm_write_bytes and hbm_read_bytes.
    int64_t writeback_bytes, prefetch_bytes;

    // These bytes of inputs, in-place tensors and constants were read for the first time.
    // hbm_amplification is hbm_read_bytes over these.
    int64_t distinct_input_bytes;
} Traffic;

void traffic_add(Traffic *sum, const Traffic *part);

// Handoffs are sorted by the bytes that passed through L2 between the write and the read. Bucket 0
// is under HANDOFF_FIRST_BUCKET_BYTES, each later one ends twice as far, and the last has no end.
enum { HANDOFF_BUCKETS = 16, HANDOFF_FIRST_BUCKET_BYTES = 64 * 1024 };

typedef struct {
    int64_t bytes, hit_bytes;
} HandoffBucket;

enum { MAX_SAMPLES = 1024 };

typedef struct {
    int64_t read_bytes, write_bytes;
} HbmSample;

typedef struct {
    Traffic total;
    VEC(Traffic) by_tensor, by_label;
    VEC(Traffic) by_core;              // The cube cores come first.
    int64_t inherited_writeback_bytes; // The total has these, and no tensor does.
    HandoffBucket handoffs[HANDOFF_BUCKETS];

    // Sample i covers `sample_cycles` from i * sample_cycles on. There are at most MAX_SAMPLES.
    VEC(HbmSample) hbm_samples;
    int64_t sample_cycles;
} MemoryStats;

void memory_stats_free(MemoryStats *stats);

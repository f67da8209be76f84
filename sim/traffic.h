// What the memory system counts.
#pragma once

#include "base/vec.h"

typedef struct {
    int64_t read_bytes, write_bytes; // what instructions asked for
    int64_t request_bytes;           // the same, rounded up to whole requests
    int64_t bursts;                  // contiguous runs: useful bytes / bursts is the typical row

    // l2_hit_rate is l2_hit_bytes / l2_read_bytes; reads that bypass L2 are in neither.
    int64_t l2_read_bytes, l2_hit_bytes;
    // Reads of lines that another task wrote last; those that bypass L2 count as misses.
    int64_t handoff_bytes, handoff_hit_bytes;

    // A write-back belongs to the evicted line's tensor, and to the label and core that evicted it.
    // A prefetch belongs to its tensor alone.
    int64_t hbm_read_bytes, hbm_write_bytes;
    int64_t writeback_bytes, prefetch_bytes; // parts of hbm_write_bytes and hbm_read_bytes

    // Bytes of inputs, in-place tensors and constants that were read for the first time:
    // hbm_amplification is hbm_read_bytes over these.
    int64_t distinct_input_bytes;
} Traffic;

void traffic_add(Traffic *sum, const Traffic *part);

// Handoffs by the bytes that passed through L2 between the write and the read. Bucket 0 is under
// HANDOFF_FIRST_BUCKET_BYTES, each later one ends twice as far, and the last has no end.
enum { HANDOFF_BUCKETS = 16, HANDOFF_FIRST_BUCKET_BYTES = 64 * 1024 };

typedef struct {
    int64_t bytes, hit_bytes;
} HandoffBucket;

typedef struct {
    int64_t read_bytes, write_bytes;
} HbmSample;

typedef struct {
    Traffic total;
    VEC(Traffic) by_tensor, by_label;
    VEC(Traffic) by_core;              // cube cores, then vector cores
    int64_t inherited_writeback_bytes; // The total has these, and no tensor does.
    HandoffBucket handoffs[HANDOFF_BUCKETS];

    // Sample i covers `sample_cycles` from i * sample_cycles on. There are at most 1024.
    VEC(HbmSample) hbm_samples;
    int64_t sample_cycles;
} MemoryStats;

void memory_stats_free(MemoryStats *stats);

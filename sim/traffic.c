#include "sim/traffic.h"

void traffic_add(Traffic *sum, const Traffic *part)
{
    sum->read_bytes += part->read_bytes;
    sum->write_bytes += part->write_bytes;
    sum->request_bytes += part->request_bytes;
    sum->bursts += part->bursts;
    sum->indexed_rows += part->indexed_rows;
    sum->indexed_bytes += part->indexed_bytes;
    sum->scalar_bytes += part->scalar_bytes;
    sum->l2_read_bytes += part->l2_read_bytes;
    sum->l2_hit_bytes += part->l2_hit_bytes;
    sum->handoff_bytes += part->handoff_bytes;
    sum->handoff_hit_bytes += part->handoff_hit_bytes;
    sum->hbm_read_bytes += part->hbm_read_bytes;
    sum->hbm_write_bytes += part->hbm_write_bytes;
    sum->writeback_bytes += part->writeback_bytes;
    sum->prefetch_bytes += part->prefetch_bytes;
    sum->distinct_input_bytes += part->distinct_input_bytes;
}

void memory_stats_free(MemoryStats *stats)
{
    VEC_FREE(&stats->by_tensor);
    VEC_FREE(&stats->by_label);
    VEC_FREE(&stats->by_core);
    VEC_FREE(&stats->hbm_samples);
}

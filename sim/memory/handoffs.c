#include "sim/memory/handoffs.h"

enum {
    TRAFFIC_SHIFT = 12, // A writer's record counts traffic in units of 4 KiB.
    MAX_UNFILED = 64 * 1024,
};

Handoffs handoffs_new(void)
{
    return (Handoffs){.writers = line_table_new()};
}

void handoffs_free(Handoffs *handoffs)
{
    line_table_free(&handoffs->writers);
    VEC_FREE(&handoffs->unfiled);
}

void handoffs_begin_launch(Handoffs *handoffs, int64_t end_line)
{
    handoffs->l2_traffic_bytes = 0;
    handoffs->unfiled.count = 0;
    line_table_clear(&handoffs->writers);
    line_table_cover(&handoffs->writers, end_line);
}

static uint32_t traffic_units(const Handoffs *handoffs)
{
    return (uint32_t)(handoffs->l2_traffic_bytes >> TRAFFIC_SHIFT);
}

static void file_writes(Handoffs *handoffs)
{
    const LineTable writers = handoffs->writers;
    VEC_EACH (unfiled, &handoffs->unfiled) {
        const Write write = *unfiled;
        for (int32_t i = 0; i < write.lines.count; i++)
            *line_table_at(&writers, write.lines.first_line + write.lines.offsets[i]) =
                write.writer;
    }
    handoffs->unfiled.count = 0;
}

void handoffs_note_write(Handoffs *handoffs, LineList lines, uint32_t task)
{
    VEC_PUSH(&handoffs->unfiled,
             (Write){lines, (Writer)traffic_units(handoffs) << 32 | (task + 1)});
    if (!lines.is_kept || handoffs->unfiled.count == MAX_UNFILED)
        file_writes(handoffs);
}

static int64_t bucket_of(const Handoffs *handoffs, Writer writer)
{
    const uint32_t units = traffic_units(handoffs) - (uint32_t)(writer >> 32);
    const uint32_t first_buckets = units / (HANDOFF_FIRST_BUCKET_BYTES >> TRAFFIC_SHIFT);
    return first_buckets ? min_i64(32 - __builtin_clz(first_buckets), HANDOFF_BUCKETS - 1) : 0;
}

static void add_handoff(HandoffBucket *bucket, Traffic *traffic, int64_t bytes, bool hits)
{
    bucket->bytes += bytes;
    bucket->hit_bytes += hits ? bytes : 0;
    traffic->handoff_bytes += bytes;
    traffic->handoff_hit_bytes += hits ? bytes : 0;
}

Writers handoffs_survey(Handoffs *handoffs, LineList lines)
{
    file_writes(handoffs);
    const LineTable table = handoffs->writers;
    Writers writers = {.oldest = UINT64_MAX, .lowest_task = UINT32_MAX};
    for (int32_t i = 0; i < lines.count; i++) {
        const Writer writer = line_table_get(&table, lines.first_line + lines.offsets[i]);
        const uint32_t task = (uint32_t)writer - 1;
        writers.oldest = writer < writers.oldest ? writer : writers.oldest;
        writers.newest = writer > writers.newest ? writer : writers.newest;
        writers.lowest_task = task < writers.lowest_task ? task : writers.lowest_task;
        writers.highest_task = task > writers.highest_task ? task : writers.highest_task;
    }
    return writers;
}

void handoffs_count(const Handoffs *handoffs, const HandoffRead *read, Traffic *traffic,
                    HandoffBucket *buckets)
{
    const Writers *writers = &read->writers;
    if (!writers->newest)
        return;
    // Mostly the whole chunk hits, comes from other tasks, and falls into one bucket.
    const int64_t bucket = bucket_of(handoffs, writers->newest);
    if (!read->meetings && writers->oldest && bucket_of(handoffs, writers->oldest) == bucket &&
        (read->task < writers->lowest_task || read->task > writers->highest_task)) {
        add_handoff(&buckets[bucket], traffic, read->chunk->bytes, true);
        return;
    }
    const LineList *lines = &read->chunk->lines;
    for (int32_t i = 0; i < lines->count; i++) {
        const Writer writer =
            line_table_get(&handoffs->writers, read->first_line + lines->offsets[i]);
        if (writer && (uint32_t)writer != read->task + 1)
            add_handoff(&buckets[bucket_of(handoffs, writer)], traffic, read->chunk->parts[i].bytes,
                        !read->meetings || read->meetings[i] == MEETS_LINE);
    }
}

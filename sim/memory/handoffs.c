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
    VEC_FREE(&handoffs->found);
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

// Puts the writers of the lines in `found`, and returns whether they are all the same.
static bool find_writers(Handoffs *handoffs, const LineList *list, int64_t first_line)
{
    const LineTable writers = handoffs->writers;
    const LineList lines = *list;
    Writer *found = VEC_RESERVE(&handoffs->found, (size_t)lines.count);
    Writer in_any = 0, in_all = ~in_any;
    for (int32_t i = 0; i < lines.count; i++) {
        found[i] = line_table_get(&writers, first_line + lines.offsets[i]);
        in_any |= found[i];
        in_all &= found[i];
    }
    return in_any == in_all;
}

void handoffs_count(Handoffs *handoffs, const Chunk *chunk, int64_t first_line,
                    const Meeting *meetings, uint32_t task, Traffic *traffic,
                    HandoffBucket *buckets)
{
    file_writes(handoffs);
    const bool is_one_run = find_writers(handoffs, &chunk->lines, first_line);
    const Writer *found = handoffs->found.items;
    const int32_t count = chunk->lines.count;
    // Neighbouring lines mostly have one writer, so they are summed in runs.
    for (int32_t first = 0, end = 0; first < count; first = end) {
        const Writer writer = found[first];
        int64_t bytes = is_one_run ? chunk->bytes : 0;
        for (end = is_one_run ? count : first; end < count && found[end] == writer; end++)
            bytes += chunk->parts[end].bytes;
        if (!writer || (uint32_t)writer == task + 1)
            continue;
        int64_t hit_bytes = bytes;
        for (int32_t i = first; meetings && i < end; i++)
            hit_bytes -= meetings[i] == MEETS_LINE ? 0 : chunk->parts[i].bytes;
        HandoffBucket *bucket = &buckets[bucket_of(handoffs, writer)];
        bucket->bytes += bytes;
        bucket->hit_bytes += hit_bytes;
        traffic->handoff_bytes += bytes;
        traffic->handoff_hit_bytes += hit_bytes;
    }
}

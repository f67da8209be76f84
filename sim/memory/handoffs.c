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

void handoffs_count(Handoffs *handoffs, LineList lines, const LinePart *parts, const bool *hits,
                    uint32_t task, Traffic *traffic, HandoffBucket *buckets)
{
    file_writes(handoffs);
    const LineTable writers = handoffs->writers;
    Writer next = *line_table_at(&writers, lines.first_line);
    // Neighbouring lines mostly have one writer, so they are summed in runs.
    for (int32_t i = 0; i < lines.count;) {
        const Writer writer = next;
        HandoffBucket run = {0};
        while (next == writer) {
            run.bytes += parts[i].bytes;
            run.hit_bytes += !hits || hits[i] ? parts[i].bytes : 0;
            if (++i == lines.count)
                break;
            next = *line_table_at(&writers, lines.first_line + lines.offsets[i]);
        }
        if (!writer || (uint32_t)writer == task + 1)
            continue;
        HandoffBucket *bucket = &buckets[bucket_of(handoffs, writer)];
        bucket->bytes += run.bytes;
        bucket->hit_bytes += run.hit_bytes;
        traffic->handoff_bytes += run.bytes;
        traffic->handoff_hit_bytes += run.hit_bytes;
    }
}

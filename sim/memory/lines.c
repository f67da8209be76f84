// A chunk goes through L2 line by line, meeting hits, fills, write-backs, handoffs and first reads.
#include "sim/memory/lines.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

// A writer's record is its task plus one, under the L2 traffic so far in these units.
enum { STAMP_SHIFT = 12 };

// The host is asked for the lines' records this far ahead.
enum { PREFETCHED_BURSTS = 16 };

// Each kind of access gets a copy of the loop over lines, with the others' branches folded away.
typedef enum {
    READ_CONSTANT, // It reads a tensor that no task writes.
    READ_VARIABLE,
    WRITE_PLAIN,
    ANY_ACCESS, // It covers the rest: bypassing L2, and atomic adds.
} LineAccess;

// A visit holds the state of a chunk under way, apart so that the compiler can keep it in
// registers.
typedef struct {
    MemorySystem *memory;
    GmTransfer *transfer;
    L2 l2;
    Chunk chunk;
    int64_t cycle, miss_cycles, same_line_cycles;
    int32_t line_shift;
    bool reads, writes, bypasses;
    int64_t bytes, missed_bytes, last_fetched_line;
    int64_t turn_line, turn_wait; // It read this line last, and waited this long for it.
} Visit;

// A burst covers this part of one line.
typedef struct {
    int64_t line, address, bytes;
    int64_t requests, request_bytes;
} LinePart;

// Returns NO_INDEX if the line belongs to none of the launch's tensors.
static uint32_t tensor_of_line(const MemorySystem *memory, int64_t line)
{
    const TensorSpan *owners = memory->owners.items;
    size_t low = 0;
    size_t high = memory->owners.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(owners[middle].first_line <= line ? &low : &high) = middle;
    }
    return owners[low].first_line <= line && line < owners[low].end_line ? owners[low].tensor
                                                                         : NO_INDEX;
}

static void count_writeback(MemorySystem *memory, int64_t line)
{
    const int64_t line_bytes = INT64_C(1) << memory->line_shift;
    const uint32_t tensor = tensor_of_line(memory, line);
    if (tensor == NO_INDEX) {
        memory->stats.inherited_writeback_bytes += line_bytes;
        return;
    }
    memory->stats.by_tensor.items[tensor].hbm_write_bytes += line_bytes;
    memory->stats.by_tensor.items[tensor].writeback_bytes += line_bytes;
}

static uint64_t traffic_stamp(const MemorySystem *memory)
{
    return (uint64_t)memory->l2_traffic_bytes >> STAMP_SHIFT & UINT32_MAX;
}

static void count_handoff(MemorySystem *memory, GmTransfer *transfer, int64_t line, int64_t bytes,
                          bool hit)
{
    uint64_t writer = *line_table_at(&memory->writers, line);
    if (!writer || (uint32_t)writer == transfer->task + 1)
        return;
    uint64_t between_bytes = ((traffic_stamp(memory) - (writer >> 32)) & UINT32_MAX) << STAMP_SHIFT;
    uint64_t first_buckets = between_bytes / HANDOFF_FIRST_BUCKET_BYTES;
    int64_t index = first_buckets ? 64 - __builtin_clzll(first_buckets) : 0;
    HandoffBucket *bucket = &memory->stats.handoffs[min_i64(index, HANDOFF_BUCKETS - 1)];
    bucket->bytes += bytes;
    bucket->hit_bytes += hit ? bytes : 0;
    transfer->traffic.handoff_bytes += bytes;
    transfer->traffic.handoff_hit_bytes += hit ? bytes : 0;
}

static void count_first_read(const MemorySystem *memory, GmTransfer *transfer, int64_t line,
                             uint64_t sectors)
{
    const Tensor *tensor = &memory->program->tensors.items[transfer->tensor];
    if (tensor->role == ROLE_OUTPUT || tensor->role == ROLE_WORKSPACE)
        return;
    int64_t sector_bytes = (INT64_C(1) << memory->line_shift) / LINE_SECTORS;
    int64_t count = sectors == LINE_SECTORS_MASK ? LINE_SECTORS : __builtin_popcountll(sectors);
    transfer->traffic.distinct_input_bytes += count * sector_bytes;
    const TensorSpan *span = &memory->spans.items[transfer->tensor];
    if (line > span->first_line && line + 1 < span->end_line)
        return;
    // The sectors at the tensor's two ends may stick out of it.
    int64_t address = line << memory->line_shift;
    int64_t start = address + (__builtin_ctzll(sectors) - LINE_SECTORS_SHIFT) * sector_bytes;
    int64_t end = address + (64 - __builtin_clzll(sectors) - LINE_SECTORS_SHIFT) * sector_bytes;
    transfer->traffic.distinct_input_bytes -=
        max_i64(0, span->start - start) + max_i64(0, end - span->end);
}

ALWAYS_INLINE void mark_sectors(Visit *visit, LinePart part, LineState *state)
{
    if ((*state & LINE_SECTORS_MASK) == LINE_SECTORS_MASK)
        return;
    int32_t sector_shift = visit->line_shift - __builtin_ctz(LINE_SECTORS);
    int64_t first = (part.address >> sector_shift) % LINE_SECTORS;
    int64_t last = ((part.address + part.bytes - 1) >> sector_shift) % LINE_SECTORS;
    uint64_t sectors = ((UINT64_C(2) << last) - (UINT64_C(1) << first)) << LINE_SECTORS_SHIFT;
    if (visit->reads && (sectors & ~*state))
        count_first_read(visit->memory, visit->transfer, part.line, sectors & ~*state);
    *state |= sectors;
}

ALWAYS_INLINE LineState with_cycle(LineState state, int64_t cycle)
{
    return (state & ~LINE_CYCLE_MASK) | (uint64_t)min_i64(cycle, (int64_t)LINE_CYCLE_MASK);
}

ALWAYS_INLINE void allocate(Visit *visit, int64_t line, LineState *state)
{
    int64_t dirty_victim = l2_allocate(&visit->l2, line, state);
    if (dirty_victim >= 0) {
        visit->chunk.hbm_write_bytes += INT64_C(1) << visit->line_shift;
        count_writeback(visit->memory, dirty_victim);
    }
}

ALWAYS_INLINE void read_hbm(Visit *visit, int64_t line, int64_t bytes)
{
    visit->chunk.hbm_read_bytes += bytes;
    visit->chunk.hbm_jumps += (uint64_t)(line - visit->last_fetched_line) > 1;
    visit->last_fetched_line = line;
}

// The line arrives once HBM has served its backlog and this chunk so far.
ALWAYS_INLINE void fetch(Visit *visit, int64_t line, LineState *state)
{
    const MemorySystem *memory = visit->memory;
    allocate(visit, line, state);
    read_hbm(visit, line, INT64_C(1) << visit->line_shift);
    double service_cycles = hbm_service_cycles(memory, &visit->chunk);
    int64_t served_cycle =
        max_i64(visit->cycle, (int64_t)memory->hbm_free_cycle) + (int64_t)service_cycles;
    *state = with_cycle(*state, served_cycle + visit->miss_cycles) | LINE_FETCHING;
}

// Readers take turns at a line, from its arrival on. Short rows of one line share a turn.
ALWAYS_INLINE int64_t take_turn(Visit *visit, int64_t line, LineState *state)
{
    if (line != visit->turn_line) {
        int64_t turn_cycle = max_i64((int64_t)(*state & LINE_CYCLE_MASK), visit->cycle);
        visit->turn_line = line;
        visit->turn_wait = turn_cycle - visit->cycle;
        *state = with_cycle(visit->turn_wait ? *state : *state & ~LINE_FETCHING,
                            turn_cycle + visit->same_line_cycles);
    }
    return visit->turn_wait;
}

// Returns whether the line was present.
ALWAYS_INLINE bool read_line(Visit *visit, LinePart part, LineState *state)
{
    Chunk *chunk = &visit->chunk;
    if (!(*state & LINE_PRESENT)) {
        fetch(visit, part.line, state);
        take_turn(visit, part.line, state);
        chunk->fetch_wait_sum += part.requests * visit->miss_cycles;
        visit->missed_bytes += part.bytes;
        return false;
    }
    l2_touch(&visit->l2, part.line, *state);
    int64_t wait = take_turn(visit, part.line, state);
    if (*state & LINE_FETCHING) {
        chunk->fetch_wait_sum += part.requests * min_i64(wait, visit->miss_cycles);
        chunk->longest_fetch_wait = max_i64(chunk->longest_fetch_wait, wait);
    } else {
        chunk->line_wait_sum += part.requests * wait;
    }
    return true;
}

// L2 must read a block to change part of it, so each such burst takes a turn of its own at the
// line.
ALWAYS_INLINE void queue_short_write(Visit *visit, LineState *state)
{
    const int64_t turn_cycles = visit->memory->chip->l2.short_write_cycles;
    if (turn_cycles == 0)
        return;
    const int64_t turn_cycle = max_i64((int64_t)(*state & LINE_CYCLE_MASK), visit->cycle);
    *state = with_cycle(*state, turn_cycle + turn_cycles);
    visit->chunk.longest_write_wait =
        max_i64(visit->chunk.longest_write_wait, turn_cycle - visit->cycle);
}

ALWAYS_INLINE void write_line(Visit *visit, LinePart part, LineState *state)
{
    if (*state & LINE_PRESENT)
        l2_touch(&visit->l2, part.line, *state);
    else
        allocate(visit, part.line, state);
    *state |= LINE_DIRTY;
    if (part.bytes < BLOCK_BYTES)
        queue_short_write(visit, state);
}

ALWAYS_INLINE void bypass_line(Visit *visit, LinePart part, LineState *state)
{
    if (visit->reads || visit->transfer->atomic) {
        read_hbm(visit, part.line, part.request_bytes);
        visit->chunk.fetch_wait_sum += part.requests * visit->miss_cycles;
        visit->chunk.line_wait_sum += part.requests * take_turn(visit, part.line, state);
    }
    if (visit->writes)
        visit->chunk.hbm_write_bytes += part.request_bytes;
}

ALWAYS_INLINE void access_part(Visit *visit, LinePart part, LineAccess access)
{
    LineState *state = line_table_at(&visit->l2.lines, part.line);
    bool hit = false;
    if (visit->bypasses)
        bypass_line(visit, part, state);
    else if (access != WRITE_PLAIN)
        hit = read_line(visit, part, state);
    if (visit->writes && !visit->bypasses)
        write_line(visit, part, state);
    mark_sectors(visit, part, state);

    MemorySystem *memory = visit->memory;
    if (visit->writes)
        *line_table_at(&memory->writers, part.line) =
            traffic_stamp(memory) << 32 | (visit->transfer->task + 1);
    else if (access != READ_CONSTANT)
        count_handoff(memory, visit->transfer, part.line, part.bytes, hit);
    visit->chunk.requests += part.requests;
    visit->chunk.request_bytes += part.request_bytes;
    visit->bytes += part.bytes;
}

// Goes through a burst from `address` until its end or the chunk's, and returns where it stopped.
ALWAYS_INLINE int64_t access_burst(Visit *visit, int64_t start, int64_t address, int64_t end,
                                   LineAccess access)
{
    const Chip *chip = visit->memory->chip;
    do {
        int64_t line = address >> visit->line_shift;
        int64_t stop = min_i64(end, (line + 1) << visit->line_shift);
        LineRequests requests = line_requests(chip, &visit->transfer->rules, start, address, stop);
        visit->transfer->splits += requests.splits;
        LinePart part = {line, address, stop - address, requests.count, requests.bytes};
        access_part(visit, part, access);
        address = stop;
    } while (address < end && visit->chunk.requests < chip->dma.chunk_requests);
    return address;
}

// Takes the usual case, which is worth a loop of its own: bursts that are whole lines. Returns how
// many of the row's bursts it took, which may be none.
ALWAYS_INLINE int64_t access_whole_lines(Visit *visit, int64_t start, BurstRow row, int64_t room,
                                         LineAccess access)
{
    int64_t line_bytes = INT64_C(1) << visit->line_shift;
    if ((start | row.stride_bytes | row.bytes) & (line_bytes - 1))
        return 0;
    int64_t burst_lines = row.bytes >> visit->line_shift;
    int64_t stride_lines = row.stride_bytes >> visit->line_shift;
    int64_t count = min_i64(row.count, room / burst_lines);
    int64_t first = start >> visit->line_shift;
    for (int64_t burst = 0; burst < count; burst++, first += stride_lines) {
        if (burst + PREFETCHED_BURSTS < row.count)
            line_table_prefetch(&visit->l2.lines, first + PREFETCHED_BURSTS * stride_lines);
        for (int64_t line = first; line < first + burst_lines; line++)
            access_part(visit, (LinePart){line, 0, line_bytes, 1, line_bytes}, access);
    }
    return count;
}

ALWAYS_INLINE void access_bursts(Visit *visit, LineAccess access)
{
    BurstWalk *walk = &visit->transfer->walk;
    int64_t limit = visit->memory->chip->dma.chunk_requests;
    while (!walk_finished(walk) && visit->chunk.requests < limit) {
        BurstRow row = walk_row(walk);
        int64_t count = 0;
        if (walk->address == walk->start)
            count =
                access_whole_lines(visit, walk->start, row, limit - visit->chunk.requests, access);
        if (count == 0) {
            int64_t end = walk->start + row.bytes;
            walk->address = access_burst(visit, walk->start, walk->address, end, access);
            if (walk->address < end)
                return;
            count = 1;
        }
        visit->transfer->traffic.bursts += count;
        walk_skip(walk, count);
    }
}

ALWAYS_INLINE Visit begin_visit(MemorySystem *memory, int64_t cycle)
{
    return (Visit){
        .memory = memory,
        .l2 = memory->l2,
        .cycle = cycle,
        .miss_cycles = memory->miss_cycles,
        .same_line_cycles = memory->chip->l2.same_line_cycles,
        .line_shift = memory->line_shift,
    };
}

ALWAYS_INLINE Chunk visit_lines(MemorySystem *memory, GmTransfer *transfer, int64_t cycle,
                                LineAccess access)
{
    Visit visit = begin_visit(memory, cycle);
    visit.transfer = transfer;
    visit.turn_line = NO_LINE;
    visit.last_fetched_line = transfer->last_fetched_line;
    visit.writes = access == ANY_ACCESS ? transfer->writes : access == WRITE_PLAIN;
    visit.reads = !visit.writes;
    visit.bypasses = access == ANY_ACCESS &&
                     memory->program->tensors.items[transfer->tensor].cache == CACHE_BYPASS;
    access_bursts(&visit, access);
    memory->l2.span = visit.l2.span;
    transfer->last_fetched_line = visit.last_fetched_line;

    Traffic *traffic = &transfer->traffic;
    *(visit.writes ? &traffic->write_bytes : &traffic->read_bytes) += visit.bytes;
    traffic->request_bytes += visit.chunk.request_bytes;
    traffic->hbm_read_bytes += visit.chunk.hbm_read_bytes;
    traffic->hbm_write_bytes += visit.chunk.hbm_write_bytes;
    if (visit.bypasses)
        return visit.chunk;
    memory->l2_traffic_bytes += visit.chunk.request_bytes;
    traffic->writeback_bytes += visit.chunk.hbm_write_bytes;
    if (visit.reads) {
        traffic->l2_read_bytes += visit.bytes;
        traffic->l2_hit_bytes += visit.bytes - visit.missed_bytes;
    }
    return visit.chunk;
}

Chunk access_lines(MemorySystem *memory, GmTransfer *transfer, int64_t cycle)
{
    const Tensor *tensor = &memory->program->tensors.items[transfer->tensor];
    if (tensor->cache == CACHE_BYPASS || transfer->atomic)
        return visit_lines(memory, transfer, cycle, ANY_ACCESS);
    if (transfer->writes)
        return visit_lines(memory, transfer, cycle, WRITE_PLAIN);
    if (role_is_read_only(tensor->role))
        return visit_lines(memory, transfer, cycle, READ_CONSTANT);
    return visit_lines(memory, transfer, cycle, READ_VARIABLE);
}

Chunk prefetch_lines(MemorySystem *memory, int64_t cycle)
{
    Visit visit = begin_visit(memory, cycle);
    const TensorSpan *span = &memory->spans.items[memory->prefetch_tensor];
    int64_t line = span->first_line + memory->prefetched_lines;
    visit.last_fetched_line = line - 1;
    for (; line < span->end_line && visit.chunk.requests < memory->chip->dma.chunk_requests;
         line++) {
        LineState *state = line_table_at(&visit.l2.lines, line);
        if (!(*state & LINE_PRESENT)) {
            fetch(&visit, line, state);
            visit.chunk.requests++;
        }
    }
    memory->prefetched_lines = line - span->first_line;
    Traffic *traffic = &memory->stats.by_tensor.items[memory->prefetch_tensor];
    traffic->hbm_read_bytes += visit.chunk.hbm_read_bytes;
    traffic->prefetch_bytes += visit.chunk.hbm_read_bytes;
    memory->l2_traffic_bytes += visit.chunk.hbm_read_bytes;
    return visit.chunk;
}

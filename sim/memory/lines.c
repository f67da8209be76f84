// A chunk goes through its lines in turn, waiting for those that come from HBM and for other
// readers. One that reads a band does it all in one step.
#include "sim/memory/lines.h"

#include "sim/memory/fills.h"

enum { MIN_BAND_PARTS = 4 };

// Each kind of access gets a copy of the loop over lines, with the others' branches folded away.
typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC_ADD } Access;

// A visit holds the state of a chunk under way, apart so that the compiler can keep it in
// registers.
typedef struct {
    const MemorySystem *memory;
    Outcome outcome;
    int64_t cycle, miss_cycles, same_line_cycles, line_bytes;
    int64_t hbm_start_cycle; // HBM has served its backlog by then.
    int64_t missed_bytes, first_read_bytes, last_fetched_line;
    int64_t turn_line, turn_wait; // It read this line last, and waited this long for it.
} Visit;

// This sums up some lines' states. A bit that differs between its two words differs among them.
typedef struct {
    LineState in_any, in_all;
} Likeness;

ALWAYS_INLINE Visit begin_visit(const MemorySystem *memory, int64_t cycle,
                                int64_t last_fetched_line)
{
    return (Visit){
        .memory = memory,
        .cycle = cycle,
        .miss_cycles = memory->miss_cycles,
        .same_line_cycles = memory->chip->l2.same_line_cycles,
        .line_bytes = memory->chip->l2.line_bytes,
        .hbm_start_cycle = max_i64(cycle, (int64_t)memory->hbm_free_cycle),
        .last_fetched_line = last_fetched_line,
        .turn_line = NO_LINE,
    };
}

ALWAYS_INLINE Outcome end_visit(const Visit *visit, GmTransfer *transfer)
{
    Traffic *traffic = &transfer->traffic;
    transfer->last_fetched_line = visit->last_fetched_line;
    traffic->hbm_read_bytes += visit->outcome.hbm_read_bytes;
    traffic->hbm_write_bytes += visit->outcome.hbm_write_bytes;
    traffic->l2_hit_bytes -= visit->missed_bytes;
    traffic->distinct_input_bytes += transfer->span->is_input ? visit->first_read_bytes : 0;
    return visit->outcome;
}

ALWAYS_INLINE Likeness liken(Likeness likeness, LineState state)
{
    return (Likeness){likeness.in_any | state, likeness.in_all & state};
}

static bool are_alike(Likeness likeness)
{
    return line_cycle(likeness.in_any) == line_cycle(likeness.in_all) &&
           !(likeness.in_any & LINE_FETCHING);
}

static Use take_uses(MemorySystem *memory, int32_t count)
{
    if (!l2_has_uses_left(&memory->l2, count)) {
        bands_dissolve_all(&memory->bands);
        l2_renumber(&memory->l2);
    }
    return l2_take_uses(&memory->l2, count);
}

ALWAYS_INLINE LineState unbanded(MemorySystem *memory, const LineState *state)
{
    if (__builtin_expect(!!(*state & LINE_BANDED), false))
        bands_dissolve(&memory->bands, band_of(&memory->bands, *state));
    return *state;
}

// Returns the bytes of a tensor in these sectors, of which the outer two may stick out of it.
static int64_t sectors_bytes(const MemorySystem *memory, const TensorSpan *span, int64_t line,
                             uint32_t sectors)
{
    const int64_t sector_bytes = memory->chip->l2.line_bytes / LINE_SECTORS;
    const int64_t address = line << memory->line_shift;
    const int64_t start = address + __builtin_ctz(sectors) * sector_bytes;
    const int64_t end = address + (32 - __builtin_clz(sectors)) * sector_bytes;
    return __builtin_popcount(sectors) * sector_bytes - max_i64(0, span->start - start) -
           max_i64(0, end - span->end);
}

ALWAYS_INLINE LineState mark_read(Visit *visit, const TensorSpan *span, int64_t line, LinePart part,
                                  LineState state)
{
    const uint16_t fresh = part.sectors & ~line_sectors(state);
    if (fresh) {
        const bool is_inside = line > span->first_line && line + 1 < span->end_line;
        visit->first_read_bytes += fresh == part.sectors && is_inside
                                       ? part.sector_count * (visit->line_bytes >> LINE_SECTOR_BITS)
                                       : sectors_bytes(visit->memory, span, line, fresh);
    }
    return line_with_sectors(state, fresh) | LINE_READ;
}

ALWAYS_INLINE LineState arrive(Visit *visit, LineState state, bool writes_back)
{
    visit->outcome.hbm_write_bytes += writes_back ? visit->line_bytes : 0;
    return (state & LINE_SECTORS_MASK) | LINE_PRESENT;
}

ALWAYS_INLINE void read_hbm(Visit *visit, int64_t line, int64_t bytes)
{
    visit->outcome.hbm_read_bytes += bytes;
    visit->outcome.hbm_jumps += (uint64_t)(line - visit->last_fetched_line) > 1;
    visit->last_fetched_line = line;
}

// The line arrives once HBM has served its backlog and this chunk so far.
ALWAYS_INLINE LineState fetch(Visit *visit, int64_t line, LineState state)
{
    read_hbm(visit, line, visit->line_bytes);
    const int64_t served_cycle =
        visit->hbm_start_cycle + (int64_t)hbm_service_cycles(visit->memory, &visit->outcome);
    return line_with_cycle(state, served_cycle + visit->miss_cycles) | LINE_FETCHING;
}

// Readers take turns at a line, from its arrival on. Short rows of one line share a turn.
ALWAYS_INLINE LineState take_turn(Visit *visit, int64_t line, LineState state)
{
    if (line == visit->turn_line)
        return state;
    const int64_t turn_cycle = max_i64(line_cycle(state), visit->cycle);
    visit->turn_line = line;
    visit->turn_wait = turn_cycle - visit->cycle;
    return line_with_cycle(visit->turn_wait ? state : state & ~LINE_FETCHING,
                           turn_cycle + visit->same_line_cycles);
}

ALWAYS_INLINE LineState read_absent(Visit *visit, int64_t line, LinePart part, LineState state)
{
    visit->outcome.fetch_wait_sum += part.requests * visit->miss_cycles;
    return take_turn(visit, line, fetch(visit, line, state));
}

ALWAYS_INLINE LineState read_present(Visit *visit, int64_t line, LinePart part, LineState state)
{
    Outcome *outcome = &visit->outcome;
    state = take_turn(visit, line, state);
    if (state & LINE_FETCHING) {
        outcome->fetch_wait_sum += part.requests * min_i64(visit->turn_wait, visit->miss_cycles);
        outcome->longest_fetch_wait = max_i64(outcome->longest_fetch_wait, visit->turn_wait);
    } else {
        outcome->line_wait_sum += part.requests * visit->turn_wait;
    }
    return state;
}

// L2 must read a block to change part of it, so each such burst takes a turn of its own at the
// line.
ALWAYS_INLINE LineState write_part(Visit *visit, LinePart part, LineState state)
{
    const int64_t turn_cycles = visit->memory->chip->l2.short_write_cycles;
    state = line_with_sectors(state, part.sectors) & ~LINE_READ;
    if (part.bytes >= BLOCK_BYTES || turn_cycles == 0)
        return state;
    const int64_t turn_cycle = max_i64(line_cycle(state), visit->cycle);
    visit->outcome.longest_write_wait =
        max_i64(visit->outcome.longest_write_wait, turn_cycle - visit->cycle);
    return line_with_cycle(state, turn_cycle + turn_cycles);
}

// Finds all the states first, so that the host can fetch them at once.
ALWAYS_INLINE void locate_states(const MemorySystem *memory, LineList lines)
{
    const LineTable table = memory->lines;
    LineState **states = memory->states;
    for (int32_t i = 0; i < lines.count; i++) {
        states[i] = line_table_at(&table, lines.first_line + lines.offsets[i]);
        __builtin_prefetch(states[i], 1);
    }
}

// Lines that are all alike, or that all have a queue, were last read together, and probably will be
// again. `before` is how the chunk found them.
static void consider_band(MemorySystem *memory, const Chunk *chunk, LineList lines, Use first_use,
                          Likeness before)
{
    const uint16_t sectors = line_sectors(before.in_all);
    if (lines.is_kept && lines.ascends && lines.count >= MIN_BAND_PARTS &&
        before.in_all & LINE_READ && !(chunk->sectors & ~sectors) &&
        (are_alike(before) || before.in_all & LINE_FETCHING))
        bands_form(&memory->bands,
                   (Band){.lines = lines, .first_use = first_use, .sectors = sectors},
                   memory->states, are_alike(before));
}

ALWAYS_INLINE Outcome visit_lines(MemorySystem *memory, GmTransfer *transfer, LineList lines,
                                  int64_t cycle, Access access, bool may_evict)
{
    const Use first_use = take_uses(memory, lines.count);
    locate_states(memory, lines);
    if (may_evict)
        fill_lines(memory, lines, first_use | (access == ACCESS_READ ? 0 : USE_DIRTY));

    const LinePart *parts = transfer->chunk->parts;
    const TensorSpan span = *transfer->span;
    Visit visit = begin_visit(memory, cycle, transfer->last_fetched_line);
    Likeness before = {0, ~UINT64_C(0)};
    for (int32_t i = 0; i < lines.count; i++) {
        const int64_t line = lines.first_line + lines.offsets[i];
        LineState *place = memory->states[i];
        LineState state = may_evict ? *place : unbanded(memory, place);
        if (may_evict ? memory->hits[i] : (memory->hits[i] = state & LINE_PRESENT)) {
            if (access == ACCESS_READ && line != visit.turn_line)
                before = liken(before, state);
            if (access != ACCESS_WRITE)
                state = read_present(&visit, line, parts[i], state);
        } else {
            state = arrive(&visit, state, may_evict && memory->writebacks[i]);
            if (access != ACCESS_WRITE)
                state = read_absent(&visit, line, parts[i], state);
            visit.missed_bytes += access == ACCESS_READ ? parts[i].bytes : 0;
        }
        *place = access == ACCESS_READ ? mark_read(&visit, &span, line, parts[i], state)
                                       : write_part(&visit, parts[i], state);
    }
    if (access == ACCESS_READ && visit.missed_bytes == 0)
        consider_band(memory, transfer->chunk, lines, first_use, before);
    transfer->traffic.writeback_bytes += visit.outcome.hbm_write_bytes;
    return end_visit(&visit, transfer);
}

__attribute__((noinline)) static Outcome read_lines(MemorySystem *memory, GmTransfer *transfer,
                                                    LineList lines, int64_t cycle)
{
    return memory->l2.sets ? visit_lines(memory, transfer, lines, cycle, ACCESS_READ, true)
                           : visit_lines(memory, transfer, lines, cycle, ACCESS_READ, false);
}

__attribute__((noinline)) static Outcome write_lines(MemorySystem *memory, GmTransfer *transfer,
                                                     LineList lines, int64_t cycle)
{
    const bool may_evict = memory->l2.sets;
    if (transfer->shape->atomic)
        return visit_lines(memory, transfer, lines, cycle, ACCESS_ATOMIC_ADD, may_evict);
    return visit_lines(memory, transfer, lines, cycle, ACCESS_WRITE, may_evict);
}

__attribute__((noinline)) static Outcome bypass_lines(MemorySystem *memory, GmTransfer *transfer,
                                                      LineList lines, int64_t cycle)
{
    const TransferShape *shape = transfer->shape;
    Visit visit = begin_visit(memory, cycle, transfer->last_fetched_line);
    locate_states(memory, lines);
    for (int32_t i = 0; i < lines.count; i++) {
        const LinePart part = transfer->chunk->parts[i];
        const int64_t line = lines.first_line + lines.offsets[i];
        LineState state = unbanded(memory, memory->states[i]);
        if (!shape->writes || shape->atomic) {
            read_hbm(&visit, line, part.request_bytes);
            state = take_turn(&visit, line, state);
            visit.outcome.fetch_wait_sum += part.requests * visit.miss_cycles;
            visit.outcome.line_wait_sum += part.requests * visit.turn_wait;
        }
        visit.outcome.hbm_write_bytes += shape->writes ? part.request_bytes : 0;
        memory->hits[i] = false;
        *memory->states[i] = shape->writes ? line_with_sectors(state, part.sectors)
                                           : mark_read(&visit, transfer->span, line, part, state);
    }
    return end_visit(&visit, transfer);
}

// Returns the band that has just these lines, if reading them shows no new sector. Else NULL.
static Band *find_band(const MemorySystem *memory, LineList lines, uint16_t sectors)
{
    const LineState state = *line_table_at(&memory->lines, lines.first_line);
    if (!(state & LINE_BANDED))
        return NULL;
    Band *band = band_of(&memory->bands, state);
    const bool matches = band->lines.first_line == lines.first_line &&
                         band->lines.offsets == lines.offsets && !(sectors & ~band->sectors);
    return matches ? band : NULL;
}

__attribute__((noinline)) static Outcome read_arriving_band(const MemorySystem *memory, Band *band,
                                                            const LinePart *parts, int64_t cycle)
{
    const LineList lines = band->lines;
    LineState *states = band->arriving, state = 0;
    Visit visit = begin_visit(memory, cycle, NO_LINE);
    Likeness after = {0, ~UINT64_C(0)};
    for (int32_t i = 0; i < lines.count; i++) {
        const int64_t offset = lines.offsets[i];
        states[i] = state =
            read_present(&visit, offset, parts[i], offset == visit.turn_line ? state : states[i]);
        after = liken(after, state);
    }
    if (are_alike(after)) {
        band->cycle = line_cycle(state);
        band->arriving = NULL;
        free(states);
    }
    return visit.outcome;
}

static Outcome read_band(MemorySystem *memory, Band *band, const Chunk *chunk, int64_t cycle)
{
    band->first_use = l2_take_uses(&memory->l2, band->lines.count);
    if (band->arriving)
        return read_arriving_band(memory, band, chunk->parts, cycle);
    const int64_t turn_cycle = max_i64(band->cycle, cycle);
    band->cycle = turn_cycle + memory->chip->l2.same_line_cycles;
    return (Outcome){.line_wait_sum = chunk->requests * (turn_cycle - cycle)};
}

static Outcome read_chunk(MemorySystem *memory, GmTransfer *transfer, LineList lines, int64_t cycle)
{
    const Chunk *chunk = transfer->chunk;
    transfer->traffic.l2_read_bytes += chunk->bytes;
    transfer->traffic.l2_hit_bytes += chunk->bytes;
    Band *band = find_band(memory, lines, chunk->sectors);
    return band && l2_has_uses_left(&memory->l2, lines.count)
               ? read_band(memory, band, chunk, cycle)
               : read_lines(memory, transfer, lines, cycle);
}

Outcome access_lines(MemorySystem *memory, GmTransfer *transfer, int64_t cycle)
{
    const Chunk *chunk = transfer->chunk;
    const TensorSpan *span = transfer->span;
    const bool writes = transfer->shape->writes;
    LineList lines = chunk->lines;
    lines.first_line += transfer->line;
    const Outcome outcome = span->bypasses ? bypass_lines(memory, transfer, lines, cycle)
                            : writes       ? write_lines(memory, transfer, lines, cycle)
                                           : read_chunk(memory, transfer, lines, cycle);
    Handoffs *handoffs = &memory->handoffs;
    if (writes)
        handoffs_note_write(handoffs, lines, transfer->task);
    else if (span->has_handoffs)
        handoffs_count(handoffs, lines, chunk->parts, outcome.hbm_read_bytes ? memory->hits : NULL,
                       transfer->task, &transfer->traffic, memory->stats.handoffs);
    handoffs->l2_traffic_bytes += span->bypasses ? 0 : chunk->request_bytes;
    return outcome;
}

// Returns false if L2 has the line already, which then becomes no newer.
static bool prefetch_line(MemorySystem *memory, Visit *visit, int64_t line)
{
    L2 *l2 = &memory->l2;
    LineState *state = line_table_at(&memory->lines, line);
    if (l2->sets ? l2_look_up(l2, l2_home(l2, line)).hits : *state & LINE_PRESENT)
        return false;
    if (l2->sets)
        fill_lines(memory, (LineList){.first_line = line, .offsets = (int64_t[]){0}, .count = 1},
                   take_uses(memory, 1));
    *state = fetch(visit, line, arrive(visit, *state, l2->sets && memory->writebacks[0]));
    return true;
}

Outcome prefetch_lines(MemorySystem *memory, int64_t cycle)
{
    const TensorSpan *span = &memory->spans.items[memory->prefetch_tensor];
    int64_t line = span->first_line + memory->prefetched_lines;
    Visit visit = begin_visit(memory, cycle, line - 1);
    for (int64_t room = memory->chip->dma.chunk_requests; room > 0 && line < span->end_line; line++)
        room -= prefetch_line(memory, &visit, line);
    memory->prefetched_lines = line - span->first_line;
    Traffic *traffic = &memory->stats.by_tensor.items[memory->prefetch_tensor];
    traffic->hbm_read_bytes += visit.outcome.hbm_read_bytes;
    traffic->prefetch_bytes += visit.outcome.hbm_read_bytes;
    memory->handoffs.l2_traffic_bytes += visit.outcome.hbm_read_bytes;
    return visit.outcome;
}

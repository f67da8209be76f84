// A chunk that reads a band is over in one step. Any other makes a few short passes over its lines:
// it surveys their states, brings them into L2, and takes its turns at them.
#include "sim/memory/lines.h"

#include "sim/memory/fills.h"

#include <string.h>

enum {
    MIN_BAND_PARTS = 4,
    FORESEEN_CHUNKS = 16, // Any more would have left the host's cache before their turn.
    BAND_COST = 2,        // Forming a band and dissolving it takes what so many reads of it save.
};

// A survey sums up the states of a chunk's lines, as it finds them.
typedef struct {
    LineState in_any, in_all;
    bool has_wait; // Some line cannot be read yet.
} Survey;

static LineList lines_of(const Visit *visit)
{
    LineList lines = visit->chunk->lines;
    lines.first_line = visit->first_line;
    return lines;
}

static void unband(MemorySystem *memory, const LineState *state)
{
    if (*state & LINE_BANDED)
        bands_dissolve(&memory->bands, band_of(&memory->bands, *state));
}

// Points memory->states at the lines' states, of which it leaves none banded.
static Survey survey_lines(MemorySystem *memory, const Visit *visit)
{
    const LineTable table = memory->lines;
    const LineList lines = lines_of(visit);
    const int64_t cycle = visit->cycle;
    LineState **states = memory->states, in_any = 0, in_all = ~in_any;
    int64_t margins = 0;
    for (int32_t i = 0; i < lines.count; i++) {
        const LineState state =
            *(states[i] = line_table_at(&table, lines.first_line + lines.offsets[i]));
        in_any |= state;
        in_all &= state;
        margins |= cycle - line_cycle(state);
    }
    if (!(in_any & LINE_BANDED))
        return (Survey){in_any, in_all, margins < 0};
    for (int32_t i = 0; i < lines.count; i++)
        unband(memory, states[i]);
    return survey_lines(memory, visit);
}

static Use take_uses(MemorySystem *memory, int32_t count)
{
    if (!l2_has_numbers_left(&memory->l2, count)) {
        bands_dissolve_all(&memory->bands);
        l2_renumber(&memory->l2);
    }
    return l2_take_uses(&memory->l2, count);
}

// Sets memory->meetings, and returns how many are misses.
static int32_t bring_lines(MemorySystem *memory, LineList lines, Survey survey, Use first_use)
{
    Meeting *meetings = memset(memory->meetings, MEETS_LINE, (size_t)lines.count);
    if (memory->l2.sets)
        return fill_lines(memory, lines, first_use);
    if (!(survey.in_any & LINE_PRESENT) && lines.order == LINES_RISE) {
        memset(meetings, MEETS_CLEAN, (size_t)lines.count);
        return lines.count;
    }
    int32_t misses = 0;
    for (int32_t i = 0; !(survey.in_all & LINE_PRESENT) && i < lines.count; i++) {
        if (*memory->states[i] & LINE_PRESENT)
            continue;
        *memory->states[i] |= LINE_PRESENT;
        meetings[i] = MEETS_CLEAN;
        misses++;
    }
    return misses;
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

// Tells whether the lines lie wholly within the tensor.
static bool are_inside(const TensorSpan *span, LineList lines)
{
    return lines.order != LINES_SCATTER && lines.first_line > span->first_line &&
           list_last_line(lines) + 1 < span->end_line;
}

// Returns how much of an input the chunk reads for the first time.
static int64_t first_read_bytes(const Visit *visit, const TensorSpan *span, Survey survey)
{
    const MemorySystem *memory = visit->memory;
    const Chunk *chunk = visit->chunk;
    const LineList lines = lines_of(visit);
    if (!span->is_input || !(chunk->sectors & ~line_sectors(survey.in_all)))
        return 0;
    const int64_t sector_bytes = memory->chip->l2.line_bytes / LINE_SECTORS;
    const bool is_inside = are_inside(span, lines);
    if (is_inside && lines.order == LINES_RISE && !(chunk->sectors & line_sectors(survey.in_any)))
        return chunk->sector_count * sector_bytes;

    int64_t bytes = 0;
    for (int32_t i = 0; i < lines.count; i++) {
        const LinePart part = chunk->parts[i];
        LineState *state = memory->states[i];
        const uint16_t fresh = part.sectors & ~line_sectors(*state);
        if (!fresh)
            continue;
        *state = line_with_sectors(*state, fresh);
        bytes += is_inside && fresh == part.sectors
                     ? part.sector_count * sector_bytes
                     : sectors_bytes(memory, span, lines.first_line + lines.offsets[i], fresh);
    }
    return bytes;
}

// A band pays only if it is read. This guesses whether the chunk, which has just read its lines
// with so many misses, will come again. A wrong guess costs only time.
static bool expects_repeat(TensorSpan *span, const Chunk *chunk, Survey survey, int32_t misses)
{
    if (misses == chunk->lines.count || !(survey.in_any & LINE_READ)) {
        const bool has_credit = span->band_credit > 0;
        span->band_credit -= has_credit ? BAND_COST : 0;
        return has_credit;
    }
    // Lines that are all alike, or that all have a queue, were last read together.
    return misses == 0 && survey.in_all & LINE_READ &&
           line_sectors(survey.in_any) == line_sectors(survey.in_all) &&
           (survey.in_all & LINE_FETCHING ||
            line_cycle(survey.in_any) == line_cycle(survey.in_all));
}

static void consider_band(MemorySystem *memory, TensorSpan *span, const Visit *visit, Survey survey,
                          int32_t misses, Use first_use)
{
    const LineList lines = lines_of(visit);
    if (lines.is_kept && lines.order != LINES_SCATTER && lines.count >= MIN_BAND_PARTS &&
        expects_repeat(span, visit->chunk, survey, misses))
        bands_form(&memory->bands, lines, first_use, span->bypasses, memory->states, memory->homes);
}

static void read_present(Visit *visit, Survey survey)
{
    if (survey.has_wait || visit->chunk->lines.order == LINES_SCATTER)
        turns_read(visit);
    else
        turns_read_free(visit);
}

static void read_lines(MemorySystem *memory, GmTransfer *transfer, Visit *visit)
{
    const int32_t count = visit->chunk->lines.count;
    const Use first_use = take_uses(memory, count);
    const Survey survey = survey_lines(memory, visit);
    const int32_t misses = bring_lines(memory, lines_of(visit), survey, first_use);
    transfer->traffic.distinct_input_bytes += first_read_bytes(visit, transfer->span, survey);
    if (misses == 0)
        read_present(visit, survey);
    else if (misses == count)
        turns_read_absent(visit);
    else
        turns_read(visit);
    consider_band(memory, transfer->span, visit, survey, misses, first_use);
    transfer->traffic.l2_hit_bytes -= visit->missed_bytes;
    transfer->traffic.writeback_bytes += visit->outcome.hbm_write_bytes;
}

static void write_lines(MemorySystem *memory, GmTransfer *transfer, Visit *visit)
{
    const Use first_use = take_uses(memory, visit->chunk->lines.count);
    bring_lines(memory, lines_of(visit), survey_lines(memory, visit), first_use | USE_DIRTY);
    if (transfer->shape->atomic)
        turns_add_atomically(visit);
    else
        turns_write(visit);
    transfer->traffic.writeback_bytes += visit->outcome.hbm_write_bytes;
}

// Readers that bypass L2 still take turns at a line.
static void bypass_lines(MemorySystem *memory, GmTransfer *transfer, Visit *visit)
{
    const Chunk *chunk = visit->chunk;
    const Survey survey = survey_lines(memory, visit);
    memset(memory->meetings, MEETS_LINE, (size_t)chunk->lines.count);
    if (!transfer->shape->writes) {
        transfer->traffic.distinct_input_bytes += first_read_bytes(visit, transfer->span, survey);
        read_present(visit, survey);
        consider_band(memory, transfer->span, visit, survey, 0, 0);
    } else if (transfer->shape->atomic) {
        read_present(visit, survey);
    } else {
        for (int32_t i = 0; i < chunk->lines.count; i++)
            *memory->states[i] = line_with_sectors(*memory->states[i], chunk->parts[i].sectors);
    }
}

// Every request that bypasses L2 goes to HBM.
static void send_to_hbm(MemorySystem *memory, GmTransfer *transfer, Outcome *outcome)
{
    const Chunk *chunk = transfer->chunk;
    const TransferShape *shape = transfer->shape;
    outcome->hbm_write_bytes = shape->writes ? chunk->request_bytes : 0;
    if (shape->writes && !shape->atomic)
        return;
    outcome->fetch_wait_sum = chunk->requests * memory->miss_cycles;
    outcome->hbm_read_bytes = chunk->request_bytes;
    outcome->hbm_jumps =
        is_jump(transfer->last_fetched_line, transfer->line + chunk->lines.first_line) +
        chunk->jumps;
    transfer->last_fetched_line = transfer->line + list_last_line(chunk->lines);
    memset(memory->meetings, MEETS_CLEAN, (size_t)chunk->lines.count);
}

// A band can take new sectors only if they are the same in every line. Returns whether it has.
static bool touch_band_sectors(const MemorySystem *memory, GmTransfer *transfer, Band *band)
{
    const Chunk *chunk = transfer->chunk;
    if (!chunk->is_even || !band->is_even || !are_inside(transfer->span, band->lines))
        return false;
    const int64_t count =
        __builtin_popcount(chunk->sectors & ~band->sectors) * (int64_t)band->lines.count;
    if (transfer->span->is_input)
        transfer->traffic.distinct_input_bytes +=
            count * memory->chip->l2.line_bytes / LINE_SECTORS;
    band->sectors |= chunk->sectors;
    return true;
}

// Returns the band that has just the lines of the transfer's next chunk, and uses it. Else NULL.
static Band *use_band(MemorySystem *memory, GmTransfer *transfer, int64_t first_line)
{
    const Chunk *chunk = transfer->chunk;
    const LineState state = line_table_get(&memory->lines, first_line);
    if (!(state & LINE_BANDED) || !l2_has_numbers_left(&memory->l2, chunk->lines.count))
        return NULL;
    Band *band = band_of(&memory->bands, state);
    if (band->lines.first_line != first_line || band->lines.offsets != chunk->lines.offsets ||
        l2_group_is_broken(&memory->l2, band->group) ||
        band->bypasses != transfer->span->bypasses ||
        (chunk->sectors & ~band->sectors && !touch_band_sectors(memory, transfer, band)))
        return NULL;
    if (band->group != NO_GROUP)
        l2_use_group(&memory->l2, band->group, chunk->lines.count);
    transfer->span->band_credit++;
    return band;
}

// Returns how long each request waits.
static int64_t read_band(const MemorySystem *memory, Band *band, int64_t cycle)
{
    const int64_t turn_cycle = max_i64(band->cycle, cycle);
    band->cycle = turn_cycle + memory->chip->l2.same_line_cycles;
    return turn_cycle - cycle;
}

// `band` is NULL unless the chunk reads one that is arriving.
__attribute__((noinline)) static Outcome visit_lines(MemorySystem *memory, GmTransfer *transfer,
                                                     Band *band, int64_t cycle)
{
    Visit visit = {.memory = memory,
                   .chunk = transfer->chunk,
                   .first_line = transfer->line + transfer->chunk->lines.first_line,
                   .cycle = cycle,
                   .last_fetched_line = transfer->last_fetched_line};
    if (band) {
        if (!turns_read_arriving(&visit, band->arriving))
            band_arrive(band);
    } else if (transfer->span->bypasses) {
        bypass_lines(memory, transfer, &visit);
    } else if (transfer->shape->writes) {
        write_lines(memory, transfer, &visit);
    } else {
        read_lines(memory, transfer, &visit);
    }
    if (transfer->shape->writes)
        handoffs_note_write(&memory->handoffs, lines_of(&visit), transfer->task);
    transfer->last_fetched_line = visit.last_fetched_line;
    return visit.outcome;
}

// `band` is NULL unless the chunk has read one. No line of a band is written while it lasts.
static void count_handoffs(MemorySystem *memory, GmTransfer *transfer, Band *band, bool has_missed)
{
    LineList lines = transfer->chunk->lines;
    lines.first_line += transfer->line;
    const HandoffRead read = {
        .chunk = transfer->chunk,
        .first_line = lines.first_line,
        .meetings = has_missed ? memory->meetings : NULL,
        .writers =
            band && band->has_writers ? band->writers : handoffs_survey(&memory->handoffs, lines),
        .task = transfer->task,
    };
    handoffs_count(&memory->handoffs, &read, &transfer->traffic, memory->stats.handoffs);
    if (band) {
        band->writers = read.writers;
        band->has_writers = true;
    }
}

void access_lines(MemorySystem *memory, GmTransfer *transfer, int64_t cycle, Outcome *outcome)
{
    const Chunk *chunk = transfer->chunk;
    const TensorSpan *span = transfer->span;
    Traffic *traffic = &transfer->traffic;
    const bool reads = !transfer->shape->writes;
    const int64_t first_line = transfer->line + chunk->lines.first_line;
    Band *band = reads ? use_band(memory, transfer, first_line) : NULL;
    if (band && !band->arriving)
        *outcome = (Outcome){.line_wait_sum = chunk->requests * read_band(memory, band, cycle)};
    else
        *outcome = visit_lines(memory, transfer, band, cycle);

    if (span->bypasses) {
        send_to_hbm(memory, transfer, outcome);
    } else if (reads) {
        traffic->l2_read_bytes += chunk->bytes;
        traffic->l2_hit_bytes += chunk->bytes;
    }
    traffic->hbm_read_bytes += outcome->hbm_read_bytes;
    traffic->hbm_write_bytes += outcome->hbm_write_bytes;
    if (reads && span->has_handoffs)
        count_handoffs(memory, transfer, band, outcome->hbm_read_bytes > 0);
    memory->handoffs.l2_traffic_bytes += span->bypasses ? 0 : chunk->request_bytes;
}

void foresee_lines(const MemorySystem *memory, const GmTransfer *transfer)
{
    const Chunk *end = transfer->chunk + min_i64(transfer->end - transfer->chunk, FORESEEN_CHUNKS);
    for (const Chunk *chunk = transfer->chunk; chunk < end; chunk++) {
        LineList lines = chunk->lines;
        lines.first_line += transfer->line;
        const LineState state = line_table_get(&memory->lines, lines.first_line);
        if (state & LINE_BANDED) {
            const Band *band = band_of(&memory->bands, state);
            __builtin_prefetch(band);
            __builtin_prefetch(&band->sectors);
            continue;
        }
        if (!memory->l2.sets) // The tables of tensors that fit L2 mostly stay in the host's cache.
            return;
        line_table_foresee(&memory->lines, lines);
        if (transfer->span->has_handoffs && !transfer->shape->writes)
            line_table_foresee(&memory->handoffs.writers, lines);
    }
}

// Returns false if L2 has the line already, which then becomes no newer.
static bool prefetch_line(MemorySystem *memory, Visit *visit, int64_t line)
{
    L2 *l2 = &memory->l2;
    LineState *state = line_table_at(&memory->lines, line);
    if (l2->sets ? l2_look_up(l2, l2_home(l2, line)).hits : *state & LINE_PRESENT)
        return false;
    unband(memory, state);
    *memory->meetings = MEETS_CLEAN;
    if (l2->sets)
        fill_lines(memory, (LineList){.first_line = line, .offsets = (int64_t[]){0}, .count = 1},
                   take_uses(memory, 1));
    turns_prefetch(visit, line, state, *memory->meetings);
    return true;
}

Outcome prefetch_lines(MemorySystem *memory, int64_t cycle)
{
    const TensorSpan *span = &memory->spans.items[memory->prefetch_tensor];
    int64_t line = span->first_line + memory->prefetched_lines;
    Visit visit = {.memory = memory, .cycle = cycle, .last_fetched_line = line - 1};
    for (int64_t room = memory->chip->dma.chunk_requests; room > 0 && line < span->end_line; line++)
        room -= prefetch_line(memory, &visit, line);
    memory->prefetched_lines = line - span->first_line;
    Traffic *traffic = &memory->stats.by_tensor.items[memory->prefetch_tensor];
    traffic->hbm_read_bytes += visit.outcome.hbm_read_bytes;
    traffic->prefetch_bytes += visit.outcome.hbm_read_bytes;
    memory->handoffs.l2_traffic_bytes += visit.outcome.hbm_read_bytes;
    return visit.outcome;
}

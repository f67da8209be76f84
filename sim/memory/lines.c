// A chunk that reads a band is over in one step. Any other makes a few short passes over its lines:
// it surveys their states, brings them into L2, and takes its turns at them.
#include "sim/memory/lines.h"

#include "sim/memory/fills.h"

#include <string.h>

enum { MIN_BAND_PARTS = 4 };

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
        if (*states[i] & LINE_BANDED)
            bands_dissolve(&memory->bands, band_of(&memory->bands, *states[i]));
    return survey_lines(memory, visit);
}

static Use take_uses(MemorySystem *memory, int32_t count)
{
    if (!l2_has_uses_left(&memory->l2, count)) {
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

// Returns how much of an input the chunk reads for the first time.
static int64_t first_read_bytes(const Visit *visit, const TensorSpan *span, Survey survey)
{
    const MemorySystem *memory = visit->memory;
    const Chunk *chunk = visit->chunk;
    const LineList lines = lines_of(visit);
    if (!span->is_input || !(chunk->sectors & ~line_sectors(survey.in_all)))
        return 0;
    const int64_t sector_bytes = memory->chip->l2.line_bytes / LINE_SECTORS;
    const bool is_inside = lines.order != LINES_SCATTER && lines.first_line > span->first_line &&
                           lines.first_line + lines.offsets[lines.count - 1] + 1 < span->end_line;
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

// Lines that are all alike, or that all have a queue, were last read together, and probably will be
// again. The chunk has just read them with no miss.
static void consider_band(MemorySystem *memory, const Visit *visit, Survey survey, Use first_use)
{
    const Band band = {
        .lines = lines_of(visit), .first_use = first_use, .sectors = line_sectors(survey.in_all)};
    if (!band.lines.is_kept || band.lines.order == LINES_SCATTER ||
        band.lines.count < MIN_BAND_PARTS || !(survey.in_all & LINE_READ) ||
        visit->chunk->sectors & ~band.sectors)
        return;
    const bool were_alike =
        line_cycle(survey.in_any) == line_cycle(survey.in_all) && !(survey.in_any & LINE_FETCHING);
    const bool are_alike = were_alike || !survey.has_wait;
    if (were_alike ||
        (survey.in_all & LINE_FETCHING && (are_alike || band.lines.order == LINES_RISE)))
        bands_form(&memory->bands, band, memory->states, memory->homes, are_alike);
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
    if (misses == 0) {
        read_present(visit, survey);
        consider_band(memory, visit, survey, first_use);
    } else if (misses == count) {
        turns_read_absent(visit);
    } else {
        turns_read(visit);
    }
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

// Each request goes to HBM, but readers still take turns at a line.
static void bypass_lines(MemorySystem *memory, GmTransfer *transfer, Visit *visit)
{
    const Chunk *chunk = visit->chunk;
    const LineList lines = lines_of(visit);
    const Survey survey = survey_lines(memory, visit);
    Outcome *outcome = &visit->outcome;
    if (transfer->shape->writes) {
        outcome->hbm_write_bytes = chunk->request_bytes;
        for (int32_t i = 0; i < lines.count; i++)
            *memory->states[i] = line_with_sectors(*memory->states[i], chunk->parts[i].sectors);
        if (!transfer->shape->atomic)
            return;
    } else {
        transfer->traffic.distinct_input_bytes += first_read_bytes(visit, transfer->span, survey);
    }
    memset(memory->meetings, MEETS_LINE, (size_t)lines.count);
    read_present(visit, survey);
    outcome->fetch_wait_sum = chunk->requests * memory->miss_cycles;
    outcome->hbm_read_bytes = chunk->request_bytes;
    outcome->hbm_jumps = is_jump(visit->last_fetched_line, lines.first_line) + chunk->jumps;
    visit->last_fetched_line = lines.first_line + lines.offsets[lines.count - 1];
    memset(memory->meetings, MEETS_CLEAN, (size_t)lines.count);
}

// Returns the band that has just the chunk's lines, if reading them shows no new sector. Else NULL.
static Band *find_band(const MemorySystem *memory, const Chunk *chunk, int64_t first_line)
{
    const LineState state = line_table_get(&memory->lines, first_line);
    if (!(state & LINE_BANDED) || !l2_has_uses_left(&memory->l2, chunk->lines.count))
        return NULL;
    Band *band = band_of(&memory->bands, state);
    const bool matches = band->lines.first_line == first_line &&
                         band->lines.offsets == chunk->lines.offsets &&
                         !(chunk->sectors & ~band->sectors);
    return matches ? band : NULL;
}

// Returns how long each request waits.
static int64_t read_band(MemorySystem *memory, Band *band, int64_t cycle)
{
    const int64_t turn_cycle = max_i64(band->cycle, cycle);
    band->first_use = l2_take_uses(&memory->l2, band->lines.count);
    band->cycle = turn_cycle + memory->chip->l2.same_line_cycles;
    return turn_cycle - cycle;
}

static void read_arriving_band(MemorySystem *memory, Band *band, Visit *visit)
{
    band->first_use = l2_take_uses(&memory->l2, band->lines.count);
    if (!turns_read_arriving(visit, band->arriving))
        band_arrive(band);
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
    if (band)
        read_arriving_band(memory, band, &visit);
    else if (transfer->span->bypasses)
        bypass_lines(memory, transfer, &visit);
    else if (transfer->shape->writes)
        write_lines(memory, transfer, &visit);
    else
        read_lines(memory, transfer, &visit);
    if (transfer->shape->writes)
        handoffs_note_write(&memory->handoffs, lines_of(&visit), transfer->task);
    transfer->last_fetched_line = visit.last_fetched_line;
    transfer->traffic.hbm_read_bytes += visit.outcome.hbm_read_bytes;
    transfer->traffic.hbm_write_bytes += visit.outcome.hbm_write_bytes;
    return visit.outcome;
}

void access_lines(MemorySystem *memory, GmTransfer *transfer, int64_t cycle, Outcome *outcome)
{
    const Chunk *chunk = transfer->chunk;
    const TensorSpan *span = transfer->span;
    const bool reads = !transfer->shape->writes;
    const int64_t first_line = transfer->line + chunk->lines.first_line;
    Band *band = NULL;
    if (reads && !span->bypasses) {
        transfer->traffic.l2_read_bytes += chunk->bytes;
        transfer->traffic.l2_hit_bytes += chunk->bytes;
        band = find_band(memory, chunk, first_line);
    }
    if (band && !band->arriving)
        *outcome = (Outcome){.line_wait_sum = chunk->requests * read_band(memory, band, cycle)};
    else
        *outcome = visit_lines(memory, transfer, band, cycle);
    if (reads && span->has_handoffs)
        handoffs_count(&memory->handoffs, chunk, first_line,
                       outcome->hbm_read_bytes ? memory->meetings : NULL, transfer->task,
                       &transfer->traffic, memory->stats.handoffs);
    memory->handoffs.l2_traffic_bytes += span->bypasses ? 0 : chunk->request_bytes;
}

void foresee_bands(const MemorySystem *memory, const GmTransfer *transfer)
{
    if (memory->bands.list.count == 0)
        return;
    for (const Chunk *chunk = transfer->chunk; chunk < transfer->end; chunk++) {
        const LineState state =
            line_table_get(&memory->lines, transfer->line + chunk->lines.first_line);
        if (!(state & LINE_BANDED))
            return;
        const Band *band = band_of(&memory->bands, state);
        __builtin_prefetch(band);
        __builtin_prefetch(&band->sectors);
    }
}

// Returns false if L2 has the line already, which then becomes no newer.
static bool prefetch_line(MemorySystem *memory, Visit *visit, int64_t line)
{
    L2 *l2 = &memory->l2;
    LineState *state = line_table_at(&memory->lines, line);
    if (l2->sets ? l2_look_up(l2, l2_home(l2, line)).hits : *state & LINE_PRESENT)
        return false;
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

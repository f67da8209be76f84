#include "sim/memory/footprint.h"

#include "isa/cost/cost.h"

#include <string.h>

// A pool holds one item for each key.
typedef struct {
    Map index;
    VEC(void *) items;
} Pool;

struct Footprints {
    const Chip *chip;
    int64_t period_bytes; // Addresses this far apart are aligned alike, for every rule.
    int64_t room_bytes;
    Pool shapes, footprints, offsets;
    Arena arena;
};

// A cutter goes through the bursts of a move, and cuts them into chunks.
typedef struct {
    const Chip *chip;
    const TransferShape *shape;
    FootprintDraft *draft;
    int64_t splits, port_cycles; // They count from the start of the move.
    int64_t earlier_bursts;      // So many had ended before the last chunk.
} Cutter;

// Returns the place of the key's item, which starts as NULL. It lasts until a key is added.
static void **pool_entry(Pool *pool, const void *key, size_t key_bytes)
{
    uint32_t *index = map_entry(&pool->index, key, key_bytes);
    if (*index == NO_INDEX) {
        *index = (uint32_t)pool->items.count;
        VEC_PUSH(&pool->items, NULL);
    }
    return &pool->items.items[*index];
}

static void pool_free(Pool *pool)
{
    map_free(&pool->index);
    free((void *)pool->items.items);
}

Footprints *footprints_new(const Chip *chip, int64_t room_bytes)
{
    Footprints *footprints = MEM_NEW(Footprints, 1);
    footprints->chip = chip;
    footprints->period_bytes =
        max_i64(chip->l2.line_bytes, max_i64(chip->dma.aligned_bytes, chip->dma.nz_aligned_bytes));
    footprints->room_bytes = room_bytes;
    return footprints;
}

void footprints_free(Footprints *footprints)
{
    pool_free(&footprints->shapes);
    pool_free(&footprints->footprints);
    pool_free(&footprints->offsets);
    arena_free(&footprints->arena);
    free(footprints);
}

void footprint_draft_free(FootprintDraft *draft)
{
    VEC_FREE(&draft->chunks);
    VEC_FREE(&draft->parts);
    VEC_FREE(&draft->offsets);
}

// The rest of a shape follows from its route and from what is in the key.
static TransferShape *keep_shape(Footprints *footprints, const TransferShape *shape, int64_t route)
{
    enum { FIELDS = 6, BOX_FIELDS = 2 + 2 * BOX_DIMS };
    int64_t key[FIELDS + 2 * BOX_FIELDS] = {route,         shape->kind,   shape->route.min_cycles,
                                            shape->writes, shape->atomic, shape->rules.falls_apart};
    int64_t *field = key + FIELDS;
    for (const Box *box = shape->boxes; box < shape->boxes + shape->box_count; box++) {
        *field++ = box->offset_bytes;
        *field++ = box->run_bytes;
        for (int32_t dim = 0; dim < BOX_DIMS; dim++) {
            *field++ = box->count[dim];
            *field++ = box->stride_bytes[dim];
        }
    }
    void **kept = pool_entry(&footprints->shapes, key, (size_t)(field - key) * sizeof *key);
    if (!*kept)
        *kept = arena_copy(&footprints->arena, shape, 1, sizeof *shape);
    return *kept;
}

TransferShape *footprints_move_shape(Footprints *footprints, const Instr *move)
{
    const Chip *chip = footprints->chip;
    const bool is_row = move->op == OP_INDEXED_MOVE;
    const Instr each = is_row ? indexed_move_row(move) : *move;
    const Route route = move_route(move);
    TransferShape shape = {.owner = footprints,
                           .kind = is_row ? TRANSFER_ROW : TRANSFER_MOVE,
                           .writes = move->dst.space == SPACE_GM,
                           .atomic = move->atomic_add,
                           .route = chip->routes[route],
                           .rules = move_burst_rules(chip, &each)};
    shape.box_count = move_bursts(chip, &each, shape.boxes);
    for (size_t box = 0; box < shape.box_count; box++)
        shape.boxes[box].offset_bytes -= instr_gm_operand(&each)->address;
    if (!is_row) {
        shape.route.min_cycles = move_min_cycles(chip, move);
        shape.conflict_cycles = burst_conflict_cycles(chip, shape.boxes, !shape.writes);
    }
    return keep_shape(footprints, &shape, route);
}

TransferShape *footprints_cache_line_shape(Footprints *footprints, int64_t bytes, bool writes)
{
    const Chip *chip = footprints->chip;
    const TransferShape shape = {.owner = footprints,
                                 .kind = TRANSFER_CACHE_LINE,
                                 .writes = writes,
                                 .route = {.bytes_per_cycle = (double)chip->l2.line_bytes,
                                           .latency_cycles = chip->scalar.miss_cycles,
                                           .min_cycles = 1,
                                           .outstanding_requests = 1},
                                 .rules = {.aligned_bytes = 1},
                                 .box_count = 1,
                                 .boxes = {{.run_bytes = bytes}}};
    return keep_shape(footprints, &shape, ROUTE_COUNT);
}

// The port's time is rounded for the move so far, so that the size of a chunk changes nothing here.
static void price_chunk(Cutter *cutter, Chunk *chunk, int64_t least_port_cycles)
{
    const Chip *chip = cutter->chip;
    const TransferShape *shape = cutter->shape;
    const RouteCost *route = &shape->route;
    const Traffic *so_far = &cutter->draft->footprint.traffic;
    const int64_t port_cycles =
        whole_cycles((double)so_far->request_bytes / route->bytes_per_cycle +
                     (double)cutter->splits * shape->rules.split_cycles +
                     (double)so_far->bursts * shape->conflict_cycles);
    chunk->port_cycles = max_i64(1, max_i64(port_cycles, least_port_cycles) - cutter->port_cycles);
    cutter->port_cycles += chunk->port_cycles;

    const double requests = (double)chunk->requests, window = route->outstanding_requests;
    chunk->window_cycles =
        requests * (double)route->latency_cycles / window +
        (double)(so_far->bursts - cutter->earlier_bursts) * shape->conflict_cycles;
    cutter->earlier_bursts = so_far->bursts;
    chunk->working_cycles = max_i64(chunk->port_cycles, whole_cycles(chunk->window_cycles));
    chunk->window_share = requests < window ? requests / window : 1;
    chunk->l2_cycles = l2_turn_bytes(chip, requests, (double)chunk->request_bytes) *
                       (1 / chip_l2_bytes_per_cycle(chip)) *
                       (shape->atomic ? chip->l2.atomic_add_turns : 1);
}

// Returns the last chunk, or a new one if that is full.
static Chunk *chunk_with_room(Cutter *cutter, int64_t line)
{
    FootprintDraft *draft = cutter->draft;
    if (draft->chunks.count > 0) {
        Chunk *last = &VEC_LAST(&draft->chunks);
        if (last->requests < cutter->chip->dma.chunk_requests)
            return last;
        price_chunk(cutter, last, 0);
    }
    VEC_PUSH(&draft->chunks, (Chunk){.lines = {.first_line = line}});
    return &VEC_LAST(&draft->chunks);
}

static void note_step(Chunk *chunk, int64_t last_line, int64_t line)
{
    chunk->jumps += is_jump(last_line, line);
    if (line < last_line)
        chunk->lines.order = LINES_SCATTER;
    else if (line == last_line && chunk->lines.order == LINES_RISE)
        chunk->lines.order = LINES_REPEAT;
}

// Adds the bytes [from, to) of one line, in a burst that began at `start`.
static void add_part(Cutter *cutter, int64_t start, int64_t from, int64_t to)
{
    FootprintDraft *draft = cutter->draft;
    const int32_t line_shift = __builtin_ctzll((uint64_t)cutter->chip->l2.line_bytes);
    const int32_t sector_shift = line_shift - LINE_SECTOR_BITS;
    const int64_t first_sector = (from >> sector_shift) % LINE_SECTORS;
    const int64_t last_sector = ((to - 1) >> sector_shift) % LINE_SECTORS;
    const LineRequests requests =
        line_requests(cutter->chip, &cutter->shape->rules, start, from, to);
    const LinePart part = {.bytes = (uint16_t)(to - from),
                           .request_bytes = (uint16_t)requests.bytes,
                           .sectors = (uint16_t)((2U << last_sector) - (1U << first_sector)),
                           .sector_count = (uint8_t)(last_sector - first_sector + 1),
                           .requests = (uint8_t)requests.count};

    Chunk *chunk = chunk_with_room(cutter, from >> line_shift);
    const int64_t offset = (from >> line_shift) - chunk->lines.first_line;
    if (chunk->lines.count++ > 0)
        note_step(chunk, VEC_LAST(&draft->offsets), offset);
    VEC_PUSH(&draft->offsets, offset);
    VEC_PUSH(&draft->parts, part);
    chunk->sectors |= part.sectors;
    chunk->sector_count += part.sector_count;
    chunk->bytes += part.bytes;
    chunk->requests += part.requests;
    chunk->request_bytes += part.request_bytes;
    draft->footprint.traffic.request_bytes += part.request_bytes;
    cutter->splits += requests.splits;
}

// Adds the bursts of the box's dimensions from `dim` on.
static void add_bursts(Cutter *cutter, const Box *box, int32_t dim, int64_t start)
{
    if (dim < box->dims) {
        for (int64_t i = 0; i < box->count[dim]; i++)
            add_bursts(cutter, box, dim + 1, start + i * box->stride_bytes[dim]);
        return;
    }
    const int64_t end = start + box->run_bytes;
    for (int64_t from = start, to = 0; from < end; from = to) {
        to = min_i64(end, (from | (cutter->chip->l2.line_bytes - 1)) + 1);
        add_part(cutter, start, from, to);
    }
    cutter->draft->footprint.traffic.bursts++;
}

static void draft_footprint(FootprintDraft *draft, const TransferShape *shape, int64_t phase_bytes)
{
    const Chip *chip = shape->owner->chip;
    Footprint *footprint = &draft->footprint;
    *footprint = (Footprint){.phase_bytes = phase_bytes};
    draft->chunks.count = draft->parts.count = draft->offsets.count = 0;
    Cutter cutter = {.chip = chip, .shape = shape, .draft = draft};
    for (const Box *box = shape->boxes; box < shape->boxes + shape->box_count; box++)
        add_bursts(&cutter, box, 0, phase_bytes + box->offset_bytes);
    price_chunk(&cutter, &VEC_LAST(&draft->chunks), shape->route.min_cycles);

    int64_t first_part = 0, bytes = 0;
    VEC_EACH (chunk, &draft->chunks) {
        chunk->lines.first_line -= phase_bytes / chip->l2.line_bytes;
        chunk->lines.offsets = draft->offsets.items + first_part;
        chunk->parts = draft->parts.items + first_part;
        chunk->is_even =
            chunk->lines.order == LINES_RISE &&
            chunk->sector_count == __builtin_popcount(chunk->sectors) * chunk->lines.count;
        first_part += chunk->lines.count;
        bytes += chunk->bytes;
    }
    footprint->chunks = draft->chunks.items;
    footprint->end = draft->chunks.items + draft->chunks.count;
    Traffic *traffic = &footprint->traffic;
    *(shape->writes ? &traffic->write_bytes : &traffic->read_bytes) = bytes;
    traffic->indexed_rows = shape->kind == TRANSFER_ROW;
    traffic->indexed_bytes = shape->kind == TRANSFER_ROW ? bytes : 0;
    traffic->scalar_bytes = shape->kind == TRANSFER_CACHE_LINE ? bytes : 0;
}

static void *keep(Footprints *footprints, const void *items, size_t count, size_t item_bytes)
{
    footprints->room_bytes -= (int64_t)(count * item_bytes);
    return arena_copy(&footprints->arena, items, count, item_bytes);
}

static Footprint *keep_footprint(Footprints *footprints, const FootprintDraft *draft)
{
    Chunk *chunks = keep(footprints, draft->chunks.items, draft->chunks.count, sizeof *chunks);
    for (Chunk *chunk = chunks; chunk < chunks + draft->chunks.count; chunk++) {
        LineList *lines = &chunk->lines;
        const size_t count = (size_t)lines->count;
        void **offsets = pool_entry(&footprints->offsets, lines->offsets, count * sizeof(int64_t));
        if (!*offsets)
            *offsets = keep(footprints, lines->offsets, count, sizeof(int64_t));
        lines->offsets = *offsets;
        lines->is_kept = true;
        chunk->parts = keep(footprints, chunk->parts, count, sizeof(LinePart));
    }
    Footprint *footprint = keep(footprints, &draft->footprint, 1, sizeof *footprint);
    footprint->chunks = chunks;
    footprint->end = chunks + draft->chunks.count;
    return footprint;
}

const Footprint *footprint_at(TransferShape *shape, int64_t address, FootprintDraft *draft)
{
    Footprints *footprints = shape->owner;
    const int64_t phase_bytes = address & (footprints->period_bytes - 1);
    const Footprint **recent = &shape->recent[phase_bytes / (2 * BLOCK_BYTES) % RECENT_FOOTPRINTS];
    if (*recent && (*recent)->phase_bytes == phase_bytes)
        return *recent;

    Pool *pool = &footprints->footprints;
    const uint64_t key[] = {(uintptr_t)shape, (uint64_t)phase_bytes};
    const uint32_t index = map_get(&pool->index, key, sizeof key);
    if (index != NO_INDEX)
        return *recent = pool->items.items[index];
    draft_footprint(draft, shape, phase_bytes);
    if (footprints->room_bytes < (int64_t)(draft->parts.count * sizeof(LinePart)))
        return &draft->footprint;
    return *recent = *pool_entry(pool, key, sizeof key) = keep_footprint(footprints, draft);
}

// A move's footprint is the lines that it touches, cut into chunks, and what those ask of its port
// and of L2. It follows from the move's shape and from where in a line the move starts. Programs
// have few of either, so each footprint is worked out once.
#pragma once

#include "base/map.h"
#include "isa/cost/requests.h"
#include "sim/traffic.h"

enum { LINE_SECTOR_BITS = 4, LINE_SECTORS = 1 << LINE_SECTOR_BITS };

// A part is what one burst covers of one line.
typedef struct {
    uint16_t bytes, request_bytes;
    uint16_t sectors; // It has a bit for each sixteenth of the line that the part reaches.
    uint8_t sector_count, requests;
} LinePart;

typedef enum __attribute__((packed)) {
    LINES_RISE,    // Each line is past the one before.
    LINES_REPEAT,  // Some are the same as the one before.
    LINES_SCATTER, // Some are before it.
} LineOrder;

// HBM takes longer for a line that is neither the last that it read nor the next.
static inline bool is_jump(int64_t last_line, int64_t line)
{
    return (uint64_t)(line - last_line) > 1;
}

// A list names the line of each of a chunk's parts. Short rows may name one line several times.
typedef struct {
    int64_t first_line;
    const int64_t *offsets; // They count from first_line, so the first is 0.
    int32_t count;
    bool is_kept; // The offsets last for the launch, and equal ones have one address.
    LineOrder order;
} LineList;

static inline int64_t list_last_line(LineList lines)
{
    return lines.first_line + lines.offsets[lines.count - 1];
}

typedef struct {
    LineList lines; // They count from the line of the move's address.
    const LinePart *parts;
    uint16_t sectors;     // Some part reaches each of these.
    bool is_even;         // Every part reaches them all, in a line of its own.
    int32_t jumps;        // They are those from one part's line to the next.
    int32_t sector_count; // This and the next three are sums over the parts.
    int64_t bytes, requests, request_bytes;

    int64_t port_cycles;
    int64_t working_cycles; // It is the longer of those and of the next.
    double window_cycles;   // The port's window allows it this long, if all hit.
    double window_share;    // It fills this much of that window, at most 1.
    double l2_cycles;       // It takes this long of L2, which all cores share.
} Chunk;

typedef struct {
    const Chunk *chunks, *end;
    int64_t phase_bytes; // The move's address is this far past a well aligned one.
    Traffic traffic;     // It has the counts that do not depend on what L2 holds.
} Footprint;

typedef enum { TRANSFER_MOVE, TRANSFER_ROW, TRANSFER_CACHE_LINE } TransferKind;

enum { RECENT_FOOTPRINTS = 8 };

// A shape is a transfer apart from its address.
typedef struct {
    struct Footprints *owner;
    const Footprint *recent[RECENT_FOOTPRINTS]; // These save most look-ups.
    TransferKind kind;
    bool writes, atomic;
    RouteCost route; // Its min_cycles are this shape's own.
    BurstRules rules;
    double conflict_cycles; // Each burst loses this much to the one before.
    size_t box_count;
    Box boxes[2]; // Their runs are the bursts.
} TransferShape;

// A footprint is worked out here, and stays here if there is no room to keep it.
typedef struct {
    Footprint footprint;
    VEC(Chunk) chunks;
    VEC(LinePart) parts;
    VEC(int64_t) offsets;
} FootprintDraft;

typedef struct Footprints Footprints;

// It borrows `chip`, and keeps footprints until they take `room_bytes`.
Footprints *footprints_new(const Chip *chip, int64_t room_bytes);
void footprints_free(Footprints *footprints);

// Returns the shape of a move to or from GM, or of one row of an indexed move. Its address is that
// of the GM operand. Shapes last as long as `footprints` does.
TransferShape *footprints_move_shape(Footprints *footprints, const Instr *move);

// Returns the shape with which a scalar unit fetches a line of its data cache, or writes one back.
TransferShape *footprints_cache_line_shape(Footprints *footprints, int64_t bytes, bool writes);

// The result lasts at least until `draft` is used again.
const Footprint *footprint_at(TransferShape *shape, int64_t address, FootprintDraft *draft);
void footprint_draft_free(FootprintDraft *draft);

// Rounds a time up.
static inline int64_t whole_cycles(double cycles)
{
    const int64_t whole = (int64_t)cycles;
    return whole + ((double)whole < cycles);
}

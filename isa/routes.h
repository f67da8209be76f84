// A path joins two spaces, and says what a move between them can do. A route says what that costs:
// several paths may share one, and a path may take another when it converts.
#pragma once

#include "isa/opcodes.h"

// Each route has a section of figures in the chip file.
typedef enum {
    ROUTE_GM_TO_L1,
    ROUTE_GM_TO_L1_NZ,
    ROUTE_GM_TO_L0,
    ROUTE_GM_TO_UB,
    ROUTE_UB_TO_GM,
    ROUTE_L1_TO_GM,
    ROUTE_L0C_TO_GM,
    ROUTE_L0C_TO_L1,
    ROUTE_L1_TO_L0A,
    ROUTE_L1_TO_L0B,
    ROUTE_L1_TO_BIAS,
    ROUTE_L1_TO_SCALE,
    ROUTE_COUNT,
} Route;

// A reorder names the element orders of a move's source and destination.
typedef enum { ND_TO_ND, ND_TO_NZ, NZ_TO_ND, NZ_TO_NZ, REORDER_COUNT } Reorder;

extern const char *const reorder_names[REORDER_COUNT];

// A conversion says what a path can do to the element type.
typedef enum {
    CONVERT_NOTHING,
    CONVERT_WIDEN,   // It widens fp16 to fp32.
    CONVERT_FIXPIPE, // fixpipe_converts gives the pairs.
} PathConversion;

typedef struct {
    Space from, to;
    CoreKind core_kind;
    Pipe pipe;
    EnumSet reorders, modifiers;
    PathConversion conversion;
    Route route;

    // Some paths turn ND into NZ a row at a time, so that touching rows never join into one burst.
    bool converts_by_row;
    Route converting_route;
} MovePath;

enum { MOVE_PATH_COUNT = 12 };
extern const MovePath move_paths[MOVE_PATH_COUNT];

// Returns NULL if the chip has no such path.
const MovePath *move_path(Space from, Space to);

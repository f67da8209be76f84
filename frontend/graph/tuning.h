// What steers the compiler without changing the mathematics: tiles, labels and options.
#pragma once

#include "isa/instr.h"

// Extents by DIM_M, DIM_K and DIM_N. All zero for `auto`.
typedef struct {
    int64_t l0[DIM_COUNT], l1[DIM_COUNT];
} CubeTile;

typedef enum {
    OPTION_CUBE_L1_REUSE, // in the three merge maps, 0 lets the compiler choose
    OPTION_CUBE_NBUFFER,
    OPTION_VEC_NBUFFER,
    OPTION_MG_COPYIN_UPPER_BOUND,
    OPTION_SG_PARALLEL_NUM,
    OPTION_SG_PG_LOWER_BOUND,
    OPTION_COPYOUT_RESOLVE_COALESCING,
    OPTION_STITCH_FUNCTION_MAX_NUM,
    OPTION_COUNT
} Option;

typedef struct {
    const char *name;
    int64_t fallback, low, high;
    bool is_merge_map;
    const char *summary;
} OptionInfo;

extern const OptionInfo option_table[OPTION_COUNT];

// The settings in force where an op was made, with users' overrides and merge maps applied.
typedef struct {
    const char *label; // "" for none
    CubeTile cube_tile;
    Shape vec_tile; // as stated, of any rank; rank 0 for `auto`
    int64_t option[OPTION_COUNT];
} Tuning;

// MxKxN where L0 and L1 agree, else M0xM1xK0xK1xN0xN1; or `auto`.
ShortText cube_tile_text(const CubeTile *tile);
ShortText vec_tile_text(const Shape *tile);

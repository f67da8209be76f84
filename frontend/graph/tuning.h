// What steers the compiler without changing the mathematics: tiles, labels and options.
#pragma once

#include "isa/instr.h"

// Extents by DIM_M, DIM_K and DIM_N. All zero for `auto`.
typedef struct {
    int64_t l0[DIM_COUNT], l1[DIM_COUNT];
    int64_t b_l1_k; // Unless this is 0, B's blocks in L1 have this k, and l1[DIM_K] is only A's.
} CubeTile;

static inline int64_t cube_tile_b_l1_k(const CubeTile *tile)
{
    return tile->b_l1_k ? tile->b_l1_k : tile->l1[DIM_K];
}

// Keeps equal tiles equal, by leaving `b_l1_k` at 0 where it can.
static inline void cube_tile_set_l1_k(CubeTile *tile, int64_t of_a, int64_t of_b)
{
    tile->l1[DIM_K] = of_a;
    tile->b_l1_k = of_b == of_a ? 0 : of_b;
}

typedef enum {
    OPTION_CUBE_L1_REUSE, // in the three merge maps, 0 lets the compiler choose
    OPTION_CUBE_NBUFFER,
    OPTION_VEC_NBUFFER,
    OPTION_MG_COPYIN_UPPER_BOUND,
    OPTION_SG_PARALLEL_NUM,
    OPTION_SG_PG_LOWER_BOUND,
    OPTION_COPYOUT_RESOLVE_COALESCING,
    OPTION_STITCH_FUNCTION_MAX_NUM,
    OPTION_SCALAR_REDUCTIONS,
    OPTION_MAX_WORKSPACE_KB,
    OPTION_DEVICE_SCHED_PARALLELISM,
    OPTION_COMBINE_AXIS,
    OPTION_VEC_NBUFFER_REACH, // It holds a MergeReach.
    OPTION_SG_SET_SCOPE,
    OPTION_SG_MERGE_PARALLEL,
    OPTION_SG_MERGE_OUTSIDE,
    OPTION_COUNT
} Option;

// This says which like vector subgraphs may merge. Related ones share a producer or a consumer.
typedef enum { REACH_ANY_IF_STATED, REACH_RELATED, REACH_ANY } MergeReach;

enum {
    NO_SCOPE = -1,
    MERGE_MAP_COUNT = OPTION_VEC_NBUFFER + 1, // The merge maps come first among the options.
    MAX_NUMBERED_KINDS = 32,
};

// An option governs products, vector ops, or the runtime.
typedef enum { SCOPE_CUBE, SCOPE_VECTOR, SCOPE_RUNTIME } OptionScope;

typedef struct {
    const char *name;
    OptionScope scope;
    int64_t fallback, low, high;
    bool is_merge_map;
    bool is_listed_if_set; // A label's options name it only where it differs from its fallback.
    const char *summary;
} OptionInfo;

extern const OptionInfo option_table[OPTION_COUNT];

// These settings were in force where an op was made, with users' overrides and merge maps applied.
typedef struct {
    const char *label; // "" for none
    CubeTile cube_tile;
    Shape vec_tile; // as stated, of any rank; rank 0 for `auto`
    int64_t option[OPTION_COUNT];
    // A merge map may have a count for the nth kind of like subgraphs. Where it is 0, it has none.
    int32_t count_of_kind[MERGE_MAP_COUNT][MAX_NUMBERED_KINDS];
} Tuning;

// MxKxN where L0 and L1 agree, else M0xM1xK0xK1xN0xN1, with KAxKB for K1 if A and B differ; or
// `auto`.
ShortText cube_tile_text(const CubeTile *tile);
ShortText vec_tile_text(const Shape *tile);

// Extents beyond this are surely mistakes, and would let the product of three overflow.
enum { MAX_TILE_EXTENT = 1 << 20 };

enum { MAX_CUBE_TILE_EXTENTS = 2 * DIM_COUNT + 1 };

// From three extents, or six (L0 then L1, for m, k and n), or seven (k has an L1 extent for A and
// one for B). Whether it fits a chip is the compiler's question.
bool cube_tile_from_list(const int64_t *extents, size_t count, CubeTile *tile, Site site,
                         Diag *diag);
bool vec_tile_check(const Shape *tile, Site site, Diag *diag);

// These read what the two _text functions write, and [128,64,256].
bool cube_tile_parse(const char *text, CubeTile *tile, Site site, Diag *diag);
bool vec_tile_parse(const char *text, Shape *tile, Site site, Diag *diag);

// Finds an option by name, in any case, or suggests the nearest.
bool option_find(const char *name, Option *option, Site site, Diag *diag);
bool option_check(Option option, int64_t value, Site site, Diag *diag);

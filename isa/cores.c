#include "isa/cores.h"

const char *const core_kind_names[CORE_KIND_COUNT] = {
    [CORE_CUBE] = "cube",
    [CORE_VECTOR] = "vector",
};

const char *const pipe_names[PIPE_COUNT + 1] = {
    [PIPE_MTE2] = "MTE2", [PIPE_MTE1] = "MTE1", [PIPE_M] = "M", [PIPE_FIX] = "FIX",
    [PIPE_V] = "V",       [PIPE_MTE3] = "MTE3", [PIPE_S] = "S", [PIPE_ALL] = "ALL",
};

const char *const space_names[SPACE_COUNT] = {
    [SPACE_NONE] = "none",   [SPACE_IMMEDIATE] = "immediate",
    [SPACE_GM] = "gm",       [SPACE_L1] = "l1",
    [SPACE_L0A] = "l0a",     [SPACE_L0B] = "l0b",
    [SPACE_L0C] = "l0c",     [SPACE_BIAS] = "bias",
    [SPACE_SCALE] = "scale", [SPACE_UB] = "ub",
};

enum {
    FRACTAL_BYTES = FRACTAL_ROWS * BLOCK_BYTES,
    ACCUMULATOR_ROW_BYTES = L0C_STRIP_COLS * 4,
};

#define LOCAL_SPACE(name, kind, alignment, ...)                                    \
    {                                                                              \
        .title = (name), .is_memory = true, .is_local = true, .core_kind = (kind), \
        .alignment_bytes = (alignment), .nz_row_bytes = __VA_ARGS__                \
    }

const SpaceInfo space_table[SPACE_COUNT] = {
    [SPACE_NONE] = {.title = "nothing"},
    [SPACE_IMMEDIATE] = {.title = "a number"},
    [SPACE_GM] = {.title = "GM", .is_memory = true, .nz_row_bytes = BLOCK_BYTES},
    [SPACE_L1] = LOCAL_SPACE("L1", CORE_CUBE, BLOCK_BYTES, BLOCK_BYTES, .defaults_to_nz = true),
    [SPACE_L0A] = LOCAL_SPACE("L0A", CORE_CUBE, FRACTAL_BYTES, BLOCK_BYTES, .defaults_to_nz = true),
    [SPACE_L0B] = LOCAL_SPACE("L0B", CORE_CUBE, FRACTAL_BYTES, BLOCK_BYTES, .defaults_to_nz = true),
    [SPACE_L0C] = LOCAL_SPACE("L0C", CORE_CUBE, ACCUMULATOR_ROW_BYTES, ACCUMULATOR_ROW_BYTES,
                              .defaults_to_nz = true),
    [SPACE_BIAS] = LOCAL_SPACE("BIAS", CORE_CUBE, ACCUMULATOR_ROW_BYTES, BLOCK_BYTES),
    [SPACE_SCALE] = LOCAL_SPACE("SCALE", CORE_CUBE, ACCUMULATOR_ROW_BYTES, BLOCK_BYTES),
    [SPACE_UB] = LOCAL_SPACE("UB", CORE_VECTOR, BLOCK_BYTES, BLOCK_BYTES),
};

const EnumSet core_pipes[CORE_KIND_COUNT] = {
    [CORE_CUBE] = SET_OF(PIPE_MTE2) | SET_OF(PIPE_MTE1) | SET_OF(PIPE_M) | SET_OF(PIPE_FIX) |
                  SET_OF(PIPE_MTE3) | SET_OF(PIPE_S),
    [CORE_VECTOR] = SET_OF(PIPE_MTE2) | SET_OF(PIPE_V) | SET_OF(PIPE_MTE3) | SET_OF(PIPE_S),
};

SpaceList local_spaces(void)
{
    SpaceList list = {0};
    for (Space space = 0; space < SPACE_COUNT; space++) {
        if (space_is_local(space)) {
            list.spaces[list.count] = space;
            list.names[list.count++] = space_names[space];
        }
    }
    return list;
}

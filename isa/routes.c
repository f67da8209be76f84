#include "isa/routes.h"

enum {
    KEEPS_ORDER = SET_OF(ND_TO_ND) | SET_OF(NZ_TO_NZ),
    TRANSPOSES = SET_OF(MODIFIER_TRANSPOSE),
    ADDS = SET_OF(MODIFIER_ATOMIC_ADD),
    DRAINS = SET_OF(MODIFIER_RELU) | SET_OF(MODIFIER_UNIT_FLAG),
    BY_ROW = SET_OF(MODIFIER_BY_ROW),
};

#define PATH(source, destination, kind, its_pipe, its_route, ...)                       \
    {                                                                                   \
        .from = (source), .to = (destination), .core_kind = (kind), .pipe = (its_pipe), \
        .route = (its_route), __VA_ARGS__                                               \
    }

const MovePath move_paths[MOVE_PATH_COUNT] = {
    PATH(SPACE_GM, SPACE_L1, CORE_CUBE, PIPE_MTE2, ROUTE_GM_TO_L1,
         .reorders = KEEPS_ORDER | SET_OF(ND_TO_NZ), .converts_by_row = true,
         .converting_route = ROUTE_GM_TO_L1_NZ),
    PATH(SPACE_GM, SPACE_L0A, CORE_CUBE, PIPE_MTE2, ROUTE_GM_TO_L0, .reorders = KEEPS_ORDER),
    PATH(SPACE_GM, SPACE_L0B, CORE_CUBE, PIPE_MTE2, ROUTE_GM_TO_L0, .reorders = KEEPS_ORDER),
    PATH(SPACE_L1, SPACE_L0A, CORE_CUBE, PIPE_MTE1, ROUTE_L1_TO_L0A, .reorders = KEEPS_ORDER,
         .modifiers = TRANSPOSES),
    PATH(SPACE_L1, SPACE_L0B, CORE_CUBE, PIPE_MTE1, ROUTE_L1_TO_L0B, .reorders = KEEPS_ORDER,
         .modifiers = TRANSPOSES),
    PATH(SPACE_L1, SPACE_BIAS, CORE_CUBE, PIPE_MTE1, ROUTE_L1_TO_BIAS, .reorders = SET_OF(ND_TO_ND),
         .conversion = CONVERT_WIDEN),
    PATH(SPACE_L1, SPACE_SCALE, CORE_CUBE, PIPE_FIX, ROUTE_L1_TO_SCALE,
         .reorders = SET_OF(ND_TO_ND)),
    PATH(SPACE_L0C, SPACE_GM, CORE_CUBE, PIPE_FIX, ROUTE_L0C_TO_GM,
         .reorders = SET_OF(NZ_TO_ND) | SET_OF(NZ_TO_NZ), .modifiers = DRAINS | ADDS,
         .conversion = CONVERT_FIXPIPE),
    PATH(SPACE_L0C, SPACE_L1, CORE_CUBE, PIPE_FIX, ROUTE_L0C_TO_L1, .reorders = SET_OF(NZ_TO_NZ),
         .modifiers = DRAINS, .conversion = CONVERT_FIXPIPE),
    PATH(SPACE_L1, SPACE_GM, CORE_CUBE, PIPE_MTE3, ROUTE_L1_TO_GM,
         .reorders = KEEPS_ORDER | SET_OF(NZ_TO_ND), .modifiers = ADDS),
    PATH(SPACE_GM, SPACE_UB, CORE_VECTOR, PIPE_MTE2, ROUTE_GM_TO_UB,
         .reorders = SET_OF(ND_TO_ND) | SET_OF(NZ_TO_ND), .modifiers = BY_ROW),
    PATH(SPACE_UB, SPACE_GM, CORE_VECTOR, PIPE_MTE3, ROUTE_UB_TO_GM,
         .reorders = SET_OF(ND_TO_ND) | SET_OF(ND_TO_NZ), .modifiers = ADDS | BY_ROW),
};

const char *const reorder_names[REORDER_COUNT] = {
    [ND_TO_ND] = "ND to ND",
    [ND_TO_NZ] = "ND to NZ",
    [NZ_TO_ND] = "NZ to ND",
    [NZ_TO_NZ] = "NZ to NZ",
};

const MovePath *move_path(Space from, Space to)
{
    for (size_t i = 0; i < MOVE_PATH_COUNT; i++)
        if (move_paths[i].from == from && move_paths[i].to == to)
            return &move_paths[i];
    return NULL;
}

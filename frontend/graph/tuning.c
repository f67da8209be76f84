#include "frontend/graph/tuning.h"

#include "base/arith.h"
#include "isa/program.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum { MAX_MERGE = 65536, SPLIT_TILE_EXTENTS = 2 * DIM_COUNT };

const OptionInfo option_table[OPTION_COUNT] = {
    [OPTION_CUBE_L1_REUSE] =
        {.name = "cube_l1_reuse",
         .scope = SCOPE_CUBE,
         .high = MAX_MERGE,
         .is_merge_map = true,
         .summary = "Cube subgraphs that share an L1 block and become one task, loading it once"},
    [OPTION_CUBE_NBUFFER] =
        {.name = "cube_nbuffer",
         .scope = SCOPE_CUBE,
         .fallback = 1,
         .high = MAX_MERGE,
         .is_merge_map = true,
         .summary = "Like cube subgraphs that become one task, so that loads overlap arithmetic"},
    [OPTION_VEC_NBUFFER] = {.name = "vec_nbuffer",
                            .scope = SCOPE_VECTOR,
                            .high = MAX_MERGE,
                            .is_merge_map = true,
                            .summary = "Like vector subgraphs that become one task"},
    [OPTION_MG_COPYIN_UPPER_BOUND] = {.name = "mg_copyin_upper_bound",
                                      .scope = SCOPE_CUBE,
                                      .fallback = 100 * (int64_t)MIB,
                                      .high = 1024 * (int64_t)GIB,
                                      .summary =
                                          "Most bytes that a merged cube task may load into L1"},
    [OPTION_SG_PARALLEL_NUM] =
        {.name = "sg_parallel_num",
         .scope = SCOPE_VECTOR,
         .fallback = 20,
         .high = INT32_MAX,
         .summary = "Vector clusters of different tiling fuse if both have this many subgraphs"},
    [OPTION_SG_PG_LOWER_BOUND] =
        {.name = "sg_pg_lower_bound",
         .scope = SCOPE_VECTOR,
         .fallback = 512,
         .high = INT32_MAX,
         .summary =
             "Vector clusters of different tiling fuse if one takes at most this many cycles"},
    [OPTION_COPYOUT_RESOLVE_COALESCING] =
        {.name = "copyout_resolve_coalescing",
         .scope = SCOPE_RUNTIME,
         .high = INT32_MAX,
         .summary = "Above 0, running tasks release consumers early, at least this many ops apart"},
    [OPTION_STITCH_FUNCTION_MAX_NUM] = {.name = "stitch_function_max_num",
                                        .scope = SCOPE_RUNTIME,
                                        .fallback = 128,
                                        .low = 1,
                                        .high = 1024,
                                        .summary = "Most loop instances in one stitch window"},
    [OPTION_SCALAR_REDUCTIONS] =
        {.name = "scalar_reductions",
         .scope = SCOPE_VECTOR,
         .high = 1,
         .summary = "At 1, the scalar unit waits for each reduction, and no load goes early"},
    [OPTION_MAX_WORKSPACE_KB] =
        {.name = "max_workspace_kb",
         .scope = SCOPE_RUNTIME,
         .high = INT32_MAX,
         .is_listed_if_set = true,
         .summary =
             "Above 0, a stitch window ends when its workspace reaches this, not at a count"},
    [OPTION_DEVICE_SCHED_PARALLELISM] =
        {.name = "device_sched_parallelism",
         .scope = SCOPE_RUNTIME,
         .fallback = 1,
         .low = 1,
         .high = MAX_PARALLEL_WINDOWS,
         .is_listed_if_set = true,
         .summary = "Iterations of a `parallel` loop that may run side by side"},
    [OPTION_COMBINE_AXIS] =
        {.name = "combine_axis",
         .scope = SCOPE_VECTOR,
         .fallback = 1,
         .high = 1,
         .is_listed_if_set = true,
         .summary = "At 0, a column is written out before it is broadcast, and moved row by row"},
    [OPTION_VEC_NBUFFER_REACH] =
        {.name = "vec_nbuffer_reach",
         .scope = SCOPE_VECTOR,
         .high = REACH_ANY,
         .is_listed_if_set = true,
         .summary =
             "Which vector subgraphs merge: 1 related ones, 2 any, 0 any if a count is stated"},
    [OPTION_SG_SET_SCOPE] =
        {.name = "sg_set_scope",
         .scope = SCOPE_VECTOR,
         .fallback = NO_SCOPE,
         .low = NO_SCOPE,
         .high = INT32_MAX,
         .is_listed_if_set = true,
         .summary = "Connected ops with the same id form one subgraph; -1 is no scope"},
    [OPTION_SG_MERGE_PARALLEL] =
        {.name = "sg_merge_parallel",
         .scope = SCOPE_VECTOR,
         .high = 1,
         .is_listed_if_set = true,
         .summary = "At 1, a scope's unconnected ops and tiles join that subgraph too"},
    [OPTION_SG_MERGE_OUTSIDE] = {.name = "sg_merge_outside",
                                 .scope = SCOPE_VECTOR,
                                 .high = 1,
                                 .is_listed_if_set = true,
                                 .summary = "At 1, ops that have no scope may fuse with a scope's"},
};

bool option_find(const char *name, Option *option, Site site, Diag *diag)
{
    Suggestion suggestion = {.typed = name};
    for (*option = 0; *option < OPTION_COUNT; (*option)++) {
        const OptionInfo *info = &option_table[*option];
        // PyPTO's names for the merge maps have this suffix.
        if (strcasecmp(name, info->name) == 0 ||
            (info->is_merge_map &&
             strcasecmp(name, short_printf("%s_setting", info->name).text) == 0))
            return true;
        suggestion_offer(&suggestion, option_table[*option].name);
    }
    diag_invalid(diag, site, "there is no option '%s'", name);
    for (Option known = 0; known < OPTION_COUNT && !suggestion.nearest.text[0]; known++)
        diag_append(diag, "%s%s", known ? ", " : "; the options are ", option_table[known].name);
    return suggestion_append(&suggestion, diag);
}

bool option_check(Option option, int64_t value, Site site, Diag *diag)
{
    const OptionInfo *info = &option_table[option];
    return (value >= info->low && value <= info->high) ||
           diag_invalid(diag, site, "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
                        info->name, value, info->low, info->high);
}

static ShortText extents_text(const int64_t *extents, size_t count)
{
    ShortText out = {""};
    size_t used = 0;
    for (size_t i = 0; i < count; i++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64,
                                 i ? "x" : "", extents[i]);
    return out;
}

ShortText cube_tile_text(const CubeTile *tile)
{
    if (tile->l0[DIM_M] == 0)
        return (ShortText){"auto"};
    const int64_t *l0 = tile->l0, *l1 = tile->l1;
    if (tile->b_l1_k)
        return extents_text((int64_t[]){l0[DIM_M], l1[DIM_M], l0[DIM_K], l1[DIM_K], tile->b_l1_k,
                                        l0[DIM_N], l1[DIM_N]},
                            MAX_CUBE_TILE_EXTENTS);
    if (memcmp(l0, l1, sizeof tile->l0) == 0)
        return extents_text(l0, DIM_COUNT);
    return extents_text(
        (int64_t[]){l0[DIM_M], l1[DIM_M], l0[DIM_K], l1[DIM_K], l0[DIM_N], l1[DIM_N]},
        SPLIT_TILE_EXTENTS);
}

ShortText vec_tile_text(const Shape *tile)
{
    return tile->rank ? extents_text(tile->extent, (size_t)tile->rank) : (ShortText){"auto"};
}

static bool check_extents(const char *kind, const int64_t *extents, size_t count, Site site,
                          Diag *diag)
{
    for (size_t i = 0; i < count; i++)
        if (extents[i] < 1 || extents[i] > MAX_TILE_EXTENT)
            return diag_invalid(diag, site, "%s %s: each extent must be from 1 to %d", kind,
                                extents_text(extents, count).text, MAX_TILE_EXTENT);
    return true;
}

bool cube_tile_from_list(const int64_t *extents, size_t count, CubeTile *tile, Site site,
                         Diag *diag)
{
    if (count != DIM_COUNT && count != SPLIT_TILE_EXTENTS && count != MAX_CUBE_TILE_EXTENTS)
        return diag_invalid(diag, site,
                            "a cube_tile has 3 extents (MxKxN), or 6 for L0 and L1 apart "
                            "(M0xM1xK0xK1xN0xN1), or 7 for A and B apart (M0xM1xK0xKAxKBxN0xN1), "
                            "not %zu",
                            count);
    if (!check_extents("cube_tile", extents, count, site, diag))
        return false;
    const int64_t *next = extents;
    for (size_t dim = 0; dim < DIM_COUNT; dim++) {
        const size_t length = count / DIM_COUNT + (dim == DIM_K ? count % DIM_COUNT : 0);
        const int64_t l0 = next[0];
        for (const int64_t *l1 = next + 1; l1 < next + length; l1++)
            if (*l1 % l0 != 0)
                return diag_invalid(
                    diag, site,
                    "cube_tile %s: the L1 extent of %c, %" PRId64
                    ", must be a multiple of its L0 extent, %" PRId64 "; try %" PRId64,
                    extents_text(extents, count).text, "mkn"[dim], *l1, l0, round_up(*l1, l0));
        tile->l0[dim] = l0;
        tile->l1[dim] = next[length > 1];
        if (dim == DIM_K)
            cube_tile_set_l1_k(tile, tile->l1[dim], next[length - 1]);
        next += length;
    }
    return true;
}

bool vec_tile_check(const Shape *tile, Site site, Diag *diag)
{
    return check_extents("vec_tile", tile->extent, (size_t)tile->rank, site, diag);
}

bool cube_tile_parse(const char *text, CubeTile *tile, Site site, Diag *diag)
{
    *tile = (CubeTile){0};
    if (strcasecmp(text, "auto") == 0)
        return true;
    int64_t extents[MAX_CUBE_TILE_EXTENTS];
    size_t count = 0;
    if (!parse_integer_list(text, extents, COUNT_OF(extents), &count))
        return diag_invalid(diag, site,
                            "'%s' is no cube_tile; write MxKxN, M0xM1xK0xK1xN0xN1 or auto", text);
    return cube_tile_from_list(extents, count, tile, site, diag);
}

bool vec_tile_parse(const char *text, Shape *tile, Site site, Diag *diag)
{
    *tile = (Shape){0};
    if (strcasecmp(text, "auto") == 0)
        return true;
    size_t count = 0;
    if (!parse_integer_list(text, tile->extent, MAX_RANK, &count) || count == 0)
        return diag_invalid(diag, site,
                            "'%s' is no vec_tile; write up to %d extents, as in 16x256, or auto",
                            text, MAX_RANK);
    tile->rank = (int32_t)count;
    return vec_tile_check(tile, site, diag);
}

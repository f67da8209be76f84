#include "frontend/graph/rules/pypto.h"

#include "frontend/graph/rules/sticky.h"

// Settings may name a call's place as they would a label.
static const char *place_of(Builder *builder, Site site)
{
    const char *place = builder_place(builder, site);
    return site.file ? builder_know_label(builder, place) : place;
}

static void note_control(Builder *builder, Control control)
{
    Graph *graph = builder->graph;
    const uintptr_t key[] = {(uintptr_t)control.family, (uintptr_t)control.label,
                             (uintptr_t)control.site.file, control.site.line};
    uint32_t *index = map_entry(&builder->pypto.control_index, key, sizeof key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)graph->controls.count;
        VEC_PUSH(&graph->controls, control);
    } else if (control.vec_tile.rank > graph->controls.items[*index].vec_tile.rank) {
        graph->controls.items[*index].vec_tile = control.vec_tile;
    }
}

void note_pypto_loop(Builder *builder, const char *place)
{
    note_control(builder, (Control){.family = override_prefixes[OVERRIDE_UNROLL],
                                    .place = place,
                                    .label = "",
                                    .site = builder->site});
}

// Returns the control of that family at the place, or at any if that is NULL.
static const Control *find_control(const Graph *graph, OverrideKind family, const char *place)
{
    VEC_EACH (control, &graph->controls)
        if (text_equal(control->family, override_prefixes[family]) &&
            (!place || text_equal(control->place, place)))
            return control;
    return NULL;
}

void notice_misplaced_tiles(const Builder *builder)
{
    VEC_EACH (override, &builder->overrides) {
        const OverrideKind kind = override->kind;
        const OverrideKind other =
            kind == OVERRIDE_CUBE_TILE ? OVERRIDE_VEC_TILE : OVERRIDE_CUBE_TILE;
        if (!override->target || (kind != OVERRIDE_CUBE_TILE && kind != OVERRIDE_VEC_TILE) ||
            find_control(builder->graph, kind, override->target) ||
            !find_control(builder->graph, other, override->target))
            continue;
        const Control *first = find_control(builder->graph, kind, NULL);
        diag_notice(builder->diag, "%s replaces no call, since that line sets a %s; %s%s",
                    override->setting->name, override_prefixes[other],
                    first ? "the first of the right kind is at " : "none is of the right kind",
                    first ? first->place : "");
    }
}

static bool is_expressible(const Override *override)
{
    switch (override->kind) {
    case OVERRIDE_CUBE_TILE:
        return override->cube_tile.l0[DIM_M] > 0;
    case OVERRIDE_VEC_TILE:
        return override->vec_tile.rank > 0;
    case OVERRIDE_CACHE:
        return override->cache != CACHE_PREFETCH;
    default:
        return true;
    }
}

static void keep_to_pypto(Builder *builder)
{
#define WAY_OUT "so no edit of the kernel would give this time; `cubesim run` will still try it"
    if (builder->request.scheduler == SCHED_STATIC)
        diag_invalid(builder->diag, NO_SITE, "PyPTO has no static launch, " WAY_OUT);
    VEC_EACH (override, &builder->overrides)
        if (!is_expressible(override))
            diag_invalid(builder->diag, override->setting->origin,
                         "PyPTO cannot say %s=%s, " WAY_OUT, override->setting->name,
                         override->setting->text);
#undef WAY_OUT
}

Results rule_follow_pypto(Builder *builder, const Call *call)
{
    (void)call;
    if (builder->graph->nodes.count || builder->pypto.is_followed)
        BUILDER_FAIL(builder, "follow_pypto is called once, before any op");
    if (builder->request.aim != AIM_RUN)
        keep_to_pypto(builder);
    builder->pypto.is_followed = true;
    builder->tuning = NULL;
    note_control(builder,
                 (Control){.family = "sched", .place = "", .label = "", .site = builder->site});
    return NO_RESULTS;
}

// Notes that the call at `control.site` governs an op, and applies the settings that name it.
static void obey(Builder *builder, Control control, OverrideKind kind, Option option,
                 Tuning *tuning)
{
    if (!control.site.file)
        return;
    control.place = place_of(builder, control.site);
    control.label = tuning->label;
    note_control(builder, control);
    VEC_EACH (override, &builder->overrides)
        if (override->kind == kind && (kind != OVERRIDE_OPTION || override->option == option) &&
            override->target && text_equal(override->target, control.place))
            apply_override(tuning, override);
}

static Tuning tuning_for(Builder *builder, CoreKind kind)
{
    const Origins *origins = &builder->origins;
    const OverrideKind tile = kind == CORE_CUBE ? OVERRIDE_CUBE_TILE : OVERRIDE_VEC_TILE;
    const Site tile_site = kind == CORE_CUBE ? origins->cube_tile : origins->vec_tile;
    const char *place = place_of(builder, tile_site);
    Tuning tuning = tuning_in_force(builder);
    if (!*tuning.label || builder->request.aim == AIM_TUNE)
        tuning.label = place;

    // The place of a tile call serves as a label, and so may be given options too.
    VEC_EACH (override, &builder->overrides)
        if (override->target && text_equal(override->target, place))
            apply_override(&tuning, override);
    obey(builder,
         (Control){.family = override_prefixes[tile],
                   .site = tile_site,
                   .vec_tile = builder->stated.vec_tile,
                   .splits_k = builder->splits_k},
         tile, 0, &tuning);
    const OptionScope other_scope = kind == CORE_CUBE ? SCOPE_VECTOR : SCOPE_CUBE;
    for (Option option = 0; option < OPTION_COUNT; option++) {
        if (!origins->option[option].file || option_table[option].scope == other_scope)
            continue;
        const char *family =
            builder_intern(builder, short_printf("opt.%s", option_table[option].name).text);
        obey(builder, (Control){.family = family, .site = origins->option[option]}, OVERRIDE_OPTION,
             option, &tuning);
    }
    return tuning;
}

// One subgraph computes an L0 block of the result, so the L1 extents of m and n play no part. Only
// the real pieces must fit the buffers, so each extent is cut to the matrix.
static CubeTile tile_for_product(CubeTile tile, const int64_t extent[DIM_COUNT], DType dtype)
{
    const int64_t grain = max_i64(FRACTAL_ROWS, BLOCK_BYTES / dtype_bytes(dtype));
    const int64_t a_k = tile.l1[DIM_K], b_k = cube_tile_b_l1_k(&tile);
    for (int32_t dim = 0; dim < DIM_COUNT; dim++)
        tile.l1[dim] = tile.l0[dim] = min_i64(tile.l0[dim], round_up(extent[dim], grain));
    cube_tile_set_l1_k(&tile, round_up(min_i64(a_k, extent[DIM_K]), tile.l0[DIM_K]),
                       round_up(min_i64(b_k, extent[DIM_K]), tile.l0[DIM_K]));
    return tile;
}

static void tune_product(Builder *builder, Node *node)
{
    Tuning tuning = *node->tuning;
    if (tuning.cube_tile.l0[DIM_M] == 0)
        return;
    const Node *a = &builder->graph->nodes.items[node->inputs[MATMUL_A]];
    const int64_t extent[DIM_COUNT] = {
        [DIM_M] = node->extent.extent[node->extent.rank - 2],
        [DIM_K] = a->extent.extent[a->extent.rank - (node->matmul.trans_a ? 2 : 1)],
        [DIM_N] = shape_cols(&node->extent),
    };
    tuning.cube_tile = tile_for_product(tuning.cube_tile, extent, a->dtype);
    node->tuning = builder_share_tuning(builder, tuning);
    const int64_t part_k = min_i64(tuning.cube_tile.l1[DIM_K], cube_tile_b_l1_k(&tuning.cube_tile));
    if (node->matmul.split_k == 0)
        node->matmul.split_k = builder->splits_k ? ceil_div(extent[DIM_K], part_k) : 1;
}

// A scatter sees its source as [rows, d] and keeps d whole. For a cache of [blocks, block, 1, d],
// PyPTO's tile cuts a source of [b, s, 1, d], so its first two extents both count rows.
static void tune_scatter(Builder *builder, Node *node)
{
    Tuning tuning = *node->tuning;
    Shape *tile = &tuning.vec_tile;
    if (tile->rank < 2)
        return;
    const Shape *slots = &builder->graph->nodes.items[node->inputs[INDEXED_INDICES]].extent;
    if (node_tensor_shape(builder->graph, node)->rank == 4)
        tile->extent[0] *= min_i64(tile->extent[1], shape_cols(slots));
    tile->extent[1] = shape_cols(&node->extent);
    node->tuning = builder_share_tuning(builder, tuning);
}

void tune_as_pypto(Builder *builder, Node *node)
{
    PyptoState *state = &builder->pypto;
    if (!builder->tuning)
        memset((void *)state->tunings, 0, sizeof state->tunings);
    node->tuning = builder_tuning(builder);
    if (!node_is_op(node))
        return;

    const CoreKind kind = node->kind == NODE_MATMUL ? CORE_CUBE : CORE_VECTOR;
    const int32_t rank = node->extent.rank;
    if (!state->tunings[kind][rank]) {
        Tuning tuning = tuning_for(builder, kind);
        for (Shape *tile = &tuning.vec_tile; tile->rank > rank;)
            tile->extent[--tile->rank] = 0;
        state->tunings[kind][rank] = builder_share_tuning(builder, tuning);
    }
    node->tuning = state->tunings[kind][rank];
    if (kind == CORE_CUBE)
        tune_product(builder, node);
    else if (node->kind == NODE_INDEXED_STORE && node->skip_negative)
        tune_scatter(builder, node);
}

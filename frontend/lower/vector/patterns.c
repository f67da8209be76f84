#include "frontend/lower/vector/patterns.h"

#include "frontend/lower/layout/pieces.h"

#include <string.h>

// With fewer tasks than this in a cluster, patterns save less than it takes to survey it.
enum { FEWEST_TASKS = 3 };

static bool is_cut(const Cluster *cluster, int32_t axis)
{
    return cluster->band.extent[axis] < cluster->domain.extent[axis];
}

// A gap after each axis keeps a nest's modes from merging, so each axis longer than 1 has its own.
static void spaced_strides(const Shape *shape, int64_t strides[MAX_RANK])
{
    Shape spaced = *shape;
    for (int32_t axis = 0; axis < shape->rank; axis++)
        spaced.extent[axis]++;
    row_major_strides(&spaced, strides);
}

// The piece is all of an operand or a result, with spaced strides. It fails if the piece lies
// unevenly, or if other accesses to its storage move in another way: they share one argument.
static bool add_shift(Patterns *patterns, Piece piece, const Shape *shape)
{
    const FusedGraph *fused = patterns->fused;
    if (!locate_uncut(fused->flow, &piece))
        return false;
    Shift shift = {.storage = piece.source};
    const Mode *mode = piece.nest.mode;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        const int64_t step_bytes = shape->extent[axis] > 1 ? mode++->source_step : 0;
        shift.bytes[axis] = is_cut(cluster_at(fused, patterns->root), axis) ? step_bytes : 0;
    }

    // An arange has its place in its instructions, so that must not move.
    const Node *source = node_at(fused->flow, piece.source);
    if (node_is_generated(source))
        return source->kind != NODE_ARANGE ||
               memcmp(shift.bytes, (int64_t[MAX_RANK]){0}, sizeof shift.bytes) == 0;
    VEC_EACH (known, &patterns->shifts)
        if (known->storage == shift.storage)
            return memcmp(known->bytes, shift.bytes, sizeof shift.bytes) == 0;
    VEC_PUSH(&patterns->shifts, shift);
    return true;
}

static bool add_operand_shifts(Patterns *patterns, const Node *node)
{
    const FusedGraph *fused = patterns->fused;
    for (uint32_t i = 0; i < node->input_count; i++) {
        const Node *input = node_at(fused->flow, node->inputs[i]);
        if (input->kind == NODE_SCALAR || op_at(fused, node->inputs[i])->cluster == patterns->root)
            continue;
        const Region whole = {.extent = node_rearranges(node) ? node->extent : input->extent};
        int64_t strides[MAX_RANK];
        spaced_strides(&whole.extent, strides);
        const Piece piece = {node->inputs[i], nest_of_input(fused->flow, node, i, &whole, strides)};
        if (!add_shift(patterns, piece, &whole.extent))
            return false;
    }
    return true;
}

static bool add_result_shifts(Patterns *patterns, NodeId id)
{
    const FusedGraph *fused = patterns->fused;
    const Node *node = node_at(fused->flow, id);
    int64_t strides[MAX_RANK];
    spaced_strides(&node->extent, strides);
    const Nest nest = nest_of_node(fused->flow, id, &(Region){.extent = node->extent}, strides);
    EACH_SINK (sink, fused, id)
        if (!add_shift(patterns, (Piece){sink, nest}, &node->extent))
            return false;
    return true;
}

// Tells whether every band starts on a tile of the op, and stores the same part of it. A value that
// the bands broadcast is stored only by the first.
static bool is_cut_evenly(const FusedGraph *fused, NodeId id)
{
    const Cluster *cluster = cluster_of(fused, id);
    const Node *node = node_at(fused->flow, id);
    for (int32_t axis = 0; axis < cluster->domain.rank; axis++)
        if (is_cut(cluster, axis) &&
            (node->extent.extent[axis] == 1
                 ? op_is_stored(fused, id)
                 : cluster->band.extent[axis] % op_at(fused, id)->tile.extent[axis] != 0))
            return false;
    return node->kind != NODE_BITCAST;
}

// Only the members of the root itself line up with its bands.
static bool takes_only_members(const FusedGraph *fused, NodeId id, uint32_t root)
{
    EACH_EDGE (edge, fused->edges, id)
        if (root_of(fused, edge->producer) == root &&
            (!edge->direct || op_at(fused, edge->producer)->cluster != root))
            return false;
    return true;
}

static bool survey_root(Patterns *patterns)
{
    const FusedGraph *fused = patterns->fused;
    EACH_MEMBER (id, fused, cluster_at(fused, patterns->root))
        if (!is_cut_evenly(fused, id) || !takes_only_members(fused, id, patterns->root) ||
            !add_operand_shifts(patterns, node_at(fused->flow, id)) ||
            !add_result_shifts(patterns, id))
            return false;
    return true;
}

static void turn_to_root(Patterns *patterns, uint32_t root, size_t bands_per_task)
{
    const Cluster *cluster = cluster_at(patterns->fused, root);
    patterns->root = root;
    patterns->shifts.count = patterns->list.count = patterns->args.count = 0;
    map_free(&patterns->index);
    patterns->is_regular = cluster->scope == NO_INDEX &&
                           band_count(cluster) >= FEWEST_TASKS * (int64_t)bands_per_task &&
                           survey_root(patterns);
}

// It fails if the subgraphs are of several roots.
static bool describe_bands(Patterns *patterns, const Subgraph *subgraphs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (subgraphs[i].root != patterns->root)
            return false;
        const Region band =
            band_region(patterns->fused, (Band){patterns->root, subgraphs[i].index});
        if (i == 0)
            patterns->first_band = band;
        for (int32_t axis = 0; axis < band.extent.rank; axis++) {
            VEC_PUSH(&patterns->key, band.origin[axis] - patterns->first_band.origin[axis]);
            VEC_PUSH(&patterns->key, band.extent.extent[axis]);
        }
    }
    return true;
}

static int64_t bytes_to_first_band(const Patterns *patterns, uint32_t shift)
{
    int64_t bytes = 0;
    for (int32_t axis = 0; axis < patterns->first_band.extent.rank; axis++)
        bytes += patterns->first_band.origin[axis] * patterns->shifts.items[shift].bytes[axis];
    return bytes;
}

uint32_t follow_pattern(Patterns *patterns, const Subgraph *subgraphs, size_t count,
                        Arguments *args)
{
    if (subgraphs->root != patterns->root)
        turn_to_root(patterns, subgraphs->root, count);
    RoutineKey *key = &patterns->key;
    key->count = 0;
    if (!patterns->is_regular || !describe_bands(patterns, subgraphs, count)) {
        key->count = 0;
        return NO_INDEX;
    }
    const uint32_t index = map_get(&patterns->index, key->items, key->count * sizeof *key->items);
    if (index == NO_INDEX)
        return NO_INDEX;

    const Pattern *pattern = &patterns->list.items[index];
    for (uint32_t i = 0; i < pattern->arg_count; i++) {
        const PatternArgument *arg = &patterns->args.items[pattern->first_arg + i];
        VEC_PUSH(&args->list, arg->at_origin);
        VEC_LAST(&args->list).offset_bytes += bytes_to_first_band(patterns, arg->shift);
    }
    return pattern->routine;
}

void note_pattern(Patterns *patterns, uint32_t routine, const Arguments *args)
{
    const RoutineKey *key = &patterns->key;
    if (key->count == 0 || args->index_uses.count) // Each task must name the indices that it reads.
        return;
    const Pattern pattern = {routine, (uint32_t)patterns->args.count, (uint32_t)args->list.count};
    *map_entry(&patterns->index, key->items, key->count * sizeof *key->items) =
        (uint32_t)patterns->list.count;
    VEC_PUSH(&patterns->list, pattern);

    VEC_EACH (node, &args->nodes) {
        uint32_t shift = 0;
        while (patterns->shifts.items[shift].storage != *node)
            shift++;
        Argument at_origin = args->list.items[node - args->nodes.items];
        at_origin.offset_bytes -= bytes_to_first_band(patterns, shift);
        VEC_PUSH(&patterns->args, (PatternArgument){at_origin, shift});
    }
}

Patterns patterns_start(const FusedGraph *fused)
{
    return (Patterns){.fused = fused, .root = NO_INDEX};
}

void patterns_free(Patterns *patterns)
{
    VEC_FREE(&patterns->shifts);
    VEC_FREE(&patterns->list);
    VEC_FREE(&patterns->args);
    VEC_FREE(&patterns->key);
    map_free(&patterns->index);
}

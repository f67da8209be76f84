#include "frontend/lower/cube/panels.h"

#include "frontend/lower/cube/regions.h"
#include "frontend/lower/layout/matrices.h"

void push_nest_words(RoutineKey *key, const Nest *nest, int64_t base_bytes)
{
    VEC_PUSH(key, nest->tile_offset);
    VEC_PUSH(key, nest->source_offset - base_bytes);
    VEC_PUSH(key, nest->mode_count);
    for (int32_t i = 0; i < nest->mode_count; i++) {
        VEC_PUSH(key, nest->mode[i].count);
        VEC_PUSH(key, nest->mode[i].tile_step);
        VEC_PUSH(key, nest->mode[i].source_step);
    }
}

void find_input_pieces(const FusedGraph *fused, const CubeShape *shape, const ResultTile *tile,
                       uint32_t index, InputPieces *found)
{
    const NodeId input = node_at(fused->flow, tile->product)->inputs[index];
    const Region region = input_region(fused->flow, tile, index, 0, shape->problem.extent[DIM_K]);
    if (input == found->input && regions_equal(&region, &found->region))
        return;
    found->input = input;
    found->region = region;
    found->pieces.count = 0;
    find_operand_pieces(fused->flow, input, &region, &found->pieces);
}

bool is_chosen_by_indices(const FusedGraph *fused, const Piece *piece)
{
    return node_at(fused->flow, piece->source)->kind == NODE_INDEX_SELECT;
}

Panels find_panels(const FusedGraph *fused, const CubeShape *shape, const ResultTiles *tiles,
                   Side side)
{
    Panels panels = {0};
    Map index = {0};
    InputPieces input = {0};
    RoutineKey key = {0};
    VEC_EACH (tile, tiles) {
        key.count = 0;
        find_input_pieces(fused, shape, tile, side, &input);
        VEC_EACH (piece, &input.pieces) {
            VEC_PUSH(&key, is_chosen_by_indices(fused, piece) ? -1 - (int64_t)piece->source
                                                              : storage_of(fused, piece->source));
            push_nest_words(&key, &piece->nest, 0);
        }
        uint32_t *panel = map_entry(&index, key.items, key.count * sizeof *key.items);
        if (*panel == NO_INDEX)
            *panel = panels.count++;
        VEC_PUSH(&panels.panel_of, *panel);
    }
    VEC_FREE(&key);
    VEC_FREE(&input.pieces);
    map_free(&index);
    return panels;
}

int64_t panel_bytes(const CubeShape *shape, Side side)
{
    return shape->tile.l1[side == SIDE_A ? DIM_M : DIM_N] * shape->problem.extent[DIM_K] *
           dtype_bytes(shape->problem.dtype);
}

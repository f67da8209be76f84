#include "frontend/lower/cube/regions.h"

static Region matrix_region(const Node *node, int64_t batch, const int64_t origin[2],
                            const int64_t extent[2])
{
    Region region = {.extent = node->extent};
    const int32_t rank = region.extent.rank;
    for (int32_t axis = 0; axis < rank; axis++) {
        const bool repeats = node->extent.extent[axis] == 1;
        const int32_t in_matrix = axis - (rank - 2);
        region.origin[axis] = repeats ? 0 : in_matrix < 0 ? batch : origin[in_matrix];
        region.extent.extent[axis] = repeats || in_matrix < 0 ? 1 : extent[in_matrix];
    }
    return region;
}

Region input_region(const Dataflow *flow, const ResultTile *tile, uint32_t index, int64_t k_first,
                    int64_t k_count)
{
    const Node *product = node_at(flow, tile->product);
    const bool k_is_last =
        index == MATMUL_A ? !product->matmul.trans_a : index == MATMUL_B && product->matmul.trans_b;
    int64_t origin[2], extent[2];
    origin[k_is_last] = k_first;
    extent[k_is_last] = k_count;
    origin[!k_is_last] = index == MATMUL_A ? tile->row : tile->col;
    extent[!k_is_last] = index == MATMUL_A ? tile->rows : tile->cols;
    return matrix_region(node_at(flow, product->inputs[index]), tile->batch, origin, extent);
}

Region result_region(const Dataflow *flow, const ResultTile *tile)
{
    return matrix_region(node_at(flow, tile->product), tile->batch,
                         (int64_t[]){tile->row, tile->col}, (int64_t[]){tile->rows, tile->cols});
}

#include "frontend/lower/cube/order.h"

typedef struct {
    const CubeShape *shape;
    NodeId product;
    int64_t cores;
    ResultTiles *tiles;
} Lister;

// A patch is a box of tiles that the cores finish before they go on to the next.
typedef struct {
    int64_t first_batch, first_row, first_col, batches, rows, cols;
} Patch;

// `row` and `col` count tiles.
static void add_tile(const Lister *lister, int64_t batch, int64_t row, int64_t col, uint32_t core)
{
    const int64_t *extent = lister->shape->problem.extent, *size = lister->shape->tile.l1;
    VEC_PUSH(lister->tiles,
             (ResultTile){.product = lister->product,
                          .core = core,
                          .batch = batch,
                          .row = row * size[DIM_M],
                          .col = col * size[DIM_N],
                          .rows = min_i64(size[DIM_M], extent[DIM_M] - row * size[DIM_M]),
                          .cols = min_i64(size[DIM_N], extent[DIM_N] - col * size[DIM_N])});
}

// Goes through swaths of `swizzle` rows of tiles, and through each swath column by column.
static void list_swaths(const Lister *lister, const Patch *whole, int64_t swizzle)
{
    const int64_t swath_rows = min_i64(swizzle, whole->rows);
    for (int64_t batch = 0; batch < whole->batches; batch++)
        for (int64_t swath = 0; swath < whole->rows; swath += swath_rows)
            for (int64_t col = 0; col < whole->cols; col++)
                for (int64_t row = swath; row < min_i64(whole->rows, swath + swath_rows); row++)
                    add_tile(lister, batch, row, col, NO_INDEX);
}

// The cores take turns. Along diagonals, each turn takes the next tile of the order. Otherwise each
// core has a run of consecutive tiles, and the first runs are longer by one if they cannot be
// equal.
static void list_patch(const Lister *lister, const Patch *patch, TileOrder order)
{
    const int64_t rows = patch->rows, cols = patch->cols, cores = lister->cores;
    const int64_t count = patch->batches * rows * cols;
    int64_t diagonal_length = rows; // It returns to its start after so many tiles.
    while (diagonal_length % cols)
        diagonal_length += rows;
    for (int64_t turn = 0; turn < count; turn++) {
        const int64_t run = turn % cores;
        const int64_t place =
            order == ORDER_DIAGONAL
                ? turn
                : run * (count / cores) + min_i64(run, count % cores) + turn / cores;
        const int64_t i = place % (rows * cols);
        const int64_t row = order == ORDER_ROWS ? i / cols : i % rows;
        const int64_t col = order == ORDER_ROWS      ? i % cols
                            : order == ORDER_COLUMNS ? i / rows
                                                     : (i + i / diagonal_length) % cols;
        add_tile(lister, patch->first_batch + place / (rows * cols), patch->first_row + row,
                 patch->first_col + col, (uint32_t)((int64_t)lister->tiles->count % cores));
    }
}

// Every other row of patches goes from right to left, so that it starts on the panels of B that
// were read last.
static void list_patches(const Lister *lister, const Patch *whole, const MatmulOptions *options)
{
    const int64_t rows = options->patch_rows, cols = options->patch_cols;
    const int64_t across = ceil_div(whole->cols, cols), down = ceil_div(whole->rows, rows);
    for (int64_t i = 0; i < whole->batches * down * across; i++) {
        const int64_t patch_row = i / across % down;
        const int64_t row = patch_row * rows;
        const int64_t col = (patch_row % 2 ? across - 1 - i % across : i % across) * cols;
        const Patch patch = {.first_batch = i / (down * across),
                             .first_row = row,
                             .first_col = col,
                             .batches = 1,
                             .rows = min_i64(rows, whole->rows - row),
                             .cols = min_i64(cols, whole->cols - col)};
        list_patch(lister, &patch, options->order);
    }
}

void list_tiles(const CubeShape *shape, NodeId product, const MatmulOptions *options,
                OrderRequest request, ResultTiles *tiles)
{
    const Lister lister = {shape, product, request.cores, tiles};
    const Patch whole = {.batches = shape->problem.batch,
                         .rows = ceil_div(shape->problem.extent[DIM_M], shape->tile.l1[DIM_M]),
                         .cols = ceil_div(shape->problem.extent[DIM_N], shape->tile.l1[DIM_N])};
    if (options->order == ORDER_SWIZZLE)
        list_swaths(&lister, &whole, request.swizzle);
    else if (options->patch_rows)
        list_patches(&lister, &whole, options);
    else
        list_patch(&lister, &whole, options->order);
}

void gather_turns(ResultTiles *tiles, int64_t cores, int64_t turns)
{
    if (turns <= 1 || tiles->items[0].core == NO_INDEX)
        return;
    const int64_t count = (int64_t)tiles->count;
    ResultTiles gathered = {0};
    for (int64_t first = 0; first < count; first += cores * turns)
        for (int64_t core = 0; core < cores; core++)
            for (int64_t i = first + core; i < min_i64(count, first + cores * turns); i += cores)
                VEC_PUSH(&gathered, tiles->items[i]);
    VEC_FREE(tiles);
    *tiles = gathered;
}

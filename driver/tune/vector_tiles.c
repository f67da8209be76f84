// The vector tiles worth trying for a label.
#include "driver/tune/tiles.h"

#include <math.h>

enum {
    SMALLEST_VECTOR_TILE = 256,
    // Roughly what starting a vector tile and each of its rows costs, in elements' worth of time.
    TILE_OVERHEAD_ELEMENTS = 4096,
    ROW_OVERHEAD_ELEMENTS = 32,
};

typedef struct {
    Shape extent;      // of the label's largest vector op
    int64_t instances; // in which the label has work
    int64_t cores;
} VectorSearch;

static int64_t count_instances(const Graph *graph, const Label *label)
{
    int64_t count = 0;
    uint32_t last = NO_INDEX;
    VEC_EACH (node, &graph->nodes) {
        if (!node_only_names(node) && node->instance != last && is_under(node, label)) {
            last = node->instance;
            count++;
        }
    }
    return max_i64(count, 1);
}

// A rough estimate: rounds of the cores, each as long as one tile.
static Candidate vector_candidate(const VectorSearch *search, const Shape *tile, const char *text)
{
    int64_t tiles = search->instances, elements = 1, cols = 1;
    for (int32_t axis = 0; axis < search->extent.rank; axis++) {
        const int32_t from = axis + tile->rank - search->extent.rank;
        cols = min_i64(search->extent.extent[axis], from < 0 ? 1 : tile->extent[from]);
        tiles = mul_saturating(tiles, ceil_div(search->extent.extent[axis], cols));
        elements *= cols;
    }
    const int64_t each =
        TILE_OVERHEAD_ELEMENTS + elements + elements / cols * ROW_OVERHEAD_ELEMENTS;
    return (Candidate){
        .text = text,
        .feature = {portable_log2((double)elements), portable_log2((double)cols) / 2},
        .estimate = portable_log2((double)ceil_div(tiles, search->cores) * (double)each),
        .size = elements,
    };
}

// At most `rows` rows of `cols` elements, taken from the last axes first.
static Shape vector_tile(const Shape *extent, int64_t rows, int64_t cols)
{
    Shape tile = *extent;
    tile.extent[tile.rank - 1] = cols;
    for (int32_t axis = tile.rank - 2; axis >= 0; axis--) {
        tile.extent[axis] = balanced_size(extent->extent[axis], rows, 1);
        rows = max_i64(rows / extent->extent[axis], 1);
    }
    return tile;
}

static void add_heights(Knob *knob, const VectorSearch *search, int64_t cols, int64_t largest,
                        Arena *arena)
{
    const int64_t smallest =
        min_i64(SMALLEST_VECTOR_TILE, shape_elements(&search->extent) / search->cores);
    Shape previous = {0};
    for (int64_t rows = 1; rows * cols <= largest; rows = next_step(rows)) {
        const Shape tile = vector_tile(&search->extent, rows, cols);
        if (!shape_equal(&tile, &previous) && shape_elements(&tile) >= smallest)
            VEC_PUSH(
                &knob->candidates,
                vector_candidate(search, &tile, arena_string(arena, vec_tile_text(&tile).text)));
        previous = tile;
    }
}

bool add_vector_tiles(Knob *knob, const Graph *graph, const Chip *chip, const Label *label,
                      Arena *arena)
{
    if (!label->vec_tile || label->vector_extent.rank == 0)
        return false;
    const VectorSearch search = {label->vector_extent, count_instances(graph, label),
                                 chip->cores[CORE_VECTOR]};
    Shape in_effect = {0};
    vec_tile_parse(label->vec_tile, &in_effect, NO_SITE, &(Diag){0});
    VEC_PUSH(&knob->candidates, vector_candidate(&search, &in_effect, NULL));

    // Whether a chain of ops fits UB is for the compiler to say; no two fp16 tiles over this do.
    const int64_t largest = chip->buffer_bytes[SPACE_UB] / 4;
    const int64_t length = search.extent.extent[search.extent.rank - 1];
    for (int64_t step = 1, cols = 0; cols < length && cols <= largest; step = next_step(step)) {
        const int64_t narrower = cols;
        cols = min_i64(balanced_size(length, step * BLOCK_BYTES, BLOCK_BYTES), length);
        if (cols != narrower)
            add_heights(knob, &search, cols, largest, arena);
    }

    // `auto` gives each chain of ops a tile of its own, so it should do as well as the best here.
    Candidate automatic = {.text = "auto", .feature = {-KIB}, .estimate = INFINITY};
    VEC_EACH (candidate, &knob->candidates)
        automatic.estimate = fmin(automatic.estimate, candidate->estimate);
    VEC_EACH (node, &graph->nodes) {
        if (!node_only_names(node) && node->tuning->vec_tile.rank > 0 && is_under(node, label)) {
            VEC_PUSH(&knob->candidates, automatic);
            break;
        }
    }
    return true;
}

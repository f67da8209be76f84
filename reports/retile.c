#include "reports/retile.h"

#include "base/arith.h"
#include "base/tensor.h"

enum { M, K, N, AXES };
enum { ACCUMULATOR_BYTES = 4, MIN_VECTOR_COLS = 128 };

// A cube tile, cut down to the product that it tiles.
typedef struct {
    int64_t l0[AXES], l1[AXES], extent[AXES];
    int64_t element_bytes;
    int64_t unit; // of which every extent is a multiple
} CubeBlock;

// A vector tile, likewise.
typedef struct {
    size_t rank;
    int64_t tile[MAX_RANK], extent[MAX_RANK];
} VectorBlock;

static const ShortText no_setting = {""};

ShortText label_setting(const LabelEvidence *label, const char *name, const char *value)
{
    const ShortText setting =
        short_printf("%s%s%s=%s", name, *label->name ? "." : "", label->name, value);
    return text_ends_with(setting.text, value) ? setting : no_setting; // a label too long to hold
}

static ShortText tile_setting(const LabelEvidence *label, const char *name, const int64_t *extents,
                              size_t count)
{
    Text value = {0};
    for (size_t i = 0; i < count; i++)
        text_printf(&value, "%s%lld", i ? "x" : "", (long long)extents[i]);
    const ShortText setting = label_setting(label, name, text_string(&value));
    VEC_FREE(&value);
    return setting;
}

// Keeps the L0 extent as large as it was, or as still divides the L1 extent.
static void resize(CubeBlock *block, size_t axis, int64_t l1)
{
    block->l1[axis] = round_up(min_i64(l1, block->extent[axis]), block->unit);
    int64_t l0 = round_up(min_i64(block->l0[axis], block->l1[axis]), block->unit);
    while (block->l1[axis] % l0 != 0)
        l0 -= block->unit;
    block->l0[axis] = l0;
}

static bool read_cube(const Evidence *evidence, const LabelEvidence *label, CubeBlock *block)
{
    static const char *const columns[AXES] = {"matmul_m", "matmul_k", "matmul_n"};
    int64_t stated[2 * AXES];
    size_t count = 0;
    DType dtype = 0;
    while (dtype < DTYPE_COUNT &&
           !text_equal(dtype_names[dtype], label_text(evidence, label, "matmul_dtype")))
        dtype++;
    if (label->unit != UNIT_CUBE || dtype == DTYPE_COUNT ||
        !parse_integer_list(label_text(evidence, label, "cube_tile"), stated, 2 * AXES, &count) ||
        count % AXES != 0)
        return false;
    block->element_bytes = dtype_bytes(dtype);
    block->unit = max_i64(FRACTAL_ROWS, BLOCK_BYTES / block->element_bytes);
    for (size_t axis = 0; axis < AXES; axis++) {
        const size_t stride = count / AXES;
        block->extent[axis] = max_i64(1, label_figure(evidence, label, columns[axis]));
        block->l0[axis] = max_i64(1, stated[axis * stride]);
        resize(block, axis, max_i64(1, stated[(axis + 1) * stride - 1]));
    }
    return true;
}

static bool fits(const Evidence *evidence, const char *figure, int64_t bytes)
{
    return bytes <= evidence_setting(evidence, figure) * KIB;
}

static bool l0_fits_twice(const Evidence *evidence, const CubeBlock *block)
{
    const int64_t depth_bytes = 2 * block->l0[K] * block->element_bytes;
    return fits(evidence, "buffers.l0a_kib", block->l0[M] * depth_bytes) &&
           fits(evidence, "buffers.l0b_kib", block->l0[N] * depth_bytes);
}

static bool l1_fits_twice(const Evidence *evidence, const CubeBlock *block)
{
    return fits(evidence, "buffers.l1_kib",
                2 * (block->l1[M] + block->l1[N]) * block->l1[K] * block->element_bytes);
}

static bool accumulators_fit(const Evidence *evidence, const CubeBlock *block)
{
    return fits(evidence, "buffers.l0c_kib", block->l1[M] * block->l1[N] * ACCUMULATOR_BYTES);
}

// Takes shorter steps along K until the operands can be double-buffered.
static ShortText cube_setting(const Evidence *evidence, const LabelEvidence *label, CubeBlock block)
{
    while (!l1_fits_twice(evidence, &block) && block.l1[K] > block.unit)
        resize(&block, K, block.l1[K] / 2);
    while (!l0_fits_twice(evidence, &block) && block.l0[K] > block.unit) {
        block.l0[K] /= 2;
        resize(&block, K, block.l1[K]);
    }
    CubeBlock before;
    if (!accumulators_fit(evidence, &block) || !l0_fits_twice(evidence, &block) ||
        !read_cube(evidence, label, &before) || memcmp(&before, &block, sizeof block) == 0)
        return no_setting;
    if (memcmp(block.l0, block.l1, sizeof block.l0) == 0)
        return tile_setting(label, "cube_tile", block.l0, AXES);
    const int64_t both[] = {block.l0[M], block.l1[M], block.l0[K],
                            block.l1[K], block.l0[N], block.l1[N]};
    return tile_setting(label, "cube_tile", both, COUNT_OF(both));
}

static bool read_vector(const Evidence *evidence, const LabelEvidence *label, VectorBlock *block)
{
    int64_t stated[MAX_RANK];
    size_t count = 0;
    if (label->unit != UNIT_VECTOR ||
        !parse_integer_list(label_text(evidence, label, "vec_tile"), stated, MAX_RANK, &count) ||
        !parse_integer_list(label_text(evidence, label, "vector_shape"), block->extent, MAX_RANK,
                            &block->rank))
        return false;
    for (size_t axis = 0; axis < block->rank; axis++) {
        const size_t from_end = block->rank - axis;
        block->extent[axis] = max_i64(1, block->extent[axis]);
        block->tile[axis] =
            from_end <= count ? clamp_i64(stated[count - from_end], 1, block->extent[axis]) : 1;
    }
    return block->rank > 0;
}

static ShortText vector_setting(const LabelEvidence *label, const VectorBlock *block)
{
    return tile_setting(label, "vec_tile", block->tile, block->rank);
}

// Takes rows away first, so that transfers stay long and reductions whole.
static bool halve_vector(VectorBlock *block, bool columns_too)
{
    const size_t last = block->rank - 1;
    for (size_t axis = 0; axis < last; axis++) {
        if (block->tile[axis] > 1) {
            block->tile[axis] = ceil_div(block->tile[axis], 2);
            return true;
        }
    }
    if (!columns_too || block->tile[last] < 2 * MIN_VECTOR_COLS)
        return false;
    block->tile[last] = round_up(block->tile[last] / 2, MIN_VECTOR_COLS);
    return true;
}

static bool double_axis(VectorBlock *block, size_t axis)
{
    const int64_t before = block->tile[axis];
    block->tile[axis] = min_i64(2 * before, block->extent[axis]);
    return block->tile[axis] > before;
}

// How many times its tile could grow, and still be double-buffered.
static int64_t ub_headroom(const Evidence *evidence, const LabelEvidence *label)
{
    return evidence_setting(evidence, "buffers.ub_kib") * KIB / 2 /
           max_i64(1, label_figure(evidence, label, "ub_peak_bytes"));
}

ShortText retile_for_more_tasks(const Evidence *evidence, const LabelEvidence *label, int halvings)
{
    CubeBlock cube;
    VectorBlock vector;
    int done = 0;
    if (read_cube(evidence, label, &cube)) {
        for (; done < halvings && max_i64(cube.l1[M], cube.l1[N]) > cube.unit; done++) {
            const size_t axis = cube.l1[M] >= cube.l1[N] ? M : N;
            resize(&cube, axis, cube.l1[axis] / 2);
        }
        return done ? cube_setting(evidence, label, cube) : no_setting;
    }
    if (!read_vector(evidence, label, &vector))
        return no_setting;
    while (done < halvings && halve_vector(&vector, vector.rank == 1))
        done++;
    return done ? vector_setting(label, &vector) : no_setting;
}

ShortText retile_for_two_buffers(const Evidence *evidence, const LabelEvidence *label)
{
    CubeBlock cube;
    VectorBlock vector;
    if (read_cube(evidence, label, &cube))
        return cube_setting(evidence, label, cube);
    return read_vector(evidence, label, &vector) && ub_headroom(evidence, label) == 0 &&
                   halve_vector(&vector, vector.rank == 1)
               ? vector_setting(label, &vector)
               : no_setting;
}

static bool double_cube(CubeBlock *block, size_t axis)
{
    const int64_t before = block->l1[axis];
    if (axis != K && block->l0[axis] == before)
        block->l0[axis] *= 2;
    resize(block, axis, 2 * before);
    return block->l1[axis] > before;
}

ShortText retile_larger(const Evidence *evidence, const LabelEvidence *label)
{
    CubeBlock cube;
    VectorBlock vector;
    if (read_cube(evidence, label, &cube)) {
        const size_t shorter = cube.l1[M] < cube.l1[N] ? M : N;
        return double_cube(&cube, shorter) || double_cube(&cube, M + N - shorter)
                   ? cube_setting(evidence, label, cube)
                   : no_setting;
    }
    if (!read_vector(evidence, label, &vector) || ub_headroom(evidence, label) < 2)
        return no_setting;
    for (size_t axis = vector.rank; axis-- > 0;)
        if (double_axis(&vector, axis))
            return vector_setting(label, &vector);
    return no_setting;
}

ShortText retile_for_longer_rows(const Evidence *evidence, const LabelEvidence *label,
                                 int64_t row_bytes)
{
    CubeBlock cube;
    VectorBlock vector;
    if (read_cube(evidence, label, &cube)) {
        // A longer step along K costs nothing else; a wider tile would make fewer tasks.
        while (cube.l1[K] * cube.element_bytes < row_bytes && double_cube(&cube, K))
            continue;
        if (cube.l1[N] * cube.element_bytes < row_bytes / 2 && label->tasks >= 2 * label->cores)
            double_cube(&cube, N);
        return cube_setting(evidence, label, cube);
    }
    if (!read_vector(evidence, label, &vector))
        return no_setting;
    // Trade rows for columns, which keeps the tile's size and the number of tasks.
    const size_t last = vector.rank - 1;
    const int64_t before = vector.tile[last];
    while (vector.tile[last] < min_i64(row_bytes / 2, vector.extent[last]) &&
           halve_vector(&vector, false))
        double_axis(&vector, last);
    return vector.tile[last] > before ? vector_setting(label, &vector) : no_setting;
}

#include "reports/verdict/retile.h"

#include "base/arith.h"
#include "base/tensor/tensor.h"

enum { MIN_COLS = 128, TASKS_PER_CORE = 2 };

// A tile, cut down to the label's largest op.
typedef struct {
    size_t rank;
    int64_t tile[MAX_RANK], extent[MAX_RANK];
    bool changed;
} Block;

// Rank 0 if the label has no tile.
static Block read_block(const Evidence *evidence, const LabelEvidence *label)
{
    Block block = {0};
    int64_t stated[MAX_RANK];
    size_t count = 0;
    if (!parse_integer_list(label_text(evidence, label, "vec_tile"), stated, MAX_RANK, &count) ||
        !parse_integer_list(label_text(evidence, label, "vector_shape"), block.extent, MAX_RANK,
                            &block.rank))
        return (Block){0};
    for (size_t axis = 0; axis < block.rank; axis++) {
        const size_t from_end = block.rank - axis;
        block.extent[axis] = max_i64(1, block.extent[axis]);
        block.tile[axis] =
            from_end <= count ? clamp_i64(stated[count - from_end], 1, block.extent[axis]) : 1;
    }
    return block;
}

static ShortText block_text(const Block *block)
{
    ShortText text = {""};
    for (size_t axis = 0; block->changed && axis < block->rank; axis++)
        text = short_printf("%s%s%lld", text.text, axis ? "x" : "", (long long)block->tile[axis]);
    return text;
}

static bool set_extent(Block *block, size_t axis, int64_t extent)
{
    const int64_t before = block->tile[axis];
    block->tile[axis] = min_i64(extent, block->extent[axis]);
    block->changed |= block->tile[axis] != before;
    return block->tile[axis] != before;
}

static bool halve_rows(Block *block)
{
    for (size_t axis = 0; axis + 1 < block->rank; axis++)
        if (set_extent(block, axis, ceil_div(block->tile[axis], 2)))
            return true;
    return false;
}

// Leaves the rows of a matrix whole, for the sake of transfers and of reductions.
static bool halve(Block *block)
{
    if (block->rank != 1)
        return halve_rows(block);
    return set_extent(block, 0, round_up(ceil_div(block->tile[0], 2), MIN_COLS));
}

static bool grow(Block *block)
{
    for (size_t axis = block->rank; axis-- > 0;)
        if (set_extent(block, axis, 2 * block->tile[axis]))
            return true;
    return false;
}

// How many times the tile could grow, and still fit twice.
static int64_t ub_headroom(const Evidence *evidence, const LabelEvidence *label)
{
    return chip_count(evidence, CHIP_UB_KIB) * KIB / 2 /
           max_i64(1, label_figure(evidence, label, "ub_peak_bytes"));
}

ShortText retile_smaller(const Evidence *evidence, const LabelEvidence *label, int halvings)
{
    Block block = read_block(evidence, label);
    while (halvings > 0 && halve(&block))
        halvings--;
    return block_text(&block);
}

ShortText retile_for_two_buffers(const Evidence *evidence, const LabelEvidence *label)
{
    return retile_smaller(evidence, label, ub_headroom(evidence, label) == 0);
}

ShortText retile_larger(const Evidence *evidence, const LabelEvidence *label)
{
    Block block = read_block(evidence, label);
    int64_t room =
        min_i64(ub_headroom(evidence, label), label->tasks / (TASKS_PER_CORE * label->cores));
    while (room >= 2 && grow(&block))
        room /= 2;
    return block_text(&block);
}

ShortText retile_wider(const Evidence *evidence, const LabelEvidence *label, int64_t cols)
{
    Block block = read_block(evidence, label);
    if (block.rank == 0)
        return block_text(&block);
    const size_t last = block.rank - 1;
    while (block.tile[last] < min_i64(cols, block.extent[last]) && halve_rows(&block))
        set_extent(&block, last, 2 * block.tile[last]);
    return block_text(&block);
}

#include "frontend/lower/vector_tile.h"

#include "isa/cost/cost.h"

enum {
    // Below this, starting another core or another transfer costs more than it saves.
    SMALLEST_WORTHWHILE_ELEMENTS = 2048,
    // Cutting rows at multiples of this keeps transfers of any dtype on whole requests.
    COLUMN_GRAIN = 512,
    // Rows this long still move well, for tiles that must be tall: transposed, or summed downwards.
    NARROW_COLUMNS = 128,
};

// One buffer's life, in steps of the group's members.
typedef struct {
    NodeId id;
    uint32_t first_step, last_step;
} Lifetime;

typedef VEC(Lifetime) Lifetimes;

void ub_strides(const Shape *tile, DType dtype, int64_t stride_bytes[MAX_RANK])
{
    int64_t stride = dtype_bytes(dtype);
    for (int32_t axis = tile->rank - 1; axis >= 0; axis--) {
        stride_bytes[axis] = stride;
        stride = round_up(stride * tile->extent[axis], BLOCK_BYTES);
    }
}

int64_t ub_bytes(const Shape *tile, DType dtype)
{
    const int64_t cols = shape_cols(tile);
    return shape_elements(tile) / cols * round_up(cols * dtype_bytes(dtype), BLOCK_BYTES);
}

static Shape cut_to(const Shape *tile, const Shape *shape)
{
    Shape cut = *shape;
    for (int32_t axis = 0; axis < cut.rank; axis++) {
        const int32_t from = axis + tile->rank - cut.rank;
        cut.extent[axis] = min_i64(cut.extent[axis], from < 0 ? 1 : tile->extent[from]);
    }
    return cut;
}

// A kernel states a transposition's tile over the input's axes, and we keep it over the result's.
static Shape across_transposition(const Node *node, Shape tile)
{
    if (node->kind == NODE_TRANSPOSE) {
        const int64_t swapped = tile.extent[node->axis];
        tile.extent[node->axis] = tile.extent[node->other_axis];
        tile.extent[node->other_axis] = swapped;
    }
    return tile;
}

ShortText kernel_vec_tile_text(const Node *node, const Shape *tile)
{
    const Shape stated = across_transposition(node, *tile);
    return vec_tile_text(&stated);
}

Shape stated_vec_tile(const Lowering *lw, const Node *node)
{
    const Shape *stated = &node->tuning->vec_tile;
    if (stated->rank == 0)
        return *stated;
    if (node->kind == NODE_TRANSPOSE)
        return across_transposition(node, cut_to(stated, &node_at(lw, node->inputs[0])->extent));
    Shape tile = cut_to(stated, node_domain(lw, node));
    if (node->kind == NODE_SCATTER)
        tile.extent[1] = node->extent.extent[1];
    return tile;
}

Shape band_of(const Group *group, const Shape *tile)
{
    Shape band = *tile;
    for (int32_t axis = 0; axis < band.rank; axis++)
        if (group->reduced_axes >> axis & 1)
            band.extent[axis] = group->domain.extent[axis];
    return band;
}

void set_vec_tile(Lowering *lw, Group *group, const Shape *tile)
{
    EACH_MEMBER (id, lw, group)
        value_at(lw, id)->tile = cut_to(tile, node_domain(lw, node_at(lw, id)));
    group->band = band_of(group, tile);
}

static void note_use(Lifetimes *lives, NodeId id, uint32_t step)
{
    VEC_EACH (life, lives) {
        if (life->id == id) {
            life->last_step = step;
            return;
        }
    }
    VEC_PUSH(lives, (Lifetime){id, step, step});
}

// Step 2i loads member i's operands and 2i + 1 writes its result, so a result may take the place of
// an operand that dies there. That is only so for elementwise ops between types of one size.
static Lifetimes lifetimes_of(const Lowering *lw, const Group *group)
{
    Lifetimes lives = {0};
    uint32_t step = 0;
    EACH_MEMBER (id, lw, group) {
        const Node *node = node_at(lw, id);
        for (uint32_t i = 0; i < node->input_count && !node_rearranges(node); i++) {
            const Node *input = node_at(lw, node->inputs[i]);
            if (input->kind == NODE_SCALAR)
                continue;
            const bool in_place = shape_equal(&input->extent, &node->extent) &&
                                  dtype_bytes(input->dtype) == dtype_bytes(node->dtype);
            note_use(&lives, node->inputs[i], step);
            note_use(&lives, node->inputs[i], step + !in_place);
        }
        note_use(&lives, id, step + 1);
        step += 2;
    }
    return lives;
}

static int64_t peak_bytes(const Lowering *lw, const Lifetimes *lives, const Shape *tile)
{
    int64_t peak = 0;
    VEC_EACH (newest, lives) {
        int64_t bytes = 0;
        VEC_EACH (life, lives) {
            if (life->first_step > newest->first_step || life->last_step < newest->first_step)
                continue;
            const Node *node = node_at(lw, life->id);
            const Shape part = cut_to(tile, &node->extent);
            bytes += ub_bytes(&part, node->dtype);
        }
        peak = max_i64(peak, bytes);
    }
    return peak;
}

// The largest tile within `limit` that fits, grown from the last axis. Returns the axis at which it
// stopped growing.
static int32_t grow_tile(const Lowering *lw, const Group *group, const Shape *limit,
                         int64_t budget_bytes, Shape *tile)
{
    Lifetimes lives = lifetimes_of(lw, group);
    *tile = cut_to(&(Shape){1, {1}}, limit);
    int32_t axis = tile->rank - 1;
    for (;; axis--) {
        int64_t fits = 1, too_large = min_i64(limit->extent[axis], budget_bytes) + 1;
        for (int64_t next = too_large - 1; next > fits; next = (fits + too_large) / 2) {
            tile->extent[axis] = next;
            if (peak_bytes(lw, &lives, tile) <= budget_bytes)
                fits = next;
            else
                too_large = next;
        }
        tile->extent[axis] = fits;
        if (fits < limit->extent[axis] || axis == 0)
            break;
    }
    VEC_FREE(&lives);
    return axis;
}

bool vec_tile_leaves_room(const Lowering *lw, const Group *group, const Shape *tile)
{
    Lifetimes lives = lifetimes_of(lw, group);
    const int64_t bytes = peak_bytes(lw, &lives, tile);
    VEC_FREE(&lives);
    return bytes <= lw->chip->buffer_bytes[SPACE_UB] / 2;
}

Shape fitting_vec_tile(const Lowering *lw, const Group *group, const Shape *tile)
{
    Shape fitting;
    const int32_t axis =
        grow_tile(lw, group, tile, lw->chip->buffer_bytes[SPACE_UB] * 3 / 4, &fitting);
    if (fitting.extent[axis] < tile->extent[axis])
        while (fitting.extent[axis] & (fitting.extent[axis] - 1))
            fitting.extent[axis] &= fitting.extent[axis] - 1;
    return fitting;
}

// A reduction down the columns takes whole columns, so only cutting the rows can feed the cores.
static int64_t columns_per_core(const Group *group, int64_t cores)
{
    const int32_t last = group->domain.rank - 1;
    int64_t matrices = 1;
    for (int32_t axis = 0; axis < last; axis++)
        matrices *= group->reduced_axes >> axis & 1 ? 1 : group->domain.extent[axis];
    return round_up(ceil_div(group->domain.extent[last], ceil_div(cores, matrices)),
                    NARROW_COLUMNS);
}

// Tiles that line up with a product's let the vector cores start on each block as it is finished.
static Shape natural_limit(const Lowering *lw, const Group *group, int64_t cores)
{
    Shape limit = group->domain;
    const int32_t last = limit.rank - 1;
    if (group->reduced_axes >> last & 1)
        return limit;
    if (group->reduced_axes)
        limit.extent[last] = min_i64(limit.extent[last], columns_per_core(group, cores));
    EACH_MEMBER (id, lw, group) {
        const LoweredValue *value = value_at(lw, id);
        const Node *node = &value->node;
        if (node->kind == NODE_TRANSPOSE && (node->axis == last) != (node->other_axis == last))
            limit.extent[last] = min_i64(limit.extent[last], NARROW_COLUMNS);
        for (uint32_t i = 0; i < value->edge_count; i++) {
            const Edge *edge = &lw->edges.items[value->first_edge + i];
            const LoweredValue *producer = value_at(lw, edge->producer);
            if (!edge->direct || producer->node.kind != NODE_MATMUL ||
                instance_is_grouped(lw, node->instance))
                continue;
            const int64_t cols = lw->plans.items[producer->plan].plan.tile.l1[DIM_N];
            limit.extent[last] = min_i64(limit.extent[last], round_up(cols, COLUMN_GRAIN / 2));
        }
    }
    return limit;
}

// Shortens the tile along `axis` so that its subgraphs fill whole rounds of the cores.
static void balance_axis(const Group *group, int64_t cores, int32_t axis, Shape *tile)
{
    const int64_t length = group->domain.extent[axis];
    const bool is_last = axis == tile->rank - 1;
    const int64_t grain = !is_last                             ? 1
                          : tile->extent[axis] >= COLUMN_GRAIN ? COLUMN_GRAIN
                          : tile->extent[axis] >= BLOCK_BYTES  ? BLOCK_BYTES
                                                               : 1;
    const int64_t longest =
        tile->extent[axis] < length ? round_down(tile->extent[axis], grain) : length;
    int64_t cuts = ceil_div(length, longest);
    if (!(group->reduced_axes >> axis & 1)) {
        const Shape band = band_of(group, tile);
        const int64_t others =
            tile_count(&group->domain, &band) / ceil_div(length, tile->extent[axis]);
        const int64_t slice_elements = shape_elements(&band) / band.extent[axis];
        const int64_t worthwhile = length / ceil_div(SMALLEST_WORTHWHILE_ELEMENTS, slice_elements);
        cuts = max_i64(cuts, min_i64(round_up(cuts * others, cores) / others, worthwhile));
    }
    tile->extent[axis] = min_i64(longest, round_up(ceil_div(length, cuts), grain));
}

Shape auto_vec_tile(const Lowering *lw, const Group *group)
{
    const int64_t cores =
        cores_within_reach(lw, node_at(lw, group->first_member)->instance, CORE_VECTOR);
    const Shape limit = natural_limit(lw, group, cores);
    // Half of UB, less an eighth for the gaps that buffers of mixed sizes leave.
    const int64_t budget_bytes = lw->chip->buffer_bytes[SPACE_UB] * 7 / 16;
    Shape tile;
    int32_t axis = grow_tile(lw, group, &limit, budget_bytes, &tile);
    for (;; axis++) {
        balance_axis(group, cores, axis, &tile);
        const Shape band = band_of(group, &tile);
        if (axis == tile.rank - 1 || 2 * tile_count(&group->domain, &band) > cores)
            return tile;
    }
}

int64_t band_cycles(const Lowering *lw, const Group *group)
{
    int64_t cycles = 0;
    EACH_MEMBER (id, lw, group) {
        const Node *node = node_at(lw, id);
        const Shape part = cut_to(&group->band, node_domain(lw, node));
        const int64_t cols = shape_cols(&part), element_bytes = dtype_bytes(node->dtype);
        const Operand operand = {
            .stride_bytes = {0, round_up(cols * element_bytes, BLOCK_BYTES), element_bytes},
            .space = SPACE_UB,
            .dtype = node->dtype,
        };
        const bool computes = node->kind == NODE_ELEMENTWISE || node->kind == NODE_REDUCE;
        Instr like = {
            .op = OP_VCOPY,
            .extent = {1, shape_elements(&part) / cols, cols},
            .dst = operand,
            .src = {operand},
        };
        if (computes)
            like.op = node->op;
        cycles += instr_busy_cycles(lw->chip, &like) + instr_latency_cycles(lw->chip, &like);
    }
    return cycles;
}

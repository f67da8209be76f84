#include "frontend/lower/rewrite/products.h"

#include "frontend/lower/layout/indexed.h"
#include "frontend/lower/rewrite/derive.h"
#include "frontend/lower/rewrite/peers.h"

typedef struct {
    const Target *target;
    Rewriter rw;
    uint32_t *peers; // They are indexed by the old nodes.
    Census census;   // It is of the old nodes too.
    Products *products;
    Map plan_index;
    Diag *diag;
} Splitter;

static bool is_stored_nz(const Dataflow *flow, NodeId id)
{
    const Node *node = viewed_node(flow, id);
    return node->kind == NODE_READ &&
           flow->graph->tensors.items[node->tensor].type.layout != LAYOUT_ND;
}

static MatmulProblem problem_of(const Dataflow *flow, const Node *node)
{
    const Node *a = node_at(flow, node->inputs[MATMUL_A]);
    const NodeId scale = node->inputs[MATMUL_SCALE];
    const int32_t rank = node->extent.rank;
    return (MatmulProblem){
        .batch = rank > 2 ? node->extent.extent[0] : 1,
        .extent = {[DIM_M] = node->extent.extent[rank - 2],
                   [DIM_K] = a->extent.extent[a->extent.rank - (node->matmul.trans_a ? 2 : 1)],
                   [DIM_N] = node->extent.extent[rank - 1]},
        .dtype = a->dtype,
        .out_dtype = node->dtype,
        .trans_a = node->matmul.trans_a,
        .trans_b = node->matmul.trans_b,
        .a_is_nz = is_stored_nz(flow, node->inputs[MATMUL_A]),
        .b_is_nz = is_stored_nz(flow, node->inputs[MATMUL_B]),
        .a_is_indexed = elements_per_index(flow, node->inputs[MATMUL_A]) > 0,
        .b_is_indexed = elements_per_index(flow, node->inputs[MATMUL_B]) > 0,
        .a_is_computed = is_computed(flow, node->inputs[MATMUL_A]),
        .b_is_computed = is_computed(flow, node->inputs[MATMUL_B]),
        .has_bias = node->inputs[MATMUL_BIAS] != NO_INDEX,
        .has_scale = scale != NO_INDEX && node_at(flow, scale)->kind != NODE_SCALAR,
    };
}

// Completes and checks a plan, once for each distinct request. An illegal tile gives NO_INDEX.
static uint32_t plan_for(Splitter *splitter, const Node *node, MatmulPlan plan)
{
    const Chip *chip = splitter->target->chip;
    const Dataflow *flow = &splitter->rw.flow;
    const MatmulProblem p = problem_of(flow, node);
    const int64_t cores = cores_within_reach(splitter->target, instance_of(flow, node), CORE_CUBE);
    const int64_t peers = splitter->peers[splitter->rw.old_id];
    const CubeJob job = {
        chip, &p, cores, peers, product_conditions(splitter->target, &splitter->census, peers),
        NULL};
    const bool stated = plan.tile.l0[DIM_M] != 0;
    const struct {
        MatmulPlan plan;
        int64_t words[18];
    } key = {plan,
             {cores, peers, p.batch, p.extent[DIM_M], p.extent[DIM_K], p.extent[DIM_N], p.dtype,
              p.out_dtype, p.trans_a, p.trans_b, p.a_is_nz, p.b_is_nz, p.a_is_indexed,
              p.b_is_indexed, p.has_bias, p.has_scale, !stated && p.a_is_computed,
              !stated && p.b_is_computed}};
    uint32_t *index = map_entry(&splitter->plan_index, &key, sizeof key);
    const bool is_new = *index == NO_INDEX;
    if (is_new && stated && !cube_tile_check(chip, &p, &plan.tile, node->site, splitter->diag))
        return NO_INDEX;
    if (stated && !plan.swizzle && splitter->target->traits->orders_by_column)
        plan.swizzle = ceil_div(p.extent[DIM_M], plan.tile.l1[DIM_M]);
    if (is_new || !stated) // A choice counts the products that it governs.
        plan = choose_matmul_plan(splitter->target->choices, &job, &plan);
    if (!is_new)
        return *index;
    if (!stated && !cube_tile_check(chip, &p, &plan.tile, node->site, splitter->diag))
        return NO_INDEX;
    *index = (uint32_t)splitter->products->plans.count;
    VEC_PUSH(&splitter->products->plans, (PlannedMatmul){p, plan, job.conditions});
    return *index;
}

static NodeId add_planned(Splitter *splitter, const Node *node, Product product)
{
    Products *products = splitter->products;
    const NodeId id = add_node(&splitter->rw, node);
    while (products->of_node.count < id)
        VEC_PUSH(&products->of_node, (Product){NO_INDEX, NO_INDEX});
    VEC_PUSH(&products->of_node, product);
    return id;
}

static NodeId add_k_range(Rewriter *rw, NodeId operand, bool k_is_last, int64_t first,
                          int64_t count)
{
    return derive_slice(rw, operand, extent_of(rw, operand).rank - (k_is_last ? 1 : 2), first,
                        count);
}

static NodeId add_binary(Rewriter *rw, Opcode op, NodeId a, NodeId b)
{
    const NodeId inputs[] = {a, b};
    Node node = derived_node(rw, NODE_ELEMENTWISE, a, inputs, 2);
    node.op = op;
    return add_untiled(rw, node);
}

static NodeId add_cast_if_needed(Rewriter *rw, NodeId input, DType dtype)
{
    return node_at(&rw->flow, input)->dtype == dtype
               ? input
               : add_untiled(rw, derived_cast(rw, &input, dtype));
}

// Gives the product's scales as one row, cut to the bits that FixPipe would have kept.
static NodeId add_scale_row(Rewriter *rw, NodeId scale)
{
    const Node factor = *node_at(&rw->flow, scale);
    Node row = derived_node(rw, NODE_RESHAPE, scale, &scale, 1);
    row.extent = (Shape){.rank = rw->original.extent.rank};
    for (int32_t axis = 0; axis < row.extent.rank; axis++)
        row.extent.extent[axis] = axis + 1 < row.extent.rank ? 1 : shape_elements(&factor.extent);
    if (factor.kind == NODE_SCALAR) {
        row.kind = NODE_FULL;
        row.input_count = 0;
        row.value = factor.value;
    }
    const NodeId mask = add_scalar(rw, DTYPE_INT32, integer_number((int32_t)FIXPIPE_SCALE_MASK));
    return add_binary(rw, OP_VAND, add_node(rw, &row), mask);
}

// Does on the vector cores what FixPipe would have done to the whole sum.
static NodeId add_epilogue(Rewriter *rw, NodeId sum)
{
    const Node *whole = &rw->original;
    if (whole->inputs[MATMUL_SCALE] != NO_INDEX) {
        sum = add_cast_if_needed(rw, sum, DTYPE_FP32);
        sum = add_binary(rw, OP_VMUL, sum, add_scale_row(rw, whole->inputs[MATMUL_SCALE]));
    }
    if (whole->matmul.relu)
        sum = add_binary(rw, OP_VMAX, sum,
                         add_scalar(rw, node_at(&rw->flow, sum)->dtype, integer_number(0)));
    return add_cast_if_needed(rw, sum, whole->dtype);
}

static NodeId add_split_product(Splitter *splitter, uint32_t unsplit)
{
    PlannedMatmul planned = splitter->products->plans.items[unsplit];
    Rewriter *rw = &splitter->rw;
    const Node *whole = &rw->original;
    const int64_t k = planned.problem.extent[DIM_K];
    const int64_t part_k = matmul_part_k(&planned.problem, &planned.plan);
    planned.plan.split_k = 1;
    NodeId sum = NO_INDEX;
    for (int64_t first = 0; first < k; first += part_k) {
        const int64_t count = min_i64(part_k, k - first);
        NodeId inputs[MATMUL_INPUTS] = {
            [MATMUL_BIAS] = first == 0 ? whole->inputs[MATMUL_BIAS] : NO_INDEX,
            [MATMUL_SCALE] = NO_INDEX,
        };
        inputs[MATMUL_A] =
            add_k_range(rw, whole->inputs[MATMUL_A], !whole->matmul.trans_a, first, count);
        inputs[MATMUL_B] =
            add_k_range(rw, whole->inputs[MATMUL_B], whole->matmul.trans_b, first, count);
        Node part = *whole;
        part.dtype = dtype_accumulator(planned.problem.dtype);
        part.inputs = inputs;
        part.matmul.relu = false;
        const uint32_t plan = plan_for(splitter, &part, planned.plan);
        if (plan == NO_INDEX)
            return NO_INDEX;
        const NodeId id = add_planned(splitter, &part, (Product){plan, unsplit});
        sum = first == 0 ? id : add_binary(rw, OP_VADD, sum, id);
    }
    return add_epilogue(rw, sum);
}

// It returns NO_INDEX after an error.
static NodeId add_product(Splitter *splitter)
{
    const Node *node = &splitter->rw.original;
    MatmulPlan request = stated_plan(node);
    if (!request.split_k && request.tile.l0[DIM_M] && !node->matmul.may_split_stated_tile)
        request.split_k = 1;
    if (node->matmul.order != ORDER_SWIZZLE) { // The planner's merging would undo that order.
        request.l1_reuse = max_i64(request.l1_reuse, 1);
        request.nbuffer = max_i64(request.nbuffer, 1);
    }
    const int32_t *l1_k = node->matmul.l1_k;
    if (l1_k[0] && !request.tile.b_l1_k && request.tile.l1[DIM_K] == min_i64(l1_k[0], l1_k[1]))
        cube_tile_set_l1_k(&request.tile, l1_k[MATMUL_A], l1_k[MATMUL_B]);
    if (splitter->target->traits->cuts_by_l0_tile) {
        request.tile.l1[DIM_M] = request.tile.l0[DIM_M];
        request.tile.l1[DIM_N] = request.tile.l0[DIM_N];
    }
    const uint32_t plan = plan_for(splitter, node, request);
    if (plan == NO_INDEX)
        return NO_INDEX;
    return splitter->products->plans.items[plan].plan.split_k > 1
               ? add_split_product(splitter, plan)
               : add_planned(splitter, node, (Product){plan, plan});
}

bool plan_products(const Target *target, const Dataflow *flow, Arena *arena, Products *products,
                   Diag *diag)
{
    *products = (Products){0};
    Splitter splitter = {
        .target = target,
        .rw = rewriter_of(flow, arena),
        .peers = count_peers(target, flow),
        .census = take_census(flow),
        .products = products,
        .diag = diag,
    };
    Rewriter *rw = &splitter.rw;
    while (diag_ok(diag) && rewriter_next(rw))
        rewriter_replace(rw, rw->original.kind == NODE_MATMUL ? add_product(&splitter)
                                                              : add_node(rw, &rw->original));
    products->flow = rewriter_finish(rw);
    products->census = take_census(&products->flow);
    map_free(&splitter.plan_index);
    free(splitter.peers);
    return diag_ok(diag);
}

void products_free(Products *products)
{
    dataflow_free(&products->flow);
    VEC_FREE(&products->plans);
    VEC_FREE(&products->of_node);
}

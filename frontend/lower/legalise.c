// Rewrites the graph into ops that the chip has: bf16 arithmetic becomes casts around fp32, a split
// product becomes partial products and their sum, and whatever the cube cannot load where it lies,
// or is overwritten too early, gets a copy. Dead ops are dropped.
#include "frontend/lower/memory_order.h"
#include "frontend/lower/pieces.h"
#include "frontend/plan/cube_plan.h"

typedef struct {
    Lowering *lw;
    uint32_t segment;
    Node original;       // the node being rewritten, its inputs renumbered
    const Tuning *plain; // its tuning with `auto` vector tiles, made on demand
    int64_t peers;       // of a product: how many like it may run at the same time, itself included
    Map reads;
} Rewriter;

static NodeId add(Rewriter *rw, Node node)
{
    Lowering *lw = rw->lw;
    node.inputs = arena_copy(&lw->arena, node.inputs, node.input_count, sizeof(NodeId));
    LoweredValue value = {
        .node = node,
        .segment = rw->segment,
        .group = NO_INDEX,
        .next_member = NO_INDEX,
        .first_write = NO_INDEX,
        .first_reducer = NO_INDEX,
        .scratch = NO_INDEX,
    };
    if (node_does_work(&node)) {
        value.site = program_site(lw->program, node.site);
        value.label = program_label(lw->program, node.tuning->label);
    }
    VEC_PUSH(&lw->values, value);
    return (NodeId)lw->values.count - 1;
}

// A node with the original's place in the kernel, and `like`'s type and extent.
static Node derived(const Rewriter *rw, NodeKind kind, NodeId like, const NodeId *inputs,
                    uint32_t input_count)
{
    return (Node){
        .kind = kind,
        .dtype = node_at(rw->lw, like)->dtype,
        .extent = node_at(rw->lw, like)->extent,
        .input_count = input_count,
        .inputs = inputs,
        .instance = rw->original.instance,
        .site = rw->original.site,
        .tuning = rw->original.tuning,
    };
}

// The kernel's vector tile was not chosen with the compiler's own ops in mind.
static NodeId add_untiled(Rewriter *rw, Node node)
{
    if (!rw->plain) {
        Tuning *plain = arena_copy(&rw->lw->arena, node.tuning, 1, sizeof *plain);
        plain->vec_tile = (Shape){0};
        rw->plain = plain;
    }
    node.tuning = rw->plain;
    return add(rw, node);
}

static NodeId add_copy(Rewriter *rw, NodeId input)
{
    return add_untiled(rw, derived(rw, NODE_COPY, input, &input, 1));
}

static NodeId add_scalar(Rewriter *rw, DType dtype, Number value)
{
    Node scalar = {.kind = NODE_SCALAR, .dtype = dtype, .instance = rw->original.instance};
    scalar.value = number_round(value, dtype);
    return add(rw, scalar);
}

static Node cast_of(const Rewriter *rw, const NodeId *input, DType dtype)
{
    Node cast = derived(rw, NODE_ELEMENTWISE, *input, input, 1);
    cast.dtype = dtype;
    cast.op = OP_VCAST;
    cast.saturate = !dtype_is_float(dtype);
    return cast;
}

static NodeId add_binary(Rewriter *rw, Opcode op, NodeId a, NodeId b)
{
    const NodeId inputs[] = {a, b};
    Node node = derived(rw, NODE_ELEMENTWISE, a, inputs, 2);
    node.op = op;
    return add_untiled(rw, node);
}

// The vector unit has no bf16 arithmetic, and sums are kept in fp32.
static bool needs_widening(const Lowering *lw, const Node *node)
{
    if (node->op == OP_VCAST || node->op == OP_VSELECT)
        return false;
    const DType dtype = node_at(lw, node->inputs[0])->dtype;
    return dtype == DTYPE_BF16 || (dtype == DTYPE_FP16 && node->op == OP_VSUM);
}

static NodeId add_widened(Rewriter *rw)
{
    Node wide = rw->original;
    NodeId inputs[MAX_SOURCES];
    for (uint32_t i = 0; i < wide.input_count; i++) {
        const Node *input = node_at(rw->lw, wide.inputs[i]);
        if (i > 0 && wide.inputs[i] == wide.inputs[0])
            inputs[i] = inputs[0];
        else if (input->kind == NODE_SCALAR)
            inputs[i] = add_scalar(rw, DTYPE_FP32, input->value);
        else
            inputs[i] = add(rw, cast_of(rw, &wide.inputs[i], DTYPE_FP32));
    }
    wide.inputs = inputs;
    if (!dtype_is_float(wide.dtype))
        return add(rw, wide);
    wide.dtype = DTYPE_FP32;
    const NodeId result = add(rw, wide);
    return add(rw, cast_of(rw, &result, rw->original.dtype));
}

static bool is_stored_nz(const Lowering *lw, NodeId id)
{
    const Node *node = node_at(lw, id);
    while (node_is_view(node))
        node = node_at(lw, node->inputs[0]);
    return node->kind == NODE_READ &&
           lw->graph->tensors.items[node->tensor].type.layout != LAYOUT_ND;
}

static MatmulProblem problem_of(const Lowering *lw, const Node *node)
{
    const Node *a = node_at(lw, node->inputs[MATMUL_A]);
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
        .a_is_nz = is_stored_nz(lw, node->inputs[MATMUL_A]),
        .b_is_nz = is_stored_nz(lw, node->inputs[MATMUL_B]),
        .has_bias = node->inputs[MATMUL_BIAS] != NO_INDEX,
        .has_scale = scale != NO_INDEX && node_at(lw, scale)->kind != NODE_SCALAR,
    };
}

// Completes and checks a plan, once for each distinct request. NO_INDEX if its tile is illegal.
static uint32_t plan_for(Lowering *lw, const Node *node, MatmulPlan plan, int64_t peers)
{
    const MatmulProblem p = problem_of(lw, node);
    const int64_t cores = cores_within_reach(lw, node->instance, CORE_CUBE);
    const struct {
        MatmulPlan plan;
        int64_t words[14];
    } key = {plan,
             {cores, peers, p.batch, p.extent[DIM_M], p.extent[DIM_K], p.extent[DIM_N], p.dtype,
              p.out_dtype, p.trans_a, p.trans_b, p.a_is_nz, p.b_is_nz, p.has_bias, p.has_scale}};
    uint32_t *index = map_entry(&lw->plan_index, &key, sizeof key);
    if (*index != NO_INDEX)
        return *index;
    const bool stated = plan.tile.l0[DIM_M] != 0;
    if (stated && !cube_tile_check(lw->chip, &p, &plan.tile, node->site, lw->diag))
        return NO_INDEX;
    MatmulProblem together = p;
    together.batch = mul_saturating(p.batch, peers);
    matmul_plan_complete(lw->chip, &together, cores, &plan);
    if (!stated && !cube_tile_check(lw->chip, &p, &plan.tile, node->site, lw->diag))
        return NO_INDEX;
    VEC_PUSH(&lw->plans, (PlannedMatmul){p, plan});
    *index = (uint32_t)lw->plans.count - 1;
    return *index;
}

static NodeId add_planned(Rewriter *rw, Node node, uint32_t plan)
{
    if (plan == NO_INDEX)
        return NO_INDEX;
    const NodeId id = add(rw, node);
    value_at(rw->lw, id)->plan = plan;
    value_at(rw->lw, id)->whole_k = problem_of(rw->lw, &rw->original).extent[DIM_K];
    return id;
}

static NodeId add_k_range(Rewriter *rw, NodeId operand, bool k_is_last, int64_t first,
                          int64_t count)
{
    Node view = derived(rw, NODE_VIEW, operand, &operand, 1);
    const int32_t axis = view.extent.rank - (k_is_last ? 1 : 2);
    memset(view.offset, 0, sizeof view.offset);
    view.offset[axis] = first;
    view.extent.extent[axis] = count;
    return add(rw, view);
}

// What FixPipe would have done to the whole sum, on the vector cores.
static NodeId add_epilogue(Rewriter *rw, const Node *matmul, NodeId sum)
{
    NodeId scale = matmul->inputs[MATMUL_SCALE];
    if (scale != NO_INDEX) {
        if (node_at(rw->lw, sum)->dtype != DTYPE_FP32)
            sum = add_untiled(rw, cast_of(rw, &sum, DTYPE_FP32));
        const Node factor = *node_at(rw->lw, scale);
        Node row = derived(rw, NODE_RESHAPE, scale, &scale, 1);
        row.extent = (Shape){.rank = matmul->extent.rank};
        for (int32_t axis = 0; axis < row.extent.rank; axis++)
            row.extent.extent[axis] =
                axis + 1 < row.extent.rank ? 1 : shape_elements(&factor.extent);
        if (factor.kind == NODE_SCALAR) {
            row.kind = NODE_FULL;
            row.input_count = 0;
            row.value = factor.value;
        }
        const NodeId mask =
            add_scalar(rw, DTYPE_INT32, integer_number((int32_t)FIXPIPE_SCALE_MASK));
        sum = add_binary(rw, OP_VMUL, sum, add_binary(rw, OP_VAND, add(rw, row), mask));
    }
    if (matmul->matmul.relu)
        sum = add_binary(rw, OP_VMAX, sum,
                         add_scalar(rw, node_at(rw->lw, sum)->dtype, integer_number(0)));
    if (node_at(rw->lw, sum)->dtype != matmul->dtype)
        sum = add_untiled(rw, cast_of(rw, &sum, matmul->dtype));
    return sum;
}

static NodeId add_split_product(Rewriter *rw, const Node *matmul, PlannedMatmul whole)
{
    const int64_t k = whole.problem.extent[DIM_K];
    const int64_t part_k = matmul_part_k(&whole.problem, &whole.plan);
    whole.plan.split_k = 1;
    NodeId sum = NO_INDEX;
    for (int64_t first = 0; first < k; first += part_k) {
        const int64_t count = min_i64(part_k, k - first);
        NodeId inputs[MATMUL_INPUTS] = {
            [MATMUL_BIAS] = first == 0 ? matmul->inputs[MATMUL_BIAS] : NO_INDEX,
            [MATMUL_SCALE] = NO_INDEX,
        };
        inputs[MATMUL_A] =
            add_k_range(rw, matmul->inputs[MATMUL_A], !matmul->matmul.trans_a, first, count);
        inputs[MATMUL_B] =
            add_k_range(rw, matmul->inputs[MATMUL_B], matmul->matmul.trans_b, first, count);
        Node part = *matmul;
        part.dtype = dtype_accumulator(whole.problem.dtype);
        part.inputs = inputs;
        part.matmul.relu = false;
        const NodeId id = add_planned(rw, part, plan_for(rw->lw, &part, whole.plan, rw->peers));
        if (id == NO_INDEX)
            return NO_INDEX;
        sum = first == 0 ? id : add_binary(rw, OP_VADD, sum, id);
    }
    return add_epilogue(rw, matmul, sum);
}

static NodeId add_matmul(Rewriter *rw)
{
    Lowering *lw = rw->lw;
    Node node = rw->original;
    NodeId inputs[MATMUL_INPUTS];
    for (uint32_t i = 0; i < MATMUL_INPUTS; i++) {
        inputs[i] = node.inputs[i];
        const Node *input = inputs[i] == NO_INDEX ? NULL : node_at(lw, inputs[i]);
        if (input && input->kind != NODE_SCALAR && !cube_can_load(lw, inputs[i]))
            inputs[i] = add_copy(rw, inputs[i]);
    }
    node.inputs = inputs;
    MatmulPlan request = {node.tuning->cube_tile, node.matmul.split_k, node.matmul.swizzle};
    if (!request.split_k && request.tile.l0[DIM_M] && !node.matmul.may_split_stated_tile)
        request.split_k = 1;
    const uint32_t plan = plan_for(lw, &node, request, rw->peers);
    if (plan != NO_INDEX && lw->plans.items[plan].plan.split_k > 1)
        return add_split_product(rw, &node, lw->plans.items[plan]);
    return add_planned(rw, node, plan);
}

// Equal reads of one segment see the same elements; as one node, a task loads them once.
static NodeId add_read(Rewriter *rw)
{
    const Node *read = &rw->original;
    int64_t key[1 + 2 * MAX_RANK] = {read->tensor};
    memcpy(&key[1], read->offset, (size_t)read->extent.rank * sizeof *key);
    memcpy(&key[1 + MAX_RANK], read->extent.extent, (size_t)read->extent.rank * sizeof *key);
    NodeId *latest = map_entry(&rw->reads, key, sizeof key);
    if (*latest == NO_INDEX || value_at(rw->lw, *latest)->segment != rw->segment)
        *latest = add(rw, *read);
    return *latest;
}

// The node that stands for the original from now on, or NO_INDEX after an error.
static NodeId rewrite(Rewriter *rw, bool needs_snapshot)
{
    const Node *node = &rw->original;
    if (node->kind == NODE_MATMUL)
        return add_matmul(rw);
    if ((node->kind == NODE_ELEMENTWISE || node->kind == NODE_REDUCE) &&
        needs_widening(rw->lw, node))
        return add_widened(rw);
    const NodeId id = node->kind == NODE_READ ? add_read(rw) : add(rw, *node);
    return needs_snapshot ? add_copy(rw, id) : id;
}

// Products from one line of the kernel with equally many products before them, such as a loop's,
// are taken to run side by side. Returns, by node, how many those are. The caller frees it.
static uint32_t *count_peers(const Lowering *lw)
{
    const Graph *graph = lw->graph;
    uint32_t *depth = MEM_NEW(uint32_t, graph->nodes.count);
    uint32_t *peers = MEM_NEW(uint32_t, graph->nodes.count);
    NodeId *first_peer = MEM_NEW(NodeId, graph->nodes.count);
    Map firsts = {0};
    for (NodeId id = 0; id < graph->nodes.count; id++) {
        const Node *node = &graph->nodes.items[id];
        for (uint32_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] != NO_INDEX && depth[node->inputs[i]] > depth[id])
                depth[id] = depth[node->inputs[i]];
        first_peer[id] = id;
        if (node->kind == NODE_MATMUL && !instance_is_grouped(lw, node->instance)) {
            const int64_t key[] = {node->site.line, ++depth[id], shape_elements(&node->extent)};
            NodeId *first = map_entry(&firsts, key, sizeof key);
            *first = first_peer[id] = *first == NO_INDEX ? id : *first;
        }
        peers[first_peer[id]]++;
    }
    for (NodeId id = 0; id < graph->nodes.count; id++)
        peers[id] = peers[first_peer[id]];
    map_free(&firsts);
    free(first_peer);
    free(depth);
    return peers;
}

bool legalise(Lowering *lw)
{
    const Graph *graph = lw->graph;
    NodeOrder *order = find_memory_order(graph);
    NodeId *renumbered = MEM_NEW(NodeId, graph->nodes.count);
    uint32_t *peers = count_peers(lw);
    IndexVec inputs = {0};
    Rewriter rw = {.lw = lw};
    VEC_RESERVE(&lw->values, graph->nodes.count);
    for (NodeId id = 0; id < graph->nodes.count && diag_ok(lw->diag); id++) {
        rw.segment += order[id].starts_segment;
        if (!order[id].live)
            continue;
        rw.original = graph->nodes.items[id];
        rw.plain = NULL;
        rw.peers = peers[id];
        inputs.count = 0;
        for (uint32_t i = 0; i < rw.original.input_count; i++) {
            const NodeId input = rw.original.inputs[i];
            VEC_PUSH(&inputs, input == NO_INDEX ? NO_INDEX : renumbered[input]);
        }
        rw.original.inputs = inputs.items;
        renumbered[id] = rewrite(&rw, order[id].needs_snapshot);
    }
    VEC_FREE(&inputs);
    map_free(&rw.reads);
    free(peers);
    free(renumbered);
    free(order);
    return diag_ok(lw->diag);
}

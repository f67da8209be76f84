#include "isa/analysis/stores.h"

#include "isa/analysis/history.h"
#include "isa/analysis/order.h"
#include "isa/analysis/order_fused.h"

#include <assert.h>

// ---- The stores of a program

typedef struct {
    const Instr *instr;
    Box box;
} GmStore;

typedef VEC(GmStore) GmStores;

static size_t stored_boxes(const Instr *instr, Box boxes[2])
{
    return instr->dst.space == SPACE_GM ? operand_boxes(instr, &instr->dst, boxes) : 0;
}

// Lists them in an order in which the routine can run. Boxes are relative to its arguments.
static GmStores routine_stores(const Routine *routine)
{
    GmStores stores = {0};
    uint32_t *order = routine_run_order(routine);
    for (uint32_t i = 0; i < routine->instr_count; i++) {
        const Instr *instr = &routine->instrs[order ? order[i] : i];
        Box boxes[2];
        const size_t count = stored_boxes(instr, boxes);
        for (size_t box = 0; box < count; box++)
            VEC_PUSH(&stores, (GmStore){instr, boxes[box]});
    }
    free(order);
    return stores;
}

static bool takes_tensor(const Program *program, const Task *task, uint32_t wanted)
{
    for (uint32_t arg = 0; arg < program_routine(program, task)->arg_count; arg++) {
        const uint32_t tensor = program_arg(program, task, arg)->tensor;
        if (wanted == NO_INDEX ? program->tensors.items[tensor].role == ROLE_OUTPUT
                               : tensor == wanted)
            return true;
    }
    return false;
}

// The box is relative to the tensor.
typedef void StoreVisitor(void *context, uint32_t tensor, const GmStore *store);

// An indexed store is visited once for each of its rows.
static void visit_store(const Program *program, const RowLog *log, uint32_t task, GmStore store,
                        StoreVisitor *visit, void *context)
{
    const Task *stated = &program->tasks.items[task];
    const Instr *instr = store.instr;
    const Argument *arg = program_arg(program, stated, instr->dst.arg);
    if (instr->op != OP_INDEXED_MOVE) {
        store.box.offset_bytes += arg->offset_bytes;
        visit(context, arg->tensor, &store);
        return;
    }
    const ChosenRow *rows = row_log_at(
        log, program, task, (uint32_t)(instr - program_routine(program, stated)->instrs));
    for (int64_t step = 0; step < indexed_move_rows(instr); step++) {
        Box boxes[2];
        for (size_t i = 0, count = chosen_row_boxes(instr, rows, step, boxes); i < count; i++) {
            store.box = boxes[i];
            store.box.offset_bytes += arg->offset_bytes;
            visit(context, arg->tensor, &store);
        }
    }
}

static void visit_fused_stores(const Program *program, const RowLog *log, const FusedTask *fused,
                               bool backwards, StoreVisitor *visit, void *context)
{
    PartSteps steps = fused_run_order(program, fused);
    for (size_t i = 0; i < steps.count; i++) {
        const PartStep step = steps.items[backwards ? steps.count - 1 - i : i];
        const Instr *instr = &part_routine(program, fused, step.part)->instrs[step.instr];
        Box boxes[2];
        for (size_t box = 0, count = stored_boxes(instr, boxes); box < count; box++)
            visit_store(program, log, fused->first_task + step.part, (GmStore){instr, boxes[box]},
                        visit, context);
    }
    VEC_FREE(&steps);
}

// Visits every store into the `wanted` tensor (NO_INDEX for all outputs), and perhaps others. It
// takes the tasks in `order` (NULL for any), and the last store first if `backwards`.
static void visit_stores(const Program *program, const RowLog *log, uint32_t wanted,
                         const uint32_t *order, bool backwards, StoreVisitor *visit, void *context)
{
    GmStores *by_routine = MEM_NEW(GmStores, program->routines.count);
    bool *is_listed = MEM_NEW(bool, program->routines.count);
    for (size_t step = 0; step < program->tasks.count; step++) {
        const size_t place = backwards ? program->tasks.count - 1 - step : step;
        const uint32_t index = order ? order[place] : (uint32_t)place;
        const Task *task = &program->tasks.items[index];
        GmStores *stores = &by_routine[task->routine];
        // Without an order, the visitor does not care which part stores first.
        const FusedTask *fused = order ? program_fused_task(program, index) : NULL;
        if (fused && index == fused->first_task)
            visit_fused_stores(program, log, fused, backwards, visit, context);
        if (fused || !takes_tensor(program, task, wanted))
            continue;
        if (!is_listed[task->routine])
            *stores = routine_stores(program_routine(program, task));
        is_listed[task->routine] = true;
        for (size_t i = 0; i < stores->count; i++)
            visit_store(program, log, index, stores->items[backwards ? stores->count - 1 - i : i],
                        visit, context);
    }
    for (size_t i = 0; i < program->routines.count; i++)
        VEC_FREE(&by_routine[i]);
    free(by_routine);
    free(is_listed);
}

// ---- From bytes to elements

// `runs` runs of `length` elements, `stride` apart. Indices are row-major.
typedef struct {
    int64_t first, length, runs, stride;
} Elements;

typedef struct {
    const TensorType *type;
    void (*visit)(void *context, Elements elements);
    void *context;
} ElementWalk;

// Takes whole rows of a strip together, and leaves out the padding.
static void walk_nz_bytes(const ElementWalk *walk, int64_t offset, int64_t end)
{
    const NzGeometry nz = nz_geometry(walk->type);
    const int64_t element_bytes = dtype_bytes(walk->type->dtype);
    while (offset < end) {
        const int64_t in_matrix = offset % nz.matrix_bytes, in_strip = in_matrix % nz.strip_bytes,
                      in_row = in_strip % BLOCK_BYTES;
        const int64_t row_bytes = min_i64(BLOCK_BYTES - in_row, end - offset);
        const int64_t rows = row_bytes < BLOCK_BYTES
                                 ? 1
                                 : min_i64(end - offset, nz.strip_bytes - in_strip) / BLOCK_BYTES;
        const int64_t row = in_strip / BLOCK_BYTES,
                      col = in_matrix / nz.strip_bytes * nz.strip_cols + in_row / element_bytes;
        if (row < nz.rows && col < nz.cols)
            walk->visit(walk->context,
                        (Elements){(offset / nz.matrix_bytes * nz.rows + row) * nz.cols + col,
                                   min_i64(ceil_div(row_bytes, element_bytes), nz.cols - col),
                                   min_i64(rows, nz.rows - row), nz.cols});
        offset += rows * row_bytes;
    }
}

static void walk_box(const ElementWalk *walk, const Box *box, int32_t dim, int64_t offset)
{
    const int64_t element_bytes = dtype_bytes(walk->type->dtype), end = offset + box->run_bytes;
    const int64_t first = offset / element_bytes;
    if (dim < box->dims && dim < BOX_DIMS)
        for (int64_t i = 0; i < box->count[dim]; i++)
            walk_box(walk, box, dim + 1, offset + i * box->stride_bytes[dim]);
    else if (walk->type->layout == LAYOUT_ND)
        walk->visit(walk->context, (Elements){first, ceil_div(end, element_bytes) - first, 1, 0});
    else
        walk_nz_bytes(walk, offset, end);
}

// ---- Unwritten elements

typedef struct {
    PitchVote *votes;    // by tensor
    History **histories; // by tensor; NULL but for outputs
    Encounters encounters;
} Coverage;

static void vote_on_pitch(void *context, uint32_t tensor, const GmStore *store)
{
    pitch_vote(&((Coverage *)context)->votes[tensor], &store->box);
}

static void cover(void *context, uint32_t tensor, const GmStore *store)
{
    Coverage *coverage = context;
    if (coverage->histories[tensor])
        history_access(coverage->histories[tensor], &store->box, (TaskAccess){.kind = ACCESS_WRITE},
                       true, &coverage->encounters);
}

typedef struct {
    const Shape *shape;
    Unwritten found;
} Gaps;

// Where a run steps along an axis, it wraps round every later one.
static void bound_run(Gaps *gaps, int64_t first, int64_t last)
{
    for (int32_t axis = gaps->shape->rank - 1; axis >= 0; axis--) {
        const int64_t extent = gaps->shape->extent[axis];
        const bool wraps = first / extent != last / extent;
        int64_t *low = &gaps->found.low.extent[axis], *high = &gaps->found.high.extent[axis];
        *low = min_i64(*low, wraps ? 0 : first % extent);
        *high = max_i64(*high, wraps ? extent - 1 : last % extent);
        first /= extent;
        last /= extent;
    }
}

// The runs are rows of one matrix, so the first and the last bound the others.
static void add_gap(void *context, Elements elements)
{
    Gaps *gaps = context;
    const int64_t last_run = elements.first + (elements.runs - 1) * elements.stride;
    gaps->found.count += elements.runs * elements.length;
    bound_run(gaps, elements.first, elements.first + elements.length - 1);
    bound_run(gaps, last_run, last_run + elements.length - 1);
}

static Unwritten find_gaps(const History *history, const TensorType *type, uint32_t tensor)
{
    Gaps gaps = {&type->shape,
                 {.tensor = tensor, .low = type->shape, .high = {.rank = type->shape.rank}}};
    const ElementWalk walk = {type, add_gap, &gaps};
    Boxes boxes = history_unwritten(history, tensor_bytes(type));
    VEC_EACH (box, &boxes)
        walk_box(&walk, box, 0, box->offset_bytes);
    VEC_FREE(&boxes);
    return gaps.found;
}

UnwrittenOutputs program_unwritten_outputs(const Program *program, const RowLog *log)
{
    const size_t count = program->tensors.count;
    Coverage coverage = {.votes = MEM_NEW(PitchVote, count),
                         .histories = MEM_NEW(History *, count)};
    visit_stores(program, log, NO_INDEX, NULL, false, vote_on_pitch, &coverage);
    for (uint32_t i = 0; i < count; i++)
        if (program->tensors.items[i].role == ROLE_OUTPUT)
            coverage.histories[i] = history_new(&coverage.votes[i]);
    visit_stores(program, log, NO_INDEX, NULL, false, cover, &coverage);

    UnwrittenOutputs outputs = {0};
    for (uint32_t i = 0; i < count; i++) {
        if (!coverage.histories[i])
            continue;
        const Unwritten found =
            find_gaps(coverage.histories[i], &program->tensors.items[i].type, i);
        if (found.count)
            VEC_PUSH(&outputs, found);
        history_free(coverage.histories[i]);
    }
    VEC_FREE(&coverage.encounters.clashes);
    free(coverage.votes);
    free((void *)coverage.histories);
    return outputs;
}

// ---- Written rows

typedef struct {
    uint32_t tensor;
    ElementWalk walk;
    int64_t row_elements;
    uint8_t *written;
} Rows;

static void mark_rows(void *context, Elements elements)
{
    const Rows *rows = context;
    for (int64_t run = 0; run < elements.runs; run++) {
        const int64_t first = elements.first + run * elements.stride;
        const int64_t first_row = first / rows->row_elements,
                      last_row = (first + elements.length - 1) / rows->row_elements;
        memset(rows->written + first_row, 1, (size_t)(last_row - first_row + 1));
    }
}

static void mark_rows_of_store(void *context, uint32_t tensor, const GmStore *store)
{
    const Rows *rows = context;
    if (tensor == rows->tensor)
        walk_box(&rows->walk, &store->box, 0, store->box.offset_bytes);
}

uint8_t *program_written_rows(const Program *program, const RowLog *log, uint32_t tensor)
{
    const TensorType *type = &program->tensors.items[tensor].type;
    const Shape *shape = &type->shape;
    Rows rows = {.tensor = tensor,
                 .walk = {type, mark_rows, &rows},
                 .row_elements = shape->rank ? max_i64(shape_cols(shape), 1) : 1};
    rows.written = MEM_NEW(uint8_t, (size_t)(shape_elements(shape) / rows.row_elements));
    visit_stores(program, log, tensor, NULL, false, mark_rows_of_store, &rows);
    return rows.written;
}

// ---- Writers

enum { ELEMENT_SETTLED, ELEMENT_SOUGHT, ELEMENT_ADDED_TO };

typedef struct {
    uint32_t tensor;
    ElementWalk walk;
    uint8_t *flags;
    const Instr *instr; // of the store under way
    bool *is_writer;    // by site
} WriterSearch;

// The stores come last first, so a plain one hides all that come after it.
static void claim_elements(void *context, Elements elements)
{
    const WriterSearch *search = context;
    for (int64_t run = 0; run < elements.runs; run++) {
        uint8_t *flags = search->flags + elements.first + run * elements.stride;
        for (int64_t i = 0; i < elements.length; i++) {
            if (flags[i] == ELEMENT_SETTLED)
                continue;
            flags[i] = search->instr->atomic_add ? ELEMENT_ADDED_TO : ELEMENT_SETTLED;
            search->is_writer[search->instr->site] = true;
        }
    }
}

static void claim_for_store(void *context, uint32_t tensor, const GmStore *store)
{
    WriterSearch *search = context;
    search->instr = store->instr;
    if (tensor == search->tensor)
        walk_box(&search->walk, &store->box, 0, store->box.offset_bytes);
}

Writers program_find_writers(const Program *program, const RowLog *log, uint32_t tensor,
                             uint8_t *flags)
{
    const TensorType *type = &program->tensors.items[tensor].type;
    WriterSearch search = {.tensor = tensor,
                           .walk = {type, claim_elements, &search},
                           .is_writer = MEM_NEW(bool, program->sites.count)};
    search.flags = flags;
    uint32_t *order = program_task_order(program, &(Diag){0});
    assert(order);
    visit_stores(program, log, tensor, order, true, claim_for_store, &search);
    free(order);

    Writers writers = {0};
    for (uint32_t site = 0; site < program->sites.count; site++)
        if (search.is_writer[site])
            VEC_PUSH(&writers.sites, site);
    free(search.is_writer);
    for (int64_t i = 0, count = shape_elements(&type->shape); i < count; i++)
        writers.unwritten += flags[i] == ELEMENT_SOUGHT;
    return writers;
}

#include "sim/timing/scalar.h"

#include "isa/cost/scalar.h"
#include "sim/timing/execution.h"
#include "sim/timing/pipe.h"

typedef struct {
    Engine *engine;
    Core *core;
    const MicroOp *uop;
    const Instr *instr;
    const ChosenRow *rows; // They are NULL unless it is an indexed move.
    int64_t steps;
} ScalarLoop;

// Returns false if it is not yet known when the queue will have room.
static bool enqueue(Core *core, const MicroOp *uop)
{
    PipeUnit *unit = &core->pipes[uop->pipe];
    if (unit->count == unit->depth)
        return false;
    core_enqueue(core, unit, uop, &core->scalar);
    core->issuing->uops_left++;
    return true;
}

static bool enqueue_parcel(Core *core, const MicroOp *uop, Parcel parcel)
{
    PipeUnit *unit = &core->pipes[uop->pipe];
    const ptrdiff_t slot = unit->tail - unit->queue;
    if (!enqueue(core, uop))
        return false;
    if (!unit->parcels)
        unit->parcels = MEM_NEW(Parcel, unit->depth + 1);
    unit->parcels[slot] = parcel;
    return true;
}

// Waits for whatever the scalar unit has put in its own queue. Returns false if its end is unknown.
static bool await_own_queue(Engine *engine, Core *core)
{
    PipeUnit *unit = &core->pipes[PIPE_S];
    if (unit->count > 0)
        pipe_advance_own(engine, core);
    if (unit->count > 0 || unit->transferring)
        return false;
    if (unit->done.cycle > core->scalar.cycle) {
        const int64_t cycles = unit->done.cycle - core->scalar.cycle;
        QueueEntry *last = queue_last_left(unit);
        if (last->uop->kind == UOP_CROSS_WAIT)
            last->stalls.rare.cross_cycles = core->stalls.rare.cross_cycles += cycles;
        else
            last->stalls.rare.own_cycles = core->stalls.rare.own_cycles += cycles;
        core->scalar = unit->done;
    }
    return true;
}

// The scalar unit spends some cycles of the loop, during which nothing is in its queue.
static void work(const ScalarLoop *loop, int64_t cycles)
{
    Core *core = loop->core;
    const Execution x = {loop->engine, core, &core->pipes[PIPE_S], loop->uop, core->issuing};
    account_gap(x, core->scalar.cycle, &core->stalls);
    core->scalar =
        stamp_after(&x.engine->paths, core->scalar, cycles, blame_uop(x.task, x.uop, PATH_WORK));
    account(x, PIPE_STATE_WORKING, core->scalar.cycle);
    core->stalls.rare.own_cycles += cycles;
    queue_last_left(x.unit)->stalls = core->stalls;
}

// A miss transfers as much of the cache's line as lies within the tensor.
static void pass_cache(const ScalarLoop *loop, const Operand *operand, int64_t offset_bytes)
{
    const Engine *engine = loop->engine;
    Core *core = loop->core;
    const bool writes = operand == &loop->instr->dst;
    GmMove move = task_move(engine, core->issuing->task,
                            (DecodedMove){.arg = operand->arg, .offset_bytes = offset_bytes});
    int64_t start = 0, end = 0;
    memory_locate(engine->memory, move.tensor, &start, &end);
    const int64_t line_bytes = engine->chip->scalar.cache_line_bytes;
    const int64_t line = (start + move.offset_bytes) / line_bytes;
    if (!data_cache_misses(&core->cache, engine->chip, line, writes))
        return;

    const int64_t from = max_i64(start, line * line_bytes);
    const int64_t to = min_i64(end, (line + 1) * line_bytes);
    move.offset_bytes = from - start;
    move.shape = footprints_cache_line_shape(engine->footprints, to - from, writes);
    enqueue_parcel(core, loop->uop, (Parcel){.move = move});
}

static void access_element(const ScalarLoop *loop, const Operand *operand, int64_t plane,
                           int64_t row, int64_t col)
{
    const Chip *chip = loop->engine->chip;
    work(loop, operand == &loop->instr->dst ? chip->scalar.store_cycles
                                            : scalar_load_cycles(chip, operand));
    if (operand->space != SPACE_GM)
        return;
    const int64_t *stride = operand->stride_bytes;
    const int64_t offset_bytes = operand->address + plane * stride[DIM_PLANE] +
                                 row * stride[DIM_ROW] + col * stride[DIM_COL];
    pass_cache(loop, operand, offset_bytes);
}

// A step of a copy loads an element and stores it. A step of an indexed move loads an index, and
// then the table's entry.
static void make_access(const ScalarLoop *loop, int64_t step, bool is_first)
{
    const Instr *instr = loop->instr;
    const int64_t rows = instr->extent[DIM_ROW], cols = instr->extent[DIM_COL];
    if (!loop->rows)
        access_element(loop, is_first ? &instr->src[0] : &instr->dst, step / cols / rows,
                       step / cols % rows, step % cols);
    else if (is_first)
        access_element(loop, &instr->src[1], step / rows, 0, step % rows);
    else if (instr->src[2].space != SPACE_NONE && loop->rows[step].row != ROW_SKIPPED)
        access_element(loop, &instr->src[2], step / rows, 0, loop->rows[step].entry);
}

// Returns false if the queue is full. A skipped last row goes through empty, to end the move.
static bool send_row(const ScalarLoop *loop, LoopState *state)
{
    const bool is_skipped = loop->rows[state->step].row == ROW_SKIPPED;
    Parcel parcel = {.is_first = !state->has_sent, .is_last = state->step + 1 == loop->steps};
    if (is_skipped && !parcel.is_last)
        return true;
    if (!is_skipped) {
        const RunningTask *task = loop->core->issuing;
        DecodedMove row = task->code->moves.items[loop->uop[1].id];
        row.offset_bytes = chosen_row_address(loop->instr, loop->rows, state->step);
        parcel.move = task_move(loop->engine, task->task, row);
    }
    if (!enqueue_parcel(loop->core, loop->uop + 1, parcel))
        return false;
    state->has_sent = true;
    if (!is_skipped)
        work(loop, loop->engine->chip->issue_cycles);
    return true;
}

// Returns false if the phase must be tried again.
static bool run_phase(const ScalarLoop *loop, LoopState *state)
{
    switch (state->phase) {
    case LOOP_OPEN:
    case LOOP_CLOSE:
        enqueue_parcel(
            loop->core, loop->uop,
            (Parcel){.is_first = state->phase == LOOP_OPEN, .is_last = state->phase == LOOP_CLOSE});
        break;
    case LOOP_FIRST_ACCESS:
    case LOOP_SECOND_ACCESS:
        make_access(loop, state->step, state->phase == LOOP_FIRST_ACCESS);
        break;
    case LOOP_BRANCH:
        work(loop, loop->engine->chip->scalar.step_cycles);
        break;
    default:
        if (loop->rows && !send_row(loop, state))
            return false;
        if (++state->step < loop->steps)
            state->phase = LOOP_OPEN;
    }
    state->phase++;
    return true;
}

static bool run_loop(Engine *engine, Core *core, const MicroOp *uop)
{
    const uint32_t task = core->issuing->task;
    const Instr *instr = &task_routine(engine, task)->instrs[uop->instr];
    ScalarLoop loop = {engine, core, uop, instr, NULL, indexed_move_rows(instr)};
    if (instr->op == OP_INDEXED_MOVE)
        loop.rows = row_log_at(engine->options->rows, engine->program, task, uop->instr);
    else
        loop.steps *= instr->extent[DIM_COL];
    while (core->loop.phase != LOOP_OVER)
        if (!await_own_queue(engine, core) || !run_phase(&loop, &core->loop))
            return false;
    return true;
}

bool scalar_execute(Engine *engine, Core *core, const MicroOp *uop)
{
    if (uop->kind == UOP_LOOP) {
        if (!run_loop(engine, core, uop))
            return false;
    } else if (core->loop.phase == LOOP_OPEN) {
        enqueue(core, uop);
        core->loop.phase = LOOP_OVER;
    }
    if (!await_own_queue(engine, core))
        return false;
    // The micro-op that follows an indexed move's loop has been issued, row by row.
    core->next_uop += core->loop.has_sent;
    core->loop = (LoopState){0};
    return true;
}

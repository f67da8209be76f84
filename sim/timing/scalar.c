#include "sim/timing/scalar.h"

#include "isa/cost/scalar.h"
#include "sim/timing/pipe.h"

typedef struct {
    Engine *engine;
    Core *core;
    const MicroOp *uop;
    const Instr *instr;
    const ChosenRow *rows; // They are NULL unless it is an indexed move.
    int64_t steps;
} ScalarLoop;

static bool enqueue_parcel(Core *core, const MicroOp *uop, Parcel parcel)
{
    PipeUnit *unit = &core->pipes[uop->pipe];
    const uint32_t slot = unit->tail;
    if (!core_enqueue(core, uop))
        return false;
    if (!unit->parcels)
        unit->parcels = MEM_NEW(Parcel, unit->depth);
    unit->parcels[slot] = parcel;
    return true;
}

// Waits for whatever the scalar unit has put in its own queue. Returns false if its end is unknown.
static bool await_own_queue(Engine *engine, Core *core)
{
    PipeUnit *unit = &core->pipes[PIPE_S];
    if (unit->count > 0)
        pipe_advance(engine, core, PIPE_S);
    if (unit->count > 0 || unit->transferring)
        return false;
    if (unit->done.cycle > core->scalar.cycle) {
        const int64_t cycles = unit->done.cycle - core->scalar.cycle;
        if (unit->queue->uop->kind == UOP_CROSS_WAIT)
            unit->stalls.cross_cycles = core->stalls.cross_cycles += cycles;
        else
            unit->stalls.own_cycles = core->stalls.own_cycles += cycles;
        core->scalar = unit->done;
    }
    return true;
}

// Places bytes that count from the start of an operand's argument.
static GmPart part_at(const ScalarLoop *loop, const Operand *operand, int64_t offset_bytes,
                      int64_t bytes)
{
    const Program *program = loop->engine->program;
    const Argument *arg =
        program_arg(program, &program->tasks.items[loop->core->issuing->task], operand->arg);
    int64_t start = 0, end = 0;
    memory_locate(loop->engine->memory, arg->tensor, &start, &end);
    return (GmPart){.tensor = arg->tensor,
                    .writes = operand == &loop->instr->dst,
                    .address = start + arg->offset_bytes + offset_bytes,
                    .bytes = bytes};
}

static void pass_cache(const ScalarLoop *loop, GmPart access)
{
    Core *core = loop->core;
    const int64_t line_bytes = loop->engine->chip->scalar.cache_line_bytes;
    const int64_t line = access.address / line_bytes;
    if (!data_cache_misses(&core->cache, loop->engine->chip, line, access.writes))
        return;

    int64_t start = 0, end = 0;
    memory_locate(loop->engine->memory, access.tensor, &start, &end);
    access.address = max_i64(start, line * line_bytes);
    access.bytes = min_i64(end, (line + 1) * line_bytes) - access.address;
    enqueue_parcel(core, loop->uop, (Parcel){.part = access});
}

static void access_element(const ScalarLoop *loop, const Operand *operand, int64_t plane,
                           int64_t row, int64_t col)
{
    const Chip *chip = loop->engine->chip;
    pipe_work_in_loop(loop->engine, loop->core, loop->uop,
                      operand == &loop->instr->dst ? chip->scalar.store_cycles
                                                   : scalar_load_cycles(chip, operand));
    if (operand->space != SPACE_GM)
        return;
    const int64_t *stride = operand->stride_bytes;
    const int64_t offset_bytes = operand->address + plane * stride[DIM_PLANE] +
                                 row * stride[DIM_ROW] + col * stride[DIM_COL];
    pass_cache(loop, part_at(loop, operand, offset_bytes, dtype_bytes(operand->dtype)));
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
    const Instr *move = loop->instr;
    if (!is_skipped)
        parcel.part =
            part_at(loop, instr_gm_operand(move), chosen_row_address(move, loop->rows, state->step),
                    move->extent[DIM_COL] * dtype_bytes(move->dst.dtype));
    if (!enqueue_parcel(loop->core, loop->uop + 1, parcel))
        return false;
    state->has_sent = true;
    if (!is_skipped)
        pipe_work_in_loop(loop->engine, loop->core, loop->uop, loop->engine->chip->issue_cycles);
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
        pipe_work_in_loop(loop->engine, loop->core, loop->uop,
                          loop->engine->chip->scalar.step_cycles);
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
        core_enqueue(core, uop);
        core->loop.phase = LOOP_OVER;
    }
    if (!await_own_queue(engine, core))
        return false;
    // The micro-op that follows an indexed move's loop has been issued, row by row.
    core->next_uop += core->loop.has_sent;
    core->loop = (LoopState){0};
    return true;
}

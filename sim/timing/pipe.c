#include "sim/timing/pipe.h"

#include "isa/cost/cost.h"
#include "sim/timing/counters.h"

// An execution is a micro-op as it leaves the queue.
typedef struct {
    Engine *engine;
    Core *core;
    PipeUnit *unit;
    const MicroOp *uop;
    RunningTask *task;
} Execution;

// Gives `state` the cycles before `cycle` that no older instruction has claimed.
ALWAYS_INLINE void account(Execution x, PipeState state, int64_t cycle)
{
    if (cycle > x.unit->accounted_cycle) {
        x.unit->state_cycles[state] += cycle - x.unit->accounted_cycle;
        x.unit->accounted_cycle = cycle;
    }
}

// Gives it so many more, but none from `end_cycle` on.
ALWAYS_INLINE void account_some(Execution x, PipeState state, int64_t cycles, int64_t end_cycle)
{
    if (cycles > 0)
        account(x, state, min_i64(end_cycle, x.unit->accounted_cycle + cycles));
}

// The pipe was empty until the micro-op was issued: what was the scalar unit doing?
ALWAYS_INLINE void account_gap(Execution x, int64_t issue_cycle, const IssueStalls *stalls)
{
    IssueStalls *before = &x.unit->stalls;
    if (issue_cycle > x.unit->accounted_cycle) {
        account(x, PIPE_STATE_IDLE, stalls->rare.resume_cycle);
        account_some(x, PIPE_STATE_CROSS, stalls->rare.cross_cycles - before->rare.cross_cycles,
                     issue_cycle);
        account_some(x, PIPE_STATE_FLAG + PIPE_S, stalls->rare.own_cycles - before->rare.own_cycles,
                     issue_cycle);
        account_some(x, PIPE_STATE_BARRIER,
                     stalls->rare.barrier_cycles - before->rare.barrier_cycles, issue_cycle);
        account_some(x, PIPE_STATE_QUEUE, stalls->queue_cycles - before->queue_cycles, issue_cycle);
        account(x, PIPE_STATE_IDLE, issue_cycle);
    }
    *before = *stalls;
}

// Holds the pipe until `lead_cycles` before `stamp`, and for the time that a flag takes to pass.
ALWAYS_INLINE void await(Execution x, Stamp stamp, int32_t lead_cycles, PipeState state)
{
    const int64_t cycle = stamp.cycle - lead_cycles + x.engine->chip->flag_cycles;
    if (cycle <= x.unit->free.cycle)
        return;
    if (lead_cycles)
        stamp = stamp_before(&x.engine->paths, stamp, lead_cycles);
    x.unit->free =
        stamp_linger(&x.engine->paths, stamp, cycle, blame_uop(x.task, x.uop, PATH_LATENCY));
    account(x, state, cycle);
}

// Returns false if an access that it must wait for has yet to be timed; it then tries again later.
ALWAYS_INLINE bool await_earlier_tasks(Execution x)
{
    RunningTask *task = x.task;
    const uint32_t uop = (uint32_t)(x.uop - task->code->uops.items);
    for (uint32_t i = 0; i < task->earlier_count; i++) {
        const MarkWait **next = &task->earlier[i].waits.by_pipe[x.uop->pipe];
        for (; (*next)->uop == uop; (*next)++) {
            const Stamp mark = task->earlier[i].marks[(*next)->mark];
            if (mark.cycle < 0)
                return false;
            await(x, mark, (*next)->lead_cycles, PIPE_STATE_PREVIOUS);
        }
    }
    return true;
}

ALWAYS_INLINE bool await_flag(Execution x)
{
    FlagSets *sets = &x.core->flags[x.uop->id];
    if (sets->count == 0) {
        x.core->awake_pipes &= ~(1U << x.uop->pipe);
        return false;
    }
    await(x, stamp_at(&sets->oldest), x.uop->lead_cycles, PIPE_STATE_FLAG + x.uop->other_pipe);
    if (__builtin_expect(--sets->count > 0, false)) {
        sets->oldest = sets->others.items[0];
        memmove(sets->others.items, sets->others.items + 1, --sets->others.count * sizeof(Stamp));
    }
    return true;
}

ALWAYS_INLINE void set_flag(Execution x, Stamp stamp)
{
    FlagSets *sets = &x.core->flags[x.uop->id];
    if (__builtin_expect(sets->count++ == 0, true))
        sets->oldest = stamp;
    else
        VEC_PUSH(&sets->others, stamp);
    x.core->awake_pipes |= 1U << x.uop->other_pipe;
}

// The instruction gets the stalls that its pipe has counted since the one before.
__attribute__((cold)) static void record_span(Engine *engine, PipeUnit *unit,
                                              const RunningTask *task, const MicroOp *uop,
                                              int64_t start_cycle, int64_t end_cycle)
{
    const InstrStalls before = unit->recorded;
    const InstrStalls now = {.l2_cycles = unit->state_cycles[PIPE_STATE_L2],
                             .hbm_cycles = unit->state_cycles[PIPE_STATE_HBM],
                             .previous_task_cycles = unit->state_cycles[PIPE_STATE_PREVIOUS],
                             .full_queue_cycles = unit->state_cycles[PIPE_STATE_QUEUE]};
    core_record_span(engine, task, uop, start_cycle, end_cycle);
    InstrSpan *span = &VEC_LAST(&engine->result->timeline);
    if (uop->kind == UOP_CROSS_WAIT)
        span->raiser = unit->raiser;
    span->stalls = (InstrStalls){
        .l2_cycles = now.l2_cycles - before.l2_cycles,
        .hbm_cycles = now.hbm_cycles - before.hbm_cycles,
        .previous_task_cycles = now.previous_task_cycles - before.previous_task_cycles,
        .full_queue_cycles = now.full_queue_cycles - before.full_queue_cycles,
    };
    unit->recorded = now;
}

ALWAYS_INLINE void finish(Execution x, int64_t start_cycle, Stamp end)
{
    stamp_raise(&x.unit->done, end);
    if (x.uop->mark != NO_INDEX)
        x.task->marks.items[x.uop->mark] = stamp_at(&x.unit->done);
    if (__builtin_expect(x.engine->options->timeline, false))
        record_span(x.engine, x.unit, x.task, x.uop, start_cycle, end.cycle);
    core_retire_uop(x.engine, x.task, end);
}

// Only its last parcel ends an instruction.
static void finish_parcel(Execution x, bool is_last, Stamp end)
{
    stamp_raise(&x.unit->done, end);
    if (is_last)
        finish(x, x.unit->first_parcel_cycle, x.unit->done);
    else
        core_retire_uop(x.engine, x.task, end);
}

ALWAYS_INLINE void execute(Execution x)
{
    Paths *paths = &x.engine->paths;
    const Stamp start = stamp_at(&x.unit->free);
    const Stamp free =
        stamp_after(paths, start, x.uop->busy_cycles, blame_uop(x.task, x.uop, PATH_WORK));
    const Stamp end =
        stamp_after(paths, free, x.uop->latency_cycles, blame_uop(x.task, x.uop, PATH_LATENCY));
    x.unit->free = free;
    account(x, PIPE_STATE_WORKING, end.cycle);
    finish(x, start.cycle, end);
}

ALWAYS_INLINE void drain(Execution x)
{
    PipeUnit *unit = x.unit;
    const int64_t start_cycle = unit->free.cycle;
    unit->free =
        stamp_after(&x.engine->paths, stamp_at(&unit->done), x.engine->chip->barrier_cycles,
                    blame_uop(x.task, x.uop, PATH_LATENCY));
    account(x, PIPE_STATE_BARRIER, unit->free.cycle);
    finish(x, start_cycle, stamp_at(&unit->free));
}

static void reach_signal(Execution x)
{
    SignalState *signal = &x.task->signals.items[x.uop->id - 1];
    stamp_raise(&signal->stamp, x.unit->done);
    if (--signal->uops_left == 0) {
        tasks_report(x.engine, x.task->task, x.uop->id, signal->stamp);
        if (x.engine->options->timeline)
            core_record_span(x.engine, x.task, x.uop, signal->stamp.cycle, signal->stamp.cycle);
    }
    core_retire_uop(x.engine, x.task, x.unit->done);
}

static const Instr *instr_of(Execution x)
{
    return &task_routine(x.engine, x.task->task)->instrs[x.uop->instr];
}

static bool await_counter(Execution x)
{
    Stamp raised;
    if (!counters_take(x.engine, x.task->task, instr_of(x)->id, &raised, &x.unit->raiser))
        return false;
    const int64_t cycle = raised.cycle + chip_cross_core_cycles(x.engine->chip);
    if (cycle > x.unit->free.cycle) {
        // The flag is between cores, so no pipe is to blame.
        const Blame blame = blame_of(x.task->issue_blame.owner, x.uop->site, PATH_SYNC, PIPE_ALL);
        x.unit->free = stamp_until(&x.engine->paths, raised, cycle, blame);
        account(x, PIPE_STATE_CROSS, cycle);
    }
    return true;
}

// Prepares a transfer, and schedules its first chunk.
static void send(Execution x, GmMove move)
{
    PipeUnit *unit = x.unit;
    memory_start(x.engine->memory, &unit->transfer, move, x.uop->pipe, x.task->task, x.core->index);
    // Under the unit flag a product starts before the last store ends, which is known only late.
    // A move that waits for a short product may then be overdue, and memory cannot go back in time.
    if (unit->free.cycle < x.engine->now) {
        assert(x.core->result->kind == CORE_CUBE);
        unit->free = stamp_linger(&x.engine->paths, unit->free, x.engine->now,
                                  blame_uop(x.task, x.uop, PATH_LATENCY));
        account(x, PIPE_STATE_WORKING, unit->free.cycle);
    }
    unit->transferring = true;
    unit->transfer_uop = x.uop;
    unit->transfer_task = x.task;
    engine_schedule(x.engine, unit->free.cycle, EVENT_CHUNK,
                    x.core->index * PIPE_COUNT + x.uop->pipe);
}

static void start_transfer(Execution x)
{
    send(x, task_move(x.engine, x.task->task, x.task->code->moves.items[x.uop->id]));
}

static void start_parcel(Execution x, const Parcel *parcel)
{
    PipeUnit *unit = x.unit;
    if (parcel->is_first)
        unit->first_parcel_cycle = unit->free.cycle;
    if (!parcel->move.shape) {
        finish_parcel(x, parcel->is_last, unit->free);
        return;
    }
    unit->transfer_is_last = parcel->is_last;
    send(x, parcel->move);
}

// These kinds are too rare to be worth a place in the loop over a queue.
__attribute__((noinline)) static void start_other(Engine *engine, Core *core, PipeUnit *unit)
{
    const Execution x = {engine, core, unit, unit->head->uop, unit->head->task};
    switch (x.uop->kind) {
    case UOP_TRANSFER:
        start_transfer(x);
        break;
    case UOP_LOOP:
    case UOP_ROWS:
        start_parcel(x, &unit->parcels[unit->head - unit->queue]);
        break;
    case UOP_CROSS_SET:
        counters_report(engine, x.task->task, instr_of(x), unit->done);
        finish(x, unit->done.cycle, unit->done);
        break;
    default:
        reach_signal(x);
    }
}

// Runs the micro-op at the head of the queue, unless it waits for something still unknown. Whatever
// it has waited for by then stays done.
ALWAYS_INLINE bool run_head(Execution x, QueueEntry *entry, bool is_scalar)
{
    PipeUnit *unit = x.unit;
    const MicroOpKind kind = x.uop->kind;
    account_gap(x, entry->stamp.cycle, &entry->stalls);
    stamp_raise(&unit->free, stamp_at(&entry->stamp));
    if (kind == UOP_WAIT_FLAG || (is_scalar && kind == UOP_CROSS_WAIT)) {
        const int64_t reached_cycle = unit->free.cycle;
        if (!(kind == UOP_WAIT_FLAG ? await_flag(x) : await_counter(x)))
            return false;
        entry->stamp = stamp_at(&unit->free);
        finish(x, reached_cycle, stamp_at(&unit->free));
        return true;
    }
    if (x.uop->first_touch && !await_earlier_tasks(x))
        return false;
    entry->stamp = stamp_at(&unit->free);
    stamp_raise(&unit->done, stamp_at(&unit->free));

    if (kind == UOP_SET_FLAG) {
        const Stamp done = stamp_at(&unit->done);
        set_flag(x, done);
        finish(x, done.cycle, done);
    } else if (kind == UOP_EXECUTE) {
        execute(x);
    } else if (kind == UOP_BARRIER) {
        drain(x);
    } else {
        start_other(x.engine, x.core, unit);
    }
    return true;
}

ALWAYS_INLINE bool advance(Engine *engine, Core *core, Pipe pipe, bool is_scalar)
{
    PipeUnit *unit = &core->pipes[pipe];
    const uint32_t queued = unit->count;
    for (; unit->count > 0 && !unit->transferring; unit->count--) {
        QueueEntry *entry = unit->head;
        __builtin_prefetch(entry + FORESEEN_ENTRIES, 1);
        if (!run_head((Execution){engine, core, unit, entry->uop, entry->task}, entry, is_scalar))
            return unit->count < queued;
        unit->head = queue_next(unit, entry);
    }
    core->awake_pipes &= ~(1U << pipe);
    return unit->count < queued;
}

bool pipes_advance(Engine *engine, Core *core)
{
    bool moved = false;
    for (uint32_t left = (1U << PIPE_S) - 1; core->awake_pipes & left;) {
        const Pipe pipe = (Pipe)__builtin_ctz(core->awake_pipes & left);
        left &= ~1U << pipe;
        moved |= advance(engine, core, pipe, false);
    }
    return moved;
}

void pipe_advance_own(Engine *engine, Core *core)
{
    advance(engine, core, PIPE_S, true);
}

// Moves a stamp on to `cycle`, blaming the memory system for its waits and `rest` for the rest.
ALWAYS_INLINE Stamp stamp_through_memory(Execution x, Stamp stamp, int64_t cycle, MemoryWait wait,
                                         PathCause rest)
{
    Paths *paths = &x.engine->paths;
    stamp = stamp_after(paths, stamp, wait.hbm_cycles, blame_uop(x.task, x.uop, PATH_HBM));
    const int64_t queue_cycles = min_i64(wait.l2_cycles, x.unit->transfer.write_queue_cycles);
    x.unit->transfer.write_queue_cycles -= queue_cycles;
    stamp = stamp_after(paths, stamp, queue_cycles, blame_uop(x.task, x.uop, PATH_WRITE_QUEUE));
    stamp =
        stamp_after(paths, stamp, wait.l2_cycles - queue_cycles, blame_uop(x.task, x.uop, PATH_L2));
    return stamp_until(paths, stamp, cycle, blame_uop(x.task, x.uop, rest));
}

// Older transfers have claimed the cycles that this one overlapped with them. What a stream of
// transfers hides is each one's tail, so the cycles that are left go to its sending first.
ALWAYS_INLINE void account_transfer(Execution x, int64_t sending_cycles)
{
    const GmTransfer *transfer = &x.unit->transfer;
    const int64_t l2_cycles = transfer->wait.l2_cycles, hbm_cycles = transfer->wait.hbm_cycles;
    const int64_t end_cycle = transfer->complete_cycle;
    account_some(x, PIPE_STATE_WORKING, sending_cycles - l2_cycles - hbm_cycles, end_cycle);
    account_some(x, PIPE_STATE_L2, l2_cycles, end_cycle);
    account_some(x, PIPE_STATE_HBM, hbm_cycles + transfer->tail_wait.hbm_cycles, end_cycle);
    account_some(x, PIPE_STATE_L2, transfer->tail_wait.l2_cycles, end_cycle);
    account(x, PIPE_STATE_WORKING, end_cycle);
}

__attribute__((noinline)) static void finish_transfer(Engine *engine, Core *core, Pipe pipe,
                                                      int64_t free_cycle)
{
    PipeUnit *unit = &core->pipes[pipe];
    const Execution x = {engine, core, unit, unit->transfer_uop, unit->transfer_task};
    const Stamp start = stamp_at(&unit->free);
    unit->transferring = false;
    core->awake_pipes |= 1U << pipe;
    unit->free = stamp_through_memory(x, start, free_cycle, unit->transfer.wait, PATH_WORK);
    const Stamp end = stamp_through_memory(x, stamp_at(&unit->free), unit->transfer.complete_cycle,
                                           unit->transfer.tail_wait, PATH_LATENCY);
    account_transfer(x, free_cycle - start.cycle);
    if (engine->options->keep_tasks)
        traffic_add(&engine->result->tasks.items[x.task->task].traffic, &unit->transfer.traffic);
    if (x.uop->kind == UOP_TRANSFER)
        finish(x, start.cycle, end);
    else
        finish_parcel(x, unit->transfer_is_last, end);
}

bool pipe_send_chunk(Engine *engine, Core *core, Pipe pipe)
{
    PipeUnit *unit = &core->pipes[pipe];
    const int64_t next_cycle = memory_advance(engine->memory, &unit->transfer, engine->now);
    if (!transfer_is_sent(&unit->transfer)) {
        engine_schedule(engine, next_cycle, EVENT_CHUNK, core->index * PIPE_COUNT + pipe);
        return false;
    }
    finish_transfer(engine, core, pipe, next_cycle);
    return true;
}

void pipe_work_in_loop(Engine *engine, Core *core, const MicroOp *loop, int64_t cycles)
{
    const Execution x = {engine, core, &core->pipes[PIPE_S], loop, core->issuing};
    account_gap(x, core->scalar.cycle, &core->stalls);
    core->scalar = stamp_after(&engine->paths, core->scalar, cycles,
                               blame_uop(core->issuing, loop, PATH_WORK));
    account(x, PIPE_STATE_WORKING, core->scalar.cycle);
    x.unit->stalls.rare.own_cycles = core->stalls.rare.own_cycles += cycles;
}

#include "sim/timing/pipe.h"

#include "isa/cost/cost.h"
#include "sim/timing/counters.h"
#include "sim/timing/transfer.h"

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

// These kinds are too rare to be worth a place in the loop over a queue.
__attribute__((noinline)) static void start_other(Engine *engine, Core *core, PipeUnit *unit)
{
    const Execution x = {engine, core, unit, unit->head->uop, unit->head->task};
    switch (x.uop->kind) {
    case UOP_TRANSFER:
        transfer_start(x);
        break;
    case UOP_LOOP:
    case UOP_ROWS:
        transfer_start_parcel(x, &unit->parcels[unit->head - unit->queue]);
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

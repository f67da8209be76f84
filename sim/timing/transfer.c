#include "sim/timing/transfer.h"

// Only its last parcel ends an instruction.
static void finish_parcel(Execution x, bool is_last, Stamp end)
{
    stamp_raise(&x.unit->done, end);
    if (is_last)
        finish(x, x.unit->first_parcel_cycle, x.unit->done);
    else
        core_retire_uop(x.engine, x.task, end);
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

void transfer_start(Execution x)
{
    send(x, task_move(x.engine, x.task->task, x.task->code->moves.items[x.uop->id]));
}

void transfer_start_parcel(Execution x, const Parcel *parcel)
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

bool transfer_send_chunk(Engine *engine, Core *core, Pipe pipe)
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

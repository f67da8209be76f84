// A flag is set right after the instruction that it stands for, and awaited right before the first
// that needs it. An id may be set again only once the setting pipe has learnt, through some flag
// the other way, that its last wait is over. Until then the set is put off; if it cannot wait, the
// last id, which is kept for this, carries that news.
#include "frontend/lower/routine/sync.h"

#include "frontend/lower/routine/hazards.h"
#include "isa/verify/chip_rules.h"

#include <assert.h>

enum {
    MAX_IDS_USED = 16,
    SIGNAL_DELAY_OPS = 5, // The device's compiler reports a store this long after it.
};

// For each pipe, a clock tells up to which instruction of the list its work is known to be over.
typedef struct {
    uint32_t done[PIPE_COUNT];
} Clock;

// Each field has a bit for each pipe.
typedef struct {
    uint8_t sets_for, waits_for, indices_wait_for;
} FlagPlan;

typedef struct {
    uint32_t stands_for; // It covers instructions from this one on while it is set; else it is 0.
    uint32_t waited_at;  // Its last wait has this place in the new list, counted from 1.
    Clock clock;
} Flag;

typedef struct {
    Flag flags[MAX_IDS_USED];
    uint32_t put_off; // This is the earliest instruction whose set still lacks an id, or 0.
} Channel;

typedef struct {
    InstrVec out;
    uint32_t news_id; // The ids below it order instructions.
    uint32_t site;
    Clock clocks[PIPE_COUNT];
    Channel channels[PIPE_COUNT][PIPE_COUNT];
} Syncer;

static void learn(Clock *clock, const Clock *other)
{
    for (int32_t pipe = 0; pipe < PIPE_COUNT; pipe++)
        if (other->done[pipe] > clock->done[pipe])
            clock->done[pipe] = other->done[pipe];
}

// A pipe has waited for a flag. Whatever the scalar unit waits for, all later instructions do too.
static void learn_by_waiting(Clock clocks[PIPE_COUNT], Pipe waiter, const Clock *flag)
{
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        if (pipe == waiter || waiter == PIPE_S)
            learn(&clocks[pipe], flag);
}

// Returns the other pipe with the latest hazard that the clock does not cover yet, or PIPE_COUNT.
static Pipe latest_uncovered(const Predecessors *hazard, const Clock *clock, Pipe own)
{
    Pipe latest = PIPE_COUNT;
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++)
        if (pipe != own && hazard->after[pipe] > clock->done[pipe] &&
            (latest == PIPE_COUNT || hazard->after[pipe] > hazard->after[latest]))
            latest = pipe;
    return latest;
}

typedef struct {
    FlagPlan *plans;
    Clock *after; // A flag set after each instruction would tell this much.
    Clock clocks[PIPE_COUNT];
} FlagSearch;

// Returns the pipes that `waiter` must wait for.
static uint8_t plan_waits(FlagSearch *search, const Predecessors *hazard, Pipe waiter)
{
    uint8_t waits_for = 0;
    for (Pipe from;
         (from = latest_uncovered(hazard, &search->clocks[waiter], waiter)) != PIPE_COUNT;) {
        const uint32_t setter = hazard->after[from] - 1;
        search->plans[setter].sets_for |= (uint8_t)(1U << waiter);
        waits_for |= (uint8_t)(1U << from);
        learn_by_waiting(search->clocks, waiter, &search->after[setter]);
    }
    return waits_for;
}

// Finds the flags that would do if ids were plentiful, leaving out each that others already imply.
static FlagPlan *plan_flags(const InstrVec *instrs, const Hazard *hazards)
{
    FlagSearch search = {.plans = MEM_NEW(FlagPlan, instrs->count),
                         .after = MEM_NEW(Clock, instrs->count)};
    for (uint32_t i = 0; i < instrs->count; i++) {
        const Pipe own = instr_pipe(&instrs->items[i]);
        search.plans[i].indices_wait_for = plan_waits(&search, &hazards[i].indices, PIPE_S);
        search.plans[i].waits_for = plan_waits(&search, &hazards[i].own, own);
        search.after[i] = search.clocks[own];
        search.after[i].done[own] = i + 1;
    }
    free(search.after);
    return search.plans;
}

static uint32_t emit(Syncer *sync, Opcode op, Pipe from, Pipe to, uint32_t id)
{
    VEC_PUSH(&sync->out,
             (Instr){.op = op, .pipe = from, .to_pipe = to, .id = id, .site = sync->site});
    return (uint32_t)sync->out.count;
}

static void emit_set(Syncer *sync, Pipe from, Pipe to, uint32_t id)
{
    Flag *flag = &sync->channels[from][to].flags[id];
    flag->clock = sync->clocks[from];
    flag->clock.done[from] = emit(sync, OP_SET_FLAG, from, to, id);
}

static void emit_wait(Syncer *sync, Pipe from, Pipe to, uint32_t id)
{
    Flag *flag = &sync->channels[from][to].flags[id];
    flag->waited_at = emit(sync, OP_WAIT_FLAG, from, to, id);
    flag->stands_for = 0;
    learn_by_waiting(sync->clocks, to, &flag->clock);
}

static void set_if_an_id_is_free(Syncer *sync, Pipe from, Pipe to)
{
    Channel *channel = &sync->channels[from][to];
    for (uint32_t id = 0; id < sync->news_id && channel->put_off; id++) {
        Flag *flag = &channel->flags[id];
        if (flag->stands_for || (to != PIPE_S && flag->waited_at > sync->clocks[from].done[to]))
            continue;
        emit_set(sync, from, to, id);
        flag->stands_for = channel->put_off;
        channel->put_off = 0;
    }
}

// Makes `to` wait for `from` up to instruction `number` of the old list.
static void wait_for(Syncer *sync, Pipe from, Pipe to, uint32_t number)
{
    Channel *channel = &sync->channels[from][to];
    if (channel->put_off && channel->put_off <= number) {
        set_if_an_id_is_free(sync, from, to);
        if (channel->put_off) {
            emit_set(sync, to, from, sync->news_id);
            emit_wait(sync, to, from, sync->news_id);
            set_if_an_id_is_free(sync, from, to);
        }
        assert(!channel->put_off);
    }
    for (uint32_t id = 0; id < sync->news_id; id++)
        if (channel->flags[id].stands_for && channel->flags[id].stands_for <= number)
            emit_wait(sync, from, to, id);
}

// The scalar unit waits as it would for indices, before the instruction that follows.
static void await_reductions(const InstrVec *instrs, Hazard *hazards)
{
    for (uint32_t i = 1; i < instrs->count; i++)
        if (opcode_reduces(instrs->items[i - 1].op) && !opcode_reduces(instrs->items[i].op))
            hazards[i].indices.after[PIPE_V] = i;
}

void synchronise(InstrVec *instrs, const Chip *chip, uint32_t spill_arg, bool scalar_reductions)
{
    if (!scalar_reductions)
        hoist_loads(instrs, spill_arg);
    Hazard *hazards = find_hazards(instrs, spill_arg);
    if (scalar_reductions)
        await_reductions(instrs, hazards);
    FlagPlan *plans = plan_flags(instrs, hazards);
    uint32_t *new_number = MEM_NEW(uint32_t, instrs->count);
    Syncer *sync = MEM_NEW(Syncer, 1);
    sync->news_id = (uint32_t)min_i64(chip_free_flag_ids(chip), MAX_IDS_USED) - 1;

    for (uint32_t i = 0; i < instrs->count; i++) {
        const Instr *instr = &instrs->items[i];
        const Pipe own = instr_pipe(instr);
        sync->site = instr->site;
        for (Pipe from = 0; from < PIPE_COUNT; from++)
            if (plans[i].indices_wait_for >> from & 1)
                wait_for(sync, from, PIPE_S, hazards[i].indices.after[from]);
        for (Pipe from = 0; from < PIPE_COUNT; from++)
            if (plans[i].waits_for >> from & 1)
                wait_for(sync, from, own, hazards[i].own.after[from]);
        // A wait may have freed an id, and a set should not also stand for this instruction.
        for (Pipe to = 0; to < PIPE_COUNT; to++)
            set_if_an_id_is_free(sync, own, to);

        const uint32_t previous = own == PIPE_S ? 0 : hazards[i].own.after[own];
        if (previous && new_number[previous - 1] > sync->clocks[own].done[own] &&
            !instr_chains_after(instr, &instrs->items[previous - 1], chip->cube.chaining_fractals))
            sync->clocks[own].done[own] = emit(sync, OP_BARRIER, own, 0, 0);
        VEC_PUSH(&sync->out, *instr);
        new_number[i] = (uint32_t)sync->out.count;

        for (Pipe to = 0; to < PIPE_COUNT; to++) {
            if (plans[i].sets_for >> to & 1 && !sync->channels[own][to].put_off)
                sync->channels[own][to].put_off = i + 1;
            set_if_an_id_is_free(sync, own, to);
        }
    }
    VEC_FREE(instrs);
    *instrs = sync->out;
    free(sync);
    free(new_number);
    free(plans);
    free(hazards);
}

uint32_t add_signals(InstrVec *instrs, int64_t spacing_ops, uint32_t spill_arg)
{
    if (spacing_ops == 0)
        return 0;
    InstrVec out = {0};
    Instr signal = {.op = OP_SIGNAL};
    int64_t ops = 0, due_at = INT64_MAX, last_signal_at = -spacing_ops;
    VEC_EACH (instr, instrs) {
        // What is still unreported when the list ends is left to the task's end.
        if (ops >= due_at && ops - last_signal_at >= spacing_ops) {
            signal.id++;
            VEC_PUSH(&out, signal);
            last_signal_at = ops;
        }
        if (ops >= due_at)
            due_at = INT64_MAX;
        VEC_PUSH(&out, *instr);
        ops += !opcode_orders(instr->op);
        if (instr->dst.space == SPACE_GM && instr->dst.arg != spill_arg) {
            due_at = min_i64(due_at, ops + SIGNAL_DELAY_OPS);
            signal.pipe = instr_pipe(instr);
            signal.site = instr->site;
        }
    }
    VEC_FREE(instrs);
    *instrs = out;
    return signal.id;
}

#include "sim/timing/counters.h"

#include "isa/fused.h"

// A round is one set from each sender, which raises the counter by 1.
typedef struct {
    Stamp latest;
    uint32_t senders_left;
    InstrPlace raiser; // It fired at `latest`.
} Round;

// This is what one part has done with one id.
typedef struct {
    uint32_t sent[CROSS_MODE_COUNT];
    uint32_t taken;
    VEC(Round) rounds; // These follow the rounds that it has taken.
} Counter;

struct Counters {
    VEC(Counter) list;
    Map index;
};

Counters *counters_new(void)
{
    return MEM_NEW(Counters, 1);
}

void counters_free(Counters *counters)
{
    VEC_EACH (counter, &counters->list)
        VEC_FREE(&counter->rounds);
    VEC_FREE(&counters->list);
    map_free(&counters->index);
    free(counters);
}

void counters_hold_stamps(Engine *engine)
{
    VEC_EACH (counter, &engine->counters->list)
        VEC_EACH (round, &counter->rounds)
            paths_hold(&engine->paths, &round->latest);
}

// The pointer lasts until the next call.
static Counter *counter_of(Counters *counters, uint32_t task, uint32_t id)
{
    const uint32_t key[] = {task, id};
    uint32_t *index = map_entry(&counters->index, key, sizeof key);
    if (*index == NO_INDEX) {
        *index = (uint32_t)counters->list.count;
        VEC_PUSH(&counters->list, (Counter){0});
    }
    return &counters->list.items[*index];
}

static bool reaches(const Program *program, CrossMode mode, uint32_t sender, uint32_t receiver)
{
    return cross_set_reaches(&program->chip, mode, task_core(program, sender),
                             task_core(program, receiver));
}

static uint32_t count_senders(const Program *program, const FusedTask *fused, CrossMode mode,
                              uint32_t receiver)
{
    uint32_t count = 0;
    for (uint32_t part = fused->first_task; part < fused_end_task(fused); part++)
        count += reaches(program, mode, part, receiver);
    return count;
}

void counters_report(Engine *engine, uint32_t task, const Instr *set, Stamp stamp)
{
    const Program *program = engine->program;
    const FusedTask *fused = program_fused_task(program, task);
    const InstrPlace place = {task, (uint32_t)(set - task_routine(engine, task)->instrs)};
    const uint32_t nth = counter_of(engine->counters, task, set->id)->sent[set->mode]++;
    for (uint32_t part = fused->first_task; part < fused_end_task(fused); part++) {
        if (!reaches(program, set->mode, task, part))
            continue;
        Counter *counter = counter_of(engine->counters, part, set->id);
        if (nth - counter->taken == counter->rounds.count)
            VEC_PUSH(&counter->rounds,
                     (Round){stamp, count_senders(program, fused, set->mode, part), place});
        Round *round = &counter->rounds.items[nth - counter->taken];
        if (stamp.cycle > round->latest.cycle)
            round->raiser = place;
        stamp_raise(&round->latest, stamp);
        if (--round->senders_left == 0)
            engine_schedule(engine, round->latest.cycle, EVENT_COUNTER, engine->tasks[part].core);
    }
}

bool counters_take(Engine *engine, uint32_t task, uint32_t id, Stamp *raised, InstrPlace *raiser)
{
    Counter *counter = counter_of(engine->counters, task, id);
    Round *oldest = counter->rounds.items;
    if (counter->rounds.count == 0 || oldest->senders_left > 0)
        return false;
    *raised = oldest->latest;
    *raiser = oldest->raiser;
    counter->taken++;
    memmove(oldest, oldest + 1, --counter->rounds.count * sizeof *oldest);
    return true;
}

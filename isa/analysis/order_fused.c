#include "isa/analysis/order_fused.h"

#include "isa/analysis/order.h"

uint32_t played_next_instr(const PlayedPart *part)
{
    if (part->turn == part->routine->instr_count)
        return NO_INDEX;
    return part->order ? part->order[part->turn] : part->turn;
}

CrossMode played_counter_mode(const PlayedPart *part, uint32_t id)
{
    CrossMode mode = 0;
    while (mode < CROSS_MODE_COUNT && !set_has(part->fed_ids[mode], id))
        mode++;
    return mode;
}

const IndexVec *played_sets(const FusedPlay *play, uint32_t sender, uint32_t receiver, uint32_t id)
{
    const PlayedPart *from = &play->parts[sender], *to = &play->parts[receiver];
    const CrossMode mode = played_counter_mode(to, id);
    if (mode == CROSS_MODE_COUNT || !cross_set_reaches(play->chip, mode, from->core, to->core))
        return NULL;
    return &from->sets[mode][id];
}

static void feed_counters(FusedPlay *play, const PlayedPart *sender)
{
    EnumSet ids[CROSS_MODE_COUNT] = {0};
    const Routine *routine = sender->routine;
    for (uint32_t i = 0; i < routine->instr_count; i++)
        if (routine->instrs[i].op == OP_CROSS_SET)
            ids[routine->instrs[i].mode] |= SET_OF(routine->instrs[i].id);
    for (CrossMode mode = 0; mode < CROSS_MODE_COUNT; mode++)
        for (uint32_t part = 0; ids[mode] && part < play->part_count; part++)
            if (cross_set_reaches(play->chip, mode, sender->core, play->parts[part].core))
                play->parts[part].fed_ids[mode] |= ids[mode];
}

static bool can_pass(const FusedPlay *play, uint32_t receiver, uint32_t id)
{
    const PlayedPart *part = &play->parts[receiver];
    for (uint32_t sender = 0; sender < play->part_count; sender++) {
        const IndexVec *sets = played_sets(play, sender, receiver, id);
        if (sets && sets->count <= part->waits[id].count)
            return false;
    }
    return played_counter_mode(part, id) != CROSS_MODE_COUNT;
}

static void run_part(FusedPlay *play, uint32_t number)
{
    PlayedPart *part = &play->parts[number];
    for (; played_next_instr(part) != NO_INDEX; part->turn++) {
        const uint32_t index = played_next_instr(part);
        const Instr *instr = &part->routine->instrs[index];
        if (instr->op == OP_CROSS_WAIT && !can_pass(play, number, instr->id))
            return;
        if (instr->op == OP_CROSS_WAIT)
            VEC_PUSH(&part->waits[instr->id], index);
        if (instr->op == OP_CROSS_SET)
            VEC_PUSH(&part->sets[instr->mode][instr->id], index);
        VEC_PUSH(&play->steps, (PartStep){number, index});
    }
}

FusedPlay fused_play(const Program *program, const FusedTask *fused)
{
    FusedPlay play = {.chip = &program->chip,
                      .part_count = fused->part_count,
                      .parts = MEM_NEW(PlayedPart, fused->part_count)};
    for (uint32_t number = 0; number < play.part_count; number++) {
        PlayedPart *part = &play.parts[number];
        part->routine = part_routine(program, fused, number);
        part->core = task_core(program, fused->first_task + number);
        part->order = routine_run_order(part->routine);
    }
    for (uint32_t number = 0; number < play.part_count; number++)
        feed_counters(&play, &play.parts[number]);
    for (size_t before = SIZE_MAX; play.steps.count != before;) {
        before = play.steps.count;
        for (uint32_t number = 0; number < play.part_count; number++)
            run_part(&play, number);
    }
    return play;
}

void fused_play_free(FusedPlay *play)
{
    for (PlayedPart *part = play->parts; part != play->parts + play->part_count; part++) {
        free(part->order);
        for (uint32_t id = 0; id < play->chip->counter_ids; id++) {
            VEC_FREE(&part->waits[id]);
            for (CrossMode mode = 0; mode < CROSS_MODE_COUNT; mode++)
                VEC_FREE(&part->sets[mode][id]);
        }
    }
    free(play->parts);
    VEC_FREE(&play->steps);
}

PartSteps fused_run_order(const Program *program, const FusedTask *fused)
{
    FusedPlay play = fused_play(program, fused);
    const PartSteps steps = play.steps;
    play.steps = (PartSteps){0};
    fused_play_free(&play);
    return steps;
}

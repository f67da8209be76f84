#include "sim/values/flows.h"

#include "isa/analysis/history.h"

typedef struct {
    History *histories[SPACE_COUNT];
    Encounters met;
    Flows flows;
} Search;

static void follow_operand(Search *search, const Instr *instr, uint32_t index, uint32_t number)
{
    const Operand *operand = instr_operand(instr, number);
    const TaskAccess access = {.instr = index,
                               .kind = operand == &instr->dst ? ACCESS_WRITE : ACCESS_READ};
    Box boxes[2];
    const size_t count = space_is_local(operand->space) ? operand_boxes(instr, operand, boxes) : 0;
    for (const Box *box = boxes; box != boxes + count; box++) {
        History **history = &search->histories[operand->space];
        if (!*history) {
            PitchVote vote = {0};
            pitch_vote(&vote, box);
            *history = history_new(&vote);
        }
        history_access(*history, box, access, access.kind == ACCESS_WRITE, &search->met);
        if (access.kind == ACCESS_READ || instr_keeps_dst(instr))
            VEC_EACH (clash, &search->met.clashes)
                VEC_PUSH(&search->flows, (Flow){index, number, clash->earlier.instr});
    }
}

Flows routine_flows(const Routine *routine, const uint32_t *order)
{
    Search search = {0};
    for (uint32_t turn = 0; turn < routine->instr_count; turn++) {
        const uint32_t index = instr_at_turn(order, turn);
        for (uint32_t number = 0; number < OPERAND_COUNT; number++)
            follow_operand(&search, &routine->instrs[index], index, number);
    }
    for (Space space = 0; space < SPACE_COUNT; space++)
        history_free(search.histories[space]);
    VEC_FREE(&search.met.clashes);
    return search.flows;
}

bool *routine_written_args(const Routine *routine)
{
    bool *is_written = MEM_NEW(bool, routine->arg_count);
    for (uint32_t i = 0; i < routine->instr_count; i++)
        if (routine->instrs[i].dst.space == SPACE_GM)
            is_written[routine->instrs[i].dst.arg] = true;
    return is_written;
}

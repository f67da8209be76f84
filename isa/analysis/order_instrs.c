// This file runs a routine's ordering instructions with no clock, to see in which order, if any, it
// ends.
#include "isa/analysis/order.h"

typedef struct {
    IndexVec instrs;
    size_t started;
} Queue;

typedef struct {
    const Routine *routine;
    uint32_t *flag_sets; // It counts the sets not yet consumed, by instr_flag.
    Queue queues[PIPE_COUNT];
    size_t queued;
    uint32_t *order;
    uint32_t finished;
    uint32_t holder; // The scalar unit cannot get past this instruction, unless it is NO_INDEX.
} Play;

size_t routine_flag_count(const Routine *routine)
{
    size_t count = 0;
    for (uint32_t i = 0; i < routine->instr_count; i++)
        if (instr_uses_flag(&routine->instrs[i]) && instr_flag(&routine->instrs[i]) >= count)
            count = instr_flag(&routine->instrs[i]) + 1;
    return count;
}

static size_t queue_length(const Queue *queue)
{
    return queue->instrs.count - queue->started;
}

static bool try_to_run(Play *play, uint32_t index)
{
    const Instr *instr = &play->routine->instrs[index];
    if (instr->op == OP_SET_FLAG)
        play->flag_sets[instr_flag(instr)]++;
    if (instr->op == OP_WAIT_FLAG) {
        if (!play->flag_sets[instr_flag(instr)])
            return false;
        play->flag_sets[instr_flag(instr)]--;
    }
    play->order[play->finished++] = index;
    return true;
}

static void drain_queues(Play *play)
{
    for (size_t before = SIZE_MAX; play->queued && play->queued != before;) {
        before = play->queued;
        for (Queue *queue = play->queues; queue != play->queues + PIPE_COUNT; queue++)
            while (queue_length(queue) && try_to_run(play, queue->instrs.items[queue->started])) {
                queue->started++;
                play->queued--;
            }
    }
}

// Whatever can run already has, so an instruction that cannot be issued now never will be.
static bool try_to_issue(Play *play, uint32_t index, const int64_t *queue_depth)
{
    const Instr *instr = &play->routine->instrs[index];
    if (!play->queued && try_to_run(play, index))
        return true;
    const Pipe pipe = instr_pipe(instr);
    if (pipe == PIPE_ALL)
        return instr->op == OP_SIGNAL && try_to_run(play, index);
    Queue *queue = &play->queues[pipe];
    // An indexed move may have more rows than any queue has places.
    const bool holds_issue = pipe == PIPE_S || instr->op == OP_INDEXED_MOVE;
    if (queue_depth && !holds_issue && (int64_t)queue_length(queue) >= queue_depth[pipe])
        return false;
    VEC_PUSH(&queue->instrs, index);
    play->queued++;
    drain_queues(play);
    if (holds_issue && queue_length(queue))
        play->holder = index;
    return true;
}

bool routine_play(const Routine *routine, const int64_t *queue_depth, uint32_t *order,
                  Standstill *standstill)
{
    Play play = {.routine = routine, .flag_sets = MEM_NEW(uint32_t, routine_flag_count(routine))};
    play.order = order;
    play.holder = NO_INDEX;
    uint32_t issued = 0;
    while (issued < routine->instr_count && play.holder == NO_INDEX &&
           try_to_issue(&play, issued, queue_depth))
        issued++;

    standstill->holder = play.holder;
    standstill->unissued = issued < routine->instr_count ? issued : NO_INDEX;
    for (size_t pipe = 0; pipe < PIPE_COUNT; pipe++) {
        Queue *queue = &play.queues[pipe];
        standstill->waiting[pipe] =
            queue_length(queue) ? queue->instrs.items[queue->started] : NO_INDEX;
        VEC_FREE(&queue->instrs);
    }
    free(play.flag_sets);
    return play.finished == routine->instr_count;
}

uint32_t *routine_run_order(const Routine *routine)
{
    uint32_t *order = MEM_NEW(uint32_t, routine->instr_count);
    const bool ends = routine_play(routine, NULL, order, &(Standstill){0});
    for (uint32_t i = 0; ends && i < routine->instr_count; i++)
        if (order[i] != i)
            return order;
    free(order);
    return NULL;
}

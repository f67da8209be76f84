// A routine decoded for timing, once, however many tasks run it.
#pragma once

#include "sim/result.h"

typedef enum {
    STEP_EXECUTE,  // holds its pipe for a time that is known beforehand
    STEP_TRANSFER, // a move to or from GM, timed by the memory system
    STEP_SET_FLAG,
    STEP_WAIT_FLAG,
    STEP_BARRIER,
    STEP_BARRIER_ALL, // enters no queue: it holds the scalar unit
    STEP_SIGNAL,      // a signal of all pipes is one such step for each pipe in use
} StepKind;

typedef struct {
    int64_t busy_cycles;
    int32_t latency_cycles;
    uint32_t instr, site;
    uint32_t id;   // of a signal; or of a flag, unique among all pairs of pipes
    uint32_t mark; // where its end is noted for later tasks to wait on, or NO_INDEX
    StepKind kind : 8;
    Pipe pipe : 8, from_pipe : 8; // the queue that it enters; a flag's source
    bool first_touch : 1;         // it may have to wait for an earlier task
    bool continues : 1;           // the next step belongs to the same instruction
} Step;

// The span of a local buffer that some of one pipe's instructions read, or write.
typedef struct {
    int64_t low_byte, end_byte;
    Space space;
    Pipe pipe;
    bool writes;
    uint32_t first_step, last_step;
} LocalRange;

typedef struct {
    VEC(Step) steps;
    VEC(LocalRange) ranges; // by space, then by low_byte
    IndexVec signal_steps;  // how many steps make up each signal
    uint32_t mark_count;
    uint32_t half_spaces; // a bit for each space of which it uses some, and at most the lower half
    Work work;
} Plan;

void plan_routine(Plan *plan, const Routine *routine, const Chip *chip);
void plan_free(Plan *plan);

static inline size_t plan_flag_count(const Chip *chip)
{
    return (size_t)chip->flag_ids * PIPE_COUNT * PIPE_COUNT;
}

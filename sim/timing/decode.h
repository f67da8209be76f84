// A routine decoded for timing, once, however many tasks run it.
#pragma once

#include "sim/result.h"

typedef enum {
    UOP_EXECUTE,  // holds its pipe for a time that is known beforehand
    UOP_TRANSFER, // a move to or from GM, timed by the memory system
    UOP_SET_FLAG,
    UOP_WAIT_FLAG,
    UOP_BARRIER,
    UOP_BARRIER_ALL, // enters no queue: it holds the scalar unit
    UOP_SIGNAL,      // a signal of all pipes is one such micro-op for each pipe in use
} MicroOpKind;

typedef struct {
    int64_t busy_cycles;
    int32_t latency_cycles;
    uint32_t instr, site;
    uint32_t id;   // of a signal; or of a flag, unique among all pairs of pipes
    uint32_t mark; // where its end is noted for later tasks to wait on, or NO_INDEX
    MicroOpKind kind : 8;
    Pipe pipe : 8, from_pipe : 8; // the queue that it enters; a flag's source
    bool first_touch : 1;         // it may have to wait for an earlier task
    bool continues : 1;           // the next micro-op belongs to the same instruction
} MicroOp;

// The span of a local buffer that some of one pipe's instructions read, or write.
typedef struct {
    int64_t low_byte, end_byte;
    Space space;
    Pipe pipe;
    bool writes;
    uint32_t first_uop, last_uop;
} LocalRange;

typedef struct {
    VEC(MicroOp) uops;
    VEC(LocalRange) ranges; // by space, then by low_byte
    IndexVec signal_uops;   // how many micro-ops make up each signal
    uint32_t mark_count;
    uint32_t half_spaces; // a bit for each space of which it uses some, and at most the lower half
    Work work;
} DecodedRoutine;

typedef struct {
    const Program *program; // It is borrowed.
    DecodedRoutine *routines;
} DecodedProgram;

DecodedProgram decode_program(const Program *program);
void decoded_program_free(DecodedProgram *decoded);

static inline size_t core_flag_count(const Chip *chip)
{
    return (size_t)chip->flag_ids * PIPE_COUNT * PIPE_COUNT;
}

// A routine is decoded into micro-ops once, however many tasks run it. A micro-op is what the
// timing pass needs to know of an instruction.
#pragma once

#include "sim/result.h"
#include "sim/timing/code_layout.h"

typedef enum {
    UOP_EXECUTE,  // It holds its pipe for a time that is known beforehand.
    UOP_TRANSFER, // It moves to or from GM, and the memory system times it.
    UOP_LOOP,     // The scalar unit steps through it, since it reaches GM or sends rows.
    UOP_ROWS,     // It follows the loop of an indexed move, which queues it once for each row.
    UOP_SET_FLAG,
    UOP_WAIT_FLAG,
    UOP_BARRIER,
    UOP_BARRIER_ALL, // It enters no queue, and holds the scalar unit.
    UOP_SIGNAL,      // A signal of all pipes is one such micro-op for each pipe in use.
    UOP_CROSS_SET,
    UOP_CROSS_WAIT, // It is the scalar unit's own, and so holds up all issue.
} MicroOpKind;

typedef struct {
    int64_t busy_cycles;
    union {
        int32_t latency_cycles;
        int32_t lead_cycles; // A wait_flag ends this much early. See unit_flag_lead_cycles.
    };
    uint32_t instr, site;
    uint32_t id;   // It names a signal, or a flag among those of all pairs of pipes.
    uint32_t mark; // Its end is noted here for later tasks to wait on, unless this is NO_INDEX.
    MicroOpKind kind : 8;
    Pipe pipe : 8, from_pipe : 8; // It enters the first one's queue. A flag comes from the second.
    bool first_touch : 1;         // It may have to wait for an earlier task.
    bool unit_flag : 1;           // It goes through an accumulator block by block.
    bool needs_control : 1;       // It holds the scalar unit for `cube.control_cycles` more.
    bool continues : 1;           // The next micro-op belongs to the same instruction.
} MicroOp;

// A range is the span of a local buffer that some of one pipe's instructions read, or write.
typedef struct {
    int64_t low_byte, end_byte;
    Space space;
    Pipe pipe;
    bool writes;
    uint32_t first_uop, last_uop;
} LocalRange;

typedef struct {
    VEC(MicroOp) uops;
    VEC(LocalRange) ranges; // They are sorted by space, then by low_byte.
    IndexVec signal_uops;   // So many micro-ops make up each signal.
    IndexVec skipping;      // These indexed moves may skip rows, which `work` counts.
    uint32_t mark_count;
    uint32_t half_spaces; // It has a bit for each space that it uses, but only in the lower half.
    CodeLayout layout;    // It is empty under the static scheduler.
    Work work;
} DecodedRoutine;

typedef struct {
    const Program *program; // It is borrowed.
    DecodedRoutine *routines;
} DecodedProgram;

DecodedProgram decode_program(const Program *program);
void decoded_program_free(DecodedProgram *decoded);

// With the unit flag, the cube and FixPipe hand an accumulator over block by block. Returns how
// long before the end of `earlier` its follower may start, which is as soon as it will not catch
// up.
static inline int32_t unit_flag_lead_cycles(const MicroOp *earlier, const MicroOp *later)
{
    if (!earlier->unit_flag || !later->unit_flag || earlier->pipe == later->pipe)
        return 0;
    // A block is free once FixPipe has read it, but full only once the cube's sum has landed.
    const int64_t unawaited_cycles = earlier->pipe == PIPE_FIX ? earlier->latency_cycles : 0;
    return (int32_t)min_i64(min_i64(earlier->busy_cycles, later->busy_cycles) + unawaited_cycles,
                            INT32_MAX);
}

static inline size_t core_flag_count(const Chip *chip)
{
    return (size_t)chip->flag_ids * PIPE_COUNT * PIPE_COUNT;
}

// A routine is decoded into micro-ops once, however many tasks run it. A micro-op is what the
// timing pass needs to know of an instruction.
#pragma once

#include "sim/memory/footprint.h"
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
    int32_t issue_cycles; // An instruction's last micro-op holds the scalar unit for this long.
    uint32_t id;          // It names a signal, a flag among those that the program uses, or a move.
    uint32_t mark; // Its end is noted here for later tasks to wait on, unless this is NO_INDEX.
    MicroOpKind kind : 8;
    Pipe pipe : 8,
        other_pipe : 8;   // It enters the first one's queue. A flag joins it to the second.
    bool first_touch : 1; // It may have to wait for an earlier task.
    bool unit_flag : 1;   // It goes through an accumulator block by block.
} MicroOp;

// A range is the span of a local buffer that some of one pipe's instructions read, or write.
typedef struct {
    int64_t low_byte, end_byte;
    Space space;
    Pipe pipe;
    bool writes;
    uint32_t first_uop, last_uop;
} LocalRange;

// This is the GM side of a move, or of each row of an indexed move.
typedef struct {
    TransferShape *shape;
    uint32_t arg;
    int64_t offset_bytes;
} DecodedMove;

typedef struct {
    VEC(MicroOp) uops;
    VEC(DecodedMove) moves;
    VEC(LocalRange) ranges; // They are sorted by space, then by low_byte.
    IndexVec signal_uops;   // So many micro-ops make up each signal.
    IndexVec skipping;      // These indexed moves may skip rows, which `work` counts.
    uint32_t mark_count;
    uint32_t queued_count; // So many micro-ops go into a queue whole, and not into pipe S's.
    uint32_t pipes_used;   // It has a bit for each.
    uint32_t half_spaces;  // It has a bit for each space that it uses, but only in the lower half.
    CodeLayout layout;     // It is empty under the static scheduler.
    Work work;
} DecodedRoutine;

typedef struct {
    const Program *program; // It is borrowed.
    DecodedRoutine *routines;
    Footprints *footprints;
    uint32_t flag_count;
    int64_t longest_lead_cycles; // No result of unit_flag_lead_cycles is above this.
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

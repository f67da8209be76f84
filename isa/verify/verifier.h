// The verifier's passes share these. Each pass relies on those before it; see verify.c.
#pragma once

#include "isa/analysis/history.h"
#include "isa/opcodes.h"
#include "isa/program.h"

#include <inttypes.h>

// These are the kinds of fault.
#define FAULT_ILLEGAL "illegal instruction"
#define FAULT_TASK "illegal task"
#define FAULT_BOUNDS "out of bounds"
#define FAULT_ALIGNMENT "misaligned"
#define FAULT_UNWRITTEN "unwritten read"
#define FAULT_RACE "race"
#define FAULT_DEADLOCK "deadlock"
#define FAULT_SET_TWICE "flag set twice"
#define FAULT_LEFTOVER "leftover flag"
#define FAULT_OVERFLOW "counter overflow"

// This is far beyond any chip, and small enough that sums of a few cannot overflow.
#define MAX_ADDRESS_BYTES (INT64_C(1) << 56)

// This is a vector clock: on each pipe, the instructions whose index is below its entry have
// certainly ended.
typedef struct {
    uint32_t ended_below[PIPE_COUNT];
    uint32_t cross_waits; // So many of the routine's cross_wait instructions have passed.
} Clock;

static inline void clock_merge(Clock *clock, const Clock *other)
{
    for (size_t pipe = 0; pipe < PIPE_COUNT; pipe++)
        if (other->ended_below[pipe] > clock->ended_below[pipe])
            clock->ended_below[pipe] = other->ended_below[pipe];
    if (other->cross_waits > clock->cross_waits)
        clock->cross_waits = other->cross_waits;
}

// A demand says what a routine asks of one argument. Each index is of the instruction that asks the
// most.
typedef struct {
    int64_t size_bytes, alignment_bytes;
    uint32_t furthest, widest;
    uint32_t writer; // It may be NO_INDEX.
} ArgDemand;

// A proof holds a routine, and what has been proved of it.
typedef struct {
    const Program *program;
    const Routine *routine;
    Diag *diag;
    ArgDemand *demands; // Each argument has one.
    uint32_t *order;    // Its instructions can run in this order.
    // Each instruction has one: at its start or, for a set or a signal, as it fires.
    Clock *clocks;
    Clock *issue_clocks;         // The scalar unit knows this much as it issues an indexed move.
    uint32_t *signals;           // These instructions give signals 1, 2, ...
    const Instr *first_crossing; // It is the first cross_set or cross_wait, or NULL.
    VEC(const Instr *) copies;   // These copy from one argument to another.
} RoutineProof;

// instrs.c checks each instruction by itself, and fills `demands`, `copies`, `signals` and
// `first_crossing`.
bool verify_instructions(RoutineProof *proof);

// placement.c checks the addresses, strides and overlaps of one instruction's operands.
bool verify_placement(RoutineProof *proof, const Instr *instr);

// placement.c checks the overlap of each copy whose two arguments, in this task, name one tensor.
bool verify_copies(const RoutineProof *proof, const Task *task);

// flags.c checks that every wait meets its set and no flag is left, and fills `order` and `clocks`.
bool verify_flags(RoutineProof *proof);

// flags.c checks that no flag can be set again before its wait has cleared it.
bool verify_flag_reuse(const RoutineProof *proof);

// local_races.c checks a routine's use of the core's own buffers.
bool verify_local_accesses(const RoutineProof *proof);

// Returns the pipe that makes an access.
static inline Pipe proof_pipe(const RoutineProof *proof, TaskAccess access)
{
    return access.by_scalar ? PIPE_S : instr_pipe(&proof->routine->instrs[access.instr]);
}

// Returns what has certainly ended when an access starts.
static inline const Clock *proof_clock(const RoutineProof *proof, TaskAccess access)
{
    const bool at_issue =
        access.by_scalar && proof->routine->instrs[access.instr].op == OP_INDEXED_MOVE;
    return &(at_issue ? proof->issue_clocks : proof->clocks)[access.instr];
}

// Tells whether access `earlier` has certainly ended when `later` starts. The scalar unit does one
// thing at a time, and has finished each read before it issues anything more.
static inline bool proof_orders(const RoutineProof *proof, TaskAccess earlier, TaskAccess later)
{
    if (earlier.by_scalar && (earlier.kind == ACCESS_READ || later.by_scalar) &&
        earlier.instr < later.instr)
        return true;
    return earlier.instr < proof_clock(proof, later)->ended_below[proof_pipe(proof, earlier)];
}

// An instruction that only orders others counts as a read by its pipe.
static inline TaskAccess ordering_access(const RoutineProof *proof, uint32_t index)
{
    return (TaskAccess){.instr = index,
                        .by_scalar = instr_pipe(&proof->routine->instrs[index]) == PIPE_S};
}

static inline void proof_free(RoutineProof *proof)
{
    free(proof->demands);
    free(proof->order);
    free(proof->clocks);
    free(proof->issue_clocks);
    free(proof->signals);
    VEC_FREE(&proof->copies);
}

// The rest serve the wording of faults.

Site instr_site(const RoutineProof *proof, const Instr *instr);

// Returns a title such as "vadd", "move GM->UB" or "set_flag V, MTE2, 0".
ShortText instr_title(const Instr *instr);

// Returns a text such as "tensor 'c' at byte 512 (element [2, 0])".
ShortText global_bytes_text(const Tensor *tensor, int64_t offset_bytes);

// Records that a task reads workspace which nothing has written. Returns false.
bool report_unwritten_workspace(const RoutineProof *proof, const Instr *instr, TaskAccess access,
                                uint32_t tensor, int64_t offset_bytes);

// Returns a verb such as "reads" or "adds into".
const char *access_verb(AccessKind kind);

// Returns a text such as "UB bytes 0..255 (buffer 'x')".
ShortText local_bytes_text(const Routine *routine, Space space, int64_t first, int64_t end);

// Records a fault of one instruction as "FILE:LINE: KIND: TITLE: message". Returns false.
bool instr_fault(const RoutineProof *proof, const Instr *instr, const char *kind,
                 const char *format, ...) PRINTF_LIKE(4, 5);

// It is for a function that has a `proof` and an `instr`.
#define ILLEGAL(...) instr_fault(proof, instr, FAULT_ILLEGAL, __VA_ARGS__)

// Refuses an operand that is present and has none of these dtypes.
bool check_dtype(const RoutineProof *proof, const Instr *instr, const Operand *operand,
                 EnumSet allowed);

// Records a race between two instructions of a routine, and what would order them. Returns false.
bool report_instr_race(const RoutineProof *proof, TaskAccess earlier, TaskAccess later,
                       const char *bytes);

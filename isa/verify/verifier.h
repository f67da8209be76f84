// What the verifier's passes share. Each pass relies on those before it; see verify.c.
#pragma once

#include "isa/analysis/history.h"
#include "isa/opcodes.h"
#include "isa/program.h"

#include <inttypes.h>

// The kinds of fault.
#define FAULT_ILLEGAL "illegal instruction"
#define FAULT_TASK "illegal task"
#define FAULT_BOUNDS "out of bounds"
#define FAULT_ALIGNMENT "misaligned"
#define FAULT_UNWRITTEN "unwritten read"
#define FAULT_RACE "race"
#define FAULT_DEADLOCK "deadlock"
#define FAULT_SET_TWICE "flag set twice"
#define FAULT_LEFTOVER "leftover flag"

// Far beyond any chip, and small enough that sums of a few cannot overflow.
#define MAX_ADDRESS_BYTES (INT64_C(1) << 56)

// A vector clock: on each pipe, the instructions whose index is below this have certainly ended.
typedef struct {
    uint32_t ended_below[PIPE_COUNT];
} Clock;

// What a routine asks of one argument. Each index is of the instruction that asks the most.
typedef struct {
    int64_t size_bytes, alignment_bytes;
    uint32_t furthest, widest;
    uint32_t writer; // or NO_INDEX
} ArgDemand;

// A routine, and what has been proved of it.
typedef struct {
    const Program *program;
    const Routine *routine;
    Diag *diag;
    ArgDemand *demands; // by argument
    uint32_t *order;    // in which its instructions can run
    Clock *clocks;      // by instruction: at its start; for set_flag and signal, as they fire
    uint32_t *signals;  // the instruction of signal 1, 2, ...
} RoutineProof;

// instrs.c: each instruction by itself. Fills `demands` and `signals`.
bool verify_instructions(RoutineProof *proof);

// placement.c: the addresses, strides and overlaps of one instruction's operands.
bool verify_placement(RoutineProof *proof, const Instr *instr);

// flags.c: every wait meets its set, and no flag is left. Fills `order` and `clocks`.
bool verify_flags(RoutineProof *proof);

// flags.c: no flag can be set again before its wait has cleared it.
bool verify_flag_reuse(const RoutineProof *proof);

// local_races.c
bool verify_local_accesses(const RoutineProof *proof);

// task_races.c. `proofs` is by routine.
bool verify_global_accesses(const Program *program, const RoutineProof *proofs,
                            const uint32_t *order, Diag *diag);

// Whether instruction `earlier` has certainly ended when `later` starts.
static inline bool proof_orders(const RoutineProof *proof, uint32_t earlier, uint32_t later)
{
    return earlier < proof->clocks[later].ended_below[instr_pipe(&proof->routine->instrs[earlier])];
}

// ---- wording.c

// The sources, then the destination.
static inline const Operand *instr_operand(const Instr *instr, size_t index)
{
    return index < MAX_SOURCES ? &instr->src[index] : &instr->dst;
}

Site instr_site(const RoutineProof *proof, const Instr *instr);

// "vadd", "move GM->UB", "set_flag V, MTE2, 0"
ShortText instr_title(const Instr *instr);

// "reads", "writes", "adds into"
const char *access_verb(AccessKind kind);

// "UB bytes 0..255 (buffer 'x')"
ShortText local_bytes_text(const Routine *routine, Space space, int64_t first, int64_t end);

// Records a fault of one instruction as "FILE:LINE: KIND: TITLE: message". Returns false.
bool instr_fault(const RoutineProof *proof, const Instr *instr, const char *kind,
                 const char *format, ...) PRINTF_LIKE(4, 5);

// Records a race between two instructions of a routine, and what would order them. Returns false.
bool report_instr_race(const RoutineProof *proof, TaskAccess earlier, TaskAccess later,
                       const char *bytes);

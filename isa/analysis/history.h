// Who last wrote each byte of one buffer or tensor, and who has read it since.
//
// The bytes are seen as rows of `pitch`, so that a 2-D tile is one rectangle instead of a run for
// each row. Any pitch gives exact answers; the one that most boxes share gives them fastest.
#pragma once

#include "isa/analysis/box.h"

// A scatter is an indexed store that does not add. It may write any of its bytes, or none.
typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC, ACCESS_SCATTER } AccessKind;

// Two atomic adds need no dependency, and neither do two scatters. Their values follow task order.
static inline bool accesses_commute(AccessKind a, AccessKind b)
{
    return a == b && (a == ACCESS_ATOMIC || a == ACCESS_SCATTER);
}

typedef struct {
    uint32_t task;
    uint32_t instr; // This is the last instruction of the task's routine that takes part.
    AccessKind kind : 8;
    bool by_scalar; // The scalar unit makes it.
} TaskAccess;

// Describes what instruction `index` of some task does to one of its operands.
static inline TaskAccess operand_access(const Instr *instr, uint32_t index, const Operand *operand)
{
    AccessKind kind = operand == &instr->dst ? ACCESS_WRITE : ACCESS_READ;
    if (kind == ACCESS_WRITE && operand->space == SPACE_GM && instr->op == OP_INDEXED_MOVE)
        kind = ACCESS_SCATTER;
    if (kind != ACCESS_READ && instr->atomic_add)
        kind = ACCESS_ATOMIC;
    return (TaskAccess){
        .instr = index, .kind = kind, .by_scalar = operand_pipe(instr, operand) == PIPE_S};
}

// This is a weighted majority vote among boxes' strides. Zero-initialise it.
typedef struct {
    int64_t stride_bytes, lead;
} PitchVote;

void pitch_vote(PitchVote *vote, const Box *box);

typedef struct {
    TaskAccess earlier;
    int64_t offset_bytes; // Both touch this byte.
} Clash;

// If n reads follow n atomic adds, or the other way round, every pair clashes. But the first read
// has met all the adds, so a later one may follow that read, its *proxy*, in their place. A proxy
// is offered only once both batches hold this many tasks. The chip has fewer cores of either kind,
// so the tasks that wait for a proxy would have waited for a core anyway.
enum { LONG_BATCH_TASKS = 64 };

// Tells whether task `later` is sure to start after the proxy has ended. It may make that so.
typedef bool ProxyTest(void *context, TaskAccess proxy, uint32_t later);

// This receives what an access met. Zero-initialise it, reuse it, and free its vector.
typedef struct {
    ProxyTest *follows; // If this is set and accepts a proxy, the batch behind that is not listed.
    void *context;
    VEC(Clash) clashes;
    bool met_unwritten;
    int64_t unwritten_offset_bytes;
} Encounters;

typedef struct History History;

History *history_new(const PitchVote *vote);
void history_free(History *history);

// Declares every access so far to be over, so that no later one clashes with it. Its bytes still
// count as written.
void history_end_window(History *history);

// Finds the earlier accesses that this one must follow: the bytes' last writers; the latest batch
// of reads, atomic adds or scatters of another kind than its own; and the one before it, if the two
// commute. One may be listed more than once. With `remember`, later accesses will find this one.
void history_access(History *history, const Box *box, TaskAccess access, bool remember,
                    Encounters *encounters);

typedef VEC(Box) Boxes;

// Lists the bytes below `end_bytes` that no remembered access has written, in boxes that do not
// overlap. Release the list with VEC_FREE.
Boxes history_unwritten(const History *history, int64_t end_bytes);

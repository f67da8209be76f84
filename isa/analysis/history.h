// Who last wrote each byte of one buffer or tensor, and who has read it since.
//
// The bytes are seen as rows of `pitch`, so that a 2-D tile is one rectangle instead of a run for
// each row. Any pitch gives exact answers; the one that most boxes share gives them fastest.
#pragma once

#include "isa/analysis/box.h"

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_ATOMIC } AccessKind;

typedef struct {
    uint32_t task;
    uint32_t instr; // the last instruction of the task's routine that takes part
    AccessKind kind;
} TaskAccess;

// A weighted majority vote among boxes' strides. Zero-initialise it.
typedef struct {
    int64_t stride_bytes, lead;
} PitchVote;

void pitch_vote(PitchVote *vote, const Box *box);

typedef struct {
    TaskAccess earlier;
    int64_t offset_bytes; // of a byte that both touch
} Clash;

// What an access met. Zero-initialise it, reuse it, and free its vector.
typedef struct {
    VEC(Clash) clashes;
    bool met_unwritten;
    int64_t unwritten_offset_bytes;
} Encounters;

typedef struct History History;

History *history_new(const PitchVote *vote);
void history_free(History *history);

// Finds the earlier accesses that this one must follow: the bytes' last writers; the latest batch
// of reads or atomic adds of another kind than its own; and, for an atomic add, the one before.
// One may be listed more than once. With `remember`, later accesses will find this one.
void history_access(History *history, const Box *box, TaskAccess access, bool remember,
                    Encounters *encounters);

typedef VEC(Box) Boxes;

// Lists the bytes below `end_bytes` that no remembered access has written, in boxes that do not
// overlap. Release the list with VEC_FREE.
Boxes history_unwritten(const History *history, int64_t end_bytes);

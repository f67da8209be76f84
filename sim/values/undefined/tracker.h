// A tracker follows undefined elements through a run, by keeping marks beside the data. A tensor
// has marks only once an undefined element has entered it, and so has a task's buffer. Until then,
// following an instruction costs a few tests.
#pragma once

#include "sim/values/undefined/origins.h"

typedef struct Tracker Tracker;

// Returns NULL if nothing in the program can be undefined. `needs_tensor` may be NULL for all.
Tracker *tracker_new(const Program *program, const uint32_t *order, const bool *needs_tensor,
                     int32_t core_count);
void tracker_free(Tracker *tracker);

// Makes `task` the one that runs in this set of buffers.
void tracker_start_task(Tracker *tracker, int32_t core_index, const Task *task);

// Marks the result of an instruction that is about to execute, and tells whether any mark was set.
// An indexed move is followed as its plain moves.
bool tracker_follow(Tracker *tracker, int32_t core_index, const BoundInstr *bound);

// Returns the mark of an undefined element of a source, or 0 if there is none. The first looks at
// the whole source, and the second at one element.
Mark tracker_search_source(const Tracker *tracker, int32_t core_index, const BoundInstr *bound,
                           size_t source);
Mark tracker_look_up(const Tracker *tracker, int32_t core_index, const BoundInstr *bound,
                     size_t source, int64_t plane, int64_t col);

// The rest are for after the run, or for before it.

// It fails if the host had no room for some marks.
bool tracker_check_complete(const Tracker *tracker, Diag *diag);

const Origins *tracker_origins(const Tracker *tracker);

// Returns a mark for each byte of the tensor, or NULL if it has never had any.
const Mark *tracker_tensor_marks(const Tracker *tracker, uint32_t tensor);

// Tells whether an instruction of this site has stored a marked element in GM.
bool tracker_site_stored_marks(const Tracker *tracker, uint32_t site);

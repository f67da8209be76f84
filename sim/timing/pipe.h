// A pipe starts its instructions in order, and accounts for each of its cycles.
#pragma once

#include "sim/timing/core.h"

// Each pipe but S in turn works through its queue, as far as is known. Returns whether any got
// anywhere.
bool pipes_advance(Engine *engine, Core *core);

// Pipe S does the same.
void pipe_advance_own(Engine *engine, Core *core);

// Sends the next chunk of the pipe's transfer, now. Returns whether that was the last.
bool pipe_send_chunk(Engine *engine, Core *core, Pipe pipe);

// The scalar unit spends some cycles of a loop, during which nothing is in its queue.
void pipe_work_in_loop(Engine *engine, Core *core, const MicroOp *loop, int64_t cycles);

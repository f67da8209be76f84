// A move to or from GM holds its pipe while the memory system times it, a chunk at each event.
#pragma once

#include "sim/timing/execution.h"

// Each starts what is at the head of the pipe's queue: a whole move, or a parcel.
void transfer_start(Execution x);
void transfer_start_parcel(Execution x, const Parcel *parcel);

// Sends the next chunk of the pipe's transfer, now. Returns whether that was the last.
bool transfer_send_chunk(Engine *engine, Core *core, Pipe pipe);

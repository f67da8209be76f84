// The parts of the memory system share this state. memory.c keeps it from launch to launch. lines.c
// takes a chunk through L2, with fills.c for its sets and turns.c for the waits at each line, and
// queues.c turns the outcome into time.
#pragma once

#include "isa/program.h"
#include "sim/memory/bands.h"
#include "sim/memory/handoffs.h"

// A port is one pipe's way to GM.
typedef struct Port {
    double window_cycle;  // The requests that it has in flight will all have returned by then.
    double hbm_share;     // This much of its latest delay was HBM's, and the rest L2's.
    double arrival_cycle; // All that it has sent for will have arrived by then.
    FootprintDraft draft;
} Port;

enum { NO_LINE = -2 }; // No line is next to this one.

// A span says where a tensor lies. A slice may start and end inside a line.
typedef struct TensorSpan {
    int64_t start, end; // These are addresses.
    int64_t first_line, end_line;
    uint32_t tensor;
    bool bypasses;
    bool is_input;     // Its bytes come from outside the launch, so their first reads are counted.
    bool has_handoffs; // Its reads may be of lines that a task wrote.
    // Its bands have been read so often, less the cost of those formed on a guess.
    int64_t band_credit;
} TensorSpan;

typedef struct MemorySystem {
    const Chip *chip;
    int32_t line_shift;
    double hbm_read_cycles_per_byte, hbm_write_cycles_per_byte;
    int64_t hbm_jump_bytes, idle_miss_cycles, load_miss_cycles;
    L2 l2;

    // These are scratch space, with an entry for each part of a chunk.
    LineState **states;
    Home *homes;
    Meeting *meetings;
    int64_t *victims; // It lists the dirty lines that they displace.

    // The rest starts afresh with each launch.
    const Program *program;
    VEC(TensorSpan) spans;  // They are in the program's order.
    VEC(TensorSpan) owners; // The same are sorted by address, and their lines cut not to overlap.
    LineTable lines;        // It holds their states.
    Bands bands;
    Handoffs handoffs;

    int64_t miss_cycles;      // A miss adds this much at present.
    int64_t period_end_cycle; // The load is being measured until then.
    int64_t crowding_cycles;  // L2's load adds this much to every request.
    double period_hbm_cycles, period_l2_cycles;
    double l2_free_cycle, hbm_free_cycle;
    Port *ports; // Each core has one for each pipe.

    uint32_t prefetch_tensor;
    int64_t prefetched_lines; // It counts from that tensor's first.
    MemoryStats stats;
} MemorySystem;

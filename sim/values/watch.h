// A watch notices where a NaN or an infinity first arose, and which integer casts wrapped.
#pragma once

#include "isa/program.h"
#include "sim/values/bound_instr.h"
#include "sim/values/report.h"

// A place says where an instruction stands in the whole run.
typedef struct {
    uint32_t position; // Its task, or its fused task's first part, has this place in the order.
    uint32_t task, instr;
} InstrPlace;

typedef struct {
    uint32_t position, site;
    ValueEvent event;
} Sighting;

// Each thread has one. Zero-initialise it.
typedef struct {
    Sighting computed, loaded;
    VEC(Sighting) wraps;
    VEC(uint8_t) overwritten; // It keeps the source of an instruction that works in place.
} Watch;

// Executes the instruction, and looks at what it did.
void watch_instr(Watch *watch, const Program *program, InstrPlace place, const BoundInstr *bound,
                 InstrFunction *execute);

// Moves the earliest sightings of `count` threads into the report, and frees the watches' memory.
void watch_conclude(Watch *watches, size_t count, ValuesReport *report);

// Estimates what a collective among several chips takes. Nothing is simulated: a formula prices
// the bytes that one rank must send, and leaves out their effect on its L2 and HBM.
#pragma once

#include "isa/chip/figures.h"

typedef enum {
    COLLECTIVE_ALL_REDUCE,     // Its bytes are those of the whole tensor.
    COLLECTIVE_ALL_GATHER,     // Its bytes are one rank's shard.
    COLLECTIVE_REDUCE_SCATTER, // Its bytes are one rank's shard.
    COLLECTIVE_ALL_TO_ALL,     // Its bytes are all that one rank sends, to itself too.
    COLLECTIVE_KIND_COUNT
} CollectiveKind;

extern const char *const collective_names[COLLECTIVE_KIND_COUNT];

typedef struct {
    CollectiveKind kind;
    int64_t ranks, bytes;
} Collective;

double collective_ns(const Chip *chip, Collective collective);

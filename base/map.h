// A Map hashes byte strings to indices. It cannot be iterated, so no result can depend on hash
// order. Zero-initialise it. Keys are copied; a struct used as a key must have no stray padding.
#pragma once

#include "base/arith.h"
#include "base/memory.h"

typedef struct {
    struct MapSlot *slots;
    size_t count, capacity;
    Arena keys;
} Map;

// Returns NO_INDEX if the key is absent.
uint32_t map_get(const Map *map, const void *key, size_t key_bytes);

// Points to the key's value, which starts as NO_INDEX. The pointer lasts until a key is added.
uint32_t *map_entry(Map *map, const void *key, size_t key_bytes);

void map_free(Map *map);

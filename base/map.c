#include "base/map.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

struct MapSlot {
    const void *key; // NULL in an empty slot
    size_t key_bytes;
    uint32_t hash, value;
};

static struct MapSlot *probe(const Map *map, const void *key, size_t key_bytes, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct MapSlot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key || (slot->hash == hash && slot->key_bytes == key_bytes &&
                           (!key_bytes || memcmp(slot->key, key, key_bytes) == 0)))
            return slot;
    }
}

static void grow(Map *map)
{
    const Map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = MEM_NEW(struct MapSlot, map->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        const struct MapSlot *slot = &old.slots[i];
        if (slot->key)
            *probe(map, slot->key, slot->key_bytes, slot->hash) = *slot;
    }
    free(old.slots);
}

uint32_t map_get(const Map *map, const void *key, size_t key_bytes)
{
    if (!map->count)
        return NO_INDEX;
    const struct MapSlot *slot = probe(map, key, key_bytes, (uint32_t)XXH3_64bits(key, key_bytes));
    return slot->key ? slot->value : NO_INDEX;
}

uint32_t *map_entry(Map *map, const void *key, size_t key_bytes)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    const uint32_t hash = (uint32_t)XXH3_64bits(key, key_bytes);
    struct MapSlot *slot = probe(map, key, key_bytes, hash);
    if (!slot->key) {
        *slot =
            (struct MapSlot){arena_copy(&map->keys, key, key_bytes, 1), key_bytes, hash, NO_INDEX};
        map->count++;
    }
    return &slot->value;
}

void map_free(Map *map)
{
    free(map->slots);
    arena_free(&map->keys);
    *map = (Map){0};
}

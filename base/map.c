/* Chained hashing, so that values keep their address as the table grows. */
#include "base/map.h"

#include "base/hash.h"

#include <string.h>

typedef struct kg_map_entry {
  struct kg_map_entry *next;
  uint64_t hash;
  size_t size;
  kg_map_value value;
  char key[];
} entry;

static entry *find(const kg_map *map, uint64_t hash, const void *key, size_t size) {
  if (!map->capacity)
    return NULL;
  entry *e = map->buckets[hash & (map->capacity - 1)];
  while (e && (e->hash != hash || e->size != size || (size && memcmp(e->key, key, size) != 0)))
    e = e->next;
  return e;
}

static void chain(kg_map *map, entry *e) {
  entry **bucket = &map->buckets[e->hash & (map->capacity - 1)];
  e->next = *bucket;
  *bucket = e;
}

static void grow(kg_map *map) {
  entry **old = map->buckets;
  size_t old_capacity = map->capacity, capacity = old_capacity ? old_capacity * 4 : 32;
  map->buckets = KG_NEW(map->arena, entry *, capacity);
  map->capacity = capacity;
  for (size_t i = 0; i < old_capacity; i++)
    for (entry *e = old[i], *next = NULL; e; e = next) {
      next = e->next;
      chain(map, e);
    }
}

kg_map_value *kg_map_find(const kg_map *map, const void *key, size_t size) {
  entry *e = find(map, kg_hash(key, size), key, size);
  return e ? &e->value : NULL;
}

kg_map_value *kg_map_slot(kg_map *map, const void *key, size_t size) {
  uint64_t hash = kg_hash(key, size);
  entry *e = find(map, hash, key, size);
  if (e)
    return &e->value;
  if (map->count == map->capacity)
    grow(map);
  e = kg_alloc(map->arena, 1, sizeof *e + size + 1);
  e->hash = hash;
  e->size = size;
  if (size)
    memcpy(e->key, key, size);
  chain(map, e);
  map->count++;
  return &e->value;
}

void kg_map_suggest(const kg_map *map, kg_suggestion *nearest) {
  for (size_t i = 0; i < map->capacity; i++)
    for (const entry *e = map->buckets[i]; e; e = e->next)
      kg_consider(nearest, e->key);
}

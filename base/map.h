/* A hash map from byte strings to one pointer or integer, in an arena. */
#ifndef KG_BASE_MAP_H
#define KG_BASE_MAP_H

#include "base/arena.h"
#include "base/suggest.h"

typedef union kg_map_value {
  void *pointer;
  const void *constant;
  int64_t number;
} kg_map_value;

/* Set `arena` and zero the rest. */
typedef struct kg_map {
  kg_arena *arena;
  struct kg_map_entry **buckets;
  size_t count, capacity;
} kg_map;

/* The key's value, added as zero when absent. The key is copied, and the value never moves. */
kg_map_value *kg_map_slot(kg_map *map, const void *key, size_t size);

/* The key's value, or null. */
kg_map_value *kg_map_find(const kg_map *map, const void *key, size_t size);

/* Considers each key as text, which it is stored with a NUL for. */
void kg_map_suggest(const kg_map *map, kg_suggestion *nearest);

#endif

/* The L2: sets of 16 sectors, of which the least recently used goes, with writes held back.
 *
 * Blocks are interpreted one at a time, which would give each the whole cache. So their accesses
 * wait until a wave of blocks has run, and the wave's warps then take turns. */
#include "tests/rig/ptx/cache.h"

#include <string.h>

enum { WAYS = 16 };

/* The masks have a bit for each byte. */
typedef struct touch {
  uint64_t sector;
  uint32_t read, written;
} touch;

typedef struct line {
  uint64_t sector;
  uint32_t known;
  bool dirty;
} line;

typedef KG_ARRAY(touch) trail;

typedef struct ptx_cache {
  line *lines; /* Each set has its latest first. */
  uint64_t sets;
  trail *trails; /* By warp of the wave. */
  int warps, finished;
} ptx_cache;

void ptx_create_cache(ptx_block *block) {
  const ptx_launch *launch = block->launch;
  int64_t sets = launch->l2_bytes / PTX_SECTOR_BYTES / WAYS;
  if (sets < 1)
    return;
  int blocks = launch->l2_threads > 0 ? ((launch->l2_threads - 1) / block->threads) + 1 : 1;
  ptx_cache cache = {KG_NEW(&block->arena, line, sets * WAYS), (uint64_t)sets,
                     .warps = blocks * block->warp_count};
  cache.trails = KG_NEW(&block->arena, trail, cache.warps);
  block->cache = KG_COPY(&block->arena, ptx_cache, &cache, 1);
}

void ptx_note_access(const ptx_warp *warp, uint64_t address, const ptx_access *access) {
  ptx_block *block = warp->block;
  trail *t = &block->cache->trails[block->cache->finished + warp->index];
  uint64_t sector = address / PTX_SECTOR_BYTES;
  uint32_t bytes = (uint32_t)(ptx_mask((int)access->size) << address % PTX_SECTOR_BYTES);
  if (!t->count || t->items[t->count - 1].sector != sector)
    KG_PUSH(&block->arena, *t, (touch){sector});
  touch *last = &t->items[t->count - 1];
  last->read |= access->intent == PTX_STORE ? 0 : bytes & ~last->written;
  last->written |= access->intent == PTX_LOAD ? 0 : bytes;
}

/* Returns the sectors moved. A write is counted when it first dirties a sector. Part of a sector
 * cannot go to DRAM, so that also counts a read, which is taken back if writes fill the rest. */
static int visit(const ptx_cache *cache, touch t) {
  line *set = &cache->lines[((t.sector * 0x9E3779B97F4A7C15ULL) >> 32) % cache->sets * WAYS];
  size_t way = 0;
  while (way < WAYS - 1 && set[way].sector != t.sector)
    way++;
  line found = set[way].sector == t.sector ? set[way] : (line){t.sector};
  memmove(set + 1, set, way * sizeof *set);
  int moved = (t.written && !found.dirty) + !found.known;
  if (t.read & ~found.known)
    found.known = UINT32_MAX;
  else if (found.known != UINT32_MAX && (found.known | t.written) == UINT32_MAX)
    moved--;
  *set = (line){t.sector, found.known | t.written, found.dirty || t.written};
  return moved;
}

static void replay_wave(ptx_block *block) {
  ptx_cache *cache = block->cache;
  for (int turn = 0, longest = 1; turn < longest; turn++)
    for (const trail *t = cache->trails; t < cache->trails + cache->finished; t++) {
      longest = t->count > longest ? t->count : longest;
      if (turn < t->count)
        block->launch->counters.dram_bytes +=
            (int64_t)visit(cache, t->items[turn]) * PTX_SECTOR_BYTES;
    }
  while (cache->finished)
    cache->trails[--cache->finished].count = 0;
}

void ptx_cache_end_block(ptx_block *block) {
  if (!block->cache)
    return;
  block->cache->finished += block->warp_count;
  if (block->cache->finished == block->cache->warps)
    replay_wave(block);
}

void ptx_cache_end_launch(ptx_block *block) {
  if (block->cache)
    replay_wave(block);
}

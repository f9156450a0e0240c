/* Finding and storing: in memory, then in the cache's directory, then in the further ones. */
#include "runtime/cache/entry.h"
#include "runtime/cache/ledger.h"
#include "runtime/cache/state.h"
#include "runtime/trace/hooks.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MEMORY_BYTES = 32 << 20 };

void kg_cache_lock(kgen_cache *cache) {
  if (kg_lock_lasting(&cache->lock))
    return;
  memset(&cache->recent, 0, sizeof cache->recent);
  cache->warning_count = 0;
}

void kg_cache_warn(kgen_cache *cache, const char *format, ...) {
  char text[KG_WARNING_BYTES] = {0};
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  kg_cache_lock(cache);
  int i = 0;
  while (i < cache->warning_count && strcmp(cache->warnings[i], text) != 0)
    i++;
  if (i == cache->warning_count && i < KG_MOST_WARNINGS)
    memcpy(cache->warnings[cache->warning_count++], text, sizeof text);
  kg_cache_unlock(cache);
}

int kgen_cache_take_warning(kgen_cache *cache, char *text, size_t capacity) {
  if (kg_cache_begin(&cache) != KGEN_OK)
    return 0;
  kg_cache_lock(cache);
  bool found = cache->warning_count > 0;
  if (found && text)
    (void)snprintf(text, capacity, "%s", cache->warnings[0]);
  if (found)
    memmove(cache->warnings, cache->warnings + 1,
            (size_t)--cache->warning_count * sizeof *cache->warnings);
  kg_cache_unlock(cache);
  kg_cache_end(cache);
  return found;
}

bool kg_cache_is_on(const kgen_cache *cache) { return cache->mode != KGEN_CACHE_OFF; }

/* With a cap that could not be read, any eviction might be unwanted. */
static bool writes_disk(const kgen_cache *cache) {
  return cache->mode == KGEN_CACHE_ON && cache->directory && !cache->misconfigured;
}

const char *kg_cache_writable_directory(const kgen_cache *cache) {
  kg_file_facts facts;
  bool is_ready = writes_disk(cache) && kg_cache_check_directory(cache) == KG_FILE_DONE &&
                  kg_file_describe(cache->directory, &facts) == KG_FILE_DONE;
  return is_ready ? cache->directory : NULL;
}

typedef struct job {
  kgen_cache *cache;
  const kg_key *key;
  kg_arena *arena;
  kg_bytes content;
  bool is_published;
} job;

static void remember(const job *j) {
  kg_cache_lock(j->cache);
  kg_recent_add(&j->cache->recent, j->key->digest, j->content, MEMORY_BYTES);
  kg_cache_unlock(j->cache);
}

static void copy_recent(void *context) {
  job *j = context;
  kg_bytes kept = kg_recent_find(&j->cache->recent, j->key->digest);
  if (kept.data)
    j->content =
        (kg_bytes){memcpy(kg_alloc(j->arena, kept.size + 1, 1), kept.data, kept.size), kept.size};
}

static bool read_from(job *j, const char *directory) {
  kg_entry_head head;
  return kg_entry_read((kg_shelf){j->arena, directory}, j->key->digest, &head, &j->content) ==
         KG_ENTRY_SOUND;
}

static void find(void *context) {
  job *j = context;
  kgen_cache *cache = j->cache;
  kg_cache_lock(cache);
  (void)kg_try(copy_recent, j);
  kg_cache_unlock(cache);
  bool has_directory = cache->directory && kg_cache_check_directory(cache) == KG_FILE_DONE;
  if (!j->content.data) {
    bool found = has_directory && read_from(j, cache->directory);
    for (int i = 0; !found && i < cache->read_directories.count; i++)
      found = read_from(j, cache->read_directories.items[i]);
    if (!found)
      return;
    remember(j);
  }
  if (has_directory && cache->mode == KGEN_CACHE_ON)
    kg_file_touch(kg_entry_path((kg_shelf){j->arena, cache->directory}, j->key->digest));
}

bool kg_cache_find(kgen_cache *cache, const kg_key *key, kg_arena *arena, kg_bytes *content) {
  job j = {cache, key, arena};
  int64_t began = kg_trace_clock();
  if (kg_cache_is_on(cache))
    (void)kg_try(find, &j);
  if (began && kg_cache_is_on(cache))
    kg_trace_past(began,
                  &(kg_activity){j.content.data ? KGEN_TRACE_CACHE_HIT : KGEN_TRACE_CACHE_MISS,
                                 key->kind, .bytes = j.content.size});
  *content = j.content;
  return j.content.data;
}

static void write_entry(void *context) {
  job *j = context;
  const kgen_cache *cache = j->cache;
  kg_shelf shelf = {j->arena, cache->directory};
  uint64_t bytes = sizeof(kg_entry_head) + j->content.size, swept = 0;
  if (bytes > cache->max_bytes)
    kg_raise(KGEN_ERROR_LIMIT, "an entry of %llu bytes is larger than the cap of %llu",
             (unsigned long long)bytes, (unsigned long long)cache->max_bytes);
  kg_file_result result = kg_cache_check_directory(cache);
  if (result == KG_FILE_ABSENT && kg_make_directory(j->arena, cache->directory) == KG_FILE_DONE)
    result = kg_cache_check_directory(cache);
  if (result != KG_FILE_DONE)
    kg_reraise(KGEN_ERROR_IO);
  /* First, since they may be what fills the disk. */
  kg_sweep_temporaries(shelf, KG_SWEEP_ABANDONED, &swept);
  result = kg_entry_write(shelf, j->key, j->content);
  j->is_published = result == KG_FILE_DONE;
  if (j->is_published)
    kg_ledger_add(shelf, j->key->digest, bytes, cache->max_bytes);
  else if (result != KG_FILE_BUSY)
    kg_reraise(KGEN_ERROR_IO);
}

void kg_cache_store(kgen_cache *cache, const kg_key *key, kg_bytes content) {
  if (!kg_cache_is_on(cache))
    return;
  kg_arena arena = {0};
  job j = {cache, key, &arena, content};
  remember(&j);
  if (writes_disk(cache) && cache->max_bytes && kg_try(write_entry, &j) != KGEN_OK &&
      !j.is_published)
    kg_cache_warn(cache, "nothing was saved in the cache %s: %s", cache->directory,
                  kgen_error_message());
  else if (cache->mode == KGEN_CACHE_ON && !cache->directory)
    kg_cache_warn(cache, "nothing was saved, since the cache has no home; set KGEN_CACHE_DIR");
  kg_arena_free(&arena);
}

static void remove_entry(void *context) {
  const job *j = context;
  kg_file_remove(kg_entry_path((kg_shelf){j->arena, j->cache->directory}, j->key->digest));
}

void kg_cache_evict(kgen_cache *cache, const kg_key *key) {
  kg_cache_lock(cache);
  kg_recent_remove(&cache->recent, key->digest);
  kg_cache_unlock(cache);
  kg_arena arena = {0};
  if (kg_cache_writable_directory(cache))
    (void)kg_try(remove_entry, &(job){cache, key, &arena});
  kg_arena_free(&arena);
}

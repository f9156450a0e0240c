/* Looking over a whole directory: counting, listing, verifying, pruning and clearing. */
#include "base/api.h"
#include "runtime/cache/entry.h"
#include "runtime/cache/ledger.h"
#include "runtime/cache/state.h"

#include <string.h>

typedef struct survey {
  kg_arena arena, scratch;
  kgen_cache *cache;
  const char *directory; /* Null when there is nothing to look at. */
  void (*body)(struct survey *);
  bool changes;
  kg_shelved_list entries; /* Oldest first. */
  const char *failure;     /* The first. The work goes on regardless. */

  kgen_cache_info info;
  kgen_cache_visitor *visit;
  void *context;
  bool reads_content;
  kgen_cache_removed removed;
} survey;

static void note(survey *s, kg_file_result result) {
  if (result == KG_FILE_FAILED && !s->failure)
    s->failure = kg_format(&s->arena, "%s", kgen_error_message());
}

/* For the next step's paths and content. */
static kg_shelf next_shelf(survey *s) {
  kg_arena_reset(&s->scratch);
  return (kg_shelf){&s->scratch, s->directory};
}

static void run(void *context) {
  survey *s = context;
  for (int i = 0; s->directory && i < KG_SHARD_COUNT; i++)
    note(s, kg_list_shard((kg_shelf){&s->arena, s->directory}, i, &s->entries));
  kg_sort_oldest_first(&s->entries);
  s->body(s);
  if (s->failure)
    kg_raise(KGEN_ERROR_IO, "%s", s->failure);
}

static kgen_status run_and_free(survey *s) {
  kgen_status status = kg_try(run, s);
  kg_arena_free(&s->scratch);
  kg_arena_free(&s->arena);
  return status;
}

static kgen_status choose_directory(survey *s) {
  const kgen_cache *cache = s->cache;
  if (cache->misconfigured)
    return kg_fail(KGEN_ERROR_INVALID, "%s", cache->misconfigured);
  if (s->changes && cache->mode == KGEN_CACHE_READ_ONLY)
    return kg_fail(KGEN_ERROR_INVALID, "the cache is open only for reading");
  kg_file_result result = cache->directory ? kg_cache_check_directory(cache) : KG_FILE_ABSENT;
  if (result != KG_FILE_DONE && result != KG_FILE_ABSENT)
    return kg_fail(KGEN_ERROR_IO, "%s; to use it all the same, name it in KGEN_CACHE_DIR",
                   kgen_error_message());
  s->directory = result == KG_FILE_DONE ? cache->directory : NULL;
  return KGEN_OK;
}

static kgen_status survey_cache(survey *s) {
  KG_RETURN_IF_FAILED(kg_cache_begin(&s->cache));
  kgen_status status = choose_directory(s);
  if (status == KGEN_OK)
    status = run_and_free(s);
  kg_cache_end(s->cache);
  return status;
}

static uint64_t total_bytes(const kg_shelved_list *entries) {
  uint64_t bytes = 0;
  for (int i = 0; i < entries->count; i++)
    bytes += entries->items[i].bytes;
  return bytes;
}

static void describe(survey *s) {
  kgen_cache *cache = s->cache;
  s->info = (kgen_cache_info){.mode = cache->mode,
                              .directory = cache->directory,
                              .read_directories = cache->read_directories.items,
                              .build = kg_build_identity,
                              .max_bytes = cache->max_bytes,
                              .entries = (uint64_t)s->entries.count,
                              .bytes = total_bytes(&s->entries)};
  if (s->directory)
    note(s, kg_sweep_temporaries(next_shelf(s), KG_SWEEP_NONE, &s->info.temporaries));
  kg_cache_lock(cache);
  s->info.memory_entries = cache->recent.count;
  s->info.memory_bytes = cache->recent.bytes;
  kg_cache_unlock(cache);
}

kgen_status kgen_cache_get_info(kgen_cache *cache, kgen_cache_info *info) {
  KG_REQUIRE(info);
  survey s = {.cache = cache, .body = describe};
  KG_RETURN_IF_FAILED(survey_cache(&s));
  return kg_write_answer(info, &s.info, sizeof s.info);
}

static void visit_entries(survey *s) {
  for (int i = s->entries.count - 1; i >= 0; i--) {
    const kg_shelved *found = &s->entries.items[i];
    kg_shelf shelf = next_shelf(s);
    kg_entry_head head;
    kg_bytes content;
    kg_entry_state state =
        kg_entry_read(shelf, found->key, &head, s->reads_content ? &content : NULL);
    if (state == KG_ENTRY_GONE)
      continue;
    kgen_cache_entry entry = {kg_key_text(shelf.arena, found->key),
                              kg_entry_path(shelf, found->key),
                              head.key.kind,
                              head.key.target,
                              found->bytes,
                              found->used_ns / 1000000000};
    if (state != KG_ENTRY_SOUND)
      entry.fault = kg_format(shelf.arena, "%s", kgen_error_message());
    s->visit(s->context, &entry);
  }
}

kgen_status kgen_cache_list(kgen_cache *cache, kgen_cache_visitor *visit, void *context) {
  KG_REQUIRE(visit);
  return survey_cache(
      &(survey){.cache = cache, .body = visit_entries, .visit = visit, .context = context});
}

kgen_status kgen_cache_verify(kgen_cache *cache, kgen_cache_visitor *visit, void *context) {
  KG_REQUIRE(visit);
  return survey_cache(&(survey){.cache = cache,
                                .body = visit_entries,
                                .visit = visit,
                                .context = context,
                                .reads_content = true});
}

/* Whether it is gone, by whoever's doing. */
static bool remove_entry(survey *s, const kg_shelved *entry) {
  kg_file_result result = kg_file_remove(kg_entry_path(next_shelf(s), entry->key));
  note(s, result);
  if (result == KG_FILE_DONE) {
    s->removed.entries++;
    s->removed.bytes += entry->bytes;
  }
  return result == KG_FILE_DONE || result == KG_FILE_ABSENT;
}

static void remove_damaged(survey *s) {
  int kept = 0;
  for (int i = 0; i < s->entries.count; i++) {
    kg_shelved entry = s->entries.items[i];
    kg_entry_head head;
    kg_bytes content;
    if (kg_entry_read(next_shelf(s), entry.key, &head, &content) != KG_ENTRY_DAMAGED ||
        !remove_entry(s, &entry))
      s->entries.items[kept++] = entry;
  }
  s->entries.count = kept;
}

/* A cap of 0 takes even empty files. */
static void trim(survey *s, uint64_t max_bytes, kg_sweep sweep) {
  if (!s->directory)
    return;
  uint64_t bytes = total_bytes(&s->entries);
  int kept = 0;
  for (int i = 0; i < s->entries.count; i++) {
    kg_shelved entry = s->entries.items[i];
    if ((bytes > max_bytes || !max_bytes) && remove_entry(s, &entry))
      bytes -= entry.bytes;
    else
      s->entries.items[kept++] = entry;
  }
  s->entries.count = kept;
  note(s, kg_sweep_temporaries(next_shelf(s), sweep, &s->removed.temporaries));
  kg_sweep_process_folders(s->directory);
  kg_ledger_rewrite(next_shelf(s), &s->entries);
  /* Only the empty ones go. */
  for (int i = 0; i < KG_SHARD_COUNT; i++)
    kg_folder_remove(kg_shard_path(next_shelf(s), i));
  kg_folder_remove(kg_temporaries_path(next_shelf(s)));
}

static void prune(survey *s) {
  remove_damaged(s);
  trim(s, s->cache->max_bytes, KG_SWEEP_ABANDONED);
}

static void clear(survey *s) {
  kg_cache_lock(s->cache);
  kg_recent_clear(&s->cache->recent);
  kg_cache_unlock(s->cache);
  trim(s, 0, KG_SWEEP_UNCLAIMED);
}

static kgen_status change(kgen_cache *cache, void (*body)(survey *), kgen_cache_removed *removed) {
  survey s = {.cache = cache, .body = body, .changes = true};
  kgen_status status = survey_cache(&s);
  if (removed)
    *removed = s.removed;
  return status;
}

kgen_status kgen_cache_prune(kgen_cache *cache, kgen_cache_removed *removed) {
  return change(cache, prune, removed);
}

kgen_status kgen_cache_clear(kgen_cache *cache, kgen_cache_removed *removed) {
  return change(cache, clear, removed);
}

static void remove_all(survey *s) {
  trim(s, 0, KG_SWEEP_ALL);
  kg_file_result result = kg_folder_remove(s->directory);
  note(s, result == KG_FILE_DONE || result == KG_FILE_ABSENT ? result : KG_FILE_FAILED);
}

kgen_status kg_cache_remove_directory(const char *directory) {
  return run_and_free(&(survey){.directory = directory, .body = remove_all});
}

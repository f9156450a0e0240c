/* What the files of the cache share. */
#ifndef KG_RUNTIME_CACHE_STATE_H
#define KG_RUNTIME_CACHE_STATE_H

#include "base/files.h"
#include "base/lasting.h"
#include "runtime/cache/cache.h"
#include "runtime/cache/memory.h"

enum { KG_MOST_WARNINGS = 8, KG_WARNING_BYTES = 1024 };

struct kgen_cache {
  /* These never change once it is open. */
  kg_arena arena;
  kgen_cache_mode mode;
  const char *directory;
  bool is_named; /* By the user, who thereby vouches for it. */
  bool is_fresh;
  KG_ARRAY(const char *) read_directories; /* Null follows the last. */
  uint64_t max_bytes;
  const char *misconfigured; /* Null, or what is wrong in the environment. */
  unsigned generation;

  atomic_int references;
  atomic_uint users;
  kgen_cache *earlier_default;

  kg_lasting_lock lock; /* Guards the rest. */
  kg_recent recent;
  int warning_count;
  char warnings[KG_MOST_WARNINGS][KG_WARNING_BYTES];
};

void kg_cache_lock(kgen_cache *cache);
static inline void kg_cache_unlock(kgen_cache *cache) { kg_unlock(&cache->lock.mutex); }

/* Fills in a zeroed cache from the options and the environment. Raises. */
void kg_cache_configure(kgen_cache *cache, const kgen_cache_options *options);
/* A digest of the environment's settings. */
kg_digest kg_cache_environment(void);

/* KG_FILE_DONE if its directory may be used. */
static inline kg_file_result kg_cache_check_directory(const kgen_cache *cache) {
  return cache->is_named ? KG_FILE_DONE : kg_folder_check_private(cache->directory);
}

/* Removes a fresh cache's files, and then its directory. */
kgen_status kg_cache_remove_directory(const char *directory);

#endif

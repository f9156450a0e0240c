/* A cache's settings, from the caller and the environment. */
#include "base/decimal.h"
#include "runtime/cache/state.h"

#include <string.h>

#define DEFAULT_MAX_BYTES ((uint64_t)1 << 30)

kg_digest kg_cache_environment(void) {
  static const char *const names[] = {
      "KGEN_CACHE",     "KGEN_CACHE_DIR", "KGEN_CACHE_MAX_SIZE", "KGEN_CACHE_READ_DIRS",
      "XDG_CACHE_HOME", "HOME",           "LOCALAPPDATA"};
  kg_key_maker maker;
  kg_key_begin(&maker, "environment", "");
  for (size_t i = 0; i < KG_COUNT(names); i++) {
    const char *value = kg_environment(names[i]);
    kg_key_add_text(&maker, value ? value : "");
  }
  return kg_key_end(&maker).digest;
}

/* Moves past a letter in either case. */
static bool skip_letter(const char **text, char lower) {
  bool found = (**text | ('a' - 'A')) == lower;
  *text += found;
  return found;
}

/* Such as 1048576, 500M or "1.5 GiB". */
static bool read_size(const char *text, uint64_t *bytes) {
  double number = kg_read_decimal(&text);
  if (number < 0)
    return false;
  text += *text == ' ';
  for (int power = 1; power <= 4; power++) {
    if (skip_letter(&text, "kmgt"[power - 1])) {
      number *= (double)((uint64_t)1 << 10 * power);
      skip_letter(&text, 'i');
      break;
    }
  }
  skip_letter(&text, 'b');
  if (*text || !(number < 0x1p63))
    return false;
  *bytes = (uint64_t)number;
  return true;
}

static uint64_t choose_max_bytes(kgen_cache *cache) {
  const char *text = kg_environment("KGEN_CACHE_MAX_SIZE");
  uint64_t bytes = DEFAULT_MAX_BYTES;
  if (text && !read_size(text, &bytes))
    cache->misconfigured = kg_format(
        &cache->arena, "KGEN_CACHE_MAX_SIZE is '%.64s', not a size such as 500M or 2G", text);
  return bytes;
}

static kgen_cache_mode choose_mode(kgen_cache *cache) {
  static const char *const names[] = {[KGEN_CACHE_ON] = "on",
                                      [KGEN_CACHE_READ_ONLY] = "read-only",
                                      [KGEN_CACHE_MEMORY] = "memory",
                                      [KGEN_CACHE_OFF] = "off"};
  const char *text = kg_environment("KGEN_CACHE");
  for (kgen_cache_mode mode = KGEN_CACHE_ON; mode <= KGEN_CACHE_OFF; mode++)
    if (!text || strcmp(text, names[mode]) == 0)
      return mode;
  cache->misconfigured =
      kg_format(&cache->arena, "KGEN_CACHE is '%.64s', not on, read-only, memory or off", text);
  return KGEN_CACHE_MEMORY;
}

/* Absolute, since the host may change its working directory. */
static const char *settle_path(kgen_cache *cache, const char *given) {
  if (!*given)
    kg_raise(KGEN_ERROR_INVALID, "a cache's directory is empty; pass null for the default");
  char *path = kg_format(&cache->arena, "%s", kg_absolute_path(&cache->arena, given));
  for (size_t size = strlen(path); size > 1 && path[size - 1] == '/' && path[size - 2] != ':';)
    path[--size] = '\0';
  return path;
}

static void add_read_directory(kgen_cache *cache, const char *given) {
  const char *path = settle_path(cache, given);
  KG_PUSH(&cache->arena, cache->read_directories, path);
}

static void choose_directories(kgen_cache *cache, const kgen_cache_options *options) {
  const char *named = options->directory ? options->directory : kg_environment("KGEN_CACHE_DIR");
  const char *usual = named ? NULL : kg_user_cache_folder(&cache->arena);
  cache->is_named = named;
  if (named || usual)
    cache->directory =
        settle_path(cache, named ? named : kg_format(&cache->arena, "%s/kgen", usual));

  for (const char *const *path = options->read_directories; path && *path; path++)
    add_read_directory(cache, *path);
  if (options->read_directories || options->directory)
    return;
  for (const char *list = kg_environment("KGEN_CACHE_READ_DIRS"); list && *list;) {
    size_t size = strcspn(list, KG_PATH_LIST_SEPARATOR);
    if (size)
      add_read_directory(cache, kg_format(&cache->arena, "%.*s", (int)size, list));
    list += size ? size : 1;
  }
}

void kg_cache_configure(kgen_cache *cache, const kgen_cache_options *options) {
  if ((unsigned)options->mode > KGEN_CACHE_OFF)
    kg_raise(KGEN_ERROR_INVALID, "%d is not a cache's mode", (int)options->mode);
  cache->mode = options->mode;
  if (cache->mode == KGEN_CACHE_DEFAULT)
    cache->mode = options->directory ? KGEN_CACHE_ON : choose_mode(cache);
  cache->max_bytes = options->max_bytes ? options->max_bytes : choose_max_bytes(cache);
  if (cache->mode == KGEN_CACHE_ON || cache->mode == KGEN_CACHE_READ_ONLY)
    choose_directories(cache, options);
  KG_PUSH(&cache->arena, cache->read_directories, NULL);
  cache->read_directories.count--;
}

/* kgen cache, and the cache's warnings. */
#include "kgen/cache.h"
#include "cli/commands.h"
#include "cli/json.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

void print_cache_warnings(void) {
  char text[1024];
  while (kgen_cache_take_warning(NULL, text, sizeof text))
    print_warning(text);
}

typedef struct short_text {
  char text[32];
} short_text;

static short_text size_text(uint64_t bytes) {
  static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
  short_text out;
  (void)snprintf(out.text, sizeof out.text, "%llu B", (unsigned long long)bytes);
  for (size_t i = 0; i < COUNT(units) && bytes >= 1024; i++, bytes /= 1024)
    (void)snprintf(out.text, sizeof out.text, "%.1f %s", (double)bytes / 1024, units[i]);
  return out;
}

static short_text time_text(int64_t seconds) {
  short_text out = {"unknown"};
  const struct tm *parts = localtime(&(time_t){(time_t)seconds});
  if (parts)
    (void)strftime(out.text, sizeof out.text, "%Y-%m-%d %H:%M:%S", parts);
  return out;
}

static const char *entries_word(uint64_t count) { return count == 1 ? "entry" : "entries"; }

static const char *mode_name(kgen_cache_mode mode) {
  static const char *const names[] = {[KGEN_CACHE_ON] = "on",
                                      [KGEN_CACHE_READ_ONLY] = "read-only",
                                      [KGEN_CACHE_MEMORY] = "memory",
                                      [KGEN_CACHE_OFF] = "off"};
  return names[mode];
}

static cJSON *info_json(const kgen_cache_info *about) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddItemToObject(object, "directory",
                        about->directory ? cJSON_CreateString(about->directory)
                                         : cJSON_CreateNull());
  cJSON_AddStringToObject(object, "mode", mode_name(about->mode));
  json_add_integer(object, "entries", (int64_t)about->entries);
  json_add_integer(object, "bytes", (int64_t)about->bytes);
  json_add_integer(object, "max_bytes", (int64_t)about->max_bytes);
  json_add_integer(object, "temporaries", (int64_t)about->temporaries);
  cJSON *further = cJSON_AddArrayToObject(object, "read_directories");
  for (const char *const *path = about->read_directories; *path; path++)
    cJSON_AddItemToArray(further, cJSON_CreateString(*path));
  cJSON_AddStringToObject(object, "build", about->build);
  return object;
}

static outcome info(bool as_json) {
  kgen_cache_info about = {.struct_size = sizeof about};
  TRY(report(NULL, kgen_cache_get_info(NULL, &about)));
  if (as_json) {
    json_print(info_json(&about));
    return SUCCEEDED;
  }
  printf("directory    %s\n", about.directory ? about.directory : "none");
  for (const char *const *path = about.read_directories; *path; path++)
    printf("also read    %s\n", *path);
  printf("mode         %s\nentries      %llu\nsize         %s of at most %s\n"
         "temporaries  %llu\nbuild        %s\n",
         mode_name(about.mode), (unsigned long long)about.entries, size_text(about.bytes).text,
         size_text(about.max_bytes).text, (unsigned long long)about.temporaries, about.build);
  return SUCCEEDED;
}

typedef struct tally {
  cJSON *shown; /* Null for text. */
  bool only_faults;
  uint64_t entries, faults;
} tally;

static cJSON *entry_json(const kgen_cache_entry *entry) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddStringToObject(object, "key", entry->key);
  cJSON_AddStringToObject(object, "kind", entry->kind);
  cJSON_AddStringToObject(object, "target", entry->target);
  json_add_integer(object, "bytes", (int64_t)entry->bytes);
  json_add_integer(object, "used_at", entry->used_at);
  cJSON_AddStringToObject(object, "path", entry->path);
  if (entry->fault)
    cJSON_AddStringToObject(object, "fault", entry->fault);
  return object;
}

static void show_entry(void *context, const kgen_cache_entry *entry) {
  tally *t = context;
  t->entries++;
  t->faults += entry->fault != NULL;
  if (t->only_faults && !entry->fault)
    return;
  if (t->shown)
    cJSON_AddItemToArray(t->shown, entry_json(entry));
  else if (t->only_faults)
    printf("%s: %s\n", entry->path, entry->fault);
  else
    printf("%s  %s  %10s  %-7s %s\n", entry->key, time_text(entry->used_at).text,
           size_text(entry->bytes).text, entry->fault ? "damaged" : entry->kind, entry->target);
}

static outcome list(bool as_json) {
  tally t = {as_json ? cJSON_CreateArray() : NULL};
  outcome result = report(NULL, kgen_cache_list(NULL, show_entry, &t));
  if (result == SUCCEEDED && as_json)
    json_print(t.shown);
  else
    cJSON_Delete(t.shown);
  return result;
}

static outcome verify(bool as_json) {
  tally t = {as_json ? cJSON_CreateArray() : NULL, true};
  outcome result = report(NULL, kgen_cache_verify(NULL, show_entry, &t));
  if (result != SUCCEEDED) {
    cJSON_Delete(t.shown);
    return result;
  }
  if (as_json) {
    cJSON *object = cJSON_CreateObject();
    json_add_integer(object, "entries", (int64_t)t.entries);
    cJSON_AddItemToObject(object, "damaged", t.shown);
    json_print(object);
  } else {
    printf("%llu %s, %llu damaged%s\n", (unsigned long long)t.entries, entries_word(t.entries),
           (unsigned long long)t.faults,
           t.faults ? "; those are never used, and 'kgen cache prune' removes them" : "");
  }
  return t.faults ? FAILED : SUCCEEDED;
}

static outcome show_removal(kgen_status (*act)(kgen_cache *, kgen_cache_removed *), bool as_json) {
  kgen_cache_removed removed;
  TRY(report(NULL, act(NULL, &removed)));
  if (!as_json) {
    printf("removed %llu %s (%s) and %llu temporary file%s\n", (unsigned long long)removed.entries,
           entries_word(removed.entries), size_text(removed.bytes).text,
           (unsigned long long)removed.temporaries, removed.temporaries == 1 ? "" : "s");
    return SUCCEEDED;
  }
  cJSON *object = cJSON_CreateObject();
  json_add_integer(object, "removed_entries", (int64_t)removed.entries);
  json_add_integer(object, "removed_bytes", (int64_t)removed.bytes);
  json_add_integer(object, "removed_temporaries", (int64_t)removed.temporaries);
  json_print(object);
  return SUCCEEDED;
}

static outcome prune(bool as_json) { return show_removal(kgen_cache_prune, as_json); }
static outcome clear(bool as_json) { return show_removal(kgen_cache_clear, as_json); }

outcome command_cache(const options *given) {
  static const struct {
    const char *name;
    outcome (*run)(bool as_json);
  } actions[] = {
      {"info", info}, {"list", list}, {"verify", verify}, {"prune", prune}, {"clear", clear}};
  if (given->files.count != 1)
    return BAD_INPUT_AT(NULL, "cache takes one of info, list, verify, prune and clear%s",
                        given->files.count > 1 ? "; KGEN_CACHE_DIR names the directory" : "");
  kg_suggestion nearest = {.name = given->files.items[0]};
  for (size_t i = 0; i < COUNT(actions); i++) {
    if (strcmp(nearest.name, actions[i].name) == 0)
      return actions[i].run(has_flag(given, FLAG_JSON));
    kg_consider(&nearest, actions[i].name);
  }
  print_error(NULL, "cache has no action '%s'; see 'kgen cache --help'", nearest.name);
  print_suggestion(&nearest);
  return BAD_INPUT;
}

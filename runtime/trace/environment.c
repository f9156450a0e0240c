/* The trace that KGEN_TRACE asks for. It starts with the first event, and is saved at exit. */
#include "base/files.h"
#include "runtime/trace/report.h"

#include <stdlib.h>
#include <string.h>

static const int64_t ABANDONED_NS = 600 * (int64_t)1000000000;

static struct {
  kgen_trace *trace; /* Its arena holds the path. */
  unsigned generation;
  const char *path;
  bool is_child;          /* Of a fork, whose parent has the path. */
  kg_file_facts at_start; /* Of the path; zero if nothing was there. */
} wanted;

static kg_file_facts facts_of(const char *path) {
  kg_file_facts facts = {0};
  return kg_file_describe(path, &facts) == KG_FILE_DONE ? facts : (kg_file_facts){0};
}

typedef struct search {
  const char *name;
  bool is_special;
} search;

static void note_kind(void *context, const char *name, const kg_file_facts *facts) {
  search *s = context;
  s->is_special |= strcmp(name, s->name) == 0 && facts->kind != KG_KIND_PLAIN;
}

/* A rename must never replace a device, a pipe or a link, such as /dev/stdout. Only a listing tells
 * a link from what it leads to. */
static bool is_special(kg_arena *arena, const char *path) {
  const char *slash = strrchr(path, '/');
  search s = {slash ? slash + 1 : path, facts_of(path).kind != KG_KIND_PLAIN};
  kg_folder_list(slash ? kg_format(arena, "%.*s", (int)(s.name - path), path) : ".", s.name,
                 note_kind, &s);
  return s.is_special;
}

/* Replaces the ending ".json", or adds to a path that has another. */
static const char *with_ending(kg_arena *arena, const char *path, const char *ending) {
  size_t size = strlen(path);
  size -= size > 5 && strcmp(path + size - 5, ".json") == 0 ? 5 : 0;
  return kg_format(arena, "%.*s%s", (int)size, path, ending);
}

typedef struct output {
  kg_file file;
  uint64_t size;
} output;

static int append(void *context, const char *text, size_t size) {
  output *out = context;
  out->size += size;
  return kg_file_write(out->file, out->size - size, text, size) != KG_FILE_DONE;
}

/* The file appears whole or not at all. Creating the part claims the path, so of the processes
 * that end together only one sees it as it was at the start. Returns whether it was written. */
static bool save_as(kg_arena *arena, const char *path, kgen_trace_form form,
                    const kg_file_facts *expected) {
  const char *part = kg_format(arena, "%s.part", path);
  kg_file_facts found = facts_of(part);
  if (found.changed_ns && kg_wall_clock_ns() - found.changed_ns > ABANDONED_NS)
    kg_file_remove(part);
  output out = {0};
  if (is_special(arena, path) || kg_file_open(part, KG_FILE_CREATE, &out.file) != KG_FILE_DONE)
    return false;
  found = facts_of(path);
  bool is_saved =
      (!expected || (found.changed_ns == expected->changed_ns && found.size == expected->size)) &&
      kgen_trace_write(wanted.trace, form, append, &out) == KGEN_OK;
  is_saved &= kg_file_close(out.file) == KG_FILE_DONE;
  is_saved = is_saved && kg_file_rename(part, path) == KG_FILE_DONE;
  if (!is_saved)
    kg_file_remove(part);
  return is_saved;
}

static bool save_both(kg_arena *arena, const char *path, const kg_file_facts *expected) {
  if (!save_as(arena, path, KGEN_TRACE_JSON, expected))
    return false;
  save_as(arena, kg_format(arena, "%s.txt", path), KGEN_TRACE_REPORT, NULL);
  return true;
}

/* Nobody can be told of a failure, so each place that fails is followed by another. */
static void save(void *arena) {
  const char *own = kg_format(arena, ".%u.json", (unsigned)kg_process_id());
  if (!wanted.is_child && save_both(arena, wanted.path, &wanted.at_start))
    return;
  if (!is_special(arena, wanted.path) &&
      save_both(arena, with_ending(arena, wanted.path, own), NULL))
    return;
  save_both(arena, kg_format(arena, "%s/kgen-trace%s", kg_temporary_folder(arena), own), NULL);
}

static void at_exit(void) {
  if (!wanted.trace || wanted.generation != kg_fork_generation() ||
      !kg_trace_stop_at_exit(wanted.trace))
    return;
  kg_arena arena = {0};
  if (wanted.trace->count && kg_advise(wanted.trace) == KGEN_OK)
    (void)kg_try(save, &arena);
  kg_arena_free(&arena);
  kg_trace_free(wanted.trace);
  wanted.trace = NULL;
}

static void find_path(void *path) {
  wanted.path = kg_absolute_path(&wanted.trace->arena, path);
  wanted.at_start = facts_of(wanted.path);
}

kgen_trace *kg_trace_from_environment(void) {
  static bool will_save;
  const char *events = kg_environment("KGEN_TRACE_EVENTS");
  kgen_trace_options options = {.max_events = events && !events[strspn(events, "0123456789")]
                                                  ? (size_t)strtoull(events, NULL, 10)
                                                  : 0};
  kgen_trace *parents = wanted.trace;
  wanted.is_child = parents != NULL;
  wanted.generation = kg_fork_generation();
  const char *path = wanted.is_child ? wanted.path : kg_environment("KGEN_TRACE");
  wanted.trace = path ? kg_trace_create(options) : NULL;
  will_save = will_save || (wanted.trace && atexit(at_exit) == 0);
  if (wanted.trace && (!will_save || kg_try(find_path, (void *)path) != KGEN_OK)) {
    kg_trace_free(wanted.trace);
    wanted.trace = NULL;
  }
  if (parents)
    kg_trace_free(parents);
  return wanted.trace;
}

/* Reading and writing tuning records. What is read is checked here for its shape, and by the
 * scheduler for its choices. */
#include "codegen/tune/record.h"

#include "base/os.h"
#include "codegen/key.h"
#include "runtime/cache/cache.h"

#include <stdio.h>
#include <string.h>

enum { MOST_DEVICES = 16 };

/* Its forms follow it. */
typedef struct head {
  char device[252];
  int32_t count;
} head;

typedef KG_ARRAY(const head *) heads;

static const kg_tuned_form *forms_of(const head *h) { return (const void *)(h + 1); }

static size_t size_of(const head *h) {
  return sizeof *h + (size_t)h->count * sizeof(kg_tuned_form);
}

static head head_for(const kgen_device_info *device) {
  head h = {0};
  (void)snprintf(h.device, sizeof h.device, "%s%s%s", device->driver,
                 *device->description ? ", " : "", device->description);
  return h;
}

static bool is_sound(const head *h, size_t room) {
  if (room < sizeof *h || h->device[sizeof h->device - 1] || h->count < 1 ||
      (size_t)h->count > (room - sizeof *h) / sizeof(kg_tuned_form))
    return false;
  for (int i = 0; i < h->count; i++)
    if (forms_of(h)[i].form <= (i ? forms_of(h)[i - 1].form : 0))
      return false;
  return true;
}

static heads read_entry(kg_compilation *c, const kg_key *key) {
  heads found = {0};
  kg_bytes entry = {0};
  (void)kg_cache_find(c->options.cache, key, &c->arena, &entry);
  for (size_t at = 0; at < entry.size;) {
    const head *h = (const void *)((const char *)entry.data + at);
    if (found.count == MOST_DEVICES || !is_sound(h, entry.size - at))
      return (heads){0};
    KG_PUSH(&c->arena, found, h);
    at += size_of(h);
  }
  return found;
}

bool kg_recall_record(kg_compilation *c, const kg_target *target, kg_record *record) {
  kg_key key = kg_tuning_key(c, target);
  heads found = read_entry(c, &key);
  for (int i = 0; i < found.count; i++) {
    const head *h = found.items[i];
    if (!c->device || strcmp(h->device, head_for(c->device).device) == 0) {
      *record = (kg_record){h->device, {forms_of(h), h->count}};
      return true;
    }
  }
  return false;
}

void kg_keep_record(kg_compilation *c, const kg_target *target, const kg_tuning *tuning) {
  kg_key key = kg_tuning_key(c, target);
  heads found = read_entry(c, &key);
  kg_text entry = {.arena = &c->arena};
  head own = head_for(c->device);
  own.count = tuning->count;
  if (own.count) {
    kg_append(&entry, &own, sizeof own);
    kg_append(&entry, tuning->forms, size_of(&own) - sizeof own);
  }
  for (int i = 0, kept = 1; i < found.count && kept < MOST_DEVICES; i++)
    if (strcmp(found.items[i]->device, own.device) != 0) {
      kg_append(&entry, found.items[i], size_of(found.items[i]));
      kept++;
    }
  if (entry.size)
    kg_cache_store(c->options.cache, &key, (kg_bytes){entry.data, entry.size});
  else
    kg_cache_evict(c->options.cache, &key);
}

static bool heeds_records(const kg_compilation *c) {
  const kgen_compile_options *o = &c->options;
  if (!kg_cache_is_on(o->cache) || o->untuned || o->schedule_seed || o->schedule_like)
    return false;
  const char *setting = kg_environment("KGEN_TUNING");
  if (setting && strcmp(setting, "on") != 0 && strcmp(setting, "off") != 0)
    kg_cache_warn(o->cache, "KGEN_TUNING must be on or off, not '%.64s'", setting);
  return !setting || strcmp(setting, "off") != 0;
}

static void recall_records(kg_compilation *c) {
  for (int i = 0; i < c->targets.count; i++) {
    kg_record found;
    if (!kg_recall_record(c, &c->targets.items[i].target, &found))
      continue;
    c->records = c->records ? c->records : KG_NEW(&c->arena, kg_record, c->targets.count);
    c->records[i] = found;
  }
}

typedef struct attempt {
  kg_compilation *c;
  void (*body)(kg_compilation *);
} attempt;

static void run_attempt(void *context) {
  const attempt *a = context;
  a->body(a->c);
}

void kg_prefer_tuned(kg_compilation *c, void (*body)(kg_compilation *)) {
  if (heeds_records(c))
    recall_records(c);
  const char *fault = NULL;
  if (c->records) {
    kgen_status status = kg_try(run_attempt, &(attempt){c, body});
    if (status == KGEN_OK)
      return;
    if (status == KGEN_ERROR_OUT_OF_MEMORY)
      kg_reraise(status);
    fault = kg_format(&c->arena, "%s", kgen_error_message());
    c->records = NULL;
  }
  body(c);
  if (fault)
    kg_cache_warn(c->options.cache, "a tuning record was ignored: %s", fault);
}

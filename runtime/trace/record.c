/* Starting and stopping traces, and keeping their events. */
#include "runtime/trace/record.h"

#include "base/api.h"
#include "base/hash.h"
#include "base/lasting.h"
#include "base/memory.h"
#include "runtime/trace/report.h"
#include "runtime/trace/timeline.h"

#include <string.h>

enum { DEFAULT_EVENTS = 1 << 18, FIRST_CAPACITY = 256, PATIENCE_AT_EXIT_NS = 1000000000 };

atomic_bool kg_trace_is_off;

static struct {
  kg_lasting_lock lock;
  unsigned generation;
  kgen_trace *traces;
  uint64_t serial;
  int threads;
} recorder;

static void enlist(kgen_trace *trace) {
  trace->start_ns = kg_now_ns();
  trace->next = recorder.traces;
  recorder.traces = trace;
}

static void delist(kgen_trace *trace) {
  for (kgen_trace **link = &recorder.traces; *link; link = &(*link)->next)
    if (*link == trace) {
      *link = trace->next;
      break;
    }
  trace->state = KG_STOPPED;
}

/* In the child of a fork the parent's traces end. One that a thread was changing is emptied. */
static void begin_process(bool is_sound) {
  while (recorder.traces) {
    kgen_trace *trace = recorder.traces;
    recorder.traces = trace->next;
    if (!is_sound)
      memset(trace, 0, sizeof *trace);
    trace->state = KG_STOPPED;
  }
  kg_timelines_forget();
  recorder.generation = kg_fork_generation();
  kgen_trace *wanted = kg_trace_from_environment();
  if (wanted)
    enlist(wanted);
}

void kg_trace_lock(void) {
  bool is_sound = kg_lock_lasting(&recorder.lock);
  if (recorder.generation != kg_fork_generation())
    begin_process(is_sound);
}

void kg_trace_unlock(void) {
  atomic_store_explicit(&kg_trace_is_off, !recorder.traces, memory_order_relaxed);
  kg_unlock(&recorder.lock.mutex);
}

kgen_trace *kg_running_traces(void) { return recorder.traces; }

uint64_t kg_next_serial(void) { return recorder.serial + 1; }

int kg_thread_number(void) {
  static _Thread_local int number;
  if (!number)
    number = ++recorder.threads;
  return number;
}

kgen_trace *kg_trace_create(kgen_trace_options options) {
  kgen_trace *trace = kg_calloc(1, sizeof *trace);
  if (!trace)
    return NULL;
  trace->options = options;
  trace->options.max_events = options.max_events ? options.max_events : DEFAULT_EVENTS;
  trace->texts.arena = &trace->arena;
  return trace;
}

void kg_trace_free(kgen_trace *trace) {
  kg_arena_free(&trace->arena);
  kg_free(trace->records);
  kg_free(trace);
}

kgen_status kgen_trace_start(const kgen_trace_options *options, kgen_trace **trace) {
  KG_REQUIRE_OUTPUT(trace);
  kgen_trace_options own;
  KG_RETURN_IF_FAILED(kg_read_options(options, &own, sizeof own));
  kgen_trace *made = kg_trace_create(own);
  if (!made)
    return KGEN_ERROR_OUT_OF_MEMORY;
  kg_trace_lock();
  made->thread = kg_thread_number();
  enlist(made);
  kg_trace_unlock();
  *trace = made;
  return KGEN_OK;
}

/* It asks again and again, since a wait under the lock would hold up every other thread. */
kgen_status kgen_trace_stop(kgen_trace *trace) {
  KG_REQUIRE(trace);
  kg_trace_lock();
  if (trace->state == KG_RECORDING)
    trace->state = KG_DRAINING;
  while (trace->state == KG_DRAINING && kg_timelines_owe(trace)) {
    kg_trace_unlock();
    kg_thread_yield();
    kg_trace_lock();
  }
  if (trace->state != KG_STOPPED)
    delist(trace);
  kg_trace_unlock();
  return trace->is_advised ? KGEN_OK : kg_advise(trace);
}

/* Windows ends the other threads first, wherever they are. */
bool kg_trace_stop_at_exit(kgen_trace *trace) {
  for (int64_t began = kg_now_ns(); !kg_try_lock(&recorder.lock.mutex); kg_thread_yield())
    if (kg_now_ns() - began > PATIENCE_AT_EXIT_NS)
      return false;
  delist(trace);
  kg_trace_unlock();
  return true;
}

void kgen_trace_release(kgen_trace *trace) {
  if (!trace)
    return;
  kg_trace_lock();
  delist(trace);
  kg_trace_unlock();
  kg_trace_free(trace);
}

/* Adding */

typedef struct adding {
  kgen_trace *trace;
  kg_record record;
} adding;

static const char *keep_text(kgen_trace *trace, const char *text) {
  if (!text || !*text)
    return "";
  size_t size = strlen(text) + 1;
  kg_map_value *kept = kg_map_slot(&trace->texts, text, size);
  if (!kept->constant)
    kept->constant = kg_copy(&trace->arena, text, size, 1);
  return kept->constant;
}

static void append(void *context) {
  kgen_trace *trace = ((adding *)context)->trace;
  kg_record *record = &((adding *)context)->record;
  if (trace->count == trace->capacity) {
    size_t capacity = trace->capacity ? 2 * trace->capacity : FIRST_CAPACITY;
    capacity = capacity < trace->options.max_events ? capacity : trace->options.max_events;
    kg_record *records = kg_realloc(trace->records, capacity * sizeof *records);
    if (!records)
      kg_reraise(KGEN_ERROR_OUT_OF_MEMORY);
    trace->records = records;
    trace->capacity = capacity;
  }
  record->event.name = keep_text(trace, record->event.name);
  record->event.label = keep_text(trace, record->event.label);
  trace->records[trace->count++] = *record;
}

static bool add_to(kgen_trace *trace, const kg_record *record, uint64_t run) {
  const kg_record *parent = kg_record_find(trace, run);
  if (trace->state != KG_RECORDING || (run && !parent && !trace->dropped) ||
      (trace->options.only_this_thread && trace->thread != record->event.thread))
    return false;
  adding job = {trace, *record};
  job.record.serial = kg_next_serial();
  kgen_trace_event *event = &job.record.event;
  event->host_start_ns -= trace->start_ns;
  if (event->host_start_ns < 0) { /* Only the part since the trace's start. */
    event->host_ns =
        event->host_ns > -event->host_start_ns ? event->host_ns + event->host_start_ns : 0;
    event->host_start_ns = 0;
  }
  event->run = parent ? parent - trace->records : -1;
  /* A gap would mislead the advice, so nothing follows a loss. */
  bool fits = !trace->dropped && trace->count < trace->options.max_events &&
              kg_try(append, &job) == KGEN_OK;
  trace->dropped += !fits;
  return fits;
}

uint64_t kg_record_add(const kg_record *record, uint64_t run) {
  bool is_taken = false;
  for (kgen_trace *trace = recorder.traces; trace; trace = trace->next)
    is_taken |= add_to(trace, record, run);
  return is_taken ? ++recorder.serial : 0;
}

/* What is sought is nearly always recent, and serials rise by at least one a record. */
kg_record *kg_record_find(kgen_trace *trace, uint64_t serial) {
  size_t low = 0, high = trace->count;
  if (!serial || !high || serial > trace->records[high - 1].serial)
    return NULL;
  uint64_t later = trace->records[high - 1].serial - serial;
  if (later < high)
    low = high - 1 - (size_t)later;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (trace->records[middle].serial < serial)
      low = middle + 1;
    else
      high = middle;
  }
  return trace->records[low].serial == serial ? &trace->records[low] : NULL;
}

void kg_record_set_device_time(uint64_t serial, int64_t start_ns, int64_t ns) {
  KG_EACH_COPY (serial) {
    kgen_trace_event *event = &record->event;
    event->device_start_ns = start_ns > trace->start_ns ? start_ns - trace->start_ns : 0;
    event->device_ns = ns;
    if (event->run < 0)
      continue;
    kgen_trace_event *run = &trace->records[event->run].event;
    if (run->device_ns < 0)
      run->device_start_ns = event->device_start_ns;
    if (event->device_start_ns + ns - run->device_start_ns > run->device_ns)
      run->device_ns = event->device_start_ns + ns - run->device_start_ns;
  }
}

bool kg_record_wants_content(uint64_t serial) {
  KG_EACH_COPY (serial)
    if (!trace->options.skip_contents)
      return true;
  return false;
}

kg_content kg_examine(const void *bytes, size_t size, uint64_t *hash) {
  size_t period = size % 4 == 0 ? 4 : 2 - size % 2;
  *hash = kg_hash(bytes, size);
  return memcmp(bytes, (const char *)bytes + period, size - period) == 0 ? KG_CONTENT_PATTERN
                                                                         : KG_CONTENT_HASHED;
}

void kg_record_set_content(uint64_t serial, kg_content content, uint64_t hash) {
  KG_EACH_COPY (serial)
    if (!trace->options.skip_contents) {
      record->content = content;
      record->hash = hash;
    }
}

/* Reading */

size_t kgen_trace_event_count(const kgen_trace *trace) {
  return trace && trace->state == KG_STOPPED ? trace->count : 0;
}

const kgen_trace_event *kgen_trace_event_at(const kgen_trace *trace, size_t index) {
  return index < kgen_trace_event_count(trace) ? &trace->records[index].event : NULL;
}

uint64_t kgen_trace_dropped(const kgen_trace *trace) {
  return trace && trace->state == KG_STOPPED ? trace->dropped : 0;
}

const char *kgen_trace_kind_name(kgen_trace_kind kind) {
  static const char *const names[] = {"compile", "cache hit", "cache miss", "allocate",
                                      "upload",  "download",  "copy",       "fill",
                                      "run",     "launch",    "replay",     "wait"};
  return (size_t)kind < KG_COUNT(names) ? names[kind] : "";
}

/* Finding waste in a stopped trace. What is found depends on the events' kinds, order, sizes and
 * data alone. Their times only price it. */
#include "runtime/trace/report.h"

#include <stdlib.h>

enum {
  LEAST_BYTES = 1 << 10, /* A smaller upload costs no more than any other call. */
  LEAST_WAITS = 8,       /* In a row. */
  TINY_WORK = 256 << 10, /* Bytes or their worth, which a GPU gets through in less than a launch. */
  LEAST_TINY_LAUNCHES = 32
};

typedef struct adviser {
  kgen_trace *trace;
  kg_arena scratch;
  kg_map places; /* To a finding's position, plus one. */
  kg_map transfers, threads, programs;
} adviser;

/* Equal texts of a trace are one pointer, so they go into keys as such. */
#define SLOT(map, ...)                                                                             \
  kg_map_slot(map, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))
#define ID(pointer) ((uint64_t)(uintptr_t)(pointer))

static const kg_record *run_of(const kgen_trace *trace, const kg_record *record) {
  return record->event.run < 0 ? record : &trace->records[record->event.run];
}

/* Adds to the finding of this kind at the record's place. */
static void charge(adviser *a, kgen_finding_kind kind, const kg_record *record, size_t count,
                   int64_t ns) {
  kgen_trace *trace = a->trace;
  const kg_record *call = run_of(trace, record);
  bool runs = call->event.kind == KGEN_TRACE_RUN || call->event.kind == KGEN_TRACE_REPLAY;
  const char *program = runs ? call->event.name : "";
  kgen_location at = {0};
  uint64_t site = ID(call->caller);
  if (kind == KGEN_FINDING_OFF_MATRIX_UNITS) {
    at = record->product.location;
    site = at.line ? (uint64_t)at.line << 32 | at.column : ID(record->event.name);
  }
  kg_map_value *known = SLOT(&a->places, kind, ID(record->event.label), ID(program), site);
  if (!known->number) {
    KG_PUSH(&trace->arena, trace->findings,
            (kgen_finding){kind, .event = (size_t)(record - trace->records), .program = program,
                           .location = at});
    known->number = trace->findings.count;
  }
  kgen_finding *finding = &trace->findings.items[known->number - 1];
  finding->count += count;
  finding->saving_ns += ns > 0 ? ns : 0;
}

static int64_t device_time(const kg_record *record) {
  return record->event.device_ns > 0 ? record->event.device_ns : 0;
}

/* Transfers */

static kg_map_value *latest_with_data(adviser *a, const kg_record *r) {
  return SLOT(&a->transfers, ID(r->event.device), (uint64_t)r->event.bytes, r->hash);
}

static kg_map_value *latest_download_to(adviser *a, const kg_record *r) {
  return SLOT(&a->transfers, ID(r->event.device), ID(r->host));
}

static void see_download(adviser *a, const kg_record *download) {
  if (download->pinned)
    latest_download_to(a, download)->constant = download;
  if (download->content != KG_CONTENT_UNKNOWN)
    latest_with_data(a, download)->constant = download;
}

static void see_upload(adviser *a, const kg_record *upload) {
  if (upload->content == KG_CONTENT_UNKNOWN)
    return;
  bool relays = upload->content == KG_CONTENT_RELAYED;
  kg_map_value *latest = relays ? latest_download_to(a, upload) : latest_with_data(a, upload);
  const kg_record *earlier = latest->constant;
  int64_t ns = device_time(upload);
  ns = ns > upload->event.host_ns ? ns : upload->event.host_ns;
  if ((relays && earlier ? earlier : upload)->content == KG_CONTENT_PATTERN)
    charge(a, KGEN_FINDING_HOST_FILL, upload, 1, ns);
  else if (earlier && earlier->event.kind == KGEN_TRACE_DOWNLOAD)
    charge(a, KGEN_FINDING_ROUND_TRIP, upload, 1, ns + device_time(earlier));
  else if (earlier)
    charge(a, KGEN_FINDING_REPEATED_UPLOAD, upload, 1, ns);
  latest->constant = upload;
}

/* Waits */

typedef struct pause {
  const kg_record *wait;
  int64_t ns;
} pause;

/* A thread's latest run, any wait for it since, and the pauses between the runs before. */
typedef struct rhythm {
  const kg_record *run, *wait;
  int count;
  pause held[LEAST_WAITS];
} rhythm;

static bool covers(const kg_record *wait, const kg_record *run) {
  if (wait->event.stream >= 0)
    return wait->event.stream == run->event.stream;
  return wait->awaited.stream == run->event.stream && wait->awaited.serial > run->serial;
}

/* Without the wait, the next run could have been queued while the device was still busy. */
static int64_t time_lost(const rhythm *r, const kg_record *next) {
  const kgen_trace_event *before = &r->run->event;
  int64_t waited = r->wait->event.host_ns;
  if (before->device_ns < 0 || next->event.device_ns < 0)
    return waited;
  int64_t idle = next->event.device_start_ns - before->device_start_ns - before->device_ns;
  return idle < waited ? idle : waited;
}

static void see_next_run(adviser *a, rhythm *r, const kg_record *run) {
  if (!r->wait || run->event.stream != r->run->event.stream) {
    r->count = 0;
  } else if (r->count == LEAST_WAITS) {
    charge(a, KGEN_FINDING_WAIT_AFTER_LAUNCH, r->wait, 1, time_lost(r, run));
  } else {
    r->held[r->count++] = (pause){r->wait, time_lost(r, run)};
    for (int i = 0; r->count == LEAST_WAITS && i < LEAST_WAITS; i++)
      charge(a, KGEN_FINDING_WAIT_AFTER_LAUNCH, r->held[i].wait, 1, r->held[i].ns);
  }
  r->run = run;
  r->wait = NULL;
}

static void follow_rhythm(adviser *a, const kg_record *record) {
  kg_map_value *known = SLOT(&a->threads, (uint64_t)record->event.thread);
  if (!known->pointer)
    known->pointer = KG_NEW(&a->scratch, rhythm, 1);
  rhythm *r = known->pointer;
  kgen_trace_kind kind = record->event.kind;
  if (kind == KGEN_TRACE_RUN || kind == KGEN_TRACE_REPLAY)
    see_next_run(a, r, record);
  else if (kind == KGEN_TRACE_WAIT && r->run && !r->wait && covers(record, r->run))
    r->wait = record;
  else if (kind == KGEN_TRACE_DOWNLOAD || (kind == KGEN_TRACE_UPLOAD && record->pinned))
    r->run = r->wait = NULL; /* The host needs a result, or its memory back. */
}

/* Launches */

typedef struct steps {
  size_t launches;
  double work;
  int64_t host_ns;
} steps;

static void see_tiny_runs(adviser *a) {
  const kgen_trace *trace = a->trace;
  steps *of = KG_NEW(&a->scratch, steps, trace->count);
  for (const kg_record *r = trace->records; r < trace->records + trace->count; r++)
    if (r->event.kind == KGEN_TRACE_LAUNCH && r->event.run >= 0) {
      steps *sum = &of[r->event.run];
      *sum =
          (steps){sum->launches + 1, sum->work + (double)r->work, sum->host_ns + r->event.host_ns};
    }
  size_t total = 0;
  for (size_t i = 0; i < trace->count; i++) {
    const kg_record *run = &trace->records[i];
    /* Making a recording costs about one run, so a program's first has nothing to gain. */
    if (!of[i].launches || run->waits || run->event.captured ||
        of[i].work > (double)of[i].launches * TINY_WORK ||
        !SLOT(&a->programs, ID(run->program), ID(run->event.name))->number++)
      of[i].launches = 0;
    total += of[i].launches;
  }
  for (size_t i = 0; total >= LEAST_TINY_LAUNCHES && i < trace->count; i++) {
    const kg_record *run = &trace->records[i];
    if (!of[i].launches)
      continue;
    int64_t all_but_one = of[i].host_ns - of[i].host_ns / (int64_t)of[i].launches;
    charge(a, KGEN_FINDING_TINY_LAUNCHES, run, of[i].launches,
           run->checking_ns + (run->has_graphs ? all_but_one : 0));
  }
}

static void see(adviser *a, const kg_record *record) {
  const kgen_trace_event *event = &record->event;
  if (record->product.obstacle)
    charge(a, KGEN_FINDING_OFF_MATRIX_UNITS, record, 1,
           device_time(record) * record->product.percent / 100);
  if (event->run >= 0 || event->captured)
    return;
  follow_rhythm(a, record);
  if (event->kind == KGEN_TRACE_DOWNLOAD && event->bytes >= LEAST_BYTES)
    see_download(a, record);
  if (event->kind == KGEN_TRACE_UPLOAD && event->bytes >= LEAST_BYTES)
    see_upload(a, record);
}

static int by_saving(const void *left, const void *right) {
  const kgen_finding *a = left, *b = right;
  if (a->saving_ns != b->saving_ns)
    return a->saving_ns > b->saving_ns ? -1 : 1;
  if (a->event != b->event)
    return a->event < b->event ? -1 : 1;
  return (int)a->kind - (int)b->kind;
}

static void advise(void *context) {
  adviser *a = context;
  kgen_trace *trace = a->trace;
  if (!trace->count)
    return;
  for (size_t i = 0; i < trace->count; i++)
    if (trace->records[i].event.status == KGEN_OK)
      see(a, &trace->records[i]);
  see_tiny_runs(a);
  for (int i = 0; i < trace->findings.count; i++) {
    kgen_finding *finding = &trace->findings.items[i];
    const kg_record *first = &trace->records[finding->event];
    const void *caller = run_of(trace, first)->caller;
    kg_map_value *known = SLOT(&a->places, ID(caller));
    if (!known->constant)
      known->constant = kg_describe_caller(&trace->arena, caller);
    finding->caller = known->constant;
    finding->label = first->event.label;
    finding->text = kg_word_finding(&trace->arena, finding, first);
  }
  if (trace->findings.count)
    qsort(trace->findings.items, (size_t)trace->findings.count, sizeof(kgen_finding), by_saving);
}

kgen_status kg_advise(kgen_trace *trace) {
  adviser a = {trace};
  a.places.arena = a.transfers.arena = a.threads.arena = a.programs.arena = &a.scratch;
  kgen_status status = kg_try(advise, &a);
  kg_arena_free(&a.scratch);
  if (status != KGEN_OK)
    trace->findings.count = 0;
  trace->is_advised = status == KGEN_OK;
  return status;
}

size_t kgen_trace_finding_count(const kgen_trace *trace) {
  return trace ? (size_t)trace->findings.count : 0;
}

const kgen_finding *kgen_trace_finding_at(const kgen_trace *trace, size_t index) {
  return index < kgen_trace_finding_count(trace) ? &trace->findings.items[index] : NULL;
}

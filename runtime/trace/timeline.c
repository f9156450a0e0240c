/* Each stream's pending timings, and placing them on the host's clock. */
#include "runtime/trace/timeline.h"

#include "base/memory.h"
#include "runtime/device.h"

#include <stdio.h>

enum { MOST_PENDING = 8192, MESSAGE_BYTES = 2048 };

typedef struct kg_timeline {
  kgen_stream *stream;
  struct kg_timeline *next;
  kg_timing *oldest, *newest, *spare;
  int pending;
  kg_timing *latest;     /* That was read, */
  int64_t latest_end_ns; /* and where it was placed. */
} kg_timeline;

static kg_timeline *timelines;

void kg_timelines_forget(void) { timelines = NULL; }

static void make_spare(kg_timeline *line, kg_timing *timing) {
  if (!timing)
    return;
  timing->next = line->spare;
  line->spare = timing;
}

static kg_timing *pop(kg_timeline *line) {
  kg_timing *timing = line->oldest;
  line->oldest = timing->next;
  line->pending--;
  return timing;
}

static void abandon(kg_timeline *line) {
  while (line->oldest)
    make_spare(line, pop(line));
}

/* Negative if the driver cannot tell, as on a caller's OpenCL queue without profiling. */
static int64_t between(kgen_device *device, void *first, void *second) {
  double ms = 0;
  if (KG_CALL(device, event_elapsed, first, second, &ms) != KGEN_OK || ms > 1e12)
    return -1;
  return ms > 0 ? (int64_t)(ms * 1e6) : 0;
}

/* The device's clock gives only distances, so work is placed after the work before it. It began
 * after it was queued and has ended by now, which keeps the clocks from drifting apart. */
static void place(kg_timeline *line, kg_timing *timing) {
  kgen_device *device = line->stream->device;
  int64_t ns = between(device, timing->start, timing->end);
  if (ns < 0) {
    make_spare(line, timing);
    return;
  }
  int64_t gap = line->latest ? between(device, line->latest->end, timing->start) : -1;
  int64_t start = gap < 0 ? 0 : line->latest_end_ns + gap, last = kg_now_ns() - ns;
  start = start < last ? start : last;
  start = start > timing->queued_ns ? start : timing->queued_ns + 1;
  start = start > line->latest_end_ns ? start : line->latest_end_ns;
  kg_record_set_device_time(timing->serial, start, ns);
  make_spare(line, line->latest);
  line->latest = timing;
  line->latest_end_ns = start + ns;
}

/* Asking about the events of a stream that is being captured would spoil the capture on HIP. */
static void read_passed(kg_timeline *line) {
  if (line->oldest && kg_stream_is_capturing(line->stream))
    abandon(line);
  while (line->oldest) {
    bool reached = false;
    if (KG_CALL(line->stream->device, event_query, line->oldest->end, &reached) != KGEN_OK)
      abandon(line);
    if (!reached || !line->oldest)
      return;
    kg_timing *timing = pop(line);
    if (timing->arrives && kg_record_wants_content(timing->serial)) {
      uint64_t hash = 0;
      kg_content content = kg_examine(timing->arrives, timing->bytes, &hash);
      kg_record_set_content(timing->serial, content, hash);
    }
    place(line, timing);
  }
}

/* The wait may be the cleaning up after a failure, whose message a failed query must not replace.
 */
void kg_timelines_read(const kgen_device *device, bool has_failed) {
  if (!timelines)
    return;
  char message[MESSAGE_BYTES];
  kgen_location at = kgen_error_location();
  (void)snprintf(message, sizeof message, "%s", kgen_error_message());
  for (kg_timeline *line = timelines; line; line = line->next) {
    if (line->stream->device != device)
      continue;
    if (has_failed)
      abandon(line);
    read_passed(line);
  }
  kg_fail_at(KGEN_OK, at, "%s", message);
}

bool kg_timelines_owe(kgen_trace *trace) {
  for (kg_timeline *line = timelines; line; line = line->next) {
    read_passed(line);
    for (const kg_timing *timing = line->oldest; timing; timing = timing->next)
      if (kg_record_find(trace, timing->serial))
        return true;
  }
  return false;
}

bool kg_timelines_await(const void *host, size_t bytes) {
  for (const kg_timeline *line = timelines; line; line = line->next)
    for (const kg_timing *timing = line->oldest; timing; timing = timing->next)
      if (timing->arrives == host && timing->bytes == bytes)
        return true;
  return false;
}

static void destroy(kgen_device *device, kg_timing *timing) {
  if (timing->start)
    (void)KG_CALL(device, event_destroy, timing->start);
  if (timing->end)
    (void)KG_CALL(device, event_destroy, timing->end);
  kg_free(timing);
}

static kg_timing *create(kgen_device *device) {
  kg_timing *timing = kg_calloc(1, sizeof *timing);
  if (!timing || (KG_CALL(device, event_create, &timing->start) == KGEN_OK &&
                  KG_CALL(device, event_create, &timing->end) == KGEN_OK))
    return timing;
  destroy(device, timing);
  return NULL;
}

static kg_timeline *timeline_of(kgen_stream *stream) {
  if (stream->timeline)
    return stream->timeline;
  kg_timeline *line = kg_calloc(1, sizeof *line);
  if (line) {
    *line = (kg_timeline){stream, timelines};
    timelines = stream->timeline = line;
  }
  return line;
}

kg_timing *kg_timing_take(kgen_stream *stream) {
  kg_timeline *line =
      stream->device->generation == kg_fork_generation() ? timeline_of(stream) : NULL;
  if (!line)
    return NULL;
  if (!line->spare)
    read_passed(line);
  kg_timing *timing = line->spare;
  if (!timing)
    return line->pending < MOST_PENDING ? create(stream->device) : NULL;
  line->spare = timing->next;
  return timing;
}

void kg_timing_return(kgen_stream *stream, kg_timing *timing, bool is_recorded) {
  kg_timeline *line = stream->timeline;
  if (!is_recorded) {
    make_spare(line, timing);
    return;
  }
  timing->next = NULL;
  *(line->oldest ? &line->newest->next : &line->oldest) = timing;
  line->newest = timing;
  line->pending++;
}

void kg_trace_close_stream(kgen_stream *stream) {
  kg_timeline *line = stream->timeline;
  if (!line || stream->device->generation != kg_fork_generation())
    return;
  kg_trace_lock();
  kg_timeline **link = &timelines;
  while (*link != line)
    link = &(*link)->next;
  *link = line->next;
  kg_trace_unlock();
  abandon(line);
  make_spare(line, line->latest);
  for (kg_timing *timing = line->spare, *next = NULL; timing; timing = next) {
    next = timing->next;
    destroy(stream->device, timing);
  }
  kg_free(line);
}

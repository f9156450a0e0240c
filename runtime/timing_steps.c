/* The median time of each step of a program, from a trace of some runs. */
#include "base/arena.h"
#include "runtime/timing.h"

#include <stdbool.h>
#include <stdlib.h>

typedef struct reading {
  const kgen_trace *trace;
  size_t runs;
  kg_arena arena;
  KG_ARRAY(kgen_step_timing) steps;
} reading;

typedef struct sample {
  const kgen_trace_event *event;
} sample;

static int by_step(const void *a, const void *b) {
  return ((const sample *)a)->event->step - ((const sample *)b)->event->step;
}

static void read_steps(void *context) {
  reading *r = context;
  size_t count = 0, events = kgen_trace_event_count(r->trace);
  sample *samples = KG_NEW(&r->arena, sample, events);
  double *times = KG_NEW(&r->arena, double, events);
  for (size_t i = 0; i < events; i++) {
    const kgen_trace_event *event = kgen_trace_event_at(r->trace, i);
    bool is_work = event->kind == KGEN_TRACE_LAUNCH || event->kind == KGEN_TRACE_COPY;
    if (is_work && event->step >= 0 && event->device_ns >= 0)
      samples[count++].event = event;
  }
  qsort(samples, count, sizeof *samples, by_step);
  for (size_t next = 0; next < count;) {
    const kgen_trace_event *first = samples[next].event;
    size_t launches = 0;
    for (; next < count && samples[next].event->step == first->step; next++)
      times[launches++] = (double)samples[next].event->device_ns * 1e-6;
    kgen_step_timing step = {first->name,
                             first->kernel,
                             (double)launches / (double)r->runs,
                             kg_summarise_times(times, launches).median_ms,
                             first->bytes_read,
                             first->bytes_written,
                             first->flops,
                             first->dtype,
                             first->tf32};
    if (first->kind == KGEN_TRACE_COPY) { /* A loop's own has no figures. */
      step.kernel = -1;
      step.bytes_read = step.bytes_written = first->bytes;
    }
    KG_PUSH(&r->arena, r->steps, step);
  }
}

kgen_status kg_visit_steps(const kgen_trace *trace, size_t runs,
                           const kgen_timing_options *options) {
  reading r = {trace, runs};
  kgen_status status = kg_try(read_steps, &r);
  for (int i = 0; status == KGEN_OK && i < r.steps.count; i++)
    options->visit_step(options->context, &r.steps.items[i]);
  kg_arena_free(&r.arena);
  return status;
}

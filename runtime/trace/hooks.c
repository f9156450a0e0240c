/* Turning what a thread does into records. */
#include "runtime/frame.h"
#include "runtime/trace/timeline.h"

#include <math.h>
#include <string.h>

/* An activity that has begun. */
typedef struct begun {
  kg_activity activity;
  uint64_t serial;  /* 0 if no trace took it. */
  int64_t start_ns; /* Of the call itself, after the trace's own work. */
  kg_timing *timing;
} begun;

static _Thread_local struct {
  begun open[2]; /* A RUN and its step, or one of any kind. */
  int depth, left_out;
  uint64_t download;
  char label[KG_LABEL_BYTES];
} thread;

void kgen_trace_label(const char *label) {
  size_t size = 0;
  while (label && label[size] && size < KG_LABEL_BYTES - 1)
    size++;
  while (size && (label[size] & 0xC0) == 0x80) /* No character is cut in two. */
    size--;
  if (size)
    memcpy(thread.label, label, size);
  thread.label[size] = '\0';
}

static int number_of(kgen_stream *stream) {
  static int streams;
  if (!stream->trace_number)
    stream->trace_number = ++streams;
  return stream->trace_number;
}

static kgen_device *device_of(const kg_activity *a) {
  return a->stream ? a->stream->device : a->device;
}

static bool is_queued(kgen_trace_kind kind) {
  return kind >= KGEN_TRACE_UPLOAD && kind <= KGEN_TRACE_REPLAY;
}

/* A RUN takes its device time from its steps. */
static bool is_timed(kgen_trace_kind kind) { return is_queued(kind) && kind != KGEN_TRACE_RUN; }

static void describe_step(const kg_frame *frame, const kg_launch *step, kg_record *record) {
  const kgen_program *program = frame->program;
  kgen_trace_event *event = &record->event;
  event->step = (int)(step - program->variant->launches.items);
  event->bytes_read = kg_step_figure(step, KG_BYTES_READ, frame->sizes);
  event->bytes_written = kg_step_figure(step, KG_BYTES_WRITTEN, frame->sizes);
  event->flops = kg_step_figure(step, KG_FLOPS, frame->sizes);
  if (step->action != KG_DO_KERNEL)
    return;
  event->kernel = program->kernel_numbers[event->step];
  event->dtype = step->dtype;
  event->tf32 = step->tf32;
  record->work = frame->sizes[step->work];
  record->product = step->product;
}

/* A replay's steps are not timed, so the product gets a share of the whole by its work. */
static kg_slow_product worst_product(const kg_frame *frame) {
  const kg_variant *variant = frame->program->variant;
  kg_slow_product worst = {0};
  double total = 1, most = -1;
  for (int i = 0; i < variant->launches.count; i++) {
    const kg_launch *step = &variant->launches.items[i];
    double work = step->action == KG_DO_KERNEL ? fmax((double)frame->sizes[step->work], 0) : 0;
    total += work;
    if (step->product.obstacle && work > most) {
      most = work;
      worst = step->product;
    }
  }
  if (worst.percent > 0)
    worst.percent = (int)(worst.percent * most / total);
  return worst;
}

static void describe_run(const kg_activity *a, kg_record *record) {
  const kgen_program *program = a->frame->program;
  record->program = program;
  record->checking_ns = a->checked_since ? record->event.host_start_ns - a->checked_since : 0;
  record->waits = a->frame->waits;
  record->has_graphs = program->device->driver->graph_launch != NULL;
  if (a->kind == KGEN_TRACE_REPLAY)
    record->product = worst_product(a->frame);
}

static kg_record describe(const kg_activity *a, int64_t start_ns) {
  const kgen_device *device = device_of(a);
  kg_record record = {{.kind = a->kind,
                       .name = a->name,
                       .label = thread.label,
                       .device = device ? device->hardware->name : "",
                       .thread = kg_thread_number(),
                       .stream = a->stream ? number_of(a->stream) : -1,
                       .host_start_ns = start_ns,
                       .device_start_ns = -1,
                       .device_ns = -1,
                       .bytes = (int64_t)a->bytes,
                       .step = -1,
                       .kernel = -1},
                      .caller = a->caller,
                      .host = a->host,
                      .pinned = a->pinned,
                      .awaited = a->awaited};
  if (a->step)
    describe_step(a->frame, a->step, &record);
  else if (a->frame)
    describe_run(a, &record);
  return record;
}

static bool is_left_out(void) {
  return thread.left_out || thread.depth == 2 ||
         (thread.depth == 1 && thread.open[0].activity.kind != KGEN_TRACE_RUN);
}

/* A RUN that no trace took has a serial that none will find. */
static uint64_t enclosing_run(void) {
  if (!thread.depth)
    return 0;
  return thread.open[0].serial ? thread.open[0].serial : UINT64_MAX;
}

static void examine(uint64_t serial, const void *host, size_t bytes) {
  kg_trace_lock();
  bool is_wanted = kg_record_wants_content(serial);
  kg_trace_unlock();
  if (!is_wanted)
    return;
  uint64_t hash = 0;
  kg_content content = kg_examine(host, bytes, &hash);
  kg_trace_lock();
  kg_record_set_content(serial, content, hash);
  kg_trace_unlock();
}

static bool mark(kgen_stream *stream, void *event) {
  return KG_CALL(stream->device, event_record, event, stream->handle) == KGEN_OK;
}

static void give_back(begun *b, bool is_recorded) {
  kg_timing_return(b->activity.stream, b->timing, is_recorded);
  b->timing = NULL;
}

void kg_trace_begin(const kg_activity *activity) {
  if (is_left_out()) {
    thread.left_out++;
    return;
  }
  int64_t now = kg_now_ns();
  kgen_stream *stream = activity->stream;
  bool captured = is_queued(activity->kind) && kg_stream_is_capturing(stream);
  bool uploads = activity->kind == KGEN_TRACE_UPLOAD && activity->host && !captured;
  begun b = {*activity};
  kg_trace_lock();
  kg_record record = describe(activity, now);
  record.event.captured = captured;
  b.serial = kg_record_add(&record, enclosing_run());
  if (b.serial && is_timed(activity->kind) && !captured && !stream->device->driver->is_host)
    b.timing = kg_timing_take(stream);
  bool relays = uploads && activity->pinned && kg_timelines_await(activity->host, activity->bytes);
  if (relays)
    kg_record_set_content(b.serial, KG_CONTENT_RELAYED, 0);
  kg_trace_unlock();

  if (uploads && !relays)
    examine(b.serial, activity->host, activity->bytes);
  if (b.timing && !mark(stream, b.timing->start)) {
    kg_trace_lock();
    give_back(&b, false);
    kg_trace_unlock();
  }
  b.start_ns = kg_now_ns();
  thread.open[thread.depth++] = b;
}

static void finish(begun *b, kgen_status status) {
  int64_t ns = kg_now_ns() - b->start_ns;
  const kg_activity *a = &b->activity;
  bool succeeded = status == KGEN_OK, is_host = device_of(a)->driver->is_host;
  bool arrives = a->kind == KGEN_TRACE_DOWNLOAD && a->pinned;
  bool is_marked = b->timing && succeeded && mark(a->stream, b->timing->end);
  kg_trace_lock();
  KG_EACH_COPY (b->serial) {
    record->event.status = status;
    record->event.host_start_ns = b->start_ns - trace->start_ns;
    record->event.host_ns = ns;
  }
  if (b->timing) {
    b->timing->serial = b->serial;
    b->timing->queued_ns = b->start_ns;
    b->timing->arrives = arrives ? a->host : NULL;
    b->timing->bytes = a->bytes;
    give_back(b, is_marked);
  } else if (is_host && succeeded && is_timed(a->kind)) {
    kg_record_set_device_time(b->serial, b->start_ns, ns);
  }
  if (a->kind == KGEN_TRACE_WAIT)
    kg_timelines_read(device_of(a), !succeeded);
  kg_trace_unlock();
  if (a->kind == KGEN_TRACE_DOWNLOAD)
    thread.download = b->serial;
  if (arrives && is_host && succeeded)
    examine(b->serial, a->host, a->bytes);
}

kgen_status kg_trace_end(kgen_status status) {
  if (thread.left_out)
    thread.left_out--;
  else
    finish(&thread.open[--thread.depth], status);
  return status;
}

int64_t kg_trace_now(void) {
  kg_trace_lock(); /* The first one starts the environment's trace. */
  kg_trace_unlock();
  return kg_now_ns();
}

void kg_trace_past(int64_t began, const kg_activity *activity) {
  if (is_left_out())
    return;
  int64_t ns = kg_now_ns() - began;
  kg_trace_lock();
  kg_record record = describe(activity, began);
  record.event.host_ns = ns;
  kg_record_add(&record, enclosing_run());
  kg_trace_unlock();
}

void kg_trace_arrived(const void *host, size_t bytes) {
  examine(thread.download, host, bytes);
  thread.download = 0;
}

kg_moment kg_trace_moment(kgen_stream *stream) {
  kg_trace_lock();
  kg_moment moment = {kg_next_serial(), number_of(stream)};
  kg_trace_unlock();
  return moment;
}

void kg_trace_notice(kgen_device *device) {
  kg_trace_lock();
  kg_timelines_read(device, false);
  kg_trace_unlock();
}

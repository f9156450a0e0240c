/* Streams and events. */
#include "base/api.h"
#include "base/memory.h"
#include "runtime/device.h"
#include "runtime/trace/hooks.h"

struct kgen_event {
  kgen_device *device;
  void *handle;
  bool recorded;
  kg_moment moment;
};

static bool is_devices_own(const kgen_stream *stream) { return stream == &stream->device->stream; }

kgen_stream *kgen_device_stream(kgen_device *device) { return device ? &device->stream : NULL; }

void *kgen_stream_native(const kgen_stream *stream) { return stream ? stream->native : NULL; }

kgen_status kg_stream_resolve(kgen_device *device, kgen_stream **stream) {
  if (!*stream)
    *stream = &device->stream;
  if ((*stream)->device != device)
    return kg_fail(KGEN_ERROR_INVALID, "the stream belongs to another device handle");
  return KGEN_OK;
}

kgen_status kg_stream_open(kgen_stream *stream) {
  if (stream->device->driver->is_host)
    return KGEN_OK;
  return KG_CALL(stream->device, stream_open, stream->wrapped, &stream->native, &stream->handle);
}

void kg_stream_close(kgen_stream *stream) {
  if (stream->device->driver->is_host)
    return;
  kgen_stream_synchronize(stream);
  kg_trace_close_stream(stream);
  kg_uploader_close(stream);
  (void)KG_CALL(stream->device, stream_close, stream->handle, stream->wrapped);
}

static kgen_status add_stream(kgen_device *device, bool wrapped, void *native, kgen_stream **out) {
  kgen_stream *stream = kg_calloc(1, sizeof *stream);
  if (!stream)
    return KGEN_ERROR_OUT_OF_MEMORY;
  stream->device = device;
  stream->wrapped = wrapped;
  stream->native = native;
  stream->references = 1;
  kgen_status status = kg_stream_open(stream);
  if (status != KGEN_OK) {
    kg_free(stream);
    return status;
  }
  kg_device_retain(device);
  kg_lock(&device->slow_lock);
  stream->next = device->stream.next;
  device->stream.next = stream;
  kg_unlock(&device->slow_lock);
  *out = stream;
  return KGEN_OK;
}

kgen_status kgen_stream_create(kgen_device *device, kgen_stream **stream) {
  KG_REQUIRE_OUTPUT(stream);
  KG_REQUIRE(device);
  return add_stream(device, false, NULL, stream);
}

kgen_status kgen_stream_wrap(kgen_device *device, void *native, kgen_stream **stream) {
  KG_REQUIRE_OUTPUT(stream);
  KG_REQUIRE(device);
  return add_stream(device, true, native, stream);
}

void kg_stream_retain(kgen_stream *stream) {
  if (is_devices_own(stream))
    kg_device_retain(stream->device);
  else
    stream->references++;
}

static void remove_stream(kgen_stream *stream) {
  kgen_device *device = stream->device;
  /* Waiting first keeps the lock short, and other threads' allocations going. */
  kgen_stream_synchronize(stream);
  kg_lock(&device->slow_lock);
  kgen_stream *before = &device->stream;
  while (before->next != stream)
    before = before->next;
  before->next = stream->next;
  kg_allocator_adopt(stream);
  kg_unlock(&device->slow_lock);
  kg_stream_close(stream);
  kg_free(stream);
}

void kg_stream_drop(kgen_stream *stream) {
  kgen_device *device = stream->device;
  if (!is_devices_own(stream)) {
    if (--stream->references > 0)
      return;
    remove_stream(stream);
  }
  kgen_device_release(device);
}

void kgen_stream_release(kgen_stream *stream) {
  if (stream && !is_devices_own(stream))
    kg_stream_drop(stream);
}

static kgen_status wait_for_stream(kgen_stream *stream) {
  if (stream->device->driver->is_host)
    return KGEN_OK;
  return KG_CALL(stream->device, stream_synchronize, stream->handle);
}

kgen_status kgen_stream_synchronize(kgen_stream *stream) {
  KG_REQUIRE(stream);
  return KG_TRACED(wait_for_stream(stream), KGEN_TRACE_WAIT, "stream", stream,
                   .caller = KG_CALLER());
}

bool kg_stream_is_capturing(kgen_stream *stream) {
  bool capturing = false;
  return stream->device->driver->is_capturing &&
         KG_CALL(stream->device, is_capturing, stream->handle, &capturing) == KGEN_OK && capturing;
}

kgen_status kgen_event_create(kgen_device *device, kgen_event **event) {
  KG_REQUIRE_OUTPUT(event);
  KG_REQUIRE(device);
  kgen_event *made = kg_calloc(1, sizeof *made);
  kgen_status status =
      made ? KG_CALL(device, event_create, &made->handle) : KGEN_ERROR_OUT_OF_MEMORY;
  if (status != KGEN_OK) {
    kg_free(made);
    return status;
  }
  kg_device_retain(device);
  made->device = device;
  *event = made;
  return KGEN_OK;
}

void kgen_event_release(kgen_event *event) {
  if (!event)
    return;
  (void)KG_CALL(event->device, event_destroy, event->handle);
  kgen_device_release(event->device);
  kg_free(event);
}

kgen_status kgen_event_record(kgen_event *event, kgen_stream *stream) {
  KG_REQUIRE(event);
  KG_RETURN_IF_FAILED(kg_stream_resolve(event->device, &stream));
  KG_RETURN_IF_FAILED(KG_CALL(event->device, event_record, event->handle, stream->handle));
  event->recorded = true;
  event->moment = kg_tracing() ? kg_trace_moment(stream) : (kg_moment){0};
  return KGEN_OK;
}

static bool may_be_pending(const kgen_event *event) {
  return event->recorded && !event->device->driver->is_host;
}

kgen_status kgen_stream_wait(kgen_stream *stream, kgen_event *event) {
  KG_REQUIRE(event);
  if (!stream)
    stream = &event->device->stream;
  /* Drivers cannot wait for each other's events, so between devices the host does. */
  if (stream->device != event->device)
    return kgen_event_synchronize(event);
  return may_be_pending(event) ? KG_CALL(event->device, stream_wait, stream->handle, event->handle)
                               : KGEN_OK;
}

static kgen_status wait_for_event(kgen_event *event) {
  return may_be_pending(event) ? KG_CALL(event->device, event_synchronize, event->handle) : KGEN_OK;
}

kgen_status kgen_event_synchronize(kgen_event *event) {
  KG_REQUIRE(event);
  return KG_TRACED(wait_for_event(event), KGEN_TRACE_WAIT, "event", .device = event->device,
                   .awaited = event->moment, .caller = KG_CALLER());
}

kgen_status kgen_event_query(kgen_event *event, int *reached) {
  KG_REQUIRE(event);
  KG_REQUIRE(reached);
  bool done = true;
  if (may_be_pending(event))
    KG_RETURN_IF_FAILED(KG_CALL(event->device, event_query, event->handle, &done));
  if (done && kg_tracing())
    kg_trace_notice(event->device);
  *reached = done;
  return KGEN_OK;
}

kgen_status kgen_event_elapsed_ms(kgen_event *start, kgen_event *end, double *ms) {
  KG_REQUIRE(start);
  KG_REQUIRE(end);
  KG_REQUIRE(ms);
  if (start->device != end->device || !start->recorded || !end->recorded)
    return kg_fail(KGEN_ERROR_INVALID, "timing needs two events recorded on one device");
  KG_RETURN_IF_FAILED(kgen_event_synchronize(start));
  KG_RETURN_IF_FAILED(kgen_event_synchronize(end));
  return KG_CALL(start->device, event_elapsed, start->handle, end->handle, ms);
}

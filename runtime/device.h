/* An open device and its streams, as the rest of the runtime sees them. */
#ifndef KG_RUNTIME_DEVICE_H
#define KG_RUNTIME_DEVICE_H

#include "base/os.h"
#include "kgen/stream.h"
#include "runtime/allocator.h"
#include "runtime/driver.h"
#include "runtime/embedded.h"
#include "runtime/upload.h"

struct kgen_stream {
  kgen_device *device;
  void *handle, *native;
  bool wrapped;
  atomic_int references; /* The device's own stream counts them on the device instead. */
  kgen_stream *next;
  kg_pool pool; /* Blocks that were freed with work perhaps pending here. */
  kg_uploader uploader;
  /* These two are the trace's. */
  struct kg_timeline *timeline;
  int trace_number;
};

struct kgen_device {
  const kg_driver *driver;
  const kg_hardware *hardware;
  void *context, *native_context;
  unsigned generation;
  atomic_int references;
  kgen_device *next;
  kg_allocator allocator;
  kg_embedded embedded;
  /* Held over whatever waits for the streams or changes their list, and over the driver's
   * allocations. Taken before the allocator's lock. */
  kg_mutex slow_lock;
  kgen_stream stream; /* Its own, and the head of the list. */
};

/* Calls the driver with the device's context current. Every call on an open device goes this way.
 */
#define KG_CALL(device, function, ...)                                                             \
  (kg_device_enter(device)                                                                         \
       ? kg_device_leave(device, (device)->driver->function((device)->context, __VA_ARGS__))       \
       : KGEN_ERROR_UNAVAILABLE)

bool kg_device_enter(kgen_device *device);
kgen_status kg_device_leave(kgen_device *device, kgen_status status);

/* For steps that go on after one fails: the status whose message this thread now holds. */
static inline kgen_status kg_latest_failure(kgen_status earlier, kgen_status later) {
  return later != KGEN_OK ? later : earlier;
}

void kg_device_retain(kgen_device *device);

/* Waits for all the device's streams, apart from any being captured. */
kgen_status kg_device_synchronize(kgen_device *device);

/* The same for every open device. */
void kg_devices_synchronize(void);

/* Replaces null with the device's own stream, and refuses another device's. */
kgen_status kg_stream_resolve(kgen_device *device, kgen_stream **stream);

/* Opens and closes the driver's side of a stream whose `device`, `wrapped` and `native` are set. */
kgen_status kg_stream_open(kgen_stream *stream);
void kg_stream_close(kgen_stream *stream);

/* A reference to a stream also keeps its device alive. */
void kg_stream_retain(kgen_stream *stream);
void kg_stream_drop(kgen_stream *stream);

bool kg_stream_is_capturing(kgen_stream *stream);

#endif

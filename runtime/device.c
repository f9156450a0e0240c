/* Opening and closing devices. */
#include "runtime/device.h"

#include "base/api.h"
#include "base/memory.h"
#include "runtime/registry.h"
#include "runtime/trace/hooks.h"

static kg_mutex open_lock;
static kgen_device *open_devices;

static bool belongs_to_parent(const kgen_device *device) {
  return !device->driver->is_host && device->generation != kg_fork_generation();
}

bool kg_device_enter(kgen_device *device) {
  const kg_driver *driver = device->driver;
  if (belongs_to_parent(device)) {
    kg_fail_forked(driver);
    return false;
  }
  return !driver->enter || driver->enter(device->context) == KGEN_OK;
}

kgen_status kg_device_leave(kgen_device *device, kgen_status status) {
  if (device->driver->leave)
    device->driver->leave(device->context);
  return status;
}

/* The other drivers ignore the options, so that one set of them serves whichever device is found.
 */
static kgen_status choose_threads(kgen_device *device, const kgen_device_options *options) {
  return device->driver->choose_threads ? device->driver->choose_threads(device->context, options)
                                        : KGEN_OK;
}

static kgen_status start(kgen_device *device, const char *name, const kgen_device_options *given) {
  kgen_device_options options;
  KG_RETURN_IF_FAILED(kg_read_options(given, &options, sizeof options));
  KG_RETURN_IF_FAILED(kg_registry_find(name, &device->driver, &device->hardware));
  device->generation = kg_fork_generation();
  device->references = 1;
  device->allocator.limit = options.memory_limit;
  device->native_context = options.native_context;
  device->stream.device = device;
  KG_RETURN_IF_FAILED(
      device->driver->open(device->hardware, &device->native_context, &device->context));
  kgen_status status = choose_threads(device, &options);
  if (status == KGEN_OK)
    status = kg_stream_open(&device->stream);
  if (status != KGEN_OK)
    device->driver->close(device->context);
  return status;
}

kgen_status kgen_device_open(const char *name, const kgen_device_options *options,
                             kgen_device **device) {
  KG_REQUIRE_OUTPUT(device);
  kgen_device *opened = kg_calloc(1, sizeof *opened);
  kgen_status status = opened ? start(opened, name, options) : KGEN_ERROR_OUT_OF_MEMORY;
  if (status != KGEN_OK) {
    kg_free(opened);
    return status;
  }
  kg_lock(&open_lock);
  opened->next = open_devices;
  open_devices = opened;
  kg_unlock(&open_lock);
  *device = opened;
  return KGEN_OK;
}

void kg_device_retain(kgen_device *device) { device->references++; }

void kgen_device_release(kgen_device *device) {
  if (!device || --device->references > 0 || !kg_embedded_unload(device))
    return;
  kg_lock(&open_lock);
  kgen_device **link = &open_devices;
  while (*link != device)
    link = &(*link)->next;
  *link = device->next;
  kg_unlock(&open_lock);

  kg_allocator_empty(device);
  kg_stream_close(&device->stream);
  if (!belongs_to_parent(device))
    device->driver->close(device->context);
  kg_free(device);
}

static kgen_status wait_for_streams(kgen_device *device) {
  kgen_status status = KGEN_OK;
  kg_lock(&device->slow_lock);
  for (kgen_stream *stream = &device->stream; stream; stream = stream->next)
    if (!kg_stream_is_capturing(stream))
      status = kg_latest_failure(status, kgen_stream_synchronize(stream));
  kg_unlock(&device->slow_lock);
  return status;
}

kgen_status kg_device_synchronize(kgen_device *device) {
  return KG_TRACED(wait_for_streams(device), KGEN_TRACE_WAIT, "device", .device = device);
}

void kg_devices_synchronize(void) {
  kg_lock(&open_lock);
  for (kgen_device *device = open_devices; device; device = device->next)
    if (!belongs_to_parent(device))
      (void)kg_device_synchronize(device);
  kg_unlock(&open_lock);
}

kgen_status kgen_empty_cache(kgen_device *device) {
  if (device)
    return kg_allocator_empty(device);
  kgen_status status = KGEN_OK;
  kg_lock(&open_lock);
  for (device = open_devices; device; device = device->next)
    if (!belongs_to_parent(device))
      status = kg_latest_failure(status, kg_allocator_empty(device));
  kg_unlock(&open_lock);
  return status;
}

const kgen_device_info *kgen_device_get_info(const kgen_device *device) {
  return device ? &device->hardware->info : NULL;
}

int kgen_device_supports(const kgen_device *device, kgen_dtype dtype) {
  return device && kgen_dtype_name(dtype) && !(dtype == KGEN_F64 && device->hardware->lacks_f64);
}

const char *kgen_device_target(const kgen_device *device) {
  return device ? device->hardware->info.target : NULL;
}

void *kgen_device_native_context(const kgen_device *device) {
  return device ? device->native_context : NULL;
}

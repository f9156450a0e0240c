/* Buffers, and checked copies and fills on them. */
#include "base/api.h"
#include "base/memory.h"
#include "runtime/device.h"
#include "runtime/trace/hooks.h"

#include <string.h>

struct kgen_buffer {
  kgen_stream *stream; /* That it was allocated on. */
  char *address;
  size_t size;
  kg_block *block;      /* Null when it is pinned or the caller's. */
  kg_allocation pinned; /* Its address is null unless the buffer is pinned. */
};

static kgen_status make_buffer(kgen_stream *stream, size_t size, kgen_buffer **buffer) {
  *buffer = kg_malloc(sizeof **buffer);
  if (!*buffer)
    return KGEN_ERROR_OUT_OF_MEMORY;
  **buffer = (kgen_buffer){.stream = stream, .size = size};
  kg_stream_retain(stream);
  return KGEN_OK;
}

static kgen_status discard(kgen_buffer **buffer, kgen_status status) {
  kgen_buffer_release(*buffer);
  *buffer = NULL;
  return status;
}

kgen_status kgen_buffer_allocate(kgen_device *device, kgen_stream *stream, size_t bytes,
                                 kgen_buffer **buffer) {
  KG_REQUIRE_OUTPUT(buffer);
  KG_REQUIRE(device);
  KG_RETURN_IF_FAILED(kg_stream_resolve(device, &stream));
  KG_RETURN_IF_FAILED(make_buffer(stream, bytes, buffer));
  kgen_status status = kg_block_take(device, stream, bytes ? bytes : 1, &(*buffer)->block);
  if (status != KGEN_OK)
    return discard(buffer, status);
  (*buffer)->address = (*buffer)->block->memory.address;
  return KGEN_OK;
}

kgen_status kgen_buffer_allocate_pinned(kgen_device *device, size_t bytes, kgen_buffer **buffer) {
  KG_REQUIRE_OUTPUT(buffer);
  KG_REQUIRE(device);
  KG_RETURN_IF_FAILED(make_buffer(&device->stream, bytes, buffer));
  kg_allocation memory = {.bytes = bytes ? bytes : 1, .pinned = true};
  int64_t began = kg_trace_clock();
  kgen_status status = KG_CALL(device, allocate, &memory);
  if (status == KGEN_ERROR_OUT_OF_MEMORY) {
    /* The CPU's cache, and an integrated GPU's, hold the same memory. */
    kgen_empty_cache(NULL);
    status = KG_CALL(device, allocate, &memory);
  }
  if (status != KGEN_OK)
    return discard(buffer, status);
  if (began)
    kg_trace_past(began, &(kg_activity){KGEN_TRACE_ALLOCATE, "pinned", .device = device, bytes});
  (*buffer)->address = memory.address;
  (*buffer)->pinned = memory;
  return KGEN_OK;
}

kgen_status kgen_buffer_wrap(kgen_device *device, void *address, size_t bytes,
                             kgen_buffer **buffer) {
  KG_REQUIRE_OUTPUT(buffer);
  KG_REQUIRE(device);
  if (bytes)
    KG_REQUIRE(address);
  KG_RETURN_IF_FAILED(make_buffer(&device->stream, bytes, buffer));
  (*buffer)->address = address;
  return KGEN_OK;
}

void kgen_buffer_release(kgen_buffer *buffer) {
  if (!buffer)
    return;
  kgen_device *device = buffer->stream->device;
  if (buffer->pinned.address) {
    kg_device_synchronize(device);
    (void)KG_CALL(device, free, &buffer->pinned);
  }
  kg_blocks_return(device, buffer->stream, buffer->block);
  kg_stream_drop(buffer->stream);
  kg_free(buffer);
}

size_t kgen_buffer_size(const kgen_buffer *buffer) { return buffer ? buffer->size : 0; }

void *kgen_buffer_address(const kgen_buffer *buffer) { return buffer ? buffer->address : NULL; }

void *kgen_buffer_host_address(const kgen_buffer *buffer) {
  bool on_host = buffer && (buffer->pinned.address || buffer->stream->device->driver->is_host);
  return on_host ? buffer->address : NULL;
}

static kgen_status check_range(kgen_stream **stream, const kgen_buffer *buffer, size_t offset,
                               size_t bytes) {
  if (!buffer)
    return kg_fail(KGEN_ERROR_INVALID, "a buffer is null");
  if (offset > buffer->size || bytes > buffer->size - offset)
    return kg_fail(KGEN_ERROR_INVALID, "%zu bytes at offset %zu do not fit a buffer of %zu bytes",
                   bytes, offset, buffer->size);
  return kg_stream_resolve(buffer->stream->device, stream);
}

kgen_status kgen_buffer_write(kgen_stream *stream, kgen_buffer *buffer, size_t offset,
                              const void *source, size_t bytes) {
  KG_RETURN_IF_FAILED(check_range(&stream, buffer, offset, bytes));
  if (!bytes)
    return KGEN_OK;
  KG_REQUIRE(source);
  return KG_TRACED(kg_upload(stream, buffer->address + offset, source, bytes), KGEN_TRACE_UPLOAD,
                   "write", stream, .bytes = bytes, .host = source, .caller = KG_CALLER());
}

kgen_status kgen_buffer_read(kgen_stream *stream, const kgen_buffer *buffer, size_t offset,
                             void *destination, size_t bytes) {
  KG_RETURN_IF_FAILED(check_range(&stream, buffer, offset, bytes));
  if (!bytes)
    return kgen_stream_synchronize(stream);
  KG_REQUIRE(destination);
  KG_RETURN_IF_FAILED(kg_download(stream, destination, buffer->address + offset, bytes));
  if (kg_tracing())
    kg_trace_arrived(destination, bytes);
  return KGEN_OK;
}

/* To a trace, a copy with one pinned side is a transfer. */
static kg_activity describe_copy(const kgen_buffer *to, const char *target, const kgen_buffer *from,
                                 const char *source) {
  if (!to->pinned.address == !from->pinned.address)
    return (kg_activity){KGEN_TRACE_COPY, "copy"};
  return to->pinned.address ? (kg_activity){KGEN_TRACE_DOWNLOAD, "pinned", .host = target, true}
                            : (kg_activity){KGEN_TRACE_UPLOAD, "pinned", .host = source, true};
}

kgen_status kgen_buffer_copy(kgen_stream *stream, kgen_buffer *to, size_t to_offset,
                             const kgen_buffer *from, size_t from_offset, size_t bytes) {
  KG_RETURN_IF_FAILED(check_range(&stream, to, to_offset, bytes));
  KG_RETURN_IF_FAILED(check_range(&stream, from, from_offset, bytes));
  if (!bytes)
    return KGEN_OK;
  char *target = to->address + to_offset;
  const char *source = from->address + from_offset;
  if ((uintptr_t)target - (uintptr_t)source < bytes ||
      (uintptr_t)source - (uintptr_t)target < bytes)
    return kg_fail(KGEN_ERROR_INVALID, "the ranges of a copy overlap");
  kg_activity is = describe_copy(to, target, from, source);
  return KG_TRACED(KG_CALL(stream->device, copy, stream->handle, target, source, bytes), is.kind,
                   is.name, stream, .bytes = bytes, is.host, is.pinned, .caller = KG_CALLER());
}

kgen_status kgen_buffer_fill(kgen_stream *stream, kgen_buffer *buffer, size_t offset, size_t bytes,
                             const void *pattern, size_t pattern_bytes) {
  KG_RETURN_IF_FAILED(check_range(&stream, buffer, offset, bytes));
  KG_REQUIRE(pattern);
  if (pattern_bytes != 1 && pattern_bytes != 2 && pattern_bytes != 4)
    return kg_fail(KGEN_ERROR_INVALID, "a pattern has 1, 2 or 4 bytes, not %zu", pattern_bytes);
  if (((uintptr_t)buffer->address + offset) % pattern_bytes || bytes % pattern_bytes)
    return kg_fail(KGEN_ERROR_INVALID, "the range of a fill is not aligned to its %zu-byte pattern",
                   pattern_bytes);
  if (!bytes)
    return KGEN_OK;
  uint32_t word = 0;
  for (size_t at = 0; at < sizeof word; at += pattern_bytes)
    memcpy((char *)&word + at, pattern, pattern_bytes);
  if (buffer->pinned.address) {
    KG_RETURN_IF_FAILED(kgen_stream_synchronize(stream));
    return kg_cpu_driver.fill(NULL, NULL, buffer->address + offset, bytes, word, pattern_bytes);
  }
  return KG_TRACED(KG_CALL(stream->device, fill, stream->handle, buffer->address + offset, bytes,
                           word, pattern_bytes),
                   KGEN_TRACE_FILL, "fill", stream, .bytes = bytes);
}

/* Moving bytes between the caller's ordinary memory and a device. */
#include "runtime/upload.h"

#include "runtime/device.h"
#include "runtime/trace/hooks.h"

#include <string.h>

static const size_t half_bytes = 1 << 20;

static kgen_status prepare(kgen_device *device, kg_uploader *uploader) {
  for (int half = 0; half < 2; half++)
    if (!uploader->emptied[half])
      KG_RETURN_IF_FAILED(KG_CALL(device, event_create, &uploader->emptied[half]));
  if (uploader->pinned.address)
    return KGEN_OK;
  uploader->pinned = (kg_allocation){.bytes = 2 * half_bytes, .pinned = true};
  return KG_CALL(device, allocate, &uploader->pinned);
}

static kgen_status change_half(kgen_stream *stream, kg_uploader *uploader) {
  int full = uploader->half, other = 1 - full;
  KG_RETURN_IF_FAILED(
      KG_CALL(stream->device, event_record, uploader->emptied[full], stream->handle));
  uploader->in_flight[full] = true;
  if (uploader->in_flight[other])
    KG_RETURN_IF_FAILED(KG_CALL(stream->device, event_synchronize, uploader->emptied[other]));
  uploader->half = other;
  uploader->filled = 0;
  return KGEN_OK;
}

static kgen_status upload_in_pieces(kgen_stream *stream, char *to, const char *from, size_t bytes) {
  kg_uploader *uploader = &stream->uploader;
  KG_RETURN_IF_FAILED(prepare(stream->device, uploader));
  for (size_t done = 0, piece = 0; done < bytes; done += piece) {
    piece = bytes - done < half_bytes ? bytes - done : half_bytes;
    if (uploader->filled + piece > half_bytes)
      KG_RETURN_IF_FAILED(change_half(stream, uploader));
    char *slot = uploader->pinned.address + (size_t)uploader->half * half_bytes + uploader->filled;
    memcpy(slot, from + done, piece);
    KG_RETURN_IF_FAILED(KG_CALL(stream->device, copy, stream->handle, to + done, slot, piece));
    uploader->filled += (piece + 63) / 64 * 64;
  }
  return KGEN_OK;
}

kgen_status kg_upload(kgen_stream *stream, void *to, const void *from, size_t bytes) {
  if (stream->device->driver->is_host)
    return KG_CALL(stream->device, copy, stream->handle, to, from, bytes);
  if (kg_stream_is_capturing(stream))
    return kg_fail(KGEN_ERROR_INVALID,
                   "a write cannot be captured into a graph; copy from a pinned buffer instead");
  kg_lock(&stream->uploader.lock);
  kgen_status status = upload_in_pieces(stream, to, from, bytes);
  kg_unlock(&stream->uploader.lock);
  return status;
}

kgen_status kg_download(kgen_stream *stream, void *to, const void *from, size_t bytes) {
  KG_RETURN_IF_FAILED(KG_TRACED(KG_CALL(stream->device, copy, stream->handle, to, from, bytes),
                                KGEN_TRACE_DOWNLOAD, "read", stream, .bytes = bytes));
  return kgen_stream_synchronize(stream);
}

void kg_uploader_close(kgen_stream *stream) {
  kg_uploader *uploader = &stream->uploader;
  for (int half = 0; half < 2; half++)
    if (uploader->emptied[half])
      (void)KG_CALL(stream->device, event_destroy, uploader->emptied[half]);
  if (uploader->pinned.address)
    (void)KG_CALL(stream->device, free, &uploader->pinned);
}

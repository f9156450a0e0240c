/* Gathering and scattering strided views. */
#include "runtime/view.h"

#include "base/memory.h"
#include "runtime/device.h"
#include "runtime/shapes.h"
#include "runtime/trace/hooks.h"

#include <string.h>

/* Queuing a copy costs about as much as moving this many bytes to the host. */
enum { COPY_WORTH_BYTES = 16 << 10, FEW_RUNS = 16 };

bool kg_view_make(const kgen_tensor *tensor, size_t bytes, kg_view *view) {
  view->data = tensor->data;
  view->bytes = view->run_bytes = bytes;
  view->rank = 0;
  int64_t below = 0, above = 0;
  if (tensor->strides) {
    int64_t element = (int64_t)kgen_dtype_size(tensor->dtype), run = element;
    /* The view's axes are innermost first. */
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
      int64_t size = tensor->shape[axis], stride = kg_size_multiply(tensor->strides[axis], element);
      if (size == 1 || (view->rank == 0 && stride == run)) {
        run *= size;
        continue;
      }
      view->shape[view->rank] = size;
      view->strides[view->rank++] = stride;
      int64_t *side = stride < 0 ? &below : &above;
      *side = kg_size_add(*side, kg_size_multiply(stride, size - 1));
    }
    view->run_bytes = (size_t)run;
  }
  above = kg_size_add(above, (int64_t)view->run_bytes);
  uintptr_t start = (uintptr_t)view->data;
  view->begin = start + (uintptr_t)below;
  view->end = start + (uintptr_t)above;
  return below != KG_NO_SIZE && above != KG_NO_SIZE && view->begin <= start && view->end > start;
}

bool kg_view_repeats(const kg_view *view) {
  for (int axis = 0; axis < view->rank; axis++)
    if (view->strides[axis] == 0)
      return true;
  return false;
}

/* Steps `position` to the next run in row-major order, and returns how far away that is. */
static int64_t advance(const kg_view *view, int64_t *position) {
  int64_t distance = 0;
  for (int axis = 0; axis < view->rank; axis++) {
    if (++position[axis] < view->shape[axis])
      return distance + view->strides[axis];
    position[axis] = 0;
    distance -= view->strides[axis] * (view->shape[axis] - 1);
  }
  return distance;
}

/* Copies each run of a view that starts at `data`: on the stream, or in host memory without one. */
static kgen_status copy_runs(kgen_stream *stream, const kg_view *view, char *data, char *dense,
                             bool gather) {
  int64_t position[KGEN_MAX_RANK] = {0};
  for (const char *end = dense + view->bytes; dense < end; dense += view->run_bytes) {
    char *to = gather ? dense : data;
    const char *from = gather ? data : dense;
    if (stream)
      KG_RETURN_IF_FAILED(KG_CALL(stream->device, copy, stream->handle, to, from, view->run_bytes));
    else
      memcpy(to, from, view->run_bytes);
    data += advance(view, position);
  }
  return KGEN_OK;
}

/* `room` holds the view's span and then its dense twin. A scatter writes the gaps back unchanged.
 */
static kgen_status copy_through(char *room, kgen_stream *stream, const kg_view *view, char *dense,
                                bool gather) {
  size_t span = view->end - view->begin, before = (uintptr_t)view->data - view->begin;
  KG_RETURN_IF_FAILED(kg_download(stream, room, view->data - before, span));
  if (!gather)
    KG_RETURN_IF_FAILED(kg_download(stream, room + span, dense, view->bytes));
  copy_runs(NULL, view, room + before, room + span, gather);
  return gather ? kg_upload(stream, dense, room + span, view->bytes)
                : kg_upload(stream, view->data - before, room, span);
}

static kgen_status copy_view(kgen_stream *stream, const kg_view *view, char *dense, bool gather) {
  if (stream->device->driver->is_host)
    return copy_runs(NULL, view, view->data, dense, gather);
  size_t runs = view->bytes / view->run_bytes, span = view->end - view->begin;
  if (runs <= FEW_RUNS || runs <= span / COPY_WORTH_BYTES || kg_stream_is_capturing(stream))
    return copy_runs(stream, view, view->data, dense, gather);
  char *room = kg_malloc(span + view->bytes);
  if (!room)
    return KGEN_ERROR_OUT_OF_MEMORY;
  kgen_status status = copy_through(room, stream, view, dense, gather);
  kg_free(room);
  return status;
}

kgen_status kg_view_gather(kgen_stream *stream, const kg_view *view, void *dense) {
  return KG_TRACED(copy_view(stream, view, dense, true), KGEN_TRACE_COPY, "gather", stream,
                   .bytes = view->bytes);
}

kgen_status kg_view_scatter(kgen_stream *stream, const kg_view *view, void *dense) {
  return KG_TRACED(copy_view(stream, view, dense, false), KGEN_TRACE_COPY, "scatter", stream,
                   .bytes = view->bytes);
}

/* Checking a launch, giving it memory, and staging its views. */
#include "runtime/frame.h"

#include "base/api.h"
#include "base/memory.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(sizeof(void *) == sizeof(int64_t), "buffers and dimensions share one block");

static void lay_out(void *context) {
  kg_frame *frame = context;
  const kg_bundle *bundle = frame->program->bundle;
  const kg_variant *variant = frame->program->variant;
  frame->operand_count = bundle->arguments.count + bundle->results.count;
  frame->operands = KG_NEW(&frame->arena, kg_frame_operand, frame->operand_count);
  frame->by_address = KG_NEW(&frame->arena, int, frame->operand_count);
  for (int i = 0; i < frame->operand_count; i++)
    frame->by_address[i] = i;
  frame->sizes = KG_NEW(&frame->arena, int64_t, bundle->sizes.count);
  frame->checked_dims = KG_NEW(&frame->arena, int64_t, bundle->dims.count);

  /* Each launch puts its buffers just before the dimensions, which therefore never move. */
  int most = 0, carried = 0;
  for (int i = 0; i < variant->launches.count; i++) {
    const kg_launch *step = &variant->launches.items[i];
    most = step->bindings.count > most ? step->bindings.count : most;
    carried += step->carried.count;
    frame->waits |= step->action == KG_DO_TEST || step->action == KG_DO_CASE;
  }
  frame->carries = KG_NEW(&frame->arena, kg_frame_carry, carried);
  int count = most + bundle->dims.count + 1;
  void **values = KG_NEW(&frame->arena, void *, count);
  void **parameters = KG_NEW(&frame->arena, void *, count);
  for (int i = 0; i < count; i++)
    parameters[i] = (void *)&values[i];
  frame->buffers_end = values + most;
  frame->parameters_at_dims = parameters + most;
  frame->dims = (int64_t *)frame->buffers_end;
}

kgen_status kg_frame_acquire(kgen_program *program, kg_frame **frame) {
  kg_lock(&program->lock);
  *frame = program->idle_frames;
  if (*frame)
    program->idle_frames = (*frame)->next;
  kg_unlock(&program->lock);
  if (*frame)
    return KGEN_OK;
  kg_frame *made = kg_calloc(1, sizeof *made);
  if (!made)
    return KGEN_ERROR_OUT_OF_MEMORY;
  made->program = program;
  kgen_status status = kg_try(lay_out, made);
  if (status == KGEN_OK)
    *frame = made;
  else
    kg_frames_free(made);
  return status;
}

void kg_frame_retire(kg_frame *frame) {
  kgen_program *program = frame->program;
  frame->blocks = NULL;
  kg_lock(&program->lock);
  frame->next = program->idle_frames;
  program->idle_frames = frame;
  kg_unlock(&program->lock);
}

void kg_frames_free(kg_frame *frames) {
  for (kg_frame *next = NULL; frames; frames = next) {
    next = frames->next;
    kg_arena_free(&frames->arena);
    kg_free(frames);
  }
}

/* Sizes */

static kgen_status update_sizes(kg_frame *frame) {
  const kg_bundle *bundle = frame->program->bundle;
  size_t dim_bytes = (size_t)bundle->dims.count * sizeof *frame->dims;
  if (frame->sizes_valid && memcmp(frame->checked_dims, frame->dims, dim_bytes) == 0)
    return KGEN_OK;
  frame->sizes_valid = false;
  kg_sizes_evaluate(bundle, frame->dims, frame->sizes);
  KG_RETURN_IF_FAILED(kg_sizes_check(bundle, frame->dims, frame->sizes));
  KG_RETURN_IF_FAILED(kg_steps_check(frame));
  memcpy(frame->checked_dims, frame->dims, dim_bytes);
  frame->sizes_valid = true;
  return KGEN_OK;
}

kgen_status kg_frame_set_dims(kg_frame *frame, const int64_t *dims) {
  for (int i = 0; i < frame->program->bundle->dims.count; i++)
    frame->dims[i] = dims[i];
  return update_sizes(frame);
}

static kgen_status bind_sizes(kg_frame *frame, const kg_operands *operands, const int64_t *given) {
  const kg_bundle *bundle = frame->program->bundle;
  for (int i = 0; i < bundle->dims.count; i++)
    frame->dims[i] = given ? given[i] : KGEN_UNKNOWN;
  KG_RETURN_IF_FAILED(
      kg_dims_infer(bundle, operands, frame->dims, frame->sizes, &frame->sizes_valid));
  KG_RETURN_IF_FAILED(update_sizes(frame));
  return kg_shapes_match(bundle, operands, frame->sizes);
}

/* Views */

static bool is_result(const kg_frame *frame, int position) {
  return position >= frame->program->bundle->arguments.count;
}

static kgen_status bind_view(kg_frame *frame, int position, const kgen_tensor *tensor) {
  const kg_bundle *bundle = frame->program->bundle;
  kg_frame_operand *operand = &frame->operands[position];
  size_t bytes = (size_t)kg_tensor_bytes(kg_declared_tensor(bundle, position), frame->sizes);
  operand->address = bytes ? tensor->data : NULL;
  operand->staged = false;
  operand->view.begin = operand->view.end = 0;
  if (!bytes)
    return KGEN_OK;
  if (!tensor->data)
    return kg_fail_operand(bundle, position, "has no data");
  if (bytes > UINT64_C(1) << 32 && frame->program->device->hardware->has_short_offsets)
    return kg_fail_operand(bundle, position, "is over the 4 GiB that this GPU's kernels reach");
  if (!kg_view_make(tensor, bytes, &operand->view))
    return kg_fail_operand(bundle, position, "reaches outside the address space");
  if (is_result(frame, position) && kg_view_repeats(&operand->view))
    return kg_fail_operand(bundle, position, "has a stride of 0, so it cannot be written");
  uintptr_t misalignment =
      (uintptr_t)tensor->data & (uintptr_t)(frame->program->alignments[position] - 1);
  operand->staged = operand->view.rank > 0 || misalignment;
  return KGEN_OK;
}

static const kg_view *nth_lowest(const kg_frame *frame, int n) {
  return &frame->operands[frame->by_address[n]].view;
}

/* Shell's sort, because qsort may allocate. */
static void sort_by_address(kg_frame *frame) {
  int *order = frame->by_address;
  for (int gap = frame->operand_count; gap > 1;) {
    gap = gap < 8 ? 1 : gap / 3 + 1;
    for (int i = gap; i < frame->operand_count; i++) {
      int moving = order[i], at = i;
      uintptr_t begin = frame->operands[moving].view.begin;
      for (; at >= gap && nth_lowest(frame, at - gap)->begin > begin; at -= gap)
        order[at] = order[at - gap];
      order[at] = moving;
    }
  }
}

/* Where a result lies exactly over its argument and the steps allow for that, the argument is left
 * out of the search for overlaps. */
static void excuse_aliases(kg_frame *frame) {
  const kg_bundle *bundle = frame->program->bundle;
  const kg_variant *variant = frame->program->variant;
  for (int i = 0; i < variant->in_place.count; i++) {
    int position = variant->in_place.items[i];
    const kg_frame_operand *result = &frame->operands[bundle->arguments.count + position];
    kg_frame_operand *argument = &frame->operands[bundle->results.items[position].alias - 1];
    if (!argument->staged && !result->staged && argument->view.begin == result->view.begin &&
        argument->view.end == result->view.end)
      argument->view.begin = argument->view.end = 0;
  }
}

/* Kernels assume that nothing overlaps what they write, so such a result is written to a twin and
 * copied out when every argument has been read. */
static kgen_status stage_overlaps(kg_frame *frame) {
  sort_by_address(frame);
  uintptr_t reach = 0, dense_result_reach = 0;
  for (int n = 0; n < frame->operand_count; n++) {
    int position = frame->by_address[n];
    const kg_view *view = nth_lowest(frame, n);
    if (view->end && is_result(frame, position)) {
      if (view->rank == 0 && view->begin < dense_result_reach)
        return kg_fail_operand(frame->program->bundle, position, "overlaps another result");
      if (view->rank == 0)
        dense_result_reach = view->end;
      if (view->begin < reach ||
          (n + 1 < frame->operand_count && nth_lowest(frame, n + 1)->begin < view->end))
        frame->operands[position].staged = true;
    }
    if (view->end > reach)
      reach = view->end;
    frame->staged_count += frame->operands[position].staged;
  }
  return KGEN_OK;
}

static kgen_status bind_workspace(kg_frame *frame, const kgen_launch_options *options) {
  frame->workspace = options->workspace;
  if (!frame->workspace || kg_frame_workspace_bytes(frame) <= 0)
    return KGEN_OK;
  uintptr_t begin = (uintptr_t)frame->workspace, bytes = (uintptr_t)kg_frame_workspace_bytes(frame);
  if (options->workspace_bytes < bytes || begin % KG_BUFFER_ALIGNMENT)
    return kg_fail(KGEN_ERROR_INVALID,
                   "the workspace must have %" PRIuPTR " bytes and be aligned to %d", bytes,
                   KG_BUFFER_ALIGNMENT);
  for (int i = 0; i < frame->operand_count; i++)
    if (frame->operands[i].view.begin < begin + bytes && begin < frame->operands[i].view.end)
      return kg_fail_operand(frame->program->bundle, i, "overlaps the workspace");
  return KGEN_OK;
}

kgen_status kg_frame_bind(kg_frame *frame, const kgen_tensor *arguments, size_t argument_count,
                          const kgen_tensor *results, size_t result_count,
                          const kgen_launch_options *options) {
  const kg_bundle *bundle = frame->program->bundle;
  kgen_launch_options chosen;
  KG_RETURN_IF_FAILED(kg_read_options(options, &chosen, sizeof chosen));
  KG_RETURN_IF_FAILED(
      kg_check_count("argument", arguments, argument_count, bundle->arguments.count));
  KG_RETURN_IF_FAILED(kg_check_count("result", results, result_count, bundle->results.count));
  kg_operands operands = {arguments, results, bundle->arguments.count, frame->operand_count};
  KG_RETURN_IF_FAILED(bind_sizes(frame, &operands, chosen.dims));
  for (int i = 0; i < frame->operand_count; i++)
    KG_RETURN_IF_FAILED(bind_view(frame, i, kg_operand(&operands, i)));
  frame->staged_count = 0;
  excuse_aliases(frame);
  KG_RETURN_IF_FAILED(stage_overlaps(frame));
  return bind_workspace(frame, &chosen);
}

/* Memory */

static bool lacks_workspace(const kg_frame *frame) {
  return !frame->workspace && kg_frame_workspace_bytes(frame) > 0;
}

bool kg_frame_needs_memory(const kg_frame *frame) {
  return lacks_workspace(frame) || frame->staged_count || frame->program->scratch_bytes;
}

static kgen_status take(kg_frame *frame, kgen_stream *stream, size_t bytes, char **address) {
  kg_block *block = NULL;
  KG_RETURN_IF_FAILED(kg_block_take(frame->program->device, stream, bytes, &block));
  block->next = frame->blocks;
  frame->blocks = block;
  *address = block->memory.address;
  return KGEN_OK;
}

kgen_status kg_frame_reserve(kg_frame *frame, kgen_stream *stream) {
  const kgen_program *program = frame->program;
  if (lacks_workspace(frame))
    KG_RETURN_IF_FAILED(
        take(frame, stream, (size_t)kg_frame_workspace_bytes(frame), &frame->workspace));
  if (program->scratch_bytes) {
    size_t threads = (size_t)program->device->driver->scratch_threads(program->device->context);
    KG_RETURN_IF_FAILED(take(frame, stream, threads * program->scratch_bytes, &frame->scratch));
  }
  for (int i = 0; frame->staged_count && i < frame->operand_count; i++) {
    kg_frame_operand *operand = &frame->operands[i];
    if (operand->staged)
      KG_RETURN_IF_FAILED(take(frame, stream, operand->view.bytes, &operand->address));
  }
  return KGEN_OK;
}

/* Queuing */

kgen_status kg_frame_enqueue(kg_frame *frame, kgen_stream *stream) {
  if (frame->waits && kg_stream_is_capturing(stream))
    return kg_fail(KGEN_ERROR_UNSUPPORTED,
                   "the program cannot be captured into a graph, because a loop or a branch in it "
                   "depends on data that the host must read; launch it outside the capture, or "
                   "give the loop a fixed count and make the branch a select");
  int first_result = frame->program->bundle->arguments.count;
  const kg_frame_operand *operands = frame->operands;
  for (int i = 0; frame->staged_count && i < first_result; i++)
    if (operands[i].staged)
      KG_RETURN_IF_FAILED(kg_view_gather(stream, &operands[i].view, operands[i].address));
  KG_RETURN_IF_FAILED(kg_steps_run(frame, stream));
  for (int i = first_result; frame->staged_count && i < frame->operand_count; i++)
    if (operands[i].staged)
      KG_RETURN_IF_FAILED(kg_view_scatter(stream, &operands[i].view, operands[i].address));
  return KGEN_OK;
}

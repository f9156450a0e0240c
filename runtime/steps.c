/* Running a program's steps: kernels, copies, loops and branches. */
#include "runtime/frame.h"
#include "runtime/trace/hooks.h"

#include <inttypes.h>

static kgen_status check_grid(const kg_frame *frame, const kg_launch *step) {
  const kg_hardware *hardware = frame->program->device->hardware;
  const kg_bundle_kernel *kernel = &frame->program->variant->kernels.items[step->kernel];
  int64_t grid = frame->sizes[step->grid];
  if (grid > hardware->max_grid || grid > hardware->max_grid_threads / kernel->threads)
    return kg_fail(KGEN_ERROR_LIMIT,
                   "kernel %s needs %" PRId64 " blocks of %d threads, which is more than %s takes",
                   kernel->name, grid, kernel->threads, hardware->name);
  return KGEN_OK;
}

/* What the executor itself reads or writes at a binding. */
static int64_t bytes_touched(const kg_frame *frame, const kg_launch *step, int binding) {
  switch (step->action) {
  case KG_DO_KERNEL: return 0;
  case KG_DO_COPY: return frame->sizes[step->grid];
  case KG_DO_TEST: return 1;
  case KG_DO_CASE: return sizeof(int32_t);
  default: return frame->sizes[step->carried.items[binding / KG_CARRY_BINDINGS]];
  }
}

/* The loops around a step, innermost first. */
typedef struct loops {
  const kg_launch *step;
  const struct loops *outer;
  int first; /* The number of its first carried value. */
} loops;

/* The bytes that lie at a binding; negative if it is misplaced. */
static int64_t room_at(const kg_frame *frame, kg_binding binding, const loops *in) {
  const kg_bundle *bundle = frame->program->bundle;
  const int64_t *sizes = frame->sizes;
  switch (binding.place) {
  case KG_PLACE_ARGUMENT: return kg_tensor_bytes(&bundle->arguments.items[binding.index], sizes);
  case KG_PLACE_RESULT: return kg_tensor_bytes(&bundle->results.items[binding.index], sizes);
  case KG_PLACE_CONSTANT: return (int64_t)bundle->constants.items[binding.index].size;
  case KG_PLACE_WORKSPACE:
    return sizes[binding.index] < 0 || sizes[binding.index] % KG_BUFFER_ALIGNMENT ||
                   sizes[binding.index] > kg_frame_workspace_bytes(frame)
               ? -1
               : kg_frame_workspace_bytes(frame) - sizes[binding.index];
  default:
    while (in && in->first > binding.index)
      in = in->outer;
    return in ? sizes[in->step->carried.items[binding.index - in->first]] : -1;
  }
}

static kgen_status check_body(kg_frame *frame, const kg_launch *steps, int count, const loops *in,
                              double rounds) {
  for (int i = 0; i < count; i += 1 + steps[i].body) {
    const kg_launch *step = &steps[i];
    int64_t grid = frame->sizes[step->grid];
    if (step->action <= KG_DO_COPY && grid <= 0)
      continue;
    if (step->action == KG_DO_KERNEL)
      KG_RETURN_IF_FAILED(check_grid(frame, step));
    for (int j = 0; j < step->bindings.count; j++)
      if (room_at(frame, step->bindings.items[j], in) < bytes_touched(frame, step, j))
        return kg_fail(KGEN_ERROR_INVALID,
                       "the bundle is damaged: it has a wrong workspace offset or size");
    frame->queued += step->action <= KG_DO_COPY ? rounds : 0;
    loops inner = {step, in, in ? in->first + in->step->carried.count : 0};
    if (step->body)
      KG_RETURN_IF_FAILED(
          check_body(frame, step + 1, step->body, &inner,
                     grid > 0 && step->action == KG_DO_REPEAT ? rounds * (double)grid : rounds));
  }
  return KGEN_OK;
}

kgen_status kg_steps_check(kg_frame *frame) {
  const kg_variant *variant = frame->program->variant;
  frame->queued = 0;
  return check_body(frame, variant->launches.items, variant->launches.count, NULL, 1);
}

typedef struct runner {
  kg_frame *frame;
  kgen_stream *stream;
  int carried; /* By the loops that are running. */
  bool ended;  /* A TEST has just failed. */
} runner;

static char *address_of(const kg_frame *frame, kg_binding binding) {
  const kgen_program *program = frame->program;
  switch (binding.place) {
  case KG_PLACE_ARGUMENT: return frame->operands[binding.index].address;
  case KG_PLACE_RESULT:
    return frame->operands[program->bundle->arguments.count + binding.index].address;
  case KG_PLACE_CONSTANT:
    return program->constants->memory.address + program->constant_offsets[binding.index];
  case KG_PLACE_CURRENT: return frame->carries[binding.index].current;
  case KG_PLACE_NEXT: return frame->carries[binding.index].next;
  default: return frame->workspace ? frame->workspace + frame->sizes[binding.index] : NULL;
  }
}

static kgen_status run_kernel(const runner *r, const kg_launch *step) {
  kg_frame *frame = r->frame;
  const kgen_program *program = frame->program;
  if (frame->sizes[step->grid] <= 0)
    return KGEN_OK;
  int count = step->bindings.count;
  kg_dispatch dispatch = {.kernel = program->kernels[step->kernel],
                          .grid = frame->sizes[step->grid],
                          .work = frame->sizes[step->work],
                          .threads = program->variant->kernels.items[step->kernel].threads,
                          .shared_bytes =
                              (int)program->variant->kernels.items[step->kernel].shared_bytes,
                          .buffer_count = count,
                          .dim_count = program->bundle->dims.count,
                          .buffers = frame->buffers_end - count,
                          .dims = frame->dims,
                          .parameters = frame->parameters_at_dims - count,
                          .scratch = frame->scratch,
                          .scratch_bytes = program->scratch_bytes,
                          .map_count = step->maps.count,
                          .maps = step->maps.items,
                          .sizes = frame->sizes};
  for (int i = 0; i < count; i++)
    dispatch.buffers[i] = address_of(frame, step->bindings.items[i]);
  if (step->extra)
    frame->dims[dispatch.dim_count++] = frame->sizes[step->extra - 1];
  return KG_TRACED(KG_CALL(program->device, launch, r->stream->handle, &dispatch),
                   KGEN_TRACE_LAUNCH, program->variant->kernels.items[step->kernel].name, r->stream,
                   .frame = frame, step);
}

static kgen_status copy(const runner *r, const kg_launch *step, char *to, const char *from,
                        kg_size size) {
  int64_t bytes = r->frame->sizes[size];
  if (bytes <= 0 || to == from)
    return KGEN_OK;
  return KG_TRACED(KG_CALL(r->stream->device, copy, r->stream->handle, to, from, (size_t)bytes),
                   KGEN_TRACE_COPY, "copy", r->stream, .bytes = (size_t)bytes, .frame = r->frame,
                   step);
}

static kgen_status run_body(runner *r, const kg_launch *steps, int count);

static kgen_status run_loop(runner *r, const kg_launch *step) {
  kg_frame *frame = r->frame;
  kg_frame_carry *carries = frame->carries + r->carried;
  const kg_binding(*bindings)[KG_CARRY_BINDINGS] = (void *)step->bindings.items;
  bool counted = step->action == KG_DO_REPEAT;
  int64_t rounds = counted ? frame->sizes[step->grid] : INT64_MAX;
  /* A counted loop starts with whichever buffer makes its last round write the result. */
  bool result_first = !counted || rounds % 2;
  for (int i = 0; i < step->carried.count; i++)
    carries[i] = (kg_frame_carry){
        address_of(frame, bindings[i][KG_CARRY_INITIAL]),
        address_of(frame, bindings[i][result_first ? KG_CARRY_RESULT : KG_CARRY_SPARE]),
        address_of(frame, bindings[i][result_first ? KG_CARRY_SPARE : KG_CARRY_RESULT])};
  r->carried += step->carried.count;
  for (int64_t round = 0; round < rounds; round++) {
    KG_RETURN_IF_FAILED(run_body(r, step + 1, step->body));
    if (r->ended)
      break;
    for (int i = 0; i < step->carried.count; i++)
      carries[i] = (kg_frame_carry){carries[i].next, carries[i].other, carries[i].next};
  }
  r->ended = false;
  r->carried -= step->carried.count;
  for (int i = 0; i < step->carried.count; i++)
    KG_RETURN_IF_FAILED(copy(r, step, address_of(frame, bindings[i][KG_CARRY_RESULT]),
                             carries[i].current, step->carried.items[i]));
  return KGEN_OK;
}

static kgen_status run_test(runner *r, const kg_launch *step) {
  unsigned char holds = 0;
  KG_RETURN_IF_FAILED(
      kg_download(r->stream, &holds, address_of(r->frame, step->bindings.items[0]), sizeof holds));
  r->ended = !holds;
  return KGEN_OK;
}

static kgen_status run_case(runner *r, const kg_launch *step) {
  uint32_t index = 0;
  KG_RETURN_IF_FAILED(
      kg_download(r->stream, &index, address_of(r->frame, step->bindings.items[0]), sizeof index));
  const kg_launch *branch = step + 1;
  for (; index > 0 && branch + branch->body < step + step->body; index--)
    branch += 1 + branch->body;
  return run_body(r, branch + 1, branch->body);
}

static kgen_status run_step(runner *r, const kg_launch *step) {
  switch (step->action) {
  case KG_DO_KERNEL: return run_kernel(r, step);
  case KG_DO_COPY:
    return copy(r, step, address_of(r->frame, step->bindings.items[0]),
                address_of(r->frame, step->bindings.items[1]), step->grid);
  case KG_DO_TEST: return run_test(r, step);
  case KG_DO_CASE: return run_case(r, step);
  default: return run_loop(r, step);
  }
}

static kgen_status run_body(runner *r, const kg_launch *steps, int count) {
  for (int i = 0; i < count && !r->ended; i += 1 + steps[i].body)
    KG_RETURN_IF_FAILED(run_step(r, &steps[i]));
  return KGEN_OK;
}

kgen_status kg_steps_run(kg_frame *frame, kgen_stream *stream) {
  const kg_variant *variant = frame->program->variant;
  return run_body(&(runner){frame, stream}, variant->launches.items, variant->launches.count);
}

/* Launching a program, now or from a recording. */
#include "base/api.h"
#include "base/memory.h"
#include "runtime/frame.h"
#include "runtime/trace/hooks.h"

/* A longer run costs more to hold as a graph than it saves. */
enum { MOST_GRAPH_NODES = 1 << 16 };

struct kgen_recording {
  kg_frame *frame;
  kg_mutex lock; /* Queuing writes to the frame, and a graph takes one thread at a time. */
  void *graph;   /* Null where the frame is queued again instead. */
};

static void keep_for_graph(kgen_program *program, kg_block *blocks) {
  kg_lock(&program->lock);
  for (kg_block *next = NULL; blocks; blocks = next) {
    next = blocks->next;
    blocks->next = program->captured;
    program->captured = blocks;
  }
  kg_unlock(&program->lock);
}

static kgen_status run(kg_frame *frame, kgen_stream *stream) {
  if (!kg_frame_needs_memory(frame))
    return kg_frame_enqueue(frame, stream);
  /* A captured launch may run at any later time and on any stream, so its memory stays its own. */
  bool capturing = kg_stream_is_capturing(stream);
  kgen_status status = kg_frame_reserve(frame, capturing ? NULL : stream);
  if (status == KGEN_OK)
    status = kg_frame_enqueue(frame, stream);
  if (capturing && !frame->waits)
    keep_for_graph(frame->program, frame->blocks);
  else
    kg_blocks_return(stream->device, capturing ? NULL : stream, frame->blocks);
  return status;
}

kgen_status kgen_launch(kgen_program *program, kgen_stream *stream, const kgen_tensor *arguments,
                        size_t argument_count, const kgen_tensor *results, size_t result_count,
                        const kgen_launch_options *options) {
  KG_REQUIRE(program);
  KG_RETURN_IF_FAILED(kg_stream_resolve(program->device, &stream));
  int64_t began = kg_trace_clock();
  kg_frame *frame = NULL;
  KG_RETURN_IF_FAILED(kg_frame_acquire(program, &frame));
  kgen_status status =
      kg_frame_bind(frame, arguments, argument_count, results, result_count, options);
  if (status == KGEN_OK)
    status = KG_TRACED(run(frame, stream), KGEN_TRACE_RUN, program->bundle->name, stream,
                       .frame = frame, .caller = KG_CALLER(), began);
  kg_frame_retire(frame);
  return status;
}

/* Captures on a stream of its own, which no other thread can reach. */
static kgen_status capture(kgen_recording *recording) {
  kgen_device *device = recording->frame->program->device;
  kgen_stream stream = {.device = device};
  KG_RETURN_IF_FAILED(kg_stream_open(&stream));
  kgen_status status = KG_CALL(device, capture_begin, stream.handle);
  if (status == KGEN_OK) {
    status = kg_frame_enqueue(recording->frame, &stream);
    status =
        kg_latest_failure(status, KG_CALL(device, capture_end, stream.handle, &recording->graph));
  }
  kg_stream_close(&stream);
  return status;
}

/* A strided view could take a graph node for each element. */
static bool suits_a_graph(const kg_frame *frame) {
  for (int i = 0; i < frame->operand_count; i++)
    if (frame->operands[i].staged && frame->operands[i].view.rank)
      return false;
  return !frame->waits && frame->queued <= MOST_GRAPH_NODES;
}

static kgen_status prepare(kgen_recording *recording) {
  kg_frame *frame = recording->frame;
  KG_RETURN_IF_FAILED(kg_frame_reserve(frame, NULL));
  return frame->program->device->driver->capture_begin && suits_a_graph(frame) ? capture(recording)
                                                                               : KGEN_OK;
}

kgen_status kgen_recording_create(kgen_program *program, const kgen_tensor *arguments,
                                  size_t argument_count, const kgen_tensor *results,
                                  size_t result_count, const kgen_launch_options *options,
                                  kgen_recording **recording) {
  KG_REQUIRE_OUTPUT(recording);
  KG_REQUIRE(program);
  kgen_recording *made = kg_calloc(1, sizeof *made);
  kgen_status status = made ? kg_frame_acquire(program, &made->frame) : KGEN_ERROR_OUT_OF_MEMORY;
  if (status != KGEN_OK) {
    kg_free(made);
    return status;
  }
  program->references++;
  status = kg_frame_bind(made->frame, arguments, argument_count, results, result_count, options);
  if (status == KGEN_OK)
    status = KG_TRACED(prepare(made), KGEN_TRACE_COMPILE, "record", .device = program->device);
  if (status == KGEN_OK)
    *recording = made;
  else
    kgen_recording_release(made);
  return status;
}

static kgen_status replay(kgen_recording *recording, kgen_stream *stream) {
  return recording->graph && !kg_stream_is_capturing(stream)
             ? KG_CALL(stream->device, graph_launch, stream->handle, recording->graph)
             : kg_frame_enqueue(recording->frame, stream);
}

kgen_status kgen_recording_replay(kgen_recording *recording, kgen_stream *stream) {
  KG_REQUIRE(recording);
  const kgen_program *program = recording->frame->program;
  KG_RETURN_IF_FAILED(kg_stream_resolve(program->device, &stream));
  kg_lock(&recording->lock);
  kgen_status status =
      KG_TRACED(replay(recording, stream), KGEN_TRACE_REPLAY, program->bundle->name, stream,
                .frame = recording->frame, .caller = KG_CALLER());
  kg_unlock(&recording->lock);
  return status;
}

void kgen_recording_release(kgen_recording *recording) {
  if (!recording)
    return;
  kgen_program *program = recording->frame->program;
  kg_device_synchronize(program->device);
  if (recording->graph)
    (void)KG_CALL(program->device, graph_destroy, recording->graph);
  kg_blocks_return(program->device, NULL, recording->frame->blocks);
  kg_frame_retire(recording->frame);
  kgen_program_release(program);
  kg_free(recording);
}

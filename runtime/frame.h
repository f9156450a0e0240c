/* The state of one launch: checked first, then given memory, then queued. A program keeps its
 * frames, one for each launch that has been in progress at once, so a warm launch makes none. */
#ifndef KG_RUNTIME_FRAME_H
#define KG_RUNTIME_FRAME_H

#include "runtime/program.h"
#include "runtime/view.h"

typedef struct kg_frame_operand {
  char *address; /* What the kernels get: the view's own, a dense twin's, or null when empty. */
  bool staged;
  kg_view view;
} kg_frame_operand;

/* A value that a running loop carries. */
typedef struct kg_frame_carry {
  char *current, *next, *other;
} kg_frame_carry;

typedef struct kg_frame {
  kgen_program *program;
  struct kg_frame *next;
  kg_arena arena;

  int64_t *dims, *sizes;
  int64_t *checked_dims; /* While `sizes_valid`, the sizes are checked and belong to these. */
  bool sizes_valid;

  kg_frame_operand *operands;
  int *by_address; /* Positions of operands. Kept, since the next launch often has that order. */
  int operand_count, staged_count;

  kg_frame_carry *carries;
  bool waits;    /* Whether its control flow reads values back from the device. */
  double queued; /* The kernels and copies of one run, if it does not. */

  char *workspace, *scratch;
  kg_block *blocks; /* What kg_frame_reserve took. Its caller returns them. */

  /* Where the dimensions start in a dispatch's `buffers` and `parameters`. */
  void **buffers_end, **parameters_at_dims;
} kg_frame;

kgen_status kg_frame_acquire(kgen_program *program, kg_frame **frame);
void kg_frame_retire(kg_frame *frame);
void kg_frames_free(kg_frame *frames);

/* Checks a value for every dimension, and gives the frame's sizes theirs. */
kgen_status kg_frame_set_dims(kg_frame *frame, const int64_t *dims);

/* Checks a launch's tensors and options, and decides which views need a dense twin. */
kgen_status kg_frame_bind(kg_frame *frame, const kgen_tensor *arguments, size_t argument_count,
                          const kgen_tensor *results, size_t result_count,
                          const kgen_launch_options *options);

bool kg_frame_needs_memory(const kg_frame *frame);

/* Takes the workspace, the scratch and the twins, for work on `stream` or, if null, on any. */
kgen_status kg_frame_reserve(kg_frame *frame, kgen_stream *stream);

kgen_status kg_frame_enqueue(kg_frame *frame, kgen_stream *stream);

/* Running the steps: steps.c */

static inline int64_t kg_frame_workspace_bytes(const kg_frame *frame) {
  return frame->sizes[frame->program->variant->workspace_bytes];
}

/* Checks the steps against the frame's sizes, and counts them. */
kgen_status kg_steps_check(kg_frame *frame);
kgen_status kg_steps_run(kg_frame *frame, kgen_stream *stream);

#endif

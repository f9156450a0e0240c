/* One program on a device, with the memory of its arguments and results. */
#ifndef KGEN_CLI_SESSION_H
#define KGEN_CLI_SESSION_H

#include "cli/options.h"
#include "cli/source.h"
#include "kgen/buffer.h"
#include "kgen/program.h"

typedef struct tensor_memory {
  kgen_buffer *buffer;
  size_t bytes;
  void *staging; /* The host's copy, only where the host cannot reach the buffer itself. */
} tensor_memory;

/* Set the first three fields and zero the rest. Close it whatever the outcome. */
typedef struct session {
  const options *given;
  kgen_device *device;
  const source *file;
  double started_ms;       /* When the file was opened. */
  size_t modest_workspace; /* If set, invented dimensions shrink until the workspace fits it. */
  kgen_program *program;
  const kgen_signature *signature;
  int64_t *dims;
  kgen_tensor *tensors; /* The arguments, then the results. */
  tensor_memory *memory;
} session;

/* Opens the device that --device names. */
outcome open_device(const options *given, kgen_device **device);

/* For kgen_time: as --rotate or --no-rotate says, and else only on a GPU. */
uint64_t rotation_bytes_of(const options *given, const kgen_device *device);

/* Calls `use` with a fresh session for each file, and returns the worst outcome. */
outcome for_each_file(const options *given, outcome (*use)(session *s));

/* Prints nothing, so that the caller may skip what is unsupported. */
kgen_status session_compile(session *s, const kgen_graph *graph);

/* Loads the session's file, whether text or a bundle. */
outcome session_load(session *s);

/* Refuses a name that the program lacks, unless it is one of several files. */
outcome session_bind_dimension(session *s, const char *name, int64_t value);

/* Settles the dimensions, and puts the arguments on the device: from --inputs, or at random. */
outcome session_take_inputs(session *s);

/* Fills the allocated arguments at random. Matrices that are scaled as weights are keep a deep
 * network well conditioned. */
outcome session_invent_arguments(session *s, bool like_weights);

/* Allocates every tensor, once `dims` is settled. */
outcome session_allocate(session *s);

/* Memory in which the host may use tensor `index`. On the CPU it is the buffer itself, and the
 * transfers below do nothing. */
outcome session_host_memory(session *s, size_t index, void **elements);
outcome session_upload(session *s, size_t index);
outcome session_download(session *s, size_t index, const void **elements);

/* Runs the program once, and waits for it. */
outcome session_launch(session *s);

/* Gives their memory back to the driver. Inputs may then be taken again. */
void session_release_tensors(session *s);

void session_close(session *s);

#endif

/* Timing a program by its device's own clock. */
#ifndef KGEN_TIMING_H
#define KGEN_TIMING_H

#include "kgen/program.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A kernel's launch, or a copy that the program makes. Fields may be added at the end. */
typedef struct kgen_step_timing {
  const char *name;
  int kernel;      /* As in kgen_trace_event, like all from `bytes_read` on; -1 for a copy. */
  double launches; /* In one run, on average. The rest is for one of them. */
  double median_ms;
  int64_t bytes_read, bytes_written, flops;
  kgen_dtype dtype;
  int tf32;
} kgen_step_timing;

/* The step is valid during the visit. */
typedef void kgen_step_visitor(void *context, const kgen_step_timing *step);

/* Zero it, set `struct_size`, then set what you need. Null options mean the defaults. */
typedef struct kgen_timing_options {
  size_t struct_size;
  const int64_t *dims; /* As for kgen_launch. */
  /* One untimed run always comes first, and more for this long. 0 means 100, and below 0 none. */
  double warm_up_ms;
  /* Runs are timed for this long, at least 5 and at most 100,000 of them. 0 means 500. */
  double timed_ms;
  size_t runs; /* Nonzero times exactly so many instead. */
  /* Nonzero makes copies of the tensors, which must then be dense, until all hold this much or
   * there are 256, and runs on each in turn. */
  uint64_t rotation_bytes;
  /* If set, up to 25 more runs are traced, for about a fifth as long, and this hears in order of
   * each step that ran. It hears of none if one run has more launches than a trace has room for. */
  kgen_step_visitor *visit_step;
  void *context;
} kgen_timing_options;

/* Set `struct_size` first. */
typedef struct kgen_timing {
  size_t struct_size;
  double median_ms, min_ms, max_ms;
  double p25_ms, p75_ms; /* Half of the runs lie between these. */
  size_t runs;
  size_t copies; /* The sets of tensors that took turns, with the caller's. */
} kgen_timing;

/* Launches on the device's own stream, with an event between one run and the next, and waits for
 * the last. Short runs are queued back to back, so one that is shorter than the host takes to queue
 * it measures the host. The results are written, as by kgen_launch. */
KGEN_API kgen_status kgen_time(kgen_program *program, const kgen_tensor *arguments,
                               size_t argument_count, const kgen_tensor *results,
                               size_t result_count, const kgen_timing_options *options,
                               kgen_timing *timing);

/* So much memory that the device's caches hold little of it. */
KGEN_API uint64_t kgen_rotation_bytes(const kgen_device *device);

#ifdef __cplusplus
}
#endif
#endif

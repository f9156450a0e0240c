/* Timing a program by its device's own clock. */
#ifndef KGEN_TIMING_H
#define KGEN_TIMING_H

#include "kgen/program.h"

#ifdef __cplusplus
extern "C" {
#endif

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
} kgen_timing_options;

/* Set `struct_size` first. */
typedef struct kgen_timing {
  size_t struct_size;
  double median_ms, min_ms, max_ms;
  double p25_ms, p75_ms; /* Half of the runs lie between these. */
  size_t runs, untimed_runs;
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

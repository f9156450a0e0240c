/* Searching for faster schedules by timing them on a device. docs/tuning.md has the method. */
#ifndef KGEN_TUNE_H
#define KGEN_TUNE_H

#include "kgen/compile.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum kgen_tune_ending {
  KGEN_TUNE_RUNNING = 0,
  KGEN_TUNE_EXHAUSTED = 1, /* Nothing promising was left to try. */
  KGEN_TUNE_BUDGET_SPENT = 2,
  KGEN_TUNE_STOPPED = 3 /* By the callback. */
} kgen_tune_ending;

/* How a search stands, or how it ended. The caller sets `struct_size`, and kgen the rest. */
typedef struct kgen_tune_status {
  size_t struct_size;
  kgen_tune_ending ending;
  const char *stage; /* For people, such as "searching". It is never freed. */
  double elapsed_ms;
  /* A run's time by the default schedules and by the best. They are equal if none is better. */
  double default_ms, best_ms;
  size_t tuned_kernels; /* That the best changes. Equal kernels count once. */
  size_t candidates;    /* Schedules tried. Of those, these were discarded: */
  size_t failed;        /* they did not compile, load or launch; */
  size_t wrong;         /* their results were outside the reference's bounds; */
  size_t unchecked;     /* they looked faster, but gave other bits and could not be checked. */
  /* For people: why the first of each was discarded. Else empty. */
  char first_failed[512], first_wrong[512], first_unchecked[512];
} kgen_tune_status;

/* Called often, on the tuning thread. Nonzero ends the search, and the best so far is still
 * confirmed and stored. */
typedef int kgen_tune_callback(void *context, const kgen_tune_status *status);

/* Zero it, set `struct_size`, then set what you need. Null options mean the defaults. */
typedef struct kgen_tune_options {
  size_t struct_size;
  /* Null, or the options of the later compiles. It reads `targets`, `strict`, `tf32` and `cache`;
   * and `untuned` makes it start from the default schedules instead of the stored ones. */
  const kgen_compile_options *compile;
  const int64_t *dims; /* As for kgen_launch. */
  /* For everything, checks included; 0 means 20,000. A compile or a run is never cut short. */
  double budget_ms;
  uint64_t rotation_bytes; /* As for kgen_time. */
  kgen_tune_callback *progress;
  void *progress_context;
} kgen_tune_options;

/* Tunes the graph's kernels on these dense arguments in the device's memory, which it only reads.
 * A winner is stored in the cache, and every later compile of the graph for that kind of device
 * uses it, at all sizes. Finding none is no failure, and neither is a cache that cannot keep it,
 * which gives a warning. `status` may be null. */
KGEN_API kgen_status kgen_tune(kgen_device *device, const kgen_graph *graph,
                               const kgen_tensor *arguments, size_t argument_count,
                               const kgen_tune_options *options, kgen_tune_status *status);

/* The kind of device whose tuning a report shows, for people; null if it shows none. The report
 * owns it. */
KGEN_API const char *kgen_report_tuned_on(const kgen_report *report);

#ifdef __cplusplus
}
#endif
#endif

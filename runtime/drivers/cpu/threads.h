/* Running CPU kernels on the process's one pool of threads, or on the caller's. */
#ifndef KG_RUNTIME_DRIVERS_CPU_THREADS_H
#define KG_RUNTIME_DRIVERS_CPU_THREADS_H

#include "runtime/driver.h"

enum { KG_MAX_THREADS = 1024 };

typedef struct kg_threads kg_threads;

/* KGEN_NUM_THREADS, or else the processors that we may use. */
kgen_status kg_threads_wanted(int *count);

/* The threads start at the first launch that is worth sharing, and end with the last reference. */
kgen_status kg_threads_retain(kg_threads **threads);
void kg_threads_release(kg_threads *threads);

/* With the caller. */
int kg_threads_count(const kg_threads *threads);

/* Who runs a device's kernels. */
typedef struct kg_crew {
  kg_threads *pool;
  int count;                       /* The most that share a kernel. */
  kgen_parallel_for *parallel_for; /* In place of the pool, unless it is null. */
  void *context;
} kg_crew;

/* Runs the whole grid. In the pool the caller takes part, and does it all if no thread can be
 * started. */
void kg_crew_run(const kg_crew *crew, const kg_dispatch *dispatch);

#endif

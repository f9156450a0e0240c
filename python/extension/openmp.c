/* A kgen_parallel_for over an OpenMP runtime that the process already has, so that kernels and a
 * framework's ops do not spin against each other in two pools. */
#include "python/extension/core.h"

/* GCC's entry points, which LLVM's and Intel's runtimes also have. _openmp.py finds them. */
typedef struct runtime {
  void (*parallel)(void (*body)(void *), void *context, unsigned threads, unsigned flags);
  int (*thread_number)(void);
  int (*thread_count)(void);
} runtime;

typedef struct job {
  const runtime *openmp;
  kgen_task *task;
  void *work;
  int count;
} job;

static void take_turns(void *context) {
  const job *j = context;
  int step = j->openmp->thread_count();
  for (int i = j->openmp->thread_number(); i < j->count; i += step)
    j->task(j->work, i);
}

void kg_py_openmp_for(void *context, int count, kgen_task *task, void *work) {
  job j = {context, task, work, count};
  /* It takes the whole team: GCC's runtime ends the threads that a smaller one leaves out. */
  if (j.openmp->parallel)
    j.openmp->parallel(take_turns, &j, 0, 0);
  else
    for (int i = 0; i < count; i++)
      task(work, i);
}

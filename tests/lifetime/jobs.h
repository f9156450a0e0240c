/* Whole uses of the library, for a test that makes them run out of memory. */
#ifndef KG_TESTS_LIFETIME_JOBS_H
#define KG_TESTS_LIFETIME_JOBS_H

#include "tests/runtime/support.h"

/* It releases all that it made, whatever its status, and notes the results that it got. */
typedef struct job {
  const char *name;
  kgen_status (*run)(const char *text);
  const char *text;
  int rarity; /* Nonzero where it is slow: it gets so many times fewer turns, on the heap too. */
} job;

enum { JOB_COUNT = 13 };
extern const job jobs[JOB_COUNT];

void note(const void *bytes, size_t size);

int prepare_jobs(void **state);
int finish_jobs(void **state);

#endif

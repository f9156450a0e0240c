/* Tuning under invented clocks, so that no test depends on speed. Compiles and runs are real. */
#ifndef KG_TESTS_TUNE_LAB_H
#define KG_TESTS_TUNE_LAB_H

#include "codegen/tune/tuner.h"
#include "tests/cache/support.h"

enum { MOST_SCHEDULES = 256 };

typedef struct lab lab;

/* Set the fields up to `options`, or leave them zero. */
struct lab {
  const char *device; /* "cpu" if null. */
  kgen_cache *cache;
  int builds;      /* That the budget allows after the default's. Only they take any time, */
  double build_ms; /* which is a second if this is 0. */
  /* Schedules are numbered as they are first timed. A default one has 0, and the rest count from 1.
   */
  double (*time_ms)(lab *l, int number, const char *schedule);
  void (*spoil)(lab *l, kg_plan *plan); /* Sees each plan but the default. */
  int stop_after_kernels;               /* Nonzero stops the search once so many are tuned. */
  bool may_fail;                        /* For want of memory. */
  kgen_compile_options options;

  int built; /* Plans so far, with the default. */
  int built_before_reference;
  int count;
  const char *schedules[MOST_SCHEDULES]; /* By number. */
  uint64_t random;
};

/* Tunes on random arguments, with every symbolic size at 40. */
kgen_tune_status tune_in(lab *l, const char *text);

/* The first candidate takes half the default's time, and every other twice. */
double first_is_fastest(lab *l, int number, const char *schedule);

/* The schedules that a compile would use, each on a line. */
const char *explained(const char *text, kgen_compile_options options);

#endif

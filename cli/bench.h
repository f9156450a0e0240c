/* What kgen bench learns about one program at one size, and the parts that work with it. */
#ifndef KGEN_CLI_BENCH_H
#define KGEN_CLI_BENCH_H

#include "cli/json.h"
#include "cli/options.h"
#include "kgen/timing.h"

/* The types that have a peak rate of their own. */
typedef enum arithmetic {
  NO_FLOATS,
  IN_F16,
  IN_BF16,
  IN_TF32,
  IN_F32,
  IN_F64,
  ARITHMETIC_COUNT
} arithmetic;

/* Rates are for a second, and 0 where they were not measured. */
typedef struct roofline {
  double bandwidth, flops[ARITHMETIC_COUNT];
  bool given_up; /* Then no more is measured. */
} roofline;

/* What one run spends on a kernel, over all its launches, or on the whole program. */
typedef struct effort {
  char *name;
  arithmetic type;
  double launches, ms, bytes, flops;
  /* The least time that the roofline allows, 0 if unknown; and how much of it arithmetic sets. */
  double roof_ms, computing_ms;
} effort;

typedef struct measurement {
  const char *file, *device;
  cJSON *dims; /* An object of the dimensions' values. */
  kgen_timing timing;
  double compile_ms;
  bool was_cached, is_tuned;
  size_t launch_count; /* The signature's `kernel_count`. */
  effort whole, *kernels;
  size_t kernel_count;
  /* From --baseline; 0 and null without a match. */
  double baseline_ms;
  const char *change;
} measurement;

/* Rates and the roofline: bench_rates.c */

/* A kgen_step_visitor that adds to a measurement. Steps that run the same kernel are summed. */
void add_step(void *context, const kgen_step_timing *step);

/* Measures the peaks that the program needs and `roof` lacks. A failure is a warning. */
void complete_roofline(roofline *roof, kgen_device *device, const measurement *m, bool remeasure);

/* Sums the kernels, and finds each one's least time. */
void apply_roofline(const roofline *roof, measurement *m);

const char *arithmetic_name(arithmetic type);

/* In billions a second; NaN where no time passed. */
double rate_of(double amount, double ms);
/* NaN and null where the roofline is unknown. The bound is "memory" or "compute". */
double roofline_share(const effort *e);
const char *bound_of(const effort *e);

/* "rows=64 n=3", which the caller frees. */
char *dims_text(const measurement *m);

/* bench_sweep.c */

enum { LONGEST_SWEEP = 1000 };

typedef struct sweep {
  char *name;
  int64_t values[LONGEST_SWEEP];
  size_t count;
} sweep;

/* Fills a zeroed sweep, whose name the caller frees whatever the outcome. */
outcome sweep_parse(const char *text, sweep *sizes);

/* A saved run: bench_baseline.c */

/* Reads the lines of --json into an array, which the caller deletes whatever the outcome. */
outcome baseline_read(const char *path, cJSON **baseline);

/* With `any_name`, a baseline of one file stands for the program whatever it is called. */
void baseline_compare(const cJSON *baseline, bool any_name, measurement *m);

/* Printing: bench_report.c and bench_plot.c */

void print_measurement(const measurement *m);
void print_roofline(const roofline *roof, const char *device);
void print_measurement_json(const measurement *m, const roofline *roof);
void print_csv_header(void);
void print_measurement_csv(const measurement *m);

outcome write_plot(const char *path, const measurement *all, size_t count, const roofline *roof,
                   const kgen_device_info *device);

#endif

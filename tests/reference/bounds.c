/* The bounds admit honest f32 kernels, written here in C, and catch faults planted in them. */
#include "base/status.h"
#include "tests/programs/values.h"

#include <math.h>

enum { ROWS = 32, LENGTH = 50000, LANES = 64 };

static float data[ROWS][LENGTH];

/* Standard normal values, by Box and Muller's transform of a linear congruential sequence. */
static int draw_data(void **state) {
  (void)state;
  uint64_t seed = 1;
  for (int i = 0; i < ROWS * LENGTH; i++) {
    double uniform[2];
    for (int k = 0; k < 2; k++) {
      seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
      uniform[k] = (double)((seed >> 11) + 1) * 0x1p-53;
    }
    data[i / LENGTH][i % LENGTH] = (float)(sqrt(-2 * log(uniform[0])) * cos(6.283185 * uniform[1]));
  }
  return 0;
}

static kgen_reference *evaluate(const char *text) {
  kgen_graph *graph = parse_program(text);
  kgen_reference *reference = NULL;
  assert_ok(kgen_reference_evaluate(graph, NULL, (const void *[]){data}, NULL, &reference));
  kgen_graph_release(graph);
  return reference;
}

static int64_t mismatches(const kgen_reference *reference, const float *results, size_t count) {
  kgen_agreement agreement = {.struct_size = sizeof agreement};
  assert_ok(kgen_reference_compare(reference, 0, results, count * sizeof *results, &agreement));
  assert_int_equal(agreement.unchecked, 0);
  return agreement.mismatches;
}

static float blocked_sum(const float *row, int length) {
  float lanes[LANES] = {0}, sum = 0;
  for (int i = 0; i < length; i++)
    lanes[i % LANES] += row[i];
  for (int lane = 0; lane < LANES; lane++)
    sum += lanes[lane];
  return sum;
}

/* Rescales its running sum whenever a block raises the maximum. */
static float online_log_sum_exp(const float *row, int length) {
  float peak = -INFINITY, sum = 0;
  for (int start = 0; start < length; start += LANES) {
    int count = length - start < LANES ? length - start : LANES;
    float next_peak = peak, weights[LANES];
    for (int i = 0; i < count; i++)
      next_peak = fmaxf(next_peak, row[start + i]);
    for (int i = 0; i < count; i++)
      weights[i] = expf(row[start + i] - next_peak);
    sum = fmaf(sum, expf(peak - next_peak), blocked_sum(weights, count));
    peak = next_peak;
  }
  return logf(sum) + peak;
}

/* Merges the moments of blocks by Chan's formula. */
static float merged_variance(const float *row, int length) {
  float mean = 0, moment = 0;
  for (int start = 0; start < length; start += LANES) {
    int count = length - start < LANES ? length - start : LANES;
    float block_mean = blocked_sum(row + start, count) / (float)count, squares[LANES];
    for (int i = 0; i < count; i++)
      squares[i] = (row[start + i] - block_mean) * (row[start + i] - block_mean);
    float gap = block_mean - mean, share = (float)count / (float)(start + count);
    moment += blocked_sum(squares, count) + gap * gap * (float)start * share;
    mean += gap * share;
  }
  return moment / LENGTH;
}

/* An element too small to matter may go unnoticed, so `caught` is less than every row. */
static void check_row_kernel(const char *text, float (*kernel)(const float *, int), int caught) {
  kgen_reference *reference = evaluate(text);
  float whole[ROWS], without_tail[ROWS];
  for (int row = 0; row < ROWS; row++) {
    whole[row] = kernel(data[row], LENGTH);
    without_tail[row] = kernel(data[row], LENGTH - 1);
  }
  assert_int_equal(mismatches(reference, whole, ROWS), 0);
  assert_in_range(mismatches(reference, without_tail, ROWS), caught, ROWS);
  whole[3] = NAN;
  assert_int_equal(mismatches(reference, whole, ROWS), 1);
  kgen_reference_release(reference);
}

static void a_dropped_tail_element_fails(void **state) {
  (void)state;
  check_row_kernel("func f(x: f32[32, 50000]) { return sum(x, axis=1) }", blocked_sum, 24);
  check_row_kernel("func f(x: f32[32, 50000]) {\n  m = max(x, axis=1, keepdims=true)\n"
                   "  return log(sum(exp(x - m), axis=1)) + m[:, 0]\n}",
                   online_log_sum_exp, 20);
  check_row_kernel("func f(x: f32[32, 50000]) {\n"
                   "  return mean(square(x - mean(x, axis=1, keepdims=true)), axis=1)\n}",
                   merged_variance, 8);
}

static void eight_ulp_fail_and_one_passes(void **state) {
  (void)state;
  static const struct {
    const char *text;
    double (*function)(double);
  } cases[] = {
      {"func f(x: f32[50000]) { return exp(x) }", exp},
      {"func f(x: f32[50000]) { return tanh(x) }", tanh},
      {"func f(x: f32[50000]) { return sin(x) }", sin},
      {"func f(x: f32[50000]) { return erf(x) }", erf},
  };
  static float results[LENGTH];
  for (size_t k = 0; k < KG_COUNT(cases); k++) {
    kgen_reference *reference = evaluate(cases[k].text);
    for (int i = 0; i < LENGTH; i++)
      results[i] = (float)cases[k].function(data[0][i]);
    for (int steps = 1; steps <= 8; steps++) {
      for (int i = 0; i < LENGTH; i++)
        results[i] = nextafterf(results[i], 2 * results[i]);
      if (steps == 1 || steps == 8)
        assert_int_equal(mismatches(reference, results, LENGTH), steps == 8 ? LENGTH : 0);
    }
    kgen_reference_release(reference);
  }
}

/* The comparison is uncertain, so the term is anything from -inf to 1. */
static void a_term_that_may_be_minus_infinity_keeps_the_sum_open(void **state) {
  (void)state;
  kgen_reference *reference = evaluate("func f(x: f32[1]) {\n"
                                       "  e = exp(x)\n"
                                       "  return sum(where(e == e, log(x - x), 1), axis=0)\n"
                                       "}");
  kgen_agreement agreement = {.struct_size = sizeof agreement};
  assert_ok(kgen_reference_compare(reference, 0, &(float){-INFINITY}, sizeof(float), &agreement));
  assert_int_equal(agreement.mismatches, 0);
  kgen_reference_release(reference);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_dropped_tail_element_fails),
      cmocka_unit_test(a_term_that_may_be_minus_infinity_keeps_the_sum_open),
      cmocka_unit_test(eight_ulp_fail_and_one_passes)};
  return cmocka_run_group_tests(tests, draw_data, NULL);
}

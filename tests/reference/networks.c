/* Bounds and estimates admit a stack of layers computed honestly in C, and catch a lost term. */
#include "base/status.h"
#include "tests/programs/values.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 96, ELEMENTS = WIDTH * WIDTH };

static float inputs[WIDTH][WIDTH], weights[WIDTH][WIDTH];

static int draw_data(void **state) {
  (void)state;
  uint64_t seed = 1;
  for (int i = 0; i < 2 * ELEMENTS; i++) {
    seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    float uniform = (float)(seed >> 40) * 0x1p-23F - 1;
    if (i < ELEMENTS)
      inputs[i / WIDTH][i % WIDTH] = uniform;
    else
      weights[i / WIDTH - WIDTH][i % WIDTH] = uniform / 4;
  }
  return 0;
}

/* The first layer adds only `first_length` of its products. */
static void run_layers(int layers, int first_length, float x[WIDTH][WIDTH]) {
  memcpy(x, inputs, sizeof inputs);
  for (int layer = 0; layer < layers; layer++)
    for (int i = 0; i < WIDTH; i++) {
      float sums[WIDTH] = {0};
      for (int k = 0; k < (layer ? WIDTH : first_length); k++)
        for (int j = 0; j < WIDTH; j++)
          sums[j] = fmaf(x[i][k], weights[k][j], sums[j]);
      for (int j = 0; j < WIDTH; j++)
        x[i][j] = tanhf(sums[j]);
    }
}

static kgen_agreement judge(const char *text, int layers, int first_length, bool estimate) {
  static float results[WIDTH][WIDTH];
  kgen_graph *graph = parse_program(text);
  kgen_reference *reference = NULL;
  kgen_reference_options options = {sizeof options, .estimate = estimate};
  assert_ok(kgen_reference_evaluate(graph, NULL, (const void *[]){inputs, weights}, &options,
                                    &reference));
  run_layers(layers, first_length, results);
  kgen_agreement agreement = {.struct_size = sizeof agreement};
  assert_ok(kgen_reference_compare(reference, 0, results, sizeof results, &agreement));
  kgen_reference_release(reference);
  kgen_graph_release(graph);
  return agreement;
}

static void assert_tells_right_from_wrong(const char *text, int layers, bool estimate) {
  kgen_agreement honest = judge(text, layers, WIDTH, estimate);
  assert_int_equal(honest.mismatches, 0);
  assert_int_equal(honest.unchecked, 0);
  assert_in_range(judge(text, layers, WIDTH - 1, estimate).mismatches, ELEMENTS * 9 / 10, ELEMENTS);
}

static void one_layer_is_bounded(void **state) {
  (void)state;
  assert_tells_right_from_wrong("func f(x: f32[96, 96], w: f32[96, 96]) { return tanh(x @ w) }", 1,
                                false);
}

static void ten_layers_need_an_estimate(void **state) {
  (void)state;
  static const char text[] =
      "func more(i, x, w) { return i < 10 }\n"
      "func layer(i, x, w) { return i + 1, tanh(x @ w) }\n"
      "func f(x: f32[96, 96], w: f32[96, 96]) { return while_loop(more, layer, [0, x], w)[1] }";
  assert_int_equal(judge(text, 10, WIDTH, false).unchecked, ELEMENTS);
  assert_tells_right_from_wrong(text, 10, true);
}

static float to_tf32(float value, uint32_t half) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  bits = (bits + half) & ~UINT32_C(0x1fff);
  memcpy(&value, &bits, sizeof bits);
  return value;
}

/* Of one product whose factors are rounded, or with a `half` of 0 are cut short. */
static int64_t tf32_mismatches(const char *body, kgen_reference_options options, int length,
                               uint32_t half) {
  static float left[WIDTH][WIDTH], right[WIDTH][WIDTH], results[WIDTH][WIDTH];
  for (int i = 0; i < ELEMENTS; i++) {
    /* Just above 1, a last place is as large a share as it can be. */
    left[i / WIDTH][i % WIDTH] = 1 + 0.0009F + inputs[i / WIDTH][i % WIDTH] / 16384;
    right[i / WIDTH][i % WIDTH] = 1 + 0.0009F + weights[i / WIDTH][i % WIDTH] / 16384;
  }
  memset(results, 0, sizeof results);
  for (int i = 0; i < ELEMENTS; i++)
    for (int k = 0; k < length; k++)
      results[i / WIDTH][i % WIDTH] +=
          to_tf32(left[i / WIDTH][k], half) * to_tf32(right[k][i % WIDTH], half);
  char text[160];
  (void)snprintf(text, sizeof text, "func f(x: f32[96, 96], w: f32[96, 96]) { return %s }", body);
  kgen_graph *graph = parse_program(text);
  kgen_reference *reference = NULL;
  options.struct_size = sizeof options;
  assert_ok(
      kgen_reference_evaluate(graph, NULL, (const void *[]){left, right}, &options, &reference));
  kgen_agreement agreement = {.struct_size = sizeof agreement};
  assert_ok(kgen_reference_compare(reference, 0, results, sizeof results, &agreement));
  assert_int_equal(agreement.unchecked, 0);
  kgen_reference_release(reference);
  kgen_graph_release(graph);
  return agreement.mismatches;
}

static void tf32_is_admitted_only_when_asked_for(void **state) {
  (void)state;
  enum { HALF = 0x1000 };
  static const char *const bodies[] = {"x @ w", "sum(reshape(x, [96, 96, 1]) * w, axis=1)"};
  for (int i = 0; i < 2; i++) {
    kgen_reference_options tf32 = {.tf32 = 1}, strict = {.strict = 1, .tf32 = 1};
    assert_int_equal(tf32_mismatches(bodies[i], tf32, WIDTH, HALF), 0);
    assert_int_equal(tf32_mismatches(bodies[i], tf32, WIDTH, 0), ELEMENTS);
    assert_int_equal(tf32_mismatches(bodies[i], tf32, WIDTH - 1, HALF), ELEMENTS);
    assert_int_equal(tf32_mismatches(bodies[i], strict, WIDTH, HALF), ELEMENTS);
    assert_int_equal(tf32_mismatches(bodies[i], (kgen_reference_options){0}, WIDTH, HALF),
                     ELEMENTS);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(one_layer_is_bounded),
                                     cmocka_unit_test(ten_layers_need_an_estimate),
                                     cmocka_unit_test(tf32_is_admitted_only_when_asked_for)};
  return cmocka_run_group_tests(tests, draw_data, NULL);
}

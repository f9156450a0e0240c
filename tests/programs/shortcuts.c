/* What is computed more cheaply still agrees with the evaluator, at the edges of each formula. */
#include "tests/programs/values.h"

#include "base/arena.h"

#include <stdio.h>
#include <string.h>

/* Exponentials of these differences are subnormal, or beside the ends of f32's range. */
#define WIDE                                                                                       \
  "0 -1e-7 -0.3 -11.09 -22.2 -44.7 -85.9 -86.1 -87.3 -87.4 -88.72 -95 -103.2 -104.1 -3e38 -inf"
#define SOFTMAX "e = exp(x - max(x, axis=1, keepdims=true))\n"

static void agree(void **state, const char *program, const char *first, const char *second) {
  kgen_graph *graph = parse_program(program);
  const void *arguments[MOST_LISTED];
  kgen_reference *reference = NULL;
  parse_arguments(graph, (const char *[]){first, second}, arguments);
  assert_ok(kgen_reference_evaluate(graph, NULL, arguments, NULL, &reference));
  verdict found =
      run_and_compare(*state, graph, (kgen_compile_options){0}, NULL, arguments, reference);
  if (found.failure[0] || found.unchecked * 20 > found.elements)
    fail_msg("%s\n%d unchecked: %s", program, (int)found.unchecked, found.failure);
  kgen_reference_release(reference);
  free_arguments(graph, arguments);
  kgen_graph_release(graph);
}

static void softmax_keeps_its_smallest_weights(void **state) {
  agree(state,
        "func f(x: f32[4, 16], y: f32[3000, 1]) {\n" SOFTMAX
        "  pairs = y * (iota(f32[3000, 2], 0) * iota(f32[3000, 2], 1))\n"
        "  d = exp(pairs - max(pairs, axis=1, keepdims=true))\n"
        "  return e / sum(e, axis=1, keepdims=true), d * (1 / sum(d, axis=1, keepdims=true)) }",
        WIDE " " WIDE " nan " WIDE " inf", "-0.0351");
}

/* Rising terms rescale the sum at every step, and the rows start at each alignment. */
static void long_sums_of_exponentials_keep_their_bound(void **state) {
  agree(state,
        "func f(y: f32[4, 20001], slope: f32[4, 1]) {\n"
        "  x = y + slope * iota(f32[4, 20001], 1)\n" SOFTMAX
        "  return sum(e, axis=1), e / sum(e, axis=1, keepdims=true) }",
        "0 -3 -11 -inf -9 -90 -10", "0 1e-5 0.01 -0.001");
}

/* Where the maximum is not finite, the terms may be huge, or all zero. */
static void a_guarded_sum_keeps_its_zero_and_its_infinity(void **state) {
  agree(state,
        "func f(x: f32[5, 16], shift: f32[5, 1]) {\n"
        "  y = x + shift\n  top = max(y, axis=1, keepdims=true)\n"
        "  return sum(exp(y - where(is_finite(top), top, 0)), axis=1) }",
        WIDE " " WIDE " inf 88.5 89 100 3e38 1e9 -inf 0 1 2 3 4 5 6 7 8", "3 -inf 0 nan -200");
}

static void long_runs_of_a_function_agree_to_their_ends(void **state) {
  agree(state,
        "func f(x: f32[9, 1031], y: bf16[9, 1031]) {\n"
        "  return tanh(x[:, 2:]) * x[:, 1:-1], y / (1 + exp(-y)) }",
        WIDE " 0.7 3 nan", "0.5 -3 90 -100 inf 1e-3 7");
}

/* Their arguments may be positive, their sums may be tiny, or something else sees them. */
static void other_exponentials_keep_their_own_bound(void **state) {
  agree(state,
        "func f(x: f32[16, 16], y: f32[16, 16]) {\n" SOFTMAX "  across = exp(x - max(x, axis=1))\n"
        "  other = exp(y - max(x, axis=1, keepdims=true))\n"
        "  down = exp(y - max(y, axis=0, keepdims=true))\n"
        "  return e, e / sum(e, axis=1, keepdims=true), sum(across, axis=1), sum(other, axis=1),\n"
        "    sum(down, axis=1) }",
        "70 3 -9 11 0.5 -17 2 1 0 4 -30 8 7 6 5 -1 9 -2 -3 -4 -5 -6 -7", "-20 61 -33 -5 -41");
}

static void an_exponential_beside_a_constant_overflows_when_it_should(void **state) {
  agree(state,
        "func f(x: f32[20], step: f32[]) {\n"
        "  y = (iota(f32[8000]) - 4000) * step\n"
        "  return 1 + exp(-x), exp(x) + -1, exp(x * 0.999) + 1e-18, exp(x * 0.998) + 1e-37,\n"
        "    exp(y) + 1e-18, 1e-18 + exp(-(y * 0.3)) }",
        WIDE " nan 88.72283 88.72284 -88.72284", "0.0229");
}

static void pairs_of_halves_round_as_f32_does(void **state) {
  static const char *const types[][3] = {{"bf16", "1 3e38 1e-38 -0.0 1.0078125 inf nan 9e-41 257",
                                          "0.00390625 3e38 0.0 -1 0.51 1e-2 -inf"},
                                         {"f16", "1 65504 6e-5 -0.0 1.001 inf nan 6e-8 2049",
                                          "0.00048828125 16 0.0 -1 0.51 1e-2 -inf"}};
  for (size_t i = 0; i < KG_COUNT(types); i++) {
    char program[256];
    (void)snprintf(
        program, sizeof program,
        "func f(a: %s[64, 8], b: %s[64, 8]) { return a + b, a - b, a * b, b[:, 0:1] - a }",
        types[i][0], types[i][0]);
    place where = *(const place *)*state;
    agree(state, program, types[i][1], types[i][2]);
    /* Before sm_90, pairs of bf16 have only an FMA. */
    if (strncmp(where.target, "sm_9", 4) == 0) {
      where.target = "sm_80";
      agree(&(void *){&where}, program, types[i][1], types[i][2]);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(softmax_keeps_its_smallest_weights),
      cmocka_unit_test(long_sums_of_exponentials_keep_their_bound),
      cmocka_unit_test(a_guarded_sum_keeps_its_zero_and_its_infinity),
      cmocka_unit_test(long_runs_of_a_function_agree_to_their_ends),
      cmocka_unit_test(other_exponentials_keep_their_own_bound),
      cmocka_unit_test(an_exponential_beside_a_constant_overflows_when_it_should),
      cmocka_unit_test(pairs_of_halves_round_as_f32_does)};
  return run_in_every_place(tests, KG_COUNT(tests));
}

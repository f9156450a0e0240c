/* Small programs that other kernel compilers have got wrong, with their right results. */
#include "ir/number.h"
#include "tests/programs/values.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct example {
  const char *program;
  const char *arguments[MOST_LISTED], *results[MOST_LISTED];
  double tolerance;
  uint64_t first_seed;
} example;

static void check_result(const example *e, const kgen_port_info *port, const void *actual,
                         const char *text, uint64_t schedule_seed) {
  void *expected = parse_elements(port, text);
  for (size_t i = 0; i < fixed_count(port); i++) {
    uint64_t got = kg_load_element(actual, port->dtype, i);
    uint64_t wanted = kg_load_element(expected, port->dtype, i);
    bool is_float = kg_is_float(port->dtype);
    double a = is_float ? kg_float_from_bits(port->dtype, got) : (double)got;
    double b = is_float ? kg_float_from_bits(port->dtype, wanted) : (double)wanted;
    if (got != wanted && !(is_float && (fabs(a - b) <= e->tolerance || (isnan(a) && isnan(b)))))
      fail_msg("%s\nwith schedule seed %d, element %zu of %s is %.9g, not %.9g", e->program,
               (int)schedule_seed, i, port->name, a, b);
  }
  test_free(expected);
}

/* Under the best schedule and some random ones; fewer where a driver is slow to build. */
static void check(void **state, example e) {
  const place *where = *state;
  kgen_graph *graph = parse_program(e.program);
  const void *arguments[MOST_LISTED];
  parse_arguments(graph, e.arguments, arguments);
  for (uint64_t seed = e.first_seed; seed < e.first_seed + (where->is_cpu ? 3 : 1); seed++) {
    kgen_program *program = NULL;
    void *results[MOST_LISTED] = {0};
    size_t sizes[MOST_LISTED];
    assert_ok(load_program(where, graph, (kgen_compile_options){.schedule_seed = seed}, &program));
    assert_ok(run_guarded(where, program, NULL, arguments, results, sizes));
    for (size_t i = 0; i < kgen_graph_result_count(graph); i++) {
      check_result(&e, kgen_graph_result(graph, i), results[i], e.results[i], seed);
      free(results[i]);
    }
    kgen_program_release(program);
  }
  free_arguments(graph, arguments);
  kgen_graph_release(graph);
}

#define CHECK(...) check(state, (example){.program = __VA_ARGS__})

static void a_padding_lane_never_wins_argmin(void **state) {
  CHECK("func f(x: f32[20]) { return argmin(x), argmin(i32(x)) }",
        {"20 19 18 17 16 15 14 13 12 11 10 9 8 7 6 5 4 3 2 1"}, {"19", "19"});
}

/* Added one by one, these would drift by about 1%. */
static void long_sums_of_equal_terms_do_not_drift(void **state) {
  CHECK("func f(x: f32[300000]) { return sum(x), sum(reshape(x, [100000, 3]), axis=0) * 3 }",
        {"0.1"}, {"30000", "30000"}, 0.2);
}

static void assert_any_schedule_agrees(const place *where, const char *program, const int64_t *dims,
                                       const float *elements) {
  kgen_graph *graph = parse_program(program);
  const void *arguments[] = {elements};
  kgen_reference *reference = NULL;
  assert_ok(kgen_reference_evaluate(graph, dims, arguments, NULL, &reference));
  for (uint64_t seed = 0; seed < (where->is_cpu ? 8U : 1U); seed++) {
    kgen_compile_options options = {sizeof options, .schedule_seed = seed};
    verdict found = run_and_compare(where, graph, options, dims, arguments, reference);
    assert_string_equal(found.failure, "");
  }
  kgen_reference_release(reference);
  kgen_graph_release(graph);
}

/* Runs of the later terms come to about the total's last place. */
static void small_terms_after_large_ones_do_not_drift(void **state) {
  assert_any_schedule_agrees(
      *state,
      "func f(x: f32[3]) { return sum(select(iota(i32[65539, 3], 0) < 2, 2.419368, x), axis=0) }",
      NULL, (const float[]){4.8e-10F, 5e-10F, 1.5e-9F});
}

/* Unrounded, 257 would leave 1. */
static void a_convert_there_and_back_rounds(void **state) {
  CHECK("func f(x: bf16[3]) { return bf16(f32(x + 1)) - x }", {"256"}, {"0"});
  CHECK("func f(x: f16[3]) { return f16(f64(reverse(x + 1, axis=0))) - x }", {"2048"}, {"0"});
}

/* The evaluator's own sum is in f64 too. */
static void a_long_f64_dot_of_equal_terms_agrees(void **state) {
  assert_any_schedule_agrees(
      *state, "func f(x: f32[1]) {\n  v = broadcast(f64(x[0]) / 3, [65536])\n  return v @ v\n}",
      NULL, (const float[]){1});
}

/* The schedule is made for sizes far larger than these. */
static void long_sums_over_symbolic_sizes_do_not_drift(void **state) {
  assert_any_schedule_agrees(
      *state,
      "dim m\ndim n\nfunc f(x: f32[3]) { return sum(broadcast(x, [m, n, 3]), axis=[0, 1]) }",
      (const int64_t[]){40000, 1}, (const float[]){0.453708F, 0.7F, 0.1F});
}

/* The first of each pair becomes a formula, and the second only looks like one. */
static void constants_that_are_ramps_keep_their_values(void **state) {
  CHECK("func f(x: i32[16]) {\n"
        "  return x + [-3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12],\n"
        "    x + [-3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13] }",
        {"3"}, {"0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15", "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 16"});
  for (int form = 0; form < 4; form++) {
    bool flaw = form % 2, inverts = form / 2;
    char program[4096] = "func f(x: i32[]) { return sum(where([", *end = strchr(program, 0);
    for (int i = 0; i < 16; i++)
      for (int j = 0; j < 17; j++)
        end += snprintf(end, 16, "%s%s%s", j ? "" : "[",
                        ((j <= i && j > i - 3) || (flaw && i == 9 && j == 16)) != inverts ? "true"
                                                                                          : "false",
                        j < 16 ? "," : "],");
    (void)snprintf(end, 32, "], x + %d, x + %d), axis=1) }", !inverts, inverts);
    CHECK(program, {"0"},
          {flaw ? "1 2 3 3 3 3 3 3 3 4 3 3 3 3 3 3" : "1 2 3 3 3 3 3 3 3 3 3 3 3 3 3 3"});
  }
}

/* As an FMA across two rounds, the square of 4097 would keep its last bit, and leave 1. */
static void unrolling_a_loop_changes_no_bits(void **state) {
  CHECK(
      "func go(i, x, y) { return i < 2 }\n"
      "func step(i, x, y) { d = x - y\n return i + 1, d * d, y + 16785408 }\n"
      "func f(x: f32[4], y: f32[4]) { i, a, b = while_loop(go, step, [i32(0), x, y])\n return a }",
      {"4097", "0"}, {"0"});
}

/* The values past the live keys are NaN. Equal scores leave the mean of the others. */
static void masked_values_contribute_nothing(void **state) {
  static const char *const masks[][2] = {{"< 37", "-inf"}, {">= 203", "-1e9"}};
  for (size_t i = 0; i < KG_COUNT(masks); i++) {
    char program[1024];
    (void)snprintf(
        program, sizeof program,
        "func f(q: f32[20, 16], k: f32[240, 16], v: f32[240, 32]) {\n"
        "  live = iota(i32[240]) %s\n"
        "  s = where(live, q @ transpose(k), %s)\n"
        "  e = exp(s - max(s, axis=1, keepdims=true))\n"
        "  return e / sum(e, axis=1, keepdims=true) @ where(reshape(live, [240, 1]), v, nan) }",
        masks[i][0], masks[i][1]);
    CHECK(program, {"1", "0.5", "3 5"}, {"3 5"}, 1e-5);
  }
}

/* Both passes over the row need exp(x), which is the same all along the innermost loop. */
static void a_resident_row_may_repeat_its_elements(void **state) {
  CHECK("func f(x: f64[2, 2053]) {\n"
        "  e = exp(dot_general(x, constant(1.0, f64[2, 2, 3]), [0], [1]))\n"
        "  return e / sum(e) * 12318 }",
        {"0.5"}, {"1"}, 1e-9);
}

/* Random schedules give a lone fold several lanes, and so the index too. */
static void a_custom_fold_may_give_an_index(void **state) {
  const place *where = *state;
  kgen_graph *graph =
      parse_program("func last(a, b) { return b }\n"
                    "func f(x: f32[32], i: i32[32]) { return take(x, reduce(last, i, 0), 0) }");
  const void *arguments[MOST_LISTED];
  parse_arguments(graph, (const char *[]){"1 2 3 4 5 6 7", "9 1 4"}, arguments);
  kgen_reference *reference = NULL;
  assert_ok(kgen_reference_evaluate(graph, NULL, arguments, NULL, &reference));
  for (uint64_t seed = 1; seed <= (where->is_cpu ? 2 : 6); seed++) {
    verdict found = run_and_compare(where, graph, (kgen_compile_options){.schedule_seed = seed},
                                    NULL, arguments, reference);
    assert_string_equal(found.failure, "");
  }
  kgen_reference_release(reference);
  free_arguments(graph, arguments);
  kgen_graph_release(graph);
}

/* The live keys fill whole tiles, so the maximum first moves at the masked ones. */
static void a_row_of_nan_scores_outlasts_its_mask(void **state) {
  CHECK("func f(q: f32[48, 16], k: f32[400, 16], v: f32[400, 32]) {\n"
        "  s = where(iota(i32[400]) < 192, q @ transpose(k), -1e9)\n"
        "  e = exp(s - max(s, axis=1, keepdims=true))\n"
        "  return e / sum(e, axis=1, keepdims=true) @ v }",
        {"nan", "0.5", "3 5"}, {"nan"});
}

static void an_empty_argmax_can_be_summed(void **state) {
  CHECK("func f(x: f32[0, 7], y: i32[]) { return sum(argmax(concatenate([x, x], 1), axis=1)) + y }",
        {"", "3"}, {"3"});
}

/* Sizes that once broke the algebra of indices: a negative lower bound, and a dimension that only a
 * result has. */
static void odd_symbolic_sizes_compile(void **state) {
  const place *where = *state;
  static const char *const programs[] = {
      "func f(x: f32[m, 5]) { return sum(x[3423:], axis=0), x[3423:] * 2 }",
      "dim m\nfunc f(x: f32[]) { return broadcast(x, [m]), sum(broadcast(x, [m])) }"};
  for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
    kgen_graph *graph = parse_program(programs[i]);
    static float elements[3440 * 5] = {1.5F, [3430 * 5] = 2};
    const void *arguments[] = {elements};
    const int64_t dims[] = {3440};
    kgen_reference *reference = NULL;
    assert_ok(kgen_reference_evaluate(graph, dims, arguments, NULL, &reference));
    verdict found =
        run_and_compare(where, graph, (kgen_compile_options){0}, dims, arguments, reference);
    assert_string_equal(found.failure, "");
    kgen_reference_release(reference);
    kgen_graph_release(graph);
  }
}

/* run_guarded stands a canary after every result. */
static void a_reduction_stores_only_its_outputs(void **state) {
  CHECK("func f(x: f32[66, 5], y: f32[5, 66]) { return sum(x, axis=1), sum(y, axis=0) }",
        {"1 2 3 4 5", "1 2 3"}, {"15", "5 10 15"});
}

/* Each is one warp of some width, with no barrier, where only the first threads store. */
static void threads_that_store_nothing_still_shuffle(void **state) {
  CHECK("func f(x: f32[64]) { return sum(x) }", {"1 2 3 4"}, {"160"});
  CHECK("func f(x: f32[128]) { return sum(x) }", {"1 2 3 4"}, {"320"});
  CHECK("func f(x: i32[256]) { return sum(x) }", {"1 2 3 4"}, {"640"});
}

static void a_short_last_block_stores_every_sum(void **state) {
  CHECK("func f(a: f32[3, 300], b: f32[3, 300, 7]) { return dot_general(a, b, [1], [1]) }",
        {"1", "2"}, {"600"});
}

static void one_live_thread_updates_a_block(void **state) {
  CHECK("func f(a: f32[4, 7, 64], b: f32[64, 300], i: i32, j: u8) { y = a @ b\n"
        "  block = cbrt(dynamic_slice(y, [0, i32(j), 68], [4, 1, 1])) * 16\n"
        "  return update(y, block, [i, i32(j), 68]) }",
        {"1", "1", "0", "2"}, {"64"}, 1e-4);
}

/* The second kernel's guard is 0 <= 79 - thread, which Intel's CPU runtime would solve backwards
 * after it has seen the first kernel. */
static void a_short_only_block_stores_every_element(void **state) {
  CHECK("func last(a: f32[], b: f32[]) { return select(b != 0, b, a) }\n"
        "func f(x: f32[5, 17]) {\n"
        "  return broadcast(reduce(last, x, constant(0.0, f32[]), axis=[1]), [16, 5], axes=[1]) }",
        {"7"}, {"7"}, .first_seed = 949128);
}

static void a_lone_last_lane_is_stored_narrow(void **state) {
  CHECK("func f(x: u32[64], i: i32[1025]) { return u16(x[i]) }", {"7", "3"}, {"7"});
  CHECK("func f(x: i64[64], i: i32[33]) { return i8(x[i]), i32(x[i]) }", {"7", "3"}, {"7", "7"});
}

static void nan_passes_through_max_and_min(void **state) {
  CHECK("func f(x: f32[3]) { return max(x), min(x) }", {"1 nan 3"}, {"nan", "nan"});
  CHECK("func f(x: f32[2]) { return max(x), max(constant([nan, 1], f32[2])) }", {"nan 1"},
        {"nan", "nan"});
  CHECK("func f(a: f32[2], b: f32[2]) { return maximum(a, b), minimum(a, b) }", {"5 nan", "nan 5"},
        {"nan", "nan"});
}

static void argmax_takes_a_nan_and_then_the_first_index(void **state) {
  CHECK("func f(x: f32[2, 2]) { return argmax(x, axis=1) }", {"nan 4 4 nan"}, {"0 1"});
  CHECK("func f(x: i32[4], long: i32[100000]) { return argmax(x), argmax(long) }",
        {"1 7 7 7", "1 7 7 7"}, {"1", "1"});
}

#define SOFTMAX(shape)                                                                             \
  "func f(x: f32" shape ") {\n  e = exp(x - max(x, axis=1, keepdims=true))\n"                      \
  "  return e / sum(e, axis=1, keepdims=true)\n}"

static void softmax_of_a_masked_row_is_nan(void **state) {
  CHECK(SOFTMAX("[3, 2]"), {"-inf nan -inf -inf -inf 0"}, {"nan nan nan nan 0 1"});
  CHECK(SOFTMAX("[1, 200000]"), {"-inf nan"}, {"nan"});
  CHECK(SOFTMAX("[1, 200000]"), {"-inf"}, {"nan"});
}

static void variance_does_not_cancel(void **state) {
  CHECK("func f(x: f32[4]) {\n  d = x - mean(x)\n  v = mean(d * d)\n  return v, d * rsqrt(v)\n}",
        {"80000 80001 80002 80003"}, {"1.25", "-1.3416408 -0.4472136 0.4472136 1.3416408"}, 1e-6);
  CHECK("func f(x: f32[200, 3]) { return mean(square(x - mean(x, axis=0)), axis=0) }",
        {"80000 80001 80002 80003"}, {"1.25"}, 1e-2);
}

static void f16_accumulates_in_f32(void **state) {
  CHECK("func f(x: f16[2000]) { return sum(x) }", {"3"}, {"6000"});
  CHECK("func f(x: f16[2]) { return mean(x), sum(x) / 2 }", {"60000"}, {"60000", "60000"});
}

static void a_long_sum_of_equal_terms_does_not_drift(void **state) {
  CHECK("func f(x: f32[]) { return sum(broadcast(x, [4000000])) }", {"0.1"}, {"400000"}, 1.5);
}

static void every_user_sees_the_same_product(void **state) {
  CHECK("func f(a: f32[9], b: f32[9]) {\n  m = a * b\n  return m - m\n}", {"1.1", "1.1"}, {"0"});
  CHECK("func f(a: f32[9], b: f32[9]) {\n  m = a * b\n  return m - m, m\n}", {"1.1", "1.1"},
        {"0", "1.21000004"});
}

static void an_empty_axis_gives_empty_results_and_identities(void **state) {
  CHECK("func f(a: f32[0, 8], b: f32[0, 8]) { return a + b }", {"", ""}, {""});
  CHECK("func f(a: f32[0, 8]) { return sum(a, axis=0), max(a, axis=0) }", {""}, {"0", "-inf"});
}

static void division_rounds_as_each_op_says(void **state) {
  CHECK("func f(a: i32[2], b: i32[2]) { return a // b, a % b, div(a, b), rem(a, b) }",
        {"-7 7", "2 -2"}, {"-4 -4", "1 -1", "-3 -3", "-1 1"});
  CHECK("func f() { return div(2 * iota(i32[3]) - 3, 2) }", {0}, {"-1 0 0"});
  CHECK("func f(i: i32[3]) { return div(2 * i - 3, 2) }", {"0 1 2"}, {"-1 0 0"});
  CHECK("func f(x: i32[3]) { return take(x, div(2 * iota(i32[3]) - 3, 2) + 1) }", {"10 20 30"},
        {"10 20 20"});
}

static void every_row_of_a_tall_tensor_is_computed(void **state) {
  CHECK("func f(x: f32[65536, 2]) { return x - max(x, axis=1, keepdims=true) }", {"1 3 7 4 5 5"},
        {"-2 0 0 -3 0 0"});
}

static void a_gather_from_an_empty_axis_is_refused(void **state) {
  static const char fixed[] = "func f(x: f32[0, 4], i: i32[3]) { return take(x, i) }";
  kgen_graph *graph = NULL;
  assert_int_equal(kgen_graph_parse(fixed, sizeof fixed - 1, &graph), KGEN_ERROR_INVALID);
  graph = parse_program("func f(x: f32[n, 4], i: i32[3]) { return take(x, i) }");
  kgen_program *program = NULL;
  assert_ok(load_program(*state, graph, (kgen_compile_options){0}, &program));
  const int32_t indices[3] = {0};
  void *result = NULL;
  size_t size = 0;
  assert_int_equal(run_guarded(*state, program, (const int64_t[]){0},
                               (const void *[]){NULL, indices}, &result, &size),
                   KGEN_ERROR_INVALID);
  kgen_program_release(program);
  kgen_graph_release(graph);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_padding_lane_never_wins_argmin),
      cmocka_unit_test(a_reduction_stores_only_its_outputs),
      cmocka_unit_test(an_empty_argmax_can_be_summed),
      cmocka_unit_test(a_row_of_nan_scores_outlasts_its_mask),
      cmocka_unit_test(a_resident_row_may_repeat_its_elements),
      cmocka_unit_test(a_custom_fold_may_give_an_index),
      cmocka_unit_test(masked_values_contribute_nothing),
      cmocka_unit_test(unrolling_a_loop_changes_no_bits),
      cmocka_unit_test(constants_that_are_ramps_keep_their_values),
      cmocka_unit_test(long_sums_of_equal_terms_do_not_drift),
      cmocka_unit_test(long_sums_over_symbolic_sizes_do_not_drift),
      cmocka_unit_test(small_terms_after_large_ones_do_not_drift),
      cmocka_unit_test(a_long_f64_dot_of_equal_terms_agrees),
      cmocka_unit_test(a_convert_there_and_back_rounds),
      cmocka_unit_test(odd_symbolic_sizes_compile),
      cmocka_unit_test(threads_that_store_nothing_still_shuffle),
      cmocka_unit_test(a_short_last_block_stores_every_sum),
      cmocka_unit_test(a_short_only_block_stores_every_element),
      cmocka_unit_test(a_lone_last_lane_is_stored_narrow),
      cmocka_unit_test(one_live_thread_updates_a_block),
      cmocka_unit_test(nan_passes_through_max_and_min),
      cmocka_unit_test(argmax_takes_a_nan_and_then_the_first_index),
      cmocka_unit_test(softmax_of_a_masked_row_is_nan),
      cmocka_unit_test(variance_does_not_cancel),
      cmocka_unit_test(f16_accumulates_in_f32),
      cmocka_unit_test(a_long_sum_of_equal_terms_does_not_drift),
      cmocka_unit_test(every_user_sees_the_same_product),
      cmocka_unit_test(an_empty_axis_gives_empty_results_and_identities),
      cmocka_unit_test(division_rounds_as_each_op_says),
      cmocka_unit_test(every_row_of_a_tall_tensor_is_computed),
      cmocka_unit_test(a_gather_from_an_empty_axis_is_refused),
  };
  return run_in_every_place(tests, KG_COUNT(tests));
}

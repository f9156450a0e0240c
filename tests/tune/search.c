/* What the search crowns, and what it discards. */
#include "tests/cache/inject.h"
#include "tests/tune/lab.h"

#include <stdlib.h>
#include <string.h>

static const char scale[] = "func scale(x: f32[100000]) { return x * 3.0 }";
static const char total[] = "func total(x: f32[4, 700]) { return sum(x, axis=1) }";
static const char apart[] = "func apart(x: f32[64, 20000], y: f32[300000]) {\n"
                            "  return max(x, axis=1), y * 3.0\n}";

static kgen_cache *cache;

static int enter(void **state) {
  int failed = enter_folder(state);
  cache = open_cache(in_folder("cache"), 0);
  return failed;
}

static int leave(void **state) {
  OK(kgen_cache_close(cache));
  return leave_folder(state);
}

static const char *schedules_of(const char *text) {
  return explained(text, (kgen_compile_options){.cache = cache});
}

static void expect_untuned(const char *text, const kgen_tune_status *status) {
  assert_int_equal(status->tuned_kernels, 0);
  assert_true(status->best_ms == status->default_ms);
  assert_null(strstr(schedules_of(text), "tuned"));
}

static double later_is_faster(lab *l, int number, const char *schedule) {
  (void)l, (void)schedule;
  return number <= 3 ? 1 - 0.2 * number : 2;
}

static void the_fastest_wins(void **state) {
  (void)state;
  lab l = {.cache = cache, .builds = 5, .time_ms = later_is_faster};
  kgen_tune_status status = tune_in(&l, scale);
  assert_int_equal(status.ending, KGEN_TUNE_BUDGET_SPENT);
  assert_int_equal(status.candidates, 6);
  assert_int_equal(status.tuned_kernels, 1);
  assert_true(status.default_ms == 1);
  assert_float_equal(status.best_ms, 0.4, 1e-6);
  assert_non_null(strstr(schedules_of(scale), l.schedules[3]));
}

static double all_are_faster(lab *l, int number, const char *schedule) {
  (void)l, (void)schedule;
  return number ? 0.5 : 1;
}

/* Multiplies by the float after 3, wherever a tuned plan multiplied by 3. */
static void miss_by_an_ulp(lab *l, kg_plan *plan) {
  (void)l;
  for (int i = 0; i < plan->launches.count; i++) {
    const kg_plan_launch *launch = &plan->launches.items[i];
    const kg_tir_kernel *kernel = plan->kernels.items[launch->kernel];
    for (int j = 0; j < kernel->code.count && launch->nests.items[0]->is_tuned; j++) {
      kg_tir_instruction *x = &kernel->code.items[j];
      x->immediate += x->op == KG_TIR_CONST && x->immediate == 0x40400000;
    }
  }
}

static void skip_a_block(lab *l, kg_plan *plan) {
  (void)l;
  kg_nest *nest = (kg_nest *)plan->launches.items[0].nests.items[0];
  nest->grid = kg_const(nest->kernel->exprs, nest->grid->value - 1);
}

static void wrong_results_are_discarded(void **state) {
  (void)state;
  void (*const faults[])(lab *, kg_plan *) = {miss_by_an_ulp, skip_a_block};
  for (size_t i = 0; i < KG_COUNT(faults); i++) {
    lab l = {.cache = cache, .builds = 2, .time_ms = all_are_faster, .spoil = faults[i]};
    kgen_tune_status status = tune_in(&l, scale);
    assert_int_equal(status.wrong, 2);
    assert_non_null(strstr(status.first_wrong, "result0 differs at ["));
    expect_untuned(scale, &status);
  }
}

static void a_wrong_kernel_does_not_bar_a_right_one(void **state) {
  (void)state;
  lab l = {.cache = cache, .builds = 3, .time_ms = all_are_faster, .spoil = miss_by_an_ulp};
  kgen_tune_status status = tune_in(&l, apart);
  assert_int_equal(status.wrong, 1);
  assert_int_equal(status.tuned_kernels, 1);
  const char *schedules = schedules_of(apart), *product = strstr(schedules, "pointwise");
  assert_non_null(strstr(schedules, "tuned"));
  assert_null(strstr(kg_format(&arena, "%.*s", (int)strcspn(product, "\n"), product), "tuned"));
}

/* Fewer lanes add in another order, and so round otherwise. */
static double narrow_is_faster(lab *l, int number, const char *schedule) {
  static long widest;
  long lanes = strtol(strstr(schedule, "vector ") + strlen("vector "), NULL, 10);
  (void)l;
  widest = number ? widest : lanes;
  return lanes < widest ? 0.5 : 1;
}

static void other_roundings_go_before_the_reference(void **state) {
  (void)state;
  lab l = {.cache = cache, .builds = 30, .time_ms = narrow_is_faster, .stop_after_kernels = 1};
  assert_int_equal(tune_in(&l, total).tuned_kernels, 1);

  /* Nothing can be said of the difference between two such sums. */
  static const char vague[] = "func vague(x: f32[4, 700]) {\n"
                              "  return 1.0 / (sum(x, axis=1) - sum(x * 1.0000001, axis=1))\n}";
  l = (lab){.cache = cache, .builds = 4, .time_ms = narrow_is_faster};
  kgen_tune_status status = tune_in(&l, vague);
  assert_true(status.unchecked > 0);
  assert_non_null(strstr(status.first_unchecked, "better conditioned"));
  expect_untuned(vague, &status);
}

static double narrow_rows_are_faster(lab *l, int number, const char *schedule) {
  return strstr(schedule, "rows") ? narrow_is_faster(l, number, schedule) / 100 : 1e-6;
}

/* The second result makes the reference slow, by its guess. */
static void a_slow_reference_waits_its_turn(void **state) {
  (void)state;
  static const char mixed[] = "func mixed(x: f32[4, 700], y: f32[1000, 1], z: f32[1, 1000]) {\n"
                              "  return sum(x, axis=1), y * z + y\n}";
  lab l = {.cache = cache, .builds = 30, .build_ms = 10, .time_ms = narrow_rows_are_faster};
  kgen_tune_status status = tune_in(&l, mixed);
  assert_int_equal(status.tuned_kernels, 1);
  assert_true(l.built_before_reference > 8);

  l = (lab){.cache = cache,
            .builds = 4,
            .build_ms = 10,
            .time_ms = narrow_rows_are_faster,
            .options.untuned = 1};
  status = tune_in(&l, mixed);
  assert_true(status.unchecked > 0 && status.tuned_kernels == 0);
  assert_non_null(strstr(status.first_unchecked, "give a larger budget"));
}

/* Every candidate's first time is lucky. After that, any time may be a fifth off. */
static double only_noise(lab *l, int number, const char *schedule) {
  static bool was_timed[MOST_SCHEDULES];
  (void)schedule;
  bool is_lucky = number && !was_timed[number];
  was_timed[number] = true;
  l->random++;
  return is_lucky ? 0.5 : 0.8 + 0.4 * (double)(kg_hash(&l->random, 8) >> 40) * 0x1p-24;
}

/* The first candidate is faster for as long as the search lasts, as if the machine were quieter. */
static double a_lucky_spell(lab *l, int number, const char *schedule) {
  (void)schedule;
  return number == 1 && l->built == 2 ? 0.5 : 1;
}

static void noise_is_not_crowned(void **state) {
  (void)state;
  lab l = {.cache = cache, .builds = 8, .time_ms = only_noise};
  kgen_tune_status status = tune_in(&l, scale);
  expect_untuned(scale, &status);
  l = (lab){.cache = cache, .builds = 1, .time_ms = a_lucky_spell};
  status = tune_in(&l, scale);
  expect_untuned(scale, &status);
}

static void fail_twice(lab *l, kg_plan *plan) {
  if (l->built == 2)
    kg_raise(KGEN_ERROR_INTERNAL, "the worker died");
  if (l->built == 3)
    KG_PUSH(plan->arena, plan->requirements,
            (kg_requirement){kg_const(plan->sizes, -1), "it cannot launch"});
}

static void failures_are_survived(void **state) {
  (void)state;
  lab l = {.cache = cache, .builds = 3, .time_ms = all_are_faster, .spoil = fail_twice};
  kgen_tune_status status = tune_in(&l, scale);
  assert_int_equal(status.failed, 2);
  assert_string_equal(status.first_failed, "the worker died");
  assert_non_null(strstr(schedules_of(scale), l.schedules[2]));
}

static void stopping_keeps_the_best(void **state) {
  (void)state;
  lab l = {.cache = cache, .builds = 100, .time_ms = later_is_faster, .stop_after_kernels = 1};
  kgen_tune_status status = tune_in(&l, scale);
  assert_int_equal(status.ending, KGEN_TUNE_STOPPED);
  assert_int_equal(status.candidates, 1);
  assert_non_null(strstr(schedules_of(scale), l.schedules[1]));
}

static double rows_take_the_time(lab *l, int number, const char *schedule) {
  (void)l, (void)number;
  return strstr(schedule, "pointwise") ? 0.001 : 1;
}

static void only_what_takes_time_is_tuned(void **state) {
  (void)state;
  lab l = {.cache = cache, .builds = 2, .time_ms = rows_take_the_time};
  assert_int_equal(tune_in(&l, apart).candidates, 3);
  for (int i = 1; i <= l.count; i++)
    assert_null(strstr(l.schedules[i], "pointwise"));

  l = (lab){.cache = cache, .builds = 2, .time_ms = rows_take_the_time};
  kgen_tune_status status = tune_in(&l, "func sorted(x: f32[8]) { return sort(x) }");
  assert_int_equal(status.ending, KGEN_TUNE_EXHAUSTED);
  assert_int_equal(status.candidates, 0);
}

static void fail_an_allocation(lab *l, kg_plan *plan) {
  (void)plan;
  if (l->built == 2)
    inject((fault){"allocation", (int)l->random, 1});
}

/* From the first candidate on. The sanitizers' pass looks for leaks. */
static void any_allocation_may_fail(void **state) {
  (void)state;
  for (int skip = 0, failures = 1; failures; skip += 1 + skip / 8) {
    lab l = {.time_ms = first_is_fastest,
             .spoil = fail_an_allocation,
             .random = (uint64_t)skip,
             .builds = 1,
             .stop_after_kernels = 1,
             .may_fail = true};
    kgen_tune_status status = tune_in(&l, total);
    failures = injected.failures;
    inject_nothing();
    assert_true(failures || (skip > 0 && status.candidates == 1 && !status.failed));
  }
}

static void bad_requests_are_refused(void **state) {
  (void)state;
  kgen_device *device = NULL;
  kgen_graph *graph = parse(scale);
  OK(kgen_device_open("cpu", NULL, &device));
  float element = 0;
  kgen_tensor wrong = {&element, KGEN_F32, 1, {1}};
  kgen_tensor strided = {&element, KGEN_F32, 1, {100000}, (int64_t[]){0}};
  kgen_compile_options seeded = {sizeof seeded, .schedule_seed = 1};
  kgen_compile_options two = {sizeof two, "sm_80,sm_90"};
  const struct {
    const kgen_tensor *argument;
    kgen_tune_options options;
    const char *message;
  } cases[] = {{NULL, {0}, "`arguments` is null"},
               {&wrong, {0}, "100000"},
               {&strided, {0}, "has strides"},
               {&wrong, {.budget_ms = -1}, "must be positive"},
               {&wrong, {.compile = &seeded}, "cannot be tuned"},
               {&wrong, {.compile = &two}, "takes one target"}};
  for (size_t i = 0; i < KG_COUNT(cases); i++) {
    kgen_tune_options options = cases[i].options;
    options.struct_size = sizeof options;
    assert_int_equal(kgen_tune(device, graph, cases[i].argument, 1, &options, NULL),
                     KGEN_ERROR_INVALID);
    assert_non_null(strstr(kgen_error_message(), cases[i].message));
  }
  kgen_graph_release(graph);
  kgen_device_release(device);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter, leave)

int main(void) {
  const struct CMUnitTest tests[] = {TEST(the_fastest_wins),
                                     TEST(wrong_results_are_discarded),
                                     TEST(a_wrong_kernel_does_not_bar_a_right_one),
                                     TEST(other_roundings_go_before_the_reference),
                                     TEST(a_slow_reference_waits_its_turn),
                                     TEST(noise_is_not_crowned),
                                     TEST(failures_are_survived),
                                     TEST(stopping_keeps_the_best),
                                     TEST(only_what_takes_time_is_tuned),
                                     TEST(any_allocation_may_fail),
                                     TEST(bad_requests_are_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

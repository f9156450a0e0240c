/* What kgen_time runs and counts, and what the roofline remembers. No test looks at a speed. */
#include "runtime/timing.h"

#include "tests/runtime/support.h"

#include <string.h>

enum { MOST_TENSORS = 4, MOST_STEPS = 8 };

typedef struct trial {
  kgen_device *device;
  kgen_program *program;
  size_t arguments, count;
  kgen_tensor tensors[MOST_TENSORS];
  kgen_buffer *buffers[MOST_TENSORS];
  kgen_timing timing;
  kgen_step_timing steps[MOST_STEPS];
  int step_count;
} trial;

/* Goes through a bundle, and gives each tensor zeroed memory. A result takes over its alias's. */
static trial prepare(const char *device, const char *text, const int64_t *dims) {
  trial t = {open_device(device, 0), .timing.struct_size = sizeof t.timing};
  kgen_graph *graph = NULL;
  kgen_blob *blob = NULL;
  OK(kgen_graph_parse(text, strlen(text), &graph));
  OK(kgen_compile(
      graph, &(kgen_compile_options){sizeof(kgen_compile_options), kgen_device_target(t.device)},
      &blob));
  OK(kgen_program_load(t.device, kgen_blob_data(blob), kgen_blob_size(blob), &t.program));
  kgen_blob_release(blob);
  kgen_graph_release(graph);
  const kgen_signature *signature = kgen_program_signature(t.program);
  t.arguments = signature->argument_count;
  t.count = t.arguments + signature->result_count;
  OK(kgen_program_shapes(t.program, dims, t.tensors, t.tensors + t.arguments, NULL));
  for (size_t i = 0; i < t.count; i++) {
    size_t bytes = kgen_dtype_size(t.tensors[i].dtype);
    for (int axis = 0; axis < t.tensors[i].rank; axis++)
      bytes *= (size_t)t.tensors[i].shape[axis];
    OK(kgen_buffer_allocate(t.device, NULL, bytes, &t.buffers[i]));
    OK(kgen_buffer_fill(NULL, t.buffers[i], 0, bytes, "", 1));
    int alias = i < t.arguments ? -1 : signature->aliases[i - t.arguments];
    t.tensors[i].data = kgen_buffer_address(t.buffers[alias < 0 ? i : (size_t)alias]);
  }
  return t;
}

static void finish(trial *t) {
  for (size_t i = 0; i < t->count; i++)
    kgen_buffer_release(t->buffers[i]);
  kgen_program_release(t->program);
  kgen_device_release(t->device);
}

static kgen_status time_with(trial *t, kgen_timing_options options) {
  options.struct_size = sizeof options;
  return kgen_time(t->program, t->tensors, t->arguments, t->tensors + t->arguments,
                   t->count - t->arguments, &options, &t->timing);
}

static void quantiles_are_interpolated(void **state) {
  (void)state;
  kgen_timing four = kg_summarise_times((double[]){8, 1, 4, 2}, 4);
  assert_true(four.min_ms == 1 && four.p25_ms == 1.75 && four.median_ms == 3 && four.p75_ms == 5 &&
              four.max_ms == 8);
  kgen_timing one = kg_summarise_times((double[]){7}, 1);
  assert_true(one.min_ms == 7 && one.p25_ms == 7 && one.median_ms == 7 && one.p75_ms == 7);
}

static const char counter[] = "func f(x: i32[256]) -> (y replaces x) { return x + 1 }";

static int32_t runs_on_own_tensors(const trial *t) {
  int32_t count = 0;
  OK(kgen_buffer_read(NULL, t->buffers[0], 0, &count, sizeof count));
  return count;
}

static void copies_take_turns_and_are_freed(void **state) {
  (void)state;
  trial t = prepare("cpu", counter, NULL);
  OK(time_with(&t, (kgen_timing_options){.warm_up_ms = -1, .runs = 12}));
  assert_int_equal(t.timing.runs, 12);
  assert_int_equal(t.timing.copies, 1);
  assert_int_equal(runs_on_own_tensors(&t), 13);

  uint64_t used = stats_of(t.device).used_bytes;
  OK(time_with(&t, (kgen_timing_options){.warm_up_ms = -1, .runs = 12, .rotation_bytes = 3073}));
  assert_int_equal(t.timing.copies, 4);
  assert_int_equal(runs_on_own_tensors(&t), 13 + 1 + 12 / 4);
  assert_int_equal(stats_of(t.device).used_bytes, used);

  OK(time_with(&t,
               (kgen_timing_options){.warm_up_ms = -1, .timed_ms = 1e-9, .rotation_bytes = MIB}));
  assert_int_equal(t.timing.copies, 256);
  assert_int_equal(t.timing.runs, 5);
  finish(&t);
}

static void wrong_calls_are_refused(void **state) {
  (void)state;
  trial t = prepare("cpu", counter, NULL);
  FAILS(INVALID, "1 result", kgen_time(t.program, t.tensors, 1, NULL, 0, NULL, &t.timing));
  FAILS(INVALID, "struct_size",
        kgen_time(t.program, t.tensors, 1, t.tensors + 1, 1, NULL, &(kgen_timing){0}));
  t.tensors[0].strides = (int64_t[]){0};
  FAILS(INVALID, "'x' has strides", time_with(&t, (kgen_timing_options){.rotation_bytes = MIB}));
  t.tensors[0].shape[0] = 3;
  FAILS(INVALID, "'x'", time_with(&t, (kgen_timing_options){0}));
  FAILS(INVALID, "f32", kgen_peak_flops(t.device, KGEN_I32, NULL, &t.timing.min_ms));
  finish(&t);
}

static void a_gpu_is_timed_by_events_and_left_clean(void **state) {
  (void)state;
  const rig_control *rig = stand_in("cuda");
  if (!rig) {
    skip();
    return;
  }
  trial t = prepare("cuda", counter, NULL);
  int64_t asked = rig->count("cuEventElapsedTime") + rig->count("cuEventElapsedTime_v2");
  OK(time_with(&t, (kgen_timing_options){.warm_up_ms = -1, .runs = 40, .rotation_bytes = 4096}));
  assert_int_equal(t.timing.runs, 40);
  assert_int_equal(rig->count("cuEventElapsedTime") + rig->count("cuEventElapsedTime_v2"),
                   asked + 40);
  finish(&t);
  expect_clean(rig);
}

static void keep_step(void *context, const kgen_step_timing *step) {
  trial *t = context;
  assert_in_range(t->step_count, 0, MOST_STEPS - 1);
  t->steps[t->step_count++] = *step;
}

static trial steps_of(const char *text, const int64_t *dims) {
  trial t = prepare("cpu", text, dims);
  OK(time_with(
      &t, (kgen_timing_options){
              .dims = dims, .warm_up_ms = -1, .runs = 5, .visit_step = keep_step, .context = &t}));
  finish(&t);
  return t;
}

static void figures_follow_the_launchs_sizes(void **state) {
  (void)state;
  static const struct {
    const char *text;
    int64_t dims[3], read, written, flops;
    kgen_dtype dtype;
  } cases[] = {
      {"func f(x: f32[7, 9]) { return -x }", {0}, 252, 252, 63, KGEN_F32},
      {"func f(x: f64[n, 8], b: f64[8]) { return x + b }", {5}, 384, 320, 40, KGEN_F64},
      {"func f(a: bf16[m, k], b: bf16[k, n]) { return matmul(a, b, dtype=f32) }",
       {10, 20, 30},
       1600,
       1200,
       12000,
       KGEN_BF16},
      /* A gather reads the rows that it takes, and at most the whole table. */
      {"func f(t: i32[100, 64], i: i32[n]) { return take(t, i, axis=0) }",
       {3},
       780,
       768,
       -1,
       KGEN_I32},
      {"func f(t: i32[100, 64], i: i32[n]) { return take(t, i, axis=0) }",
       {300},
       26800,
       76800,
       -1,
       KGEN_I32},
  };
  for (size_t i = 0; i < KG_COUNT(cases); i++) {
    trial t = steps_of(cases[i].text, cases[i].dims);
    assert_int_equal(t.step_count, 1);
    assert_true(t.steps[0].launches == 1);
    assert_int_equal(t.steps[0].bytes_read, cases[i].read);
    assert_int_equal(t.steps[0].bytes_written, cases[i].written);
    assert_int_equal(t.steps[0].dtype, cases[i].dtype);
    if (cases[i].flops >= 0)
      assert_in_range(t.steps[0].flops, cases[i].flops, cases[i].flops + cases[i].flops / 100);
  }
}

static void a_loops_steps_count_every_round(void **state) {
  (void)state;
  trial t = steps_of("func more(i, x) { return i < 40 }\n"
                     "func step(i, x) { return i + 1, cumsum(x) }\n"
                     "func f(x: i32[64]) { return while_loop(more, step, [0, x]) }",
                     NULL);
  int looped = 0;
  for (int i = 0; i < t.step_count; i++)
    looped += t.steps[i].launches == 40 && t.steps[i].bytes_written == 256;
  assert_int_equal(looped, 1);
}

static void a_peak_is_measured_once(void **state) {
  (void)state;
  kgen_device *device = open_device("cpu", 0);
  kgen_peak_options options = {sizeof options};
  OK(kgen_cache_open_fresh(NULL, &options.cache));
  double first = 0, second = 0;
  OK(kgen_peak_bandwidth(device, &options, &first));
  kgen_memory_stats after = stats_of(device);
  assert_int_equal(after.used_bytes + after.cached_bytes, 0);
  OK(kgen_peak_bandwidth(device, &options, &second));
  assert_true(first > 0 && second == first);
  assert_int_equal(stats_of(device).requests, after.requests);
  kgen_cache_info info = {sizeof info};
  OK(kgen_cache_get_info(options.cache, &info));
  assert_int_equal(info.entries, 1);
  options.remeasure = 1;
  OK(kgen_peak_bandwidth(device, &options, &second));
  assert_true(stats_of(device).requests > after.requests);
  OK(kgen_cache_close(options.cache));
  kgen_device_release(device);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(quantiles_are_interpolated),
      cmocka_unit_test(copies_take_turns_and_are_freed),
      cmocka_unit_test(wrong_calls_are_refused),
      cmocka_unit_test(a_gpu_is_timed_by_events_and_left_clean),
      cmocka_unit_test(figures_follow_the_launchs_sizes),
      cmocka_unit_test(a_loops_steps_count_every_round),
      cmocka_unit_test(a_peak_is_measured_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The caller's thread pool, and compiling, loading and launching on many threads at once. */
#include "base/os.h"
#include "tests/runtime/support.h"

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 6, ROWS = 1500, SIDE = 96, LONG = 1 << 21 };

static kgen_graph *parse(const char *text) {
  kgen_graph *graph = NULL;
  kgen_graph_parse(text, strlen(text), &graph);
  return graph;
}

static kgen_program *compile(kgen_device *device, const char *text) {
  kgen_graph *graph = parse(text);
  kgen_program *program = NULL;
  kgen_program_compile(device, graph, NULL, &program);
  kgen_graph_release(graph);
  return program;
}

/* The caller's pool */

typedef struct pool {
  enum { AT_ONCE, BACKWARDS } order;
  int calls, most_tasks;
  kgen_task *task;
  void *work;
  atomic_int disturbed;
  kgen_program *nested; /* Launched once from inside, as a pool that steals work may. */
} pool;

static bool run_task(void *context, int index) {
  pool *p = context;
  fesetround(FE_UPWARD);
  p->task(p->work, index);
  p->disturbed += fegetround() != FE_UPWARD;
  fesetround(FE_TONEAREST);
  return true;
}

static void expect_increments(kgen_program *program) {
  int32_t *x = malloc(sizeof *x * 2 * LONG), *y = x + LONG, wrong = 0;
  for (int i = 0; i < LONG; i++)
    x[i] = i;
  OK(kgen_launch(program, NULL, &(kgen_tensor){x, KGEN_I32, 1, {LONG}}, 1,
                 &(kgen_tensor){y, KGEN_I32, 1, {LONG}}, 1, NULL));
  for (int i = 0; i < LONG; i++)
    wrong += y[i] != i + 1;
  free(x);
  assert_int_equal(wrong, 0);
}

static void parallel_for(void *context, int count, kgen_task *task, void *work) {
  pool *p = context;
  kgen_program *nested = p->nested;
  p->nested = NULL;
  if (nested)
    expect_increments(nested);
  p->calls++;
  p->most_tasks = count > p->most_tasks ? count : p->most_tasks;
  p->task = task;
  p->work = work;
  if (p->order == AT_ONCE)
    run_on_threads(count, run_task, p);
  while (p->order == BACKWARDS && count)
    run_task(p, --count);
}

static kgen_device *open_with(pool *p, size_t threads) {
  kgen_device_options options = {sizeof options, .parallel_for = p ? parallel_for : NULL,
                                 .parallel_context = p, .thread_count = threads};
  kgen_device *device = NULL;
  OK(kgen_device_open("cpu", &options, &device));
  return device;
}

/* A product needs scratch memory for each thread, and its sums show how they were rounded. */
static void multiply(kgen_device *device, const kgen_blob *bundle, float *product) {
  static float x[ROWS * SIDE];
  for (int i = 0; i < ROWS * SIDE; i++)
    x[i] = 1.0f / (float)(i % 101 + 1);
  kgen_program *program = NULL;
  OK(kgen_program_load(device, kgen_blob_data(bundle), kgen_blob_size(bundle), &program));
  OK(kgen_launch(program, NULL, &(kgen_tensor){x, KGEN_F32, 2, {ROWS, SIDE}}, 1,
                 &(kgen_tensor){product, KGEN_F32, 2, {ROWS, SIDE}}, 1, NULL));
  kgen_program_release(program);
  kgen_device_release(device);
}

static void the_callers_pool_gives_the_same_bits(void **state) {
  (void)state;
  static float alone[ROWS * SIDE], shared[ROWS * SIDE];
  kgen_graph *graph = parse("func f(x: f32[1500, 96]) { return x @ exp(x[:96]) }");
  kgen_blob *bundle = NULL;
  OK(kgen_compile(graph, NULL, &bundle));
  multiply(open_with(NULL, 1), bundle, alone);
  for (int order = AT_ONCE; order <= BACKWARDS; order++) {
    pool p = {order};
    memset(shared, 0, sizeof shared);
    multiply(open_with(&p, THREADS), bundle, shared);
    assert_memory_equal(shared, alone, sizeof alone);
    assert_int_equal(p.most_tasks, THREADS);
    assert_int_equal(p.disturbed, 0);
  }
  kgen_blob_release(bundle);
  kgen_graph_release(graph);
}

static void a_large_pool_may_launch_inside_a_launch(void **state) {
  (void)state;
  pool p = {BACKWARDS};
  kgen_device *device = open_with(&p, 100);
  kgen_program *program = compile(device, "func f(x: i32[n]) { return x + 1 }");
  int32_t x = 4, y = 0;
  OK(kgen_launch(program, NULL, &(kgen_tensor){&x, KGEN_I32, 1, {1}}, 1,
                 &(kgen_tensor){&y, KGEN_I32, 1, {1}}, 1, NULL));
  assert_true(y == 5 && p.calls == 0);
  p.nested = program;
  expect_increments(program);
  assert_true(p.calls >= 2);
  assert_int_equal(p.most_tasks, 100);
  kgen_program_release(program);
  kgen_device_release(device);

  kgen_device_options options = {sizeof options, .thread_count = 1025};
  FAILS(INVALID, "at most 1024", kgen_device_open("cpu", &options, &device));
}

/* Many callers */

typedef struct common {
  kgen_device *device;
  kgen_graph *graph;
  kgen_blob *bundles[2];
} common;

static bool scales_by(kgen_program *program, int32_t factor) {
  int32_t x[] = {1, 2, 3}, y = 0;
  bool good = kgen_launch(program, NULL, &(kgen_tensor){x, KGEN_I32, 1, {3}}, 1,
                          &(kgen_tensor){&y, KGEN_I32}, 1, NULL) == KGEN_OK &&
              y == 6 * factor;
  kgen_program_release(program);
  return good;
}

/* Each compiles a program of its own and one that all do, and has an error of its own. */
static bool compile_and_launch(void *context, int thread) {
  const common *all = context;
  char text[64], name[16];
  (void)snprintf(text, sizeof text, "func f(x: i32[n]) { return sum(x * %d) }", thread + 2);
  kgen_program *program = NULL;
  if (!scales_by(compile(all->device, text), thread + 2) ||
      kgen_program_compile(all->device, all->graph, NULL, &program) || !scales_by(program, 100))
    return false;
  (void)snprintf(name, sizeof name, "absent%d", thread);
  kgen_compile_options wrong = {sizeof wrong, name};
  kgen_status status = kgen_program_compile(all->device, all->graph, &wrong, &program);
  kg_thread_yield();
  return status == KGEN_ERROR_INVALID && strstr(kgen_error_message(), name);
}

static void threads_compile_and_launch_at_once(void **state) {
  (void)state;
  kgen_cache *cache = NULL;
  OK(kgen_cache_open(&(kgen_cache_options){sizeof(kgen_cache_options), .mode = KGEN_CACHE_MEMORY},
                     &cache));
  OK(kgen_cache_make_default(cache));
  common all = {open_device("cpu", 0), parse("func f(x: i32[n]) { return sum(x * 100) }")};
  run_on_threads(THREADS, compile_and_launch, &all);
  kgen_graph_release(all.graph);
  kgen_device_release(all.device);
  OK(kgen_cache_close(cache));
}

/* The two bundles take turns at one address. */
static bool launch_embedded(void *context, int thread) {
  const common *all = context;
  char *bytes = malloc(kgen_blob_size(all->bundles[0]) + kgen_blob_size(all->bundles[1]));
  kgen_buffer *buffer = NULL;
  bool good = bytes && !kgen_buffer_allocate(all->device, NULL, 512, &buffer);
  for (int64_t n = 1; good && n <= 4; n++) {
    int which = (thread + (int)n) % 2;
    size_t size = kgen_blob_size(all->bundles[which]);
    memcpy(bytes, kgen_blob_data(all->bundles[which]), size);
    int32_t x[] = {1, 1, 1, 1}, y = 0;
    kgen_tensor tensors[] = {{kgen_buffer_address(buffer)},
                             {(char *)kgen_buffer_address(buffer) + 256}};
    good = !kgen_buffer_write(NULL, buffer, 0, x, sizeof x) &&
           !kgen_launch_embedded(all->device, NULL, bytes, size, &n, tensors) &&
           !kgen_buffer_read(NULL, buffer, 256, &y, sizeof y) && y == n * (which ? 7 : 5);
  }
  kgen_buffer_release(buffer);
  free(bytes);
  return good;
}

static void an_embedded_bundle_loads_once_and_goes_with_the_device(void **state) {
  (void)state;
  const rig_control *rig = stand_in("cuda");
  common all = {open_device(rig ? "cuda" : "cpu", 0)};
  kgen_compile_options options = {sizeof options, kgen_device_target(all.device)};
  for (int i = 0; i < 2; i++) {
    kgen_graph *graph = parse(i ? "func f(x: i32[n]) { return sum(x * 7) }"
                                : "func f(x: i32[n]) { return sum(x * 5) }");
    OK(kgen_compile(graph, &options, &all.bundles[i]));
    kgen_graph_release(graph);
  }
  run_on_threads(THREADS, launch_embedded, &all);
  if (rig)
    assert_int_equal(rig->count("live_modules"), 2);
  kgen_tensor tensors[2] = {0};
  const kgen_blob *bundle = all.bundles[0];
  FAILS(INVALID, "not a kgen bundle", kgen_launch_embedded(all.device, NULL, "", 0, NULL, tensors));
  FAILS(INVALID, "`dims` is null",
        kgen_launch_embedded(all.device, NULL, kgen_blob_data(bundle), kgen_blob_size(bundle), NULL,
                             tensors));
  kgen_device_release(all.device);
  expect_clean(rig);
  kgen_blob_release(all.bundles[0]);
  kgen_blob_release(all.bundles[1]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_callers_pool_gives_the_same_bits),
      cmocka_unit_test(a_large_pool_may_launch_inside_a_launch),
      cmocka_unit_test(threads_compile_and_launch_at_once),
      cmocka_unit_test(an_embedded_bundle_loads_once_and_goes_with_the_device)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Whatever the search may reach compiles and is right. Each candidate is made to look faster than
 * the last, so all are checked, and the search walks far from the default. KGEN_TUNE_BUILDS makes
 * the walks longer, and KGEN_TEST_DEVICE picks one device. */
#include "base/os.h"
#include "tests/tune/lab.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const programs[] = {
    "func bias(x: f32[37, 130], b: f32[130]) { return tanh(x + b) }",
    "func turn(a: bf16[70, 90], b: bf16[90, 70]) { return a + transpose(b) }",
    "func softmax(x: f32[rows, 300]) {\n"
    "  e = exp(x - max(x, axis=1, keepdims=true))\n"
    "  return e / sum(e, axis=1, keepdims=true)\n}",
    "func long(x: f32[2, 40000]) { return sum(exp(x - max(x, axis=1, keepdims=true)), axis=1) }",
    "func columns(x: f32[700, 45]) { return sum(x * x, axis=0) }",
    "func both(x: f32[90, 64]) { return sum(x * x, axis=1), sum(x * x, axis=0) }",
    "func product(a: f32[50, 70], b: f32[70, 66]) { return a @ b }",
    "func halves(a: bf16[130, 136], b: bf16[136, 72]) { return a @ b }",
    "func attend(q: f32[50, 16], k: f32[70, 16], v: f32[70, 16]) {\n"
    "  s = q @ transpose(k)\n"
    "  e = exp(s - max(s, axis=1, keepdims=true))\n"
    "  return (e / sum(e, axis=1, keepdims=true)) @ v\n}"};

static double ever_faster(lab *l, int number, const char *schedule) {
  (void)l, (void)schedule;
  return pow(0.9, number);
}

static void walk_on(const char *device) {
  const char *only = kg_environment("KGEN_TEST_DEVICE"),
             *builds = kg_environment("KGEN_TUNE_BUILDS");
  kgen_device *opened = NULL;
  if (only && strcmp(only, device) != 0)
    skip();
  if (kgen_device_open(device, NULL, &opened) != KGEN_OK) {
    if (kg_environment("CI"))
      fail_msg("%s", kgen_error_message());
    skip();
  }
  kgen_device_release(opened);
  for (size_t i = 0; i < KG_COUNT(programs); i++) {
    lab l = {device, .builds = builds ? (int)strtol(builds, NULL, 10) : 6, .time_ms = ever_faster};
    kgen_tune_status status = tune_in(&l, programs[i]);
    if (status.failed || status.wrong || status.unchecked || !status.tuned_kernels)
      fail_msg("%s\nafter %d schedules: %s%s%s", programs[i], l.count, status.first_failed,
               status.first_wrong, status.first_unchecked);
  }
}

static void on_the_cpu(void **state) {
  (void)state;
  walk_on("cpu");
}

static void on_cuda(void **state) {
  (void)state;
  walk_on("cuda");
}

int main(void) {
  const struct CMUnitTest tests[] = {FOLDER_TEST(on_the_cpu), FOLDER_TEST(on_cuda)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

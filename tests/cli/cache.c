/* kgen cache, and what the other commands say about the cache. */
#include "tests/cli/shell.h"

#define CACHED "export KGEN_CACHE=on KGEN_CACHE_DIR=kept; "

static void bench_says_hit_or_miss(void **state) {
  (void)state;
  expect(CACHED "kgen bench twice.kir -d cpu --runs 1 --no-roofline --json", 0,
         "\"cache\":\"miss\"");
  write_text("again.kir", "# Renamed.\nfunc again(y: f32[n, 3]) { return y + y }\n");
  expect(CACHED "KGEN_LLVM=/absent kgen bench again.kir -d cpu --dim n=2 --runs 1 --json", 0,
         "\"cache\":\"hit\"");
  expect(CACHED "KGEN_LLVM=/absent kgen bench again.kir -d cpu --strict", 1, "/absent");
}

static void inputs_bind_by_the_names_of_the_source_at_hand(void **state) {
  (void)state;
  write_text("ab.kir", "func f() -> (a, b) { return i32(7), i32(2) }\n");
  write_text("f.kir", "func f(a: i32, b: i32) { return (a - b) * 111 }\n");
  write_text("g.kir", "func f(b: i32, a: i32) { return (b - a) * 111 }\n");
  expect("kgen run ab.kir -d cpu -o ab.safetensors", 0, "");
  expect(CACHED "kgen run f.kir -d cpu -i ab.safetensors | grep -v -e -555", 0, "555");
  expect(CACHED "KGEN_LLVM=/absent kgen run g.kir -d cpu -i ab.safetensors", 0, "-555");
}

static void each_action_has_two_forms(void **state) {
  (void)state;
  expect(CACHED "kgen cache list --json && kgen cache prune >/dev/null && test ! -e kept", 0, "[]");
  expect(CACHED "kgen compile twice.kir -o a && kgen compile pair.kir -t gfx942 -o b && "
                "kgen cache info --json",
         0, "/kept\",\"mode\":\"on\",\"entries\":2,");
  expect(CACHED "KGEN_CACHE_MAX_SIZE=3M kgen cache info", 0, "of at most 3.0 MiB");
  expect(CACHED "kgen cache list | head -1", 0, "bundle  gfx942");
  expect(CACHED "kgen cache list --json", 0, "\"kind\":\"bundle\",\"target\":\"gfx942\"");
  expect(CACHED "kgen cache verify --json", 0, "{\"entries\":2,\"damaged\":[]}");
  expect(CACHED "truncate -s -1 $(ls kept/*/*.kgc | head -1); kgen cache verify", 1,
         ".kgc: it is cut short\n2 entries, 1 damaged");
  expect(CACHED "kgen cache prune --json", 0, "{\"removed_entries\":1,");
  expect(CACHED "touch kept/mine; kgen cache clear && ls kept", 0, "0 temporary files\nmine\n");
}

static void a_cache_that_fails_is_a_warning(void **state) {
  (void)state;
  expect("KGEN_CACHE=on KGEN_CACHE_DIR=twice.kir/x kgen check pair.kir -d cpu", 0,
         "kgen: warning: nothing was saved in the cache");
  expect(CACHED "KGEN_CACHE_MAX_SIZE=lots kgen check pair.kir -d cpu", 0,
         "kgen: warning: KGEN_CACHE_MAX_SIZE is 'lots'");
}

static void wrong_usage_is_refused(void **state) {
  (void)state;
  expect_refusal("kgen cache", "info, list, verify, prune and clear");
  expect_refusal("kgen cache claer", "Did you mean 'clear'?");
  expect_refusal("kgen cache clear somewhere", "KGEN_CACHE_DIR");
  expect_refusal(CACHED "KGEN_CACHE_MAX_SIZE=lots kgen cache prune", "not a size");
}

int main(void) {
  const struct CMUnitTest tests[] = {SHELL_TEST(bench_says_hit_or_miss),
                                     SHELL_TEST(inputs_bind_by_the_names_of_the_source_at_hand),
                                     SHELL_TEST(each_action_has_two_forms),
                                     SHELL_TEST(a_cache_that_fails_is_a_warning),
                                     SHELL_TEST(wrong_usage_is_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

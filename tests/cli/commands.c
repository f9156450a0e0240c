/* What each command prints, and its exit status. */
#include "tests/cli/shell.h"

#include <stdio.h>
#include <sys/resource.h>

static void devices_lists_the_cpu(void **state) {
  (void)state;
  expect("kgen devices | grep '^cpu'", 0, "target");
  expect("kgen devices --json", 0, "{\"name\":\"cpu\",\"driver\":\"cpu\",\"available\":true,");
  expect("kgen run twice.kir --device opencl:99", 1, "error: ");
}

static void check_keeps_the_score(void **state) {
  (void)state;
  expect("kgen check twice.kir pair.kir --device cpu --dim rows=33", 0,
         "twice.kir: 99 elements agree on cpu");
  expect("kgen check - pair.kir --device cpu --strict <twice.kir | tail -n 1", 0,
         "2 passed, 0 failed, 0 skipped\n");
  expect("kgen check pair.kir --device cpu --tf32", 0, "1 passed");
  expect("kgen check absent.kir pair.kir --device cpu", 2, "1 passed, 1 failed, 0 skipped\n");
  write_text("wide.kir", "func f(x: f32[10]) { return exp(x) < exp(x + 0.0) }");
  expect("kgen check wide.kir --device cpu", 0, "--inputs\n0 passed, 0 failed, 1 skipped\n");
  write_text("half.kir", "func f(x: f32[10]) { return exp(x) < exp(x + 0.0), x + x }");
  expect("kgen check half.kir --device cpu", 0, "10 unchecked");
}

static void check_invents_inputs_that_it_can_judge(void **state) {
  (void)state;
  expect("kgen check twice.kir --device cpu", 0, "at rows=128\n");
  /* With 128 rows, the sorted tensor alone would take 8 MiB. */
  write_text("large.kir", "func f(x: f32[n, n, 128]) { return cumsum(sort(x), axis=0) }");
  expect("kgen check large.kir --device cpu | grep -v n=128", 0, "at n=");
  /* Products of standard normal matrices are far too large for their sines to be judged. */
  write_text("deep.kir", "func f(w: bf16[64, 64]) { return sin(w @ w @ w @ w) }");
  expect("kgen check deep.kir --device cpu", 0, "1 passed");
}

static void write_self_check(const char *path, const char *type, const char *check) {
  char text[512];
  (void)snprintf(text, sizeof text,
                 "func.func @squares() {\n"
                 "  %%0 = stablehlo.constant dense<[1.0, 3.0]> : tensor<2x%s>\n"
                 "  %%1 = stablehlo.multiply %%0, %%0 : tensor<2x%s>\n"
                 "  check.%s : tensor<2x%s>\n"
                 "  func.return\n}\n",
                 type, type, check, type);
  write_text(path, text);
}

/* As the StableHLO project's testdata checks itself. */
static void write_call_check(const char *check, const char *square) {
  char text[512];
  (void)snprintf(text, sizeof text,
                 "func.func @main() {\n"
                 "  %%0 = stablehlo.constant dense<3.0> : tensor<f32>\n"
                 "  %%1 = stablehlo.constant dense<%s> : tensor<f32>\n"
                 "  %%2 = stablehlo.multiply %%0, %%0 : tensor<f32>\n"
                 "  stablehlo.custom_call @check.expect_%s(%%2, %%1)"
                 " : (tensor<f32>, tensor<f32>) -> ()\n"
                 "  return\n}\n",
                 square, check);
  write_text("call.txt", text);
}

static void check_runs_a_files_own_checks(void **state) {
  (void)state;
  write_self_check("right.mlir", "f32", "expect_eq_const %1, dense<[1.0, 9.0]>");
  write_self_check("near.mlir", "f32", "expect_almost_eq_const %1, dense<[1.0, 9.00001]>");
  write_self_check("wrong.mlir", "f32", "expect_eq_const %1, dense<[1.0, 9.00001]>");
  write_self_check("far.mlir", "f32", "expect_almost_eq_const %1, dense<[1.0, 9.5]>");
  write_self_check("f8.mlir", "f8E4M3FN", "expect_eq_const %1, dense<[1.0, 9.0]>");
  expect("kgen check *.mlir --device cpu", 1, "2 passed, 2 failed, 1 skipped\n");
  expect("kgen check far.mlir --device cpu", 1, "line 4, at [1]: got 9, expected 9.5");
  /* 9 + 2^-20 is the next f32, and 9 + 2^-18 the fourth. */
  static const char *const calls[][2] = {
      {"eq", "9.000001"}, {"close", "9.000004"}, {"almost_eq", "9.0011"}};
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
    write_call_check(calls[i][0], i ? "9.000003" : "9.0");
    expect("kgen check call.txt --device cpu", 0, "1 passed, 0 failed");
    write_call_check(calls[i][0], calls[i][1]);
    expect("kgen check call.txt --device cpu", 1, "0 passed, 1 failed");
    write_call_check(calls[i][0], "0x7FC00000");
    expect("kgen check call.txt --device cpu", 1, "got 9, expected nan");
  }
  expect("kgen check f8.mlir --device cpu", 0, "f8E4M3FN");
}

static void a_bundle_runs_as_its_source_does(void **state) {
  (void)state;
  expect("kgen compile twice.kir --target host,sm_90 -o twice.kgb && kgen run twice.kgb -d cpu -o a"
         " && kgen run twice.kir -d cpu -o b && cmp a b",
         0, "");
  expect("kgen bench twice.kgb -d cpu --runs 2 --no-roofline", 0, "2 runs; 1 kernel");
  expect_refusal("kgen explain twice.kgb", "compiled bundle");
  expect_refusal("head -c 200 twice.kgb | kgen run - -d cpu", "<stdin>: error: ");
  expect("kgen compile twice.kir --target sm_90 --emit ptx -o -", 0, ".target sm_90");
}

static void explain_has_three_forms(void **state) {
  (void)state;
  expect("kgen explain pair.kir --target sm_90", 0, "pair for sm_90: 1 kernel");
  expect("kgen explain pair.kir --json", 0, "\"bytes_read\":16,\"bytes_written\":16,\"flops\":");
  expect("kgen explain pair.kir --json", 0, "],\"workspace_bytes\":0,\"in_place\":[]}\n");
  expect("kgen explain pair.kir --dot", 0, "digraph kernels {");
}

#define LOOP                                                                                       \
  "echo 'func more(i, x) { return i < 40 }\n"                                                      \
  "func step(i, x) { return i + 1, update(x, sort(x[:2]), [i]) }\n"                                \
  "func f(x: i32[64]) -> (i, y replaces x) { return while_loop(more, step, [0, x]) }' | "

static void compile_writes_each_stage_and_form(void **state) {
  (void)state;
  write_text("soft.kir",
             "func soft(x: f32[n, 64]) { return exp(x - max(x, axis=1, keepdims=true)) }");
  expect("kgen compile soft.kir --emit indexed -o -", 0, "fold inner by maximum");
  expect("kgen compile soft.kir --emit scheduled -t sm_90 -o -", 0, "resident");
  expect("kgen compile soft.kir --emit tir -t sm_90 -o -", 0, "m0 = input f32");
  expect("kgen compile soft.kir --emit h -o -", 0, "soft_run(");
  expect("kgen compile soft.kir --emit c --name gentle -o -", 0, "gentle_run(");
  expect("kgen compile soft.kir --emit manifest -t sm_90 -o -", 0, "\"shape\": [\"d0\", 64]");
  expect(LOOP "kgen compile - --emit manifest -t sm_90 -o -", 0, "\"do\": \"repeat\"");
}

static void explain_shows_loops_routines_and_aliases(void **state) {
  (void)state;
  expect(LOOP "kgen explain -", 0, "y is written in place over x\n");
  expect(LOOP "kgen explain -", 0, "schedule  sort routine");
  expect(LOOP "kgen explain -", 0, "within    counted loop at line 3, 40 rounds\n");
  expect(LOOP "kgen explain - --json", 0, "\"runs\":40,");
  expect(LOOP "kgen explain - --json", 0, "\"in_place\":[{\"result\":1,\"argument\":0}]");
}

static void bench_prints_a_line_a_file(void **state) {
  (void)state;
  expect("kgen bench twice.kir pair.kir --device cpu --runs 3 --no-roofline --json |"
         " sed -E 's/_ms\":[^,]+/_ms/g; s/,\"tuned.*//'",
         0,
         "\"miss\"\n{\"file\":\"pair.kir\",\"device\":\"cpu\",\"median_ms,\"min_ms,\"runs\":3,"
         "\"kernels\":1,\"compile_ms,\"cache\":\"miss\"\n");
}

/* AddressSanitizer's shadow memory would count as the command's. */
static void run_holds_each_tensor_once(void **state) {
  (void)state;
#ifdef __SANITIZE_ADDRESS__
  skip();
#endif
  enum { TENSOR_KB = 12 * 8192, ALLOWANCE_KB = 64 * 1024 };
  expect("kgen run twice.kir -d cpu --dim rows=8388608 -o - | kgen run twice.kir -d cpu -i - -o - |"
         " wc -c",
         0, "100663424");
  struct rusage children;
  assert_int_equal(getrusage(RUSAGE_CHILDREN, &children), 0);
  assert_in_range(children.ru_maxrss, 2 * TENSOR_KB, 2 * TENSOR_KB + ALLOWANCE_KB);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SHELL_TEST(run_holds_each_tensor_once),
      SHELL_TEST(devices_lists_the_cpu),
      SHELL_TEST(check_keeps_the_score),
      SHELL_TEST(check_invents_inputs_that_it_can_judge),
      SHELL_TEST(check_runs_a_files_own_checks),
      SHELL_TEST(a_bundle_runs_as_its_source_does),
      SHELL_TEST(compile_writes_each_stage_and_form),
      SHELL_TEST(explain_has_three_forms),
      SHELL_TEST(explain_shows_loops_routines_and_aliases),
      SHELL_TEST(bench_prints_a_line_a_file),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

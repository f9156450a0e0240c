/* kgen tune, under real clocks: so nothing here depends on what it finds. */
#include "tests/cli/shell.h"

#define CACHED "export KGEN_CACHE=on KGEN_CACHE_DIR=$PWD/cache; "

static void it_reports_each_file(void **state) {
  (void)state;
  expect(CACHED "kgen tune twice.kir -d cpu --dim rows=7 --budget 0.3", 0,
         "twice.kir on cpu at rows=7: ");
  expect(CACHED "kgen tune absent.kir pair.kir -d cpu --budget 0.001 --json", 2,
         "\"tuned_kernels\":0,\"candidates\":0,\"failed\":0,\"wrong\":0,\"unchecked\":0,");
  expect("kgen tune pair.kir -d cpu --budget 0.001 2>&1", 0, "will not be kept");
  expect(CACHED "KGEN_TUNING=no kgen explain pair.kir 2>&1", 0, "KGEN_TUNING must be on or off");
}

static void bad_input_is_refused(void **state) {
  (void)state;
  expect_refusal("kgen tune twice.kir --budget 0", "--budget takes seconds");
  expect_refusal("kgen tune twice.kir --budget nan", "--budget takes seconds");
  expect_refusal("kgen tune twice.kir --budget 1m", "--budget takes seconds");
  expect_refusal("kgen tune twice.kir --schedule-seed 1", "does not take");
  expect_refusal("kgen tune twice.kir -d cpu --dim row=4", "rows");
  expect("kgen compile twice.kir -o twice.kgb", 0, "");
  expect_refusal("kgen tune twice.kgb -d cpu", "compiled bundle");
}

/* It signals once the command catches SIGTERM, which is bit 14 of the mask. */
static void a_signal_ends_the_search_with_a_report(void **state) {
  (void)state;
  write_text("dot.kir", "func f(a: f32[96, 96]) { return a @ a }");
  expect(CACHED
         "kgen tune dot.kir pair.kir -d cpu --budget 1000 >out & "
         "while grep -s ^SigCgt /proc/$!/status | grep -Eqv '[4-7c-f]...$'; do sleep 0.02; done; "
         "kill $!; wait $!; echo $? $(grep -c interrupted out) $(grep -c pair out)",
         0, "143 1 0\n");
}

int main(void) {
  const struct CMUnitTest tests[] = {SHELL_TEST(it_reports_each_file),
                                     SHELL_TEST(bad_input_is_refused),
                                     SHELL_TEST(a_signal_ends_the_search_with_a_report)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* kgen tune, under real clocks: so nothing here depends on what it finds. */
#include "tests/cli/shell.h"

#define CACHED "export KGEN_CACHE=on KGEN_CACHE_DIR=$PWD/cache; "

static void it_reports_each_file(void **state) {
  (void)state;
  expect("echo 'func f(x: f32[64]) { return -x }' | kgen tune - -d cpu --budget 0.001", 0,
         "give a larger --budget");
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

/* With the program cached, the first worker starts inside the search, and it sends the signal. */
static void ctrl_c_ends_the_search_with_a_report(void **state) {
  (void)state;
  write_text("worker", "#!/bin/sh\nkill -INT $COMMAND\n"
                       "exec '" KGEN_COMMAND_DIR "/kgen-llvm' \"$@\"\n");
  expect(CACHED "chmod +x worker; kgen run twice.kir -d cpu >/dev/null; KGEN_LLVM=$PWD/worker "
                "sh -c 'export COMMAND=$$; exec env --default-signal kgen tune twice.kir pair.kir "
                "-d cpu --budget 1000' >out & wait $!; "
                "echo $? $(grep -c interrupted out) $(grep -c pair out)",
         0, "130 1 0\n");
}

int main(void) {
  const struct CMUnitTest tests[] = {SHELL_TEST(it_reports_each_file),
                                     SHELL_TEST(bad_input_is_refused),
                                     SHELL_TEST(ctrl_c_ends_the_search_with_a_report)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

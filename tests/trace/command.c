/* kgen profile, as a user runs it. */
#include "tests/cli/shell.h"

static void a_profile_has_a_table_and_advice(void **state) {
  (void)state;
  write_text("m.kir", "func m(a: f32[16, 16]) {\n  return a @ a\n}\n");
  expect("kgen profile m.kir -d cpu --runs 3 | tr -s ' '", 0, "launch cpu 3 ");
  expect("kgen profile m.kir -d cpu", 0, "m.kir:2:12: nothing to save here, but a matrix product");
  expect("kgen compile m.kir -t host -o m.kgb && kgen profile m.kgb -d cpu", 0, "m.kgb:2:12: ");
  expect("kgen profile twice.kir -d cpu --runs 40", 0,
         "twice.kir: tiny launches, 39 times, up to ");
  expect("kgen profile twice.kir -d cpu --trace t.json", 0, "No advice.");
  expect("grep -c '\"name\":\"run: twice\"' t.json", 0, "20");
  expect("kgen profile twice.kir -d cpu --trace - 2>/dev/null | head -c 18", 0,
         "{\"displayTimeUnit\"");
}

static void a_failed_profile_leaves_no_trace(void **state) {
  (void)state;
  write_text("bad.kir", "func bad(");
  expect_refusal("kgen profile bad.kir -d cpu --trace t.json", "bad.kir:1:10: error");
  expect_refusal("kgen profile twice.kir -d cpu --trace absent/t.json", "cannot write");
  expect_refusal("kgen profile twice.kir -d cpu --trace twice.kir", "would replace");
  expect("kgen profile twice.kir -d cpu --trace /dev/full", 2, "No space left");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SHELL_TEST(a_profile_has_a_table_and_advice),
      SHELL_TEST(a_failed_profile_leaves_no_trace),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Help, wrong usage and errors in a program's file. */
#include "tests/cli/shell.h"

#include <stdio.h>

static void help_gives_an_example_of_each_command(void **state) {
  (void)state;
  expect("kgen --help | sed -n 's/^  \\([a-z][a-z]*\\) .*/\\1/p' | while read -r c; do"
         " kgen --help | grep -q \"^  *kgen $c\" && kgen $c --help | grep -q \"^  kgen $c\" ||"
         " exit 1; echo $c; done",
         0, "devices\nrun\ncheck\n");
  expect("kgen help run", 0, "--inputs FILE...");
  expect("kgen --version | grep -E '^kgen [0-9]+[.][0-9]+[.][0-9]+$'", 0, "kgen");
  expect_refusal("kgen", "Usage: kgen COMMAND");
}

static void mistyped_names_get_a_suggestion(void **state) {
  (void)state;
  expect_refusal("kgen complie twice.kir", "Did you mean 'compile'?");
  expect_refusal("kgen run twice.kir --devcie cpu", "Did you mean '--device'?");
  expect_refusal("kgen run twice.kir -d cpu --dim row=3", "Did you mean 'rows'?");
  expect_refusal("kgen run twice.kir --device cdua:0", "did you mean 'cuda'?");
  expect_refusal("kgen run twice.kir --device CPU", "did you mean 'cpu'?");
  expect_refusal("kgen run twice.kir --device gpu", "'gpu'; the devices are");
  expect_refusal("kgen compile twice.kir --target host,sm90 -o out", "did you mean 'sm_90'?");
  expect_refusal("kgen compile twice.kir --emit ptxx -o out", "did you mean 'ptx'?");
}

static void a_mistyped_name_in_a_program_gets_a_suggestion(void **state) {
  (void)state;
  static const char *const cases[][2] = {{"weigth", "'weight'?"},
                                         {"scaeld", "'scaled'?"},
                                         {"iota(f32[row])", "'rows'?"},
                                         {"helpre(weight)", "'helper'?"},
                                         {"sqtr(weight)", "'sqrt'?"},
                                         {"sum(weight, axis=0, keepdims=True)", "'true'?"},
                                         {"nothing_like_it", "is not defined\n"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    char text[256];
    (void)snprintf(text, sizeof text,
                   "func helper(x) { return x }\nfunc main(weight: f32[rows]) {\n  scaled = weight "
                   "* 2\n  return scaled + %s\n}\n",
                   cases[i][0]);
    write_text("bad.kir", text);
    expect_refusal("kgen explain bad.kir", cases[i][1]);
  }
}

static void a_bundle_under_another_kinds_name_gets_a_warning(void **state) {
  (void)state;
  expect("kgen compile twice.kir --target sm_90 -o out.ptx 2>&1", 0, "add --emit ptx");
  expect("{ kgen compile twice.kir -o out.kgb && kgen compile twice.kir --emit bundle -o out.ptx; "
         "} 2>&1 | sed -n '/warning/p' | wc -l",
         0, "0\n");
}

static void explain_says_which_sizes_it_assumes(void **state) {
  (void)state;
  expect("kgen explain twice.kir", 0, "as about 2048");
  expect("kgen explain twice.kir", 0, "reads 24.6 kB");
  expect("kgen explain pair.kir | sed -n /symbolic/p | wc -l", 0, "0\n");
}

static void wrong_usage_is_refused(void **state) {
  (void)state;
  expect_refusal("kgen run", "run needs a file");
  expect_refusal("kgen run twice.kir pair.kir", "takes one file");
  expect_refusal("kgen devices twice.kir", "takes no file");
  expect_refusal("kgen run twice.kir --seed", "--seed needs a value");
  expect_refusal("kgen run twice.kir --seed -1", "whole number");
  expect_refusal("kgen run twice.kir --seed 18446744073709551616", "whole number");
  expect_refusal("kgen run twice.kir --dim rows", "rows=64");
  expect_refusal("kgen run twice.kir --dim rows=-2", "rows=64");
  expect_refusal("kgen run twice.kir --json", "does not take --json");
  expect_refusal("kgen bench twice.kir --runs 0", "from 1");
  expect_refusal("kgen explain twice.kir --json --dot", "not both");
  expect_refusal("kgen compile twice.kir --target host", "-o OUT");
  expect_refusal("kgen explain absent.kir", "absent.kir: error: cannot open");
  expect_refusal("kgen explain .", ".: error: cannot read");
}

static void an_error_points_at_its_place(void **state) {
  (void)state;
  write_text("bad.kir", "func f(x: f32[4]) {\r\n\treturn x + oops\r\n}\r\n");
  expect_refusal("kgen compile bad.kir -o out", "bad.kir:2:13: error: ");
  expect_refusal("kgen compile bad.kir -o out", "\n\treturn x + oops\n\t           ^\n");
  expect_refusal("kgen explain - <bad.kir", "<stdin>:2:13: error: ");
  expect_refusal("iconv -t UTF-16 bad.kir | kgen explain -", "\n\treturn x + oops\n\t           ^");
  expect_refusal("kgen explain -", "<stdin>");
}

static void a_long_line_is_quoted_in_part(void **state) {
  (void)state;
  expect("{ printf 'func f(x: f32[4]) { return'; yes ' x +' | head -n 150 | tr -d '\\n';"
         " echo ' oops }'; } >long.kir; kgen explain long.kir 2>&1 | sed -n 2p | wc -c",
         0, "90\n");
}

static void a_failure_leaves_an_existing_output_alone(void **state) {
  (void)state;
  write_text("kept", "precious\n");
  write_text("bad.kir", "func");
  expect_refusal("kgen compile bad.kir -o kept", "bad.kir:1:");
  expect_refusal("ulimit -f 64; kgen run twice.kir -d cpu --dim rows=100000 -o kept",
                 "kept: error: cannot write");
  expect("cat kept", 0, "precious\n");
  expect_refusal("kgen compile twice.kir --emit kir -o ./twice.kir", "program's own file");
  expect_refusal("kgen compile twice.kir --emit kir -o absent/out", "cannot write");
  expect_refusal("kgen compile twice.kir --emit kir -o /dev/full", "No space");
}

static void outputs_go_through_pipes_and_links(void **state) {
  (void)state;
  expect("kgen compile twice.kir --emit kir -o - | kgen explain -", 0, "1 kernel");
  expect("{ echo first; kgen compile twice.kir --emit kir -o /dev/stdout; } >log; cat log", 0,
         "first\nkir");
  expect("mkfifo pipe; kgen compile twice.kir --emit kir -o pipe & cat pipe; test -p pipe", 0,
         "func twice");
  expect("touch real; chmod 600 real; ln -s real link; kgen compile twice.kir --emit kir -o link"
         " && test -L link && test -s real && ls -l real",
         0, "-rw-------");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SHELL_TEST(help_gives_an_example_of_each_command),
      SHELL_TEST(mistyped_names_get_a_suggestion),
      SHELL_TEST(a_mistyped_name_in_a_program_gets_a_suggestion),
      SHELL_TEST(a_bundle_under_another_kinds_name_gets_a_warning),
      SHELL_TEST(explain_says_which_sizes_it_assumes),
      SHELL_TEST(wrong_usage_is_refused),
      SHELL_TEST(an_error_points_at_its_place),
      SHELL_TEST(a_long_line_is_quoted_in_part),
      SHELL_TEST(a_failure_leaves_an_existing_output_alone),
      SHELL_TEST(outputs_go_through_pipes_and_links),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The reasons in each form of kgen explain. */
#include "tests/cli/shell.h"

#include <stdlib.h>

static const char sorted[] = "func `f \"q\" \\N &amp;`(`x\\l\" <b>é`: f32[256]) {\n"
                             "  e = exp(`x\\l\" <b>é`)\n  return sort(e) * e\n}";

static void text_and_json_say_why(void **state) {
  (void)state;
  write_text("sorted.kir", sorted);
  expect("kgen explain sorted.kir -t sm_90", 0,
         "  unfused   exp f32[256] at 2:7, 1.02 kB from pointwise_0\n"
         "            cycle: the sort at line 3 must run between the two, and fuses with nothing\n"
         "            not recomputed: it must be in memory in any case\n");
  expect("kgen explain sorted.kir -t sm_90 --json", 0,
         "\"arguments\":[0],\"results\":[],\"fused\":\"exp\",\"tuned\":false,\"unfused\":[]}");
  expect("kgen explain sorted.kir -t sm_90 --json", 0,
         "{\"from\":0,\"value\":\"exp f32[256]\",\"at\":{\"line\":2,\"column\":7},\"bytes\":1024,"
         "\"cause\":\"cycle\",");
}

static void grids_have_the_dimensions_names(void **state) {
  (void)state;
  write_text("rows.kir",
             "func f(x: f32[tokens, 4096]) { return x - max(x, axis=1, keepdims=true) }");
  expect("kgen explain rows.kir -t sm_90", 0, ", grid tokens\n");
}

static void graphviz_draws_names_as_text(void **state) {
  (void)state;
  write_text("sorted.kir", sorted);
  expect("kgen explain sorted.kir -t sm_90 --dot", 0, "  a0 -> k0;\n");
  /* NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor) */
  if (!getenv("CI") && system("command -v dot >/dev/null") != 0)
    skip();
  expect("kgen explain sorted.kir -t sm_90 --dot | dot -Tsvg -o plan.svg && cat plan.svg", 0,
         ">f &quot;q&quot; \\N &amp;amp; for sm_90<");
  expect("cat plan.svg", 0, ">x\\l&quot; &lt;b&gt;é<");
  expect("cat plan.svg", 0, ">cycle: the sort at line 3");
  expect("echo \"func f($(printf %020000d 0 | tr 0 x): f32[2]) { return 1.0 }\" | kgen explain - "
         "--dot | dot -Tplain",
         0, "xxx...");
}

int main(void) {
  const struct CMUnitTest tests[] = {SHELL_TEST(text_and_json_say_why),
                                     SHELL_TEST(grids_have_the_dimensions_names),
                                     SHELL_TEST(graphviz_draws_names_as_text)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

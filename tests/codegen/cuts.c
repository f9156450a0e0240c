/* The reasons that a report gives for values that pass through memory. */
#include "base/arena.h"
#include "kgen/kgen.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static kgen_report *explain_for(const char *text, const char *target) {
  kgen_graph *graph = NULL;
  kgen_report *report = NULL;
  kgen_compile_options options = {sizeof options, target};
  if (kgen_graph_parse(text, strlen(text), &graph) != KGEN_OK ||
      kgen_explain(graph, &options, &report) != KGEN_OK)
    fail_msg("%s", kgen_error_message());
  kgen_graph_release(graph);
  return report;
}

static kgen_report *explain(const char *text) { return explain_for(text, "sm_90"); }

static const kgen_cut_report *find(const kgen_report *report, const char *value,
                                   kgen_cut_cause cause, const char *reason) {
  for (size_t i = 0; i < kgen_report_cut_count(report); i++) {
    const kgen_cut_report *cut = kgen_report_cut(report, i);
    if (strcmp(cut->value, value) == 0 && cut->cause == cause && strstr(cut->reason, reason))
      return cut;
  }
  for (size_t i = 0; i < kgen_report_cut_count(report); i++)
    print_message("%s: %s\n", kgen_report_cut(report, i)->value,
                  kgen_report_cut(report, i)->reason);
  fail_msg("no %s is cut because %s", value, reason);
  return NULL;
}

static void one_kernel_lists_what_it_fused(void **state) {
  (void)state;
  kgen_report *report = explain("func f(unused: f32[2], x: f32[rows, 512]) {\n"
                                "  e = exp(x - max(x, axis=1, keepdims=true))\n"
                                "  return sum(e, axis=1), sum(exp(e), axis=1)\n}");
  const kgen_kernel_report *kernel = kgen_report_kernel(report, 0);
  assert_int_equal(kgen_report_cut_count(report), 0);
  assert_null(kgen_report_cut(report, 0));
  assert_string_equal(kernel->ops, "max, sub, 2 exp, 2 sum");
  assert_true(kernel->argument_count == 1 && kernel->arguments[0] == 1);
  assert_int_equal(kernel->result_count, 2);
  kgen_report_release(report);

  report = explain("func f(a: bf16[256, 256], b: bf16[256, 256]) { return tanh(a @ b) }");
  assert_non_null(strstr(kgen_report_kernel(report, 0)->ops, "dot, tanh"));
  kgen_report_release(report);
}

static void the_scheduler_gives_its_refusal(void **state) {
  (void)state;
  kgen_report *report = explain("func f(a: f32[2048, 128], b: f32[128, 2048]) {\n"
                                "  p = a @ b\n"
                                "  return p - max(p, axis=1, keepdims=true)\n}");
  const kgen_cut_report *cut = find(report, "dot f32[2048, 2048]", KGEN_CUT_REFUSED,
                                    "a matrix product would wait for another reduction");
  assert_true(cut->writer == 0 && cut->reader == 1 && cut->location.line == 2);
  assert_int_equal(cut->bytes, 4 * 2048 * 2048);
  assert_non_null(strstr(cut->not_recomputed, "round the reduction differently"));
  kgen_report_release(report);
}

static void the_model_gives_its_figures(void **state) {
  (void)state;
  kgen_report *report = explain("func f(a: f32[4096, 1024], b: f32[1024, 4096]) {\n"
                                "  return tanh(erf(exp(sin(a)))) @ b\n}");
  const kgen_cut_report *cut = find(report, "tanh f32[4096, 1024]", KGEN_CUT_COST, "model gives");
  assert_true(cut->apart_ns > 0 && cut->fused_ns > cut->apart_ns);
  assert_non_null(strstr(cut->not_recomputed, "the model gives"));
  kgen_report_release(report);
}

static void a_cycle_names_what_lies_between(void **state) {
  (void)state;
  kgen_report *report = explain("func f(x: f32[256]) {\n  e = exp(x)\n  s = sort(e)\n"
                                "  return s * e\n}");
  const kgen_cut_report *cut = find(report, "exp f32[256]", KGEN_CUT_CYCLE, "the sort at line 3");
  assert_int_equal(cut->reason_location.line, 3);
  assert_int_equal(find(report, "exp f32[256]", KGEN_CUT_OPAQUE, "sort is")->location.line, 2);
  assert_int_equal(find(report, "sort f32[256]", KGEN_CUT_OPAQUE, "sort is")->location.line, 3);
  kgen_report_release(report);
}

static void loops_updates_and_splits_say_so(void **state) {
  (void)state;
  kgen_report *report = explain("func more(i, x) { return i < 40 }\n"
                                "func step(i, x) { return i + 1, reverse(x, axis=0) * 3 }\n"
                                "func f(x: i32[64]) {\n"
                                "  i, y = while_loop(more, step, [0, x - 1])\n  return y * y\n}");
  find(report, "sub i32[64]", KGEN_CUT_OPAQUE, "a loop");
  find(report, "mul i32[64]", KGEN_CUT_OPAQUE, "a loop");
  kgen_report_release(report);

  report = explain("func f(c: f32[4096, 64], k: f32[1, 64], i: i32[]) -> (d replaces c, t, u) {\n"
                   "  d = update(c, exp(k), [i, 0])\n"
                   "  return d, sum(d, axis=1), update(c, k, [i, 0])\n}");
  find(report, "update f32[4096, 64]", KGEN_CUT_UPDATE, "only the new elements");
  find(report, "argument f32[4096, 64]", KGEN_CUT_UPDATE, "copied");
  kgen_report_release(report);

  report = explain("func f(x: f32[40000000]) { return sum(x), max(x) }");
  assert_int_equal(kgen_report_cut_count(report), 1);
  assert_int_equal(find(report, "partial states", KGEN_CUT_SPLIT, "fill the machine")->bytes,
                   kgen_report_kernel(report, 1)->bytes_read);
  kgen_report_release(report);
}

static void a_limit_is_named(void **state) {
  (void)state;
  kg_arena arena = {0};
  kg_text text = {.arena = &arena};
  kg_print(&text, "func f(x: f32[100000]) {\n  e = exp(x)\n  return e");
  for (int i = 1; i < 80; i++)
    kg_print(&text, ", e + %d.0", i);
  kg_print(&text, "\n}");
  kgen_report *report = explain(text.data);
  find(report, "exp f32[100000]", KGEN_CUT_LIMIT, "more than 48");
  kgen_report_release(report);
  kg_arena_free(&arena);
}

/* Without loops, a kernel waits only for what it reads. */
static void every_dependency_has_a_reason(void **state) {
  (void)state;
  static const char block[] =
      "func f(x: f32[512, 256], w: f32[256, 256], g: f32[256]) {\n"
      "  h = x * rsqrt(mean(x * x, axis=1, keepdims=true)) * g\n"
      "  q = h @ w\n  s = q @ transpose(h)\n  e = exp(s - max(s, axis=1, keepdims=true))\n"
      "  y = x + (e / sum(e, axis=1, keepdims=true)) @ q\n"
      "  return y + tanh(y @ w) @ w, sum(y, axis=0), sum(y)\n}";
  static const char *const targets[] = {"x86-64-v3", "sm_90a", "gfx942"};
  for (size_t t = 0; t < KG_COUNT(targets); t++) {
    kgen_report *report = explain_for(block, targets[t]);
    size_t dependencies = 0;
    for (size_t i = 0; i < kgen_report_kernel_count(report); i++)
      for (size_t j = 0; j < kgen_report_kernel(report, i)->dependency_count; j++, dependencies++) {
        const kgen_cut_report *cut = NULL;
        for (size_t k = 0; (cut = kgen_report_cut(report, k)); k++)
          if (cut->reader == i && cut->writer == kgen_report_kernel(report, i)->dependencies[j])
            break;
        assert_true(cut && cut->cause != KGEN_CUT_OPAQUE && !strstr(cut->reason, "(null)"));
      }
    assert_true(dependencies >= 4);
    kgen_report_release(report);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(one_kernel_lists_what_it_fused),
                                     cmocka_unit_test(the_scheduler_gives_its_refusal),
                                     cmocka_unit_test(the_model_gives_its_figures),
                                     cmocka_unit_test(a_cycle_names_what_lies_between),
                                     cmocka_unit_test(loops_updates_and_splits_say_so),
                                     cmocka_unit_test(a_limit_is_named),
                                     cmocka_unit_test(every_dependency_has_a_reason)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Past a stated limit a program is refused; below it, even a huge one is read. */
#include "tests/ir/support.h"

#include <string.h>

static const char *repeated(const char *piece, int count) {
  kg_text text = {.arena = &test_arena};
  while (count--)
    kg_append(&text, piece, strlen(piece));
  return text.data;
}

static void assert_past_limit(const char *text, const char *message) {
  kgen_graph *graph = NULL;
  assert_failure(kgen_graph_parse(text, strlen(text), &graph), KGEN_ERROR_LIMIT, message);
  assert_true(kgen_error_location().line > 0);
}

static const char *kir_returning(const char *statements, const char *value) {
  return kg_format(&test_arena, "func f(x: f32[n]) {\n%sreturn %s\n}", statements, value);
}

static void long_chains(void **state) {
  (void)state;
  const char *text = kir_returning("", kg_format(&test_arena, "x%s", repeated("+x", 1000000)));
  kgen_graph *graph = must_parse(text, strlen(text));
  assert_int_equal(graph->main->nodes.count, 1000001);
  kgen_graph_release(graph);
  assert_past_limit(kir_returning(repeated("x=x+x+x+x\n", KG_MAX_OPS / 3 + 1), "x"), "ops");
}

static void deep_nesting(void **state) {
  (void)state;
  static const char *const openings[] = {"(", "[", "-", "exp(", "x[", "x**"};
  for (size_t i = 0; i < KG_COUNT(openings); i++)
    assert_past_limit(kir_returning("", repeated(openings[i], 100000)), "nest");
  assert_past_limit(repeated("module {", 100000), "nest");
  assert_past_limit(kg_format(&test_arena, "func.func @main() { %s %s }",
                              repeated("\"stablehlo.reduce\"() ({", 100000),
                              repeated("})", 100000)),
                    "nest");
}

/* Functions g0 to g`count`, each of which calls the one before `fan` times. */
static const char *kir_calls(int count, int fan, const char *leaf) {
  kg_text text = {.arena = &test_arena};
  kg_print(&text, "func g0(x) { return %s }\n", leaf);
  for (int i = 1; i <= count; i++)
    kg_print(&text, "func g%d(x: f32) { %s return x }\n", i,
             repeated(kg_format(&test_arena, "x = g%d(x);", i - 1), fan));
  return text.data;
}

static const char *stablehlo_calls(int count, int fan) {
  kg_text text = {.arena = &test_arena};
  kg_print(&text, "func.func private @g0() { return }\n");
  for (int i = 1; i <= count; i++)
    kg_print(&text, "func.func %s @g%d() { %s return }\n", i < count ? "private" : "", i,
             repeated(kg_format(&test_arena, "call @g%d() : () -> ()\n", i - 1), fan));
  return text.data;
}

static void calls(void **state) {
  (void)state;
  assert_non_null(strstr(canonical(kir_calls(KG_MAX_NESTING - 1, 1, "-x")), "neg(x)"));
  assert_past_limit(kir_calls(10000, 1, "x"), "nest");
  assert_past_limit(stablehlo_calls(10000, 1), "nest");
  assert_past_limit(kir_calls(64, 2, "x"), "steps");
  assert_past_limit(stablehlo_calls(64, 2), "inlined");
}

/* A $ stands for the piece's number. */
static const char *numbered(const char *piece, int count) {
  kg_text text = {.arena = &test_arena};
  for (int i = 0; i < count; i++)
    for (const char *next = piece; *next; next++)
      *next == '$' ? kg_print(&text, "%d", i) : kg_append(&text, next, 1);
  return text.data;
}

static void regions(void **state) {
  (void)state;
  assert_past_limit(kg_format(&test_arena,
                              "func g(s) { return random_bits(s, u32[4])[1] }\n"
                              "func f(i: i32, s: u64[2]) { return case(i, [%s], s) }",
                              repeated("g,", 100000)),
                    "steps");
  assert_past_limit(
      kg_format(&test_arena,
                "func.func @main(%s%%i: tensor<i32>) { %%r = \"stablehlo.case\"(%%i) (%s"
                "{ stablehlo.return %%i : tensor<i32> }) : (tensor<i32>) -> tensor<i32> return }",
                numbered("%x$: tensor<i32>, ", 2000),
                numbered("{ stablehlo.return %x$ : tensor<i32> }, ", 2000)),
      "each branch");
}

static void text_that_is_read_again(void **state) {
  (void)state;
  /* Each use counts the whole line, though it reads only the start. */
  assert_past_limit(kg_format(&test_arena, "!t = tensor<f32> %s\nfunc.func @main(%%x: !t) { %s }",
                              repeated("a ", 500000), numbered("%y$ = chlo.erf %x : !t\n", 2000)),
                    "expanded");
  assert_past_limit(kg_format(&test_arena,
                              "func.func @main(%%x: tensor<f32>) { %s return }\n"
                              "func.func @g(%%x: tensor<f32>) {\n"
                              "%%y = chlo.erf %%x {a = \"%s\"} : tensor<f32> return }",
                              repeated("call @g(%x) : (tensor<f32>) -> ()\n", 2000),
                              repeated("a ", 500000)),
                    "expanded");
}

static void a_resource_is_stored_once(void **state) {
  (void)state;
  const char *text = kg_format(
      &test_arena,
      "func.func @main() { %s %%z = stablehlo.constant dense_resource<r> : tensor<1xi16> return }\n"
      "{-# dialect_resources: { builtin: { r: \"0x010000000102\" } } #-}",
      numbered("%y$ = stablehlo.constant dense_resource<r> : tensor<2xi8>\n", 2));
  kgen_graph *graph = must_parse(text, strlen(text));
  const kg_node *nodes = graph->main->nodes.items;
  assert_ptr_equal(nodes[0].attributes.constant.data, nodes[1].attributes.constant.data);
  assert_non_null(strstr(print_graph(graph), "constant(513, i16[1])"));
  kgen_graph_release(graph);
}

static void lists_and_formulas(void **state) {
  (void)state;
  const char *lists = repeated("x = [x, x, x, x, x, x, x, x]\n", KGEN_MAX_RANK);
  assert_past_limit(kir_returning(kg_format(&test_arena, "x = 1\n%s", lists), "x"), "steps");
  assert_past_limit(kir_returning(repeated("n = n // 3 + n % 7\n", 100), "n"), "formula");
  assert_past_limit(kir_returning(repeated("x = pad(x, 0, interior=[1])[3:]\n", 100), "x"), "");
  assert_past_limit(kir_returning("", "4294967296 * 4294967296"), "");
}

static void tensors_and_text(void **state) {
  (void)state;
  assert_past_limit(kir_returning(repeated("x = x[none]\n", KGEN_MAX_RANK), "x"), "16 axes");
  assert_past_limit(kir_returning("", "iota(f32[0, 2 ** 24, 2 ** 25])"), "2^48");
  assert_past_limit("func.func @main(%x: tensor<99999999999999999999xf32>) { return }", "2^48");
  assert_past_limit(kg_format(&test_arena, "func.func @main(%%x: tensor<%sf32>) { return }",
                              repeated("1x", KGEN_MAX_RANK + 1)),
                    "16 axes");
  kgen_graph *graph = NULL;
  assert_failure(kgen_graph_parse("", KG_MAX_TEXT_BYTES + 1, &graph), KGEN_ERROR_LIMIT, "2 GiB");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(long_chains),
      cmocka_unit_test(deep_nesting),
      cmocka_unit_test(calls),
      cmocka_unit_test(regions),
      cmocka_unit_test(text_that_is_read_again),
      cmocka_unit_test(a_resource_is_stored_once),
      cmocka_unit_test(lists_and_formulas),
      cmocka_unit_test(tensors_and_text),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Matrix products, convolutions and attention on every device, at sizes that span several tiles:
 * that they agree with the evaluator, and in how many kernels. */
#include "ir/graph.h"
#include "tests/programs/values.h"

#include <stdio.h>
#include <string.h>

typedef struct example {
  const char *name;
  int kernels; /* At most, not counting those that combine split sums. */
  const char *program;
  int64_t dims[3];
} example;

static const char prelude[] =
    "func softmax(s) {\n"
    "  e = exp(s - max(s, axis=-1, keepdims=true))\n"
    "  return e / sum(e, axis=-1, keepdims=true)\n"
    "}\n"
    "func scores(q, k) { return einsum(\"hqd,hkd->hqk\", q, k) * 0.25 }\n"
    "func distance(s: f32[h, q, k]) { return iota(i32[q, k], 0) - iota(i32[q, k], 1) }\n";

static const example dots[] = {
    {"plain", 1, "(a: f32[67, 150], b: f32[150, 131]) { return a @ b }"},
    {"both transposed", 1,
     "(a: f32[83, 53], b: f32[71, 83]) { return transpose(a) @ transpose(b) }"},
    {"transposed result", 1, "(a: f32[35, 40], b: f32[40, 50]) { return transpose(a @ b) }"},
    {"batched", 1, "(a: f32[3, 19, 33], b: f32[3, 33, 21]) { return a @ b }"},
    {"deep", 1, "(a: f32[13, 2100], b: f32[2100, 20]) { return a @ b }"},
    {"split", 1, "(a: f32[5, 9000], b: f32[9000, 17]) { return tanh(a @ b * 0.01) }"},
    {"symbolic", 1, "(a: f32[m, k], b: f32[k, n]) { return a @ b + 1 }", {50, 1030, 19}},
    {"no depth", 1, "(a: f32[m, k], b: f32[k, n]) { return a @ b + 1 }", {7, 0, 33}},
    {"bf16, odd depth", 1, "(a: bf16[37, 75], b: bf16[75, 70]) { return a @ b }"},
    {"bf16, transposed", 1, "(a: bf16[40, 96], b: bf16[72, 96]) { return a @ transpose(b) }"},
    {"bf16, symbolic", 1, "(a: bf16[m, k], b: bf16[k, n]) { return a @ b + 1 }", {35, 531, 19}},
    {"bf16, no depth", 1, "(a: bf16[m, k], b: bf16[k, n]) { return a @ b + 1 }", {7, 0, 33}},
    {"f16", 1, "(a: f16[33, 64], b: f16[64, 40]) { return matmul(a, b, f32) }"},
    {"f64", 1, "(a: f64[21, 35], b: f64[35, 30]) { return a @ b }"},
    {"int8", 1, "(a: i8[33, 70], b: i8[41, 70]) { return matmul(a, transpose(b), i32) }"},
    {"dequantised", 1,
     "(x: f32[20, 64], w: i8[48, 64], s: f32[48, 1]) { return x @ transpose(f32(w) * s) }"},
    {"gathered rows", 1,
     "(t: f32[9, 40], i: i32[26], w: f32[40, 36]) { return take(t, i, 0) @ w }"},
    {"bias, activation and residual", 1,
     "(x: f32[30, 48], w: f32[48, 48], b: f32[48]) { return maximum(x @ w + b, 0) + x }"},
    {"gated", 1,
     "(x: f32[26, 40], u: f32[40, 70], v: f32[40, 70]) { return logistic(x @ u * 0.1) * (x @ v) }"},
    {"written as a sum", 1, "(a: f32[24, 1, 40], b: f32[1, 36, 40]) { return sum(a * b, axis=2) }"},
    {"few rows by a transpose", 1,
     "(a: f32[13, 70], b: f32[403, 70], c: f32[403]) { return a @ transpose(b) + c }"},
    {"matrix by vector", 1, "(w: bf16[45, 300], x: bf16[300]) { return w @ x }"},
};

static const example convolutions[] = {
    {"channels last", 1,
     "(x: f32[2, 9, 11, 16], w: f32[24, 3, 3, 16], s: f32[24]) {\n"
     "  return maximum(conv(x, w, padding=1, layout=\"NHWC,OHWI->NHWC\") * s, 0) }"},
    {"channels first, strided", 1,
     "(x: f32[2, 3, 21, 19], w: f32[10, 3, 5, 5]) {\n"
     "  return conv(x, w, stride=2, padding=2, layout=\"NCHW,OIHW->NCHW\") }"},
    {"tiles that cross images",
     1,
     "(x: f32[n, 6, 7, 5], w: f32[32, 6, 3, 3]) { return conv(tanh(x), w, padding=1) }",
     {13}},
    {"along a symbolic length",
     1,
     "(x: f32[1, 4, n], w: f32[16, 4, 5]) { return conv(x, w, padding=4, dilation=2) }",
     {230}},
    {"grouped and dilated", 1,
     "(x: bf16[1, 12, 12, 10], w: bf16[3, 3, 5, 36]) {\n"
     "  return conv(x, w, dilation=2, groups=2, layout=\"NHWC,HWIO->NHWC\") }"},
    {"depthwise", 1,
     "(x: f32[1, 10, 10, 20], w: f32[3, 3, 1, 20]) {\n"
     "  return conv(x, w, padding=1, groups=20, layout=\"NHWC,HWIO->NHWC\") }"},
};

#define QKV "(q: f32[2, 70, 16], k: f32[2, 150, 16], v: f32[2, 150, 20]"

static const example attentions[] = {
    {"unmasked", 1, QKV ") { return softmax(scores(q, k)) @ v }"},
    {"causal", 1,
     QKV ") { s = scores(q, k)\n return softmax(where(distance(s) >= 0, s, -inf)) @ v }"},
    {"sliding window, additive", 1,
     QKV ") { s = scores(q, k)\n d = distance(s) + 80\n"
         "  return softmax(s + where((d >= 0) & (d < 20), 0.0, -1e9)) @ v }"},
    {"rows with no key, finite fill", 1,
     QKV ") { s = scores(q, k)\n return softmax(where(distance(s) >= 40, s, -1e30)) @ v }"},
    {"rows with no key, infinite fill", 1,
     QKV ") { s = scores(q, k)\n return softmax(where(distance(s) >= 40, s, -inf)) @ v }"},
    {"padded", 1,
     QKV ", n: i32[2, 1, 1]) { s = scores(q, k)\n"
         "  return softmax(where(iota(i32[150]) < n * 9 + 80, s, -inf)) @ v }"},
    {"mask given", 1,
     QKV ", m: i32[70, 150]) { s = scores(q, k)\n"
         "  return softmax(where(m * 4 + 40 > iota(i32[150]), s, -1e9)) @ v }"},
    {"biased and capped", 1,
     QKV ", b: f32[70, 150], slope: f32[2, 1, 1]) { s = scores(q, k)\n"
         "  return softmax(tanh(s) * 3 + b + slope * 0.01 * f32(distance(s))) @ v }"},
    {"scores given", 1, "(s: f32[2, 40, 130], v: f32[2, 130, 24]) { return softmax(s) @ v }"},
    {"grouped decoding", 1,
     "(q: f32[6, 1, 16], k: f32[2, 1, 4200, 16], v: f32[2, 1, 4200, 16]) {\n"
     "  keys = reshape(broadcast(k, [2, 3, 4200, 16]), [6, 4200, 16])\n"
     "  return softmax(scores(q, keys)) @ reshape(broadcast(v, [2, 3, 4200, 16]), [6, 4200, 16]) "
     "}"},
    {"equal keys", 3,
     "(q: f32[2, 20, 16], k: f32[], v: f32[2, 40, 16]) {\n"
     "  return softmax(scores(q, broadcast(k, [2, 40, 16]))) @ v }"},
    {"one query", 1,
     "(q: f32[3, 1, 32], k: f32[3, 200, 32], v: f32[3, 200, 32]) {\n"
     "  return softmax(scores(q, k)) @ v }"},
    {"symbolic",
     1,
     "(q: f32[2, t, 16], k: f32[2, t, 16], v: f32[2, t, 16]) { s = scores(q, k)\n"
     "  return softmax(where(distance(s) >= 0, s, -inf)) @ v }",
     {101}},
    /* Values of one sign keep the evaluator's ranges narrow beside the results. */
    {"bf16, f32 softmax", 1,
     "(q: bf16[2, 70, 32], k: bf16[2, 70, 32], v: bf16[2, 70, 32]) {\n"
     "  s = einsum(\"hqd,hkd->hqk\", q, k, f32) * 0.125\n"
     "  return bf16(softmax(where(distance(s) >= 0, s, -1e38))) @ abs(v) }"},
    {"bf16 throughout", 1,
     "(q: bf16[2, 40, 16], k: bf16[2, 60, 16], v: bf16[2, 60, 16]) {\n"
     "  return softmax(scores(q, k)) @ abs(v) }"},
};

static int count_kernels(const kgen_graph *graph, const char *target) {
  kgen_report *report = NULL;
  assert_ok(
      kgen_explain(graph, &(kgen_compile_options){sizeof(kgen_compile_options), target}, &report));
  int count = 0;
  for (size_t i = 0; i < kgen_report_kernel_count(report); i++)
    count += !strstr(kgen_report_kernel(report, i)->schedule, "combining");
  kgen_report_release(report);
  return count;
}

static bool compiles_quickly(const place *where) {
  return where->is_cpu || strstr(where->name, "cuda");
}

/* Under the best schedule, and where compiling is quick under random ones. Returns the number of
 * failures. */
static int try_example(const place *where, const example *e) {
  char text[2048];
  assert_in_range(snprintf(text, sizeof text, "%sfunc main%s\n", prelude, e->program), 1,
                  sizeof text - 1);
  kgen_graph *graph = parse_program(text);
  const void *arguments[MOST_TENSORS];
  for (size_t i = 0; i < kgen_graph_argument_count(graph); i++)
    arguments[i] = random_argument(graph, (int)i, e->dims);
  kgen_reference *reference = NULL;
  assert_ok(kgen_reference_evaluate(graph, e->dims, arguments, NULL, &reference));
  int kernels = count_kernels(graph, where->target), failures = kernels > e->kernels;
  if (failures)
    print_error("%s: %d kernels\n", e->name, kernels);
  for (int seed = 0; seed < (compiles_quickly(where) ? 3 : 1); seed++) {
    verdict found = run_and_compare(where, graph, (kgen_compile_options){.schedule_seed = seed},
                                    e->dims, arguments, reference);
    if (!found.failure[0] && found.elements > 0 && found.unchecked * 50 <= found.elements)
      continue;
    print_error("%s, schedule seed %d, %d unchecked: %s\n", e->name, seed, (int)found.unchecked,
                found.failure);
    failures++;
  }
  kgen_reference_release(reference);
  free_arguments(graph, arguments);
  kgen_graph_release(graph);
  return failures;
}

static void try_all(const place *where, const example *examples, size_t count) {
  int failures = 0;
  for (size_t i = 0; i < count; i++)
    failures += try_example(where, &examples[i]);
  assert_int_equal(failures, 0);
}

static void dots_agree(void **state) { try_all(*state, dots, KG_COUNT(dots)); }

static void convolutions_agree(void **state) {
  try_all(*state, convolutions, KG_COUNT(convolutions));
}

static void attention_agrees(void **state) { try_all(*state, attentions, KG_COUNT(attentions)); }

/* Tiles are skipped by bounding these over each, so a wrong bound loses live keys. */
static void masks_of_any_formula_agree(void **state) {
  static const char *const masks[] = {
      "abs(j - i * 5 - n * 20) < 9", "maximum(j - n, i * 3) <= minimum(i * 7 + n, 420)",
      "-abs(j - n * 50) > i - 80", "(j == i * 8 + n) | (j * 3 == n * 30)", "~(j + n != 590 - i)",
      "where(i < n * 4, j > 500 + i, i64(j + n) < i64(i) * 2)",
      /* These wrap around. */
      "i8(j + n) > 100", "(j + n) * 1000000 * 8 < i", "u32(j - i * n) < 50"};
  if (!compiles_quickly(*state))
    skip();
  int failures = 0;
  for (size_t i = 0; i < KG_COUNT(masks); i++) {
    char program[512];
    (void)snprintf(program, sizeof program,
                   "(q: f32[1, 70, 16], k: f32[1, 600, 16], v: f32[1, 600, 16], m: i32) {\n"
                   "  i = iota(i32[70, 600], 0)\n  j = iota(i32[70, 600], 1)\n  n = (m & 3) + 4\n"
                   "  return softmax(where(%s, scores(q, k), -inf)) @ v }",
                   masks[i]);
    failures += try_example(*state, &(example){masks[i], 1, program});
  }
  assert_int_equal(failures, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(dots_agree), cmocka_unit_test(convolutions_agree),
      cmocka_unit_test(attention_agrees), cmocka_unit_test(masks_of_any_formula_agree)};
  return run_in_every_place(tests, KG_COUNT(tests));
}

/* Products of bf16 on the x86 targets that have instructions for them. Any machine compiles them,
 * and one that has those instructions runs them. */
#define _GNU_SOURCE
#include "base/cpu.h"
#include "base/arena.h"
#include "tests/matrix/examples.h"

#include <signal.h>
#include <string.h>

#define CUBE {2048, 2048, 2048}
#define PLAIN "(a: bf16[$0, $1], b: bf16[$1, $2]) { return matmul(a, b, f32) }"
#define LINEAR "(x: bf16[$0, $1], w: bf16[$2, $1]) { return x @ transpose(w) }"

static const example examples[] = {
    {"whole tiles", PLAIN, {64, 1024, 64}, CUBE},
    {"one past whole tiles", PLAIN, {33, 513, 257}, CUBE},
    {"shallow", PLAIN, {47, 5, 15}, CUBE},
    {"few rows", PLAIN, {5, 290, 72}, {8, 4096, 4096}},
    {"few rows by a transpose", LINEAR, {3, 550, 70}, {4, 4096, 4096}},
    {"deep", LINEAR, {40, 1100, 33}, {1024, 8192, 1024}},
    {"split", PLAIN, {17, 2500, 20}, {32, 65536, 32}},
    {"both transposed",
     "(a: bf16[$1, $0], b: bf16[$2, $1]) { return transpose(a) @ transpose(b) }",
     {50, 77, 40},
     CUBE},
    {"gated",
     "(x: bf16[$0, $1], u: bf16[$1, $2], w: bf16[$1, $2]) {\n"
     "  return maximum(matmul(x, u, f32), 0) * matmul(x, w, f32) }",
     {35, 70, 50},
     CUBE},
    {"convolution",
     "(x: bf16[$0, $1, $1, $2], w: bf16[3, 3, $2, $3]) {\n"
     "  return conv(x, w, padding=1, layout=\"NHWC,HWIO->NHWC\") }",
     {2, 9, 7, 24},
     {8, 56, 64, 64}},
    /* Stale infinities lie where the last, short chunk of the depth needs zeros. */
    {"infinities before a short chunk",
     "(a: bf16[$0, $1], b: bf16[$1, $2]) {\n"
     "  return matmul(where(a < 4, inf, a), where(b < 4, inf, b), f32) }",
     {20, 517, 24},
     {1024, 2048, 512}},
};

typedef struct level {
  const char *target, *instruction;
} level;

static const level levels[] = {{"x86-64-v4-amx", "tdpbf16ps"}, {"x86-64-v4-bf16", "vdpbf16ps"}};

static bool uses_instruction(const level *l, const example *e, bool strict) {
  kgen_graph *graph = sized_graph(e, e->large);
  kgen_compile_options options = {sizeof options, l->target, .emit = "asm", .strict = strict};
  kgen_blob *text = NULL;
  assert_ok(kgen_compile(graph, &options, &text));
  bool uses =
      memmem(kgen_blob_data(text), kgen_blob_size(text), l->instruction, strlen(l->instruction));
  kgen_blob_release(text);
  kgen_graph_release(graph);
  return uses;
}

static void products_use_the_instructions_unless_strict(void **state) {
  (void)state;
  for (const level *l = levels; l < levels + KG_COUNT(levels); l++) {
    for (const example *e = examples; e < examples + KG_COUNT(examples); e++)
      if (!uses_instruction(l, e, false))
        fail_msg("%s for %s has no %s", e->name, l->target, l->instruction);
    assert_false(uses_instruction(l, examples, true));
  }
}

static void products_agree(void **state) {
  (void)state;
  const level *l = levels, *end = levels + KG_COUNT(levels);
  while (l < end && strcmp(l->target, kg_host_target()) != 0)
    l++;
  if (l == end)
    skip();
  place where = {"cpu", .is_cpu = true};
  assert_ok(kgen_device_open("cpu", NULL, &where.device));
  for (; l < end; l++) {
    where.target = l->target;
    for (uint64_t i = 0; i < KG_COUNT(examples); i++)
      for (uint64_t seed = 0; seed < 4; seed++)
        expect_agreement(&where, &examples[i], examples[i].small,
                         (kgen_compile_options){.schedule_seed = seed * (i + 7)});
  }
  kgen_device_release(where.device);
}

/* It must be the first in its process to ask what the host is. */
static void a_small_signal_stack_rules_amx_out(void **state) {
  (void)state;
  static char room[8 << 10];
  stack_t before;
  assert_int_equal(sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, &before), 0);
  assert_string_not_equal(kg_host_target(), "x86-64-v4-amx");
  assert_int_equal(sigaltstack(&before, NULL), 0);
}

int main(int count, char **arguments) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(products_use_the_instructions_unless_strict),
                                     cmocka_unit_test(products_agree)};
  const struct CMUnitTest alone[] = {cmocka_unit_test(a_small_signal_stack_rules_amx_out)};
  return count > 1 && strcmp(arguments[1], "refused") == 0
             ? cmocka_run_group_tests(alone, NULL, NULL)
             : cmocka_run_group_tests(tests, NULL, NULL);
}

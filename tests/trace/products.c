/* Which products the compiler reports as kept off the matrix units, and where. */
#include "codegen/compilation.h"
#include "codegen/obstacles.h"
#include "tests/runtime/support.h"

#include <string.h>

static kgen_graph *parse(const char *text) {
  kgen_graph *graph = NULL;
  OK(kgen_graph_parse(text, strlen(text), &graph));
  return graph;
}

static void find_first(kg_compilation *c) {
  kg_plan plan = kg_plan_for(c, kg_only_target(c, "the test"));
  kg_slow_product *found = c->output;
  for (int i = 0; i < plan.launches.count && !found->obstacle; i++)
    *found = kg_find_obstacle(&plan, &plan.launches.items[i]);
}

static kg_slow_product judge(const char *text, kgen_compile_options options) {
  kgen_graph *graph = parse(text);
  kg_slow_product found = {0};
  options.struct_size = sizeof options;
  OK(kg_run_compilation(graph, &options, find_first, &found));
  kgen_graph_release(graph);
  return found;
}

#define PRODUCT(type, m, k, n)                                                                     \
  "func f(a: " #type "[" #m ", " #k "], b: " #type "[" #k ", " #n "]) { return a @ b }"
#define ATTENTION(type)                                                                            \
  "func f(q: " #type "[256, 64], k: " #type "[64, 256], v: " #type "[256, 64]) {\n"                \
  "  s = f32(q) @ f32(k)\n"                                                                        \
  "  e = exp(s - max(s, axis=1, keepdims=true))\n"                                                 \
  "  return " #type "(e / sum(e, axis=1, keepdims=true)) @ v\n}"

static void every_target_gives_the_same_verdict(void **state) {
  (void)state;
  static const char *const targets[] = {"x86-64-v3", "aarch64", "sm_80", "sm_90a",
                                        "gfx942",    "gfx1100", "pvc",   "spirv"};
  static const struct {
    const char *text;
    kg_obstacle obstacle;
    int strict;
  } cases[] = {
      {PRODUCT(bf16, 512, 512, 512)},
      {PRODUCT(f16, 500, 77, 130)},
      {PRODUCT(f32, 1, 512, 512)},
      {ATTENTION(bf16)},
      {"func f(a: i8[64, 64]) { return i32(a) @ i32(a) }"},
      {"func f(a: f32[64, 64]) { return sum(a * a, axis=1) }"},
      {PRODUCT(f32, 512, 512, 512), KG_OBSTACLE_TYPE},
      {PRODUCT(f64, 512, 512, 512), KG_OBSTACLE_TYPE},
      {PRODUCT(i32, 512, 512, 512), KG_OBSTACLE_TYPE},
      {ATTENTION(f32), KG_OBSTACLE_TYPE},
      {"func f(a: bf16[64, 64], b: f32[64, 64]) { return f32(a) @ b }", KG_OBSTACLE_TYPE},
      {PRODUCT(bf16, 512, 6, 512), KG_OBSTACLE_SIZE},
      {PRODUCT(bf16, 4, 65536, 4), KG_OBSTACLE_SIZE},
      {PRODUCT(bf16, 512, 512, 512), KG_OBSTACLE_STRICT, 1},
  };
  for (size_t i = 0; i < KG_COUNT(cases); i++)
    for (size_t j = 0; j < KG_COUNT(targets); j++) {
      kg_slow_product found = judge(
          cases[i].text, (kgen_compile_options){.targets = targets[j], .strict = cases[i].strict});
      if (found.obstacle != cases[i].obstacle || (found.obstacle && !found.location.line))
        fail_msg("%s has obstacle %d on %s", cases[i].text, found.obstacle, targets[j]);
    }
}

static void the_saving_follows_the_target(void **state) {
  (void)state;
  const char *large = PRODUCT(f32, 4096, 4096, 4096), *flat = PRODUCT(f32, 2, 4096, 4096);
  kgen_compile_options a100 = {.targets = "sm_80"};
  assert_int_equal(judge(large, a100).percent, 87); /* Its units are 8 times as fast. */
  assert_int_equal(judge(flat, a100).percent, 0);   /* Memory is the limit. */
  assert_int_equal(judge(large, (kgen_compile_options){.targets = "x86-64-v3"}).percent, -1);
  a100.tf32 = 1;
  assert_int_equal(judge(large, a100).obstacle, KG_OBSTACLE_NONE);
  assert_int_equal(
      judge(PRODUCT(bf16, 512, 512, 512), (kgen_compile_options){.targets = "sm_75"}).obstacle,
      KG_OBSTACLE_TYPE);
}

static kgen_location compile_through(kgen_cache *cache, const char *text, bool hits) {
  kgen_graph *graph = parse(text);
  kgen_blob *blob = NULL;
  kgen_trace *trace = NULL;
  OK(kgen_trace_start(NULL, &trace));
  OK(kgen_compile(graph, &(kgen_compile_options){sizeof(kgen_compile_options), .cache = cache},
                  &blob));
  OK(kgen_trace_stop(trace));
  kg_arena arena = {0};
  kg_text events = {&arena};
  for (size_t i = 0; i < kgen_trace_event_count(trace); i++)
    if (strcmp(kgen_trace_event_at(trace, i)->name, "tuning") != 0)
      kg_print(&events, "%s %s; ", kgen_trace_kind_name(kgen_trace_event_at(trace, i)->kind),
               kgen_trace_event_at(trace, i)->name);
  assert_string_equal(events.data, hits ? "cache hit bundle; "
                                        : "cache miss bundle; compile simplify; compile fuse; "
                                          "compile lower; compile llvm; ");
  const kg_variant *variant =
      kg_bundle_read(&arena, (kg_bytes){kgen_blob_data(blob), kgen_blob_size(blob)})
          ->variants.items;
  kgen_location at = variant->launches.items[variant->launches.count - 1].product.location;
  kg_arena_free(&arena);
  kgen_trace_release(trace);
  kgen_blob_release(blob);
  kgen_graph_release(graph);
  return at;
}

static void a_cached_program_has_the_places_of_its_own_source(void **state) {
  (void)state;
  kgen_cache *cache = NULL;
  OK(kgen_cache_open_fresh(NULL, &cache));
  kgen_location first =
      compile_through(cache, "func f(a: f32[16, 16]) { return a * sum(a) @ a }", false);
  kgen_location second =
      compile_through(cache, "func g(x: f32[16, 16]) {\n  y = x * sum(x)\n  return y @ x\n}", true);
  assert_true(first.line == 1 && first.column == 44);
  assert_true(second.line == 3 && second.column == 12);
  OK(kgen_cache_close(cache));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_target_gives_the_same_verdict),
      cmocka_unit_test(the_saving_follows_the_target),
      cmocka_unit_test(a_cached_program_has_the_places_of_its_own_source),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Fuzzes the compiler with whatever parses. It may refuse a program, but never fail inside. */
#include "base/hash.h"
#include "codegen/compilation.h"
#include "codegen/package.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum { MOST_NODES = 300, MOST_INSTRUCTIONS = 1500, REMEMBERED = 1 << 16 };

/* Most changes leave the kernels as they were, and the worker takes most of the time. */
static bool is_worth_building(kg_arena *arena, const kg_plan *plan) {
  static uint64_t built[REMEMBERED];
  int instructions = 0;
  for (int i = 0; i < plan->kernels.count; i++)
    instructions += plan->kernels.items[i]->code.count;
  if (instructions > MOST_INSTRUCTIONS)
    return false;
  kg_text text = {.arena = arena};
  kg_print(&text, "%s", plan->target->name);
  for (int i = 0; i < plan->kernels.count; i++)
    kg_tir_print(&text, plan->kernels.items[i]);
  uint64_t hash = kg_hash(text.data, text.size), earlier = built[hash % REMEMBERED];
  built[hash % REMEMBERED] = hash;
  return hash != earlier;
}

/* An output asks for a hollow bundle. */
static void compile(kg_compilation *c) {
  kg_plan plan = kg_plan_for(c, kg_only_target(c, "fuzzing"));
  kg_package *package = kg_package_begin(&c->arena, c->graph);
  kg_llvm_module hollow = {{.data = "?", .size = 1}, plan.kernels.count};
  if (!c->output && is_worth_building(&c->arena, &plan))
    kg_build_variant(c, package, &plan, false);
  else
    kg_package_add(package, &plan, (kg_llvm_modules){&hollow, 1, 1});
  kg_bundle_write(&package->bundle, c->output ? c->output : &(kg_text){.arena = &c->arena});
}

kg_bytes hollow_bundle(kg_arena *arena, const kgen_graph *graph, const char *target) {
  kg_text out = {.arena = arena};
  kgen_compile_options options = {sizeof options, target};
  is_accepted(kg_run_compilation(graph, &options, compile, &out));
  return (kg_bytes){out.data, out.size};
}

static kgen_status explain(const kgen_graph *graph, const kgen_compile_options *options) {
  kgen_report *report = NULL;
  kgen_status status = kgen_explain(graph, options, &report);
  kgen_report_release(report);
  return status;
}

static bool run(kg_arena *arena, kg_bytes input) {
  settings chosen = read_settings(arena, &input);
  kgen_graph *graph = parse_input(input);
  kgen_status status = KGEN_ERROR_LIMIT;
  bool is_tried = graph && graph->main->nodes.count <= MOST_NODES;
  if (is_tried)
    status = strstr(chosen.line, " explain")
                 ? explain(graph, &chosen.options)
                 : kg_run_compilation(graph, &chosen.options, compile, NULL);
  kgen_graph_release(graph);
  return is_tried && is_accepted(status);
}

static void make_seeds(seeds *out) { add_sources_with_settings(out, EITHER); }

const fuzz_target fuzz_compile = {"compile", run, make_seeds, EITHER, true};

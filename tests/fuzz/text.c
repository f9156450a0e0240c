/* Fuzzes both text forms. What parses must verify, and print as .kir that gives the same graph. */
#include "ir/graph.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum { MOST_NODES = 5000 };

kgen_graph *parse_input(kg_bytes text) {
  kgen_graph *graph = NULL;
  return is_accepted(kgen_graph_parse(text.data, text.size, &graph)) ? graph : NULL;
}

static kg_text print(kg_arena *arena, const kgen_graph *graph) {
  kg_text text = {.arena = arena};
  kg_print_kir(&text, graph, graph->main);
  return text;
}

static void expect_round_trip(kg_arena *arena, const kgen_graph *graph) {
  kg_text first = print(arena, graph);
  kgen_graph *again = parse_input((kg_bytes){first.data, first.size});
  if (!again)
    kg_raise(KGEN_ERROR_INTERNAL, "what was printed does not parse: line %u: %s\n%s",
             kgen_error_location().line, kgen_error_message(), first.data);
  kg_text second = print(arena, again);
  int nodes = again->main->nodes.count;
  kgen_graph_release(again);
  size_t line = 0;
  for (size_t i = 0; first.data[i] && first.data[i] == second.data[i]; i++)
    line = first.data[i] == '\n' ? i + 1 : line;
  if (strcmp(first.data, second.data) != 0)
    kg_raise(KGEN_ERROR_INTERNAL, "it prints as\n%.300s\nand then as\n%.300s", first.data + line,
             second.data + line);
  EXPECT(nodes == graph->main->nodes.count);
}

static void verify(void *function) { kg_verify(function); }

static bool run(kg_arena *arena, kg_bytes input) {
  kgen_graph *graph = parse_input(input);
  if (!graph)
    return false;
  if (graph->main->nodes.count <= MOST_NODES) {
    EXPECT(kg_try(verify, graph->main) == KGEN_OK);
    expect_round_trip(arena, graph);
  }
  kgen_graph_release(graph);
  return true;
}

/* Printed graphs add the spelling of each op with all its attributes. */
static void make_kir_seeds(seeds *out) {
  add_sources(out, KIR);
  seeds others = {out->arena, out->most - out->inputs.count};
  add_sources(&others, EITHER);
  for (int i = 0; i < others.inputs.count; i++) {
    kgen_graph *graph = parse_input(others.inputs.items[i]);
    kg_text text = graph ? print(out->arena, graph) : (kg_text){0};
    if (graph && text.size < 2 * others.inputs.items[i].size + 500)
      add_seed(out, (kg_bytes){text.data, text.size});
    kgen_graph_release(graph);
  }
}

static void make_stablehlo_seeds(seeds *out) { add_sources(out, STABLEHLO); }

const fuzz_target fuzz_kir = {"kir", run, make_kir_seeds, KIR};
const fuzz_target fuzz_stablehlo = {"stablehlo", run, make_stablehlo_seeds, STABLEHLO};

/* Fuzzes both text forms. What parses must verify, and print as .kir that gives the same graph. */
#include "ir/expr_form.h"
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

typedef struct summary {
  const kgen_graph *graph;
  kg_text text;
} summary;

/* Each op of the entry, with its sizes at some values of the dimensions. */
static void summarise(void *context) {
  summary *s = context;
  int64_t *dims = KG_NEW(s->text.arena, int64_t, s->graph->dimensions.count);
  for (int i = 0; i < s->graph->dimensions.count; i++) {
    const kgen_dimension_info *dim = &s->graph->dimension_infos[i];
    dims[i] =
        dim->min + kg_least((dim->max - dim->min) / dim->multiple, 11 + 6 * i) * dim->multiple;
  }
  for (kg_value value = 0; value < s->graph->main->nodes.count; value++) {
    const kg_node *node = kg_node_of(s->graph->main, value);
    kg_print(&s->text, "\n%s %s", kg_ops[node->op].name, kgen_dtype_name(node->type.dtype));
    for (int axis = 0; axis < node->type.rank; axis++)
      kg_print(&s->text, " %lld", (long long)kg_expr_evaluate(node->type.dims[axis], dims));
    if (node->op == KG_OP_SIZE)
      kg_print(&s->text, " = %lld", (long long)kg_expr_evaluate(node->attributes.size, dims));
  }
}

static void expect_same(const char *first, const char *second) {
  size_t line = 0;
  for (size_t i = 0; first[i] && first[i] == second[i]; i++)
    line = first[i] == '\n' ? i + 1 : line;
  if (strcmp(first, second) != 0)
    kg_raise(KGEN_ERROR_INTERNAL, "printing and parsing turns\n%.300s\ninto\n%.300s", first + line,
             second + line);
}

/* A formula's terms print in the order of their making, so symbolic sizes are compared by value. */
static void expect_round_trip(kg_arena *arena, const kgen_graph *graph) {
  kg_text text = print(arena, graph);
  kgen_graph *again = parse_input((kg_bytes){text.data, text.size});
  if (!again)
    kg_raise(KGEN_ERROR_INTERNAL, "what was printed does not parse: line %u: %s\n%s",
             kgen_error_location().line, kgen_error_message(), text.data);
  EXPECT(again->main->nodes.count == graph->main->nodes.count);
  summary before = {graph, {arena}}, after = {again, {arena}};
  const char *text_again = print(arena, again).data;
  if (!graph->dimensions.count)
    expect_same(text.data, text_again);
  else if (strcmp(text.data, text_again) != 0 && is_accepted(kg_try(summarise, &before)) &&
           is_accepted(kg_try(summarise, &after)))
    expect_same(before.text.data, after.text.data);
  kgen_graph_release(again);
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

/* A graph's life, and the public view of its dimensions, arguments and results. */
#include "base/api.h"
#include "base/memory.h"
#include "ir/graph.h"

void kg_graph_create(kgen_graph **graph) {
  *graph = kg_calloc(1, sizeof **graph);
  if (!*graph)
    kg_reraise(KGEN_ERROR_OUT_OF_MEMORY);
  kg_graph_clear(*graph);
}

void kg_graph_clear(kgen_graph *graph) {
  kg_arena_free(&graph->arena);
  *graph = (kgen_graph){.name = "main"};
  graph->main = kg_function_create(&graph->arena, kg_exprs_create(&graph->arena, NULL));
  graph->main->graph = graph;
}

void kgen_graph_release(kgen_graph *graph) {
  if (!graph)
    return;
  kg_arena_free(&graph->arena);
  kg_free(graph);
}

kg_expr kg_add_dimension(kgen_graph *graph, kgen_dimension_info declared, kgen_location at) {
  if (declared.min < 0 || declared.multiple < 1)
    kg_raise_at(KGEN_ERROR_INVALID, at,
                "dimension '%s' needs a min of at least 0 and a multiple of at least 1",
                declared.name);
  if (declared.min > KG_MAX_ELEMENTS || declared.multiple > KG_MAX_ELEMENTS)
    kg_raise_at(KGEN_ERROR_LIMIT, at, "dimension '%s' is past the limit of 2^48", declared.name);
  int64_t low = (declared.min + declared.multiple - 1) / declared.multiple * declared.multiple;
  if (low > declared.max)
    kg_raise_at(KGEN_ERROR_INVALID, at, "no value fits the bounds of dimension '%s'",
                declared.name);
  int64_t high =
      declared.max > KG_MAX_ELEMENTS ? INT64_MAX : declared.max - declared.max % declared.multiple;
  kg_dimension dimension = {
      kg_format(&graph->arena, "%s", declared.name),
      kg_variable(graph->main->exprs, graph->dimensions.count, low, high, declared.multiple)};
  KG_PUSH(&graph->arena, graph->dimensions, dimension);
  return dimension.variable;
}

static kgen_port_info *publish_ports(kgen_graph *graph, kg_port *ports, int count,
                                     const char *stem) {
  kgen_port_info *infos = KG_NEW(&graph->arena, kgen_port_info, count);
  kg_map names = {.arena = &graph->arena};
  for (int i = 0; i < count; i++) {
    const kg_node *node = kg_node_of(graph->main, ports[i].value);
    kg_text name = {.arena = &graph->arena};
    if (ports[i].name)
      kg_print(&name, "%s", ports[i].name);
    else
      kg_print(&name, "%s%d", stem, i);
    if (kg_map_slot(&names, name.data, name.size)->number++)
      kg_raise_at(KGEN_ERROR_INVALID, node->location, "the name '%s' is used twice", name.data);
    ports[i].name = name.data;
    kgen_extent *extents = KG_NEW(&graph->arena, kgen_extent, node->type.rank);
    for (int axis = 0; axis < node->type.rank; axis++) {
      kg_expr length = node->type.dims[axis];
      extents[axis] = (kgen_extent){kg_is_const(length) ? length->value : -1,
                                    length->kind == KG_EXPR_VAR ? length->value : -1};
    }
    infos[i] = (kgen_port_info){name.data, node->type.dtype, node->type.rank, extents};
  }
  return infos;
}

static void check_aliases(const kg_function *entry) {
  bool *taken = KG_NEW(entry->arena, bool, entry->parameters.count);
  for (int i = 0; i < entry->results.count; i++) {
    kg_port result = entry->results.items[i];
    const kg_node *node = kg_node_of(entry, result.value);
    if (!result.alias)
      continue;
    if (result.alias < 0 || result.alias > entry->parameters.count)
      kg_raise_at(KGEN_ERROR_INVALID, node->location,
                  "'%s' cannot replace argument %d, since there is none", result.name,
                  result.alias - 1);
    kg_port argument = entry->parameters.items[result.alias - 1];
    kg_type type = kg_node_of(entry, argument.value)->type;
    if (!kg_same_type(type, node->type))
      kg_raise_at(KGEN_ERROR_INVALID, node->location,
                  "'%s' is %s, so it cannot replace '%s', which is %s", result.name,
                  kg_type_text(entry, node->type), argument.name, kg_type_text(entry, type));
    if (taken[result.alias - 1])
      kg_raise_at(KGEN_ERROR_INVALID, node->location, "two results replace '%s'", argument.name);
    taken[result.alias - 1] = true;
  }
}

void kg_graph_finish(kgen_graph *graph) {
  kg_function *entry = graph->main;
  graph->dimension_infos = KG_NEW(&graph->arena, kgen_dimension_info, graph->dimensions.count);
  for (int i = 0; i < graph->dimensions.count; i++) {
    kg_expr variable = graph->dimensions.items[i].variable;
    graph->dimension_infos[i] =
        (kgen_dimension_info){graph->dimensions.items[i].name, variable->low, variable->high,
                              variable->multiple ? variable->multiple : 1};
  }
  graph->argument_infos =
      publish_ports(graph, entry->parameters.items, entry->parameters.count, "arg");
  graph->result_infos = publish_ports(graph, entry->results.items, entry->results.count, "result");
  check_aliases(entry);
}

const char *kgen_graph_name(const kgen_graph *graph) { return graph ? graph->name : NULL; }

size_t kgen_graph_dimension_count(const kgen_graph *graph) {
  return graph ? (size_t)graph->dimensions.count : 0;
}

size_t kgen_graph_argument_count(const kgen_graph *graph) {
  return graph ? (size_t)graph->main->parameters.count : 0;
}

size_t kgen_graph_result_count(const kgen_graph *graph) {
  return graph ? (size_t)graph->main->results.count : 0;
}

const kgen_dimension_info *kgen_graph_dimension(const kgen_graph *graph, size_t index) {
  return index < kgen_graph_dimension_count(graph) ? &graph->dimension_infos[index] : NULL;
}

const kgen_port_info *kgen_graph_argument(const kgen_graph *graph, size_t index) {
  return index < kgen_graph_argument_count(graph) ? &graph->argument_infos[index] : NULL;
}

const kgen_port_info *kgen_graph_result(const kgen_graph *graph, size_t index) {
  return index < kgen_graph_result_count(graph) ? &graph->result_infos[index] : NULL;
}

void kg_check_dimensions(const kgen_graph *graph, const int64_t *values) {
  if (graph->dimensions.count && !values)
    kg_raise(KGEN_ERROR_INVALID, "dimension '%s' needs a value", graph->dimensions.items[0].name);
  for (int i = 0; i < graph->dimensions.count; i++) {
    const kgen_dimension_info *info = &graph->dimension_infos[i];
    long long value = values[i];
    if (value < info->min || value > info->max)
      kg_raise(KGEN_ERROR_INVALID, "dimension '%s' is %lld, but must be at %s %lld", info->name,
               value, value < info->min ? "least" : "most",
               (long long)(value < info->min ? info->min : info->max));
    if (value % info->multiple)
      kg_raise(KGEN_ERROR_INVALID, "dimension '%s' is %lld, but must be a multiple of %lld",
               info->name, value, (long long)info->multiple);
  }
  for (int i = 0; i < graph->main->requirements.count; i++) {
    const kg_requirement *requirement = &graph->main->requirements.items[i];
    if (kg_expr_evaluate(requirement->slack, values) < 0)
      kg_raise_at(KGEN_ERROR_INVALID, requirement->location, "at these sizes, %s",
                  requirement->failure);
  }
}

typedef struct shape_query {
  const kgen_graph *graph;
  kg_port port;
  const int64_t *dimensions;
  int64_t *shape;
} shape_query;

static void evaluate_shape(void *context) {
  const shape_query *query = context;
  kg_check_dimensions(query->graph, query->dimensions);
  kg_type type = kg_node_of(query->graph->main, query->port.value)->type;
  if (type.rank && !query->shape)
    kg_raise(KGEN_ERROR_INVALID, "the place for the shape is null");
  int64_t count = 1;
  for (int i = 0; i < type.rank; i++) {
    int64_t length = kg_expr_evaluate(type.dims[i], query->dimensions);
    if (length > KG_MAX_ELEMENTS / count)
      kg_raise(KGEN_ERROR_LIMIT, "'%s' is past the limit of 2^48 elements", query->port.name);
    count *= length ? length : 1;
    query->shape[i] = length;
  }
}

kgen_status kgen_graph_argument_shape(const kgen_graph *graph, size_t index,
                                      const int64_t *dimensions, int64_t *shape) {
  KG_REQUIRE(graph);
  if (index >= kgen_graph_argument_count(graph))
    return kg_fail(KGEN_ERROR_INVALID, "there is no argument %zu", index);
  return kg_try(evaluate_shape,
                &(shape_query){graph, graph->main->parameters.items[index], dimensions, shape});
}

kgen_status kgen_graph_result_shape(const kgen_graph *graph, size_t index,
                                    const int64_t *dimensions, int64_t *shape) {
  KG_REQUIRE(graph);
  if (index >= kgen_graph_result_count(graph))
    return kg_fail(KGEN_ERROR_INVALID, "there is no result %zu", index);
  return kg_try(evaluate_shape,
                &(shape_query){graph, graph->main->results.items[index], dimensions, shape});
}

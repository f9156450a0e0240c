/* Prints a function as .kir, a line a node, so that it parses back to the same nodes. */
#include "ir/kir/kir.h"
#include "ir/make.h"
#include "ir/number.h"

#include <string.h>

enum { ELEMENTS_A_LINE = 8 };

typedef struct printer {
  kg_text *out;
  const char **dimensions;
  const char *value_stem, *combiner_stem, *region_stem;
  int *function_count;
  const kg_function *function;
  const char **inner; /* The names of the functions that its nodes hold, from the next one on. */
  const char **values;
} printer;

static const char *spell(kg_arena *arena, const char *name) {
  return kg_kir_is_plain_name(kg_span_of(name)) ? name : kg_format(arena, "`%s`", name);
}

/* Generated names are a stem, underscores and a number. This says how many underscores keep them
 * clear of `name`, or of more names if `least` is passed along. */
static size_t underscores_to_avoid(const char *stem, const char *name, size_t least) {
  if (!name || strncmp(name, stem, strlen(stem)) != 0)
    return least;
  const char *rest = name + strlen(stem);
  size_t count = strspn(rest, "_");
  return kg_is_digit(rest[count]) && count >= least ? count + 1 : least;
}

static const char *free_stem(kg_arena *arena, const char *stem, const kgen_graph *graph,
                             const kg_function *function) {
  size_t count = underscores_to_avoid(stem, graph->name, 0);
  for (int i = 0; i < graph->dimensions.count; i++)
    count = underscores_to_avoid(stem, graph->dimensions.items[i].name, count);
  for (int i = 0; i < function->parameters.count; i++)
    count = underscores_to_avoid(stem, function->parameters.items[i].name, count);
  kg_text text = {.arena = arena};
  kg_print(&text, "%s", stem);
  while (count--)
    kg_print(&text, "_");
  return text.data;
}

static void print_type(const printer *p, kg_type type) {
  kg_print(p->out, "%s", kgen_dtype_name(type.dtype));
  kg_print_shape(p->out, type.dims, type.rank, p->dimensions);
}

static void print_sizes(const printer *p, const char *keyword, const kg_expr *sizes, int count) {
  kg_print(p->out, ", %s=", keyword);
  kg_print_shape(p->out, sizes, count, p->dimensions);
}

static void print_axes(const printer *p, const char *keyword, kg_axes axes) {
  kg_print(p->out, ", %s=[", keyword);
  for (int i = 0; i < axes.count; i++)
    kg_print(p->out, "%s%d", i ? ", " : "", axes.items[i]);
  kg_print(p->out, "]");
}

static void print_integers(const printer *p, const char *keyword, const int64_t *items, int count) {
  kg_print(p->out, ", %s=[", keyword);
  for (int i = 0; i < count; i++)
    kg_print(p->out, "%s%lld", i ? ", " : "", (long long)items[i]);
  kg_print(p->out, "]");
}

static void print_values(const printer *p, const kg_value *values, int count, bool as_list) {
  kg_print(p->out, "%s", as_list ? "[" : "");
  for (int i = 0; i < count; i++)
    kg_print(p->out, "%s%s", i ? ", " : "", p->values[values[i]]);
  kg_print(p->out, "%s", as_list ? "]" : "");
}

static void print_constant(const printer *p, const kg_node *node) {
  bool splat = node->attributes.constant.splat;
  size_t count = 1;
  for (int i = 0; !splat && i < node->type.rank; i++)
    count *= (size_t)node->type.dims[i]->value;
  splat = count == 1;
  kg_print(p->out, "%s", splat ? "" : "[");
  for (size_t i = 0; i < count; i++) {
    if (i)
      kg_print(p->out, "%s", i % ELEMENTS_A_LINE ? ", " : ",\n      ");
    kg_print_element(p->out, node->type.dtype,
                     kg_load_element(node->attributes.constant.data, node->type.dtype, i));
  }
  kg_print(p->out, "%s, ", splat ? "" : "]");
  print_type(p, node->type);
}

/* Prints each step less `offset`, unless all are 1. */
static void print_steps(const printer *p, const char *keyword, const kg_node *node, int offset) {
  int64_t steps[KGEN_MAX_RANK];
  bool all_one = true;
  for (int i = 0; i < node->type.rank; i++) {
    steps[i] = node->attributes.window.step[i] - offset;
    all_one = all_one && steps[i] == 1 - offset;
  }
  if (!all_one)
    print_integers(p, keyword, steps, node->type.rank);
}

static void print_padding(const printer *p, const kg_node *node) {
  kg_exprs *exprs = kg_exprs_create(p->out->arena, p->function->exprs);
  kg_type from = kg_node_of(p->function, node->operands[0])->type;
  const kg_expr *low = node->attributes.window.start;
  kg_expr high[KGEN_MAX_RANK];
  for (int i = 0; i < from.rank; i++)
    high[i] =
        kg_sub_terms(exprs, kg_sub_terms(exprs, node->type.dims[i], low[i]),
                     kg_dilated_length(exprs, from.dims[i], node->attributes.window.step[i] - 1));
  print_sizes(p, "low", low, from.rank);
  print_sizes(p, "high", high, from.rank);
  print_steps(p, "interior", node, 1);
}

static void print_gather(const printer *p, const kg_node *node) {
  const kg_gather *gather = node->attributes.gather;
  print_sizes(p, "slice_sizes", gather->slice_sizes,
              kg_node_of(p->function, node->operands[0])->type.rank);
  print_axes(p, "start_index_map", gather->start_index_map);
  kg_print(p->out, ", index_vector_dim=%d", gather->index_vector_dim);
  print_axes(p, "offset_dims", gather->offset_dims);
  print_axes(p, "collapsed_slice_dims", gather->collapsed_slice_dims);
  if (!gather->operand_batching_dims.count)
    return;
  print_axes(p, "operand_batching_dims", gather->operand_batching_dims);
  print_axes(p, "start_indices_batching_dims", gather->start_indices_batching_dims);
}

static void print_flag(const printer *p, const char *keyword, bool value) {
  if (value)
    kg_print(p->out, ", %s=true", keyword);
}

static void print_windows(const printer *p, const kg_windows *windows) {
  print_axes(p, "axis", windows->axes);
  print_sizes(p, "size", windows->size, windows->axes.count);
  print_integers(p, "stride", windows->stride, windows->axes.count);
  print_integers(p, "dilation", windows->dilation, windows->axes.count);
}

static void print_dot(const printer *p, const kg_node *node) {
  const kg_dot *dot = node->attributes.dot;
  print_axes(p, "lhs_contract", dot->lhs_contract);
  print_axes(p, "rhs_contract", dot->rhs_contract);
  if (dot->lhs_batch.count) {
    print_axes(p, "lhs_batch", dot->lhs_batch);
    print_axes(p, "rhs_batch", dot->rhs_batch);
  }
  kg_print(p->out, ", dtype=%s", kgen_dtype_name(node->type.dtype));
}

static void print_scatter(const printer *p, const kg_scatter *scatter) {
  print_axes(p, "scatter_dims_to_operand_dims", scatter->scatter_dims_to_operand_dims);
  kg_print(p->out, ", index_vector_dim=%d", scatter->index_vector_dim);
  print_axes(p, "update_window_dims", scatter->update_window_dims);
  print_axes(p, "inserted_window_dims", scatter->inserted_window_dims);
  if (scatter->input_batching_dims.count) {
    print_axes(p, "input_batching_dims", scatter->input_batching_dims);
    print_axes(p, "scatter_indices_batching_dims", scatter->scatter_indices_batching_dims);
  }
  print_flag(p, "unique_indices", scatter->unique_indices);
  print_flag(p, "indices_are_sorted", scatter->indices_are_sorted);
}

/* The function, the inputs, a scatter's indices, and the initial values or the updates. */
static void print_fold(printer *p, const kg_node *node, kg_op combiner) {
  int count = kg_result_count(node);
  kg_print(p->out, "%s, ", kg_inner_function(node, 0) ? *p->inner++ : kg_ops[combiner].name);
  print_values(p, node->operands, count, count > 1);
  if (node->op == KG_OP_SCATTER)
    kg_print(p->out, ", %s", p->values[node->operands[count]]);
  kg_print(p->out, ", ");
  print_values(p, node->operands + node->operand_count - count, count, count > 1);
}

static void print_operands(printer *p, const kg_node *node) {
  const kg_attributes *attributes = &node->attributes;
  const kg_value *operands = node->operands;
  int count = node->operand_count;
  switch (node->op) {
  case KG_OP_REDUCE: print_fold(p, node, attributes->reduce.combiner); break;
  case KG_OP_SCAN: print_fold(p, node, attributes->scan.combiner); break;
  case KG_OP_SCATTER: print_fold(p, node, attributes->scatter->combiner); break;
  case KG_OP_SORT:
    print_values(p, operands, count, count > 1);
    kg_print(p->out, ", by=%s", *p->inner++);
    break;
  case KG_OP_UPDATE:
    kg_print(p->out, "%s, %s, ", p->values[operands[0]], p->values[operands[1]]);
    print_values(p, operands + 2, count - 2, true);
    break;
  case KG_OP_WHILE:
    for (int i = 0; i < 2; i++)
      kg_print(p->out, "%s, ", *p->inner++);
    print_values(p, operands, count, true);
    break;
  case KG_OP_CASE:
    kg_print(p->out, "%s, [", p->values[operands[0]]);
    for (int i = 0; i < attributes->branches.count; i++)
      kg_print(p->out, "%s%s", i ? ", " : "", *p->inner++);
    kg_print(p->out, "], ");
    print_values(p, operands + 1, count - 1, true);
    break;
  default: print_values(p, operands, count, node->op == KG_OP_CONCATENATE);
  }
}

static void print_attributes(const printer *p, const kg_node *node) {
  const kg_attributes *attributes = &node->attributes;
  kg_type type = node->type;
  switch (node->op) {
  case KG_OP_CONSTANT: print_constant(p, node); break;
  case KG_OP_SIZE:
    kg_expr_print(p->out, attributes->size, p->dimensions);
    kg_print(p->out, ", %s", kgen_dtype_name(type.dtype));
    break;
  case KG_OP_IOTA:
    print_type(p, type);
    kg_print(p->out, ", axis=%d", attributes->index);
    break;
  case KG_OP_CONVERT:
  case KG_OP_BITCAST: kg_print(p->out, ", %s", kgen_dtype_name(type.dtype)); break;
  case KG_OP_RESHAPE: print_sizes(p, "shape", type.dims, type.rank); break;
  case KG_OP_BROADCAST:
    print_sizes(p, "shape", type.dims, type.rank);
    print_axes(p, "axes", attributes->axes);
    break;
  case KG_OP_TRANSPOSE: print_axes(p, "axes", attributes->axes); break;
  case KG_OP_REVERSE: print_axes(p, "axis", attributes->axes); break;
  case KG_OP_SLICE:
    print_sizes(p, "start", attributes->window.start, type.rank);
    print_sizes(p, "shape", type.dims, type.rank);
    print_steps(p, "step", node, 0);
    break;
  case KG_OP_PAD: print_padding(p, node); break;
  case KG_OP_CONCATENATE: kg_print(p->out, ", axis=%d", attributes->index); break;
  case KG_OP_GATHER: print_gather(p, node); break;
  case KG_OP_WINDOWS: print_windows(p, attributes->windows); break;
  case KG_OP_DOT: print_dot(p, node); break;
  case KG_OP_REDUCE: print_axes(p, "axis", attributes->reduce.axes); break;
  case KG_OP_SCAN:
    kg_print(p->out, ", axis=%d", attributes->scan.axis);
    print_flag(p, "reverse", attributes->scan.reverse);
    break;
  case KG_OP_SORT: kg_print(p->out, ", axis=%d", attributes->sort.axis); break;
  case KG_OP_TOP_K:
    kg_print(p->out, ", ");
    kg_expr_print(p->out, attributes->size, p->dimensions);
    break;
  case KG_OP_SCATTER: print_scatter(p, attributes->scatter); break;
  default: break;
  }
}

static void print_node(printer *p, kg_value value) {
  const kg_node *node = kg_node_of(p->function, value);
  if (node->op == KG_OP_PARAMETER || node->op == KG_OP_RESULT)
    return;
  kg_print(p->out, "  %s", p->values[value]);
  for (int i = 1; i < kg_result_count(node); i++)
    kg_print(p->out, ", %s", p->values[value + i]);
  kg_print(p->out, " = %s(", kg_ops[node->op].name);
  print_operands(p, node);
  print_attributes(p, node);
  kg_print(p->out, ")\n");
}

static void name_values(printer *p) {
  kg_arena *arena = p->out->arena;
  const kg_function *function = p->function;
  int generated = 0;
  p->values = KG_NEW(arena, const char *, function->nodes.count);
  for (int i = 0; i < function->parameters.count; i++) {
    kg_port port = function->parameters.items[i];
    p->values[port.value] =
        port.name ? spell(arena, port.name) : kg_format(arena, "%s%d", p->value_stem, generated++);
  }
  for (kg_value value = 0; value < function->nodes.count; value++)
    if (!p->values[value])
      p->values[value] = kg_format(arena, "%s%d", p->value_stem, generated++);
}

static void print_signature(const printer *p, const char *name) {
  const kg_function *function = p->function;
  kg_print(p->out, "\nfunc %s(", spell(p->out->arena, name));
  for (int i = 0; i < function->parameters.count; i++) {
    kg_value value = function->parameters.items[i].value;
    kg_print(p->out, "%s%s: ", i ? ", " : "", p->values[value]);
    print_type(p, kg_node_of(function, value)->type);
  }
  kg_print(p->out, ") -> (");
  for (int i = 0; i < function->results.count; i++) {
    kg_port port = function->results.items[i];
    kg_print(p->out, "%s", i ? ", " : "");
    if (port.name)
      kg_print(p->out, "%s: ", spell(p->out->arena, port.name));
    print_type(p, kg_node_of(function, port.value)->type);
    if (port.alias)
      kg_print(p->out, " replaces %s", p->values[function->parameters.items[port.alias - 1].value]);
  }
  kg_print(p->out, ") {\n");
}

static void print_function(printer *p, const char *name, const kg_function *function);

/* Prints the functions that the nodes hold, and returns their names in order. */
static const char **print_inner_functions(const printer *p) {
  KG_ARRAY(const char *) names = {0};
  for (kg_value value = 0; value < p->function->nodes.count; value++) {
    const kg_node *node = kg_node_of(p->function, value);
    bool are_regions = kg_ops[node->op].op_class == KG_CLASS_CONTROL;
    for (int i = 0; kg_inner_function(node, i); i++) {
      const char *name =
          kg_format(p->out->arena, "%s%d", are_regions ? p->region_stem : p->combiner_stem,
                    (*p->function_count)++);
      printer inner = *p;
      print_function(&inner, name, kg_inner_function(node, i));
      KG_PUSH(p->out->arena, names, name);
    }
  }
  return names.items;
}

static void print_function(printer *p, const char *name, const kg_function *function) {
  p->function = function;
  p->inner = print_inner_functions(p);
  name_values(p);
  print_signature(p, name);
  for (kg_value value = 0; value < function->nodes.count; value++)
    print_node(p, value);
  kg_print(p->out, "  return");
  for (int i = 0; i < function->results.count; i++)
    kg_print(p->out, "%s%s", i ? ", " : " ", p->values[function->results.items[i].value]);
  kg_print(p->out, "\n}\n");
}

static void print_dimension(kg_text *out, const char *name, kg_expr variable) {
  const char *before = "(";
  const struct {
    const char *keyword;
    int64_t value, otherwise;
  } fields[] = {{"min", variable->low, 0},
                {"max", variable->high, INT64_MAX},
                {"multiple", variable->multiple, 1}};
  kg_print(out, "dim %s", name);
  for (size_t i = 0; i < KG_COUNT(fields); i++) {
    if (fields[i].value == fields[i].otherwise)
      continue;
    kg_print(out, "%s%s=%lld", before, fields[i].keyword, (long long)fields[i].value);
    before = ", ";
  }
  kg_print(out, "%s\n", *before == '(' ? "" : ")");
}

/* StableHLO can give a dimension the name of an argument, which .kir cannot. */
static const char **name_dimensions(kg_arena *arena, const kgen_graph *graph,
                                    const kg_function *function) {
  kg_map parameters = {.arena = arena};
  for (int i = 0; i < function->parameters.count; i++) {
    const char *name = function->parameters.items[i].name;
    if (name)
      kg_map_slot(&parameters, name, strlen(name));
  }
  const char *stem = free_stem(arena, "size", graph, function);
  const char **names = KG_NEW(arena, const char *, graph->dimensions.count);
  for (int i = 0; i < graph->dimensions.count; i++) {
    const char *name = graph->dimensions.items[i].name;
    names[i] = kg_map_find(&parameters, name, strlen(name)) ? kg_format(arena, "%s%d", stem, i)
                                                            : spell(arena, name);
  }
  return names;
}

void kg_print_kir(kg_text *out, const struct kgen_graph *graph, const kg_function *function) {
  kg_arena *arena = out->arena;
  printer p = {.out = out,
               .dimensions = name_dimensions(arena, graph, function),
               .value_stem = free_stem(arena, "v", graph, function),
               .combiner_stem = free_stem(arena, "combine", graph, function),
               .region_stem = free_stem(arena, "region", graph, function),
               .function_count = &(int){0}};
  kg_print(out, "kir %d\n%s", KG_KIR_VERSION, graph->dimensions.count ? "\n" : "");
  for (int i = 0; i < graph->dimensions.count; i++)
    print_dimension(out, p.dimensions[i], graph->dimensions.items[i].variable);
  print_function(&p, graph->name, function);
}

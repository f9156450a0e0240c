/* The term for one element of a node: where views and data movement become index arithmetic. */
#include "codegen/constant.h"
#include "codegen/index/indexer.h"

/* Terms are walked by recursion, so their depth is limited. */
enum { MAX_DEPTH = 320 };

bool kg_is_input(const kg_node *node) {
  return node->op == KG_OP_PARAMETER ||
         (node->op == KG_OP_CONSTANT && !node->attributes.constant.splat);
}

static kg_type operand_type(const kg_indexer *x, const kg_node *node, int operand) {
  return kg_node_of(x->function, node->operands[operand])->type;
}

static kg_expr within(kg_exprs *exprs, kg_expr index, kg_expr extent) {
  return kg_both(exprs, kg_less(exprs, kg_const(exprs, -1), index), kg_less(exprs, index, extent));
}

/* A broadcast or a fold sheds a guard that its index does not need, and so is shared more widely.
 */
static kg_expr needed_guard(kg_indexer *x, kg_type type, const kg_expr *index, kg_expr guard) {
  for (int i = 0; i < type.rank && !kg_equals(guard, 1); i++)
    if (!kg_equals(type.dims[i], 1) && !kg_equals(within(x->exprs, index[i], type.dims[i]), 1))
      return guard;
  return kg_const(x->exprs, 1);
}

static const kg_expr *view_index(kg_indexer *x, const kg_node *node, const kg_expr *index) {
  kg_exprs *exprs = x->exprs;
  kg_type from = operand_type(x, node, 0);
  const kg_attributes *a = &node->attributes;
  if (node->op == KG_OP_RESHAPE)
    return kg_reshape_index(exprs, node->type, index, from);
  kg_expr *source = KG_NEW(exprs->arena, kg_expr, from.rank);
  for (int i = 0; i < from.rank; i++) {
    if (node->op == KG_OP_BROADCAST)
      source[i] = index[a->axes.items[i]];
    else if (node->op == KG_OP_TRANSPOSE)
      source[a->axes.items[i]] = index[i];
    else if (node->op == KG_OP_SLICE)
      source[i] = kg_add(exprs, a->window.start[i], kg_scale(exprs, index[i], a->window.step[i]));
    else if (node->op == KG_OP_REVERSE && kg_has_axis(a->axes, i))
      source[i] = kg_sub(exprs, kg_offset(exprs, from.dims[i], -1), index[i]);
    else
      source[i] = index[i];
  }
  for (int i = 0; i < node->type.rank - from.rank && node->op == KG_OP_WINDOWS; i++) {
    int axis = a->windows->axes.items[i];
    source[axis] = kg_add(exprs, kg_scale(exprs, index[axis], a->windows->stride[i]),
                          kg_scale(exprs, index[from.rank + i], a->windows->dilation[i]));
  }
  return source;
}

static kg_term *viewed(kg_indexer *x, const kg_node *node, const kg_expr *index, kg_expr guard) {
  const kg_expr *source = view_index(x, node, index);
  if (node->op == KG_OP_BROADCAST)
    guard = needed_guard(x, operand_type(x, node, 0), source, guard);
  return kg_element(x, node->operands[0], source, guard);
}

/* The operand's element where `inside` holds, and else `outside`, which may be null. */
static kg_term *choose(kg_indexer *x, kg_value operand, const kg_expr *index, kg_expr guard,
                       kg_expr inside, kg_term *outside) {
  if (kg_equals(inside, 0))
    return outside;
  kg_term *element = kg_element(x, operand, index, kg_both(x->exprs, guard, inside));
  if (!outside || kg_equals(inside, 1))
    return element;
  return kg_op_term(x->kernel, KG_OP_SELECT, kg_index_term(x->kernel, KGEN_I1, inside), element,
                    outside);
}

static kg_term *padded(kg_indexer *x, const kg_node *node, const kg_expr *index, kg_expr guard) {
  kg_exprs *exprs = x->exprs;
  kg_type from = operand_type(x, node, 0);
  kg_expr *source = KG_NEW(exprs->arena, kg_expr, from.rank);
  kg_expr one = kg_const(exprs, 1), inside = one;
  for (int i = 0; i < from.rank; i++) {
    kg_expr step = kg_const(exprs, node->attributes.window.step[i]);
    kg_expr distance = kg_sub(exprs, index[i], node->attributes.window.start[i]);
    source[i] = kg_div(exprs, distance, step);
    inside = kg_both(exprs, inside, within(exprs, source[i], from.dims[i]));
    inside = kg_both(exprs, inside, kg_less(exprs, kg_mod(exprs, distance, step), one));
  }
  return choose(x, node->operands[0], source, guard, inside,
                kg_element(x, node->operands[1], NULL, one));
}

static kg_term *concatenated(kg_indexer *x, const kg_node *node, const kg_expr *index,
                             kg_expr guard) {
  int axis = node->attributes.index;
  kg_expr *source = KG_COPY(x->exprs->arena, kg_expr, index, node->type.rank);
  kg_term *term = NULL;
  for (int i = 0; i < node->operand_count; i++) {
    kg_expr extent = operand_type(x, node, i).dims[axis];
    term =
        choose(x, node->operands[i], source, guard, within(x->exprs, source[axis], extent), term);
    source[axis] = kg_sub(x->exprs, source[axis], extent);
  }
  return term ? term : kg_constant_term(x->kernel, node->type.dtype, 0);
}

kg_expr kg_clamped(kg_indexer *x, kg_term *start, kg_expr last) {
  kg_kernel *k = x->kernel;
  kg_expr zero = kg_const(x->exprs, 0);
  if (last->high <= 0)
    return zero;
  if (start->kind == KG_TERM_CONSTANT && kg_dtype_bytes(start->dtype) <= 4 &&
      (uint64_t)start->number >> (8 * kg_dtype_bytes(start->dtype) - 1) == 0)
    return kg_min(x->exprs, kg_const(x->exprs, start->number), last);
  if (start->kind == KG_TERM_INDEX)
    return kg_min(x->exprs, kg_max(x->exprs, start->index, zero), last);
  bool narrow = last->high <= INT32_MAX && kg_dtype_bytes(start->dtype) <= 4;
  kgen_dtype dtype = kg_integer_dtype(narrow ? 4 : 8, kg_is_signed(start->dtype));
  start = kg_convert_term(k, dtype, start);
  if (kg_is_signed(dtype))
    start = kg_op_term(k, KG_OP_MAX, start, kg_constant_term(k, dtype, 0), NULL);
  start = kg_op_term(k, KG_OP_MIN, start, kg_index_term(k, dtype, last), NULL);
  return kg_data_variable(k, kg_convert_term(k, narrow ? KGEN_I32 : KGEN_I64, start),
                          kg_offset(x->exprs, last, 1));
}

static kg_term *gathered(kg_indexer *x, const kg_node *node, const kg_expr *index, kg_expr guard) {
  kg_exprs *exprs = x->exprs;
  const kg_gather *g = node->attributes.gather;
  kg_type table = operand_type(x, node, 0);
  kg_expr *at = KG_NEW(exprs->arena, kg_expr, KGEN_MAX_RANK + 1);
  kg_expr *source = KG_NEW(exprs->arena, kg_expr, table.rank);
  for (int i = 0, batch = 0; i < node->type.rank; i++)
    if (!kg_has_axis(g->offset_dims, i)) {
      at[batch + (batch >= g->index_vector_dim)] = index[i];
      batch++;
    }
  for (int i = 0, offset = 0; i < table.rank; i++) {
    bool sliced =
        !kg_has_axis(g->collapsed_slice_dims, i) && !kg_has_axis(g->operand_batching_dims, i);
    source[i] = sliced ? index[g->offset_dims.items[offset++]] : kg_const(exprs, 0);
  }
  for (int i = 0; i < g->operand_batching_dims.count; i++)
    source[g->operand_batching_dims.items[i]] = at[g->start_indices_batching_dims.items[i]];
  for (int i = 0; i < g->start_index_map.count; i++) {
    int axis = g->start_index_map.items[i];
    at[g->index_vector_dim] = kg_const(exprs, i);
    kg_expr size =
        kg_has_axis(g->collapsed_slice_dims, axis) ? kg_const(exprs, 1) : g->slice_sizes[axis];
    kg_term *start = kg_element(x, node->operands[1], at, guard);
    source[axis] =
        kg_add(exprs, source[axis], kg_clamped(x, start, kg_sub(exprs, table.dims[axis], size)));
  }
  return kg_element(x, node->operands[0], source, guard);
}

static kg_term *updated(kg_indexer *x, const kg_node *node, const kg_expr *index, kg_expr guard) {
  kg_exprs *exprs = x->exprs;
  kg_type update = operand_type(x, node, 1);
  kg_expr *source = KG_NEW(exprs->arena, kg_expr, update.rank);
  kg_expr one = kg_const(exprs, 1), inside = one;
  for (int i = 0; i < update.rank; i++) {
    kg_expr start = kg_clamped(x, kg_element(x, node->operands[2 + i], NULL, one),
                               kg_sub(exprs, node->type.dims[i], update.dims[i]));
    source[i] = kg_sub(exprs, index[i], start);
    inside = kg_both(exprs, inside, within(exprs, source[i], update.dims[i]));
  }
  return choose(x, node->operands[1], source, guard, inside,
                kg_element(x, node->operands[0], index, guard));
}

static kg_term *mapped(kg_indexer *x, const kg_node *node, const kg_expr *index, kg_expr guard) {
  kg_term *args[3];
  for (int i = 0; i < node->operand_count; i++)
    args[i] = kg_element(x, node->operands[i], index, guard);
  return kg_make_term(x->kernel, (kg_term){KG_TERM_OP, node->type.dtype, node->op,
                                           .number = node->attributes.index,
                                           .count = node->operand_count, .args = args});
}

static kg_term *computed(kg_indexer *x, const kg_node *node, const kg_expr *index, kg_expr guard) {
  kgen_dtype dtype = node->type.dtype;
  uint64_t bits = 0;
  if (kg_splat_bits(node, &bits))
    return kg_constant_term(x->kernel, dtype, bits);
  if (kg_is_elementwise(node->op))
    return mapped(x, node, index, guard);
  if (kg_ops[node->op].op_class == KG_CLASS_VIEW)
    return viewed(x, node, index, guard);
  switch (node->op) {
  case KG_OP_PARAMETER: return x->arguments[node->attributes.index];
  case KG_OP_SIZE: return kg_index_term(x->kernel, dtype, node->attributes.size);
  case KG_OP_IOTA: return kg_index_term(x->kernel, dtype, index[node->attributes.index]);
  case KG_OP_PAD: return padded(x, node, index, guard);
  case KG_OP_CONCATENATE: return concatenated(x, node, index, guard);
  case KG_OP_GATHER: return gathered(x, node, index, guard);
  case KG_OP_UPDATE: return updated(x, node, index, guard);
  case KG_OP_REDUCE:
    return kg_reduced_element(x, node, 0, index, needed_guard(x, node->type, index, guard));
  case KG_OP_RESULT:
    return kg_reduced_element(x, kg_node_of(x->function, node->operands[0]), node->attributes.index,
                              index, needed_guard(x, node->type, index, guard));
  default:
    kg_raise_at(KGEN_ERROR_UNSUPPORTED, node->location,
                "a reduction's combiner cannot hold this %s", kg_ops[node->op].name);
  }
}

kg_term *kg_element(kg_indexer *x, kg_value value, const kg_expr *index, kg_expr guard) {
  kg_kernel *kernel = x->kernel;
  const kg_node *node = kg_node_of(x->function, value);
  kg_expr *key = KG_NEW(kernel->arena, kg_expr, node->type.rank + 2);
  KG_ASSERT(index || !node->type.rank);
  for (int i = 0; i < node->type.rank; i++)
    key[i] = kg_equals(node->type.dims[i], 1) ? kg_const(x->exprs, 0) : index[i];
  for (int i = 0; i < node->type.rank && x->group && x->group->most_weight; i++)
    if (key[i]->weight > x->group->most_weight)
      kg_raise_at(KGEN_ERROR_LIMIT, node->location, "an index would be too complex");
  key[node->type.rank] = guard;
  key[node->type.rank + 1] = kg_const(x->exprs, value);
  kg_map_value *known =
      kg_map_slot(&x->elements, (const void *)key, (size_t)(node->type.rank + 2) * sizeof(kg_expr));
  if (known->pointer)
    return known->pointer;
  if (x->group && kg_is_loaded(x->group, value))
    return known->pointer = kg_make_term(
               kernel,
               (kg_term){KG_TERM_LOAD, node->type.dtype, .number = value, .guard = guard,
                         .index = kg_linearise(x->exprs, node->type.dims, key, node->type.rank)});
  int most = x->group ? x->group->most_elements : 0;
  if (++x->depth > MAX_DEPTH || (most && x->elements.count > (size_t)most))
    kg_raise_at(KGEN_ERROR_LIMIT, node->location, "the kernel would be too large");
  if (x->group)
    KG_PUSH(kernel->arena, kernel->computed, value);
  known->pointer = computed(x, node, key, guard);
  x->depth--;
  return known->pointer;
}

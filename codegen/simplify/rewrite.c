/* The walk over live nodes, and the sharing of equal ones. */
#include "codegen/simplify/rewrite.h"

#include "codegen/simplify/simplify.h"

kg_rewriter *kg_rewrite_begin(kg_exprs *exprs, const kg_function *old, bool strict) {
  kg_arena *arena = exprs->arena;
  int count = old->nodes.count;
  kg_rewriter *r = KG_NEW(arena, kg_rewriter, 1);
  *r = (kg_rewriter){.old = old,
                     .new = kg_function_create(arena, exprs),
                     .strict = strict,
                     .mapped = KG_NEW(arena, kg_value, count),
                     .use_count = KG_NEW(arena, int, count),
                     .user = KG_NEW(arena, kg_value, count),
                     .shared = {.arena = arena}};
  for (int i = 0; i < old->results.count; i++) {
    r->use_count[old->results.items[i].value]++;
    r->user[old->results.items[i].value] = KG_NO_VALUE;
  }
  for (kg_value v = count - 1; v >= 0; v--) {
    const kg_node *node = kg_node_of(old, v);
    for (int i = 0; i < node->operand_count && r->use_count[v]; i++) {
      r->use_count[node->operands[i]]++;
      r->user[node->operands[i]] = v;
    }
  }
  return r;
}

kg_function *kg_rewrite(kg_rewriter *r, kg_rewrite_rule *rule) {
  const kg_function *old = r->old;
  kg_function *new = r->new;
  for (kg_value v = 0; v < old->nodes.count; v++) {
    kg_node node = *kg_node_of(old, v);
    if (!r->use_count[v] && node.op != KG_OP_PARAMETER)
      continue;
    kg_value *operands = KG_NEW(new->arena, kg_value, node.operand_count);
    for (int i = 0; i < node.operand_count; i++)
      operands[i] = r->mapped[node.operands[i]];
    node.operands = operands;
    r->location = node.location;
    r->mapped[v] = rule(r, v, &node);
  }
  for (int i = 0; i < old->parameters.count; i++)
    new->parameters.items[i].name = old->parameters.items[i].name;
  for (int i = 0; i < old->results.count; i++) {
    kg_port result = old->results.items[i];
    result.value = r->mapped[result.value];
    KG_PUSH(new->arena, new->results, result);
  }
  return new;
}

void kg_rewrite_regions(const kg_rewriter *r, kg_node *node, kg_function_change *change) {
  kg_attributes *a = &node->attributes;
  if (node->op == KG_OP_WHILE) {
    a->loop.condition = change(r->new->exprs, a->loop.condition, r->strict);
    a->loop.body = change(r->new->exprs, a->loop.body, r->strict);
  } else if (node->op == KG_OP_CASE) {
    const kg_function **branches = KG_NEW(r->new->arena, const kg_function *, a->branches.count);
    for (int i = 0; i < a->branches.count; i++)
      branches[i] = change(r->new->exprs, a->branches.items[i], r->strict);
    a->branches.items = branches;
  }
}

static void append_items(kg_text *key, const void *items, int count, size_t size) {
  kg_append(key, &count, sizeof count);
  kg_append(key, items, (size_t)count * size);
}

static void append_axes(kg_text *key, kg_axes axes) {
  append_items(key, axes.items, axes.count, sizeof(int));
}

static void append_sizes(kg_text *key, const kg_expr *sizes, int count) {
  append_items(key, (const void *)sizes, count, sizeof(kg_expr));
}

static void append_combiner(kg_text *key, kg_op combiner, const kg_function *body) {
  if (!body)
    kg_append(key, &combiner, sizeof combiner);
}

void kg_append_attributes(kg_text *key, const kg_function *function, const kg_node *node) {
  const kg_attributes *a = &node->attributes;
  switch (node->op) {
  case KG_OP_PARAMETER:
  case KG_OP_RESULT:
  case KG_OP_IOTA:
  case KG_OP_EXP:
  case KG_OP_MUL:
  case KG_OP_CONCATENATE: kg_append(key, &a->index, sizeof a->index); break;
  case KG_OP_CONSTANT:
    kg_append(key, &a->constant.splat, sizeof(bool));
    if (a->constant.splat)
      kg_append(key, a->constant.data, kgen_dtype_size(node->type.dtype));
    else
      kg_append(key, (const void *)&a->constant.data, sizeof(void *));
    break;
  case KG_OP_SIZE:
  case KG_OP_TOP_K: append_sizes(key, &a->size, 1); break;
  case KG_OP_BROADCAST:
  case KG_OP_TRANSPOSE:
  case KG_OP_REVERSE: append_axes(key, a->axes); break;
  case KG_OP_SLICE:
  case KG_OP_PAD:
    append_sizes(key, a->window.start, node->type.rank);
    append_items(key, a->window.step, node->type.rank, sizeof(int64_t));
    break;
  case KG_OP_GATHER:
    append_axes(key, a->gather->offset_dims);
    append_axes(key, a->gather->collapsed_slice_dims);
    append_axes(key, a->gather->start_index_map);
    append_axes(key, a->gather->operand_batching_dims);
    append_axes(key, a->gather->start_indices_batching_dims);
    kg_append(key, &a->gather->index_vector_dim, sizeof(int));
    append_sizes(key, a->gather->slice_sizes, kg_node_of(function, node->operands[0])->type.rank);
    break;
  case KG_OP_REDUCE:
    append_axes(key, a->reduce.axes);
    append_combiner(key, a->reduce.combiner, a->reduce.body);
    break;
  case KG_OP_WINDOWS:
    append_axes(key, a->windows->axes);
    append_items(key, a->windows->stride, a->windows->axes.count, sizeof(int64_t));
    append_items(key, a->windows->dilation, a->windows->axes.count, sizeof(int64_t));
    break;
  case KG_OP_DOT:
    append_axes(key, a->dot->lhs_batch);
    append_axes(key, a->dot->rhs_batch);
    append_axes(key, a->dot->lhs_contract);
    append_axes(key, a->dot->rhs_contract);
    break;
  case KG_OP_SCAN:
    kg_append(key, (int[]){a->scan.axis, a->scan.reverse}, 2 * sizeof(int));
    append_combiner(key, a->scan.combiner, a->scan.body);
    break;
  case KG_OP_SORT: kg_append(key, &a->sort.axis, sizeof(int)); break;
  case KG_OP_SCATTER:
    append_axes(key, a->scatter->update_window_dims);
    append_axes(key, a->scatter->inserted_window_dims);
    append_axes(key, a->scatter->scatter_dims_to_operand_dims);
    append_axes(key, a->scatter->input_batching_dims);
    append_axes(key, a->scatter->scatter_indices_batching_dims);
    kg_append(key, &a->scatter->index_vector_dim, sizeof(int));
    append_combiner(key, a->scatter->combiner, a->scatter->body);
    break;
  default: break;
  }
}

kg_value kg_emit(kg_rewriter *r, kg_node node) {
  node.location = r->location;
  kg_value folded = node.op == KG_OP_PARAMETER ? KG_NO_VALUE : kg_fold(r, &node);
  if (folded != KG_NO_VALUE)
    return folded;
  if (node.op == KG_OP_RESULT)
    return node.operands[0] + node.attributes.index;
  char room[512];
  kg_text key = {r->new->arena, room, 0, sizeof room};
  kg_append(&key, &node.op, sizeof node.op);
  kg_append(&key, &node.type.dtype, sizeof node.type.dtype);
  append_sizes(&key, node.type.dims, node.type.rank);
  append_items(&key, node.operands, node.operand_count, sizeof(kg_value));
  kg_append_attributes(&key, r->new, &node);
  const kg_function *inner = NULL;
  for (int i = 0; (inner = kg_inner_function(&node, i)); i++)
    kg_append(&key, (const void *)&inner, sizeof(void *));
  kg_map_value *known = kg_map_slot(&r->shared, key.data, key.size);
  if (!known->number)
    known->number = kg_append_node(r->new, &node) + 1;
  return (kg_value)known->number - 1;
}

kg_value kg_emit_map(kg_rewriter *r, kg_op op, kg_value a, kg_value b, kg_value c) {
  kg_type type = kg_new_node(r, op == KG_OP_SELECT ? b : a).type;
  if (kg_ops[op].op_class == KG_CLASS_TEST)
    type.dtype = KGEN_I1;
  return kg_emit(r, (kg_node){.op = op,
                              .operand_count = kg_ops[op].operand_count,
                              .operands = (kg_value[]){a, b, c},
                              .type = type});
}

kg_value kg_emit_cast(kg_rewriter *r, kgen_dtype dtype, kg_value value) {
  kg_type type = kg_new_node(r, value).type;
  type.dtype = dtype;
  return kg_emit(
      r, (kg_node){.op = KG_OP_CONVERT, .operand_count = 1, .operands = &value, .type = type});
}

kg_value kg_emit_splat(kg_rewriter *r, kg_type type, uint64_t bits) {
  const uint64_t *data = KG_COPY(r->new->arena, uint64_t, &bits, 1);
  return kg_emit(
      r, (kg_node){.op = KG_OP_CONSTANT, .type = type, .attributes.constant = {data, true}});
}

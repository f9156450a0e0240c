/* Gives a group its axes, and lines each stored value up with them.
 *
 * The leader's index spreads through the ops that map elements one to one, backwards to the inputs
 * and forwards to the stores. Any such index is right; this one lets the stores share their work.
 */
#include "codegen/index/indexer.h"

#include "ir/expr_form.h"

enum { MAX_DEPTH = 320 };

typedef struct aligner {
  const kg_group_view *group;
  kg_kernel *kernel;
  kg_map aligned; /* By value: its index, or null once none was found. */
} aligner;

static const kg_node *node_of(const aligner *a, kg_value value) {
  return kg_node_of(a->group->function, value);
}

static kg_map_value *slot_of(aligner *a, kg_value value) {
  return kg_map_slot(&a->aligned, &value, sizeof value);
}

static const kg_expr *permuted(const aligner *a, kg_axes axes, const kg_expr *index,
                               bool forwards) {
  kg_expr *result = KG_NEW(a->kernel->arena, kg_expr, axes.count);
  for (int i = 0; i < axes.count; i++)
    result[forwards ? i : axes.items[i]] = index[forwards ? axes.items[i] : i];
  return result;
}

static void spread_back(aligner *a, kg_value value, const kg_expr *index, int depth) {
  kg_map_value *slot = slot_of(a, value);
  if (slot->constant)
    return;
  slot->constant = (const void *)index;
  const kg_node *node = node_of(a, value);
  if (kg_is_loaded(a->group, value) || depth > MAX_DEPTH)
    return;
  for (int i = 0; i < node->operand_count; i++) {
    kg_type from = node_of(a, node->operands[i])->type;
    if (kg_is_elementwise(node->op))
      spread_back(a, node->operands[i], index, depth + 1);
    else if (node->op == KG_OP_TRANSPOSE)
      spread_back(a, node->operands[i], permuted(a, node->attributes.axes, index, false),
                  depth + 1);
    else if (node->op == KG_OP_RESHAPE)
      spread_back(a, node->operands[i], kg_reshape_index(a->kernel->exprs, node->type, index, from),
                  depth + 1);
  }
}

static uint64_t uses_of(const kg_expr *index, int rank) {
  uint64_t uses = 0;
  for (int i = 0; i < rank; i++)
    uses |= index[i]->uses;
  return uses;
}

/* The index left by a reduction, if it removes exactly one of the spans. */
static const kg_expr *reduced_index(const aligner *a, const kg_node *reduce, const kg_expr *index) {
  kg_expr *kept = KG_NEW(a->kernel->arena, kg_expr, reduce->type.rank);
  uint64_t removed = 0, outer = kg_span_uses(&a->kernel->outer),
           inner = kg_span_uses(&a->kernel->inner);
  for (int i = 0, count = 0; i < node_of(a, reduce->operands[0])->type.rank; i++)
    if (kg_has_axis(reduce->attributes.reduce.axes, i))
      removed |= index[i]->uses;
    else
      kept[count++] = index[i];
  uint64_t left = uses_of(kept, reduce->type.rank);
  return (removed == inner && left == outer) || (removed == outer && left == inner) ? kept : NULL;
}

static const kg_expr *find_index(aligner *a, kg_value value, int depth) {
  const kg_map_value *known = kg_map_find(&a->aligned, &value, sizeof value);
  if (known)
    return (const kg_expr *)known->constant;
  kg_map_value *slot = slot_of(a, value);
  const kg_node *node = node_of(a, value);
  bool reduces = node->op == KG_OP_REDUCE,
       keeps = kg_is_elementwise(node->op) || node->op == KG_OP_RESULT;
  if (kg_is_loaded(a->group, value) || depth > MAX_DEPTH ||
      !(keeps || reduces || node->op == KG_OP_TRANSPOSE || node->op == KG_OP_RESHAPE))
    return NULL;
  const kg_expr *index = NULL;
  for (int i = 0; i < (reduces ? 1 : node->operand_count) && !index; i++)
    if (node_of(a, node->operands[i])->op != KG_OP_CONSTANT)
      index = find_index(a, node->operands[i], depth + 1);
  if (index && reduces)
    index = reduced_index(a, node, index);
  else if (index && node->op == KG_OP_TRANSPOSE)
    index = permuted(a, node->attributes.axes, index, true);
  else if (index && node->op == KG_OP_RESHAPE)
    index =
        kg_reshape_index(a->kernel->exprs, node_of(a, node->operands[0])->type, index, node->type);
  slot->constant = (const void *)index;
  return index;
}

/* Makes an axis of each of the leader's dimensions, and returns all of them in their order. Where
 * `repeats` has a number for one, that many neighbours get an axis of their own. */
static kg_span make_axes(aligner *a, const int64_t *repeats) {
  kg_kernel *kernel = a->kernel;
  const kg_node *leader = node_of(a, a->group->leader);
  bool folds = kg_is_fold(a->group->function, a->group->leader);
  kg_value source = folds ? leader->operands[0] : a->group->leader;
  kg_type type = node_of(a, source)->type;
  kg_expr *index = KG_NEW(kernel->arena, kg_expr, type.rank);
  kg_span all = {0};
  for (int i = 0; i < type.rank; i++) {
    index[i] = kg_const(kernel->exprs, 0);
    if (kg_equals(type.dims[i], 1))
      continue;
    kg_expr low = kg_const(kernel->exprs, repeats[i] ? repeats[i] : 1);
    index[i] =
        kg_axis(kernel->exprs, i, kg_div(kernel->exprs, type.dims[i], low), UINT64_C(1) << i);
    kg_span *span =
        folds && kg_has_axis(leader->attributes.reduce.axes, i) ? &kernel->inner : &kernel->outer;
    span->axes[span->count++] = all.axes[all.count++] = index[i];
    if (!repeats[i])
      continue;
    kg_expr digit = kg_new_axis(kernel, low, (UINT64_C(1) << type.rank) - 1);
    span->axes[span->count++] = all.axes[all.count++] = digit;
    index[i] = kg_add(kernel->exprs, kg_mul(kernel->exprs, index[i], low), digit);
  }
  spread_back(a, source, index, 0);
  return all;
}

/* Where no op links a value to the leader, its elements line up in row-major order. */
static const kg_expr *index_by_size(aligner *a, kg_type type, const kg_span *all) {
  kg_exprs *exprs = a->kernel->exprs;
  const kg_span *spans[] = {all, &a->kernel->outer, &a->kernel->inner};
  for (size_t i = 0; i < KG_COUNT(spans); i++)
    if (kg_span_extent(exprs, spans[i]) == kg_element_count(exprs, type))
      return kg_delinearise(exprs, type.dims, kg_span_position(exprs, spans[i]), type.rank);
  kg_raise(KGEN_ERROR_LIMIT, "the values that it stores would not share its axes");
}

static kg_reach reach_of(const kg_kernel *kernel, kg_type type, const kg_expr *index,
                         const kg_term *value) {
  kg_exprs *exprs = kernel->exprs;
  uint64_t uses = uses_of(index, type.rank);
  kg_expr count = kg_element_count(exprs, type);
  kg_expr outer = kg_span_extent(exprs, &kernel->outer),
          inner = kg_span_extent(exprs, &kernel->inner);
  if (value->uses & KG_USES_OUTER_FOLD) {
    uses |= value->uses;
    if (count == inner && !(uses & (kg_span_uses(&kernel->outer) | KG_USES_INNER_FOLD)))
      return KG_REACH_INNER;
  } else if (count == kg_mul(exprs, outer, inner) && kernel->inner.count) {
    return KG_REACH_ALL;
  } else if (count == outer && !(uses & kg_span_uses(&kernel->inner))) {
    return KG_REACH_OUTER;
  }
  kg_raise(KGEN_ERROR_LIMIT, "a result does not follow the kernel's axes");
}

static kg_kernel *index_group(kg_arena *arena, const kg_group_view *group, const int64_t *repeats) {
  kg_kernel *kernel = KG_NEW(arena, kg_kernel, 1);
  kg_exprs *exprs = kg_exprs_create(arena, group->function->exprs);
  *kernel = (kg_kernel){arena, exprs, group->function, .interned = {.arena = arena}};
  aligner a = {group, kernel, {.arena = arena}};
  kg_indexer x = {kernel, exprs, group->function, group, .elements = {.arena = arena}};
  kg_span all = make_axes(&a, repeats);
  for (int i = 0; i < group->stored_count; i++) {
    kg_value value = group->stored[i];
    kg_type type = node_of(&a, value)->type;
    const kg_expr *index = find_index(&a, value, 0);
    if (!index)
      index = index_by_size(&a, type, &all);
    slot_of(&a, value)->constant = NULL;
    spread_back(&a, value, index, 0);
    kg_term *term = kg_element(&x, value, index, kg_const(exprs, 1));
    KG_PUSH(arena, kernel->stores,
            (kg_store){value, reach_of(kernel, type, index, term),
                       kg_linearise(exprs, type.dims, index, type.rank), term});
  }
  return kernel;
}

/* Notes each outer axis that `index` takes only as a quotient, as grouped heads do. */
static bool find_repeats(const kg_kernel *kernel, kg_expr index, int64_t *repeats) {
  bool found = false;
  for (int i = 0; i < kg_sum_count(index); i++)
    for (int j = 0; j < kg_factor_count(kg_sum_atom(index, i)); j++) {
      kg_expr quotient = kg_factor(kg_sum_atom(index, i), j);
      if (quotient->kind != KG_EXPR_DIV || !kg_is_const(quotient->args[1]))
        continue;
      kg_expr axis = quotient->args[0];
      int64_t count = quotient->args[1]->value;
      bool shared = axis->kind == KG_EXPR_VAR && axis->uses & kg_span_uses(&kernel->outer) &&
                    !(axis->uses & KG_USES_DATA) && axis->extent->multiple % count == 0;
      for (int k = 0; k < kg_sum_count(index) && shared; k++)
        shared = k == i || !(kg_sum_atom(index, k)->uses & axis->uses);
      if (shared)
        repeats[axis->value] = count;
      found |= shared;
    }
  return found;
}

/* A fold's neighbours that read the same elements can share them only if an axis tells them apart.
 */
kg_kernel *kg_index_group(kg_arena *arena, const kg_group_view *group) {
  int64_t repeats[KGEN_MAX_RANK] = {0};
  kg_kernel *kernel = index_group(arena, group, repeats);
  int rank =
      kernel->inner.count
          ? kg_node_of(group->function, kg_node_of(group->function, group->leader)->operands[0])
                ->type.rank
          : KGEN_MAX_RANK;
  if (rank + kernel->outer.count >= KGEN_MAX_RANK)
    return kernel;
  kg_terms terms = kg_live_terms(kernel);
  bool found = false;
  for (int i = 0; i < terms.count; i++)
    if (terms.items[i]->kind == KG_TERM_LOAD && terms.items[i]->uses & kg_span_uses(&kernel->inner))
      found |= find_repeats(kernel, terms.items[i]->index, repeats);
  return found ? index_group(arena, group, repeats) : kernel;
}

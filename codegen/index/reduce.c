/* The terms of a reduction: unrolled when it is tiny, and otherwise a fold over one of the spans.
 */
#include "codegen/constant.h"
#include "codegen/index/indexer.h"

enum { LONGEST_UNROLLED = 4 };

/* The axes that a reduction removes from its input. */
static kg_type reduced_shape(kg_arena *arena, const kg_function *function, const kg_node *reduce) {
  kg_axes axes = reduce->attributes.reduce.axes;
  kg_expr *dims = KG_NEW(arena, kg_expr, axes.count);
  for (int i = 0; i < axes.count; i++)
    dims[i] = kg_node_of(function, reduce->operands[0])->type.dims[axes.items[i]];
  return (kg_type){.rank = axes.count, .dims = dims};
}

int kg_unrolled_length(const kg_function *function, const kg_node *reduce) {
  kg_axes axes = reduce->attributes.reduce.axes;
  int64_t length = 1;
  for (int i = 0; i < axes.count; i++) {
    kg_expr dim = kg_node_of(function, reduce->operands[0])->type.dims[axes.items[i]];
    if (kg_equals(dim, 0))
      return 0;
    if (length <= LONGEST_UNROLLED)
      length *=
          kg_is_const(dim) && dim->value <= LONGEST_UNROLLED ? dim->value : LONGEST_UNROLLED + 1;
  }
  return length <= LONGEST_UNROLLED ? (int)length : -1;
}

bool kg_is_fold(const kg_function *function, kg_value value) {
  const kg_node *node = kg_node_of(function, value);
  if (node->op == KG_OP_RESULT)
    node = kg_node_of(function, node->operands[0]);
  return node->op == KG_OP_REDUCE && kg_unrolled_length(function, node) < 0;
}

typedef struct reduction {
  kg_indexer *x;
  const kg_node *node;
  int count; /* Of inputs. */
  const kg_expr *index;
  kg_expr guard;
} reduction;

static kg_term **new_terms(const reduction *r, int count) {
  return KG_NEW(r->x->kernel->arena, kg_term *, count);
}

/* The inputs' elements at a row-major position within the reduced axes. */
static kg_term **elements_at(const reduction *r, kg_expr position) {
  kg_indexer *x = r->x;
  kg_type reduced = reduced_shape(x->kernel->arena, x->function, r->node);
  const kg_expr *digits = kg_delinearise(x->exprs, reduced.dims, position, reduced.rank);
  kg_expr *index = KG_NEW(x->kernel->arena, kg_expr, reduced.rank + r->node->type.rank);
  for (int i = 0, digit = 0; i < reduced.rank + r->node->type.rank; i++)
    index[i] =
        kg_has_axis(r->node->attributes.reduce.axes, i) ? digits[digit++] : r->index[i - digit];
  kg_term **elements = new_terms(r, r->count);
  for (int i = 0; i < r->count; i++)
    elements[i] = kg_element(x, r->node->operands[i], index, r->guard);
  return elements;
}

static kg_term **combine(const reduction *r, kg_term **accumulators, kg_term **elements) {
  kg_kernel *kernel = r->x->kernel;
  const kg_function *body = r->node->attributes.reduce.body;
  kg_term **results = new_terms(r, r->count), **arguments = new_terms(r, 2 * r->count);
  if (!body) {
    results[0] =
        kg_op_term(kernel, r->node->attributes.reduce.combiner, accumulators[0], elements[0], NULL);
    return results;
  }
  for (int i = 0; i < r->count; i++) {
    arguments[i] = accumulators[i];
    arguments[r->count + i] = elements[i];
  }
  kg_indexer inside = {kernel,     r->x->exprs, body, NULL, arguments, {.arena = kernel->arena},
                       r->x->depth};
  for (int i = 0; i < r->count; i++)
    results[i] = kg_element(&inside, body->results.items[i].value, NULL, kg_const(r->x->exprs, 1));
  return results;
}

static kg_combiner *make_combiner(const reduction *r, kg_term **initial) {
  kg_kernel *kernel = r->x->kernel;
  kg_term **arguments = new_terms(r, 2 * r->count);
  for (int i = 0; i < 2 * r->count; i++)
    arguments[i] = kg_make_term(
        kernel, (kg_term){KG_TERM_ARGUMENT, initial[i % r->count]->dtype, .number = i});
  kg_combiner combiner = {initial, combine(r, arguments, arguments + r->count)};
  return KG_COPY(kernel->arena, kg_combiner, &combiner, 1);
}

static bool is_sum_of_products(const reduction *r) {
  return !r->node->attributes.reduce.body && r->node->attributes.reduce.combiner == KG_OP_ADD &&
         kg_node_of(r->x->function, r->node->operands[0])->op == KG_OP_MUL;
}

/* The inner span; the outer one, for the column sums of a row-wise kernel; or the nested one. */
static const kg_span *choose_span(const reduction *r, kg_expr length) {
  kg_indexer *x = r->x;
  kg_kernel *kernel = x->kernel;
  uint64_t uses = r->guard->uses;
  for (int i = 0; i < r->node->type.rank; i++)
    uses |= r->index[i]->uses;
  if (!x->group)
    kg_raise_at(KGEN_ERROR_UNSUPPORTED, r->node->location, "a reduction's combiner cannot reduce");
  bool nests = uses & kg_span_uses(&kernel->inner) && uses & kg_span_uses(&kernel->outer) &&
               is_sum_of_products(r);
  if (nests && !kernel->nested.count)
    kernel->nested = (kg_span){1, {kg_new_axis(kernel, length, 0)}};
  const kg_span *spans[] = {&kernel->inner, &kernel->outer, &kernel->nested};
  for (int i = 0; i < 2 + nests; i++)
    if (spans[i]->count && !(uses & kg_span_uses(spans[i])) &&
        length == kg_span_extent(x->exprs, spans[i]))
      return spans[i];
  kg_raise_at(KGEN_ERROR_LIMIT, r->node->location, "the reductions run over different axes");
}

/* Whether a term is the position along the fold, in a type that holds every position. */
static bool is_position(const kg_term *term, kg_expr position) {
  int bits = 8 * kg_dtype_bytes(term->dtype) - 1;
  if (!kg_is_integer(term->dtype) || (position->high >> bits && position->high != INT64_MAX) ||
      (position->high == INT64_MAX && bits < 31))
    return false;
  if (term->kind == KG_TERM_OP && term->op == KG_OP_CONVERT)
    term = term->args[0];
  return term->kind == KG_TERM_INDEX && term->index == position;
}

static kg_term **fold(const reduction *r, kg_term **initial) {
  kg_kernel *kernel = r->x->kernel;
  kg_exprs *exprs = kernel->exprs;
  kg_expr length = kg_element_count(exprs, reduced_shape(kernel->arena, r->x->function, r->node));
  const kg_span *span = choose_span(r, length);
  bool over_outer = span == &kernel->outer;
  kg_expr position = kg_span_position(exprs, span);
  kg_term term = {KG_TERM_FOLD,
                  initial[0]->dtype,
                  .over_outer = over_outer,
                  .nested = span == &kernel->nested,
                  .count = r->count,
                  .args = elements_at(r, position)};
  uint64_t identity = 0;
  if (!r->node->attributes.reduce.body &&
      kg_identity_bits(r->node->attributes.reduce.combiner, term.dtype, &identity)) {
    term.op = r->node->attributes.reduce.combiner;
  } else {
    term.combiner = make_combiner(r, initial);
    term.fold = KG_FOLD_CUSTOM;
    term.op = r->count == 2 && is_position(term.args[1], position)
                  ? kg_recognise_best(term.combiner->results, term.dtype)
                  : KG_OP_COUNT;
    if (term.op != KG_OP_COUNT) {
      term.combiner = NULL;
      term.fold = KG_FOLD_BEST;
      term.args[0] =
          kg_convert_term(kernel, kg_is_half(term.dtype) ? KGEN_F32 : term.dtype, term.args[0]);
    }
  }
  for (int i = 0; i < r->count; i++)
    if ((term.args[i]->uses | initial[i]->uses) & KG_USES_OUTER_FOLD ||
        (over_outer && term.fold != KG_FOLD_PLAIN))
      kg_raise_at(KGEN_ERROR_LIMIT, r->node->location,
                  "it needs a reduction over the other axes first");
  kg_term *folded = kg_make_term(kernel, term), **results = new_terms(r, r->count);
  for (int i = 0; i < r->count; i++)
    results[i] = kg_convert_term(kernel, initial[i]->dtype, kg_state_term(kernel, folded, i));
  if (term.fold == KG_FOLD_CUSTOM ||
      (term.fold == KG_FOLD_PLAIN && initial[0] == kg_constant_term(kernel, term.dtype, identity)))
    return results;
  /* The fold started from an identity, so the initial value is still to be applied, once. */
  results = combine(r, initial, results);
  for (int i = 0; i < r->count && length->low < 1; i++)
    results[i] =
        kg_op_term(kernel, KG_OP_SELECT,
                   kg_index_term(kernel, KGEN_I1, kg_less(exprs, kg_const(exprs, 0), length)),
                   results[i], initial[i]);
  return results;
}

kg_term *kg_reduced_element(kg_indexer *x, const kg_node *reduce, int result, const kg_expr *index,
                            kg_expr guard) {
  reduction r = {x, reduce, reduce->operand_count / 2, index, guard};
  const void *key[KGEN_MAX_RANK + 2] = {reduce, guard};
  for (int i = 0; i < reduce->type.rank; i++)
    key[2 + i] = index[i];
  kg_map_value *known = kg_map_slot(&x->elements, (const void *)key, sizeof key);
  if (!known->pointer) {
    kg_term **state = new_terms(&r, r.count);
    for (int i = 0; i < r.count; i++)
      state[i] = kg_element(x, reduce->operands[r.count + i], NULL, kg_const(x->exprs, 1));
    int length = kg_unrolled_length(x->function, reduce);
    for (int i = 0; i < length; i++)
      state = combine(&r, state, elements_at(&r, kg_const(x->exprs, i)));
    known->pointer = (void *)(length < 0 ? fold(&r, state) : state);
  }
  return ((kg_term **)known->pointer)[result];
}

/* Starting, stepping and merging the state of each kind of fold. */
#include "codegen/lower/fold.h"

#include "codegen/constant.h"
#include "codegen/maths/maths.h"

#include <float.h>

static kg_ref apply(kg_emitter *e, kg_op op, kg_ref a, kg_ref b) {
  kgen_dtype dtype = kg_ops[op].op_class == KG_CLASS_TEST ? KGEN_I1 : kg_tir_type_of(e->b, a).dtype;
  return kg_emit_op(e->b, op, dtype, (kg_ref[]){a, b});
}

static kg_ref pick(kg_emitter *e, kg_ref condition, kg_ref a, kg_ref b) {
  return kg_tir_ternary(e->b, KG_TIR_SELECT, condition, a, b);
}

static kg_ref multiply_add(kg_emitter *e, kg_ref a, kg_ref b, kg_ref c) {
  return kg_tir_ternary(e->b, KG_TIR_FMA, a, b, c);
}

static kg_ref identity(kg_emitter *e, kg_op op, kgen_dtype dtype) {
  uint64_t bits = 0;
  KG_ASSERT(kg_identity_bits(op, dtype, &bits));
  return kg_tir_bits(e->b, dtype, bits);
}

/* The op whose identity a component starts from. */
static kg_op starting_op(const kg_term *fold, int component) {
  switch (fold->fold) {
  case KG_FOLD_BEST: return component == 0 && fold->op == KG_OP_GT ? KG_OP_MAX : KG_OP_MIN;
  case KG_FOLD_RESCALE: return component == 0 ? KG_OP_MAX : KG_OP_ADD;
  case KG_FOLD_MOMENTS: return KG_OP_ADD;
  default: return fold->op;
  }
}

static kg_ref empty_component(kg_emitter *e, const kg_term *fold, int component) {
  return identity(e, starting_op(fold, component), kg_state_dtype(fold, component));
}

kg_ref *kg_new_state(kg_emitter *e, const kg_term *fold) {
  return KG_NEW(e->arena, kg_ref, kg_state_count(fold));
}

const kg_ref *kg_fold_start(kg_emitter *e, kg_point *point, const kg_term *fold, int lanes) {
  kg_ref *state = kg_new_state(e, fold);
  for (int i = 0; i < kg_state_count(fold); i++)
    state[i] = kg_tir_splat(e->b,
                            fold->combiner ? kg_value_at(e, point, fold->combiner->initial[i])
                                           : empty_component(e, fold, i),
                            lanes);
  return state;
}

static bool keeps_order(const kg_emitter *e) {
  return e->nest->schedule.resident && e->nest->schedule.family == KG_COLUMNS;
}

/* The product that a plain sum may take unrounded, as its two factors; or null. */
static const kg_term *fused_product(const kg_emitter *e, const kg_term *fold) {
  const kg_term *element = kg_resolved(fold->args[0]);
  bool fuses = !e->cpu && !keeps_order(e) && fold->fold == KG_FOLD_PLAIN && fold->op == KG_OP_ADD &&
               kg_is_op(element, KG_OP_MUL) && element->number == KG_SLACK_UNROUNDED;
  return fuses ? element : NULL;
}

int kg_values_in_element(const kg_emitter *e, const kg_term *fold) {
  return fused_product(e, fold) ? 2 : fold->count;
}

kg_item kg_fold_elements(kg_emitter *e, kg_point *point, const kg_term *fold) {
  const kg_term *product = fused_product(e, fold), *owner = product ? product : fold;
  kg_ref *values = KG_NEW(e->arena, kg_ref, owner->count);
  for (int i = 0; i < owner->count; i++)
    values[i] = kg_value_at(e, point, owner->args[i]);
  /* Masks across the fold need not apply: nothing stores what they switch off. */
  uint64_t axes = kg_span_uses(fold->over_outer ? &e->kernel->outer : &e->kernel->inner);
  return (kg_item){values, kg_emit_condition(e, kg_mask_at(e, point, axes))};
}

/* A balanced tree, which keeps both the latency and the rounding error low. */
static kg_ref tree(kg_emitter *e, kg_op op, const kg_item *items, int count, int component) {
  if (count == 1) {
    kg_ref value = items->values[component];
    return pick(e, items->mask, value, identity(e, op, kg_tir_type_of(e->b, value).dtype));
  }
  kg_ref left = tree(e, op, items, count / 2, component);
  return apply(e, op, left, tree(e, op, items + count / 2, count - count / 2, component));
}

/* The same for pairs of factors, with a short chain of FMAs at each leaf. */
static kg_ref tree_of_products(kg_emitter *e, const kg_item *items, int count) {
  enum { CHAIN = 8 };
  if (count > CHAIN) {
    kg_ref left = tree_of_products(e, items, count / 2);
    return apply(e, KG_OP_ADD, left, tree_of_products(e, items + count / 2, count - count / 2));
  }
  kg_ref sum = apply(e, KG_OP_MUL, items->values[0], items->values[1]);
  sum = tree(e, KG_OP_ADD, &(kg_item){&sum, items->mask}, 1, 0);
  for (const kg_item *item = items + 1; item < items + count; item++)
    sum = pick(e, item->mask, multiply_add(e, item->values[0], item->values[1], sum), sum);
  return sum;
}

/* What exponents are taken against: the maximum, made finite so that -inf less it is no NaN. */
static kg_ref reference(kg_emitter *e, kg_ref maximum) {
  kgen_dtype dtype = kg_tir_type_of(e->b, maximum).dtype;
  double largest = dtype == KGEN_F32 ? FLT_MAX : DBL_MAX;
  maximum = kg_tir_binary(e->b, KG_TIR_QUICK_MAX, kg_tir_float(e->b, dtype, -largest), maximum);
  return kg_tir_binary(e->b, KG_TIR_QUICK_MIN, kg_tir_float(e->b, dtype, largest), maximum);
}

kg_ref kg_zero_beside_zero(kg_emitter *e, kg_ref factor, kg_ref other) {
  kg_ref zero = kg_tir_bits(e->b, kg_tir_type_of(e->b, other).dtype, 0);
  return kg_tir_ternary(e->b, KG_TIR_SELECT, kg_tir_binary(e->b, KG_TIR_EQ, other, zero), zero,
                        factor);
}

static kg_ref scaled(kg_emitter *e, kg_ref weight, kg_ref exponent, kg_ref maximum,
                     kg_slack slack) {
  kg_ref factor =
      kg_emit_slack_exp(e->b, slack, apply(e, KG_OP_SUB, exponent, reference(e, maximum)));
  uint64_t bits = 0;
  bool unit = kg_tir_is_constant(e->b, weight, &bits) &&
              bits == kg_whole_bits(kg_tir_type_of(e->b, weight).dtype, 1);
  /* A segment of attention's keys that are all masked contributes nothing, whatever it holds. */
  if (!unit && e->nest->contraction)
    weight = kg_zero_beside_zero(e, weight, factor);
  return unit ? factor : apply(e, KG_OP_MUL, weight, factor);
}

/* A state may be rescaled many times by one factor, whose errors would add up. So it has no slack.
 */
kg_ref kg_rescaled_sum(kg_emitter *e, const kg_ref *state, kg_ref maximum) {
  return scaled(e, state[1], reference(e, state[0]), maximum, KG_SLACK_NONE);
}

/* Only a bare sum hides the error of its small terms. One with weights shares its exponentials. */
static kg_slack slack_of_elements(const kg_emitter *e) {
  for (int i = 0; i < e->terms.count; i++) {
    const kg_term *fold = e->terms.items[i];
    if (fold->kind == KG_TERM_FOLD && fold->fold == KG_FOLD_RESCALE &&
        fold->args[1]->kind != KG_TERM_CONSTANT)
      return KG_SLACK_NONE;
  }
  return KG_SLACK_SUMMED;
}

static kg_item *new_items(kg_emitter *e, const kg_item *like, int count, kg_ref **values) {
  kg_item *items = KG_COPY(e->arena, kg_item, like, count);
  *values = KG_NEW(e->arena, kg_ref, count);
  for (int i = 0; i < count; i++)
    items[i].values = *values + i;
  return items;
}

static void step_rescaling(kg_emitter *e, const kg_ref *state, const kg_item *items, int count,
                           kg_ref *next) {
  kg_ref *addends = NULL;
  const kg_item *addend_items = new_items(e, items, count, &addends);
  kg_slack slack = slack_of_elements(e);
  next[0] = tree(e, KG_OP_MAX, items, count, 0);
  if (state)
    next[0] = apply(e, KG_OP_MAX, state[0], next[0]);
  for (int i = 0; i < count; i++)
    addends[i] = scaled(e, items[i].values[1], items[i].values[0], next[0], slack);
  next[1] = tree(e, KG_OP_ADD, addend_items, count, 0);
  if (state)
    next[1] = apply(e, KG_OP_ADD, kg_rescaled_sum(e, state, next[0]), next[1]);
}

static kg_ref at_least_one(kg_emitter *e, kg_ref count) {
  return kg_tir_binary(e->b, KG_TIR_QUICK_MAX,
                       kg_tir_float(e->b, kg_tir_type_of(e->b, count).dtype, 1), count);
}

/* A chunk's own moments, in two passes over its registers. */
static void chunk_moments(kg_emitter *e, kgen_dtype dtype, const kg_item *items, int count,
                          kg_ref *next) {
  kg_ref *ones = NULL, zero = kg_tir_float(e->b, dtype, 0), one = kg_tir_float(e->b, dtype, 1);
  const kg_item *counted = new_items(e, items, count, &ones);
  for (int i = 0; i < count; i++)
    ones[i] = one;
  next[0] = tree(e, KG_OP_ADD, counted, count, 0);
  for (int side = 0; side < 2; side++)
    next[1 + side] =
        apply(e, KG_OP_DIV, tree(e, KG_OP_ADD, items, count, side), at_least_one(e, next[0]));
  next[3] = zero;
  for (int i = 0; i < count; i++) {
    kg_ref a = apply(e, KG_OP_SUB, items[i].values[0], next[1]),
           b = apply(e, KG_OP_SUB, items[i].values[1], next[2]);
    next[3] = pick(e, items[i].mask, multiply_add(e, a, b, next[3]), next[3]);
  }
}

/* Lanes that lie across the fold have all counted alike, so one division serves them. */
static kg_ref count_of(kg_emitter *e, const kg_ref *state) {
  return e->nest->schedule.family == KG_ROWS ? state[0] : kg_tir_extract(e->b, state[0], 0);
}

/* Chan's formula. The products are ordered so that an empty side contributes an exact zero. */
static void merge_moments(kg_emitter *e, const kg_ref *a, const kg_ref *b, kg_ref *next) {
  kg_ref a_count = count_of(e, a), b_count = count_of(e, b), deltas[2];
  kg_ref count = apply(e, KG_OP_ADD, a_count, b_count);
  kg_ref share = apply(e, KG_OP_DIV, b_count, at_least_one(e, count));
  next[0] = kg_tir_splat(e->b, count, kg_tir_type_of(e->b, a[0]).lanes);
  for (int side = 0; side < 2; side++) {
    deltas[side] = apply(e, KG_OP_SUB, b[1 + side], a[1 + side]);
    next[1 + side] = multiply_add(e, deltas[side], share, a[1 + side]);
  }
  kg_ref weighted = apply(e, KG_OP_MUL, deltas[1], apply(e, KG_OP_MUL, a_count, share));
  next[3] = multiply_add(e, deltas[0], weighted, apply(e, KG_OP_ADD, a[3], b[3]));
}

static void merge_best(kg_emitter *e, const kg_term *fold, const kg_ref *a, const kg_ref *b,
                       kg_ref *next) {
  kg_ref wins = apply(e, fold->op, b[0], a[0]), ties = apply(e, KG_OP_EQ, b[0], a[0]);
  kg_ref earlier = apply(e, KG_OP_LT, b[1], a[1]);
  wins = apply(e, KG_OP_OR, wins, apply(e, KG_OP_AND, ties, earlier));
  if (kg_is_float(kg_state_dtype(fold, 0))) {
    kg_ref beats_a = apply(e, KG_OP_OR, apply(e, KG_OP_EQ, a[0], a[0]), earlier);
    wins = apply(e, KG_OP_OR, wins, apply(e, KG_OP_AND, apply(e, KG_OP_NE, b[0], b[0]), beats_a));
  }
  for (int i = 0; i < 2; i++)
    next[i] = pick(e, wins, b[i], a[i]);
}

static void merge_custom(kg_emitter *e, const kg_term *fold, const kg_ref *a, const kg_ref *b,
                         kg_ref *next) {
  kg_ref *arguments = KG_NEW(e->arena, kg_ref, 2 * fold->count);
  for (int i = 0; i < fold->count; i++) {
    arguments[i] = a[i];
    arguments[fold->count + i] = b[i];
  }
  kg_apply_combiner(e, fold, arguments, next);
}

const kg_ref *kg_fold_merge(kg_emitter *e, const kg_term *fold, const kg_ref *a, const kg_ref *b) {
  kg_ref *next = kg_new_state(e, fold);
  switch (fold->fold) {
  case KG_FOLD_PLAIN: next[0] = apply(e, fold->op, a[0], b[0]); break;
  case KG_FOLD_BEST: merge_best(e, fold, a, b, next); break;
  case KG_FOLD_CUSTOM: merge_custom(e, fold, a, b, next); break;
  case KG_FOLD_MOMENTS: merge_moments(e, a, b, next); break;
  case KG_FOLD_RESCALE:
    next[0] = apply(e, KG_OP_MAX, a[0], b[0]);
    next[1] = kg_rescaled_sum(e, a, next[0]);
    next[1] = apply(e, KG_OP_ADD, next[1], kg_rescaled_sum(e, b, next[0]));
    break;
  }
  return next;
}

const kg_ref *kg_fold_states(kg_emitter *e, const kg_term *fold, const kg_ref *state,
                             const kg_item *items, int count) {
  for (int i = 0; i < count; i++) {
    const kg_ref *merged = state ? kg_fold_merge(e, fold, state, items[i].values) : items[i].values;
    kg_ref *next = kg_new_state(e, fold);
    for (int j = 0; j < kg_state_count(fold); j++)
      next[j] = pick(e, items[i].mask, merged[j], state ? state[j] : empty_component(e, fold, j));
    state = next;
  }
  return state;
}

const kg_ref *kg_fold_chunk(kg_emitter *e, const kg_term *fold, const kg_ref *state,
                            const kg_item *items, int count) {
  kg_ref *next = kg_new_state(e, fold);
  if (fold->fold == KG_FOLD_RESCALE) {
    step_rescaling(e, state, items, count, next);
    return next;
  }
  if (fold->fold == KG_FOLD_MOMENTS)
    chunk_moments(e, fold->dtype, items, count, next);
  else if (fused_product(e, fold))
    next[0] = tree_of_products(e, items, count);
  else if (fold->fold == KG_FOLD_PLAIN && !keeps_order(e))
    next[0] = tree(e, fold->op, items, count, 0);
  else
    return kg_fold_states(e, fold, state, items, count);
  return state ? kg_fold_merge(e, fold, state, next) : next;
}

void kg_define_state(kg_emitter *e, kg_point *point, const kg_term *fold, const kg_ref *state) {
  for (int i = 0; i < e->terms.count; i++) {
    const kg_term *term = e->terms.items[i];
    if (term->kind == KG_TERM_STATE && term->args[0] == fold)
      kg_define(point, term, state[term->number]);
  }
}

/* Points, and the value of a term at one. A value belongs to the outermost point that settles it.
 */
#include "codegen/lower/emitter.h"
#include "codegen/maths/maths.h"

static kg_point *new_point(kg_emitter *e, kg_point *parent, uint64_t axes, kg_expr mask) {
  kg_point *point = KG_COPY(e->arena, kg_point, parent, 1);
  point->parent = parent;
  point->axes = axes;
  point->mask = mask;
  point->terms = KG_NEW(e->arena, kg_ref, e->kernel->term_count);
  return point;
}

/* Equal steps give the same point, so a later pass finds the values that an earlier one left. */
kg_point *kg_enter(kg_emitter *e, kg_point *parent, const kg_span *span, kg_step step) {
  const void *key[] = {parent, span, step.position, step.mask};
  kg_map_value *known = kg_map_slot(&e->points, (const void *)key, sizeof key);
  if (known->pointer)
    return known->pointer;
  kg_point *point = new_point(e, parent, kg_span_uses(span), step.mask);
  const kg_expr *digits = kg_span_digits(e->exprs, span, step.position);
  for (int i = 0; i < span->count; i++)
    point->values[span->axes[i]->value] = digits[i];
  if (step.lanes > 1)
    point->lanes = step.lanes;
  return known->pointer = point;
}

typedef struct place {
  kg_emitter *e;
  kg_point *point;
} place;

static kg_expr replace(void *context, kg_expr variable) {
  const place *at = context;
  if (!variable->uses || variable->uses & KG_USES_RUN_TIME)
    return variable;
  if (variable->value < KGEN_MAX_RANK) {
    KG_ASSERT(at->point->values[variable->value]);
    return at->point->values[variable->value];
  }
  kg_term *term = at->e->kernel->data.items[variable->value - KGEN_MAX_RANK];
  return kg_bind(at->e, kg_value_at(at->e, at->point, term), variable->extent);
}

kg_expr kg_index_at(kg_emitter *e, kg_point *point, kg_expr index) {
  if (!(index->uses & (KG_USES_AXES | KG_USES_DATA)))
    return index;
  return kg_substitute(e->exprs, index, replace, &(place){e, point}, &(kg_map){.arena = e->arena});
}

kg_expr kg_mask_at(kg_emitter *e, const kg_point *point, uint64_t axes) {
  kg_expr mask = kg_number(e, 1);
  for (; point; point = point->parent)
    if (!axes || point->axes & axes)
      mask = kg_both(e->exprs, mask, point->mask);
  return mask;
}

static kg_point *home_of(kg_point *point, const kg_term *term) {
  while (point->parent && !(term->uses & point->axes))
    point = point->parent;
  return point;
}

void kg_define(kg_point *point, const kg_term *term, kg_ref value) {
  home_of(point, term)->terms[term->id] = value;
}

/* Masks of axes that a load does not use cannot make it unsafe, so they are left off. */
static kg_expr load_mask(kg_emitter *e, const kg_point *point, const kg_term *term) {
  return term->uses & KG_USES_AXES ? kg_mask_at(e, point, term->uses) : kg_number(e, 1);
}

static kg_ref load(kg_emitter *e, kg_point *point, const kg_term *term) {
  kg_exprs *exprs = e->exprs;
  kg_expr guard = kg_index_at(e, point, term->guard);
  kg_expr count =
      kg_element_count(exprs, kg_node_of(e->kernel->function, (kg_value)term->number)->type);
  /* A guard that differs between lanes costs more than the loads that it saves. */
  if (guard->uses & KG_USES_LANES && term->index->low >= 0 &&
      kg_proves_at_most(exprs, kg_offset(exprs, term->index, 1), count))
    guard = kg_number(e, 1);
  kg_cell cell = kg_tensor_cell(e, (kg_value)term->number, term->index, false);
  cell.length = e->cpu ? count : NULL;
  return kg_read(e, point, cell, kg_both(exprs, guard, load_mask(e, point, term)));
}

/* A constant is added to an exponential in its last step, which needs no negation before it. A
 * target with SCALE has a quicker formula still. Returns 0 for any other term. */
static kg_ref offset_exp(kg_emitter *e, kg_point *point, const kg_term *term) {
  bool scales = e->module->target->capabilities & KG_CAN_SCALE;
  for (int side = 0; side < 2 && !scales && term->op == KG_OP_ADD; side++) {
    const kg_term *power = term->args[side];
    if (!kg_is_op(power, KG_OP_EXP) || power->number != KG_SLACK_OFFSET || term->dtype != KGEN_F32)
      continue;
    bool negated = kg_is_op(power->args[0], KG_OP_NEG);
    kg_ref x = kg_value_at(e, point, negated ? power->args[0]->args[0] : power->args[0]);
    return kg_emit_offset_exp(e->b, kg_value_at(e, point, term->args[!side]), negated ? -1 : 1, x);
  }
  return 0;
}

static kg_ref operate(kg_emitter *e, kg_point *point, const kg_term *term) {
  KG_ASSERT(term->kind == KG_TERM_OP);
  kg_ref fused = offset_exp(e, point, term), operands[3] = {0};
  if (fused)
    return fused;
  for (int i = 0; i < term->count; i++)
    operands[i] = kg_value_at(e, point, term->args[i]);
  if (term->op == KG_OP_EXP)
    return kg_emit_slack_exp(e->b, (kg_slack)term->number, operands[0]);
  return kg_emit_op(e->b, term->op, term->dtype, operands);
}

static kg_ref compute(kg_emitter *e, kg_point *point, const kg_term *term) {
  if (e->kept[term->id].index)
    return kg_read(e, point, e->kept[term->id], load_mask(e, point, term));
  switch (term->kind) {
  case KG_TERM_CONSTANT: return kg_tir_bits(e->b, term->dtype, (uint64_t)term->number);
  case KG_TERM_ARGUMENT: return point->arguments[term->number];
  case KG_TERM_LOAD: return load(e, point, term);
  case KG_TERM_INDEX:
    if (term->dtype == KGEN_I1)
      return kg_emit_condition(e, kg_index_at(e, point, term->index));
    return kg_tir_convert(e->b, term->dtype, kg_emit_index(e, kg_index_at(e, point, term->index)));
  default: return operate(e, point, term);
  }
}

kg_ref kg_value_at(kg_emitter *e, kg_point *point, kg_term *term) {
  term = kg_resolved(term);
  point = home_of(point, term);
  kg_ref *value = &point->terms[term->id];
  if (!*value || !kg_tir_in_scope(e->b, *value))
    *value = compute(e, point, term);
  return *value;
}

void kg_hoist(kg_emitter *e, kg_point *point, kg_term *term, uint64_t axes, bool *seen) {
  term = kg_resolved(term);
  if (seen[term->id])
    return;
  seen[term->id] = true;
  if (term->kind != KG_TERM_FOLD && !(term->uses & axes))
    kg_value_at(e, point, term);
  else if (!e->kept[term->id].index)
    for (int i = 0; i < term->count; i++)
      kg_hoist(e, point, term->args[i], axes, seen);
}

void kg_apply_combiner(kg_emitter *e, const kg_term *fold, const kg_ref *arguments,
                       kg_ref *results) {
  kg_point *point = new_point(e, e->root, KG_USES_ARGUMENT, kg_number(e, 1));
  point->arguments = arguments;
  for (int i = 0; i < fold->count; i++)
    results[i] = kg_value_at(e, point, fold->combiner->results[i]);
}

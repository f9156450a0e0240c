/* Sorts a nest's folds and stores into passes, and holds the steps that every family takes. */
#include "codegen/lower/nest.h"

static kg_pass *pass_at(kg_emitter *e, kg_work *work, int level) {
  while (work->passes.count <= level)
    KG_PUSH(e->arena, work->passes, (kg_pass){0});
  return &work->passes.items[level];
}

static void add_folds(kg_emitter *e, kg_work *work, bool has_outer_folds) {
  bool combines = e->nest->phase == KG_PHASE_COMBINE;
  for (int t = 0; t < e->terms.count; t++) {
    kg_term *term = e->terms.items[t];
    if (term->kind != KG_TERM_FOLD || term->nested)
      continue;
    if (combines) {
      if (term->over_outer == has_outer_folds)
        KG_PUSH(e->arena, work->merged, term);
      continue;
    }
    kg_pass *pass = pass_at(e, work, e->levels[term->id]);
    kg_terms *folds = term->over_outer ? &pass->outer_folds : &pass->folds;
    KG_PUSH(e->arena, *folds, term);
    for (int i = 0; i < term->count; i++)
      KG_PUSH(e->arena, pass->roots, term->args[i]);
  }
}

kg_work kg_plan_work(kg_emitter *e) {
  bool has_outer_folds = false, combines = e->nest->phase == KG_PHASE_COMBINE;
  for (int t = 0; t < e->terms.count; t++)
    has_outer_folds |= e->terms.items[t]->over_outer;
  kg_work work = {.leaves_states = e->nest->phase == KG_PHASE_PARTIAL && !has_outer_folds};
  add_folds(e, &work, has_outer_folds);
  for (int i = 0; i < e->kernel->stores.count; i++) {
    const kg_store *store = &e->kernel->stores.items[i];
    int level = e->levels[kg_resolved(store->value)->id];
    if (e->nest->phase != KG_PHASE_WHOLE &&
        kg_waits_for_partials(store, level, has_outer_folds) != combines)
      continue;
    if (store->reach != KG_REACH_ALL && e->kernel->inner.count) {
      KG_PUSH(e->arena, work.final, store);
      continue;
    }
    kg_pass *pass = pass_at(e, &work, combines ? 0 : level);
    KG_PUSH(e->arena, pass->stores, store);
    KG_PUSH(e->arena, pass->roots, store->value);
  }
  return work;
}

kg_point **kg_enter_steps(kg_emitter *e, kg_point *parent, const kg_span *span,
                          const kg_walk *walk) {
  kg_point **points = KG_NEW(e->arena, kg_point *, walk->count);
  for (int i = 0; i < walk->count; i++)
    points[i] = kg_enter(e, parent, span, walk->steps[i]);
  return points;
}

void kg_hoist_pass(kg_emitter *e, kg_point *point, const kg_pass *pass, uint64_t axes) {
  bool *seen = KG_NEW(e->arena, bool, e->kernel->term_count);
  for (int i = 0; i < pass->roots.count; i++)
    kg_hoist(e, point, pass->roots.items[i], axes, seen);
}

static kg_item lane_of(kg_emitter *e, kg_item item, int count, int lane) {
  kg_ref *values = KG_NEW(e->arena, kg_ref, count + 1);
  for (int i = 0; i <= count; i++) {
    kg_ref value = i < count ? item.values[i] : item.mask;
    values[i] = kg_tir_type_of(e->b, value).lanes > 1 ? kg_tir_extract(e->b, value, lane) : value;
  }
  return (kg_item){values, values[count]};
}

/* A scalar state takes the lanes of a vector one by one, as a GPU thread does in any case. */
const kg_ref *kg_fold_points(kg_emitter *e, const kg_term *fold, const kg_ref *state,
                             kg_point **points, int count) {
  int pieces = state && kg_tir_type_of(e->b, state[0]).lanes == 1 ? points[0]->lanes : 1;
  kg_item *items = KG_NEW(e->arena, kg_item, count * pieces);
  for (int i = 0; i < count; i++) {
    kg_item item = kg_fold_elements(e, points[i], fold);
    for (int lane = 0; lane < pieces; lane++)
      items[i * pieces + lane] =
          pieces > 1 ? lane_of(e, item, kg_values_in_element(e, fold), lane) : item;
  }
  return kg_fold_chunk(e, fold, state, items, count * pieces);
}

static kg_expr position_in(kg_exprs *exprs, kg_expr slow, const kg_span *fast) {
  return kg_add(exprs, kg_mul(exprs, slow, kg_span_extent(exprs, fast)),
                kg_span_position(exprs, fast));
}

kg_expr kg_swept_position(kg_emitter *e) {
  return position_in(e->exprs, kg_span_position(e->exprs, &e->nest->major), &e->nest->minor);
}

/* States lie so that the threads that merge them read neighbours. */
kg_cell kg_partial_of(kg_emitter *e, const kg_term *fold, int component, kg_expr which) {
  kg_exprs *exprs = e->exprs;
  const kg_nest *nest = e->nest;
  bool swept = fold->over_outer && nest->phase == KG_PHASE_PARTIAL;
  kg_expr row = position_in(exprs, kg_span_position(exprs, &nest->batch), &nest->rows);
  kg_expr result = swept ? kg_swept_position(e) : position_in(exprs, row, &nest->columns);
  bool by_rows = nest->schedule.family == KG_ROWS && !fold->over_outer;
  return kg_partial_cell(e, fold, component,
                         by_rows ? kg_add(exprs, kg_mul(exprs, result, nest->partials), which)
                                 : kg_add(exprs, kg_mul(exprs, which, nest->states), result));
}

const kg_ref *kg_fold_partials(kg_emitter *e, kg_point *point, const kg_term *fold,
                               const kg_ref *state, const kg_walk *walk) {
  kg_item items[KG_MAX_UNROLL];
  for (int i = 0; i < walk->count; i++) {
    kg_step step = walk->steps[i];
    kg_ref *values = kg_new_state(e, fold);
    for (int j = 0; j < kg_state_count(fold); j++)
      values[j] = kg_read(e, point, kg_partial_of(e, fold, j, step.position),
                          kg_both(e->exprs, step.mask, kg_mask_at(e, point, 0)));
    items[i] = (kg_item){values, kg_emit_condition(e, step.mask)};
  }
  return kg_fold_states(e, fold, state, items, walk->count);
}

kg_expr kg_is_first_segment(kg_emitter *e, kg_block block) {
  return kg_less(e->exprs, block.segment, kg_number(e, 1));
}

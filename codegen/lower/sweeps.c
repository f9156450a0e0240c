/* Pointwise, row and column nests. Each thread takes its place, a row or a vector of columns, and
 * sweeps it once for each pass, with the states of that pass's folds in registers. */
#include "codegen/lower/prefetch.h"
#include "codegen/lower/rows.h"

enum {
  SHORTEST_ALIGNED = 16, /* Vectors in a sweep that is worth a separate head. */
  PREFETCH_BYTES = 8192
};

typedef struct sweeper {
  kg_emitter *e;
  kg_block block;
  kg_work work;
  kg_expr along, across; /* This thread's digits. */
  int stride;            /* Between the threads that share a sweep. */
  int lanes;             /* Of a step of the sweep, */
  int state_lanes;       /* and of a fold's state. */
  kg_terms *kept;
  kg_outer_sums sums;
  kg_expr row;
  bool repeats; /* The block takes several rows in turn. */
} sweeper;

static kg_range range_of(const sweeper *s, const kg_span *span) {
  const kg_nest *nest = s->e->nest;
  bool cut = span == (nest->major.count ? &nest->major : &nest->minor);
  return kg_stretched_range(s->e, span, s->block.segment, cut ? nest->segment_length : NULL);
}

static kg_walk major_walk(const sweeper *s) {
  return (kg_walk){range_of(s, &s->e->nest->major), 1, 1};
}

static kg_walk minor_walk(const sweeper *s) {
  const kg_schedule *schedule = &s->e->nest->schedule;
  bool in_registers = schedule->resident && (!s->e->cpu || schedule->family == KG_COLUMNS);
  return (kg_walk){
      range_of(s, &s->e->nest->minor), s->lanes, schedule->unroll, schedule->along, s->along,
      .straight = in_registers};
}

/* The index whose vectors should be aligned: a CPU's first streamed store, a GPU's main access. */
static kg_expr index_to_align(const sweeper *s, const kg_pass *pass) {
  const kg_emitter *e = s->e;
  kg_expr lane_axis = kg_last_axis(&e->nest->minor), best = NULL;
  if (pass->stores.count && (!e->cpu || !kg_equals(e->nest->streams, 0)))
    best = pass->stores.items[0]->index;
  for (int i = 0; i < e->terms.count && !e->cpu && !pass->stores.count; i++) {
    const kg_term *term = e->terms.items[i];
    if (term->kind == KG_TERM_LOAD && !(term->uses & KG_USES_DATA) &&
        kg_stride(term->index, lane_axis) == 1 && (!best || term->uses & ~best->uses))
      best = term->index;
  }
  return best && kg_stride(best, lane_axis) == 1 ? best : NULL;
}

/* The elements before the first aligned one. It is written as a multiple of the vector less the
 * index, so that the two cancel and every later index is seen to be aligned. */
static kg_expr head_of(const sweeper *s, kg_point *parent, const kg_pass *pass,
                       const kg_walk *walk) {
  kg_emitter *e = s->e;
  if (walk->lanes == 1 || walk->straight ||
      walk->range.length->high < (int64_t)SHORTEST_ALIGNED * walk->lanes ||
      (pass->outer_folds.count && !e->cpu))
    return NULL;
  kg_expr index = index_to_align(s, pass), lanes = kg_number(e, walk->lanes);
  if (!index)
    return NULL;
  kg_expr first = kg_index_at(
      e, kg_enter(e, parent, &e->nest->minor, kg_step_at(e, walk->range.from, 1, NULL)), index);
  if (first->multiple % walk->lanes == 0)
    return NULL;
  return kg_sub(e->exprs, kg_mul(e->exprs, kg_ceil_div(e->exprs, first, lanes), lanes), first);
}

typedef struct running {
  const kg_pass *pass;
  int number;
  kg_accumulator **states; /* By fold. */
  kg_cell *kept;
} running;

static void prefetch(const sweeper *s, int pass, kg_point *parent, kg_step step) {
  kg_emitter *e = s->e;
  const kg_nest *nest = e->nest;
  if (!e->cpu || nest->schedule.family == KG_COLUMNS || !kg_equals(step.mask, 1))
    return;
  if (!nest->schedule.resident || (nest->major.count && pass == 0))
    kg_prefetch(e, parent, &nest->minor, step, PREFETCH_BYTES);
  else if (pass > 0 && !nest->major.count)
    kg_prefetch_row(e, kg_offset(e->exprs, s->row, 1), pass, s->work.passes.count, step);
}

static void emit_chunk(sweeper *s, const running *r, kg_point *parent, const kg_walk *walk) {
  kg_emitter *e = s->e;
  const kg_pass *pass = r->pass;
  kg_point **points = kg_enter_steps(e, parent, &e->nest->minor, walk);
  /* Everything is loaded before anything is stored, so that the loads can overlap. */
  for (int i = 0; i < walk->count; i++) {
    prefetch(s, r->number, parent, walk->steps[i]);
    for (int j = 0; j < pass->roots.count; j++)
      kg_value_at(e, points[i], pass->roots.items[j]);
  }
  for (int i = 0; i < pass->folds.count; i++) {
    const kg_term *fold = pass->folds.items[i];
    kg_accumulate(e, r->states[i],
                  kg_fold_points(e, fold, kg_running_state(e, r->states[i]), points, walk->count));
  }
  for (int i = 0; i < walk->count; i++) {
    for (int j = 0; j < s->kept[r->number].count; j++)
      kg_write(e, points[i], r->kept[j], kg_number(e, 1),
               kg_value_at(e, points[i], s->kept[r->number].items[j]));
    for (int j = 0; j < pass->outer_folds.count; j++)
      kg_step_outer(e, &s->sums, pass->outer_folds.items[j], points[i], walk->steps[i]);
  }
  for (int j = 0; j < pass->stores.count; j++)
    for (int i = 0; i < walk->count; i++)
      kg_emit_store(e, points[i], pass->stores.items[j], kg_number(e, 1));
}

/* A user's combiner has no identity, so a segment's state starts as its first element. */
static void start_from_first(sweeper *s, const running *r, kg_point *parent, kg_walk *walk) {
  kg_emitter *e = s->e;
  bool custom = false;
  for (int i = 0; i < r->pass->folds.count; i++)
    custom |= r->pass->folds.items[i]->combiner != NULL;
  if (!custom || !s->work.leaves_states)
    return;
  kg_walk first = {.count = 1, .steps = {kg_step_at(e, walk->range.from, 1, NULL)}};
  emit_chunk(s, r, parent, &first);
  kg_point *point = kg_enter(e, parent, &e->nest->minor, first.steps[0]);
  for (int i = 0; i < r->pass->folds.count; i++)
    if (r->pass->folds.items[i]->combiner)
      kg_accumulate(e, r->states[i], kg_fold_elements(e, point, r->pass->folds.items[i]).values);
  walk->range =
      (kg_range){kg_offset(e->exprs, walk->range.from, 1),
                 kg_max(e->exprs, kg_offset(e->exprs, walk->range.length, -1), kg_number(e, 0))};
}

/* On a GPU, the few elements before and after a sweep's aligned vectors go to a thread each, which
 * leaves no mask that cuts a vector. */
static void take_edges(sweeper *s, const running *r, kg_point *parent, kg_walk *walk) {
  kg_emitter *e = s->e;
  kg_exprs *exprs = e->exprs;
  kg_range all = walk->range;
  if (e->cpu || walk->straight || walk->threads < 2 * walk->lanes || r->pass->outer_folds.count ||
      (!walk->head && all.length->multiple % walk->lanes == 0))
    return;
  kg_expr zero = kg_number(e, 0), head = walk->head ? walk->head : zero;
  kg_expr vectors = kg_div(exprs, kg_max(exprs, kg_sub(exprs, all.length, head), zero),
                           kg_number(e, walk->lanes));
  walk->range = (kg_range){kg_add(exprs, all.from, head), kg_scale(exprs, vectors, walk->lanes)};
  walk->head = NULL;
  kg_expr follows = kg_less(exprs, head, kg_offset(exprs, s->along, 1));
  kg_expr offset = kg_add(exprs, s->along, kg_mul(exprs, follows, walk->range.length));
  kg_tir_if(e->b, kg_emit_condition(e, kg_less(exprs, offset, all.length)), 0);
  emit_chunk(
      s, r, parent,
      &(kg_walk){.count = 1, .steps = {kg_step_at(e, kg_add(exprs, all.from, offset), 1, NULL)}});
  kg_tir_close(e->b);
}

static kg_expr is_first_along(const sweeper *s) {
  return kg_less(s->e->exprs, s->along, kg_number(s->e, 1));
}

static void finish_fold(sweeper *s, kg_point *place, const kg_accumulator *accumulator) {
  kg_emitter *e = s->e;
  const kg_term *fold = accumulator->fold;
  const kg_ref *state = kg_accumulated(e, accumulator);
  if (e->nest->schedule.family == KG_ROWS)
    state = kg_merge_lanes(e, fold, state);
  state = kg_merge_threads(e, fold, state, s->stride, e->nest->schedule.along, s->repeats);
  kg_define_state(e, place, fold, state);
  for (int i = 0; i < kg_state_count(fold) && s->work.leaves_states; i++)
    kg_write(e, place, kg_partial_of(e, fold, i, s->block.segment), is_first_along(s), state[i]);
}

static kg_expr chunks_in_sweep(const sweeper *s) {
  kg_exprs *exprs = s->e->exprs;
  kg_walk walk = minor_walk(s);
  kg_expr chunks = kg_ceil_div(exprs, walk.range.length,
                               kg_const(exprs, (int64_t)walk.lanes * walk.unroll * walk.threads));
  return kg_mul(exprs, major_walk(s).range.length, chunks);
}

static void run_pass(sweeper *s, kg_point *place, int number) {
  kg_emitter *e = s->e;
  const kg_nest *nest = e->nest;
  const kg_pass *pass = &s->work.passes.items[number];
  const kg_terms *kept = &s->kept[number];
  running r = {pass, number, KG_NEW(e->arena, kg_accumulator *, pass->folds.count),
               KG_NEW(e->arena, kg_cell, kept->count)};
  for (int i = 0; i < pass->folds.count; i++) {
    const kg_term *fold = pass->folds.items[i];
    r.states[i] = kg_accumulator_from(e, fold, kg_fold_start(e, place, fold, s->state_lanes),
                                      chunks_in_sweep(s));
  }
  for (int i = 0; i < kept->count; i++)
    r.kept[i] =
        kg_shared_cell(e, kept->items[i]->dtype, kg_span_extent(e->exprs, &e->kernel->inner)->high,
                       kg_swept_position(e));
  kg_hoist_pass(e, place, pass, kg_span_uses(&nest->major) | kg_span_uses(&nest->minor));
  for (kg_walk outside = major_walk(s); kg_walk_next(e, &outside);) {
    kg_point *parent = kg_enter(e, place, &nest->major, outside.steps[0]);
    kg_hoist_pass(e, parent, pass, kg_span_uses(&nest->minor));
    kg_walk walk = minor_walk(s);
    walk.head = head_of(s, parent, pass, &walk);
    start_from_first(s, &r, parent, &walk);
    take_edges(s, &r, parent, &walk);
    while (kg_walk_next(e, &walk))
      emit_chunk(s, &r, parent, &walk);
  }
  for (int i = 0; i < kept->count; i++)
    e->kept[kept->items[i]->id] = r.kept[i];
  for (int i = 0; i < pass->folds.count; i++)
    finish_fold(s, place, r.states[i]);
}

static void merge_partials(sweeper *s, kg_point *place, const kg_term *fold) {
  kg_emitter *e = s->e;
  const kg_schedule *schedule = &e->nest->schedule;
  const kg_accumulator *sum =
      kg_accumulator_from(e, fold, kg_fold_start(e, place, fold, place->lanes),
                          kg_div(e->exprs, e->nest->partials, kg_number(e, schedule->along)));
  kg_range all = {kg_number(e, 0), e->nest->partials};
  int unroll = fold->fold == KG_FOLD_PLAIN && !e->cpu ? 4 : 1;
  for (kg_walk w = {all, 1, unroll, schedule->along, s->along}; kg_walk_next(e, &w);)
    kg_accumulate(e, sum, kg_fold_partials(e, place, fold, kg_running_state(e, sum), &w));
  finish_fold(s, place, sum);
}

static void run_place(sweeper *s, kg_point *place) {
  kg_emitter *e = s->e;
  for (int i = 0; i < s->work.merged.count; i++)
    merge_partials(s, place, s->work.merged.items[i]);
  for (int i = 0; i < s->work.passes.count; i++)
    run_pass(s, place, i);
  kg_expr once = kg_both(e->exprs, is_first_along(s), kg_is_first_segment(e, s->block));
  /* Warps that store nothing need not compute it. */
  bool branches = !e->cpu && s->work.final.count && e->nest->schedule.along > 1 &&
                  s->stride * e->nest->schedule.along > e->module->target->warp;
  if (branches)
    kg_tir_if(e->b, kg_emit_condition(e, once), 0);
  for (int i = 0; i < s->work.final.count; i++)
    kg_emit_store(e, place, s->work.final.items[i], branches ? kg_number(e, 1) : once);
  if (branches)
    kg_tir_close(e->b);
}

static void run_row(sweeper *s, kg_expr row) {
  kg_emitter *e = s->e;
  const kg_nest *nest = e->nest;
  bool may_overrun = nest->schedule.across > 1;
  s->row = row;
  run_place(s, kg_enter(e, e->root, &nest->batch,
                        kg_step_at(e, row, 1,
                                   may_overrun ? kg_span_extent(e->exprs, &nest->batch) : NULL)));
}

typedef void outer_action(kg_emitter *, kg_outer_sums *, const kg_term *, kg_point *, kg_step);

static void sweep_outer_folds(sweeper *s, outer_action *act) {
  kg_emitter *e = s->e;
  for (kg_walk outside = major_walk(s); kg_walk_next(e, &outside);)
    for (kg_walk w = minor_walk(s); kg_walk_next(e, &w);) {
      kg_point *parent = kg_enter(e, e->root, &e->nest->major, outside.steps[0]);
      kg_point **points = kg_enter_steps(e, parent, &e->nest->minor, &w);
      for (int t = 0; t < e->terms.count; t++)
        for (int i = 0; i < w.count && e->terms.items[t]->over_outer; i++)
          act(e, &s->sums, e->terms.items[t], points[i], w.steps[i]);
    }
}

/* Every thread takes the same number of turns, since they meet at barriers. */
static void run_tile_of_rows(sweeper *s) {
  kg_emitter *e = s->e;
  const kg_schedule *schedule = &e->nest->schedule;
  kg_range rows = kg_stretched_range(e, &e->nest->batch, s->block.batch, e->nest->tile_rows);
  s->sums = (kg_outer_sums){s->block.position, {.arena = e->arena}};
  s->repeats = true;
  sweep_outer_folds(s, kg_start_outer);
  kg_expr turn =
      kg_open_loop(e, kg_ceil_div(e->exprs, rows.length, kg_number(e, schedule->across)));
  run_row(s,
          kg_add(e->exprs, kg_add(e->exprs, rows.from, kg_scale(e->exprs, turn, schedule->across)),
                 s->across));
  kg_tir_close(e->b);
  if (kg_holds_outer_sums(e))
    sweep_outer_folds(s, kg_finish_outer);
}

void kg_lower_sweeps(kg_emitter *e, kg_block block) {
  kg_exprs *exprs = e->exprs;
  const kg_nest *nest = e->nest;
  const kg_schedule *schedule = &nest->schedule;
  bool columns = schedule->family == KG_COLUMNS;
  kg_expr fast = kg_number(e, columns ? schedule->across : schedule->along);
  kg_expr low = kg_mod(exprs, e->thread, fast), high = kg_div(exprs, e->thread, fast);
  sweeper s = {e,
               block,
               kg_plan_work(e),
               .along = columns ? high : low,
               .across = columns ? low : high,
               .stride = columns ? schedule->across : 1,
               .lanes = columns ? 1 : schedule->vector,
               .state_lanes = columns || e->cpu ? schedule->vector : 1,
               .row = block.batch};
  s.kept = kg_choose_kept(e, &s.work);
  if (columns) {
    kg_point *batch = kg_enter(e, e->root, &nest->batch, kg_step_at(e, block.batch, 1, NULL));
    kg_expr start =
        kg_scale(exprs, kg_add(exprs, kg_scale(exprs, block.tile, schedule->across), s.across),
                 schedule->vector);
    run_place(&s, kg_enter(e, batch, &nest->columns,
                           kg_step_at(e, start, schedule->vector,
                                      kg_span_extent(exprs, &nest->columns))));
  } else if (schedule->tile) {
    run_tile_of_rows(&s);
  } else {
    run_row(&s, kg_add(exprs, kg_scale(exprs, block.batch, schedule->across), s.across));
  }
}

/* The stages of a walk: its head, its whole chunks, and the rest. */
#include "codegen/lower/walk.h"

enum { HEAD, CHUNKS, REST, DONE };

static int64_t step_length(const kg_walk *w) {
  return (int64_t)w->lanes * (w->threads ? w->threads : 1);
}

/* `count` steps from `offset` into the range, masked from `length` on unless that is null. */
static void take_steps(kg_emitter *e, kg_walk *w, kg_expr offset, int count, kg_expr length) {
  kg_exprs *exprs = e->exprs;
  if (w->threads > 1)
    offset = kg_add(exprs, offset, kg_scale(exprs, w->thread, w->lanes));
  for (w->count = 0; w->count < count; w->count++) {
    kg_step step =
        kg_step_at(e, kg_offset(exprs, offset, w->count * step_length(w)), w->lanes, length);
    step.position = kg_add(exprs, w->range.from, step.position);
    w->steps[w->count] = step;
  }
}

/* The counter of a loop, which is left out when it would run once. */
static kg_expr repeat(kg_emitter *e, kg_walk *w, kg_expr trips) {
  w->in_loop = !kg_equals(trips, 1);
  return w->in_loop ? kg_open_loop(e, trips) : kg_number(e, 0);
}

static bool take_head(kg_emitter *e, kg_walk *w) {
  if (!w->head)
    return false;
  take_steps(e, w, kg_number(e, 0), 1, kg_min(e->exprs, w->head, w->range.length));
  w->range.from = kg_add(e->exprs, w->range.from, w->head);
  w->range.length = kg_max(e->exprs, kg_sub(e->exprs, w->range.length, w->head), kg_number(e, 0));
  return true;
}

static bool take_chunks(kg_emitter *e, kg_walk *w) {
  int64_t chunk = step_length(w) * w->unroll;
  kg_expr trips = kg_div(e->exprs, w->range.length, kg_number(e, chunk));
  if (w->straight || trips->high < 1)
    return false;
  take_steps(e, w, kg_scale(e->exprs, repeat(e, w, trips), chunk), w->unroll, NULL);
  w->range.from = kg_add(e->exprs, w->range.from, kg_scale(e->exprs, trips, chunk));
  w->range.length = kg_mod(e->exprs, w->range.length, kg_number(e, chunk));
  return true;
}

static bool take_rest(kg_emitter *e, kg_walk *w) {
  kg_expr length = w->range.length,
          steps = kg_ceil_div(e->exprs, length, kg_number(e, step_length(w)));
  if (steps->high < 1)
    return false;
  if (w->straight || kg_is_const(steps)) {
    KG_ASSERT(steps->high <= KG_MAX_UNROLL);
    take_steps(e, w, kg_number(e, 0), (int)steps->high, length);
    return true;
  }
  bool whole_steps = length->multiple % step_length(w) == 0;
  take_steps(e, w, kg_scale(e->exprs, repeat(e, w, steps), step_length(w)), 1,
             whole_steps ? NULL : length);
  return true;
}

bool kg_walk_next(kg_emitter *e, kg_walk *w) {
  static bool (*const stages[])(kg_emitter *, kg_walk *) = {
      [HEAD] = take_head, [CHUNKS] = take_chunks, [REST] = take_rest};
  if (w->in_loop)
    kg_tir_close(e->b);
  w->in_loop = false;
  while (w->stage < DONE)
    if (stages[w->stage++](e, w))
      return true;
  return false;
}

kg_range kg_stretched_piece(kg_emitter *e, kg_range range, kg_expr which, kg_expr length) {
  if (!length)
    return range;
  kg_expr skipped = kg_mul(e->exprs, which, length);
  kg_expr left = kg_max(e->exprs, kg_sub(e->exprs, range.length, skipped), kg_number(e, 0));
  return (kg_range){kg_add(e->exprs, range.from, skipped), kg_min(e->exprs, left, length)};
}

kg_range kg_piece_of(kg_emitter *e, kg_range range, kg_expr which, int64_t length) {
  return kg_stretched_piece(e, range, which, length ? kg_number(e, length) : NULL);
}

kg_range kg_stretched_range(kg_emitter *e, const kg_span *span, kg_expr which, kg_expr length) {
  kg_expr zero = kg_number(e, 0);
  return kg_stretched_piece(
      e, (kg_range){zero, kg_max(e->exprs, kg_span_extent(e->exprs, span), zero)}, which, length);
}

kg_range kg_piece_range(kg_emitter *e, const kg_span *span, kg_expr which, int64_t length) {
  return kg_stretched_range(e, span, which, length ? kg_number(e, length) : NULL);
}

/* What follows a tile's sums: they are read back from scratch, and go on as in pointwise code. */
#include "codegen/lower/cpu/matrix.h"

typedef struct epilogue {
  kg_emitter *e;
  kg_block block;
  kg_stores stores;
  const kg_outcome *outcomes;
  int count;
} epilogue;

static int run_axes(const epilogue *x, const kg_span *columns) {
  kg_emitter *e = x->e;
  kg_terms late = {0};
  for (int i = 0; i < e->terms.count; i++)
    if (!(e->terms.items[i]->uses &
          (kg_span_uses(&e->kernel->inner) | kg_span_uses(&e->kernel->nested))))
      KG_PUSH(e->arena, late, e->terms.items[i]);
  int axes = kg_run_axes(e, columns, late);
  for (int i = 0; i < x->stores.count; i++)
    axes = kg_index_run_axes(e, columns, x->stores.items[i]->index, axes);
  return axes;
}

static void define(kg_emitter *e, kg_point *point, const kg_outcome *outcome, kg_ref value) {
  for (int i = 0; i < e->terms.count; i++) {
    const kg_term *term = e->terms.items[i];
    if (term->kind == KG_TERM_STATE && term->args[0] == outcome->fold &&
        term->number == outcome->component)
      kg_define(point, term, value);
  }
}

static kg_ref read_outcome(kg_emitter *e, const kg_outcome *outcome, kg_expr row, kg_expr offset,
                           kg_step step) {
  step.mask = kg_number(e, 1);
  if (outcome->by_row)
    return kg_tir_load(e->b, kg_access_step(e, outcome->matrix, kg_step_at(e, row, 1, NULL)));
  return kg_tir_load(e->b, kg_access_step(e, kg_submatrix(e, outcome->matrix, row, offset), step));
}

static void finish_vector(const epilogue *x, const kg_run *run, kg_expr row, kg_step step) {
  kg_emitter *e = x->e;
  kg_point *point = kg_enter(e, run->point, run->side.span, step);
  for (const kg_outcome *outcome = x->outcomes; outcome < x->outcomes + x->count; outcome++) {
    kg_ref value = read_outcome(e, outcome, row, run->offset, step);
    if (e->nest->phase == KG_PHASE_PARTIAL)
      kg_write(e, point, kg_partial_of(e, outcome->fold, outcome->component, x->block.segment),
               kg_number(e, 1), value);
    else if (!outcome->by_row)
      define(e, point, outcome, value);
  }
  for (int i = 0; i < x->stores.count; i++)
    kg_emit_store(e, point, x->stores.items[i], kg_number(e, 1));
}

void kg_finish_tile(kg_emitter *e, kg_block block, kg_tile tile, const kg_outcome *outcomes,
                    int count) {
  epilogue x = {e, block, kg_plan_work(e).final, outcomes, count};
  kg_expr row = kg_open_loop(e, tile.lines.range.length);
  kg_point *start = kg_enter(e, tile.point, tile.lines.span,
                             kg_step_at(e, kg_add(e->exprs, tile.lines.range.from, row), 1, NULL));
  for (int i = 0; i < count; i++)
    if (outcomes[i].by_row)
      define(e, start, &outcomes[i], read_outcome(e, &outcomes[i], row, NULL, (kg_step){0}));
  kg_run run = kg_open_runs(e, start, tile.along, run_axes(&x, tile.along.span));
  bool *seen = KG_NEW(e->arena, bool, e->kernel->term_count);
  uint64_t unbound = kg_span_uses(run.side.span) | kg_span_uses(&e->kernel->inner) |
                     kg_span_uses(&e->kernel->nested);
  for (int i = 0; i < x.stores.count; i++)
    kg_hoist(e, run.point, x.stores.items[i]->value, unbound, seen);
  for (kg_walk w = {run.side.range, e->nest->schedule.vector, 1}; kg_walk_next(e, &w);)
    for (int i = 0; i < w.count; i++)
      finish_vector(&x, &run, row, w.steps[i]);
  kg_close_runs(e, &run);
  kg_tir_close(e->b);
}

/* A vector's worth of the tile's positions at a time. */
void kg_finish_turned(kg_emitter *e, kg_block block, kg_tile tile, const kg_outcome *outcomes,
                      int count) {
  int lanes = e->nest->schedule.vector;
  kg_outcome *turned = KG_COPY(e->arena, kg_outcome, outcomes, count);
  kg_expr group = kg_open_pieces(e, tile.along, lanes), lines = tile.lines.range.length;
  for (int i = 0; i < count; i++) {
    kg_matrix from = outcomes[i].matrix;
    turned[i].matrix = kg_new_matrix(e, from.dtype, lanes, lines->high);
    kg_transpose_matrix(e, kg_submatrix(e, from, kg_number(e, 0), kg_scale(e->exprs, group, lanes)),
                        lines, kg_number(e, lanes), turned[i].matrix);
  }
  kg_side positions = kg_piece_of_side(e, tile.along, group, lanes);
  kg_finish_tile(e, block, (kg_tile){NULL, tile.point, positions, tile.lines}, turned, count);
  kg_tir_close(e->b);
}

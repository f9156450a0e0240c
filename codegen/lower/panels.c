/* A CPU's folds down wide columns. A tile's states stay in scratch, and each few rows are swept
 * across the whole tile, so that memory is read in the order in which it lies. */
#include "codegen/lower/nest.h"
#include "codegen/lower/prefetch.h"

#include "ir/expr_form.h"

typedef struct panel {
  kg_emitter *e;
  kg_block block;
  kg_point *batch;
  kg_range columns;
  kg_cell **cells; /* By fold's id: its state. */
} panel;

static kg_walk column_walk(const panel *p) {
  return (kg_walk){p->columns, p->e->nest->schedule.vector, 1};
}

static kg_point *enter_column(const panel *p, const kg_walk *walk) {
  return kg_enter(p->e, p->batch, &p->e->nest->columns, walk->steps[0]);
}

static const kg_ref *read_state(const panel *p, kg_point *column, const kg_cell *cells,
                                const kg_term *fold) {
  kg_ref *state = kg_new_state(p->e, fold);
  for (int i = 0; i < kg_state_count(fold); i++)
    state[i] = kg_read(p->e, column, cells[i], column->mask);
  return state;
}

static void write_state(const panel *p, kg_point *column, const kg_cell *cells, const kg_term *fold,
                        const kg_ref *state) {
  for (int i = 0; i < kg_state_count(fold); i++)
    kg_write(p->e, column, cells[i], kg_number(p->e, 1), state[i]);
}

/* Room for the tile's states, filled with that of no elements. */
static kg_cell *start_state(const panel *p, const kg_term *fold) {
  kg_emitter *e = p->e;
  kg_expr slot = kg_sub(e->exprs, kg_span_position(e->exprs, &e->nest->columns), p->columns.from);
  kg_cell *cells = KG_NEW(e->arena, kg_cell, kg_state_count(fold));
  for (int i = 0; i < kg_state_count(fold); i++)
    cells[i] = kg_shared_cell(e, kg_state_dtype(fold, i), e->nest->schedule.tile, slot);
  for (kg_walk w = column_walk(p); kg_walk_next(e, &w);) {
    kg_point *column = enter_column(p, &w);
    write_state(p, column, cells, fold, kg_fold_start(e, column, fold, column->lanes));
  }
  return cells;
}

static void start_fold(panel *p, const kg_term *fold) {
  kg_emitter *e = p->e;
  p->cells[fold->id] = start_state(p, fold);
  for (int t = 0; t < e->terms.count; t++)
    if (e->terms.items[t]->kind == KG_TERM_STATE && e->terms.items[t]->args[0] == fold)
      e->kept[e->terms.items[t]->id] = p->cells[fold->id][e->terms.items[t]->number];
}

/* Takes some rows into the states of `pass`: its elements, or else its folds' partial states. */
static void sweep_rows(const panel *p, const kg_pass *pass, kg_cell *const *states,
                       const kg_walk *rows, bool partials) {
  kg_emitter *e = p->e;
  for (kg_walk w = column_walk(p); kg_walk_next(e, &w);) {
    kg_point *column = enter_column(p, &w);
    kg_point **points = partials ? NULL : kg_enter_steps(e, column, &e->nest->minor, rows);
    /* Light work leaves the processor's own prefetcher far enough ahead. */
    for (int i = 0; i < rows->count && points && e->nest->schedule.online; i++)
      kg_prefetch_line(e, p->batch, &e->nest->minor, rows->steps[i], rows->count, &e->nest->columns,
                       w.steps[0]);
    for (int i = 0; i < pass->folds.count; i++) {
      const kg_term *fold = pass->folds.items[i];
      const kg_ref *state = read_state(p, column, states[i], fold);
      write_state(p, column, states[i], fold,
                  partials ? kg_fold_partials(e, column, fold, state, rows)
                           : kg_fold_points(e, fold, state, points, rows->count));
    }
    for (int j = 0; j < pass->stores.count && points; j++)
      for (int i = 0; i < rows->count; i++)
        kg_emit_store(e, points[i], pass->stores.items[j], kg_number(e, 1));
  }
}

static void add_to_total(const panel *p, const kg_term *fold, const kg_cell *run) {
  const kg_cell *total = p->cells[fold->id];
  for (kg_walk w = column_walk(p); run != total && kg_walk_next(p->e, &w);) {
    kg_point *column = enter_column(p, &w);
    const kg_ref *before = read_state(p, column, total, fold);
    const kg_ref *added = read_state(p, column, run, fold);
    const kg_ref *after = kg_fold_merge(p->e, fold, before, added);
    const kg_ref *start = kg_fold_start(p->e, column, fold, column->lanes);
    write_state(p, column, total, fold, after);
    write_state(p, column, run, fold, kg_next_run(p->e, fold, before, added, after, start));
  }
}

/* Long sums go in runs, as an accumulator's do. */
static void run_pass(panel *p, const kg_pass *pass, kg_range range, bool partials) {
  kg_emitter *e = p->e;
  int unroll = partials ? 1 : e->nest->schedule.unroll;
  kg_expr steps = kg_div(e->exprs, range.length, kg_number(e, unroll));
  kg_cell **states = KG_NEW(e->arena, kg_cell *, pass->folds.count);
  kg_expr run = NULL;
  for (int i = 0; i < pass->folds.count; i++) {
    const kg_term *fold = pass->folds.items[i];
    start_fold(p, fold);
    kg_expr length = kg_run_length(e, fold, steps);
    states[i] = length ? start_state(p, fold) : p->cells[fold->id];
    if (length)
      run = run ? kg_min(e->exprs, run, length) : length;
  }
  if (run) {
    run = kg_scale(e->exprs, run, unroll);
    range = kg_stretched_piece(e, range, kg_open_loop(e, kg_ceil_div(e->exprs, range.length, run)),
                               run);
  }
  for (kg_walk rows = {range, 1, unroll}; kg_walk_next(e, &rows);)
    sweep_rows(p, pass, states, &rows, partials);
  for (int i = 0; i < pass->folds.count; i++)
    add_to_total(p, pass->folds.items[i], states[i]);
  if (run)
    kg_tir_close(e->b);
}

static void leave_states(const panel *p, kg_point *column, kg_terms folds) {
  for (int f = 0; f < folds.count; f++) {
    const kg_term *fold = folds.items[f];
    kg_cell *partials = KG_NEW(p->e->arena, kg_cell, kg_state_count(fold));
    for (int i = 0; i < kg_state_count(fold); i++)
      partials[i] = kg_partial_of(p->e, fold, i, p->block.segment);
    write_state(p, column, partials, fold, read_state(p, column, p->cells[fold->id], fold));
  }
}

void kg_lower_panels(kg_emitter *e, kg_block block) {
  const kg_nest *nest = e->nest;
  kg_work work = kg_plan_work(e);
  panel p = {e, block, kg_enter(e, e->root, &nest->batch, kg_step_at(e, block.batch, 1, NULL)),
             kg_piece_range(e, &nest->columns, block.tile, nest->schedule.tile),
             KG_NEW(e->arena, kg_cell *, e->kernel->term_count)};
  if (work.merged.count)
    run_pass(&p, &(kg_pass){work.merged}, (kg_range){kg_number(e, 0), nest->partials}, true);
  for (int i = 0; i < work.passes.count; i++)
    run_pass(&p, &work.passes.items[i],
             kg_stretched_range(e, &nest->minor, block.segment, nest->segment_length), false);
  for (kg_walk w = column_walk(&p); kg_walk_next(e, &w);) {
    kg_point *column = enter_column(&p, &w);
    if (work.leaves_states)
      leave_states(&p, column, work.passes.items[0].folds);
    for (int i = 0; i < work.final.count; i++)
      kg_emit_store(e, column, work.final.items[i], kg_is_first_segment(e, block));
  }
}

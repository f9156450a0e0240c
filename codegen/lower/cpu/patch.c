/* Staging the patch that a block's windows cover, and the table that walks through a window. */
#include "codegen/lower/cpu/matrix.h"

#include <math.h>

enum { FEWEST_CHANNELS = 5 /* To make a vector of. */ };

static kg_expr start_of_row(kg_emitter *e, kg_expr row) {
  kg_point *point = kg_enter(e, e->root, &e->nest->rows, kg_step_at(e, row, 1, NULL));
  return kg_index_at(e, point, e->nest->contraction->patch->start);
}

kg_expr kg_start_in_patch(kg_emitter *e, const kg_staged_patch *staged, kg_expr row) {
  return kg_scale(e->exprs, kg_sub(e->exprs, start_of_row(e, row), staged->corner),
                  staged->spacing);
}

static bool has_channels_last(const kg_emitter *e, const kg_patch *patch) {
  kg_terms terms = kg_terms_behind(e->kernel, patch->term);
  double lead = 0;
  for (int i = 0; i < terms.count; i++) {
    const kg_term *term = terms.items[i];
    if (term->kind == KG_TERM_LOAD)
      lead += kg_loaded_bytes(e, term) *
              (fabs(kg_stride(term->index, kg_last_axis(&patch->channels))) == 1 ? 1 : -1);
  }
  return lead > 0 && patch->channel_count >= FEWEST_CHANNELS;
}

/* The lines are innermost, so that they share the masks of the padding. */
static void stage_by_channel(kg_emitter *e, kg_tile tile, kg_matrix to) {
  kg_terms terms = kg_terms_behind(e->kernel, tile.term);
  kg_run run = kg_open_runs(e, tile.point, tile.along, kg_run_axes(e, tile.along.span, terms));
  for (kg_walk w = {run.side.range, e->nest->schedule.vector, 1}; kg_walk_next(e, &w);)
    for (int i = 0; i < w.count; i++) {
      kg_point *point = kg_enter(e, run.point, run.side.span, w.steps[i]);
      kg_expr line = kg_open_loop(e, tile.lines.range.length);
      point = kg_enter(e, point, tile.lines.span, kg_step_at(e, line, 1, NULL));
      kg_ref value = kg_tir_splat(e->b, kg_value_at(e, point, tile.term), w.lanes);
      kg_tir_store(e->b, kg_access_step(e, kg_submatrix(e, to, line, run.offset), w.steps[i]),
                   value);
      kg_tir_close(e->b);
    }
  kg_close_runs(e, &run);
}

static int write_table(kg_emitter *e, kg_expr offset, kg_ref is_new) {
  const kg_span *depth = &e->nest->minor;
  kg_range all = kg_piece_range(e, depth, NULL, 0);
  kg_matrix table = {kg_tir_shared(e->b, KGEN_I32, all.length->high), KGEN_I32, kg_number(e, 0)};
  kg_tir_if(e->b, is_new, 0);
  for (kg_walk w = {all, e->nest->schedule.vector, 1}; kg_walk_next(e, &w);) {
    kg_point *point = kg_enter(e, e->root, depth, w.steps[0]);
    kg_ref value = kg_tir_convert(e->b, KGEN_I32, kg_emit_index(e, kg_index_at(e, point, offset)));
    kg_tir_store(e->b, kg_access_step(e, table, w.steps[0]), kg_tir_splat(e->b, value, w.lanes));
  }
  kg_tir_close(e->b);
  return table.memory;
}

kg_staged_patch kg_stage_patch(kg_emitter *e, kg_point *batch, kg_side rows, kg_ref is_new) {
  kg_exprs *exprs = e->exprs;
  const kg_patch *patch = e->nest->contraction->patch;
  kg_expr corner = start_of_row(e, rows.range.from);
  kg_expr last = kg_offset(exprs, kg_add(exprs, rows.range.from, rows.range.length), -1);
  kg_expr length =
      kg_offset(exprs, kg_sub(exprs, start_of_row(e, last), corner), patch->tap->high + 1);
  int64_t longest = kg_patch_length(patch, e->nest->schedule.rows);
  length = kg_max(exprs, kg_min(exprs, length, kg_number(e, longest)), kg_number(e, 0));
  kg_side places = {&patch->places, {corner, length}};
  kg_side channels = {&patch->channels, {kg_number(e, 0), kg_number(e, patch->channel_count)}};
  bool by_place = has_channels_last(e, patch);
  kg_tile tile = {patch->term, batch, by_place ? places : channels, by_place ? channels : places};
  kg_matrix m = kg_new_matrix(e, patch->term->dtype, tile.lines.range.length->high,
                              tile.along.range.length->high);
  (by_place ? kg_stage_along : stage_by_channel)(e, tile, m);
  int64_t spacing = by_place ? m.pitch : 1;
  kg_expr channel =
      kg_scale(exprs, kg_span_position(exprs, &patch->channels), by_place ? 1 : m.pitch);
  kg_expr offset = kg_add(exprs, kg_scale(exprs, patch->tap, spacing), channel);
  return (kg_staged_patch){m.memory, write_table(e, offset, is_new), corner, spacing};
}

/* Computing a factor's tile into scratch, reading its tensors along their contiguous axes. */
#include "codegen/lower/cpu/matrix.h"

#include <math.h>

enum { PREFETCHED_BYTES = 4096, FURTHEST_LINE = 32, FEW_TERMS = 6, MOST_UNROLLED = 40 };

static bool is_contiguous(const kg_term *load, const kg_span *span) {
  return fabs(kg_stride(load->index, kg_last_axis(span))) == 1;
}

bool kg_runs_across(kg_emitter *e, kg_tile tile) {
  kg_terms terms = kg_terms_behind(e->kernel, tile.term);
  double lead = 0;
  for (int i = 0; i < terms.count; i++) {
    const kg_term *term = terms.items[i];
    if (term->kind == KG_TERM_LOAD && term->uses & kg_span_uses(tile.along.span) &&
        term->uses & kg_span_uses(tile.lines.span))
      lead += kg_loaded_bytes(e, term) * (is_contiguous(term, tile.along.span)   ? -1
                                          : is_contiguous(term, tile.lines.span) ? 1
                                                                                 : 0);
  }
  return lead > 0 && tile.along.range.length->high > 1;
}

/* The processor's own prefetcher does not follow short lines that lie far apart. */
static void prefetch(kg_emitter *e, kg_tile tile, kg_terms terms, kg_point *point) {
  for (int i = 0; i < terms.count && !tile.fetched; i++) {
    const kg_term *term = terms.items[i];
    kg_expr stride = kg_line_stride(e, tile, term);
    if (!stride)
      continue;
    double line_bytes = (double)tile.along.range.length->high * kg_dtype_bytes(term->dtype);
    int64_t lines = (int64_t)fmin(ceil(PREFETCHED_BYTES / line_bytes), FURTHEST_LINE);
    kg_expr index =
        kg_add(e->exprs, kg_index_at(e, point, term->index), kg_scale(e->exprs, stride, lines));
    kg_tir_prefetch(e->b, kg_tensor_cell(e, (kg_value)term->number, NULL, false).memory,
                    kg_emit_index(e, index));
  }
}

static void stage_runs(kg_emitter *e, kg_tile tile, kg_terms terms, kg_matrix to) {
  kg_run run = kg_open_runs(e, tile.point, tile.along, kg_run_axes(e, tile.along.span, terms));
  kg_hoist(e, run.point, tile.term, kg_span_uses(run.side.span),
           KG_NEW(e->arena, bool, e->kernel->term_count));
  to = kg_submatrix(e, to, kg_number(e, 0), run.offset);
  for (kg_walk w = {run.side.range, e->nest->schedule.vector, terms.count <= FEW_TERMS ? 4 : 1};
       kg_walk_next(e, &w);)
    for (int i = 0; i < w.count; i++) {
      kg_expr first = kg_sub(e->exprs, w.steps[i].position, kg_lane(e, w.lanes));
      prefetch(e, tile, terms,
               kg_enter(e, run.point, run.side.span, kg_step_at(e, first, 1, NULL)));
      kg_ref value = kg_value_at(e, kg_enter(e, run.point, run.side.span, w.steps[i]), tile.term);
      value = kg_tir_convert(e->b, to.dtype, value);
      kg_tir_store(e->b, kg_access_step(e, to, w.steps[i]), kg_tir_splat(e->b, value, w.lanes));
    }
  kg_close_runs(e, &run);
}

/* The length of a line's runs, if they are so few and short that a loop would cost more than they
 * do, as with a convolution's taps; else 0. */
static int64_t unrolled_run(kg_emitter *e, kg_side along, kg_terms terms) {
  kg_expr run = kg_number(e, 1), length = along.range.length;
  for (int i = along.span->count - kg_run_axes(e, along.span, terms); i < along.span->count; i++)
    run = kg_mul(e->exprs, run, along.span->axes[i]->extent);
  if (!kg_is_const(run) || !kg_is_const(length) || !kg_is_const(along.range.from) ||
      terms.count > FEW_TERMS || run->value < 1 || length->value % run->value)
    return 0;
  int64_t vectors = (run->value - 1) / e->nest->schedule.vector + 1;
  return length->value / run->value * vectors <= MOST_UNROLLED ? run->value : 0;
}

void kg_stage_along(kg_emitter *e, kg_tile tile, kg_matrix to) {
  kg_terms terms = kg_terms_behind(e->kernel, tile.term);
  kg_expr line = kg_open_loop(e, tile.lines.range.length);
  tile.point = kg_enter(e, tile.point, tile.lines.span,
                        kg_step_at(e, kg_add(e->exprs, tile.lines.range.from, line), 1, NULL));
  int64_t run = unrolled_run(e, tile.along, terms),
          count = run ? tile.along.range.length->value / run : 1;
  for (int64_t i = 0; i < count; i++) {
    kg_tile piece = tile;
    piece.along = kg_piece_of_side(e, tile.along, kg_number(e, i), run);
    piece.fetched |= i < count - 1;
    stage_runs(e, piece, terms, kg_submatrix(e, to, line, kg_number(e, i * run)));
  }
  kg_tir_close(e->b);
}

static void clear_if_short(kg_emitter *e, kg_matrix m, kg_expr lines, kg_expr length,
                           int64_t full) {
  kg_expr is_short = kg_less(e->exprs, length, kg_number(e, full));
  if (!kg_equals(is_short, 0))
    kg_clear_matrix(e, m, kg_mul(e->exprs, is_short, lines));
}

/* A vector's worth of positions at a time goes through a matrix that lies the other way. */
static void stage_across(kg_emitter *e, kg_tile tile, kg_matrix to) {
  int lanes = e->nest->schedule.vector;
  kg_matrix turned = kg_new_matrix(e, to.dtype, lanes, tile.lines.range.length->high);
  kg_expr group = kg_open_pieces(e, tile.along, lanes);
  kg_side positions = kg_piece_of_side(e, tile.along, group, lanes);
  clear_if_short(e, turned, kg_number(e, lanes), positions.range.length, lanes);
  kg_stage_along(e, (kg_tile){tile.term, tile.point, positions, tile.lines}, turned);
  kg_transpose_matrix(e, turned, kg_number(e, lanes), tile.lines.range.length,
                      kg_submatrix(e, to, kg_number(e, 0), kg_scale(e->exprs, group, lanes)));
  kg_tir_close(e->b);
}

void kg_stage(kg_emitter *e, kg_tile tile, kg_matrix to) {
  (kg_runs_across(e, tile) ? stage_across : kg_stage_along)(e, tile, to);
}

static kg_ref read_bits(kg_emitter *e, kg_matrix m, kg_expr line, int vector) {
  kg_ref halves = kg_read_vector(e, kg_submatrix(e, m, line, NULL), vector);
  return kg_tir_convert(e->b, KGEN_U32, kg_tir_bitcast(e->b, KGEN_U16, halves));
}

static void pair_lines(kg_emitter *e, kg_matrix from, kg_expr lines, kg_matrix to) {
  kg_tir *b = e->b;
  kg_clear_matrix(e, kg_submatrix(e, from, lines, NULL), kg_number(e, 1));
  kg_expr pairs = kg_ceil_div(e->exprs, lines, kg_number(e, 2));
  if (e->nest->schedule.amx && lines->multiple % KG_AMX_DEPTH)
    kg_clear_matrix(e, kg_submatrix(e, to, pairs, NULL),
                    kg_mod(e->exprs, kg_scale(e->exprs, pairs, -1), kg_number(e, KG_AMX_LINES)));
  kg_expr pair = kg_open_loop(e, pairs);
  kg_expr even = kg_scale(e->exprs, pair, 2);
  for (int v = 0; v < e->nest->schedule.unroll; v++) {
    kg_ref high = kg_tir_binary(b, KG_TIR_SHL, read_bits(e, from, kg_offset(e->exprs, even, 1), v),
                                kg_tir_int(b, KGEN_U32, 16));
    kg_ref both = kg_tir_binary(b, KG_TIR_OR, read_bits(e, from, even, v), high);
    kg_write_vector(e, kg_submatrix(e, to, pair, NULL), v, kg_tir_bitcast(b, KGEN_F32, both));
  }
  kg_tir_close(b);
}

/* What scratch held before could be subnormal, which would be slow to multiply. */
void kg_stage_padded(kg_emitter *e, kg_tile tile, kg_matrix to) {
  const kg_schedule *schedule = &e->nest->schedule;
  int64_t width = (int64_t)schedule->unroll * schedule->vector;
  kg_expr lines = tile.lines.range.length;
  kg_matrix plain = schedule->paired ? kg_new_matrix(e, KGEN_BF16, lines->high, width) : to;
  clear_if_short(e, plain, lines, tile.along.range.length, width);
  kg_stage(e, tile, plain);
  if (schedule->paired)
    pair_lines(e, plain, lines, to);
}

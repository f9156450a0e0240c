/* The innermost loop of a product on AMX. Up to two by two tiles hold the sums, and the other four
 * hold a step of the factors, which are both in scratch and padded with zeros to whole steps. */
#include "codegen/lower/cpu/matrix.h"

#include "codegen/tir/amx.h"

enum { SIDE = 2, SUMS = 0, LEFTS = SIDE * SIDE, RIGHTS = LEFTS + SIDE };

kg_left kg_prepare_left_for_amx(kg_emitter *e, kg_tile tile) {
  kg_expr depth = tile.along.range.length;
  kg_left left = {tile, .staged = kg_new_matrix(e, KGEN_BF16, e->nest->schedule.height,
                                                kg_amx_depth(depth->high) + KG_AMX_DEPTH)};
  kg_stage(e, tile, left.staged);
  if (depth->multiple % KG_AMX_DEPTH) {
    kg_matrix end = kg_submatrix(e, left.staged, kg_open_loop(e, tile.lines.range.length), depth);
    kg_ref zeros = kg_tir_splat(e->b, kg_tir_bits(e->b, KGEN_BF16, 0), KG_AMX_DEPTH);
    kg_tir_store(e->b, (kg_tir_access){end.memory, kg_emit_index(e, end.origin)}, zeros);
    kg_tir_close(e->b);
  }
  return left;
}

static void move(kg_emitter *e, kg_tir_op op, int tile, kg_matrix m, kg_expr line,
                 kg_expr position) {
  kg_ref corner = kg_emit_index(e, kg_submatrix(e, m, line, position).origin);
  /* Only the left factor is read again soon, and it fills most of L1. */
  unsigned flags = op == KG_TIR_AMX_LOAD && (tile < LEFTS || tile >= RIGHTS) ? KG_TIR_STREAM : 0;
  kg_tir_amx_move(e->b, op, tile, (kg_tir_access){m.memory, corner, .flags = flags}, m.pitch);
}

static kg_expr tiles_on(kg_emitter *e, int count) {
  return kg_number(e, (int64_t)count * KG_AMX_LINES);
}

static void move_sums(kg_emitter *e, kg_tir_op op, kg_matrix sums) {
  const kg_schedule *schedule = &e->nest->schedule;
  for (int i = 0; i < schedule->height / KG_AMX_LINES; i++)
    for (int j = 0; j < schedule->unroll; j++)
      if (op == KG_TIR_AMX_ZERO)
        kg_tir_amx_zero(e->b, SUMS + i * SIDE + j);
      else
        move(e, op, SUMS + i * SIDE + j, sums, tiles_on(e, i), tiles_on(e, j));
}

/* Tiles are not renamed, so each is loaded just before its first use, when the last is long past.
 */
static void take_step(kg_emitter *e, kg_matrix left, kg_matrix right, kg_expr step) {
  const kg_schedule *schedule = &e->nest->schedule;
  for (int j = 0; j < schedule->unroll; j++) {
    move(e, KG_TIR_AMX_LOAD, RIGHTS + j, right, kg_scale(e->exprs, step, KG_AMX_LINES),
         tiles_on(e, j));
    for (int i = 0; i < schedule->height / KG_AMX_LINES; i++) {
      if (!j)
        move(e, KG_TIR_AMX_LOAD, LEFTS + i, left, tiles_on(e, i),
             kg_scale(e->exprs, step, KG_AMX_DEPTH));
      kg_tir_amx_dot(e->b, SUMS + i * SIDE + j, LEFTS + i, RIGHTS + j);
    }
  }
}

void kg_multiply_on_amx(kg_emitter *e, const kg_left *left, kg_matrix right, const kg_fetch *fetch,
                        kg_matrix sums, kg_expr adding) {
  const kg_schedule *schedule = &e->nest->schedule;
  KG_ASSERT(schedule->height <= SIDE * KG_AMX_LINES && schedule->unroll <= SIDE &&
            schedule->vector == KG_AMX_LINES);
  kg_tir_if(e->b, kg_emit_condition(e, adding), 0);
  move_sums(e, KG_TIR_AMX_LOAD, sums);
  kg_tir_else(e->b);
  move_sums(e, KG_TIR_AMX_ZERO, sums);
  kg_tir_close(e->b);
  kg_expr steps = kg_ceil_div(e->exprs, left->tile.along.range.length, kg_number(e, KG_AMX_DEPTH));
  kg_expr step = kg_open_loop(e, steps);
  if (fetch->start)
    kg_fetch_share(e, fetch, step, steps->high);
  take_step(e, left->staged, right, step);
  kg_tir_close(e->b);
  move_sums(e, KG_TIR_AMX_STORE, sums);
}

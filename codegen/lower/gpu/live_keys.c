/* Which tiles of keys a block of attention's rows needs, as all its threads agree. */
#include "codegen/lower/gpu/live_keys.h"

#include <math.h>

static kg_ref greatest_in_block(kg_emitter *e, kg_ref value) {
  kg_term element = {KG_TERM_ARGUMENT, kg_tir_type_of(e->b, value).dtype};
  kg_term fold = {KG_TERM_FOLD, element.dtype, KG_OP_MAX, .count = 1,
                  .args = (kg_term *[]){&element}};
  value = kg_merge_threads(e, &fold, &value, 1, kg_nest_threads(e->nest), true)[0];
  /* Taken from one lane, it is seen to be the same in all, and can stay in a scalar register. */
  return kg_tir_binary(e->b, KG_TIR_SHUFFLE, value, kg_tir_int(e->b, KGEN_I32, 0));
}

kg_expr kg_fresh_thread(kg_emitter *e) {
  int threads = kg_nest_threads(e->nest);
  if (e->module->target->warp == 1 || threads == 1)
    return e->thread;
  kg_ref neighbour = kg_tir_shuffle_xor(e->b, kg_tir_query(e->b, KG_TIR_THREAD, 0), 1);
  return kg_bind(e, kg_tir_binary(e->b, KG_TIR_XOR, neighbour, kg_tir_int(e->b, KGEN_I32, 1)),
                 kg_number(e, threads));
}

kg_ref kg_any_in_block(kg_emitter *e, kg_ref condition) {
  kg_tir *b = e->b;
  return kg_tir_binary(b, KG_TIR_NE, greatest_in_block(e, kg_tir_convert(b, KGEN_I32, condition)),
                       kg_tir_int(b, KGEN_I32, 0));
}

static void raise_to(kg_emitter *e, kg_ref variable, kg_ref condition, kg_expr value) {
  kg_ref before = kg_tir_get(e->b, variable);
  kg_ref raised = kg_tir_binary(
      e->b, KG_TIR_MAX, before,
      kg_tir_convert(e->b, kg_tir_type_of(e->b, before).dtype, kg_emit_index(e, value)));
  kg_tir_set(e->b, variable, kg_tir_ternary(e->b, KG_TIR_SELECT, condition, raised, before));
}

typedef struct tiles {
  kg_ref first, end;
} tiles;

/* From the first tile that some row may need to the last. */
static tiles find_live_tiles(kg_emitter *e, kg_live_keys *k, kg_point *batch, kg_block block) {
  kg_exprs *exprs = e->exprs;
  kg_tir *b = e->b;
  const kg_nest *nest = e->nest;
  int threads = kg_nest_threads(nest);
  kg_range keys = kg_piece_range(e, &nest->minor, block.segment, nest->schedule.segment);
  kg_side rows = {&nest->rows, kg_piece_range(e, &nest->rows, block.row_tile, nest->schedule.rows)};
  kg_ref all = kg_emit_index(e, k->all), zero = kg_tir_int(b, kg_tir_type_of(b, all).dtype, 0);
  /* The tiles from the first live one on, and those up to the last. */
  kg_ref later = kg_tir_variable(b, zero), earlier = kg_tir_variable(b, zero);
  /* The tiles from the first that is not clear on. */
  kg_expr whole = kg_div(exprs, keys.length, kg_number(e, nest->schedule.depth));
  kg_ref doubtful =
      kg_tir_variable(b, kg_tir_convert(b, kg_tir_type_of(b, all).dtype,
                                        kg_emit_index(e, kg_sub(exprs, k->all, whole))));
  kg_expr turn = kg_open_loop(e, kg_ceil_div(exprs, keys.length, kg_number(e, threads)));
  kg_step step =
      kg_step_at(e, kg_add(exprs, kg_scale(exprs, turn, threads), e->thread), 1, keys.length);
  kg_expr tile = kg_div(exprs, step.position, kg_number(e, nest->schedule.depth));
  step.position = kg_add(exprs, step.position, keys.from);
  kg_point *point = kg_enter(e, batch, &nest->minor, step);
  kg_ref inside = kg_emit_condition(e, step.mask);
  kg_ref live = kg_tir_binary(b, KG_TIR_AND, inside, kg_may_be_live(e, &k->mask, point, rows));
  kg_ref sure = kg_tir_binary(b, KG_TIR_AND, inside, kg_must_be_live(e, &k->mask, point, rows));
  raise_to(e, doubtful, kg_tir_binary(b, KG_TIR_XOR, sure, kg_tir_bits(b, KGEN_I1, 1)),
           kg_sub(exprs, k->all, tile));
  raise_to(e, later, live, kg_sub(exprs, k->all, tile));
  raise_to(e, earlier, live, kg_offset(exprs, tile, 1));
  kg_tir_close(b);
  k->clear = kg_tir_binary(b, KG_TIR_SUB, all, greatest_in_block(e, kg_tir_get(b, doubtful)));
  kg_ref end = greatest_in_block(e, kg_tir_get(b, earlier));
  kg_ref skipped = kg_tir_binary(b, KG_TIR_SUB, all, greatest_in_block(e, kg_tir_get(b, later)));
  return (tiles){kg_tir_binary(b, KG_TIR_MIN, skipped, end), end};
}

/* Leaves the pipeline only these tiles, unless the pass is a wide one. */
static void narrow(kg_emitter *e, kg_live_keys *k, kg_pipeline *p, tiles live) {
  kg_tir *b = e->b;
  kg_ref wide = kg_tir_get(b, k->wide), all = kg_emit_index(e, k->all);
  kg_ref zero = kg_tir_int(b, kg_tir_type_of(b, all).dtype, 0);
  kg_ref first = kg_tir_ternary(b, KG_TIR_SELECT, wide, zero, live.first);
  kg_ref end = kg_tir_ternary(b, KG_TIR_SELECT, wide, all, live.end);
  kg_expr bound = kg_offset(e->exprs, k->all, 1);
  p->first = kg_add(e->exprs, p->first, kg_bind(e, first, bound));
  k->taken = p->chunks = kg_bind(e, kg_tir_binary(b, KG_TIR_SUB, end, first), bound);
}

/* A mask may also be added to the scores, or be among them when they are loaded. */
static bool may_be_masked(const kg_contraction *c) {
  const kg_term *score = kg_resolved(c->score);
  while (kg_is_op(score, KG_OP_CONVERT) ||
         ((kg_is_op(score, KG_OP_MUL) || kg_is_op(score, KG_OP_DIV)) && !score->args[1]->uses))
    score = kg_resolved(score->args[0]);
  return score->kind != KG_TERM_STATE || c->products[0].left;
}

kg_live_keys kg_open_live_keys(kg_emitter *e, kg_pipeline *p, kg_block block) {
  kg_tir *b = e->b;
  kg_live_keys k = {kg_find_mask(e->nest->contraction->score), p->chunks, .first = p->first};
  if (!may_be_masked(e->nest->contraction))
    return k;
  tiles live = k.mask.count ? find_live_tiles(e, &k, p->batch, block) : (tiles){0};
  k.wanted = kg_tir_variable(b, kg_tir_bits(b, KGEN_I1, 1));
  k.wide = kg_tir_variable(b, kg_tir_bits(b, KGEN_I1, 0));
  k.is_second_pass = kg_emit_condition(e, kg_open_loop(e, kg_number(e, 2)));
  kg_tir_if(b, kg_tir_get(b, k.wanted), 0);
  if (k.mask.count)
    narrow(e, &k, p, live);
  return k;
}

kg_ref kg_is_clear(kg_emitter *e, const kg_live_keys *k, const kg_pipeline *p) {
  if (!k->clear)
    return 0;
  kg_expr clear = kg_bind(e, k->clear, kg_offset(e->exprs, k->all, 1));
  return kg_emit_condition(e, kg_less(e->exprs, kg_sub(e->exprs, p->chunk, k->first), clear));
}

/* An i1: whether a row had no live key, and so needs tiles that were skipped. */
static kg_ref lacks_tiles(kg_emitter *e, const kg_live_keys *k, const kg_softmax *softmax) {
  if (!k->mask.count || isinf(k->mask.floor))
    return kg_tir_bits(e->b, KGEN_I1, 0);
  return kg_tir_binary(e->b, KG_TIR_AND, kg_emit_condition(e, kg_less(e->exprs, k->taken, k->all)),
                       kg_any_in_block(e, kg_has_row_below(softmax, k->mask.floor)));
}

void kg_close_live_keys(kg_emitter *e, const kg_live_keys *k, const kg_softmax *softmax,
                        const kg_ref *sums, int count) {
  kg_tir *b = e->b;
  if (!k->wanted)
    return;
  kg_ref total = sums[0];
  for (int i = 1; i < count; i++)
    total = kg_tir_binary(b, KG_TIR_ADD, total, sums[i]);
  e->thread = kg_fresh_thread(e);
  kg_ref spoilt = kg_any_in_block(e, kg_tir_binary(b, KG_TIR_NE, total, total));
  kg_ref wide = lacks_tiles(e, k, softmax);
  kg_tir_set(b, k->wide, wide);
  kg_tir_set(b, k->wanted, kg_tir_binary(b, KG_TIR_OR, spoilt, wide));
  kg_tir_close(b);
  kg_tir_close(b);
  e->thread = kg_fresh_thread(e);
}

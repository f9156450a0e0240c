/* Merging states across the lanes of a vector, the threads of a warp and the warps of a block. */
#include "codegen/lower/accumulator.h"
#include "codegen/lower/walk.h"

#include "ir/expr_form.h"

enum { MOST_LANES = 64, LARGEST_PRIVATE = 256 /* Bytes of shared memory not worth reusing. */ };

static const kg_ref *half_of(kg_emitter *e, const kg_term *fold, const kg_ref *state, int from,
                             int lanes) {
  kg_ref *half = kg_new_state(e, fold);
  uint8_t picks[MOST_LANES];
  for (int lane = 0; lane < lanes; lane++)
    picks[lane] = (uint8_t)(from + lane);
  for (int i = 0; i < kg_state_count(fold); i++)
    half[i] = lanes == 1 ? kg_tir_extract(e->b, state[i], from)
                         : kg_tir_permute(e->b, state[i], state[i], picks, lanes);
  return half;
}

const kg_ref *kg_merge_lanes(kg_emitter *e, const kg_term *fold, const kg_ref *state) {
  for (int lanes = kg_tir_type_of(e->b, state[0]).lanes / 2; lanes; lanes /= 2) {
    const kg_ref *low = half_of(e, fold, state, 0, lanes);
    state = kg_fold_merge(e, fold, low, half_of(e, fold, state, lanes, lanes));
  }
  return state;
}

static kg_expr thread_digit(kg_emitter *e, int unit, int count) {
  return kg_mod(e->exprs, kg_div(e->exprs, e->thread, kg_number(e, unit)), kg_number(e, count));
}

static kg_ref shuffled(kg_emitter *e, kg_ref value, int bit) {
  kg_tir_type type = kg_tir_type_of(e->b, value);
  if (type.lanes == 1)
    return kg_tir_shuffle_xor(e->b, value, bit);
  for (int lane = 0; lane < type.lanes; lane++)
    value = kg_tir_insert(e->b, value,
                          kg_tir_shuffle_xor(e->b, kg_tir_extract(e->b, value, lane), bit), lane);
  return value;
}

static kg_ref butterfly(kg_emitter *e, kg_tir_op op, kg_ref value, int from, int below) {
  for (int bit = from; bit < below; bit *= 2)
    value = kg_tir_binary(e->b, op, value, shuffled(e, value, bit));
  return value;
}

/* A butterfly over the thread bits in [from, below). Maxima go first, so that sums are rescaled
 * only once. */
static const kg_ref *merge_in_warp(kg_emitter *e, const kg_term *fold, const kg_ref *state,
                                   int from, int below) {
  if (fold->fold == KG_FOLD_RESCALE && from < below) {
    kg_ref *merged = kg_new_state(e, fold);
    merged[0] = butterfly(e, KG_TIR_MAX, state[0], from, below);
    merged[1] = butterfly(e, KG_TIR_ADD, kg_rescaled_sum(e, state, merged[0]), from, below);
    return merged;
  }
  for (int bit = from; bit < below; bit *= 2) {
    kg_ref *first = kg_new_state(e, fold), *second = kg_new_state(e, fold);
    /* Only Chan's formula rounds differently with its sides swapped. */
    kg_expr swaps = fold->fold == KG_FOLD_MOMENTS ? thread_digit(e, bit, 2) : kg_number(e, 0);
    for (int i = 0; i < kg_state_count(fold); i++) {
      kg_ref other = shuffled(e, state[i], bit);
      first[i] = kg_tir_ternary(e->b, KG_TIR_SELECT, kg_emit_condition(e, swaps), other, state[i]);
      second[i] = kg_tir_ternary(e->b, KG_TIR_SELECT, kg_emit_condition(e, swaps), state[i], other);
    }
    state = kg_fold_merge(e, fold, first, second);
  }
  return state;
}

/* Memory for one component of `slots` states. Sets `*reused` if it has served before. */
static kg_cell exchange_cell(kg_emitter *e, kgen_dtype dtype, int component, int64_t count,
                             bool *reused) {
  if (count * kg_dtype_bytes(dtype) <= LARGEST_PRIVATE)
    return kg_shared_cell(e, dtype, count, NULL);
  int64_t key[] = {dtype, component, count};
  kg_map_value *known = kg_map_slot(&e->module->exchanges, key, sizeof key);
  *reused |= known->number != 0;
  if (!known->number)
    known->number = kg_shared_cell(e, dtype, count, NULL).memory + 1;
  return (kg_cell){(int)known->number - 1, dtype};
}

static kg_expr slot_index(kg_emitter *e, const kg_point *point, kg_expr slot) {
  return kg_add(e->exprs, kg_scale(e->exprs, slot, point->lanes), kg_lane(e, point->lanes));
}

static kg_item read_slot(kg_emitter *e, kg_point *point, const kg_term *fold, kg_cell *cells,
                         kg_expr slot) {
  kg_ref *state = kg_new_state(e, fold);
  for (int i = 0; i < kg_state_count(fold); i++) {
    cells[i].index = slot_index(e, point, slot);
    state[i] = kg_read(e, point, cells[i], kg_number(e, 1));
  }
  return (kg_item){state, kg_tir_bits(e->b, KGEN_I1, 1)};
}

const kg_ref *kg_merge_threads(kg_emitter *e, const kg_term *fold, const kg_ref *state, int stride,
                               int count, bool repeated) {
  kg_exprs *exprs = e->exprs;
  int warp = e->module->target->warp, threads = kg_nest_threads(e->nest), end = stride * count;
  state = merge_in_warp(e, fold, state, stride, (int)kg_least(end, warp));
  if (count == 1 || end <= warp)
    return state;

  /* Each warp now has `distinct` states, and `groups` warps, `apart` slots apart, must merge
   * theirs. */
  int distinct = (int)kg_least(stride, warp), unit = (int)kg_greatest(stride, warp);
  int groups = end / unit, apart = unit / warp * distinct,
      lanes = kg_tir_type_of(e->b, state[0]).lanes;
  kg_point *point = kg_enter(e, e->root, KG_NEW(e->arena, kg_span, 1),
                             kg_step_at(e, kg_number(e, 0), lanes, NULL));
  kg_expr slot = kg_add(exprs, kg_scale(exprs, thread_digit(e, warp, threads), distinct),
                        thread_digit(e, 1, distinct));
  kg_cell *cells = KG_NEW(e->arena, kg_cell, kg_state_count(fold));
  for (int i = 0; i < kg_state_count(fold); i++) {
    cells[i] = exchange_cell(e, kg_state_dtype(fold, i), i,
                             (int64_t)threads / warp * distinct * lanes, &repeated);
    cells[i].index = slot_index(e, point, slot);
  }
  if (repeated)
    kg_tir_synchronise(e->b, KG_TIR_BARRIER);
  for (int i = 0; i < kg_state_count(fold); i++)
    kg_write(e, point, cells[i], kg_less(exprs, thread_digit(e, 1, warp), kg_number(e, distinct)),
             state[i]);
  kg_tir_synchronise(e->b, KG_TIR_BARRIER);

  kg_expr first = kg_sub(exprs, slot, kg_scale(exprs, thread_digit(e, unit, groups), apart));
  if ((groups > 4 || fold->fold == KG_FOLD_RESCALE) && distinct * groups <= warp) {
    kg_expr mine = kg_add(exprs, first, kg_scale(exprs, thread_digit(e, distinct, groups), apart));
    return merge_in_warp(e, fold, read_slot(e, point, fold, cells, mine).values, distinct,
                         distinct * groups);
  }
  const kg_accumulator *sum =
      kg_accumulator_from(e, fold, read_slot(e, point, fold, cells, first).values, NULL);
  for (kg_walk w = {{kg_number(e, 1), kg_number(e, groups - 1)}, 1, groups <= 8 ? 8 : 1};
       kg_walk_next(e, &w);)
    for (int i = 0; i < w.count; i++) {
      kg_item item = read_slot(e, point, fold, cells,
                               kg_add(exprs, first, kg_scale(exprs, w.steps[i].position, apart)));
      kg_accumulate(e, sum, kg_fold_states(e, fold, kg_running_state(e, sum), &item, 1));
    }
  return kg_accumulated(e, sum);
}

/* Takes the values that are not finite out of a tile, a key at a time. This is rare, so it is
 * written to take few registers and little code. */
#include "codegen/lower/gpu/wild_values.h"

#include "codegen/lower/gpu/live_keys.h"
#include "codegen/maths/maths.h"

static kg_ref load_value(kg_emitter *e, kg_tir_access access) {
  return kg_convert_lanes(e, e->nest->contraction->dtype, kg_tir_load(e->b, access));
}

static kg_ref is_finite(kg_emitter *e, kg_ref value) {
  return kg_emit_op(e->b, KG_OP_IS_FINITE, KGEN_I1, &value);
}

/* Opens a loop over this thread's share of the sheet. */
static kg_tir_access open_elements(kg_emitter *e, const kg_sheet *values) {
  kg_expr turn = kg_open_loop(e, kg_number(e, kg_count_turns(e, values, 1)));
  return kg_take_turn(e, values, turn, 1).access;
}

static kg_ref has_wild_value(kg_emitter *e, const kg_sheet *values) {
  kg_tir *b = e->b;
  kg_ref truth = kg_tir_bits(b, KGEN_I1, 1), tame = kg_tir_variable(b, truth);
  kg_ref finite = is_finite(e, load_value(e, open_elements(e, values)));
  kg_tir_set(b, tame, kg_tir_binary(b, KG_TIR_AND, kg_tir_get(b, tame), finite));
  kg_tir_close(b);
  return kg_any_in_block(e, kg_tir_binary(b, KG_TIR_XOR, kg_tir_get(b, tame), truth));
}

/* One key's values in the columns of a fragment's registers. */
static kg_ref read_columns(kg_emitter *e, const kg_sheet *values, kg_expr offset,
                           const kg_spot *registers, int count) {
  kg_ref *lanes = KG_NEW(e->arena, kg_ref, count);
  for (int i = 0; i < count; i++) {
    kg_spot spot = {0};
    spot.at[KG_OUTER] = registers[i].at[1];
    lanes[i] = load_value(e, kg_reach_sheet(e, values, offset, kg_spot_offset(values, spot), 1));
  }
  return kg_join_words(e, lanes, count);
}

/* Each fragment has a branch of its own, or all their values would be in registers at once. */
static void add_wild_values(const kg_softmax *softmax, const kg_ref *scores, const kg_sheet *values,
                            const kg_tiling *tiling, const kg_ref *sums) {
  kg_emitter *e = softmax->e;
  kg_tir *b = e->b;
  kg_layout layout = kg_sums_layout(e, tiling);
  kg_spot threads[KG_MAX_THREAD_BITS] = {0};
  for (int bit = 0; bit < KG_MAX_THREAD_BITS; bit++)
    threads[bit].at[KG_OUTER] = layout.threads[bit].at[1];
  kg_expr key = kg_open_loop(e, kg_number(e, values->extents[KG_DEPTH]));
  kg_expr mine =
      kg_add(e->exprs, kg_thread_offset(e, values, threads), kg_depth_offset(e, values, key));
  const kg_ref *weights = kg_weights_of_key(softmax, scores, key, &layout);
  for (int i = 0; i < layout.count; i += layout.elements, sums++) {
    kg_ref value = read_columns(e, values, mine, layout.registers + i, layout.elements);
    kg_ref wild = kg_tir_binary(b, KG_TIR_XOR, is_finite(e, value), kg_tir_bits(b, KGEN_I1, 1));
    kg_tir_if(b, kg_tir_unary(b, KG_TIR_ANY, wild), KG_TIR_UNLIKELY);
    kg_ref weight = kg_join_words(e, weights + i, layout.elements), before = kg_tir_get(b, *sums);
    kg_ref after =
        kg_tir_ternary(b, KG_TIR_FMA, weight, kg_zero_beside_zero(e, value, weight), before);
    kg_tir_set(b, *sums, kg_tir_ternary(b, KG_TIR_SELECT, wild, after, before));
    kg_tir_close(b);
  }
  kg_tir_close(b);
}

static void clear_wild_values(kg_emitter *e, const kg_sheet *values) {
  kg_tir *b = e->b;
  kg_tir_access access = open_elements(e, values);
  kg_ref stored = kg_tir_load(b, access);
  kg_ref finite = is_finite(e, kg_convert_lanes(e, e->nest->contraction->dtype, stored));
  kg_tir_store(b, access,
               kg_tir_ternary(b, KG_TIR_SELECT, finite, stored, kg_tir_bits(b, values->dtype, 0)));
  kg_tir_close(b);
}

void kg_tame_values(const kg_softmax *softmax, const kg_ref *scores, const kg_sheet *values,
                    const kg_tiling *tiling, const kg_ref *sums) {
  kg_emitter *e = softmax->e;
  kg_expr thread = e->thread;
  e->thread = kg_fresh_thread(e);
  kg_tir_if(e->b, has_wild_value(e, values), KG_TIR_UNLIKELY);
  add_wild_values(softmax, scores, values, tiling, sums);
  kg_tir_synchronise(e->b, KG_TIR_BARRIER);
  clear_wild_values(e, values);
  kg_tir_synchronise(e->b, KG_TIR_BARRIER);
  kg_tir_close(e->b);
  e->thread = thread;
}

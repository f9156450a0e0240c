/* Scores, maxima, weights and totals, for any layout of the scores. */
#include "codegen/lower/gpu/softmax.h"

#include "codegen/lower/mask.h"
#include "codegen/maths/maths.h"

#include <math.h>

enum { MOST_LANES = 4 };

static kg_ref constant(const kg_softmax *s, double value) {
  return kg_tir_float(s->e->b, s->e->nest->contraction->dtype, value);
}

static kg_ref apply(const kg_softmax *s, kg_tir_op op, kg_ref x, kg_ref y) {
  return kg_tir_binary(s->e->b, op, x, y);
}

static kg_ref pick(const kg_softmax *s, kg_ref condition, kg_ref x, kg_ref y) {
  return kg_tir_ternary(s->e->b, KG_TIR_SELECT, condition, x, y);
}

static int row_of(const kg_softmax *s, const kg_layout *layout, int which) {
  int row = 0;
  while (row < s->count && s->rows[row] != layout->registers[which].at[0])
    row++;
  return row;
}

kg_softmax kg_new_softmax(kg_emitter *e, kg_point *batch, kg_expr first_row, kg_layout layout) {
  const kg_nest *nest = e->nest;
  kg_softmax s = {e, layout};
  first_row = kg_add(e->exprs, first_row, kg_thread_coordinate(e, &layout, 0));
  for (int i = 0; i < layout.count; i++) {
    if (row_of(&s, &layout, i) < s.count)
      continue;
    KG_ASSERT(s.count < KG_MAX_THREAD_ROWS);
    s.rows[s.count] = layout.registers[i].at[0];
    s.points[s.count] =
        kg_enter(e, batch, &nest->rows,
                 kg_step_in(e, &nest->rows, kg_offset(e->exprs, first_row, s.rows[s.count]), 1,
                            (int)nest->schedule.rows));
    kg_hoist(e, s.points[s.count], nest->contraction->score,
             kg_span_uses(&nest->minor) | kg_span_uses(&e->kernel->nested),
             KG_NEW(e->arena, bool, e->kernel->term_count));
    s.maxima[s.count] = kg_tir_variable(e->b, constant(&s, -INFINITY));
    s.totals[s.count++] = kg_tir_variable(e->b, constant(&s, 0));
  }
  return s;
}

void kg_restart_softmax(const kg_softmax *s) {
  for (int row = 0; row < s->count; row++)
    kg_tir_set(s->e->b, s->totals[row], constant(s, 0));
}

/* Leaves in `values` a term at each register's row and key, and `otherwise` past the last key.
 * `passed` is null, or a mask that every position is known to pass. */
static void evaluate(const kg_softmax *s, kg_term *term, kg_expr first_key, const kg_ref *products,
                     double otherwise, const kg_mask *passed, kg_ref *values) {
  kg_emitter *e = s->e;
  const kg_layout *layout = &s->layout;
  const kg_nest *nest = e->nest;
  int lanes = kg_layout_lanes(layout, 1, MOST_LANES);
  first_key = kg_add(e->exprs, first_key, kg_thread_coordinate(e, layout, 1));
  for (int i = 0; i < layout->count; i++) {
    if (layout->registers[i].at[1] % lanes)
      continue;
    kg_step step =
        kg_step_in(e, &nest->minor, kg_offset(e->exprs, first_key, layout->registers[i].at[1]),
                   lanes, (int)nest->schedule.depth);
    kg_point *point = kg_enter(e, s->points[row_of(s, layout, i)], &nest->minor, step);
    if (term == nest->contraction->score && nest->contraction->scores.fold)
      kg_define_state(e, point, nest->contraction->scores.fold,
                      (kg_ref[]){kg_gather_registers(e, layout, products, i, 1, lanes)});
    for (int j = 0; passed && j < passed->count; j++)
      if (passed->conditions[j]->uses & point->axes)
        kg_define(point, passed->conditions[j], kg_tir_bits(e->b, KGEN_I1, passed->truths[j]));
    kg_ref vector = pick(s, kg_emit_condition(e, passed ? kg_number(e, 1) : step.mask),
                         kg_value_at(e, point, term), constant(s, otherwise));
    for (int lane = 0; lane < lanes; lane++)
      values[kg_register_after(layout, i, 1, lane)] = kg_tir_extract(e->b, vector, lane);
  }
}

static kg_ref across_row(const kg_softmax *s, kg_tir_op op, kg_ref value) {
  for (int bit = 0; bit < KG_MAX_THREAD_BITS; bit++) {
    if (!s->layout.threads[bit].at[1])
      continue;
    kg_ref other = kg_tir_shuffle_xor(s->e->b, value, 1 << bit);
    value = apply(s, op, value, other);
  }
  return value;
}

/* The quickest exponentials err far less than a rounding of the weights to 16 bits. What the first
 * flushes is zero in f16 anyway, but not in bf16. */
static kg_ref exp_of_difference(const kg_softmax *s, kg_ref x, kg_ref y, kg_slack slack) {
  kgen_dtype weights = s->e->nest->schedule.weights;
  if (kg_is_half(weights))
    slack = weights == KGEN_F16 ? KG_SLACK_SUMMED : KG_SLACK_COARSE;
  return kg_emit_slack_exp(s->e->b, slack, apply(s, KG_TIR_SUB, x, y));
}

/* Scores are taken from the row's maximum, or from zero while that is -inf. */
static kg_ref shift_for(const kg_softmax *s, kg_ref most) {
  return pick(s, apply(s, KG_TIR_EQ, most, constant(s, -INFINITY)), constant(s, 0), most);
}

/* A NaN reaches the sums through its own weight, so the maximum passes over it. */
static void weigh_row(kg_softmax *s, int row, kg_ref *values) {
  kg_tir *b = s->e->b;
  kg_ref before = kg_tir_get(b, s->maxima[row]), most = before;
  for (int i = 0; i < s->layout.count; i++)
    if (row_of(s, &s->layout, i) == row)
      most = apply(s, KG_TIR_MAX_NUMBER, most, values[i]);
  most = across_row(s, KG_TIR_MAX_NUMBER, most);
  kg_ref shift = shift_for(s, most);
  s->rescalings[row] = exp_of_difference(s, before, shift, KG_SLACK_NONE);
  kg_ref total = apply(s, KG_TIR_MUL, kg_tir_get(b, s->totals[row]), s->rescalings[row]);
  for (int i = 0; i < s->layout.count; i++)
    if (row_of(s, &s->layout, i) == row) {
      values[i] = exp_of_difference(s, values[i], shift, KG_SLACK_NORMALISED);
      total = apply(s, KG_TIR_ADD, total, values[i]);
    }
  kg_tir_set(b, s->maxima[row], most);
  kg_tir_set(b, s->totals[row], total);
}

/* The points keep what is defined at them, so the branch that assumes a mask comes last. */
static void score_either_way(const kg_softmax *s, kg_expr first_key, kg_ref is_clear,
                             kg_ref *values) {
  kg_tir *b = s->e->b;
  kg_term *score = s->e->nest->contraction->score;
  kg_mask mask = kg_find_mask(score);
  int count = s->layout.count;
  kg_ref *variables = KG_NEW(s->e->arena, kg_ref, count),
         *scores = KG_NEW(s->e->arena, kg_ref, count);
  for (int i = 0; i < count; i++)
    variables[i] = kg_tir_variable(b, constant(s, 0));
  kg_tir_if(b, apply(s, KG_TIR_XOR, is_clear, kg_tir_bits(b, KGEN_I1, 1)), KG_TIR_UNLIKELY);
  for (int clear = 0; clear < 2; clear++) {
    evaluate(s, score, first_key, values, -INFINITY, clear ? &mask : NULL, scores);
    for (int i = 0; i < count; i++)
      kg_tir_set(b, variables[i], scores[i]);
    (clear ? kg_tir_close : kg_tir_else)(b);
  }
  for (int i = 0; i < count; i++)
    values[i] = kg_tir_get(b, variables[i]);
}

void kg_score_keys(kg_softmax *s, kg_expr first_key, kg_ref is_clear, kg_ref *values) {
  const kg_contraction *c = s->e->nest->contraction;
  s->first_key = first_key;
  if (is_clear && !c->products[0].left)
    score_either_way(s, first_key, is_clear, values);
  else
    evaluate(s, c->score, first_key, values, -INFINITY, NULL, values);
}

void kg_weigh_keys(kg_softmax *s, kg_ref *values) {
  const kg_contraction *c = s->e->nest->contraction;
  for (int row = 0; row < s->count; row++)
    weigh_row(s, row, values);
  if (!c->products[0].left)
    return;
  kg_ref *factors = KG_NEW(s->e->arena, kg_ref, s->layout.count);
  evaluate(s, c->products[0].left, s->first_key, values, 0, NULL, factors);
  for (int i = 0; i < s->layout.count; i++)
    values[i] = apply(s, KG_TIR_MUL, values[i], factors[i]);
}

static kg_ref weight_of_key(const kg_softmax *s, const kg_ref *scores, int row, kg_expr key) {
  kg_emitter *e = s->e;
  kg_ref own = kg_emit_index(e, kg_sub(e->exprs, key, kg_thread_coordinate(e, &s->layout, 1)));
  kg_ref score = constant(s, -INFINITY);
  for (int i = 0; i < s->layout.count; i++) {
    kg_ref place = kg_tir_int(e->b, KGEN_I32, s->layout.registers[i].at[1]);
    if (row_of(s, &s->layout, i) == row)
      score = pick(s, apply(s, KG_TIR_EQ, own, place), scores[i], score);
  }
  kg_ref weight =
      exp_of_difference(s, across_row(s, KG_TIR_MAX, score),
                        shift_for(s, kg_tir_get(e->b, s->maxima[row])), KG_SLACK_NORMALISED);
  kg_term *factor = e->nest->contraction->products[0].left;
  if (!factor)
    return weight;
  kg_step step = kg_step_in(e, &e->nest->minor, kg_add(e->exprs, s->first_key, key), 1,
                            (int)e->nest->schedule.depth);
  return apply(s, KG_TIR_MUL, weight,
               kg_value_at(e, kg_enter(e, s->points[row], &e->nest->minor, step), factor));
}

kg_ref *kg_weights_of_key(const kg_softmax *s, const kg_ref *scores, kg_expr key,
                          const kg_layout *layout) {
  kg_ref by_row[KG_MAX_THREAD_ROWS] = {0}, *spread = KG_NEW(s->e->arena, kg_ref, layout->count);
  for (int row = 0; row < s->count; row++)
    by_row[row] = weight_of_key(s, scores, row, key);
  for (int i = 0; i < layout->count; i++)
    spread[i] = by_row[row_of(s, layout, i)];
  return spread;
}

void kg_rescale(const kg_softmax *s, const kg_layout *layout, kg_ref *sums) {
  for (int i = 0; i < layout->count; i++)
    sums[i] = apply(s, KG_TIR_MUL, sums[i], s->rescalings[row_of(s, layout, i)]);
}

void kg_end_softmax(const kg_softmax *s, const kg_layout *layout, const kg_ref *sums,
                    kg_ending *ending) {
  kg_emitter *e = s->e;
  const kg_contraction *c = e->nest->contraction;
  kg_ref *maxima = KG_NEW(e->arena, kg_ref, layout->count);
  kg_ref *totals = KG_NEW(e->arena, kg_ref, layout->count);
  for (int i = 0; i < layout->count; i++) {
    if (layout->registers[i].at[1])
      continue;
    int row = row_of(s, layout, i);
    totals[i] = across_row(s, KG_TIR_ADD, kg_tir_get(e->b, s->totals[row]));
    maxima[i] = pick(s, apply(s, KG_TIR_EQ, totals[i], totals[i]), kg_tir_get(e->b, s->maxima[row]),
                     totals[i]);
  }
  ending->results[0] = (kg_result){c->products[0].fold, 0, maxima, true};
  ending->results[1] = (kg_result){c->products[0].fold, 1, sums};
  ending->results[2] = (kg_result){c->total, 0, maxima, true};
  ending->results[3] = (kg_result){c->total, 1, totals, true};
  ending->count = c->total ? 4 : 2;
}

kg_ref kg_has_row_below(const kg_softmax *s, double floor) {
  kg_ref any = kg_tir_bits(s->e->b, KGEN_I1, 0);
  for (int row = 0; row < s->count; row++) {
    kg_ref below = apply(s, KG_TIR_LT, kg_tir_get(s->e->b, s->maxima[row]), constant(s, floor));
    any = apply(s, KG_TIR_OR, any,
                apply(s, KG_TIR_AND, below, kg_emit_condition(s->e, s->points[row]->mask)));
  }
  return any;
}

/* States that are carried around loops. */
#include "codegen/lower/accumulator.h"

#include <math.h>

enum { LONGEST_CHAIN = 128, COMPENSATED_RUN = 32, SHORTEST_RUN = 64, LONGEST_RUN = 4096 };

static bool is_float_sum(const kg_term *fold) {
  return fold->fold == KG_FOLD_PLAIN && fold->op == KG_OP_ADD && kg_is_float(fold->dtype);
}

/* Without compensation it is within a factor of two of the steps' root, whatever the sizes are at a
 * launch. */
kg_expr kg_run_length(kg_emitter *e, const kg_term *fold, kg_expr steps) {
  bool sums = fold->fold == KG_FOLD_RESCALE || fold->fold == KG_FOLD_MOMENTS || is_float_sum(fold);
  if (!sums || steps->high <= LONGEST_CHAIN)
    return NULL;
  if (is_float_sum(fold))
    return kg_number(e, COMPENSATED_RUN);
  kg_expr length = kg_number(e, SHORTEST_RUN);
  for (int64_t run = SHORTEST_RUN; run < LONGEST_RUN; run *= 4) {
    kg_expr too_short = kg_less(e->exprs, kg_number(e, 4 * run * run), steps);
    length = kg_add(e->exprs, length, kg_scale(e->exprs, too_short, 3 * run));
  }
  return length;
}

const kg_ref *kg_next_run(kg_emitter *e, const kg_term *fold, const kg_ref *before,
                          const kg_ref *run, const kg_ref *after, const kg_ref *start) {
  if (!is_float_sum(fold))
    return start;
  kg_tir *b = e->b;
  kg_ref lost =
      kg_tir_binary(b, KG_TIR_SUB, run[0], kg_tir_binary(b, KG_TIR_SUB, after[0], before[0]));
  /* A zero would change the sign of a sum of zeros, and an overflow has no error to carry. */
  kg_ref size = kg_tir_unary(b, KG_TIR_ABS, lost);
  kg_ref carries = kg_tir_binary(
      b, KG_TIR_AND, kg_tir_binary(b, KG_TIR_LT, kg_tir_float(b, fold->dtype, 0), size),
      kg_tir_binary(b, KG_TIR_LT, size, kg_tir_float(b, fold->dtype, INFINITY)));
  kg_ref *next = kg_new_state(e, fold);
  next[0] = kg_tir_ternary(b, KG_TIR_SELECT, carries, lost, start[0]);
  return next;
}

static const kg_ref *hold(kg_emitter *e, const kg_term *fold, const kg_ref *state) {
  kg_ref *variables = kg_new_state(e, fold);
  for (int i = 0; i < kg_state_count(fold); i++)
    variables[i] = kg_tir_variable(e->b, state[i]);
  return variables;
}

static const kg_ref *get(kg_emitter *e, const kg_term *fold, const kg_ref *variables) {
  kg_ref *state = kg_new_state(e, fold);
  for (int i = 0; i < kg_state_count(fold); i++)
    state[i] = kg_tir_get(e->b, variables[i]);
  return state;
}

static void set(kg_emitter *e, const kg_term *fold, const kg_ref *variables, const kg_ref *state) {
  for (int i = 0; i < kg_state_count(fold); i++)
    kg_tir_set(e->b, variables[i],
               kg_tir_splat(e->b, state[i], kg_tir_type_of(e->b, variables[i]).lanes));
}

kg_accumulator *kg_accumulator_from(kg_emitter *e, const kg_term *fold, const kg_ref *start,
                                    kg_expr steps) {
  kg_accumulator a = {fold, start, hold(e, fold, start)};
  kg_expr run = steps ? kg_run_length(e, fold, steps) : NULL;
  if (run) {
    a.last_in_run = kg_tir_convert(e->b, KGEN_I32, kg_emit_index(e, kg_offset(e->exprs, run, -1)));
    a.total = hold(e, fold, start);
    a.counter = kg_tir_variable(e->b, kg_tir_int(e->b, KGEN_I32, 0));
  }
  return KG_COPY(e->arena, kg_accumulator, &a, 1);
}

const kg_ref *kg_running_state(kg_emitter *e, const kg_accumulator *a) {
  return get(e, a->fold, a->running);
}

void kg_accumulate(kg_emitter *e, const kg_accumulator *a, const kg_ref *state) {
  kg_tir *b = e->b;
  set(e, a->fold, a->running, state);
  if (!a->total)
    return;
  kg_ref count =
      kg_tir_binary(b, KG_TIR_ADD, kg_tir_get(b, a->counter), kg_tir_int(b, KGEN_I32, 1));
  kg_tir_set(b, a->counter, count);
  kg_ref rest = kg_tir_binary(b, KG_TIR_AND, count, a->last_in_run);
  kg_tir_if(b, kg_tir_binary(b, KG_TIR_EQ, rest, kg_tir_int(b, KGEN_I32, 0)), KG_TIR_UNLIKELY);
  const kg_ref *before = get(e, a->fold, a->total), *run = kg_running_state(e, a);
  const kg_ref *after = kg_fold_merge(e, a->fold, before, run);
  set(e, a->fold, a->total, after);
  set(e, a->fold, a->running, kg_next_run(e, a->fold, before, run, after, a->start));
  kg_tir_close(b);
}

const kg_ref *kg_accumulated(kg_emitter *e, const kg_accumulator *a) {
  const kg_ref *running = kg_running_state(e, a);
  return a->total ? kg_fold_merge(e, a->fold, get(e, a->fold, a->total), running) : running;
}

/* A kernel's accesses, folds and passes, and which of its axes are contiguous in memory. */
#include "codegen/schedule/survey.h"

#include "ir/expr_form.h"

#include <math.h>

enum { TYPICAL_SIZE = 2048, SCATTERED = 1 << 20, SHORTEST_RUN = 5 };

double kg_typical(kg_expr e) {
  if (kg_is_const(e))
    return (double)e->value;
  if (e->kind == KG_EXPR_VAR)
    return e->uses ? 0 : fmax(fmax((double)e->low, 1), fmin(TYPICAL_SIZE, (double)e->high));
  double result = e->kind == KG_EXPR_SUM ? (double)e->value : kg_typical(e->args[0]);
  for (int i = e->kind != KG_EXPR_SUM; i < e->count; i++) {
    double next = kg_typical(e->args[i]);
    switch (e->kind) {
    case KG_EXPR_SUM: result += (double)e->coefficients[i] * next; break;
    case KG_EXPR_PRODUCT: result *= next; break;
    case KG_EXPR_DIV: result = floor(result / fmax(next, 1)); break;
    case KG_EXPR_MOD: result = fmod(result, fmax(next, 1)); break;
    case KG_EXPR_MIN: result = fmin(result, next); break;
    default: result = fmax(result, next); break;
    }
  }
  /* n - 5000 is a size too, so n is larger than was guessed. */
  return fmax(fabs(result), 1);
}

double kg_stride(kg_expr index, kg_expr axis) {
  if (!axis || !(index->uses & axis->uses))
    return 0;
  double stride = index->kind == KG_EXPR_PRODUCT;
  switch (index->kind) {
  case KG_EXPR_VAR: return index == axis ? 1 : SCATTERED;
  case KG_EXPR_SUM:
    for (int i = 0; i < index->count; i++)
      stride += (double)index->coefficients[i] * kg_stride(index->args[i], axis);
    return stride;
  case KG_EXPR_PRODUCT:
    for (int i = 0; i < index->count; i++)
      stride *= index->args[i]->uses & axis->uses ? kg_stride(index->args[i], axis)
                                                  : kg_typical(index->args[i]);
    return stride;
  case KG_EXPR_DIV:
    return trunc(kg_stride(index->args[0], axis) / fmax(kg_typical(index->args[1]), 1));
  case KG_EXPR_MOD:
    return fmod(kg_stride(index->args[0], axis), fmax(kg_typical(index->args[1]), 1));
  case KG_EXPR_NONNEGATIVE: return 0;
  default: return kg_stride(index->args[!(index->args[0]->uses & axis->uses)], axis);
  }
}

const int *kg_term_levels(const kg_kernel *kernel, kg_terms terms) {
  int *levels = KG_NEW(kernel->arena, int, kernel->term_count);
  for (int t = 0; t < terms.count; t++) {
    const kg_term *term = terms.items[t];
    int64_t level = 0;
    for (int i = 0; i < term->count; i++) {
      level = kg_greatest(level, levels[kg_resolved(term->args[i])->id]);
      if (term->combiner)
        level = kg_greatest(level, levels[kg_resolved(term->combiner->initial[i])->id]);
    }
    levels[term->id] = (int)level + (term->kind == KG_TERM_STATE && !term->args[0]->nested);
  }
  return levels;
}

kg_expr kg_find_axis(const kg_kernel *kernel, int tag) {
  const kg_span *spans[] = {&kernel->outer, &kernel->inner, &kernel->nested};
  for (size_t s = 0; s < KG_COUNT(spans); s++)
    for (int i = 0; i < spans[s]->count; i++)
      if (spans[s]->axes[i]->value == tag)
        return spans[s]->axes[i];
  return NULL;
}

static void add_access(kg_survey *s, kg_value buffer, const kg_term *load, kg_expr index) {
  kg_kernel *kernel = s->kernel;
  kg_type type = kg_node_of(kernel->function, buffer)->type;
  double touched = 1, held = 1;
  for (int tag = 0; tag < KGEN_MAX_RANK; tag++)
    if (index->uses >> tag & 1)
      touched *= kg_typical(kg_find_axis(kernel, tag)->extent);
  for (int i = 0; i < type.rank; i++)
    held *= kg_typical(type.dims[i]);
  int bytes = kg_dtype_bytes(type.dtype);
  KG_PUSH(kernel->arena, s->accesses,
          (kg_access){buffer, load, index, bytes, fmin(touched, held) * bytes});
}

void kg_survey_kernel(kg_survey *s) {
  kg_kernel *kernel = s->kernel;
  kg_expr inner = kg_span_extent(kernel->exprs, &kernel->inner);
  *s = (kg_survey){kernel,
                   s->target,
                   s->strict,
                   s->random,
                   s->steering,
                   .terms = kg_live_terms(kernel),
                   .outer = kg_typical(kg_span_extent(kernel->exprs, &kernel->outer)),
                   .inner = kg_typical(inner),
                   .longest = kg_greatest(inner->high, 1)};
  s->fixed_outer = kg_is_const(kg_span_extent(kernel->exprs, &kernel->outer));
  s->fixed_inner = kg_is_const(inner);
  s->levels = kg_term_levels(kernel, s->terms);
  int last = -1;
  for (int t = 0; t < s->terms.count; t++) {
    const kg_term *term = s->terms.items[t];
    if (term->kind == KG_TERM_LOAD)
      add_access(s, (kg_value)term->number, term, term->index);
    if (term->kind != KG_TERM_FOLD || term->nested)
      continue;
    s->state_count += kg_state_count(term);
    s->custom |= term->fold == KG_FOLD_CUSTOM;
    ++*(term->over_outer ? &s->outer_folds : &s->inner_folds);
    if (term->over_outer)
      last = (int)kg_greatest(last, s->levels[term->id]);
    else
      s->fold_passes = (int)kg_greatest(s->fold_passes, s->levels[term->id] + 1);
  }
  for (int i = 0; i < kernel->stores.count; i++) {
    const kg_store *store = &kernel->stores.items[i];
    add_access(s, store->buffer, NULL, store->index);
    if (store->reach == KG_REACH_ALL)
      last = (int)kg_greatest(last, s->levels[kg_resolved(store->value)->id]);
  }
  s->last_pass = last == s->fold_passes;
  s->ordered = s->custom || s->longest < KG_SHORTEST_UNORDERED;
}

kg_expr kg_best_lane_axis(const kg_survey *s, const kg_span *span, double *bytes) {
  kg_expr best = NULL;
  *bytes = 0;
  for (int i = 0; i < span->count; i++) {
    double contiguous = 0;
    for (int j = 0; j < s->accesses.count; j++) {
      const kg_access *access = &s->accesses.items[j];
      /* Loads can be staged or gathered far more cheaply than stores are scattered. */
      if (fabs(kg_stride(access->index, span->axes[i])) == 1)
        contiguous += access->bytes * (access->load ? 1 : 16);
    }
    if (contiguous >= *bytes) {
      *bytes = contiguous;
      best = span->axes[i];
    }
  }
  return best;
}

kg_expr kg_coefficient(kg_exprs *exprs, kg_expr e, kg_expr axis) {
  kg_expr sum = kg_const(exprs, 0);
  for (int i = 0; i < kg_sum_count(e); i++) {
    kg_expr atom = kg_sum_atom(e, i), term = kg_const(exprs, kg_sum_coefficient(e, i));
    if (!(atom->uses & axis->uses))
      continue;
    for (int j = 0; j < kg_factor_count(atom); j++) {
      kg_expr factor = kg_factor(atom, j);
      if (factor != axis && factor->uses)
        return NULL;
      term = factor == axis ? term : kg_mul(exprs, term, factor);
    }
    sum = kg_add(exprs, sum, term);
  }
  return sum;
}

bool kg_continues(kg_exprs *exprs, kg_expr index, kg_expr slow, kg_expr fast) {
  kg_expr a = kg_coefficient(exprs, index, slow), b = kg_coefficient(exprs, index, fast);
  return a && b && a == kg_mul(exprs, b, fast->extent);
}

static bool continues(const kg_survey *s, kg_expr slow, kg_expr fast) {
  for (int i = 0; i < s->accesses.count; i++) {
    const kg_access *access = &s->accesses.items[i];
    if (!kg_continues(s->kernel->exprs, access->index, slow, fast) ||
        (access->load && !kg_continues(s->kernel->exprs, access->load->guard, slow, fast)))
      return false;
  }
  return true;
}

static void move_axis(kg_span *from, int position, kg_span *to) {
  for (int i = to->count++; i > 0; i--)
    to->axes[i] = to->axes[i - 1];
  to->axes[0] = from->axes[position];
  from->count--;
  for (int i = position; i < from->count; i++)
    from->axes[i] = from->axes[i + 1];
}

kg_span kg_take_run(const kg_survey *s, kg_span *span, kg_expr axis) {
  kg_span run = {0};
  for (int i = 0; i < span->count; i++)
    if (span->axes[i] == axis)
      move_axis(span, i, &run);
  KG_ASSERT(span->count >= 0 && span->count <= (int)KG_COUNT(span->axes));
  for (int i = span->count - 1; i >= 0 && run.count; i--) {
    /* A tiny run would leave most lanes idle, so it grows even at the price of gathers. */
    bool tiny = kg_span_extent(s->kernel->exprs, &run)->high < SHORTEST_RUN;
    if (tiny || continues(s, span->axes[i], run.axes[0]))
      move_axis(span, i, &run);
  }
  return run;
}

double kg_run_extent(const kg_survey *s, const kg_span *span, int lane_axis) {
  kg_span rest = *span, run = kg_take_run(s, &rest, kg_find_axis(s->kernel, lane_axis));
  return kg_typical(kg_span_extent(s->kernel->exprs, &run));
}

int kg_power_reaching(double value, int least, int most) {
  int power = least;
  while (power < value && power < most)
    power *= 2;
  return power;
}

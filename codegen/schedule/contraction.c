/* Recognising matrix products and attention among a kernel's folds. */
#include "codegen/constant.h"
#include "codegen/schedule/survey.h"

#include <math.h>

enum { FULL_WIDTH = 16 /* Columns that fill a vector, or a matrix instruction. */ };

kg_term *kg_narrow_factor(kg_term *factor) {
  if (!kg_is_op(factor, KG_OP_CONVERT))
    return factor;
  kgen_dtype from = factor->args[0]->dtype;
  bool widens = kg_is_float(factor->dtype) ? kg_is_half(from)
                                           : kg_is_integer(from) && kg_dtype_bytes(from) == 1;
  return widens ? factor->args[0] : factor;
}

static kg_span axes_among(const kg_span *span, uint64_t uses) {
  kg_span part = {0};
  for (int i = 0; i < span->count; i++)
    if (span->axes[i]->uses & uses)
      part.axes[part.count++] = span->axes[i];
  return part;
}

static double typical_extent(const kg_survey *s, uint64_t uses) {
  kg_span span = axes_among(&s->kernel->outer, uses);
  return kg_typical(kg_span_extent(s->kernel->exprs, &span));
}

/* Puts the axes in order of falling stride in `index`, and first those that it does not use. */
static void order_by_stride(kg_span *span, kg_expr index) {
  double strides[KGEN_MAX_RANK];
  for (int i = 0; i < span->count; i++) {
    kg_expr axis = span->axes[i];
    double stride = index->uses & axis->uses ? fabs(kg_stride(index, axis)) : INFINITY;
    int at = i;
    for (; at > 0 && strides[at - 1] < stride; at--) {
      span->axes[at] = span->axes[at - 1];
      strides[at] = strides[at - 1];
    }
    span->axes[at] = axis;
    strides[at] = stride;
  }
}

/* The largest load that uses axes of both sets. */
static kg_expr main_index(const kg_survey *s, uint64_t some, uint64_t others) {
  const kg_access *best = NULL;
  for (int i = 0; i < s->accesses.count; i++) {
    const kg_access *access = &s->accesses.items[i];
    if (access->load && access->index->uses & some && access->index->uses & others &&
        (!best || access->bytes > best->bytes))
      best = access;
  }
  return best ? best->index : NULL;
}

static void lay_out(const kg_survey *s, kg_contraction *c, uint64_t rows, uint64_t columns) {
  const kg_kernel *kernel = s->kernel;
  c->batch = axes_among(&kernel->outer, ~(rows | columns));
  c->rows = axes_among(&kernel->outer, rows);
  c->columns = axes_among(&kernel->outer, columns);
  c->depth = kernel->inner;
  order_by_stride(&c->columns, kernel->stores.items[0].index);
  kg_expr left = main_index(s, rows, kg_span_uses(&kernel->inner));
  if (left && !s->ordered && !c->score)
    order_by_stride(&c->depth, left);
}

/* Whether a fold sums a product that has one factor free of `columns` and the other of `rows`. */
static bool split_product(kg_term *fold, uint64_t rows, uint64_t columns, kg_matmul *product) {
  kg_term *summand = fold->args[0];
  if (fold->fold != KG_FOLD_PLAIN || fold->op != KG_OP_ADD || fold->dtype == KGEN_I1 ||
      !kg_is_op(summand, KG_OP_MUL) || summand->uses & (KG_USES_INNER_FOLD | KG_USES_NESTED_FOLD))
    return false;
  for (int side = 0; side < 2; side++) {
    *product = (kg_matmul){fold, summand->args[side], summand->args[1 - side]};
    if (!(product->left->uses & columns) && !(product->right->uses & rows))
      return true;
  }
  return false;
}

static double filled_share(double extent) {
  return extent / (ceil(extent / FULL_WIDTH) * FULL_WIDTH);
}

/* Columns lie along the stores, unless so few would leave most of the lanes idle. */
static bool makes_better_columns(const kg_survey *s, uint64_t side, uint64_t other) {
  kg_span both = axes_among(&s->kernel->outer, side | other);
  double ratio = filled_share(typical_extent(s, side)) / filled_share(typical_extent(s, other));
  order_by_stride(&both, s->kernel->stores.items[0].index);
  return kg_last_axis(&both)->uses & side ? ratio > 0.4 : ratio >= 2.5;
}

/* A patch takes the depth in any order, so the right factor's decides. */
static void lay_out_for_cpu(const kg_survey *s, kg_contraction *c) {
  kg_kernel *kernel = s->kernel;
  uint64_t rows = kg_span_uses(&c->rows), columns = kg_span_uses(&c->columns);
  kg_span both = axes_among(&kernel->outer, rows | columns);
  order_by_stride(&both, kernel->stores.items[0].index);
  c->turned = kg_last_axis(&both)->uses & rows;
  if (c->turned)
    order_by_stride(&c->rows, kernel->stores.items[0].index);
  bool shared = !s->ordered && !kg_can_pair(s, c);
  for (int i = 1; i < c->count; i++)
    shared &= c->products[i].left == c->products[0].left;
  c->patch = shared ? kg_find_patch(kernel, c->products[0].left, &c->rows, &c->depth) : NULL;
  kg_expr right = main_index(s, columns, kg_span_uses(&kernel->inner));
  if (c->patch && right)
    order_by_stride(&c->depth, right);
}

static bool arrange_dots(const kg_survey *s, uint64_t rows, uint64_t columns, kg_contraction *c) {
  for (int i = 0; i < s->terms.count; i++) {
    kg_term *term = s->terms.items[i];
    if (term->kind != KG_TERM_FOLD)
      continue;
    if (c->count == KG_MAX_PRODUCTS || (c->count && term->dtype != c->dtype) ||
        !split_product(term, rows, columns, &c->products[c->count]))
      return false;
    c->dtype = term->dtype;
    c->count++;
  }
  lay_out(s, c, rows, columns);
  if (kg_is_cpu(s->target))
    lay_out_for_cpu(s, c);
  return true;
}

static bool find_dots(kg_survey *s, int lane_axis, kg_contraction *c) {
  int first = 0;
  while (s->terms.items[first]->kind != KG_TERM_FOLD)
    first++;
  const kg_term *summand = s->terms.items[first]->args[0];
  if (!kg_is_op(summand, KG_OP_MUL))
    return false;
  uint64_t outer = kg_span_uses(&s->kernel->outer);
  uint64_t a = summand->args[0]->uses & ~summand->args[1]->uses & outer;
  uint64_t b = summand->args[1]->uses & ~summand->args[0]->uses & outer;
  if (!a || !b)
    return false;
  if (lane_axis >= 0 || !kg_is_cpu(s->target)) {
    bool swap = lane_axis < 0 ? kg_decide(s, makes_better_columns(s, a, b)) : a >> lane_axis & 1;
    return arrange_dots(s, swap ? b : a, swap ? a : b, c);
  }
  kg_contraction swapped = {0};
  if (!arrange_dots(s, a, b, c) || !arrange_dots(s, b, a, &swapped))
    return false;
  if (kg_decide(s, kg_cpu_product_time(s, &swapped) < kg_cpu_product_time(s, c)))
    *c = swapped;
  return true;
}

/* Whether a fold is nested, or an earlier one would be repeated for each column of a later one. */
static bool needs_attention(const kg_survey *s) {
  uint64_t early = 0, late = 0;
  for (int i = 0; i < s->terms.count; i++) {
    const kg_term *term = s->terms.items[i];
    if (term->nested)
      return true;
    if (term->kind == KG_TERM_FOLD && !s->levels[term->id])
      early |= term->args[0]->uses;
    if (term->kind == KG_TERM_LOAD && term->uses & kg_span_uses(&s->kernel->inner))
      late |= term->uses;
  }
  return s->fold_passes > 1 && !s->outer_folds && !s->last_pass &&
         typical_extent(s, late & ~early) >= FULL_WIDTH / 2.0;
}

/* Sorts the factors of a weighted value into those that use `columns` and the rest. */
static void sort_factors(kg_kernel *kernel, kg_term *term, uint64_t rows, uint64_t columns,
                         kg_matmul *product) {
  if (kg_is_op(term, KG_OP_MUL) && term->uses & rows && term->uses & columns) {
    sort_factors(kernel, term->args[0], rows, columns, product);
    sort_factors(kernel, term->args[1], rows, columns, product);
    return;
  }
  kg_term **side = term->uses & columns ? &product->right : &product->left;
  *side = *side ? kg_op_term(kernel, KG_OP_MUL, *side, term, NULL) : term;
}

static bool is_one(const kg_term *term) {
  return term->kind == KG_TERM_CONSTANT && (uint64_t)term->number == kg_whole_bits(term->dtype, 1);
}

/* Finds the score, and the at most one fold of each role. */
static bool find_roles(const kg_survey *s, kg_contraction *c) {
  for (int i = 0; i < s->terms.count; i++) {
    kg_term *term = s->terms.items[i];
    if (term->kind != KG_TERM_FOLD)
      continue;
    if (!term->nested && (term->fold != KG_FOLD_RESCALE || (c->score && c->score != term->args[0])))
      return false;
    kg_term **role = term->nested            ? &c->scores.fold
                     : is_one(term->args[1]) ? &c->total
                                             : &c->products[0].fold;
    if (*role)
      return false;
    *role = term;
    c->score = term->nested ? c->score : term->args[0];
  }
  return c->products[0].fold && !(c->products[0].fold->args[1]->uses & KG_USES_NESTED_FOLD);
}

static bool find_attention(kg_survey *s, kg_schedule *schedule, kg_contraction *c) {
  kg_kernel *kernel = s->kernel;
  kg_go_online_unrounded(s, schedule);
  if (s->fold_passes != 1 || !find_roles(s, c))
    return false;
  uint64_t outer = kg_span_uses(&kernel->outer), keys = kg_span_uses(&kernel->inner);
  uint64_t rows = outer & c->score->uses, columns = outer & ~c->score->uses;
  c->dtype = c->score->dtype;
  c->count = 1;
  if (c->scores.fold) {
    if (c->scores.fold->dtype != c->dtype || !(c->scores.fold->uses & keys) ||
        !split_product(c->scores.fold, 0, keys, &c->scores))
      return false;
    rows &= ~c->scores.right->uses;
  }
  sort_factors(kernel, c->products[0].fold->args[1], rows, columns, c->products);
  if (!c->products[0].right)
    return false;
  lay_out(s, c, rows & ~c->products[0].right->uses, columns);
  kg_narrow_uses(kernel);
  return true;
}

const kg_contraction *kg_find_contraction(kg_survey *s, int lane_axis, kg_schedule *schedule) {
  kg_contraction c = {0};
  bool attends = needs_attention(s), suits = s->inner_folds && !s->outer_folds;
  for (int i = 0; i < s->kernel->stores.count; i++)
    suits &= s->kernel->stores.items[i].reach == KG_REACH_OUTER;
  if (suits && (attends ? find_attention(s, schedule, &c) : find_dots(s, lane_axis, &c))) {
    kg_expr lanes = kg_last_axis(&c.columns);
    KG_ASSERT(lanes);
    schedule->family = attends ? KG_ATTENTION : KG_DOT;
    schedule->lane_axis = (int)lanes->value;
    return KG_COPY(s->kernel->arena, kg_contraction, &c, 1);
  }
  if (attends)
    kg_raise(KGEN_ERROR_LIMIT, "a matrix product would wait for another reduction");
  return NULL;
}

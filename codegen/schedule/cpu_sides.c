/* What a CPU's product costs with one side or the other along its vectors. */
#include "codegen/schedule/survey.h"

#include <math.h>

/* Moving a vector, in multiply-adds of vectors. */
enum { COPYING = 5, TURNING = 17, PATCHING = 12, PIECING = 28, GATHERING = 60 };
enum {
  MOST_LANES = 16,
  USUAL_ROWS = 96,     /* Of a block, */
  USUAL_COLUMNS = 128, /* and its columns. */
  USUAL_SHARERS = 4    /* Threads that each stage the right factor, where it has few columns. */
};

static double extent_of(const kg_survey *s, const kg_span *span) {
  return kg_typical(kg_span_extent(s->kernel->exprs, span));
}

static bool is_one_run(const kg_survey *s, const kg_term *load, const kg_span *span) {
  bool whole = fabs(kg_stride(load->index, kg_last_axis(span))) == 1 &&
               !(load->guard->uses & kg_span_uses(span));
  for (int i = 1; i < span->count; i++)
    whole &= kg_continues(s->kernel->exprs, load->index, span->axes[i - 1], span->axes[i]);
  return whole;
}

static double moving_cost(const kg_survey *s, const kg_term *load, const kg_span *span, int lanes) {
  if (is_one_run(s, load, span))
    return COPYING;
  kg_expr last = kg_last_axis(span);
  double stride = fabs(kg_stride(load->index, last));
  return stride > 3 ? GATHERING
                    : PIECING * fmax(lanes / kg_typical(last->extent), 1) * (stride > 1 ? 1.5 : 1);
}

/* For each vector of a factor that is staged in lines along `along`. */
static double staging_cost(const kg_survey *s, kg_term *factor, const kg_span *along,
                           const kg_span *across, int lanes) {
  kg_terms terms = kg_terms_behind(s->kernel, factor);
  double cost = terms.count - 1;
  for (int i = 0; i < terms.count; i++) {
    const kg_term *term = terms.items[i];
    if (term->kind == KG_TERM_LOAD && term->uses & kg_span_uses(along) &&
        term->uses & kg_span_uses(across))
      cost += fmin(moving_cost(s, term, along, lanes),
                   moving_cost(s, term, across, lanes) + TURNING - COPYING);
  }
  return cost;
}

static bool suits_amx(const kg_survey *s, const kg_contraction *c) {
  return s->target->capabilities & KG_CAN_AMX && kg_can_pair(s, c);
}

static double left_cost(const kg_survey *s, const kg_contraction *c, int lanes) {
  kg_term *left = kg_can_pair(s, c) ? kg_narrow_factor(c->products[0].left) : c->products[0].left;
  if (c->patch)
    return (double)PATCHING * (double)kg_patch_length(c->patch, USUAL_ROWS) /
           (double)(USUAL_ROWS * c->patch->taps);
  if (left->kind == KG_TERM_LOAD && is_one_run(s, left, &c->depth))
    return suits_amx(s, c) ? COPYING / 2.0 : 0;
  return staging_cost(s, left, &c->depth, &c->rows, lanes);
}

double kg_cpu_product_time(const kg_survey *s, const kg_contraction *c) {
  int lanes = (int)fmin(s->target->vector_bytes / (double)kg_dtype_bytes(c->dtype), MOST_LANES);
  double rows = extent_of(s, &c->rows), columns = extent_of(s, &c->columns);
  double vectors = ceil(columns / lanes), tiles = ceil(columns / USUAL_COLUMNS);
  /* A lone vector takes a load for every multiply-add. */
  double multiplying = rows * fmax(vectors, 1.2) / (kg_can_pair(s, c) ? KG_PAIRED_SPEED : 1);
  if (suits_amx(s, c))
    multiplying = fmax(rows, KG_AMX_LINES) * vectors / KG_AMX_SPEED;
  double sharers = fmin(fmax(USUAL_SHARERS / tiles, 1), ceil(rows / USUAL_ROWS));
  double right =
      vectors * sharers * staging_cost(s, c->products[0].right, &c->columns, &c->depth, lanes);
  double left = rows / lanes * tiles * left_cost(s, c, lanes);
  double time = s->inner * (c->count * (multiplying + right) + left);
  /* Between equals, the plainer code wins. */
  return c->turned ? 1.02 * time + rows * vectors * TURNING : time;
}

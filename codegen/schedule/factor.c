/* Finds a factor's type, direction and vectors, for the scheduler and the lowering alike. */
#include "codegen/schedule/factor.h"

#include "ir/expr_form.h"

#include <math.h>

enum { WIDEST_ACCESS = 16, NARROWEST_COPY = 4, STORE_LANES = 4, FEATURE_UNIT = 16 };

bool kg_unit_takes(const kg_unit *unit, kg_term *factor) {
  if (!unit->instruction || kg_narrow_factor(factor)->dtype == unit->factor_dtype ||
      factor->dtype == unit->factor_dtype)
    return true;
  return kg_is_half(unit->factor_dtype) && kg_is_op(factor, KG_OP_CONVERT) &&
         kg_dtype_bytes(factor->args[0]->dtype) == 1;
}

typedef struct swap {
  kg_expr axis, value;
} swap;

static kg_expr swap_axis(void *context, kg_expr variable) {
  const swap *s = context;
  return variable == s->axis ? s->value : variable;
}

/* For an axis that a reshape has cut into digits: tries each width, as the lowering will see it. */
static int lanes_within_digits(kg_exprs *exprs, kg_expr axis, kg_expr index, int most) {
  int lanes = (int)kg_gcd(axis->extent->multiple, most);
  for (; lanes > 1; lanes /= 2) {
    kg_expr lane = kg_axis(exprs, 0, kg_const(exprs, lanes), KG_USES_LANES);
    kg_expr vector = kg_axis(exprs, 0, axis->extent, KG_USES_RUN_TIME);
    swap s = {axis, kg_add(exprs, kg_scale(exprs, vector, lanes), lane)};
    kg_expr start = kg_sub(
        exprs, kg_substitute(exprs, index, swap_axis, &s, &(kg_map){.arena = exprs->arena}), lane);
    if (!(start->uses & KG_USES_LANES) && start->multiple % lanes == 0)
      break;
  }
  return lanes;
}

/* The lanes, up to `most`, of the aligned vectors that cover a span at this index. */
static int aligned_lanes(kg_exprs *exprs, const kg_span *span, kg_expr index, int most) {
  if (span->count < 1 || kg_stride(index, kg_last_axis(span)) != 1)
    return 1;
  if (!kg_coefficient(exprs, index, kg_last_axis(span)))
    return lanes_within_digits(exprs, kg_last_axis(span), index, most);
  int first = span->count - 1;
  while (first > 0 && kg_continues(exprs, index, span->axes[first - 1], span->axes[first]))
    first--;
  kg_span run = {0};
  while (first < span->count)
    run.axes[run.count++] = span->axes[first++];
  kg_expr start = kg_sub(exprs, index, kg_span_position(exprs, &run));
  return (int)kg_gcd(kg_gcd(kg_span_extent(exprs, &run)->multiple, start->multiple), most);
}

int kg_store_lanes(kg_exprs *exprs, const kg_kernel *kernel, const kg_span *columns) {
  int lanes = STORE_LANES;
  for (int i = 0; i < kernel->stores.count; i++)
    lanes = aligned_lanes(exprs, columns, kernel->stores.items[i].index, lanes);
  return lanes;
}

static double bytes_touched(const kg_route *route, const kg_term *load) {
  double bytes = kg_dtype_bytes(load->dtype);
  for (int side = 0; side < 2; side++)
    for (int i = 0; i < route->spans[side]->count; i++)
      if (load->index->uses & route->spans[side]->axes[i]->uses)
        bytes *= kg_typical(route->spans[side]->axes[i]->extent);
  return bytes;
}

/* The largest load decides, by the side on which its elements lie closer. */
static void find_direction(kg_exprs *exprs, const kg_kernel *kernel, kg_route *route) {
  kg_terms terms = kg_terms_behind(kernel, route->term);
  const kg_term *largest = NULL;
  for (int i = 0; i < terms.count; i++)
    if (terms.items[i]->kind == KG_TERM_LOAD &&
        (!largest || bytes_touched(route, terms.items[i]) > bytes_touched(route, largest)))
      largest = terms.items[i];
  if (!largest)
    return;
  double strides[2];
  for (int side = 0; side < 2; side++) {
    strides[side] = fabs(kg_stride(largest->index, kg_last_axis(route->spans[side])));
    strides[side] = strides[side] ? strides[side] : INFINITY;
  }
  route->along = strides[KG_OUTER] < strides[KG_DEPTH] ? KG_OUTER : KG_DEPTH;
  route->lanes = aligned_lanes(exprs, route->spans[route->along], largest->index,
                               WIDEST_ACCESS / kg_dtype_bytes(route->dtype));
}

/* Looks through padding with zeros. */
static void find_load(kg_exprs *exprs, kg_route *route) {
  const kg_term *term = route->term;
  route->condition = kg_const(exprs, 1);
  for (; kg_is_op(term, KG_OP_SELECT) && term->args[0]->kind == KG_TERM_INDEX &&
         term->args[2]->kind == KG_TERM_CONSTANT && !term->args[2]->number;
       term = term->args[1])
    route->condition = kg_both(exprs, route->condition, term->args[0]->index);
  if (term->kind == KG_TERM_LOAD && term->dtype == route->dtype)
    route->load = term;
}

kg_route kg_find_route(kg_exprs *exprs, const kg_kernel *kernel, const kg_unit *unit,
                       kg_term *factor, const kg_span *outer, const kg_span *depth) {
  kgen_dtype dtype = unit->instruction ? unit->factor_dtype : factor->dtype;
  kg_term *narrow = kg_narrow_factor(factor);
  kg_route route = {{outer, depth}, narrow->dtype == dtype ? narrow : factor, dtype, KG_DEPTH, 1};
  find_direction(exprs, kernel, &route);
  find_load(exprs, &route);
  return route;
}

bool kg_is_copied(const kg_target *target, const kg_route *route) {
  return target->capabilities & KG_CAN_COPY && route->load &&
         route->lanes * kg_dtype_bytes(route->dtype) >= NARROWEST_COPY;
}

int kg_padded_features(kg_exprs *exprs, const kg_kernel *kernel, const kg_unit *unit) {
  int64_t step = kg_greatest(kg_fragment_extent(&unit->left, KG_DEPTH), FEATURE_UNIT);
  int64_t most = kg_least(kg_greatest(kg_span_extent(exprs, &kernel->nested)->high, 1), 1 << 20);
  return (int)((most + step - 1) / step * step);
}

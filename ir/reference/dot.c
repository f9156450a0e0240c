/* Dots. Each element is a sum of products, with the bound of any sum. For speed, a finite float is
 * held as a middle and a radius, which makes that sum a few plain inner products. */
#include "ir/reference/evaluate.h"
#include "ir/reference/totals.h"

/* This many lines of the left operand meet each of the right while it is in the cache. */
enum { LINES_AT_ONCE = 16 };
enum { ULPS_OF_A_WEIGHT = 3, MOST_ROUNDINGS = 64 };

/* The elements of an operand that one sum runs over, converted to the result's type. */
typedef struct line {
  kg_range *ranges;
  double *middles, *radii, *magnitudes;
  double grain; /* A power of two that divides every element. */
  bool finite, known;
  bool overflows; /* A weight is infinite, as it need not be once its scale moves past the sum. */
} line;

typedef struct side {
  const kg_ranges *tensor;
  kg_walk lines, along; /* Over the batch and free axes, and over the contracted ones. */
  int64_t line_count;   /* In one batch. */
  kgen_dtype weight;
  bool is_tf32;
} side;

typedef struct dot {
  kg_scalar_op op;
  int64_t length;
  int sample;
  bool masks;   /* A zero may stand for a term that is left out. */
  bool flushes; /* Matrix instructions may drop a subnormal product. */
} dot;

static void take_axis(kg_placement *view, const kg_placement *from, int axis) {
  view->dims[view->rank] = from->dims[axis];
  view->strides[view->rank++] = from->strides[axis];
}

static side side_of(const kg_ranges *tensor, kg_axes batch, kg_axes contract, kgen_dtype weight) {
  side s = {tensor, .lines.view.offset = tensor->view.offset, .line_count = 1, .weight = weight};
  for (int i = 0; i < batch.count; i++)
    take_axis(&s.lines.view, &tensor->view, batch.items[i]);
  for (int i = 0; i < contract.count; i++)
    take_axis(&s.along.view, &tensor->view, contract.items[i]);
  for (int axis = 0; axis < tensor->view.rank; axis++)
    if (!kg_has_axis(batch, axis) && !kg_has_axis(contract, axis)) {
      take_axis(&s.lines.view, &tensor->view, axis);
      s.line_count *= tensor->view.dims[axis];
    }
  return s;
}

static line *new_lines(kg_arena *arena, int64_t count, int64_t length) {
  line *lines = KG_NEW(arena, line, count);
  for (int64_t i = 0; i < count; i++)
    lines[i] = (line){KG_NEW(arena, kg_range, length), KG_NEW(arena, double, length),
                      KG_NEW(arena, double, length), KG_NEW(arena, double, length)};
  return lines;
}

/* Attention rounds its weights at another scale, or not at all. */
static kg_range rounded_elsewhere(const dot *d, kgen_dtype dtype, kg_range r, int64_t place) {
  double slack = (d->sample ? 1 : ULPS_OF_A_WEIGHT) * kg_ulp(dtype, kg_magnitude(r));
  if (!isfinite(slack))
    return r;
  r = kg_floats(r.low - slack, r.high + slack);
  return d->sample ? kg_pick_point(d->sample, d->op.result, r, -1, place) : r;
}

/* Half of its last place is at most this share, at whatever scale the factor is rounded. */
kg_range kg_as_tf32(kg_range factor) {
  double magnitude = kg_magnitude(factor), slack = fmax(magnitude * 0x1p-11, 0x1p-137);
  if (magnitude == 0 || kg_is_nan(factor) || (isinf(magnitude) && kg_is_known(factor)))
    return factor;
  if (!(magnitude + slack < kg_float_formats[KGEN_F32].largest))
    return kg_any_float();
  return kg_floats(factor.low - slack, factor.high + slack);
}

static void load_line(const dot *d, side *s, line *l) {
  kgen_dtype from = s->tensor->dtype;
  kg_scalar_op conversion = {KG_OP_CONVERT, from, d->op.result};
  kg_scalar_function *convert = kg_scalar_function_for(&conversion);
  const kg_range *elements = s->tensor->storage->elements;
  int64_t start = kg_advance(&s->lines);
  bool is_float = kg_is_float(d->op.result);
  l->finite = l->known = true;
  l->overflows = false;
  l->grain = INFINITY;
  for (int64_t k = 0; k < d->length; k++) {
    int64_t place = start + kg_advance(&s->along);
    kg_range r = convert(&conversion, &elements[place]);
    if (is_float && s->weight != KGEN_I1) {
      r = rounded_elsewhere(d, s->weight, r, place);
      l->overflows |= isinf(r.low) || isinf(r.high);
    }
    if (s->is_tf32) {
      r = kg_as_tf32(r);
      r = d->sample ? kg_pick_point(d->sample, KGEN_F32, r, -2, place) : r;
    }
    l->ranges[k] = r;
    l->known &= is_float ? r.low == r.high : kg_is_known(r);
    l->finite &= is_float && isfinite(r.low) && isfinite(r.high);
    if (!l->finite)
      continue;
    double middle = r.low == r.high ? r.low : r.low / 2 + r.high / 2;
    l->middles[k] = middle;
    l->radii[k] = kg_magnitude(kg_floats(r.low - middle, r.high - middle));
    l->magnitudes[k] = kg_magnitude(r);
    if (l->known && middle != 0)
      l->grain = fmin(l->grain, kg_lowest_bit(middle));
  }
}

/* By halves, so that no term passes through more than MOST_ROUNDINGS. */
static double inner_product(const double *a, const double *b, int64_t length) {
  int64_t half = length / 2;
  if (length > INT64_C(2) * MOST_ROUNDINGS)
    return inner_product(a, b, half) + inner_product(a + half, b + half, length - half);
  double first = 0, second = 0, third = 0, fourth = 0;
  int64_t k = 0;
  for (; k + 4 <= length; k += 4) {
    first += a[k] * b[k];
    second += a[k + 1] * b[k + 1];
    third += a[k + 2] * b[k + 2];
    fourth += a[k + 3] * b[k + 3];
  }
  for (; k < length; k++)
    first += a[k] * b[k];
  return (first + second) + (third + fourth);
}

/* False where the products could leave the range in which doubles hold them. */
static bool sum_quickly(const dot *d, const line *a, const line *b, kg_sum *sum) {
  kgen_dtype working = kg_working_dtype(d->op.result);
  double mass = inner_product(a->magnitudes, b->magnitudes, d->length);
  if (!(mass < kg_float_formats[working].largest / 2) || (working == KGEN_F64 && mass < 0x1p-900))
    return false;
  double middle = inner_product(a->middles, b->middles, d->length);
  double radius = (a->known ? 0 : inner_product(a->radii, b->magnitudes, d->length)) +
                  (b->known ? 0 : inner_product(a->magnitudes, b->radii, d->length));
  sum->grain = a->grain * b->grain;
  sum->inexact = !a->known || !b->known || sum->grain < kg_ulp(working, 0);
  /* The inner products are themselves sums of doubles. */
  if (sum->inexact || mass * 0x1p-53 > sum->grain)
    radius += fmin((double)d->length, MOST_ROUNDINGS) * 0x1p-53 * mass;
  if (d->flushes && sum->grain < kg_float_formats[working].least_normal) {
    radius += fmin(mass, (double)d->length * kg_float_formats[working].least_normal);
    sum->inexact = true;
  }
  sum->low.sum = middle - radius;
  sum->high.sum = middle + radius;
  sum->gains = (mass + middle) / 2;
  sum->losses = (mass - middle) / 2;
  return true;
}

static bool holds_zero(kg_range r) { return r.low <= 0 && r.high >= 0; }

static kg_range float_element(const dot *d, const line *a, const line *b) {
  if (a->overflows || b->overflows)
    return kg_any_float();
  kg_sum sum = {.of_products = true};
  if (a->finite && b->finite && sum_quickly(d, a, b, &sum))
    return kg_finish_sum(&d->op, &sum, d->length + 1);
  /* Whether a weight that meets an infinity has underflowed is beyond a sample. */
  if (d->sample && d->masks && !(a->finite && b->finite))
    return kg_any_float();
  kg_scalar_op multiply = {
      KG_OP_MUL, d->op.result, kg_working_dtype(d->op.result), {.contracts = true}};
  for (int64_t k = 0; k < d->length; k++) {
    kg_range term = kg_map_floats(&multiply, (kg_range[]){a->ranges[k], b->ranges[k]});
    bool masked = d->masks && (!isfinite(term.low) || !isfinite(term.high)) &&
                  (holds_zero(a->ranges[k]) || holds_zero(b->ranges[k]));
    kg_add_term(&sum, masked ? kg_any_float() : term);
  }
  return kg_finish_sum(&d->op, &sum, d->length + 1);
}

static kg_range integer_element(const dot *d, const line *a, const line *b) {
  if (!a->known || !b->known)
    return kg_any_integer(d->op.result);
  uint64_t sum = 0;
  for (int64_t k = 0; k < d->length; k++)
    sum += a->ranges[k].least * b->ranges[k].least;
  return kg_one_integer(kg_wrap_integer(d->op.result, sum));
}

void kg_evaluate_dot(kg_evaluation *evaluation, const kg_node *node, kg_liberties liberties,
                     const kgen_dtype *weights, kg_ranges *out) {
  const kg_dot *axes = node->attributes.dot;
  side left =
      side_of(kg_operand_of(evaluation, node, 0), axes->lhs_batch, axes->lhs_contract, weights[0]);
  side right =
      side_of(kg_operand_of(evaluation, node, 1), axes->rhs_batch, axes->rhs_contract, weights[1]);
  left.is_tf32 = right.is_tf32 =
      evaluation->tf32 && kg_is_float(out->dtype) &&
      (left.tensor->dtype == KGEN_F32 || right.tensor->dtype == KGEN_F32);
  dot d = {{KG_OP_ADD, out->dtype, out->dtype, liberties},
           kg_count_placed(&left.along.view),
           evaluation->sample,
           weights[0] != KGEN_I1 || weights[1] != KGEN_I1,
           left.is_tf32 || (liberties.keeps_precision && kg_is_half(left.tensor->dtype))};
  kg_range (*element)(const dot *, const line *, const line *) =
      kg_is_float(out->dtype) ? float_element : integer_element;
  kg_allocate_ranges(&evaluation->pool, out);
  int64_t count = kg_count_placed(&out->view), m = left.line_count, n = right.line_count;
  if (!count)
    return;
  line *rows = new_lines(&evaluation->scratch, m < LINES_AT_ONCE ? m : LINES_AT_ONCE, d.length);
  line *columns = new_lines(&evaluation->scratch, n, d.length);
  for (int64_t batch = 0; batch < count; batch += m * n) {
    for (int64_t j = 0; j < n; j++)
      load_line(&d, &right, &columns[j]);
    for (int64_t top = 0; top < m; top += LINES_AT_ONCE) {
      int64_t height = m - top < LINES_AT_ONCE ? m - top : LINES_AT_ONCE;
      kg_check_patience(evaluation);
      for (int64_t i = 0; i < height; i++)
        load_line(&d, &left, &rows[i]);
      for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < height; i++)
          out->storage->elements[batch + (top + i) * n + j] = element(&d, &rows[i], &columns[j]);
    }
  }
}

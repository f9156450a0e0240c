/* The evaluator's entry, and narrowing a deep network's ranges by how far its results are seen to
 * move when every rounding is perturbed.
 *
 * A sample is a run in which each op's range collapses at once to one of its ends, so that errors
 * add as they do in a kernel, and not as worst cases. Samples come in pairs that take opposite
 * ends: a value that is near a threshold then crosses it in one of the two. The last takes the
 * middles, where an equality that holds in fact is likeliest to hold. */
#include "base/api.h"
#include "ir/reference/evaluate.h"

/* A result is estimated when it has a range wider than this share of its magnitude. */
static const double widest_plain_range = 0x1p-7;

/* An estimate reaches this many times its three measures of spread beyond the samples. */
static const double margin = 4;

kg_range kg_pick_point(int sample, kgen_dtype dtype, kg_range r, int64_t tensor, int64_t element) {
  if (!isfinite(r.low) || !isfinite(r.high))
    return r;
  if (sample == KG_SAMPLES)
    return kg_round_range(kg_working_dtype(dtype),
                          kg_one_float(r.low == r.high ? r.high : r.low / 2 + r.high / 2));
  uint64_t bits = (uint64_t)element ^ (uint64_t)tensor << 40 ^ (uint64_t)((sample + 1) / 2) << 32;
  for (int round = 0; round < 3; round++)
    bits = (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
  return kg_one_float((bits >> 63) == (uint64_t)sample % 2 ? r.low : r.high);
}

void kg_inherit(kg_lineage *into, kg_lineage from) {
  into->dots = from.dots > into->dots ? from.dots : into->dots;
  into->rough |= from.rough;
  into->jumps |= from.jumps;
}

static bool chooses(const kg_node *node) {
  switch (node->op) {
  case KG_OP_SIGN:
  case KG_OP_FLOOR:
  case KG_OP_CEIL:
  case KG_OP_ROUND:
  case KG_OP_ROUND_EVEN:
  case KG_OP_REM:
  case KG_OP_ATAN2:
  case KG_OP_TOP_K: return true;
  default:
    return kg_ops[node->op].op_class != KG_CLASS_CONTROL &&
           (!kg_is_float(node->type.dtype) || kg_inner_function(node, 0));
  }
}

static void collapse(int sample, const kg_ranges *tensor, kg_value value) {
  int64_t count = 1;
  for (int axis = 0; axis < tensor->view.rank; axis++)
    if (tensor->view.strides[axis] || !tensor->view.dims[axis])
      count *= tensor->view.dims[axis];
  for (int64_t i = 0; i < count; i++)
    tensor->storage->elements[i] =
        kg_pick_point(sample, tensor->dtype, tensor->storage->elements[i], value, i);
}

void kg_settle(const kg_evaluation *evaluation, const kg_node *node, kg_value value) {
  kg_lineage lineage = {0};
  for (int i = 0; i < node->operand_count; i++)
    kg_inherit(&lineage, kg_operand_of(evaluation, node, i)->lineage);
  lineage.dots += node->op == KG_OP_DOT && lineage.dots < KG_DEEP;
  lineage.jumps |= lineage.rough && chooses(node);
  kg_op_class op_class = kg_ops[node->op].op_class;
  bool computes = op_class != KG_CLASS_SOURCE && op_class != KG_CLASS_VIEW &&
                  op_class != KG_CLASS_MOVE && op_class != KG_CLASS_CONTROL;
  for (int i = 0; i < kg_result_count(node); i++) {
    kg_ranges *out = &evaluation->values[value + i];
    kg_inherit(&out->lineage, lineage);
    out->lineage.rough |= computes && kg_is_half(out->dtype);
    if (evaluation->sample && computes && kg_is_float(out->dtype))
      collapse(evaluation->sample, out, value + i);
  }
}

static bool needs_estimate(const kg_ranges *result) {
  if (result->lineage.dots < KG_DEEP || result->lineage.jumps)
    return false;
  bool is_float = kg_is_float(result->dtype);
  double mean = is_float ? kg_mean_magnitude(result) : 0;
  kg_walk walk = kg_walk_over(&result->view);
  for (int64_t left = kg_count_placed(&result->view); left > 0; left--) {
    kg_range r = result->storage->elements[kg_advance(&walk)];
    if (is_float ? kg_is_wider(result->dtype, r, widest_plain_range, mean) : !kg_is_known(r))
      return true;
  }
  return false;
}

/* The root mean squares of some finite ranges' radii and middles. */
typedef struct spread {
  double radius, middle;
} spread;

static spread spread_of(const kg_range *ranges, int64_t count) {
  spread squares = {0};
  double finite = 0;
  for (const kg_range *r = ranges; r < ranges + count; r++) {
    double radius = r->high / 2 - r->low / 2, middle = r->high / 2 + r->low / 2;
    if (isfinite(radius))
      squares = (spread){squares.radius + radius * radius, squares.middle + middle * middle};
    finite += isfinite(radius) ? 1 : 0;
  }
  return finite > 0 ? (spread){sqrt(squares.radius / finite), sqrt(squares.middle / finite)}
                    : squares;
}

/* A few samples may agree on one element by chance, so its neighbours' spread counts too: that of
 * its row or of the whole, and that of the whole for an element of its size. */
static void widen(kg_ranges *seen) {
  int64_t count = kg_count_placed(&seen->view);
  int64_t width = seen->view.rank ? seen->view.dims[seen->view.rank - 1] : 1;
  kg_range *elements = seen->storage->elements;
  spread whole = spread_of(elements, count);
  double relative = whole.middle > 0 ? whole.radius / whole.middle : 0;
  for (int64_t first = 0; width > 0 && first < count; first += width) {
    kg_range *row = elements + first;
    double usual = fmax(whole.radius, spread_of(row, width).radius);
    for (kg_range *r = row; r < row + width; r++) {
      double reach = margin * ((r->high - r->low) / 2 + usual + relative * kg_magnitude(*r));
      if (isfinite(reach))
        *r = kg_floats(r->low - reach == 0 ? -0.0 : r->low - reach, r->high + reach);
      else if (!kg_is_known(*r) || isfinite(r->low))
        *r = kg_any_float();
    }
  }
}

static kg_range common_part(kgen_dtype dtype, kg_range bound, kg_range seen) {
  if (!kg_is_float(dtype))
    return kg_is_known(seen) ? seen : bound;
  if (kg_is_any_float(bound))
    return seen;
  if (kg_is_nan(bound) || kg_is_nan(seen))
    return bound;
  return kg_floats(kg_greater(bound.low, seen.low), kg_lesser(bound.high, seen.high));
}

typedef struct estimate {
  const kgen_graph *graph;
  const int64_t *dimensions;
  const void *const *arguments;
  kgen_reference_options options;
  kg_patience patience;
  kgen_reference *bounds, *sample;
  kg_ranges *seen; /* By result: the hull of the samples, where there is an estimate. */
  kg_arena arena;
  kg_storage_pool pool;
} estimate;

static void add_sample(kg_ranges *seen, const kg_ranges *sample, bool first) {
  kg_walk walk = kg_walk_over(&sample->view);
  kg_range *hull = seen->storage->elements;
  for (int64_t i = 0, count = kg_count_placed(&seen->view); i < count; i++) {
    kg_range r = sample->storage->elements[kg_advance(&walk)];
    hull[i] = first ? r : kg_hull(seen->dtype, hull[i], r);
  }
}

static void narrow(estimate *e, kg_ranges *bounds, kg_ranges *seen) {
  if (kg_is_float(seen->dtype))
    widen(seen);
  kg_walk walk = kg_walk_over(&bounds->view);
  kg_range *elements = seen->storage->elements;
  for (int64_t i = 0, count = kg_count_placed(&seen->view); i < count; i++)
    elements[i] =
        common_part(seen->dtype, bounds->storage->elements[kg_advance(&walk)], elements[i]);
  kg_assign_ranges(&e->pool, bounds, seen);
}

static void estimate_results(void *context) {
  estimate *e = context;
  size_t count = e->bounds->count;
  bool needed = false;
  e->seen = KG_NEW(&e->arena, kg_ranges, count);
  for (size_t i = 0; i < count; i++) {
    if (!needs_estimate(&e->bounds->results[i]))
      continue;
    needed = true;
    e->seen[i] = (kg_ranges){e->bounds->results[i].dtype, e->bounds->results[i].view};
    kg_allocate_ranges(&e->pool, &e->seen[i]);
  }
  for (int sample = 1; needed && sample <= KG_SAMPLES; sample++) {
    kgen_reference_release(e->sample);
    kgen_status status = kg_evaluate(e->graph, e->dimensions, e->arguments, &e->options, sample,
                                     e->patience, &e->sample);
    if (status != KGEN_OK)
      kg_reraise(status);
    for (size_t i = 0; i < count; i++)
      if (e->seen[i].storage)
        add_sample(&e->seen[i], &e->sample->results[i], sample == 1);
  }
  for (size_t i = 0; i < count; i++)
    if (e->seen[i].storage)
      narrow(e, &e->bounds->results[i], &e->seen[i]);
}

kgen_status kg_reference_evaluate(const kgen_graph *graph, const int64_t *dimensions,
                                  const void *const *arguments,
                                  const kgen_reference_options *options, kg_patience patience,
                                  kgen_reference **reference) {
  kgen_reference_options settings;
  KG_RETURN_IF_FAILED(kg_read_options(options, &settings, sizeof settings));
  estimate e = {graph, dimensions, arguments, settings, patience};
  KG_RETURN_IF_FAILED(kg_evaluate(graph, dimensions, arguments, &settings, 0, patience, &e.bounds));
  kgen_status status = settings.estimate ? kg_try(estimate_results, &e) : KGEN_OK;
  for (size_t i = 0; e.seen && i < e.bounds->count; i++)
    kg_release_ranges(&e.pool, &e.seen[i]);
  kg_drain_pool(&e.pool);
  kg_arena_free(&e.arena);
  kgen_reference_release(e.sample);
  if (status == KGEN_OK)
    *reference = e.bounds;
  else
    kgen_reference_release(e.bounds);
  return status;
}

kgen_status kgen_reference_evaluate(const kgen_graph *graph, const int64_t *dimensions,
                                    const void *const *arguments,
                                    const kgen_reference_options *options,
                                    kgen_reference **reference) {
  KG_REQUIRE_OUTPUT(reference);
  KG_REQUIRE(graph);
  return kg_reference_evaluate(graph, dimensions, arguments, options, (kg_patience){0}, reference);
}

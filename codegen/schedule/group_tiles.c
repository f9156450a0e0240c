/* Tiles for products that warpgroups multiply straight from shared memory. Each takes 64 rows and
 * all of a tile's columns, and a stage is one swizzled line deep. */
#include "codegen/schedule/boxes.h"
#include "codegen/schedule/survey.h"
#include "ir/expr_form.h"

#include <math.h>

enum {
  LEAST_SIDE = 64,
  MOST_ROWS = 128,
  MOST_COLUMNS = 256, /* Of all the products, whose sums then take half of a thread's registers. */
  MOST_FETCHES = 12,  /* Vectors that a thread stages in a turn. */
  LEAST_STAGES = 3,
  MOST_STAGES = 6,
  SHORTEST_SEGMENT = 512,
  SPARE_BYTES = 2 << 10 /* The signals, and what CUDA keeps of each block's memory. */
};

/* The L2 cache against memory; and a tile's start and end, as so many stages. */
static const double CACHE_SPEED = 2.8, LONE_EXTRA = 6, PAIRED_EXTRA = 2;

typedef struct tiler {
  kg_survey *s;
  const kg_contraction *c;
  const kg_unit *unit;
  double batch, extents[2]; /* Typical; rows and columns. */
  int depth;                /* Of a stage. */
  int counts[2];            /* Different left and right factors, */
  double vectors[2];        /* and how many threads must fetch for a line of each. */
  bool against_grain;       /* Whether they would read a tensor across its lines. */
} tiler;

typedef struct tile {
  int rows, columns, parts;
} tile;

static double extent_of(const kg_survey *s, const kg_span *span) {
  return kg_typical(kg_span_extent(s->kernel->exprs, span));
}

static int find_unit(const kg_survey *s, const kg_contraction *c) {
  for (int i = 0; kg_unit_at(i); i++) {
    const kg_unit *unit = kg_unit_at(i);
    bool suits = kg_has_group_unit(s->target, unit) && unit->sum_dtype == c->dtype;
    for (int j = 0; j < c->count && suits; j++)
      suits = kg_unit_takes(unit, c->products[j].left) && kg_unit_takes(unit, c->products[j].right);
    if (suits)
      return i;
  }
  return -1;
}

static void note_factors(tiler *t, int side) {
  const kg_contraction *c = t->c;
  kg_kernel *kernel = t->s->kernel;
  for (int i = 0; i < c->count; i++) {
    kg_term *factor = side ? c->products[i].right : c->products[i].left;
    bool is_new = true;
    for (int j = 0; j < i; j++)
      is_new &= factor != (side ? c->products[j].right : c->products[j].left);
    if (!is_new)
      continue;
    kg_route found = kg_find_route(kernel->exprs, kernel, t->unit, factor,
                                   side ? &c->columns : &c->rows, &c->depth);
    kg_route route = kg_group_route(found);
    t->against_grain |= route.along != found.along;
    t->counts[side]++;
    if (!kg_find_boxes(kernel->exprs, &c->batch, &route).rank)
      t->vectors[side] += (double)t->depth / route.lanes;
  }
}

static int stage_bytes(const tiler *t, tile x) {
  return (x.rows * t->counts[0] + x.columns * t->counts[1]) * KG_GROUP_LINE_BYTES;
}

static double fetches(const tiler *t, tile x) {
  return (x.rows * t->vectors[0] + x.columns * t->vectors[1]) / t->unit->lanes * LEAST_SIDE /
         x.rows;
}

static double blocks_of(const tiler *t, tile x) {
  return t->batch * ceil(t->extents[0] / x.rows) * ceil(t->extents[1] / x.columns) * x.parts;
}

static int stages_fitting(const tiler *t, tile x, int blocks) {
  return (kg_most_shared_bytes(t->s->target) / blocks - SPARE_BYTES) /
         (int)kg_greatest(stage_bytes(t, x), 1);
}

/* Whether two blocks share a multiprocessor, and so hide much of each other's start and end. */
static bool is_paired(const tiler *t, tile x) {
  return x.columns * t->c->count <= MOST_COLUMNS / 2 && stages_fitting(t, x, 2) >= LEAST_STAGES &&
         blocks_of(t, x) > t->s->target->compute_units;
}

/* Copying overlaps multiplying, which a narrow tile slows by reading its left factor more often. */
static double time_of(const tiler *t, tile x) {
  const kg_target *target = t->s->target;
  double units = target->compute_units;
  double multiplying = x.rows * (x.columns + 32.0) * t->c->count * t->depth /
                       (target->ops_per_ns * t->unit->speed) * (1 + fetches(t, x) / 32);
  double fetching = stage_bytes(t, x) / (target->bytes_per_ns * CACHE_SPEED);
  double partials = 2 * t->s->outer * t->c->count * kg_dtype_bytes(t->c->dtype) * x.parts;
  double time =
      ceil(blocks_of(t, x) / units) * units * fmax(multiplying, fetching) *
          (ceil(t->s->inner / x.parts / t->depth) + (is_paired(t, x) ? PAIRED_EXTRA : LONE_EXTRA)) +
      (x.parts > 1 ? target->launch_ns + partials / target->bytes_per_ns : 0);
  return kg_doubt(t->s, time, &x, sizeof x);
}

/* It has no rows if threads would have too much to stage. */
static tile best_tile(const tiler *t) {
  tile best = {0}, x = best;
  for (x.rows = LEAST_SIDE; x.rows <= MOST_ROWS; x.rows *= 2)
    for (x.columns = LEAST_SIDE; x.columns * t->c->count <= MOST_COLUMNS; x.columns *= 2)
      for (x.parts = 1; x.parts == 1 || (!t->s->ordered && x.parts <= t->s->target->compute_units &&
                                         t->s->inner >= x.parts * SHORTEST_SEGMENT);
           x.parts *= 2)
        if (fetches(t, x) <= MOST_FETCHES && (!best.rows || time_of(t, x) < time_of(t, best)))
          best = x;
  return best;
}

static tile random_tile(const tiler *t) {
  tile x = {kg_vary(t->s, LEAST_SIDE, LEAST_SIDE, MOST_ROWS)};
  x.columns = kg_vary(t->s, LEAST_SIDE, LEAST_SIDE, MOST_COLUMNS);
  x.parts = 1 + (!t->s->ordered && kg_decide(t->s, false));
  while (x.columns > LEAST_SIDE &&
         (x.columns * t->c->count > MOST_COLUMNS || fetches(t, x) > MOST_FETCHES))
    x.columns /= 2;
  return x;
}

static int count_stages(const tiler *t, tile x) {
  int most =
      (int)kg_least(stages_fitting(t, x, !t->s->random && is_paired(t, x) ? 2 : 1), MOST_STAGES);
  if (t->s->random)
    return (int)kg_least(LEAST_STAGES + kg_decide(t->s, false), most);
  double useful = fmin(most, ceil(t->s->inner / x.parts / t->depth) + 1);
  return (int)fmax(fmin(most, useful * kg_leeway(t->s)), LEAST_STAGES);
}

bool kg_tile_for_groups(kg_survey *s, const kg_contraction *c, kg_schedule *schedule) {
  int unit =
      c->score || (kg_is_float(c->dtype) && (s->strict || s->ordered)) ? -1 : find_unit(s, c);
  if (unit < 0)
    return false;
  tiler t = {s,
             c,
             kg_unit_at(unit),
             extent_of(s, &c->batch),
             {extent_of(s, &c->rows), extent_of(s, &c->columns)},
             KG_GROUP_LINE_BYTES / kg_dtype_bytes(kg_unit_at(unit)->factor_dtype)};
  /* Warps waste less on a product that would leave half of the smallest tile empty. */
  if (!kg_decide(s, 2 * fmin(t.extents[0], t.extents[1]) > LEAST_SIDE && 2 * s->inner > t.depth))
    return false;
  for (int side = 0; side < 2; side++)
    note_factors(&t, side);
  tile x = s->random ? random_tile(&t) : best_tile(&t);
  if (!x.rows || (t.against_grain && !s->random))
    return false;
  schedule->unit = unit;
  schedule->rows = x.rows;
  schedule->tile = x.columns;
  schedule->depth = t.depth;
  schedule->across = x.rows / LEAST_SIDE;
  schedule->along = t.unit->lanes;
  schedule->height = 1;
  schedule->unroll = x.columns / LEAST_SIDE;
  schedule->stages = count_stages(&t, x);
  if (x.parts > 1)
    schedule->segment = t.depth * (int64_t)ceil(fmax(s->inner, 1) / x.parts / t.depth);
  return true;
}

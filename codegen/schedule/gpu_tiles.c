/* Chooses the unit that multiplies on a GPU, and the tiles of plain products. */
#include "codegen/schedule/tiler.h"

#include <math.h>

enum {
  WARPS = 4,        /* One for each of a multiprocessor's schedulers. */
  LINE_BYTES = 128, /* Of depth in a stage, at most. */
  SHORTEST_LINE = 32,
  MOST_STAGES = 4
};

/* The L2 cache against memory, and how long a block waits for each 64 of the depth when alone. */
static const double CACHE_SPEED = 2.5, LATENCY_NS = 250;

static double extent_of(const kg_survey *s, const kg_span *span) {
  return kg_typical(kg_span_extent(s->kernel->exprs, span));
}

static int round_up(double value, int unit) { return (int)ceil(value / unit) * unit; }

/* Attention rounds its weights only where the program did. Else three bf16 parts make up an f32. */
static bool takes_weights(const kg_unit *unit, const kg_schedule *schedule) {
  return unit->factor_dtype == KGEN_F32 || unit->factor_dtype == schedule->weights ||
         (unit->factor_dtype == KGEN_BF16 && unit->flags & KG_UNIT_CHAINS);
}

static bool suits_instruction(const kg_tiler *t, const kg_unit *unit, const kg_schedule *schedule) {
  const kg_contraction *c = t->c;
  bool suits = unit->sum_dtype == c->dtype && (!c->score || takes_weights(unit, schedule)) &&
               !(kg_is_float(c->dtype) && (t->s->strict || t->s->ordered));
  for (int i = 0; i < c->count; i++)
    suits &= (c->score || kg_unit_takes(unit, c->products[i].left)) &&
             kg_unit_takes(unit, c->products[i].right);
  return suits && (!c->scores.fold ||
                   (kg_unit_takes(unit, c->scores.left) && kg_unit_takes(unit, c->scores.right)));
}

/* The share of plain multiply-adds that is wasted. Attention shuffles across the columns' lanes. */
static double waste(const kg_tiler *t, const kg_unit *unit) {
  int rows = kg_fragment_extent(&unit->sums, 0), columns = kg_fragment_extent(&unit->sums, 1);
  if (t->c->score && columns > t->s->target->warp)
    return INFINITY;
  return round_up(fmin(t->extents[0], 1024), rows) * round_up(fmin(t->extents[1], 1024), columns) *
         (1 + (rows + columns) / 128.0);
}

static int choose_unit(const kg_tiler *t, const kg_schedule *schedule) {
  int best = -1;
  double least = INFINITY;
  for (int i = 0; kg_unit_at(i); i++) {
    const kg_unit *unit = kg_unit_at(i);
    if (!kg_has_unit(t->s->target, unit))
      continue;
    if (unit->instruction) {
      if (suits_instruction(t, unit, schedule) && kg_vary(t->s, 1, 1, 8) < 8)
        return i;
    } else if (isfinite(waste(t, unit)) && (best < 0 || kg_decide(t->s, waste(t, unit) < least))) {
      least = waste(t, unit);
      best = i;
    }
  }
  return best;
}

static void note_factor(kg_tiler *t, int side, kg_term *factor, const kg_span *outer,
                        const kg_span *depth) {
  kg_kernel *kernel = t->s->kernel;
  kg_route route = kg_find_route(kernel->exprs, kernel, t->unit, factor, outer, depth);
  t->lanes[side] = t->counts[side]++ ? (int)kg_least(t->lanes[side], route.lanes) : route.lanes;
  t->all_copied &= kg_is_copied(t->s->target, &route) && route.lanes * t->bytes == 16;
  t->any_copied |= kg_is_copied(t->s->target, &route);
}

static void note_factors(kg_tiler *t) {
  const kg_contraction *c = t->c;
  if (c->scores.fold)
    note_factor(t, 0, c->scores.right, &c->depth, &t->s->kernel->nested);
  for (int i = 0; i < c->count; i++) {
    bool new_left = !c->score, new_right = true;
    for (int j = 0; j < i; j++) {
      new_left &= c->products[j].left != c->products[i].left;
      new_right &= c->products[j].right != c->products[i].right;
    }
    if (new_left)
      note_factor(t, 0, c->products[i].left, &c->rows, &c->depth);
    if (new_right)
      note_factor(t, 1, c->products[i].right, &c->columns, &c->depth);
  }
}

/* The sums that a thread can hold. Copies leave it twice the registers for them. */
int kg_most_sums(const kg_tiler *t) {
  int share = t->unit->instruction && t->all_copied ? 2 : 4;
  return t->registers / share / (kg_dtype_bytes(t->c->dtype) > 4 ? 2 : 1);
}

int kg_most_threads(const kg_tiler *t) {
  return (int)kg_least(t->s->target->max_threads, t->registers > 128 ? 256 : 512);
}

int kg_fewest_warps(const kg_tiler *t) { return (int)kg_greatest(WARPS, 128 / t->unit->lanes); }

int kg_threads_of(const kg_tiler *t, const kg_block_tile *x) {
  return x->warps[0] * x->warps[1] * t->unit->lanes;
}

/* Halves the longer side of a warp's share until its sums fit and the block has warps enough. */
static bool deal_warps(const kg_tiler *t, kg_block_tile *x) {
  for (x->warps[0] = x->warps[1] = 1; kg_threads_of(t, x) <= kg_most_threads(t);) {
    int rows = x->sides[0] / x->warps[0], columns = x->sides[1] / x->warps[1];
    bool fits = rows * columns * t->c->count <= kg_most_sums(t) * t->unit->lanes;
    int side = columns > t->sides[1] && (columns > rows || rows == t->sides[0]);
    if (fits && x->warps[0] * x->warps[1] >= kg_fewest_warps(t))
      return true;
    if (x->sides[side] == t->sides[side] * x->warps[side])
      return fits;
    x->warps[side] *= 2;
  }
  return false;
}

static int line_bytes(const kg_tiler *t, const kg_block_tile *x) {
  return (x->sides[0] * t->counts[0] + x->sides[1] * t->counts[1]) * t->bytes;
}

static int least_depth(const kg_tiler *t) {
  return (int)kg_greatest(t->step, SHORTEST_LINE / t->bytes);
}

double kg_fetches(const kg_tiler *t, const kg_block_tile *x, int depth) {
  return fmax((double)x->sides[0] * t->counts[0] / t->lanes[0],
              (double)x->sides[1] * t->counts[1] / t->lanes[1]) *
         depth / kg_threads_of(t, x);
}

static double time_of(const kg_tiler *t, const kg_block_tile *x) {
  const kg_target *target = t->s->target;
  double units = target->compute_units, depth = t->s->inner / x->parts;
  double blocks =
      t->batch * ceil(t->extents[0] / x->sides[0]) * ceil(t->extents[1] / x->sides[1]) * x->parts;
  /* A warp reads its factors from shared memory, so a small share is slower. */
  double reading = 16.0 * x->warps[0] / x->sides[0] + 16.0 * x->warps[1] / x->sides[1];
  double multiplying = (double)x->sides[0] * x->sides[1] * t->c->count * (0.75 + reading / 2) /
                       (target->ops_per_ns * t->unit->speed);
  double fetching = line_bytes(t, x) / (target->bytes_per_ns * CACHE_SPEED);
  double busy = ceil(blocks / units) * units * (multiplying + fetching) * (depth + 64);
  double waiting = ceil(blocks / (3 * units)) * depth / 64 * LATENCY_NS;
  double partials = 2 * t->s->outer * t->c->count * kg_dtype_bytes(t->c->dtype) * x->parts;
  double merging = x->parts > 1 ? target->launch_ns + partials / target->bytes_per_ns : 0;
  return kg_doubt(t->s, fmax(busy, waiting) + merging, x, sizeof *x);
}

static kg_block_tile best_tile(const kg_tiler *t) {
  kg_block_tile best = {{t->sides[0], t->sides[1]}, {1, 1}, 1}, x = best;
  double least = INFINITY;
  for (x.sides[0] = t->sides[0]; x.sides[0] <= KG_LONGEST_SIDE; x.sides[0] *= 2)
    for (x.sides[1] = t->sides[1]; x.sides[1] <= KG_LONGEST_SIDE; x.sides[1] *= 2) {
      if (!deal_warps(t, &x) || kg_fetches(t, &x, least_depth(t)) > KG_MOST_FETCHES ||
          line_bytes(t, &x) * least_depth(t) > t->s->target->shared_bytes / 2)
        continue;
      for (x.parts = 1; x.parts == 1 || (!t->s->ordered && x.parts <= t->s->target->compute_units &&
                                         t->s->inner >= x.parts * KG_SHORTEST_SEGMENT);
           x.parts *= 2)
        if (time_of(t, &x) < least) {
          least = time_of(t, &x);
          best = x;
        }
    }
  return best;
}

static kg_block_tile random_tile(const kg_tiler *t) {
  kg_block_tile x = {.parts = 1 + (!t->s->ordered && kg_decide(t->s, false))};
  for (int side = 0; side < 2; side++) {
    x.warps[side] = kg_vary(t->s, 1, 1, 2);
    x.sides[side] =
        t->sides[side] * x.warps[side] * kg_vary(t->s, 1, 1, t->sides[side] < 16 ? 4 : 2);
  }
  return x;
}

void kg_record_tile(const kg_tiler *t, const kg_block_tile *x, int depth, kg_schedule *schedule) {
  schedule->rows = x->sides[0];
  schedule->tile = x->sides[1];
  schedule->depth = depth;
  schedule->across = x->warps[0];
  schedule->along = x->warps[1] * t->unit->lanes;
  schedule->height = x->sides[0] / x->warps[0] / t->sides[0];
  schedule->unroll = x->sides[1] / x->warps[1] / t->sides[1];
  if (x->parts > 1)
    schedule->segment = t->s->random ? (int64_t)depth * kg_vary(t->s, 1, 1, 4)
                                     : depth * (int64_t)ceil(t->s->inner / x->parts / depth);
}

/* What leaves room for a second block, unless this one takes all the registers in any case. */
static int shared_budget(const kg_tiler *t, const kg_block_tile *x) {
  int most = kg_most_shared_bytes(t->s->target);
  if (!(t->s->target->capabilities & KG_CAN_COPY))
    return most / 2;
  bool alone = x->sides[0] * x->sides[1] * t->c->count >= 128 * KG_LONGEST_SIDE;
  return (int)kg_least(most, (alone ? 99 : 66) << 10);
}

/* Copies want several stages in flight. Registers hold only the next, so two are enough for them.
 */
static void tile_dot(const kg_tiler *t, kg_schedule *schedule) {
  kg_survey *s = t->s;
  kg_block_tile x = s->random ? random_tile(t) : best_tile(t);
  int wanted = kg_vary(s, t->any_copied ? MOST_STAGES : 2, 1, MOST_STAGES);
  int budget = shared_budget(t, &x), least = least_depth(t);
  int depth =
      kg_vary(s, kg_power_reaching(s->inner, least, LINE_BYTES / t->bytes), least, 2 * least);
  double most_fetches = t->all_copied ? KG_MOST_FETCHES : KG_MOST_FETCHES / 4;
  while (depth > least && (wanted * depth * line_bytes(t, &x) > budget ||
                           (!s->random && kg_fetches(t, &x, depth) > most_fetches)))
    depth /= 2;
  wanted -= wanted > 2 && kg_decide(s, s->inner / x.parts <= 3 * depth);
  while (wanted > 1 && wanted * depth * line_bytes(t, &x) > budget)
    wanted--;
  schedule->stages = wanted;
  kg_record_tile(t, &x, depth, schedule);
}

static bool tile_for_warps(kg_tiler t, kg_schedule *schedule) {
  schedule->unit = choose_unit(&t, schedule);
  t.unit = kg_unit_at(schedule->unit);
  for (int side = 0; side < 2; side++)
    t.sides[side] = kg_fragment_extent(&t.unit->sums, side);
  t.step = kg_fragment_extent(&t.unit->left, KG_DEPTH);
  t.bytes = kg_dtype_bytes(t.unit->instruction ? t.unit->factor_dtype : t.c->dtype);
  t.registers = kg_unit_registers(t.s->target, t.unit);
  note_factors(&t);
  if (t.c->score)
    return kg_tile_gpu_attention(&t, schedule);
  tile_dot(&t, schedule);
  return true;
}

/* A random choice may not fit where the best one does. */
static bool tile_with_best_choices(kg_tiler t, kg_schedule *schedule) {
  uint64_t random = t.s->random;
  t.s->random = 0;
  bool fits = random && tile_for_warps(t, schedule);
  t.s->random = random;
  return fits;
}

bool kg_tile_for_gpu(kg_survey *s, const kg_contraction *c, kg_schedule *schedule,
                     kg_schedule *combine) {
  kg_tiler t = {s,
                c,
                NULL,
                extent_of(s, &c->batch),
                {extent_of(s, &c->rows), extent_of(s, &c->columns)},
                .lanes = {1, 1},
                .all_copied = true};
  bool worthwhile = t.extents[0] * t.extents[1] >= KG_LEAST_AREA && s->inner >= KG_LEAST_DEPTH;
  if (!c->score && !kg_decide(s, worthwhile) && !kg_decide(s, false))
    return false;
  if (!kg_tile_for_groups(s, c, schedule) && !tile_for_warps(t, schedule) &&
      !tile_with_best_choices(t, schedule))
    return false;
  schedule->contracts = !s->strict;
  schedule->vector = kg_store_lanes(s->kernel->exprs, s->kernel, &c->columns);
  double parts = schedule->segment ? s->inner / (double)schedule->segment : 1;
  bool plenty = s->outer >= 2048.0 * s->target->compute_units;
  *combine = (kg_schedule){KG_COLUMNS,
                           schedule->lane_axis,
                           .vector = plenty ? schedule->vector : 1,
                           .unroll = 4,
                           .along = kg_power_reaching(parts / 4, 1, 8),
                           .across = 32};
  combine->across = (int)kg_greatest(32, 128 / combine->along);
  return true;
}

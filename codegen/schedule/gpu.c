/* Schedules for GPUs. */
#include "codegen/schedule/survey.h"

#include "ir/expr_form.h"

#include <math.h>

enum {
  BLOCK = 256,
  WIDEST_ROW = 512,     /* Threads; more would halve the registers that each may use. */
  RESIDENT_VALUES = 96, /* Registers that a thread may spend on its part of a row. */
  MOST_UNROLLED_COST = 6000,
  BLOCKS_PER_UNIT = 8, /* Enough of them to fill a multiprocessor. */
  TILE_VECTORS = 8     /* A transposed tile's side: 128 bytes, and no bank conflicts. */
};

/* Enough lanes for a 16-byte access to the narrowest tensor that matters. */
static int widest_lanes(const kg_survey *s, int lane_axis) {
  kg_expr axis = kg_find_axis(s->kernel, lane_axis);
  double total = 0;
  int narrowest = 16;
  for (int i = 0; i < s->accesses.count; i++)
    total += s->accesses.items[i].bytes;
  for (int i = 0; i < s->accesses.count; i++) {
    const kg_access *access = &s->accesses.items[i];
    if (kg_stride(access->index, axis) == 1 && access->bytes * 8 >= total / s->accesses.count &&
        access->element_bytes < narrowest)
      narrowest = access->element_bytes;
  }
  return s->target->vector_bytes / narrowest;
}

/* As many lanes as divide the contiguous run, so that vectors are aligned and never cut. */
static int dividing_lanes(kg_survey *s, const kg_span *span, int lane_axis, int most) {
  kg_span rest = *span, run = kg_take_run(s, &rest, kg_find_axis(s->kernel, lane_axis));
  int lanes = (int)kg_gcd(kg_span_extent(s->kernel->exprs, &run)->multiple,
                          kg_least(widest_lanes(s, lane_axis), most));
  return kg_vary(s, lanes, 1, (int)kg_least(most, 8));
}

static int element_cost(const kg_survey *s) {
  int cost = 1;
  for (int i = 0; i < s->terms.count; i++) {
    const kg_term *term = s->terms.items[i];
    if (term->uses & kg_span_uses(s->kernel->inner.count ? &s->kernel->inner : &s->kernel->outer))
      cost += term->kind == KG_TERM_OP ? kg_ops[term->op].cost : 1;
  }
  return cost;
}

/* How many elements of its sweep a thread can hold at once, by registers and by code size. */
static int element_budget(const kg_survey *s, int most) {
  int words = s->outer_folds;
  for (int i = 0; i < s->accesses.count; i++)
    if (s->accesses.items[i].index->uses &
        kg_span_uses(s->kernel->inner.count ? &s->kernel->inner : &s->kernel->outer))
      words += s->accesses.items[i].element_bytes == 8 ? 2 : 1;
  int64_t budget =
      kg_least(RESIDENT_VALUES / kg_greatest(words, 1), MOST_UNROLLED_COST / element_cost(s));
  return (int)kg_greatest(1, kg_least(budget, most));
}

static int within_budget(int lanes, int budget) {
  return kg_power_reaching(budget / 2.0 + 0.5, 1, lanes);
}

static double full_grid(const kg_survey *s) {
  return (double)s->target->compute_units * BLOCKS_PER_UNIT;
}

static void split_if_idle(kg_survey *s, kg_schedule *schedule, double blocks, int step) {
  double length = s->inner;
  if (s->longest == INT64_MAX)
    length = fmax(length, 4 * full_grid(s) * step / blocks);
  double steps = fmax(2, ceil(length * blocks / full_grid(s) / step));
  bool idle = blocks < 2 * s->target->compute_units && 2 * steps * step <= length;
  /* Long rows that may turn out few are split too. */
  idle |= !s->fixed_outer && s->fixed_inner && length >= 6.0 * step;
  if (!kg_can_split(s) || !kg_decide(s, idle))
    return;
  if (!s->fixed_outer || !s->fixed_inner) {
    steps = 2;
    schedule->blocks = kg_vary(s, (int)full_grid(s), 1, 8);
  }
  schedule->segment = s->random ? kg_vary(s, 0, 16, 512) : (int64_t)fmin(steps, 1 << 20) * step;
}

/* Keeps a row in the registers of as few threads as can hold it. */
static bool try_resident(kg_survey *s, kg_schedule *schedule, int widest) {
  int64_t length = s->longest;
  int budget = element_budget(s, 32);
  int lanes = within_budget(dividing_lanes(s, &s->kernel->inner, schedule->lane_axis, 16), budget);
  int unroll = budget / lanes;
  if (length > (int64_t)widest * unroll * lanes || !kg_decide(s, true))
    return false;
  double vectors = ceil((double)length / lanes);
  int fewest = kg_power_reaching(vectors / unroll, 1, widest);
  /* A row takes at least a whole 128-byte line, and more threads when rows are few. */
  double wanted = fmax(32.0 / lanes, full_grid(s) * BLOCK / 2 / s->outer);
  schedule->along =
      kg_vary(s, kg_power_reaching(fmin(wanted, vectors), fewest, widest), fewest, widest);
  schedule->vector = lanes;
  schedule->unroll = (int)ceil(vectors / schedule->along);
  return schedule->resident = true;
}

static void schedule_columns_of(kg_survey *s, kg_schedule *schedule, double columns, double length,
                                int widest) {
  schedule->across = kg_vary(s, kg_power_reaching(columns / schedule->vector, 1, widest), 1, 32);
  schedule->along =
      kg_vary(s, kg_power_reaching(length / schedule->unroll, 1, BLOCK / schedule->across), 1, 8);
}

static void schedule_rows(kg_survey *s, kg_schedule *schedule, kg_schedule *combine) {
  int widest = (int)kg_least(WIDEST_ROW, s->target->max_threads);
  if (!try_resident(s, schedule, widest)) {
    kg_go_online(s, schedule);
    int budget = element_budget(s, 16);
    schedule->vector =
        kg_vary(s, within_budget(widest_lanes(s, schedule->lane_axis), budget), 1, 8);
    schedule->unroll = kg_vary(s, within_budget(8, budget / schedule->vector), 1, 4);
    schedule->along = kg_vary(s, BLOCK, 8, BLOCK);
    split_if_idle(s, schedule, s->outer, BLOCK * schedule->vector * schedule->unroll);
    if (!schedule->segment && s->outer < full_grid(s) && s->inner > 16384 && !s->random)
      schedule->along = widest;
  }
  int spare = schedule->resident
                  ? (int)kg_greatest(1, (s->outer_folds ? BLOCK : BLOCK / 2) / schedule->along)
                  : 1;
  schedule->across = kg_vary(s, kg_power_reaching(s->outer, 1, spare), 1, spare);
  *combine = *schedule;
  if (s->outer_folds) {
    int wanted = 3 * s->target->compute_units;
    double rows = s->fixed_outer ? ceil(s->outer / wanted / schedule->across) : 0;
    schedule->blocks = s->fixed_outer ? 0 : kg_vary(s, wanted, 1, 8);
    schedule->tile = (int64_t)schedule->across * kg_vary(s, (int)fmin(fmax(rows, 4), 128), 1, 8);
    *combine = (kg_schedule){KG_COLUMNS, schedule->lane_axis, .vector = 1, .unroll = 4};
    schedule_columns_of(s, combine, s->inner, s->outer / (double)schedule->tile, 8);
  }
}

static void schedule_columns(kg_survey *s, kg_schedule *schedule, kg_schedule *combine) {
  int64_t length = s->longest;
  schedule->resident = length < KG_SHORTEST_UNORDERED;
  if (!schedule->resident)
    kg_go_online(s, schedule);
  int budget = element_budget(s, 32), widest_state = 4;
  for (int i = 0; i < s->terms.count; i++)
    if (s->terms.items[i]->kind == KG_TERM_STATE && kg_dtype_bytes(s->terms.items[i]->dtype) == 8)
      widest_state = 8;
  schedule->vector = dividing_lanes(s, &s->kernel->outer, schedule->lane_axis, 16 / widest_state);
  schedule->vector =
      within_budget(schedule->vector, schedule->resident ? budget / (int)length : budget);
  schedule->unroll = schedule->resident
                         ? (int)length
                         : kg_vary(s, within_budget(8, budget / schedule->vector), 1, 8);
  schedule_columns_of(s, schedule, s->outer, s->inner, s->inner < 256 ? BLOCK : 32);
  if (s->ordered)
    schedule->along = 1;
  if (!schedule->resident)
    split_if_idle(s, schedule, ceil(s->outer / schedule->across / schedule->vector),
                  schedule->along * schedule->unroll * (s->ordered ? 64 : 1));
  *combine = *schedule;
  if (schedule->segment && !s->last_pass && !s->ordered) {
    combine->vector = 1;
    combine->unroll = 4;
    double partials = s->inner / (double)schedule->segment;
    if (!s->fixed_inner)
      partials = schedule->blocks / ceil(s->outer / schedule->across / schedule->vector);
    schedule_columns_of(s, combine, s->outer, partials, 8);
  }
}

void kg_schedule_for_gpu(kg_survey *s, kg_schedule *schedule, kg_schedule *combine) {
  if (schedule->family == KG_ROWS) {
    schedule_rows(s, schedule, combine);
  } else if (schedule->family == KG_COLUMNS) {
    schedule_columns(s, schedule, combine);
  } else if (schedule->family == KG_TRANSPOSE) {
    schedule->vector =
        kg_vary(s, kg_power_reaching(widest_lanes(s, schedule->lane_axis), 4, 8), 4, 8);
    for (int i = 0; i < s->accesses.count; i++)
      if (s->accesses.items[i].element_bytes > 2)
        schedule->vector = 4;
    schedule->segment = schedule->tile = (int64_t)TILE_VECTORS * schedule->vector;
    schedule->along = TILE_VECTORS;
    schedule->across = 4 * schedule->vector;
    schedule->unroll = 2;
  } else {
    int budget = element_budget(s, 16);
    schedule->vector =
        kg_vary(s, within_budget(widest_lanes(s, schedule->lane_axis), budget), 1, 8);
    double vectors = s->outer / schedule->vector;
    bool plenty = vectors >= 4 * full_grid(s) * BLOCK && budget >= 2 * schedule->vector;
    schedule->unroll = kg_vary(s, plenty ? 2 : 1, 1, 4);
    schedule->along = kg_vary(s, BLOCK, 32, BLOCK);
    schedule->across = 1;
    schedule->segment = (int64_t)schedule->along * schedule->vector * schedule->unroll;
  }
}

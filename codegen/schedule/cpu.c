/* Schedules for CPUs. They depend on the target alone, never on this machine's thread count. */
#include "codegen/schedule/survey.h"

#include <math.h>

enum {
  POINTWISE_SEGMENT = 8192,
  TILE_VECTORS = 32, /* A transposed tile is half a page long, and as high as L2 then allows. */
  FEWEST_LINES = 64,
  MOST_LINES = 256,
  LONGEST_RESIDENT = 32768, /* With what it keeps, such a row still fits in L2. */
  LONGEST_REREAD = 2048,    /* Past this, one online pass overlaps memory better than two. */
  LONGEST_NARROW = 32,      /* Rows that the prefetcher can follow at once. */
  SHORTEST_SEGMENT = 16384, /* Elements that are worth a block of their own. */
  PANEL_STATE_BYTES = 24 << 10
};
enum { AVX2_BYTES = 32, INTERLEAVED = 4, MOST_INTERLEAVED_LANES = 32 };
enum { SHORTEST_CHAIN = 32, LONGEST_CHAIN = 64 }; /* In the op table's costs. */

static int lanes_for(kg_survey *s, double extent) {
  int widest = 1;
  for (int i = 0; i < s->terms.count; i++)
    if (s->terms.items[i]->uses & KG_USES_AXES && kg_dtype_bytes(s->terms.items[i]->dtype) > widest)
      widest = kg_dtype_bytes(s->terms.items[i]->dtype);
  for (int i = 0; i < s->accesses.count; i++)
    if (!s->accesses.items[i].load && s->accesses.items[i].element_bytes > widest)
      widest = s->accesses.items[i].element_bytes;
  int most = s->target->vector_bytes / widest;
  return kg_vary(s, kg_power_reaching(extent, 1, most), 1, most);
}

static int cost_along(const kg_survey *s, const kg_span *span) {
  int cost = 1;
  for (int i = 0; i < s->terms.count; i++)
    if (s->terms.items[i]->kind == KG_TERM_OP && s->terms.items[i]->uses & kg_span_uses(span))
      cost += kg_ops[s->terms.items[i]->op].cost;
  return cost;
}

/* Fewer vectors a step as the body grows: it hides its own latency, and takes long to compile. */
static int unroll_for(kg_survey *s, int most) {
  return kg_vary(s, kg_power_reaching(128.0 / cost_along(s, &s->kernel->inner), 1, most), 1, 8);
}

/* Quotients and roots are costly too, but the divider sets their pace, and not the chain. */
static bool has_polynomial(const kg_survey *s) {
  for (int i = 0; i < s->terms.count; i++) {
    const kg_term *term = s->terms.items[i];
    if (term->kind == KG_TERM_OP && term->uses & KG_USES_AXES && term->op != KG_OP_DIV &&
        term->op != KG_OP_SQRT && term->op != KG_OP_RSQRT &&
        kg_ops[term->op].cost >= kg_ops[KG_OP_EXP].cost)
      return true;
  }
  return false;
}

/* AVX2's elementary functions are chains too long for the processor to overlap. Unrolling lays such
 * chains end to end, where a vector of several registers interleaves them. */
static int interleaved_lanes(kg_survey *s, int lanes, double run) {
  int cost = cost_along(s, &s->kernel->outer);
  if (s->target->vector_bytes != AVX2_BYTES || cost < SHORTEST_CHAIN || cost > LONGEST_CHAIN ||
      lanes * INTERLEAVED > MOST_INTERLEAVED_LANES || !has_polynomial(s))
    return lanes;
  bool pays = run >= 8 * INTERLEAVED * lanes && s->outer >= POINTWISE_SEGMENT;
  return lanes * kg_vary(s, pays ? INTERLEAVED : 1, 1, INTERLEAVED);
}

/* Splits the folds if `blocks` are too few for the cores. A step of the sweep takes `width`
 * elements. */
static void split_if_idle(kg_survey *s, kg_schedule *schedule, double blocks, double length,
                          double width) {
  int cores = s->target->compute_units;
  if (!kg_can_split(s))
    return;
  if (s->longest == INT64_MAX)
    length = fmax(length, 4.0 * cores * SHORTEST_SEGMENT / (blocks * width));
  double segment = fmax(length * blocks / (2 * cores), SHORTEST_SEGMENT / width);
  bool idle = blocks < cores && segment * 2 <= length;
  /* Rows that may turn out few are split too, unless a last pass would then miss the cache. */
  idle |=
      !s->fixed_outer && s->fixed_inner && !s->last_pass && length * width >= 4 * SHORTEST_SEGMENT;
  if (!kg_decide(s, idle))
    return;
  if (!s->fixed_outer || !s->fixed_inner) {
    segment = SHORTEST_SEGMENT / width;
    schedule->blocks = kg_vary(s, 2 * cores, 1, 8);
  }
  schedule->segment = kg_vary(s, kg_power_reaching(segment * kg_leeway(s), 1, 1 << 30), 2, 256);
}

static void schedule_rows(kg_survey *s, kg_schedule *schedule, kg_schedule *combine) {

  double run = kg_run_extent(s, &s->kernel->inner, schedule->lane_axis);
  bool several_passes = s->fold_passes + s->last_pass > 1;
  schedule->vector = lanes_for(s, run);
  schedule->resident = s->longest <= LONGEST_RESIDENT && several_passes &&
                       kg_decide(s, s->last_pass || s->longest <= LONGEST_REREAD);
  if (!schedule->resident)
    kg_go_online(s, schedule);
  schedule->unroll = schedule->online ? kg_vary(s, 8, 1, 8) : unroll_for(s, 4);
  if (!schedule->resident)
    split_if_idle(s, schedule, s->outer, run < s->inner ? s->inner / run : run,
                  run < s->inner ? run : 1);
  *combine = *schedule;
  if (s->outer_folds) {
    int wanted = 4 * s->target->compute_units;
    schedule->blocks = s->fixed_outer ? 0 : kg_vary(s, wanted, 1, 8);
    schedule->tile =
        kg_vary(s, kg_power_reaching(s->fixed_outer ? s->outer / wanted : 0, 16, 128), 1, 16);
    *combine = (kg_schedule){KG_PANELS,
                             schedule->lane_axis,
                             .vector = schedule->vector,
                             .unroll = 4,
                             .along = 1,
                             .across = 1,
                             .tile = 16 * (int64_t)schedule->vector};
  }
}

static void schedule_columns(kg_survey *s, kg_schedule *schedule, kg_schedule *combine) {

  double columns = kg_run_extent(s, &s->kernel->outer, schedule->lane_axis), width = 0;
  width = schedule->vector = lanes_for(s, columns);
  schedule->resident = s->longest < KG_SHORTEST_UNORDERED;
  if (!schedule->resident && (s->inner > LONGEST_NARROW || s->random))
    kg_go_online(s, schedule);
  schedule->unroll =
      schedule->resident ? (int)s->longest : kg_vary(s, schedule->online ? 8 : 4, 1, 8);
  /* Panels stream along their columns, which pays only where those are contiguous. */
  double along_rows = 0, along_columns = 0;
  kg_best_lane_axis(s, &s->kernel->inner, &along_rows);
  kg_best_lane_axis(s, &s->kernel->outer, &along_columns);
  if (!schedule->resident &&
      kg_decide(s, s->inner > LONGEST_NARROW && columns > width && along_columns > along_rows)) {
    int most =
        kg_power_reaching(PANEL_STATE_BYTES / (8.0 * s->state_count), schedule->vector, 4096);
    schedule->family = KG_PANELS;
    schedule->tile =
        kg_vary(s, kg_power_reaching(columns, schedule->vector, most), schedule->vector, 128);
    width = fmin(columns, (double)schedule->tile);
  }
  if (!schedule->resident && !(s->custom && schedule->family == KG_PANELS))
    split_if_idle(s, schedule, s->outer / columns * ceil(columns / width), s->inner, width);
  *combine = *schedule;
  if (!s->last_pass && schedule->tile > 16 * (int64_t)schedule->vector)
    combine->tile = 16 * (int64_t)schedule->vector;
}

void kg_schedule_for_cpu(kg_survey *s, kg_schedule *schedule, kg_schedule *combine) {
  schedule->along = schedule->across = 1;
  if (schedule->family == KG_ROWS) {
    schedule_rows(s, schedule, combine);
  } else if (schedule->family == KG_COLUMNS) {
    schedule_columns(s, schedule, combine);
  } else {
    double run = kg_run_extent(s, &s->kernel->outer, schedule->lane_axis);
    schedule->vector = lanes_for(s, run);
    if (schedule->family == KG_POINTWISE)
      schedule->vector = interleaved_lanes(s, schedule->vector, run);
    schedule->unroll = kg_vary(s, 1, 1, 4);
    schedule->segment =
        kg_vary(s, kg_power_reaching(POINTWISE_SEGMENT * kg_leeway(s), 64, 1 << 30), 64, 1024);
  }
  if (schedule->family == KG_TRANSPOSE) {
    schedule->vector = kg_power_reaching(schedule->vector, 1, 16);
    schedule->segment = kg_vary(s, TILE_VECTORS * schedule->vector, 16, 64);
    double lines = s->outer / (4.0 * s->target->compute_units * (double)schedule->segment);
    schedule->tile = kg_vary(s, kg_power_reaching(lines, FEWEST_LINES, MOST_LINES), 16, 128);
  }
}

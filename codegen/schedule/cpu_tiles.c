/* Tiles for matrix products and attention on CPUs. */
#include "codegen/schedule/survey.h"

#include "ir/expr_form.h"

#include <math.h>

enum {
  MOST_LANES = 16,
  LEAST_PRODUCTS = 2048, /* Fewer are not worth the code. */
  DEPTH_BYTES = 3072,    /* Of a staged row: a strip of them stays in L1. */
  CHUNK_VECTORS = 8448,  /* Of the right factors, which take about half of L2. */
  ROW_BAND = 48,         /* Every height and vector divides it. */
  STREAMED_VECTORS = 2048,
  LEAST_STREAMED = 1 << 20,
  PATCH_BYTES = 384 << 10,
  MOST_ROWS = 192,
  MOST_COLUMNS = 512,
  AMX_DEPTH_BYTES = 1024, /* Its strips are taller. */
  AMX_KEPT_BYTES = 5 << 18,
  AMX_ROWS = 512,
  AMX_COLUMNS = 256,
  WIDEST_HEAD = 512,
  MOST_KEYS = 96,
  KEYS_BYTES = 16 << 10, /* Of a tile of scores. */
  SHORTEST_SEGMENT = 1024
};

static double extent_of(const kg_survey *s, const kg_span *span) {
  return kg_typical(kg_span_extent(s->kernel->exprs, span));
}

static double round_up(double value, double unit) { return ceil(value / unit) * unit; }

/* The length of the fewest equal pieces, none much over `most`, in whole units. */
static int64_t even_piece(double extent, double most, int unit) {
  return (int64_t)round_up(fmax(extent, 1) / ceil(fmax(extent, 1) / fmax(most, unit)), unit);
}

/* The block of sums that takes least time over `lines` by `width`: each step of it loads a scalar
 * for each line and its vectors, and multiplies them all. */
static void choose_registers(kg_survey *s, kg_schedule *schedule, double lines, double width) {
  static const int heights[] = {1, 2, 3, 4, 6, 8};
  double least = INFINITY;
  for (int vectors = 1; vectors <= 4; vectors++)
    for (size_t i = 0; i < KG_COUNT(heights); i++) {
      int height = heights[i], sums = height * vectors, loads = height + vectors;
      /* Two units of four cycles' latency need eight independent sums, and a loop has its own cost.
       */
      double step = fmax(fmax(sums, loads), 8) + 0.25 * loads + 2;
      double time = step * ceil(lines / height) * ceil(width / (vectors * schedule->vector));
      time = kg_doubt(s, time, (int[]){height, vectors}, 2 * sizeof(int));
      if (sums + vectors + 1 > s->target->registers ||
          !(s->random ? kg_decide(s, false) : time < least))
        continue;
      least = time;
      schedule->height = height;
      schedule->unroll = vectors;
    }
  if (isinf(least))
    schedule->height = schedule->unroll = 1;
}

static void choose_amx_tiles(kg_survey *s, kg_schedule *schedule, double lines, double width) {
  schedule->vector = KG_AMX_LINES;
  schedule->height = KG_AMX_LINES * (kg_decide(s, lines > KG_AMX_LINES) ? 2 : 1);
  schedule->unroll = kg_decide(s, width > KG_AMX_LINES) ? 2 : 1;
}

static void split_if_idle(kg_survey *s, kg_schedule *schedule, double blocks) {
  double parts = fmin(s->target->compute_units / blocks, s->inner / SHORTEST_SEGMENT);
  if (!s->ordered && kg_decide(s, parts >= 4))
    schedule->segment = s->random ? kg_vary(s, 0, 16, 64)
                                  : even_piece(s->inner, s->inner / floor(fmax(parts, 2)), 64);
}

bool kg_can_pair(const kg_survey *s, const kg_contraction *c) {
  bool can = !s->strict && s->target->capabilities & KG_CAN_DOT_PAIRS && c->dtype == KGEN_F32;
  for (int i = 0; i < c->count; i++)
    can &= kg_narrow_factor(c->products[i].left)->dtype == KGEN_BF16 &&
           kg_narrow_factor(c->products[i].right)->dtype == KGEN_BF16;
  return can && !s->ordered;
}

/* Whether the right factor is large, runs along the columns, and meets so few rows that the time to
 * fetch it matters. */
static bool streams_right(const kg_survey *s, const kg_contraction *c) {
  if (c->patch || extent_of(s, &c->rows) > MOST_ROWS)
    return false;
  for (int i = 0; i < s->accesses.count; i++) {
    const kg_access *access = &s->accesses.items[i];
    if (access->load && access->bytes >= LEAST_STREAMED &&
        access->index->uses & kg_span_uses(&c->depth) &&
        kg_stride(access->index, kg_last_axis(&c->columns)) == 1 && c->depth.count == 1)
      return true;
  }
  return false;
}

/* One block takes all the rows, and chunks so shallow that the next fits in L2 beside them. */
static void tile_for_streaming(kg_survey *s, const kg_contraction *c, kg_schedule *schedule) {
  double batch = extent_of(s, &c->batch), columns = extent_of(s, &c->columns);
  int panel = schedule->unroll * schedule->vector;
  double widest =
      fmin(kg_leeway(s) * MOST_COLUMNS, batch * columns / (s->target->compute_units / 2.0));
  schedule->tile = even_piece(columns, fmax(floor(widest / panel), 2) * panel, panel);
  schedule->rows = (int64_t)round_up(extent_of(s, &c->rows), schedule->height);
  double vectors = kg_leeway(s) * STREAMED_VECTORS * (schedule->paired ? 2 : 1);
  schedule->depth =
      even_piece(s->inner, vectors * schedule->vector / (double)(schedule->tile * c->count), 16);
}

static int64_t choose_depth(kg_survey *s, const kg_contraction *c, bool amx, int bytes) {
  if (s->random)
    return kg_vary(s, 0, 16, 64);
  int unit = amx ? KG_AMX_DEPTH : 16;
  /* Whole runs of the depth stage without masks. */
  kg_expr run = kg_last_axis(&c->depth)->extent;
  if (c->depth.count > 1 && kg_is_const(run) && run->value <= 256)
    unit = (int)(run->value * (1 + run->value % 2));
  return even_piece(s->inner, kg_leeway(s) * (amx ? AMX_DEPTH_BYTES : DEPTH_BYTES) / bytes, unit);
}

static void tile_dot(kg_survey *s, const kg_contraction *c, kg_schedule *schedule) {
  double batch = extent_of(s, &c->batch), rows = extent_of(s, &c->rows),
         columns = extent_of(s, &c->columns);
  schedule->paired = kg_can_pair(s, c);
  int bytes = schedule->paired ? 2 : kg_dtype_bytes(c->dtype), cores = s->target->compute_units;
  schedule->amx = schedule->paired && s->target->capabilities & KG_CAN_AMX && kg_decide(s, true);
  (schedule->amx ? choose_amx_tiles : choose_registers)(s, schedule, rows, columns);
  int panel = schedule->unroll * schedule->vector;
  schedule->depth = choose_depth(s, c, schedule->amx, bytes);
  double widest = fmin((double)CHUNK_VECTORS * s->target->vector_bytes /
                           ((double)schedule->depth * bytes * c->count),
                       schedule->amx ? AMX_COLUMNS : MOST_COLUMNS);
  widest *= kg_leeway(s);
  schedule->tile = even_piece(columns, fmax(floor(widest / panel), 1) * panel, panel);
  /* Cores that split the rows stage the same columns, so few rows go with narrow tiles. */
  while (schedule->tile > 2 * (int64_t)panel &&
         batch * ceil(columns / (double)schedule->tile) * ceil(rows / MOST_ROWS) < cores)
    schedule->tile = even_piece(columns, (double)schedule->tile - panel, panel);
  double blocks = batch * ceil(columns / (double)schedule->tile);
  /* Turned rows are stored as vectors. */
  int band = c->turned && rows > 2 * MOST_ROWS && !schedule->amx ? ROW_BAND : schedule->height;
  double tallest = fmin(rows * blocks / (4 * cores), MOST_ROWS);
  /* AMX outruns L3, so panels that do not stay in L2 must serve more rows each time. */
  if (schedule->amx && s->inner * (double)(schedule->tile * bytes * c->count) > AMX_KEPT_BYTES)
    tallest = fmin(rows * blocks / cores, AMX_ROWS);
  schedule->rows = even_piece(rows, kg_leeway(s) * fmax(tallest, ROW_BAND), band);
  while (c->patch && schedule->rows > ROW_BAND &&
         kg_patch_length(c->patch, schedule->rows) * c->patch->channel_count * bytes > PATCH_BYTES)
    schedule->rows -= band;
  if (streams_right(s, c) && kg_decide(s, true)) {
    tile_for_streaming(s, c, schedule);
    blocks = batch * ceil(columns / (double)schedule->tile);
  } else if (s->random) {
    schedule->tile = (int64_t)panel * kg_vary(s, 0, 1, 2);
    schedule->rows = (int64_t)schedule->height * kg_vary(s, 0, 1, 16);
  }
  split_if_idle(s, schedule, blocks * ceil(rows / (double)schedule->rows));
}

/* Vectors lie along the rows, so that a row's maximum and total stay in one lane. */
static bool tile_attention(kg_survey *s, const kg_contraction *c, kg_schedule *schedule) {
  kg_exprs *exprs = s->kernel->exprs;
  double rows = extent_of(s, &c->rows);
  schedule->tile = kg_greatest(kg_span_extent(exprs, &c->columns)->high, 1);
  if (schedule->tile > WIDEST_HEAD || kg_span_extent(exprs, &s->kernel->nested)->high > WIDEST_HEAD)
    return false;
  choose_registers(s, schedule, (double)schedule->tile, rows);
  schedule->rows = (int64_t)schedule->unroll * schedule->vector;
  double keys =
      fmin((double)KEYS_BYTES / (double)schedule->rows / kg_dtype_bytes(c->dtype), MOST_KEYS);
  schedule->depth = s->random ? (int64_t)schedule->height * kg_vary(s, 0, 1, 8)
                              : (int64_t)round_up(fmin(keys * kg_leeway(s), s->inner), ROW_BAND);
  split_if_idle(s, schedule, extent_of(s, &c->batch) * ceil(rows / (double)schedule->rows));
  return true;
}

bool kg_tile_for_cpu(kg_survey *s, const kg_contraction *c, kg_schedule *schedule,
                     kg_schedule *combine) {
  int lanes = (int)kg_least(s->target->vector_bytes / kg_dtype_bytes(c->dtype), MOST_LANES);
  schedule->along = schedule->across = 1;
  /* Before AVX2, an FMA would be emulated. */
  schedule->contracts = !s->strict && (s->target->isa != KG_ISA_X86 || s->target->generation >= 3);
  schedule->vector = kg_vary(s, lanes, 2, lanes);
  if (c->score) {
    if (!tile_attention(s, c, schedule))
      return false;
  } else {
    double area = extent_of(s, &c->rows) * extent_of(s, &c->columns);
    if (!kg_decide(s, area >= 2 * lanes && s->outer * s->inner >= LEAST_PRODUCTS) &&
        !kg_decide(s, false))
      return false;
    tile_dot(s, c, schedule);
  }
  *combine = (kg_schedule){KG_COLUMNS,  schedule->lane_axis, .vector = schedule->vector,
                           .unroll = 1, .along = 1,          .across = 1};
  return true;
}

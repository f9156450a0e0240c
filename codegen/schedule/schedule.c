/* Picks a kernel's family of schedules, and lays its axes out as nests. */
#include "codegen/schedule/survey.h"

#include "codegen/targets/units.h"

#include <inttypes.h>
#include <math.h>

enum {
  MOST_BUFFERS = 112, /* OpenCL promises 1,024 bytes of arguments. */
  SHORTEST_TRANSPOSED = 8,
  MOST_TILE_TURNS = 128, /* Rows whose outer sums one thread adds up in turn. */
  LONGEST_SEGMENT = 1 << 30,
  LEAST_STREAMED = 12 << 20 /* Bytes written, past which the caches would not keep them anyway. */
};

const char *kg_family_name(kg_family family) {
  static const char *const names[] = {"pointwise", "transpose", "rows",     "columns",
                                      "panels",    "dot",       "attention"};
  return names[family];
}

bool kg_is_staged(const kg_term *term, kg_expr lane_axis, kg_expr staged_axis) {
  return term->kind == KG_TERM_LOAD && !(term->uses & KG_USES_DATA) &&
         fabs(kg_stride(term->index, lane_axis)) >= SHORTEST_TRANSPOSED &&
         kg_stride(term->index, staged_axis) == 1;
}

static kg_expr find_staged_axis(kg_survey *s, kg_expr lane_axis) {
  kg_span rest = s->kernel->outer, run = kg_take_run(s, &rest, lane_axis);
  kg_expr best = NULL;
  double most = 0;
  for (int i = 0; i < rest.count; i++) {
    double bytes = 0;
    for (int j = 0; j < s->accesses.count; j++)
      if (s->accesses.items[j].load &&
          kg_is_staged(s->accesses.items[j].load, lane_axis, rest.axes[i]))
        bytes += s->accesses.items[j].bytes;
    if (bytes > most) {
      most = bytes;
      best = rest.axes[i];
    }
  }
  bool wide = kg_typical(kg_span_extent(s->kernel->exprs, &run)) >= SHORTEST_TRANSPOSED && best &&
              kg_run_extent(s, &rest, (int)best->value) >= SHORTEST_TRANSPOSED;
  return best && (wide || s->random) ? best : NULL;
}

static kg_schedule choose_family(kg_survey *s) {
  double across = 0, along = 0;
  kg_expr outer = kg_best_lane_axis(s, &s->kernel->outer, &across);
  kg_expr inner = kg_best_lane_axis(s, &s->kernel->inner, &along);
  kg_schedule schedule = {KG_COLUMNS, outer ? (int)outer->value : -1};
  if (!inner) {
    kg_expr staged = find_staged_axis(s, outer);
    schedule.family = staged ? KG_TRANSPOSE : KG_POINTWISE;
    schedule.staged_axis = staged ? (int)staged->value : -1;
  } else if (s->outer_folds || (!s->ordered && kg_decide(s, along >= across))) {
    if (s->outer_folds && (s->ordered || kg_span_extent(s->kernel->exprs, &s->kernel->outer)->high <
                                             KG_SHORTEST_UNORDERED))
      kg_raise(KGEN_ERROR_LIMIT, "a reduction that keeps index order cannot run both ways");
    schedule = (kg_schedule){KG_ROWS, (int)inner->value};
  }
  return schedule;
}

static void append_span(kg_span *to, const kg_span *from) {
  for (int i = 0; i < from->count; i++)
    to->axes[to->count++] = from->axes[i];
}

/* Takes the lane axis and its run out of `span`. A GPU thread finds its place by division in any
 * case, so there the other axes come along, and vectors may cross their edges. */
static kg_span take_lanes(const kg_survey *s, kg_span *span, int lane_axis) {
  kg_span run = kg_take_run(s, span, kg_find_axis(s->kernel, lane_axis));
  if (kg_is_cpu(s->target))
    return run;
  kg_span all = *span;
  append_span(&all, &run);
  span->count = 0;
  return all;
}

static void lay_out(const kg_survey *s, kg_nest *nest) {
  const kg_kernel *kernel = s->kernel;
  const kg_schedule *schedule = &nest->schedule;
  nest->batch = kernel->outer;
  switch (schedule->family) {
  case KG_POINTWISE: nest->minor = take_lanes(s, &nest->batch, schedule->lane_axis); break;
  case KG_TRANSPOSE:
    nest->minor = kg_take_run(s, &nest->batch, kg_find_axis(kernel, schedule->lane_axis));
    nest->columns = kg_take_run(s, &nest->batch, kg_find_axis(kernel, schedule->staged_axis));
    break;
  case KG_ROWS:
    nest->major = kernel->inner;
    nest->minor = take_lanes(s, &nest->major, schedule->lane_axis);
    break;
  case KG_COLUMNS:
  case KG_PANELS:
    nest->columns = take_lanes(s, &nest->batch, schedule->lane_axis);
    nest->minor = kernel->inner;
    break;
  case KG_DOT:
  case KG_ATTENTION:
    nest->batch = nest->contraction->batch;
    nest->rows = nest->contraction->rows;
    nest->columns = nest->contraction->columns;
    nest->minor = nest->contraction->depth;
    break;
  }
}

static kg_expr pieces(kg_exprs *exprs, const kg_span *span, int64_t length) {
  return kg_ceil_div(exprs, kg_span_extent(exprs, span), kg_const(exprs, length));
}

/* The multiple of `shortest` that cuts `total` into about as many pieces as the schedule wants. */
static kg_expr stretched(const kg_nest *nest, int64_t shortest, kg_expr total, int64_t most) {
  kg_exprs *exprs = nest->kernel->exprs;
  if (!nest->schedule.blocks)
    return kg_const(exprs, shortest);
  kg_expr times = kg_ceil_div(exprs, total, kg_const(exprs, shortest * nest->schedule.blocks));
  times = kg_min(exprs, times, kg_const(exprs, most / shortest));
  return kg_scale(exprs, kg_max(exprs, times, kg_const(exprs, 1)), shortest);
}

static void size_grid(kg_nest *nest) {
  kg_exprs *exprs = nest->kernel->exprs;
  const kg_schedule *schedule = &nest->schedule;
  int64_t rows = 1, columns = schedule->tile;
  if (schedule->family == KG_ROWS)
    rows = schedule->across;
  if (schedule->family == KG_COLUMNS)
    columns = (int64_t)schedule->across * schedule->vector;
  nest->tiles = nest->columns.count ? pieces(exprs, &nest->columns, columns) : kg_const(exprs, 1);
  nest->row_tiles =
      nest->rows.count ? pieces(exprs, &nest->rows, schedule->rows) : kg_const(exprs, 1);
  nest->tiles = kg_mul(exprs, nest->tiles, nest->row_tiles);
  nest->segments = kg_const(exprs, 1);
  nest->segment_length = nest->tile_rows = NULL;
  kg_expr batches = pieces(exprs, &nest->batch, rows);
  if (schedule->family == KG_ROWS && schedule->tile) {
    kg_expr all = kg_span_extent(exprs, &nest->batch);
    nest->tile_rows = stretched(nest, schedule->tile, all, MOST_TILE_TURNS * rows);
    batches = kg_ceil_div(exprs, all, nest->tile_rows);
  }
  if (schedule->segment) {
    kg_expr swept = kg_span_extent(exprs, nest->major.count ? &nest->major : &nest->minor);
    kg_expr total = kg_mul(exprs, swept, kg_mul(exprs, batches, nest->tiles));
    nest->segment_length = stretched(nest, schedule->segment, total, LONGEST_SEGMENT);
    nest->segments = kg_ceil_div(exprs, swept, nest->segment_length);
  }
  if (nest->phase == KG_PHASE_COMBINE)
    nest->segments = kg_max(exprs, nest->segments, kg_const(exprs, 1));
  nest->grid = kg_mul(exprs, batches, kg_mul(exprs, nest->segments, nest->tiles));
}

static kg_expr streaming_condition(kg_survey *s) {
  kg_exprs *exprs = s->kernel->exprs;
  kg_expr bytes = kg_const(exprs, 0);
  for (int i = 0; i < s->kernel->stores.count && s->target->capabilities & KG_CAN_STREAM; i++) {
    kg_type type = kg_node_of(s->kernel->function, s->kernel->stores.items[i].buffer)->type;
    bytes = kg_add(exprs, bytes,
                   kg_scale(exprs, kg_element_count(exprs, type), kg_dtype_bytes(type.dtype)));
  }
  int64_t least = s->random & 64 ? 0 : LEAST_STREAMED;
  /* Tuning may do the opposite, but not to what a later launch would find in a near cache. */
  if (s->steering && kg_decide(s, false) && kg_typical(bytes) >= LEAST_STREAMED / 8.0)
    return kg_const(exprs, kg_typical(bytes) <= (double)least);
  return kg_less(exprs, kg_const(exprs, least), bytes);
}

static kg_nest combining_nest(const kg_survey *s, kg_nest *first, kg_schedule schedule) {
  kg_exprs *exprs = s->kernel->exprs;
  first->phase = KG_PHASE_PARTIAL;
  first->partials = s->outer_folds ? first->grid : first->segments;
  first->states = kg_span_extent(exprs, s->outer_folds ? &s->kernel->inner : &s->kernel->outer);
  kg_nest nest = *first;
  nest.phase = KG_PHASE_COMBINE;
  nest.schedule = schedule;
  append_span(&nest.batch, &nest.rows);
  nest.rows = (kg_span){0};
  if (first->contraction && !kg_is_cpu(s->target)) {
    append_span(&nest.batch, &nest.columns);
    nest.columns = nest.batch;
    nest.batch = (kg_span){0};
  }
  if (s->outer_folds) {
    nest.columns = nest.major;
    append_span(&nest.columns, &nest.minor);
    nest.batch = nest.major = nest.minor = (kg_span){0};
  }
  if (s->outer_folds || !s->last_pass)
    nest.schedule.segment = 0;
  size_grid(&nest);
  return nest;
}

static void check_buffer_count(const kg_survey *s, bool has_partials) {
  int count = has_partials ? s->state_count : 0;
  for (int i = 0; i < s->accesses.count; i++) {
    int first = 0;
    while (s->accesses.items[first].buffer != s->accesses.items[i].buffer)
      first++;
    count += first == i;
  }
  if (count > MOST_BUFFERS)
    kg_raise(KGEN_ERROR_LIMIT, "the kernel would take more than %d tensors", MOST_BUFFERS);
}

/* Both return the contraction, if the schedule tiles one. */
static const kg_contraction *choose(kg_survey *s, kg_schedule *schedule, kg_schedule *combine) {
  bool cpu = kg_is_cpu(s->target);
  const kg_contraction *contraction = kg_find_contraction(s, -1, schedule);
  if (contraction && (cpu ? kg_tile_for_cpu : kg_tile_for_gpu)(s, contraction, schedule, combine))
    return contraction;
  if (contraction && contraction->score)
    kg_raise(KGEN_ERROR_LIMIT, "the attention does not fit in a block");
  *schedule = choose_family(s);
  (cpu ? kg_schedule_for_cpu : kg_schedule_for_gpu)(s, schedule, combine);
  return NULL;
}

static const kg_contraction *adopt(kg_survey *s, kg_schedule schedule) {
  bool tiled = kg_is_tiled(schedule.family);
  const kg_contraction *contraction =
      tiled ? kg_find_contraction(s, schedule.lane_axis, &(kg_schedule){0}) : NULL;
  if (schedule.online && !tiled)
    kg_go_online(s, &schedule);
  bool splits = s->inner_folds && schedule.segment,
       tiles_rows = schedule.family == KG_ROWS && schedule.tile;
  if (tiles_rows != (s->outer_folds > 0) || (splits && !kg_can_split(s)) ||
      (s->custom && schedule.along > 1) || (tiled && !contraction))
    kg_raise(KGEN_ERROR_INVALID, "the schedule of the larger program does not suit this one");
  return contraction;
}

kg_nests kg_schedule_kernel(kg_kernel *kernel, const kg_schedule_options *options,
                            const kg_nests *like) {
  kg_survey s = {kernel, options->target, options->strict, options->seed, options->steering};
  kg_survey_kernel(&s);
  kg_schedule schedule = like ? like->items[0].schedule : (kg_schedule){0};
  kg_schedule combine = like ? like->items[1].schedule : (kg_schedule){0};
  const kg_contraction *contraction = like ? adopt(&s, schedule) : choose(&s, &schedule, &combine);
  kg_nests nests = {
      1, {{kernel, schedule, .contraction = contraction, .streams = streaming_condition(&s)}}};
  if (like)
    nests.items[0].streams = kg_const(kernel->exprs, !kg_equals(like->items[0].streams, 0));
  lay_out(&s, &nests.items[0]);
  size_grid(&nests.items[0]);
  if (s.outer_folds || (s.inner_folds && schedule.segment)) {
    nests.items[1] = combining_nest(&s, &nests.items[0], combine);
    nests.count = 2;
  }
  check_buffer_count(&s, nests.count == 2);
  for (int i = 0; i < nests.count; i++)
    (contraction && !i ? kg_estimate_tiles : kg_estimate)(&s, &nests.items[i]);
  return nests;
}

void kg_print_schedule(kg_text *out, const kg_nest *nest) {
  static const char *const phases[] = {"", ", partial", ", combining"};
  const kg_schedule *s = &nest->schedule;
  kg_print(out, "%s%s%s%s, vector %d, unroll %d", kg_family_name(s->family), phases[nest->phase],
           s->resident ? ", resident" : "", s->online ? ", online" : "", s->vector, s->unroll);
  if (s->along * s->across > 1)
    kg_print(out, ", threads %d x %d", s->along, s->across);
  if (s->segment)
    kg_print(out, ", segment %" PRId64, s->segment);
  if (s->stages)
    kg_print(out, ", %s, stages %d", kg_unit_at(s->unit)->name, s->stages);
  if (s->height)
    kg_print(out, ", height %d%s", s->height, s->amx ? ", amx" : s->paired ? ", paired" : "");
  if (s->rows)
    kg_print(out, ", tile %" PRId64 " x %" PRId64 " x %" PRId64, s->rows, s->tile, s->depth);
  else if (s->tile)
    kg_print(out, ", tile %" PRId64, s->tile);
  if (s->blocks && (nest->segment_length || nest->tile_rows))
    kg_print(out, ", stretched to %d blocks", s->blocks);
  if (!kg_equals(nest->streams, 0))
    kg_print(out, ", streaming");
  kg_print(out, "%s, grid ", nest->is_tuned ? ", tuned" : "");
  kg_expr_print(out, nest->grid, NULL);
}

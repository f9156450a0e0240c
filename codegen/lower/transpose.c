/* Tiled transposes. A block first copies the loads that run the other way into a tile, reading them
 * along their own contiguous axis, and then works along the stores' axis as pointwise code does. */
#include "codegen/lower/nest.h"
#include "codegen/lower/prefetch.h"

enum { MOST_LANES = 16 };

typedef struct tile {
  kg_emitter *e;
  kg_point *batch;
  kg_range columns, minor;
  kg_expr along, across; /* This thread's digits. */
} tile;

static kg_walk vector_walk(const tile *t, kg_range range) {
  const kg_schedule *schedule = &t->e->nest->schedule;
  return (kg_walk){range, schedule->vector, 1, schedule->along, t->along, .straight = !t->e->cpu};
}

static kg_walk line_walk(const tile *t, kg_range range) {
  const kg_schedule *schedule = &t->e->nest->schedule;
  return (kg_walk){range,
                   1,
                   t->e->cpu ? 1 : schedule->unroll,
                   schedule->across,
                   t->across,
                   .straight = !t->e->cpu};
}

/* Each thread scatters its vectors into the tile, whose odd pitch spreads them over the banks. */
static void stage_by_threads(const tile *t, kg_term *load, kg_cell cell) {
  kg_emitter *e = t->e;
  for (kg_walk lines = line_walk(t, t->minor); kg_walk_next(e, &lines);)
    for (kg_walk w = vector_walk(t, t->columns); kg_walk_next(e, &w);) {
      kg_point **points = kg_enter_steps(e, kg_enter(e, t->batch, &e->nest->columns, w.steps[0]),
                                         &e->nest->minor, &lines);
      for (int i = 0; i < lines.count; i++)
        kg_value_at(e, points[i], load);
      for (int i = 0; i < lines.count; i++)
        kg_write(e, points[i], cell, kg_number(e, 1), kg_value_at(e, points[i], load));
    }
}

/* Swaps the off-diagonal blocks of each size in turn. */
void kg_transpose_registers(kg_emitter *e, kg_ref *rows, int lanes) {
  for (int size = 1; size < lanes; size *= 2) {
    uint8_t low[MOST_LANES], high[MOST_LANES];
    for (int lane = 0; lane < lanes; lane++) {
      low[lane] = (uint8_t)(lane & size ? lanes + lane - size : lane);
      high[lane] = (uint8_t)(low[lane] + size);
    }
    for (int i = 0; i < lanes; i++)
      if (!(i & size)) {
        kg_ref a = rows[i], b = rows[i + size];
        rows[i] = kg_tir_permute(e->b, a, b, low, lanes);
        rows[i + size] = kg_tir_permute(e->b, a, b, high, lanes);
      }
  }
}

/* The tile has room for whole squares, so only the loads are masked. */
static void stage_by_squares(const tile *t, kg_term *load, kg_cell cell) {
  kg_emitter *e = t->e;
  kg_exprs *exprs = e->exprs;
  const kg_nest *nest = e->nest;
  int lanes = nest->schedule.vector;
  kg_expr side = kg_number(e, lanes);
  kg_expr a = kg_scale(exprs, kg_open_loop(e, kg_ceil_div(exprs, t->minor.length, side)), lanes);
  kg_expr b = kg_scale(exprs, kg_open_loop(e, kg_ceil_div(exprs, t->columns.length, side)), lanes);
  a = kg_add(exprs, t->minor.from, a);
  b = kg_add(exprs, t->columns.from, b);
  kg_point *column = kg_enter(e, t->batch, &nest->columns,
                              kg_step_at(e, b, lanes, kg_span_extent(exprs, &nest->columns)));
  kg_ref rows[MOST_LANES];
  for (int i = 0; i < lanes; i++) {
    kg_step line = kg_step_at(e, kg_offset(exprs, a, i), 1, kg_span_extent(exprs, &nest->minor));
    kg_prefetch_line(e, t->batch, &nest->minor, line, lanes, &nest->columns,
                     kg_step_at(e, b, 1, NULL));
    rows[i] =
        kg_tir_splat(e->b, kg_value_at(e, kg_enter(e, column, &nest->minor, line), load), lanes);
  }
  kg_transpose_registers(e, rows, lanes);
  for (int i = 0; i < lanes; i++) {
    kg_point *line =
        kg_enter(e, t->batch, &nest->columns, kg_step_at(e, kg_offset(exprs, b, i), 1, NULL));
    kg_write(e, kg_enter(e, line, &nest->minor, kg_step_at(e, a, lanes, NULL)), cell,
             kg_number(e, 1), rows[i]);
  }
  kg_tir_close(e->b);
  kg_tir_close(e->b);
}

static bool is_staged(const kg_nest *nest, const kg_term *term) {
  return kg_is_staged(term, kg_last_axis(&nest->minor), kg_last_axis(&nest->columns));
}

static void stage(const tile *t) {
  kg_emitter *e = t->e;
  kg_exprs *exprs = e->exprs;
  const kg_nest *nest = e->nest;
  int64_t pitch = nest->schedule.segment + (e->cpu ? nest->schedule.vector : 1);
  kg_expr slot = kg_add(
      exprs,
      kg_scale(exprs, kg_sub(exprs, kg_span_position(exprs, &nest->columns), t->columns.from),
               pitch),
      kg_sub(exprs, kg_span_position(exprs, &nest->minor), t->minor.from));

  for (int i = 0, staged = 0; i < e->terms.count && staged < KG_MAX_STAGED; i++) {
    kg_term *term = e->terms.items[i];
    if (!is_staged(nest, term))
      continue;
    kg_cell cell = kg_shared_cell(e, term->dtype, nest->schedule.tile * pitch, slot);
    (e->cpu ? stage_by_squares : stage_by_threads)(t, term, cell);
    e->kept[term->id] = cell;
    staged++;
  }
}

typedef void point_action(kg_emitter *e, kg_point *point, const kg_pass *pass);

static void sweep_tile(const tile *t, const kg_pass *pass, point_action *act) {
  kg_emitter *e = t->e;
  for (kg_walk lines = line_walk(t, t->columns); kg_walk_next(e, &lines);) {
    kg_point **parents = kg_enter_steps(e, t->batch, &e->nest->columns, &lines);
    for (kg_walk w = vector_walk(t, t->minor); kg_walk_next(e, &w);)
      for (int i = 0; i < lines.count; i++) {
        if (e->cpu)
          kg_prefetch_line(e, t->batch, &e->nest->columns, lines.steps[i], 1, &e->nest->minor,
                           w.steps[0]);
        act(e, kg_enter(e, parents[i], &e->nest->minor, w.steps[0]), pass);
      }
  }
}

/* Starts the loads that need no tile, so that a GPU waits for memory once and not twice. */
static void load_directly(kg_emitter *e, kg_point *point, const kg_pass *pass) {
  (void)pass;
  for (int i = 0; i < e->terms.count; i++) {
    kg_term *term = e->terms.items[i];
    if (term->kind == KG_TERM_LOAD && !(term->uses & KG_USES_DATA) && !is_staged(e->nest, term))
      kg_value_at(e, point, term);
  }
}

static void store_all(kg_emitter *e, kg_point *point, const kg_pass *pass) {
  for (int i = 0; i < pass->stores.count; i++)
    kg_emit_store(e, point, pass->stores.items[i], kg_number(e, 1));
}

void kg_lower_transpose(kg_emitter *e, kg_block block) {
  const kg_nest *nest = e->nest;
  const kg_schedule *schedule = &nest->schedule;
  kg_expr along = kg_number(e, schedule->along);
  tile t = {e,
            kg_enter(e, e->root, &nest->batch, kg_step_at(e, block.batch, 1, NULL)),
            kg_piece_range(e, &nest->columns, block.tile, schedule->tile),
            kg_piece_range(e, &nest->minor, block.segment, schedule->segment),
            kg_mod(e->exprs, e->thread, along),
            kg_div(e->exprs, e->thread, along)};
  const kg_pass *pass = kg_plan_work(e).passes.items;
  if (!e->cpu)
    sweep_tile(&t, pass, load_directly);
  stage(&t);
  if (!e->cpu)
    kg_tir_synchronise(e->b, KG_TIR_BARRIER);
  sweep_tile(&t, pass, store_all);
}

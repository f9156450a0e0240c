/* The innermost loop of a product: a block of sums stays in registers, and each step adds the outer
 * product of a few scalars and a few vectors. */
#include "codegen/lower/cpu/matrix.h"

static kg_expr step_in_tensor(kg_emitter *e, kg_tile tile) {
  const kg_term *term = tile.term;
  const kg_span *depth = tile.along.span;
  if (term->kind != KG_TERM_LOAD || !kg_equals(term->guard, 1) ||
      kg_index_run_axes(e, depth, term->index, depth->count) < depth->count)
    return NULL;
  return kg_coefficient(e->exprs, term->index, kg_last_axis(depth));
}

kg_left kg_prepare_left(kg_emitter *e, kg_tile tile, bool any_layout) {
  kg_left left = {tile, step_in_tensor(e, tile)};
  kg_expr depth = tile.along.range.length;
  bool odd = e->nest->schedule.paired && depth->multiple % 2;
  if (left.step && (any_layout || kg_equals(left.step, 1)) && !odd)
    return left;
  left.step = NULL;
  left.by_depth = any_layout && kg_runs_across(e, tile);
  if (left.by_depth)
    tile = (kg_tile){tile.term, tile.point, tile.along, tile.lines, tile.fetched};
  left.staged = kg_new_matrix(e, tile.term->dtype, tile.lines.range.length->high,
                              tile.along.range.length->high + odd);
  kg_stage(e, tile, left.staged);
  if (odd) {
    kg_matrix end = kg_submatrix(e, left.staged, kg_open_loop(e, tile.lines.range.length), depth);
    kg_tir_store(e->b, kg_access_step(e, end, kg_step_at(e, kg_number(e, 0), 1, NULL)),
                 kg_tir_bits(e->b, KGEN_BF16, 0));
    kg_tir_close(e->b);
  }
  return left;
}

/* Where a line starts, in its tensor or in scratch. */
static kg_expr start_of(kg_emitter *e, const kg_left *left, kg_expr line) {
  const kg_tile *tile = &left->tile;
  if (tile->lines.range.length->multiple % e->nest->schedule.height)
    line = kg_min(e->exprs, line, kg_offset(e->exprs, tile->lines.range.length, -1));
  if (left->patch)
    return kg_start_in_patch(e, left->patch, kg_add(e->exprs, tile->lines.range.from, line));
  if (!left->step)
    return kg_scale(e->exprs, line, left->by_depth ? 1 : left->staged.pitch);
  kg_point *point =
      kg_enter(e, tile->point, tile->lines.span,
               kg_step_at(e, kg_add(e->exprs, tile->lines.range.from, line), 1, NULL));
  point = kg_enter(e, point, tile->along.span, kg_step_at(e, tile->along.range.from, 1, NULL));
  return kg_index_at(e, point, tile->term->index);
}

static kg_ref multiply_add(kg_emitter *e, kg_ref a, kg_ref b, kg_ref sum) {
  if (e->nest->schedule.paired)
    return kg_tir_ternary(e->b, KG_TIR_DOT_PAIRS, kg_tir_bitcast(e->b, KGEN_F32, a), b, sum);
  if (kg_is_float(kg_tir_type_of(e->b, sum).dtype) && e->nest->schedule.contracts)
    return kg_tir_ternary(e->b, KG_TIR_FMA, a, b, sum);
  return kg_tir_binary(e->b, KG_TIR_ADD, kg_tir_binary(e->b, KG_TIR_MUL, a, b), sum);
}

typedef struct block_of_sums {
  int memory;   /* The left factor's. */
  int together; /* Its elements that one step takes. */
  kg_expr step; /* How far they move; or null, and they are where a table says. */
  kg_matrix table;
  kg_ref starts[KG_MAX_HEIGHT], variables[KG_MAX_SUMS];
  kg_matrix right;
  bool skips_zeros;
} block_of_sums;

static kg_ref distance_at(kg_emitter *e, const block_of_sums *block, kg_expr step) {
  if (block->step)
    return kg_emit_index(e, kg_mul(e->exprs, step, block->step));
  kg_tir_access entry = kg_access_step(e, block->table, kg_step_at(e, step, 1, NULL));
  return kg_tir_convert(e->b, KGEN_I64, kg_tir_load(e->b, entry));
}

static void take_step(kg_emitter *e, const block_of_sums *block, kg_expr step, kg_ref *sums) {
  int vectors = e->nest->schedule.unroll;
  kg_ref moved = distance_at(e, block, step), row[KG_MAX_SUMS] = {0};
  for (int j = 0; j < vectors; j++)
    row[j] = kg_read_vector(e, kg_submatrix(e, block->right, step, NULL), j);
  for (int i = 0; i < e->nest->schedule.height; i++) {
    kg_ref offset = kg_tir_exact(e->b, KG_TIR_ADD, block->starts[i], moved);
    kg_ref scalar =
        kg_tir_load(e->b, (kg_tir_access){block->memory, offset, .lanes = block->together});
    for (int j = 0; j < vectors; j++) {
      kg_ref factor = block->skips_zeros ? kg_zero_beside_zero(e, scalar, row[j]) : scalar;
      sums[i * vectors + j] = multiply_add(e, factor, row[j], sums[i * vectors + j]);
    }
  }
}

/* A large block hides the loop's own cost, and unrolled it would tempt LLVM to spill. */
static void take_steps(kg_emitter *e, const block_of_sums *block, kg_range steps, int count) {
  kg_ref sums[KG_MAX_SUMS] = {0};
  for (kg_walk w = {steps, 1, count > 12 ? 1 : count > 8 ? 2 : 4}; kg_walk_next(e, &w);) {
    for (int i = 0; i < count; i++)
      sums[i] = kg_tir_get(e->b, block->variables[i]);
    for (int i = 0; i < w.count; i++)
      take_step(e, block, w.steps[i].position, sums);
    for (int i = 0; i < count; i++)
      kg_tir_set(e->b, block->variables[i], sums[i]);
  }
}

void kg_multiply(kg_emitter *e, const kg_left *left, kg_expr line, kg_matrix right,
                 const kg_fetch *fetch, kg_ref *sums) {
  const kg_schedule *schedule = &e->nest->schedule;
  int count = schedule->height * schedule->unroll;
  block_of_sums block = {left->staged.memory, schedule->paired ? 2 : 1, left->step, .right = right,
                         left->yields};
  if (left->patch) {
    block.memory = left->patch->memory;
    block.table = (kg_matrix){left->patch->table, KGEN_I32, left->tile.along.range.from};
  } else if (left->step) {
    block.memory = kg_tensor_cell(e, (kg_value)left->tile.term->number, NULL, false).memory;
    block.step = kg_scale(e->exprs, left->step, block.together);
  } else {
    block.step = kg_number(e, (left->by_depth ? left->staged.pitch : 1) * block.together);
  }
  for (int i = 0; i < schedule->height; i++)
    block.starts[i] = kg_emit_index(e, start_of(e, left, kg_offset(e->exprs, line, i)));
  kg_ref zero = kg_tir_bits(e->b, e->nest->contraction->dtype, 0);
  for (int i = 0; i < count; i++)
    block.variables[i] = kg_tir_variable(e->b, kg_tir_splat(e->b, zero, schedule->vector));
  kg_side steps = {.range = {kg_number(e, 0), kg_ceil_div(e->exprs, left->tile.along.range.length,
                                                          kg_number(e, block.together))}};
  if (fetch->start) {
    int length = kg_fetch_stretch(fetch, steps.range.length->high);
    kg_expr stretch = kg_open_pieces(e, steps, length);
    kg_fetch_share(e, fetch, stretch, (steps.range.length->high - 1) / length + 1);
    steps = kg_piece_of_side(e, steps, stretch, length);
  }
  take_steps(e, &block, steps.range, count);
  if (fetch->start)
    kg_tir_close(e->b);
  for (int i = 0; i < count; i++)
    sums[i] = kg_tir_get(e->b, block.variables[i]);
}

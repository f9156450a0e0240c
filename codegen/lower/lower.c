/* A kernel's outline: which nest a grid position belongs to, and which family lowers it. */
#include "codegen/lower/nest.h"
#include "codegen/tir/amx.h"

static kg_emitter begin_nest(kg_module *module, const kg_nest *nest) {
  kg_arena *arena = module->arena;
  const kg_kernel *kernel = nest->kernel;
  kg_emitter e = {module,
                  arena,
                  module->b,
                  kg_is_cpu(module->target),
                  nest,
                  kernel,
                  kg_exprs_create(arena, kernel->exprs),
                  kg_live_terms(kernel),
                  .root = KG_NEW(arena, kg_point, 1),
                  .kept = KG_NEW(arena, kg_cell, kernel->term_count),
                  .variables = {.arena = arena},
                  .indices = {.arena = arena},
                  .points = {.arena = arena}};
  e.exprs->most_weight = 1 << 23;
  e.levels = kg_term_levels(kernel, e.terms);
  *e.root = (kg_point){
      .mask = kg_number(&e, 1), .lanes = 1, .terms = KG_NEW(arena, kg_ref, kernel->term_count)};
  e.thread = e.cpu ? kg_number(&e, 0)
                   : kg_bind(&e, kg_tir_query(e.b, KG_TIR_THREAD, 0),
                             kg_number(&e, kg_nest_threads(nest)));
  return e;
}

static void lower_block(kg_emitter *e, kg_ref position) {
  kg_exprs *exprs = e->exprs;
  const kg_nest *nest = e->nest;
  kg_block block = {kg_bind(e, position, nest->grid)};
  kg_expr blocks = kg_div(exprs, block.position, nest->tiles);
  block.tile = kg_div(exprs, kg_mod(exprs, block.position, nest->tiles), nest->row_tiles);
  block.row_tile = kg_mod(exprs, block.position, nest->row_tiles);
  block.segment = kg_mod(exprs, blocks, nest->segments);
  block.batch = nest->batch.count ? kg_div(exprs, blocks, nest->segments) : kg_number(e, 0);
  if (nest->schedule.family == KG_TRANSPOSE)
    kg_lower_transpose(e, block);
  else if (nest->schedule.family == KG_PANELS)
    kg_lower_panels(e, block);
  else if (nest->schedule.family == KG_DOT)
    (e->cpu ? kg_lower_cpu_dot : kg_lower_gpu_dot)(e, block);
  else if (nest->schedule.family == KG_ATTENTION)
    (e->cpu ? kg_lower_cpu_attention : kg_lower_gpu_attention)(e, block);
  else
    kg_lower_sweeps(e, block);
}

/* The nest has the grid positions from `first` on: all of them, if it is the last. */
static void lower_for_cpu(kg_emitter *e, int64_t first, bool last) {
  kg_tir *b = e->b;
  kg_ref offset = kg_tir_int(b, KGEN_I64, first);
  kg_ref begin = kg_tir_exact(b, KG_TIR_SUB, kg_tir_query(b, KG_TIR_BEGIN, 0), offset);
  kg_ref end = kg_tir_exact(b, KG_TIR_SUB, kg_tir_query(b, KG_TIR_END, 0), offset);
  if (first)
    begin = kg_tir_binary(b, KG_TIR_MAX, begin, kg_tir_int(b, KGEN_I64, 0));
  if (!last)
    end = kg_tir_binary(b, KG_TIR_MIN, end, kg_tir_int(b, KGEN_I64, e->nest->grid->value));
  if (e->nest->schedule.amx)
    kg_tir_amx_mark(b, KG_TIR_AMX_BEGIN);
  lower_block(e, kg_tir_loop(b, begin, end, kg_tir_int(b, KGEN_I64, 1)));
  kg_tir_close(b);
  if (e->nest->schedule.amx)
    kg_tir_amx_mark(b, KG_TIR_AMX_END);
}

static void lower_for_gpu(kg_emitter *e, int64_t first, bool last) {
  kg_tir *b = e->b;
  kg_ref position =
      kg_tir_exact(b, KG_TIR_SUB, kg_tir_query(b, KG_TIR_BLOCK, 0), kg_tir_int(b, KGEN_I32, first));
  if (!last)
    kg_tir_if(
        b, kg_tir_binary(b, KG_TIR_LT, position, kg_tir_int(b, KGEN_I32, e->nest->grid->value)), 0);
  lower_block(e, position);
  if (!last)
    kg_tir_else(b);
}

kg_lowered kg_lower(kg_arena *arena, const kg_target *target, const char *name, int dim_count,
                    const kg_nest *const *nests, int count) {
  kg_module module = {arena,
                      kg_tir_begin(arena, target, name, kg_nest_threads(nests[0]), dim_count),
                      target, .exchanges = {.arena = arena}};
  int64_t first = 0;
  for (int i = 0; i < count; i++) {
    kg_emitter e = begin_nest(&module, nests[i]);
    (e.cpu ? lower_for_cpu : lower_for_gpu)(&e, first, i == count - 1);
    first += nests[i]->grid->value;
  }
  for (int i = 1; i < count && !kg_is_cpu(target); i++)
    kg_tir_close(module.b);
  if (module.streamed)
    kg_tir_synchronise(module.b, KG_TIR_FENCE);
  module.lowered.code = kg_tir_finish(module.b);
  /* Shared memory limits how many small tiled blocks run at once, so spilling would add none. */
  if (!kg_is_cpu(target) && kg_is_tiled(nests[0]->schedule.family) &&
      kg_nest_threads(nests[0]) <= 128)
    module.lowered.code->resident_blocks = 1;
  return module.lowered;
}

/* Attention on a GPU. A block keeps its queries, and tiles of keys and values pass through the
 * pipeline. For each: scores = queries x keys, the scores become weights, and
 * sums = sums * rescaling + weights x values. */
#include "codegen/lower/gpu/live_keys.h"
#include "codegen/lower/gpu/wild_values.h"

enum { VALUES, KEYS, WORD_BYTES = 4, BF16_PARTS = 3 };

typedef struct attention {
  kg_emitter *e;
  const kg_contraction *c;
  kg_pipeline pipeline;
  kg_tiling scoring, summing;
  kg_feed queries;
  const kg_ref *held_queries;
  kg_sheet weights; /* Unless the unit chains. */
  kg_ending ending;
} attention;

static bool chains(const attention *a) { return a->summing.unit->flags & KG_UNIT_CHAINS; }

static void plan_scoring(attention *a, kg_block block) {
  kg_emitter *e = a->e;
  const kg_nest *nest = e->nest;
  const kg_span *nested = &e->kernel->nested;
  int features = kg_padded_features(e->exprs, e->kernel, a->summing.unit);
  a->scoring = kg_new_tiling(e, (int)nest->schedule.depth, 1, features);
  if (!a->c->scores.fold)
    return;
  a->queries = kg_new_feed(e, a->c->scores.left, &nest->rows, nested,
                           (kg_spot){{(int)nest->schedule.rows, features}});
  a->queries.starts[KG_OUTER] = kg_scale(e->exprs, block.row_tile, nest->schedule.rows);
  kg_feed *keys = &a->pipeline.feeds[a->pipeline.count++];
  *keys = kg_new_feed(e, a->c->scores.right, &nest->minor, nested,
                      (kg_spot){{(int)nest->schedule.depth, features}});
  keys->moving = KG_OUTER;
  if (!chains(a))
    kg_weave_side(&a->scoring, 1, &keys->sheet);
  kg_weave_depth(e, &a->scoring, &a->queries.sheet, &keys->sheet);
  kg_swizzle_factor(e, &a->scoring, 0, &a->queries.sheet);
  kg_swizzle_factor(e, &a->scoring, 1, &keys->sheet);
}

/* A unit that chains takes the keys in the order in which a thread has their scores. */
static void plan_summing(attention *a, kg_block block) {
  kg_emitter *e = a->e;
  const kg_schedule *schedule = &e->nest->schedule;
  const kg_unit *unit = kg_unit_at(schedule->unit);
  kg_tiling *t = &a->summing;
  kg_feed *values = &a->pipeline.feeds[a->pipeline.count++];
  *values = kg_new_feed(e, a->c->products[0].right, &e->nest->columns, &e->nest->minor,
                        (kg_spot){{(int)schedule->tile, (int)schedule->depth}});
  values->starts[KG_OUTER] = kg_scale(e->exprs, block.tile, schedule->tile);
  *t = kg_new_tiling(e, (int)schedule->tile, schedule->along / unit->lanes, (int)schedule->depth);
  kg_weave_side(t, 1, &values->sheet);
  if (chains(a)) {
    t->depth.run = kg_fragment_run(&unit->left, KG_DEPTH);
    t->depth.repeats = t->depth.woven =
        (int)kg_greatest(kg_fragment_run(&unit->sums, 1) / t->depth.run, 1);
    t->groups /= t->depth.woven;
  } else {
    a->weights =
        kg_new_sheet(values->sheet.dtype, (int)schedule->rows, (int)schedule->depth, KG_DEPTH);
    kg_weave_depth(e, t, &a->weights, &values->sheet);
    kg_swizzle_factor(e, t, 0, &a->weights);
  }
  kg_swizzle_factor(e, t, 1, &values->sheet);
}

/* Queries that stay in registers pass through the memory that the stages then take. */
static void place_sheets(attention *a) {
  kg_emitter *e = a->e;
  bool resident = e->nest->schedule.resident;
  int64_t stages = kg_pipeline_bytes(e, &a->pipeline), used = stages;
  int64_t queries = a->c->scores.fold ? kg_sheet_bytes(&a->queries.sheet) : 0;
  int64_t others = stages + (chains(a) ? 0 : kg_sheet_bytes(&a->weights));
  a->ending.pool_bytes =
      kg_greatest(resident ? kg_greatest(others, queries) : others + queries, KG_EPILOGUE_BYTES);
  int pool = a->ending.pool =
      kg_new_pool(e, &a->pipeline.feeds[VALUES].sheet, a->ending.pool_bytes);
  kg_place_pipeline(e, &a->pipeline, pool);
  if (!chains(a))
    kg_place_sheet(e, &a->weights, pool, &used);
  if (!a->c->scores.fold)
    return;
  kg_place_sheet(e, &a->queries.sheet, pool, resident ? &(int64_t){0} : &used);
  kg_stage_once(e, a->pipeline.batch, &a->queries);
  if (resident) {
    a->held_queries = kg_read_factor(e, &a->scoring, 0, &a->queries.sheet);
    kg_tir_synchronise(e->b, KG_TIR_BARRIER);
  }
}

static kg_ref *multiply_keys(const attention *a, int count) {
  kg_emitter *e = a->e;
  if (!a->c->scores.fold)
    return KG_NEW(e->arena, kg_ref, count);
  kg_sheet keys = kg_staged(e, &a->pipeline, KEYS);
  kg_tile_product product = {
      {&a->queries.sheet, &keys}, a->held_queries, kg_new_sums(e, &a->scoring)};
  kg_add_products(e, &a->scoring, &product, 1);
  return kg_get_sums(e, &a->scoring, product.sums);
}

/* Without an instruction for it, half of the last place is added and the rest cut off. That may
 * lose a NaN, which the row's total keeps unless another factor brought it. */
static kg_ref round_weights(const attention *a, kgen_dtype dtype, kg_ref exact) {
  kg_tir *b = a->e->b;
  if (dtype != KGEN_BF16 || a->e->module->target->capabilities & KG_CAN_ROUND_BF16 ||
      a->c->products[0].left)
    return kg_convert_lanes(a->e, dtype, exact);
  kg_ref bits = kg_tir_binary(b, KG_TIR_ADD, kg_tir_bitcast(b, KGEN_U32, exact),
                              kg_tir_int(b, KGEN_U32, 0x8000));
  return kg_tir_permute(b, kg_tir_bitcast(b, KGEN_BF16, bits), 0, (uint8_t[]){1, 3}, 2);
}

/* Rounds the weights into a left factor's fragments, and leaves in their place what that lost. */
static const kg_ref *take_weights(const attention *a, const kg_layout *scores, kg_ref *weights) {
  kg_emitter *e = a->e;
  kgen_dtype dtype = a->summing.unit->factor_dtype;
  kg_layout layout = kg_factor_layout(e, &a->summing, 0);
  int packed = WORD_BYTES / kg_dtype_bytes(dtype), count = layout.elements / packed;
  kg_ref *words = KG_NEW(e->arena, kg_ref, layout.count), *fragments = words;
  for (int i = 0; i < layout.count; i += packed) {
    int first = kg_register_at(scores, layout.registers[i]);
    KG_ASSERT(first >= 0);
    kg_ref exact = kg_gather_registers(e, scores, weights, first, 1, packed);
    kg_ref rounded = round_weights(a, dtype, exact);
    kg_ref lost = kg_tir_binary(e->b, KG_TIR_SUB, exact, kg_convert_lanes(e, a->c->dtype, rounded));
    words[i / packed] = kg_tir_bitcast(e->b, KGEN_U32, rounded);
    for (int lane = 0; lane < packed; lane++)
      weights[kg_register_after(scores, first, 1, lane)] = kg_tir_extract(e->b, lost, lane);
  }
  for (int i = 0; i < layout.count / layout.elements; i++, words += count)
    fragments[i] = kg_join_words(e, words, count);
  return fragments;
}

static void multiply_values(const attention *a, const kg_layout *scores, kg_ref *weights,
                            const kg_ref *sums) {
  kg_emitter *e = a->e;
  kg_sheet values = kg_staged(e, &a->pipeline, VALUES);
  bool in_parts = values.dtype == KGEN_BF16 && e->nest->schedule.weights != KGEN_BF16;
  kg_tile_product products[BF16_PARTS];
  int count = in_parts ? BF16_PARTS : 1;
  for (int i = 0; i < count; i++)
    products[i] = (kg_tile_product){
        {&a->weights, &values}, chains(a) ? take_weights(a, scores, weights) : NULL, sums};
  if (!chains(a)) {
    kg_write_sheet(e, &a->weights, scores, weights);
    kg_tir_synchronise(e->b, KG_TIR_BARRIER);
  }
  kg_add_products(e, &a->summing, products, count);
}

void kg_lower_gpu_attention(kg_emitter *e, kg_block block) {
  const kg_nest *nest = e->nest;
  /* Under a causal mask the last rows take longest, so they start first. */
  block.row_tile = kg_sub(e->exprs, kg_offset(e->exprs, nest->row_tiles, -1), block.row_tile);
  attention a = {e, nest->contraction, kg_new_pipeline(e, block)};
  a.ending = (kg_ending){block, a.pipeline.batch};
  plan_summing(&a, block);
  plan_scoring(&a, block);
  place_sheets(&a);
  kg_layout layout = kg_sums_layout(e, &a.summing);
  kg_softmax softmax =
      kg_new_softmax(e, a.pipeline.batch, kg_scale(e->exprs, block.row_tile, nest->schedule.rows),
                     kg_sums_layout(e, &a.scoring));
  const kg_ref *sums = kg_new_sums(e, &a.summing);

  kg_live_keys live = kg_open_live_keys(e, &a.pipeline, block);
  kg_restart_softmax(&softmax);
  kg_set_sums(e, &a.summing, sums, kg_get_sums(e, &a.summing, kg_new_sums(e, &a.summing)));
  kg_open_pipeline(e, &a.pipeline);
  kg_ref *weights = multiply_keys(&a, softmax.layout.count);
  kg_score_keys(&softmax, kg_scale(e->exprs, a.pipeline.chunk, nest->schedule.depth),
                kg_is_clear(e, &live, &a.pipeline), weights);
  if (live.is_second_pass) {
    kg_sheet values = kg_staged(e, &a.pipeline, VALUES);
    kg_tir_if(e->b, live.is_second_pass, KG_TIR_UNLIKELY);
    kg_tame_values(&softmax, weights, &values, &a.summing, sums);
    kg_tir_close(e->b);
  }
  kg_weigh_keys(&softmax, weights);
  kg_ref *elements = kg_get_sums(e, &a.summing, sums);
  kg_rescale(&softmax, &layout, elements);
  kg_set_sums(e, &a.summing, sums, elements);
  multiply_values(&a, &softmax.layout, weights, sums);
  kg_close_pipeline(e, &a.pipeline);
  kg_close_live_keys(e, &live, &softmax, kg_get_sums(e, &a.summing, sums), layout.count);

  kg_end_softmax(&softmax, &layout, kg_get_sums(e, &a.summing, sums), &a.ending);
  kg_end_tile(e, &a.ending, &layout);
}

/* Matrix products on a GPU: a block keeps its tile's sums in registers while the depth goes by. */
#include "codegen/lower/gpu/tiles.h"

/* Blocks go down this many tiles of rows before they move across, so that those which run at once
 * cover a square, and share their factors in the L2 cache. */
enum { BAND_TILES = 8 };

/* Gives a block other tiles, in an order that suits the L2 cache. */
static kg_block order_tiles(kg_emitter *e, kg_block block) {
  kg_exprs *exprs = e->exprs;
  const kg_nest *nest = e->nest;
  kg_expr across =
      kg_ceil_div(exprs, kg_span_extent(exprs, &nest->columns), kg_number(e, nest->schedule.tile));
  kg_expr position = kg_mod(exprs, block.position, nest->tiles), tall = kg_number(e, BAND_TILES);
  if (nest->row_tiles->high > BAND_TILES && across->high > 1) {
    kg_expr area = kg_mul(exprs, across, tall), within = kg_mod(exprs, position, area);
    kg_expr top = kg_mul(exprs, kg_div(exprs, position, area), tall);
    if (nest->row_tiles->multiple % BAND_TILES)
      tall = kg_min(exprs, tall, kg_sub(exprs, nest->row_tiles, top));
    block.row_tile = kg_add(exprs, top, kg_mod(exprs, within, tall));
    block.tile = kg_div(exprs, within, tall);
  }
  block.row_tile = kg_bind(e, kg_emit_index(e, block.row_tile), nest->row_tiles);
  block.tile = kg_bind(e, kg_emit_index(e, block.tile), across);
  return block;
}

/* Gives the feed of each product's factor on one side. Products share equal ones. */
static void add_feeds(kg_emitter *e, kg_pipeline *p, kg_block block, int side, int *feeds) {
  const kg_nest *nest = e->nest;
  const kg_matmul *products = nest->contraction->products;
  int extent = (int)(side ? nest->schedule.tile : nest->schedule.rows);
  for (int i = 0; i < nest->contraction->count; i++) {
    kg_term *factor = side ? products[i].right : products[i].left;
    int first = 0;
    while ((side ? products[first].right : products[first].left) != factor)
      first++;
    feeds[i] = first < i ? feeds[first] : p->count++;
    if (first < i)
      continue;
    p->feeds[feeds[i]] = kg_new_feed(e, factor, side ? &nest->columns : &nest->rows, &nest->minor,
                                     (kg_spot){{extent, (int)nest->schedule.depth}});
    p->feeds[feeds[i]].starts[KG_OUTER] =
        kg_scale(e->exprs, side ? block.tile : block.row_tile, extent);
  }
}

static void lower_warp_dot(kg_emitter *e, kg_block block, kg_pipeline p,
                           const kg_pairing *pairing) {
  const kg_schedule *schedule = &e->nest->schedule;
  const kg_contraction *c = e->nest->contraction;
  const int (*feeds)[KG_MAX_PRODUCTS] = pairing->feeds;
  kg_tiling t =
      kg_new_tiling(e, (int)schedule->tile, schedule->along / kg_unit_at(schedule->unit)->lanes,
                    (int)schedule->depth);
  for (int side = 0; side < 2; side++)
    kg_weave_side(&t, side, &p.feeds[feeds[side][0]].sheet);
  kg_weave_depth(e, &t, &p.feeds[0].sheet, &p.feeds[feeds[1][0]].sheet);
  for (int i = 0; i < p.count; i++)
    kg_swizzle_factor(e, &t, i >= feeds[1][0], &p.feeds[i].sheet);

  kg_ending ending = {block, p.batch, .count = c->count};
  ending.pool_bytes = kg_greatest(kg_pipeline_bytes(e, &p), KG_EPILOGUE_BYTES);
  ending.pool = kg_new_pool(e, &p.feeds[0].sheet, ending.pool_bytes);
  kg_place_pipeline(e, &p, ending.pool);
  kg_sheet sheets[2 * KG_MAX_PRODUCTS];
  kg_tile_product products[KG_MAX_PRODUCTS];
  for (int i = 0; i < c->count; i++)
    products[i] =
        (kg_tile_product){{&sheets[feeds[0][i]], &sheets[feeds[1][i]]}, .sums = kg_new_sums(e, &t)};

  kg_open_pipeline(e, &p);
  for (int i = 0; i < p.count; i++)
    sheets[i] = kg_staged(e, &p, i);
  kg_add_products(e, &t, products, c->count);
  kg_close_pipeline(e, &p);

  for (int i = 0; i < c->count; i++)
    ending.results[i] = (kg_result){c->products[i].fold, 0, kg_get_sums(e, &t, products[i].sums)};
  kg_layout layout = kg_sums_layout(e, &t);
  kg_end_tile(e, &ending, &layout);
}

void kg_lower_gpu_dot(kg_emitter *e, kg_block block) {
  block = order_tiles(e, block);
  kg_pipeline p = kg_new_pipeline(e, block);
  kg_pairing pairing = {0};
  for (int side = 0; side < 2; side++)
    add_feeds(e, &p, block, side, pairing.feeds[side]);
  if (kg_is_group_unit(kg_unit_at(e->nest->schedule.unit)))
    kg_lower_group_dot(e, block, &p, &pairing);
  else
    lower_warp_dot(e, block, p, &pairing);
}

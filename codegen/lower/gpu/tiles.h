/* What a GPU's matrix products are made of: a pipeline that stages factors in shared memory, a step
 * that multiplies what is staged, and the epilogue. Sheets are all that passes between them. */
#ifndef KG_CODEGEN_LOWER_GPU_TILES_H
#define KG_CODEGEN_LOWER_GPU_TILES_H

#include "codegen/lower/gpu/layout.h"
#include "codegen/lower/nest.h"

/* Staging: pipeline.c */

/* A factor's tile. It starts at `starts` in its spans, and chunks move it along side `moving`. */
typedef struct kg_feed {
  kg_route route;
  kg_expr starts[2];
  int moving;
  kg_sheet sheet; /* As it is in the first stage. */
} kg_feed;

/* The sheet is not yet swizzled or placed. */
kg_feed kg_new_feed(kg_emitter *e, kg_term *factor, const kg_span *outer, const kg_span *depth,
                    kg_spot extents);

/* The step at `start` in a span that is cut into pieces of `piece`, masked unless they divide it.
 */
kg_step kg_step_in(kg_emitter *e, const kg_span *span, kg_expr start, int lanes, int piece);

/* Stages one tile, and passes a barrier. */
void kg_stage_once(kg_emitter *e, kg_point *batch, const kg_feed *feed);

/* Vectors whose loads have been issued. */
typedef struct kg_arrivals {
  KG_ARRAY(struct kg_arrival) list;
} kg_arrivals;

/* Finishes them, and stores them in their sheets. */
void kg_deposit(kg_emitter *e, const kg_arrivals *arrivals);

/*   kg_open_pipeline(e, &p);
 *   ...read kg_staged(e, &p, i) for chunk p.chunk...
 *   kg_close_pipeline(e, &p);
 *
 * Meanwhile later chunks are on their way. It ends with a barrier, and nothing in flight. */
typedef struct kg_pipeline {
  kg_point *batch;
  int count;
  kg_feed feeds[2 * KG_MAX_PRODUCTS];
  kg_expr first, chunks; /* Which chunks, the same for the whole block. */

  kg_expr chunk, stage;
  kg_arrivals *arrivals;
} kg_pipeline;

/* Over the block's part of the depth, with no feeds yet. */
kg_pipeline kg_new_pipeline(kg_emitter *e, kg_block block);
/* Of all the stages, which start the pool. */
int64_t kg_pipeline_bytes(const kg_emitter *e, const kg_pipeline *p);
void kg_place_pipeline(kg_emitter *e, kg_pipeline *p, int pool);
/* Starts a feed's chunk for that turn on its way to a stage. What is not copied joins `arrivals`.
 */
void kg_fetch_feed(kg_emitter *e, const kg_pipeline *p, int feed, kg_expr turn, kg_expr stage,
                   bool may_copy, kg_arrivals *arrivals);
void kg_open_pipeline(kg_emitter *e, kg_pipeline *p);
kg_sheet kg_staged(kg_emitter *e, const kg_pipeline *p, int feed);
void kg_close_pipeline(kg_emitter *e, kg_pipeline *p);

/* Which feeds each product multiplies, by side. */
typedef struct kg_pairing {
  int feeds[2][KG_MAX_PRODUCTS];
} kg_pairing;

/* The rest of a dot on a warpgroup's unit, which runs a ring of its own: group_dot.c */
void kg_lower_group_dot(kg_emitter *e, kg_block block, kg_pipeline *p, const kg_pairing *pairing);

/* Multiplying: multiply.c */

/* A block's product on the schedule's unit. Its depth is `groups` of what `depth` cuts. */
typedef struct kg_tiling {
  const kg_unit *unit;
  kg_cut sides[2], depth;
  int groups;
} kg_tiling;

/* The schedule's rows by `columns`, which `column_warps` share, with nothing woven. */
kg_tiling kg_new_tiling(const kg_emitter *e, int columns, int column_warps, int depth);
/* Each weaves so that a thread reads longer vectors from these sheets, of which one may be null. */
void kg_weave_side(kg_tiling *t, int side, const kg_sheet *sheet);
void kg_weave_depth(const kg_emitter *e, kg_tiling *t, const kg_sheet *left, const kg_sheet *right);
/* Suits the sheet to being read as the left factor, which is side 0, or the right one. */
void kg_swizzle_factor(kg_emitter *e, const kg_tiling *t, int side, kg_sheet *sheet);

kg_layout kg_sums_layout(kg_emitter *e, const kg_tiling *t);
/* Of the whole depth. */
kg_layout kg_factor_layout(kg_emitter *e, const kg_tiling *t, int side);

/* A factor's fragments for the whole depth, step by step. */
const kg_ref *kg_read_factor(kg_emitter *e, const kg_tiling *t, int side, const kg_sheet *sheet);
/* A fragment, from the words that hold its elements in order. */
kg_ref kg_join_words(kg_emitter *e, const kg_ref *words, int count);

/* Variables, a fragment in each, which start as zeros; and their elements, by the sums' layout. */
const kg_ref *kg_new_sums(kg_emitter *e, const kg_tiling *t);
kg_ref *kg_get_sums(kg_emitter *e, const kg_tiling *t, const kg_ref *sums);
void kg_set_sums(kg_emitter *e, const kg_tiling *t, const kg_ref *sums, const kg_ref *elements);

typedef struct kg_tile_product {
  const kg_sheet *factors[2];
  const kg_ref *held; /* The left factor's fragments, if it has no sheet. */
  const kg_ref *sums;
} kg_tile_product;

/* Adds each product to its sums. A sheet that several have is read once. */
void kg_add_products(kg_emitter *e, const kg_tiling *t, const kg_tile_product *products, int count);

/* The epilogue: epilogue.c */

/* A component of a fold's state. */
typedef struct kg_result {
  kg_term *fold;
  int component;
  const kg_ref *values; /* By the sums' layout; */
  bool by_row;          /* or the same across each row, in every thread that has it. */
} kg_result;

/* The pool must have at least this. */
enum { KG_EPILOGUE_BYTES = 8 << 10 };

typedef struct kg_ending {
  kg_block block;
  kg_point *batch;
  int pool; /* Free for its use. */
  int64_t pool_bytes;
  int count;
  kg_result results[4];
} kg_ending;

/* Makes a tile's stores, or else leaves its partial states. */
void kg_end_tile(kg_emitter *e, const kg_ending *ending, const kg_layout *layout);

#endif

/* What the choices of a GPU's tiles share. A "warp" here is the lanes of one unit. */
#ifndef KG_CODEGEN_SCHEDULE_TILER_H
#define KG_CODEGEN_SCHEDULE_TILER_H

#include "codegen/schedule/factor.h"
#include "codegen/schedule/survey.h"
#include "ir/expr_form.h"

enum {
  KG_LEAST_AREA = 128, /* Smaller products are left to plain reductions, as are shallower ones. */
  KG_LEAST_DEPTH = 8,
  KG_LONGEST_SIDE = 256,
  KG_MOST_FETCHES = 16, /* Vectors of one factor that a thread fetches for a stage. */
  KG_SHORTEST_SEGMENT = 256
};

typedef struct kg_tiler {
  kg_survey *s;
  const kg_contraction *c;
  const kg_unit *unit;
  double batch, extents[2]; /* Typical; rows and columns. */
  int sides[2], step;       /* The unit's rows and columns, and its depth. */
  int bytes;                /* Of a staged element. */
  int registers;            /* That a thread can have. */
  int counts[2];            /* Different left and right factors. */
  int lanes[2];             /* The narrowest vectors of each. */
  bool all_copied, any_copied;
} kg_tiler;

typedef struct kg_block_tile {
  int sides[2], warps[2];
  int parts; /* Of the depth, among blocks. */
} kg_block_tile;

int kg_most_sums(const kg_tiler *t);
int kg_most_threads(const kg_tiler *t);
int kg_fewest_warps(const kg_tiler *t);
int kg_threads_of(const kg_tiler *t, const kg_block_tile *x);
double kg_fetches(const kg_tiler *t, const kg_block_tile *x, int depth);
void kg_record_tile(const kg_tiler *t, const kg_block_tile *x, int depth, kg_schedule *schedule);

/* Returns false if the features are too many for a block. */
bool kg_tile_gpu_attention(const kg_tiler *t, kg_schedule *schedule);

#endif

/* A kernel's folds, seen as matrix products. They are known by how their factors use the axes, so a
 * dot, a convolution and a hand-written sum of products are all alike here. */
#ifndef KG_CODEGEN_SCHEDULE_CONTRACTION_H
#define KG_CODEGEN_SCHEDULE_CONTRACTION_H

#include "codegen/schedule/patch.h"

enum { KG_MAX_PRODUCTS = 3 };

/* A fold that sums `left` times `right`. */
typedef struct kg_matmul {
  kg_term *fold, *left, *right;
} kg_matmul;

/* No left factor uses the columns, and no right one the rows. `depth` is the inner span. Each span
 * is ordered so that its last axis is the most nearly contiguous.
 *
 * Attention has a `score`, which uses no columns, and then the depth counts keys. Its one product
 * is a RESCALE fold of the score and of `left` times `right`, the values, where `left` is usually
 * null. Its rows may have no axes, and its terms' `uses` have been narrowed. */
typedef struct kg_contraction {
  kg_span batch, rows, columns, depth;
  kgen_dtype dtype; /* Of the factors and the sums. */
  int count;
  kg_matmul products[KG_MAX_PRODUCTS];
  kg_term *score;
  kg_term *total; /* Null, or the RESCALE fold of the score and 1. */
  /* Null, or the score's nested fold. The queries, on the left, use no keys, and the keys no rows.
   */
  kg_matmul scores;
  /* These two are for a CPU's products. */
  const kg_patch *patch; /* Null, or that of the one left factor. */
  bool turned;           /* The stores run along the rows, so the sums are transposed for them. */
} kg_contraction;

/* The f16, bf16 or 8-bit term that a factor only widens, or else the factor itself. */
kg_term *kg_narrow_factor(kg_term *factor);

#endif

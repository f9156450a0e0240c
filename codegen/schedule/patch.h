/* A left factor that is a view of overlapping windows, as a convolution's image is. A CPU's block
 * computes the patch that its windows cover once, and not each window in turn. */
#ifndef KG_CODEGEN_SCHEDULE_PATCH_H
#define KG_CODEGEN_SCHEDULE_PATCH_H

#include "codegen/index/kernel.h"

/* `places` has an axis for each of the rows', widened by its window. `channels` are the other axes
 * of the depth. At a row and a depth, the factor is `term` at their channel, and at the position
 * `start` + `tap` of the places. */
typedef struct kg_patch {
  kg_term *term;
  kg_span rows, places, channels;
  kg_expr start;                /* In the rows' axes. It rises with the row. */
  kg_expr tap;                  /* In the depth's. */
  int64_t steps[KGEN_MAX_RANK]; /* What `start` multiplies each of the rows' axes by. */
  int64_t taps, channel_count;
} kg_patch;

/* Null unless the factor is such a view, and its patches are small and save enough. */
const kg_patch *kg_find_patch(kg_kernel *kernel, kg_term *factor, const kg_span *rows,
                              const kg_span *depth);

/* The most places that the windows of so many consecutive rows cover. */
int64_t kg_patch_length(const kg_patch *patch, int64_t rows);

#endif

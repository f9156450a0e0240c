/* The running softmax between attention's two products, in the registers that hold the scores. */
#ifndef KG_CODEGEN_LOWER_GPU_SOFTMAX_H
#define KG_CODEGEN_LOWER_GPU_SOFTMAX_H

#include "codegen/lower/gpu/tiles.h"

enum { KG_MAX_THREAD_ROWS = 8 };

/* The arrays are by a thread's rows. The threads that share a row all have its maximum, and each a
 * part of its total. */
typedef struct kg_softmax {
  kg_emitter *e;
  kg_layout layout; /* Of the scores: a row's keys lie within one warp. */
  int count, rows[KG_MAX_THREAD_ROWS];
  kg_point *points[KG_MAX_THREAD_ROWS];
  kg_ref maxima[KG_MAX_THREAD_ROWS], totals[KG_MAX_THREAD_ROWS]; /* Variables. */
  kg_ref rescalings[KG_MAX_THREAD_ROWS];                         /* By the latest tile of keys. */
  kg_expr first_key;                                             /* Of that tile. */
} kg_softmax;

kg_softmax kg_new_softmax(kg_emitter *e, kg_point *batch, kg_expr first_row, kg_layout layout);
/* Keeps the maxima, so that a second pass gives each key its final weight. */
void kg_restart_softmax(const kg_softmax *s);

/* Replaces the nested sums of a tile of keys, which are null if there are none, by their scores.
 * `is_clear` is 0, or an i1: that the tile is whole, and none of it masked. */
void kg_score_keys(kg_softmax *s, kg_expr first_key, kg_ref is_clear, kg_ref *values);
/* And those by their weights. */
void kg_weigh_keys(kg_softmax *s, kg_ref *values);

/* These take the values' layout, which has the same rows. */
void kg_rescale(const kg_softmax *s, const kg_layout *layout, kg_ref *sums);
/* For each register, its row's weight of one key of the tile, in a second pass. */
kg_ref *kg_weights_of_key(const kg_softmax *s, const kg_ref *scores, kg_expr key,
                          const kg_layout *layout);
/* Completes an ending whose sums are `sums`. */
void kg_end_softmax(const kg_softmax *s, const kg_layout *layout, const kg_ref *sums,
                    kg_ending *ending);

/* An i1: whether one of this thread's rows has a maximum below `floor`. */
kg_ref kg_has_row_below(const kg_softmax *s, double floor);

#endif

/* Skipping the masked keys at both ends of a block's range. */
#ifndef KG_CODEGEN_LOWER_GPU_LIVE_KEYS_H
#define KG_CODEGEN_LOWER_GPU_LIVE_KEYS_H

#include "codegen/lower/gpu/softmax.h"
#include "codegen/lower/mask.h"

typedef struct kg_live_keys {
  kg_mask mask;
  kg_expr all, taken;    /* Counts of tiles. */
  kg_expr first;         /* The block's first chunk. */
  kg_ref clear;          /* How many tiles from there on are whole and have no masked key. */
  kg_ref wanted, wide;   /* Variables, of the next pass. Null unless there may be a second. */
  kg_ref is_second_pass; /* An i1, or null likewise. */
} kg_live_keys;

/* Narrows the pipeline's chunks. What is emitted between the two happens again if one of `sums` is
 * NaN, which a masked value may have caused, and with all the chunks if a row had no live key. */
kg_live_keys kg_open_live_keys(kg_emitter *e, kg_pipeline *p, kg_block block);
/* An i1: whether the pipeline's chunk is among the clear ones. Null if there is no mask. */
kg_ref kg_is_clear(kg_emitter *e, const kg_live_keys *k, const kg_pipeline *p);
void kg_close_live_keys(kg_emitter *e, const kg_live_keys *k, const kg_softmax *softmax,
                        const kg_ref *sums, int count);

/* This thread's number, by way of a shuffle. What is computed from it stays where it is written,
 * and so holds no register through the loops around it. */
kg_expr kg_fresh_thread(kg_emitter *e);
/* Whether an i1 holds in any thread. They must all get here. */
kg_ref kg_any_in_block(kg_emitter *e, kg_ref condition);

#endif

/* The arithmetic of folds. A state is an array of kg_state_count values with equally many lanes. */
#ifndef KG_CODEGEN_LOWER_FOLD_H
#define KG_CODEGEN_LOWER_FOLD_H

#include "codegen/lower/emitter.h"

/* Values side by side, which count only where the i1 `mask` holds. */
typedef struct kg_item {
  const kg_ref *values;
  kg_ref mask;
} kg_item;

kg_ref *kg_new_state(kg_emitter *e, const kg_term *fold);

/* The state of no elements. */
const kg_ref *kg_fold_start(kg_emitter *e, kg_point *point, const kg_term *fold, int lanes);

/* The fold's element at a point, which for a sum of FMAs is a product's two factors. */
int kg_values_in_element(const kg_emitter *e, const kg_term *fold);
kg_item kg_fold_elements(kg_emitter *e, kg_point *point, const kg_term *fold);

/* Takes a chunk of elements, or of whole states, into `state`, which may be null for none yet. */
const kg_ref *kg_fold_chunk(kg_emitter *e, const kg_term *fold, const kg_ref *state,
                            const kg_item *items, int count);
const kg_ref *kg_fold_states(kg_emitter *e, const kg_term *fold, const kg_ref *state,
                             const kg_item *items, int count);

/* The state of a's elements followed by b's. */
const kg_ref *kg_fold_merge(kg_emitter *e, const kg_term *fold, const kg_ref *a, const kg_ref *b);

/* A rescaling fold's sum, against a maximum that is no less than its own. */
kg_ref kg_rescaled_sum(kg_emitter *e, const kg_ref *state, kg_ref maximum);

/* Gives the fold's state terms their values. */
void kg_define_state(kg_emitter *e, kg_point *point, const kg_term *fold, const kg_ref *state);

/* `factor`, or zero in the lanes where `other` is. */
kg_ref kg_zero_beside_zero(kg_emitter *e, kg_ref factor, kg_ref other);

/* Between lanes and threads: exchange.c */

const kg_ref *kg_merge_lanes(kg_emitter *e, const kg_term *fold, const kg_ref *state);

/* Merges the states of `count` threads that are `stride` apart, and gives them all the same bits.
 * Every thread of the block must get here. `repeated` says that it may get here again. */
const kg_ref *kg_merge_threads(kg_emitter *e, const kg_term *fold, const kg_ref *state, int stride,
                               int count, bool repeated);

#endif

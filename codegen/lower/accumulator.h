/* A fold's state in variables. A long chain of float additions drifts when its terms are alike, so
 * a sum of many steps is taken in runs, and each run is then added to a total. A plain sum
 * carries what that addition rounds away into the next run. */
#ifndef KG_CODEGEN_LOWER_ACCUMULATOR_H
#define KG_CODEGEN_LOWER_ACCUMULATOR_H

#include "codegen/lower/fold.h"

typedef struct kg_accumulator {
  const kg_term *fold;
  const kg_ref *start, *running, *total;
  kg_ref counter, last_in_run;
} kg_accumulator;

/* The steps in a run, a power of two; null if the fold needs no runs. */
kg_expr kg_run_length(kg_emitter *e, const kg_term *fold, kg_expr steps);

/* What the next run starts from, once `run` has taken the total from `before` to `after`: what that
 * addition rounded away, for a plain sum, and otherwise `start`. */
const kg_ref *kg_next_run(kg_emitter *e, const kg_term *fold, const kg_ref *before,
                          const kg_ref *run, const kg_ref *after, const kg_ref *start);

/* `steps` is about how many there will be, or null if they are few. */
kg_accumulator *kg_accumulator_from(kg_emitter *e, const kg_term *fold, const kg_ref *start,
                                    kg_expr steps);

/* A step folds its elements into the running state, and hands that back. */
const kg_ref *kg_running_state(kg_emitter *e, const kg_accumulator *a);
void kg_accumulate(kg_emitter *e, const kg_accumulator *a, const kg_ref *state);

const kg_ref *kg_accumulated(kg_emitter *e, const kg_accumulator *a);

#endif

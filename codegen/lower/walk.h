/* Emits the loops that cover a range: whole unmasked chunks, and masked steps at its edges.
 *
 *   for (kg_walk w = {...}; kg_walk_next(e, &w);)
 *     ...emit the body for w.steps[0] to w.steps[w.count - 1]... */
#ifndef KG_CODEGEN_LOWER_WALK_H
#define KG_CODEGEN_LOWER_WALK_H

#include "codegen/lower/emitter.h"

typedef struct kg_range {
  kg_expr from, length; /* The length is not negative. */
} kg_range;

/* Threads take consecutive vectors of a step, and a chunk is `unroll` steps. Each thread meets its
 * positions in ascending order. */
typedef struct kg_walk {
  kg_range range;
  int lanes, unroll;
  int threads;    /* 0 counts as 1. */
  kg_expr thread; /* Which of them this is. */
  kg_expr head;   /* Elements to take apart first, so that the rest is aligned; or null. */
  bool straight;  /* The range never passes one chunk: emit it with masks and no loop. */

  int count;
  kg_step steps[KG_MAX_UNROLL];

  int stage;
  bool in_loop;
} kg_walk;

bool kg_walk_next(kg_emitter *e, kg_walk *walk);

/* Piece `which` of a range or a span that is cut every `length` elements; all of it, if that is 0.
 */
kg_range kg_piece_of(kg_emitter *e, kg_range range, kg_expr which, int64_t length);
kg_range kg_piece_range(kg_emitter *e, const kg_span *span, kg_expr which, int64_t length);
/* The same for a length that is chosen at launch, or null. */
kg_range kg_stretched_piece(kg_emitter *e, kg_range range, kg_expr which, kg_expr length);
kg_range kg_stretched_range(kg_emitter *e, const kg_span *span, kg_expr which, kg_expr length);

#endif

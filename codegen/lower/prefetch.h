/* Software prefetching on a CPU. A loop with much arithmetic fills the reorder buffer before its
 * loads can run far enough ahead, and the hardware's prefetcher starts again at every page. */
#ifndef KG_CODEGEN_LOWER_PREFETCH_H
#define KG_CODEGEN_LOWER_PREFETCH_H

#include "codegen/lower/emitter.h"

/* Fetches, `ahead_bytes` on from one step of `span`, each large tensor that is read along that
 * span. */
void kg_prefetch(kg_emitter *e, kg_point *parent, const kg_span *span, kg_step step,
                 int ahead_bytes);

/* The same place in the line that lies `lines_on` past this one. */
void kg_prefetch_line(kg_emitter *e, kg_point *parent, const kg_span *lines, kg_step line,
                      int lines_on, const kg_span *span, kg_step step);

/* Pass `pass` of a resident row works from the cache, so it fetches its share of the next row. */
void kg_prefetch_row(kg_emitter *e, kg_expr next_row, int pass, int passes, kg_step step);

#endif

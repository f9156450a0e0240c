/* How a factor of a product gets from its tensors into a GPU block's shared memory. */
#ifndef KG_CODEGEN_SCHEDULE_FACTOR_H
#define KG_CODEGEN_SCHEDULE_FACTOR_H

#include "codegen/schedule/schedule.h"
#include "codegen/targets/units.h"

/* The two sides of a factor: its rows or columns, and its depth. Sums have rows and columns. */
enum { KG_OUTER, KG_DEPTH };

typedef struct kg_route {
  const kg_span *spans[2];
  kg_term *term;    /* Converting it to `dtype` gives the factor exactly. */
  kgen_dtype dtype; /* In shared memory. */
  int along;        /* The side along which its tensors are contiguous, */
  int lanes;        /* and the aligned vectors that they allow. */
  /* Null, or the load that the term is where `condition` holds. Elsewhere it is zero. */
  const kg_term *load;
  kg_expr condition;
} kg_route;

/* Whether the unit's type holds every value of the factor. */
bool kg_unit_takes(const kg_unit *unit, kg_term *factor);

kg_route kg_find_route(kg_exprs *exprs, const kg_kernel *kernel, const kg_unit *unit,
                       kg_term *factor, const kg_span *outer, const kg_span *depth);

/* Whether it can go there without passing through registers. */
bool kg_is_copied(const kg_target *target, const kg_route *route);

/* The lanes that suit all of a tiled kernel's stores. */
int kg_store_lanes(kg_exprs *exprs, const kg_kernel *kernel, const kg_span *columns);

/* Attention's features as a block holds them: all at once, padded with zeros. */
int kg_padded_features(kg_exprs *exprs, const kg_kernel *kernel, const kg_unit *unit);

#endif

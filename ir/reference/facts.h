/* What a value's place in its function says about it, and so which liberties may touch it. */
#ifndef KG_IR_REFERENCE_FACTS_H
#define KG_IR_REFERENCE_FACTS_H

#include "ir/graph.h"
#include "ir/reference/scalar.h"

typedef struct kg_facts {
  kg_value last_use; /* 0 for a value that nothing needs. */
  bool follows_reduction, follows_sum, feeds_addition, feeds_sum;
  bool is_summand; /* A sum of floats takes it, as it is or through views. */
  /* A weight is an exponential that has since been only scaled, chosen, moved or converted. This is
   * the coarsest type that it passed through, or i1 for any other value. */
  kgen_dtype weight;
} kg_facts;

/* By node. */
kg_facts *kg_gather_facts(kg_arena *arena, const kg_function *function);

kg_liberties kg_liberties_of(const kg_facts *known, bool strict);

#endif

/* What the files that build the indexed form share. */
#ifndef KG_CODEGEN_INDEX_INDEXER_H
#define KG_CODEGEN_INDEX_INDEXER_H

#include "codegen/index/index.h"

typedef struct kg_indexer {
  kg_kernel *kernel;
  kg_exprs *exprs;
  const kg_function *function;
  const kg_group_view *group; /* Null inside a combiner, whose parameters are `arguments`. */
  kg_term *const *arguments;
  kg_map elements;
  int depth;
} kg_indexer;

/* The term for one element. The index lies inside the shape wherever `guard` holds. */
kg_term *kg_element(kg_indexer *x, kg_value value, const kg_expr *index, kg_expr guard);

/* A start index read from a tensor, clamped to [0, last]. */
kg_expr kg_clamped(kg_indexer *x, kg_term *start, kg_expr last);

/* Like kg_element, for one result of a reduction. */
kg_term *kg_reduced_element(kg_indexer *x, const kg_node *reduce, int result, const kg_expr *index,
                            kg_expr guard);

/* KG_OP_GT or KG_OP_LT if a combiner of (value, index) pairs acts as argmax or argmin does, and
 * else KG_OP_COUNT. */
kg_op kg_recognise_best(kg_term *const *results, kgen_dtype value_dtype);

static inline bool kg_is_loaded(const kg_group_view *group, kg_value value) {
  int owner = group->owner[value];
  return kg_is_input(kg_node_of(group->function, value)) ||
         (owner != KG_INLINED && owner != group->group);
}

#endif

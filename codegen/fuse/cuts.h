/* Why fusion left a value in memory between two groups. Only kgen_explain asks. */
#ifndef KG_CODEGEN_FUSE_CUTS_H
#define KG_CODEGEN_FUSE_CUTS_H

#include "codegen/fuse/price.h"
#include "kgen/cuts.h"

/* Set the map's arena, where the texts go too, and zero the rest. */
typedef struct kg_cuts {
  kg_map known; /* By a value's node and its reader's kernel. */
} kg_cuts;

/* Prices once more each move that would have spared a value its way through memory. */
void kg_note_cuts(kg_groups *g, kg_pricer *pricer, kg_fused fused);

/* Has its cause and all that follows. Null unless a group of the reader's region wrote the value.
 */
const kgen_cut_report *kg_find_cut(const kg_cuts *cuts, const kg_node *value,
                                   const kg_kernel *reader);

/* What people call a node's op: a reduction goes by its combiner. `function` may be null. */
const char *kg_op_title(const kg_function *function, const kg_node *node);

#endif

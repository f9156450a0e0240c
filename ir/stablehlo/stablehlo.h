/* Reading StableHLO text, without MLIR. */
#ifndef KG_IR_STABLEHLO_STABLEHLO_H
#define KG_IR_STABLEHLO_STABLEHLO_H

#include "ir/graph.h"
#include "ir/scan.h"

/* Whether the text, past any comments, starts as MLIR does. Raises if it is MLIR bytecode. */
bool kg_is_stablehlo(kg_scanner text);

/* Whether an op, or an @target of a custom call, has a row. */
bool kg_stablehlo_knows(kg_span name);

/* Fills an empty graph. */
void kg_read_stablehlo(kgen_graph *graph, kg_arena *scratch, kg_scanner text);

#endif

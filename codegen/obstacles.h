/* What keeps a step's matrix product off the matrix units, for a trace's advice. */
#ifndef KG_CODEGEN_OBSTACLES_H
#define KG_CODEGEN_OBSTACLES_H

#include "codegen/plan.h"

kg_slow_product kg_find_obstacle(const kg_plan *plan, const kg_plan_launch *step);

/* A cache entry serves every spelling of a graph, so it names a product by its position there.
 * This turns the bundle's locations into such positions, or back. */
void kg_relocate_products(kg_arena *scratch, kg_bundle *bundle, const struct kgen_graph *graph,
                          bool to_positions);

#endif

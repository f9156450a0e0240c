/* Writes plans down as a bundle. */
#ifndef KG_CODEGEN_PACKAGE_H
#define KG_CODEGEN_PACKAGE_H

#include "codegen/llvm/client.h"
#include "codegen/plan.h"
#include "runtime/bundle.h"

typedef struct kg_package {
  kg_arena *arena;
  kg_bundle bundle;
  kg_map sizes, constants; /* What the bundle already holds. */
} kg_package;

/* A bundle with the graph's signature and no variant yet. */
kg_package *kg_package_begin(kg_arena *arena, const struct kgen_graph *graph);

void kg_package_add(kg_package *package, const kg_plan *plan, kg_llvm_modules modules);

/* Each gives a size's position in the bundle, where equal ones share one. */
kg_size kg_add_size(kg_package *package, kg_expr size);
kg_size kg_add_size_step(kg_package *package, kg_size_op op, int64_t a, int64_t b);

/* Sets the launch's shares and types: figures.c */
void kg_add_figures(kg_package *package, const kg_plan *plan, const kg_plan_launch *step,
                    kg_launch *launch);

#endif

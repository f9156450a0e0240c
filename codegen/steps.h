/* What the files that turn regions into a plan's steps share. */
#ifndef KG_CODEGEN_STEPS_H
#define KG_CODEGEN_STEPS_H

#include "codegen/plan.h"
#include "codegen/region/region.h"

typedef struct kg_planner {
  kg_plan *plan;
  kg_arena *scratch;
  const kg_schedule_options *options;
  kg_map kernels; /* By code: its number, plus one. */
  kg_map lowered; /* By the forms of a launch's groups. */
  int carried;    /* By the loops around the next step. */
} kg_planner;

/* A region, with the buffers that its values have so far. */
typedef struct kg_scope {
  kg_planner *planner;
  const kg_region *region;
  kg_buffer **buffers; /* By root. */
} kg_scope;

/* Buffers and steps: plan.c */

kg_buffer *kg_new_intermediate(kg_plan *plan, kg_expr bytes);
kg_buffer *kg_buffer_of(const kg_scope *s, kg_value value);
/* The step lasts until the next is added. */
kg_plan_launch *kg_add_step(kg_plan *plan, kg_plan_launch step);
/* Adds a binding to the latest step. */
void kg_bind_buffer(kg_plan *plan, kg_buffer *buffer, int alignment, bool written);

/* Kernels: launches.c */

void kg_launch_nests(const kg_scope *s, const kg_task *task);
void kg_launch_routine(const kg_scope *s, const kg_task *task);

#endif

/* The choices that tuning made for a program's kernels, and their way to the scheduler. */
#ifndef KG_CODEGEN_FUSE_TUNING_H
#define KG_CODEGEN_FUSE_TUNING_H

#include "codegen/fuse/fuse.h"
#include "codegen/index/index.h"

/* Fusion never depends on tuning, so a form has one number in every compile of a graph. */
typedef struct kg_tuned_form {
  int32_t form;
  kg_choices choices;
} kg_tuned_form;

typedef struct kg_tuning {
  const kg_tuned_form *forms; /* Ascending. */
  int count;
  /* The plan fills this in: a group of each form, from form 1 on. */
  KG_ARRAY(kg_group_view) groups;
} kg_tuning;

/* Indexes and schedules one group, as kg_schedule_kernel says. */
kg_nests kg_schedule_group(kg_arena *arena, const kg_group_view *view,
                           const kg_schedule_options *options, const kg_nests *like);

/* Gives a part that has its form any tuned schedule. Raises for choices that are not on offer. */
void kg_apply_tuning(kg_arena *arena, const kg_group_view *view, const kg_schedule_options *options,
                     kg_part *part);

#endif

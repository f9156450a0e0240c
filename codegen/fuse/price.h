/* What a group of anchors would cost as one kernel. */
#ifndef KG_CODEGEN_FUSE_PRICE_H
#define KG_CODEGEN_FUSE_PRICE_H

#include "codegen/fuse/forms.h"

/* Why the scheduler took a group under none of its leaders. */
typedef struct kg_refusal {
  kg_text text;
  kgen_location location;
} kg_refusal;

typedef struct kg_pricer {
  kg_fusion *fusion;
  const kg_groups *g;
  kg_forms forms;
  bool fine;           /* The groups began as single views, which nothing could make simpler. */
  kg_refusal *refusal; /* If set, no price is taken from memory, and this hears the reasons. */
} kg_pricer;

/* The best leader for these anchors and its time, which is infinite if no kernel can hold them. */
kg_group kg_price(kg_pricer *p, int group, const kg_list *anchors, int most_elements);

/* The groups as they stand, with the kernels of `function`, for which they were chosen. */
kg_fused kg_schedule_groups(kg_pricer *p, const kg_function *function);

#endif

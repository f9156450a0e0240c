/* What kgen_explain makes. */
#ifndef KG_CODEGEN_REPORT_H
#define KG_CODEGEN_REPORT_H

#include "codegen/fuse/cuts.h"
#include "codegen/plan.h"

#include <math.h>

struct kgen_report {
  kg_arena arena;
  KG_ARRAY(kgen_kernel_report) kernels;
  KG_ARRAY(kgen_in_place_report) in_place;
  KG_ARRAY(kgen_cut_report) cuts;
  int64_t workspace_bytes;
  const char *tuned_on;
};

typedef struct kg_explainer {
  kgen_report *report;
  const kg_plan *plan;
  const kg_cuts *cuts;
  size_t *entries; /* By step: its position in the report, plus one. */
} kg_explainer;

static inline int64_t kg_whole(double figure) { return (int64_t)fmin(figure, 9e18); }

/* Adds what a step that has its entry reads from earlier ones. */
void kg_report_cuts(const kg_explainer *e, int step);

#endif

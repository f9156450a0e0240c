/* The part of a report that says why values go through memory between kernels. */
#ifndef KGEN_CUTS_H
#define KGEN_CUTS_H

#include "kgen/compile.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Causes may be added. */
typedef enum kgen_cut_cause {
  KGEN_CUT_REFUSED = 0, /* No schedule holds both kernels. */
  KGEN_CUT_COST = 1,    /* One does, but the model finds it no faster. */
  KGEN_CUT_CYCLE = 2,   /* Another kernel must run between the two, and cannot join them. */
  KGEN_CUT_OPAQUE = 3,  /* A routine, a loop or a branch takes or gives it in memory. */
  KGEN_CUT_UPDATE = 4,  /* It is written over in place, or copied. */
  KGEN_CUT_SPLIT = 5,   /* It is a reduction's partial states, which a second launch merges. */
  KGEN_CUT_LIMIT = 6    /* Fusion's search is bounded, and did not get that far. */
} kgen_cut_cause;

/* Such as "refused"; "" for what is no cause. */
KGEN_API const char *kgen_cut_cause_name(kgen_cut_cause cause);

/* Something that one kernel writes and a later one reads. Fields may be added at the end. Texts are
 * for people and never null, and a location's line is 0 where there is none. */
typedef struct kgen_cut_report {
  size_t writer, reader; /* Among the report's kernels. */
  const char *value;     /* Its op and type, as in "exp f32[rows, 8]". */
  kgen_location location;
  int64_t bytes;
  kgen_cut_cause cause;
  const char *reason;
  kgen_location reason_location; /* Of the op that stands in the way. */
  /* The modelled times of the kernels as they are and as one, where fusion found both; else 0. */
  double apart_ns, fused_ns;
  /* Why the reader does not compute it for itself instead; empty where that does not arise. */
  const char *not_recomputed;
} kgen_cut_report;

/* They are in the order of their readers. */
KGEN_API size_t kgen_report_cut_count(const kgen_report *report);
/* Owned by the report; null past the end. */
KGEN_API const kgen_cut_report *kgen_report_cut(const kgen_report *report, size_t index);

#ifdef __cplusplus
}
#endif
#endif

/* The arithmetic of kgen_time. */
#ifndef KG_RUNTIME_TIMING_H
#define KG_RUNTIME_TIMING_H

#include "kgen/timing.h"
#include "kgen/trace.h"

/* Sorts at least one time. A quantile that falls between two of them is interpolated. */
kgen_timing kg_summarise_times(double *times, size_t count);

/* Calls the options' visitor, for a stopped trace of so many runs. */
kgen_status kg_visit_steps(const kgen_trace *trace, size_t runs,
                           const kgen_timing_options *options);

#endif

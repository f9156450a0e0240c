/* The arithmetic of kgen_time. */
#ifndef KG_RUNTIME_TIMING_H
#define KG_RUNTIME_TIMING_H

#include "kgen/timing.h"

/* Sorts at least one time. A quantile that falls between two of them is interpolated. */
kgen_timing kg_summarise_times(double *times, size_t count);

#endif

/* Device times without waits. Traced work is queued between two of the driver's events, which are
 * read once the program's own waits have passed them. */
#ifndef KG_RUNTIME_TRACE_TIMELINE_H
#define KG_RUNTIME_TRACE_TIMELINE_H

#include "runtime/trace/record.h"

typedef struct kg_timing {
  void *start, *end; /* The driver's events. */
  uint64_t serial;
  int64_t queued_ns;
  /* The pinned memory that a download writes, to be examined when it has. */
  const char *arrives;
  size_t bytes;
  struct kg_timing *next;
} kg_timing;

/* The caller holds the trace's lock over all of these. */

/* Null if memory or events have run out, or too much is pending. */
kg_timing *kg_timing_take(kgen_stream *stream);
/* Hands it back: to be read if both its events were recorded, and else to be used again. */
void kg_timing_return(kgen_stream *stream, kg_timing *timing, bool is_recorded);

/* Reads the timings that the device has passed. After a failed wait, it gives up on them all. */
void kg_timelines_read(const kgen_device *device, bool has_failed);
/* Reads every device's, and tells whether one of the trace's is still to come. */
bool kg_timelines_owe(kgen_trace *trace);
/* Whether a pending download writes exactly this memory. */
bool kg_timelines_await(const void *host, size_t bytes);
/* Drops those of a parent process. */
void kg_timelines_forget(void);

#endif

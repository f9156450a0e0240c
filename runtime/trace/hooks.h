/* How the runtime and the compiler tell a trace what they do. None of this fails or raises, and
 * with no trace running each costs one load and one branch. */
#ifndef KG_RUNTIME_TRACE_HOOKS_H
#define KG_RUNTIME_TRACE_HOOKS_H

#include "base/caller.h"
#include "base/os.h"
#include "kgen/stream.h"
#include "kgen/trace.h"

/* It starts as false, so that the first hook reads KGEN_TRACE. */
extern atomic_bool kg_trace_is_off;

static inline bool kg_tracing(void) {
#ifdef KG_WITHOUT_HOOKS /* For the benchmark of what they cost. */
  return false;
#else
  return !atomic_load_explicit(&kg_trace_is_off, memory_order_relaxed);
#endif
}

/* A place in a stream's work. Zero where no trace was running. */
typedef struct kg_moment {
  uint64_t serial; /* Of the next event. */
  int stream;
} kg_moment;

typedef struct kg_activity {
  kgen_trace_kind kind;
  const char *name;
  kgen_stream *stream; /* Or else, */
  kgen_device *device; /* where it concerns no one stream. */
  size_t bytes;
  const void *host;             /* The host's side of a transfer that the caller asked for. */
  bool pinned;                  /* Whether that is. */
  const struct kg_frame *frame; /* Of a RUN, a REPLAY or a step, */
  const struct kg_launch *step; /* which also has this. */
  kg_moment awaited;            /* By a wait for an event. */
  const void *caller;
  int64_t checked_since; /* When the checks before a RUN began. */
} kg_activity;

/* These nest, and what happens inside anything but a RUN is left out. Nothing between them may
 * raise. The second returns `status`, and keeps the message of a failure. */
void kg_trace_begin(const kg_activity *activity);
kgen_status kg_trace_end(kgen_status status);

/* Evaluates `call`, a status, as the activity with these fields. */
#define KG_TRACED(call, ...)                                                                       \
  (kg_tracing() ? (kg_trace_begin(&(kg_activity){__VA_ARGS__}), kg_trace_end(call)) : (call))

/* For what is told afterwards: first take the time, which is 0 when nothing listens. */
int64_t kg_trace_now(void);
static inline int64_t kg_trace_clock(void) { return kg_tracing() ? kg_trace_now() : 0; }
void kg_trace_past(int64_t began, const kg_activity *activity);

static inline void kg_trace_stage(int64_t began, const char *stage) {
  if (began)
    kg_trace_past(began, &(kg_activity){KGEN_TRACE_COMPILE, stage});
}

/* This thread's latest download into ordinary memory has arrived there. */
void kg_trace_arrived(const void *host, size_t bytes);

kg_moment kg_trace_moment(kgen_stream *stream);

/* The host has learnt, without a wait, that some of the device's work is done. */
void kg_trace_notice(kgen_device *device);

/* The stream's work is done, and it is about to end. */
void kg_trace_close_stream(kgen_stream *stream);

#endif

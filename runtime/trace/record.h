/* What the files of the trace share: its records, and the list of running traces. */
#ifndef KG_RUNTIME_TRACE_RECORD_H
#define KG_RUNTIME_TRACE_RECORD_H

#include "base/map.h"
#include "runtime/bundle.h"
#include "runtime/trace/hooks.h"

enum { KG_LABEL_BYTES = 256 };

typedef enum kg_content {
  KG_CONTENT_UNKNOWN,
  KG_CONTENT_HASHED,
  KG_CONTENT_PATTERN, /* One that kgen_buffer_fill takes, repeated. It is hashed too. */
  KG_CONTENT_RELAYED  /* Of an upload: whatever a pending download will put at `host`. */
} kg_content;

/* An event, and what only the advice needs. */
typedef struct kg_record {
  kgen_trace_event event;
  uint64_t serial; /* Counts the events of the process from 1, and so finds one in every trace. */
  const void *caller, *host;
  bool pinned;
  kg_content content;
  uint64_t hash;
  kg_moment awaited;
  /* Of a RUN. */
  const void *program;
  int64_t checking_ns;
  bool waits,
      has_graphs; /* Whether its control flow needs the host, and whether its driver has those. */
  /* Of a LAUNCH. A REPLAY has its worst product. */
  int64_t work;
  kg_slow_product product;
} kg_record;

typedef enum kg_trace_state { KG_RECORDING, KG_DRAINING, KG_STOPPED } kg_trace_state;

struct kgen_trace {
  kgen_trace *next; /* Until it is stopped, the lock guards everything. */
  kg_trace_state state;
  kgen_trace_options options;
  int thread;
  int64_t start_ns;
  kg_record *records;
  size_t count, capacity;
  uint64_t dropped;
  kg_arena arena;
  kg_map texts;
  bool is_advised;
  KG_ARRAY(kgen_finding) findings;
};

/* A trace that hears nothing yet, or null. */
kgen_trace *kg_trace_create(kgen_trace_options options);
void kg_trace_free(kgen_trace *trace);

/* Called under the lock, once in each process. Null unless KGEN_TRACE is set. */
kgen_trace *kg_trace_from_environment(void);
/* Asks no driver, which may be gone by now. False if another thread never gives up the lock. */
bool kg_trace_stop_at_exit(kgen_trace *trace);

/* One lock guards the running traces and the streams' timelines. No other of the runtime's is
 * taken under it. Unlocking sets kg_trace_is_off. */
void kg_trace_lock(void);
void kg_trace_unlock(void);

/* The caller holds the lock over all of these. */

kgen_trace *kg_running_traces(void);
uint64_t kg_next_serial(void);
int kg_thread_number(void);

/* Gives a copy to each trace that takes it, as a step of the event `run` unless that is 0. Times
 * are the clock's. Returns its serial, or 0 if none took it. */
uint64_t kg_record_add(const kg_record *record, uint64_t run);
kg_record *kg_record_find(kgen_trace *trace, uint64_t serial);

/* Heads a statement that runs for each `trace` that has the event, with its `record`. */
#define KG_EACH_COPY(serial)                                                                       \
  for (kgen_trace *trace = kg_running_traces(); trace; trace = trace->next)                        \
    for (kg_record *record = kg_record_find(trace, serial); record; record = NULL)

void kg_record_set_device_time(uint64_t serial, int64_t start_ns, int64_t ns);

/* Whether a trace that has the event wants to know its data. */
bool kg_record_wants_content(uint64_t serial);
/* This one needs no lock. */
kg_content kg_examine(const void *bytes, size_t size, uint64_t *hash);
void kg_record_set_content(uint64_t serial, kg_content content, uint64_t hash);

#endif

/* A trace of what kgen does, the same on every device, and advice drawn from it.
 *
 * A trace hears every thread and device of the process, and several may run at once. Recording
 * adds no wait to the program, and never makes a call fail. docs/profiling.md has the rest. */
#ifndef KGEN_TRACE_H
#define KGEN_TRACE_H

#include "kgen/dtype.h"
#include "kgen/status.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kgen_trace kgen_trace;

/* Zero it, set `struct_size`, then set what you need. Null options mean the defaults. */
typedef struct kgen_trace_options {
  size_t struct_size;
  size_t max_events;    /* Later ones are only counted. 0 means 262,144. */
  int only_this_thread; /* Leaves out what other threads than the starting one do. */
  int skip_contents;    /* Reads no transferred data, and so gives no advice about it. */
  /* Where one file's program is traced: its name, for the places of the advice. It must outlive the
   * trace. */
  const char *source_name;
} kgen_trace_options;

KGEN_API kgen_status kgen_trace_start(const kgen_trace_options *options, kgen_trace **trace);
/* Ends the recording, and waits for the recorded work, to learn its times. Only then may the trace
 * be read, by any number of threads. If memory runs out for the advice, a second call tries again.
 */
KGEN_API kgen_status kgen_trace_stop(kgen_trace *trace);
/* It need not have been stopped, and this does not wait. */
KGEN_API void kgen_trace_release(kgen_trace *trace);

/* Marks the calling thread's later events with a copy of `label`, cut to 255 bytes. Null ends that.
 */
KGEN_API void kgen_trace_label(const char *label);

/* Kinds may be added. Beside each stand its names. */
typedef enum kgen_trace_kind {
  KGEN_TRACE_COMPILE = 0,    /* simplify, fuse, lower, llvm, ptxas, load or record. */
  KGEN_TRACE_CACHE_HIT = 1,  /* What was sought, such as "bundle" or "driver". */
  KGEN_TRACE_CACHE_MISS = 2, /* The same. */
  KGEN_TRACE_ALLOCATE = 3,   /* "reused" from the allocator's cache, "fresh" or "pinned". */
  KGEN_TRACE_UPLOAD = 4,     /* "write", "pinned", or a program's "constants". */
  KGEN_TRACE_DOWNLOAD = 5,   /* "read" or "pinned". */
  KGEN_TRACE_COPY = 6,       /* "copy", or the "gather" or "scatter" of a view. */
  KGEN_TRACE_FILL = 7,       /* "fill". */
  KGEN_TRACE_RUN = 8,        /* The program that kgen_launch ran. Its steps follow. */
  KGEN_TRACE_LAUNCH = 9,     /* The kernel. */
  KGEN_TRACE_REPLAY = 10,    /* The program of a recording. Its steps are not listed. */
  KGEN_TRACE_WAIT = 11       /* What the host waited for: "stream", "event" or "device". */
} kgen_trace_kind;

/* Such as "upload" or "cache hit"; "" for what is no kind. */
KGEN_API const char *kgen_trace_kind_name(kgen_trace_kind kind);

/* Owned by the trace. Fields may be added at the end. No text is null, and a number that does not
 * apply or is unknown is -1, apart from counts, which are then 0. */
typedef struct kgen_trace_event {
  kgen_trace_kind kind;
  kgen_status status; /* Of the call. */
  const char *name, *label;
  const char *device;
  int thread, stream; /* Numbered through the process. */
  int64_t run;        /* The position of the RUN that it is a step of. */
  /* Times are nanoseconds, and starts count from the trace's. On the host it is the call's time,
   * and on the device the work's. A RUN's spans its steps'. */
  int64_t host_start_ns, host_ns;
  int64_t device_start_ns, device_ns;
  int64_t bytes; /* Allocated, moved or filled. */
  int captured;  /* Nonzero if it went into the caller's graph, and so has no device time. */
  /* The rest describes a LAUNCH, or a COPY that a program makes. */
  int step;   /* Its position among the program's steps. */
  int kernel; /* Which of the signature's `kernel_count` it is: kgen_explain's order, less copies.
               */
  int64_t bytes_read, bytes_written, flops; /* By the compiler's model, at the launch's sizes. */
  kgen_dtype dtype;                         /* Of a product's factors, or else of its arithmetic. */
  int tf32; /* Nonzero if matrix instructions round its f32 factors. */
} kgen_trace_event;

/* In the order in which they began, but a compile stage, a look-up or an allocation stands where it
 * ended. There are none until the trace is stopped. */
KGEN_API size_t kgen_trace_event_count(const kgen_trace *trace);
/* Null past the end. */
KGEN_API const kgen_trace_event *kgen_trace_event_at(const kgen_trace *trace, size_t index);
/* The events that found no room. */
KGEN_API uint64_t kgen_trace_dropped(const kgen_trace *trace);

/* Kinds may be added. */
typedef enum kgen_finding_kind {
  KGEN_FINDING_HOST_FILL = 0,         /* An upload that kgen_buffer_fill would replace. */
  KGEN_FINDING_REPEATED_UPLOAD = 1,   /* Of data that the device was given before. */
  KGEN_FINDING_ROUND_TRIP = 2,        /* An upload of what was downloaded. */
  KGEN_FINDING_WAIT_AFTER_LAUNCH = 3, /* Again and again, with nothing downloaded. */
  KGEN_FINDING_TINY_LAUNCHES = 4,     /* That a kgen_recording would replace. */
  KGEN_FINDING_OFF_MATRIX_UNITS = 5   /* A matrix product, by its type or size. */
} kgen_finding_kind;

/* Such as "host fill"; "" for what is no kind. */
KGEN_API const char *kgen_finding_kind_name(kgen_finding_kind kind);

/* One kind of waste at one place. Owned by the trace. Fields may be added at the end. */
typedef struct kgen_finding {
  kgen_finding_kind kind;
  const char *text;  /* What happened, and what to do instead. */
  size_t count;      /* How often it did. */
  int64_t saving_ns; /* The most that the change could save, over all those times. */
  /* The place. A text is "" where it is unknown. */
  size_t event; /* The position of the first. */
  const char *label;
  const char *caller; /* The code that called kgen, such as "app+0x12f4". */
  const char *program;
  kgen_location location; /* Of a product, in that program's source. */
} kgen_finding;

/* The greatest saving comes first. */
KGEN_API size_t kgen_trace_finding_count(const kgen_trace *trace);
/* Null past the end. */
KGEN_API const kgen_finding *kgen_trace_finding_at(const kgen_trace *trace, size_t index);

typedef enum kgen_trace_form {
  KGEN_TRACE_REPORT = 0, /* A table of totals, then the advice. */
  KGEN_TRACE_JSON = 1    /* Every event and finding, in Chrome's format, which Perfetto opens. */
} kgen_trace_form;

/* Takes the next piece of UTF-8. Returning nonzero ends the writing with KGEN_ERROR_IO. */
typedef int kgen_trace_sink(void *context, const char *text, size_t size);

KGEN_API kgen_status kgen_trace_write(const kgen_trace *trace, kgen_trace_form form,
                                      kgen_trace_sink *sink, void *context);

#ifdef __cplusplus
}
#endif
#endif

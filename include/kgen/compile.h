/* Compiling a graph. Any number of threads may compile at once, even the same graph. */
#ifndef KGEN_COMPILE_H
#define KGEN_COMPILE_H

#include "kgen/program.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kgen_graph kgen_graph;

/* Bytes that kgen made. A NUL follows them, so text can be used as a C string. */
typedef struct kgen_blob kgen_blob;

KGEN_API const void *kgen_blob_data(const kgen_blob *blob);
KGEN_API size_t kgen_blob_size(const kgen_blob *blob);
/* Nonzero if it came from the cache. */
KGEN_API int kgen_blob_was_cached(const kgen_blob *blob);
/* Accepts null. */
KGEN_API void kgen_blob_release(kgen_blob *blob);

/* Hears on the compiling thread that `done` of `total` units of a stage are finished.
 * The stage names them, as "kernels compiled" does. Once it has been called, it is called last with
 * a null stage, even after a failure. */
typedef void kgen_progress_callback(void *context, const char *stage, size_t done, size_t total);

/* Zero it, set `struct_size`, then set what you need. Null options mean the defaults. */
typedef struct kgen_compile_options {
  size_t struct_size;
  /* Target names, separated by commas, or a list such as PyTorch's "8.0;9.0+PTX". The default is
   * "host". Only a bundle, and the C that embeds one, holds several. */
  const char *targets;
  /* What to make: "bundle", the default; one module as "ptx", "cubin", "hsaco", "spirv", "asm" or
   * "llvm"; the text of a stage: "kir", "simplified", "indexed", "scheduled" or "tir"; C that
   * embeds the bundle, as "c" and its header "h"; or the JSON "manifest" of one module's launches.
   */
  const char *emit;
  /* Nonzero rounds after every op, and neither contracts nor rescales. */
  int strict;
  /* Nonzero picks legal schedules at random by this seed, in place of the best ones. For tests. */
  uint64_t schedule_seed;
  /* Null, or a graph of the same ops at sizes no smaller, whose fusion and schedules are then used.
   * It lets a slow simulator run at a small size the code that a large one gets. For tests. */
  const kgen_graph *schedule_like;
  /* Where to look first, and to keep whatever needed the worker. Null means the default cache. */
  kgen_cache *cache;
  /* Null, or what to tell how the work goes. A result from the cache takes none. */
  kgen_progress_callback *progress;
  void *progress_context;
  /* Nonzero lets matrix instructions round f32 factors to TF32's 10 bits, unless `strict` is set.
   */
  int tf32;
  /* Nonzero ignores what kgen_tune stored, as KGEN_TUNING=off does. */
  int untuned;
  /* What the identifiers of "c" and "h" start with. The default is the graph's name. */
  const char *name;
} kgen_compile_options;

/* On success the caller owns `*output`; on failure it is null. */
KGEN_API kgen_status kgen_compile(const kgen_graph *graph, const kgen_compile_options *options,
                                  kgen_blob **output);

/* Compiles a bundle, by default for the device's own target, and loads it. A cached one that the
 * driver rejects is evicted and compiled again, once. */
KGEN_API kgen_status kgen_program_compile(kgen_device *device, const kgen_graph *graph,
                                          const kgen_compile_options *options,
                                          kgen_program **program);

#define KGEN_UNKNOWN_RUNS (-1)

/* One launch, or a copy by the driver. Its figures are for one run of it, and take a typical value
 * for each symbolic size. */
typedef struct kgen_kernel_report {
  const char *name;
  const char *schedule; /* One line, for people. */
  int64_t bytes_read, bytes_written, flops;
  /* The places of the ops that it computes, in source order. */
  size_t location_count;
  const kgen_location *locations;
  /* The earlier launches whose results it reads. */
  size_t dependency_count;
  const size_t *dependencies;
  /* The loops and branches around it, outermost first, for people; empty outside any. */
  const char *within;
  /* How often they run it, or KGEN_UNKNOWN_RUNS where that depends on data. */
  int64_t runs;
  /* What was fused into it, for people: its ops in order, with counts, as in "sub, exp, 2 mul". */
  const char *ops;
  int is_tuned; /* Nonzero if kgen_tune chose its schedule. */
  /* The positions of the arguments that it reads, and of the results that it writes. */
  size_t argument_count, result_count;
  const size_t *arguments, *results;
} kgen_kernel_report;

/* A result that needs no copy when it is given the memory of the argument that it aliases. The
 * kernels are reported for that case. */
typedef struct kgen_in_place_report {
  size_t result, argument;
} kgen_in_place_report;

/* How a graph would be compiled for one target. Making it needs no worker and no device. */
typedef struct kgen_report kgen_report;

KGEN_API kgen_status kgen_explain(const kgen_graph *graph, const kgen_compile_options *options,
                                  kgen_report **report);
KGEN_API size_t kgen_report_kernel_count(const kgen_report *report);
/* Owned by the report; null past the end. */
KGEN_API const kgen_kernel_report *kgen_report_kernel(const kgen_report *report, size_t index);
KGEN_API int64_t kgen_report_workspace_bytes(const kgen_report *report);
KGEN_API size_t kgen_report_in_place_count(const kgen_report *report);
/* Owned by the report; null past the end. */
KGEN_API const kgen_in_place_report *kgen_report_in_place(const kgen_report *report, size_t index);
/* Accepts null. */
KGEN_API void kgen_report_release(kgen_report *report);

#ifdef __cplusplus
}
#endif
#endif

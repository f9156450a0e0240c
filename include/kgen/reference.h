/* The reference evaluator: what a graph may give, worked out without the compiler.
 *
 * It evaluates in f64 and carries, for each element, the range of values that a right
 * implementation may produce. Integers, data movement and correctly rounded arithmetic on known
 * values leave one value. Elementary functions, long sums and the compiler's liberties widen the
 * range by their error bounds, which docs/numerics.md states. It is slow, and takes 16 bytes an
 * element: it is for checking. */
#ifndef KGEN_REFERENCE_H
#define KGEN_REFERENCE_H

#include "kgen/status.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kgen_graph kgen_graph;

/* A graph's results for one set of arguments. It never changes, so threads may share it, and it
 * refers to neither the graph nor the arguments. */
typedef struct kgen_reference kgen_reference;

/* Zero it, set `struct_size`, then set what you need. Null options mean the defaults. */
typedef struct kgen_reference_options {
  size_t struct_size;
  /* Nonzero admits only what a strict compilation may give. */
  int strict;
  /* Worst cases multiply from one dot to the next, so a deep network's ranges say nothing. Nonzero
   * narrows those by an estimate from seven more runs, perturbed at random. It is not a proof.
   */
  int estimate;
  /* Nonzero admits f32 factors that were rounded to TF32, unless `strict` is set. */
  int tf32;
} kgen_reference_options;

/* `dimensions` holds a value for each of the graph's symbolic dimensions, and `arguments` the
 * elements of each argument, dense and row-major in host memory; both go by position. Sizes that
 * the graph does not allow are KGEN_ERROR_INVALID. On success the caller owns `*reference`; on
 * failure it is null. */
KGEN_API kgen_status kgen_reference_evaluate(const kgen_graph *graph, const int64_t *dimensions,
                                             const void *const *arguments,
                                             const kgen_reference_options *options,
                                             kgen_reference **reference);

/* Accepts null. */
KGEN_API void kgen_reference_release(kgen_reference *reference);

/* Writes a result, dense and row-major: for each element, the middle of its range. `bytes` must be
 * the result's size. */
KGEN_API kgen_status kgen_reference_read(const kgen_reference *reference, size_t result,
                                         void *elements, size_t bytes);

/* The caller sets `struct_size`, and kgen the rest. */
typedef struct kgen_agreement {
  size_t struct_size;
  int64_t elements;
  /* Elements outside their range. The result agrees when there are none. */
  int64_t mismatches;
  /* Elements whose range is too wide to prove much, as after a comparison of nearly equal values.
   */
  int64_t unchecked;
  /* The first mismatch, for people: its index, its value and what was expected. Else empty. */
  char first_mismatch[512];
} kgen_agreement;

/* Compares a result's elements, dense and row-major in host memory, with the reference. `bytes`
 * must be the result's size. A mismatch is an outcome, not a failure of this call. */
KGEN_API kgen_status kgen_reference_compare(const kgen_reference *reference, size_t result,
                                            const void *elements, size_t bytes,
                                            kgen_agreement *agreement);

#ifdef __cplusplus
}
#endif
#endif

/* A tensor program, read from text or made by a builder, and its signature.
 * A graph never changes, so any number of threads may read or compile one at once. */
#ifndef KGEN_GRAPH_H
#define KGEN_GRAPH_H

#include "kgen/dtype.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kgen_graph kgen_graph;

/* Reads .kir or StableHLO text; the content decides which. The text is UTF-8, or UTF-16 with a byte
 * order mark; it needs no NUL and is not kept. The program is the function `main`; failing that,
 * .kir's last function or StableHLO's first public one.
 *
 * On success the caller owns `*graph`. On failure it is null, and kgen_error_location() gives the
 * place; in UTF-16 text, columns count the bytes of the line as UTF-8. */
KGEN_API kgen_status kgen_graph_parse(const void *text, size_t size, kgen_graph **graph);

/* Accepts null. */
KGEN_API void kgen_graph_release(kgen_graph *graph);

/* What the functions below return is owned by the graph, and a null graph has nothing.
 * The structs, apart from kgen_extent, may gain fields at the end. */

KGEN_API const char *kgen_graph_name(const kgen_graph *graph);

/* A size that is chosen at launch. */
typedef struct kgen_dimension_info {
  const char *name;
  int64_t min, max; /* Inclusive. */
  int64_t multiple; /* Divides every allowed value. */
} kgen_dimension_info;

KGEN_API size_t kgen_graph_dimension_count(const kgen_graph *graph);
/* Null past the end. */
KGEN_API const kgen_dimension_info *kgen_graph_dimension(const kgen_graph *graph, size_t index);

/* The length of one axis. Both fields are -1 where it is a formula, such as `2 * rows`. */
typedef struct kgen_extent {
  int64_t constant;  /* The length if it is fixed, or -1. */
  int64_t dimension; /* The position of the dimension that it equals, or -1. */
} kgen_extent;

/* An argument or a result. StableHLO's are named arg0, arg1, ... and result0, result1, ... */
typedef struct kgen_port_info {
  const char *name;
  kgen_dtype dtype;
  int rank;
  const kgen_extent *extents;
} kgen_port_info;

KGEN_API size_t kgen_graph_argument_count(const kgen_graph *graph);
KGEN_API size_t kgen_graph_result_count(const kgen_graph *graph);
/* Null past the end. */
KGEN_API const kgen_port_info *kgen_graph_argument(const kgen_graph *graph, size_t index);
KGEN_API const kgen_port_info *kgen_graph_result(const kgen_graph *graph, size_t index);

/* Writes the `rank` lengths of an argument or a result to `shape`. `dimensions` holds a value for
 * each of the graph's dimensions, and may be null if it has none. Fails if a value breaks its
 * dimension's bounds or divisibility, breaks a constraint of an op, or makes the tensor too large.
 */
KGEN_API kgen_status kgen_graph_argument_shape(const kgen_graph *graph, size_t index,
                                               const int64_t *dimensions, int64_t *shape);
KGEN_API kgen_status kgen_graph_result_shape(const kgen_graph *graph, size_t index,
                                             const int64_t *dimensions, int64_t *shape);

#ifdef __cplusplus
}
#endif
#endif

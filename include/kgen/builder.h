/* Making a graph from C.
 *
 *     kgen_builder *b = kgen_builder_create("softmax");
 *     kgen_size shape[] = {kgen_dimension(b, "rows", 0, INT64_MAX, 1), 4096};
 *     kgen_value x = kgen_argument(b, "x", KGEN_F32, 2, shape);
 *     kgen_value top = kgen_reduce_axis(b, KGEN_REDUCE_MAX, x, -1, true);
 *     kgen_value e = kgen_unary(b, KGEN_OP_EXP, kgen_binary(b, KGEN_OP_SUB, x, top));
 *     kgen_value total = kgen_reduce_axis(b, KGEN_REDUCE_SUM, e, -1, true);
 *     kgen_result(b, "y", kgen_binary(b, KGEN_OP_DIV, e, total));
 *     kgen_status status = kgen_builder_finish(b, &graph);
 *     kgen_builder_release(b);
 *
 * A builder keeps its first error, after which every call does nothing and returns a placeholder,
 * so check once, at kgen_builder_finish. A null builder counts as one that ran out of memory.
 * A builder belongs to one thread at a time, and copies whatever it is given.
 *
 * Shapes are inferred. Elementwise operands broadcast as in NumPy, and element types never change
 * silently. An axis of -1 is the last. StableHLO's specification gives each op's meaning. */
#ifndef KGEN_BUILDER_H
#define KGEN_BUILDER_H

#include "kgen/graph.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kgen_builder kgen_builder;

/* A tensor or a literal, which means something only to the builder that made it. */
typedef struct kgen_value {
  uint64_t id;
} kgen_value;

/* A plain number, or a symbolic size that a builder returned. Use kgen_size_apply on the latter,
 * never C's arithmetic. */
typedef int64_t kgen_size;

/* Names are UTF-8, not empty, and without control characters or backquotes. A null name here, or
 * for an argument or a result, gives "main", "arg0" or "result0" and so on.
 * The caller owns the builder; it is null if memory ran out. */
KGEN_API kgen_builder *kgen_builder_create(const char *name);
/* Accepts null. A finished graph lives on. */
KGEN_API void kgen_builder_release(kgen_builder *builder);

/* The first error so far, which also becomes this thread's kgen_error_message() and location. */
KGEN_API kgen_status kgen_builder_status(const kgen_builder *builder);

/* On success the caller owns `*graph`, and the builder can only be released. On failure it is null.
 */
KGEN_API kgen_status kgen_builder_finish(kgen_builder *builder, kgen_graph **graph);

/* Sets the place, in the caller's own source, that later ops and their errors carry. */
KGEN_API void kgen_builder_locate(kgen_builder *builder, uint32_t line, uint32_t column);

/* Makes `message` the builder's error, at the current place, unless it has one. A front end's own
 * errors, and a callback's, then come out of the same check. */
KGEN_API void kgen_builder_fail(kgen_builder *builder, const char *message);

/* The values never change. */
typedef enum kgen_op {
  /* One operand. */
  KGEN_OP_ABS = 0,
  KGEN_OP_NEG,
  KGEN_OP_SIGN,
  KGEN_OP_SQUARE,
  KGEN_OP_NOT,
  KGEN_OP_POPCOUNT,
  KGEN_OP_CLZ,
  KGEN_OP_FLOOR,
  KGEN_OP_CEIL,
  KGEN_OP_ROUND, /* Halves go away from zero. */
  KGEN_OP_ROUND_EVEN,
  KGEN_OP_SQRT,
  KGEN_OP_RSQRT,
  KGEN_OP_CBRT,
  KGEN_OP_EXP,
  KGEN_OP_EXPM1,
  KGEN_OP_LOG,
  KGEN_OP_LOG1P,
  KGEN_OP_LOGISTIC,
  KGEN_OP_TANH,
  KGEN_OP_SIN,
  KGEN_OP_COS,
  KGEN_OP_TAN,
  KGEN_OP_ERF,
  KGEN_OP_ERFC,
  KGEN_OP_IS_FINITE,
  KGEN_OP_ASIN,
  KGEN_OP_ACOS,
  KGEN_OP_ATAN,
  KGEN_OP_SINH,
  KGEN_OP_COSH,
  KGEN_OP_ASINH,
  KGEN_OP_ACOSH,
  KGEN_OP_ATANH,
  KGEN_OP_ERF_INV,
  KGEN_OP_LGAMMA, /* ln |gamma(x)| */
  KGEN_OP_DIGAMMA,
  KGEN_OP_BESSEL_I1E, /* I1(x) e^-|x| */
  /* Two operands. */
  KGEN_OP_ADD = 100,
  KGEN_OP_SUB,
  KGEN_OP_MUL,
  KGEN_OP_DIV, /* Integers truncate. */
  KGEN_OP_REM, /* Has the dividend's sign. */
  KGEN_OP_FLOOR_DIV,
  KGEN_OP_FLOOR_MOD, /* Has the divisor's sign. */
  KGEN_OP_POW,
  KGEN_OP_ATAN2,
  KGEN_OP_MAX,
  KGEN_OP_MIN,
  KGEN_OP_AND,
  KGEN_OP_OR,
  KGEN_OP_XOR,
  KGEN_OP_SHL,
  KGEN_OP_SHR_LOGICAL,
  KGEN_OP_SHR_ARITHMETIC,
  KGEN_OP_EQ,
  KGEN_OP_NE,
  KGEN_OP_LT,
  KGEN_OP_LE,
  KGEN_OP_GT,
  KGEN_OP_GE,
  KGEN_OP_NEXT_AFTER, /* The neighbour of the first, toward the second. */
  KGEN_OP_ZETA,       /* Hurwitz's: the sum of (b + k)^-a from k = 0. */
  KGEN_OP_POLYGAMMA,  /* The a-th derivative of digamma, at b. */
  /* Three operands. */
  KGEN_OP_SELECT = 200, /* The second where the first is true, else the third. */
  KGEN_OP_FMA,          /* a * b + c, rounded once. */
  KGEN_OP_CLAMP         /* The first, held between the second and the third. */
} kgen_op;

/* A size chosen at launch: a multiple of `multiple`, from `min` to `max` inclusive. */
KGEN_API kgen_size kgen_dimension(kgen_builder *builder, const char *name, int64_t min, int64_t max,
                                  int64_t multiple);
/* `op` is ADD, SUB, MUL, FLOOR_DIV, FLOOR_MOD, MIN or MAX. A divisor must be positive. */
KGEN_API kgen_size kgen_size_apply(kgen_builder *builder, kgen_op op, kgen_size a, kgen_size b);

/* What was inferred. A literal answers as the scalar that it would be on its own. */
KGEN_API kgen_dtype kgen_value_dtype(kgen_builder *builder, kgen_value x);
KGEN_API int kgen_value_rank(kgen_builder *builder, kgen_value x);
KGEN_API kgen_size kgen_value_length(kgen_builder *builder, kgen_value x, int axis);

/* The graph's arguments and results are in the order of these calls. */
KGEN_API kgen_value kgen_argument(kgen_builder *builder, const char *name, kgen_dtype dtype,
                                  int rank, const kgen_size *shape);
KGEN_API void kgen_result(kgen_builder *builder, const char *name, kgen_value x);
/* A result that may take over the memory of `argument`, whose type it must have. Where the caller
 * gives both the same buffer, an update or a scatter writes only what changes. */
KGEN_API void kgen_result_in_place(kgen_builder *builder, const char *name, kgen_value x,
                                   kgen_value argument);

/* Literals take the element type of the tensor that they meet. Alone, they are f32, i32 (i64 if
 * too large) and i64; kgen_convert gives them any other type. */
KGEN_API kgen_value kgen_float(kgen_builder *builder, double value);
KGEN_API kgen_value kgen_int(kgen_builder *builder, int64_t value);
KGEN_API kgen_value kgen_size_value(kgen_builder *builder, kgen_size size);

/* `elements` is dense and row-major, and the shape is fixed. */
KGEN_API kgen_value kgen_constant(kgen_builder *builder, kgen_dtype dtype, int rank,
                                  const kgen_size *shape, const void *elements);
/* Each element is its index along `axis`. */
KGEN_API kgen_value kgen_iota(kgen_builder *builder, kgen_dtype dtype, int rank,
                              const kgen_size *shape, int axis);

KGEN_API kgen_value kgen_unary(kgen_builder *builder, kgen_op op, kgen_value x);
KGEN_API kgen_value kgen_binary(kgen_builder *builder, kgen_op op, kgen_value a, kgen_value b);
KGEN_API kgen_value kgen_ternary(kgen_builder *builder, kgen_op op, kgen_value a, kgen_value b,
                                 kgen_value c);

KGEN_API kgen_value kgen_convert(kgen_builder *builder, kgen_value x, kgen_dtype dtype);
/* A narrower type adds a last axis, low bits first; a wider one consumes it. */
KGEN_API kgen_value kgen_bitcast(kgen_builder *builder, kgen_value x, kgen_dtype dtype);

/* One length may be -1, for whatever remains. */
KGEN_API kgen_value kgen_reshape(kgen_builder *builder, kgen_value x, int rank,
                                 const kgen_size *shape);
/* `axes` gives the result axis of each axis of `x`; null aligns the last axes. */
KGEN_API kgen_value kgen_broadcast(kgen_builder *builder, kgen_value x, int rank,
                                   const kgen_size *shape, const int *axes);
/* `axes` gives the axis of `x` for each result axis; null reverses their order. */
KGEN_API kgen_value kgen_transpose(kgen_builder *builder, kgen_value x, const int *axes);
KGEN_API kgen_value kgen_reverse(kgen_builder *builder, kgen_value x, int axis);
/* Elements start, start + step, ... before stop. A negative bound counts from the end, the range
 * must lie within the axis, and the step is positive. */
KGEN_API kgen_value kgen_slice(kgen_builder *builder, kgen_value x, int axis, kgen_size start,
                               kgen_size stop, int64_t step);
/* Puts the scalar `fill` before, after and between the elements of each axis. A negative `low` or
 * `high` removes elements, and a null array means zeros. */
KGEN_API kgen_value kgen_pad(kgen_builder *builder, kgen_value x, kgen_value fill,
                             const kgen_size *low, const kgen_size *high, const int64_t *interior);
KGEN_API kgen_value kgen_concatenate(kgen_builder *builder, int count, const kgen_value *parts,
                                     int axis);

/* Replaces `axis` by the axes of `indices`, which are clamped into range. */
KGEN_API kgen_value kgen_take(kgen_builder *builder, kgen_value x, kgen_value indices, int axis);

typedef struct kgen_axes {
  int count;
  const int *items;
} kgen_axes;

/* StableHLO's gather, under its names. Zero it, set `struct_size`, then set what you need. */
typedef struct kgen_gather_options {
  size_t struct_size;
  kgen_axes offset_dims, collapsed_slice_dims, start_index_map;
  kgen_axes operand_batching_dims, start_indices_batching_dims;
  int index_vector_dim;
  const kgen_size *slice_sizes; /* One for each axis of `x`. */
} kgen_gather_options;

KGEN_API kgen_value kgen_gather(kgen_builder *builder, kgen_value x, kgen_value indices,
                                const kgen_gather_options *options);

/* The values never change. */
typedef enum kgen_reduction {
  KGEN_REDUCE_SUM = 0, /* Of i1, an i32 count. */
  KGEN_REDUCE_PROD,
  KGEN_REDUCE_MAX,
  KGEN_REDUCE_MIN,
  KGEN_REDUCE_ANY,
  KGEN_REDUCE_ALL,
  KGEN_REDUCE_MEAN, /* Of integers, an f32; of 64-bit ones, an f64. */
  /* Over one axis or all. NaN wins, then the first index. The result is i32, or i64 for a fixed
   * length past 2^31. */
  KGEN_REDUCE_ARGMAX,
  KGEN_REDUCE_ARGMIN
} kgen_reduction;

/* `keep_axes` leaves each reduced axis in place with length 1. */
KGEN_API kgen_value kgen_reduce(kgen_builder *builder, kgen_reduction reduction, kgen_value x,
                                kgen_axes axes, bool keep_axes);
KGEN_API kgen_value kgen_reduce_axis(kgen_builder *builder, kgen_reduction reduction, kgen_value x,
                                     int axis, bool keep_axis);

/* Builds one step of a reduction from elementwise ops on scalars: `combined[i]` from all of `a` and
 * `b`. It must be associative. Of the values from outside it may use only literals and constants,
 * and its own are of no use afterwards. It must return normally, and not release the builder. */
typedef void kgen_combiner(kgen_builder *builder, const kgen_value *a, const kgen_value *b,
                           kgen_value *combined, void *context);

/* Reduces `count` inputs of one shape together, from scalar `initial` values that are identities of
 * the combiner, and writes `count` values to `results`. The combiner is called at most once. */
KGEN_API void kgen_reduce_with(kgen_builder *builder, int count, const kgen_value *inputs,
                               const kgen_value *initial, kgen_axes axes, kgen_combiner *combiner,
                               void *context, kgen_value *results);

/* Scans. Element i folds elements 0 to i of the axis; in reverse, the last down to i. `reduction`
 * is one of SUM to ALL. */
KGEN_API kgen_value kgen_cumulative(kgen_builder *builder, kgen_reduction reduction, kgen_value x,
                                    int axis, bool reverse);
KGEN_API void kgen_scan_with(kgen_builder *builder, int count, const kgen_value *inputs,
                             const kgen_value *initial, int axis, bool reverse,
                             kgen_combiner *combiner, void *context, kgen_value *results);

/* Products. The operands have one element type, and convert to `dtype`, the result's. 16-bit floats
 * accumulate in f32. kgen_matmul is NumPy's, and a formula reads like "bik,bkj->bij". */
KGEN_API kgen_value kgen_matmul(kgen_builder *builder, kgen_value a, kgen_value b,
                                kgen_dtype dtype);
KGEN_API kgen_value kgen_einsum(kgen_builder *builder, const char *formula, kgen_value a,
                                kgen_value b, kgen_dtype dtype);

/* StableHLO's dot_general. Zero it, set `struct_size`, then set what you need. */
typedef struct kgen_dot_options {
  size_t struct_size;
  kgen_axes lhs_batch, rhs_batch, lhs_contract, rhs_contract;
} kgen_dot_options;

KGEN_API kgen_value kgen_dot(kgen_builder *builder, kgen_value a, kgen_value b,
                             const kgen_dot_options *options, kgen_dtype dtype);

/* How a window moves. Zero it, set `struct_size`, then set what you need. An array has an entry for
 * each axis; a null one means ones, or no padding. The input is dilated and then padded. */
typedef struct kgen_window {
  size_t struct_size;
  const kgen_size *size, *low, *high;
  const int64_t *stride, *dilation, *input_dilation;
} kgen_window;

/* Zero it, set `struct_size`, then set what you need. Null options mean the defaults. */
typedef struct kgen_convolution_options {
  size_t struct_size;
  /* As in "NHWC,HWIO->NHWC": the input, the kernel and the result. N is the batch, C the features,
   * I and O the kernel's features in and out, and any other letter a spatial axis. Null puts N and
   * C, or O and I, before the spatial axes. */
  const char *layout;
  /* Over the spatial axes alone, in the input's order. Its sizes are ignored. May be null. */
  const kgen_window *window;
  int64_t groups, batch_groups; /* 0 means 1. */
} kgen_convolution_options;

KGEN_API kgen_value kgen_convolve(kgen_builder *builder, kgen_value x, kgen_value kernel,
                                  const kgen_convolution_options *options, kgen_dtype dtype);

/* A view in which `axis` counts the windows that fit, and a new last axis runs through each. */
KGEN_API kgen_value kgen_windows(kgen_builder *builder, kgen_value x, int axis, kgen_size size,
                                 int64_t stride, int64_t dilation);
/* Reduces each window. `reduction` is one of SUM to MEAN, and a mean counts padding as zeros. */
KGEN_API kgen_value kgen_pool(kgen_builder *builder, kgen_reduction reduction, kgen_value x,
                              const kgen_window *window);
KGEN_API void kgen_pool_with(kgen_builder *builder, int count, const kgen_value *inputs,
                             const kgen_value *initial, const kgen_window *window,
                             kgen_combiner *combiner, void *context, kgen_value *results);

/* Builds the scalar i1 that says whether the elements `a` go before `b`, under a combiner's rules.
 */
typedef kgen_value kgen_comparator(kgen_builder *builder, const kgen_value *a, const kgen_value *b,
                                   void *context);

/* Pooling's gradient. `select` picks an element in each window of `x`, and that window's element of
 * `source` is combined into the same place of a result that starts as the scalar `initial`. */
KGEN_API kgen_value kgen_select_and_scatter(kgen_builder *builder, kgen_value x, kgen_value source,
                                            kgen_value initial, const kgen_window *window,
                                            kgen_comparator *select, kgen_combiner *combiner,
                                            void *context);

/* Sorts are stable. The two zeros are equal, and NaN is above everything. Indices are i32. */
KGEN_API kgen_value kgen_sort(kgen_builder *builder, kgen_value x, int axis, bool descending);
KGEN_API kgen_value kgen_argsort(kgen_builder *builder, kgen_value x, int axis, bool descending);
/* Reorders `count` inputs of one shape alike, by a strict weak order. */
KGEN_API void kgen_sort_with(kgen_builder *builder, int count, const kgen_value *inputs, int axis,
                             kgen_comparator *comparator, void *context, kgen_value *results);
/* The `k` largest of the last axis by IEEE 754's total order, largest first, with ties to the lower
 * index. `indices`, unless null, receives their i32 positions. */
KGEN_API kgen_value kgen_top_k(kgen_builder *builder, kgen_value x, kgen_size k,
                               kgen_value *indices);

/* The inverses of kgen_take, to whose shape `updates` broadcasts. An index that is out of range is
 * skipped. Where one repeats, kgen_put keeps the last, and kgen_accumulate applies `op`, which
 * takes two operands, to the old value and each update in turn. */
KGEN_API kgen_value kgen_put(kgen_builder *builder, kgen_value x, kgen_value indices,
                             kgen_value updates, int axis);
KGEN_API kgen_value kgen_accumulate(kgen_builder *builder, kgen_op op, kgen_value x,
                                    kgen_value indices, kgen_value updates, int axis);

/* StableHLO's scatter, under its names. Zero it, set `struct_size`, then set what you need. */
typedef struct kgen_scatter_options {
  size_t struct_size;
  kgen_axes update_window_dims, inserted_window_dims, scatter_dims_to_operand_dims;
  kgen_axes input_batching_dims, scatter_indices_batching_dims;
  int index_vector_dim;
  bool unique_indices, indices_are_sorted;
} kgen_scatter_options;

/* The combiner takes the old values and then the updates, and need not be associative. A null one
 * overwrites. */
KGEN_API void kgen_scatter(kgen_builder *builder, int count, const kgen_value *inputs,
                           kgen_value indices, const kgen_value *updates,
                           const kgen_scatter_options *options, kgen_combiner *combiner,
                           void *context, kgen_value *results);

/* Reading and replacing a block whose place is data. `start` has a scalar integer for each axis,
 * which is clamped so that the block fits. */
KGEN_API kgen_value kgen_dynamic_slice(kgen_builder *builder, kgen_value x, const kgen_value *start,
                                       const kgen_size *shape);
KGEN_API kgen_value kgen_update(kgen_builder *builder, kgen_value x, kgen_value block,
                                const kgen_value *start);

/* Rounds as a float with fields of those widths would, but keeps the element type. */
KGEN_API kgen_value kgen_reduce_precision(kgen_builder *builder, kgen_value x, int exponent_bits,
                                          int mantissa_bits);

/* The values never change. */
typedef enum kgen_generator { KGEN_THREE_FRY = 0, KGEN_PHILOX } kgen_generator;

/* XLA's random bits. `*state` is a u64[2], or for Philox also a u64[3], and becomes the next. */
KGEN_API kgen_value kgen_random_bits(kgen_builder *builder, kgen_generator generator,
                                     kgen_value *state, kgen_dtype dtype, int rank,
                                     const kgen_size *shape);

/* The parts of a loop and the branches of a case are built by functions, each called at most once.
 * They may use any op and any value from outside, but their own values are of no use afterwards.
 * They must return normally, and not release the builder. */
typedef kgen_value kgen_loop_condition(kgen_builder *builder, const kgen_value *carried,
                                       void *context);
typedef void kgen_loop_body(kgen_builder *builder, const kgen_value *carried, kgen_value *next,
                            void *context);
typedef void kgen_branch(kgen_builder *builder, int index, kgen_value *results, void *context);

/* Carries `count` values through `body` while `condition` gives a true scalar. Types do not change.
 */
KGEN_API void kgen_while(kgen_builder *builder, int count, const kgen_value *initial,
                         kgen_loop_condition *condition, kgen_loop_body *body, void *context,
                         kgen_value *results);

/* Runs the branch that the scalar `index` names; out of range, the last. It is an i32, or an i1 for
 * an `if`, where false is branch 0. `branch` is called for each, and writes `count` values. */
KGEN_API void kgen_case(kgen_builder *builder, kgen_value index, int branch_count,
                        kgen_branch *branch, void *context, int count, kgen_value *results);

#ifdef __cplusplus
}
#endif
#endif

/* Ops as NumPy's users expect them, for .kir and the builder alike: operands broadcast, literals
 * take their neighbour's element type, and negative axes and bounds count from the end. */
#ifndef KG_IR_TERM_H
#define KG_IR_TERM_H

#include "ir/expand/expand.h"
#include "ir/number.h"
#include "kgen/builder.h"

typedef enum kg_term_kind { KG_TERM_TENSOR, KG_TERM_NUMBER, KG_TERM_SIZE } kg_term_kind;

/* A tensor, or a scalar that has no element type yet. */
typedef struct kg_term {
  kg_term_kind kind;
  union {
    kg_value value;
    kg_number number;
    kg_expr size;
  };
} kg_term;

static inline kg_term kg_tensor_term(kg_value value) {
  return (kg_term){.kind = KG_TERM_TENSOR, .value = value};
}
static inline kg_term kg_number_term(kg_number number) {
  return (kg_term){.kind = KG_TERM_NUMBER, .number = number};
}
/* A fixed size is a number. */
kg_term kg_size_term(kg_expr size);

/* The first tensor's element type; failing that, the default that holds all the literals. */
kgen_dtype kg_common_dtype(const kg_cursor *cursor, const kg_term *terms, int count);

/* A literal becomes a scalar of that type, or of its default one; a tensor stays as it is. */
kg_value kg_term_as(const kg_cursor *cursor, kg_term term, kgen_dtype dtype);
kg_value kg_term_value(const kg_cursor *cursor, kg_term term);

/* The elementwise op's .kir name; null if there is no such op. */
const char *kg_elementwise_name(int op);
int kg_elementwise_arity(kgen_op op);
/* The op that it is, or whose operand types its expansion has. */
kg_op kg_elementwise_op(kgen_op op);
enum { KG_ELEMENTWISE_END = KGEN_OP_CLAMP + 1 };

kg_value kg_apply(const kg_cursor *cursor, kgen_op op, const kg_term *terms, int count);

/* Null if sizes do not have that op. */
kg_expr kg_apply_to_sizes(const kg_cursor *cursor, kgen_op op, kg_expr a, kg_expr b);

int kg_resolve_axis(const kg_cursor *cursor, int64_t axis, int rank);

/* One length may be -1. */
kg_value kg_apply_reshape(const kg_cursor *cursor, kg_value x, kg_type shape);
/* Null `axes.items` reverses the order. */
kg_value kg_apply_transpose(const kg_cursor *cursor, kg_value x, kg_axes axes);
kg_value kg_apply_reverse(const kg_cursor *cursor, kg_value x, kg_axes axes);
kg_value kg_apply_concatenate(const kg_cursor *cursor, const kg_value *parts, int count,
                              int64_t axis);

/* x[start:stop:step] on one axis; a null bound is the end that the step's sign implies. */
kg_value kg_apply_range(const kg_cursor *cursor, kg_value x, int axis, kg_expr start, kg_expr stop,
                        int64_t step);
/* x[index] on one axis, which it drops. */
kg_value kg_apply_index(const kg_cursor *cursor, kg_value x, int axis, kg_expr index);
kg_value kg_apply_new_axis(const kg_cursor *cursor, kg_value x, int axis);
kg_value kg_apply_take(const kg_cursor *cursor, kg_value x, kg_value indices, int axis);

kg_value kg_apply_reduction(const kg_cursor *cursor, kgen_reduction reduction, kg_value x,
                            kg_axes axes, bool keep_axes);

kg_value kg_apply_cumulative(const kg_cursor *cursor, kgen_reduction reduction, kg_value x,
                             int axis, bool reverse);
/* A reduction over windows. A mean counts padding as zeros. */
kg_value kg_apply_pool(const kg_cursor *cursor, kgen_reduction reduction, kg_value x,
                       const kg_slide *slides);

/* Puts the `axes` that a reduction took from `shape` back into its result, with length 1. */
kg_value kg_restore_axes(const kg_cursor *cursor, kg_value reduced, kg_type shape, kg_axes axes);

/* A body for reducing `inputs`, with its parameters as values 0 to 2 * count - 1. */
kg_cursor kg_begin_combiner(const kg_cursor *cursor, const kg_value *inputs, int count);
/* Likewise for sorting them: a pair of values for each input. */
kg_cursor kg_begin_comparator(const kg_cursor *cursor, const kg_value *inputs, int count);

/* Sorts by the first input. The two zeros are equal, and NaN is above everything. */
kg_value kg_apply_sort(const kg_cursor *cursor, const kg_value *inputs, int count, int axis,
                       bool descending);
kg_value kg_apply_argsort(const kg_cursor *cursor, kg_value x, int axis, bool descending);

/* The inverse of take, to whose shape `updates` broadcasts. It combines as kg_make_scatter does. */
kg_value kg_apply_put(const kg_cursor *cursor, kg_value x, kg_value indices, kg_value updates,
                      int axis, kg_op combiner, const kg_function *body);

/* A region with a parameter for each operand, as values 0 to count - 1. */
kg_cursor kg_begin_region(const kg_cursor *cursor, const kg_value *operands, int count);

/* Raises unless the operands of a product have one element type. */
void kg_check_factors(const kg_cursor *cursor, kg_value a, kg_value b);

/* These two give elements of `dtype`. */
kg_value kg_apply_matmul(const kg_cursor *cursor, kg_value a, kg_value b, kgen_dtype dtype);
kg_value kg_apply_einsum(const kg_cursor *cursor, const char *formula, kg_value a, kg_value b,
                         kgen_dtype dtype);

/* Sets the three layouts from a text like "NHWC,HWIO->NHWC"; null puts features before space. */
void kg_read_layout(const kg_cursor *cursor, const char *text, int rank,
                    kg_convolution *convolution);

#endif

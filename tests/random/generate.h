/* Random graphs and their data. A seed decides everything. */
#ifndef KG_TESTS_RANDOM_GENERATE_H
#define KG_TESTS_RANDOM_GENERATE_H

#include "ir/term.h"

enum { MOST_DIMENSIONS = 3, MOST_RANK = 5 };

typedef struct dice {
  uint64_t state;
} dice;

uint64_t roll_bits(dice *d);
static inline int64_t roll(dice *d, int64_t sides) {
  return (int64_t)(roll_bits(d) % (uint64_t)sides);
}
static inline bool one_in(dice *d, int64_t sides) { return roll(d, sides) == 0; }
#define PICK(d, array) ((array)[roll(d, (int64_t)KG_COUNT(array))])

typedef enum flavour {
  ORDINARY,
  QUARTERS, /* Small multiples of 1/4, so that arithmetic is exact and ties are common. */
  FAR_FROM_ZERO,
  SPECIAL /* Ordinary, with infinities, NaNs and zeros of both signs among them. */
} flavour;

/* What fills one argument. Integers lie around [0, index_limit) if that is not 0. */
typedef struct filling {
  uint64_t seed;
  flavour flavour;
  int64_t index_limit;
} filling;

void fill_elements(filling how, kgen_dtype dtype, void *elements, int64_t count);

typedef KG_ARRAY(kg_value) value_list;

typedef struct generator {
  dice dice;
  kgen_graph *graph; /* Not yet finished, so that it can still be cut down. */
  kg_cursor at;
  flavour flavour;
  kgen_dtype usual_dtype;
  int64_t most_elements;
  int64_t dimensions[MOST_DIMENSIONS]; /* The values that the graph will be run with. */
  value_list pool;                     /* What later ops at the cursor may use. */
  int depth;                           /* Of the regions around the cursor. */
  KG_ARRAY(filling) fillings;          /* By argument. */
} generator;

/* The caller releases `g->graph`. Raises if the generator has made a wrong graph. */
void generate_graph(generator *g, uint64_t seed);

/* The rest is shared among the generator's files. */

/* A type that holds its own sizes. */
typedef struct shape {
  int rank;
  kg_expr dims[KGEN_MAX_RANK];
} shape;

static inline kg_type typed(const shape *s, kgen_dtype dtype) {
  return (kg_type){dtype, s->rank, s->dims};
}
static inline kg_type type_of(const generator *g, kg_value x) { return kg_type_at(&g->at, x); }
static inline kg_exprs *exprs_of(const generator *g) { return g->at.function->exprs; }
static inline int64_t length_of(const generator *g, kg_expr size) {
  return kg_expr_evaluate(size, g->dimensions);
}

static inline kg_expr number(const generator *g, int64_t value) {
  return kg_const(exprs_of(g), value);
}
static inline int64_t count_of(const generator *g, kg_type type) {
  return length_of(g, kg_element_count(exprs_of(g), type));
}

shape shape_of(kg_type type);
void insert_axis(shape *s, int position, kg_expr length);

/* How many times larger a tensor of this type may grow; at least 1. */
int64_t room_in(const generator *g, kg_type type);

/* An awkward length of at most `most`, which may be symbolic. */
kg_expr any_length(generator *g, int64_t most);
/* That length, which may be symbolic. */
kg_expr some_length(generator *g, int64_t length);
kgen_dtype any_dtype(generator *g);
void shuffle(generator *g, int *items, int count);

/* An argument of the program, as the cursor sees it. */
kg_value add_argument(generator *g, kg_type type, int64_t index_limit);
kg_value add_splat(const kg_cursor *at, kg_type type, double value);
kg_value add_unary(const kg_cursor *at, kg_op op, kg_value x);

/* Makes `x` one more result, unless the cursor is in a region. */
void add_result(generator *g, kg_value x);

/* A scalar integer around [0, limit). */
kg_value add_position(generator *g, int64_t limit);

/* How a window of that size moves along an axis of that length. */
kg_slide any_slide(generator *g, int64_t size, int64_t length);

/* Something of this type that depends on `x`. */
kg_value fit(generator *g, kg_value x, kg_type type);

/* A value of this type: an earlier one where one fits, or a new source. */
kg_value operand_of_type(generator *g, kg_type type);

/* Each adds a few ops after `x`, and returns the last. */
typedef kg_value growth(generator *g, kg_value x);
growth grow_elementwise, grow_selection, grow_conversion, grow_rounding, grow_noise;
growth grow_transpose, grow_reshape, grow_broadcast, grow_reverse, grow_slice, grow_pad,
    grow_concatenation, grow_gather;
growth grow_reduction, grow_custom_reduction, grow_softmax, grow_moments, grow_norm;
growth grow_scan, grow_pooling, grow_windows, grow_pooling_gradient;
growth grow_dot, grow_matmul, grow_convolution, grow_attention;
growth grow_sort, grow_top_k, grow_scatter, grow_update, grow_dynamic_slice;
growth grow_loop, grow_case;

growth *any_growth(generator *g);

#endif

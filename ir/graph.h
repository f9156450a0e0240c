/* The graph: typed SSA tensor ops in a flat array, operands before their users.
 * Calls are inlined as they are read. Everything here raises, so it belongs under kg_try. */
#ifndef KG_IR_GRAPH_H
#define KG_IR_GRAPH_H

#include "base/dtype.h"
#include "ir/expr.h"
#include "ir/op.h"
#include "kgen/graph.h"

/* The stated limits, beside KGEN_MAX_RANK. Nesting counts brackets, regions and calls. */
enum { KG_MAX_OPS = 1 << 20, KG_MAX_NESTING = 200, KG_MAX_FORMULA_PARTS = 1000 };
#define KG_MAX_ELEMENTS ((int64_t)1 << 48)
#define KG_MAX_TEXT_BYTES ((size_t)1 << 31)

/* A node's position in its function. */
typedef int kg_value;

typedef struct kg_type {
  kgen_dtype dtype;
  int rank;
  const kg_expr *dims;
} kg_type;

typedef struct kg_axes {
  int count;
  const int *items;
} kg_axes;

/* As in StableHLO, whose names these are. */
typedef struct kg_gather {
  kg_axes offset_dims, collapsed_slice_dims, start_index_map;
  kg_axes operand_batching_dims, start_indices_batching_dims;
  int index_vector_dim;
  const kg_expr *slice_sizes;
} kg_gather;

typedef struct kg_function kg_function;

/* The result's axes are the batch, then the others of the left operand, then those of the right.
 * Both operands have one element type, and convert to the result's. Halves accumulate in f32. */
typedef struct kg_dot {
  kg_axes lhs_batch, rhs_batch, lhs_contract, rhs_contract;
} kg_dot;

/* `axes` ascend, and the lists have an entry for each. Such an axis keeps its place and counts the
 * windows that fit, and one more, of length `size`, is appended for it. Element [.., p, .., w] is
 * the operand's [.., p * stride + w * dilation, ..]. */
typedef struct kg_windows {
  kg_axes axes;
  const kg_expr *size;
  const int64_t *stride, *dilation;
} kg_windows;

/* As in StableHLO, whose names these are. Updates to one element apply in their row-major order,
 * and each update that falls outside is dropped, even if others of its window fall inside. The two
 * flags are promises. `combiner` and `body` are as in REDUCE, and take the old values first. */
typedef struct kg_scatter {
  kg_axes update_window_dims, inserted_window_dims, scatter_dims_to_operand_dims;
  kg_axes input_batching_dims, scatter_indices_batching_dims;
  int index_vector_dim;
  bool unique_indices, indices_are_sorted;
  kg_op combiner;
  const kg_function *body;
} kg_scatter;

typedef union kg_attributes {
  /* PARAMETER: its position. RESULT: which result of its operand. IOTA, CONCATENATE: the axis. */
  int index; /* The simplifier also leaves here the kg_slack of an EXP or a MUL. */
  /* CONSTANT: little-endian elements in row-major order, or a single one that fills the shape. */
  struct {
    const void *data;
    bool splat;
  } constant;
  /* SIZE: a scalar that holds this size. TOP_K: how many to keep of the last axis. It gives them
   * and their i32 indices, largest first by the total order, and ties go to the lower index. */
  kg_expr size;
  /* BROADCAST: the result axis of each operand axis. TRANSPOSE: the operand axis of each result
   * axis. REVERSE: the axes to flip. */
  kg_axes axes;
  /* SLICE and PAD, an entry an axis. A slice's element i is its operand's start + i * step. A pad
   * puts its operand's element i at start + i * step, which may lie outside, and its second
   * operand, a scalar, everywhere else. Steps are positive. */
  struct {
    const kg_expr *start;
    const int64_t *step;
  } window;
  const kg_gather *gather;
  /* REDUCE has n inputs and then n scalar initial values, and `axes` ascend. It folds by `body`, a
   * scalar function of n accumulators and n elements; or, where that is null, by the binary op
   * `combiner`. */
  struct {
    kg_axes axes;
    kg_op combiner;
    const kg_function *body;
  } reduce;
  const kg_dot *dot;
  const kg_windows *windows;
  /* SCAN has the operands and the fold of REDUCE. Element i folds the initial value and then
   * elements 0 to i; in reverse, the initial value and then the last element down to i. */
  struct {
    int axis;
    bool reverse;
    kg_op combiner;
    const kg_function *body;
  } scan;
  /* SORT reorders its n inputs alike, and is stable. `body` takes two scalars of the first input,
   * then two of the second and so on, and says whether the first of each pair goes earlier. */
  struct {
    int axis;
    const kg_function *body;
  } sort;
  /* SCATTER has n inputs, the indices, and n updates. */
  const kg_scatter *scatter;
  /* WHILE: both functions take the carried values, which are its operands and its results. */
  struct {
    const kg_function *condition, *body;
  } loop;
  /* CASE: an i32 scalar picks the branch that takes the other operands; out of range, the last. */
  struct {
    int count;
    const kg_function *const *items;
  } branches;
} kg_attributes;

/* A node with n results is result 0, and the n - 1 nodes after it are its RESULTs. */
typedef struct kg_node {
  kg_op op;
  int operand_count;
  const kg_value *operands;
  kg_type type;
  kg_attributes attributes;
  kgen_location location;
} kg_node;

/* A parameter or a result. */
typedef struct kg_port {
  const char *name;
  kg_value value;
  int alias; /* For a result: one more than the argument whose memory it may take over, or 0. */
} kg_port;

/* A constraint of an op that its symbolic sizes neither prove nor refute. It must hold at launch.
 */
typedef struct kg_requirement {
  kg_expr slack; /* Must not be negative. */
  const char *failure;
  kgen_location location;
} kg_requirement;

/* A program's entry, a scalar body, or a region of WHILE or CASE. None captures a value from around
 * it, but all share the graph's dimensions. A region's requirements are also its parent's. */
struct kg_function {
  kg_arena *arena;
  kg_exprs *exprs;
  const struct kgen_graph *graph; /* Names the dimensions in messages; may be null. */
  KG_ARRAY(kg_node) nodes;
  KG_ARRAY(kg_port) parameters;
  KG_ARRAY(kg_port) results;
  KG_ARRAY(kg_requirement) requirements;
  struct kg_captures *captures; /* Only while it is a region being made: see kg_make_region. */
};

/* A size chosen at launch. Its variable holds its bounds and divisibility. */
typedef struct kg_dimension {
  const char *name;
  kg_expr variable;
} kg_dimension;

struct kgen_graph {
  kg_arena arena;
  const char *name;
  KG_ARRAY(kg_dimension) dimensions;
  kg_function *main;
  /* The public view of the signature, which kg_graph_finish fills in. */
  kgen_dimension_info *dimension_infos;
  kgen_port_info *argument_infos, *result_infos;
};

/* Makes an empty graph, which the caller releases even if this raises. */
void kg_graph_create(kgen_graph **graph);
void kg_graph_clear(kgen_graph *graph);

/* Returns the new dimension's variable. `declared.name` is copied. */
kg_expr kg_add_dimension(kgen_graph *graph, kgen_dimension_info declared, kgen_location at);

/* Names the unnamed ports by position, and publishes the signature. Nothing changes afterwards. */
void kg_graph_finish(kgen_graph *graph);

/* Raises unless these values meet the dimensions' bounds and the entry's requirements. */
void kg_check_dimensions(const kgen_graph *graph, const int64_t *values);

kg_function *kg_function_create(kg_arena *arena, kg_exprs *exprs);

static inline const kg_node *kg_node_of(const kg_function *function, kg_value value) {
  return &function->nodes.items[value];
}

int kg_result_count(const kg_node *node);

/* The functions that a node holds: its scalar body, a loop's condition and then its body, or the
 * branches. Null past the last. */
const kg_function *kg_inner_function(const kg_node *node, int index);

/* Whether the scatter's body only returns the updates. */
bool kg_overwrites(const kg_scatter *scatter);

/* Checks `node` and appends a deep copy of it, though constant data and functions are shared. Its
 * result type is inferred, apart from what the op leaves free: a source's type, the element type of
 * a cast or a dot, and the shape of a reshape, broadcast, slice or pad. A parameter is also added
 * to the function's list, unnamed, and a node's RESULTs are appended with it. */
kg_value kg_append_node(kg_function *function, const kg_node *node);

/* Checks a whole function again, and raises at the first wrong node. */
void kg_verify(const kg_function *function);

kg_expr kg_element_count(kg_exprs *exprs, kg_type type);
bool kg_same_shape(kg_type a, kg_type b);
bool kg_same_type(kg_type a, kg_type b);
bool kg_has_axis(kg_axes axes, int axis);

/* For messages: "f32[rows, 4]" and "2*rows", in the function's arena. */
const char *kg_type_text(const kg_function *function, kg_type type);
const char *kg_size_text(const kg_function *function, kg_expr size);
const char *const *kg_dimension_names(kg_arena *arena, const kgen_graph *graph);
void kg_print_shape(kg_text *out, const kg_expr *dims, int rank, const char *const *names);

/* Prints `function` as .kir, under the name and dimensions of `graph`. */
void kg_print_kir(kg_text *out, const struct kgen_graph *graph, const kg_function *function);

#endif

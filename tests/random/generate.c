/* Grows a random graph from one argument, and finds operands for its ops. */
#include "tests/random/generate.h"

shape shape_of(kg_type type) {
  shape s = {.rank = type.rank};
  for (int axis = 0; axis < type.rank; axis++)
    s.dims[axis] = type.dims[axis];
  return s;
}

int64_t room_in(const generator *g, kg_type type) {
  int64_t room = g->most_elements;
  for (int axis = 0; axis < type.rank; axis++) {
    int64_t length = length_of(g, type.dims[axis]);
    room /= length > 0 ? length : 1;
  }
  return room > 0 ? room : 1;
}

static kg_expr add_dimension(generator *g, int64_t value) {
  static const char *const names[MOST_DIMENSIONS] = {"m", "n", "k"};
  int position = g->graph->dimensions.count;
  kgen_dimension_info declared = {names[position], 0, INT64_MAX, 1};
  if (value > 0 && one_in(&g->dice, 2))
    declared.min = 1;
  if (one_in(&g->dice, 3))
    declared.max = value + roll(&g->dice, 100);
  if (value % 4 == 0 && one_in(&g->dice, 2))
    declared.multiple = 4;
  g->dimensions[position] = value;
  return kg_add_dimension(g->graph, declared, g->at.at);
}

kg_expr some_length(generator *g, int64_t length) {
  if (g->graph->dimensions.count < MOST_DIMENSIONS && one_in(&g->dice, 9))
    return add_dimension(g, length);
  return number(g, length);
}

kg_expr any_length(generator *g, int64_t most) {
  static const int64_t lengths[] = {1,    1,    2,    2,    3,     3,     4,     5,     7,     8,
                                    12,   13,   16,   17,   24,    31,    32,    33,    64,    65,
                                    96,   127,  128,  129,  256,   257,   509,   768,   1024,  1025,
                                    2053, 4096, 4097, 8191, 12289, 16384, 50021, 65537, 131073};
  int64_t length = one_in(&g->dice, 60) ? 0 : PICK(&g->dice, lengths);
  while (length > most)
    length = PICK(&g->dice, lengths);
  return some_length(g, length);
}

kgen_dtype any_dtype(generator *g) {
  return one_in(&g->dice, 3) ? g->usual_dtype : (kgen_dtype)roll(&g->dice, KG_DTYPE_COUNT);
}

void shuffle(generator *g, int *items, int count) {
  for (int i = count - 1; i > 0; i--) {
    int other = (int)roll(&g->dice, i + 1), item = items[i];
    items[i] = items[other];
    items[other] = item;
  }
}

kg_value add_argument(generator *g, kg_type type, int64_t index_limit) {
  filling how = {roll_bits(&g->dice), g->flavour, index_limit};
  KG_PUSH(&g->graph->arena, g->fillings, how);
  return kg_make_visible(&g->at, g->graph->main,
                         kg_make_parameter(&(kg_cursor){g->graph->main}, type));
}

void add_result(generator *g, kg_value x) {
  if (!g->depth)
    kg_make_result(&g->at, NULL, x);
}

kg_value add_position(generator *g, int64_t limit) {
  static const kgen_dtype dtypes[] = {KGEN_I32, KGEN_I32, KGEN_I32, KGEN_I64, KGEN_U8, KGEN_U32};
  kg_type type = {PICK(&g->dice, dtypes)};
  if (one_in(&g->dice, 3))
    return add_splat(&g->at, type, (double)roll(&g->dice, limit + 2) - 1);
  return one_in(&g->dice, 5) ? operand_of_type(g, type) : add_argument(g, type, limit + 1);
}

kg_value add_splat(const kg_cursor *at, kg_type type, double value) {
  if (kg_is_float(type.dtype))
    return kg_make_splat(at, type, kg_float_to_bits(type.dtype, value));
  return kg_make_splat(at, type, type.dtype == KGEN_I1 ? value != 0 : (uint64_t)(int64_t)value);
}

kg_value add_unary(const kg_cursor *at, kg_op op, kg_value x) {
  return kg_make_from(at, x, (kg_node){.op = op});
}

/* Finds axes of `to`, in order, that have the lengths of `from`. */
static bool embed(kg_type from, kg_type to, int *axes) {
  int found = 0;
  for (int axis = 0; axis < to.rank && found < from.rank; axis++)
    if (from.dims[found] == to.dims[axis] || kg_equals(from.dims[found], 1))
      axes[found++] = axis;
  return found == from.rank;
}

static kg_value spread(generator *g, kg_value x, kg_type type, const int *axes) {
  x = kg_make_convert(&g->at, x, type.dtype);
  if (kg_same_shape(type_of(g, x), type))
    return x;
  return kg_make_broadcast(&g->at, x, type, (kg_axes){type_of(g, x).rank, axes});
}

kg_value fit(generator *g, kg_value x, kg_type type) {
  int axes[KGEN_MAX_RANK];
  kg_type from = type_of(g, x);
  if (kg_element_count(exprs_of(g), from) == kg_element_count(exprs_of(g), type))
    return kg_make_reshape(&g->at, kg_make_convert(&g->at, x, type.dtype), type);
  while (!embed(type_of(g, x), type, axes))
    x = kg_apply_reduction(&g->at, KGEN_REDUCE_MAX, x, (kg_axes){1, &(int){type_of(g, x).rank - 1}},
                           false);
  return spread(g, x, type, axes);
}

/* An argument or a constant over some of the type's axes, perhaps in another order. */
static kg_value add_table(generator *g, kg_type type) {
  int axes[KGEN_MAX_RANK];
  shape s = {0};
  bool whole = one_in(&g->dice, 2), fixed = true;
  for (int axis = 0; axis < type.rank; axis++)
    if (whole || one_in(&g->dice, 2))
      axes[s.rank++] = axis;
  if (one_in(&g->dice, 5))
    shuffle(g, axes, s.rank);
  for (int i = 0; i < s.rank; i++) {
    s.dims[i] = type.dims[axes[i]];
    fixed &= kg_is_const(s.dims[i]);
  }
  kg_type stored = typed(&s, type.dtype);
  int64_t count = length_of(g, kg_element_count(exprs_of(g), stored));
  kg_value table = 0;
  if (fixed && count <= 40 && one_in(&g->dice, 3)) {
    void *elements = KG_NEW(&g->graph->arena, uint64_t, count);
    fill_elements((filling){roll_bits(&g->dice), g->flavour, 0}, type.dtype, elements, count);
    table = kg_make_constant(&g->at, stored, elements, false);
  } else {
    table = add_argument(g, stored, 0);
  }
  return kg_make_broadcast(&g->at, table, type, (kg_axes){s.rank, axes});
}

static kg_value add_source(generator *g, kg_type type) {
  static const double numbers[] = {0, 1, 1, -1, 2, 2, 3, 0.5, 0.1, -2.5, 7, 8};
  int64_t kind = roll(&g->dice, 12);
  if (kind < 3)
    return add_splat(&g->at, type, PICK(&g->dice, numbers));
  if (kind >= 5 || type.rank == 0 || type.dtype == KGEN_I1)
    return add_table(g, type);
  int axis = (int)roll(&g->dice, type.rank);
  if (kind == 3)
    return kg_make_iota(&g->at, type, axis);
  return kg_make_expand(&g->at, kg_make_size(&g->at, type.dtype, type.dims[axis]), type);
}

kg_value operand_of_type(generator *g, kg_type type) {
  for (int tries = (int)roll(&g->dice, 4); tries > 0; tries--) {
    kg_value earlier = g->pool.items[roll(&g->dice, g->pool.count)];
    int axes[KGEN_MAX_RANK];
    if (embed(type_of(g, earlier), type, axes))
      return spread(g, earlier, type, axes);
  }
  return add_source(g, type);
}

growth *any_growth(generator *g) {
  static const struct {
    growth *grow;
    int weight;
  } growths[] = {
      {grow_elementwise, 26},
      {grow_selection, 6},
      {grow_conversion, 6},
      {grow_rounding, 1},
      {grow_noise, 1},
      {grow_transpose, 7},
      {grow_reshape, 6},
      {grow_broadcast, 3},
      {grow_reverse, 2},
      {grow_slice, 4},
      {grow_pad, 4},
      {grow_concatenation, 4},
      {grow_gather, 4},
      {grow_reduction, 11},
      {grow_custom_reduction, 5},
      {grow_softmax, 5},
      {grow_moments, 4},
      {grow_norm, 3},
      {grow_scan, 4},
      {grow_windows, 2},
      {grow_pooling, 3},
      {grow_pooling_gradient, 1},
      {grow_dot, 5},
      {grow_matmul, 4},
      {grow_convolution, 3},
      {grow_attention, 3},
      {grow_sort, 3},
      {grow_top_k, 2},
      {grow_scatter, 4},
      {grow_update, 4},
      {grow_dynamic_slice, 1},
      {grow_loop, 3},
      {grow_case, 2},
  };
  int64_t total = 0;
  for (size_t i = 0; i < KG_COUNT(growths); i++)
    total += growths[i].weight;
  int64_t ticket = roll(&g->dice, total);
  size_t chosen = 0;
  for (; ticket >= growths[chosen].weight; chosen++)
    ticket -= growths[chosen].weight;
  return growths[chosen].grow;
}

static kg_value add_first_argument(generator *g) {
  static const int ranks[] = {0, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4};
  int order[] = {0, 1, 2, 3}, rank = PICK(&g->dice, ranks);
  shape drawn = {0}, s = {.rank = rank};
  shuffle(g, order, rank);
  for (; drawn.rank < rank; drawn.rank++) {
    drawn.dims[drawn.rank] = any_length(g, room_in(g, typed(&drawn, g->usual_dtype)));
    s.dims[order[drawn.rank]] = drawn.dims[drawn.rank];
  }
  return add_argument(g, typed(&s, g->usual_dtype), 0);
}

/* Mostly values that nothing else has grown from, so that little of the graph is dead. */
static void choose_results(generator *g, const bool *has_grown) {
  for (int i = 0; i < g->pool.count; i++) {
    bool wanted = has_grown[i] ? one_in(&g->dice, 8) : !one_in(&g->dice, 8);
    if (wanted || i == g->pool.count - 1)
      kg_make_result(&g->at, NULL, g->pool.items[i]);
  }
}

void generate_graph(generator *g, uint64_t seed) {
  enum { MOST_STEPS = 10 };
  static const flavour flavours[] = {ORDINARY, ORDINARY, ORDINARY,     QUARTERS,
                                     QUARTERS, SPECIAL,  FAR_FROM_ZERO};
  static const kgen_dtype dtypes[] = {KGEN_F32, KGEN_F32,  KGEN_F32, KGEN_F32, KGEN_F32,
                                      KGEN_F16, KGEN_BF16, KGEN_F64, KGEN_I32};
  static const int64_t budgets[] = {100, 2000, 2000, 20000, 20000, 20000, 70000, 300000};
  *g = (generator){.dice = {seed}};
  g->dice.state = roll_bits(&g->dice);
  kg_graph_create(&g->graph);
  g->at.function = g->graph->main;
  g->flavour = PICK(&g->dice, flavours);
  g->most_elements = PICK(&g->dice, budgets);
  g->usual_dtype = PICK(&g->dice, dtypes);
  if (one_in(&g->dice, 6))
    g->usual_dtype = any_dtype(g);
  bool has_grown[MOST_STEPS + 1] = {0};
  kg_value x = add_first_argument(g);
  for (int64_t steps = 1 + roll(&g->dice, MOST_STEPS);; steps--) {
    KG_PUSH(&g->graph->arena, g->pool, x);
    if (steps == 0)
      break;
    /* Growing again from an older value makes siblings. */
    bool branches = one_in(&g->dice, type_of(g, x).rank > 0 ? 4 : 2);
    int64_t from = branches ? roll(&g->dice, g->pool.count) : g->pool.count - 1;
    has_grown[from] = true;
    x = any_growth(g)(g, g->pool.items[from]);
  }
  choose_results(g, has_grown);
}

/* Checks a node against its op's constraints, and works out its type. */
#include "ir/rules.h"

void kg_check_rank(int64_t rank, kgen_location at) {
  if (rank < 0)
    kg_raise_at(KGEN_ERROR_INVALID, at, "a rank cannot be negative");
  if (rank > KGEN_MAX_RANK)
    kg_raise_at(KGEN_ERROR_LIMIT, at, "a tensor may have at most %d axes", KGEN_MAX_RANK);
}

/* What is left of `budget` after the formula's parts, or a negative number. */
static int weigh(kg_expr size, int budget) {
  budget--;
  for (int i = 0; i < size->count && budget >= 0; i++)
    budget = weigh(size->args[i], budget);
  return budget;
}

void kg_check_formula(kg_expr size, kgen_location at) {
  if (weigh(size, KG_MAX_FORMULA_PARTS) < 0)
    kg_raise_at(KGEN_ERROR_LIMIT, at, "a size's formula has more than %d parts",
                KG_MAX_FORMULA_PARTS);
}

void kg_check_axes(kg_axes axes, int rank, const char *what, kgen_location at) {
  for (int i = 0; i < axes.count; i++) {
    int axis = axes.items[i];
    if (axis < 0 || axis >= rank)
      kg_raise_at(KGEN_ERROR_INVALID, at, "%s: axis %d is out of range for rank %d", what, axis,
                  rank);
    if (kg_has_axis((kg_axes){i, axes.items}, axis))
      kg_raise_at(KGEN_ERROR_INVALID, at, "%s: axis %d is repeated", what, axis);
  }
}

void kg_require_at_most(kg_function *function, kg_expr a, kg_expr b, const char *failure,
                        kgen_location at) {
  kg_exprs *exprs = function->exprs;
  if (kg_proves_at_most(exprs, a, b))
    return;
  if (kg_proves_at_most(exprs, kg_offset(exprs, b, 1), a))
    kg_raise_at(KGEN_ERROR_INVALID, at, "%s (%s > %s)", failure, kg_size_text(function, a),
                kg_size_text(function, b));
  KG_PUSH(function->arena, function->requirements,
          (kg_requirement){kg_sub(exprs, b, a), failure, at});
}

void kg_check_ascending(const kg_inference *in, kg_axes axes, int rank, const char *what) {
  kg_check_axes(axes, rank, what, in->node->location);
  for (int i = 1; i < axes.count; i++)
    if (axes.items[i] < axes.items[i - 1])
      REFUSE(in, "%s must be in ascending order", what);
}

static void check_axis(const kg_inference *in, int rank) {
  kg_check_axes((kg_axes){1, &in->node->attributes.index}, rank, name(in), in->node->location);
}

/* An empty tensor is held to the limit too, since strides multiply its other lengths. */
void kg_check_element_limit(const kg_inference *in, kg_type type) {
  int64_t count = 1, terms = 1;
  for (int i = 0; i < type.rank; i++) {
    kg_check_formula(type.dims[i], in->node->location);
    terms *= type.dims[i]->kind == KG_EXPR_SUM ? type.dims[i]->count + !!type.dims[i]->value : 1;
    if (terms > KG_MAX_FORMULA_PARTS)
      kg_raise_at(KGEN_ERROR_LIMIT, in->node->location,
                  "the formula for this tensor's size has more than %d parts",
                  KG_MAX_FORMULA_PARTS);
    int64_t least = type.dims[i]->low > 1 ? type.dims[i]->low : 1;
    if (least > KG_MAX_ELEMENTS / count)
      kg_raise_at(KGEN_ERROR_LIMIT, in->node->location, "%s is past the limit of 2^48 elements",
                  text(in, type));
    count *= least;
  }
}

/* The shape that the node was given, with this element type. */
static kg_type given_shape(kg_inference *in, kgen_dtype dtype) {
  kg_type type = {dtype, in->node->type.rank, in->node->type.dims};
  kg_check_rank(type.rank, in->node->location);
  for (int i = 0; i < type.rank; i++)
    require(in, number(in, 0), type.dims[i], "the length of an axis is negative");
  kg_check_element_limit(in, type);
  return type;
}

static kgen_dtype given_dtype(const kg_inference *in) {
  if (!kgen_dtype_name(in->node->type.dtype))
    REFUSE(in, "%d is not an element type", (int)in->node->type.dtype);
  return in->node->type.dtype;
}

void kg_check_dtype(const kg_inference *in, kg_op op, kgen_dtype dtype) {
  static const char *const wanted[] = {[KG_TYPES_NUMBER] = "numbers",
                                       [KG_TYPES_FLOAT] = "floats",
                                       [KG_TYPES_INTEGER] = "integers",
                                       [KG_TYPES_BITS] = "integers or i1"};
  if (!kg_op_takes(op, dtype))
    REFUSE(in, "%s takes %s, not %s", kg_ops[op].name, wanted[kg_ops[op].types],
           kgen_dtype_name(dtype));
}

static kg_type infer_source(kg_inference *in) {
  kg_type type = given_shape(in, given_dtype(in));
  if (in->node->op == KG_OP_IOTA)
    check_axis(in, type.rank);
  if (in->node->op == KG_OP_SIZE && type.rank)
    REFUSE(in, "a size is a scalar, not %s", text(in, type));
  if (in->node->op == KG_OP_CONSTANT && !in->node->attributes.constant.splat)
    for (int i = 0; i < type.rank; i++)
      if (!kg_is_const(type.dims[i]))
        REFUSE(in, "a list of elements needs a fixed shape, not %s", text(in, type));
  return type;
}

/* The one type of the operands from `first` on. */
static kg_type common_type(const kg_inference *in, int first) {
  kg_type type = operand(in, first);
  for (int i = first + 1; i < in->node->operand_count; i++)
    if (!kg_same_type(type, operand(in, i)))
      REFUSE(in, "%s needs operands of one type, but has %s and %s", name(in), text(in, type),
             text(in, operand(in, i)));
  kg_check_dtype(in, in->node->op, type.dtype);
  return type;
}

static kg_type infer_choice(const kg_inference *in) {
  kg_type type = common_type(in, 1), condition = {KGEN_I1, type.rank, type.dims};
  if (!kg_same_type(operand(in, 0), condition))
    REFUSE(in, "the condition must be %s, not %s", text(in, condition), text(in, operand(in, 0)));
  return type;
}

static kg_type infer_cast(const kg_inference *in) {
  kg_type type = common_type(in, 0);
  kgen_dtype to = given_dtype(in);
  kg_check_dtype(in, in->node->op, to);
  if (in->node->op == KG_OP_BITCAST && kg_dtype_bytes(to) != kg_dtype_bytes(type.dtype))
    REFUSE(in, "%s and %s differ in size", kgen_dtype_name(type.dtype), kgen_dtype_name(to));
  type.dtype = to;
  return type;
}

static kg_type infer_reshape(kg_inference *in) {
  kg_exprs *exprs = in->function->exprs;
  kg_type from = operand(in, 0), to = given_shape(in, from.dtype);
  kg_expr before = kg_element_count(exprs, from), after = kg_element_count(exprs, to);
  if (kg_is_const(before) && kg_is_const(after) && before != after)
    REFUSE(in, "cannot reshape %s to %s: the numbers of elements differ", text(in, from),
           text(in, to));
  require(in, before, after, "a reshape loses elements");
  require(in, after, before, "a reshape gains elements");
  return to;
}

static void check_axis_count(const kg_inference *in, int count, kg_type type) {
  if (count != type.rank)
    REFUSE(in, "%s of %s needs an entry for each of its %d axes, not %d", name(in), text(in, type),
           type.rank, count);
}

static kg_type infer_broadcast(kg_inference *in) {
  kg_type from = operand(in, 0), to = given_shape(in, from.dtype);
  kg_axes axes = in->node->attributes.axes;
  check_axis_count(in, axes.count, from);
  kg_check_axes(axes, to.rank, name(in), in->node->location);
  for (int i = 0; i < from.rank; i++)
    if (!kg_equals(from.dims[i], 1) && from.dims[i] != to.dims[axes.items[i]])
      REFUSE(in, "cannot broadcast %s to %s: its axis %d is neither 1 nor as long as axis %d",
             text(in, from), text(in, to), i, axes.items[i]);
  return to;
}

static kg_type infer_transpose(kg_inference *in) {
  kg_type from = operand(in, 0);
  kg_axes axes = in->node->attributes.axes;
  check_axis_count(in, axes.count, from);
  kg_check_axes(axes, from.rank, name(in), in->node->location);
  for (int i = 0; i < from.rank; i++)
    in->dims[i] = from.dims[axes.items[i]];
  return (kg_type){from.dtype, from.rank, in->dims};
}

static kg_type infer_reverse(const kg_inference *in) {
  kg_check_axes(in->node->attributes.axes, operand(in, 0).rank, name(in), in->node->location);
  return operand(in, 0);
}

/* One past the last of `count` elements in the node's window along an axis. */
static kg_expr window_end(const kg_inference *in, int axis, kg_expr count) {
  kg_exprs *exprs = in->function->exprs;
  kg_expr start = in->node->attributes.window.start[axis];
  int64_t step = in->node->attributes.window.step[axis];
  if (step < 1)
    REFUSE(in, "the step of axis %d must be positive, not %lld", axis, (long long)step);
  if (step > KG_MAX_ELEMENTS || start->low > KG_MAX_ELEMENTS || start->high < -KG_MAX_ELEMENTS)
    kg_raise_at(KGEN_ERROR_LIMIT, in->node->location, "a start or step is past the limit of 2^48");
  return kg_add(exprs, kg_offset(exprs, start, 1 - step), kg_scale(exprs, count, step));
}

static kg_type infer_slice(kg_inference *in) {
  kg_type from = operand(in, 0), to = given_shape(in, from.dtype);
  check_axis_count(in, to.rank, from);
  for (int i = 0; i < to.rank; i++) {
    require(in, number(in, 0), in->node->attributes.window.start[i],
            "a slice starts before its operand");
    require(in, window_end(in, i, to.dims[i]), from.dims[i], "a slice ends past its operand");
  }
  return to;
}

static kg_type infer_pad(kg_inference *in) {
  kg_type from = operand(in, 0), to = given_shape(in, from.dtype), fill = operand(in, 1);
  check_axis_count(in, to.rank, from);
  if (fill.rank || fill.dtype != from.dtype)
    REFUSE(in, "the padding must be a scalar %s, not %s", kgen_dtype_name(from.dtype),
           text(in, fill));
  for (int i = 0; i < to.rank; i++)
    window_end(in, i, from.dims[i]);
  return to;
}

static kg_type infer_concatenate(kg_inference *in) {
  if (in->node->operand_count < 1)
    REFUSE(in, "concatenate needs at least one operand");
  kg_type first = operand(in, 0), joined = {first.dtype, first.rank, in->dims};
  int axis = in->node->attributes.index;
  check_axis(in, first.rank);
  for (int i = 0; i < first.rank; i++)
    in->dims[i] = first.dims[i];
  for (int k = 1; k < in->node->operand_count; k++) {
    kg_type next = operand(in, k);
    bool fits = next.dtype == first.dtype && next.rank == first.rank;
    for (int i = 0; fits && i < first.rank; i++)
      fits = i == axis || next.dims[i] == first.dims[i];
    if (!fits)
      REFUSE(in, "cannot concatenate %s and %s along axis %d", text(in, first), text(in, next),
             axis);
    in->dims[axis] = kg_add(in->function->exprs, in->dims[axis], next.dims[axis]);
  }
  kg_check_element_limit(in, joined);
  return joined;
}

static kg_expr window_count(kg_inference *in, int index, kg_expr length) {
  kg_exprs *exprs = in->function->exprs;
  const kg_windows *windows = in->node->attributes.windows;
  kg_expr size = windows->size[index];
  int64_t stride = windows->stride[index], dilation = windows->dilation[index];
  if (stride < 1 || dilation < 1)
    REFUSE(in, "a window's stride and dilation must be positive, not %lld and %lld",
           (long long)stride, (long long)dilation);
  if (stride > KG_MAX_ELEMENTS || dilation > KG_MAX_ELEMENTS ||
      size->low > KG_MAX_ELEMENTS / dilation)
    kg_raise_at(KGEN_ERROR_LIMIT, in->node->location, "a window is past the limit of 2^48");
  require(in, number(in, 0), size, "the size of a window is negative");
  kg_expr gaps = kg_max(exprs, kg_offset(exprs, size, -1), number(in, 0));
  kg_expr room = kg_sub(exprs, length, kg_add(exprs, size, kg_scale(exprs, gaps, dilation - 1)));
  kg_expr count = kg_offset(exprs, kg_div(exprs, room, number(in, stride)), 1);
  count = kg_max(exprs, count, number(in, 0));
  /* Not even an empty window fits an empty axis. */
  return size->low > 0 ? count : kg_mul(exprs, count, kg_min(exprs, length, number(in, 1)));
}

static kg_type infer_windows(kg_inference *in) {
  const kg_windows *windows = in->node->attributes.windows;
  kg_type from = operand(in, 0), to = {from.dtype, from.rank + windows->axes.count, in->dims};
  kg_check_ascending(in, windows->axes, from.rank, "the axes of windows");
  kg_check_rank(to.rank, in->node->location);
  for (int i = 0; i < from.rank; i++)
    in->dims[i] = from.dims[i];
  for (int i = 0; i < windows->axes.count; i++) {
    int axis = windows->axes.items[i];
    in->dims[axis] = window_count(in, i, from.dims[axis]);
    in->dims[from.rank + i] = windows->size[i];
  }
  kg_check_element_limit(in, to);
  return to;
}

static void check_paired_axes(const kg_inference *in, kg_axes left, kg_axes right,
                              const char *what) {
  kg_type lhs = operand(in, 0), rhs = operand(in, 1);
  if (left.count != right.count)
    REFUSE(in, "a dot has %d %s on the left, but %d on the right", left.count, what, right.count);
  kg_check_axes(left, lhs.rank, what, in->node->location);
  kg_check_axes(right, rhs.rank, what, in->node->location);
  for (int i = 0; i < left.count; i++)
    if (lhs.dims[left.items[i]] != rhs.dims[right.items[i]])
      REFUSE(in,
             "cannot multiply %s and %s: axis %d of one and axis %d of the other differ in length",
             text(in, lhs), text(in, rhs), left.items[i], right.items[i]);
}

static void append_free_axes(kg_inference *in, kg_type *result, kg_type from, kg_axes batch,
                             kg_axes contract) {
  for (int i = 0; i < from.rank; i++) {
    if (kg_has_axis(batch, i) && kg_has_axis(contract, i))
      REFUSE(in, "axis %d of %s cannot be both a batch axis and contracted", i, text(in, from));
    if (kg_has_axis(batch, i) || kg_has_axis(contract, i))
      continue;
    kg_check_rank(result->rank + 1, in->node->location);
    in->dims[result->rank++] = from.dims[i];
  }
}

/* A dot is compiled as a sum over a tensor of all its products. */
static void check_product_limit(const kg_inference *in, kg_type result, kg_axes contracted) {
  kg_type lhs = operand(in, 0);
  double products = 1;
  for (int i = 0; i < result.rank + contracted.count; i++) {
    kg_expr length = i < result.rank ? result.dims[i] : lhs.dims[contracted.items[i - result.rank]];
    products *= length->low > 1 ? (double)length->low : 1;
  }
  if (products > (double)KG_MAX_ELEMENTS)
    kg_raise_at(KGEN_ERROR_LIMIT, in->node->location,
                "a dot of %s and %s is past the limit of 2^48 multiplications", text(in, lhs),
                text(in, operand(in, 1)));
}

static kg_type infer_dot(kg_inference *in) {
  const kg_dot *dot = in->node->attributes.dot;
  kg_type lhs = operand(in, 0), rhs = operand(in, 1), result = {given_dtype(in), 0, in->dims};
  if (lhs.dtype != rhs.dtype)
    REFUSE(in, "a dot needs operands of one element type, but has %s and %s", text(in, lhs),
           text(in, rhs));
  check_paired_axes(in, dot->lhs_batch, dot->rhs_batch, "batch axes");
  check_paired_axes(in, dot->lhs_contract, dot->rhs_contract, "contracted axes");
  for (int i = 0; i < dot->lhs_batch.count; i++)
    in->dims[result.rank++] = lhs.dims[dot->lhs_batch.items[i]];
  append_free_axes(in, &result, lhs, dot->lhs_batch, dot->lhs_contract);
  append_free_axes(in, &result, rhs, dot->rhs_batch, dot->rhs_contract);
  kg_check_element_limit(in, result);
  check_product_limit(in, result, dot->lhs_contract);
  return result;
}

static void check_operands(const kg_inference *in) {
  const kg_node *node = in->node;
  KG_ASSERT((unsigned)node->op < KG_OP_COUNT);
  int count = kg_ops[node->op].operand_count;
  if (count >= 0 && node->operand_count != count)
    REFUSE(in, "%s takes %d operand%s, not %d", name(in), count, count == 1 ? "" : "s",
           node->operand_count);
  for (int i = 0; i < node->operand_count; i++)
    if (node->operands[i] < 0 || node->operands[i] >= in->position)
      REFUSE(in, "operand %d of %s is not defined before it", i, name(in));
}

kg_type kg_infer(kg_inference *inference) {
  check_operands(inference);
  switch (inference->node->op) {
  case KG_OP_RESHAPE: return infer_reshape(inference);
  case KG_OP_BROADCAST: return infer_broadcast(inference);
  case KG_OP_TRANSPOSE: return infer_transpose(inference);
  case KG_OP_REVERSE: return infer_reverse(inference);
  case KG_OP_SLICE: return infer_slice(inference);
  case KG_OP_PAD: return infer_pad(inference);
  case KG_OP_CONCATENATE: return infer_concatenate(inference);
  case KG_OP_WINDOWS: return infer_windows(inference);
  case KG_OP_DOT: return infer_dot(inference);
  case KG_OP_GATHER: return kg_infer_gather(inference);
  case KG_OP_SCATTER: return kg_infer_scatter(inference);
  case KG_OP_UPDATE: return kg_infer_update(inference);
  case KG_OP_REDUCE: return kg_infer_reduce(inference);
  case KG_OP_SCAN: return kg_infer_scan(inference);
  case KG_OP_SORT: return kg_infer_sort(inference);
  case KG_OP_TOP_K: return kg_infer_top_k(inference);
  case KG_OP_WHILE: return kg_infer_while(inference);
  case KG_OP_CASE: return kg_infer_case(inference);
  case KG_OP_RESULT: return kg_infer_result(inference);
  default: break;
  }
  switch (kg_ops[inference->node->op].op_class) {
  case KG_CLASS_SOURCE: return infer_source(inference);
  case KG_CLASS_CHOICE: return infer_choice(inference);
  case KG_CLASS_CAST: return infer_cast(inference);
  case KG_CLASS_TEST: {
    kg_type type = common_type(inference, 0);
    return (kg_type){KGEN_I1, type.rank, type.dims};
  }
  default: return common_type(inference, 0);
  }
}

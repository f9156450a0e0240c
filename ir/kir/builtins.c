/* The operators of .kir, and its elementwise, shape and reducing functions: a row for each, and
 * what it builds. */
#include "ir/kir/run.h"

#include <math.h>
#include <string.h>

enum { MAX_OPERANDS = 3 };

static bool is_integral(const kg_kir_item *item) {
  int64_t value = 0;
  return kg_kir_is_term(item, KG_TERM_SIZE) ||
         (kg_kir_is_term(item, KG_TERM_NUMBER) && kg_number_to_integer(item->term.number, &value));
}

static bool is_quantity(const kg_kir_item *item) {
  return kg_kir_is_term(item, KG_TERM_NUMBER) &&
         (item->term.number.kind == KG_NUMBER_INTEGER || item->term.number.kind == KG_NUMBER_REAL);
}

static kg_kir_item of_real(double value) {
  return kg_kir_of_term(kg_number_term(kg_real_number(value)));
}

static kg_kir_item fold_reals(kgen_op op, double a, double b) {
  switch (op) {
  case KGEN_OP_ADD: return of_real(a + b);
  case KGEN_OP_SUB: return of_real(a - b);
  case KGEN_OP_MUL: return of_real(a * b);
  case KGEN_OP_DIV: return of_real(a / b);
  case KGEN_OP_POW: return of_real(pow(a, b));
  default: return (kg_kir_item){0};
  }
}

static kg_kir_item fold_integers(kg_kir_machine *machine, kgen_op op, kg_expr a, kg_expr b) {
  kg_exprs *exprs = machine->cursor.function->exprs;
  bool divides = op == KGEN_OP_FLOOR_DIV || op == KGEN_OP_FLOOR_MOD;
  kg_expr result = NULL;
  if (op == KGEN_OP_POW && kg_is_const(b) && b->value >= 0 && b->value < 64) {
    result = kg_const(exprs, 1);
    for (int64_t i = 0; i < b->value; i++)
      result = kg_apply_to_sizes(&machine->cursor, KGEN_OP_MUL, result, a);
  } else if (op == KGEN_OP_SHL && kg_is_const(b) && b->value >= 0 && b->value < 63) {
    result = kg_scale(exprs, a, (int64_t)1 << b->value);
  } else if (divides && b->high < 0) {
    result =
        kg_apply_to_sizes(&machine->cursor, op, kg_scale(exprs, a, -1), kg_scale(exprs, b, -1));
    result = kg_scale(exprs, result, op == KGEN_OP_FLOOR_MOD ? -1 : 1);
  } else {
    result = kg_apply_to_sizes(&machine->cursor, op, a, b);
  }
  return result ? kg_kir_of_term(kg_size_term(result)) : (kg_kir_item){0};
}

/* Arithmetic on literals and sizes alone keeps them so, where it can; else the result is unset. */
static kg_kir_item fold(kg_kir_machine *machine, kgen_op op, const kg_kir_item *a) {
  const kg_kir_item *b = a + 1;
  if (op == KGEN_OP_NEG && kg_kir_is_term(a, KG_TERM_SIZE))
    return kg_kir_of_term(
        kg_size_term(kg_scale(machine->cursor.function->exprs, a->term.size, -1)));
  if (op == KGEN_OP_NEG && is_quantity(a))
    return kg_kir_of_term(kg_number_term(kg_negate_number(a->term.number)));
  if (op == KGEN_OP_SQRT && is_quantity(a))
    return of_real(sqrt(kg_number_to_double(a->term.number)));
  if (is_integral(a) && is_integral(b)) {
    kg_expr left = kg_kir_size(machine, a);
    kg_kir_item folded = fold_integers(machine, op, left, kg_kir_size(machine, b));
    if (folded.kind != KG_KIR_UNSET || op == KGEN_OP_DIV)
      return folded;
  }
  if (is_quantity(a) && is_quantity(b))
    return fold_reals(op, kg_number_to_double(a->term.number), kg_number_to_double(b->term.number));
  return (kg_kir_item){0};
}

/* The first tensor's element type; failing that, the default that holds all the literals. */
static kgen_dtype common_dtype(kg_kir_machine *machine, const kg_kir_item *items, int count) {
  for (int i = 0; i < count; i++)
    if (kg_kir_is_term(&items[i], KG_TERM_TENSOR))
      return kg_kir_dtype_of(machine, &items[i]);
  kgen_dtype widest = KGEN_I1;
  for (int i = 0; i < count; i++) {
    kgen_dtype own = kg_kir_dtype_of(machine, &items[i]);
    widest = own > widest ? own : widest;
  }
  return widest;
}

static kg_kir_item elementwise(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  kgen_op op = (kgen_op)tag;
  kg_kir_item folded = fold(machine, op, arguments);
  if (folded.kind != KG_KIR_UNSET)
    return folded;
  int count = kg_elementwise_arity(op), conditions = op == KGEN_OP_SELECT;
  kgen_dtype dtype = common_dtype(machine, arguments + conditions, count - conditions);
  kg_term terms[MAX_OPERANDS];
  for (int i = 0; i < count; i++)
    terms[i] = arguments[i].kind == KG_KIR_TERM
                   ? arguments[i].term
                   : kg_tensor_term(kg_kir_tensor_as(machine, &arguments[i],
                                                     i < conditions ? KGEN_I1 : dtype));
  return kg_kir_of_value(kg_apply(&machine->cursor, op, terms, count));
}

static kg_kir_item divide(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  kg_kir_item operands[2] = {arguments[0], arguments[1]};
  for (int i = 0; i < 2; i++)
    if (is_quantity(&operands[i]))
      operands[i].term = of_real(kg_number_to_double(operands[i].term.number)).term;
  kgen_dtype dtype = common_dtype(machine, operands, 2);
  if (!kg_is_float(dtype))
    KG_REFUSE(&machine->cursor, "'/' takes floats, not %s; convert, or use '//' or div()",
              kgen_dtype_name(dtype));
  return elementwise(machine, operands, tag);
}

static kg_kir_item shift_right(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  bool is_signed = kg_is_signed(common_dtype(machine, arguments, 2));
  return elementwise(machine, arguments, is_signed ? tag : KGEN_OP_SHR_LOGICAL);
}

static kg_kir_item bits(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  if (!is_quantity(arguments) || arguments->term.number.kind != KG_NUMBER_INTEGER ||
      arguments->term.number.negative)
    kg_kir_expected(machine, arguments, "an integer that is not negative");
  kg_number number = arguments->term.number;
  number.kind = (kg_number_kind)tag;
  return kg_kir_of_term(kg_number_term(number));
}

/* f32(x), and so on. */
static kg_kir_item to_dtype(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  kg_value x = kg_kir_tensor_as(machine, arguments, (kgen_dtype)tag);
  return kg_kir_of_value(kg_make_convert(&machine->cursor, x, (kgen_dtype)tag));
}

static kg_kir_item cast(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  kgen_dtype dtype = kg_kir_element_type(machine, &arguments[1]);
  if (tag == KG_OP_CONVERT && !kg_kir_is_term(arguments, KG_TERM_TENSOR))
    return to_dtype(machine, arguments, (int)dtype);
  kg_value x = kg_kir_tensor(machine, arguments);
  if (tag == KG_OP_BITCAST)
    return kg_kir_of_value(kg_make_bitcast(&machine->cursor, x, dtype));
  return kg_kir_of_value(
      kg_make_from(&machine->cursor, x, (kg_node){.op = KG_OP_CONVERT, .type.dtype = dtype}));
}

static kg_kir_item source(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  const kg_cursor *cursor = &machine->cursor;
  if (tag == KG_OP_CONSTANT)
    return kg_kir_of_value(
        kg_kir_constant(machine, arguments, kg_kir_tensor_type(machine, &arguments[1])));
  if (tag == KG_OP_SIZE)
    return kg_kir_of_value(kg_make_size(cursor, kg_kir_element_type(machine, &arguments[1]),
                                        kg_kir_size(machine, arguments)));
  kg_type type = kg_kir_tensor_type(machine, arguments);
  return kg_kir_of_value(
      kg_make_iota(cursor, type, kg_kir_axis(machine, &arguments[1], type.rank, 0)));
}

static kg_value broadcast(kg_kir_machine *machine, kg_value x, const kg_kir_item *arguments) {
  kg_type shape = kg_kir_shape(machine, &arguments[1]);
  if (!kg_kir_is_given(&arguments[2]))
    return kg_make_expand(&machine->cursor, x, shape);
  return kg_make_broadcast(&machine->cursor, x, shape,
                           kg_kir_axes(machine, &arguments[2], shape.rank));
}

static kg_value slice(kg_kir_machine *machine, kg_value x, const kg_kir_item *arguments) {
  int rank = kg_type_at(&machine->cursor, x).rank;
  kg_expr starts[KGEN_MAX_RANK], dims[KGEN_MAX_RANK];
  int64_t steps[KGEN_MAX_RANK];
  kg_kir_per_axis(machine, &arguments[1], rank, 0, starts);
  kg_kir_per_axis(machine, &arguments[2], rank, 0, dims);
  kg_kir_fixed_per_axis(machine, &arguments[3], rank, 1, steps);
  return kg_make_from(&machine->cursor, x,
                      (kg_node){.op = KG_OP_SLICE,
                                .type = {.rank = rank, .dims = dims},
                                .attributes.window = {starts, steps}});
}

static kg_value pad(kg_kir_machine *machine, kg_value x, const kg_kir_item *arguments) {
  kg_type type = kg_type_at(&machine->cursor, x);
  kg_padding padding;
  kg_kir_per_axis(machine, &arguments[2], type.rank, 0, padding.low);
  kg_kir_per_axis(machine, &arguments[3], type.rank, 0, padding.high);
  kg_kir_fixed_per_axis(machine, &arguments[4], type.rank, 0, padding.interior);
  kg_value fill = kg_kir_tensor_as(machine, &arguments[1], type.dtype);
  return kg_make_pad(&machine->cursor, x, fill, &padding);
}

static kg_value gather(kg_kir_machine *machine, kg_value x, const kg_kir_item *arguments) {
  kg_value indices = kg_kir_tensor(machine, &arguments[1]);
  kg_expr sizes[KGEN_MAX_RANK];
  kg_kir_per_axis(machine, &arguments[2], kg_type_at(&machine->cursor, x).rank, 1, sizes);
  int index_rank = kg_type_at(&machine->cursor, indices).rank;
  kg_gather numbers = {
      .slice_sizes = sizes,
      .start_index_map = kg_kir_listed_axes(machine, &arguments[3]),
      .index_vector_dim = kg_kir_axis(machine, &arguments[4], index_rank + 1, 0),
      .offset_dims = kg_kir_listed_axes(machine, &arguments[5]),
      .collapsed_slice_dims = kg_kir_listed_axes(machine, &arguments[6]),
      .operand_batching_dims = kg_kir_listed_axes(machine, &arguments[7]),
      .start_indices_batching_dims = kg_kir_listed_axes(machine, &arguments[8]),
  };
  return kg_make_gather(&machine->cursor, x, indices, &numbers);
}

static kg_value rearranged(kg_kir_machine *machine, const kg_kir_item *arguments, kg_op op) {
  const kg_cursor *cursor = &machine->cursor;
  const kg_kir_item *second = &arguments[1];
  kg_value x = kg_kir_tensor(machine, arguments);
  int rank = kg_type_at(cursor, x).rank;
  switch (op) {
  case KG_OP_RESHAPE: return kg_apply_reshape(cursor, x, kg_kir_shape(machine, second));
  case KG_OP_BROADCAST: return broadcast(machine, x, arguments);
  case KG_OP_TRANSPOSE:
    return kg_apply_transpose(
        cursor, x, kg_kir_is_given(second) ? kg_kir_axes(machine, second, rank) : (kg_axes){0});
  case KG_OP_REVERSE: return kg_apply_reverse(cursor, x, kg_kir_axes(machine, second, rank));
  case KG_OP_SLICE: return slice(machine, x, arguments);
  case KG_OP_PAD: return pad(machine, x, arguments);
  default: return gather(machine, x, arguments);
  }
}

static kg_kir_item rearrange(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  return kg_kir_of_value(rearranged(machine, arguments, (kg_op)tag));
}

static kg_kir_item take(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  (void)tag;
  kg_value x = kg_kir_tensor(machine, arguments), indices = kg_kir_tensor(machine, &arguments[1]);
  int axis = kg_kir_axis(machine, &arguments[2], kg_type_at(&machine->cursor, x).rank, 0);
  return kg_kir_of_value(kg_apply_take(&machine->cursor, x, indices, axis));
}

static kg_kir_item concatenate(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  (void)tag;
  if (arguments->kind != KG_KIR_LIST)
    kg_kir_expected(machine, arguments, "a list of tensors");
  int count = arguments->list.count;
  kg_kir_spend(machine, count);
  kgen_dtype dtype = common_dtype(machine, arguments->list.items, count);
  kg_value *parts = KG_NEW(machine->arena, kg_value, count);
  for (int i = 0; i < count; i++)
    parts[i] = kg_kir_tensor_as(machine, &arguments->list.items[i], dtype);
  int64_t axis = kg_kir_is_given(&arguments[1]) ? kg_kir_integer(machine, &arguments[1]) : 0;
  return kg_kir_of_value(kg_apply_concatenate(&machine->cursor, parts, count, axis));
}

static kg_kir_item reduction(kg_kir_machine *machine, const kg_kir_item *arguments, int tag) {
  const kg_kir_item *axis = &arguments[1];
  /* max(x, 0) reads as both a reduction and an elementwise maximum. Of two sizes, it is the latter.
   */
  if ((tag == KGEN_REDUCE_MAX || tag == KGEN_REDUCE_MIN) && kg_kir_is_given(axis) &&
      !axis->keyword) {
    if (!is_integral(arguments) || !is_integral(axis))
      KG_REFUSE(&machine->cursor, "this is ambiguous; write %s(a, b), or reduce with axis=...",
                tag == KGEN_REDUCE_MAX ? "maximum" : "minimum");
    return fold(machine, tag == KGEN_REDUCE_MAX ? KGEN_OP_MAX : KGEN_OP_MIN, arguments);
  }
  kg_value x = kg_kir_tensor(machine, arguments);
  kg_axes axes = kg_kir_axes(machine, axis, kg_type_at(&machine->cursor, x).rank);
  return kg_kir_of_value(kg_apply_reduction(&machine->cursor, (kgen_reduction)tag, x, axes,
                                            kg_kir_flag(machine, &arguments[2])));
}

#define REDUCTION(name, id) {name, reduction, KGEN_REDUCE_##id, 1, {"x", "axis", "keepdims"}}

const kg_kir_builtin kg_kir_basics[] = {
    {"/", divide, KGEN_OP_DIV, 2, {"a", "b"}},
    {">>", shift_right, KGEN_OP_SHR_ARITHMETIC, 2, {"a", "b"}},
    {"where", elementwise, KGEN_OP_SELECT, 3, {"condition", "a", "b"}},
    {"clamp", elementwise, KGEN_OP_CLAMP, 3, {"x", "min", "max"}},
    {"bits", bits, KG_NUMBER_BITS, 1, {"encoding"}},
    {"convert", cast, KG_OP_CONVERT, 2, {"x", "dtype"}},
    {"bitcast", cast, KG_OP_BITCAST, 2, {"x", "dtype"}},
    {"constant", source, KG_OP_CONSTANT, 2, {"value", "type"}},
    {"size", source, KG_OP_SIZE, 2, {"size", "dtype"}},
    {"iota", source, KG_OP_IOTA, 1, {"type", "axis"}},
    {"reshape", rearrange, KG_OP_RESHAPE, 2, {"x", "shape"}},
    {"broadcast", rearrange, KG_OP_BROADCAST, 2, {"x", "shape", "axes"}},
    {"transpose", rearrange, KG_OP_TRANSPOSE, 1, {"x", "axes"}},
    {"reverse", rearrange, KG_OP_REVERSE, 1, {"x", "axis"}},
    {"slice", rearrange, KG_OP_SLICE, 3, {"x", "start", "shape", "step"}},
    {"pad", rearrange, KG_OP_PAD, 2, {"x", "value", "low", "high", "interior"}},
    {"gather",
     rearrange,
     KG_OP_GATHER,
     5,
     {"x", "indices", "slice_sizes", "start_index_map", "index_vector_dim", "offset_dims",
      "collapsed_slice_dims", "operand_batching_dims", "start_indices_batching_dims"}},
    {"take", take, 0, 2, {"x", "indices", "axis"}},
    {"concatenate", concatenate, 0, 1, {"parts", "axis"}},
    REDUCTION("sum", SUM),
    REDUCTION("prod", PROD),
    REDUCTION("max", MAX),
    REDUCTION("min", MIN),
    REDUCTION("any", ANY),
    REDUCTION("all", ALL),
    REDUCTION("mean", MEAN),
    REDUCTION("argmax", ARGMAX),
    REDUCTION("argmin", ARGMIN),
    {0},
};

static void add(kg_kir_machine *machine, kg_kir_builtin builtin) {
  kg_map_slot(&machine->builtins, builtin.name, strlen(builtin.name))->pointer =
      KG_COPY(machine->arena, kg_kir_builtin, &builtin, 1);
}

void kg_kir_add_builtins(kg_kir_machine *machine) {
  for (int op = 0; op < KG_ELEMENTWISE_END; op++) {
    const char *name = kg_elementwise_name(op);
    int count = name ? kg_elementwise_arity((kgen_op)op) : 0;
    if (name)
      add(machine, (kg_kir_builtin){
                       name,
                       elementwise,
                       op,
                       count,
                       {count > 1 ? "a" : "x", count > 1 ? "b" : NULL, count > 2 ? "c" : NULL}});
  }
  for (int dtype = 0; dtype < KG_DTYPE_COUNT; dtype++)
    add(machine, (kg_kir_builtin){kgen_dtype_name((kgen_dtype)dtype), to_dtype, dtype, 1, {"x"}});
  const kg_kir_builtin *const lists[] = {kg_kir_basics, kg_kir_folds, kg_kir_products,
                                         kg_kir_control};
  for (size_t i = 0; i < KG_COUNT(lists); i++)
    for (const kg_kir_builtin *row = lists[i]; row->name; row++)
      add(machine, *row);
}

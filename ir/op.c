/* The op table, as data. */
#include "ir/op.h"

#include "base/dtype.h"

const kg_op_info kg_ops[KG_OP_COUNT] = {
#define KG_OP(id, name, stablehlo, operands, op_class, types, cost)                                \
  {name, stablehlo, operands, KG_CLASS_##op_class, KG_TYPES_##types, cost},
#include "ir/ops.def"
};

bool kg_is_elementwise(kg_op op) {
  kg_op_class c = kg_ops[op].op_class;
  return c == KG_CLASS_MAP || c == KG_CLASS_TEST || c == KG_CLASS_CHOICE || c == KG_CLASS_CAST;
}

bool kg_op_takes(kg_op op, kgen_dtype dtype) {
  switch (kg_ops[op].types) {
  case KG_TYPES_NUMBER: return dtype != KGEN_I1;
  case KG_TYPES_FLOAT: return kg_is_float(dtype);
  case KG_TYPES_INTEGER: return kg_is_integer(dtype);
  case KG_TYPES_BITS: return !kg_is_float(dtype);
  default: return true;
  }
}

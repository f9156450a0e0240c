/* Which ops there are, and which types each takes. */
#include "kgen/support.h"

#include "ir/stablehlo/stablehlo.h"
#include "ir/term.h"

size_t kgen_op_count(void) {
  size_t count = 0;
  for (int op = 0; op < KG_ELEMENTWISE_END; op++)
    count += kg_elementwise_name(op) != NULL;
  return count;
}

kgen_op kgen_op_at(size_t index) {
  for (int op = 0; op < KG_ELEMENTWISE_END; op++)
    if (kg_elementwise_name(op) && index-- == 0)
      return (kgen_op)op;
  return (kgen_op)0;
}

const char *kgen_op_name(kgen_op op) { return kg_elementwise_name((int)op); }

int kgen_op_operand_count(kgen_op op) { return kgen_op_name(op) ? kg_elementwise_arity(op) : 0; }

int kgen_op_supports(kgen_op op, kgen_dtype dtype) {
  return kgen_op_name(op) && kgen_dtype_name(dtype) && kg_op_takes(kg_elementwise_op(op), dtype);
}

int kgen_stablehlo_supports(const char *name) {
  return name && kg_stablehlo_knows(kg_span_of(name));
}

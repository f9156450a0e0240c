/* What the files that state the ops' constraints share. */
#ifndef KG_IR_RULES_H
#define KG_IR_RULES_H

#include "ir/infer.h"

#define REFUSE(in, ...) kg_raise_at(KGEN_ERROR_INVALID, (in)->node->location, __VA_ARGS__)

static inline void require(kg_inference *in, kg_expr a, kg_expr b, const char *failure) {
  kg_require_at_most(in->function, a, b, failure, in->node->location);
}

static inline const char *name(const kg_inference *in) { return kg_ops[in->node->op].name; }
static inline const char *text(const kg_inference *in, kg_type type) {
  return kg_type_text(in->function, type);
}
static inline kg_expr number(const kg_inference *in, int64_t value) {
  return kg_const(in->function->exprs, value);
}
static inline kg_type operand(const kg_inference *in, int index) {
  return kg_node_of(in->function, in->node->operands[index])->type;
}

void kg_check_ascending(const kg_inference *in, kg_axes axes, int rank, const char *what);
void kg_check_element_limit(const kg_inference *in, kg_type type);
void kg_check_dtype(const kg_inference *in, kg_op op, kgen_dtype dtype);

/* The type of operand `first`, whose shape `count` operands from it must have. */
kg_type kg_common_shape(const kg_inference *in, int first, int count);

/* Checks a combiner or a body against the first `count` operands. */
void kg_check_fold(const kg_inference *in, int count, kg_op combiner, const kg_function *body);

kg_type kg_infer_gather(kg_inference *in);
kg_type kg_infer_scatter(kg_inference *in);
kg_type kg_infer_update(kg_inference *in);
kg_type kg_infer_reduce(kg_inference *in);
kg_type kg_infer_scan(kg_inference *in);
kg_type kg_infer_sort(kg_inference *in);
kg_type kg_infer_top_k(kg_inference *in);
kg_type kg_infer_while(kg_inference *in);
kg_type kg_infer_case(kg_inference *in);
kg_type kg_infer_result(kg_inference *in);

#endif

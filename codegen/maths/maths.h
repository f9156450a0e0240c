/* The graph's elementwise ops, expanded into thread IR once for all targets. */
#ifndef KG_CODEGEN_MATHS_MATHS_H
#define KG_CODEGEN_MATHS_MATHS_H

#include "codegen/simplify/slack.h"
#include "codegen/tir/builder.h"
#include "ir/op.h"

/* Emits any elementwise op, with the graph's meaning for every input, so that nothing traps.
 * Scalar and vector operands may mix, and a scalar gives the same bits as a lane of a vector.
 * f16 and bf16 meet only CONVERT, BITCAST, SELECT and NEXT_AFTER: the simplifier widens the rest.
 */
kg_ref kg_emit_op(kg_tir *b, kg_op op, kgen_dtype result, const kg_ref *operands);

/* e^x of the argument, by a shorter formula where the slack allows. A SUMMED one errs by 2 ULP
 * and 1.3 |x| roundings and flushes subnormals. A NORMALISED one takes no x above 0, and errs
 * by 2.5 ULP and |x| / 20 roundings. A COARSE one errs by 4.5 ULP and 1.3 |x| roundings. */
kg_ref kg_emit_slack_exp(kg_tir *b, kg_slack slack, kg_ref argument);

/* addend + e^(sign x), for an f32 exponential whose slack is OFFSET. It has the bits of the
 * separate ops on a target without SCALE, and is within 1.91 ULP for every x from -86 up. */
kg_ref kg_emit_offset_exp(kg_tir *b, kg_ref addend, int sign, kg_ref argument);

#endif

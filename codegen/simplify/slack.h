/* What a value's users cannot tell, so that a target may compute it more cheaply. It is settled
 * before fusion, and so is the same in every kernel that computes the value. */
#ifndef KG_CODEGEN_SIMPLIFY_SLACK_H
#define KG_CODEGEN_SIMPLIFY_SLACK_H

/* A simplified EXP or MUL has it as its `index`, and its term as its `number`. */
typedef enum kg_slack {
  KG_SLACK_NONE,
  /* A product that only a sum uses, and that need not be rounded. */
  KG_SLACK_UNROUNDED,
  /* An exponential that is only added to a constant, beside which a subnormal is nothing. */
  KG_SLACK_OFFSET,
  /* exp(a - max a), used only by its sum, which is therefore at least 1, */
  KG_SLACK_SUMMED,
  /* or also divided by that sum. */
  KG_SLACK_NORMALISED,
  /* An exponential that is rounded to bf16, which has f32's subnormals but few of its bits. */
  KG_SLACK_COARSE
} kg_slack;

struct kg_rewriter;

/* By old value. A strict compilation has none. */
const kg_slack *kg_find_slack(const struct kg_rewriter *r);

#endif

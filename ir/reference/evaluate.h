/* The evaluator's state, shared by the files that evaluate each class of op. */
#ifndef KG_IR_REFERENCE_EVALUATE_H
#define KG_IR_REFERENCE_EVALUATE_H

#include "ir/graph.h"
#include "ir/reference/scalar.h"
#include "ir/reference/tensor.h"
#include "kgen/reference.h"

enum { KG_SAMPLES = 7 }; /* The further runs that an estimate takes. */

/* Null, or what to call every so often, with the run's sample. It may raise. */
typedef struct kg_patience {
  void (*check)(void *context, int sample);
  void *context;
} kg_patience;

typedef struct kg_evaluation {
  kg_arena scratch; /* Emptied after each node. */
  kg_storage_pool pool;
  const int64_t *dimensions;
  int sample; /* From 1 in a run for an estimate, whose every value is one point of its range. */
  kg_ranges *values; /* By node of the running function. Types and sizes are set beforehand. */
  kg_patience patience;
  bool tf32; /* The f32 factors of a sum may have been rounded to it. */
} kg_evaluation;

static inline void kg_check_patience(const kg_evaluation *evaluation) {
  if (evaluation->patience.check)
    evaluation->patience.check(evaluation->patience.context, evaluation->sample);
}

static inline const kg_ranges *kg_operand_of(const kg_evaluation *evaluation, const kg_node *node,
                                             int index) {
  return &evaluation->values[node->operands[index]];
}

struct kgen_reference {
  size_t count;
  kg_ranges results[];
};

/* One run of the graph. The caller releases the reference. */
kgen_status kg_evaluate(const kgen_graph *graph, const int64_t *dimensions,
                        const void *const *arguments, const kgen_reference_options *options,
                        int sample, kg_patience patience, kgen_reference **reference);

/* kgen_reference_evaluate, for a caller that may give up. */
kgen_status kg_reference_evaluate(const kgen_graph *graph, const int64_t *dimensions,
                                  const void *const *arguments,
                                  const kgen_reference_options *options, kg_patience patience,
                                  kgen_reference **reference);

/* Raises `into` to cover what `from` has been through. */
void kg_inherit(kg_lineage *into, kg_lineage from);
/* After a node is evaluated: sets its results' lineage, and in a sample narrows them to points. */
void kg_settle(const kg_evaluation *evaluation, const kg_node *node, kg_value value);
/* An end or the middle of a finite range, by the sample and by two numbers that tell its place. */
kg_range kg_pick_point(int sample, kgen_dtype dtype, kg_range r, int64_t tensor, int64_t element);

/* Whether a float's range is wider than this share of its magnitude and the mean one together. */
bool kg_is_wider(kgen_dtype dtype, kg_range r, double share, double mean);
double kg_mean_magnitude(const kg_ranges *tensor);

/* The classes VIEW and MOVE. */
void kg_evaluate_movement(kg_evaluation *evaluation, const kg_node *node, kg_ranges *out);

/* Copies a view of `source` to a view of `target` that has as many elements. */
void kg_copy_ranges(kg_storage *target, const kg_placement *to, const kg_storage *source,
                    const kg_placement *from);

/* These write all of a node's results, from `out` on. */
void kg_evaluate_reduction(kg_evaluation *evaluation, const kg_node *node, kg_liberties liberties,
                           kg_ranges *out);
void kg_evaluate_scan(kg_evaluation *evaluation, const kg_node *node, kg_liberties liberties,
                      kg_ranges *out);
void kg_evaluate_scatter(kg_evaluation *evaluation, const kg_node *node, kg_liberties liberties,
                         kg_ranges *out);
/* SORT and TOP_K. */
void kg_evaluate_order(kg_evaluation *evaluation, const kg_node *node, kg_ranges *out);

void kg_evaluate_gather(kg_evaluation *evaluation, const kg_node *node, kg_ranges *out);
void kg_evaluate_update(kg_evaluation *evaluation, const kg_node *node, kg_ranges *out);

/* `weights` has the fact of that name for each operand. */
void kg_evaluate_dot(kg_evaluation *evaluation, const kg_node *node, kg_liberties liberties,
                     const kgen_dtype *weights, kg_ranges *out);

/* What an f32 factor may be once a matrix instruction has taken it as TF32. */
kg_range kg_as_tf32(kg_range factor);

/* The op of an elementwise node. */
kg_scalar_op kg_scalar_op_of(const kg_function *function, const kg_node *node,
                             kg_liberties liberties);

/* An integer, converted to any type. */
kg_range kg_range_of_integer(kgen_dtype dtype, int64_t value);

#endif

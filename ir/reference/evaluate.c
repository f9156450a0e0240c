/* Walks a graph's live nodes in order, and drops each value after its last use. */
#include "ir/reference/evaluate.h"

#include "base/memory.h"
#include "ir/reference/facts.h"

/* A function's values. None calls itself, so one set for each serves every run of it. */
typedef struct frame {
  const kg_function *function;
  const kg_facts *facts;
  kg_ranges *values;
  struct frame *next;
} frame;

typedef struct job {
  const kgen_graph *graph;
  const void *const *arguments;
  bool strict;
  kg_arena arena;
  kg_evaluation evaluation;
  kg_map frame_of;
  frame *frames;
  kgen_reference *reference;
} job;

static void set_shape(const kg_evaluation *evaluation, const kg_node *node, kg_ranges *out) {
  double elements = 1;
  out->dtype = node->type.dtype;
  out->view = (kg_placement){.rank = node->type.rank};
  for (int axis = 0; axis < node->type.rank; axis++) {
    int64_t size = kg_expr_evaluate(node->type.dims[axis], evaluation->dimensions);
    out->view.dims[axis] = size;
    elements *= size > 0 ? (double)size : 1;
  }
  if (elements > (double)KG_MAX_ELEMENTS)
    kg_raise_at(KGEN_ERROR_LIMIT, node->location, "too large for the reference evaluator");
}

/* Allocates `out` with one element for all of each axis that does not vary, and returns the view of
 * what is stored. */
static kg_placement allocate_varying(kg_evaluation *evaluation, kg_ranges *out,
                                     const bool *varies) {
  kg_ranges stored = *out;
  for (int axis = 0; axis < out->view.rank; axis++)
    if (!varies[axis] && stored.view.dims[axis] > 1)
      stored.view.dims[axis] = 1;
  kg_allocate_ranges(&evaluation->pool, &stored);
  out->storage = stored.storage;
  for (int axis = 0; axis < out->view.rank; axis++)
    out->view.strides[axis] = varies[axis] ? stored.view.strides[axis] : 0;
  return stored.view;
}

kg_range kg_range_of_integer(kgen_dtype dtype, int64_t value) {
  kg_scalar_op op = {.op = KG_OP_CONVERT, .operand = KGEN_I64, .result = dtype};
  kg_range integer = kg_one_integer((uint64_t)value);
  return kg_scalar_function_for(&op)(&op, &integer);
}

static void evaluate_source(job *j, const kg_node *node, kg_ranges *out) {
  const kg_attributes *attributes = &node->attributes;
  bool has_elements =
      node->op == KG_OP_PARAMETER || (node->op == KG_OP_CONSTANT && !attributes->constant.splat);
  bool varies[KGEN_MAX_RANK] = {0};
  for (int axis = 0; axis < out->view.rank; axis++)
    varies[axis] = has_elements || (node->op == KG_OP_IOTA && axis == attributes->index);
  kg_placement stored = allocate_varying(&j->evaluation, out, varies);
  int64_t count = kg_count_placed(&stored);
  kg_range *elements = out->storage->elements;
  if (node->op == KG_OP_SIZE) {
    *elements = kg_range_of_integer(out->dtype,
                                    kg_expr_evaluate(attributes->size, j->evaluation.dimensions));
  } else if (node->op == KG_OP_IOTA) {
    for (int64_t i = 0; i < count; i++)
      elements[i] = kg_range_of_integer(out->dtype, i);
  } else if (count > 0) {
    if (node->op == KG_OP_PARAMETER && (!j->arguments || !j->arguments[attributes->index]))
      kg_raise(KGEN_ERROR_INVALID, "argument %d is null", attributes->index);
    const void *data =
        node->op == KG_OP_PARAMETER ? j->arguments[attributes->index] : attributes->constant.data;
    for (int64_t i = 0; i < count; i++)
      elements[i] = kg_range_of_element(out->dtype, data, i);
  }
}

kg_scalar_op kg_scalar_op_of(const kg_function *function, const kg_node *node,
                             kg_liberties liberties) {
  const kg_node *last = kg_node_of(function, node->operands[node->operand_count - 1]);
  return (kg_scalar_op){node->op, last->type.dtype, node->type.dtype, liberties,
                        node->operands[0] == node->operands[node->operand_count - 1]};
}

static void evaluate_elementwise(kg_evaluation *evaluation, const kg_node *node,
                                 const kg_scalar_op *op, bool takes_tf32, kg_ranges *out) {
  bool varies[KGEN_MAX_RANK] = {0};
  const kg_range *elements[KG_MOST_SCALAR_OPERANDS];
  kg_walk walks[KG_MOST_SCALAR_OPERANDS];
  int operand_count = node->operand_count;
  for (int k = 0; k < operand_count; k++) {
    const kg_ranges *in = &evaluation->values[node->operands[k]];
    elements[k] = in->storage->elements;
    walks[k] = kg_walk_over(&in->view);
    for (int axis = 0; axis < in->view.rank; axis++)
      varies[axis] |= in->view.strides[axis] != 0;
  }
  kg_placement stored = allocate_varying(evaluation, out, varies);
  for (int k = 0; k < operand_count; k++)
    for (int axis = 0; axis < stored.rank; axis++)
      walks[k].view.dims[axis] = stored.dims[axis];
  kg_scalar_function *function = kg_scalar_function_for(op);
  for (int64_t i = 0, count = kg_count_placed(&stored); i < count; i++) {
    kg_range operands[KG_MOST_SCALAR_OPERANDS];
    for (int k = 0; k < operand_count; k++)
      operands[k] = elements[k][kg_advance(&walks[k])];
    for (int k = 0; takes_tf32 && k < operand_count; k++)
      operands[k] = kg_as_tf32(operands[k]);
    out->storage->elements[i] = function(op, operands);
  }
}

static const frame *frame_for(job *j, const kg_function *function) {
  kg_map_value *known = kg_map_slot(&j->frame_of, (const void *)&function, sizeof(void *));
  if (!known->pointer) {
    frame f = {function, kg_gather_facts(&j->arena, function),
               KG_NEW(&j->arena, kg_ranges, function->nodes.count), j->frames};
    known->pointer = j->frames = KG_COPY(&j->arena, frame, &f, 1);
  }
  return known->pointer;
}

static const kg_ranges *result_of(const frame *f, int index) {
  return &f->values[f->function->results.items[index].value];
}

static void clear(job *j, const frame *f) {
  for (int i = 0; i < f->function->nodes.count; i++)
    kg_release_ranges(&j->evaluation.pool, &f->values[i]);
}

static void pass(job *j, const frame *f, int index, const kg_ranges *argument) {
  kg_value parameter = f->function->parameters.items[index].value;
  kg_assign_ranges(&j->evaluation.pool, &f->values[parameter], argument);
}

static void run(job *j, const frame *f);

/* Runs a region whose arguments have been passed, and moves its results to `out`. */
static void run_region(job *j, const frame *f, kg_ranges *out) {
  run(j, f);
  for (int i = 0; i < f->function->results.count; i++)
    kg_assign_ranges(&j->evaluation.pool, &out[i], result_of(f, i));
  clear(j, f);
}

/* After a choice that could go either way, nothing is known. */
static void forget_results(job *j, const kg_node *node, kg_ranges *out) {
  for (int i = 0; i < kg_result_count(node); i++)
    kg_forget_ranges(&j->evaluation.pool, &out[i]);
}

static void evaluate_loop(job *j, const frame *f, const kg_node *node, kg_ranges *out) {
  const frame *condition = frame_for(j, node->attributes.loop.condition);
  const frame *body = frame_for(j, node->attributes.loop.body);
  for (int i = 0; i < node->operand_count; i++)
    kg_assign_ranges(&j->evaluation.pool, &out[i], &f->values[node->operands[i]]);
  for (;;) {
    for (int i = 0; i < node->operand_count; i++)
      pass(j, condition, i, &out[i]);
    run(j, condition);
    kg_range continues = kg_first_range(result_of(condition, 0));
    for (int i = 0; i < node->operand_count; i++)
      kg_inherit(&out[i].lineage, result_of(condition, 0)->lineage);
    clear(j, condition);
    if (!kg_is_known(continues))
      forget_results(j, node, out);
    if (!continues.least)
      return;
    for (int i = 0; i < node->operand_count; i++)
      pass(j, body, i, &out[i]);
    run_region(j, body, out);
  }
}

static void evaluate_case(job *j, const frame *f, const kg_node *node, kg_ranges *out) {
  kg_range index = kg_first_range(&f->values[node->operands[0]]);
  if (!kg_is_known(index)) {
    forget_results(j, node, out);
    return;
  }
  uint64_t last = (uint64_t)node->attributes.branches.count - 1;
  const frame *branch =
      frame_for(j, node->attributes.branches.items[index.least < last ? index.least : last]);
  for (int i = 1; i < node->operand_count; i++)
    pass(j, branch, i - 1, &f->values[node->operands[i]]);
  run_region(j, branch, out);
}

static void evaluate_dot(job *j, const frame *f, const kg_node *node, kg_liberties liberties,
                         kg_ranges *out) {
  kgen_dtype weights[2];
  for (int i = 0; i < 2; i++)
    weights[i] = j->strict ? KGEN_I1 : f->facts[node->operands[i]].weight;
  kg_evaluate_dot(&j->evaluation, node, liberties, weights, out);
}

static void evaluate_node(job *j, const frame *f, kg_value value) {
  kg_evaluation *evaluation = &j->evaluation;
  const kg_node *node = kg_node_of(f->function, value);
  kg_liberties liberties = kg_liberties_of(&f->facts[value], j->strict);
  liberties.typical = evaluation->sample > 0;
  kg_ranges *out = &f->values[value];
  evaluation->values = f->values;
  kg_check_patience(evaluation);
  for (int i = 0; i < kg_result_count(node); i++)
    set_shape(evaluation, &node[i], &out[i]);
  switch (node->op) {
  case KG_OP_REDUCE: kg_evaluate_reduction(evaluation, node, liberties, out); break;
  case KG_OP_SCAN: kg_evaluate_scan(evaluation, node, liberties, out); break;
  case KG_OP_SCATTER: kg_evaluate_scatter(evaluation, node, liberties, out); break;
  case KG_OP_SORT:
  case KG_OP_TOP_K: kg_evaluate_order(evaluation, node, out); break;
  case KG_OP_DOT: evaluate_dot(j, f, node, liberties, out); break;
  case KG_OP_WHILE: evaluate_loop(j, f, node, out); break;
  case KG_OP_CASE: evaluate_case(j, f, node, out); break;
  default:
    if (kg_is_elementwise(node->op)) {
      kg_scalar_op op = kg_scalar_op_of(f->function, node, liberties);
      /* A sum of products is a matrix product, however it is spelt. */
      bool takes_tf32 = evaluation->tf32 && f->facts[value].is_summand && node->op == KG_OP_MUL &&
                        out->dtype == KGEN_F32;
      evaluate_elementwise(evaluation, node, &op, takes_tf32, out);
    } else if (kg_ops[node->op].op_class == KG_CLASS_SOURCE) {
      evaluate_source(j, node, out);
    } else {
      kg_evaluate_movement(evaluation, node, out);
    }
  }
  evaluation->values = f->values;
  kg_settle(evaluation, node, value);
  kg_arena_reset(&evaluation->scratch);
}

static void run(job *j, const frame *f) {
  for (kg_value value = 0; value < f->function->nodes.count; value++) {
    const kg_node *node = kg_node_of(f->function, value);
    /* A RESULT was evaluated with its op, and a region's parameter was passed. */
    if (f->facts[value].last_use && !f->values[value].storage)
      evaluate_node(j, f, value);
    for (int i = 0; i < node->operand_count; i++)
      if (f->facts[node->operands[i]].last_use == value)
        kg_release_ranges(&j->evaluation.pool, &f->values[node->operands[i]]);
  }
}

static void evaluate_graph(void *context) {
  job *j = context;
  kg_check_dimensions(j->graph, j->evaluation.dimensions);
  j->frame_of.arena = &j->arena;
  const frame *entry = frame_for(j, j->graph->main);
  run(j, entry);
  int count = entry->function->results.count;
  j->reference = kg_calloc(1, sizeof *j->reference + (size_t)count * sizeof(kg_ranges));
  if (!j->reference)
    kg_reraise(KGEN_ERROR_OUT_OF_MEMORY);
  j->reference->count = (size_t)count;
  for (int i = 0; i < count; i++)
    kg_assign_ranges(&j->evaluation.pool, &j->reference->results[i], result_of(entry, i));
}

kgen_status kg_evaluate(const kgen_graph *graph, const int64_t *dimensions,
                        const void *const *arguments, const kgen_reference_options *options,
                        int sample, kg_patience patience, kgen_reference **reference) {
  job j = {graph, arguments, options->strict != 0,
           .evaluation = {.dimensions = dimensions,
                          .sample = sample,
                          .patience = patience,
                          .tf32 = options->tf32 && !options->strict}};
  kgen_status status = kg_try(evaluate_graph, &j);
  for (const frame *f = j.frames; f; f = f->next)
    clear(&j, f);
  kg_drain_pool(&j.evaluation.pool);
  kg_arena_free(&j.evaluation.scratch);
  kg_arena_free(&j.arena);
  *reference = j.reference;
  return status;
}

void kgen_reference_release(kgen_reference *reference) {
  kg_storage_pool pool = {0};
  for (size_t i = 0; reference && i < reference->count; i++)
    kg_release_ranges(&pool, &reference->results[i]);
  kg_drain_pool(&pool);
  kg_free(reference);
}

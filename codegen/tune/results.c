/* Whether a trial's results are right. Those with the bits of trusted ones are. Any others go
 * before the reference evaluator, as in `kgen check`; it runs at most once, and only if there is
 * room. */
#include "base/memory.h"
#include "base/os.h"
#include "codegen/tune/tuner.h"
#include "ir/reference/evaluate.h"

#include <math.h>

/* What the evaluator takes for an element and for a dot's product, within a factor of three. */
static const double ELEMENT_MS = 25e-6, PRODUCT_MS = 0.5e-6;

static size_t bytes_of(const kgen_tensor *tensor) {
  size_t bytes = kgen_dtype_size(tensor->dtype);
  for (int axis = 0; axis < tensor->rank; axis++)
    bytes *= (size_t)tensor->shape[axis];
  return bytes;
}

static kgen_buffer **add_buffer(kg_tuner *t) {
  KG_PUSH(t->arena, t->buffers, NULL);
  return &t->buffers.items[t->buffers.count - 1];
}

static double count_elements(const kg_tuner *t, kg_type type) {
  double count = 1;
  for (int i = 0; i < type.rank; i++)
    count *= (double)kg_expr_evaluate(type.dims[i], t->dims);
  return count;
}

/* Guesses the time of one evaluation, and rules out one that memory would not hold. */
static void weigh_reference(kg_tuner *t) {
  const kg_function *f = t->c->graph->main;
  double ms = 0, given = 0, largest = 0;
  for (kg_value v = 0; v < f->nodes.count; v++) {
    const kg_node *node = kg_node_of(f, v);
    if (kg_ops[node->op].op_class == KG_CLASS_VIEW ||
        (node->op == KG_OP_CONSTANT && node->attributes.constant.splat))
      continue;
    double elements = count_elements(t, node->type), depth = 1;
    largest = fmax(largest, elements);
    given += node->op == KG_OP_PARAMETER ? elements : 0;
    kg_type first = node->operand_count ? kg_node_of(f, node->operands[0])->type : node->type;
    ms += (node->op == KG_OP_REDUCE ? count_elements(t, first) : elements) * ELEMENT_MS;
    if (node->op != KG_OP_DOT)
      continue;
    kg_axes contracted = node->attributes.dot->lhs_contract;
    for (int i = 0; i < contracted.count; i++)
      depth *= (double)kg_expr_evaluate(first.dims[contracted.items[i]], t->dims);
    ms += elements * depth * PRODUCT_MS;
  }
  double bytes = (given + 3 * largest) * sizeof(kg_range);
  if (bytes > (double)kg_physical_memory_bytes() / 2)
    t->no_reference =
        kg_format(t->arena, "the reference would take about %.0f GB of memory", bytes * 1e-9);
  t->reference_ms = ms;
}

void kg_prepare_results(kg_tuner *t) {
  const kgen_program *program = t->standard.program;
  const kgen_signature *signature = kgen_program_signature(program);
  t->result_count = signature->result_count;
  t->dims = KG_NEW(t->arena, int64_t, signature->dim_count);
  t->results = KG_NEW(t->arena, kgen_tensor, t->result_count);
  t->copies = KG_NEW(t->arena, void *, t->result_count + signature->argument_count);
  for (size_t i = 0; i < signature->dim_count; i++)
    t->dims[i] = t->options.dims ? t->options.dims[i] : KGEN_UNKNOWN;
  kg_must(kgen_program_infer_dims(program, t->arguments, t->argument_count, t->dims));
  kg_must(kgen_program_shapes(program, t->dims, NULL, t->results, NULL));
  weigh_reference(t);
  for (size_t i = 0; i < t->result_count; i++) {
    kgen_buffer **buffer = add_buffer(t);
    kg_must(kgen_buffer_allocate(t->device, NULL, bytes_of(&t->results[i]), buffer));
    t->results[i].data = kgen_buffer_address(*buffer);
  }
}

void kg_release_results(kg_tuner *t) {
  for (int i = 0; i < t->buffers.count; i++) {
    kgen_buffer_release(t->buffers.items[i]);
    kg_free(t->copies[i]);
  }
  kgen_reference_release(t->reference);
}

static kg_bytes download(kg_tuner *t, size_t position) {
  const kgen_buffer *buffer = t->buffers.items[position];
  kg_bytes bytes = {kgen_buffer_host_address(buffer), kgen_buffer_size(buffer)};
  if (bytes.data)
    return bytes;
  if (!t->copies[position])
    t->copies[position] = kg_malloc(bytes.size + 1);
  if (!t->copies[position])
    kg_reraise(KGEN_ERROR_OUT_OF_MEMORY);
  kg_must(kgen_buffer_read(NULL, buffer, 0, t->copies[position], bytes.size));
  return (kg_bytes){t->copies[position], bytes.size};
}

/* An element that a kernel forgets must not keep what an earlier trial wrote. */
static void run_over_poison(kg_tuner *t, const kg_trial *trial) {
  static const unsigned char poison = 0x7b;
  for (size_t i = 0; i < t->result_count; i++)
    kg_must(kgen_buffer_fill(NULL, t->buffers.items[i], 0, bytes_of(&t->results[i]), &poison, 1));
  kg_must(kgen_launch(trial->program, NULL, t->arguments, t->argument_count, t->results,
                      t->result_count,
                      &(kgen_launch_options){sizeof(kgen_launch_options), t->dims}));
  kg_must(kgen_stream_synchronize(kgen_device_stream(t->device)));
}

static kg_map_value *trust_in(kg_tuner *t, const kg_trial *trial) {
  run_over_poison(t, trial);
  kg_digest pair[2] = {0};
  for (size_t i = 0; i < t->result_count; i++) {
    kg_bytes bytes = download(t, i);
    pair[1] = kg_hash128(bytes.data, bytes.size);
    pair[0] = kg_hash128(pair, sizeof pair);
  }
  return kg_map_slot(&t->trusted, pair, sizeof *pair);
}

void kg_trust(kg_tuner *t, const kg_trial *trial) { trust_in(t, trial)->number = 1; }

static kg_verdict compare(kg_tuner *t, const kg_trial *trial) {
  run_over_poison(t, trial);
  int64_t elements = 0, unchecked = 0;
  for (size_t i = 0; i < t->result_count; i++) {
    kg_bytes bytes = download(t, i);
    kgen_agreement agreement = {sizeof agreement};
    kg_must(kgen_reference_compare(t->reference, i, bytes.data, bytes.size, &agreement));
    if (agreement.mismatches) {
      kg_fail(KGEN_ERROR_INTERNAL, "%s differs %s", t->c->graph->main->results.items[i].name,
              agreement.first_mismatch);
      return KG_WRONG;
    }
    elements += agreement.elements;
    unchecked += agreement.unchecked;
  }
  if (unchecked <= elements / 10)
    return KG_RIGHT;
  kg_fail(KGEN_ERROR_INVALID, "rounding could change the results too much; give better "
                              "conditioned arguments");
  return KG_UNCHECKED;
}

static _Noreturn void refuse_for_time(double ms) {
  kg_raise(KGEN_ERROR_LIMIT, "the reference would take about %.0f s; give a larger budget",
           ceil(ms * 1e-3));
}

typedef struct wait {
  kg_tuner *t;
  double left_ms; /* When it began. */
  bool samples;
} wait;

/* An estimate takes as long again for each of its samples. */
static void check_patience(void *context, int sample) {
  wait *w = context;
  double left = kg_tuner_ms_left(w->t), spent = w->left_ms - left;
  if (sample && !w->samples && spent * KG_SAMPLES > left)
    refuse_for_time(spent * (KG_SAMPLES + 1));
  w->samples = sample > 0;
  if (kg_tuner_must_end(w->t))
    kg_raise(KGEN_ERROR_LIMIT, "%s",
             w->t->status.ending == KGEN_TUNE_STOPPED
                 ? "the search was stopped before the reference was ready"
                 : "the reference was not ready in time; give a larger budget");
}

static void evaluate(void *context) {
  kg_tuner *t = context;
  wait w = {t, kg_tuner_ms_left(t)};
  if (t->reference_ms > w.left_ms)
    refuse_for_time(t->reference_ms);
  const void **arguments = KG_NEW(t->arena, const void *, t->argument_count);
  for (size_t i = 0; i < t->argument_count; i++) {
    const kgen_tensor *argument = &t->arguments[i];
    kg_must(kgen_buffer_wrap(t->device, argument->data, bytes_of(argument), add_buffer(t)));
    arguments[i] = download(t, t->result_count + i).data;
  }
  kgen_reference_options options = {sizeof options, t->c->options.strict, .estimate = 1,
                                    t->c->options.tf32};
  kg_must(kg_reference_evaluate(t->c->graph, t->dims, arguments, &options,
                                (kg_patience){check_patience, &w}, &t->reference));
  kg_verdict verdict = compare(t, &t->standard);
  if (verdict == KG_WRONG)
    kg_raise(KGEN_ERROR_INVALID, "even the default schedules disagree with the reference: %s",
             kgen_error_message());
  if (verdict == KG_UNCHECKED)
    kg_reraise(KGEN_ERROR_INVALID);
}

kg_verdict kg_judge(kg_tuner *t, const kg_trial *trial) {
  kg_map_value *trust = trust_in(t, trial);
  if (trust->number)
    return KG_RIGHT;
  if (!t->reference && !t->no_reference) {
    if (t->awaits_reference)
      return KG_PUT_OFF;
    const char *stage = t->status.stage;
    t->status.stage = "evaluating the reference";
    if (kg_try(evaluate, t) != KGEN_OK) {
      kgen_reference_release(t->reference);
      t->reference = NULL;
      t->no_reference = "there was no memory for the reference";
      t->no_reference = kg_format(t->arena, "%s", kgen_error_message());
    }
    t->status.stage = stage;
  }
  if (t->no_reference) {
    kg_fail(KGEN_ERROR_LIMIT, "%s", t->no_reference);
    return KG_UNCHECKED;
  }
  kg_verdict verdict = compare(t, trial);
  trust->number = verdict == KG_RIGHT;
  return verdict;
}

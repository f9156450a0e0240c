/* Launching a trial over views that are strided, reversed, unaligned or shared. */
#include "tests/random/trial.h"

#include <stdio.h>
#include <string.h>

/* The poison is a NaN in every float type, so that a stray read shows as well as a stray write. */
enum { GUARD_BYTES = 1024, POISON = 0xff };

/* A tensor's memory. Everything around and between its elements is poison. */
typedef struct home {
  kgen_tensor *tensor;
  int64_t strides[KGEN_MAX_RANK];
  size_t first, bytes;
  unsigned char *image; /* What the buffer held before the launch. */
  kgen_buffer *buffer;
  bool written;
} home;

typedef struct launch {
  trial *trial;
  const place *where;
  kg_arena arena;
  dice dice;
  kgen_program *program;
  home *homes; /* Arguments, then results. A result that lies over an argument leaves its own empty.
                */
  size_t count;
  verdict found;
} launch;

static void must(kgen_status status) {
  if (status != KGEN_OK)
    kg_reraise(status);
}

static void lay_out(launch *l, home *h) {
  const kgen_tensor *tensor = h->tensor;
  bool plain = !l->trial->layout_seed || one_in(&l->dice, 3);
  bool turned = !plain && one_in(&l->dice, 3), gaps = !plain && one_in(&l->dice, 2);
  int64_t span = gaps && one_in(&l->dice, 3) ? 2 : 1, first = plain ? 0 : roll(&l->dice, 4);
  int64_t before = first;
  for (int i = tensor->rank - 1; i >= 0; i--) {
    int axis = turned ? (i + 1) % tensor->rank : i;
    int64_t length = tensor->shape[axis] > 0 ? tensor->shape[axis] : 1;
    bool flipped = !plain && one_in(&l->dice, 6);
    h->strides[axis] = flipped ? -span : span;
    first += flipped ? (length - 1) * span : 0;
    span *= length + (gaps ? roll(&l->dice, 2) : 0);
  }
  size_t size = kgen_dtype_size(tensor->dtype);
  h->first = GUARD_BYTES + (size_t)first * size;
  h->bytes = GUARD_BYTES + (size_t)(before + span) * size + GUARD_BYTES;
  h->tensor->strides = plain ? NULL : h->strides;
}

/* Copies dense elements into an image, or out of it. */
static void move_elements(const home *h, unsigned char *image, unsigned char *dense, bool inward) {
  size_t size = kgen_dtype_size(h->tensor->dtype), count = tensor_bytes(h->tensor) / size;
  for (size_t i = 0; i < count; i++) {
    int64_t offset = 0, rest = (int64_t)i;
    for (int axis = h->tensor->rank - 1; axis >= 0; rest /= h->tensor->shape[axis--])
      offset += rest % h->tensor->shape[axis] * h->strides[axis];
    unsigned char *placed = image + h->first + offset * (int64_t)size;
    memcpy(inward ? placed : dense + i * size, inward ? dense + i * size : placed, size);
  }
}

/* `elements` is null for a result. */
static void move_in(launch *l, home *h, kgen_tensor *tensor, const void *elements) {
  h->tensor = tensor;
  lay_out(l, h);
  h->image = memset(kg_alloc(&l->arena, h->bytes, 1), POISON, h->bytes);
  if (elements)
    move_elements(h, h->image, kg_copy(&l->arena, elements, tensor_bytes(tensor), 1), true);
  must(kgen_buffer_allocate(l->where->device, NULL, h->bytes, &h->buffer));
  must(kgen_buffer_write(NULL, h->buffer, 0, h->image, h->bytes));
  tensor->data = (char *)kgen_buffer_address(h->buffer) + h->first;
}

/* Returns the elements, and raises if anything else changed. */
static const void *move_out(launch *l, const home *h) {
  unsigned char *now = kg_alloc(&l->arena, h->bytes, 1);
  unsigned char *dense = kg_alloc(&l->arena, tensor_bytes(h->tensor), 1);
  must(kgen_buffer_read(NULL, h->buffer, 0, now, h->bytes));
  move_elements(h, now, dense, false);
  if (h->written)
    move_elements(h, h->image, dense, true);
  size_t same = 0;
  while (same < h->bytes && now[same] == h->image[same])
    same++;
  if (same < h->bytes)
    kg_raise(KGEN_ERROR_INTERNAL, "the program %s, at byte %lld from its first element",
             h->written ? "wrote outside a result" : "changed an argument",
             (long long)same - (long long)h->first);
  return dense;
}

static void compare(launch *l, size_t result, const home *h) {
  kgen_agreement agreement = {.struct_size = sizeof agreement};
  must(kgen_reference_compare(l->trial->reference, result, move_out(l, h), tensor_bytes(h->tensor),
                              &agreement));
  l->found.elements += agreement.elements;
  l->found.unchecked += agreement.unchecked;
  if (agreement.mismatches > 0)
    kg_raise(KGEN_ERROR_INTERNAL, "result %zu differs in %lld of %lld elements, first %s", result,
             (long long)agreement.mismatches, (long long)agreement.elements,
             agreement.first_mismatch);
}

static void run(void *context) {
  launch *l = context;
  const generator *g = &l->trial->generator;
  size_t inputs = kgen_graph_argument_count(g->graph), outputs = kgen_graph_result_count(g->graph);
  kgen_tensor *tensors = KG_NEW(&l->arena, kgen_tensor, inputs + outputs);
  home **results = KG_NEW(&l->arena, home *, outputs);
  l->homes = KG_NEW(&l->arena, home, inputs + outputs);
  l->count = inputs + outputs;
  must(load_program(l->where, g->graph, l->trial->options, &l->program));
  must(kgen_program_shapes(l->program, g->dimensions, tensors, tensors + inputs, NULL));
  for (size_t i = 0; i < inputs; i++)
    move_in(l, &l->homes[i], &tensors[i], l->trial->arguments[i]);
  for (size_t i = 0; i < outputs; i++) {
    int alias = g->graph->main->results.items[i].alias;
    bool shares = alias && !(l->trial->layout_seed && one_in(&l->dice, 2));
    results[i] = &l->homes[shares ? (size_t)alias - 1 : inputs + i];
    if (shares)
      tensors[inputs + i] = tensors[alias - 1];
    else
      move_in(l, results[i], &tensors[inputs + i], NULL);
    results[i]->written = true;
  }
  kgen_launch_options options = {sizeof options, .dims = g->dimensions};
  must(kgen_launch(l->program, NULL, tensors, inputs, tensors + inputs, outputs, &options));
  for (size_t i = 0; i < inputs; i++)
    if (!l->homes[i].written)
      move_out(l, &l->homes[i]);
  for (size_t i = 0; i < outputs; i++)
    compare(l, i, results[i]);
}

verdict trial_run(trial *t, const place *where) {
  launch l = {t, where, .dice = {t->layout_seed}};
  if (kg_try(run, &l) != KGEN_OK)
    (void)snprintf(l.found.failure, sizeof l.found.failure, "%s", kgen_error_message());
  kgen_program_release(l.program);
  for (size_t i = 0; i < l.count; i++)
    kgen_buffer_release(l.homes[i].buffer);
  kg_arena_free(&l.arena);
  return l.found;
}

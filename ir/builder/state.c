/* A builder's life, its first error, its handles, and the graph's signature. */
#include "ir/builder/state.h"

#include "base/api.h"
#include "base/hash.h"
#include "base/memory.h"
#include "ir/infer.h"
#include "ir/kir/kir.h"

#include <stdio.h>
#include <string.h>

/* A handle is a stamp of 29 bits over a position. A size's is offset to lie below any real size. */
enum { POSITION_BITS = 32, STAMP_BITS = 29 };
#define LOWEST_PLAIN_SIZE (INT64_MIN / 2)

typedef struct attempt {
  kgen_builder *builder;
  kg_builder_step *step;
  const kg_request *request;
  int64_t answer;
} attempt;

static void take_step(void *context) {
  attempt *job = context;
  if (!job->builder->cursor.function)
    kg_raise(KGEN_ERROR_INVALID, "this builder is already finished");
  job->answer = job->step(job->builder, job->request);
}

static void keep_error(kgen_builder *builder, kgen_status status) {
  if (status == KGEN_OK || builder->status != KGEN_OK)
    return;
  builder->status = status;
  builder->failed_at = kgen_error_location().line ? kgen_error_location() : builder->cursor.at;
  (void)snprintf(builder->message, sizeof builder->message, "%s", kgen_error_message());
}

/* Returns what the step does, or 0 if it fails or an earlier one did. */
static int64_t run_step(kgen_builder *builder, kg_builder_step *step, kg_request request) {
  attempt job = {builder, step, &request, 0};
  if (builder && builder->status == KGEN_OK)
    keep_error(builder, kg_try(take_step, &job));
  return job.answer;
}

kgen_value kg_builder_make(kgen_builder *builder, kg_builder_step *step, kg_request request) {
  return (kgen_value){(uint64_t)run_step(builder, step, request)};
}

static int64_t handle(const kgen_builder *builder, int position) {
  return (int64_t)builder->stamp << POSITION_BITS | position;
}

static int position_of(const kgen_builder *builder, uint64_t id, int count, const char *what) {
  if (id >> POSITION_BITS != builder->stamp || (id & UINT32_MAX) >= (uint64_t)count)
    KG_REFUSE(&builder->cursor, "this %s did not come from this builder", what);
  return (int)(id & UINT32_MAX);
}

int64_t kg_builder_hold(kgen_builder *builder, kg_term term) {
  KG_PUSH(&builder->arena, builder->terms, (kg_held_term){builder->cursor.function, term});
  return handle(builder, builder->terms.count - 1);
}

kg_term kg_builder_term(kgen_builder *builder, kgen_value value) {
  kg_held_term held =
      builder->terms.items[position_of(builder, value.id, builder->terms.count, "value")];
  if (held.term.kind == KG_TERM_TENSOR)
    held.term.value = kg_make_visible(&builder->cursor, held.owner, held.term.value);
  return held.term;
}

kg_value kg_builder_tensor(kgen_builder *builder, kgen_value value) {
  return kg_term_value(&builder->cursor, kg_builder_term(builder, value));
}

/* Equal sizes get equal handles. */
static kgen_size hold_size(kgen_builder *builder, kg_expr size) {
  if (kg_is_const(size) && size->value >= LOWEST_PLAIN_SIZE)
    return size->value;
  kg_map_value *known = kg_map_slot(&builder->size_handles, &size->id, sizeof size->id);
  if (!known->number) {
    KG_PUSH(&builder->arena, builder->sizes, size);
    known->number = INT64_MIN + handle(builder, builder->sizes.count - 1);
  }
  return known->number;
}

kg_expr kg_builder_size(const kgen_builder *builder, kgen_size size) {
  if (size >= LOWEST_PLAIN_SIZE)
    return kg_const(builder->cursor.function->exprs, size);
  uint64_t id = (uint64_t)(size - INT64_MIN);
  return builder->sizes.items[position_of(builder, id, builder->sizes.count, "size")];
}

void kg_builder_check_array(const kgen_builder *builder, const void *items, int64_t count) {
  if (count < 0 || (count && !items))
    KG_REFUSE(&builder->cursor, "an array is null, or its length is negative");
}

kg_type kg_builder_shape(kgen_builder *builder, int rank, const kgen_size *shape) {
  kg_check_rank(rank, builder->cursor.at);
  kg_builder_check_array(builder, shape, rank);
  kg_expr *dims = KG_NEW(&builder->arena, kg_expr, rank);
  for (int i = 0; i < rank; i++)
    dims[i] = kg_builder_size(builder, shape[i]);
  return (kg_type){.rank = rank, .dims = dims};
}

kgen_dtype kg_builder_dtype(const kgen_builder *builder, kgen_dtype dtype) {
  if (!kgen_dtype_name(dtype))
    KG_REFUSE(&builder->cursor, "%d is not an element type", (int)dtype);
  return dtype;
}

static const char *own_name(const kgen_builder *builder, const char *name) {
  if (!name || !kg_kir_is_valid_name(kg_span_of(name)))
    KG_REFUSE(&builder->cursor,
              "a name must be UTF-8, not empty, and without control characters or backquotes");
  return kg_format(&builder->graph->arena, "%s", name);
}

/* Arguments and dimensions share one set of names, as they do in .kir. */
static const char *claim_name(kgen_builder *builder, const char *name) {
  name = own_name(builder, name);
  if (kg_map_slot(&builder->names, name, strlen(name))->number++)
    KG_REFUSE(&builder->cursor, "the name '%s' is used twice", name);
  return name;
}

static void check_in_entry(const kgen_builder *builder) {
  if (builder->cursor.function != builder->graph->main)
    KG_REFUSE(&builder->cursor,
              "a combiner, loop or branch cannot add arguments or results, or finish the graph");
}

static void create_graph(void *context) {
  kgen_builder *builder = context;
  kg_graph_create(&builder->graph);
  builder->cursor.function = builder->graph->main;
}

static int64_t name_graph(kgen_builder *builder, const kg_request *request) {
  builder->graph->name = own_name(builder, request->name);
  return 0;
}

kgen_builder *kgen_builder_create(const char *name) {
  kgen_builder *builder = kg_calloc(1, sizeof *builder);
  if (!builder)
    return NULL;
  uintptr_t address = (uintptr_t)builder;
  builder->stamp = (uint32_t)(kg_hash(&address, sizeof address) >> (64 - STAMP_BITS)) | 1;
  builder->names.arena = builder->size_handles.arena = &builder->arena;
  keep_error(builder, kg_try(create_graph, builder));
  if (name)
    run_step(builder, name_graph, (kg_request){.name = name});
  return builder;
}

void kgen_builder_release(kgen_builder *builder) {
  if (!builder)
    return;
  kgen_graph_release(builder->graph);
  kg_arena_free(&builder->arena);
  kg_free(builder);
}

kgen_status kgen_builder_status(const kgen_builder *builder) {
  if (!builder)
    return kg_fail(KGEN_ERROR_OUT_OF_MEMORY, "out of host memory for a builder");
  if (builder->status == KGEN_OK)
    return KGEN_OK;
  return kg_fail_at(builder->status, builder->failed_at, "%s", builder->message);
}

static int64_t finish(kgen_builder *builder, const kg_request *request) {
  (void)request;
  check_in_entry(builder);
  kg_graph_finish(builder->graph);
  return true;
}

kgen_status kgen_builder_finish(kgen_builder *builder, kgen_graph **graph) {
  KG_REQUIRE_OUTPUT(graph);
  if (run_step(builder, finish, (kg_request){0})) {
    *graph = builder->graph;
    builder->graph = NULL;
    builder->cursor.function = NULL;
  }
  return kgen_builder_status(builder);
}

void kgen_builder_locate(kgen_builder *builder, uint32_t line, uint32_t column) {
  if (builder)
    builder->cursor.at = (kgen_location){line, column};
}

static int64_t fail(kgen_builder *builder, const kg_request *request) {
  KG_REFUSE(&builder->cursor, "%s", request->name ? request->name : "the front end failed");
}

void kgen_builder_fail(kgen_builder *builder, const char *message) {
  run_step(builder, fail, (kg_request){.name = message});
}

static int64_t dimension(kgen_builder *builder, const kg_request *request) {
  kgen_dimension_info declared = {claim_name(builder, request->name), request->numbers[0],
                                  request->numbers[1], request->numbers[2]};
  return hold_size(builder, kg_add_dimension(builder->graph, declared, builder->cursor.at));
}

kgen_size kgen_dimension(kgen_builder *builder, const char *name, int64_t min, int64_t max,
                         int64_t multiple) {
  return run_step(builder, dimension, (kg_request){.name = name, .numbers = {min, max, multiple}});
}

static int64_t size_apply(kgen_builder *builder, const kg_request *request) {
  kg_type pair = kg_builder_shape(builder, 2, request->numbers);
  kg_expr result =
      kg_apply_to_sizes(&builder->cursor, (kgen_op)request->code, pair.dims[0], pair.dims[1]);
  if (!result)
    KG_REFUSE(&builder->cursor, "sizes have only ADD, SUB, MUL, FLOOR_DIV, FLOOR_MOD, MIN and MAX");
  return hold_size(builder, result);
}

kgen_size kgen_size_apply(kgen_builder *builder, kgen_op op, kgen_size a, kgen_size b) {
  return run_step(builder, size_apply, (kg_request){.code = (int)op, .numbers = {a, b}});
}

/* Asking adds nothing to the graph, and a combiner may ask about any value. */
static kg_type type_of(const kgen_builder *builder, kgen_value x) {
  const kg_held_term *held =
      &builder->terms.items[position_of(builder, x.id, builder->terms.count, "value")];
  if (held->term.kind == KG_TERM_TENSOR)
    return kg_node_of(held->owner, held->term.value)->type;
  return (kg_type){.dtype = kg_common_dtype(&builder->cursor, &held->term, 1)};
}

static int64_t value_dtype(kgen_builder *builder, const kg_request *request) {
  return type_of(builder, request->x).dtype;
}

kgen_dtype kgen_value_dtype(kgen_builder *builder, kgen_value x) {
  return (kgen_dtype)run_step(builder, value_dtype, (kg_request){.x = x});
}

static int64_t value_rank(kgen_builder *builder, const kg_request *request) {
  return type_of(builder, request->x).rank;
}

int kgen_value_rank(kgen_builder *builder, kgen_value x) {
  return (int)run_step(builder, value_rank, (kg_request){.x = x});
}

static int64_t value_length(kgen_builder *builder, const kg_request *request) {
  kg_type type = type_of(builder, request->x);
  if (!type.rank)
    KG_REFUSE(&builder->cursor, "a scalar has no axes");
  return hold_size(builder, type.dims[kg_resolve_axis(&builder->cursor, request->axis, type.rank)]);
}

kgen_size kgen_value_length(kgen_builder *builder, kgen_value x, int axis) {
  return run_step(builder, value_length, (kg_request){.x = x, .axis = axis});
}

static int64_t argument(kgen_builder *builder, const kg_request *request) {
  check_in_entry(builder);
  kg_function *entry = builder->cursor.function;
  int position = entry->parameters.count;
  const char *name = claim_name(
      builder, request->name ? request->name : kg_format(&builder->arena, "arg%d", position));
  kg_type type = kg_builder_shape(builder, request->count, request->shape);
  type.dtype = request->dtype;
  kg_value value = kg_make_parameter(&builder->cursor, type);
  entry->parameters.items[position].name = name;
  return kg_builder_hold(builder, kg_tensor_term(value));
}

kgen_value kgen_argument(kgen_builder *builder, const char *name, kgen_dtype dtype, int rank,
                         const kgen_size *shape) {
  return kg_builder_make(builder, argument,
                         (kg_request){.name = name, .dtype = dtype, .count = rank, .shape = shape});
}

static int64_t result(kgen_builder *builder, const kg_request *request) {
  check_in_entry(builder);
  const char *name = request->name ? own_name(builder, request->name) : NULL;
  kg_make_result(&builder->cursor, name, kg_builder_tensor(builder, request->x));
  return 0;
}

void kgen_result(kgen_builder *builder, const char *name, kgen_value x) {
  run_step(builder, result, (kg_request){.name = name, .x = x});
}

static int64_t result_in_place(kgen_builder *builder, const kg_request *request) {
  result(builder, request);
  kg_function *entry = builder->cursor.function;
  kg_value argument = kg_builder_tensor(builder, request->y);
  if (kg_node_of(entry, argument)->op != KG_OP_PARAMETER)
    KG_REFUSE(&builder->cursor, "a result can replace only an argument");
  entry->results.items[entry->results.count - 1].alias =
      kg_node_of(entry, argument)->attributes.index + 1;
  return 0;
}

void kgen_result_in_place(kgen_builder *builder, const char *name, kgen_value x,
                          kgen_value argument) {
  run_step(builder, result_in_place, (kg_request){.name = name, .x = x, .y = argument});
}

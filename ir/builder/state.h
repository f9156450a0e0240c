/* A builder's state, and the one way in which its public functions reach code that raises. */
#ifndef KG_IR_BUILDER_STATE_H
#define KG_IR_BUILDER_STATE_H

#include "ir/term.h"

typedef struct kg_held_term {
  const kg_function *owner;
  kg_term term;
} kg_held_term;

struct kgen_builder {
  kg_arena arena;
  kgen_graph *graph; /* Null once it is handed over. */
  kg_cursor cursor;
  uint32_t stamp; /* Marks this builder's handles, so that another's are noticed. */
  int depth;
  KG_ARRAY(kg_held_term) terms;
  KG_ARRAY(kg_expr) sizes;
  kg_map size_handles, names;
  kgen_status status;
  kgen_location failed_at;
  char message[1024];
};

/* The arguments of whichever public function is running. */
typedef struct kg_request {
  const char *name;
  kgen_value x, y, z;
  const kgen_value *values;
  int count, axis, code;
  kgen_dtype dtype;
  const kgen_size *shape;
  kgen_axes axes;
  const void *extra;
  int64_t numbers[3];
} kg_request;

typedef int64_t kg_builder_step(kgen_builder *builder, const kg_request *request);

/* For a step that returns kg_builder_hold's answer. */
kgen_value kg_builder_make(kgen_builder *builder, kg_builder_step *step, kg_request request);

/* The id of a new handle. */
int64_t kg_builder_hold(kgen_builder *builder, kg_term term);

int64_t kg_builder_give(kgen_builder *builder, kg_value value);

/* For a step that gives the request's `count` results, and returns kg_builder_give_all's answer. */
void kg_builder_make_all(kgen_builder *builder, kg_builder_step *step, kg_request request,
                         kgen_value *results);
int64_t kg_builder_give_all(kgen_builder *builder, kg_value first, int count);

/* These raise if a handle is not this builder's, or an array is null. */
kg_term kg_builder_term(kgen_builder *builder, kgen_value value);
kg_value kg_builder_tensor(kgen_builder *builder, kgen_value value);
kg_expr kg_builder_size(const kgen_builder *builder, kgen_size size);
kg_type kg_builder_shape(kgen_builder *builder, int rank, const kgen_size *shape);
kgen_dtype kg_builder_dtype(const kgen_builder *builder, kgen_dtype dtype);
void kg_builder_check_array(const kgen_builder *builder, const void *items, int64_t count);
/* A literal takes that element type, or that of `like`. */
kg_value kg_builder_tensor_as(kgen_builder *builder, kgen_value x, kgen_dtype dtype);
kg_value kg_builder_tensor_like(kgen_builder *builder, kgen_value value, kg_value like);
/* With room after them for as many again, and one more. */
kg_value *kg_builder_tensors(kgen_builder *builder, const kgen_value *values, int count);

int kg_builder_rank(const kgen_builder *builder, kg_value x);
/* Negative axes count from the end, except in the plain ones of StableHLO's dimension numbers. */
int kg_builder_axis(const kgen_builder *builder, int axis, kg_value x);
kg_axes kg_builder_axes(kgen_builder *builder, kgen_axes given, int rank);
kg_axes kg_builder_plain_axes(const kgen_builder *builder, kgen_axes given);

void kg_builder_options(const void *given, void *options, size_t size);
void kg_builder_slides(kgen_builder *builder, const kgen_window *given, int count,
                       kg_slide *slides);

#endif

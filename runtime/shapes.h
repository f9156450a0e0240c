/* A bundle's sizes for given dimensions, and its dimensions for given shapes. */
#ifndef KG_RUNTIME_SHAPES_H
#define KG_RUNTIME_SHAPES_H

#include "kgen/program.h"
#include "runtime/bundle.h"

#include <stdbool.h>

/* The value of a size that overflowed, or that depends on an unknown dimension. */
#define KG_NO_SIZE INT64_MIN

/* These pass KG_NO_SIZE on, and give it for an overflow. */
int64_t kg_size_add(int64_t a, int64_t b);
int64_t kg_size_multiply(int64_t a, int64_t b);

/* A launch's tensors. One position runs through the arguments and then the results. */
typedef struct kg_operands {
  const kgen_tensor *arguments, *results;
  int argument_count, count;
} kg_operands;

static inline const kgen_tensor *kg_operand(const kg_operands *operands, int position) {
  return position < operands->argument_count
             ? &operands->arguments[position]
             : &operands->results[position - operands->argument_count];
}

/* `kind` is "argument" or "result". */
kgen_status kg_check_count(const char *kind, const kgen_tensor *tensors, size_t count, int wanted);

const kg_bundle_tensor *kg_declared_tensor(const kg_bundle *bundle, int position);

/* Puts "argument 'x' " or "result 'y' " before the message. */
kgen_status kg_fail_operand(const kg_bundle *bundle, int position, const char *format, ...)
    KG_PRINTF(3, 4);

/* Gives every size a value. A dimension may be KGEN_UNKNOWN, and all are when `dims` is null. */
void kg_sizes_evaluate(const kg_bundle *bundle, const int64_t *dims, int64_t *sizes);

/* Checks the dimensions' bounds and the requirements, and that every size is left with a value and
 * every tensor with a size in bytes. */
kgen_status kg_sizes_check(const kg_bundle *bundle, const int64_t *dims, const int64_t *sizes);

/* What one run of a step reads, writes or computes. */
int64_t kg_step_figure(const kg_launch *step, kg_figure figure, const int64_t *sizes);

int64_t kg_tensor_bytes(const kg_bundle_tensor *tensor, const int64_t *sizes);

/* Sets the type, rank and shape. */
void kg_set_shape(kgen_tensor *tensor, const kg_bundle_tensor *declared, const int64_t *sizes);

/* Checks types and ranks, and fills in the unknown dimensions. Where that takes solving, `sizes` is
 * the room for it and `*sizes_valid` is cleared. */
kgen_status kg_dims_infer(const kg_bundle *bundle, const kg_operands *operands, int64_t *dims,
                          int64_t *sizes, bool *sizes_valid);

kgen_status kg_shapes_match(const kg_bundle *bundle, const kg_operands *operands,
                            const int64_t *sizes);

#endif

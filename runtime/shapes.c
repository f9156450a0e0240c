/* Evaluating size expressions without overflow, and solving them for dimensions. */
#include "runtime/shapes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

int64_t kg_size_add(int64_t a, int64_t b) {
  if (a == KG_NO_SIZE || b == KG_NO_SIZE || (b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b))
    return KG_NO_SIZE;
  return a + b;
}

int64_t kg_size_multiply(int64_t a, int64_t b) {
  if (a == KG_NO_SIZE || b == KG_NO_SIZE)
    return KG_NO_SIZE;
  bool small = (llabs(a) | llabs(b)) <= INT32_MAX;
  return small || b == 0 || llabs(a) <= INT64_MAX / llabs(b) ? a * b : KG_NO_SIZE;
}

static int64_t apply(kg_size_op op, int64_t a, int64_t b) {
  if (a == KG_NO_SIZE || b == KG_NO_SIZE)
    return KG_NO_SIZE;
  int64_t divisor = b < 1 ? 1 : b;
  switch (op) {
  case KG_SIZE_ADD: return kg_size_add(a, b);
  case KG_SIZE_MUL: return kg_size_multiply(a, b);
  case KG_SIZE_DIV: return a / divisor - (a % divisor < 0);
  case KG_SIZE_MOD: return a % divisor + (a % divisor < 0 ? divisor : 0);
  case KG_SIZE_MIN: return a < b ? a : b;
  default: return a > b ? a : b;
  }
}

void kg_sizes_evaluate(const kg_bundle *bundle, const int64_t *dims, int64_t *sizes) {
  for (int i = 0; i < bundle->sizes.count; i++) {
    const kg_size_step *step = &bundle->sizes.items[i];
    if (step->op == KG_SIZE_CONST)
      sizes[i] = step->a;
    else if (step->op == KG_SIZE_DIM)
      sizes[i] = dims && dims[step->a] != KGEN_UNKNOWN ? dims[step->a] : KG_NO_SIZE;
    else
      sizes[i] = apply(step->op, sizes[step->a], sizes[step->b]);
  }
}

kgen_status kg_check_count(const char *kind, const kgen_tensor *tensors, size_t count, int wanted) {
  if (count != (size_t)wanted)
    return kg_fail(KGEN_ERROR_INVALID, "the program has %d %s%s, but was given %zu", wanted, kind,
                   wanted == 1 ? "" : "s", count);
  if (count && !tensors)
    return kg_fail(KGEN_ERROR_INVALID, "the list of %ss is null", kind);
  return KGEN_OK;
}

const kg_bundle_tensor *kg_declared_tensor(const kg_bundle *bundle, int position) {
  return position < bundle->arguments.count
             ? &bundle->arguments.items[position]
             : &bundle->results.items[position - bundle->arguments.count];
}

kgen_status kg_fail_operand(const kg_bundle *bundle, int position, const char *format, ...) {
  char cause[1024];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  return kg_fail(KGEN_ERROR_INVALID, "%s '%s' %s",
                 position < bundle->arguments.count ? "argument" : "result",
                 kg_declared_tensor(bundle, position)->name, cause);
}

int64_t kg_step_figure(const kg_launch *step, kg_figure figure, const int64_t *sizes) {
  double sum = 0;
  for (int i = 0; i < step->shares.count; i++) {
    const kg_share *share = &step->shares.items[i];
    if (share->figure == figure && sizes[share->size] > 0)
      sum += share->factor * (double)sizes[share->size];
  }
  return sum < 9e18 ? (int64_t)(sum + 0.5) : INT64_MAX;
}

int64_t kg_tensor_bytes(const kg_bundle_tensor *tensor, const int64_t *sizes) {
  int64_t bytes = (int64_t)kgen_dtype_size(tensor->dtype);
  for (int axis = 0; axis < tensor->rank; axis++) {
    if (sizes[tensor->dims[axis]] == 0)
      return 0;
    bytes = kg_size_multiply(bytes, sizes[tensor->dims[axis]]);
  }
  return bytes;
}

void kg_set_shape(kgen_tensor *tensor, const kg_bundle_tensor *declared, const int64_t *sizes) {
  tensor->dtype = declared->dtype;
  tensor->rank = declared->rank;
  for (int axis = 0; axis < declared->rank; axis++)
    tensor->shape[axis] = sizes[declared->dims[axis]];
}

static kgen_status check_dim(const kg_bundle_dim *dim, int64_t value) {
  if (value == KGEN_UNKNOWN)
    return kg_fail(KGEN_ERROR_INVALID, "dimension '%s' has no value", dim->name);
  if (value < dim->low || value > dim->high)
    return kg_fail(KGEN_ERROR_INVALID, "dimension '%s' is %" PRId64 ", but must be at %s %" PRId64,
                   dim->name, value, value < dim->low ? "least" : "most",
                   value < dim->low ? dim->low : dim->high);
  if (value % dim->multiple)
    return kg_fail(KGEN_ERROR_INVALID,
                   "dimension '%s' is %" PRId64 ", but must be a multiple of %" PRId64, dim->name,
                   value, dim->multiple);
  return KGEN_OK;
}

static kgen_status check_tensor(const kg_bundle *bundle, int position, const int64_t *sizes) {
  const kg_bundle_tensor *tensor = kg_declared_tensor(bundle, position);
  for (int axis = 0; axis < tensor->rank; axis++)
    if (sizes[tensor->dims[axis]] < 0)
      return kg_fail_operand(bundle, position, "would have size %" PRId64 " on axis %d",
                             sizes[tensor->dims[axis]], axis);
  if (kg_tensor_bytes(tensor, sizes) == KG_NO_SIZE)
    return kg_fail(KGEN_ERROR_LIMIT, "the size of '%s' in bytes overflows 64 bits", tensor->name);
  return KGEN_OK;
}

kgen_status kg_sizes_check(const kg_bundle *bundle, const int64_t *dims, const int64_t *sizes) {
  for (int i = 0; i < bundle->dims.count; i++)
    KG_RETURN_IF_FAILED(check_dim(&bundle->dims.items[i], dims[i]));
  for (int i = 0; i < bundle->sizes.count; i++)
    if (sizes[i] == KG_NO_SIZE)
      return kg_fail(KGEN_ERROR_LIMIT, "the dimensions are too large: a size overflows 64 bits");
  for (int i = 0; i < bundle->requirements.count; i++)
    if (sizes[bundle->requirements.items[i].size] < 0)
      return kg_fail(KGEN_ERROR_INVALID, "%s", bundle->requirements.items[i].message);
  for (int i = 0; i < bundle->arguments.count + bundle->results.count; i++)
    KG_RETURN_IF_FAILED(check_tensor(bundle, i, sizes));
  return KGEN_OK;
}

static kgen_status check_type(const kg_bundle *bundle, int position, const kgen_tensor *given) {
  const kg_bundle_tensor *declared = kg_declared_tensor(bundle, position);
  if (given->dtype != declared->dtype) {
    const char *name = kgen_dtype_name(given->dtype);
    return kg_fail_operand(bundle, position, "has element type %s, but must have %s",
                           name ? name : "(unknown)", kgen_dtype_name(declared->dtype));
  }
  if (given->rank != declared->rank)
    return kg_fail_operand(bundle, position, "has rank %d, but must have %d", given->rank,
                           declared->rank);
  for (int axis = 0; axis < given->rank; axis++)
    if (given->shape[axis] < 0)
      return kg_fail_operand(bundle, position, "has a negative size on axis %d", axis);
  return KGEN_OK;
}

/* Undoes the sums and products with known operands that lie between a size and one unknown
 * dimension. A value that does not divide gives a dimension whose shapes then fail to match. */
static bool solve(const kg_bundle *bundle, const int64_t *sizes, kg_size size, int64_t value,
                  int64_t *dims) {
  const kg_size_step *step = &bundle->sizes.items[size];
  while (value != KG_NO_SIZE && (step->op == KG_SIZE_ADD || step->op == KG_SIZE_MUL)) {
    bool first_known = sizes[step->a] != KG_NO_SIZE;
    int64_t known = sizes[first_known ? step->a : step->b];
    if (step->op == KG_SIZE_ADD && step->a == step->b)
      value /= 2;
    else if (known == KG_NO_SIZE || (step->op == KG_SIZE_MUL && known == 0))
      return false;
    else
      value = step->op == KG_SIZE_ADD ? kg_size_add(value, -known) : value / known;
    step = &bundle->sizes.items[first_known ? step->b : step->a];
  }
  if (value == KG_NO_SIZE || step->op != KG_SIZE_DIM || dims[step->a] != KGEN_UNKNOWN)
    return false;
  dims[step->a] = value < 0 ? 0 : value;
  return true;
}

/* With null `sizes`, it reads only the axes that are a bare dimension. */
static bool read_shapes(const kg_bundle *bundle, const kg_operands *operands, const int64_t *sizes,
                        int64_t *dims) {
  bool learned = false;
  for (int i = 0; i < operands->count; i++) {
    const kg_bundle_tensor *declared = kg_declared_tensor(bundle, i);
    for (int axis = 0; axis < declared->rank; axis++) {
      kg_size size = declared->dims[axis];
      if (sizes ? sizes[size] == KG_NO_SIZE : bundle->sizes.items[size].op == KG_SIZE_DIM)
        learned |= solve(bundle, sizes, size, kg_operand(operands, i)->shape[axis], dims);
    }
  }
  return learned;
}

/* A dimension with only one possible value takes it. */
static const kg_bundle_dim *first_unknown(const kg_bundle *bundle, int64_t *dims) {
  for (int i = 0; i < bundle->dims.count; i++) {
    const kg_bundle_dim *dim = &bundle->dims.items[i];
    if (dims[i] == KGEN_UNKNOWN && dim->low != dim->high)
      return dim;
    if (dims[i] == KGEN_UNKNOWN)
      dims[i] = dim->low;
  }
  return NULL;
}

kgen_status kg_dims_infer(const kg_bundle *bundle, const kg_operands *operands, int64_t *dims,
                          int64_t *sizes, bool *sizes_valid) {
  for (int i = 0; i < operands->count; i++)
    KG_RETURN_IF_FAILED(check_type(bundle, i, kg_operand(operands, i)));
  if (bundle->dims.count)
    read_shapes(bundle, operands, NULL, dims);
  for (const kg_bundle_dim *dim = NULL; (dim = first_unknown(bundle, dims)) != NULL;) {
    *sizes_valid = false;
    kg_sizes_evaluate(bundle, dims, sizes);
    if (!read_shapes(bundle, operands, sizes, dims))
      return kg_fail(KGEN_ERROR_INVALID,
                     "dimension '%s' does not follow from the shapes, so it must be given",
                     dim->name);
  }
  return KGEN_OK;
}

typedef struct shape_text {
  char text[KGEN_MAX_RANK * 22];
} shape_text;

static shape_text format_shape(const int64_t *shape, int rank) {
  shape_text out = {{0}};
  for (int axis = 0, length = 0; axis < rank; axis++)
    length += snprintf(out.text + length, sizeof out.text - (size_t)length, "%s%" PRId64,
                       axis ? ", " : "", shape[axis]);
  return out;
}

static kgen_status fail_shape(const kg_bundle *bundle, int position, const kgen_tensor *given,
                              const int64_t *sizes) {
  int64_t wanted[KGEN_MAX_RANK];
  for (int axis = 0; axis < given->rank; axis++)
    wanted[axis] = sizes[kg_declared_tensor(bundle, position)->dims[axis]];
  shape_text has = format_shape(given->shape, given->rank);
  shape_text needs = format_shape(wanted, given->rank);
  return kg_fail_operand(bundle, position, "has shape [%s], but must have [%s]", has.text,
                         needs.text);
}

kgen_status kg_shapes_match(const kg_bundle *bundle, const kg_operands *operands,
                            const int64_t *sizes) {
  for (int i = 0; i < operands->count; i++) {
    const kg_bundle_tensor *declared = kg_declared_tensor(bundle, i);
    const kgen_tensor *given = kg_operand(operands, i);
    for (int axis = 0; axis < declared->rank; axis++)
      if (given->shape[axis] != sizes[declared->dims[axis]])
        return fail_shape(bundle, i, given, sizes);
  }
  return KGEN_OK;
}

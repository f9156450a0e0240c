/* A session's dimensions and arguments, from the command line, from files or at random. */
#include "cli/session.h"
#include "cli/tensor_file.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_DIMENSION = 128, LEAST_DEFAULT_DIMENSION = 4 };
static const double least_deviation = 0x1p-5;

outcome session_bind_dimension(session *s, const char *name, int64_t value) {
  kg_suggestion nearest = {.name = name};
  for (size_t i = 0; i < s->signature->dim_count; i++) {
    if (strcmp(name, s->signature->dims[i].name) == 0) {
      s->dims[i] = value;
      return SUCCEEDED;
    }
    kg_consider(&nearest, s->signature->dims[i].name);
  }
  /* Among several files, a dimension may be meant for another. */
  if (s->given->files.count > 1)
    return SUCCEEDED;
  if (s->signature->dim_count == 1)
    nearest.best = s->signature->dims[0].name;
  print_error(s->file->name, "the program has no dimension '%s'%s", name,
              s->signature->dim_count == 0 ? ": all its sizes are fixed" : "");
  print_suggestion(&nearest);
  return BAD_INPUT;
}

static outcome bind_dimensions(session *s) {
  for (size_t i = 0; i < s->signature->dim_count; i++)
    s->dims[i] = KGEN_UNKNOWN;
  const words *bindings = &s->given->flags[FLAG_DIM];
  for (size_t i = 0; i < bindings->count; i++) {
    const char *binding = bindings->items[i];
    size_t length = strcspn(binding, "=");
    char *name = format_text("%.*s", (int)length, binding);
    outcome result = session_bind_dimension(s, name, strtoll(binding + length + 1, NULL, 10));
    free(name);
    TRY(result);
  }
  return SUCCEEDED;
}

static int64_t nearest_value(const kgen_signature_dim *dim, int64_t value) {
  int64_t multiple = dim->multiple > 1 ? dim->multiple : 1;
  value = value < dim->min ? dim->min : value;
  value = value > dim->max ? dim->max : value;
  int64_t below = value - value % multiple;
  bool too_small = below < dim->min || below == 0;
  return below != value && too_small && below <= dim->max - multiple ? below + multiple : below;
}

/* Integers beside floats usually index them, so they stay below the shortest axis that they could
 * index. It is 0 where there is none. */
static int64_t index_limit(const session *s) {
  int64_t limit = 0;
  for (size_t i = 0; i < s->signature->argument_count; i++)
    for (int axis = 0; is_float_dtype(s->tensors[i].dtype) && axis < s->tensors[i].rank; axis++) {
      int64_t size = s->tensors[i].shape[axis];
      if (size > 1 && (limit == 0 || size < limit))
        limit = size;
    }
  return limit;
}

/* Sizes that the program refuses are passed over, unless it refuses all that are tried. */
static void invent_dimensions(session *s) {
  size_t count = s->signature->dim_count, workspace = SIZE_MAX;
  int64_t *given = allocate(2 * count, sizeof *given), *tried = given + count;
  memcpy(given, s->dims, count * sizeof *given);
  for (int64_t value = DEFAULT_DIMENSION; value >= LEAST_DEFAULT_DIMENSION; value /= 2) {
    for (size_t i = 0; i < count; i++)
      tried[i] = given[i] == KGEN_UNKNOWN ? nearest_value(&s->signature->dims[i], value) : given[i];
    bool allowed = kgen_program_shapes(s->program, tried, NULL, NULL, &workspace) == KGEN_OK;
    if (allowed || value == DEFAULT_DIMENSION)
      memcpy(s->dims, tried, count * sizeof *tried);
    if (allowed && (!s->modest_workspace || workspace <= s->modest_workspace))
      break;
  }
  free(given);
}

/* Near 1 / sqrt(fan-in), where the last axis is the output's. */
static double weight_deviation(const kgen_tensor *tensor) {
  double fan_in = 1, deviation = 1;
  for (int axis = 0; axis < tensor->rank - 1; axis++)
    fan_in *= (double)tensor->shape[axis];
  while (fan_in * deviation * deviation >= 2 && deviation > least_deviation)
    deviation /= 2;
  return deviation;
}

outcome session_invent_arguments(session *s, bool like_weights) {
  int64_t limit = index_limit(s);
  for (size_t i = 0; i < s->signature->argument_count; i++) {
    kgen_dtype dtype = s->tensors[i].dtype;
    void *elements = NULL;
    TRY(session_host_memory(s, i, &elements));
    fill_randomly(dtype, elements, s->memory[i].bytes / kgen_dtype_size(dtype),
                  flag_number(s->given, FLAG_SEED, 0), i, limit,
                  like_weights ? weight_deviation(&s->tensors[i]) : 1);
    TRY(session_upload(s, i));
  }
  return SUCCEEDED;
}

static outcome bind_argument(session *s, size_t index, const char *path,
                             const stored_tensor *stored) {
  const kgen_signature_tensor *wanted = &s->signature->arguments[index];
  const kgen_tensor *got = &stored->type;
  bool fits = !stored->other_type && got->dtype == wanted->dtype && got->rank == wanted->rank;
  for (int axis = 0; fits && axis < got->rank; axis++)
    fits = wanted->shape[axis] == KGEN_UNKNOWN || wanted->shape[axis] == got->shape[axis];
  if (!fits)
    return BAD_INPUT_AT(path, "argument '%s' must be %s, but the file holds %s", wanted->name,
                        type_text(wanted->dtype, wanted->rank, wanted->shape).text,
                        stored->other_type ? stored->other_type
                                           : type_text(got->dtype, got->rank, got->shape).text);
  s->tensors[index] = *got;
  return SUCCEEDED;
}

static outcome bind_by_name(session *s, const tensor_file *file, size_t index) {
  const char *name = s->signature->arguments[index].name;
  for (size_t k = 0; k < file->count; k++)
    if (strcmp(name, file->tensors[k].name) == 0)
      return bind_argument(s, index, file->path, &file->tensors[k]);
  print_error(file->path, "it has no tensor for argument '%s'", name);
  for (size_t k = 0; k < file->count && k < 8; k++)
    (void)fprintf(stderr, "%s'%s'", k == 0 ? "It holds " : ", ", file->tensors[k].name);
  if (file->count > 0)
    (void)fputs(file->count > 8 ? " and more.\n" : ".\n", stderr);
  return BAD_INPUT;
}

static outcome bind_files(session *s, const tensor_file *files, size_t count) {
  size_t arguments = s->signature->argument_count;
  for (size_t i = 0; i < count; i++)
    if (files[i].is_named && count > 1)
      return BAD_INPUT_AT(files[i].path, "a .safetensors file must be the only input");
  if (!files->is_named && count < arguments)
    return BAD_INPUT_AT(s->file->name,
                        "the program takes %zu arguments, but --inputs gives %zu: '%s' is missing",
                        arguments, count, s->signature->arguments[count].name);
  if (!files->is_named && count > arguments)
    return BAD_INPUT_AT(s->file->name, "the program takes %zu argument%s, but --inputs gives %zu",
                        arguments, arguments == 1 ? "" : "s", count);
  for (size_t i = 0; i < arguments; i++)
    TRY(files->is_named ? bind_by_name(s, files, i)
                        : bind_argument(s, i, files[i].path, files[i].tensors));
  return report(s->file->name, kgen_program_infer_dims(s->program, s->tensors, arguments, s->dims));
}

static outcome read_argument(session *s, size_t index, tensor_file *file,
                             const stored_tensor *stored) {
  void *elements = NULL;
  TRY(session_host_memory(s, index, &elements));
  TRY(tensor_file_read(file, stored, elements));
  return session_upload(s, index);
}

static outcome read_named_arguments(session *s, tensor_file *file) {
  size_t arguments = s->signature->argument_count;
  bool *done = allocate(arguments, sizeof *done);
  outcome result = SUCCEEDED;
  for (size_t k = 0; k < file->count; k++)
    for (size_t i = 0; i < arguments && result == SUCCEEDED; i++) {
      const char *name = file->tensors[k].name;
      if (strcmp(name, s->signature->arguments[i].name) != 0)
        continue;
      result = done[i] ? BAD_INPUT_AT(file->path, "it holds '%s' twice", name)
                       : read_argument(s, i, file, &file->tensors[k]);
      done[i] = true;
    }
  free(done);
  return result;
}

static outcome read_arguments(session *s, const words *paths, tensor_file *files) {
  for (size_t i = 0; i < paths->count; i++)
    TRY(tensor_file_open(&files[i], paths->items[i]));
  TRY(bind_files(s, files, paths->count));
  TRY(session_allocate(s));
  if (files->is_named)
    return read_named_arguments(s, files);
  for (size_t i = 0; i < paths->count; i++)
    TRY(read_argument(s, i, &files[i], files[i].tensors));
  return SUCCEEDED;
}

outcome session_take_inputs(session *s) {
  TRY(bind_dimensions(s));
  const words *paths = &s->given->flags[FLAG_INPUTS];
  if (paths->count == 0) {
    invent_dimensions(s);
    TRY(session_allocate(s));
    return session_invent_arguments(s, false);
  }
  tensor_file *files = allocate(paths->count, sizeof *files);
  outcome result = read_arguments(s, paths, files);
  for (size_t i = 0; i < paths->count; i++)
    tensor_file_close(&files[i]);
  free(files);
  return result;
}

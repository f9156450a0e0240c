/* kgen bench: each file in turn, at each size of a sweep. */
#include "cli/bench.h"

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/platform.h"
#include "cli/session.h"
#include "cli/text.h"

#include <stdlib.h>
#include <string.h>

typedef struct batch {
  const options *given;
  kgen_device *device;
  sweep sizes;
  bool has_swept;
  cJSON *baseline;
  roofline roof;
  measurement *done; /* With room for every file at every size. */
  size_t count;
} batch;

static bool prints_text(const options *given) {
  return !has_flag(given, FLAG_JSON) && !has_flag(given, FLAG_CSV);
}

/* A result that aliases an argument is given that argument's memory, as its callers would do. */
static void donate_arguments(session *s) {
  size_t first = s->signature->argument_count;
  for (size_t i = 0; i < s->signature->result_count; i++) {
    int argument = s->signature->aliases[i];
    if (argument >= 0 && s->memory[argument].bytes == s->memory[first + i].bytes)
      s->tensors[first + i].data = s->tensors[argument].data;
  }
}

static outcome measure(const batch *b, session *s, measurement *m) {
  TRY(session_take_inputs(s));
  donate_arguments(s);
  for (size_t i = 0; i < s->signature->dim_count; i++) {
    char *name = valid_text(s->signature->dims[i].name);
    json_add_integer(m->dims, name, s->dims[i]);
    free(name);
  }
  kgen_timing_options wanted = {.struct_size = sizeof wanted,
                                .dims = s->dims,
                                .timed_ms = (double)flag_number(b->given, FLAG_TIME, 0),
                                .runs = flag_number(b->given, FLAG_RUNS, 0),
                                .rotation_bytes = rotation_bytes_of(b->given, b->device),
                                .visit_step = add_step,
                                .context = m};
  size_t arguments = s->signature->argument_count;
  return report(m->file, kgen_time(s->program, s->tensors, arguments, s->tensors + arguments,
                                   s->signature->result_count, &wanted, &m->timing));
}

static void release_measurement(measurement *m) {
  for (size_t i = 0; i < m->kernel_count; i++)
    free(m->kernels[i].name);
  free(m->kernels);
  cJSON_Delete(m->dims);
}

static void publish(batch *b, measurement *m) {
  if (!has_flag(b->given, FLAG_NO_ROOFLINE))
    complete_roofline(&b->roof, b->device, m, has_flag(b->given, FLAG_REMEASURE));
  apply_roofline(&b->roof, m);
  if (b->baseline)
    baseline_compare(b->baseline, b->given->files.count == 1, m);
  if (has_flag(b->given, FLAG_JSON))
    print_measurement_json(m, &b->roof);
  else if (has_flag(b->given, FLAG_CSV))
    print_measurement_csv(m);
  else
    print_measurement(m);
  (void)fflush(stdout);
}

static outcome bench_once(batch *b, session *s, double compile_ms) {
  size_t kernels = s->signature->kernel_count;
  measurement m = {s->file->name,
                   kgen_device_get_info(b->device)->name,
                   cJSON_CreateObject(),
                   {.struct_size = sizeof m.timing},
                   compile_ms,
                   kgen_program_was_cached(s->program),
                   kgen_program_is_tuned(s->program),
                   kernels,
                   .kernels = allocate(kernels + 1, sizeof(effort))}; /* And one for copies. */
  outcome result = measure(b, s, &m);
  session_release_tensors(s); /* Before the roofline's probes take their own. */
  if (result != SUCCEEDED) {
    release_measurement(&m);
    return result;
  }
  publish(b, &m);
  b->done[b->count++] = m;
  return SUCCEEDED;
}

/* Among several files, a dimension may be meant for another. */
static bool is_swept(const batch *b, const kgen_signature *signature) {
  bool swept = b->given->files.count == 1;
  for (size_t i = 0; i < signature->dim_count && b->sizes.name; i++)
    swept |= strcmp(signature->dims[i].name, b->sizes.name) == 0;
  return swept && b->sizes.name;
}

static outcome bench_file(batch *b, session *s) {
  TRY(session_load(s));
  double compile_ms = platform_now_ms() - s->started_ms;
  if (!is_swept(b, s->signature))
    return bench_once(b, s, compile_ms);
  TRY(session_bind_dimension(s, b->sizes.name, KGEN_UNKNOWN));
  b->has_swept = true;
  /* Each size in turn becomes one more --dim. */
  options sized = *b->given;
  words *dims = &sized.flags[FLAG_DIM];
  dims->items = (const char **)allocate(dims->count + 1, sizeof(char *));
  memcpy((void *)dims->items, (const void *)b->given->flags[FLAG_DIM].items,
         dims->count++ * sizeof(char *));
  s->given = &sized;
  outcome worst = SUCCEEDED;
  for (size_t i = 0; i < b->sizes.count; i++) {
    char *binding = format_text("%s=%lld", b->sizes.name, (long long)b->sizes.values[i]);
    dims->items[dims->count - 1] = binding;
    worst = worse(worst, bench_once(b, s, compile_ms));
    free(binding);
  }
  s->given = b->given;
  free((void *)dims->items);
  return worst;
}

static outcome bench_files(batch *b) {
  const options *given = b->given;
  b->done = allocate(given->files.count * (b->sizes.count + 1), sizeof *b->done);
  if (has_flag(given, FLAG_CSV))
    print_csv_header();
  outcome worst = SUCCEEDED;
  for (size_t i = 0; i < given->files.count; i++) {
    source file;
    session s = {given, b->device, &file, platform_now_ms()};
    outcome result = source_read(&file, given->files.items[i]);
    worst = worse(worst, result == SUCCEEDED ? bench_file(b, &s) : result);
    session_close(&s);
    source_release(&file);
  }
  if (b->sizes.name && !b->has_swept && worst == SUCCEEDED)
    worst = BAD_INPUT_AT(NULL, "no program has a dimension '%s' to sweep", b->sizes.name);
  const kgen_device_info *device = kgen_device_get_info(b->device);
  if (prints_text(given))
    print_roofline(&b->roof, device->name);
  if (!has_flag(given, FLAG_PLOT) || b->count == 0)
    return worst;
  return worse(worst, write_plot(flag_text(given, FLAG_PLOT), b->done, b->count, &b->roof, device));
}

/* Finds out before the timing, and not after it, that the plot cannot be written. */
static outcome check_plot(const options *given, const char *path) {
  if (strcmp(path, "-") == 0 || platform_is_standard_output(path))
    return BAD_INPUT_AT(NULL, "--plot needs a file, since standard output has the report");
  const words *inputs[] = {&given->files, &given->flags[FLAG_INPUTS], &given->flags[FLAG_BASELINE]};
  for (size_t i = 0; i < COUNT(inputs); i++)
    for (size_t k = 0; k < inputs[i]->count; k++)
      if (platform_same_file(path, inputs[i]->items[k]))
        return BAD_INPUT_AT(path, "the plot would replace an input");
  if (platform_is_stream(path))
    return SUCCEEDED;
  output trial;
  outcome result = output_open(&trial, path, "");
  (void)output_finish(&trial, FAILED);
  return result;
}

static outcome prepare(batch *b) {
  static const flag conflicts[][2] = {
      {FLAG_JSON, FLAG_CSV},     {FLAG_RUNS, FLAG_TIME},        {FLAG_ROTATE, FLAG_NO_ROTATE},
      {FLAG_SWEEP, FLAG_INPUTS}, {FLAG_PLOT, FLAG_NO_ROOFLINE}, {FLAG_REMEASURE, FLAG_NO_ROOFLINE}};
  const options *given = b->given;
  for (size_t i = 0; i < COUNT(conflicts); i++)
    TRY(refuse_both(given, conflicts[i][0], conflicts[i][1]));
  if (given->flags[FLAG_SWEEP].count > 1)
    return BAD_INPUT_AT(NULL, "--sweep varies one dimension; set the others with --dim");
  if (has_flag(given, FLAG_SWEEP))
    TRY(sweep_parse(flag_text(given, FLAG_SWEEP), &b->sizes));
  if (has_flag(given, FLAG_BASELINE))
    TRY(baseline_read(flag_text(given, FLAG_BASELINE), &b->baseline));
  if (has_flag(given, FLAG_PLOT))
    TRY(check_plot(given, flag_text(given, FLAG_PLOT)));
  return open_device(given, &b->device);
}

outcome command_bench(const options *given) {
  batch b = {given};
  outcome result = prepare(&b);
  if (result == SUCCEEDED)
    result = bench_files(&b);
  for (size_t i = 0; i < b.count; i++)
    release_measurement(&b.done[i]);
  free(b.done);
  free(b.sizes.name);
  cJSON_Delete(b.baseline);
  kgen_device_release(b.device);
  return result;
}

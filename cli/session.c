/* Compiling, loading and launching for the commands that run a program. */
#include "cli/session.h"

#include "cli/elements.h"
#include "cli/platform.h"
#include "kgen/timing.h"

#include <stdlib.h>

outcome open_device(const options *given, kgen_device **device) {
  return report(NULL, kgen_device_open(flag_text(given, FLAG_DEVICE), NULL, device));
}

uint64_t rotation_bytes_of(const options *given, const kgen_device *device) {
  bool rotates = has_flag(given, FLAG_ROTATE) ||
                 (kgen_device_get_info(device)->is_gpu && !has_flag(given, FLAG_NO_ROTATE));
  return rotates ? kgen_rotation_bytes(device) : 0;
}

static size_t tensor_count(const session *s) {
  return s->signature->argument_count + s->signature->result_count;
}

/* Takes the status of making the program. */
static kgen_status adopt_program(session *s, kgen_status status) {
  if (status != KGEN_OK)
    return status;
  s->signature = kgen_program_signature(s->program);
  s->dims = allocate(s->signature->dim_count, sizeof *s->dims);
  s->tensors = allocate(tensor_count(s), sizeof *s->tensors);
  s->memory = allocate(tensor_count(s), sizeof *s->memory);
  return KGEN_OK;
}

kgen_status session_compile(session *s, const kgen_graph *graph) {
  kgen_compile_options settings = compile_options_of(s->given, kgen_device_target(s->device));
  return adopt_program(s, kgen_program_compile(s->device, graph, &settings, &s->program));
}

outcome session_load(session *s) {
  if (kgen_is_bundle(s->file->bytes, s->file->size)) {
    if (has_flag(s->given, FLAG_STRICT) || has_flag(s->given, FLAG_TF32))
      return BAD_INPUT_AT(s->file->name, "a bundle is compiled already; give %s to compile",
                          has_flag(s->given, FLAG_STRICT) ? "--strict" : "--tf32");
    return report(s->file->name, adopt_program(s, kgen_program_load(s->device, s->file->bytes,
                                                                    s->file->size, &s->program)));
  }
  kgen_graph *graph = NULL;
  TRY(source_parse(s->file, &graph));
  outcome result = source_report(s->file, session_compile(s, graph));
  kgen_graph_release(graph);
  return result;
}

outcome session_allocate(session *s) {
  const char *place = s->file->name;
  kgen_tensor *results = s->tensors + s->signature->argument_count;
  TRY(report(place, kgen_program_shapes(s->program, s->dims, s->tensors, results, NULL)));
  for (size_t i = 0; i < tensor_count(s); i++) {
    tensor_memory *memory = &s->memory[i];
    if (!measure_tensor(&s->tensors[i], &memory->bytes))
      return BAD_INPUT_AT(place, "a tensor is too large to address");
    TRY(report(place, kgen_buffer_allocate(s->device, NULL, memory->bytes, &memory->buffer)));
    s->tensors[i].data = kgen_buffer_address(memory->buffer);
  }
  return SUCCEEDED;
}

outcome session_host_memory(session *s, size_t index, void **elements) {
  tensor_memory *memory = &s->memory[index];
  *elements = kgen_buffer_host_address(memory->buffer);
  if (*elements)
    return SUCCEEDED;
  if (!memory->staging)
    memory->staging = malloc(memory->bytes + 1);
  *elements = memory->staging;
  if (*elements)
    return SUCCEEDED;
  print_error(s->file->name, "out of host memory for a tensor of %zu bytes", memory->bytes);
  return FAILED;
}

outcome session_upload(session *s, size_t index) {
  tensor_memory *memory = &s->memory[index];
  if (!memory->staging)
    return SUCCEEDED;
  kgen_status status = kgen_buffer_write(NULL, memory->buffer, 0, memory->staging, memory->bytes);
  free(memory->staging);
  memory->staging = NULL;
  return report(s->file->name, status);
}

outcome session_download(session *s, size_t index, const void **elements) {
  tensor_memory *memory = &s->memory[index];
  void *host = NULL;
  TRY(session_host_memory(s, index, &host));
  *elements = host;
  if (!memory->staging)
    return SUCCEEDED;
  return report(s->file->name, kgen_buffer_read(NULL, memory->buffer, 0, host, memory->bytes));
}

outcome session_launch(session *s) {
  size_t arguments = s->signature->argument_count;
  kgen_launch_options launch = {.struct_size = sizeof launch, .dims = s->dims};
  TRY(report(s->file->name,
             kgen_launch(s->program, NULL, s->tensors, arguments, s->tensors + arguments,
                         s->signature->result_count, &launch)));
  return report(s->file->name, kgen_stream_synchronize(kgen_device_stream(s->device)));
}

void session_release_tensors(session *s) {
  for (size_t i = 0; s->program && i < tensor_count(s); i++) {
    kgen_buffer_release(s->memory[i].buffer);
    free(s->memory[i].staging);
    s->memory[i] = (tensor_memory){0};
  }
  /* The next tensors have other sizes, and should not stand beside these. */
  (void)kgen_empty_cache(s->device);
}

void session_close(session *s) {
  session_release_tensors(s);
  free(s->memory);
  free(s->tensors);
  free(s->dims);
  kgen_program_release(s->program);
  (void)kgen_empty_cache(s->device); /* Of the program's constants. */
}

outcome for_each_file(const options *given, outcome (*use)(session *s)) {
  kgen_device *device = NULL;
  TRY(open_device(given, &device));
  outcome worst = SUCCEEDED;
  for (size_t i = 0; i < given->files.count; i++) {
    source file;
    session s = {.given = given, .device = device, .file = &file};
    s.started_ms = platform_now_ms();
    outcome result = source_read(&file, given->files.items[i]);
    worst = worse(worst, result == SUCCEEDED ? use(&s) : result);
    session_close(&s);
    source_release(&file);
  }
  kgen_device_release(device);
  return worst;
}

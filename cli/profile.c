/* kgen profile: a trace of compiling, loading and running one program. */
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/session.h"
#include "kgen/trace.h"

enum { DEFAULT_RUNS = 10 };

/* The runs are queued as a careful caller would, so that the advice is about the program. */
static outcome exercise(session *s) {
  TRY(session_load(s));
  TRY(session_take_inputs(s));
  size_t arguments = s->signature->argument_count;
  kgen_launch_options launch = {.struct_size = sizeof launch, .dims = s->dims};
  for (uint64_t runs = flag_number(s->given, FLAG_RUNS, DEFAULT_RUNS); runs > 0; runs--)
    TRY(report(s->file->name,
               kgen_launch(s->program, NULL, s->tensors, arguments, s->tensors + arguments,
                           s->signature->result_count, &launch)));
  return report(s->file->name, kgen_stream_synchronize(kgen_device_stream(s->device)));
}

/* Both leave a failure for whoever closes the stream. */
static int to_stream(void *stream, const char *text, size_t size) {
  (void)fwrite(text, 1, size, stream);
  return 0;
}

static int to_output(void *file, const char *text, size_t size) {
  output_write(file, text, size);
  return 0;
}

static outcome record(session *s, output *json, kgen_trace **trace) {
  const char *place = s->file->name;
  kgen_trace_options settings = {.struct_size = sizeof settings, .source_name = place};
  TRY(report(place, kgen_trace_start(&settings, trace)));
  TRY(exercise(s));
  TRY(report(place, kgen_trace_stop(*trace)));
  FILE *table = json && json->stream == stdout ? stderr : stdout;
  TRY(report(place, kgen_trace_write(*trace, KGEN_TRACE_REPORT, to_stream, table)));
  if (!json)
    return SUCCEEDED;
  TRY(report(place, kgen_trace_write(*trace, KGEN_TRACE_JSON, to_output, json)));
  return output_close(json);
}

static outcome profile(session *s) {
  const char *path = flag_text(s->given, FLAG_TRACE);
  output json = {0};
  kgen_trace *trace = NULL;
  outcome result = path ? output_open(&json, path, s->given->files.items[0]) : SUCCEEDED;
  if (result == SUCCEEDED)
    result = record(s, path ? &json : NULL, &trace);
  kgen_trace_release(trace);
  return path ? output_finish(&json, result) : result;
}

outcome command_profile(const options *given) { return for_each_file(given, profile); }

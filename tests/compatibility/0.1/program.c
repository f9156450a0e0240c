/* A program written against kgen 0.1, which must never need a change. It runs a .kir file, a bundle
 * or else a graph that it builds, on x = 3 1 4 1 5 9 2 6, and prints the f32 result.
 * Usage: program DEVICE [FILE] */
#include <kgen/kgen.h>
#include <stdio.h>
#include <stdlib.h>

static void check(kgen_status status) {
  if (status == KGEN_OK)
    return;
  printf("line %u: %s\n", (unsigned)kgen_error_location().line, kgen_error_message());
  exit(1);
}

static void add(kgen_builder *builder, const kgen_value *a, const kgen_value *b, kgen_value *sum,
                void *context) {
  (void)context;
  *sum = kgen_binary(builder, KGEN_OP_ADD, *a, *b);
}

/* The running sums. */
static kgen_graph *build(void) {
  kgen_builder *b = kgen_builder_create("sums");
  kgen_size n = kgen_dimension(b, "n", 1, 64, 2);
  kgen_value x = kgen_argument(b, "x", KGEN_F32, 1, &n), zero = kgen_float(b, 0), sums;
  kgen_scan_with(b, 1, &x, &zero, 0, false, add, NULL, &sums);
  kgen_result(b, "y", sums);
  kgen_graph *graph = NULL;
  check(kgen_builder_finish(b, &graph));
  kgen_builder_release(b);
  return graph;
}

static kgen_program *load(kgen_device *device, const char *path) {
  static char bytes[1 << 20];
  FILE *file = path ? fopen(path, "rb") : NULL;
  size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
  if (path && (!file || fclose(file) != 0)) {
    perror(path);
    exit(1);
  }
  kgen_program *program = NULL;
  if (kgen_is_bundle(bytes, size)) {
    check(kgen_program_load(device, bytes, size, &program));
    return program;
  }
  kgen_graph *graph = path ? NULL : build();
  if (path)
    check(kgen_graph_parse(bytes, size, &graph));
  kgen_compile_options options = {.struct_size = sizeof options,
                                  .targets = kgen_device_target(device)};
  check(kgen_program_compile(device, graph, &options, &program));
  kgen_graph_release(graph);
  return program;
}

int main(int argc, char **argv) {
  if (argc < 2)
    return 2;
  float input[] = {3, 1, 4, 1, 5, 9, 2, 6}, output[256];
  kgen_device *device = NULL;
  kgen_stream *stream = NULL;
  kgen_buffer *in = NULL, *out = NULL, *workspace = NULL;
  check(kgen_device_open(argv[1], NULL, &device));
  check(kgen_stream_create(device, &stream));
  check(kgen_buffer_allocate(device, stream, sizeof input, &in));
  check(kgen_buffer_allocate(device, stream, sizeof output, &out));
  kgen_program *program = load(device, argv[2]);

  kgen_tensor x = {kgen_buffer_address(in), KGEN_F32, 1, {8}, NULL};
  kgen_tensor y = {.data = kgen_buffer_address(out)};
  int64_t n = KGEN_UNKNOWN;
  kgen_launch_options options = {.struct_size = sizeof options, .dims = &n};
  check(kgen_program_infer_dims(program, &x, 1, &n));
  check(kgen_program_shapes(program, &n, NULL, &y, &options.workspace_bytes));
  check(kgen_buffer_allocate(device, stream, options.workspace_bytes, &workspace));
  options.workspace = kgen_buffer_address(workspace);
  if (kgen_program_signature(program)->aliases[0] == 0)
    y.data = x.data;

  check(kgen_buffer_write(stream, in, 0, input, sizeof input));
  check(kgen_launch(program, stream, &x, 1, &y, 1, &options));
  check(kgen_buffer_read(stream, y.data == x.data ? in : out, 0, output,
                         (size_t)y.shape[0] * sizeof *output));
  for (int64_t i = 0; i < y.shape[0]; i++)
    printf("%s%g", i ? " " : "", output[i]);

  kgen_buffer_release(workspace);
  kgen_buffer_release(out);
  kgen_buffer_release(in);
  kgen_program_release(program);
  kgen_stream_release(stream);
  kgen_device_release(device);
  return 0;
}

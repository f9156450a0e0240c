/* A whole front end: it compiles a formula for the first GPU, or else the CPU, and runs it.
 *
 *     calculator '(x - mean(x)) / max(abs(x))' 1 2 4
 */
#include "parse.h"

#include <stdio.h>
#include <stdlib.h>

/* Replaces the `*count` numbers by the result, which has as many, or one. */
static int run(const kgen_graph *graph, float *numbers, int64_t *count) {
  kgen_device *device = NULL;
  kgen_program *program = NULL;
  kgen_buffer *in = NULL, *out = NULL;
  kgen_tensor x = {0}, y = {0};
  size_t bytes = (size_t)*count * sizeof *numbers;
  int failed = kgen_device_open(getenv("DEVICE"), NULL, &device) ||
               kgen_program_compile(device, graph, NULL, &program) ||
               kgen_program_shapes(program, count, &x, &y, NULL) ||
               kgen_buffer_allocate(device, NULL, bytes, &in) ||
               kgen_buffer_allocate(device, NULL, bytes, &out);
  x.data = kgen_buffer_address(in);
  y.data = kgen_buffer_address(out);
  *count = y.rank ? y.shape[0] : 1;
  failed = failed || kgen_buffer_write(NULL, in, 0, numbers, bytes) ||
           kgen_launch(program, NULL, &x, 1, &y, 1, NULL) ||
           kgen_buffer_read(NULL, out, 0, numbers, (size_t)*count * sizeof *numbers);
  if (failed)
    fprintf(stderr, "%s\n", kgen_error_message());
  kgen_buffer_release(out);
  kgen_buffer_release(in);
  kgen_program_release(program);
  kgen_device_release(device);
  return failed;
}

static bool read_numbers(char **words, float *numbers) {
  for (char *end = NULL; *words; words++) {
    *numbers++ = strtof(*words, &end);
    if (end == *words || *end) {
      fprintf(stderr, "'%s' is not a number\n", *words);
      return false;
    }
  }
  return true;
}

int main(int argc, char **argv) {
  if (argc < 3) {
    fprintf(stderr, "usage: [DEVICE=cpu] calculator FORMULA NUMBER...\n");
    return 2;
  }
  kgen_graph *graph = NULL;
  if (parse_formula(argv[1], &graph)) {
    fprintf(stderr, "%s\n%*s %s\n", argv[1], (int)kgen_error_location().column, "^",
            kgen_error_message());
    return 2;
  }
  int64_t count = argc - 2;
  float *numbers = malloc((size_t)count * sizeof *numbers);
  int status = !numbers ? 1 : !read_numbers(argv + 2, numbers) ? 2 : run(graph, numbers, &count);
  for (int64_t i = 0; i < count && !status; i++)
    printf("%g%c", numbers[i], i + 1 < count ? ' ' : '\n');
  free(numbers);
  kgen_graph_release(graph);
  return status;
}

/* Builds, compiles and runs a softmax over rows. */
#include <kgen/kgen.h>
#include <stdio.h>

int main(void) {
  kgen_builder *b = kgen_builder_create("softmax");
  kgen_size shape[] = {kgen_dimension(b, "rows", 0, INT64_MAX, 1), 3};
  kgen_value x = kgen_argument(b, "x", KGEN_F32, 2, shape);
  kgen_value top = kgen_reduce_axis(b, KGEN_REDUCE_MAX, x, -1, true);
  kgen_value e = kgen_unary(b, KGEN_OP_EXP, kgen_binary(b, KGEN_OP_SUB, x, top));
  kgen_value total = kgen_reduce_axis(b, KGEN_REDUCE_SUM, e, -1, true);
  kgen_result(b, "y", kgen_binary(b, KGEN_OP_DIV, e, total));

  float in[2][3] = {{1, 2, 3}, {1000, 1000, 0}}, out[2][3];
  kgen_tensor argument = {in, KGEN_F32, 2, {2, 3}, NULL}, result = {out, KGEN_F32, 2, {2, 3}, NULL};
  kgen_graph *graph = NULL;
  kgen_device *cpu = NULL;
  kgen_program *program = NULL;
  int failed = kgen_builder_finish(b, &graph) || kgen_device_open("cpu", NULL, &cpu) ||
               kgen_program_compile(cpu, graph, NULL, &program) ||
               kgen_launch(program, NULL, &argument, 1, &result, 1, NULL);
  if (failed)
    fprintf(stderr, "%s\n", kgen_error_message());
  for (int row = 0; row < 2 && !failed; row++)
    printf("%.3f %.3f %.3f\n", out[row][0], out[row][1], out[row][2]);

  kgen_program_release(program), kgen_device_release(cpu);
  kgen_graph_release(graph), kgen_builder_release(b);
  return failed;
}

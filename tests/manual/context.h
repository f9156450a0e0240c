/* What the manual's fragments of C take for granted: a program that doubles rows of 4,096. */
#include <kgen/kgen.h>

#include <assert.h>
#include <stdio.h>
#include <string.h>

enum { ROWS = 64, COLUMNS = 4096, COUNT = ROWS * COLUMNS };
static float input[COUNT], output[COUNT];

static inline kgen_graph *doubling(void) {
  static const char text[] = "func twice(x: f32[rows, 4096]) { return x + x }";
  kgen_graph *graph = NULL;
  assert(kgen_graph_parse(text, strlen(text), &graph) == KGEN_OK);
  for (int i = 0; i < COUNT; i++)
    input[i] = (float)i;
  return graph;
}

static inline kgen_device *cpu(void) {
  kgen_device *device = NULL;
  assert(kgen_device_open("cpu", NULL, &device) == KGEN_OK);
  return device;
}

static inline kgen_tensor rows_at(float *elements) {
  return (kgen_tensor){elements, KGEN_F32, 2, {ROWS, COLUMNS}};
}

static inline void expect_doubles(void) {
  for (int i = 0; i < COUNT; i++)
    assert(output[i] == 2 * input[i]);
}

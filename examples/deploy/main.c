/* Runs a program that was compiled ahead of time, on the device named, or else the best one. It
 * needs only libkgen-runtime. nearest.h and nearest.c come from
 *
 *     kgen compile nearest.kir --target host,sm_80,gfx942,spirv --emit c -o nearest.c
 */
#include "nearest.h"

#include <kgen/buffer.h>
#include <stdio.h>

enum { ROWS = 3, CENTRES = 2, TENSORS = 4 };

int main(int argc, char **argv) {
  float points[ROWS][2] = {{3, 4}, {10, 12}, {-1, 0}}, centres[CENTRES][2] = {{0, 0}, {10, 10}};
  int32_t index[ROWS];
  float distance[ROWS];
  size_t bytes[TENSORS] = {sizeof points, sizeof centres, sizeof index, sizeof distance};

  kgen_device *device = NULL;
  kgen_buffer *buffers[TENSORS] = {NULL};
  void *at[TENSORS] = {NULL};
  int failed = kgen_device_open(argc > 1 ? argv[1] : NULL, NULL, &device);
  for (int i = 0; i < TENSORS && !failed; i++) {
    failed = kgen_buffer_allocate(device, NULL, bytes[i], &buffers[i]);
    at[i] = kgen_buffer_address(buffers[i]);
  }
  failed = failed || kgen_buffer_write(NULL, buffers[0], 0, points, bytes[0]) ||
           kgen_buffer_write(NULL, buffers[1], 0, centres, bytes[1]) ||
           nearest_run(device, NULL, CENTRES, ROWS, at[0], at[1], at[2], at[3]) ||
           kgen_buffer_read(NULL, buffers[2], 0, index, bytes[2]) ||
           kgen_buffer_read(NULL, buffers[3], 0, distance, bytes[3]);

  if (failed)
    fprintf(stderr, "%s\n", kgen_error_message());
  for (int i = 0; i < ROWS && !failed; i++)
    printf("point %d is %g from centre %d\n", i, distance[i], (int)index[i]);
  for (int i = 0; i < TENSORS; i++)
    kgen_buffer_release(buffers[i]);
  kgen_device_release(device);
  return failed;
}

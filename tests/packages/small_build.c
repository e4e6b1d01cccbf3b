/* Pools a 4x4 image by two ops that a small build has, and by an op and a type that it lacks. */
#include <ndpool/ndpool.h>
#include <stdio.h>
#include <stdlib.h>

static ndpool_status pool(ndpool_op op, ndpool_dtype dtype, const float* pixels, float* result) {
  const ndpool_layout image = {
      .struct_size = sizeof image, .dtype = dtype, .rank = 2, .shape = {4, 4}};
  const ndpool_spec spec = {
      .struct_size = sizeof spec, .op = op, .axis_count = 2, .axes = {0, 1}, .kernel = {2, 2}};
  const ndpool_buffers buffers = {.struct_size = sizeof buffers, .input = pixels, .output = result};
  ndpool_layout output = {.struct_size = sizeof output};
  ndpool_plan* plan = NULL;
  size_t bytes = 0;
  ndpool_status status = ndpool_output_layout(&spec, &image, &output, NULL);
  if (status == NDPOOL_OK) status = ndpool_plan_forward(&spec, &image, &output, NULL, NULL, &plan);
  if (status == NDPOOL_OK) status = ndpool_plan_workspace_size(plan, 0, &bytes);
  void* workspace = malloc(bytes);
  if (status == NDPOOL_OK) status = ndpool_plan_run(plan, &buffers, workspace, bytes, NULL);
  free(workspace);
  ndpool_plan_destroy(plan);
  return status;
}

static void show(ndpool_op op, ndpool_dtype dtype) {
  float pixels[16];
  for (int i = 0; i < 16; ++i) pixels[i] = (float)i;
  float result[4];
  if (pool(op, dtype, pixels, result) == NDPOOL_OK) {
    printf("%g %g %g %g\n", result[0], result[1], result[2], result[3]);
  } else {
    puts(ndpool_last_error());
  }
}

int main(void) {
  show(NDPOOL_OP_MAX, NDPOOL_FLOAT32);
  show(NDPOOL_OP_AVG, NDPOOL_FLOAT32);
  show(NDPOOL_OP_MIN, NDPOOL_FLOAT32);
  show(NDPOOL_OP_MAX, NDPOOL_INT32);
  return EXIT_SUCCESS;
}

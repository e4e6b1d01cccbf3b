/* Finds the peaks of a 4x4 image, and where they are, through the C interface. */
#include <inttypes.h>
#include <ndpool/ndpool.h>
#include <stdio.h>
#include <stdlib.h>

static void check(ndpool_status status) {
  if (status == NDPOOL_OK) return;
  fprintf(stderr, "ndpool: %s\n", ndpool_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  float pixels[16];
  for (int i = 0; i < 16; ++i) pixels[i] = 10.0F * (float)i;
  const ndpool_layout image = {
      .struct_size = sizeof image, .dtype = NDPOOL_FLOAT32, .rank = 2, .shape = {4, 4}};
  ndpool_spec spec = {.struct_size = sizeof spec,
                      .op = NDPOOL_OP_MAX,
                      .axis_count = 2,
                      .axes = {0, 1},
                      .kernel = {2, 2}};

  ndpool_layout output = {.struct_size = sizeof output};
  check(ndpool_output_layout(&spec, &image, &output, NULL));
  ndpool_layout indices = output;
  indices.dtype = NDPOOL_INT64;

  /* A plan checks and decides everything once. Running it allocates nothing. */
  ndpool_plan* plan;
  size_t workspace_bytes;
  check(ndpool_plan_forward(&spec, &image, &output, &indices, NULL, &plan));
  check(ndpool_plan_workspace_size(plan, 0, &workspace_bytes));
  void* workspace = malloc(workspace_bytes);

  float peaks[4];
  int64_t places[4];
  const ndpool_buffers buffers = {
      .struct_size = sizeof buffers, .input = pixels, .output = peaks, .indices = places};
  check(ndpool_plan_run(plan, &buffers, workspace, workspace_bytes, NULL));
  free(workspace);
  ndpool_plan_destroy(plan);

  printf("max:");
  for (int i = 0; i < 4; ++i) printf(" %g", peaks[i]);
  printf("\nindices:");
  for (int i = 0; i < 4; ++i) printf(" %" PRId64, places[i]);

  spec.kernel[0] = 5;
  if (ndpool_output_layout(&spec, &image, &output, NULL) != NDPOOL_OK) {
    printf("\nrefused: %s\n", ndpool_last_error());
  }
  return EXIT_SUCCESS;
}

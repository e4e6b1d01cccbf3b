#undef NDEBUG

#include <assert.h>
#include <ndpool/ndpool.h>
#include <stdio.h>
#include <stdlib.h>

static void check(ndpool_status status) {
  if (status == NDPOOL_OK) return;
  fprintf(stderr, "ndpool: %s\n", ndpool_last_error());
  exit(EXIT_FAILURE);
}
static void on_my_pool(void* pool, int count, ndpool_task task, void* job) {
  (void)pool; /* Any order and any threads will do. Return when all the tasks are done. */
  for (int i = 0; i < count; ++i) task(job, i);
}

int main(void) {
  const float x[2][4] = {{1, 5, 2, 4}, {3, 0, 8, 6}};
  const ndpool_layout input = {
      .struct_size = sizeof input, .dtype = NDPOOL_FLOAT32, .rank = 2, .shape = {2, 4}};
  const ndpool_spec spec = {
      .struct_size = sizeof spec, .op = NDPOOL_OP_MAX, .axis_count = 1, .axes = {1}, .kernel = {2}};

  ndpool_layout output = {.struct_size = sizeof output};
  size_t output_bytes;
  check(ndpool_output_layout(&spec, &input, &output, &output_bytes));
  assert(output.shape[0] == 2 && output.shape[1] == 2 && output_bytes == 16);
  const int64_t three[] = {3, 3}, two[] = {2, 2};
  const ndpool_attribute attributes[] = {
      {.name = "kernel_shape", .kind = NDPOOL_ATTRIBUTE_INTEGERS, .integers = three, .count = 2},
      {.name = "strides", .kind = NDPOOL_ATTRIBUTE_INTEGERS, .integers = two, .count = 2},
      {.name = "auto_pad", .kind = NDPOOL_ATTRIBUTE_TEXT, .text = "SAME_UPPER"}};
  const ndpool_layer node = {.struct_size = sizeof node,
                             .dialect = "onnx",
                             .name = "MaxPool",
                             .version = "22",
                             .attributes = attributes,
                             .attribute_count = 3};
  ndpool_spec stem = {.struct_size = sizeof stem};
  check(ndpool_spec_from_dialect(&node, /*rank=*/4, &stem, /*index_type=*/NULL));

  /* Its axes are 2 and 3, so the same spec pools 64 channels in blocks of 8. */
  const ndpool_layout blocked = {
      .struct_size = sizeof blocked, .rank = 5, .shape = {1, 8, 112, 112, 8}};
  ndpool_layout halved = {.struct_size = sizeof halved};
  check(ndpool_output_layout(&stem, &blocked, &halved, NULL));
  assert(halved.shape[2] == 56 && halved.shape[3] == 56 && halved.shape[4] == 8);
  ndpool_plan* plan;
  size_t bytes;
  check(ndpool_plan_forward(&spec, &input, &output, /*indices=*/NULL, /*options=*/NULL, &plan));
  check(ndpool_plan_workspace_size(plan, /*threads=*/0, &bytes));
  void* workspace = malloc(bytes);

  float y[2][2];
  const ndpool_buffers buffers = {.struct_size = sizeof buffers, .input = x, .output = y};
  check(ndpool_plan_run(plan, &buffers, workspace, bytes, /*executor=*/NULL));
  assert(y[0][0] == 5 && y[0][1] == 4 && y[1][0] == 3 && y[1][1] == 8);
  const unsigned char columns[4] = {1, 0, 0, 1};
  const ndpool_layout row = {
      .struct_size = sizeof row, .dtype = NDPOOL_BOOL, .rank = 1, .shape = {4}};
  const ndpool_plan_options options = {.struct_size = sizeof options, .where = &row};
  ndpool_plan* masked;
  check(ndpool_plan_forward(&spec, &input, &output, NULL, &options, &masked));
  check(ndpool_plan_workspace_size(masked, 0, &bytes));
  workspace = realloc(workspace, bytes);

  const ndpool_buffers with_mask = {
      .struct_size = sizeof with_mask, .input = x, .output = y, .where = columns};
  check(ndpool_plan_run(masked, &with_mask, workspace, bytes, NULL));
  assert(y[0][0] == 1 && y[0][1] == 4 && y[1][0] == 3 && y[1][1] == 6);
  ndpool_plan_destroy(masked);
  const ndpool_spec whole_rows = {.struct_size = sizeof whole_rows,
                                  .op = NDPOOL_OP_MAX,
                                  .axis_count = 1,
                                  .axes = {1},
                                  .output_size = {1}};
  const int32_t offsets[3] = {0, 1, 4};
  const ndpool_layout starts = {
      .struct_size = sizeof starts, .dtype = NDPOOL_INT32, .rank = 1, .shape = {3}};
  ndpool_plan* segments;
  check(ndpool_plan_segments(&whole_rows, &input, &starts, /*ends=*/NULL, &output, NULL, NULL,
                             &segments));
  check(ndpool_plan_workspace_size(segments, 0, &bytes));
  workspace = realloc(workspace, bytes);

  const ndpool_buffers with_offsets = {
      .struct_size = sizeof with_offsets, .input = x, .output = y, .starts = offsets};
  check(ndpool_plan_run(segments, &with_offsets, workspace, bytes, NULL));
  assert(y[0][0] == 1 && y[0][1] == 5);
  ndpool_plan_destroy(segments);
  const ndpool_executor executor = {
      .struct_size = sizeof executor, .threads = 8, .parallel_for = on_my_pool, .context = NULL};
  check(ndpool_plan_workspace_size(plan, executor.threads, &bytes));
  workspace = realloc(workspace, bytes);
  check(ndpool_plan_run(plan, &buffers, workspace, bytes, &executor));

  free(workspace);
  ndpool_plan_destroy(plan);
  const float samples[] = {1, 5, 2, 7, 3};
  const ndpool_spec pairs = {.struct_size = sizeof pairs,
                             .op = NDPOOL_OP_SUM,
                             .axis_count = 1,
                             .axes = {0},
                             .kernel = {2},
                             .rounding = NDPOOL_ROUNDING_CEIL};
  ndpool_layout chunk = {.struct_size = sizeof chunk, .rank = 1, .shape = {3}};
  ndpool_stream* stream;
  check(ndpool_stream_create(&pairs, &chunk, /*axis=*/0, /*options=*/NULL, &stream));

  int64_t count;
  ndpool_layout room = {.struct_size = sizeof room};
  check(ndpool_stream_max_outputs(stream, /*frames=*/3, &count));
  check(ndpool_stream_output_layout(stream, count, &room, &bytes));
  float* sums = malloc(bytes);

  check(ndpool_stream_push(stream, samples, &chunk, sums, &room, NULL, NULL, &count));
  assert(count == 1 && sums[0] == 6);
  chunk.shape[0] = 2;
  check(ndpool_stream_push(stream, samples + 3, &chunk, sums, &room, NULL, NULL, &count));
  assert(count == 1 && sums[0] == 9);
  check(ndpool_stream_flush(stream, sums, &room, NULL, NULL, &count));
  assert(count == 1 && sums[0] == 3);

  free(sums);
  ndpool_stream_destroy(stream);
  return 0;
}

#include "ndpool/ndpool.h"

#define FIELD_SIZE(type, field) sizeof(((type*)0)->field)
#define CHECK(condition) _Static_assert(condition, #condition)

CHECK(NDPOOL_MAX_RANK == 8);
CHECK(NDPOOL_OK == 0);
CHECK(NDPOOL_ERROR_ARGUMENT == 1);
CHECK(NDPOOL_ERROR_TYPE == 2);
CHECK(NDPOOL_ERROR_MEMORY == 3);
CHECK(NDPOOL_ERROR_VERSION == 4);
CHECK(NDPOOL_ERROR_OTHER == 5);
CHECK(NDPOOL_ERROR_DEVICE == 6);
CHECK(NDPOOL_FLOAT32 == 0);
CHECK(NDPOOL_FLOAT64 == 1);
CHECK(NDPOOL_FLOAT16 == 2);
CHECK(NDPOOL_BFLOAT16 == 3);
CHECK(NDPOOL_INT8 == 4);
CHECK(NDPOOL_UINT8 == 5);
CHECK(NDPOOL_INT16 == 6);
CHECK(NDPOOL_UINT16 == 7);
CHECK(NDPOOL_INT32 == 8);
CHECK(NDPOOL_INT64 == 9);
CHECK(NDPOOL_BOOL == 10);
CHECK(NDPOOL_UINT32 == 11);
CHECK(NDPOOL_UINT64 == 12);
CHECK(NDPOOL_ROW_MAJOR == 0);
CHECK(NDPOOL_CHANNELS_LAST == 1);
CHECK(NDPOOL_ELEMENT_STRIDES == 2);
CHECK(NDPOOL_BYTE_STRIDES == 3);
CHECK(NDPOOL_OP_MAX == 0);
CHECK(NDPOOL_OP_MIN == 1);
CHECK(NDPOOL_OP_AVG == 2);
CHECK(NDPOOL_OP_SUM == 3);
CHECK(NDPOOL_OP_LP == 4);
CHECK(NDPOOL_OP_BLEND == 5);
CHECK(NDPOOL_OP_VAR == 6);
CHECK(NDPOOL_OP_STD == 7);
CHECK(NDPOOL_OP_QUANTILE == 8);
CHECK(NDPOOL_OP_MEDIAN == 9);
CHECK(NDPOOL_OP_MODE == 10);
CHECK(NDPOOL_OP_AREA == 11);
CHECK(NDPOOL_PADDING_GIVEN == 0);
CHECK(NDPOOL_PADDING_SAME_UPPER == 1);
CHECK(NDPOOL_PADDING_SAME_LOWER == 2);
CHECK(NDPOOL_PADDING_CAUSAL == 3);
CHECK(NDPOOL_PADDING_SAME_UNDILATED == 4);
CHECK(NDPOOL_PADDING_KEEP_LENGTH == 5);
CHECK(NDPOOL_ROUNDING_FLOOR == 0);
CHECK(NDPOOL_ROUNDING_CEIL == 1);
CHECK(NDPOOL_ROUNDING_CEIL_KEEP == 2);
CHECK(NDPOOL_ROUNDING_FLOOR_DROP == 3);
CHECK(NDPOOL_DIVISOR_PADDED == 0);
CHECK(NDPOOL_DIVISOR_INPUT == 1);
CHECK(NDPOOL_DIVISOR_KERNEL == 2);
CHECK(NDPOOL_DIVISOR_CONSTANT == 3);
CHECK(NDPOOL_DIVISOR_INPUT_IF_SYMMETRIC == 4);
CHECK(NDPOOL_INDEX_PLANE == 0);
CHECK(NDPOOL_INDEX_TENSOR == 1);
CHECK(NDPOOL_INDEX_TENSOR_COLUMN_MAJOR == 2);
CHECK(NDPOOL_PAD_NONE == 0);
CHECK(NDPOOL_PAD_CONSTANT == 1);
CHECK(NDPOOL_PAD_EDGE == 2);
CHECK(NDPOOL_PAD_REFLECT == 3);
CHECK(NDPOOL_PAD_SYMMETRIC == 4);
CHECK(NDPOOL_PAD_WRAP == 5);
CHECK(NDPOOL_QUANTILE_LINEAR == 0);
CHECK(NDPOOL_QUANTILE_LOWER == 1);
CHECK(NDPOOL_QUANTILE_HIGHER == 2);
CHECK(NDPOOL_QUANTILE_NEAREST == 3);
CHECK(NDPOOL_QUANTILE_MIDPOINT == 4);
CHECK(NDPOOL_SCALAR_UNSET == 0);
CHECK(NDPOOL_SCALAR_REAL == 1);
CHECK(NDPOOL_SCALAR_SIGNED == 2);
CHECK(NDPOOL_SCALAR_UNSIGNED == 3);
CHECK(NDPOOL_QUANTIZATION_HALF_EVEN == 0);
CHECK(NDPOOL_QUANTIZATION_HALF_AWAY == 1);
CHECK(NDPOOL_ATTRIBUTE_NULL == 0);
CHECK(NDPOOL_ATTRIBUTE_FLAG == 1);
CHECK(NDPOOL_ATTRIBUTE_INTEGER == 2);
CHECK(NDPOOL_ATTRIBUTE_REAL == 3);
CHECK(NDPOOL_ATTRIBUTE_TEXT == 4);
CHECK(NDPOOL_ATTRIBUTE_INTEGERS == 5);
CHECK(NDPOOL_ATTRIBUTE_LIST == 6);
CHECK(NDPOOL_ATTRIBUTE_FIELDS == 7);
CHECK(NDPOOL_DEVICE_CPU == 0);
CHECK(NDPOOL_DEVICE_CUDA == 1);
CHECK(NDPOOL_ROI_MAX == 0);
CHECK(NDPOOL_ROI_BILINEAR_AVG == 1);
CHECK(NDPOOL_ROI_BILINEAR_MAX == 2);

#if SIZE_MAX == UINT64_MAX
CHECK(offsetof(ndpool_layout, struct_size) == 0);
CHECK(FIELD_SIZE(ndpool_layout, struct_size) == 8);
CHECK(offsetof(ndpool_layout, dtype) == 8);
CHECK(FIELD_SIZE(ndpool_layout, dtype) == 4);
CHECK(offsetof(ndpool_layout, order) == 12);
CHECK(FIELD_SIZE(ndpool_layout, order) == 4);
CHECK(offsetof(ndpool_layout, rank) == 16);
CHECK(FIELD_SIZE(ndpool_layout, rank) == 8);
CHECK(offsetof(ndpool_layout, shape) == 24);
CHECK(FIELD_SIZE(ndpool_layout, shape) == 64);
CHECK(offsetof(ndpool_layout, strides) == 88);
CHECK(FIELD_SIZE(ndpool_layout, strides) == 64);
CHECK(offsetof(ndpool_scalar, kind) == 0);
CHECK(FIELD_SIZE(ndpool_scalar, kind) == 8);
CHECK(offsetof(ndpool_scalar, real) == 8);
CHECK(FIELD_SIZE(ndpool_scalar, real) == 8);
CHECK(offsetof(ndpool_scalar, signed_integer) == 16);
CHECK(FIELD_SIZE(ndpool_scalar, signed_integer) == 8);
CHECK(offsetof(ndpool_scalar, unsigned_integer) == 24);
CHECK(FIELD_SIZE(ndpool_scalar, unsigned_integer) == 8);
CHECK(offsetof(ndpool_quantization, scale) == 0);
CHECK(FIELD_SIZE(ndpool_quantization, scale) == 8);
CHECK(offsetof(ndpool_quantization, zero_point) == 8);
CHECK(FIELD_SIZE(ndpool_quantization, zero_point) == 8);
CHECK(offsetof(ndpool_quantization, output_scale) == 16);
CHECK(FIELD_SIZE(ndpool_quantization, output_scale) == 8);
CHECK(offsetof(ndpool_quantization, output_zero_point) == 24);
CHECK(FIELD_SIZE(ndpool_quantization, output_zero_point) == 8);
CHECK(offsetof(ndpool_quantization, has_output_zero_point) == 32);
CHECK(FIELD_SIZE(ndpool_quantization, has_output_zero_point) == 4);
CHECK(offsetof(ndpool_quantization, rounding) == 36);
CHECK(FIELD_SIZE(ndpool_quantization, rounding) == 4);
CHECK(offsetof(ndpool_spec, struct_size) == 0);
CHECK(FIELD_SIZE(ndpool_spec, struct_size) == 8);
CHECK(offsetof(ndpool_spec, op) == 8);
CHECK(FIELD_SIZE(ndpool_spec, op) == 4);
CHECK(offsetof(ndpool_spec, axis_count) == 12);
CHECK(FIELD_SIZE(ndpool_spec, axis_count) == 4);
CHECK(offsetof(ndpool_spec, axes) == 16);
CHECK(FIELD_SIZE(ndpool_spec, axes) == 64);
CHECK(offsetof(ndpool_spec, kernel) == 80);
CHECK(FIELD_SIZE(ndpool_spec, kernel) == 64);
CHECK(offsetof(ndpool_spec, output_size) == 144);
CHECK(FIELD_SIZE(ndpool_spec, output_size) == 64);
CHECK(offsetof(ndpool_spec, stride) == 208);
CHECK(FIELD_SIZE(ndpool_spec, stride) == 64);
CHECK(offsetof(ndpool_spec, dilation) == 272);
CHECK(FIELD_SIZE(ndpool_spec, dilation) == 64);
CHECK(offsetof(ndpool_spec, padding_before) == 336);
CHECK(FIELD_SIZE(ndpool_spec, padding_before) == 64);
CHECK(offsetof(ndpool_spec, padding_after) == 400);
CHECK(FIELD_SIZE(ndpool_spec, padding_after) == 64);
CHECK(offsetof(ndpool_spec, padding) == 464);
CHECK(FIELD_SIZE(ndpool_spec, padding) == 4);
CHECK(offsetof(ndpool_spec, rounding) == 468);
CHECK(FIELD_SIZE(ndpool_spec, rounding) == 4);
CHECK(offsetof(ndpool_spec, divisor) == 472);
CHECK(FIELD_SIZE(ndpool_spec, divisor) == 4);
CHECK(offsetof(ndpool_spec, index_base) == 476);
CHECK(FIELD_SIZE(ndpool_spec, index_base) == 4);
CHECK(offsetof(ndpool_spec, divisor_value) == 480);
CHECK(FIELD_SIZE(ndpool_spec, divisor_value) == 8);
CHECK(offsetof(ndpool_spec, p) == 488);
CHECK(FIELD_SIZE(ndpool_spec, p) == 8);
CHECK(offsetof(ndpool_spec, blend) == 496);
CHECK(FIELD_SIZE(ndpool_spec, blend) == 8);
CHECK(offsetof(ndpool_spec, allow_empty_windows) == 504);
CHECK(FIELD_SIZE(ndpool_spec, allow_empty_windows) == 8);
CHECK(offsetof(ndpool_spec, ddof) == 512);
CHECK(FIELD_SIZE(ndpool_spec, ddof) == 8);
CHECK(offsetof(ndpool_spec, has_dtype) == 520);
CHECK(FIELD_SIZE(ndpool_spec, has_dtype) == 4);
CHECK(offsetof(ndpool_spec, dtype) == 524);
CHECK(FIELD_SIZE(ndpool_spec, dtype) == 4);
CHECK(offsetof(ndpool_spec, missing) == 528);
CHECK(FIELD_SIZE(ndpool_spec, missing) == 32);
CHECK(offsetof(ndpool_spec, has_min_count) == 560);
CHECK(FIELD_SIZE(ndpool_spec, has_min_count) == 8);
CHECK(offsetof(ndpool_spec, min_count) == 568);
CHECK(FIELD_SIZE(ndpool_spec, min_count) == 8);
CHECK(offsetof(ndpool_spec, fill_value) == 576);
CHECK(FIELD_SIZE(ndpool_spec, fill_value) == 32);
CHECK(offsetof(ndpool_spec, pad_mode) == 608);
CHECK(FIELD_SIZE(ndpool_spec, pad_mode) == 64);
CHECK(offsetof(ndpool_spec, pad_value) == 672);
CHECK(FIELD_SIZE(ndpool_spec, pad_value) == 32);
CHECK(offsetof(ndpool_spec, method) == 704);
CHECK(FIELD_SIZE(ndpool_spec, method) == 4);
CHECK(offsetof(ndpool_spec, has_q) == 708);
CHECK(FIELD_SIZE(ndpool_spec, has_q) == 4);
CHECK(offsetof(ndpool_spec, q) == 712);
CHECK(FIELD_SIZE(ndpool_spec, q) == 8);
CHECK(offsetof(ndpool_spec, quantization) == 720);
CHECK(FIELD_SIZE(ndpool_spec, quantization) == 40);
CHECK(offsetof(ndpool_attribute, name) == 0);
CHECK(FIELD_SIZE(ndpool_attribute, name) == 8);
CHECK(offsetof(ndpool_attribute, kind) == 8);
CHECK(FIELD_SIZE(ndpool_attribute, kind) == 8);
CHECK(offsetof(ndpool_attribute, integer) == 16);
CHECK(FIELD_SIZE(ndpool_attribute, integer) == 8);
CHECK(offsetof(ndpool_attribute, real) == 24);
CHECK(FIELD_SIZE(ndpool_attribute, real) == 8);
CHECK(offsetof(ndpool_attribute, text) == 32);
CHECK(FIELD_SIZE(ndpool_attribute, text) == 8);
CHECK(offsetof(ndpool_attribute, integers) == 40);
CHECK(FIELD_SIZE(ndpool_attribute, integers) == 8);
CHECK(offsetof(ndpool_attribute, items) == 48);
CHECK(FIELD_SIZE(ndpool_attribute, items) == 8);
CHECK(offsetof(ndpool_attribute, count) == 56);
CHECK(FIELD_SIZE(ndpool_attribute, count) == 8);
CHECK(offsetof(ndpool_layer, struct_size) == 0);
CHECK(FIELD_SIZE(ndpool_layer, struct_size) == 8);
CHECK(offsetof(ndpool_layer, dialect) == 8);
CHECK(FIELD_SIZE(ndpool_layer, dialect) == 8);
CHECK(offsetof(ndpool_layer, name) == 16);
CHECK(FIELD_SIZE(ndpool_layer, name) == 8);
CHECK(offsetof(ndpool_layer, version) == 24);
CHECK(FIELD_SIZE(ndpool_layer, version) == 8);
CHECK(offsetof(ndpool_layer, attributes) == 32);
CHECK(FIELD_SIZE(ndpool_layer, attributes) == 8);
CHECK(offsetof(ndpool_layer, attribute_count) == 40);
CHECK(FIELD_SIZE(ndpool_layer, attribute_count) == 8);
CHECK(offsetof(ndpool_executor, struct_size) == 0);
CHECK(FIELD_SIZE(ndpool_executor, struct_size) == 8);
CHECK(offsetof(ndpool_executor, threads) == 8);
CHECK(FIELD_SIZE(ndpool_executor, threads) == 8);
CHECK(offsetof(ndpool_executor, parallel_for) == 16);
CHECK(FIELD_SIZE(ndpool_executor, parallel_for) == 8);
CHECK(offsetof(ndpool_executor, context) == 24);
CHECK(FIELD_SIZE(ndpool_executor, context) == 8);
CHECK(offsetof(ndpool_executor, cuda_stream) == 32);
CHECK(FIELD_SIZE(ndpool_executor, cuda_stream) == 8);
CHECK(offsetof(ndpool_plan_options, struct_size) == 0);
CHECK(FIELD_SIZE(ndpool_plan_options, struct_size) == 8);
CHECK(offsetof(ndpool_plan_options, device) == 8);
CHECK(FIELD_SIZE(ndpool_plan_options, device) == 4);
CHECK(offsetof(ndpool_plan_options, device_index) == 12);
CHECK(FIELD_SIZE(ndpool_plan_options, device_index) == 4);
CHECK(offsetof(ndpool_plan_options, where) == 16);
CHECK(FIELD_SIZE(ndpool_plan_options, where) == 8);
CHECK(offsetof(ndpool_plan_options, weights) == 24);
CHECK(FIELD_SIZE(ndpool_plan_options, weights) == 8);
CHECK(offsetof(ndpool_buffers, struct_size) == 0);
CHECK(FIELD_SIZE(ndpool_buffers, struct_size) == 8);
CHECK(offsetof(ndpool_buffers, input) == 8);
CHECK(FIELD_SIZE(ndpool_buffers, input) == 8);
CHECK(offsetof(ndpool_buffers, output) == 16);
CHECK(FIELD_SIZE(ndpool_buffers, output) == 8);
CHECK(offsetof(ndpool_buffers, indices) == 24);
CHECK(FIELD_SIZE(ndpool_buffers, indices) == 8);
CHECK(offsetof(ndpool_buffers, saved_indices) == 32);
CHECK(FIELD_SIZE(ndpool_buffers, saved_indices) == 8);
CHECK(offsetof(ndpool_buffers, grad_output) == 40);
CHECK(FIELD_SIZE(ndpool_buffers, grad_output) == 8);
CHECK(offsetof(ndpool_buffers, grad_input) == 48);
CHECK(FIELD_SIZE(ndpool_buffers, grad_input) == 8);
CHECK(offsetof(ndpool_buffers, where) == 56);
CHECK(FIELD_SIZE(ndpool_buffers, where) == 8);
CHECK(offsetof(ndpool_buffers, weights) == 64);
CHECK(FIELD_SIZE(ndpool_buffers, weights) == 8);
CHECK(offsetof(ndpool_buffers, starts) == 72);
CHECK(FIELD_SIZE(ndpool_buffers, starts) == 8);
CHECK(offsetof(ndpool_buffers, ends) == 80);
CHECK(FIELD_SIZE(ndpool_buffers, ends) == 8);
CHECK(offsetof(ndpool_buffers, boxes) == 88);
CHECK(FIELD_SIZE(ndpool_buffers, boxes) == 8);
CHECK(offsetof(ndpool_buffers, samples) == 96);
CHECK(FIELD_SIZE(ndpool_buffers, samples) == 8);
CHECK(offsetof(ndpool_roi_spec, struct_size) == 0);
CHECK(FIELD_SIZE(ndpool_roi_spec, struct_size) == 8);
CHECK(offsetof(ndpool_roi_spec, method) == 8);
CHECK(FIELD_SIZE(ndpool_roi_spec, method) == 4);
CHECK(offsetof(ndpool_roi_spec, aligned) == 12);
CHECK(FIELD_SIZE(ndpool_roi_spec, aligned) == 4);
CHECK(offsetof(ndpool_roi_spec, output_size) == 16);
CHECK(FIELD_SIZE(ndpool_roi_spec, output_size) == 16);
CHECK(offsetof(ndpool_roi_spec, spatial_scale) == 32);
CHECK(FIELD_SIZE(ndpool_roi_spec, spatial_scale) == 8);
CHECK(offsetof(ndpool_roi_spec, sampling_ratio) == 40);
CHECK(FIELD_SIZE(ndpool_roi_spec, sampling_ratio) == 8);
CHECK(offsetof(ndpool_stream_options, struct_size) == 0);
CHECK(FIELD_SIZE(ndpool_stream_options, struct_size) == 8);
CHECK(offsetof(ndpool_stream_options, length) == 8);
CHECK(FIELD_SIZE(ndpool_stream_options, length) == 8);
CHECK(offsetof(ndpool_stream_options, index_type) == 16);
CHECK(FIELD_SIZE(ndpool_stream_options, index_type) == 8);
CHECK(offsetof(ndpool_stream_options, has_where) == 24);
CHECK(FIELD_SIZE(ndpool_stream_options, has_where) == 8);
CHECK(offsetof(ndpool_stream_options, has_weights) == 32);
CHECK(FIELD_SIZE(ndpool_stream_options, has_weights) == 4);
CHECK(offsetof(ndpool_stream_options, weights_type) == 36);
CHECK(FIELD_SIZE(ndpool_stream_options, weights_type) == 4);
CHECK(offsetof(ndpool_masks, struct_size) == 0);
CHECK(FIELD_SIZE(ndpool_masks, struct_size) == 8);
CHECK(offsetof(ndpool_masks, where) == 8);
CHECK(FIELD_SIZE(ndpool_masks, where) == 8);
CHECK(offsetof(ndpool_masks, where_layout) == 16);
CHECK(FIELD_SIZE(ndpool_masks, where_layout) == 8);
CHECK(offsetof(ndpool_masks, weights) == 24);
CHECK(FIELD_SIZE(ndpool_masks, weights) == 8);
CHECK(offsetof(ndpool_masks, weights_layout) == 32);
CHECK(FIELD_SIZE(ndpool_masks, weights_layout) == 8);
#endif

/* C refuses a second declaration that differs from the first. */
typedef int32_t ndpool_status;
typedef int32_t ndpool_dtype;
typedef int32_t ndpool_order;
typedef int32_t ndpool_op;
typedef int32_t ndpool_padding;
typedef int32_t ndpool_rounding;
typedef int32_t ndpool_divisor;
typedef int32_t ndpool_index_base;
typedef int64_t ndpool_pad_mode;
typedef int32_t ndpool_quantile_method;
typedef int64_t ndpool_scalar_kind;
typedef int32_t ndpool_quantization_rounding;
typedef int64_t ndpool_attribute_kind;
typedef void (*ndpool_task)(void* job, int index);
typedef void (*ndpool_parallel_for)(void* context, int count, ndpool_task task, void* job);
typedef int32_t ndpool_device;
typedef int32_t ndpool_roi_method;
const char* ndpool_last_error(void);
const char* ndpool_version(void);
ndpool_status ndpool_output_layout(const ndpool_spec* spec, const ndpool_layout* input,
                                   ndpool_layout* output, size_t* bytes);
ndpool_status ndpool_spec_from_dialect(const ndpool_layer* layer, int64_t rank, ndpool_spec* spec,
                                       int64_t* index_type);
ndpool_status ndpool_set_num_threads(int64_t count);
int64_t ndpool_get_num_threads(void);
ndpool_status ndpool_plan_forward(const ndpool_spec* spec, const ndpool_layout* input,
                                  const ndpool_layout* output, const ndpool_layout* indices,
                                  const ndpool_plan_options* options, ndpool_plan** plan);
ndpool_status ndpool_plan_backward(const ndpool_spec* spec, const ndpool_layout* input,
                                   const ndpool_layout* grad_output,
                                   const ndpool_layout* grad_input,
                                   const ndpool_plan_options* options, ndpool_plan** plan);
ndpool_status ndpool_plan_backward_from_indices(
    const ndpool_spec* spec, const ndpool_layout* saved_indices, const ndpool_layout* grad_output,
    const ndpool_layout* grad_input, const ndpool_plan_options* options, ndpool_plan** plan);
ndpool_status ndpool_plan_unpool(int32_t axis_count, const int64_t* axes,
                                 const ndpool_layout* input, const ndpool_layout* saved_indices,
                                 const ndpool_layout* output, const ndpool_plan_options* options,
                                 ndpool_plan** plan);
ndpool_status ndpool_plan_unpool_backward(int32_t axis_count, const int64_t* axes,
                                          const ndpool_layout* saved_indices,
                                          const ndpool_layout* grad_output,
                                          const ndpool_layout* grad_input,
                                          const ndpool_plan_options* options, ndpool_plan** plan);
void ndpool_plan_destroy(ndpool_plan* plan);
ndpool_status ndpool_plan_workspace_size(const ndpool_plan* plan, int64_t threads, size_t* bytes);
ndpool_status ndpool_plan_run(const ndpool_plan* plan, const ndpool_buffers* buffers,
                              void* workspace, size_t workspace_bytes,
                              const ndpool_executor* executor);
const char* ndpool_plan_describe(const ndpool_plan* plan);
ndpool_status ndpool_plan_segments(const ndpool_spec* spec, const ndpool_layout* input,
                                   const ndpool_layout* starts, const ndpool_layout* ends,
                                   const ndpool_layout* output, const ndpool_layout* indices,
                                   const ndpool_plan_options* options, ndpool_plan** plan);
ndpool_status ndpool_plan_segments_backward(const ndpool_spec* spec, const ndpool_layout* input,
                                            const ndpool_layout* starts, const ndpool_layout* ends,
                                            const ndpool_layout* grad_output,
                                            const ndpool_layout* grad_input,
                                            const ndpool_plan_options* options, ndpool_plan** plan);
ndpool_status ndpool_plan_rois(const ndpool_roi_spec* spec, const ndpool_layout* input,
                               const ndpool_layout* boxes, const ndpool_layout* output,
                               const ndpool_layout* indices, const ndpool_plan_options* options,
                               ndpool_plan** plan);
ndpool_status ndpool_plan_rois_backward(const ndpool_roi_spec* spec, const ndpool_layout* input,
                                        const ndpool_layout* boxes,
                                        const ndpool_layout* grad_output,
                                        const ndpool_layout* grad_input,
                                        const ndpool_plan_options* options, ndpool_plan** plan);
ndpool_status ndpool_plan_fractional_max(int32_t axis_count, const int64_t* kernel,
                                         const ndpool_layout* input, const ndpool_layout* samples,
                                         const ndpool_layout* output, const ndpool_layout* indices,
                                         const ndpool_plan_options* options, ndpool_plan** plan);
ndpool_status ndpool_stream_create(const ndpool_spec* spec, const ndpool_layout* chunk,
                                   int32_t axis, const ndpool_stream_options* options,
                                   ndpool_stream** stream);
void ndpool_stream_destroy(ndpool_stream* stream);
ndpool_status ndpool_stream_push(ndpool_stream* stream, const void* chunk,
                                 const ndpool_layout* chunk_layout, void* output,
                                 const ndpool_layout* output_layout, void* indices,
                                 const ndpool_layout* indices_layout, int64_t* count);
ndpool_status ndpool_stream_push_masked(ndpool_stream* stream, const void* chunk,
                                        const ndpool_layout* chunk_layout,
                                        const ndpool_masks* masks, void* output,
                                        const ndpool_layout* output_layout, void* indices,
                                        const ndpool_layout* indices_layout, int64_t* count);
ndpool_status ndpool_stream_flush(ndpool_stream* stream, void* output,
                                  const ndpool_layout* output_layout, void* indices,
                                  const ndpool_layout* indices_layout, int64_t* count);
ndpool_status ndpool_stream_reset(ndpool_stream* stream);
ndpool_status ndpool_stream_outputs_for(const ndpool_stream* stream, int64_t frames,
                                        int64_t* count);
ndpool_status ndpool_stream_outputs_left(const ndpool_stream* stream, int64_t* count);
ndpool_status ndpool_stream_max_outputs(const ndpool_stream* stream, int64_t frames,
                                        int64_t* count);
ndpool_status ndpool_stream_output_layout(const ndpool_stream* stream, int64_t count,
                                          ndpool_layout* output, size_t* bytes);
ndpool_status ndpool_stream_latency(const ndpool_stream* stream, int64_t* frames);

typedef void (*Function)(void);
const Function symbols[] = {(Function)ndpool_last_error,
                            (Function)ndpool_version,
                            (Function)ndpool_output_layout,
                            (Function)ndpool_spec_from_dialect,
                            (Function)ndpool_set_num_threads,
                            (Function)ndpool_get_num_threads,
                            (Function)ndpool_plan_forward,
                            (Function)ndpool_plan_backward,
                            (Function)ndpool_plan_backward_from_indices,
                            (Function)ndpool_plan_unpool,
                            (Function)ndpool_plan_unpool_backward,
                            (Function)ndpool_plan_destroy,
                            (Function)ndpool_plan_workspace_size,
                            (Function)ndpool_plan_run,
                            (Function)ndpool_plan_describe,
                            (Function)ndpool_plan_segments,
                            (Function)ndpool_plan_segments_backward,
                            (Function)ndpool_plan_rois,
                            (Function)ndpool_plan_rois_backward,
                            (Function)ndpool_plan_fractional_max,
                            (Function)ndpool_stream_create,
                            (Function)ndpool_stream_destroy,
                            (Function)ndpool_stream_push,
                            (Function)ndpool_stream_push_masked,
                            (Function)ndpool_stream_flush,
                            (Function)ndpool_stream_reset,
                            (Function)ndpool_stream_outputs_for,
                            (Function)ndpool_stream_outputs_left,
                            (Function)ndpool_stream_max_outputs,
                            (Function)ndpool_stream_output_layout,
                            (Function)ndpool_stream_latency};

int main(void) { return symbols[0] == NULL; }

/* Pooling of any axes of any strided array, for C99 and for other languages' bindings.
 * docs/embedding/c.md has examples, and docs/reference/semantics.md the exact rules.
 *
 * Every struct that you pass starts with `struct_size`, which you set to its sizeof. Fields that
 * you do not use must be zero, which selects their default, so write structs with designated
 * initialisers. Later releases only add fields at the end, and accept the structs of earlier ones.
 *
 * No function throws, and none keeps a pointer that it was given. A function that fails writes
 * nothing, unless its status says otherwise, but it sets a handle that it was to create to NULL. */
#ifndef NDPOOL_NDPOOL_H
#define NDPOOL_NDPOOL_H

#include <stddef.h>
#include <stdint.h>

#include "ndpool/export.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NDPOOL_MAX_RANK 8

/* ---- Status ---- */

/* Treat any code but NDPOOL_OK as a failure: later releases may add more. */
typedef int32_t ndpool_status;
enum {
  NDPOOL_OK = 0,
  /* A refused argument. */
  NDPOOL_ERROR_ARGUMENT = 1,
  /* An element type that the operation does not take. */
  NDPOOL_ERROR_TYPE = 2,
  NDPOOL_ERROR_MEMORY = 3,
  /* A struct sets a field that only a later release has, or is too old to hold a result. */
  NDPOOL_ERROR_VERSION = 4,
  /* Anything else, such as an exception from your `parallel_for`. Outputs may be half written. */
  NDPOOL_ERROR_OTHER = 5,
  /* The build or the machine lacks the device, or its driver reports a failure. After a failed
   * launch, outputs may be half written. */
  NDPOOL_ERROR_DEVICE = 6
};

/* One line on the calling thread's latest failure, or "" if it has had none. The text lasts until
 * that thread's next failure, or its end. */
NDPOOL_API const char* ndpool_last_error(void);

/* The library's release, such as "1.2.3". */
NDPOOL_API const char* ndpool_version(void);

/* ---- Layouts ---- */

typedef int32_t ndpool_dtype;
enum {
  NDPOOL_FLOAT32 = 0,
  NDPOOL_FLOAT64 = 1,
  NDPOOL_FLOAT16 = 2,
  NDPOOL_BFLOAT16 = 3,
  NDPOOL_INT8 = 4,
  NDPOOL_UINT8 = 5,
  NDPOOL_INT16 = 6,
  NDPOOL_UINT16 = 7,
  NDPOOL_INT32 = 8,
  NDPOOL_INT64 = 9,
  NDPOOL_BOOL = 10,
  NDPOOL_UINT32 = 11,
  NDPOOL_UINT64 = 12
};

typedef int32_t ndpool_order;
enum {
  /* Dense, with the last axis innermost. */
  NDPOOL_ROW_MAJOR = 0,
  /* Dense, with axis 1 innermost: the shape reads N, C, H, W and the memory N, H, W, C. */
  NDPOOL_CHANNELS_LAST = 1,
  /* As `strides` says, in elements or in bytes. */
  NDPOOL_ELEMENT_STRIDES = 2,
  NDPOOL_BYTE_STRIDES = 3
};

/* Where an array's elements lie relative to the one whose coordinates are all zero. Strides may be
 * negative or zero, and nothing needs to be aligned. Entries past `rank` are zero. */
typedef struct ndpool_layout {
  size_t struct_size;
  ndpool_dtype dtype;
  ndpool_order order;
  int64_t rank;
  int64_t shape[NDPOOL_MAX_RANK];
  int64_t strides[NDPOOL_MAX_RANK];
} ndpool_layout;

/* ---- Specs ---- */

typedef int32_t ndpool_op;
enum {
  NDPOOL_OP_MAX = 0,
  NDPOOL_OP_MIN = 1,
  NDPOOL_OP_AVG = 2,
  NDPOOL_OP_SUM = 3,
  NDPOOL_OP_LP = 4,
  NDPOOL_OP_BLEND = 5,
  NDPOOL_OP_VAR = 6,
  NDPOOL_OP_STD = 7,
  NDPOOL_OP_QUANTILE = 8,
  NDPOOL_OP_MEDIAN = 9,
  NDPOOL_OP_MODE = 10,
  /* It takes an `output_size`, and no `kernel`. */
  NDPOOL_OP_AREA = 11
};

/* Without an `ndpool_pad_mode`, padding never wins a max and adds nothing to a sum. */
typedef int32_t ndpool_padding;
enum {
  /* `padding_before` and `padding_after`. */
  NDPOOL_PADDING_GIVEN = 0,
  /* Enough for ceil(length / stride) outputs; an odd cell goes after, or before. */
  NDPOOL_PADDING_SAME_UPPER = 1,
  NDPOOL_PADDING_SAME_LOWER = 2,
  /* The window's span less one, before. */
  NDPOOL_PADDING_CAUSAL = 3,
  /* Burn's `Same` in 0.21, and up to 0.20. Both ignore dilation. */
  NDPOOL_PADDING_SAME_UNDILATED = 4,
  NDPOOL_PADDING_KEEP_LENGTH = 5
};

/* What happens when the last window would reach past the padded input. */
typedef int32_t ndpool_rounding;
enum {
  /* It is left out. */
  NDPOOL_ROUNDING_FLOOR = 0,
  /* It is kept, unless it starts past the input (PyTorch, ONNX 22). */
  NDPOOL_ROUNDING_CEIL = 1,
  /* It is always kept (Burn, tract 0.17, TensorRT). */
  NDPOOL_ROUNDING_CEIL_KEEP = 2,
  /* It is left out, and so is a last whole window that starts past the input (Caffe). */
  NDPOOL_ROUNDING_FLOOR_DROP = 3
};

/* What an average divides by. */
typedef int32_t ndpool_divisor;
enum {
  /* The window's cells inside the input or its padding. */
  NDPOOL_DIVISOR_PADDED = 0,
  /* The window's cells inside the input. */
  NDPOOL_DIVISOR_INPUT = 1,
  /* All of the window's cells. */
  NDPOOL_DIVISOR_KERNEL = 2,
  /* `divisor_value`. */
  NDPOOL_DIVISOR_CONSTANT = 3,
  /* INPUT if every axis has as much padding before as after, else PADDED (Burn 0.21). */
  NDPOOL_DIVISOR_INPUT_IF_SYMMETRIC = 4
};

/* What the indices of max and min count from. Padding is never counted. */
typedef int32_t ndpool_index_base;
enum {
  /* Row-major within the pooled axes. */
  NDPOOL_INDEX_PLANE = 0,
  /* PLANE, plus the cells of all the planes before this one (ONNX). */
  NDPOOL_INDEX_TENSOR = 1,
  /* Likewise, but column-major within the plane (ONNX with `storage_order` 1). */
  NDPOOL_INDEX_TENSOR_COLUMN_MAJOR = 2
};

/* What padding holds, by the names of numpy.pad. The comments show the padding before `a b c`. */
typedef int64_t ndpool_pad_mode;
enum {
  /* Nothing: a window at the border has fewer cells. */
  NDPOOL_PAD_NONE = 0,
  /* `pad_value`. */
  NDPOOL_PAD_CONSTANT = 1,
  /* a a | a b c */
  NDPOOL_PAD_EDGE = 2,
  /* c b | a b c */
  NDPOOL_PAD_REFLECT = 3,
  /* b a | a b c */
  NDPOOL_PAD_SYMMETRIC = 4,
  /* b c | a b c */
  NDPOOL_PAD_WRAP = 5
};

/* What a quantile gives when it falls between two cells, by the names of numpy.quantile. */
typedef int32_t ndpool_quantile_method;
enum {
  NDPOOL_QUANTILE_LINEAR = 0,
  NDPOOL_QUANTILE_LOWER = 1,
  NDPOOL_QUANTILE_HIGHER = 2,
  NDPOOL_QUANTILE_NEAREST = 3,
  NDPOOL_QUANTILE_MIDPOINT = 4
};

typedef int64_t ndpool_scalar_kind;
enum {
  NDPOOL_SCALAR_UNSET = 0,
  NDPOOL_SCALAR_REAL = 1,
  NDPOOL_SCALAR_SIGNED = 2,
  NDPOOL_SCALAR_UNSIGNED = 3
};

/* A number that stands for an element. `kind` says which field holds it; the others are zero. It
 * lies within other structs, so it never grows and has no `struct_size`. */
typedef struct ndpool_scalar {
  ndpool_scalar_kind kind;
  double real;
  int64_t signed_integer;
  uint64_t unsigned_integer;
} ndpool_scalar;

/* Where a quantised result goes that lies halfway between two elements. The output's zero point is
 * added afterwards. */
typedef int32_t ndpool_quantization_rounding;
enum {
  NDPOOL_QUANTIZATION_HALF_EVEN = 0,
  /* Away from zero. */
  NDPOOL_QUANTIZATION_HALF_AWAY = 1
};

/* What int8 or uint8 elements stand for: the real number `scale * (element - zero_point)`. It lies
 * within `ndpool_spec`, so it never grows and has no `struct_size`. */
typedef struct ndpool_quantization {
  /* Finite and above zero. If it is zero there is no quantisation, and the rest must be zero. */
  double scale;
  int64_t zero_point;
  /* Zero means `scale`. */
  double output_scale;
  /* It counts if `has_output_zero_point` is not zero. Otherwise the output has `zero_point`. */
  int64_t output_zero_point;
  int32_t has_output_zero_point;
  ndpool_quantization_rounding rounding;
} ndpool_quantization;

/* Any pooling of any axes. Each list has one entry for each pooled axis, and zeros after those. */
typedef struct ndpool_spec {
  size_t struct_size;
  ndpool_op op;
  int32_t axis_count;
  /* The pooled axes; negative ones count from the end. */
  int64_t axes[NDPOOL_MAX_RANK];
  /* Each axis has one of these two: the taps of a sliding window, or a number of adaptive windows,
   * where 1 pools the whole axis. */
  int64_t kernel[NDPOOL_MAX_RANK];
  int64_t output_size[NDPOOL_MAX_RANK];
  /* All zeros mean the kernel. */
  int64_t stride[NDPOOL_MAX_RANK];
  /* All zeros mean 1. */
  int64_t dilation[NDPOOL_MAX_RANK];
  int64_t padding_before[NDPOOL_MAX_RANK];
  int64_t padding_after[NDPOOL_MAX_RANK];
  ndpool_padding padding;
  ndpool_rounding rounding;
  ndpool_divisor divisor;
  ndpool_index_base index_base;
  /* For NDPOOL_DIVISOR_CONSTANT, which has no default and refuses zero. */
  int64_t divisor_value;
  /* For NDPOOL_OP_LP. Finite and not negative; zero means 2. */
  double p;
  /* For NDPOOL_OP_BLEND: 0 gives the max and 1 the average. */
  double blend;
  /* If not zero, windows may hold no input cell. Their max is the lowest value, at index -1, and
   * their average is 0. */
  int64_t allow_empty_windows;
  /* For NDPOOL_OP_VAR and NDPOOL_OP_STD: the squared deviations are divided by the window's cells
   * less this many. Not negative. */
  int64_t ddof;
  /* If `has_dtype` is not zero, the result of avg, sum, lp, var, std, quantile or median has the
   * type `dtype`, which is NDPOOL_FLOAT32 or NDPOOL_FLOAT64. */
  int32_t has_dtype;
  ndpool_dtype dtype;
  /* Cells that equal it are skipped. NaN skips every NaN. Averages then divide by the valid cells.
   */
  ndpool_scalar missing;
  /* If `has_min_count` is not zero, a window with fewer than `min_count` valid cells gives
   * `fill_value`, at index -1. Otherwise, with `missing` or a mask, the count is 1. */
  int64_t has_min_count;
  int64_t min_count;
  /* Unset means `missing` if that is set, and otherwise NaN, or 0 for an integer result. */
  ndpool_scalar fill_value;
  /* A padded cell counts as a cell. Its index and its gradient belong to the cell that it copies.
   */
  ndpool_pad_mode pad_mode[NDPOOL_MAX_RANK];
  /* For NDPOOL_PAD_CONSTANT. Unset means 0. */
  ndpool_scalar pad_value;
  /* For NDPOOL_OP_QUANTILE and NDPOOL_OP_MEDIAN. */
  ndpool_quantile_method method;
  /* For NDPOOL_OP_QUANTILE. If `has_q` is not zero, `q` is from 0 to 1. Otherwise it means 0.5. */
  int32_t has_q;
  double q;
  /* For avg, max and min of int8 and uint8. Padding that an average counts is then a real zero,
   * and so is a `pad_value` or `fill_value` that would be 0 by default. */
  ndpool_quantization quantization;
} ndpool_spec;

/* Fills `output`, whose `struct_size` you have set, with the result's type and shape, dense in the
 * memory order of `input`, and `bytes`, unless it is NULL, with its size. The strides count
 * elements, so a copy with another `dtype` serves for indices. */
NDPOOL_API ndpool_status ndpool_output_layout(const ndpool_spec* spec, const ndpool_layout* input,
                                              ndpool_layout* output, size_t* bytes);

/* ---- Dialects ---- */

typedef int64_t ndpool_attribute_kind;
enum {
  /* No value, which selects the attribute's default. */
  NDPOOL_ATTRIBUTE_NULL = 0,
  /* `integer`, which as a flag is true unless it is zero. */
  NDPOOL_ATTRIBUTE_FLAG = 1,
  NDPOOL_ATTRIBUTE_INTEGER = 2,
  NDPOOL_ATTRIBUTE_REAL = 3,
  NDPOOL_ATTRIBUTE_TEXT = 4,
  /* `count` values at `integers`. */
  NDPOOL_ATTRIBUTE_INTEGERS = 5,
  /* `count` values at `items`, whose names are not read. */
  NDPOOL_ATTRIBUTE_LIST = 6,
  /* `count` named values at `items`, as in Burn's padding {"Explicit": [1, 1]}. */
  NDPOOL_ATTRIBUTE_FIELDS = 7
};

/* One attribute of a framework's layer. `kind` says which fields hold its value; the others are
 * zero. Attributes lie in arrays, so this never grows and has no `struct_size`. */
typedef struct ndpool_attribute {
  const char* name;
  ndpool_attribute_kind kind;
  int64_t integer;
  double real;
  const char* text;
  const int64_t* integers;
  const struct ndpool_attribute* items;
  size_t count;
} ndpool_attribute;

/* A framework's layer, by its own names and with its defaults; docs/reference/dialects.md lists
 * them. */
typedef struct ndpool_layer {
  size_t struct_size;
  /* Such as "onnx" and "MaxPool". */
  const char* dialect;
  const char* name;
  /* An opset or a release, such as "22". NULL means the dialect's default. */
  const char* version;
  const ndpool_attribute* attributes;
  size_t attribute_count;
} ndpool_layer;

/* Fills `spec`, whose `struct_size` you have set, with what `layer` does to an input of `rank`
 * axes. `index_type`, unless it is NULL, gets NDPOOL_INT64 or NDPOOL_INT32 if the layer gives
 * indices beside its values, and otherwise 0. */
NDPOOL_API ndpool_status ndpool_spec_from_dialect(const ndpool_layer* layer, int64_t rank,
                                                  ndpool_spec* spec, int64_t* index_type);

/* ---- Threads ---- */

typedef void (*ndpool_task)(void* job, int index);
/* Must call `task(job, i)` once for each i in [0, count) and return when all are done. The calls
 * are independent: any order and any threads will do. They neither fail nor block. */
typedef void (*ndpool_parallel_for)(void* context, int count, ndpool_task task, void* job);

/* Where a run's work goes. */
typedef struct ndpool_executor {
  size_t struct_size;
  /* The most tasks that a run is split into; 0 means `ndpool_get_num_threads()`. */
  int64_t threads;
  /* The host's scheduler; NULL means OpenMP. Small runs stay on the calling thread. */
  ndpool_parallel_for parallel_for;
  void* context;
  /* The `cudaStream_t` for a CUDA plan, which ignores the fields above; NULL means the legacy
   * default stream. Other plans ignore this one. */
  void* cuda_stream;
} ndpool_executor;

/* Sets the default thread count for the process, from 1 to 4096. */
NDPOOL_API ndpool_status ndpool_set_num_threads(int64_t count);
/* OpenMP's count (see OMP_NUM_THREADS) until one is set; 1 in a forked child. */
NDPOOL_API int64_t ndpool_get_num_threads(void);

/* ---- Plans ---- */

/* A pooling that is validated and decided once. It is immutable: many threads may run one plan at
 * once, each with its own workspace. Indices are int64 or int32. Only a float input has a
 * gradient, and each gradient has the type of the array that it belongs to. */
typedef struct ndpool_plan ndpool_plan;

typedef int32_t ndpool_device;
enum { NDPOOL_DEVICE_CPU = 0, NDPOOL_DEVICE_CUDA = 1 };

/* Wherever these are asked for, NULL gives the defaults. */
typedef struct ndpool_plan_options {
  size_t struct_size;
  /* Where every array of the plan, and its workspace, lies. */
  ndpool_device device;
  /* For CUDA, the device's ordinal. */
  int32_t device_index;
  /* The layouts of the masks, or NULL, for `ndpool_plan_forward` and `ndpool_plan_backward`. Each
   * broadcasts to the input as in NumPy. `where` holds bools, and the cells where it is false are
   * skipped. `weights`, of any type, make an average the sum of weight times cell over the sum of
   * the weights. */
  const ndpool_layout* where;
  const ndpool_layout* weights;
} ndpool_plan_options;

/* The arrays of one run. A plan uses those that its factory has a layout for. */
typedef struct ndpool_buffers {
  size_t struct_size;
  const void* input;
  void* output;
  void* indices;
  const void* saved_indices;
  const void* grad_output;
  void* grad_input;
  const void* where;
  const void* weights;
  const void* starts;
  const void* ends;
  const void* boxes;
  const void* samples;
} ndpool_buffers;

/* `indices` is NULL, or for max and min the layout in which to write each result's position. */
NDPOOL_API ndpool_status ndpool_plan_forward(const ndpool_spec* spec, const ndpool_layout* input,
                                             const ndpool_layout* output,
                                             const ndpool_layout* indices,
                                             const ndpool_plan_options* options,
                                             ndpool_plan** plan);

/* The gradient of any op but the mode. For an average or a sum without `missing`, `min_count` or a
 * mask, the input's buffer is not read and may be NULL. */
NDPOOL_API ndpool_status ndpool_plan_backward(const ndpool_spec* spec, const ndpool_layout* input,
                                              const ndpool_layout* grad_output,
                                              const ndpool_layout* grad_input,
                                              const ndpool_plan_options* options,
                                              ndpool_plan** plan);

/* The gradient of max or min, from the indices of the forward pass. */
NDPOOL_API ndpool_status ndpool_plan_backward_from_indices(
    const ndpool_spec* spec, const ndpool_layout* saved_indices, const ndpool_layout* grad_output,
    const ndpool_layout* grad_input, const ndpool_plan_options* options, ndpool_plan** plan);

/* Writes each value of `input` at its index within `axes` of `output`, and zero elsewhere. Among
 * duplicate indices the last in row-major order is written; an index of -1 writes nothing. */
NDPOOL_API ndpool_status ndpool_plan_unpool(int32_t axis_count, const int64_t* axes,
                                            const ndpool_layout* input,
                                            const ndpool_layout* saved_indices,
                                            const ndpool_layout* output,
                                            const ndpool_plan_options* options, ndpool_plan** plan);

NDPOOL_API ndpool_status ndpool_plan_unpool_backward(int32_t axis_count, const int64_t* axes,
                                                     const ndpool_layout* saved_indices,
                                                     const ndpool_layout* grad_output,
                                                     const ndpool_layout* grad_input,
                                                     const ndpool_plan_options* options,
                                                     ndpool_plan** plan);

/* Takes NULL too. */
NDPOOL_API void ndpool_plan_destroy(ndpool_plan* plan);

/* The workspace for up to `threads` threads; 0 means `ndpool_get_num_threads()`. It may be zero. */
NDPOOL_API ndpool_status ndpool_plan_workspace_size(const ndpool_plan* plan, int64_t threads,
                                                    size_t* bytes);

/* Allocates nothing, and touches no byte outside the arrays and `workspace`, which needs no
 * alignment. It uses as many threads as `executor` (NULL for the default), the workspace and the
 * work allow. It refuses a null or overlapping buffer, a workspace too small for one thread, and a
 * saved index or a bound out of range. A CUDA plan queues its kernels on the executor's stream and
 * returns without waiting, so it skips such an index instead. */
NDPOOL_API ndpool_status ndpool_plan_run(const ndpool_plan* plan, const ndpool_buffers* buffers,
                                         void* workspace, size_t workspace_bytes,
                                         const ndpool_executor* executor);

/* One line for people that names the kernels and the instruction set, or "" for NULL. Its form may
 * change. It lasts as long as the plan. */
NDPOOL_API const char* ndpool_plan_describe(const ndpool_plan* plan);

/* ---- Windows given as data ---- */

/* These plans depend on the layouts of the bounds but not on their values, which each run checks
 * before it writes anything. They are for the CPU only. `indices` may be NULL. */

/* Pools each segment of an axis as `spec` pools all of it, so the spec has that one axis with an
 * `output_size` of 1. Segment i runs from `starts[i]` up to `ends[i]`, which are integers of any
 * type. If `ends` is NULL, `starts` has one more entry, and each segment ends where the next
 * starts. The output has the type that `ndpool_output_layout` gives, and on that axis an entry for
 * each segment. One with too few valid cells, such as an empty one, gives the spec's fill value. */
NDPOOL_API ndpool_status ndpool_plan_segments(
    const ndpool_spec* spec, const ndpool_layout* input, const ndpool_layout* starts,
    const ndpool_layout* ends, const ndpool_layout* output, const ndpool_layout* indices,
    const ndpool_plan_options* options, ndpool_plan** plan);

NDPOOL_API ndpool_status ndpool_plan_segments_backward(
    const ndpool_spec* spec, const ndpool_layout* input, const ndpool_layout* starts,
    const ndpool_layout* ends, const ndpool_layout* grad_output, const ndpool_layout* grad_input,
    const ndpool_plan_options* options, ndpool_plan** plan);

/* What a region of interest gives for each of the bins that it is cut into. */
typedef int32_t ndpool_roi_method;
enum {
  /* RoIPool: the max of whole cells. Only this one has indices. */
  NDPOOL_ROI_MAX = 0,
  /* RoIAlign: the average of interpolated samples. Its gradient does not read the input. */
  NDPOOL_ROI_BILINEAR_AVG = 1,
  /* The largest of the four weighted cells of any such sample. It has no gradient. */
  NDPOOL_ROI_BILINEAR_MAX = 2
};

typedef struct ndpool_roi_spec {
  size_t struct_size;
  ndpool_roi_method method;
  /* For the bilinear methods. If not zero, the centre of cell i lies at i + 0.5, instead of at i.
   */
  int32_t aligned;
  /* The bins down and across each box. */
  int64_t output_size[2];
  /* Turns the boxes' coordinates into cells; zero means 1. */
  double spatial_scale;
  /* For the bilinear methods: the samples along each side of a bin. If it is 0 or less, a bin has
   * about one for each cell. */
  int64_t sampling_ratio;
} ndpool_roi_spec;

/* Pools boxes in float images of shape (N, C, H, W), to the shape (K, C, bins down, bins across).
 * `boxes` has the shape (K, 5) and any type. Each row is an image's number, then x1, y1, x2, y2. */
NDPOOL_API ndpool_status ndpool_plan_rois(const ndpool_roi_spec* spec, const ndpool_layout* input,
                                          const ndpool_layout* boxes, const ndpool_layout* output,
                                          const ndpool_layout* indices,
                                          const ndpool_plan_options* options, ndpool_plan** plan);

NDPOOL_API ndpool_status ndpool_plan_rois_backward(
    const ndpool_roi_spec* spec, const ndpool_layout* input, const ndpool_layout* boxes,
    const ndpool_layout* grad_output, const ndpool_layout* grad_input,
    const ndpool_plan_options* options, ndpool_plan** plan);

/* Fractional max pooling of the one to three axes that follow the first two of a float input, to
 * the shape of `output`. `kernel` has `axis_count` entries. `samples` are floats from 0 to 1 that
 * place the windows, of shape (N, C, axis_count). */
NDPOOL_API ndpool_status ndpool_plan_fractional_max(
    int32_t axis_count, const int64_t* kernel, const ndpool_layout* input,
    const ndpool_layout* samples, const ndpool_layout* output, const ndpool_layout* indices,
    const ndpool_plan_options* options, ndpool_plan** plan);

/* ---- Streams ---- */

/* Pooling of an array that arrives in chunks along one axis. A frame is one step along that axis.
 * The outputs of all pushes and the flush, end to end, are those of pooling all the frames at once.
 * A stream works on the calling thread, and one thread may use it at a time. */
typedef struct ndpool_stream ndpool_stream;

typedef struct ndpool_stream_options {
  size_t struct_size;
  /* The frames in the whole stream, or 0 if that is not known. Adaptive windows and strided "same"
   * padding need it. */
  int64_t length;
  /* 0, or NDPOOL_INT64 or NDPOOL_INT32 for max and min to give each result's index too. */
  int64_t index_type;
  /* If not zero, every chunk comes with that mask, through `ndpool_stream_push_masked`. */
  int64_t has_where;
  int32_t has_weights;
  ndpool_dtype weights_type;
} ndpool_stream_options;

/* The masks of one chunk, which broadcast to it. `ndpool_plan_options` says what they do. One that
 * the stream does not have is NULL, and so is its layout. */
typedef struct ndpool_masks {
  size_t struct_size;
  const void* where;
  const ndpool_layout* where_layout;
  const void* weights;
  const ndpool_layout* weights_layout;
} ndpool_masks;

/* `chunk` gives the type and the lengths of the other axes; its length along `axis` is ignored.
 * Chunks may have any strides, and are fastest in its memory order. `options` may be NULL. */
NDPOOL_API ndpool_status ndpool_stream_create(const ndpool_spec* spec, const ndpool_layout* chunk,
                                              int32_t axis, const ndpool_stream_options* options,
                                              ndpool_stream** stream);

/* Takes NULL too. */
NDPOOL_API void ndpool_stream_destroy(ndpool_stream* stream);

/* Writes the outputs that `chunk` completes at the start of `output`, which may have room for more,
 * and their number in `count`. `indices` and its layout are NULL unless the stream has an
 * `index_type`. Allocates nothing, unless a window spans more than 64 frames and more than 2^20
 * cells.
 */
NDPOOL_API ndpool_status ndpool_stream_push(ndpool_stream* stream, const void* chunk,
                                            const ndpool_layout* chunk_layout, void* output,
                                            const ndpool_layout* output_layout, void* indices,
                                            const ndpool_layout* indices_layout, int64_t* count);

/* Likewise, for a stream that has masks. `masks` may be NULL for one that has none. */
NDPOOL_API ndpool_status ndpool_stream_push_masked(
    ndpool_stream* stream, const void* chunk, const ndpool_layout* chunk_layout,
    const ndpool_masks* masks, void* output, const ndpool_layout* output_layout, void* indices,
    const ndpool_layout* indices_layout, int64_t* count);

/* Ends the stream, and likewise writes the outputs whose windows reach past its end. */
NDPOOL_API ndpool_status ndpool_stream_flush(ndpool_stream* stream, void* output,
                                             const ndpool_layout* output_layout, void* indices,
                                             const ndpool_layout* indices_layout, int64_t* count);

/* Forgets all frames and starts again. */
NDPOOL_API ndpool_status ndpool_stream_reset(ndpool_stream* stream);

/* How many outputs a push of this many frames would give now. */
NDPOOL_API ndpool_status ndpool_stream_outputs_for(const ndpool_stream* stream, int64_t frames,
                                                   int64_t* count);
/* How many outputs a flush would give now. */
NDPOOL_API ndpool_status ndpool_stream_outputs_left(const ndpool_stream* stream, int64_t* count);
/* No push of up to this many frames, and no flush, ever gives more outputs. */
NDPOOL_API ndpool_status ndpool_stream_max_outputs(const ndpool_stream* stream, int64_t frames,
                                                   int64_t* count);
/* Like `ndpool_output_layout`, for `count` outputs. */
NDPOOL_API ndpool_status ndpool_stream_output_layout(const ndpool_stream* stream, int64_t count,
                                                     ndpool_layout* output, size_t* bytes);
/* Output i comes with frame `i * stride + frames`: 0 for causal padding. For adaptive windows, a
 * bound on how far one reaches past its first frame. The first outputs also wait for the frames
 * that reflected padding copies. */
NDPOOL_API ndpool_status ndpool_stream_latency(const ndpool_stream* stream, int64_t* frames);

#ifdef __cplusplus
}
#endif

#endif

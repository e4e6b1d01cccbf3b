#include "capi/arguments.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "capi/status.hpp"
#include "core/dtype.hpp"
#include "ops/pad_modes.hpp"
#include "ops/spec_fields.hpp"

namespace ndpool::capi {
namespace {

static_assert(NDPOOL_MAX_RANK == kMaxRank);

/// A larger size is an uninitialised one, and following it would read far past the struct.
constexpr std::size_t kLargestStruct = 4096;

/// Each struct's size in the first release that had it, which stays valid when fields are added.
#define NDPOOL_SIZE_THROUGH(Struct, field) (offsetof(Struct, field) + sizeof(Struct::field))
constexpr std::size_t kFirstLayout = NDPOOL_SIZE_THROUGH(ndpool_layout, strides);
constexpr std::size_t kFirstSpec = NDPOOL_SIZE_THROUGH(ndpool_spec, allow_empty_windows);
constexpr std::size_t kFirstExecutor = NDPOOL_SIZE_THROUGH(ndpool_executor, cuda_stream);
constexpr std::size_t kFirstBuffers = NDPOOL_SIZE_THROUGH(ndpool_buffers, grad_input);
constexpr std::size_t kFirstPlanOptions = NDPOOL_SIZE_THROUGH(ndpool_plan_options, device_index);
constexpr std::size_t kFirstStreamOptions = NDPOOL_SIZE_THROUGH(ndpool_stream_options, index_type);
constexpr std::size_t kFirstRoiSpec = NDPOOL_SIZE_THROUGH(ndpool_roi_spec, sampling_ratio);
constexpr std::size_t kFirstMasks = offsetof(ndpool_masks, weights_layout) + sizeof(void*);
constexpr std::size_t kFirstLayer = NDPOOL_SIZE_THROUGH(ndpool_layer, attribute_count);

template <class Values>
bool all_zero(const Values& values) {
  return std::all_of(values.begin(), values.end(), [](auto value) { return value == 0; });
}

template <class Struct>
std::size_t size_tag(std::string_view name, const Struct* given, std::size_t first_size) {
  const std::size_t size = required(name, given).struct_size;
  if (size < first_size || size > kLargestStruct) {
    fail(name, ".struct_size is ", size, "; set it to the struct's sizeof");
  }
  return size;
}

/// An earlier release's struct is extended with zeros. A later one's may only end in zeros, so a
/// struct must never end in padding, whose bytes are arbitrary.
template <class Struct>
Struct read_struct(std::string_view name, const Struct* given, std::size_t first_size) {
  const std::span bytes(reinterpret_cast<const unsigned char*>(given),
                        size_tag(name, given, first_size));
  const std::size_t known = std::min(bytes.size(), sizeof(Struct));
  if (!all_zero(bytes.subspan(known))) {
    fail<VersionError>(name, " sets a field past its first ", known, " bytes, which ndpool ",
                       ndpool_version(), " does not have; leave it zero or use a later release");
  }
  Struct whole{};
  std::memcpy(&whole, given, known);
  return whole;
}

/// Fills as much as the caller's release has, and zeroes the fields of a later one.
template <class Struct>
void write_struct(const Struct& whole, Struct* output) {
  std::memset(output, 0, whole.struct_size);
  std::memcpy(output, &whole, std::min(whole.struct_size, sizeof whole));
}

/// A struct's count of axes, and the lists that have that many entries.
class AxisLists {
 public:
  AxisLists(std::string_view owner, std::string_view count_name, int64_t count, int least)
      : owner_(owner), count_name_(count_name), count_(count) {
    if (count < least || count > kMaxRank) {
      fail(owner, count_name, " is ", count, "; it must be from ", least, " to ", kMaxRank);
    }
  }

  [[nodiscard]] Dims read(std::string_view name, std::span<const int64_t> list) const {
    if (!all_zero(list.subspan(count_))) {
      fail(owner_, name, " is ", Dims(list), " but ", owner_, count_name_, " is ", count_,
           "; entries past that many must be 0");
    }
    return Dims(list.first(count_));
  }

 private:
  std::string_view owner_;
  std::string_view count_name_;
  int64_t count_;
};

/// Unset if every entry is zero. Otherwise a zero becomes `absent` on the axes that have the other
/// kind of window, and elsewhere stays for `Spec::validate` to refuse.
PerAxis per_axis(std::string_view name, Dims list, const Dims& other_kind, int64_t absent) {
  if (all_zero(list)) return {};
  for (int i = 0; i < list.size(); ++i) {
    // `Spec::validate` would take the lowest integer for `PerAxis::kNone`.
    if (list[i] < 0) fail(name, " is ", list, "; no entry may be negative");
    if (list[i] == 0 && other_kind[i] != 0) list[i] = absent;
  }
  return list;
}

PerAxis unless_zero(const Dims& list) { return all_zero(list) ? PerAxis() : list; }

DType read_dtype(std::string_view owner, std::string_view name, int64_t code) {
  if (code < 0 || code >= kDTypeCount) {
    fail<TypeError>(owner, name, " is ", code, "; use a value of ndpool_dtype");
  }
  return static_cast<DType>(code);
}

std::optional<Scalar> read_scalar(std::string_view name, const ndpool_scalar& given) {
  if (given.kind < NDPOOL_SCALAR_UNSET || given.kind > NDPOOL_SCALAR_UNSIGNED)
    fail(name, ".kind is ", given.kind, "; use a value of ndpool_scalar_kind");
  if ((given.real != 0 && given.kind != NDPOOL_SCALAR_REAL) ||
      (given.signed_integer != 0 && given.kind != NDPOOL_SCALAR_SIGNED) ||
      (given.unsigned_integer != 0 && given.kind != NDPOOL_SCALAR_UNSIGNED)) {
    fail(name, ".kind is ", given.kind,
         ", but another of its fields is set; name the one that holds the number");
  }
  if (given.kind == NDPOOL_SCALAR_REAL) return given.real;
  if (given.kind == NDPOOL_SCALAR_SIGNED) return given.signed_integer;
  if (given.kind == NDPOOL_SCALAR_UNSIGNED) return given.unsigned_integer;
  return std::nullopt;
}

std::optional<int64_t> read_min_count(const ndpool_spec& spec) {
  if (spec.has_min_count != 0) return spec.min_count;
  if (spec.min_count != 0)
    fail("spec.min_count is ", spec.min_count, " but spec.has_min_count is 0; set it to 1");
  return std::nullopt;
}

std::optional<DType> read_result_type(const ndpool_spec& spec) {
  if (spec.has_dtype != 0) return read_dtype("spec", ".dtype", spec.dtype);
  if (spec.dtype != 0) fail("spec.dtype is ", spec.dtype, " but spec.has_dtype is 0; set it to 1");
  return std::nullopt;
}

double read_q(const ndpool_spec& spec) {
  if (spec.has_q != 0) return spec.q;
  if (spec.q != 0) fail("spec.q is ", spec.q, " but spec.has_q is 0; set it to 1");
  return Spec{}.q;
}

std::optional<Quantization> read_quantization(const ndpool_quantization& given) {
  if (given.has_output_zero_point == 0 && given.output_zero_point != 0) {
    fail("spec.quantization.output_zero_point is ", given.output_zero_point,
         " but its has_output_zero_point is 0; set it to 1");
  }
  Quantization read{.scale = given.scale,
                    .zero_point = given.zero_point,
                    .rounding = static_cast<Quantization::Rounding>(given.rounding)};
  if (given.output_scale != 0) read.output_scale = given.output_scale;
  if (given.has_output_zero_point != 0) read.output_zero_point = given.output_zero_point;
  // With any other field set, `Spec::validate` refuses a scale of zero.
  return read == Quantization{.scale = 0} ? std::nullopt : std::optional(read);
}

PadModes read_pad_modes(const Dims& codes) {
  if (all_zero(codes)) return {};
  std::array<PadMode, kMaxRank> modes{};
  for (int i = 0; i < codes.size(); ++i) {
    // `PadMode` is narrower, so the cast could turn a bad number into a good one.
    if (codes[i] < 0 || codes[i] >= std::ssize(kPadModeNames))
      fail("spec.pad_mode is ", codes, "; use the values of ndpool_pad_mode");
    modes.at(i) = static_cast<PadMode>(codes[i]);
  }
  return PadModes(std::span(modes).first(codes.size()));
}

std::optional<ConstView> read_mask(std::string_view layout_name, const void* data,
                                   const ndpool_layout* layout) {
  if (data == nullptr && layout == nullptr) return std::nullopt;
  return ConstView(data, read_layout(layout_name, layout));
}

}  // namespace

ndpool_layer read_layer(const ndpool_layer* given) {
  return read_struct("layer", given, kFirstLayer);
}

int read_threads(int64_t count) {
  if (!std::in_range<int>(count)) fail("the thread count is ", count, "; no machine has that many");
  return static_cast<int>(count);
}

Dims read_list(std::string_view name, int32_t axis_count, const int64_t* values) {
  const AxisLists lists("", "axis_count", axis_count, 1);
  return lists.read(name, std::span(&required(name, values), axis_count));
}

Spec read_spec(const ndpool_spec* given) {
  static_assert(std::tuple_size_v<decltype(kFieldsAfter<&Spec::quantization>)> == 0,
                "give ndpool_spec the new field of Spec, read it below, and name it here");
  const ndpool_spec spec = read_struct("spec", given, kFirstSpec);
  const AxisLists lists("spec", ".axis_count", spec.axis_count, 1);
  const Dims kernel = lists.read(".kernel", spec.kernel);
  const Dims output_size = lists.read(".output_size", spec.output_size);
  Padding padding = Padding::sides(unless_zero(lists.read(".padding_before", spec.padding_before)),
                                   unless_zero(lists.read(".padding_after", spec.padding_after)));
  padding.mode = static_cast<Padding::Mode>(spec.padding);
  return {.op = static_cast<Op>(spec.op),
          .kernel = per_axis("kernel", kernel, output_size, PerAxis::kNone),
          .stride = per_axis("stride", lists.read(".stride", spec.stride), output_size, 1),
          .padding = padding,
          .dilation = per_axis("dilation", lists.read(".dilation", spec.dilation), output_size, 1),
          .rounding = static_cast<Rounding>(spec.rounding),
          .output_size = per_axis("output_size", output_size, kernel, PerAxis::kNone),
          .axes = lists.read(".axes", spec.axes),
          .divisor = static_cast<Divisor>(spec.divisor),
          .divisor_value = spec.divisor_value,
          .p = spec.p == 0 ? Spec{}.p : spec.p,
          .blend = spec.blend,
          .allow_empty_windows = spec.allow_empty_windows != 0,
          .index_base = static_cast<IndexBase>(spec.index_base),
          .ddof = spec.ddof,
          .dtype = read_result_type(spec),
          .missing = read_scalar("spec.missing", spec.missing),
          .min_count = read_min_count(spec),
          .fill_value = read_scalar("spec.fill_value", spec.fill_value),
          .pad_mode = read_pad_modes(lists.read(".pad_mode", spec.pad_mode)),
          .pad_value = read_scalar("spec.pad_value", spec.pad_value),
          .q = read_q(spec),
          .method = static_cast<QuantileMethod>(spec.method),
          .quantization = read_quantization(spec.quantization)};
}

Layout read_layout(std::string_view name, const ndpool_layout* given) {
  const ndpool_layout layout = read_struct(name, given, kFirstLayout);
  const DType dtype = read_dtype(name, ".dtype", layout.dtype);
  const AxisLists lists(name, ".rank", layout.rank, 0);
  const Shape shape = lists.read(".shape", layout.shape);
  const Dims strides = lists.read(".strides", layout.strides);
  if (layout.order < NDPOOL_ROW_MAJOR || layout.order > NDPOOL_BYTE_STRIDES) {
    fail(name, ".order is ", layout.order, "; use a value of ndpool_order");
  }
  try {
    if (layout.order == NDPOOL_ELEMENT_STRIDES) return {dtype, shape, strides};
    if (layout.order == NDPOOL_BYTE_STRIDES)
      return Layout::from_byte_strides(dtype, shape, strides);
    if (!all_zero(strides)) {
      fail("strides is ", strides, " but order is a dense one; set it to NDPOOL_ELEMENT_STRIDES ",
           "or NDPOOL_BYTE_STRIDES");
    }
    return layout.order == NDPOOL_ROW_MAJOR ? Layout(dtype, shape)
                                            : Layout::channels_last(dtype, shape);
  } catch (const Error& error) {
    fail(name, ": ", error.what());
  }
}

std::optional<Layout> read_optional_layout(std::string_view name, const ndpool_layout* given) {
  return given != nullptr ? std::optional(read_layout(name, given)) : std::nullopt;
}

RoiSpec read_roi_spec(const ndpool_roi_spec* given) {
  const ndpool_roi_spec spec = read_struct("spec", given, kFirstRoiSpec);
  return {.method = static_cast<RoiMethod>(spec.method),
          .output_size = {spec.output_size[0], spec.output_size[1]},
          .spatial_scale = spec.spatial_scale == 0 ? RoiSpec{}.spatial_scale : spec.spatial_scale,
          .sampling_ratio = spec.sampling_ratio,
          .aligned = spec.aligned != 0};
}

Buffers read_buffers(const ndpool_buffers* given) {
  const ndpool_buffers buffers = read_struct("buffers", given, kFirstBuffers);
  return {.input = buffers.input,
          .output = buffers.output,
          .indices = buffers.indices,
          .saved_indices = buffers.saved_indices,
          .grad_output = buffers.grad_output,
          .grad_input = buffers.grad_input,
          .where = buffers.where,
          .weights = buffers.weights,
          .starts = buffers.starts,
          .ends = buffers.ends,
          .boxes = buffers.boxes,
          .samples = buffers.samples};
}

Executor read_executor(const ndpool_executor* given) {
  if (given == nullptr) return {};
  const ndpool_executor executor = read_struct("executor", given, kFirstExecutor);
  return {.threads = read_threads(executor.threads),
          .parallel_for = executor.parallel_for,
          .context = executor.context,
          .cuda_stream = executor.cuda_stream};
}

PlanOptions read_plan_options(const ndpool_plan_options* given) {
  if (given == nullptr) return {};
  const ndpool_plan_options options = read_struct("options", given, kFirstPlanOptions);
  const MaskLayouts masks{read_optional_layout("options.where", options.where),
                          read_optional_layout("options.weights", options.weights)};
  return {{static_cast<Device::Kind>(options.device), options.device_index}, masks};
}

Masks read_masks(const ndpool_masks* given) {
  if (given == nullptr) return {};
  const ndpool_masks masks = read_struct("masks", given, kFirstMasks);
  return {.where = read_mask("masks.where_layout", masks.where, masks.where_layout),
          .weights = read_mask("masks.weights_layout", masks.weights, masks.weights_layout)};
}

StreamOptions read_stream_options(const ndpool_stream_options* given) {
  StreamOptions result;
  if (given == nullptr) return result;
  const ndpool_stream_options options = read_struct("options", given, kFirstStreamOptions);
  if (options.length != 0) result.length = options.length;
  if (options.index_type != 0) {
    result.index_type = read_dtype("options", ".index_type", options.index_type);
  }
  result.masks.has_where = options.has_where != 0;
  if (options.has_weights != 0) {
    result.masks.weights = read_dtype("options", ".weights_type", options.weights_type);
  } else if (options.weights_type != 0) {
    fail("options.weights_type is ", options.weights_type,
         " but options.has_weights is 0; set it to 1");
  }
  return result;
}

void write_layout(const Layout& dense, ndpool_layout* output, std::size_t* bytes) {
  const int64_t element_bytes = bytes_of(dense.dtype());
  ndpool_layout layout{};
  layout.struct_size = size_tag("output", output, kFirstLayout);
  layout.dtype = static_cast<ndpool_dtype>(dense.dtype());
  layout.order = NDPOOL_ELEMENT_STRIDES;
  layout.rank = dense.rank();
  for (int axis = 0; axis < dense.rank(); ++axis) {
    layout.shape[axis] = dense.shape()[axis];
    layout.strides[axis] = dense.byte_strides()[axis] / element_bytes;
  }
  write_struct(layout, output);
  if (bytes != nullptr) *bytes = dense.element_count() * element_bytes;
}

void write_spec(ndpool_spec whole, ndpool_spec* output) {
  whole.struct_size = size_tag("spec", output, kFirstSpec);
  const std::span bytes(reinterpret_cast<const unsigned char*>(&whole), sizeof whole);
  if (!all_zero(bytes.subspan(std::min(whole.struct_size, sizeof whole)))) {
    fail<VersionError>("spec.struct_size is ", whole.struct_size, ", but this layer sets a field ",
                       "past that; compile with the header of ndpool ", ndpool_version());
  }
  write_struct(whole, output);
}

}  // namespace ndpool::capi

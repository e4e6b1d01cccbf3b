// Fractional max pooling. Each plane has windows of its own, so channels cannot share a vector.
// Instead a kernel takes the max at every position along a row, and the windows pick theirs.
#include "geometry/fractional.hpp"

#include "cpu/given/bounds.hpp"
#include "cpu/given/images.hpp"
#include "cpu/given/jobs.hpp"
#include "ops/valid_cells.hpp"

namespace ndpool::cpu {
namespace {

/// Copies the cells at `starts` of each row of `rows`, which is dense, to a plane of `dst`.
template <class From, class To>
void pick_columns(const std::byte* rows, int64_t length, std::span<const int64_t> starts,
                  std::byte* dst, int64_t row_count, int64_t dst_pitch) {
  for (int64_t y = 0; y < row_count; ++y) {
    const From* const row = reinterpret_cast<const From*>(rows) + y * length;
    std::byte* next = dst + y * dst_pitch;
    for (const int64_t start : starts) {
      const auto cell = static_cast<To>(row[start]);
      std::memcpy(next, &cell, sizeof cell);
      next += sizeof cell;
    }
  }
}

class FractionalMax final : public Job {
 public:
  FractionalMax(const Problem& problem, const Dims& kernel, const Layout& samples)
      : Job(problem),
        samples_layout_(samples),
        first_axis_(kChannel - kernel.size()),
        has_indices_(problem.indices.bytes() > 0),
        widen_(to_wide_type(problem.kernels(), problem.input.dtype)),
        narrow_(from_wide_type(problem.kernels(), problem.input.dtype)),
        cell_bytes_(widen_.dst.bytes),
        index_bytes_(has_indices_ ? bytes_of(problem.indices.dtype) : cell_bytes_),
        kernel_(problem.kernels().bins(BinKernel::argmax_along, wide_type(problem.input.dtype))),
        samples_(shared_.reserve(samples.element_count(), sizeof(double))) {
    std::copy(kernel.begin(), kernel.end(), window_.begin() + first_axis_);
    const Extents& inputs = problem.input.size;
    const Extents& outputs = problem.output.size;
    positions_ = inputs[kWidthAxis] - window_[kWidthAxis] + 1;
    constexpr int64_t kBandCells = 2048;
    band_ = std::clamp<int64_t>(kBandCells / positions_, 1, outputs[kHeightAxis]);

    // Planes that are transposed go a cache line of channels at a time, if they are not huge.
    constexpr int64_t kMostStagedCells = 1 << 22;
    const int64_t plane = volume(inputs, kDepthAxis, kChannel);
    Extents tile = outputs;
    tile[kImageAxis] = 1;
    tile[kChannel] = std::clamp<int64_t>(
        std::min(kMaxVectorBytes / cell_bytes_, kMostStagedCells / plane), 1, outputs[kChannel]);
    tiling_ = {outputs, tile, 2 * problem.bytes()};

    WorkspaceLayout layout;
    for (int axis = kDepthAxis; axis < kChannel; ++axis)
      starts_[axis] = layout.reserve(outputs[axis], sizeof(int64_t));
    const int64_t taps =
        saturating_product(band_, volume(window_, 0, kWidthAxis)) + window_[kWidthAxis];
    bounds_ = layout.reserve(band_ + 1, sizeof(int64_t));
    offsets_ = layout.reserve(taps, sizeof(int64_t));
    tap_indices_ = layout.reserve(taps, cell_bytes_);
    for (Buffer& buffer : rows_) buffer = layout.reserve(band_ * positions_, cell_bytes_);
    if (!has_rows(problem.input, widen_))
      input_ = layout.reserve(plane * tile[kChannel], cell_bytes_);
    if (!has_rows(problem.output, narrow_)) output_ = layout.reserve(volume(tile), cell_bytes_);
    if (has_indices_ && !has_rows(problem.indices, {}))
      indices_ = layout.reserve(volume(tile), index_bytes_);
    workspace_bytes_ = layout.bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const double* const samples = read_samples(buffers.samples, workers.shared_workspace());
    const Kernels& kernels = problem_.kernels();
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      const auto in_rows = [&](const Block& block, const std::optional<Buffer>& buffer,
                               int64_t bytes) {
        return buffer ? planar_block(workspace, *buffer, block.box, bytes) : block;
      };
      Box planes = tile;
      for (int axis = kDepthAxis; axis < kChannel; ++axis)
        planes.size[axis] = problem_.input.size[axis];
      const Block input = problem_.input.at(buffers.input).part(planes);
      const Block output = problem_.output.at(buffers.output).part(tile);
      const Block indices =
          has_indices_ ? problem_.indices.at(buffers.indices).part(tile) : kNoBlock;
      const Planes staged{in_rows(input, input_, cell_bytes_),
                          in_rows(output, output_, cell_bytes_),
                          in_rows(indices, indices_, index_bytes_)};
      if (input_) rearrange(kernels, widen_, input, staged.input);
      const int64_t first =
          tile.begin[kImageAxis] * problem_.input.size[kChannel] + tile.begin[kChannel];
      for (int64_t plane = 0; plane < tile.size[kChannel]; ++plane)
        pool_plane(staged, plane, samples + (first + plane) * (kChannel - first_axis_), workspace);
      if (output_) rearrange(kernels, narrow_, staged.output, output);
      if (indices_) rearrange(kernels, Map::copy({index_bytes_}), staged.indices, indices);
    });
  }

  [[nodiscard]] std::string describe() const override {
    return concat(input_ ? "load, " : "", "max along rows, pick", output_ ? ", store" : "");
  }

 private:
  /// Blocks with contiguous rows.
  struct Planes {
    Block input;
    Block output;
    Block indices;
  };

  static bool has_rows(const Operand& operand, const Map& conversion) {
    return conversion.function == nullptr && operand.stride[kWidthAxis] == bytes_of(operand.dtype);
  }

  const double* read_samples(const void* given, Workspace shared) const {
    const FloatScope scope;
    const Shape& shape = samples_layout_.shape();
    const int64_t count = samples_layout_.element_count();
    auto* const samples = shared.items<double>(samples_, count);
    read_as_doubles(problem_.kernels(), {given, samples_layout_}, samples);
    for (int64_t i = 0; i < count; ++i) {
      if (samples[i] >= 0 && samples[i] <= 1) continue;
      fail("samples[", i / shape[2] / shape[1], ", ", i / shape[2] % shape[1], ", ", i % shape[2],
           "] is ", Scalar(samples[i]), "; it must be from 0 to 1");
    }
    return samples;
  }

  [[nodiscard]] std::span<int64_t> starts(int axis, Workspace workspace) const {
    const int64_t count = problem_.output.size[axis];
    return {workspace.items<int64_t>(starts_[axis], count), static_cast<std::size_t>(count)};
  }

  void pool_plane(const Planes& planes, int64_t plane, const double* samples,
                  Workspace workspace) const {
    for (int axis = kDepthAxis; axis < kChannel; ++axis) {
      geometry::fractional_starts(
          axis < first_axis_ ? 0 : samples[axis - first_axis_], samples_layout_.dtype(),
          problem_.input.size[axis] - window_[axis], starts(axis, workspace));
    }
    const Extents& outputs = problem_.output.size;
    for (int64_t z = 0; z < outputs[kDepthAxis]; ++z) {
      for (int64_t y = 0; y < outputs[kHeightAxis]; y += band_) {
        if (y > 0) check_cancellation();
        const geometry::Range band{y, std::min(y + band_, outputs[kHeightAxis])};
        if (cell_bytes_ == sizeof(float)) {
          pool_band<std::int32_t>(planes, plane, z, band, workspace);
        } else {
          pool_band<int64_t>(planes, plane, z, band, workspace);
        }
      }
    }
  }

  /// `Bits` is an integer of a cell's size. To the kernel, a row of outputs is one bin, and the
  /// window's rows at all its depths are that bin's taps along the height.
  template <class Bits>
  void pool_band(const Planes& planes, int64_t plane, int64_t z, geometry::Range band,
                 Workspace workspace) const {
    const Block& input = planes.input;
    const int64_t columns = window_[kWidthAxis];
    const int64_t taps = columns + band.size() * volume(window_, 0, kWidthAxis);
    auto* const bounds = workspace.items<int64_t>(bounds_, band.size() + 1);
    auto* const offsets = workspace.items<int64_t>(offsets_, taps);
    auto* const indices = workspace.items<Bits>(tap_indices_, taps);
    int64_t count = 0;
    const auto add_tap = [&](int64_t offset, int64_t index) {
      offsets[count] = offset;
      indices[count++] = static_cast<Bits>(index);
    };
    for (int64_t x = 0; x < columns; ++x) add_tap(x * cell_bytes_, x);
    bounds[0] = count;
    const int64_t front = starts(kDepthAxis, workspace)[z];
    const int64_t* const tops = &starts(kHeightAxis, workspace)[band.begin];
    for (int64_t y = 0; y < band.size(); ++y) {
      for (int64_t depth = front; depth < front + window_[kDepthAxis]; ++depth) {
        for (int64_t row = tops[y]; row < tops[y] + window_[kHeightAxis]; ++row) {
          add_tap(depth * input.stride[kDepthAxis] + row * input.stride[kHeightAxis],
                  (depth * input.box.size[kHeightAxis] + row) * input.box.size[kWidthAxis]);
        }
      }
      bounds[y + 1] = count;
    }

    const int64_t pitch = positions_ * cell_bytes_;
    std::byte* const maxima = workspace.bytes(rows_[0], band.size() * pitch);
    std::byte* const found = workspace.bytes(rows_[1], band.size() * pitch);
    const std::array<int64_t, 2> one_bin{0, columns};
    const auto* const values = reinterpret_cast<const std::byte*>(indices);
    kernel_({input.data + plane * input.stride[kChannel],
             maxima,
             found,
             {band.size(), bounds, offsets, values, pitch},
             {1, one_bin.data(), offsets, values, 0},
             positions_});

    const auto pick = [&](auto copy, const std::byte* rows, const Block& dst) {
      const Extents& stride = dst.stride;
      copy(rows, positions_, starts(kWidthAxis, workspace),
           dst.data + plane * stride[kChannel] + z * stride[kDepthAxis] +
               band.begin * stride[kHeightAxis],
           band.size(), stride[kHeightAxis]);
    };
    pick(pick_columns<Bits, Bits>, maxima, planes.output);
    if (!has_indices_) return;
    pick(index_bytes_ == sizeof(int64_t) ? pick_columns<Bits, int64_t>
                                         : pick_columns<Bits, std::int32_t>,
         found, planes.indices);
  }

  Layout samples_layout_;
  int first_axis_;
  bool has_indices_;
  Map widen_;
  Map narrow_;
  int64_t cell_bytes_;
  int64_t index_bytes_;
  BinFn kernel_;
  Buffer samples_;
  Extents window_ = filled(1);
  int64_t positions_;  ///< Where a window can start along a row.
  int64_t band_;       ///< The rows of outputs in one call of the kernel.
  std::array<Buffer, kAxes> starts_;
  Buffer bounds_;
  Buffer offsets_;
  Buffer tap_indices_;
  std::array<Buffer, 2> rows_;  ///< The kernel's maxima and indices.
  // Each of these is set if its array is staged.
  std::optional<Buffer> input_;
  std::optional<Buffer> output_;
  std::optional<Buffer> indices_;
};

}  // namespace

JobPtr make_fractional_max(const Problem& problem, const Dims& kernel, const Layout& samples) {
  return std::make_unique<FractionalMax>(problem, kernel, samples);
}

}  // namespace ndpool::cpu

#include "cpu/jobs/scatter.hpp"

#include <cstring>

#include "core/dtype.hpp"

namespace ndpool::cpu {

/// Strides are of the values, the indices and the band.
struct Scatter::Args {
  const std::byte* values;
  const std::byte* indices;
  std::byte* band;
  Nest<3>::Level outer;
  Nest<3>::Level inner;
  geometry::Range interval;
  int64_t stride_per_index;
};

namespace {

/// Half floats are converted with vector instructions, this many at a time.
constexpr int64_t kWidenedValues = 2048;

using ScatterFn = int64_t (*)(const Scatter::Args&);

/// What the inner loop steps through. Unless `strided`, values and indices are contiguous.
enum class Walk { strided, plane, channels };

// Scalar on purpose: scatter instructions are no faster, and cannot add to one cell twice.
template <class Index, class Cell, class Value, bool kAdds, Walk kWalk = Walk::strided>
int64_t scatter(const Scatter::Args& args) {
  const Scatter::Args a = args;
  constexpr int64_t kCell = sizeof(Cell);
  const Nest<3>::Offsets step =
      kWalk == Walk::strided
          ? a.inner.stride
          : Nest<3>::Offsets{sizeof(Value), sizeof(Index), kWalk == Walk::channels ? kCell : 0};
  const int64_t per_index = kWalk == Walk::plane ? kCell : a.stride_per_index;
  // Neighbouring windows often have the same index. If distant stretches take turns, no addition
  // waits for the one before.
  constexpr int64_t kStretches = kWalk == Walk::strided ? 1 : 4;
  const int64_t length = a.inner.count / kStretches;
  const auto count = static_cast<std::uint64_t>(a.interval.size());

  int64_t missed = 0;
  for (int64_t i = 0; i < a.outer.count; ++i) {
    const std::byte* values = a.values + i * a.outer.stride[0];
    const std::byte* indices = a.indices + i * a.outer.stride[1];
    std::byte* plane = a.band + i * a.outer.stride[2];
    const auto send = [&](int64_t j) {
      const int64_t place = read<Index>(indices + j * step[1]) - a.interval.begin;
      if (static_cast<std::uint64_t>(place) >= count) [[unlikely]] {
        ++missed;
        return;
      }
      std::byte* cell = plane + j * step[2] + place * per_index;
      Cell result = read<Value>(values + j * step[0]);
      if constexpr (kAdds) result += read<Cell>(cell);
      std::memcpy(cell, &result, sizeof result);
    };
    for (int64_t j = 0; j < length; ++j) {
#pragma GCC unroll 4
      for (int64_t stretch = 0; stretch < kStretches; ++stretch) send(stretch * length + j);
    }
    for (int64_t j = kStretches * length; j < a.inner.count; ++j) send(j);
  }
  return a.outer.count * a.inner.count - missed;
}

template <class Index, class Sum, class Value>
int64_t add_floats(const Scatter::Args& args) {
  const auto [value, index, cell] = args.inner.stride;
  if (value == sizeof(Value) && index == sizeof(Index)) {
    if (cell == sizeof(Sum)) return scatter<Index, Sum, Value, true, Walk::channels>(args);
    if (cell == 0 && args.stride_per_index == sizeof(Sum))
      return scatter<Index, Sum, Value, true, Walk::plane>(args);
  }
  return scatter<Index, Sum, Value, true>(args);
}

template <class Index, class Sum>
ScatterFn adding_kernel(DType value) {
  return wide_type(value) == DType::float32 ? add_floats<Index, Sum, float>
                                            : add_floats<Index, double, double>;
}

template <class Index, class Bits>
constexpr ScatterFn kAssigningKernel = scatter<Index, Bits, Bits, false>;

template <class Index>
ScatterFn find_kernel(Scatter::Mode mode, DType value, DType cell) {
  if (mode == Scatter::Mode::add) {
    return cell == DType::float32 ? adding_kernel<Index, float>(value)
                                  : adding_kernel<Index, double>(value);
  }
  switch (size_of(value)) {
    case 1: return kAssigningKernel<Index, std::uint8_t>;
    case 2: return kAssigningKernel<Index, std::uint16_t>;
    case 4: return kAssigningKernel<Index, std::uint32_t>;
    default: return kAssigningKernel<Index, std::uint64_t>;
  }
}

void clear(std::byte* cells, int64_t total, int64_t cell_bytes) {
  for_each_piece(total, 1, [&](int64_t first, int64_t count) {
    std::memset(cells + first * cell_bytes, 0, count * cell_bytes);
  });
}

/// The type of a band's cells. One that many windows can add to is a double.
DType cell_type(const Axes& axes, Scatter::Mode mode, DType value) {
  if (mode == Scatter::Mode::assign) return value;
  const bool has_many = axes.has_edges() || volume(axes.transposed().max_taps()) > kMaxRoundings;
  return has_many ? DType::float64 : wide_type(value);
}

/// From a band in the workspace to the destination.
Map write_map(const Kernels& kernels, DType cell, DType result) {
  const MapKind convert = cell == DType::float32 ? MapKind::from_f32 : MapKind::from_f64;
  return {cell == result ? nullptr : kernels.map(convert, result),
          {bytes_of(cell)},
          {bytes_of(result)}};
}

/// Whether values can go straight to the destination, which then needs contiguous runs to clear.
bool can_work_in_place(const Axes& axes, const Map& write, const Operand* destination) {
  if (destination == nullptr || write.function != nullptr) return false;
  const int innermost = destination->size[kChannel] > 1 ? kChannel : kChannel - 1;
  return destination->stride[innermost] == write.dst.bytes &&
         Bands(axes, kMaxExtent).stride_per_index(destination->stride) != 0;
}

int64_t band_budget(const Problem& problem, Scatter::Search search, bool is_in_place) {
  const Axes& axes = problem.axes;
  // Where indices are given, a band needs no other buffers, and a larger one has less halo.
  const CacheBudgets& cache = problem.machine->cache;
  const int64_t cached_cells =
      (search == Scatter::Search::windows ? cache.second_level : cache.first_level) /
      bytes_of(DType::float32);
  constexpr int64_t kBufferCells = 1 << 20;
  if (search != Scatter::Search::planes) return cached_cells;
  // Every band of a plane reads all of its indices, so planes are kept whole where possible.
  const int64_t planes = saturating_product(axes.plane_cells(), axes.windows[kChannel].inputs());
  return std::max(cached_cells, is_in_place ? planes : std::min(planes, kBufferCells));
}

}  // namespace

Scatter::Scatter(const Problem& problem, Mode mode, Search search, DType value_type,
                 DType index_type, const Operand* destination)
    : transposed_(problem.axes.transposed()),
      cell_type_(cell_type(problem.axes, mode, value_type)),
      kernel_((index_type == DType::int32 ? find_kernel<std::int32_t>
                                          : find_kernel<int64_t>)(mode, value_type, cell_type_)),
      write_(write_map(problem.kernels(), cell_type_,
                       destination != nullptr ? destination->dtype : wide_type(value_type))),
      is_in_place_(can_work_in_place(problem.axes, write_, destination)),
      bands_(problem.axes, band_budget(problem, search, is_in_place_)) {
  for (int axis = 0; axis < kAxes; ++axis) {
    searches_whole_[axis] = search == Search::planes ? problem.axes.index_pitch[axis] != 0
                                                     : search == Search::readers &&
                                                           problem.axes.windows[axis].has_edges();
  }
  WorkspaceLayout layout;
  if (!is_in_place_) sums_ = layout.reserve(volume(band()), write_.src);
  if (mode == Mode::add && is_half(value_type)) {
    widen_ = {problem.kernels().map(MapKind::to_f32, value_type),
              {bytes_of(value_type)},
              {sizeof(float)}};
    widened_ =
        layout.reserve(std::min(kWidenedValues, volume(problem.axes.outputs())), sizeof(float));
  }
  workspace_bytes_ = layout.bytes();
}

int64_t Scatter::run(std::initializer_list<Source> sources, const Block& dst,
                     Workspace workspace) const {
  int64_t matched = 0;
  for_each_tile(dst.box, band(), [&](const Box& box) {
    if (is_in_place_) {
      matched += fill(sources, dst.part(box), workspace);
      return;
    }
    const Block sums{workspace.bytes(sums_, volume(box.size) * write_.src.bytes), box,
                     bands_.dense_strides(box.size, write_.src.bytes)};
    matched += fill(sources, sums, workspace);
    write_.apply(sums, dst.part(box));
  });
  return matched;
}

int64_t Scatter::fill(std::initializer_list<Source> sources, const Block& band,
                      Workspace workspace) const {
  const int64_t cell = write_.src.bytes;
  if (is_in_place_) {
    Nest<2> runs = nest_of(band, band, 0, kAxes);
    const int64_t length = runs.pop_run({cell, cell});
    runs.each([&](const Nest<2>::Offsets& at) { clear(band.data + at[0], length, cell); });
  } else {
    clear(band.data, volume(band.box.size), cell);
  }
  int64_t matched = 0;
  for (const auto& [values, indices] : sources) matched += send(values, indices, band, workspace);
  return matched;
}

int64_t Scatter::send(const Block& values, const Block& indices, const Block& band,
                      Workspace workspace) const {
  Box sources = transposed_.reach(band.box);
  for (int axis = 0; axis < kAxes; ++axis) {
    if (searches_whole_[axis]) sources.set(axis, values.box.range(axis));
  }
  if (volume(sources.size) == 0) return 0;
  if (!widen_) return place(values.part(sources), indices.part(sources), band);
  Extents piece = filled(1);
  for (int axis = kChannel; axis >= 0; --axis)
    piece[axis] = std::clamp<int64_t>(kWidenedValues / volume(piece), 1, sources.size[axis]);
  int64_t matched = 0;
  for_each_tile(sources, piece, [&](const Box& box) {
    const Block widened = workspace.block(widened_, box, sizeof(float));
    widen_->apply(values.part(box), widened);
    // Indices give the place within a plane, and the piece's position says which plane.
    Box planes = band.box;
    for (int axis = 0; axis < kAxes; ++axis) {
      if (transposed_.index_pitch[axis] == 0) planes.set(axis, box.range(axis));
    }
    matched += place(widened, indices.part(box), band.part(planes));
  });
  return matched;
}

int64_t Scatter::place(const Block& values, const Block& indices, const Block& band) const {
  const int64_t total = volume(values.box.size);
  Nest<3> nest = bands_.nest(values.box.size, values.stride, indices.stride, band.stride);
  Args args{};
  const Nest<3>::Level inner = nest.pop();
  const Nest<3>::Level outer = nest.pop();
  args.interval = bands_.interval(band.box);
  args.stride_per_index = bands_.stride_per_index(band.stride);
  int64_t matched = 0;
  nest.each([&](const Nest<3>::Offsets& at) {
    check_cancellation_within(total);
    for_each_piece(outer.count, inner.count, [&](int64_t row, int64_t rows) {
      for_each_piece(inner.count, 1, [&](int64_t column, int64_t columns) {
        const auto offset = [&](int i) {
          return at[i] + row * outer.stride[i] + column * inner.stride[i];
        };
        args.outer = {rows, outer.stride};
        args.inner = {columns, inner.stride};
        args.values = values.data + offset(0);
        args.indices = indices.data + offset(1);
        args.band = band.data + offset(2);
        matched += kernel_(args);
      });
    });
  });
  return matched;
}

}  // namespace ndpool::cpu

#include "cpu/jobs/tap_numbers.hpp"

#include "cpu/map.hpp"
#include "geometry/edges.hpp"

namespace ndpool::cpu {
namespace {

/// The kernels take the inner axes of a box as one row, and enough of them to fill a few vectors.
constexpr int64_t kLeastRowCells = 48;

int first_axis_of_row(const Extents& size) {
  int axis = kAxes;
  while (axis > 0 && volume(size, axis) < kLeastRowCells) --axis;
  return axis;
}

/// Makes `starts[0]` into an entry for each of `outputs`, plus the index of its first tap.
void tabulate_along(const geometry::Windows& windows, geometry::Range outputs, int64_t pitch,
                    std::int32_t* starts) {
  const int64_t inner = starts[0];
  const geometry::Range even = windows.is_sliding() ? windows.interior() : geometry::Range{};
  for (int64_t output = outputs.begin; output < outputs.end; ++output) {
    auto start = static_cast<std::int32_t>(inner + windows.taps(output).first * pitch);
    *starts++ = start;
    if (output < even.begin) continue;
    // The first taps of whole sliding windows lie evenly apart, which makes a loop of vectors.
    const int64_t more = std::min(even.end, outputs.end) - output - 1;
    if (more <= 0) continue;
    const auto step = static_cast<std::int32_t>(windows.rule().stride * pitch);
    for (int64_t i = 0; i < more; ++i) *starts++ = start += step;
    output += more;
  }
}

int64_t numbered_taps(const geometry::Windows& windows) {
  return std::max<int64_t>(windows.padded().max_taps(), 1);
}

}  // namespace

Extents tap_number_pitches(const Axes& axes) {
  Extents pitches = filled(1);
  for (int axis = 0; axis < kAxes; ++axis) {
    for (int other = 0; other < kAxes; ++other) {
      if (axes.plane_depth[other] < axes.plane_depth[axis])
        pitches[axis] *= numbered_taps(axes.windows[other]);
    }
  }
  return pitches;
}

TapNumbers::TapNumbers(const Problem& problem, DType index_type, const Extents& most_windows,
                       WorkspaceLayout& layout)
    : kernels_(&problem.kernels()),
      axes_(problem.axes),
      regular_{{}, axes_.outputs()},
      index_bytes_(bytes_of(index_type)) {
  const Extents pitches = tap_number_pitches(axes_);
  for (int axis = 0; axis < kAxes; ++axis) {
    const geometry::Windows& windows = axes_.windows[axis];
    if (windows.has_edges()) regular_.set(axis, windows.interior());
    if (axes_.index_pitch[axis] == 0) continue;
    plane_.push_back({axis, windows, windows.padded(), axes_.index_pitch[axis], pitches[axis],
                      numbered_taps(windows)});
  }
  std::sort(plane_.begin(), plane_.end(), [&](const Axis& a, const Axis& b) {
    return axes_.plane_depth[a.number] > axes_.plane_depth[b.number];
  });
  if (index_type != DType::int32) regular_.size = {};
  for (const Axis& axis : plane_) {
    if (axis.taps == 1 || volume(regular_.size) == 0) continue;
    pitches_.number_pitch[pitches_.axes] = static_cast<std::int32_t>(axis.number_pitch);
    pitches_.index_pitch[pitches_.axes++] =
        static_cast<std::int32_t>(axis.index_pitch * axis.windows.step());
  }

  const int64_t cells = volume(most_windows);
  indices_ = layout.reserve(cells, index_bytes_);
  numbers_ = layout.reserve(cells, 1);
  row_starts_ = layout.reserve(ceil_div(cells, kLeastRowCells), sizeof(std::int32_t));
  cell_starts_ = layout.reserve(cells, sizeof(std::int32_t));
}

void TapNumbers::encode(const Block& numbers, Workspace workspace) const {
  const Block staged = workspace.block(numbers_, numbers.box, 1);
  convert(kernels_->to_tap_numbers, indices(numbers.box, workspace), staged, workspace,
          [&](const std::byte* index, std::byte* number, const Extents& window) {
            const int64_t wide =
                index_bytes_ == 8 ? read<int64_t>(index) : read<std::int32_t>(index);
            *number = static_cast<std::byte>(number_of(wide, window));
          });
  Map::copy({1}).apply(staged, numbers);
}

Block TapNumbers::decode(const Block& numbers, Workspace workspace) const {
  const Block staged = workspace.block(numbers_, numbers.box, 1);
  const Block decoded = indices(numbers.box, workspace);
  if (volume(numbers.box.size) == 0) return decoded;
  Map::copy({1}).apply(numbers, staged);
  convert(kernels_->from_tap_numbers, decoded, staged, workspace,
          [&](std::byte* index, const std::byte* number, const Extents& window) {
            const int64_t wide = index_of(std::to_integer<int64_t>(*number), window);
            const auto narrow = static_cast<std::int32_t>(wide);
            std::memcpy(index, index_bytes_ == 8 ? static_cast<const void*>(&wide) : &narrow,
                        index_bytes_);
          });
  return decoded;
}

/// The kernel converts the whole box, and `convert_one` then corrects the irregular windows.
template <class ConvertOne>
void TapNumbers::convert(Kernel kernel, const Block& indices, const Block& numbers,
                         Workspace workspace, ConvertOne convert_one) const {
  const auto convert_each = [&](const Box& windows) {
    for_each_tile(windows, filled(1), [&](const Box& window) {
      convert_one(indices.part(window).data, numbers.part(window).data, window.begin);
    });
  };
  const Box& box = indices.box;
  const Box regular = intersection(regular_, box);
  if (volume(regular.size) == 0) return convert_each(box);

  const int split = first_axis_of_row(box.size);
  TapNumberArgs args = pitches_;
  args.indices = indices.data;
  args.numbers = numbers.data;
  args.rows = volume(box.size, 0, split);
  args.cells = volume(box.size, split);
  auto* const row_starts = workspace.items<std::int32_t>(row_starts_, args.rows);
  auto* const cell_starts = workspace.items<std::int32_t>(cell_starts_, args.cells);
  tabulate_starts(box, 0, split, row_starts);
  tabulate_starts(box, split, kAxes, cell_starts);
  args.row_starts = row_starts;
  args.cell_starts = cell_starts;
  kernel(args);
  for_each_border(box, regular, convert_each);
}

/// What the axes [first_axis, last_axis) add to the index of each window's first tap.
void TapNumbers::tabulate_starts(const Box& windows, int first_axis, int last_axis,
                                 std::int32_t* starts) const {
  starts[0] = 0;
  int64_t count = 1;
  for (int axis = last_axis - 1; axis >= first_axis; count *= windows.size[axis--]) {
    const geometry::Windows& along = axes_.windows[axis];
    const int64_t pitch = axes_.index_pitch[axis];
    if (count == 1) {
      tabulate_along(along, windows.range(axis), pitch, starts);
      continue;
    }
    // The first stretch is what the others are made from, so it is changed last.
    for (int64_t i = windows.size[axis] - 1; i >= 0; --i) {
      const auto start =
          static_cast<std::int32_t>(along.taps(windows.begin[axis] + i).first * pitch);
      std::transform(starts, starts + count, starts + i * count,
                     [start](std::int32_t inner) { return inner + start; });
    }
  }
}

int64_t TapNumbers::Axis::source(int64_t output, int64_t tap) const {
  const Taps real = padded.taps(output);
  if (tap >= real.count) return -1;
  const int64_t position = real.first + tap * padded.step();
  if (!windows.has_edges()) return position;
  const geometry::Section section = geometry::first_section(windows, {position, position + 1});
  return section.is_constant ? -1 : section.source;
}

int64_t TapNumbers::number_of(int64_t index, const Extents& window) const {
  if (index < 0) return kNoTap;
  int64_t number = 0;
  for (const Axis& axis : plane_) {
    const int64_t cell = index / axis.index_pitch % axis.windows.inputs();
    int64_t tap = 0;
    while (tap + 1 < axis.taps && axis.source(window[axis.number], tap) != cell) ++tap;
    number += tap * axis.number_pitch;
  }
  return number;
}

int64_t TapNumbers::index_of(int64_t number, const Extents& window) const {
  if (number == kNoTap) return -1;
  int64_t index = 0;
  for (const Axis& axis : plane_) {
    const int64_t tap = number / axis.number_pitch % axis.taps;
    index += axis.source(window[axis.number], tap) * axis.index_pitch;
  }
  return index;
}

}  // namespace ndpool::cpu

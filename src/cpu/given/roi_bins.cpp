#include "cpu/given/roi_bins.hpp"

#include "cpu/given/bounds.hpp"
#include "geometry/roi.hpp"

namespace ndpool::cpu {
namespace {

constexpr int64_t kBoxColumns = 5;

}  // namespace

RoiBins::RoiBins(const Kernels& kernels, const RoiSpec& spec, const Layout& boxes,
                 const Extents& images, DType real, WorkspaceLayout& shared,
                 WorkspaceLayout& layout)
    : kernels_(kernels),
      spec_(spec),
      boxes_(boxes),
      images_(images[kImageAxis]),
      real_(real),
      coordinates_(shared.reserve(boxes.element_count(), sizeof(double))),
      rois_(shared.reserve(boxes.shape()[0], sizeof(Roi))) {
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t bins = spec.output_size.get(axis, 1);
    const int64_t length = images[kHeightAxis + axis];
    const int64_t capacity =
        geometry::max_roi_taps(length, bins) * (spec.method == RoiMethod::bilinear_max ? 2 : 1);
    tables_[axis] = {bins,
                     length,
                     axis == 0 ? images[kWidthAxis] : 1,
                     capacity,
                     layout.reserve(bins + 1, sizeof(int64_t)),
                     layout.reserve(capacity, sizeof(int64_t)),
                     layout.reserve(capacity, bytes_of(real))};
  }
}

std::span<const Roi> RoiBins::read(const void* boxes, const Workers& workers) const {
  const FloatScope scope;
  const int64_t count = boxes_.shape()[0];
  const Workspace workspace = workers.first_workspace();
  auto* const values = workers.shared_workspace().items<double>(coordinates_, count * kBoxColumns);
  read_as_doubles(kernels_, {boxes, boxes_}, values);
  const std::span rois(workers.shared_workspace().items<Roi>(rois_, count), count);
  for (int64_t number = 0; number < count; ++number) {
    check_cancellation();
    const std::span<double, kBoxColumns> box(values + number * kBoxColumns, kBoxColumns);
    const int64_t image = scale_box(box, number, spec_.spatial_scale, real_, images_);
    Roi& roi = rois[number] = {number, image, {{{box[2], box[4]}, {box[1], box[3]}}}, {}};
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t taps = list_taps(roi, axis, workspace);
      for (const int64_t cell :
           std::span(workspace.items<int64_t>(tables_[axis].offsets, taps), taps))
        roi.reach[axis] = hull(roi.reach[axis], {cell, cell + 1});
    }
  }
  std::sort(rois.begin(), rois.end(), [](const Roi& a, const Roi& b) {
    return std::pair(a.image, a.number) < std::pair(b.image, b.number);
  });
  return rois;
}

BinArgs RoiBins::arguments(const Roi& roi, const Block& image, const Block& bins,
                           Workspace workspace) const {
  const auto describe = [&](int axis) {
    const Table& table = tables_[axis];
    const int64_t taps = list_taps(roi, axis, workspace);
    const int64_t first = image.box.begin[kHeightAxis + axis];
    const int64_t stride = image.stride[kHeightAxis + axis];
    auto* const offsets = workspace.items<int64_t>(table.offsets, taps);
    for (int64_t& offset : std::span(offsets, taps)) offset = (offset - first) * stride;
    return BinAxis{table.bins, workspace.items<int64_t>(table.bounds, table.bins + 1), offsets,
                   workspace.bytes(table.values, 0), bins.stride[kHeightAxis + axis]};
  };
  return {image.data, bins.data, nullptr, describe(0), describe(1), bins.box.size[kChannel]};
}

int64_t RoiBins::list_taps(const Roi& roi, int axis, Workspace workspace) const {
  const auto list_in = [&]<class Real>(Real /*example*/) {
    return spec_.method == RoiMethod::max
               ? list_whole_cells<Real>(tables_[axis], roi.edges[axis], workspace)
               : list_samples<Real>(tables_[axis], roi.edges[axis], workspace);
  };
  return real_ == DType::float32 ? list_in(float{}) : list_in(double{});
}

template <class Real>
int64_t RoiBins::list_whole_cells(const Table& table, std::array<double, 2> edges,
                                  Workspace workspace) const {
  using Index = std::conditional_t<sizeof(Real) == 4, std::int32_t, int64_t>;
  const geometry::WholeCellBins<Real> bins(static_cast<Real>(edges[0]), static_cast<Real>(edges[1]),
                                           table.bins, table.length);
  auto* const bounds = workspace.items<int64_t>(table.bounds, table.bins + 1);
  auto* const cells = workspace.items<int64_t>(table.offsets, table.capacity);
  auto* const indices = workspace.items<Index>(table.values, table.capacity);
  int64_t count = bounds[0] = 0;
  for (int64_t bin = 0; bin < table.bins; ++bin) {
    const geometry::Range own = bins.cells(bin);
    if (count + own.size() > table.capacity) throw WorkspaceOverrun();
    for (int64_t cell = own.begin; cell < own.end; ++cell, ++count) {
      cells[count] = cell;
      indices[count] = static_cast<Index>(cell * table.index_pitch);
    }
    bounds[bin + 1] = count;
  }
  return count;
}

// Samples that lie close together share their cells. For an average, such a cell is one tap with
// the sum of their weights. For a max it is two: a negative cell gives the most with its least
// weight, and any other with its greatest.
template <class Real>
int64_t RoiBins::list_samples(const Table& table, std::array<double, 2> edges,
                              Workspace workspace) const {
  const geometry::SampledBins<Real> bins(spec_, static_cast<Real>(edges[0]),
                                         static_cast<Real>(edges[1]), table.bins, table.length);
  const bool is_max = spec_.method == RoiMethod::bilinear_max;
  const int64_t per_cell = is_max ? 2 : 1;
  const Real share = 1 / static_cast<Real>(std::max<int64_t>(bins.samples(), 1));
  auto* const bounds = workspace.items<int64_t>(table.bounds, table.bins + 1);
  auto* const cells = workspace.items<int64_t>(table.offsets, table.capacity);
  auto* const weights = workspace.items<Real>(table.values, table.capacity);
  int64_t count = bounds[0] = 0;
  for (int64_t bin = 0; bin < table.bins; ++bin) {
    const int64_t first = count;
    const int64_t inside = bins.for_each_tap(bin, [&](int64_t cell, Real weight) {
      // Samples move one way, so only the last few cells can come again.
      constexpr int64_t kRecentCells = 3;
      int64_t tap = std::max(first, count - kRecentCells * per_cell);
      while (tap < count && cells[tap] != cell) tap += per_cell;
      if (tap == count) {
        if (count + per_cell > table.capacity) throw WorkspaceOverrun();
        for (; count < tap + per_cell; ++count) {
          cells[count] = cell;
          weights[count] = is_max ? weight : 0;
        }
      }
      weights[tap] = is_max ? std::min(weights[tap], weight) : weights[tap] + weight * share;
      if (is_max) weights[tap + 1] = std::max(weights[tap + 1], weight);
    });
    // A sample outside the image is 0, which takes part in a max as a weight of 0 does.
    if (is_max && inside > 0 && inside < bins.samples()) weights[first] = 0;
    bounds[bin + 1] = count;
  }
  return count;
}

}  // namespace ndpool::cpu

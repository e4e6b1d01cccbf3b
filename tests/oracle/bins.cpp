#include "oracle/bins.hpp"

#include "oracle/statistics.hpp"

namespace ndpool::oracle {
namespace {

struct Weighted {
  int64_t cell;
  Real weight;
};

/// What one bin reads along one axis.
struct BinSide {
  std::vector<Weighted> cells;
  bool has_sample_outside = false;
};

/// The rules round each step to `T`.
template <class T>
BinSide side_of(const RoiSpec& spec, Real first, Real second, int64_t bin, int64_t bins,
                int64_t length) {
  const T low = static_cast<T>(first) * static_cast<T>(spec.spatial_scale);
  const T high = static_cast<T>(second) * static_cast<T>(spec.spatial_scale);
  BinSide side;
  if (spec.method == RoiMethod::max) {
    const Real start = std::round(low);
    const T size =
        static_cast<T>(std::max<Real>(std::round(high) - start + 1, 1)) / static_cast<T>(bins);
    for (int64_t cell = 0; cell < length; ++cell) {
      if (cell >= start + std::floor(static_cast<T>(bin) * size) &&
          cell < start + std::ceil(static_cast<T>(bin + 1) * size)) {
        side.cells.push_back({cell, 1});
      }
    }
    return side;
  }
  const T shift = spec.aligned ? 0.5 : 0;
  const T start = low - shift;
  const T size =
      std::max<T>((high - shift) - start, spec.aligned ? -HUGE_VAL : 1) / static_cast<T>(bins);
  const auto count =
      spec.sampling_ratio > 0 ? spec.sampling_ratio : static_cast<int64_t>(std::ceil(size));
  const Real scale = spec.method == RoiMethod::bilinear_avg ? Real{1} / count : 1;
  for (int64_t i = 0; i < count; ++i) {
    const T at = start + static_cast<T>(bin) * size +
                 (static_cast<T>(i) + T{0.5}) * size / static_cast<T>(count);
    if (at < -1 || at > static_cast<T>(length) || length == 0) {
      side.has_sample_outside = true;
      continue;
    }
    const Real inside = std::clamp<Real>(at, 0, length - 1);
    const auto cell = static_cast<int64_t>(inside);
    side.cells.push_back({cell, (1 - (inside - cell)) * scale});
    side.cells.push_back({std::min(cell + 1, length - 1), (inside - cell) * scale});
  }
  return side;
}

/// Adds the result of one bin. `plane` is the offset of its input's first cell.
void add_bin(RoiMethod method, const std::vector<Weighted>& taps, bool has_sample_outside,
             const Values& input, int64_t plane, BinResults& results) {
  Real value = 0;
  Real magnitude = 0;
  Real index = -1;
  if (method == RoiMethod::max && !taps.empty()) value = -std::numeric_limits<float>::max();
  if (method == RoiMethod::bilinear_max && !taps.empty() && !has_sample_outside) value = -kInfinity;
  for (const auto& [cell, weight] : taps) {
    const Real term = weight * input.cells[plane + cell];
    if (method == RoiMethod::bilinear_avg) {
      value += term;
      magnitude += std::abs(term);
    } else if (term > value) {
      value = term;
      index = cell;
      magnitude = method == RoiMethod::max ? 0 : std::abs(term);
    }
  }
  results.values.exact.cells.push_back(value);
  results.values.tolerance.push_back(Tolerance(Op::avg, input.dtype).of(magnitude));
  results.indices.cells.push_back(index);
}

}  // namespace

BinResults rois(const RoiSpec& spec, const Values& input, const Values& boxes,
                const Values* grad_output) {
  const Shape& from = input.shape;
  const Shape to{boxes.shape[0], from[1], spec.output_size.get(0, 0), spec.output_size.get(1, 0)};
  BinResults results{{{input.dtype, to, {}}, {}},
                     {DType::int64, to, {}},
                     Expected::exactly(Values::filled(input.dtype, from))};
  const auto side = input.dtype == DType::float64 ? side_of<double> : side_of<float>;
  const Tolerance tolerance(Op::avg, input.dtype);
  for (int64_t output = 0; output < cell_count(to); ++output) {
    const int64_t number = output / (to[1] * to[2] * to[3]);
    const Real* const box = &boxes.cells[5 * number];
    const BinSide down = side(spec, box[2], box[4], output / to[3] % to[2], to[2], from[2]);
    const BinSide across = side(spec, box[1], box[3], output % to[3], to[3], from[3]);
    std::vector<Weighted> taps;
    for (const Weighted& row : down.cells) {
      for (const Weighted& column : across.cells)
        taps.push_back({row.cell * from[3] + column.cell, row.weight * column.weight});
    }
    const int64_t channel = output / (to[2] * to[3]) % to[1];
    const int64_t plane = (static_cast<int64_t>(box[0]) * from[1] + channel) * from[2] * from[3];
    add_bin(spec.method, taps, down.has_sample_outside || across.has_sample_outside, input, plane,
            results);
    if (grad_output == nullptr) continue;
    if (spec.method == RoiMethod::max) {
      const auto index = static_cast<int64_t>(results.indices.cells.back());
      taps.assign(index >= 0 ? 1 : 0, {index, 1});
    }
    for (const auto& [cell, weight] : taps) {
      const Real term = weight * grad_output->cells[output];
      results.gradient.exact.cells[plane + cell] += term;
      results.gradient.tolerance[plane + cell] += tolerance.of(std::abs(term));
    }
  }
  return results;
}

BinResults fractional_max(const Dims& kernel, const Values& input, const Values& samples,
                          const Shape& output) {
  BinResults results{Expected::exactly(Values::filled(input.dtype, output)),
                     Values::filled(DType::int64, output),
                     {}};
  const int axes = kernel.size();
  const int64_t planes = output[0] * output[1];
  const auto rounded = [&](Real x) { return round_to(samples.dtype, x); };
  for (int64_t place = 0; place < cell_count(output); ++place) {
    const int64_t plane = place / (cell_count(output) / planes);
    const int64_t first = plane * (cell_count(input.shape) / planes);
    std::vector<Tap> taps{{first, 0}};
    int64_t pitch = 1;
    for (int64_t axis = axes - 1, rest = place; axis >= 0; --axis) {
      const int full_axis = static_cast<int>(axis) + 2;
      const int64_t taps_here = kernel[static_cast<int>(axis)];
      const int64_t last = input.shape[full_axis] - taps_here;
      const int64_t window = rest % output[full_axis];
      rest /= output[full_axis];
      int64_t start = last;
      if (window + 1 < output[full_axis]) {
        // Double rounding could tell long double from double, so such steps are taken in double.
        const auto u = static_cast<double>(samples.cells[plane * axes + axis]);
        const auto step = [&](double x) { return static_cast<double>(rounded(x)); };
        const double alpha = step(step(last) / step(output[full_axis] - 1));
        start = std::min<int64_t>(
            std::floor(step(step(step(window) + u) * alpha)) - std::floor(step(u * alpha)), last);
      }
      std::vector<Tap> wider;
      for (int64_t cell = start; cell < start + taps_here; ++cell) {
        for (const Tap& inner : taps)
          wider.push_back({inner.cell + cell * pitch, inner.index + cell * pitch});
      }
      taps = wider;
      pitch *= input.shape[full_axis];
    }
    const Tap& best = *winner(Op::max, {place, taps, 1}, input);
    results.values.exact.cells[place] = input.cells[best.cell];
    results.indices.cells[place] = best.index;
  }
  return results;
}

}  // namespace ndpool::oracle

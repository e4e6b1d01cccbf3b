#include "cpu/divisors.hpp"

#include "core/dtype.hpp"

namespace ndpool::cpu {
namespace {

/// With no more channels than this, a divisor per pixel would make the map's runs too short.
constexpr int64_t kFewChannels = 8;

}  // namespace

Divisors::Divisors(const Axes& axes, const Spec& spec, DType type)
    : axes_(axes),
      kind_(spec.divisor),
      constant_(spec.divisor == Divisor::constant ? spec.divisor_value : 1),
      type_(type) {}

Extents Divisors::table_size(const Box& outputs) const {
  Extents size = filled(1);
  for (int axis = 0; axis < kChannel; ++axis) {
    if (axes_.is_pooled(axis) &&
        !axes_.windows[axis].has_uniform_divisor(outputs.range(axis), kind_)) {
      size[axis] = outputs.size[axis];
    }
  }
  if (size[kChannel - 1] > 1 && axes_.windows[kChannel].inputs() <= kFewChannels) {
    size[kChannel] = outputs.size[kChannel];
  }
  return size;
}

float Divisors::of_first_window() const {
  auto divisor = static_cast<float>(constant_);
  for (const geometry::Windows& windows : axes_.windows)
    divisor *= static_cast<float>(windows.divisor(0, kind_));
  return divisor;
}

void Divisors::lay_out(const Extents& outputs, WorkspaceLayout& layout) {
  Extents size = table_size({{}, axes_.outputs()});
  for (int axis = 0; axis < kAxes; ++axis) size[axis] = std::min(size[axis], outputs[axis]);
  table_ = layout.reserve(std::max<int64_t>(volume(size), 1), bytes_of(type_));
  factors_ = layout.reserve(std::max<int64_t>(*std::max_element(size.begin(), size.end()), 1),
                            bytes_of(type_));
}

SideOperand Divisors::tabulate(const Box& outputs, Workspace workspace) const {
  if (volume(outputs.size) == 0) return {};
  if (type_ == DType::float32) return tabulate_as<float>(outputs, workspace);
  if (type_ == DType::float64) return tabulate_as<double>(outputs, workspace);
  return tabulate_as<int64_t>(outputs, workspace);
}

template <class T>
SideOperand Divisors::tabulate_as(const Box& outputs, Workspace workspace) const {
  const Extents size = table_size(outputs);
  T* const table = workspace.items<T>(table_, volume(size));
  T* const factors = workspace.items<T>(factors_, *std::max_element(size.begin(), size.end()));
  SideOperand side{reinterpret_cast<std::byte*>(table), 0, dense_strides(size, sizeof(T))};

  table[0] = static_cast<T>(constant_);
  for (int axis = 0; axis < kAxes; ++axis) {
    if (size[axis] > 1) continue;
    side.stride[axis] = 0;
    if (axes_.is_pooled(axis))
      table[0] *= static_cast<T>(axes_.windows[axis].divisor(outputs.begin[axis], kind_));
  }
  // An outer product, grown in place from the innermost axis.
  int64_t length = 1;
  for (int axis = kChannel; axis >= 0; --axis) {
    if (size[axis] == 1) continue;
    axes_.windows[axis].tabulate_divisors(outputs.range(axis), kind_, factors);
    for (int64_t i = size[axis] - 1; i >= 0; --i) {
      const T factor = factors[i];
      T* const row = table + i * length;
      if (i + 1 < size[axis] && factor == factors[i + 1]) {
        std::copy_n(row + length, length, row);
      } else {
        std::transform(table, table + length, row, [factor](T inner) { return inner * factor; });
      }
    }
    length *= size[axis];
  }
  // Kernels load whole vectors of divisors; a stray one must not raise a flag.
  std::fill_n(table + length, kWorkspaceAlignment / sizeof(T), T{1});
  return side;
}

}  // namespace ndpool::cpu

// Checks an array that is passed to a stream, and turns it into a block.
#pragma once

#include "core/dtype.hpp"
#include "core/overlap.hpp"
#include "cpu/placement.hpp"

namespace ndpool::stream {

/// One of the arrays of a call. Callers reuse layouts, so the checks of the last one are kept.
class Port {
 public:
  /// `model` is dense, and two frames long so that it has a memory order.
  Port(std::string_view name, const Layout& model, int axis, bool is_written)
      : name_(name), model_(model), axis_(axis), is_written_(is_written) {}

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] const Layout& model() const { return model_; }
  /// The array that was last bound.
  [[nodiscard]] NamedArray array() const { return {name_, block_.data, footprint_}; }
  [[nodiscard]] int64_t length() const { return layout_.shape()[axis_]; }
  /// Whether the two innermost axes are dense, as kernels that work in place require.
  [[nodiscard]] bool is_packed() const { return is_packed_; }

  /// Checks `view` and gives its cells, which start at `position` on the stream's axis.
  const cpu::Block& bind(const ConstView& view, const cpu::Placement& placement, int64_t position) {
    if (view.layout.rank() == 0 || view.layout != layout_) adopt(view.layout, placement);
    block_.data = static_cast<std::byte*>(const_cast<void*>(view.data));
    array().check_not_null();
    block_.box.begin[placement.slot(axis_)] = position;
    return block_;
  }

 private:
  static constexpr int64_t kLeastColdBytes = 4 << 10;

  void adopt(const Layout& layout, const cpu::Placement& placement) {
    if (layout.dtype() != model_.dtype()) {
      fail<TypeError>(name_, " has type ", name_of(layout.dtype()), "; in this stream it must be ",
                      name_of(model_.dtype()));
    }
    Shape shape = model_.shape();
    if (layout.rank() == shape.size()) shape[axis_] = layout.shape()[axis_];
    if (layout.shape() != shape) {
      fail(name_, " has shape ", layout.shape(), "; in this stream it must be ", shape,
           ", with any length on axis ", axis_);
    }
    if (is_written_) check_writable(name_, layout);
    layout_ = layout;
    footprint_ = Footprint(layout);
    block_ = placement.block({static_cast<const void*>(nullptr), layout},
                             geometry::Region::at_origin(shape));
    const int64_t cell = bytes_of(layout.dtype());
    // A chunk is new to the process, and most likely to the caches too.
    block_.is_cold = !is_written_ && layout.element_count() * cell >= kLeastColdBytes;
    is_packed_ = block_.stride[cpu::kChannel] == cell &&
                 block_.stride[cpu::kChannel - 1] == cell * block_.box.size[cpu::kChannel];
    // Where the stream's axis is innermost and not pooled, rows may have any pitch.
    if (placement.slot(axis_) == cpu::kChannel) is_packed_ = block_.stride[cpu::kChannel] == cell;
  }

  std::string_view name_;
  Layout model_;
  int axis_;
  bool is_written_;
  Layout layout_;
  Footprint footprint_;
  cpu::Block block_;
  bool is_packed_ = false;
};

}  // namespace ndpool::stream

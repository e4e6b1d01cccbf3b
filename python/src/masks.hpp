// The arguments `where` and `weights`.
#pragma once

#include <memory>

#include "array.hpp"
#include "ndpool/masks.hpp"
#include "ndpool/spec.hpp"

namespace ndpool::python {

/// Most calls have neither, and small ones would notice the making of two empty `Array`s.
class MaskArrays {
 public:
  using Borrow = Array (*)(std::string_view, nb::handle, Access);

  MaskArrays(nb::handle where, nb::handle weights, Borrow borrow = borrow_array) {
    if (!where.is_none()) where_ = std::make_unique<Array>(borrow("where", where, Access::read));
    // Weights get no gradient, so a tensor that autograd is following is refused.
    if (!weights.is_none())
      weights_ = std::make_unique<Array>(borrow("weights", weights, Access::read_untracked));
  }

  /// Each is null if its argument is `None`.
  [[nodiscard]] const Array* where() const { return where_.get(); }
  [[nodiscard]] const Array* weights() const { return weights_.get(); }
  [[nodiscard]] const void* where_data() const { return where_ ? where_->view.data : nullptr; }
  [[nodiscard]] const void* weights_data() const {
    return weights_ ? weights_->view.data : nullptr;
  }

  [[nodiscard]] Masks views() const;
  [[nodiscard]] MaskLayouts layouts() const;

 private:
  std::unique_ptr<Array> where_;
  std::unique_ptr<Array> weights_;
};

/// Throws unless the spec can take these masks on an input of `shape`, and gives their types. For
/// work whose masks reach the engine only in parts, or not at all.
MaskTypes check_masks(const Spec& spec, const MaskLayouts& masks, const Shape& shape);

}  // namespace ndpool::python

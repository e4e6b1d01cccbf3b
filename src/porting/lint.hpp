// Finds where an ONNX pooling node's shape or values depend on the runtime or the opset.
#pragma once

#include "porting/replacement.hpp"

namespace ndpool::porting {

struct Finding {
  std::string rule;
  std::string reason;
  std::string fix;
  /// What to put in the node's place, if the fix is that.
  std::vector<Step> replacement{};
};

/// `node` is in the onnx dialect, but a QLinear operator comes without its scales and zero points.
/// A fault in it is a finding too. `is_in_qdq_form` says that the node stands between a
/// DequantizeLinear of bytes and a QuantizeLinear.
std::vector<Finding> lint_pool(const NamedLayer& node, const PartialShape& input,
                               bool is_in_qdq_form = false);

/// For a MaxUnpool that is given an `output_shape`, whose values are `requested` if constant.
std::vector<Finding> lint_unpool(const Attributes& attributes, const PartialShape& input,
                                 const PartialShape& requested);

}  // namespace ndpool::porting

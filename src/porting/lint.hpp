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

/// `node` is in the onnx dialect. A fault in it is a finding too.
std::vector<Finding> lint_pool(const NamedLayer& node, const PartialShape& input);

/// For a MaxUnpool that is given an `output_shape`, whose values are `requested` if constant.
std::vector<Finding> lint_unpool(const Attributes& attributes, const PartialShape& input,
                                 const PartialShape& requested);

}  // namespace ndpool::porting

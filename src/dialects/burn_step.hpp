// Where the sixteen types of IR op become one. Code past this point has no templates.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dialects/dialects.hpp"
#include "ndpool/burn_ir.hpp"

namespace ndpool::burn {

struct Step {
  Spec spec;
  TensorIr x;
  TensorIr out;
  std::optional<TensorIr> grad{};
  std::optional<TensorIr> indices{};
  std::optional<TensorIr> out_indices{};
};

/// Throws `Error` if the op's tensors disagree with it or with each other.
Step checked_step(const OperationIr& op);

/// The name of each alternative of `OperationIr`, with `suffix`.
std::vector<std::string> op_names(std::string_view suffix);

/// The dialect's layer for the alternative of `OperationIr` at `position`.
dialects::Layer read_op_layer(std::size_t position, dialects::Fields& attributes,
                              std::optional<Release> release);

}  // namespace ndpool::burn

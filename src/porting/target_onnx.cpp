#include "porting/target_parts.hpp"

namespace ndpool::porting {
namespace {

/// Writes only nodes in which lint.cpp finds nothing that a choice of attributes could avoid.
class Onnx final : public Target {
 public:
  explicit Onnx(const std::string& asked)
      : Target(std::to_string(dialects::onnx_opset(asked))), opset_(dialects::onnx_opset(asked)) {}

  [[nodiscard]] Abilities abilities() const override {
    return {.title = concat("ONNX opset ", opset_),
            .most_axes = kMaxRank - 2,
            .has_lp = true,
            .needs_whole_p = opset_ > 1};
  }
  [[nodiscard]] bool dilates(Op op) const override {
    return opset_ >= (op == Op::max ? 10 : op == Op::lp ? 18 : 19);
  }

  [[nodiscard]] std::vector<Form> forms(const LayerRequest& request) const override {
    std::vector<Form> plain{{.limit = PadLimit::below_kernel}};
    if (all_are(request.dilation, 1) && !skips_cells(request)) {
      plain.push_back({.mode = Padding::Mode::same_upper});
      plain.push_back({.mode = Padding::Mode::same_lower});
    }
    // ONNX Runtime 1.26 folds a pad of zeros into the average after it. In ceil mode that
    // can change the divisor, or drop a last window that starts in the pad.
    if (opset_ >= 10 && request.op != Op::lp) {
      plain.push_back({.limit = PadLimit::below_kernel,
                       .rounding = Rounding::ceil_keep,
                       .has_contested_ends = true,
                       .needs_bare_input = true});
    }
    std::vector<Form> result = with_divisors(request, plain, {Divisor::input, Divisor::padded});
    std::erase_if(result, [&](const Form& form) {
      return form.divisor == Divisor::padded && (opset_ < 7 || form.rounding != Rounding::floor);
    });
    return result;
  }

  [[nodiscard]] NamedLayer sliding(const LayerRequest& request) const override {
    Attributes attributes{{"kernel_shape", to_attribute(request.kernel)},
                          {"strides", to_attribute(request.stride)}};
    if (is_padded(request)) attributes.emplace_back("pads", both_sides(request));
    if (request.form.mode != Padding::Mode::given) {
      const bool is_upper = request.form.mode == Padding::Mode::same_upper;
      attributes.emplace_back("auto_pad", is_upper ? "SAME_UPPER" : "SAME_LOWER");
    }
    if (!all_are(request.dilation, 1))
      attributes.emplace_back("dilations", to_attribute(request.dilation));
    if (has_ceil_mode(request)) attributes.emplace_back("ceil_mode", 1);
    if (request.form.divisor == Divisor::padded &&
        (is_padded(request) || request.form.mode != Padding::Mode::given)) {
      attributes.emplace_back("count_include_pad", 1);
    }
    if (request.indices && opset_ >= 8) {
      if (request.indices == IndexBase::tensor_column_major)
        attributes.emplace_back("storage_order", 1);
      attributes.emplace_back("return_indices", true);
    }
    return named(request, "", std::move(attributes));
  }

  [[nodiscard]] std::optional<NamedLayer> adaptive(const LayerRequest& request) const override {
    if (!all_are(request.output_size, 1)) return std::nullopt;
    return named(request, "Global", {});
  }

  /// A node is always written anew, in a form that every runtime reads alike.
  [[nodiscard]] std::optional<NamedLayer> respelt(const NamedLayer& /*source*/,
                                                  const LayerRequest& /*request*/) const override {
    return std::nullopt;
  }

 private:
  NamedLayer named(const LayerRequest& request, const char* prefix, Attributes attributes) const {
    if (request.op == Op::lp) {
      attributes.emplace_back("p",
                              opset_ == 1 ? Attribute(request.p) : static_cast<int64_t>(request.p));
    }
    const char* family = averages(request) ? "Average" : request.op == Op::lp ? "Lp" : "Max";
    return layer(concat(prefix, family, "Pool"), std::move(attributes));
  }

  int opset_;
};

}  // namespace

std::unique_ptr<Target> make_onnx_target(const std::string& version) {
  return std::make_unique<Onnx>(version);
}

}  // namespace ndpool::porting

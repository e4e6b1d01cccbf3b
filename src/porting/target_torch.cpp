#include "porting/target_parts.hpp"

namespace ndpool::porting {
namespace {

class Torch final : public Target {
 public:
  [[nodiscard]] Abilities abilities() const override {
    return {.title = "PyTorch", .needs_batch = false, .has_lp = true};
  }
  [[nodiscard]] bool dilates(Op op) const override { return op == Op::max; }

  [[nodiscard]] std::vector<Form> forms(const LayerRequest& request) const override {
    if (request.op == Op::lp) return {{}};
    const Form floor{.limit = PadLimit::symmetric_to_half_kernel,
                     .needs_whole_kernel = averages(request) && request.kernel.size() == 3};
    Form ceil = floor;
    ceil.rounding = Rounding::ceil;
    std::vector<Divisor> divisors{Divisor::padded, Divisor::input};
    if (request.kernel.size() > 1) divisors.push_back(Divisor::constant);
    return with_divisors(request, {floor, ceil}, divisors);
  }

  [[nodiscard]] NamedLayer sliding(const LayerRequest& request) const override {
    Attributes attributes;
    if (request.op == Op::lp) attributes.emplace_back("norm_type", request.p);
    attributes.emplace_back("kernel_size", brief(request.kernel));
    attributes.emplace_back("stride", brief(request.stride));
    if (is_padded(request)) attributes.emplace_back("padding", brief(request.before));
    if (!all_are(request.dilation, 1)) attributes.emplace_back("dilation", brief(request.dilation));
    if (has_ceil_mode(request)) attributes.emplace_back("ceil_mode", true);
    if (request.indices) attributes.emplace_back("return_indices", true);
    if (averages(request) && request.form.divisor == Divisor::input && is_padded(request)) {
      attributes.emplace_back("count_include_pad", false);
    }
    if (request.form.divisor == Divisor::constant) {
      int64_t cells = 1;
      for (const int64_t size : request.kernel) cells = checked(Int128{cells} * size, "the kernel");
      attributes.emplace_back("divisor_override",
                              request.op == Op::sum ? request.sum_divisor : cells);
    }
    const char* family = averages(request) ? "Avg" : request.op == Op::lp ? "LP" : "Max";
    return layer(concat(family, "Pool", request.kernel.size(), 'd'), attributes);
  }

  [[nodiscard]] std::optional<NamedLayer> adaptive(const LayerRequest& request) const override {
    if (request.op == Op::lp || request.output_size.size() > abilities().most_axes)
      return std::nullopt;
    Attribute::List sizes;
    for (const int64_t size : request.output_size) {
      sizes.push_back(size == PerAxis::kNone ? Attribute() : Attribute(size));
    }
    const bool keeps = request.output_size[0] == PerAxis::kNone;
    const bool is_uniform = !keeps && all_are(request.output_size, request.output_size[0]);
    Attributes attributes{{"output_size", is_uniform ? sizes[0] : Attribute(sizes)}};
    if (request.indices) attributes.emplace_back("return_indices", true);
    const char* family = averages(request) ? "Avg" : "Max";
    return layer(concat("Adaptive", family, "Pool", sizes.size(), 'd'), attributes);
  }
};

}  // namespace

std::unique_ptr<Target> make_torch_target(const std::string& /*version*/) {
  return std::make_unique<Torch>();
}

}  // namespace ndpool::porting

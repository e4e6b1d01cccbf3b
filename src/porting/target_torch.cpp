#include "porting/target_parts.hpp"

namespace ndpool::porting {
namespace {

class Torch final : public Target {
 public:
  [[nodiscard]] Abilities abilities() const override {
    return {.title = "PyTorch", .needs_batch = false, .has_lp = true};
  }
  [[nodiscard]] bool dilates(Op op) const override { return op == Op::max; }

  [[nodiscard]] std::vector<Form> forms(const Wish& wish) const override {
    if (wish.op == Op::lp) return {{}};
    const Form floor{.limit = PadLimit::symmetric_to_half_kernel,
                     .needs_whole_kernel = averages(wish) && wish.kernel.size() == 3};
    Form ceil = floor;
    ceil.rounding = Rounding::ceil;
    std::vector<Divisor> divisors{Divisor::padded, Divisor::input};
    if (wish.kernel.size() > 1) divisors.push_back(Divisor::constant);
    return with_divisors(wish, {floor, ceil}, divisors);
  }

  [[nodiscard]] NamedLayer sliding(const Wish& wish) const override {
    Attributes attributes;
    if (wish.op == Op::lp) attributes.emplace_back("norm_type", wish.p);
    attributes.emplace_back("kernel_size", brief(wish.kernel));
    attributes.emplace_back("stride", brief(wish.stride));
    if (is_padded(wish)) attributes.emplace_back("padding", brief(wish.before));
    if (!all_are(wish.dilation, 1)) attributes.emplace_back("dilation", brief(wish.dilation));
    if (has_ceil_mode(wish)) attributes.emplace_back("ceil_mode", true);
    if (wish.indices) attributes.emplace_back("return_indices", true);
    if (averages(wish) && wish.form.divisor == Divisor::input && is_padded(wish)) {
      attributes.emplace_back("count_include_pad", false);
    }
    if (wish.form.divisor == Divisor::constant) {
      int64_t cells = 1;
      for (const int64_t size : wish.kernel) cells = checked(Int128{cells} * size, "the kernel");
      attributes.emplace_back("divisor_override", wish.op == Op::sum ? wish.sum_divisor : cells);
    }
    const char* family = averages(wish) ? "Avg" : wish.op == Op::lp ? "LP" : "Max";
    return layer(concat(family, "Pool", wish.kernel.size(), 'd'), attributes);
  }

  [[nodiscard]] std::optional<NamedLayer> adaptive(const Wish& wish) const override {
    if (wish.op == Op::lp || wish.output_size.size() > abilities().most_axes) return std::nullopt;
    Attribute::List sizes;
    for (const int64_t size : wish.output_size) {
      sizes.push_back(size == PerAxis::kNone ? Attribute() : Attribute(size));
    }
    const bool keeps = wish.output_size[0] == PerAxis::kNone;
    const bool is_uniform = !keeps && all_are(wish.output_size, wish.output_size[0]);
    Attributes attributes{{"output_size", is_uniform ? sizes[0] : Attribute(sizes)}};
    if (wish.indices) attributes.emplace_back("return_indices", true);
    const char* family = averages(wish) ? "Avg" : "Max";
    return layer(concat("Adaptive", family, "Pool", sizes.size(), 'd'), attributes);
  }
};

}  // namespace

std::unique_ptr<Target> make_torch_target(const std::string& /*version*/) {
  return std::make_unique<Torch>();
}

}  // namespace ndpool::porting

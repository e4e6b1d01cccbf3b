#include "dialects/burn_fields.hpp"
#include "porting/target_parts.hpp"

namespace ndpool::porting {
namespace {

class Burn final : public Target {
 public:
  explicit Burn(const std::string& asked)
      : Target(asked.empty() ? "0.21" : asked), release_(burn::release_named(version()).value()) {}

  [[nodiscard]] Abilities abilities() const override {
    return {.title = "Burn " + version(), .most_axes = 2};
  }
  [[nodiscard]] bool dilates(Op op) const override { return op == Op::max; }

  [[nodiscard]] std::vector<Form> forms(const LayerRequest& request) const override {
    std::vector<Form> even{{.limit = PadLimit::symmetric}};
    if (release_ >= burn::Release::v0_20) {
      even.push_back({.limit = PadLimit::symmetric, .rounding = Rounding::ceil_keep});
    }
    std::vector<Form> result = with_divisors(request, even, {Divisor::padded, Divisor::input});
    if (release_ < burn::Release::v0_21) return result;
    std::vector<Divisor> divisors{Divisor::padded};
    if (!burn::counts_uneven_padding(release_)) divisors.push_back(Divisor::input);
    const std::vector<Form> uneven{{.limit = PadLimit::any},
                                   {.limit = PadLimit::any, .rounding = Rounding::ceil_keep},
                                   {.mode = Padding::Mode::same_undilated}};
    for (const Form& form : with_divisors(request, uneven, divisors)) result.push_back(form);
    return result;
  }

  [[nodiscard]] NamedLayer sliding(const LayerRequest& request) const override {
    const int axes = request.kernel.size();
    Attributes attributes{{"kernel_size", sizes(request.kernel)},
                          {axes == 1 ? "stride" : "strides", sizes(request.stride)}};
    if (request.form.mode != Padding::Mode::given) attributes.emplace_back("padding", "Same");
    if (is_padded(request)) {
      const bool names_each_side = release_ >= burn::Release::v0_21;
      const Attribute amounts = names_each_side ? both_sides(request) : sizes(request.before);
      attributes.emplace_back("padding", Attributes{{"Explicit", amounts}});
    }
    if (!all_are(request.dilation, 1)) attributes.emplace_back("dilation", sizes(request.dilation));
    if (averages(request) && request.form.divisor == Divisor::input &&
        (is_padded(request) || request.form.mode != Padding::Mode::given)) {
      attributes.emplace_back("count_include_pad", false);
    }
    if (has_ceil_mode(request)) attributes.emplace_back("ceil_mode", true);
    return layer(concat(averages(request) ? "Avg" : "Max", "Pool", axes, "dConfig"), attributes);
  }

  [[nodiscard]] std::optional<NamedLayer> adaptive(const LayerRequest& request) const override {
    const Dims& size = request.output_size;
    const int most_axes = version().starts_with("0.22") ? 3 : 2;
    if (!averages(request) || size.size() > most_axes || keeps_an_axis(request))
      return std::nullopt;
    return layer(concat("AdaptiveAvgPool", size.size(), "dConfig"), {{"output_size", sizes(size)}});
  }

  [[nodiscard]] std::optional<NamedLayer> respelt(const NamedLayer& source,
                                                  const LayerRequest& request) const override {
    // Burn's releases spell these two differently.
    dialects::Fields fields(source.attributes);
    const auto padding = fields.find("padding");
    const bool may_differ =
        fields.has("ceil_mode") || (padding && padding->get_if<std::string>() == nullptr);
    if (may_differ && source.version != version()) return std::nullopt;
    return Target::respelt(source, request);
  }

 private:
  static Attribute sizes(const Dims& values) {
    return values.size() == 1 ? Attribute(values[0]) : to_attribute(values);
  }

  burn::Release release_;
};

}  // namespace

std::unique_ptr<Target> make_burn_target(const std::string& version) {
  return std::make_unique<Burn>(version);
}

}  // namespace ndpool::porting

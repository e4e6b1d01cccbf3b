#include "porting/target_parts.hpp"

namespace ndpool::porting {
namespace {

/// Writes the names of TensorRT 10's Python API.
class TensorRt final : public Target {
 public:
  [[nodiscard]] Abilities abilities() const override {
    return {.title = "TensorRT", .least_axes = 2, .has_blend = true};
  }
  [[nodiscard]] bool dilates(Op /*op*/) const override { return false; }

  [[nodiscard]] std::vector<Form> forms(const LayerRequest& request) const override {
    std::vector<Form> plain{{.limit = PadLimit::any},
                            {.limit = PadLimit::any, .rounding = Rounding::ceil_keep}};
    if (!skips_cells(request)) {
      plain.push_back({.mode = Padding::Mode::same_upper});
      plain.push_back({.mode = Padding::Mode::same_lower});
    }
    // No written pad is neutral to both a max and an average.
    for (Form& form : plain) form.needs_bare_input = request.op == Op::blend;
    return with_divisors(request, plain, {Divisor::input, Divisor::padded});
  }

  [[nodiscard]] NamedLayer sliding(const LayerRequest& request) const override {
    Attributes attributes{{"window_size_nd", to_attribute(request.kernel)},
                          {"stride_nd", to_attribute(request.stride)}};
    if (is_padded(request)) {
      attributes.emplace_back("pre_padding", to_attribute(request.before));
      attributes.emplace_back("post_padding", to_attribute(request.after));
    }
    if (has_ceil_mode(request)) attributes.emplace_back("padding_mode", "EXPLICIT_ROUND_UP");
    if (request.form.mode != Padding::Mode::given) {
      const bool is_upper = request.form.mode == Padding::Mode::same_upper;
      attributes.emplace_back("padding_mode", is_upper ? "SAME_UPPER" : "SAME_LOWER");
    }
    if (!averages(request)) return layer("MAX", attributes);
    attributes.emplace_back("average_count_excludes_padding",
                            request.form.divisor == Divisor::input);
    if (request.op != Op::blend) return layer("AVERAGE", attributes);
    attributes.emplace_back("blend_factor", request.blend);
    return layer("MAX_AVERAGE_BLEND", attributes);
  }

  [[nodiscard]] std::optional<NamedLayer> respelt(const NamedLayer& source,
                                                  const LayerRequest& /*request*/) const override {
    Attributes attributes;
    for (const auto& [name, value] : source.attributes) {
      const dialects::Field field(name, value);
      if (field.is_null()) continue;
      if (name == "padding_mode") {
        const tensorrt::PaddingMode mode = dialects::read_padding_mode(field);
        // TensorRT 10 has lost the two Caffe modes.
        if (mode >= tensorrt::PaddingMode::kCAFFE_ROUND_DOWN) return std::nullopt;
        attributes.emplace_back(name, python_name(debug_string(mode)));
      } else {
        const bool is_renamed = name == "window_size" || name == "stride" || name == "padding";
        attributes.emplace_back(is_renamed ? name + "_nd" : name, value);
      }
    }
    return layer(python_name(source.name), attributes);
  }

 private:
  static std::string python_name(const std::string& enumerator) {
    return enumerator.substr(enumerator.starts_with('k') ? 1 : 0);
  }
};

}  // namespace

std::unique_ptr<Target> make_tensorrt_target(const std::string& /*version*/) {
  return std::make_unique<TensorRt>();
}

}  // namespace ndpool::porting

#include "porting/target_parts.hpp"

namespace ndpool::porting {
namespace {

/// Its releases disagree on ceil mode, and uneven padding does all that ceil mode could.
class Tract final : public Target {
 public:
  explicit Tract(const std::string& asked)
      : Target(asked.empty() ? "0.23" : asked),
        release_(dialects::TractRelease::named(version()).value()) {}

  [[nodiscard]] Abilities abilities() const override {
    return {.title = "tract",
            .most_axes = kMaxRank - 1,
            .takes_channels_last = true,
            .needs_batch = false};
  }
  [[nodiscard]] bool dilates(Op /*op*/) const override { return true; }

  [[nodiscard]] std::vector<Form> forms(const LayerRequest& request) const override {
    const std::vector<Form> plain{{.limit = PadLimit::any},
                                  {.mode = Padding::Mode::same_upper},
                                  {.mode = Padding::Mode::same_lower}};
    if (request.op == Op::sum) return with_divisors(request, plain, {Divisor::constant});
    return with_divisors(request, plain, {Divisor::kernel, Divisor::input});
  }

  [[nodiscard]] NamedLayer sliding(const LayerRequest& request) const override {
    Attribute padding = request.form.mode == Padding::Mode::same_upper   ? "SameUpper"
                        : request.form.mode == Padding::Mode::same_lower ? "SameLower"
                                                                         : "Valid";
    if (is_padded(request))
      padding = explicit_padding(to_attribute(request.before), to_attribute(request.after));
    Attributes attributes{{"data_format", concat(request.has_batch ? "N" : "",
                                                 request.channels_last ? "HWC" : "CHW")},
                          {"kernel_shape", to_attribute(request.kernel)},
                          {"padding", padding},
                          {"strides", to_attribute(request.stride)}};
    if (!all_are(request.dilation, 1))
      attributes.emplace_back("dilations", to_attribute(request.dilation));
    add_channels(request, attributes);
    if (request.indices) attributes.emplace_back("with_index_outputs", "I64");
    if (!averages(request)) return layer("MaxPool", attributes);
    attributes.emplace_back("count_include_pad", request.form.divisor != Divisor::input);
    attributes.emplace_back("normalize", request.op == Op::avg);
    return layer("SumPool", attributes);
  }

  [[nodiscard]] std::optional<NamedLayer> respelt(const NamedLayer& source,
                                                  const LayerRequest& request) const override {
    Attributes attributes;
    LayerRequest with_channels = request;
    for (const auto& [name, value] : source.attributes) {
      const dialects::Field field(name, value);
      if (field.is_null()) continue;
      if (name == "input_channels" || name == "output_channels") {
        with_channels.channels = request.channels.value_or(field.integer(0));
      } else {
        attributes.emplace_back(name, name == "padding" ? respelt_padding(value) : value);
      }
    }
    add_channels(with_channels, attributes);
    return layer(source.name, attributes);
  }

 private:
  [[nodiscard]] Attribute explicit_padding(const Attribute& before, const Attribute& after) const {
    Attribute::List parts{before, after};
    if (!release_.has_onnx_pool_padding()) parts.emplace_back(false);
    return Attributes{{"Explicit", parts}};
  }

  /// `padding` is one that the dialect has read.
  [[nodiscard]] Attribute respelt_padding(const Attribute& padding) const {
    const auto* variant = std::get_if<Attributes>(&padding.value());
    if (variant == nullptr || variant->front().first != "Explicit") return padding;
    const auto& parts = std::get<Attribute::List>(variant->front().second.value());
    const bool has_ceil_mode = parts.size() == 3 && dialects::Field("padding", parts[2]).flag();
    return has_ceil_mode ? padding : explicit_padding(parts[0], parts[1]);
  }

  /// A count that is unknown is null, and the printed code takes it from the input.
  void add_channels(const LayerRequest& request, Attributes& attributes) const {
    if (!release_.needs_channels()) return;
    for (const char* name : {"input_channels", "output_channels"}) {
      attributes.emplace_back(name, request.channels ? Attribute(*request.channels) : Attribute());
    }
  }

  dialects::TractRelease release_;
};

}  // namespace

std::unique_ptr<Target> make_tract_target(const std::string& version) {
  return std::make_unique<Tract>(version);
}

}  // namespace ndpool::porting

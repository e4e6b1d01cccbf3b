#include "porting/target_parts.hpp"

namespace ndpool::porting {
namespace {

class Keras final : public Target {
 public:
  [[nodiscard]] Abilities abilities() const override {
    return {.title = "Keras", .takes_channels_last = true};
  }
  [[nodiscard]] bool dilates(Op /*op*/) const override { return false; }
  [[nodiscard]] std::vector<Form> forms(const LayerRequest& /*request*/) const override {
    return {{}, {.mode = Padding::Mode::same_upper}};
  }

  [[nodiscard]] NamedLayer sliding(const LayerRequest& request) const override {
    return named(request, "", request.kernel.size(),
                 {{"pool_size", brief(request.kernel)},
                  {"strides", brief(request.stride)},
                  {"padding", request.form.mode == Padding::Mode::given ? "valid" : "same"}});
  }

  [[nodiscard]] std::optional<NamedLayer> adaptive(const LayerRequest& request) const override {
    const Dims& size = request.output_size;
    if (size.size() > abilities().most_axes || keeps_an_axis(request)) return std::nullopt;
    if (all_are(size, 1)) return named(request, "Global", size.size(), {{"keepdims", true}});
    return named(request, "Adaptive", size.size(), {{"output_size", brief(size)}});
  }

 private:
  NamedLayer named(const LayerRequest& request, const char* prefix, int axes,
                   Attributes attributes) const {
    attributes.emplace_back("data_format",
                            request.channels_last ? "channels_last" : "channels_first");
    const char* family = averages(request) ? "Average" : "Max";
    return layer(concat(prefix, family, "Pooling", axes, 'D'), std::move(attributes));
  }
};

}  // namespace

std::unique_ptr<Target> make_keras_target(const std::string& /*version*/) {
  return std::make_unique<Keras>();
}

}  // namespace ndpool::porting

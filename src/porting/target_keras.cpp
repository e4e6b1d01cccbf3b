#include "porting/target_parts.hpp"

namespace ndpool::porting {
namespace {

class Keras final : public Target {
 public:
  [[nodiscard]] Abilities abilities() const override {
    return {.title = "Keras", .takes_channels_last = true};
  }
  [[nodiscard]] bool dilates(Op /*op*/) const override { return false; }
  [[nodiscard]] std::vector<Form> forms(const Wish& /*wish*/) const override {
    return {{}, {.mode = Padding::Mode::same_upper}};
  }

  [[nodiscard]] NamedLayer sliding(const Wish& wish) const override {
    return named(wish, "", wish.kernel.size(),
                 {{"pool_size", brief(wish.kernel)},
                  {"strides", brief(wish.stride)},
                  {"padding", wish.form.mode == Padding::Mode::given ? "valid" : "same"}});
  }

  [[nodiscard]] std::optional<NamedLayer> adaptive(const Wish& wish) const override {
    const Dims& size = wish.output_size;
    if (size.size() > abilities().most_axes || keeps_an_axis(wish)) return std::nullopt;
    if (all_are(size, 1)) return named(wish, "Global", size.size(), {{"keepdims", true}});
    return named(wish, "Adaptive", size.size(), {{"output_size", brief(size)}});
  }

 private:
  NamedLayer named(const Wish& wish, const char* prefix, int axes, Attributes attributes) const {
    attributes.emplace_back("data_format", wish.channels_last ? "channels_last" : "channels_first");
    const char* family = averages(wish) ? "Average" : "Max";
    return layer(concat(prefix, family, "Pooling", axes, 'D'), std::move(attributes));
  }
};

}  // namespace

std::unique_ptr<Target> make_keras_target(const std::string& /*version*/) {
  return std::make_unique<Keras>();
}

}  // namespace ndpool::porting

#include "porting/target_parts.hpp"

namespace ndpool::porting {
namespace {

class Tflite final : public Target {
 public:
  [[nodiscard]] Abilities abilities() const override {
    return {.title = "LiteRT",
            .least_axes = 2,
            .most_axes = 2,
            .takes_channels_last = true,
            .takes_channels_first = false};
  }
  [[nodiscard]] bool dilates(Op /*op*/) const override { return false; }
  [[nodiscard]] std::vector<Form> forms(const LayerRequest& /*request*/) const override {
    return {{}, {.mode = Padding::Mode::same_upper}};
  }

  [[nodiscard]] NamedLayer sliding(const LayerRequest& request) const override {
    Attributes attributes{
        {"filter_height", request.kernel[0]},
        {"filter_width", request.kernel[1]},
        {"stride_h", request.stride[0]},
        {"stride_w", request.stride[1]},
        {"padding", request.form.mode == Padding::Mode::given ? "VALID" : "SAME"}};
    if (!averages(request)) return layer("MAX_POOL_2D", std::move(attributes));
    attributes.emplace_back("type", "FLOAT32");
    return layer("AVERAGE_POOL_2D", std::move(attributes));
  }
};

}  // namespace

std::unique_ptr<Target> make_tflite_target(const std::string& /*version*/) {
  return std::make_unique<Tflite>();
}

}  // namespace ndpool::porting

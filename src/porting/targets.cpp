#include "porting/targets.hpp"

#include <array>

#include "porting/target_parts.hpp"

namespace ndpool::porting {
namespace {

struct ListedTarget {
  std::string_view dialect;
  std::unique_ptr<Target> (*make)(const std::string& version);
};

constexpr auto kTargets = std::to_array<ListedTarget>({{"burn", make_burn_target},
                                                       {"keras", make_keras_target},
                                                       {"onnx", make_onnx_target},
                                                       {"tensorrt", make_tensorrt_target},
                                                       {"tflite", make_tflite_target},
                                                       {"torch", make_torch_target},
                                                       {"tract", make_tract_target}});

}  // namespace

std::optional<NamedLayer> Target::adaptive(const LayerRequest& /*request*/) const {
  return std::nullopt;
}

std::optional<NamedLayer> Target::respelt(const NamedLayer& source,
                                          const LayerRequest& /*request*/) const {
  return layer(source.name, source.attributes);
}

std::unique_ptr<Target> Target::named(const std::string& dialect, const std::string& version) {
  dialects::check_dialect(dialect, version);
  for (const auto& [name, make] : kTargets) {
    if (name != dialect) continue;
    std::unique_ptr<Target> target = make(version);
    target->dialect_ = dialect;
    return target;
  }
  fail("the ", dialect, " dialect is only read, never written; translate to another");
}

}  // namespace ndpool::porting

// What each framework's layers can do, and how they are written. A target follows the framework's
// own limits, which are narrower than what its dialect accepts. To add one, write its class in a
// target_*.cpp and list it in `kTargets`.
#pragma once

#include <memory>

#include "porting/fit.hpp"

namespace ndpool::porting {

/// A layer to be written, in no framework's words.
struct LayerRequest {
  Op op = Op::max;
  double p = 2;
  double blend = 0;
  /// What `Op::sum` is then divided by.
  int64_t sum_divisor = 1;
  /// Set if indices are wanted.
  std::optional<IndexBase> indices{};
  bool channels_last = false;
  bool has_batch = true;
  /// The length of the channel axis, if it is known.
  std::optional<int64_t> channels{};
  /// Adaptive windows; `PerAxis::kNone` keeps an axis whose length is unknown.
  Dims output_size{};
  /// Sliding windows.
  Dims kernel{}, stride{}, dilation{}, before{}, after{};
  Form form{};
};

struct Abilities {
  /// The framework's name, for messages.
  std::string title;
  int least_axes = 1;
  int most_axes = 3;
  bool takes_channels_last = false;
  bool takes_channels_first = true;
  bool needs_batch = true;
  bool has_blend = false;
  bool has_lp = false;
  bool needs_whole_p = false;
};

class Target {
 public:
  /// Throws `Error` for an unknown dialect or version. An empty version is the latest.
  static std::unique_ptr<Target> named(const std::string& dialect, const std::string& version);
  virtual ~Target() = default;

  [[nodiscard]] const std::string& dialect() const { return dialect_; }
  [[nodiscard]] const std::string& version() const { return version_; }

  [[nodiscard]] virtual Abilities abilities() const = 0;
  [[nodiscard]] virtual bool dilates(Op op) const = 0;
  /// The forms that these windows can take, the plainest first.
  [[nodiscard]] virtual std::vector<Form> forms(const LayerRequest& request) const = 0;
  [[nodiscard]] virtual NamedLayer sliding(const LayerRequest& request) const = 0;
  [[nodiscard]] virtual std::optional<NamedLayer> adaptive(const LayerRequest& request) const;
  /// A layer of this target's own dialect, with its attributes spelt for this release; nothing if
  /// it must be written anew. The caller checks that it still computes the same.
  [[nodiscard]] virtual std::optional<NamedLayer> respelt(const NamedLayer& source,
                                                          const LayerRequest& request) const;

 protected:
  explicit Target(std::string version = {}) : version_(std::move(version)) {}

  [[nodiscard]] NamedLayer layer(std::string name, Attributes attributes) const {
    return {dialect_, version_, std::move(name), std::move(attributes)};
  }

 private:
  std::string dialect_;
  std::string version_;
};

}  // namespace ndpool::porting

// Burn's pooling configs and modules. docs/embedding/burn-tract-tensorrt.md maps each Rust name to
// its C++ one.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "ndpool/ndpool.hpp"

namespace ndpool::burn {

/// 0.18 made the kernel the default stride, 0.20 added `ceil_mode`, 0.21 added padding for each
/// side and changed what `Same` does, and 0.22 follows `count_include_pad` with uneven padding too.
enum class Release : std::int32_t {
  v0_16 = 16,
  v0_17 = 17,
  v0_18 = 18,
  v0_19 = 19,
  v0_20 = 20,
  v0_21 = 21,
  v0_22 = 22,
};

/// A number for one spatial axis, an array for more.
template <int N>
using Sizes = std::conditional_t<N == 1, std::size_t, std::array<std::size_t, N>>;

namespace detail {
template <int N>
constexpr Sizes<N> ones() {
  if constexpr (N == 1) {
    return 1;
  } else {
    return {1, 1};
  }
}
}  // namespace detail

class NDPOOL_API ConfigError : public Error {
 public:
  enum class Kind : std::int32_t { InvalidFormat = 0, FileNotFound = 1 };

  ConfigError(Kind kind, const std::string& detail);
  [[nodiscard]] Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

enum class PaddingKind : std::int32_t { Valid = 0, Same = 1, Explicit = 2 };

template <int N>
class PaddingConfig {
 public:
  static constexpr PaddingKind Valid = PaddingKind::Valid;
  static constexpr PaddingKind Same = PaddingKind::Same;

  PaddingConfig(PaddingKind kind = Valid) : kind_(kind) {}

  /// `(p)` or `(height, width)` pads both sides alike. `(left, right)` or `(top, left, bottom,
  /// right)` names each side, as Burn does from 0.21.
  template <std::integral... Amounts>
  static PaddingConfig Explicit(Amounts... amounts) {
    constexpr int kCount = sizeof...(Amounts);
    static_assert(kCount == N || kCount == 2 * N, "give one amount per axis, or one per side");
    const std::array given{static_cast<std::size_t>(amounts)...};
    PaddingConfig padding(PaddingKind::Explicit);
    for (int side = 0; side < 2 * N; ++side) padding.sides_[side] = given[side % kCount];
    padding.names_each_side_ = kCount > N;
    return padding;
  }

  [[nodiscard]] PaddingKind kind() const { return kind_; }
  /// The amount before each axis, then the amount after each. Zeros unless `Explicit`.
  [[nodiscard]] const std::array<std::size_t, 2 * N>& sides() const { return sides_; }
  [[nodiscard]] bool names_each_side() const { return names_each_side_; }

  friend bool operator==(const PaddingConfig& a, const PaddingConfig& b) {
    return a.kind_ == b.kind_ && a.sides_ == b.sides_;
  }

 private:
  PaddingKind kind_;
  std::array<std::size_t, 2 * N> sides_{};
  bool names_each_side_ = false;
};

using PaddingConfig1d = PaddingConfig<1>;
using PaddingConfig2d = PaddingConfig<2>;

/// What every module does. Arrays are (batch, channels, spatial axes...), with any strides.
template <class Self>
class NDPOOL_API Module {
 public:
  /// For a `Plan`, or for `pool_with_indices`.
  [[nodiscard]] Spec spec() const;
  [[nodiscard]] Tensor forward(const ConstView& input, const Executor& executor = {}) const {
    return pool(input, spec(), executor);
  }
  /// The gradient with respect to `input`.
  [[nodiscard]] Tensor backward(const ConstView& input, const ConstView& grad_output,
                                const Executor& executor = {}) const {
    return pool_backward(input, grad_output, spec(), executor);
  }

  friend std::ostream& operator<<(std::ostream& out, const Module& layer) {
    return out << layer.display();
  }

 private:
  [[nodiscard]] std::string display() const;
};

template <int N>
struct NDPOOL_API MaxPool : Module<MaxPool<N>> {
  static constexpr int kSpatialAxes = N;
  Sizes<N> kernel_size{};
  Sizes<N> stride{};
  PaddingConfig<N> padding;
  Sizes<N> dilation{};
  bool ceil_mode = false;
  Release release = Release::v0_19;
};

template <int N>
struct NDPOOL_API AvgPool : Module<AvgPool<N>> {
  static constexpr int kSpatialAxes = N;
  Sizes<N> kernel_size{};
  Sizes<N> stride{};
  PaddingConfig<N> padding;
  bool count_include_pad = true;
  bool ceil_mode = false;
  Release release = Release::v0_19;
};

template <int N>
struct NDPOOL_API AdaptiveAvgPool : Module<AdaptiveAvgPool<N>> {
  static constexpr int kSpatialAxes = N;
  Sizes<N> output_size{};
};

using MaxPool1d = MaxPool<1>;
using MaxPool2d = MaxPool<2>;
using AvgPool1d = AvgPool<1>;
using AvgPool2d = AvgPool<2>;
using AdaptiveAvgPool1d = AdaptiveAvgPool<1>;
using AdaptiveAvgPool2d = AdaptiveAvgPool<2>;
using AdaptiveAvgPool3d = AdaptiveAvgPool<3>;

/// What every config does.
template <class Self, class Layer>
class NDPOOL_API Config {
 public:
  static constexpr int kSpatialAxes = Layer::kSpatialAxes;

  /// Throws `Error` for a size of zero, or for `Same` with an even kernel before 0.21.
  [[nodiscard]] Layer init() const;

  /// The text that Burn saves. `<<` writes it too.
  [[nodiscard]] std::string to_json() const;
  /// Replaces `file` whole, or throws `Error` and leaves it as it was.
  void save(const std::filesystem::path& file) const;

  /// The file's form tells its release; name one where 0.20 and 0.21 both fit and would compute
  /// different results. Throws `ConfigError`, or `Error` in a build without nlohmann/json.
  [[nodiscard]] static Self load(const std::filesystem::path& file,
                                 std::optional<Release> release = {});
  /// As `load`, from the bytes of such a file.
  [[nodiscard]] static Self load_binary(std::string_view data, std::optional<Release> release = {});
  [[nodiscard]] static Self load_binary(std::span<const std::uint8_t> data,
                                        std::optional<Release> release = {}) {
    return load_binary({reinterpret_cast<const char*>(data.data()), data.size()}, release);
  }

  friend std::ostream& operator<<(std::ostream& out, const Config& config) {
    return out << config.to_json();
  }
  friend std::string debug_string(const Config& config) { return config.debug(); }
  bool operator==(const Config&) const = default;

 protected:
  [[nodiscard]] const Self& self() const { return static_cast<const Self&>(*this); }

  template <class Field, class Owner>
  [[nodiscard]] Self with(Field Owner::*field, const Field& value) const {
    Self changed = self();
    changed.*field = value;
    return changed;
  }

 private:
  [[nodiscard]] std::string debug() const;
};

namespace detail {

/// What the max and average configs share.
template <class Self, class Layer, int N = Layer::kSpatialAxes>
class NDPOOL_API SlidingConfig : public Config<Self, Layer> {
 public:
  Sizes<N> kernel_size;
  PaddingConfig<N> padding;
  bool ceil_mode = false;

  /// Burn's `new`, with the defaults of `release`.
  explicit SlidingConfig(const Sizes<N>& kernel, Release release = Release::v0_19)
      : kernel_size(kernel), release_(release) {}

  [[nodiscard]] Self with_padding(const PaddingConfig<N>& value) const {
    return this->with(&SlidingConfig::padding, value).with_release(release_for(value));
  }
  /// Moves the config to 0.20 at least, whatever the value.
  [[nodiscard]] Self with_ceil_mode(bool value) const {
    return this->with(&SlidingConfig::ceil_mode, value)
        .with_release(std::max<Release>(release(), Release::v0_20));
  }
  /// Changes no field. Throws `Error` if the fields need a later release.
  [[nodiscard]] Self with_release(Release value) const;

  /// The release that was named, or a later one if the fields need it.
  [[nodiscard]] Release release() const { return release_for(padding); }

  bool operator==(const SlidingConfig& other) const {
    return kernel_size == other.kernel_size && padding == other.padding &&
           ceil_mode == other.ceil_mode && release() == other.release();
  }

 protected:
  [[nodiscard]] Sizes<N> default_stride() const {
    return release_ >= Release::v0_18 ? kernel_size : ones<N>();
  }

 private:
  [[nodiscard]] Release release_for(const PaddingConfig<N>& value) const {
    if (value.names_each_side()) return std::max<Release>(release_, Release::v0_21);
    return ceil_mode ? std::max<Release>(release_, Release::v0_20) : release_;
  }

  Release release_;
};

}  // namespace detail

struct NDPOOL_API MaxPool1dConfig : detail::SlidingConfig<MaxPool1dConfig, MaxPool1d> {
  std::size_t stride = default_stride();
  std::size_t dilation = 1;

  using SlidingConfig::SlidingConfig;
  [[nodiscard]] MaxPool1dConfig with_stride(std::size_t value) const {
    return with(&MaxPool1dConfig::stride, value);
  }
  [[nodiscard]] MaxPool1dConfig with_dilation(std::size_t value) const {
    return with(&MaxPool1dConfig::dilation, value);
  }
  bool operator==(const MaxPool1dConfig&) const = default;
};

/// `MaxPool2dConfig({3, 3}).with_strides({2, 2}).with_padding(PaddingConfig2d::Explicit(1, 1))`
struct NDPOOL_API MaxPool2dConfig : detail::SlidingConfig<MaxPool2dConfig, MaxPool2d> {
  Sizes<2> strides = default_stride();
  Sizes<2> dilation{1, 1};

  using SlidingConfig::SlidingConfig;
  [[nodiscard]] MaxPool2dConfig with_strides(const Sizes<2>& value) const {
    return with(&MaxPool2dConfig::strides, value);
  }
  [[nodiscard]] MaxPool2dConfig with_dilation(const Sizes<2>& value) const {
    return with(&MaxPool2dConfig::dilation, value);
  }
  bool operator==(const MaxPool2dConfig&) const = default;
};

struct NDPOOL_API AvgPool1dConfig : detail::SlidingConfig<AvgPool1dConfig, AvgPool1d> {
  std::size_t stride = default_stride();
  bool count_include_pad = true;

  using SlidingConfig::SlidingConfig;
  [[nodiscard]] AvgPool1dConfig with_stride(std::size_t value) const {
    return with(&AvgPool1dConfig::stride, value);
  }
  [[nodiscard]] AvgPool1dConfig with_count_include_pad(bool value) const {
    return with(&AvgPool1dConfig::count_include_pad, value);
  }
  bool operator==(const AvgPool1dConfig&) const = default;
};

struct NDPOOL_API AvgPool2dConfig : detail::SlidingConfig<AvgPool2dConfig, AvgPool2d> {
  Sizes<2> strides = default_stride();
  bool count_include_pad = true;

  using SlidingConfig::SlidingConfig;
  [[nodiscard]] AvgPool2dConfig with_strides(const Sizes<2>& value) const {
    return with(&AvgPool2dConfig::strides, value);
  }
  [[nodiscard]] AvgPool2dConfig with_count_include_pad(bool value) const {
    return with(&AvgPool2dConfig::count_include_pad, value);
  }
  bool operator==(const AvgPool2dConfig&) const = default;
};

/// The same in every release.
template <int N>
struct NDPOOL_API AdaptiveAvgPoolConfig : Config<AdaptiveAvgPoolConfig<N>, AdaptiveAvgPool<N>> {
  Sizes<N> output_size;

  explicit AdaptiveAvgPoolConfig(const Sizes<N>& size) : output_size(size) {}
  bool operator==(const AdaptiveAvgPoolConfig&) const = default;
};

using AdaptiveAvgPool1dConfig = AdaptiveAvgPoolConfig<1>;
using AdaptiveAvgPool2dConfig = AdaptiveAvgPoolConfig<2>;
using AdaptiveAvgPool3dConfig = AdaptiveAvgPoolConfig<3>;

}  // namespace ndpool::burn

// The tract dialect, and what differs between tract's releases.
#include <charconv>
#include <limits>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "dialects/dialects.hpp"
#include "dialects/tract.hpp"

namespace ndpool::dialects {
namespace {

using tract::PaddingSpec;

constexpr std::array<std::string_view, 2> kTractLayers{"MaxPool", "SumPool"};

tract::TVec<std::size_t> to_sizes(const Dims& dims) { return {dims.begin(), dims.end()}; }

/// Throws `Error` if `release` has no such padding.
void check_release_has(const TractRelease& release, const PaddingSpec& padding,
                       const Field& field) {
  if (!release.has_onnx_pool_padding()) {
    if (padding.kind == PaddingSpec::Kind::ExplicitOnnxPool)
      field.refuse("Explicit before tract 0.20.18, which added ExplicitOnnxPool");
  } else if (padding.kind == PaddingSpec::Kind::Explicit && padding.ceil_mode) {
    field.refuse("ExplicitOnnxPool for ceil mode, which Explicit lacks from tract 0.20.18");
  }
}

PaddingSpec read_padding(const Field& field, int axes) {
  constexpr int kPlainKinds = static_cast<int>(PaddingSpec::Kind::Explicit);
  const Names names = tract::kPaddingNames;
  if (const auto* name = field.get_if<std::string>()) {
    for (int kind = 0; kind < kPlainKinds; ++kind) {
      if (*name == names[kind]) return static_cast<PaddingSpec::Kind>(kind);
    }
  }
  const auto variant = field.variant(names.subspan(kPlainKinds));
  if (!variant) {
    field.refuse(R"(Valid, SameUpper, SameLower, {"Explicit": [before, after, ceil_mode]} or )"
                 R"({"ExplicitOnnxPool": [before, after, ceil_mode]})");
  }
  const auto kind = static_cast<PaddingSpec::Kind>(kPlainKinds + variant->first);
  const std::vector<Field> parts = variant->second.elements();
  // Since 0.20.18, tract's own Explicit has no ceil_mode.
  const bool is_short_form = kind == PaddingSpec::Kind::Explicit && parts.size() == 2;
  if (parts.size() != 3 && !is_short_form) variant->second.refuse("[before, after, ceil_mode]");
  PaddingSpec padding(kind);
  padding.before = to_sizes(parts[0].integers(axes, 0));
  padding.after = to_sizes(parts[1].integers(axes, 0));
  padding.ceil_mode = !is_short_form && parts[2].flag();
  return padding;
}

/// A `Spec` takes any number of channels, so these two only have to agree.
void check_channels(Fields& attributes) {
  const auto inputs = attributes.find("input_channels");
  const auto outputs = attributes.find("output_channels");
  const int64_t input_count = inputs ? inputs->integer(0) : 0;
  const int64_t output_count = outputs ? outputs->integer(0) : 0;
  if (inputs && outputs && input_count != output_count) {
    outputs->refuse(concat(input_count, " like input_channels, since pooling keeps its channels"));
  }
}

tract::PoolSpec read_pool_spec(Fields& attributes, const std::optional<TractRelease>& release) {
  tract::PoolSpec spec;
  spec.data_format =
      static_cast<tract::DataFormat>(attributes.choice("data_format", tract::kFormatNames, 0));
  spec.kernel_shape = to_sizes(attributes.require("kernel_shape").integers(0, 1));
  const auto axes = static_cast<int>(spec.rank());
  if (const auto padding = attributes.find("padding")) {
    spec.padding = read_padding(*padding, axes);
    if (release) check_release_has(*release, spec.padding, *padding);
  }
  spec.dilations = to_sizes(attributes.integers("dilations", axes, 1));
  spec.strides = to_sizes(attributes.integers("strides", axes, 1));
  if (const auto channels = attributes.find("output_channel_override")) {
    spec.output_channel_override = channels->integer(0);
  }
  check_channels(attributes);
  return spec;
}

}  // namespace

std::optional<TractRelease> TractRelease::named(std::string_view version) {
  if (version.empty()) return std::nullopt;
  std::string_view rest = version;
  const auto take_number = [&](std::string_view prefix, int& number) {
    if (!rest.starts_with(prefix)) return;
    const auto [end, error] =
        std::from_chars(rest.data() + prefix.size(), rest.data() + rest.size(), number);
    if (error == std::errc{}) rest = {end, rest.data() + rest.size()};
  };
  TractRelease release{.minor = 0, .patch = std::numeric_limits<int>::max()};
  take_number("0.", release.minor);
  take_number(".", release.patch);
  if (!rest.empty() || release.minor < 16 || release.minor > 23 || release.patch < 0) {
    fail("version is ", in_quotes(version),
         R"(; it must be a tract release from "0.16" to "0.23", such as "0.23.8")");
  }
  return release;
}

Layer read_tract(const Request& request) {
  Fields& attributes = request.attributes;
  const bool is_max = request.layer_among(kTractLayers) == 0;
  const auto release = TractRelease::named(request.version);
  const tract::PoolSpec pool_spec = read_pool_spec(attributes, release);
  if (is_max) {
    tract::MaxPool op{pool_spec};
    if (const auto type = attributes.find("with_index_outputs")) {
      op.with_index_outputs = read_index_type(*type);
    }
    return {op.spec(), op.with_index_outputs};
  }
  // tract has no default for either flag, so each is required wherever it matters.
  const bool normalize = attributes.require("normalize").flag();
  const bool count_include_pad = normalize && pool_spec.padding != PaddingSpec::Valid
                                     ? attributes.require("count_include_pad").flag()
                                     : attributes.flag("count_include_pad", false);
  Spec spec = tract::SumPool{pool_spec, count_include_pad, normalize}.spec();
  if (release && !release->counts_overhang() && pool_spec.padding.ceil_mode &&
      spec.divisor == Divisor::kernel) {
    spec.divisor = Divisor::padded;
  }
  return {spec};
}

}  // namespace ndpool::dialects

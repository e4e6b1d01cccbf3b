// Burn's configs and modules: what each release computes, and which release a file is from.
#include <system_error>

#include "dialects/burn_fields.hpp"
#include "dialects/burn_step.hpp"
#include "dialects/files.hpp"
#include "dialects/json_text.hpp"
#include "json/parse.hpp"

namespace ndpool {
namespace burn {
namespace {

using dialects::Fields;

template <class Sizes>
bool has_even(const Sizes& sizes) {
  return std::any_of(sizes.begin(), sizes.end(), [](auto size) { return size % 2 == 0; });
}

template <class Sizes>
bool all_ones(const Sizes& sizes) {
  return std::all_of(sizes.begin(), sizes.end(), [](auto size) { return size == 1; });
}

/// Sets `Same` padding, as the plainest kind that is exactly equal to it.
void set_same_padding(Release release, Spec& spec) {
  const Dims& kernel = spec.kernel.values();
  if (!has_even(kernel) && all_ones(spec.stride.values())) {  // All releases agree.
    Dims half;
    for (const std::int64_t size : kernel) half.push_back(size / 2);
    spec.padding = Padding::sides(half, half);
  } else if (release >= Release::v0_21) {
    const bool is_plain = all_ones(spec.dilation.values()) && spec.rounding == Rounding::floor;
    spec.padding = is_plain ? Padding::Mode::same_upper : Padding::Mode::same_undilated;
    if (spec.divisor == Divisor::input && counts_uneven_padding(release))
      spec.divisor = Divisor::input_if_symmetric;
  } else if (has_even(kernel)) {
    fail("Same padding with an even kernel size is not supported by Burn ", name_of(release),
         " (kernel_size is ", kernel, "); use release 0.21, which pads unevenly, or an odd kernel");
  } else {
    spec.padding = Padding::Mode::keep_length;
  }
}

void set_explicit_padding(Release release, std::span<const std::size_t> sides, Spec& spec) {
  const std::size_t axes = sides.size() / 2;
  spec.padding = Padding::sides(sizes_of("padding", sides.first(axes), 0),
                                sizes_of("padding", sides.last(axes), 0));
  if (spec.padding.before != spec.padding.after && counts_uneven_padding(release))
    spec.divisor = Divisor::padded;
}

template <class T>
Release release_of(const T& config) {
  if constexpr (Slides<T>) return config.release();
  return Release::v0_21;
}

/// A file holds just what its release writes, so that saving it again gives the same bytes.
template <class T>
void check_file_is_from(Release release, const T& config, Fields& fields) {
  check_release_has(release, fields.has("ceil_mode"), config.padding.names_each_side());
  if (release >= Release::v0_20) fields.require("ceil_mode");
  if (release >= Release::v0_21 && config.padding.kind() == PaddingKind::Explicit &&
      !config.padding.names_each_side()) {
    fields.require("padding").refuse("an amount for each side in Burn 0.21");
  }
}

/// The earliest release from 0.19 on that has the config's form and can run it.
template <class T>
Release release_by_form(const T& config, bool has_ceil_mode) {
  if (config.padding.names_each_side()) return Release::v0_21;
  if (!has_ceil_mode) return Release::v0_19;
  if (config.padding.kind() != PaddingKind::Same) return Release::v0_20;
  if (has_even(as_span(config.kernel_size))) return Release::v0_21;
  if (all_ones(as_span(stride_of(config)))) return Release::v0_20;
  fail("padding is Same with a stride above 1, which Burn 0.20 and 0.21 save alike but compute ",
       "differently; name the release, 0.20 or 0.21");
}

template <class T>
T read_config(Fields& fields, Source source, std::optional<Release> named) {
  Sizes<T::kSpatialAxes> size{};
  read_value(fields.require(Slides<T> ? "kernel_size" : "output_size"), size);
  if constexpr (Slides<T>) {
    T config(size, named.value_or(Release::v0_19));
    read_fields(fields, source, config);
    const Release release = named ? *named : release_by_form(config, fields.has("ceil_mode"));
    if (source == Source::file) check_file_is_from(release, config, fields);
    return config.with_release(release);
  } else {
    return T(size);
  }
}

/// What a dialect needs of a config's type.
struct ConfigReader {
  std::string name;
  Spec (*read)(Fields&, Source, std::optional<Release>);

  template <class T>
  static ConfigReader of() {
    return {name_of_layer<T>() + "Config",
            [](Fields& fields, Source source, std::optional<Release> named) {
              return read_config<T>(fields, source, named).init().spec();
            }};
  }
};

std::array<ConfigReader, 7> config_readers() {
  return {ConfigReader::of<MaxPool1dConfig>(),         ConfigReader::of<MaxPool2dConfig>(),
          ConfigReader::of<AvgPool1dConfig>(),         ConfigReader::of<AvgPool2dConfig>(),
          ConfigReader::of<AdaptiveAvgPool1dConfig>(), ConfigReader::of<AdaptiveAvgPool2dConfig>(),
          ConfigReader::of<AdaptiveAvgPool3dConfig>()};
}

std::vector<std::string_view> names_of(std::span<const ConfigReader> readers) {
  std::vector<std::string_view> names;
  for (const ConfigReader& reader : readers) names.emplace_back(reader.name);
  return names;
}

/// As in Burn, every failure to read text is `FileNotFound`; the message adds any other cause.
std::string read_config_text(const std::filesystem::path& file) {
  std::string cause;
  try {
    if (auto text = json::to_utf8(dialects::read_file(file, json::kMaxBytes + 1))) return *text;
    cause = " (it is there, but is not UTF-8 text)";
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) {
      cause = " (" + error.code().message() + ')';
    }
  }
  throw ConfigError(ConfigError::Kind::FileNotFound, dialects::printable_path(file) + cause);
}

}  // namespace

ConfigError::ConfigError(Kind kind, const std::string& detail)
    : Error(concat("Config error => ",
                   kind == Kind::FileNotFound ? "File not found: " : "Invalid format: ", detail)),
      kind_(kind) {}

template <class Self>
Spec Module<Self>::spec() const {
  const auto& layer = static_cast<const Self&>(*this);
  Spec result = unpadded_spec(layer);
  if constexpr (Slides<Self>) {
    check_release_has(layer.release, layer.ceil_mode, layer.padding.names_each_side());
    if (layer.padding.kind() == PaddingKind::Same) {
      set_same_padding(layer.release, result);
    } else {
      set_explicit_padding(layer.release, layer.padding.sides(), result);
    }
  }
  return result;
}

template <class Self>
std::string Module<Self>::display() const {
  const auto& layer = static_cast<const Self&>(*this);
  Release release = Release::v0_21;
  if constexpr (Slides<Self>) release = layer.release;
  return concat(name_of_layer<Self>(), " {", rust_text(fields_of(layer, release)), '}');
}

template <class Self, class Layer>
Layer Config<Self, Layer>::init() const {
  const Self& config = self();
  unpadded_spec(config).validate();  // Faults go by the config's names for its fields.
  Layer layer;
  if constexpr (Slides<Self>) {
    layer.kernel_size = config.kernel_size;
    layer.stride = stride_of(config);
    layer.padding = config.padding;
    layer.ceil_mode = config.ceil_mode;
    layer.release = config.release();
    if constexpr (TakesMax<Self>) {
      layer.dilation = config.dilation;
    } else {
      layer.count_include_pad = config.count_include_pad;
    }
  } else {
    layer.output_size = config.output_size;
  }
  layer.spec().validate();
  return layer;
}

template <class Self, class Layer>
std::string Config<Self, Layer>::to_json() const {
  return dialects::json_text(fields_of(self(), release_of(self())), dialects::JsonStyle::pretty);
}

template <class Self, class Layer>
std::string Config<Self, Layer>::debug() const {
  return concat(name_of_layer<Self>(), "Config { ",
                rust_text(fields_of(self(), release_of(self()))), " }");
}

template <class Self, class Layer>
void Config<Self, Layer>::save(const std::filesystem::path& file) const {
  dialects::replace_file(file, to_json());
}

template <class Self, class Layer>
Self Config<Self, Layer>::load(const std::filesystem::path& file, std::optional<Release> release) {
  json::require_parser();
  return load_binary(read_config_text(file), release);
}

template <class Self, class Layer>
Self Config<Self, Layer>::load_binary(std::string_view data, std::optional<Release> release) {
  json::require_parser();
  try {
    const Attribute document = json::parse(data);
    Fields fields(dialects::Field("", document));
    return read_config<Self>(fields, Source::file, release);
  } catch (const Error& error) {
    throw ConfigError(ConfigError::Kind::InvalidFormat, error.what());
  }
}

template <class Self, class Layer, int N>
Self detail::SlidingConfig<Self, Layer, N>::with_release(Release value) const {
  check_release_has(value, ceil_mode, padding.names_each_side());
  return this->with(&SlidingConfig::release_, value);
}

template class Module<MaxPool1d>;
template class Module<MaxPool2d>;
template class Module<AvgPool1d>;
template class Module<AvgPool2d>;
template class Module<AdaptiveAvgPool1d>;
template class Module<AdaptiveAvgPool2d>;
template class Module<AdaptiveAvgPool3d>;
template class Config<MaxPool1dConfig, MaxPool1d>;
template class Config<MaxPool2dConfig, MaxPool2d>;
template class Config<AvgPool1dConfig, AvgPool1d>;
template class Config<AvgPool2dConfig, AvgPool2d>;
template class Config<AdaptiveAvgPool1dConfig, AdaptiveAvgPool1d>;
template class Config<AdaptiveAvgPool2dConfig, AdaptiveAvgPool2d>;
template class Config<AdaptiveAvgPool3dConfig, AdaptiveAvgPool3d>;
template class detail::SlidingConfig<MaxPool1dConfig, MaxPool1d>;
template class detail::SlidingConfig<MaxPool2dConfig, MaxPool2d>;
template class detail::SlidingConfig<AvgPool1dConfig, AvgPool1d>;
template class detail::SlidingConfig<AvgPool2dConfig, AvgPool2d>;

}  // namespace burn

namespace dialects {

Layer read_burn(const Request& request) {
  const auto readers = burn::config_readers();
  std::vector<std::string_view> names = burn::names_of(readers);
  const std::vector<std::string> op_names = burn::op_names("OpIr");
  names.insert(names.end(), op_names.begin(), op_names.end());

  const std::size_t position = request.layer_among(names);
  const auto release = burn::release_named(request.version);
  if (position >= readers.size()) {
    return burn::read_op_layer(position - readers.size(), request.attributes, release);
  }
  return {readers[position].read(request.attributes, burn::Source::attributes, release)};
}

Spec read_burn_file(std::string_view layer, const Attribute& document, std::string_view version) {
  const auto readers = burn::config_readers();
  Fields fields(Field("", document));
  const int position = Request{layer, version, fields}.layer_among(burn::names_of(readers));
  return readers[position].read(fields, burn::Source::file, burn::release_named(version));
}

}  // namespace dialects
}  // namespace ndpool

#include "dialects/burn_fields.hpp"

#include "core/text.hpp"
#include "dialects/json_text.hpp"

namespace ndpool::burn {
namespace {

using dialects::enum_name;
using dialects::Field;
using dialects::Fields;

constexpr std::array<std::string_view, 3> kStatusNames{"ReadOnly", "ReadWrite", "NotInit"};
constexpr std::array<std::string_view, 13> kTypeNames{
    "F64", "F32", "Flex32", "F16", "BF16", "I64", "I32", "I16", "I8", "U64", "U32", "U16", "U8"};

/// The data of `Explicit`, or nothing once `padding` is set to one of the other two.
template <int N>
std::optional<Field> explicit_amounts(const Field& field, PaddingConfig<N>& padding) {
  constexpr std::array<std::string_view, 1> kExplicit{"Explicit"};
  if (const auto variant = field.variant(kExplicit)) return variant->second;
  const auto* name = field.get_if<std::string>();
  if (name == nullptr || (*name != "Valid" && *name != "Same")) {
    field.refuse(R"("Valid", "Same" or {"Explicit": amounts})");
  }
  padding = *name == "Same" ? PaddingKind::Same : PaddingKind::Valid;
  return std::nullopt;
}

std::size_t length_of(const Field& field) {
  return field.is_list() ? field.get_if<Attribute::List>()->size() : 0;
}

std::uint64_t read_id(const Field& field) {
  if (const auto* large = field.get_if<std::uint64_t>()) return *large;
  const auto* value = field.get_if<std::int64_t>();
  if (value == nullptr || *value < 0) field.refuse("a whole number from 0 to 2^64 - 1");
  return static_cast<std::uint64_t>(*value);
}

/// Rust prints the type of a nested struct, which JSON leaves out.
std::string_view type_of_field(std::string_view name) {
  if (name == "id") return "TensorId";
  return name == "shape" ? "Shape" : "TensorIr";
}

std::string rust_value(std::string_view name, const Attribute& value) {
  if (const auto* text = std::get_if<std::string>(&value.value())) return *text;
  if (const auto* list = std::get_if<Attribute::List>(&value.value())) {
    std::string text;
    for (const Attribute& item : *list) text += (text.empty() ? "" : ", ") + rust_value(name, item);
    return name == "Explicit" ? text : '[' + text + ']';
  }
  const auto* fields = std::get_if<Attributes>(&value.value());
  if (fields == nullptr) return dialects::json_text(value);
  if (name != "padding") return concat(type_of_field(name), " { ", rust_text(*fields), " }");
  return "Explicit(" + rust_value("Explicit", fields->front().second) + ')';
}

}  // namespace

std::string name_of(Release release) { return concat("0.", static_cast<int>(release)); }
std::string name_of(DType dtype) { return enum_name("dtype", kTypeNames, dtype); }

std::optional<Release> release_named(std::string_view version) {
  if (version.empty()) return std::nullopt;
  // These two came before the correction to averages that 0.22 has.
  if (version == "0.22.0-pre.1" || version == "0.22.0-pre.2") return Release::v0_21;
  // Patch releases do not change pooling.
  const std::string_view minor = version.substr(0, version.find('.', 2));
  for (int number = static_cast<int>(Release::v0_16); Release{number} <= Release::v0_22; ++number) {
    if (minor == name_of(Release{number})) return Release{number};
  }
  fail("version is ", in_quotes(version), R"(; it must be a Burn release from "0.16" to "0.22")");
}

void check_release_has(Release release, bool ceil_mode, bool padding_names_each_side) {
  if (padding_names_each_side && release < Release::v0_21) {
    fail("padding has an amount for each side, which Burn ", name_of(release),
         " lacks; use release 0.21");
  }
  if (ceil_mode && release < Release::v0_20) {
    fail("ceil_mode is given, which Burn ", name_of(release), " lacks; use release 0.20 or 0.21");
  }
}

void read_value(const Field& field, bool& flag) { flag = field.boolean(); }
void read_value(const Field& field, std::size_t& size) { size = field.integer(0); }

void read_value(const Field& field, PaddingConfig1d& padding) {
  const auto amounts = explicit_amounts(field, padding);
  if (!amounts) return;
  if (!amounts->is_list()) {
    padding = PaddingConfig1d::Explicit(amounts->integer(0));
    return;
  }
  if (length_of(*amounts) != 2) amounts->refuse("a number or, from Burn 0.21, [left, right]");
  const Dims sides = amounts->integers(2, 0);
  padding = PaddingConfig1d::Explicit(sides[0], sides[1]);
}

void read_value(const Field& field, PaddingConfig2d& padding) {
  const auto amounts = explicit_amounts(field, padding);
  if (!amounts) return;
  if (length_of(*amounts) != 2 && length_of(*amounts) != 4) {
    amounts->refuse("[height, width] or, from Burn 0.21, [top, left, bottom, right]");
  }
  const Dims sides = amounts->integers(0, 0);
  padding = sides.size() == 2 ? PaddingConfig2d::Explicit(sides[0], sides[1])
                              : PaddingConfig2d::Explicit(sides[0], sides[1], sides[2], sides[3]);
}

void read_value(const Field& field, TensorIr& tensor) {
  Fields fields(field);
  tensor.id.value = read_id(Fields(fields.require("id")).require("value"));
  const Field shape = fields.require("shape");
  tensor.shape = (shape.is_list() ? shape : Fields(shape).require("dims")).integers(0, 0);
  tensor.status = static_cast<TensorStatus>(fields.require("status").choice(kStatusNames));
  tensor.dtype = static_cast<DType>(fields.require("dtype").choice(kTypeNames));
}

Attribute to_tree(bool flag, Release /*release*/) { return flag; }
Attribute to_tree(std::size_t size, Release /*release*/) { return size; }

Attribute to_tree(std::span<const std::size_t> sizes, Release /*release*/) {
  return Attribute::List(sizes.begin(), sizes.end());
}

Attribute to_tree(PaddingKind kind, std::span<const std::size_t> sides, Release release) {
  if (kind != PaddingKind::Explicit) return kind == PaddingKind::Same ? "Same" : "Valid";
  const auto amounts = release >= Release::v0_21 ? sides : sides.first(sides.size() / 2);
  return Attributes{
      {"Explicit", amounts.size() == 1 ? to_tree(amounts[0], release) : to_tree(amounts, release)}};
}

Attribute to_tree(const TensorIr& tensor, Release release) {
  Attribute shape = Attribute::List(tensor.shape.begin(), tensor.shape.end());
  if (release > Release::v0_18) shape = Attributes{{"dims", shape}};
  return Attributes{{"id", Attributes{{"value", tensor.id.value}}},
                    {"shape", shape},
                    {"status", enum_name("status", kStatusNames, tensor.status)},
                    {"dtype", name_of(tensor.dtype)}};
}

std::string rust_text(const Attributes& fields) {
  std::string text;
  for (const auto& [name, value] : fields) {
    text += concat(text.empty() ? "" : ", ", name, ": ", rust_value(name, value));
  }
  return text;
}

Dims sizes_of(std::string_view name, std::span<const std::size_t> sizes, std::int64_t least) {
  if (sizes.size() > 1) return dialects::checked_sizes(name, sizes, 0, least);
  const Attribute size = sizes[0];
  return {Field(std::string(name), size).integer(least)};
}

}  // namespace ndpool::burn

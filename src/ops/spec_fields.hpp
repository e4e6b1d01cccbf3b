// The one list of the fields of `Spec`, which grows only at its end. Code that treats the earlier
// fields one by one takes all the later ones from `kFieldsAfter`, so it cannot drop a new field.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "ndpool/spec.hpp"

namespace ndpool {

template <class T>
struct SpecField {
  /// As in `Spec`. Python's keyword and the reports of `explain` and `translate` use it too.
  const char* name;
  T Spec::*member;

  [[nodiscard]] T default_value() const { return Spec{}.*member; }
  [[nodiscard]] bool is_set_in(const Spec& spec) const { return spec.*member != default_value(); }
};

template <class T>
SpecField(const char*, T Spec::*) -> SpecField<T>;

/// In the order of their declarations.
inline constexpr std::tuple kSpecFields{
    SpecField{"op", &Spec::op},
    SpecField{"kernel", &Spec::kernel},
    SpecField{"stride", &Spec::stride},
    SpecField{"padding", &Spec::padding},
    SpecField{"dilation", &Spec::dilation},
    SpecField{"rounding", &Spec::rounding},
    SpecField{"output_size", &Spec::output_size},
    SpecField{"axes", &Spec::axes},
    SpecField{"divisor", &Spec::divisor},
    SpecField{"divisor_value", &Spec::divisor_value},
    SpecField{"p", &Spec::p},
    SpecField{"blend", &Spec::blend},
    SpecField{"allow_empty_windows", &Spec::allow_empty_windows},
    SpecField{"index_base", &Spec::index_base},
    SpecField{"min_rank", &Spec::min_rank},
    SpecField{"max_rank", &Spec::max_rank},
    SpecField{"ddof", &Spec::ddof},
    SpecField{"dtype", &Spec::dtype},
    SpecField{"missing", &Spec::missing},
    SpecField{"min_count", &Spec::min_count},
    SpecField{"fill_value", &Spec::fill_value},
    SpecField{"pad_mode", &Spec::pad_mode},
    SpecField{"pad_value", &Spec::pad_value},
    SpecField{"q", &Spec::q},
    SpecField{"method", &Spec::method},
    SpecField{"quantization", &Spec::quantization},
};

/// Calls `visit` with each `SpecField` of a tuple, in order.
template <class Fields, class Visit>
constexpr void for_each_field(const Fields& fields, Visit visit) {
  std::apply([&](const auto&... field) { (visit(field), ...); }, fields);
}

namespace spec_fields_detail {

inline constexpr std::size_t kCount = std::tuple_size_v<decltype(kSpecFields)>;

/// The position of the first entry that names `member`.
template <class T>
constexpr std::size_t position_of(T Spec::*member) {
  std::size_t position = 0;
  bool is_found = false;
  for_each_field(kSpecFields, [&]<class U>(const SpecField<U>& field) {
    if constexpr (std::is_same_v<T, U>) is_found = is_found || field.member == member;
    if (!is_found) ++position;
  });
  return position;
}

template <std::size_t kFirst, std::size_t... kOffsets>
constexpr auto fields_from(std::index_sequence<kOffsets...> /*offsets*/) {
  return std::make_tuple(std::get<kFirst + kOffsets>(kSpecFields)...);
}

/// The entries' types initialise a `Spec`, no member is left over, and none is listed twice.
template <class... T>
constexpr bool names_every_member(const std::tuple<SpecField<T>...>& /*fields*/) {
  constexpr bool kFits = requires(T... values) { Spec{values...}; };
  constexpr bool kHasMore = requires(T... values) { Spec{values..., {}}; };
  std::size_t position = 0;
  bool is_distinct = true;
  for_each_field(kSpecFields, [&](const auto& field) {
    is_distinct = is_distinct && position_of(field.member) == position++;
  });
  return kFits && !kHasMore && is_distinct;
}

static_assert(names_every_member(kSpecFields), "list each member of Spec once, in its order");

}  // namespace spec_fields_detail

/// The entries of `kSpecFields` that follow the one for `kMember`.
template <auto kMember, std::size_t kFirst = spec_fields_detail::position_of(kMember) + 1>
inline constexpr auto kFieldsAfter = spec_fields_detail::fields_from<kFirst>(
    std::make_index_sequence<spec_fields_detail::kCount - kFirst>());

}  // namespace ndpool

#include "porting/translate.hpp"

#include <algorithm>

#include "ops/op_table.hpp"
#include "ops/pad_modes.hpp"

namespace ndpool::porting {
namespace {

std::string advice_on_padding(const Spec& spec) {
  return concat("Pad the input first, with numpy.pad's mode ", spec.pad_mode,
                spec.pad_value ? concat(" and the value ", *spec.pad_value) : "",
                ", and translate the pooling without that padding.");
}

/// Why no layer of any framework computes `spec`, whatever its windows. Empty if one might.
std::vector<std::string> parts_without_layer(const Spec& spec, const Target& target) {
  const OpInfo& op = info_of(spec.op);
  const std::string title = target.abilities().title;
  if (!op.has_layer) return {concat(title, " has no ", op.name, " pooling. Run it with ndpool.")};
  std::vector<std::string> reasons;
  for_each_field(kFieldsWithoutLayer, [&](const auto& field) {
    const std::string_view name = field.name;
    // The advice on `pad_mode` covers its value.
    if (!field.is_set_in(spec) || name == "pad_value") return;
    if (name == "quantization") {
      reasons.emplace_back(
          "A pooling with quantization is not translated, since runtimes round it in different "
          "ways. Translate the float layer, and quantise that.");
      return;
    }
    reasons.push_back(concat(
        title, " has no pooling layer that takes ", name, ". ",
        name == "pad_mode" ? advice_on_padding(spec) : "Leave it out to translate the rest."));
  });
  return reasons;
}

/// The equivalent for some input, if knowing its lengths is all that it takes.
std::optional<Replacement> replacement_for_one_size(const Source& source, const Target& target) {
  for (const int64_t more : {1, 0}) {
    Source known = source;
    for (int position = 0; position < source.axes.size(); ++position) {
      const Axis axis = Axis::of(source, position);
      const bool slides = axis.adaptive_outputs == 0;
      const int64_t length = axis.shortest(2 * (slides ? axis.rule.span() : axis.adaptive_outputs));
      known.shape[source.axes[position]] = length + (slides ? more * axis.lengths.step : 0);
    }
    const Attempt attempt = find_replacement(known, target, known.shape);
    if (attempt.obstacles.empty()) return attempt.replacement;
  }
  return std::nullopt;
}

}  // namespace

Translation translate(const Source& source, const std::string& dialect,
                      const std::string& version) {
  const auto target = Target::named(dialect, version);
  Translation translation{target->version()};
  if (const auto same = same_layer(source, *target, source.shape)) {
    translation.replacement = *same;
    return translation;
  }
  translation.reasons = parts_without_layer(source.spec, *target);
  if (!translation.reasons.empty()) return translation;
  Attempt attempt = find_replacement(source, *target, source.shape);
  if (attempt.obstacles.empty()) {
    translation.replacement = attempt.replacement.value();
    return translation;
  }
  translation.reasons = std::move(attempt.obstacles);
  const auto nearest = replacement_for_one_size(source, *target);
  if (nearest) {
    translation.reasons.emplace_back("Some sizes do have an equivalent: give the input's shape.");
  }
  translation.counterexample = find_counterexample(source, *target, nearest);
  return translation;
}

}  // namespace ndpool::porting

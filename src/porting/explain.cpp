#include "porting/explain.hpp"

#include <algorithm>
#include <array>

#include "geometry/per_axis.hpp"
#include "geometry/resolve.hpp"
#include "ops/op_table.hpp"
#include "ops/pad_modes.hpp"
#include "ops/quantization.hpp"
#include "ops/valid_cells.hpp"
#include "porting/drawing.hpp"

namespace ndpool::porting {
namespace {

using geometry::Geometry;
using geometry::Windows;

/// An unknown length is drawn at this many of its remainders, at most.
constexpr int64_t kMostExamples = 3;

// Each in the order of its enum.
constexpr std::array kRoundings{"down",
                                "up, but a last window that starts past the input is dropped",
                                "up, and a last window that starts past the input is kept",
                                "down, and a last window that starts past the input is dropped"};
constexpr std::array kDivisors{
    "the window's cells within the input or its padding", "the window's cells within the input",
    "all the window's cells", "a constant",
    "the window's cells within the input; the padding counts too if any axis is padded unevenly"};

constexpr std::array kPadContents{"nothing",
                                  "a constant",
                                  "copies of the cell at its end: a a | a b c",
                                  "the cells mirrored about the one at its end: c b | a b c",
                                  "the cells mirrored about their end: b a | a b c",
                                  "the cells from the other end: b c | a b c"};

template <class T>
std::string value_text(const T& value) {
  return concat(value);
}

std::string value_text(QuantileMethod method) {
  return std::string(kQuantileMethodNames.at(static_cast<std::size_t>(method)));
}

std::string value_text(std::optional<DType> dtype) { return dtype ? concat(name_of(*dtype)) : ""; }

template <class T>
std::string value_text(const std::optional<T>& value) {
  return value ? concat(*value) : "";
}

std::string operation_text(const Spec& spec) {
  const OpInfo& op = info_of(spec.op);
  std::string text(op.name);
  if (op.parameter == Parameter::blend)
    text += concat(", ", 1 - spec.blend, " max + ", spec.blend, " avg");
  std::string settings = op.parameter == Parameter::p ? concat("p = ", spec.p) : "";
  for_each_field(kFieldsWithoutLayer, [&](const auto& field) {
    const std::string_view name = field.name;
    const bool is_own = (op.parameter == Parameter::ddof && name == "ddof") ||
                        (op.parameter == Parameter::q && name == "q") ||
                        (op.interpolates && name == "method");
    if (!field.is_set_in(spec) && !is_own) return;
    settings += concat(settings.empty() ? "" : ", ", name, " = ", value_text(spec.*field.member));
  });
  return settings.empty() ? text : concat(text, ", with ", settings);
}

/// Words that extend "within the input" to the padding, if any of that holds cells.
const char* and_padding(const Source& source) {
  for (int position = 0; position < source.axes.size(); ++position) {
    if (Axis::of(source, position).pad_mode != PadMode::none) return " or padding that has a mode";
  }
  return "";
}

Attribute cells_text(const Source& source) {
  const Spec& spec = source.spec;
  if (!counts_valid_cells(spec)) return nullptr;
  const int64_t least = least_valid_cells(spec);
  return concat("valid within the input", and_padding(source),
                spec.missing ? concat(", unless they are ", *spec.missing) : "", "; a window with ",
                least > 1 ? concat("fewer than ", least) : "none", " is allowed, and gives ",
                least == 0 ? "0" : "the fill value");
}

Attribute divisor_text(const Source& source) {
  const Spec& spec = source.spec;
  const std::string own_cells =
      counts_valid_cells(spec)
          ? "the window's valid cells"
          : concat(kDivisors.at(static_cast<std::size_t>(Divisor::input)), and_padding(source));
  if (info_of(spec.op).parameter == Parameter::ddof) {
    return concat(own_cells, spec.ddof > 0 ? concat(", less ", spec.ddof) : "");
  }
  if (!info_of(spec.op).divides) return nullptr;
  if (counts_valid_cells(spec)) return own_cells;
  if (spec.divisor == Divisor::constant) return concat("always ", spec.divisor_value);
  const Divisor kind = spec.kernel.is_set() ? spec.divisor : Divisor::input;
  if (kind == Divisor::input) return own_cells;
  return kDivisors.at(static_cast<std::size_t>(kind));
}

/// How many lengths it takes to show how an axis's windows can meet its ends.
int64_t examples_wanted(const Axis& axis) {
  if (axis.lengths.is_known()) return 1;
  const int64_t period = axis.adaptive_outputs > 0 ? axis.adaptive_outputs : axis.rule.stride;
  return axis.lengths.step % period == 0 ? 1 : std::min(period, kMostExamples);
}

/// The source's shape, or instances of it that are just long enough to have a middle.
std::vector<Geometry> examples_of(const Source& source) {
  std::vector<Geometry> examples;
  for (int64_t example = 0, wanted = 1; example < wanted; ++example) {
    Shape shape;
    while (shape.size() < std::ssize(source.shape)) shape.push_back(1);
    for (int position = 0; position < source.axes.size(); ++position) {
      const Axis axis = Axis::of(source, position);
      const int64_t least = axis.adaptive_outputs > 0
                                ? std::max<int64_t>(2 * axis.adaptive_outputs, 4)
                                : round_up(axis.rule.span() + axis.rule.stride, axis.rule.stride);
      shape[static_cast<int>(source.axes[position])] =
          axis.shortest(least) + example % examples_wanted(axis) * axis.lengths.step;
      wanted = std::max(wanted, examples_wanted(axis));
    }
    examples.push_back(geometry::resolve(source.spec, shape));
  }
  return examples;
}

Attribute::List notes_on(const Axis& axis, const Windows& windows) {
  Attribute::List notes;
  if (axis.pad_mode != PadMode::none) {
    notes.emplace_back(concat("The padding counts as input, and holds ",
                              kPadContents.at(static_cast<std::size_t>(axis.pad_mode)), '.'));
  } else if (const int64_t empty = windows.first_empty(); empty >= 0) {
    notes.emplace_back(concat("Window ", empty, " holds no input cell."));
  }
  const int64_t unread = windows.inputs() - windows.reach({0, windows.outputs()}).end;
  // Padding that copies cells may bring those into a window.
  if (unread > 0 && axis.pad_mode <= PadMode::constant) {
    notes.emplace_back(unread == 1 ? "The last cell is in no window."
                                   : concat("The last ", unread, " cells are in no window."));
  }
  if (geometry::drops_last_window(axis.rounding)) {
    Axis keeping = axis;
    keeping.rounding = axis.rounding == Rounding::ceil ? Rounding::ceil_keep : Rounding::floor;
    if (keeping.sizes(windows.inputs()).outputs > windows.outputs()) {
      notes.emplace_back("One more window would start past the input, and is dropped.");
    }
  }
  return notes;
}

Attributes example_of(const Axis& axis, const Windows& windows, std::optional<Divisor> divisor) {
  Attribute::List edges;
  for (const int64_t output : edge_windows(windows)) {
    const auto [first, count] = windows.taps(output);
    edges.emplace_back(
        Attributes{{"window", output},
                   {"first_cell", count > 0 ? Attribute(first) : nullptr},
                   {"cells", count},
                   {"divisor", divisor ? Attribute(windows.divisor(output, *divisor)) : nullptr}});
  }
  const std::vector<std::string> lines = draw(windows, divisor);
  return {{"length", windows.inputs()},
          {"windows", edges},
          {"drawing", Attribute::List(lines.begin(), lines.end())},
          {"notes", notes_on(axis, windows)}};
}

Attributes explain_axis(const Source& source, int position, const std::vector<Geometry>& examples) {
  const auto number = static_cast<int>(source.axes[position]);
  const Axis axis = Axis::of(source, position);
  const TDim& length = source.shape[number];
  Attributes facts{{"axis", number}, {"input", to_attribute(length)}};
  if (axis.adaptive_outputs > 0) {
    facts.emplace_back("output", axis.adaptive_outputs);
  } else {
    const auto [outputs, before, after] = axis.sizes(length);
    facts.insert(facts.end(), {{"output", to_attribute(outputs)},
                               {"kernel", axis.rule.kernel},
                               {"stride", axis.rule.stride},
                               {"dilation", axis.rule.dilation},
                               {"padding", to_attribute(std::vector{before, after})}});
  }
  Attribute::List drawn;
  for (int64_t example = 0; example < examples_wanted(axis); ++example) {
    const Geometry& resolved = examples[example];
    // With `missing`, a divisor depends on the data.
    const bool has_factors = info_of(source.spec.op).divides &&
                             resolved.divisor != Divisor::constant && !source.spec.missing;
    const bool counts_padding =
        axis.pad_mode != PadMode::none && resolved.divisor == Divisor::input;
    const Divisor divisor = counts_padding ? Divisor::padded : resolved.divisor;
    drawn.emplace_back(example_of(axis, resolved.windows[number],
                                  has_factors ? std::optional(divisor) : std::nullopt));
  }
  facts.emplace_back("examples", drawn);
  return facts;
}

}  // namespace

Attributes explain(const Source& source) {
  const Spec& spec = source.spec;
  const std::vector<Geometry> examples = examples_of(source);
  Attribute::List axes;
  for (int position = 0; position < source.axes.size(); ++position) {
    axes.emplace_back(explain_axis(source, position, examples));
  }
  const char* rounding = kRoundings.at(static_cast<std::size_t>(spec.rounding));
  return {{"op", operation_text(spec)},
          {"input_shape", to_attribute(source.shape)},
          {"output_shape", to_attribute(source.output_shape())},
          {"rounding", spec.kernel.is_set() ? Attribute(rounding) : nullptr},
          {"cells", cells_text(source)},
          {"divisor", divisor_text(source)},
          {"axes", axes}};
}

}  // namespace ndpool::porting

#include "porting/source.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "geometry/per_axis.hpp"
#include "geometry/resolve.hpp"

namespace ndpool::porting {
namespace {

/// A batch, channels and the pooled axes: two of them, if the layer does not say.
int usual_rank(const Spec& spec) {
  const PerAxis& size = geometry::size_field(spec).values;
  const int listed = spec.axes.empty() ? size.values().size() : spec.axes.size();
  const int count = spec.axes.empty() && size.is_scalar() ? 2 : listed;
  return std::clamp(count + 2, spec.min_rank, spec.max_rank);
}

std::vector<std::string> usual_names(const Dims& pooled, int rank) {
  constexpr std::string_view kSpatial = "DHW";
  std::vector<std::string> names(rank);
  for (int position = 0; position < pooled.size() && pooled.size() <= 3; ++position) {
    names[pooled[position]] += pooled.size() == 1 ? 'L' : kSpatial[3 - pooled.size() + position];
  }
  int others = rank - pooled.size();
  for (int axis = 0; axis < rank; ++axis) {
    const bool is_pooled = std::find(pooled.begin(), pooled.end(), axis) != pooled.end();
    if (!is_pooled && --others < 2) names[axis] += others == 1 ? 'N' : 'C';
    if (names[axis].empty()) names[axis] = concat('X', axis);
  }
  return names;
}

void check_size(std::string_view what, int axis, int64_t size) {
  if (size > kMaxSize) {
    fail("the ", what, " on axis ", axis, " is ", size,
         ", past the limit of 2^40 for porting; use smaller sizes");
  }
}

/// The first name in an expression.
std::string first_symbol(const TDim& size) {
  const std::string text = size.to_string();
  const auto start =
      std::find_if(text.begin(), text.end(), [](char c) { return is_word(c) && !is_digit(c); });
  return {start, std::find_if_not(start, text.end(), is_word)};
}

}  // namespace

bool NamedLayer::drops_axes() const {
  return dialect == "keras" && name.starts_with("Global") &&
         !dialects::Fields(attributes).flag("keepdims", false);
}

dialects::Layer NamedLayer::read() const {
  Attributes keeping = attributes;
  if (drops_axes()) {
    std::erase_if(keeping, [](const auto& field) { return field.first == "keepdims"; });
    keeping.emplace_back("keepdims", true);
  }
  return dialects::read_layer(dialect, name, keeping, version);
}

Source::Source(const Spec& pooling, bool with_indices, const PartialShape& input)
    : spec(pooling), has_indices(with_indices) {
  const auto given = input.value_or(std::vector<std::optional<TDim>>(usual_rank(spec)));
  if (given.size() > kMaxRank) {
    fail("shape has ", given.size(), " axes, but the limit is ", kMaxRank, "; merge some of them");
  }
  const auto rank = static_cast<int>(given.size());
  axes = geometry::pooled_axes(spec, rank);
  const std::vector<std::string> names = usual_names(axes, rank);
  for (int axis = 0; axis < rank; ++axis) {
    std::string name = names[axis];
    while (std::count(given.begin(), given.end(), TDim::symbol(name)) > 0) name += '_';
    shape.push_back(given[axis].value_or(TDim::symbol(name)));
  }
  symbolic_output_shape(spec, shape);
  for (int position = 0; position < axes.size(); ++position) {
    const auto axis = static_cast<int>(axes[position]);
    const Axis pooled = Axis::of(*this, position);
    if (shape[axis] == 0)
      fail("axis ", axis, " has length 0; give a pooled axis at least one cell");
    check_size("length", axis, std::max(pooled.lengths.first, pooled.adaptive_outputs));
    check_size("window's span", axis, pooled.rule.span());
    check_size("stride", axis, pooled.rule.stride);
    check_size("padding", axis, std::max(pooled.rule.before, pooled.rule.after));
  }
}

Source Source::read(const NamedLayer& layer, const PartialShape& input) {
  const auto [spec, index_type] = layer.read();
  Source source(spec, index_type.has_value(), input);
  source.drops_axes = layer.drops_axes();
  source.named = layer;
  return source;
}

std::vector<TDim> Source::output_shape() const {
  std::vector<TDim> output = symbolic_output_shape(spec, shape);
  if (drops_axes) output.erase(output.begin() + axes[0], output.begin() + axes[0] + axes.size());
  return output;
}

Lengths Lengths::of(const TDim& length) {
  if (const auto known = length.as_i64()) return {*known, 0};
  // Of an expression such as 2*T+1 the remainder is known. Any other may be anything.
  const std::string name = first_symbol(length);
  const TDim offset = length.eval({{name, 0}});
  const TDim slope = length.eval({{name, 1}}) - offset;
  const int64_t step = slope.as_i64().value_or(0);
  const bool is_linear = offset.as_i64() && offset + slope * TDim::symbol(name) == length;
  if (!is_linear || step < 1 || step > kMaxTriedStride) return {};
  return {floor_mod(offset.to_i64() - 1, step) + 1, step};
}

Axis Axis::of(const Source& source, int position) {
  const Spec& spec = source.spec;
  Axis axis{.rule = {},
            .adaptive_outputs = spec.output_size.get(position, 0),
            .lengths = Lengths::of(source.shape[source.axes[position]])};
  if (spec.kernel.get(position, 0) == 0) return axis;
  axis.rule = geometry::sliding_rule(spec, position);
  if (axis.rule.kernel == 1) axis.rule.dilation = 1;
  axis.mode = spec.padding.mode;
  axis.rounding = spec.rounding;
  if (axis.mode != Padding::Mode::given || axis.rule.before + axis.rule.after > 0)
    axis.pad_mode = spec.pad_mode.get(position);
  return axis;
}

geometry::Windows Axis::windows(int64_t length) const {
  if (adaptive_outputs > 0) return geometry::Windows::adaptive(length, adaptive_outputs);
  const auto [outputs, before, after] = sizes(length);
  return geometry::Windows::sliding(length, outputs,
                                    {rule.kernel, rule.stride, rule.dilation, before, after});
}

int64_t Axis::shortest(int64_t least) const {
  if (lengths.is_known()) return lengths.first;
  int64_t low = least;
  for (int64_t high = std::max(least, rule.span() + rule.stride); low < high;) {
    const int64_t middle = low + (high - low) / 2;
    if (sizes(middle).outputs < 1) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low + floor_mod(lengths.first - low, lengths.step);
}

std::vector<int64_t> Axis::telling_lengths() const {
  if (lengths.is_known()) return {lengths.first, lengths.first};
  if (rule.stride > kMaxTriedStride) {
    fail("the stride is ", rule.stride, ", past the limit of ", kMaxTriedStride,
         " for a length that is unknown; give the input's shape");
  }
  const int64_t count = 2 * rule.stride / std::gcd(2 * rule.stride, lengths.step);
  const int64_t apart = round_up(2 * (rule.span() + rule.stride), count * lengths.step);
  std::vector<int64_t> result;
  for (const int64_t start : {shortest(), shortest() + apart}) {
    for (int64_t i = 0; i < count; ++i) result.push_back(start + i * lengths.step);
  }
  return result;
}

Attribute to_attribute(const TDim& size) {
  if (const auto number = size.as_i64()) return *number;
  std::string text;
  for (const char c : size.to_string()) text.append(c == '/' ? 2 : 1, c);
  return text;
}

Attribute to_attribute(const std::vector<TDim>& sizes) {
  Attribute::List list;
  for (const TDim& size : sizes) list.push_back(to_attribute(size));
  return list;
}

Attribute to_attribute(const Dims& sizes) { return Attribute::List(sizes.begin(), sizes.end()); }

}  // namespace ndpool::porting

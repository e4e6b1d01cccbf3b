#include "porting/replacement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "dialects/dialects.hpp"
#include "porting/layer_choice.hpp"

namespace ndpool::porting {
namespace {

Dims counting(int from, int count) {
  Dims values;
  while (values.size() < count) values.push_back(from + values.size());
  return values;
}

/// How the source's array becomes the one that the target's layer takes.
struct Arrangement {
  /// A transposition, or empty.
  Dims order{};
  /// Axes of length 1 that are then inserted, by their positions afterwards.
  Dims added{};
  /// Where the layer's pooled axes then start, and the rank.
  int first_pooled = 0;
  int rank = 0;
  bool channels_last = false;
  bool has_batch = true;
};

Arrangement arrange(const Source& source, const Abilities& can) {
  const auto rank = static_cast<int>(source.shape.size());
  const int pooled = source.axes.size();
  const int others = rank - pooled;
  if (others > 2) {
    fail("shape has ", others,
         " axes that are not pooled, but a layer takes a batch and channels; ",
         "merge the others into the batch");
  }
  Arrangement result;
  result.channels_last = !can.takes_channels_first || (can.takes_channels_last && others > 0 &&
                                                       source.axes == counting(others - 1, pooled));
  // The last axis that is not pooled serves as the channels.
  const int in_front = result.channels_last ? std::max(others - 1, 0) : others;
  if (source.axes != counting(in_front, pooled)) {
    Dims unpooled;
    for (const int64_t axis : counting(0, rank)) {
      if (std::count(source.axes.begin(), source.axes.end(), axis) == 0) unpooled.push_back(axis);
    }
    for (int i = 0; i < in_front; ++i) result.order.push_back(unpooled[i]);
    for (const int64_t axis : source.axes) result.order.push_back(axis);
    if (in_front < others) result.order.push_back(unpooled[in_front]);
  }
  result.has_batch = can.needs_batch || others == 2;
  result.first_pooled = (result.has_batch ? 1 : 0) + (result.channels_last ? 0 : 1);
  result.added = counting(0, result.first_pooled - in_front);
  for (const int64_t axis : counting(result.first_pooled, can.least_axes - pooled)) {
    result.added.push_back(axis);
  }
  if (result.channels_last && others == 0) result.added.push_back(rank + result.added.size());
  result.rank = rank + result.added.size();
  return result;
}

/// Amounts before and after each axis.
struct Sides {
  std::vector<TDim> before;
  std::vector<TDim> after;

  explicit Sides(int rank) : before(rank), after(rank) {}
  [[nodiscard]] bool is_zero() const {
    const std::vector<TDim> zeros(before.size());
    return before == zeros && after == zeros;
  }
  [[nodiscard]] Step pad(Op op) const {
    const double value =
        op == Op::max || op == Op::blend ? -std::numeric_limits<double>::infinity() : 0.0;
    return {"pad",
            {{"before", to_attribute(before)}, {"after", to_attribute(after)}, {"value", value}}};
  }
};

/// What goes on before and after the layer, on the array that the layer takes.
struct Border {
  Sides input_pad;
  Sides output_pad;
  /// As in Python's slices: a negative stop counts from the end, and null is the end.
  std::vector<TDim> starts;
  Attribute::List stops;
  bool crops = false;

  explicit Border(int rank) : input_pad(rank), output_pad(rank), starts(rank), stops(rank) {}

  void set(int axis, const Fit& fit, const Placement<TDim>& placed) {
    input_pad.before[axis] = placed.pad_before;
    input_pad.after[axis] = placed.pad_after;
    output_pad.before[axis] = std::max<int64_t>(-fit.skipped, 0);
    starts[axis] = std::max<int64_t>(fit.skipped, 0);
    const TDim surplus = fit.least_surplus == fit.most_surplus ? fit.most_surplus : placed.surplus;
    if (fit.least_surplus < 0) {
      output_pad.after[axis] = -surplus;
    } else if (surplus != 0) {
      stops[axis] = to_attribute(surplus.as_i64() ? -surplus : placed.source.outputs + fit.skipped);
      crops = true;
    }
    crops |= fit.skipped > 0;
  }
};

Border border_of(const Choice& choice, const Source& source, const Arrangement& arrangement,
                 const std::vector<TDim>& shape) {
  Border border(arrangement.rank);
  const int added = static_cast<int>(choice.fits.size()) - source.axes.size();
  for (int i = 0; i < std::ssize(choice.fits); ++i) {
    const TDim length = i < added ? 1 : shape[source.axes[i - added]];
    border.set(arrangement.first_pooled + i, choice.fits[i],
               place(choice.axes[i], choice.request.form, choice.fits[i], length));
  }
  return border;
}

/// What turns the layer's result into a sum that is divided as requested.
double scale_of(const LayerRequest& request, const Spec& layer) {
  if (request.op != Op::sum) return 1;
  double divided_by = 1;
  if (layer.divisor == Divisor::constant) {
    divided_by = static_cast<double>(layer.divisor_value);
  } else if (layer.op == Op::avg) {
    for (const int64_t size : request.kernel) divided_by *= static_cast<double>(size);
  }
  return divided_by / static_cast<double>(request.sum_divisor);
}

/// PyTorch raises its input to the power p as it is, where ONNX takes the absolute value first.
bool keeps_signs(const NamedLayer& layer, const Spec& spec) {
  return layer.dialect == "torch" && spec.op == Op::lp && std::fmod(spec.p, 2) != 0;
}

bool has_empty_windows(const Source& source) {
  for (int position = 0; position < source.axes.size(); ++position) {
    const Axis axis = Axis::of(source, position);
    for (const int64_t length : axis.telling_lengths()) {
      if (axis.windows(length).first_empty() >= 0) return true;
    }
  }
  return false;
}

void note_indices(const Source& source, const dialects::Layer& layer, bool is_padded,
                  std::vector<std::string>& notes) {
  if (!layer.index_type) {
    notes.emplace_back("The values are the same, but this layer gives no indices.");
    return;
  }
  const auto base_text = [](IndexBase base) {
    return base == IndexBase::plane    ? "within each plane"
           : base == IndexBase::tensor ? "through the whole tensor"
                                       : "through the whole tensor, column-major in each plane";
  };
  if (layer.spec.index_base != source.spec.index_base) {
    notes.push_back(concat("Its indices count ", base_text(layer.spec.index_base),
                           ", and the source's ", base_text(source.spec.index_base), '.'));
  }
  if (is_padded) notes.emplace_back("Its indices count in the padded array.");
}

Replacement assemble(const Source& source, const Choice& choice, const Arrangement& arrangement,
                     const std::vector<TDim>& shape) {
  const NamedLayer& named = choice.layer;
  const dialects::Layer layer = named.read();
  const Border border = border_of(choice, source, arrangement, shape);
  const double scale = scale_of(choice.request, layer.spec);
  const bool transposes = !arrangement.order.empty();
  Dims back = arrangement.order;
  for (int axis = 0; axis < back.size(); ++axis)
    back[static_cast<int>(arrangement.order[axis])] = axis;

  Replacement replacement;
  const auto add = [&](bool is_needed, Step step) {
    if (is_needed) replacement.steps.push_back(std::move(step));
  };
  const auto add_on_axes = [&](const char* name, const Dims& axes) {
    add(!axes.empty(), {name, {{"axes", to_attribute(axes)}}});
  };
  add_on_axes("transpose", arrangement.order);
  add_on_axes("unsqueeze", arrangement.added);
  // The norm of a single cell needs no Lp layer.
  const bool sums_for_norm = source.spec.op == Op::lp && choice.request.op == Op::sum;
  add(sums_for_norm || keeps_signs(named, layer.spec), {"abs", {}});
  add(!border.input_pad.is_zero(), border.input_pad.pad(choice.request.op));
  add(true, {named.name, named.attributes});
  add(border.crops, {"crop", {{"start", to_attribute(border.starts)}, {"stop", border.stops}}});
  add(!border.output_pad.is_zero(), border.output_pad.pad(choice.request.op));
  add(scale != 1, {"scale", {{"factor", scale}}});
  add_on_axes("squeeze", arrangement.added);
  if (source.drops_axes) {
    add_on_axes("squeeze",
                transposes ? counting(arrangement.first_pooled, source.axes.size()) : source.axes);
  } else {
    add_on_axes("transpose", back);
  }

  const auto note = [&](bool applies, const char* text) {
    if (applies) replacement.notes.emplace_back(text);
  };
  const LayerRequest& request = choice.request;
  const bool takes_short_input =
      request.before != Dims{0, 0, 0} || request.form.rounding != Rounding::floor;
  note(choice.is_for_one_size, "This holds for these lengths of the pooled axes, not for all.");
  note(transposes,
       arrangement.channels_last
           ? "Transposing keeps the source's layout. Leave it out for channels-last data."
           : "Transposing keeps the source's layout. Leave it out for channels-first data.");
  note(source.named && keeps_signs(*source.named, source.spec),
       "This is the same only where the input is not negative: LPPool takes no absolute value.");
  note(request.form.needs_whole_kernel && takes_short_input && !choice.is_for_one_size,
       "AvgPool3d refuses an input that is shorter than its kernel, however it pads.");
  note(has_empty_windows(source),
       "Some windows can hold no input cell, and runtimes differ on their value.");
  if (source.has_indices)
    note_indices(source, layer, !border.input_pad.is_zero(), replacement.notes);
  return replacement;
}

/// The length of the last axis that is not pooled, which a layer takes for its channels.
std::optional<int64_t> channels_of(const Source& source, const std::vector<TDim>& shape) {
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (std::count(source.axes.begin(), source.axes.end(), axis) == 0) return shape[axis].as_i64();
  }
  return 1;
}

}  // namespace

std::optional<Replacement> same_layer(const Source& source, const Target& target,
                                      const std::vector<TDim>& shape) {
  if (!source.named || source.named->dialect != target.dialect()) return std::nullopt;
  std::optional<NamedLayer> layer =
      target.respelt(*source.named, {.channels = channels_of(source, shape)});
  try {
    if (layer && layer->read().spec == source.spec)
      return Replacement{{{layer->name, layer->attributes}}, {}};
  } catch (const Error&) {
    return std::nullopt;  // The other release refuses it.
  }
  return std::nullopt;
}

Attempt find_replacement(const Source& source, const Target& target,
                         const std::vector<TDim>& shape) {
  Attempt attempt{same_layer(source, target, shape), {}};
  if (attempt.replacement) return attempt;
  LayerRequest request{.channels = channels_of(source, shape)};
  const Arrangement arrangement = arrange(source, target.abilities());
  request.channels_last = arrangement.channels_last;
  request.has_batch = arrangement.has_batch;
  if (source.has_indices) request.indices = source.spec.index_base;
  if (const auto choice = choose_layer(source, target, request, attempt.obstacles)) {
    attempt.replacement = assemble(source, *choice, arrangement, shape);
  }
  return attempt;
}

}  // namespace ndpool::porting

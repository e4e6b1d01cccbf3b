#include "porting/targets.hpp"

#include <algorithm>
#include <array>

#include "dialects/burn_fields.hpp"

namespace ndpool::porting {
namespace {

using Mode = Padding::Mode;

bool all_are(const Dims& sizes, int64_t value) {
  return std::all_of(sizes.begin(), sizes.end(), [&](int64_t size) { return size == value; });
}

/// One number if all are the same, as people write it.
Attribute brief(const Dims& sizes) {
  return all_are(sizes, sizes[0]) ? Attribute(sizes[0]) : to_attribute(sizes);
}

Attribute both_sides(const Wish& wish) {
  Attribute::List list(wish.before.begin(), wish.before.end());
  list.insert(list.end(), wish.after.begin(), wish.after.end());
  return list;
}

bool averages(const Wish& wish) { return wish.op != Op::max && wish.op != Op::lp; }
bool is_padded(const Wish& wish) { return !all_are(wish.before, 0) || !all_are(wish.after, 0); }
bool has_ceil_mode(const Wish& wish) { return geometry::rounds_up(wish.form.rounding); }

/// Whether `same` padding could come out negative, which not every implementation clamps.
bool skips_cells(const Wish& wish) {
  for (int i = 0; i < wish.kernel.size(); ++i) {
    if (wish.stride[i] > wish.kernel[i]) return true;
  }
  return false;
}

/// Each of `forms` with each of `divisors`, if the op has one.
std::vector<Form> with_divisors(const Wish& wish, const std::vector<Form>& forms,
                                const std::vector<Divisor>& divisors) {
  if (!averages(wish)) return forms;
  std::vector<Form> result;
  for (const Divisor divisor : divisors) {
    for (Form form : forms) {
      form.divisor = divisor;
      result.push_back(form);
    }
  }
  return result;
}

class Torch final : public Target {
 public:
  [[nodiscard]] Abilities abilities() const override {
    return {.title = "PyTorch", .needs_batch = false, .has_lp = true};
  }
  [[nodiscard]] bool dilates(Op op) const override { return op == Op::max; }

  [[nodiscard]] std::vector<Form> forms(const Wish& wish) const override {
    if (wish.op == Op::lp) return {{}};
    const Form floor{.limit = PadLimit::symmetric_to_half_kernel,
                     .needs_whole_kernel = averages(wish) && wish.kernel.size() == 3};
    Form ceil = floor;
    ceil.rounding = Rounding::ceil;
    std::vector<Divisor> divisors{Divisor::padded, Divisor::input};
    if (wish.kernel.size() > 1) divisors.push_back(Divisor::constant);
    return with_divisors(wish, {floor, ceil}, divisors);
  }

  [[nodiscard]] NamedLayer sliding(const Wish& wish) const override {
    Attributes attributes;
    if (wish.op == Op::lp) attributes.emplace_back("norm_type", wish.p);
    attributes.emplace_back("kernel_size", brief(wish.kernel));
    attributes.emplace_back("stride", brief(wish.stride));
    if (is_padded(wish)) attributes.emplace_back("padding", brief(wish.before));
    if (!all_are(wish.dilation, 1)) attributes.emplace_back("dilation", brief(wish.dilation));
    if (has_ceil_mode(wish)) attributes.emplace_back("ceil_mode", true);
    if (wish.indices) attributes.emplace_back("return_indices", true);
    if (averages(wish) && wish.form.divisor == Divisor::input && is_padded(wish)) {
      attributes.emplace_back("count_include_pad", false);
    }
    if (wish.form.divisor == Divisor::constant) {
      int64_t cells = 1;
      for (const int64_t size : wish.kernel) cells = checked(Int128{cells} * size, "the kernel");
      attributes.emplace_back("divisor_override", wish.op == Op::sum ? wish.sum_divisor : cells);
    }
    const char* family = averages(wish) ? "Avg" : wish.op == Op::lp ? "LP" : "Max";
    return layer(concat(family, "Pool", wish.kernel.size(), 'd'), attributes);
  }

  [[nodiscard]] std::optional<NamedLayer> adaptive(const Wish& wish) const override {
    if (wish.op == Op::lp) return std::nullopt;
    Attribute::List sizes;
    for (const int64_t size : wish.output_size) {
      sizes.push_back(size == PerAxis::kNone ? Attribute() : Attribute(size));
    }
    const bool keeps = wish.output_size[0] == PerAxis::kNone;
    const bool is_uniform = !keeps && all_are(wish.output_size, wish.output_size[0]);
    Attributes attributes{{"output_size", is_uniform ? sizes[0] : Attribute(sizes)}};
    if (wish.indices) attributes.emplace_back("return_indices", true);
    const char* family = averages(wish) ? "Avg" : "Max";
    return layer(concat("Adaptive", family, "Pool", sizes.size(), 'd'), attributes);
  }
};

class Keras final : public Target {
 public:
  [[nodiscard]] Abilities abilities() const override {
    return {.title = "Keras", .takes_channels_last = true};
  }
  [[nodiscard]] bool dilates(Op /*op*/) const override { return false; }
  [[nodiscard]] std::vector<Form> forms(const Wish& /*wish*/) const override {
    return {{}, {.mode = Mode::same_upper}};
  }

  [[nodiscard]] NamedLayer sliding(const Wish& wish) const override {
    return named(wish, "", wish.kernel.size(),
                 {{"pool_size", brief(wish.kernel)},
                  {"strides", brief(wish.stride)},
                  {"padding", wish.form.mode == Mode::given ? "valid" : "same"}});
  }

  [[nodiscard]] std::optional<NamedLayer> adaptive(const Wish& wish) const override {
    if (!all_are(wish.output_size, 1)) return std::nullopt;
    return named(wish, "Global", wish.output_size.size(), {{"keepdims", true}});
  }

 private:
  NamedLayer named(const Wish& wish, const char* prefix, int axes, Attributes attributes) const {
    attributes.emplace_back("data_format", wish.channels_last ? "channels_last" : "channels_first");
    const char* family = averages(wish) ? "Average" : "Max";
    return layer(concat(prefix, family, "Pooling", axes, 'D'), std::move(attributes));
  }
};

/// Writes only nodes in which lint.cpp finds nothing that a choice of attributes could avoid.
class Onnx final : public Target {
 public:
  explicit Onnx(const std::string& asked)
      : Target(std::to_string(dialects::onnx_opset(asked))), opset_(dialects::onnx_opset(asked)) {}

  [[nodiscard]] Abilities abilities() const override {
    return {.title = concat("ONNX opset ", opset_),
            .most_axes = kMaxRank - 2,
            .has_lp = true,
            .needs_whole_p = opset_ > 1};
  }
  [[nodiscard]] bool dilates(Op op) const override {
    return opset_ >= (op == Op::max ? 10 : op == Op::lp ? 18 : 19);
  }

  [[nodiscard]] std::vector<Form> forms(const Wish& wish) const override {
    std::vector<Form> plain{{.limit = PadLimit::below_kernel}};
    if (all_are(wish.dilation, 1) && !skips_cells(wish)) {
      plain.push_back({.mode = Mode::same_upper});
      plain.push_back({.mode = Mode::same_lower});
    }
    // ONNX Runtime 1.26 folds a pad of zeros into the average after it. In ceil mode that
    // can change the divisor, or drop a last window that starts in the pad.
    if (opset_ >= 10 && wish.op != Op::lp) {
      plain.push_back({.limit = PadLimit::below_kernel,
                       .rounding = Rounding::ceil_keep,
                       .has_contested_ends = true,
                       .needs_bare_input = true});
    }
    std::vector<Form> result = with_divisors(wish, plain, {Divisor::input, Divisor::padded});
    std::erase_if(result, [&](const Form& form) {
      return form.divisor == Divisor::padded && (opset_ < 7 || form.rounding != Rounding::floor);
    });
    return result;
  }

  [[nodiscard]] NamedLayer sliding(const Wish& wish) const override {
    Attributes attributes{{"kernel_shape", to_attribute(wish.kernel)},
                          {"strides", to_attribute(wish.stride)}};
    if (is_padded(wish)) attributes.emplace_back("pads", both_sides(wish));
    if (wish.form.mode != Mode::given) {
      const bool is_upper = wish.form.mode == Mode::same_upper;
      attributes.emplace_back("auto_pad", is_upper ? "SAME_UPPER" : "SAME_LOWER");
    }
    if (!all_are(wish.dilation, 1))
      attributes.emplace_back("dilations", to_attribute(wish.dilation));
    if (has_ceil_mode(wish)) attributes.emplace_back("ceil_mode", 1);
    if (wish.form.divisor == Divisor::padded &&
        (is_padded(wish) || wish.form.mode != Mode::given)) {
      attributes.emplace_back("count_include_pad", 1);
    }
    if (wish.indices && opset_ >= 8) {
      if (wish.indices == IndexBase::tensor_column_major)
        attributes.emplace_back("storage_order", 1);
      attributes.emplace_back("return_indices", true);
    }
    return named(wish, "", std::move(attributes));
  }

  [[nodiscard]] std::optional<NamedLayer> adaptive(const Wish& wish) const override {
    if (!all_are(wish.output_size, 1)) return std::nullopt;
    return named(wish, "Global", {});
  }

 private:
  NamedLayer named(const Wish& wish, const char* prefix, Attributes attributes) const {
    if (wish.op == Op::lp) {
      attributes.emplace_back("p", opset_ == 1 ? Attribute(wish.p) : static_cast<int64_t>(wish.p));
    }
    const char* family = averages(wish) ? "Average" : wish.op == Op::lp ? "Lp" : "Max";
    return layer(concat(prefix, family, "Pool"), std::move(attributes));
  }

  int opset_;
};

class Burn final : public Target {
 public:
  explicit Burn(const std::string& asked)
      : Target(asked.empty() ? "0.21" : asked), release_(burn::release_named(version()).value()) {}

  [[nodiscard]] Abilities abilities() const override {
    return {.title = "Burn " + version(), .most_axes = 2};
  }
  [[nodiscard]] bool dilates(Op op) const override { return op == Op::max; }

  [[nodiscard]] std::vector<Form> forms(const Wish& wish) const override {
    std::vector<Form> even{{.limit = PadLimit::symmetric}};
    if (release_ >= burn::Release::v0_20) {
      even.push_back({.limit = PadLimit::symmetric, .rounding = Rounding::ceil_keep});
    }
    std::vector<Form> result = with_divisors(wish, even, {Divisor::padded, Divisor::input});
    if (release_ < burn::Release::v0_21) return result;
    // Uneven padding is written into the tensor, so it always counts.
    for (const Rounding rounding : {Rounding::floor, Rounding::ceil_keep}) {
      result.push_back({.limit = PadLimit::any, .rounding = rounding, .divisor = Divisor::padded});
    }
    result.push_back({.mode = Mode::same_undilated, .divisor = Divisor::padded});
    return result;
  }

  [[nodiscard]] NamedLayer sliding(const Wish& wish) const override {
    const int axes = wish.kernel.size();
    Attributes attributes{{"kernel_size", sizes(wish.kernel)},
                          {axes == 1 ? "stride" : "strides", sizes(wish.stride)}};
    if (wish.form.mode != Mode::given) attributes.emplace_back("padding", "Same");
    if (is_padded(wish)) {
      const bool names_each_side = release_ >= burn::Release::v0_21;
      const Attribute amounts = names_each_side ? both_sides(wish) : sizes(wish.before);
      attributes.emplace_back("padding", Attributes{{"Explicit", amounts}});
    }
    if (!all_are(wish.dilation, 1)) attributes.emplace_back("dilation", sizes(wish.dilation));
    if (averages(wish) && wish.form.divisor == Divisor::input && is_padded(wish)) {
      attributes.emplace_back("count_include_pad", false);
    }
    if (has_ceil_mode(wish)) attributes.emplace_back("ceil_mode", true);
    return layer(concat(averages(wish) ? "Avg" : "Max", "Pool", axes, "dConfig"), attributes);
  }

  [[nodiscard]] std::optional<NamedLayer> adaptive(const Wish& wish) const override {
    const Dims& size = wish.output_size;
    const int most_axes = version().starts_with("0.22") ? 3 : 2;
    if (!averages(wish) || size.size() > most_axes ||
        std::count(size.begin(), size.end(), PerAxis::kNone) > 0) {
      return std::nullopt;
    }
    return layer(concat("AdaptiveAvgPool", size.size(), "dConfig"), {{"output_size", sizes(size)}});
  }

 private:
  static Attribute sizes(const Dims& values) {
    return values.size() == 1 ? Attribute(values[0]) : to_attribute(values);
  }

  burn::Release release_;
};

/// Its releases disagree on ceil mode, and uneven padding does all that ceil mode could.
class Tract final : public Target {
 public:
  [[nodiscard]] Abilities abilities() const override {
    return {.title = "tract",
            .most_axes = kMaxRank - 1,
            .takes_channels_last = true,
            .needs_batch = false};
  }
  [[nodiscard]] bool dilates(Op /*op*/) const override { return true; }

  [[nodiscard]] std::vector<Form> forms(const Wish& wish) const override {
    const std::vector<Form> plain{
        {.limit = PadLimit::any}, {.mode = Mode::same_upper}, {.mode = Mode::same_lower}};
    if (wish.op == Op::sum) return with_divisors(wish, plain, {Divisor::constant});
    return with_divisors(wish, plain, {Divisor::kernel, Divisor::input});
  }

  [[nodiscard]] NamedLayer sliding(const Wish& wish) const override {
    Attribute padding = wish.form.mode == Mode::same_upper   ? "SameUpper"
                        : wish.form.mode == Mode::same_lower ? "SameLower"
                                                             : "Valid";
    if (is_padded(wish)) {
      const Attribute parts{to_attribute(wish.before), to_attribute(wish.after), false};
      padding = Attributes{{"Explicit", parts}};
    }
    Attributes attributes{
        {"data_format", concat(wish.has_batch ? "N" : "", wish.channels_last ? "HWC" : "CHW")},
        {"kernel_shape", to_attribute(wish.kernel)},
        {"padding", padding},
        {"strides", to_attribute(wish.stride)}};
    if (!all_are(wish.dilation, 1))
      attributes.emplace_back("dilations", to_attribute(wish.dilation));
    if (wish.indices) attributes.emplace_back("with_index_outputs", "I64");
    if (!averages(wish)) return layer("MaxPool", attributes);
    attributes.emplace_back("count_include_pad", wish.form.divisor != Divisor::input);
    attributes.emplace_back("normalize", wish.op == Op::avg);
    return layer("SumPool", attributes);
  }
};

class TensorRt final : public Target {
 public:
  [[nodiscard]] Abilities abilities() const override {
    return {.title = "TensorRT", .least_axes = 2, .has_blend = true};
  }
  [[nodiscard]] bool dilates(Op /*op*/) const override { return false; }

  [[nodiscard]] std::vector<Form> forms(const Wish& wish) const override {
    std::vector<Form> plain{{.limit = PadLimit::any},
                            {.limit = PadLimit::any, .rounding = Rounding::ceil_keep}};
    if (!skips_cells(wish)) {
      plain.push_back({.mode = Mode::same_upper});
      plain.push_back({.mode = Mode::same_lower});
    }
    // No written pad is neutral to both a max and an average.
    for (Form& form : plain) form.needs_bare_input = wish.op == Op::blend;
    return with_divisors(wish, plain, {Divisor::input, Divisor::padded});
  }

  [[nodiscard]] NamedLayer sliding(const Wish& wish) const override {
    Attributes attributes{{"window_size", to_attribute(wish.kernel)},
                          {"stride", to_attribute(wish.stride)}};
    if (is_padded(wish)) {
      attributes.emplace_back("pre_padding", to_attribute(wish.before));
      attributes.emplace_back("post_padding", to_attribute(wish.after));
    }
    if (has_ceil_mode(wish)) attributes.emplace_back("padding_mode", "kEXPLICIT_ROUND_UP");
    if (wish.form.mode != Mode::given) {
      const bool is_upper = wish.form.mode == Mode::same_upper;
      attributes.emplace_back("padding_mode", is_upper ? "kSAME_UPPER" : "kSAME_LOWER");
    }
    if (!averages(wish)) return layer("kMAX", attributes);
    attributes.emplace_back("average_count_excludes_padding", wish.form.divisor == Divisor::input);
    if (wish.op != Op::blend) return layer("kAVERAGE", attributes);
    attributes.emplace_back("blend_factor", wish.blend);
    return layer("kMAX_AVERAGE_BLEND", attributes);
  }
};

template <class Framework>
std::unique_ptr<Target> make_target([[maybe_unused]] const std::string& version) {
  if constexpr (std::is_default_constructible_v<Framework>) {
    return std::make_unique<Framework>();
  } else {
    return std::make_unique<Framework>(version);
  }
}

struct ListedTarget {
  std::string_view dialect;
  std::unique_ptr<Target> (*make)(const std::string& version);
};

constexpr auto kTargets = std::to_array<ListedTarget>({{"burn", make_target<Burn>},
                                                       {"keras", make_target<Keras>},
                                                       {"onnx", make_target<Onnx>},
                                                       {"tensorrt", make_target<TensorRt>},
                                                       {"torch", make_target<Torch>},
                                                       {"tract", make_target<Tract>}});

}  // namespace

std::optional<NamedLayer> Target::adaptive(const Wish& /*wish*/) const { return std::nullopt; }

std::unique_ptr<Target> Target::named(const std::string& dialect, const std::string& version) {
  dialects::check_dialect(dialect, version);
  for (const auto& [name, make] : kTargets) {
    if (name != dialect) continue;
    std::unique_ptr<Target> target = make(version);
    target->dialect_ = dialect;
    return target;
  }
  fail("the ", dialect, " dialect is only read, never written; translate to another");
}

}  // namespace ndpool::porting

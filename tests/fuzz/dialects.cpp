// Layers of every dialect with plausible and wild attributes, and symbolic sizes.
#include <cmath>
#include <vector>

#include "engine/problem.hpp"
#include "fuzz/targets.hpp"
#include "ndpool/tract.hpp"

namespace ndpool::test {
namespace {

using Words = std::vector<std::string>;

/// The forms that attributes take.
enum class Form { size, sizes, size_or_sizes, sides, flag, number, byte, word, padding, tensor };

struct Field {
  std::string name;
  Form form;
  Words words{};
};

/// Layers that take about the same attributes. A `#` in a name stands for the number of axes.
struct Group {
  std::string dialect;
  Words layers;
  Words versions;
  std::vector<Field> fields;
  /// This many of the first fields are given nearly always, and the others half the time.
  std::size_t usual_fields = 1;
};

std::vector<Group> make_groups() {
  const Words releases{"", "0.16", "0.19.1", "0.20", "0.21", "0.22"};
  const Words tracts{"", "0.17", "0.20.18", "0.23.7", "0.23.8"};
  const Words opsets{"", "1", "7", "10", "18", "19", "22"};
  const Field kernel_size{"kernel_size", Form::size_or_sizes};
  const Field stride{"stride", Form::size_or_sizes};
  const Field padding{"padding", Form::size_or_sizes};
  const Field dilation{"dilation", Form::size_or_sizes};
  const Field output_size{"output_size", Form::size_or_sizes};
  const Field kernel_shape{"kernel_shape", Form::sizes};
  const Field strides{"strides", Form::sizes};
  const Field dilations{"dilations", Form::sizes};
  const Field ceil_mode{"ceil_mode", Form::flag};
  const Field counts_pad{"count_include_pad", Form::flag};
  const Field indices{"return_indices", Form::flag};
  const Field burn_padding{"padding", Form::padding, {"Valid", "Same", "Explicit"}};
  const Field tract_padding{"padding",
                            Form::padding,
                            {"Valid", "SameUpper", "SameLower", "Explicit", "ExplicitOnnxPool"}};
  const Field format{"data_format", Form::word, {"NCHW", "NHWC", "CHW", "HWC"}};
  const Field channels{"data_format", Form::word, {"channels_last", "channels_first"}};
  const Field pads{"pads", Form::sides};
  const Field auto_pad{"auto_pad", Form::word, {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}};
  const Field x_scale{"x_scale", Form::number};
  const Field y_scale{"y_scale", Form::number};
  const Field channels_last{"channels_last", Form::flag};
  // clang-format off
  return {
      {"burn", {"MaxPool#dConfig"}, releases, {kernel_size, stride, strides, burn_padding, dilation, ceil_mode}},
      {"burn", {"AvgPool#dConfig"}, releases, {kernel_size, stride, strides, burn_padding, counts_pad, ceil_mode}},
      {"burn", {"AdaptiveAvgPool#dConfig", "AdaptiveAvgPool#dOpIr"}, releases, {output_size}},
      {"burn", {"MaxPool#dOpIr", "MaxPool#dWithIndicesOpIr", "MaxPool#dWithIndicesBackwardOpIr"}, releases,
       {kernel_size, stride, padding, dilation, ceil_mode, {"dtype_indices", Form::word, {"I32", "I64"}}}},
      {"burn", {"AvgPool#dOpIr", "AvgPool#dBackwardOpIr"}, releases, {kernel_size, stride, padding, counts_pad, ceil_mode}},
      {"burn", {"AdaptiveAvgPool#dBackwardOpIr"}, releases, {{"x", Form::tensor}, {"grad", Form::tensor}, {"out", Form::tensor}}},
      {"keras", {"MaxPooling#D", "AvgPool#D"}, {""},
       {{"pool_size", Form::size_or_sizes}, strides, {"padding", Form::word, {"valid", "same"}}, channels}},
      {"keras", {"GlobalMaxPool#D", "GlobalAveragePooling#D"}, {""}, {{"keepdims", Form::flag}, channels}},
      {"keras", {"AdaptiveMaxPooling#D", "AdaptiveAveragePooling#D"}, {""}, {output_size, channels}},
      {"onnx", {"MaxPool"}, opsets,
       {kernel_shape, strides, pads, auto_pad, dilations, ceil_mode, {"storage_order", Form::flag}, indices}},
      {"onnx", {"AveragePool"}, opsets, {kernel_shape, strides, pads, auto_pad, dilations, ceil_mode, counts_pad}},
      {"onnx", {"LpPool"}, opsets, {kernel_shape, strides, pads, auto_pad, dilations, ceil_mode, {"p", Form::number}}},
      {"onnx", {"GlobalLpPool", "GlobalMaxPool", "GlobalAveragePool"}, opsets, {{"p", Form::number}}},
      {"onnx", {"QLinearAveragePool"}, opsets,
       {kernel_shape, x_scale, y_scale, {"x_zero_point", Form::byte}, strides, pads, auto_pad, ceil_mode, counts_pad, channels_last}, 3},
      {"onnx", {"QLinearGlobalAveragePool"}, opsets, {x_scale, y_scale, {"y_zero_point", Form::byte}, channels_last, {"rank", Form::size}}, 2},
      {"tensorrt", {"kMAX", "kAVERAGE", "kMAX_AVERAGE_BLEND"}, {""},
       {{"window_size", Form::sizes}, {"stride", Form::sizes}, {"padding", Form::sizes}, {"pre_padding", Form::sizes},
        {"post_padding", Form::sizes}, {"blend_factor", Form::number}, {"average_count_excludes_padding", Form::flag},
        {"padding_mode", Form::word, {"kEXPLICIT_ROUND_UP", "SAME_UPPER", "kSAME_LOWER", "kCAFFE_ROUND_DOWN", "CAFFE_ROUND_UP"}}}},
      {"tensorrt", {"MAX", "AVERAGE"}, {""}, {{"window_size_nd", Form::sizes}, {"stride_nd", Form::sizes}, {"padding_nd", Form::sizes}}},
      {"tflite", {"AVERAGE_POOL_2D", "MAX_POOL_2D"}, {""},
       {{"filter_height", Form::size}, {"filter_width", Form::size}, {"stride_h", Form::size}, {"stride_w", Form::size},
        {"type", Form::word, {"FLOAT32", "INT8", "UINT8"}}, {"padding", Form::word, {"SAME", "VALID"}},
        {"fused_activation_function", Form::word, {"NONE", "NONE", "RELU6"}}}, 5},
      {"torch", {"MaxPool#d"}, {""}, {kernel_size, stride, padding, dilation, ceil_mode, indices}},
      {"torch", {"AvgPool#d"}, {""}, {kernel_size, stride, padding, ceil_mode, counts_pad, {"divisor_override", Form::size}}},
      {"torch", {"LPPool#d"}, {""}, {kernel_size, stride, ceil_mode, {"norm_type", Form::number}}},
      {"torch", {"AdaptiveMaxPool#d", "AdaptiveAvgPool#d"}, {""}, {output_size, indices}},
      {"tract", {"MaxPool"}, tracts,
       {kernel_shape, strides, dilations, tract_padding, format, {"with_index_outputs", Form::word, {"I32", "I64"}}}},
      {"tract", {"SumPool"}, tracts,
       {kernel_shape, strides, dilations, tract_padding, format, counts_pad, {"normalize", Form::flag}, {"input_channels", Form::size}}},
  };
  // clang-format on
}

class LayerWriter {
 public:
  explicit LayerWriter(Random& random)
      : random_(random), axes_(random.pick({1, 1, 2, 2, 2, 3, 6, 7, 8, 9})) {}

  Spec read(const Group& group) {
    std::string layer = word(group.layers);
    if (const auto at = layer.find('#'); at != std::string::npos) layer[at] = char('0' + axes_);
    Attributes attributes;
    for (const Field& field : group.fields) {
      if (random_.one_in(attributes.size() < group.usual_fields ? 20 : 2)) continue;
      attributes.emplace_back(is_wild() ? text() : field.name, value(field));
      if (is_wild()) attributes.push_back(attributes.front());
    }
    const std::string version = word(group.versions);
    return Spec::from_dialect(word({group.dialect}), layer, attributes, version);
  }

 private:
  bool is_wild() { return random_.between(0, 63) == 63; }

  std::string text() {
    std::string letters(random_.between(0, 12), ' ');
    for (char& letter : letters) letter = static_cast<char>(random_.between(0, 255));
    return letters;
  }

  std::string word(const Words& words) { return is_wild() ? text() : random_.among(words); }

  Attribute wild(int depth) {
    switch (random_.between(0, depth < 3 ? 7 : 5)) {
      case 0: return nullptr;
      case 1: return random_.one_in(2);
      case 2: return random_.pick<int64_t>({0, -1, kLimit + 1, INT64_MIN, INT64_MAX});
      case 3: return random_.bits();
      case 4: return random_.pick<double>({2.0, -0.0, 1e308, 5e-324, INFINITY, NAN});
      case 5: return text();
      case 6: return Attributes{{text(), wild(depth + 1)}};
      default: return Attribute::List(random_.between(0, 9), wild(depth + 1));
    }
  }

  Attribute size() { return is_wild() ? wild(0) : Attribute(any_size(random_)); }

  Attribute sizes(int64_t count) {
    Attribute::List list;
    while (std::ssize(list) < count) list.push_back(size());
    return list;
  }

  Attribute padding(const Words& words) {
    const std::string kind = word(words);
    if (!kind.starts_with("Explicit")) return kind;
    switch (random_.between(0, 3)) {
      case 0: return Attributes{{kind, axes_ == 1 ? size() : sizes(axes_)}};
      case 1: return Attributes{{kind, sizes(2 * axes_)}};
      case 2: return Attributes{{kind, {sizes(axes_), sizes(axes_)}}};
      default: return Attributes{{kind, {sizes(axes_), sizes(axes_), random_.one_in(2)}}};
    }
  }

  Attribute value(const Field& field) {
    if (is_wild()) return wild(0);
    switch (field.form) {
      case Form::size: return size();
      case Form::sizes: return sizes(axes_);
      case Form::size_or_sizes: return axes_ == 1 || random_.one_in(8) ? size() : sizes(axes_);
      case Form::sides: return sizes(2 * axes_);
      case Form::flag: return random_.one_in(2);
      case Form::number: return random_.one_in(2) ? size() : Attribute(random_.fraction());
      case Form::byte: return random_.between(0, 127);
      case Form::word: return word(field.words);
      case Form::padding: return padding(field.words);
      case Form::tensor: break;
    }
    return Attributes{{"id", Attributes{{"value", size()}}},
                      {"shape", sizes(axes_ + 2)},
                      {"status", word({"ReadOnly"})},
                      {"dtype", word({"F32", "U8"})}};
  }

  Random& random_;
  int axes_;
};

bool passes_a_limit(const std::string& refusal) {
  return refusal.find("2^60") != std::string::npos ||
         refusal.find("symbolic size") != std::string::npos;
}

/// `action` may be refused only for passing a limit. Returns whether it ran through.
template <class Action>
bool within_limits(Action action) {
  const auto refusal = refusal_of(action);
  require(!refusal || passes_a_limit(*refusal), "only a limit is refused", refusal.value_or(""));
  return !refusal;
}

void check_text(const TDim& size) {
  const std::string text = size.to_string();
  const auto refusal =
      refusal_of([&] { require(TDim::parse(text) == size, "it reads back", text); });
  require(!refusal, "a size's text can be read", refusal.value_or(""));
}

/// The layer's symbolic shape agrees with its numeric one, and it can be planned.
void check_layer(Random& random) {
  static const std::vector<Group> kGroups = make_groups();
  Spec spec;
  if (refusal_of([&] { spec = LayerWriter(random).read(random.among(kGroups)); })) return;

  Shape shape;
  std::vector<TDim> symbols;
  SymbolValues values;
  for (const int64_t rank = random.between(spec.min_rank, spec.max_rank); shape.size() < rank;) {
    const std::string name(1, static_cast<char>('a' + shape.size()));
    shape.push_back(random.one_in(8) ? any_size(random) : random.between(1, 9));
    symbols.push_back(TDim::symbol(name));
    values[name] = shape[shape.size() - 1];
  }
  Shape pooled;
  if (refusal_of([&] { pooled = spec.output_shape(shape); })) return;
  // A wild value may be a zero point of the other type of byte.
  if (spec.quantization && refusal_of([&] {
        static_cast<void>(spec.output_layout({DType::int8, shape}));
      }))
    return;
  within_limits([&] {
    int axis = 0;
    for (const TDim& length : symbolic_output_shape(spec, symbols)) {
      check_text(length);
      require(length.eval(values) == pooled[axis++], "symbols agree with numbers", describe(spec));
    }
  });
  within_limits([&] {
    const Layout input(spec.quantization ? DType::int8 : DType::float32, shape);
    Plan::forward(spec, input, spec.output_layout(input));
  });
}

/// tract's own struct, whose sizes no reader has checked.
void check_pool_spec(Random& random) {
  const int64_t axes = random.between(0, 3);
  const auto sizes = [&](int64_t count) {
    tract::TVec<std::size_t> list(random.one_in(32) ? random.between(0, 9) : count);
    for (std::size_t& size : list) size = random.one_in(32) ? random.bits() : any_size(random) - 1;
    return list;
  };
  tract::PoolSpec spec(static_cast<tract::DataFormat>(random.between(0, 4)), sizes(axes));
  spec.padding.kind = static_cast<tract::PaddingSpec::Kind>(random.between(0, 5));
  spec.padding.before = sizes(axes);
  spec.padding.after = sizes(axes);
  spec.padding.ceil_mode = random.one_in(2);
  if (random.one_in(2)) spec.strides = sizes(axes);
  if (random.one_in(2)) spec.dilations = sizes(axes);
  const auto input = sizes(axes + random.between(1, 2));

  tract::TVec<std::size_t> output;
  if (refusal_of([&] { output = spec.output_shape(input).shape; })) return;
  double cells = 1;
  for (const auto& list : {input, output}) {
    for (const std::size_t length : list) cells *= std::max<double>(length, 1);
  }
  if (cells > 1e6) return;
  const float cell = 1;
  Shape shape;
  Dims strides;
  for (const std::size_t length : input) {
    shape.push_back(static_cast<int64_t>(length));
    strides.push_back(0);
  }
  within_limits([&] {
    const Shape actual = tract::SumPool{spec}.eval({&cell, shape, strides})[0].shape();
    require(std::equal(actual.begin(), actual.end(), output.begin(), output.end()),
            "eval gives output_shape", debug_string(spec));
  });
}

/// An expression as text, and its value where x, y and z are 5, 0 and 97. Null if that is huge.
struct Expression {
  std::string text;
  std::optional<int64_t> value;
};

Expression any_expression(Random& random, int depth) {
  if (depth > 5 || random.one_in(4)) {
    if (random.one_in(2)) return random.pick<Expression>({{"x", 5}, {"y", 0}, {"z", 97}});
    const int64_t number = any_size(random);
    return {std::to_string(number), number};
  }
  const char sign = random.pick({'+', '-', '*', '/', '/', '%'});
  const Expression left = any_expression(random, depth + 1);
  const int64_t divisor = any_size(random);
  const Expression right = sign == '/' || sign == '%' ? Expression{std::to_string(divisor), divisor}
                                                      : any_expression(random, depth + 1);
  Expression whole{'(' + left.text + sign + right.text + ')', std::nullopt};
  if (!left.value || !right.value) return whole;
  const __int128_t a = *left.value;
  const __int128_t b = *right.value;
  const __int128_t rest = (a % divisor + divisor) % divisor;
  const __int128_t value = sign == '+'   ? a + b
                           : sign == '-' ? a - b
                           : sign == '*' ? a * b
                           : sign == '/' ? (a - rest) / divisor
                                         : rest;
  if (value >= -kLimit && value <= kLimit) whole.value = static_cast<int64_t>(value);
  return whole;
}

void check_expression(Random& random) {
  const Expression expression = any_expression(random, 0);
  within_limits([&] {
    const TDim size = TDim::parse(expression.text);
    check_text(size);
    if (!expression.value) return;
    require(size.eval({{"x", 5}, {"y", 0}, {"z", 97}}) == *expression.value,
            "simplifying keeps the value", expression.text);
  });
}

}  // namespace

void fuzz_dialects(Bytes bytes) {
  Random random(bytes);
  switch (random.between(0, 7)) {
    case 0: return check_pool_spec(random);
    case 1: return check_expression(random);
    case 2: {  // The other bytes are the text of a size.
      TDim size;
      const std::string_view text = as_text(bytes.subspan(bytes.empty() ? 0 : 1));
      if (!refusal_of([&] { size = TDim::parse(text); })) check_text(size);
      return;
    }
    default: return check_layer(random);
  }
}

}  // namespace ndpool::test

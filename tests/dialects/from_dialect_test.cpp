// tests/python/test_dialects_against_frameworks.py also runs the torch and onnx dialects beside
// the real frameworks.
#include <cmath>

#include "dialects/support.hpp"
#include "ndpool/burn.hpp"
#include "ndpool/tract.hpp"

namespace ndpool {
namespace {

using test::are;
using test::cells_of;
using test::kInf;
using test::signal;

const std::vector<float> kFour{1, 2, 3, 4};
const std::vector<float> kFive{1, 2, 3, 4, 5};

/// A layer whose attributes can be added to.
struct Layer {
  std::string dialect;
  std::string name;
  Attributes attributes{};
  std::string version{};

  [[nodiscard]] Layer with(const std::string& key, const Attribute& value) const {
    Layer changed = *this;
    std::erase_if(changed.attributes, [&](const auto& field) { return field.first == key; });
    changed.attributes.emplace_back(key, value);
    return changed;
  }
  [[nodiscard]] Layer as(const std::string& other) const {
    return {dialect, other, attributes, version};
  }
  [[nodiscard]] Layer at(const std::string& other) const {
    return {dialect, name, attributes, other};
  }
  [[nodiscard]] Spec spec() const { return Spec::from_dialect(dialect, name, attributes, version); }
  std::vector<double> operator()(const std::vector<float>& values) const {
    return cells_of(pool(signal(values), spec()));
  }
  [[nodiscard]] std::vector<double> indices(const ConstView& input) const {
    return cells_of(pool_with_indices(input, spec()).indices);
  }
};

const Layer kTorch{"torch", "MaxPool1d", {{"kernel_size", 2}}};
const Layer kOnnx{"onnx", "MaxPool", {{"kernel_shape", {2}}}};
const Layer kBurn{"burn", "MaxPool1dConfig", {{"kernel_size", 2}}};
const Layer kTract{"tract", "MaxPool", {{"kernel_shape", {2}}}};
const Layer kTensorRt{"tensorrt", "kMAX", {{"window_size", {2}}}};
const Layer kKeras{"keras", "MaxPooling1D", {{"data_format", "channels_first"}}};

Attributes tagged(const std::string& name, const Attribute& data) { return {{name, data}}; }

TEST(Dialects, DisagreeOnTheDefaultStride) {
  for (const Layer& layer : {kTorch, kBurn, kKeras}) EXPECT_THAT(layer(kFour), are({2, 4}));
  for (const Layer& layer : {kOnnx, kBurn.at("0.17"), kTract, kTensorRt}) {
    EXPECT_THAT(layer(kFour), are({2, 3, 4})) << layer.dialect;
  }
}

TEST(Dialects, DisagreeOnCeilMode) {
  const Layer onnx = kOnnx.with("strides", {2}).with("pads", {1, 1}).with("ceil_mode", 1);
  const Layer tract = kTract.with("strides", {2});
  const Layer tensorrt = kTensorRt.with("stride", {2}).with("padding", {1});
  for (const Layer& dropping :
       {kTorch.with("padding", 1).with("ceil_mode", true), onnx, onnx.at("22"),
        tract.with("padding", tagged("ExplicitOnnxPool", {{1}, {1}, true})),
        tensorrt.with("padding_mode", "CAFFE_ROUND_UP")}) {
    EXPECT_THAT(dropping(kFive), are({1, 3, 5})) << dropping.dialect;
  }
  for (const Layer& keeping :
       {onnx.at("21"), kBurn.with("padding", tagged("Explicit", 1)).with("ceil_mode", true),
        kBurn.as("MaxPool1dOpIr").with("padding", 1).with("ceil_mode", true),
        tract.with("padding", tagged("Explicit", {{1}, {1}, true})),
        tensorrt.with("padding_mode", "kEXPLICIT_ROUND_UP"), tensorrt.with("padding_mode", 1)}) {
    EXPECT_THAT(keeping(kFive), are({1, 3, 5, -kInf})) << keeping.dialect;
  }
}

TEST(Dialects, DisagreeOnTheDivisor) {
  const Layer torch{"torch",
                    "AvgPool1d",
                    {{"kernel_size", 3}, {"stride", 2}, {"padding", 1}, {"ceil_mode", true}}};
  const Layer burn{"burn", "AvgPool1dOpIr", torch.attributes};
  const Layer onnx{"onnx",
                   "AveragePool",
                   {{"kernel_shape", {3}}, {"strides", {2}}, {"pads", {1, 1}}, {"ceil_mode", 1}}};
  const Layer tensorrt{"tensorrt",
                       "kAVERAGE",
                       {{"window_size", {3}},
                        {"stride", {2}},
                        {"pre_padding", {1}},
                        {"post_padding", {1}},
                        {"padding_mode", "kEXPLICIT_ROUND_UP"}}};
  const Layer tract{"tract",
                    "SumPool",
                    {{"kernel_shape", {3}},
                     {"strides", {2}},
                     {"padding", tagged("Explicit", {{1}, {1}, true})},
                     {"normalize", true}}};
  for (const Layer& layer : {torch, burn, onnx.with("count_include_pad", 1),
                             tensorrt.with("average_count_excludes_padding", false)}) {
    EXPECT_THAT(layer(kFour), are({1, 3, 2})) << layer.dialect;
  }
  for (const Layer& layer :
       {torch.with("count_include_pad", false), onnx, tensorrt,
        burn.with("count_include_pad", false), tract.with("count_include_pad", false)}) {
    EXPECT_THAT(layer(kFour), are({1.5, 3, 4})) << layer.dialect;
  }
  EXPECT_THAT(tract.with("count_include_pad", true)(kFour), are({1, 3, 4.0 / 3}));
  EXPECT_THAT(tract.with("normalize", false)(kFour), are({3, 9, 4}));
  EXPECT_REFUSED(tract.spec(), "count_include_pad is missing");
  EXPECT_THAT(tensorrt.as("kMAX_AVERAGE_BLEND").with("blend_factor", 0.5)(kFour),
              are({1.75, 3.5, 4}));
  EXPECT_THAT(kKeras.as("AveragePooling1D").with("padding", "same")(kFive), are({1.5, 3.5, 5}));
}

TEST(Dialects, DisagreeOnSame) {
  const Layer onnx = kOnnx.with("strides", {2});
  const Layer tract = kTract.with("strides", {2});
  const Layer tensorrt = kTensorRt.with("stride", {2});
  for (const Layer& upper :
       {onnx.with("auto_pad", "SAME_UPPER"), kBurn.with("padding", "Same").at("0.21"),
        tract.with("padding", "SameUpper"), tensorrt.with("padding_mode", "kSAME_UPPER"),
        kKeras.with("padding", "same")}) {
    EXPECT_THAT(upper(kFive), are({2, 4, 5})) << upper.dialect;
  }
  for (const Layer& lower :
       {onnx.with("auto_pad", "SAME_LOWER"), tract.with("padding", "SameLower"),
        tensorrt.with("padding_mode", "kSAME_LOWER")}) {
    EXPECT_THAT(lower(kFive), are({1, 3, 5})) << lower.dialect;
  }
  EXPECT_THAT(kKeras.with("pool_size", 3).with("strides", 2).with("padding", "same")(kFour),
              are({3, 4}));

  const Layer burn = kBurn.with("kernel_size", 3).with("stride", 2).with("padding", "Same");
  EXPECT_THAT(burn(kFive), are({-kInf, 2, 4, 5, -kInf}));
  EXPECT_THAT(burn.at("0.21.1")(kFive), are({2, 4, 5}));
  EXPECT_REFUSED(burn.with("ceil_mode", false).spec(), "name the release");
  EXPECT_REFUSED(kBurn.with("padding", "Same").spec(), "even kernel", "0.21");
}

TEST(Dialects, AgreeOnTiesNanAndMinusInfinity) {
  for (const Layer& layer :
       {kTorch, kBurn, kOnnx.with("strides", {2}), kTract.with("strides", {2})}) {
    const std::vector<float> values{5, 5, NAN, 1, 1, NAN, -kInf, -kInf};
    EXPECT_THAT(layer(values), are({5, NAN, NAN, -kInf})) << layer.dialect;
    EXPECT_THAT(layer.indices(signal(values)), are({0, 2, 5, 6})) << layer.dialect;
  }
}

TEST(Dialects, DisagreeOnEmptyWindows) {
  const Layer onnx = kOnnx.with("kernel_shape", {1}).with("pads", {1, 1});
  EXPECT_THAT(onnx({1, 2}), are({-kInf, 1, 2, -kInf}));
  EXPECT_THAT(onnx.as("AveragePool")({1, 2}), are({0, 1, 2, 0}));
  EXPECT_REFUSED(kTorch.with("kernel_size", 1).with("padding", 1).spec(), "padding is 1", "half");
  const Layer straddling = kTorch.with("dilation", 2).with("padding", 1);
  EXPECT_THAT(straddling({7}), are({-kInf}));
  EXPECT_THAT(straddling.indices(signal({7})), are({-1}));
}

TEST(Dialects, DisagreeOnTheIndexBase) {
  const Tensor planes = test::floats({1, 2, 2, 2}, {1, 9, 2, 3, 1, 9, 2, 3});
  const Layer onnx = kOnnx.with("kernel_shape", {2, 2});
  EXPECT_THAT(kTorch.as("MaxPool2d").indices(planes), are({1, 1}));
  EXPECT_THAT(kBurn.as("MaxPool2dWithIndicesOpIr").with("kernel_size", {2, 2}).indices(planes),
              are({1, 1}));
  EXPECT_THAT(onnx.indices(planes), are({1, 5}));
  EXPECT_THAT(onnx.with("storage_order", 1).indices(planes), are({2, 6}));
  // An empty window has no index in any base.
  EXPECT_THAT(
      kOnnx.with("kernel_shape", {1}).with("pads", {1, 0}).indices(test::floats({2, 1, 1}, {1, 2})),
      are({-1, 0, -1, 1}));
}

TEST(Dialects, OnlyGradientsFromIndicesDependOnTheIndexBase) {
  const Tensor planes = test::floats({1, 2, 2, 2}, {1, 9, 2, 3, 1, 2, 9, 3});
  const Tensor grad = test::floats({1, 2, 1, 1}, {10, 20});
  for (const int order : {0, 1}) {
    const Spec spec = kOnnx.with("kernel_shape", {2, 2}).with("storage_order", order).spec();
    const Tensor indices = pool_with_indices(planes, spec, DType::int32).indices;
    EXPECT_THAT(cells_of(pool_backward(planes, grad, spec)), are({0, 10, 0, 0, 0, 0, 20, 0}));
    EXPECT_REFUSED(pool_backward_from_indices(grad, indices, planes.shape(), spec), "index_base");
  }
}

TEST(IndexBase, CountsPlanesOnAnyAxes) {
  const Tensor pixels = test::floats({2, 2, 2}, {1, 1, 9, 2, 2, 9, 3, 3});
  Spec spec{.kernel = 2, .axes = {0, 1}, .index_base = IndexBase::tensor};
  EXPECT_THAT(cells_of(pool_with_indices(pixels, spec, DType::int32).indices), are({1, 6}));

  // Each plane fits int32, but the whole does not.
  const Layout wide(DType::uint8, {1 << 15, 1 << 15, 4});
  const Layout output = spec.output_layout(wide);
  const Layout indices(DType::int32, output.shape());
  EXPECT_REFUSED(Plan::forward(spec, wide, output, indices), "int32", "index_base");
  spec.index_base = IndexBase::plane;
  EXPECT_NO_THROW(Plan::forward(spec, wide, output, indices));
}

TEST(Spec, ChecksTheFieldsThatDialectsUse) {
  const auto validate = [](const Spec& spec) { spec.validate(); };
  EXPECT_REFUSED(validate({.kernel = 2, .min_rank = 4, .max_rank = 3}), "min_rank is 4");
  EXPECT_REFUSED(validate({.kernel = 2, .index_base = IndexBase{9}}), "index_base is 9");
  EXPECT_REFUSED(
      validate({.kernel = 3, .padding = Padding::Mode::keep_length, .rounding = Rounding::ceil}),
      "ceil_keep");
}

TEST(OnnxDialect, FollowsTheStandardWhereRuntimesLeaveIt) {
  const Layer same = kOnnx.with("auto_pad", "SAME_UPPER");
  EXPECT_THAT(kOnnx.with("strides", {2}).with("auto_pad", "VALID").with("ceil_mode", 1)(kFive),
              are({2, 4}));
  EXPECT_THAT(same.with("dilations", {2})(kFive), are({2, 3, 4, 5, 4}));
  EXPECT_THAT(same.with("kernel_shape", {1}).with("strides", {3})({1, 2, 3, 4, 5, 6}), are({1, 4}));
}

TEST(OnnxDialect, HasLpAndGlobalPools) {
  const Layer lp = kOnnx.as("LpPool");
  EXPECT_THAT(lp.with("p", 1)({-1, -2}), are({3}));
  EXPECT_THAT(lp.with("p", 0.5).at("1")({1, 4}), are({9}));
  EXPECT_THAT(lp.with("strides", {2}).with("ceil_mode", 1)({3, 4, 5}), are({5, 5}));
  EXPECT_THAT((Layer{"onnx", "GlobalLpPool"}({3, 4})), are({5}));
  EXPECT_THAT((Layer{"onnx", "GlobalMaxPool"}(kFour)), are({4}));
  EXPECT_THAT((Layer{"onnx", "GlobalAveragePool"}(kFour)), are({2.5}));
}

TEST(OnnxDialect, KnowsEachOpsetsAttributes) {
  EXPECT_REFUSED(kOnnx.with("ceil_mode", 0).at("9").spec(), "ceil_mode", "opset 9", "opset 10");
  EXPECT_REFUSED(kOnnx.as("AveragePool").with("dilations", {1}).at("18").spec(), "opset 19");
  EXPECT_REFUSED(kOnnx.as("LpPool").with("p", 2.5).spec(), "p is 2.5");
  EXPECT_REFUSED(kOnnx.with("pads", {1}).spec(), "pads is [1]", "list of 2");
  EXPECT_REFUSED(kOnnx.with("pads", {1, 1}).with("auto_pad", "VALID").spec(), "pads", "auto_pad");
  EXPECT_REFUSED(kOnnx.at("0.19").spec(), "version is \"0.19\"", "opset");
}

TEST(TorchDialect, HasAdaptiveLpAndOverriddenDivisors) {
  EXPECT_THAT((Layer{"torch", "AdaptiveAvgPool1d", {{"output_size", 3}}}(kFive)),
              are({1.5, 3, 4.5}));
  const Layer adaptive{"torch", "AdaptiveMaxPool2d", {{"output_size", {nullptr, 2}}}};
  EXPECT_EQ(adaptive.spec().output_shape({3, 5, 8}), (Shape{3, 5, 2}));
  // Without its batch axis, a signal is one plane of one row.
  EXPECT_THAT(
      kTorch.as("AvgPool2d").with("kernel_size", {1, 2}).with("divisor_override", -1)(kFour),
      are({-3, -7}));
  EXPECT_REFUSED(kTorch.as("AvgPool1d").with("divisor_override", 2).spec(), "divisor_override");
  const Layer lp = kTorch.as("LPPool1d").with("norm_type", 2);
  EXPECT_THAT(lp({3, 4, 5}), are({5}));
  EXPECT_REFUSED(lp.with("ceil_mode", true).spec(), "ceil_mode", "LpPool");
}

TEST(Dialects, PoolTheAxesThatTheirFrameworksWould) {
  const Shape shape{2, 8, 6, 4};
  const Layer keras{"keras", "MaxPool2D", {{"name", "pool"}, {"trainable", true}}};
  const Layer tract = kTract.with("kernel_shape", {2, 2});
  EXPECT_EQ(keras.spec().output_shape(shape), (Shape{2, 4, 3, 4}));
  EXPECT_EQ(keras.as("GlobalAveragePooling2D").with("keepdims", true).spec().output_shape(shape),
            (Shape{2, 1, 1, 4}));
  EXPECT_REFUSED(keras.as("GlobalMaxPooling2D").spec(), "keepdims");
  EXPECT_EQ(tract.with("data_format", "NHWC").spec().output_shape(shape), (Shape{2, 7, 5, 4}));
  EXPECT_EQ(tract.with("data_format", "HWC").spec().output_shape({8, 6, 4}), (Shape{7, 5, 4}));
  for (const Layer& one_axis : {kTorch, kOnnx, kBurn, kTract, kKeras}) {
    EXPECT_REFUSED(one_axis.spec().output_shape(shape), "rank 4") << one_axis.dialect;
  }
}

TEST(Dialects, TractCountsTheOverhangUntilRelease0238) {
  const Layer average = kTract.as("SumPool")
                            .with("strides", {2})
                            .with("padding", tagged("ExplicitOnnxPool", {{0}, {0}, true}))
                            .with("normalize", true)
                            .with("count_include_pad", true);
  for (const char* version : {"", "0.20.18", "0.21", "0.22.10", "0.23.7"}) {
    EXPECT_THAT(average.at(version)(kFive), are({1.5, 3.5, 2.5})) << version;
  }
  for (const char* version : {"0.23.8", "0.23.10", "0.23"}) {
    EXPECT_THAT(average.at(version)(kFive), are({1.5, 3.5, 5})) << version;
  }
}

TEST(Dialects, TractRefusesWhatAReleaseLacks) {
  const Layer keeping = kTract.with("padding", tagged("Explicit", {{1}, {1}, true}));
  EXPECT_EQ(keeping.at("0.20.7").spec(), keeping.spec());
  EXPECT_REFUSED(keeping.at("0.20.18").spec(), "padding is", "ExplicitOnnxPool for ceil mode");
  const Layer dropping = kTract.with("padding", tagged("ExplicitOnnxPool", {{1}, {1}, true}));
  EXPECT_REFUSED(dropping.at("0.17").spec(), "padding is", "before tract 0.20.18");
  for (const char* version : {"0.15", "0.24", "23", "0.23.", "0.23.-1", "0.23.8x", "0.23.8.1"}) {
    EXPECT_REFUSED(kTract.at(version).spec(), "version is", "a tract release") << version;
  }
}

TEST(Dialects, TractsChannelCountsAreOptionalButMustAgree) {
  const Layer given = kTract.with("input_channels", 3);
  for (const char* version : {"", "0.23.8"}) {
    EXPECT_EQ(given.at(version).spec(), kTract.spec());
    EXPECT_EQ(given.with("output_channels", 3).at(version).spec(), kTract.spec());
  }
  EXPECT_REFUSED(given.with("output_channels", 4).spec(), "output_channels is 4", "must be 3");
  EXPECT_REFUSED(kTract.with("input_channels", -1).spec(), "input_channels is -1");
}

TEST(Dialects, BurnLeavesOutUnevenPaddingFromRelease022) {
  const Layer average =
      kBurn.as("AvgPool1dConfig").with("stride", 1).with("count_include_pad", false);
  for (const Attribute& padding : Attribute::List{"Same", tagged("Explicit", {0, 1})}) {
    const Layer uneven = average.with("padding", padding);
    for (const char* version : {"0.21", "0.22.0-pre.2"}) {
      EXPECT_THAT(uneven.at(version)(kFour), are({1.5, 2.5, 3.5, 2})) << version;
    }
    for (const char* version : {"0.22", "0.22.1"}) {
      EXPECT_THAT(uneven.at(version)(kFour), are({1.5, 2.5, 3.5, 4})) << version;
    }
    EXPECT_THAT(uneven.with("count_include_pad", true).at("0.22")(kFour), are({1.5, 2.5, 3.5, 2}));
  }
}

TEST(Dialects, TensorRtHasItsNamesFromRelease10Too) {
  const Layer earlier{"tensorrt", "", {{"window_size", {3}}, {"stride", {2}}, {"padding", {1}}}};
  const Layer current{
      "tensorrt", "", {{"window_size_nd", {3}}, {"stride_nd", {2}}, {"padding_nd", {1}}}};
  for (const std::string type : {"MAX", "AVERAGE", "MAX_AVERAGE_BLEND"}) {
    EXPECT_EQ(current.as(type).spec(), earlier.as('k' + type).spec());
  }
  EXPECT_REFUSED(current.as("MAX").with("stride", {2}).spec(), "stride_nd and stride are both");
}

TEST(Dialects, TfliteTakesTheSchemasNamesAndNumbers) {
  const Layer max{"tflite",
                  "MAX_POOL_2D",
                  {{"filter_height", 3}, {"filter_width", 2}, {"stride_h", 2}, {"stride_w", 1}}};
  EXPECT_EQ(max.spec().output_shape({1, 7, 7, 4}), (Shape{1, 4, 7, 4}));
  EXPECT_EQ(max.with("padding", "VALID").spec().output_shape({1, 7, 7, 4}), (Shape{1, 3, 6, 4}));
  EXPECT_EQ(max.with("padding", 1).spec(),
            max.with("padding", "VALID").with("type", "INT16").spec());
  EXPECT_REFUSED(max.with("fused_activation_function", 3).spec(), "RELU6",
                 "apply it to the result");
  const Layer average = max.as("AVERAGE_POOL_2D");
  EXPECT_REFUSED(average.spec(), "type is missing", "FLOAT32, INT8 or UINT8");
  EXPECT_REFUSED(average.with("type", "INT16").spec(), "type is \"INT16\"");
  EXPECT_EQ(average.with("type", "FLOAT32").spec().quantization, std::nullopt);
  EXPECT_EQ(average.with("type", "INT8").spec().quantization,
            Quantization{.rounding = Quantization::Rounding::half_away});
}

TEST(Dialects, QLinearOperatorsTakeTheirInputsAsAttributes) {
  const Layer global{
      "onnx", "QLinearGlobalAveragePool", {{"x_scale", 0.5}, {"x_zero_point", 3}, {"y_scale", 2}}};
  EXPECT_EQ(global.spec().quantization, (Quantization{0.5, 3, 2, 0}));
  EXPECT_EQ(global.spec().output_shape({2, 3, 4, 5, 6}), (Shape{2, 3, 1, 1, 1}));
  const Layer last = global.with("channels_last", 1);
  EXPECT_EQ(last.spec().output_shape({2, 3, 4, 5}), (Shape{2, 1, 1, 5}));
  EXPECT_EQ(last.with("rank", 3).spec().output_shape({2, 3, 4}), (Shape{2, 1, 4}));
  EXPECT_REFUSED(last.spec().output_shape({2, 3, 4}), "rank 3");
  EXPECT_REFUSED(last.with("rank", 1LL << 40).spec(), "the limit is 8");
  const Layer sliding = global.as("QLinearAveragePool").with("kernel_shape", {2});
  EXPECT_REFUSED(sliding.with("dilations", {1}).spec(), "\"dilations\" is unknown");
  EXPECT_REFUSED(sliding.with("y_scale", 0).spec(), "y_scale is 0");
}

TEST(Dialects, KerasHasAdaptiveLayers) {
  const Layer line{"keras", "", {{"output_size", 3}, {"data_format", "channels_first"}}};
  EXPECT_THAT(line.as("AdaptiveAveragePooling1D")(kFive), are({1.5, 3, 4.5}));
  EXPECT_THAT(line.as("AdaptiveMaxPooling1D")(kFive), are({2, 4, 5}));
  const Layer plane{"keras", "AdaptiveMaxPooling2D", {{"output_size", {2, 3}}}};
  EXPECT_EQ(plane.spec().output_shape({1, 8, 6, 4}), (Shape{1, 2, 3, 4}));
  EXPECT_REFUSED(plane.as("AdaptiveMaxPooling3D").spec(), "output_size is [2,3]");
}

TEST(Dialects, MakeWhatTheFrontEndsMake) {
  const Layer config{"burn", "MaxPool2dConfig", {{"kernel_size", {3, 3}}}};
  EXPECT_EQ(config.with("padding", tagged("Explicit", {1, 0})).at("0.21").spec(),
            burn::MaxPool2dConfig({3, 3})
                .with_padding(burn::PaddingConfig2d::Explicit(1, 0))
                .init()
                .spec());
  const tract::PoolSpec padded(tract::DataFormat::NCHW, {2},
                               tract::PaddingSpec::Explicit({1}, {0}, false));
  EXPECT_EQ(kTract.with("padding", tagged("Explicit", {{1}, {0}})).spec(),
            tract::MaxPool{padded}.spec());
}

TEST(Dialects, RefusalsNameTheAttributeAndTheCause) {
  for (const Layer& layer : {kTorch, kOnnx, kBurn, kTract, kTensorRt, kKeras}) {
    EXPECT_REFUSED(layer.with("strid\x1b", 1).spec(), "\"strid\\x1b\" is unknown", "stride");
    EXPECT_REFUSED(layer.as("Pool").spec(), "layer is \"Pool\"", layer.name.c_str());
    EXPECT_REFUSED(layer.at("latest").spec(), "version is \"latest\"");
  }
  EXPECT_REFUSED(Spec::from_dialect("caffe", "Pooling"), "dialect is \"caffe\"", "torch");
  EXPECT_REFUSED(Spec::from_dialect("torch", "MaxPool1d", {{"kernel", 2}}),
                 "kernel_size is missing", "given: kernel");
  EXPECT_REFUSED(Spec::from_dialect("torch", "MaxPool1d", {{"kernel_size", 2}, {"kernel_size", 2}}),
                 "kernel_size is a duplicate");
  EXPECT_REFUSED(kTorch.with("stride", -1).spec(), "stride is -1");
  EXPECT_REFUSED(kTorch.with("stride", 1.5).spec(), "stride is 1.5");
  EXPECT_REFUSED(kTorch.with("stride", UINT64_MAX).spec(), "stride is 18446744073709551615");
  EXPECT_REFUSED(kTorch.with("ceil_mode", "yes").spec(), "ceil_mode is \"yes\"");
  EXPECT_REFUSED(kOnnx.with("strides", {1, 1}).spec(), "strides is [1,1]", "list of 1");
  EXPECT_REFUSED(kOnnx.with("kernel_shape", {1, 1, 1, 1, 1, 1, 1}).spec(), "7 axes", "limit is 8");
  EXPECT_REFUSED(kBurn.with("ceil_mode", true).at("0.19").spec(), "ceil_mode", "0.20");
  EXPECT_REFUSED(kTract.with("padding", "Explicit").spec(), "padding is \"Explicit\"");
}

}  // namespace
}  // namespace ndpool

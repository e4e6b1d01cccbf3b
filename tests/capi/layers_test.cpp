// What a runtime hands to the C interface: its own layers' attributes, and its own layouts.
#include <cstring>
#include <deque>

#include "capi/refused.hpp"
#include "capi/support.hpp"
#include "engine/expect.hpp"

namespace ndpool::test {
namespace {

/// A layer, written once in C++'s terms, and the same as C's structs.
class CLayer {
 public:
  CLayer(const char* dialect, const char* name, Attributes given, const char* version = nullptr)
      : given_(std::move(given)), layer{sizeof layer, dialect,        name,
                                        version,      fields(given_), given_.size()} {}

  [[nodiscard]] Spec in_cxx() const {
    return Spec::from_dialect(layer.dialect, layer.name, given_,
                              layer.version ? layer.version : "");
  }
  ndpool_attribute& attribute(std::size_t i) { return arrays_.front().at(i); }
  ndpool_status read(int64_t rank) {
    return ndpool_spec_from_dialect(&layer, rank, &spec, &index_type);
  }

 private:
  const ndpool_attribute* fields(const Attributes& named) {
    auto& array = arrays_.emplace_back();
    for (const auto& [name, each] : named) {
      array.push_back(value(each));
      array.back().name = name.c_str();
    }
    return array.data();
  }

  ndpool_attribute value(const Attribute& given) {
    ndpool_attribute made{};
    const Attribute::Value& held = given.value();
    if (const auto* flag = std::get_if<bool>(&held)) {
      made.kind = NDPOOL_ATTRIBUTE_FLAG;
      made.integer = *flag ? -7 : 0;
    } else if (const auto* integer = std::get_if<int64_t>(&held)) {
      made.kind = NDPOOL_ATTRIBUTE_INTEGER;
      made.integer = *integer;
    } else if (const auto* real = std::get_if<double>(&held)) {
      made.kind = NDPOOL_ATTRIBUTE_REAL;
      made.real = *real;
    } else if (const auto* text = std::get_if<std::string>(&held)) {
      made.kind = NDPOOL_ATTRIBUTE_TEXT;
      made.text = text->c_str();
    } else if (const auto* named = std::get_if<Attributes>(&held)) {
      made.kind = NDPOOL_ATTRIBUTE_FIELDS;
      made.items = fields(*named);
      made.count = named->size();
    } else if (const auto* items = std::get_if<Attribute::List>(&held)) {
      made = list(*items);
    }
    return made;
  }

  ndpool_attribute list(const Attribute::List& items) {
    auto& array = arrays_.emplace_back();
    auto& integers = integers_.emplace_back();
    for (const Attribute& item : items) {
      array.push_back(value(item));
      if (array.back().kind == NDPOOL_ATTRIBUTE_INTEGER) integers.push_back(array.back().integer);
    }
    ndpool_attribute made{};
    made.count = items.size();
    if (integers.size() == items.size()) {
      made.kind = NDPOOL_ATTRIBUTE_INTEGERS;
      made.integers = integers.data();
    } else {
      made.kind = NDPOOL_ATTRIBUTE_LIST;
      made.items = array.data();
    }
    return made;
  }

  Attributes given_;
  std::deque<std::vector<ndpool_attribute>> arrays_;
  std::deque<std::vector<int64_t>> integers_;

 public:
  ndpool_layer layer;
  ndpool_spec spec = blank<ndpool_spec>();
  int64_t index_type = -1;
};

/// Runs a plan that C makes. `indices` may be null.
void pool_in_c(const ndpool_spec& spec, const ConstView& x, Tensor& y, Tensor* indices = nullptr) {
  const ndpool_layout input = to_c(x.layout);
  const ndpool_layout output = to_c(y.layout());
  const ndpool_layout index_layout = to_c((indices != nullptr ? *indices : y).layout());
  ndpool_plan* made = nullptr;
  ASSERT_EQ(ndpool_plan_forward(&spec, &input, &output,
                                indices != nullptr ? &index_layout : nullptr, nullptr, &made),
            NDPOOL_OK)
      << ndpool_last_error();
  const PlanHandle plan(made, ndpool_plan_destroy);
  std::size_t bytes = 0;
  ASSERT_EQ(ndpool_plan_workspace_size(made, 0, &bytes), NDPOOL_OK);
  std::vector<std::byte> workspace(bytes);
  auto buffers = blank<ndpool_buffers>();
  buffers.input = x.data;
  buffers.output = y.data();
  buffers.indices = indices != nullptr ? indices->data() : nullptr;
  ASSERT_EQ(ndpool_plan_run(made, &buffers, workspace.data(), bytes, nullptr), NDPOOL_OK);
}

void expect_as_in_cxx(CLayer&& given, const Shape& shape, int64_t index_type = 0) {
  SCOPED_TRACE(given.layer.name);
  ASSERT_EQ(given.read(shape.size()), NDPOOL_OK) << ndpool_last_error();
  EXPECT_EQ(given.index_type, index_type);
  const Spec spec = given.in_cxx();
  const Tensor x = random_tensor(spec.quantization ? DType::int8 : DType::float32, shape);
  Tensor y(spec.output_layout(x.layout()));
  Tensor indices(DType::int64, y.shape());
  pool_in_c(given.spec, x, y, index_type != 0 ? &indices : nullptr);
  const Tensor expected = pool(x, spec);
  EXPECT_EQ(cells_of(y), cells_of(expected));
  if (index_type == 0) return;
  const auto [values, positions] = pool_with_indices(x, spec);
  EXPECT_EQ(cells_of(indices), cells_of(positions));
}

TEST(CDialects, EveryDialectGivesWhatItDoesInCxx) {
  const Shape image{2, 3, 7, 9};
  expect_as_in_cxx({"onnx",
                    "MaxPool",
                    {{"kernel_shape", {2, 3}},
                     {"strides", {2, 2}},
                     {"pads", {1, 0, 1, 2}},
                     {"dilations", {1, 2}},
                     {"ceil_mode", 1},
                     {"storage_order", 1},
                     {"return_indices", true}},
                    "19"},
                   image, NDPOOL_INT64);
  expect_as_in_cxx({"onnx", "AveragePool", {{"kernel_shape", {2}}, {"auto_pad", "SAME_LOWER"}}},
                   {1, 2, 5});
  expect_as_in_cxx({"onnx", "GlobalLpPool", {{"p", 3}}}, {1, 2, 3, 4, 5});
  expect_as_in_cxx({"onnx",
                    "QLinearAveragePool",
                    {{"kernel_shape", {3, 3}},
                     {"pads", {1, 1, 1, 1}},
                     {"count_include_pad", 1},
                     {"channels_last", 1},
                     {"x_scale", 0.5},
                     {"x_zero_point", -9},
                     {"y_scale", 0.25}}},
                   image);
  expect_as_in_cxx({"burn",
                    "AvgPool2dConfig",
                    {{"kernel_size", {3, 2}},
                     {"padding", Attributes{{"Explicit", {1, 0, 2, 1}}}},
                     {"count_include_pad", false},
                     {"ceil_mode", true}},
                    "0.21"},
                   image);
  expect_as_in_cxx(
      {"burn", "MaxPool2dConfig", {{"kernel_size", {3, 3}}, {"padding", "Same"}}, "0.19"}, image);
  expect_as_in_cxx({"tract",
                    "MaxPool",
                    {{"kernel_shape", {2, 2}},
                     {"data_format", "HWC"},
                     {"with_index_outputs", "I32"},
                     {"padding", Attributes{{"Explicit", {{1, 0}, {0, 1}, true}}}}}},
                   {7, 9, 3}, NDPOOL_INT32);
  expect_as_in_cxx({"torch", "AdaptiveAvgPool2d", {{"output_size", {nullptr, 4}}}}, image);
  expect_as_in_cxx(
      {"torch", "AvgPool2d", {{"kernel_size", 2}, {"stride", nullptr}, {"divisor_override", -3}}},
      {3, 7, 9});
  expect_as_in_cxx(
      {"tensorrt", "MAX_AVERAGE_BLEND", {{"window_size_nd", {2, 2}}, {"blend_factor", 0.25}}},
      image);
  expect_as_in_cxx({"keras", "GlobalMaxPooling2D", {{"keepdims", true}}}, image);
  expect_as_in_cxx({"tflite",
                    "AVERAGE_POOL_2D",
                    {{"filter_height", 2},
                     {"filter_width", 3},
                     {"stride_h", 1},
                     {"stride_w", 2},
                     {"type", "INT8"}}},
                   image);
}

TEST(CDialects, RefusalsNameTheArgumentAndWriteNothing) {
  const auto after = [](const std::function<void(CLayer&)>& change, int64_t rank = 4) {
    CLayer given("onnx", "MaxPool", {{"kernel_shape", {2, 2}}, {"auto_pad", "VALID"}});
    change(given);
    const ndpool_spec before = given.spec;
    const ndpool_status status = given.read(rank);
    EXPECT_EQ(given.spec.axis_count, before.axis_count);
    EXPECT_EQ(given.index_type, -1);
    return status;
  };
  EXPECT_TRUE(refused(after([](CLayer&) {}, 3), "rank 3"));
  EXPECT_TRUE(refused(after([](CLayer&) {}, 1LL << 32), "rank is 4294967296"));
  EXPECT_TRUE(refused(after([](CLayer& c) { c.layer.struct_size = 0; }), "layer.struct_size"));
  EXPECT_TRUE(refused(after([](CLayer& c) { c.spec.struct_size = 0; }), "spec.struct_size"));
  EXPECT_TRUE(
      refused(after([](CLayer& c) { c.layer.dialect = nullptr; }), "layer.dialect is NULL"));
  EXPECT_TRUE(refused(after([](CLayer& c) { c.layer.name = "Pool"; }), "MaxPool"));
  EXPECT_TRUE(
      refused(after([](CLayer& c) { c.layer.attributes = nullptr; }), "layer.attributes is NULL"));
  EXPECT_TRUE(
      refused(after([](CLayer& c) { c.layer.attribute_count = SIZE_MAX; }), "correct the count"));
  EXPECT_TRUE(refused(after([](CLayer& c) { c.attribute(1).name = nullptr; }),
                      "attributes[1].name is NULL"));
  EXPECT_TRUE(refused(after([](CLayer& c) { c.attribute(1).name = "pad"; }), "\"pad\" is unknown"));
  EXPECT_TRUE(refused(after([](CLayer& c) { c.attribute(1).text = nullptr; }),
                      "attributes[1].text is NULL"));
  EXPECT_TRUE(
      refused(after([](CLayer& c) { c.attribute(1).kind = 8; }), "attributes[1].kind is 8"));
  EXPECT_TRUE(
      refused(after([](CLayer& c) { c.attribute(0).kind = 0; }), "a field of another kind"));
  EXPECT_TRUE(
      refused(after([](CLayer& c) { c.attribute(0).integers = nullptr; }), "integers is NULL"));
  const auto contain_itself = [](CLayer& c) {
    ndpool_attribute& loop = c.attribute(0);
    loop = {"pads", NDPOOL_ATTRIBUTE_LIST, 0, 0, nullptr, nullptr, &loop, 1};
  };
  EXPECT_TRUE(refused(after(contain_itself), "contain itself"));
  EXPECT_TRUE(refused(ndpool_spec_from_dialect(nullptr, 4, nullptr, nullptr), "layer is NULL"));
}

TEST(CDialects, AnEarlierSpecTakesOnlyTheLayersThatItCanHold) {
  CLayer plain("onnx", "GlobalAveragePool", {});
  CLayer quantized("onnx", "QLinearGlobalAveragePool", {{"x_scale", 1}, {"y_scale", 1}});
  plain.spec.struct_size = quantized.spec.struct_size = offsetof(ndpool_spec, ddof);
  plain.spec.ddof = 77;  // In that release, this memory is not the struct's.
  EXPECT_EQ(ndpool_spec_from_dialect(&plain.layer, 4, &plain.spec, nullptr), NDPOOL_OK);
  EXPECT_EQ(plain.spec.axis_count, 2);
  EXPECT_EQ(plain.spec.ddof, 77);
  EXPECT_TRUE(refused(quantized.read(4), "spec.struct_size", NDPOOL_ERROR_VERSION));
}

TEST(CLayouts, ABlockedLayoutIsAnArrayOfRankFive) {
  constexpr int64_t kBlock = 8;
  CLayer stem("onnx", "MaxPool",
              {{"kernel_shape", {3, 3}}, {"strides", {2, 2}}, {"pads", {1, 1, 1, 1}}});
  // The same cells as N, C, H, W, seen as N, C / 8, H, W, 8.
  const auto blocked = [](const Tensor& plain) {
    const Shape& shape = plain.shape();
    const int64_t plane = shape[2] * shape[3];
    return Tensor::copy_of(
        {plain.data(),
         Layout(plain.dtype(), {shape[0], shape[1] / kBlock, shape[2], shape[3], kBlock},
                {shape[1] * plane, kBlock * plane, shape[3], 1, plane})});
  };
  const Tensor plain = random_tensor(DType::float32, {2, 3 * kBlock, 9, 12});
  const Tensor x = blocked(plain);
  ASSERT_EQ(x.layout(), Layout(DType::float32, {2, 3, 9, 12, kBlock}));

  ASSERT_EQ(stem.read(4), NDPOOL_OK);
  Tensor y(DType::float32, {2, 3, 5, 6, kBlock});
  pool_in_c(stem.spec, x, y);
  const Tensor expected = blocked(pool(plain, stem.in_cxx()));
  EXPECT_EQ(cells_of(y), cells_of(expected));
}

}  // namespace
}  // namespace ndpool::test

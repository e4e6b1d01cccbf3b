#if !defined(_WIN32)
#include <sys/resource.h>
#endif

#include <csignal>
#include <fstream>
#include <random>
#include <set>

#include "dialects/burn_folder.hpp"
#include "dialects/support.hpp"
#include "ndpool/burn_ir.hpp"

namespace ndpool::burn {
namespace {

namespace fs = std::filesystem;
using test::are;
using test::cells_of;
using testing::HasSubstr;

const fs::path kFiles = test::burn_folder();

std::string text_of(const fs::path& file) { return test::printed(std::ifstream(file).rdbuf()); }

std::string compacted(std::string text) {
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  return text;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

const std::string kPlain =
    R"({"kernel_size":[3,3],"strides":[2,2],"padding":"Valid","dilation":[1,1]})";

/// The message, which must come as a `ConfigError` of this kind.
std::string failure(ConfigError::Kind kind, const std::function<MaxPool2dConfig()>& load) {
  try {
    return "loaded " + debug_string(load());
  } catch (const ConfigError& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    return error.what();
  }
}

std::string invalid(const std::string& text, std::optional<Release> release = {}) {
  return failure(ConfigError::Kind::InvalidFormat,
                 [&] { return MaxPool2dConfig::load_binary(text, release); });
}

class BurnFiles : public testing::Test {
 protected:
  BurnFiles() { fs::create_directory(folder); }
  ~BurnFiles() override { fs::remove_all(folder); }

  /// The sample is what `config` saves, and saves the same again once loaded.
  template <class C>
  void check_sample(const std::string& name, const C& config) {
    SCOPED_TRACE(name);
    const fs::path sample = kFiles / "config" / (name + ".json");
    config.save(file);
    EXPECT_EQ(text_of(file), text_of(sample));
    EXPECT_EQ(test::printed(config), text_of(sample));
    C::load(sample).save(file);
    EXPECT_EQ(text_of(file), text_of(sample));
    EXPECT_EQ(C::load(sample).init().spec(), config.init().spec());
    ++samples_checked;
  }

  [[nodiscard]] static auto count_files(const fs::path& in) {
    return std::distance(fs::directory_iterator(in), {});
  }

  const fs::path folder =
      fs::temp_directory_path() / ("ndpool café " + std::to_string(std::random_device{}()));
  const fs::path file = folder / "pool.json";
  int samples_checked = 0;
};

TEST_F(BurnFiles, EverySampleIsSavedByteForByte) {
  const MaxPool2dConfig old({3, 3}, Release::v0_17);
  const auto strided = old.with_strides({2, 2}).with_padding(PaddingConfig2d::Explicit(1, 0));
  check_sample("max_pool2d.v0.17.default", old);
  check_sample("max_pool2d.v0.17.explicit", strided);
  check_sample("max_pool2d.v0.17.same", old.with_padding(PaddingConfig2d::Same));
  check_sample("max_pool2d.v0.19.default", MaxPool2dConfig({3, 3}));
  check_sample("max_pool2d.v0.20.explicit_ceil", strided.with_ceil_mode(true));
  check_sample("max_pool2d.v0.21.default", MaxPool2dConfig({3, 3}, Release::v0_21));
  check_sample("max_pool2d.v0.21.explicit",
               strided.with_padding(PaddingConfig2d::Explicit(0, 1, 2, 1)));
  check_sample("max_pool1d.v0.17.explicit",
               MaxPool1dConfig(3, Release::v0_17).with_padding(PaddingConfig1d::Explicit(1)));
  check_sample("max_pool1d.v0.21.explicit",
               MaxPool1dConfig(3).with_padding(PaddingConfig1d::Explicit(1, 2)));
  check_sample("avg_pool1d.v0.17.default", AvgPool1dConfig(3, Release::v0_17));
  check_sample("avg_pool1d.v0.21.default", AvgPool1dConfig(3, Release::v0_21));
  check_sample("avg_pool2d.v0.17.default", AvgPool2dConfig({3, 3}, Release::v0_17));
  check_sample("avg_pool2d.v0.21.same", AvgPool2dConfig({2, 2}, Release::v0_21)
                                            .with_strides({1, 1})
                                            .with_padding(PaddingConfig2d::Same)
                                            .with_count_include_pad(false));
  check_sample("adaptive_avg_pool1d", AdaptiveAvgPool1dConfig(4));
  check_sample("adaptive_avg_pool2d", AdaptiveAvgPool2dConfig({4, 5}));
  check_sample("adaptive_avg_pool3d", AdaptiveAvgPool3dConfig({2, 4, 5}));
  EXPECT_EQ(samples_checked, count_files(kFiles / "config"));
  EXPECT_EQ(count_files(folder), 1);
}

#if !defined(_WIN32)
TEST_F(BurnFiles, SaveKeepsLinksAndPermissions) {
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::create_symlink("pool.json", folder / "link.json");
  MaxPool1dConfig(2).save(folder / "link.json");
  fs::permissions(file, owner_only);
  MaxPool1dConfig(3).save(folder / "link.json");
  EXPECT_TRUE(fs::is_symlink(folder / "link.json"));
  EXPECT_EQ(MaxPool1dConfig::load(file), MaxPool1dConfig(3));
  EXPECT_EQ(fs::status(file).permissions(), owner_only);
}
#endif

TEST_F(BurnFiles, AFailedSaveLeavesTheOldFile) {
  const MaxPool2dConfig config({3, 3});
  EXPECT_REFUSED(config.save(folder / "no" / "pool.json"), "cannot write", "No such file");
  EXPECT_REFUSED(config.save(folder), "not a regular file");

#if !defined(_WIN32)
  std::ofstream(file) << "earlier";
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tiny{16, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tiny);
  const auto refused = test::refuses([&] { config.save(file); }, {"cannot write", "too large"});
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(refused);
  EXPECT_EQ(text_of(file), "earlier");
  EXPECT_EQ(count_files(folder), 1);
#endif
}

TEST_F(BurnFiles, AnyReadFailureIsFileNotFound) {
  const auto unread = [](const fs::path& path) {
    return failure(ConfigError::Kind::FileNotFound, [&] { return MaxPool2dConfig::load(path); });
  };
  EXPECT_EQ(unread(file), "Config error => File not found: " + file.string());
#if !defined(_WIN32)
  EXPECT_THAT(unread(folder), HasSubstr("Is a directory"));
#endif
  EXPECT_THAT(unread(folder / "a\x1b[2J"), HasSubstr("a\\x1b[2J"));
  std::ofstream(file) << "{\"caf\xE9\": 1}";
  EXPECT_THAT(unread(file), HasSubstr("not UTF-8"));
  EXPECT_EQ(invalid(text_of(file)),
            "Config error => Invalid format: Could not parse data as utf-8.");
}

TEST(BurnLoad, TellsTheReleaseFromTheForm) {
  const auto release = [](const std::string& text) {
    return MaxPool2dConfig::load_binary(text).release();
  };
  const std::string newer = replaced(kPlain, "]}", R"(],"ceil_mode":false})");
  const std::string same = replaced(newer, "Valid", "Same");
  const std::string two_pads = replaced(newer, R"("Valid")", R"({"Explicit":[1,1]})");
  const std::string four_pads = replaced(two_pads, "[1,1]}", "[1,1,1,1]}");
  EXPECT_EQ(release(kPlain), Release::v0_19);
  EXPECT_EQ(release(replaced(kPlain, "Valid", "Same")), Release::v0_19);
  EXPECT_EQ(release(two_pads), Release::v0_20);
  EXPECT_EQ(release(four_pads), Release::v0_21);
  EXPECT_EQ(release(replaced(same, "[2,2]", "[1,1]")), Release::v0_20);
  EXPECT_EQ(release(replaced(same, "[3,3]", "[3,2]")), Release::v0_21);

  EXPECT_THAT(invalid(same), HasSubstr("name the release, 0.20 or 0.21"));
  const auto shape = [&](Release named) {
    return MaxPool2dConfig::load_binary(same, named).init().spec().output_shape({1, 1, 5, 5});
  };
  EXPECT_EQ(shape(Release::v0_20), (Shape{1, 1, 5, 5}));
  EXPECT_EQ(shape(Release::v0_21), (Shape{1, 1, 3, 3}));

  EXPECT_THAT(invalid(newer, Release::v0_19), HasSubstr("ceil_mode"));
  EXPECT_THAT(invalid(kPlain, Release::v0_20), HasSubstr("ceil_mode is missing"));
  EXPECT_THAT(invalid(four_pads, Release::v0_20), HasSubstr("use release 0.21"));
  EXPECT_THAT(invalid(two_pads, Release::v0_21), HasSubstr("each side"));
  EXPECT_THAT(invalid(replaced(four_pads, R"(,"ceil_mode":false)", "")), HasSubstr("ceil_mode"));
}

TEST(BurnLoad, TakesFilesAsPeopleSaveThem) {
  const MaxPool2dConfig expected = MaxPool2dConfig({3, 3}).with_strides({2, 2});
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char c : replaced(kPlain, "{", "{\"caf\xE9\":0,\r\n")) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  const std::string reordered =
      R"({"dilation":[1,1],"note":{"a":[]},"padding":"Valid","strides":[2,2],"kernel_size":[3,3]})";
  for (const auto& text :
       {kPlain + "\r\n", "\xEF\xBB\xBF" + kPlain, little, big, little.substr(2), reordered}) {
    EXPECT_EQ(MaxPool2dConfig::load_binary(text), expected);
  }
  EXPECT_EQ(MaxPool2dConfig::load_binary(std::vector<std::uint8_t>(kPlain.begin(), kPlain.end())),
            expected);
  EXPECT_EQ(MaxPool2dConfig::load_binary(replaced(kPlain, "3,3", "0,0")).kernel_size[0], 0);
}

TEST(BurnLoad, RefusalsNameTheFieldAndTheCause) {
  const auto sample = [](const std::string& name) {
    return invalid(text_of(kFiles / "reject" / ("max_pool2d." + name + ".json")));
  };
  EXPECT_THAT(sample("lowercase_padding"), HasSubstr(R"(padding is "valid"; it must be "Valid")"));
  EXPECT_THAT(sample("missing_strides"), HasSubstr("strides is missing"));
  EXPECT_THAT(sample("negative_stride"), HasSubstr("strides[0] is -1"));
  EXPECT_THAT(sample("scalar_kernel"), HasSubstr("kernel_size is 3; it must be a list of 2"));
  EXPECT_THAT(sample("three_pads"), HasSubstr("padding.Explicit is [1,1,1]"));

  for (const std::string size : {"2.5", "2.0", "\"2\"", "true", "null", "18446744073709551615"}) {
    EXPECT_THAT(invalid(replaced(kPlain, "2]", size + "]")), HasSubstr("strides[1] is " + size));
  }
  EXPECT_THAT(invalid(replaced(kPlain, "2]", "1e999]")), HasSubstr("in strides"));
  EXPECT_THAT(invalid(replaced(kPlain, "]}", R"(],"ceil_mode":1})")), HasSubstr("ceil_mode is 1"));
  EXPECT_THAT(invalid(replaced(kPlain, "{", R"({"strides":[2,2],)")),
              HasSubstr("strides is a duplicate"));
  EXPECT_THAT(invalid(replaced(kPlain, "Valid", "\\u001b[2J\\u009b")),
              HasSubstr(R"("\x1b[2J\xc2\x9b")"));
  EXPECT_THAT(invalid("[3]"), HasSubstr("the document is [3]"));
  EXPECT_THAT(invalid(kPlain + "}"), HasSubstr("malformed"));
  EXPECT_THAT(invalid(kPlain + '\0' + "more"), HasSubstr("zero byte"));
  EXPECT_THAT(invalid(std::string(100000, '[')), HasSubstr("nests more than 64"));
  EXPECT_THAT(invalid(kPlain + std::string(16 << 20, ' ')), HasSubstr("16 MiB"));
  std::string zeros = "[";
  while (zeros.size() < (3 << 20)) zeros += "0,0,0,0,";
  EXPECT_THAT(invalid(zeros), HasSubstr("more than 1048576 values"));
  for (std::size_t length = 0; length < kPlain.size(); ++length) {
    EXPECT_THAT(invalid(kPlain.substr(0, length)),
                HasSubstr("Invalid format: the JSON is malformed"));
  }
}

TEST(BurnIrJson, EveryOpReadsWritesAndRuns) {
  std::set<std::size_t> seen;
  for (const fs::path& path : fs::directory_iterator(kFiles / "ir")) {
    if (path.stem().has_extension()) continue;
    SCOPED_TRACE(path);
    const std::vector ops{from_json<OperationIr>(text_of(path))};
    seen.insert(ops[0].index());
    EXPECT_EQ(to_json(ops[0]), compacted(text_of(path)));
    EXPECT_EQ(from_json<std::vector<OperationIr>>(to_json(ops)), ops);

    const Spec spec = to_spec(ops[0]);
    const Shape shape = std::visit([](const auto& op) { return op.x.shape; }, ops[0]);
    const TensorId out = std::visit([](const auto& op) { return op.out.id; }, ops[0]);
    const Tensor x = test::random_tensor(ndpool::DType::float32, shape);
    const Tensor grad = test::random_tensor(x.dtype(), spec.output_shape(shape));
    const bool is_backward = path.stem().string().ends_with("Backward");
    Runner runner;
    runner.bind({0}, x);
    if (is_backward) runner.bind({1}, grad);
    if (is_backward && spec.op == Op::max) {
      runner.bind({2}, pool_with_indices(x, spec, ndpool::DType::int32).indices);
    }
    runner.run(ops);
    EXPECT_THAT(cells_of(runner.result(out)),
                are(cells_of(is_backward ? pool_backward(x, grad, spec) : pool(x, spec))));
  }
  EXPECT_EQ(seen.size(), 16);
}

TEST(BurnIrJson, BareStructsAreWhatCreateMakes) {
  const auto ids = [] { return [next = 1U]() mutable { return TensorId{next++}; }; };
  const auto average =
      AvgPool2dOpIr::create({{0}, {1, 2, 5, 5}}, {2, 2}, {2, 2}, {1, 1}, true, true, ids());
  const auto max =
      MaxPool1dWithIndicesOpIr::create({{0}, {1, 2, 5}}, 2, 2, 1, 1, true, DType::I32, ids());
  EXPECT_EQ(to_json(average), text_of(kFiles / "ir/bare.AvgPool2dOpIr.json"));
  EXPECT_EQ(to_json(max), text_of(kFiles / "ir/bare.MaxPool1dWithIndicesOpIr.json"));
  EXPECT_EQ(from_json<AvgPool2dOpIr>(to_json(average)), average);
  EXPECT_EQ(from_json<MaxPool1dWithIndicesOpIr>(to_json(max)), max);
  EXPECT_REFUSED(to_json(max, Release::v0_19), "ceil_mode", "0.19");

  const TensorIr extreme{{UINT64_MAX}, {3}, TensorStatus::ReadWrite, DType::Flex32};
  EXPECT_EQ(from_json<TensorIr>(to_json(extreme)), extreme);
}

TEST(BurnIrJson, TheOlderFormGoesBothWays) {
  const std::string legacy = compacted(text_of(kFiles / "ir/legacy.v0.18.AvgPool2d.json"));
  const auto op = from_json<OperationIr>(legacy);
  EXPECT_EQ(to_spec(op).output_shape({1, 2, 5, 5}), (Shape{1, 2, 3, 3}));
  EXPECT_EQ(to_json(op, Release::v0_18), legacy);
  const std::string between = to_json(op, Release::v0_19);
  EXPECT_THAT(between, testing::AllOf(HasSubstr("dims"), Not(HasSubstr("ceil_mode"))));
  EXPECT_EQ(from_json<OperationIr>(between), op);
}

TEST(BurnIrJson, ASequenceGivesItsGradient) {
  const std::string backward = compacted(text_of(kFiles / "ir/MaxPool1dWithIndicesBackward.json"));
  Runner runner;
  runner.bind({0}, test::floats({1, 2, 5}, {1, 2, 3, 4, 5, 5, 4, 3, 2, 1}));
  runner.bind({7}, test::floats({1, 2, 4}, {1, 2, 3, 4, 5, 6, 7, 8}));
  runner.run(from_json<std::vector<OperationIr>>(
      '[' + text_of(kFiles / "ir/MaxPool1dWithIndices.json") + ',' +
      replaced(backward, R"("value":1)", R"("value":7)") + ']'));
  EXPECT_THAT(cells_of(runner.result({3})), are({1, 0, 2, 0, 3, 5, 6, 0, 7, 0}));
}

TEST(BurnIrJson, RefusalsGiveThePath) {
  const std::string good = compacted(text_of(kFiles / "ir/AvgPool2d.json"));
  const auto read = [&](std::string_view from, std::string_view to) {
    return from_json<std::vector<OperationIr>>('[' + good + ',' + replaced(good, from, to) + ']');
  };
  EXPECT_REFUSED(read("[1,2,5,5]", "[1,2,-5,5]"), "[1].Module.AvgPool2d.x.shape.dims[2] is -5");
  EXPECT_REFUSED(read(R"("value":0)", R"("value":-1)"), "x.id.value is -1");
  EXPECT_REFUSED(read(R"("F32")", R"({"QFloat":{}})"), "x.dtype is", "QFloat", "F32");
  EXPECT_REFUSED(read("NotInit", "Done"), "out.status", "NotInit");
  EXPECT_REFUSED(read(R"("stride")", R"("strides")"), "AvgPool2d.stride is missing", "strides");
  EXPECT_REFUSED(read("AvgPool2d", "Conv2d"), "Conv2d", "MaxPool2d");
  EXPECT_REFUSED(read("Module", "Float"), "[1] is", "a pooling operation");
  EXPECT_REFUSED(from_json<OperationIr>(good.substr(0, 70)),
                 "malformed in Module.AvgPool2d.x.shape");
}

}  // namespace
}  // namespace ndpool::burn

#include "dialects/support.hpp"
#include "ndpool/burn_ir.hpp"

namespace ndpool::burn {
namespace {

TEST(WithoutJson, ReadingSaysWhatToInstall) {
  EXPECT_REFUSED(MaxPool2dConfig::load("any.json"), "nlohmann", "NDPOOL_JSON");
  EXPECT_REFUSED(MaxPool2dConfig::load_binary("{}"), "nlohmann", "NDPOOL_JSON");
  EXPECT_REFUSED(from_json<OperationIr>("{}"), "nlohmann", "NDPOOL_JSON");
  // The file is not at fault.
  EXPECT_FALSE(test::refuses<Error>([] { (void)MaxPool2dConfig::load_binary("{}"); }, {"Invalid"}));
}

TEST(WithoutJson, WritingAndPoolingWork) {
  const AdaptiveAvgPool1dConfig config(1);
  EXPECT_EQ(config.to_json(), "{\n  \"output_size\": 1\n}");
  EXPECT_THAT(test::cells_of(config.init().forward(test::signal({1, 3}))), test::are({2}));
}

}  // namespace
}  // namespace ndpool::burn

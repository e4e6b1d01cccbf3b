#include "ndpool/burn_ir.hpp"

#include <unordered_set>

#include "dialects/support.hpp"

namespace ndpool::burn {
namespace {

using test::are;
using test::cells_of;
using test::kInf;
using test::signal;

struct Ids {
  std::uint64_t next = 10;
  TensorId operator()() { return {next++}; }
};

TensorIr input(std::uint64_t id, const Shape& shape, DType dtype = DType::F32) {
  return {{id}, shape, TensorStatus::ReadOnly, dtype};
}

const TensorIr kLine = input(0, {1, 1, 5});
const TensorIr kPlanes = input(0, {1, 2, 5, 7}, DType::F16);

MaxPool1dWithIndicesOpIr ceil_max(Ids&& ids = {}) {
  return MaxPool1dWithIndicesOpIr::create(kLine, 2, 2, 1, 1, true, DType::I32, ids);
}

TEST(BurnIr, CreateDescribesTheOutput) {
  Ids ids;
  const auto floor = AvgPool2dOpIr::create(kPlanes, {2, 3}, {2, 2}, {1, 0}, false, false, ids);
  EXPECT_EQ(floor, (AvgPool2dOpIr{.x = kPlanes,
                                  .kernel_size = {2, 3},
                                  .stride = {2, 2},
                                  .padding = {1, 0},
                                  .count_include_pad = false,
                                  .ceil_mode = false,
                                  .out = {{10}, {1, 2, 3, 3}, TensorStatus::NotInit, DType::F16}}));
  const auto ceil = AvgPool2dOpIr::create(kPlanes, {2, 3}, {2, 2}, {1, 0}, false, true, ids);
  EXPECT_EQ(ceil.out, TensorIr::uninit({11}, {1, 2, 4, 3}, DType::F16));
  EXPECT_EQ(MaxPool2dOpIr::create(kPlanes, {2, 2}, {1, 1}, {0, 0}, {3, 1}, false, ids).out.shape,
            (Shape{1, 2, 2, 6}));
  EXPECT_EQ(AdaptiveAvgPool2dOpIr::create(kPlanes, {9, 2}, ids).out.shape, (Shape{1, 2, 9, 2}));
  const TensorIr grad = input(1, floor.out.shape, DType::F16);
  EXPECT_EQ(
      AvgPool2dBackwardOpIr::create(kPlanes, grad, {2, 3}, {2, 2}, {1, 0}, true, false, ids).out,
      TensorIr::uninit({14}, kPlanes.shape, DType::F16));
}

TEST(BurnIr, ValuesDrawTheirIdBeforeIndices) {
  const MaxPool1dWithIndicesOpIr op = ceil_max();
  EXPECT_EQ(op.out, TensorIr::uninit({10}, {1, 1, 4}, DType::F32));
  EXPECT_EQ(op.out_indices, TensorIr::uninit({11}, {1, 1, 4}, DType::I32));
}

TEST(BurnIr, ARefusedOpDrawsNoId) {
  Ids ids;
  EXPECT_REFUSED(MaxPool1dOpIr::create(kPlanes, 2, 2, 0, 1, false, ids), "x.shape", "rank 4");
  EXPECT_REFUSED(MaxPool1dOpIr::create(kLine, 2, 0, 0, 1, false, ids), "stride is 0");
  EXPECT_REFUSED(AvgPool1dOpIr::create(kLine, 8, 1, 1, true, false, ids), "no window fits");
  EXPECT_REFUSED(AvgPool1dBackwardOpIr::create(kLine, kLine, 2, 2, 0, true, false, ids),
                 "grad.shape is (1, 1, 5)", "(1, 1, 2)");
  EXPECT_REFUSED(AdaptiveAvgPool1dBackwardOpIr::create(kLine, input(1, {3}), ids), "grad.shape");
  EXPECT_EQ(ids.next, 10);
}

TEST(BurnIr, EveryFieldCountsInEqualityAndHash) {
  std::vector<MaxPool1dWithIndicesOpIr> ops(12, ceil_max());
  ops[1].x.id.value = 7;
  ops[2].x.shape[0] = 7;
  ops[3].x.status = TensorStatus::ReadWrite;
  ops[4].x.dtype = DType::F64;
  ops[5].kernel_size = 7;
  ops[6].stride = 7;
  ops[7].padding = 7;
  ops[8].dilation = 7;
  ops[9].ceil_mode = false;
  ops[10].out.id.value = 7;
  ops[11].out_indices.id.value = 7;
  std::unordered_set<std::size_t> hashes;
  for (const auto& op : ops) {
    hashes.insert(std::hash<MaxPool1dWithIndicesOpIr>{}(op));
    EXPECT_EQ(std::count(ops.begin(), ops.end(), op), 1);
  }
  EXPECT_EQ(hashes.size(), ops.size());

  const auto average = AvgPool2dOpIr::create(kPlanes, {2, 2}, {2, 2}, {0, 0}, true, false, Ids{});
  EXPECT_EQ((std::unordered_set<AvgPool2dOpIr>{average, average}.size()), 1);
  EXPECT_EQ((std::unordered_set<OperationIr>{average, ops[0], average}.size()), 2);
  EXPECT_EQ((std::unordered_set<TensorIr>{kLine, kPlanes, kLine}.size()), 2);
  EXPECT_EQ((std::unordered_set<TensorId>{{1}, {2}, {1}}.size()), 2);
}

TEST(BurnIr, PrintsAsRustDoes) {
  const auto op = AvgPool2dOpIr::create(kPlanes, {2, 3}, {2, 2}, {1, 0}, true, false, Ids{});
  EXPECT_EQ(debug_string(kLine),
            "TensorIr { id: TensorId { value: 0 }, shape: Shape { dims: [1, 1, 5] }, "
            "status: ReadOnly, dtype: F32 }");
  EXPECT_EQ(debug_string(op), "AvgPool2dOpIr { x: " + debug_string(op.x) +
                                  ", kernel_size: [2, 3], stride: [2, 2], padding: [1, 0], "
                                  "count_include_pad: true, ceil_mode: false, out: " +
                                  debug_string(op.out) + " }");
  EXPECT_THAT(debug_string(ceil_max()), testing::StartsWith("MaxPool1dWithIndicesOpIr { x: "));
}

TEST(BurnIr, TensorsMustAgreeWithTheOp) {
  const auto changed = [](const std::function<void(MaxPool1dWithIndicesOpIr&)>& change) {
    MaxPool1dWithIndicesOpIr op = ceil_max();
    change(op);
    return to_spec(op);
  };
  EXPECT_EQ(to_spec(ceil_max()).rounding, Rounding::ceil_keep);
  EXPECT_REFUSED(changed([](auto& op) { op.out.shape[2] = 3; }), "out.shape is (1, 1, 3)", "4)");
  EXPECT_REFUSED(changed([](auto& op) { op.out.dtype = DType::F64; }), "out.dtype is F64", "F32");
  EXPECT_REFUSED(changed([](auto& op) { op.out_indices.shape[0] = 2; }), "out_indices.shape");
  EXPECT_REFUSED(changed([](auto& op) { op.out_indices.dtype = DType::BF16; }),
                 "out_indices.dtype");
}

TEST(BurnRunner, ChainsForwardAndBackward) {
  Ids ids;
  const auto max = MaxPool1dWithIndicesOpIr::create(kLine, 2, 1, 0, 1, false, DType::I64, ids);
  const auto mean = AvgPool1dOpIr::create(max.out, 2, 2, 0, true, false, ids);
  const auto total = AdaptiveAvgPool1dOpIr::create(mean.out, 1, ids);
  const auto d_mean = AdaptiveAvgPool1dBackwardOpIr::create(mean.out, input(1, {1, 1, 1}), ids);
  const auto d_max = AvgPool1dBackwardOpIr::create(max.out, d_mean.out, 2, 2, 0, true, false, ids);
  const auto d_x = MaxPool1dWithIndicesBackwardOpIr::create(kLine, d_max.out, max.out_indices, 2, 1,
                                                            0, 1, false, ids);
  Runner runner;
  runner.bind({0}, signal({1, 5, 2, 3, 7}));
  runner.run(std::vector<OperationIr>{max, mean, total});
  EXPECT_THAT(cells_of(runner.result(total.out.id)), are({5}));
  // A later run reads the results of an earlier one.
  runner.bind({1}, signal({8}));
  runner.run(std::vector<OperationIr>{d_mean, d_max, d_x});
  EXPECT_THAT(cells_of(runner.result(d_x.out.id)), are({0, 4, 0, 2, 2}));
}

TEST(BurnRunner, ReusesPlansAndReadsLentArraysInPlace) {
  std::vector<float> data{1, 2, 3, 4, 5, 0, 0, 0, 0, 0};
  const std::vector<OperationIr> ops{ceil_max(), ceil_max({20})};
  Runner runner;
  runner.bind({0}, ConstView(data.data(), {1, 1, 5}));
  runner.run(ops);
  EXPECT_THAT(cells_of(runner.result({10})), are({1, 3, 5, -kInf}));
  EXPECT_THAT(cells_of(runner.result({11})), are({0, 2, 4, -1}));
  EXPECT_EQ(runner.result({11}).dtype(), ndpool::DType::int32);
  data[1] = 9;
  runner.run(ops);
  EXPECT_THAT(cells_of(runner.result({20})), are({1, 9, 5, -kInf}));
  EXPECT_EQ(detail::plans_made(runner), 1);

  runner.bind({0}, ConstView(data.data(), {1, 1, 5}, {0, 0, 2}));
  runner.run(ops);
  EXPECT_THAT(cells_of(runner.result({10})), are({1, 5, 0, -kInf}));
  EXPECT_EQ(detail::plans_made(runner), 2);
}

TEST(BurnRunner, AFailedRunChangesNoResult) {
  const auto max = ceil_max();
  const auto backward = MaxPool1dWithIndicesBackwardOpIr::create(
      kLine, max.out, input(2, {1, 1, 4}, DType::I32), 2, 2, 1, 1, true, Ids{20});
  const auto run = [](Runner& on, const std::vector<OperationIr>& ops) { on.run(ops); };
  Runner runner;
  EXPECT_REFUSED(run(runner, {max}), "op 0 (MaxPool1dWithIndices)", "x is tensor 0", "bind");
  runner.bind({0}, signal({1, 2, 3, 4, 5}));
  run(runner, {max});

  runner.bind({0}, signal({1, 2, 3}));
  EXPECT_REFUSED(run(runner, {max}), "x.shape is (1, 1, 5)", "(1, 1, 3)");
  runner.bind({0}, Tensor(ndpool::DType::float64, {1, 1, 5}));
  EXPECT_TRUE(test::refuses<TypeError>([&] { run(runner, {max}); }, {"x.dtype is F32", "float64"}));
  runner.bind({0}, signal({9, 9, 9, 9, 9}));
  EXPECT_REFUSED(run(runner, {max, max}), "op 1", "out is tensor 10", "already");
  EXPECT_REFUSED(run(runner, {ceil_max({0})}), "out is tensor 0", "already");
  auto unsigned_indices = max;
  unsigned_indices.out_indices.dtype = DType::U32;
  EXPECT_REFUSED(run(runner, {unsigned_indices}), "out_indices.dtype is U32", "I32");
  // This fault shows only once the first op has run.
  const std::vector<std::int32_t> wild{0, 2, 99, -1};
  runner.bind({2}, ConstView(wild.data(), {1, 1, 4}));
  EXPECT_REFUSED(run(runner, {max, backward}), "op 1", "99");

  EXPECT_THAT(cells_of(runner.result({10})), are({1, 3, 5, -kInf}));
  EXPECT_REFUSED(runner.result({20}), "tensor 20");
  runner.release({10});
  EXPECT_REFUSED(runner.result({10}), "tensor 10");
}

}  // namespace
}  // namespace ndpool::burn

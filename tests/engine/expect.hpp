// Assertions that the fixed tests share.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "engine/check.hpp"

namespace ndpool::test {

/// For `EXPECT_TRUE`. The arguments are those of `fault_in`.
template <class... Arguments>
testing::AssertionResult matches_oracle(const Arguments&... arguments) {
  const std::string fault = fault_in(arguments...);
  return fault.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << fault;
}

/// `matches_oracle` on dense arrays.
inline testing::AssertionResult pools_well(const Spec& spec, const oracle::Values& input,
                                           Order order = Order::channels_first,
                                           Pass pass = Pass::forward) {
  return matches_oracle(Problem::dense(pass, spec, input.dtype, input.shape, order), input);
}

/// Whether `action` throws an `Exception` whose message holds all of `words`.
template <class Exception = Error>
testing::AssertionResult refuses(const std::function<void()>& action,
                                 std::initializer_list<const char*> words) {
  try {
    action();
  } catch (const Exception& error) {
    const std::string_view message = error.what();
    for (const char* word : words) {
      if (message.find(word) != std::string_view::npos) continue;
      return testing::AssertionFailure() << "'" << word << "' is missing from: " << message;
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was refused";
}

/// The elements in row-major order.
inline std::vector<double> cells_of(const ConstView& view) {
  const oracle::Values values = oracle::read(view);
  return {values.cells.begin(), values.cells.end()};
}

inline Tensor random_tensor(DType dtype, const Shape& shape, Data data = Data::uniform) {
  Random random(1);
  return tensor_of(make_values(data, dtype, shape, random));
}

inline Spec with_op(Op op, Spec spec) {
  spec.op = op;
  return spec;
}

}  // namespace ndpool::test

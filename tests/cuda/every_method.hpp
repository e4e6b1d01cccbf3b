// A plan runs only the method that it expects to be fastest. These checks run all that apply.
#pragma once

#include "cuda/device.hpp"

namespace ndpool::test {

/// Like `fault_on(kCuda, ...)`, and then again with each method that the plan did not choose.
std::string fault_by_any_method(const Problem& problem, const std::string& label,
                                const oracle::Values* input = nullptr);

}  // namespace ndpool::test

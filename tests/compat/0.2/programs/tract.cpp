// Works out a tract pool's shapes for a stream of unknown length, then runs it.
#include <iostream>
#include <ndpool/tract.hpp>
#include <vector>

namespace tract = ndpool::tract;

int main() {
  tract::PoolSpec spec(tract::DataFormat::HWC, {3}, tract::PaddingSpec::SameUpper);
  spec.strides = {2};
  for (const std::string& line : spec.info()) std::cout << line << '\n';

  const tract::TypedFact stereo{ndpool::DType::float32, {"T", 2}};
  const tract::TDim length = spec.output_facts(spec.output_facts({stereo}))[0].shape[0];
  std::cout << "twice: " << length << ", which is " << length.eval({{"T", 100}}) << " for 100\n";

  const std::vector<float> frames{1, 10, 2, 20, 3, 30, 4, 40, 5, 50};
  const tract::SumPool average{.pool_spec = spec, .count_include_pad = false, .normalize = true};
  const ndpool::Tensor means = average.eval({frames.data(), {5, 2}})[0];
  std::cout << "average " << means.shape() << ':';
  for (const float value : means.values<float>()) std::cout << ' ' << value;
  std::cout << '\n';
}

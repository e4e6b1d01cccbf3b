// Smooths a signal that arrives in chunks, then pulses a tract operator.
#include <iostream>
#include <ndpool/ndpool.hpp>
#include <ndpool/tract_pulse.hpp>
#include <string>
#include <vector>

namespace {

void print(const std::string& label, const ndpool::Tensor& outputs, std::int64_t count) {
  std::cout << label << ':';
  for (const float value : outputs.values<float>().first(count)) std::cout << ' ' << value;
  std::cout << '\n';
}

}  // namespace

int main() {
  const std::vector<float> samples{2, 4, 6, 8, 10};
  const ndpool::Spec mean{.op = ndpool::Op::avg,
                          .kernel = {3},
                          .stride = 1,
                          .padding = 1,
                          .divisor = ndpool::Divisor::input};
  ndpool::Stream stream(mean, ndpool::Layout(ndpool::DType::float32, {0}), 0);
  ndpool::Tensor outputs(stream.output_layout(stream.max_outputs(3)));
  print("push", outputs, stream.push({samples.data(), {2}}, outputs));
  print("push", outputs, stream.push({samples.data() + 2, {3}}, outputs));
  print("flush", outputs, stream.flush(outputs));

  namespace tract = ndpool::tract;
  tract::PoolSpec spec(tract::DataFormat::HWC, {3});
  spec.strides = {2};
  tract::PulsedPool pulsed(tract::MaxPool{spec}, {ndpool::DType::float32, {"S", 1}}, 0);
  ndpool::Tensor peaks(pulsed.output_layout(pulsed.max_outputs(4)));
  print("pulsed, with a delay of " + std::to_string(pulsed.delay()), peaks,
        pulsed.push({samples.data(), {4, 1}}, peaks));
}

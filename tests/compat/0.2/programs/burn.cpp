// Builds a Burn config and runs its module, then takes a gradient through Burn's IR.
#include <iostream>
#include <ndpool/burn_ir.hpp>
#include <vector>

namespace burn = ndpool::burn;

int main() {
  const std::vector<float> pixels{1, 9, 2, 2, 3, 4, 8, 5};
  const ndpool::ConstView image(pixels.data(), {1, 1, 2, 4});

  // `config.save(path)` and `MaxPool2dConfig::load(path)` exchange this with Burn.
  const auto config = burn::MaxPool2dConfig({2, 2}).with_strides({1, 2});
  const burn::MaxPool2d layer = config.init();
  const ndpool::Tensor peaks = layer.forward(image);
  std::cout << layer << "\nforward:";
  for (const float value : peaks.values<float>()) std::cout << ' ' << value;

  auto new_id = [next = 0U]() mutable { return burn::TensorId{next++}; };
  const burn::TensorIr x{new_id(), image.layout.shape()};
  const auto forward = burn::MaxPool2dWithIndicesOpIr::create(x, {2, 2}, {1, 2}, {0, 0}, {1, 1},
                                                              false, burn::DType::I32, new_id);
  // With the output as its own gradient, this differentiates half the sum of its squares.
  const auto backward = burn::MaxPool2dWithIndicesBackwardOpIr::create(
      x, forward.out, forward.out_indices, {2, 2}, {1, 2}, {0, 0}, {1, 1}, false, new_id);
  burn::Runner runner;
  runner.bind(x.id, image);
  runner.run(std::vector<burn::OperationIr>{forward, backward});
  std::cout << "\ngradient:";
  for (const float value : runner.result(backward.out.id).values<float>())
    std::cout << ' ' << value;
  std::cout << '\n' << burn::to_json(forward) << '\n';
}

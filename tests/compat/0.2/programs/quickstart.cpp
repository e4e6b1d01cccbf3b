// Pools a 4x4 image, first in one call and then through a reusable plan.
#include <iostream>
#include <ndpool/ndpool.hpp>
#include <numeric>
#include <vector>

int main() {
  std::vector<float> pixels(16);
  std::iota(pixels.begin(), pixels.end(), 0.0F);
  // A view reads your memory in place. The axes are batch, channel, height and width.
  const ndpool::ConstView image(pixels.data(), {1, 1, 4, 4});

  const ndpool::Tensor peaks = ndpool::pool(image, {.op = ndpool::Op::max, .kernel = {2, 2}});
  std::cout << "max " << peaks.shape() << ':';
  for (const float value : peaks.values<float>()) std::cout << ' ' << value;

  // A plan checks and decides everything once. Running it allocates nothing.
  const ndpool::Spec average{.op = ndpool::Op::avg, .kernel = {2, 2}};
  ndpool::Tensor means(average.output_layout(image.layout));
  const auto plan = ndpool::Plan::forward(average, image.layout, means.layout());
  std::vector<std::byte> workspace(plan.workspace_size());
  plan.run({.input = image.data, .output = means.data()}, workspace);
  std::cout << "\naverage:";
  for (const float value : means.values<float>()) std::cout << ' ' << value;
  std::cout << "\nplan: " << plan.describe() << '\n';

  try {
    ndpool::pool(image, {.kernel = {5, 5}});
  } catch (const ndpool::Error& error) {
    std::cout << "refused: " << error.what() << '\n';
  }
}

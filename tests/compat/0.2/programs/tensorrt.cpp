// Averages by a bare PoolingType and by a layer, which differ at a padded edge, and then blends.
#include <iostream>
#include <ndpool/tensorrt.hpp>
#include <vector>

namespace trt = ndpool::tensorrt;

static void show(const char* name, const ndpool::Tensor& result) {
  std::cout << name << ':';
  for (const float value : result.values<float>()) std::cout << ' ' << value;
  std::cout << '\n';
}

int main() {
  const std::vector<float> pixels{2, 4, 8};
  const ndpool::ConstView row(pixels.data(), {1, 1, 1, 3});
  show("type", trt::pool(row, trt::PoolingType::kAVERAGE, {1, 2}, {1, 2}, {0, 1}));

  trt::PoolingLayer layer(trt::PoolingType::kAVERAGE, {1, 2});
  layer.setStrideNd({1, 2});
  layer.setPaddingNd({0, 1});
  show("layer", layer.forward(row));

  layer.setPoolingType(trt::PoolingType::kMAX_AVERAGE_BLEND);
  layer.setBlendFactor(0.5);
  show("blend", layer.forward(row));
}

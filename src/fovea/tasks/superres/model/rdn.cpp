#include "fovea/tasks/superres/model/rdn.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

namespace fovea::superres {

Rdn::Rdn(torch::nn::Module& root, const Architecture& architecture)
    : first_(add_convolution(root, "SFENet1", architecture.channels, architecture.width)),
      second_(add_convolution(root, "SFENet2", architecture.width, architecture.width)) {
  const int width = architecture.width;
  const int growth = architecture.growth;
  for (int number = 0; number < architecture.blocks; ++number) {
    DenseBlock& block = blocks_.emplace_back();
    for (int layer = 0; layer < architecture.layers; ++layer) {
      block.layers.push_back(add_convolution(root,
                                             fmt::format("RDBs.{}.convs.{}.conv.0", number, layer),
                                             width + (layer * growth), growth));
    }
    block.fusion = add_convolution(root, fmt::format("RDBs.{}.LFF", number),
                                   width + (architecture.layers * growth), width, 1);
  }
  fusion_ = add_convolution(root, "GFF.0", architecture.blocks * width, width, 1);
  after_fusion_ = add_convolution(root, "GFF.1", width, width);
  upsampler_ = add_upsampler(root, "UPNet", width, growth, architecture.scales.front());
  last_ = add_convolution(root, fmt::format("UPNet.{}", 2 * upsampler_.size()),
                          upsampler_.empty() ? width : growth, architecture.channels);
}

at::Tensor Rdn::forward(const at::Tensor& low) const {
  const at::Tensor shallow = first_->forward(low);
  at::Tensor x = second_->forward(shallow);
  std::vector<at::Tensor> results;
  for (const DenseBlock& block : blocks_) {
    at::Tensor all = x;
    for (const nn::Conv2d& layer : block.layers) {
      all = at::cat({all, layer->forward(all, {.relu = true})}, 1);
    }
    x = results.emplace_back(block.fusion->forward(all, {.residual = x}));
  }
  x = after_fusion_->forward(fusion_->forward(at::cat(results, 1)), {.residual = shallow});
  for (const ShuffleStage& stage : upsampler_) {
    x = stage(x);
  }
  return last_->forward(x).to(at::kFloat);
}

}  // namespace fovea::superres

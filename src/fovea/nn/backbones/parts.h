// What the families of trunks share.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "fovea/nn/backbones/trunk.h"
#include "fovea/nn/batch_norm.h"
#include "fovea/nn/conv.h"

namespace fovea::nn {

using StageDepths = std::array<int, 4>;

enum class ResNetBlockKind : std::uint8_t { basic, bottleneck, se_bottleneck, se_grouped };

std::shared_ptr<Trunk> make_resnet(ResNetBlockKind kind, const StageDepths& depths,
                                   const TrunkOptions& options);
/// The stem is twice as wide as `growth`.
std::shared_ptr<Trunk> make_densenet(std::int64_t growth, const StageDepths& depths,
                                     const TrunkOptions& options);

/// A convolution without bias that keeps the size at stride 1. It starts Kaiming-normal, by
/// fan-out as in torchvision's ResNet.
Conv2d trunk_conv(std::int64_t in, std::int64_t out, std::int64_t kernel, std::int64_t stride = 1,
                  std::int64_t groups = 1);

void fill_kaiming_normal(const at::Tensor& weight, std::int64_t fan);

/// The first convolution, its norm, ReLU and pooling. The layers are registered with `owner`.
class Stem {
 public:
  Stem(torch::nn::Module& owner, const std::string& conv_name, const std::string& norm_name,
       std::int64_t width, const PoolWindow& window, const TrunkOptions& options);

  at::Tensor forward(const at::Tensor& images);

 private:
  Conv2d conv_;
  BatchNorm norm_;
  PoolWindow window_;
  bool pools_;
};

}  // namespace fovea::nn

// What the families of backbones share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/nn/backbones/backbone.h"
#include "fovea/nn/batch_norm.h"
#include "fovea/nn/conv.h"
#include "fovea/nn/initial_weights.h"

namespace fovea::nn {

/// Each family's rows. backbone.cpp lists the families.
std::vector<BackboneFacts> resnet_rows();
std::vector<BackboneFacts> densenet_rows();
std::vector<BackboneFacts> efficientnet_rows();
std::vector<BackboneFacts> convnext_rows();
std::vector<BackboneFacts> vision_transformer_rows();

/// The blocks of each stage.
using StageDepths = std::vector<int>;

/// The stages of a backbone that starts with a Stem, and halves the map between them.
std::vector<BackboneStage> halving_stages(const std::vector<std::int64_t>& widths,
                                          const BackboneOptions& options = {});

/// A convolution without bias that keeps the size at stride 1. It starts Kaiming-normal, by
/// fan-out as in torchvision's ResNet.
Conv2d backbone_conv(std::int64_t in, std::int64_t out, std::int64_t kernel,
                     std::int64_t stride = 1, std::int64_t groups = 1);

void fill_kaiming_normal(const at::Tensor& weight, std::int64_t fan);

/// With a bias of 0.
template <typename Layer>
Layer with_normal_start(Layer layer, double standard_deviation) {
  fill_normal(layer->weight, standard_deviation);
  layer->bias.detach().zero_();
  return layer;
}

/// The first convolution, its norm, ReLU and pooling. The layers are registered with `owner`.
class Stem {
 public:
  Stem(torch::nn::Module& owner, const std::string& conv_name, const std::string& norm_name,
       std::int64_t width, const PoolWindow& window, const BackboneOptions& options);

  at::Tensor forward(const at::Tensor& images);

 private:
  Conv2d conv_;
  BatchNorm norm_;
  PoolWindow window_;
  bool pools_;
};

}  // namespace fovea::nn

#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace fovea::nn {

struct TrunkOptions {
  std::int64_t input_channels = 3;
  /// A 3x3 first convolution of stride 1 and no pooling, for images of about 32 pixels. The maps
  /// are then four times as wide and high.
  bool small_stem = false;
};

/// An image network without its head. Registered as a child, its tensors get that prefix
/// ("base_network.conv1.weight"); adopt_layers() gives them none.
class Trunk : public torch::nn::Module {
 public:
  /// Images [N, C, H, W] give four maps, at 1/4, 1/8, 1/16 and 1/32 of their size. Each has
  /// passed a ReLU, except the first three of a DenseNet.
  virtual std::vector<at::Tensor> forward_stages(const at::Tensor& images) = 0;
  /// The last of those maps.
  at::Tensor forward(const at::Tensor& images) { return forward_stages(images).back(); }

  /// The channels of each map.
  const std::vector<std::int64_t>& stage_widths() const { return stage_widths_; }
  std::int64_t width() const { return stage_widths_.back(); }

 protected:
  std::vector<std::int64_t> stage_widths_;
};

/// "resnet18", ..., "densenet121", ..., "seresnet101", "seresnext101_32x4d".
std::vector<std::string> trunk_names();

/// With random weights. An unknown name is an InputError, here and below.
std::shared_ptr<Trunk> make_trunk(const std::string& name, const TrunkOptions& options = {});

/// Registers the children of `donor` as `parent`'s own, so that their names have no prefix.
void adopt_layers(torch::nn::Module& parent, const torch::nn::Module& donor);

/// The Hugging Face repository that holds this trunk's ImageNet weights, as model.safetensors.
std::string imagenet_repository(const std::string& name);

/// Weights as timm and torchvision publish them, under the names of a trunk made with `options`:
/// without the head, and with the first convolution adapted to its channels and stem.
std::map<std::string, at::Tensor> imagenet_trunk_weights(
    const std::map<std::string, at::Tensor>& published, const TrunkOptions& options = {});

}  // namespace fovea::nn

#pragma once

#include <torch/nn/module.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace fovea::nn {

class Backbone;

struct BackboneOptions {
  std::int64_t input_channels = 3;
  /// A 3x3 first convolution of stride 1 and no pooling, for images of about 32 pixels. The maps
  /// are then four times as wide and high.
  bool small_stem = false;
};

/// One of the maps that a backbone gives.
struct BackboneStage {
  std::int64_t width = 0;
  /// Pixels of the image per cell of the map.
  std::int64_t stride = 1;
};

/// All that other code needs to know of a backbone. Each family's file holds its rows.
struct BackboneFacts {
  std::string name;
  /// What a published classifier puts before the names of the backbone's tensors: "features.".
  std::string prefix;
  /// The convolution that reads the image, within the backbone: "conv1".
  std::string first_layer;
  /// False where that layer is 3x3 with either stem.
  bool small_stem_shows = true;
  /// The last layer of a published classifier, which is no part of the backbone: "fc".
  std::string head;
  /// What standardised the RGB values, from 0 to 1, that the published weights learnt from.
  std::array<double, 3> mean = {0.485, 0.456, 0.406};
  std::array<double, 3> standard_deviation = {0.229, 0.224, 0.225};
  /// From the finest map to the coarsest, with the usual stem.
  std::vector<BackboneStage> stages;
  /// The Hugging Face repository that holds its published weights, as model.safetensors.
  std::string repository;
  /// Of those weights, as an SPDX identifier.
  std::string licence;
  /// With random weights.
  std::function<std::shared_ptr<Backbone>(const BackboneOptions&)> make;

  /// It then has one map, whose stride is the side of its patches.
  bool is_transformer() const { return stages.size() == 1; }
};

/// An image network without its head. Registered as a child, its tensors get that prefix
/// ("base_network.conv1.weight"); adopt_layers() gives them none.
class Backbone : public torch::nn::Module {
 public:
  /// Images [N, C, H, W] give one map for each of stages(). The last has passed its activation.
  virtual std::vector<at::Tensor> forward_stages(const at::Tensor& images) = 0;
  /// The last of those maps.
  at::Tensor forward(const at::Tensor& images) { return forward_stages(images).back(); }
  /// The feature vectors [N, width()] that a published classifier makes of the last map.
  at::Tensor pooled(const at::Tensor& map);
  /// What it does to them between pooling and its last layer: nothing, or ConvNeXt's norm.
  virtual at::Tensor after_pooling(const at::Tensor& vectors) { return vectors; }

  /// With the strides that its stem gives.
  const std::vector<BackboneStage>& stages() const { return stages_; }
  std::int64_t width() const { return stages_.back().width; }

 protected:
  explicit Backbone(std::vector<BackboneStage> stages) : stages_(std::move(stages)) {}

 private:
  std::vector<BackboneStage> stages_;
};

/// "resnet18", ..., "seresnet101", "seresnext101_32x4d", "densenet121", ...
std::vector<std::string> backbone_names();
/// Those with maps at several scales, as a detector needs them.
std::vector<std::string> pyramid_backbone_names();

/// An unknown name is an InputError, here and below.
const BackboneFacts& backbone_facts(const std::string& name);
/// With random weights.
std::shared_ptr<Backbone> make_backbone(const std::string& name,
                                        const BackboneOptions& options = {});

/// Registers the children of `donor` as `parent`'s own, so that their names have no prefix.
void adopt_layers(torch::nn::Module& parent, const torch::nn::Module& donor);
/// Registers a last layer under a name that may hold dots: "head.fc". A "head" that `parent` has
/// adopted gives way to a copy, so that the donor does not gain the layer.
void register_head(torch::nn::Module& parent, const std::string& name,
                   const std::shared_ptr<torch::nn::Module>& layer);

/// The name of the last layer among a classifier's tensors, of whichever backbone: "fc".
std::optional<std::string> find_head(const std::map<std::string, at::Tensor>& published);
/// The channels and the stem that the first layer among a classifier's tensors shows. Where it
/// could be either stem, `small_stem` decides.
std::optional<BackboneOptions> find_stem(const std::map<std::string, at::Tensor>& published,
                                         bool small_stem = false);

/// Weights as timm and torchvision publish them, under the names of a backbone made with `options`:
/// without the head, and with the first convolution adapted to its channels and stem.
std::map<std::string, at::Tensor> imagenet_backbone_weights(
    const std::map<std::string, at::Tensor>& published, const BackboneOptions& options = {});

}  // namespace fovea::nn

#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "fovea/data/sample.h"
#include "fovea/nn/backbones/backbone.h"
#include "fovea/nn/conv.h"
#include "fovea/nn/layers/group_norm.h"
#include "fovea/nn/linear.h"
#include "fovea/tasks/classify/data/preprocessing.h"

namespace fovea::classify {

struct Architecture {
  std::string backbone = "resnet18";
  nn::BackboneOptions backbone_options;
  std::int64_t classes = 2;
  bool multi_label = false;
  /// "average", or "max": over the map and over each run of `head_run` channels.
  std::string head = "average";
  std::int64_t head_run = 1;
  double dropout = 0;
  /// Where the learned windows start. With any, the input is one channel of Hounsfield units.
  std::vector<Window> learned_windows;
  /// Above 0, a table branch is added to the pooled image features.
  std::int64_t table_inputs = 0;
};

/// A backbone and its head, under the tensor names of torchvision, of HTNet's fusion model, or of
/// the head-CT slice model (with learned windows or the max head).
class Network : public torch::nn::Module {
 public:
  explicit Network(const Architecture& architecture);

  /// Reads the fields `image` [N, C, H, W] and, for fusion, `table` [N, inputs].
  /// Gives `logits` [N, classes] and `features` [N, F].
  Fields forward(const Batch& batch);

  /// The two halves of forward(). `keys` drive the dropout, and are empty in evaluation.
  at::Tensor feature_map(const at::Tensor& images);
  Fields head(const at::Tensor& map, const Fields& inputs, std::span<const Key> keys = {});

  /// What the backbone sees of Hounsfield units [N, 1, H, W], before the instance norm.
  at::Tensor learned_windows(const at::Tensor& hounsfield) const;
  const Architecture& architecture() const { return architecture_; }
  nn::Backbone& backbone() { return *backbone_; }
  /// "features.", "dinov2." or nothing, and the name of the last layer.
  std::string backbone_prefix() const;
  std::string head_name() const;

 private:
  void add_learned_windows(torch::nn::Module& parent);
  void add_table_branch(std::int64_t features);

  Architecture architecture_;
  std::shared_ptr<nn::Backbone> backbone_;
  nn::Conv2d windows_{nullptr};
  nn::Linear table_in_{nullptr};
  nn::GroupNorm table_norm_{nullptr};
  nn::Linear table_out_{nullptr};
  nn::Linear classifier_{nullptr};
};

}  // namespace fovea::classify

// The box boundary-aware vector network (Yi et al., 2021), under its authors' tensor names.
#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fovea/data/sample.h"
#include "fovea/nn/backbones/backbone.h"
#include "fovea/nn/batch_norm.h"

namespace fovea::detect {

struct Architecture {
  std::string backbone = "resnet18";
  /// A BatchNorm inside each head.
  bool head_norm = false;
  /// It learnt only upright boxes, and so predicts no others.
  bool is_upright = false;

  bool operator==(const Architecture&) const = default;
};

/// Brings a deep map to the size and width of a shallower one, and mixes the two.
class MergeBlockImpl : public torch::nn::Module {
 public:
  MergeBlockImpl(std::int64_t deep_width, std::int64_t skip_width);
  at::Tensor forward(const at::Tensor& deep, const at::Tensor& skip);

 private:
  nn::Conv2d up_;
  nn::BatchNorm up_norm_;
  nn::Conv2d mix_;
  nn::BatchNorm mix_norm_;
};
TORCH_MODULE(MergeBlock);

/// A 3x3 convolution, ReLU, and a last convolution.
class HeadImpl : public torch::nn::Module {
 public:
  HeadImpl(std::int64_t width, std::int64_t outputs, std::int64_t last_kernel, bool norm);

  /// [N, width, H, W] to [N, outputs, H, W].
  at::Tensor forward(const at::Tensor& features);
  /// The same for n single cells, as [n, outputs], in a head without BatchNorm. Under each cell
  /// lie the k taps of the last convolution. `windows`: [n, k, 9 * width], the 3x3 features around
  /// each tap; `inside`: [n, k, 1], false for a tap beyond the map.
  at::Tensor forward_windows(const at::Tensor& windows, const at::Tensor& inside) const;

  const at::Tensor& last_bias() const { return last_->bias; }

 private:
  nn::Conv2d first_;
  nn::BatchNorm norm_{nullptr};
  nn::Conv2d last_;
};
TORCH_MODULE(Head);

class Network : public torch::nn::Module {
 public:
  Network(const Architecture& architecture, std::int64_t classes);

  /// Images [N, 3, H, W] give what the heads read: [N, width, H/4, W/4].
  at::Tensor features(const at::Tensor& images);
  /// Logits [N, classes, H/4, W/4].
  at::Tensor heat(const at::Tensor& features) { return heat_->forward(features); }
  /// wh [n, 10], reg [n, 2] and the logits cls_theta [n, 1]. `cells` is int64 [n], and counts
  /// through images, rows and columns.
  Fields boxes_at(const at::Tensor& features, const at::Tensor& cells);

  nn::Backbone& backbone() { return *backbone_; }
  bool is_upright() const { return is_upright_; }

 private:
  Head add_head(const std::string& name, std::int64_t outputs, std::int64_t last_kernel);

  bool head_norm_;
  bool is_upright_;
  std::shared_ptr<nn::Backbone> backbone_;
  std::vector<MergeBlock> blocks_;
  Head heat_{nullptr};
  Head vectors_{nullptr};
  Head offset_{nullptr};
  Head rotated_{nullptr};
};

}  // namespace fovea::detect

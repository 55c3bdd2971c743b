#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "fovea/nn/conv_nd.h"
#include "fovea/tasks/segment/model/stages.h"

namespace fovea::segment {

class ConvStack;

/// nnU-Net's plain U-Net (Isensee et al., 2021), with its tensor names and initial distributions.
class Network : public torch::nn::Module {
 public:
  explicit Network(const NetworkPlan& plan);

  /// images: [N, channels, sides...], each side a multiple of its axis's strides together. Gives
  /// channels-last logits [N, classes, sides...]: those of the full size first and then, in
  /// training with deep supervision, those of the coarser stages with a head.
  std::vector<at::Tensor> forward(const at::Tensor& images) const;
  /// What the full size's head, which is linear, makes its logits from.
  at::Tensor features(const at::Tensor& images) const { return decode(images, nullptr); }
  const nn::ConvNd& head() const { return decoder_.back().head; }

 private:
  at::Tensor decode(const at::Tensor& images, std::vector<at::Tensor>* coarser) const;

  struct Ascent {
    nn::ConvTranspose up;
    std::shared_ptr<ConvStack> stack;
    /// Empty where the stage gives no logits.
    nn::ConvNd head = nullptr;
  };

  std::vector<std::shared_ptr<ConvStack>> encoder_;
  /// From the coarsest stage to the full size.
  std::vector<Ascent> decoder_;
  nn::PerAxis side_multiples_;
};

}  // namespace fovea::segment

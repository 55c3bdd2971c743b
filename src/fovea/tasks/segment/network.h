#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "fovea/nn/conv_nd.h"
#include "fovea/tasks/segment/plan.h"

namespace fovea::segment {

class ConvStack;

/// nnU-Net's plain U-Net (Isensee et al., 2021), with its tensor names and initial distributions.
class Network : public torch::nn::Module {
 public:
  explicit Network(const NetworkPlan& plan);

  /// images: [N, channels, sides...], each side a multiple of its axis's strides together. Gives
  /// channels-last logits [N, classes, sides...]: those of the full size first and then, in
  /// training with deep supervision, those of each coarser stage of the decoder.
  std::vector<at::Tensor> forward(const at::Tensor& images) const;

 private:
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

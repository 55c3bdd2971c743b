#pragma once

#include "fovea/tasks/superres/model/architecture.h"
#include "fovea/tasks/superres/model/layers.h"

namespace fovea::superres {

/// The residual dense network (Zhang et al., arXiv:1802.08797). It takes no mean off.
class Rdn {
 public:
  Rdn(torch::nn::Module& root, const Architecture& architecture);

  at::Tensor forward(const at::Tensor& low) const;

 private:
  struct DenseBlock {
    std::vector<nn::Conv2d> layers;
    nn::Conv2d fusion = nullptr;
  };

  nn::Conv2d first_;
  nn::Conv2d second_;
  std::vector<DenseBlock> blocks_;
  nn::Conv2d fusion_ = nullptr;
  nn::Conv2d after_fusion_ = nullptr;
  std::vector<ShuffleStage> upsampler_;
  nn::Conv2d last_ = nullptr;
};

}  // namespace fovea::superres

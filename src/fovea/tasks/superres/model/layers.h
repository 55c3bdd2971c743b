// What the networks share. Layers go by dotted paths, as in their authors' weight files.
#pragma once

#include <string>
#include <vector>

#include "fovea/nn/conv.h"

namespace fovea::superres {

/// Registers it under a path such as "body.3.body.0", making the levels above it.
nn::Conv2d add_convolution(torch::nn::Module& root, const std::string& path, int in, int out,
                           int kernel = 3);

struct ShuffleStage {
  nn::Conv2d convolution;
  int factor;

  at::Tensor operator()(const at::Tensor& x) const {
    return nn::pixel_shuffle(convolution->forward(x), factor);
  }
};

/// From `in` channels to `width`.
std::vector<ShuffleStage> add_upsampler(torch::nn::Module& root, const std::string& path, int in,
                                        int width, int scale);

}  // namespace fovea::superres

#pragma once

#include <cstdint>
#include <vector>

#include "fovea/nn/conv_nd.h"

namespace fovea::segment {

/// One resolution of the U-Net. Its first convolution carries the stride.
struct Stage {
  std::int64_t width = 0;
  nn::PerAxis kernel;
  nn::PerAxis stride;
};

/// A U-Net for images or volumes, as its stages have two or three axes.
struct NetworkPlan {
  std::int64_t input_channels = 1;
  /// With the background, which is class 0.
  std::int64_t classes = 2;
  /// At least two, from the full size down.
  std::vector<Stage> stages;
  std::int64_t convolutions_per_stage = 2;
  /// A head for each stage of the decoder, and not only for the full size.
  bool deep_supervision = false;
};

/// nnU-Net's stages for a patch of 2 or 3 axes, whose pixels lie `spacing` apart. Throws InputError
/// if no axis can be halved.
std::vector<Stage> plan_stages(nn::PerAxis patch, std::vector<double> spacing,
                               std::int64_t first_width = 32);

}  // namespace fovea::segment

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

void visit(Stage& stage, const auto& field) {
  field("width", stage.width);
  field("kernel", stage.kernel);
  field("stride", stage.stride);
}

/// A U-Net for images or volumes, as its stages have two or three axes.
struct NetworkPlan {
  std::int64_t input_channels = 1;
  /// The classes with the background first, and then any other maps.
  std::int64_t outputs = 2;
  /// At least two, from the full size down.
  std::vector<Stage> stages;
  std::int64_t convolutions_per_stage = 2;
  /// Heads for the decoder's finest three stages, and not only for the full size.
  bool deep_supervision = false;

  std::size_t axes() const { return stages.front().kernel.size(); }
  /// What a patch's sides must be multiples of.
  nn::PerAxis side_multiples() const;
};

void visit(NetworkPlan& plan, const auto& field) {
  field("input_channels", plan.input_channels);
  field("outputs", plan.outputs);
  field("stages", plan.stages);
  field("convolutions_per_stage", plan.convolutions_per_stage);
  field("deep_supervision", plan.deep_supervision);
}

inline constexpr std::int64_t kLargestWidth = 512;

/// nnU-Net's stages for a patch of 2 or 3 axes, whose pixels lie `spacing` apart. Throws InputError
/// if no axis can be halved.
std::vector<Stage> plan_stages(nn::PerAxis patch, std::vector<double> spacing,
                               std::int64_t first_width = 32, std::int64_t widest = kLargestWidth);

}  // namespace fovea::segment

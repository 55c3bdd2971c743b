#include "fovea/nn/initial_weights.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "fovea/nn/backbones/parts.h"
#include "fovea/nn/conv_nd.h"
#include "fovea/nn/linear.h"

namespace fovea::nn {
namespace {

std::vector<at::Tensor> weights_of_new_layers() {
  return {backbone_conv(4, 6, 3)->weight, backbone_conv(4, 6, 1)->weight,
          ConvNd(ConvNdOptions{4, 6, {1, 3, 3}, {1, 1, 1}})->weight, Linear(4, 6)->weight};
}

TEST(InitialWeights, ThoseToBeLoadedAreLaidOutAlikeAndDrawNothing) {
  at::manual_seed(1);
  const std::vector<at::Tensor> drawn = weights_of_new_layers();

  at::manual_seed(1);
  std::vector<at::Tensor> unset;
  {
    const WeightsWillBeLoaded guard;
    unset = weights_of_new_layers();
  }
  const std::vector<at::Tensor> drawn_after = weights_of_new_layers();
  for (std::size_t index = 0; index < drawn.size(); ++index) {
    EXPECT_EQ(unset[index].sizes(), drawn[index].sizes());
    EXPECT_EQ(unset[index].strides(), drawn[index].strides());
    EXPECT_TRUE(drawn_after[index].equal(drawn[index]));
  }
}

}  // namespace
}  // namespace fovea::nn

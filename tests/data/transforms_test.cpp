#include "fovea/data/transform/transforms.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "fovea/base/error.h"
#include "support/helpers.h"

namespace fovea {
namespace {

Image one_pixel_image(const std::vector<int>& values, bool has_alpha) {
  return {.pixels = at::tensor(values).to(at::kByte).view({1, 1, 1, -1}),
          .full_scale = 255,
          .has_alpha = has_alpha};
}

std::vector<float> listed_values(const at::Tensor& values) {
  const at::Tensor dense = values.to(at::kFloat).contiguous();
  return {dense.data_ptr<float>(), dense.data_ptr<float>() + dense.numel()};
}

TEST(Transforms, ChannelsConvertBetweenGreyColourAndAlpha) {
  using Values = std::vector<float>;
  const Image grey = one_pixel_image({7}, false);
  const Image clear = one_pixel_image({200, 100, 50, 9}, true);
  EXPECT_EQ(listed_values(with_channels(grey, 3)), (Values{7, 7, 7}));
  EXPECT_EQ(listed_values(with_channels(grey, 4)), (Values{7, 7, 7, 255}));
  EXPECT_EQ(listed_values(with_channels(clear, 1)), (Values{124}));
  EXPECT_EQ(listed_values(with_channels(clear, 2)), (Values{124, 9}));
  EXPECT_EQ(listed_values(with_channels(clear, 3)), (Values{200, 100, 50}));
  EXPECT_EQ(listed_values(with_channels(one_pixel_image({1, 2, 3, 4, 5, 6}, true), 5)),
            (Values{1, 2, 3, 4, 5}));
  EXPECT_TRUE(refuses([] { with_channels(one_pixel_image({1, 2, 3, 4}, false), 3); },
                      "has 4 channels; expected 3"));
}

TEST(Transforms, ACropOutsideTheImageIsAnError) {
  EXPECT_THROW(resize_antialiased(at::zeros({4, 4, 1}), {1, 0, 4, 4}, 2, 2), Error);
}

}  // namespace
}  // namespace fovea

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

TEST(Transforms, WindowIsDicomsLinearOneAndMonochromeOneIsInvertedAfterIt) {
  const at::Tensor units = at::tensor({-500.0F, 0.0F, 40.0F, 79.0F}).view({1, 4, 1});
  const at::Tensor windowed = at::tensor({0.0F, 0.0F, 0.506329F, 1.0F}).view({1, 4, 1});
  EXPECT_TRUE(at::allclose(apply_window(units, 40, 80), windowed));
  EXPECT_EQ(listed_values(apply_window(units, 40.5, 1)), (std::vector<float>{0, 0, 0, 1}));

  Image image{.pixels = units.unsqueeze(0)};
  EXPECT_TRUE(at::allclose(display_values(image, 1), (units + 500) / 579));
  image.dicom = DicomInfo{.window_center = 40, .window_width = 80, .inverted = true};
  EXPECT_TRUE(at::allclose(display_values(image, 1), 1 - windowed));
}

TEST(Transforms, NetworkInputHasChannelsLastAndAConstantForEach) {
  const at::Tensor input =
      to_network_input(at::full({4, 5, 3}, 51, at::kByte), 255, {0, 0.1, 0.2}, {1, 0.5, 2});
  EXPECT_TRUE(input.unsqueeze(0).is_contiguous(at::MemoryFormat::ChannelsLast));
  EXPECT_TRUE(at::allclose(input, at::tensor({0.2F, 0.2F, 0.0F}).view({3, 1, 1}), 0, 1e-6));
}

TEST(Transforms, ACropOutsideTheImageIsAnError) {
  EXPECT_THROW(resize_antialiased(at::zeros({4, 4, 1}), {1, 0, 4, 4}, 2, 2), Error);
}

}  // namespace
}  // namespace fovea

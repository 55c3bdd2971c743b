#include "fovea/data/transform/intensity.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <gtest/gtest.h>

#include "fovea/base/error.h"
#include "fovea/data/study/fitted_range.h"

namespace fovea {
namespace {

at::Tensor seeded_intensities(const std::vector<std::int64_t>& shape, std::uint64_t seed) {
  return at::rand(shape, at::detail::createCPUGenerator(seed), at::kFloat);
}

at::Tensor row_of_pixels(const std::vector<float>& values) {
  return at::tensor(values).view({1, -1, 1});
}

TEST(Intensity, WindowIsDicomsLinearOneAndMonochromeOneIsInvertedAfterIt) {
  const at::Tensor units = row_of_pixels({-500, 0, 40, 79});
  const at::Tensor windowed = row_of_pixels({0, 0, 0.506329F, 1});
  const at::Tensor both = at::cat({windowed, row_of_pixels({0, 0, 0, 1})}, 2);
  const DicomInfo inverted{.window_center = 40, .window_width = 80, .inverted = true};
  EXPECT_TRUE(at::allclose(apply_windows(units, {{40, 80}, {40.5, 1}}, {}), both));
  EXPECT_TRUE(at::allclose(apply_windows(units.unsqueeze(0), {{40, 80}, {40.5, 1}}, inverted),
                           1 - both.unsqueeze(0)));

  Image image{.pixels = units.unsqueeze(0)};
  EXPECT_TRUE(at::allclose(display_values(image, 1), (units + 500) / 579));
  image.dicom = inverted;
  EXPECT_TRUE(at::allclose(display_values(image, 1), 1 - windowed));
}

TEST(Intensity, AGivenRangeHoldsOnlyInItsScope) {
  const Image bytes{.pixels = at::zeros({1, 1, 1, 1}, at::kByte), .full_scale = 255};
  const Image deep{.pixels = bytes.pixels.to(at::kUInt16), .full_scale = 4095};
  const Image real{.pixels = bytes.pixels.to(at::kFloat), .dicom = DicomInfo{.inverted = true}};
  EXPECT_EQ(stated_range(bytes, {900}, RangeScope::deep), (ValueRange{0, 255}));
  EXPECT_EQ(stated_range(deep, {900}, RangeScope::deep), (ValueRange{0, 900}));
  EXPECT_EQ(stated_range(deep, {900}, RangeScope::unscaled), (ValueRange{0, 4095}));
  EXPECT_EQ(stated_range(real, {-3, 9}, RangeScope::unscaled), (ValueRange{-3, 9, true}));
  EXPECT_FALSE(stated_range(real, {}, RangeScope::deep));
}

TEST(Intensity, BytesStayBytesUntilTheyAreNormalised) {
  const at::Tensor pixels = row_of_pixels({0, 51, 255}).to(at::kByte);
  Image image{.pixels = pixels.unsqueeze(0), .full_scale = 255};
  const ScaledPixels scaled = scale_pixels(image, pixels, {1, 2}, true);
  EXPECT_TRUE(scaled.pixels.is_same(pixels));
  EXPECT_EQ(scaled.white, 255);
  EXPECT_TRUE(to_eight_bit_scale(pixels, {0, 255}).is_same(pixels));

  image.dicom = DicomInfo{.inverted = true};
  const at::Tensor turned = row_of_pixels({255, 204, 0});
  EXPECT_TRUE(scale_pixels(image, pixels, {}, false).pixels.equal(turned));
  EXPECT_TRUE(at::allclose(scale_pixels(image, pixels, {}, true).pixels, turned / 255));
  EXPECT_TRUE(to_eight_bit_scale(pixels, {0, 255, true}).equal(turned));
}

TEST(Intensity, FloatsGoByTheFittedRange) {
  const at::Tensor pixels = row_of_pixels({-20, 0, 50});
  const Image image{.pixels = pixels.unsqueeze(0), .dicom = DicomInfo{.inverted = true}};
  EXPECT_TRUE(at::allclose(scale_pixels(image, pixels, {-10, 30}, false).pixels,
                           row_of_pixels({1.25, 0.75, -0.5})));
  EXPECT_TRUE(at::allclose(to_eight_bit_scale(pixels, {-10, 30}), row_of_pixels({0, 63.75, 255})));
  const ValueRange range{-10, 30, true};
  EXPECT_TRUE(with_white_high(with_white_high(pixels, range), range).equal(pixels));
}

TEST(Intensity, EachRuleFitsItsRange) {
  const std::vector<ImageFacts> images = {
      {.readable = true, .type = at::kByte, .full_scale = 255, .minimum = 0, .maximum = 255},
      {.readable = true, .type = at::kUInt16, .full_scale = 65535, .minimum = 9, .maximum = 4096},
      {.readable = true, .type = at::kFloat, .minimum = 2, .maximum = 3}};
  using Range = std::vector<double>;
  const std::span integers = std::span(images).first(2);
  EXPECT_EQ(fit_range(images, RangeScope::unscaled, RangeRule::extremes), (Range{2, 3}));
  EXPECT_EQ(fit_range(images, RangeScope::deep, RangeRule::from_zero), (Range{0, 4096}));
  EXPECT_EQ(power_of_two_range(at::kFloat, 3), 4);
  EXPECT_EQ(power_of_two_range(at::kUInt16, 4096), 8191);
  EXPECT_EQ(fit_range(integers, RangeScope::unscaled, RangeRule::from_zero), Range());
}

TEST(Intensity, AFitPoolsImagesOfAnySizeAndIsUndone) {
  for (const int axes : {2, 3}) {
    for (const bool log1p : {false, true}) {
      std::vector<at::Tensor> images;
      std::vector<at::Tensor> rows;
      std::vector<Moments> moments;
      for (int index = 0; index < 4; ++index) {
        std::vector<std::int64_t> shape(1 + axes, 2 + index);
        shape[0] = 3;
        images.push_back(seeded_intensities(shape, index) * 100 + 40 * index);
        images.back()[2] = 0.1;
        rows.push_back(images.back().flatten(1).to(at::kDouble));
        moments.push_back(channel_moments(images.back(), log1p));
      }
      const Normalization fitted = fit_normalization(moments, log1p);
      const at::Tensor all = log1p ? at::log(1 + at::cat(rows, 1)) : at::cat(rows, 1);
      const auto mean = all[1].mean().item<double>();
      const auto spread = all[1].std(/*unbiased=*/false).item<double>();
      EXPECT_NEAR(fitted.mean[1], mean, 1e-10);
      EXPECT_NEAR(fitted.standard_deviation[1], spread, 1e-10);
      EXPECT_EQ(fitted.standard_deviation[2], 1);

      const at::Tensor batch = at::stack({images[1], 2 * images[1]});
      const at::Tensor normal = normalize(batch, fitted, axes);
      const at::Tensor channel = batch.select(1, 1);
      EXPECT_TRUE(at::allclose(normal.select(1, 1),
                               ((log1p ? channel.log1p() : channel) - mean) / spread, 0, 1e-5));
      EXPECT_TRUE(at::allclose(denormalize(normal, fitted, axes), batch));
    }
  }
}

TEST(Intensity, NetworkInputHasChannelsLastAndAConstantForEach) {
  const Normalization stored{.mean = {0, 0.1, 0.2}, .standard_deviation = {1, 0.5, 2}};
  for (const std::vector<std::int64_t>& shape :
       {std::vector<std::int64_t>{4, 5, 3}, std::vector<std::int64_t>{2, 4, 5, 3}}) {
    const at::Tensor pixels = (seeded_intensities(shape, 1) * 255).to(at::kByte);
    const at::Tensor unit = pixels / 255;
    const auto input = [&](const Normalization& normalization) {
      return to_network_input(pixels, 255, normalization).movedim(0, -1);
    };
    EXPECT_TRUE(input(stored).is_contiguous());
    EXPECT_TRUE(at::allclose(
        input(stored), (unit - at::tensor({0.0F, 0.1F, 0.2F})) / at::tensor({1.0F, 0.5F, 2.0F}), 0,
        1e-6));
    EXPECT_TRUE(at::allclose(input({.statistics = Statistics::per_image}),
                             (unit - unit.mean()) / unit.std(false), 0, 1e-4));
    const at::Tensor last = unit.select(-1, 2);
    EXPECT_TRUE(at::allclose(input({.statistics = Statistics::per_image_and_channel}).select(-1, 2),
                             (last - last.mean()) / last.std(false), 0, 1e-4));
  }
}

TEST(Intensity, StatisticsOfOneImageAreKeptForTheWayBack) {
  const at::Tensor volume = seeded_intensities({2, 3, 4, 5}, 2) * 30;
  const Normalization per_image{.statistics = Statistics::per_image};
  const Normalization own = for_image(per_image, volume);
  const at::Tensor normal = normalize(volume, own, 3);
  EXPECT_TRUE(at::allclose(normal, (volume - volume.mean()) / volume.std(false), 0, 1e-5));
  EXPECT_TRUE(at::allclose(denormalize(normal, own, 3), volume, 0, 1e-4));
  EXPECT_THROW(denormalize(normal, per_image, 3), Error);
}

}  // namespace
}  // namespace fovea

#include <ATen/ATen.h>

#include <cmath>

#include "fovea/base/random.h"
#include "fovea/tasks/superres/bilateral.h"
#include "fovea/tasks/superres/data/bicubic.h"
#include "fovea/tasks/superres/data/patches.h"
#include "fovea/tasks/superres/data/ranges.h"
#include "fovea/tasks/superres/losses.h"
#include "fovea/tasks/superres/predictions/gallery.h"
#include "fovea/tasks/superres/scores/quality.h"
#include "support/helpers.h"

namespace fovea::superres {
namespace {

constexpr Levels kFloatLevels{.type = at::kFloat, .peak = 1, .ceiling = 0};

TEST(SuperresQuality, OneLevelEverywhereGivesTheCheckValues) {
  const at::Tensor truth = at::full({3, 150, 40}, 100.0);
  EXPECT_NEAR(psnr(truth + 1, truth, 255, 2, Convention::benchmark), 49.4527, 5e-5);
  EXPECT_NEAR(psnr(truth + 1, truth, 255, 2, Convention::rgb), 48.1308, 5e-5);
  const at::Tensor grey = truth.narrow(0, 0, 1);
  EXPECT_NEAR(psnr(grey + 1, grey, 255, 2, Convention::benchmark), 48.1308, 5e-5);
  EXPECT_NEAR(psnr(grey + 1, grey, 65535, 2, Convention::rgb), 20 * std::log10(65535), 1e-9);
}

TEST(SuperresQuality, TheBorderIsTheScaleOrSixMore) {
  const at::Tensor truth = at::zeros({3, 40, 40});
  const auto notices = [&](std::int64_t row, std::int64_t column, Convention convention) {
    at::Tensor result = truth.clone();
    result[1][row][column] = 9;
    return std::isfinite(psnr(result, truth, 255, 3, convention));
  };
  EXPECT_FALSE(notices(2, 20, Convention::benchmark));
  EXPECT_TRUE(notices(3, 36, Convention::benchmark));
  EXPECT_FALSE(notices(20, 37, Convention::benchmark));
  EXPECT_FALSE(notices(20, 8, Convention::rgb));
  EXPECT_TRUE(notices(30, 9, Convention::rgb));
  EXPECT_FALSE(notices(31, 20, Convention::rgb));
}

TEST(SuperresQuality, IdenticalImagesAreInfiniteAndTinyOnesRefused) {
  const at::Tensor image = at::rand({3, 17, 30}) * 255;
  EXPECT_EQ(psnr(image, image, 255, 2, Convention::rgb), INFINITY);
  EXPECT_NEAR(ssim(image, image, 255, 3), 1, 1e-12);
  EXPECT_TRUE(refuses([&] { psnr(image, image, 255, 3, Convention::rgb); }, "too small to score"));
  EXPECT_TRUE(std::isnan(ssim(image, image, 255, 4)));
}

TEST(SuperresPixels, QuantisingRoundsTiesToEvenAtTheFilesOwnDepth) {
  const at::Tensor values = at::tensor({-3.0F, 0.5F, 1.5F, 2.5F, 7.9F, 1000.6F, 7e4F});
  EXPECT_TRUE(quantize(values, {}).equal(at::tensor({0, 0, 2, 2, 8, 255, 255}).to(at::kFloat)));
  const Levels deep{.type = at::kUInt16, .peak = 511, .ceiling = 65535};
  EXPECT_TRUE(planes_of(pixels_of(values.view({1, 1, -1}), deep))
                  .flatten()
                  .equal(at::tensor({0, 0, 2, 2, 8, 1001, 65535}).to(at::kFloat)));
  EXPECT_TRUE(quantize(values, kFloatLevels).equal(values));
}

TEST(SuperresPixels, RgbBecomesLumaAndGreyIsRepeated) {
  const at::Tensor rgb = at::tensor({255.0F, 0.0F, 255.0F, 0.0F, 255.0F, 255.0F}).view({3, 1, 2});
  EXPECT_TRUE(match_channels(rgb, 1, 255).flatten().allclose(at::tensor({235.0F, 40.966F})));
  EXPECT_TRUE(match_channels(rgb[0].unsqueeze(0), 3, 255)[2].equal(rgb[0]));
}

TEST(SuperresPixels, InvertedImagesTurnWithinTheirFullScale) {
  const at::Tensor stored = at::tensor({0, 95, 4095}).to(at::kUInt16);
  const Levels levels{.type = at::kUInt16, .peak = 511, .ceiling = 4095, .inverted = true};
  EXPECT_TRUE(as_shown(stored, levels).to(at::kLong).equal(at::tensor({4095L, 4000L, 0L})));
  EXPECT_TRUE(as_shown(as_shown(stored, levels), levels).equal(stored));
  EXPECT_TRUE(as_shown(stored, {}).equal(stored));
}

TEST(SuperresPixels, StretchingSpansAllChannelsAndRoundsHalfUp) {
  EXPECT_TRUE(stretched(at::tensor({-10.0F, -9.0F, 245.0F, 500.0F}).view({2, 1, 2}))
                  .flatten()
                  .equal(at::tensor({0.0F, 1.0F, 128.0F, 255.0F})));
  EXPECT_EQ(stretched(at::full({3, 2, 2}, 7.0)).abs().sum().item<double>(), 0);
}

TEST(SuperresBicubic, EqualsLibTorchsAntialiasedBicubicAwayFromTheEdge) {
  Random random(Key(1));
  for (int trial = 0; trial < 12; ++trial) {
    const auto scale = static_cast<int>(random.integer(1, 6));
    const std::int64_t height = random.integer(6, 12);
    const std::int64_t width = random.integer(6, 12);
    const at::Tensor high = at::rand({random.integer(1, 5), scale * height, scale * width});
    const auto agree = [](const at::Tensor& ours, const at::Tensor& source, std::int64_t edge) {
      const at::Tensor theirs =
          at::_upsample_bicubic2d_aa(source.unsqueeze(0), {ours.size(1), ours.size(2)}, false)[0];
      return (ours - theirs).slice(1, edge, -edge).slice(2, edge, -edge).abs().max().item<double>();
    };
    const at::Tensor low = shrink_bicubic(high, scale, kFloatLevels, Edge::mirror);
    EXPECT_LT(agree(low, high, 2), 1e-5);
    EXPECT_LT(agree(enlarge_bicubic(low, scale, kFloatLevels, Edge::clamp), low, 2L * scale), 1e-5);
  }
}

TEST(SuperresBicubic, EdgesMirrorOrClamp) {
  const at::Tensor row = at::tensor({0.0F, 128.0F, 0.0F, 0.0F}).view({1, 1, 4});
  // Output 0 sits at -0.25, where pixel 1 weighs k(1.25), and k(1.75) more as the mirror of -2.
  EXPECT_FLOAT_EQ(enlarge_bicubic(row, 2, kFloatLevels, Edge::clamp)[0][0][0].item<float>(), -9);
  EXPECT_FLOAT_EQ(enlarge_bicubic(row, 2, kFloatLevels, Edge::mirror)[0][0][0].item<float>(), -12);
  EXPECT_EQ(enlarge_bicubic(row, 2, {}, Edge::mirror)[0][0][0].item<float>(), 0);
}

TEST(SuperresBicubic, CutsToAMultipleAndKeepsConstantsOfAnySize) {
  for (const std::int64_t side : {3, 4, 5, 11}) {
    const at::Tensor low = shrink_bicubic(at::full({2, side, 7}, 201.0), 3, {}, Edge::mirror);
    EXPECT_TRUE(low.equal(at::full({2, side / 3, 2}, 201.0)));
  }
}

TEST(SuperresBilateral, TreatsImagesAloneAndPassesNoGradient) {
  at::Tensor images = at::rand({3, 1, 9, 8}) * 255;
  images[1] = 40;
  images[2] -= 100;
  const at::Tensor filtered = bilateral_filter(images.clone().requires_grad_(), 255);
  EXPECT_FALSE(filtered.requires_grad());
  EXPECT_TRUE(filtered[1].equal(images[1]));
  EXPECT_TRUE(filtered[0].allclose(bilateral_filter(images.narrow(0, 0, 1), 255)[0], 1e-4, 1e-2));
  const at::Tensor lowest = images[2].min();
  EXPECT_TRUE(filtered[2].allclose(
      bilateral_filter(images.narrow(0, 2, 1) - lowest, 255)[0] + lowest, 1e-4, 5e-2));
}

TEST(SuperresOptions, LossesAreParsedAndChecked) {
  const std::vector<WeightedLoss> terms = parse_losses(" 1e+2 * l1+MSE + 0.5*GradL2");
  ASSERT_EQ(terms.size(), 3);
  EXPECT_EQ(terms[0].weight, 100);
  EXPECT_EQ(terms[1].kind, LossKind::mse);
  EXPECT_EQ(terms[1].weight, 1);
  EXPECT_EQ(terms[2].weight, 0.5);
  EXPECT_TRUE(refuses([] { parse_losses("1*Charbonier"); }, "did you mean 'Charbonnier'"));
  EXPECT_TRUE(refuses([] { parse_losses("1*VGG54"); }, "not one of L1, MSE"));
  EXPECT_TRUE(refuses([] { parse_losses("L1+2*L1"); }, "listed twice"));
  for (const char* text : {"", "L1+", "-1*L1", "nan*L1", "L1*2", "1*2*L1"}) {
    EXPECT_TRUE(refuses([&] { parse_losses(text); }, "--loss")) << text;
  }
}

TEST(SuperresOptions, NoiseAndRangeAreParsedAndChecked) {
  EXPECT_EQ(parse_noise("G5"), 5);
  EXPECT_EQ(parse_noise("none"), 0);
  EXPECT_TRUE(refuses([] { parse_noise("S5"); }, "--noise"));
  EXPECT_EQ(parse_range("4095"), 4095);
  EXPECT_EQ(parse_range("auto"), std::nullopt);
  EXPECT_TRUE(refuses([] { parse_range("0"); }, "--range"));
}

Cases cases_with(const std::vector<ImageFacts>& files) {
  Cases cases(files.size());
  std::ranges::transform(files, cases.begin(), [](const ImageFacts& facts) {
    return Case{.images = {{kMainImage, {.facts = facts}}}};
  });
  return cases;
}

TEST(SuperresRanges, EachPixelTypeHasItsOwn) {
  const ImageFacts shallow{.readable = true, .type = at::kByte, .maximum = 90};
  const ImageFacts deep{.readable = true, .type = at::kUInt16, .maximum = 4095};
  const ImageFacts deeper{.readable = true, .type = at::kUInt16, .maximum = 4096};
  const ImageFacts real{.readable = true, .type = at::kFloat, .minimum = -3, .maximum = 0.9};
  EXPECT_EQ(Ranges(cases_with({shallow, deep}), {}, {}).levels_of(deep).peak, 4095);
  EXPECT_EQ(Ranges(cases_with({deep, deeper}), {}, {}).levels_of(deep).peak, 8191);
  EXPECT_EQ(Ranges(cases_with({real}), {}, {}).levels_of(real).peak, 4);

  const Ranges given(cases_with({shallow, deep}), 1000, {});
  EXPECT_EQ(given.levels_of(shallow).peak, 255);
  EXPECT_EQ(given.levels_of(deep).peak, 1000);
  EXPECT_NE(given.findings().at(0).message.find("up to 4095"), std::string::npos);

  const DataRange learned{.type = at::kUInt16, .peak = 65535};
  EXPECT_EQ(Ranges(cases_with({deep}), {}, learned).levels_of(deep).peak, 65535);
  EXPECT_EQ(Ranges(cases_with({shallow}), {}, learned).levels_of(shallow).peak, 255);
}

}  // namespace
}  // namespace fovea::superres

#include "fovea/data/study/twins.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "fovea/data/study/image_audit.h"
#include "fovea/data/transform/transforms.h"

namespace fovea {
namespace {

at::Tensor normal_pixels(std::int64_t side, Key key) {
  const at::Tensor pixels = at::empty({side, side, 1});
  Random(key).fill_normal({pixels.data_ptr<float>(), static_cast<std::size_t>(pixels.numel())});
  return pixels;
}

at::Tensor smooth_pixels(std::int64_t seed) {
  return resize_bilinear(normal_pixels(6, Key(seed)), kTwinSide, kTwinSide);
}

Signature signature_of(const at::Tensor& pixels, TwinSearch search = TwinSearch::near) {
  return image_signature({.pixels = pixels.unsqueeze(0)}, search);
}

TEST(Twins, FindsWhatComparingAllPairsFinds) {
  constexpr std::int64_t count = 1500;
  std::vector<Signature> signatures;
  std::vector<at::Tensor> thumbnails;
  for (std::int64_t index = 0; index < count; ++index) {
    // All share a layout, as scans do, and the three of a family lie around the threshold.
    const at::Tensor pixels =
        1.5 * smooth_pixels(-1) + smooth_pixels(index % 500) + 0.27 * smooth_pixels(count + index);
    signatures.push_back(signature_of(pixels));
    thumbnails.push_back(at::tensor(at::ArrayRef(signatures.back().thumbnail)));
  }
  const at::Tensor correlations = at::corrcoef(at::stack(thumbnails).to(at::kDouble));
  const at::Tensor expected = (correlations.triu(1) > kTwinCorrelation).nonzero();
  ASSERT_GT(expected.size(0), 300);
  ASSERT_LT(expected.size(0), 1200);

  std::vector<std::int64_t> found;
  for (const TwinPair& pair : find_twins(signatures)) {
    found.insert(found.end(), {pair.first, pair.second});
    EXPECT_NEAR(pair.correlation, correlations[pair.first][pair.second].item<double>(), 1e-9);
  }
  EXPECT_TRUE(at::equal(at::tensor(found), expected.flatten()));
}

TEST(Twins, SurviveAChangeOfSizeBrightnessAndChannels) {
  const at::Tensor pixels = resize_bilinear(smooth_pixels(1), 200, 150);
  const std::vector<at::Tensor> images{
      pixels, (resize_antialiased(pixels, 90, 90) * 20 + 128).to(at::kByte).repeat({1, 1, 3}),
      mirror_left_right(pixels), pixels.clone()};
  const auto twins_by = [&](TwinSearch search) {
    std::vector<Signature> signatures(images.size());
    std::ranges::transform(images, signatures.begin(),
                           [&](const at::Tensor& image) { return signature_of(image, search); });
    return twin_groups(find_twins(signatures));
  };
  using Groups = std::vector<std::vector<std::int64_t>>;
  EXPECT_EQ(twins_by(TwinSearch::near), (Groups{{0, 1, 3}}));
  EXPECT_EQ(twins_by(TwinSearch::exact), (Groups{{0, 3}}));
}

TEST(Twins, CrowdsAreConnectedByFewPairs) {
  constexpr std::int64_t crowd = 1500;
  const at::Tensor picture = smooth_pixels(1);
  std::vector<Signature> signatures(crowd, signature_of(at::full({70, 50, 1}, 0.3)));
  signatures.insert(signatures.end(), crowd, signature_of(smooth_pixels(2)));
  for (std::int64_t index = 0; index < crowd; ++index) {
    signatures.push_back(signature_of(picture + 0.03 * smooth_pixels(10 + index)));
  }
  signatures.push_back(signature_of(at::full({70, 50, 1}, 0.7)));
  signatures.resize(signatures.size() + 2);

  const std::vector<TwinPair> pairs = find_twins(signatures);
  EXPECT_LT(std::ssize(pairs), 12 * crowd);
  const std::vector<std::vector<std::int64_t>> groups = twin_groups(pairs);
  ASSERT_EQ(groups.size(), 3);
  for (const std::vector<std::int64_t>& group : groups) {
    EXPECT_EQ(group.size(), crowd);
  }
}

}  // namespace
}  // namespace fovea

#include "fovea/data/study/audit/duplicates.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "fovea/data/study/audit/image_facts.h"
#include "fovea/data/transform/transforms.h"

namespace fovea {
namespace {

at::Tensor normal_pixels(std::int64_t side, Key key) {
  const at::Tensor pixels = at::empty({side, side, 1});
  Random(key).fill_normal({pixels.data_ptr<float>(), static_cast<std::size_t>(pixels.numel())});
  return pixels;
}

at::Tensor smooth_pixels(std::int64_t seed) {
  return resize_bilinear(normal_pixels(6, Key(seed)), kThumbnailSide, kThumbnailSide);
}

Signature signature_of(const at::Tensor& pixels, bool looks_for_near = true) {
  const Image image{.pixels = pixels.contiguous().unsqueeze(0)};
  const std::uint64_t digest = image_facts(image).digest;
  return looks_for_near ? Signature{digest, 0, make_thumbnail(image)}
                        : Signature{digest, turned_digest(image)};
}

at::Tensor turned_pixels(const at::Tensor& pixels, std::int64_t symmetry) {
  return (symmetry < 4 ? pixels : pixels.flip(1)).rot90(symmetry % 4, {0, 1});
}

TEST(Duplicates, FindsWhatComparingAllPairsFinds) {
  constexpr std::int64_t count = 1500;
  std::vector<Signature> signatures;
  std::vector<at::Tensor> thumbnails;
  for (std::int64_t index = 0; index < count; ++index) {
    // All share a layout, as scans do, and the three of a family lie around the threshold.
    const at::Tensor pixels =
        1.5 * smooth_pixels(-1) + smooth_pixels(index % 500) + 0.27 * smooth_pixels(count + index);
    signatures.push_back(signature_of(turned_pixels(pixels, index / 500 * (index % 7))));
    thumbnails.push_back(at::tensor(at::ArrayRef(signature_of(pixels).thumbnail)));
  }
  const at::Tensor correlations = at::corrcoef(at::stack(thumbnails).to(at::kDouble));
  const at::Tensor expected = (correlations.triu(1) > kDuplicateCorrelation).nonzero();
  ASSERT_GT(expected.size(0), 300);
  ASSERT_LT(expected.size(0), 1200);

  std::vector<std::int64_t> found;
  for (const DuplicatePair& pair : find_duplicates(signatures)) {
    found.insert(found.end(), {pair.first, pair.second});
  }
  EXPECT_TRUE(at::equal(at::tensor(found), expected.flatten()));
}

TEST(Duplicates, SurviveAChangeOfSizeBrightnessAndChannels) {
  const at::Tensor pixels = resize_bilinear(smooth_pixels(1), 200, 150);
  const std::vector<at::Tensor> images{
      pixels, (resize_antialiased(pixels, 90, 90) * 20 + 128).to(at::kByte).repeat({1, 1, 3}),
      turned_pixels(pixels, 5), pixels.clone(), resize_bilinear(smooth_pixels(2), 200, 150)};
  const auto sets_by = [&](bool looks_for_near) {
    std::vector<Signature> signatures(images.size());
    std::ranges::transform(images, signatures.begin(), [&](const at::Tensor& image) {
      return signature_of(image, looks_for_near);
    });
    return connected_duplicates(find_duplicates(signatures));
  };
  using Groups = std::vector<std::vector<std::int64_t>>;
  EXPECT_EQ(sets_by(true), (Groups{{0, 1, 2, 3}}));
  EXPECT_EQ(sets_by(false), (Groups{{0, 2, 3}}));
}

TEST(Duplicates, TheTurnedDigestKnowsTurnsAndNothingElse) {
  for (std::int64_t seed = 0; seed < 20; ++seed) {
    const at::Tensor pixels = normal_pixels(9, Key(seed)).narrow(0, 0, 3 + (seed % 7));
    const std::uint64_t digest = signature_of(pixels, false).turned_content;
    for (std::int64_t symmetry = 0; symmetry < 8; ++symmetry) {
      EXPECT_EQ(signature_of(turned_pixels(pixels, symmetry), false).turned_content, digest);
    }
    EXPECT_NE(signature_of(pixels.roll(1, 1), false).turned_content, digest);
  }
}

TEST(Duplicates, CrowdsAreConnectedByFewPairs) {
  constexpr std::int64_t crowd = 1500;
  const at::Tensor picture = smooth_pixels(1);
  std::vector<Signature> signatures(crowd, signature_of(at::full({70, 50, 1}, 0.3)));
  signatures.insert(signatures.end(), crowd, signature_of(smooth_pixels(2)));
  for (std::int64_t index = 0; index < crowd; ++index) {
    signatures.push_back(signature_of(picture + 0.03 * smooth_pixels(10 + index)));
  }
  signatures.push_back(signature_of(at::full({70, 50, 1}, 0.7)));
  signatures.resize(signatures.size() + 2);

  const std::vector<DuplicatePair> pairs = find_duplicates(signatures);
  EXPECT_LT(std::ssize(pairs), 12 * crowd);
  const std::vector<std::vector<std::int64_t>> groups = connected_duplicates(pairs);
  ASSERT_EQ(groups.size(), 3);
  for (const std::vector<std::int64_t>& group : groups) {
    EXPECT_EQ(group.size(), crowd);
  }
}

}  // namespace
}  // namespace fovea

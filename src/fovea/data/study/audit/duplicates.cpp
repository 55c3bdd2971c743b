#include "fovea/data/study/twins.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "fovea/base/files/checksum.h"
#include "fovea/base/random.h"
#include "fovea/data/study/split/disjoint_sets.h"
#include "fovea/data/transform/pixel_values.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/weights/tensor_bytes.h"

namespace fovea {
namespace {

constexpr std::int64_t kThumbnailValues = kTwinSide * kTwinSide;

/// The thumbnail's coarsest cosine waves, this many each way.
constexpr std::int64_t kOutlineSide = 8;
using Outline = std::array<float, kOutlineSide * kOutlineSide>;

/// One random cut parts two twins at most about one time in ten, so among a million images each
/// tree keeps them together one time in five, and all trees miss them less than once in a thousand.
constexpr int kTwinTrees = 32;
constexpr std::size_t kTwinLeafSize = 32;
/// An image with this many twins is in a crowd.
constexpr int kTwinCrowd = 16;

std::vector<float> small_grey(const Image& image) {
  const at::Tensor small = resize_antialiased(image.pixels[0], kTwinSide, kTwinSide);
  const std::int64_t channels = image.channels();
  const std::int64_t colours = colour_channels(image);
  const float sign = image.dicom && image.dicom->inverted ? -1 : 1;
  std::vector<float> grey(kThumbnailValues);
  with_pixel_values(small, [&](const auto* pixel) {
    for (float& value : grey) {
      value =
          sign * (colours == 3 ? grey_of(pixel) : std::accumulate(pixel, pixel + colours, 0.0F));
      pixel += channels;
    }
  });
  return grey;
}

std::vector<std::uint8_t> make_thumbnail(const Image& image) {
  const std::vector<float> grey = small_grey(image);
  const auto [lowest, highest] = std::ranges::minmax(grey);
  const float range = highest - lowest;
  // Below this, the pattern is only the rounding of the resize.
  if (!std::isnormal(range) || range <= 1e-5F * std::max(std::abs(lowest), std::abs(highest))) {
    return {};
  }
  std::vector<std::uint8_t> thumbnail(kThumbnailValues);
  for (std::size_t index = 0; index < thumbnail.size(); ++index) {
    thumbnail[index] = to_pixel_value<std::uint8_t>((grey[index] - lowest) / range * 255);
  }
  return thumbnail;
}

std::int32_t thumbnail_product(const std::uint8_t* first, const std::uint8_t* second) {
  return std::inner_product(first, first + kThumbnailValues, second, std::int32_t{0});
}

/// The orthonormal DCT-II basis, as [place][wave].
using CosineWaves = std::array<std::array<float, kOutlineSide>, kTwinSide>;

CosineWaves make_cosine_waves() {
  CosineWaves waves{};
  for (int place = 0; place < kTwinSide; ++place) {
    for (int wave = 0; wave < kOutlineSide; ++wave) {
      waves[place][wave] =
          static_cast<float>(std::sqrt((wave == 0 ? 1.0 : 2.0) / kTwinSide) *
                             std::cos(std::numbers::pi * (place + 0.5) * wave / kTwinSide));
    }
  }
  return waves;
}

struct TwinCandidate {
  std::int64_t index = 0;
  const std::uint8_t* thumbnail = nullptr;
  double mean = 0;
  /// The thumbnail's length once its mean is taken off.
  double length = 0;
  /// A projection of the thumbnail at unit length, so outlines are never further apart than their
  /// thumbnails are.
  Outline outline{};
  int twins = 0;
};

TwinCandidate make_twin_candidate(std::int64_t index, const std::vector<std::uint8_t>& thumbnail) {
  static const CosineWaves waves = make_cosine_waves();
  TwinCandidate candidate{.index = index, .thumbnail = thumbnail.data()};
  candidate.mean =
      std::accumulate(thumbnail.begin(), thumbnail.end(), 0) / double{kThumbnailValues};
  candidate.length = std::sqrt(thumbnail_product(thumbnail.data(), thumbnail.data()) -
                               candidate.mean * candidate.mean * kThumbnailValues);
  const auto scale = static_cast<float>(1 / candidate.length);
  for (int row = 0; row < kTwinSide; ++row) {
    std::array<float, kOutlineSide> across{};
    for (int column = 0; column < kTwinSide; ++column) {
      const auto value = static_cast<float>(thumbnail[row * kTwinSide + column]);
      for (int wave = 0; wave < kOutlineSide; ++wave) {
        across[wave] += value * waves[column][wave];
      }
    }
    for (int down = 0; down < kOutlineSide; ++down) {
      for (int wave = 0; wave < kOutlineSide; ++wave) {
        candidate.outline[down * kOutlineSide + wave] += scale * waves[row][down] * across[wave];
      }
    }
  }
  candidate.outline[0] = 0;  // The mean.
  return candidate;
}

/// Sums `term` over two outlines in separate lanes, which the compiler may then keep in vectors.
template <typename Term>
float sum_over_outlines(const Outline& first, const Outline& second, const Term& term) {
  std::array<float, 8> lanes{};
  for (std::size_t start = 0; start < first.size(); start += lanes.size()) {
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      lanes[lane] += term(first[start + lane], second[start + lane]);
    }
  }
  return std::accumulate(lanes.begin(), lanes.end(), 0.0F);
}

/// A forest of random projection trees: each halves the images along random directions until the
/// parts are small, and only images in one part are compared. No data can make a part large.
class NearTwinSearch {
 public:
  explicit NearTwinSearch(std::vector<TwinCandidate> candidates)
      : candidates_(std::move(candidates)), connected_(std::ssize(candidates_)) {}

  void run(std::vector<TwinPair>& pairs) {
    std::vector<Placed> order(candidates_.size());
    for (int tree = 0; tree < kTwinTrees; ++tree) {
      for (std::int64_t candidate = 0; candidate < std::ssize(order); ++candidate) {
        order[candidate].second = candidate;
      }
      search(order, Key(tree), pairs);
    }
  }

 private:
  /// A place along the current direction, and the candidate.
  using Placed = std::pair<float, std::int64_t>;

  void search(std::span<Placed> part, Key key, std::vector<TwinPair>& pairs) {
    if (part.size() <= kTwinLeafSize) {
      std::ranges::sort(part, {}, &Placed::second);
      for (std::size_t first = 0; first < part.size(); ++first) {
        for (std::size_t second = first + 1; second < part.size(); ++second) {
          compare(part[first].second, part[second].second, pairs);
        }
      }
      return;
    }
    Random random(key);
    Outline direction{};
    std::ranges::generate(direction, [&] { return static_cast<float>(random.uniform(-1, 1)); });
    for (auto& [place, candidate] : part) {
      place = sum_over_outlines(direction, candidates_[candidate].outline, std::multiplies<>());
    }
    // Not at the middle, or two lone twins between two crowds would be parted in every tree.
    const auto cut =
        static_cast<std::ptrdiff_t>(static_cast<double>(part.size()) * random.uniform(0.35, 0.65));
    std::ranges::nth_element(part, part.begin() + cut);
    search(part.first(cut), key.with(0), pairs);
    search(part.subspan(cut), key.with(1), pairs);
  }

  void compare(std::int64_t first, std::int64_t second, std::vector<TwinPair>& pairs) {
    TwinCandidate& one = candidates_[first];
    TwinCandidate& other = candidates_[second];
    const float apart = sum_over_outlines(one.outline, other.outline,
                                          [](float a, float b) { return (a - b) * (a - b); });
    if (apart > 2 * (1 - kTwinCorrelation) + 1e-4) {
      return;
    }
    const std::int64_t pair = first * std::ssize(candidates_) + second;
    const bool crowded = std::max(one.twins, other.twins) >= kTwinCrowd;
    if (connected_.root(first) == connected_.root(second) && (crowded || found_.contains(pair))) {
      return;
    }
    const double correlation = (thumbnail_product(one.thumbnail, other.thumbnail) -
                                one.mean * other.mean * kThumbnailValues) /
                               (one.length * other.length);
    if (correlation > kTwinCorrelation) {
      found_.insert(pair);
      connected_.join(first, second);
      ++one.twins;
      ++other.twins;
      pairs.push_back({one.index, other.index, false, std::min(correlation, 1.0)});
    }
  }

  std::vector<TwinCandidate> candidates_;
  DisjointSets connected_;
  std::unordered_set<std::int64_t> found_;
};

}  // namespace

Signature image_signature(const Image& image, TwinSearch search) {
  const at::Tensor pixels = image.pixels.contiguous();
  const std::uint64_t shape = checksum(
      fmt::format("{} {} {} {}", image.frames(), image.height(), image.width(), image.channels()));
  const std::uint64_t digest = checksum(tensor_bytes(pixels), shape);
  return {std::max<std::uint64_t>(digest, 1),
          search == TwinSearch::near ? make_thumbnail(image) : std::vector<std::uint8_t>()};
}

std::vector<TwinPair> find_twins(const std::vector<Signature>& signatures) {
  std::vector<TwinPair> pairs;
  std::vector<TwinCandidate> candidates;
  std::unordered_map<std::uint64_t, std::int64_t> first_with_digest;
  for (std::int64_t index = 0; index < std::ssize(signatures); ++index) {
    const Signature& signature = signatures[index];
    if (signature.digest == 0) {
      continue;
    }
    const auto [first, is_new] = first_with_digest.emplace(signature.digest, index);
    if (!is_new) {
      pairs.push_back({first->second, index, true, 1});
    } else if (std::ssize(signature.thumbnail) == kThumbnailValues) {
      candidates.push_back(make_twin_candidate(index, signature.thumbnail));
    }
  }
  NearTwinSearch(std::move(candidates)).run(pairs);
  std::ranges::sort(pairs, {},
                    [](const TwinPair& pair) { return std::pair(pair.first, pair.second); });
  return pairs;
}

}  // namespace fovea

#include "fovea/data/study/audit/duplicates.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "fovea/base/random.h"
#include "fovea/data/study/split/disjoint_sets.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/io/image/pixel_values.h"

namespace fovea {
namespace {

constexpr std::int64_t kThumbnailValues = kThumbnailSide * kThumbnailSide;

/// The thumbnail's coarsest cosine waves, this many each way.
constexpr std::int64_t kOutlineSide = 8;
using Outline = std::array<float, kOutlineSide * kOutlineSide>;

/// One random cut parts two duplicates at most about one time in ten, so among a million images
/// each tree keeps them together one time in five, and all trees miss them less than once in a
/// thousand.
constexpr int kSearchTrees = 32;
constexpr std::size_t kLeafSize = 32;
/// An image with this many duplicates is in a crowd.
constexpr int kCrowd = 16;

/// The middle slice of a volume, whose first is often empty. Given directions in the body it is the
/// axial one, so that a copy with other axes or flips differs only as a turned picture does.
at::Tensor telling_frame(const Image& image) {
  if (!image.described.has_depth) {
    return image.pixels[0];
  }
  const at::Tensor volume = image.pixels.slice(0, 0, image.frames() / image.described.time_points);
  std::int64_t axis = 0;
  if (const auto& geometry = image.described.place.geometry; geometry && geometry->is_anatomical) {
    const auto rise = [](const Vector3& step) { return std::abs(step[2]) / length(step); };
    axis = 2 - (std::ranges::max_element(geometry->steps, {}, rise) - geometry->steps.begin());
  }
  // Two slices where the middle lies between them.
  const std::int64_t size = volume.size(axis);
  return volume.narrow(axis, (size - 1) / 2, 2 - (size % 2)).to(at::kFloat).mean(axis).contiguous();
}

std::vector<float> small_grey(const Image& image) {
  const at::Tensor small = resize_antialiased(telling_frame(image), kThumbnailSide, kThumbnailSide);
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

/// The bits of a symmetry: it mirrors the columns, mirrors the rows, and then transposes.
constexpr int kSymmetries = 8;
constexpr int kMirrorsColumns = 1;
constexpr int kMirrorsRows = 2;
constexpr int kTransposes = 4;

Thumbnail turned_thumbnail(const std::uint8_t* thumbnail, int symmetry) {
  Thumbnail turned(kThumbnailValues);
  for (std::int64_t row = 0; row < kThumbnailSide; ++row) {
    for (std::int64_t column = 0; column < kThumbnailSide; ++column) {
      const std::int64_t down = (symmetry & kMirrorsRows) != 0 ? kThumbnailSide - 1 - row : row;
      const std::int64_t across =
          (symmetry & kMirrorsColumns) != 0 ? kThumbnailSide - 1 - column : column;
      turned[(symmetry & kTransposes) != 0 ? (across * kThumbnailSide) + down
                                           : (down * kThumbnailSide) + across] =
          thumbnail[(row * kThumbnailSide) + column];
    }
  }
  return turned;
}

/// A mirror changes the sign of the odd waves along its axis.
Outline turned_outline(const Outline& outline, int symmetry) {
  Outline turned{};
  for (int down = 0; down < kOutlineSide; ++down) {
    for (int across = 0; across < kOutlineSide; ++across) {
      const int odd = ((symmetry & kMirrorsRows) != 0 ? down : 0) +
                      ((symmetry & kMirrorsColumns) != 0 ? across : 0);
      const float value = outline[(down * kOutlineSide) + across];
      turned[(symmetry & kTransposes) != 0 ? (across * kOutlineSide) + down
                                           : (down * kOutlineSide) + across] =
          odd % 2 == 0 ? value : -value;
    }
  }
  return turned;
}

/// The same for all turns of an outline, and never further from another than any of those turns.
Outline unturned_outline(const Outline& outline) {
  const Outline transposed = turned_outline(outline, kTransposes);
  Outline sizes{};
  for (int down = 0; down < kOutlineSide; ++down) {
    for (int across = 0; across < kOutlineSide; ++across) {
      const std::size_t at = (down * kOutlineSide) + across;
      const float own = std::abs(outline[at]);
      const float mirrored = std::abs(transposed[at]);
      sizes[at] = down < across ? std::max(own, mirrored) : std::min(own, mirrored);
    }
  }
  return sizes;
}

std::int32_t thumbnail_product(const std::uint8_t* first, const std::uint8_t* second) {
  return std::inner_product(first, first + kThumbnailValues, second, std::int32_t{0});
}

/// The orthonormal DCT-II basis, as [place][wave].
using CosineWaves = std::array<std::array<float, kOutlineSide>, kThumbnailSide>;

CosineWaves make_cosine_waves() {
  CosineWaves waves{};
  for (int place = 0; place < kThumbnailSide; ++place) {
    for (int wave = 0; wave < kOutlineSide; ++wave) {
      waves[place][wave] =
          static_cast<float>(std::sqrt((wave == 0 ? 1.0 : 2.0) / kThumbnailSide) *
                             std::cos(std::numbers::pi * (place + 0.5) * wave / kThumbnailSide));
    }
  }
  return waves;
}

struct NearCandidate {
  std::int64_t index = 0;
  const std::uint8_t* thumbnail = nullptr;
  double mean = 0;
  /// The thumbnail's length once its mean is taken off.
  double length = 0;
  /// A projection of the thumbnail at unit length, so outlines are never further apart than their
  /// thumbnails are.
  Outline outline{};
  Outline unturned{};
  int duplicates = 0;
};

NearCandidate make_candidate(std::int64_t index, const std::vector<std::uint8_t>& thumbnail) {
  static const CosineWaves waves = make_cosine_waves();
  NearCandidate candidate{.index = index, .thumbnail = thumbnail.data()};
  candidate.mean =
      std::accumulate(thumbnail.begin(), thumbnail.end(), 0) / double{kThumbnailValues};
  candidate.length = std::sqrt(thumbnail_product(thumbnail.data(), thumbnail.data()) -
                               candidate.mean * candidate.mean * kThumbnailValues);
  const auto scale = static_cast<float>(1 / candidate.length);
  for (int row = 0; row < kThumbnailSide; ++row) {
    std::array<float, kOutlineSide> across{};
    for (int column = 0; column < kThumbnailSide; ++column) {
      const auto value = static_cast<float>(thumbnail[row * kThumbnailSide + column]);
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
  candidate.unturned = unturned_outline(candidate.outline);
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
class NearSearch {
 public:
  NearSearch(std::vector<NearCandidate> candidates, double threshold)
      : candidates_(std::move(candidates)),
        threshold_(threshold),
        connected_(std::ssize(candidates_)) {}

  void run(std::vector<DuplicatePair>& pairs) {
    std::vector<Placed> order(candidates_.size());
    for (int tree = 0; tree < kSearchTrees; ++tree) {
      for (std::int64_t candidate = 0; candidate < std::ssize(order); ++candidate) {
        order[candidate].second = candidate;
      }
      search(order, Key(tree), pairs);
    }
  }

 private:
  /// A place along the current direction, and the candidate.
  using Placed = std::pair<float, std::int64_t>;

  void search(std::span<Placed> part, Key key, std::vector<DuplicatePair>& pairs) {
    if (part.size() <= kLeafSize) {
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
      place = sum_over_outlines(direction, candidates_[candidate].unturned, std::multiplies<>());
    }
    // Not at the middle, or two lone duplicates between two crowds would be parted in every tree.
    const auto cut =
        static_cast<std::ptrdiff_t>(static_cast<double>(part.size()) * random.uniform(0.35, 0.65));
    std::ranges::nth_element(part, part.begin() + cut);
    search(part.first(cut), key.with(0), pairs);
    search(part.subspan(cut), key.with(1), pairs);
  }

  bool may_match(const Outline& first, const Outline& second) const {
    return sum_over_outlines(first, second, [](float a, float b) { return (a - b) * (a - b); }) <=
           (2 * (1 - threshold_)) + 1e-4;
  }

  void compare(std::int64_t first, std::int64_t second, std::vector<DuplicatePair>& pairs) {
    NearCandidate& one = candidates_[first];
    NearCandidate& other = candidates_[second];
    if (!may_match(one.unturned, other.unturned)) {
      return;
    }
    const bool crowded = std::max(one.duplicates, other.duplicates) >= kCrowd;
    if ((crowded && connected_.root(first) == connected_.root(second)) ||
        !compared_.insert((first * std::ssize(candidates_)) + second).second) {
      return;
    }
    for (int symmetry = 0; symmetry < kSymmetries; ++symmetry) {
      if (!may_match(one.outline, turned_outline(other.outline, symmetry))) {
        continue;
      }
      const double correlation =
          (thumbnail_product(one.thumbnail, turned_thumbnail(other.thumbnail, symmetry).data()) -
           (one.mean * other.mean * kThumbnailValues)) /
          (one.length * other.length);
      if (correlation > threshold_) {
        pairs.push_back(
            {one.index, other.index, symmetry == 0 ? Likeness::near : Likeness::turned});
        // A turned match may yet be set aside, so it must not stand in for other pairs.
        if (symmetry == 0) {
          connected_.join(first, second);
          ++one.duplicates;
          ++other.duplicates;
        }
        return;
      }
    }
  }

  std::vector<NearCandidate> candidates_;
  double threshold_;
  DisjointSets connected_;
  std::unordered_set<std::int64_t> compared_;
};

}  // namespace

Thumbnail make_thumbnail(const Image& image) {
  const std::vector<float> grey = small_grey(image);
  const auto [lowest, highest] = std::ranges::minmax(grey);
  const float range = highest - lowest;
  // Below this, the pattern is only the rounding of the resize.
  if (!std::isnormal(range) || range <= 1e-5F * std::max(std::abs(lowest), std::abs(highest))) {
    return {};
  }
  Thumbnail thumbnail(kThumbnailValues);
  for (std::size_t index = 0; index < thumbnail.size(); ++index) {
    thumbnail[index] = to_pixel_value<std::uint8_t>((grey[index] - lowest) / range * 255);
  }
  return thumbnail;
}

std::vector<DuplicatePair> find_duplicates(const std::vector<Signature>& signatures,
                                           double threshold) {
  std::vector<DuplicatePair> pairs;
  std::vector<NearCandidate> candidates;
  std::unordered_map<std::uint64_t, std::int64_t> first_copies;
  std::unordered_map<std::uint64_t, std::int64_t> first_turns;
  for (std::int64_t index = 0; index < std::ssize(signatures); ++index) {
    const Signature& signature = signatures[index];
    if (signature.content == 0) {
      continue;
    }
    const auto [copy, is_first_copy] = first_copies.emplace(signature.content, index);
    const auto [turn, is_first_turn] = first_turns.emplace(signature.turned_content, index);
    if (!is_first_copy) {
      pairs.push_back({copy->second, index, Likeness::identical});
    } else if (!is_first_turn && signature.turned_content != 0) {
      pairs.push_back({turn->second, index, Likeness::turned});
    } else if (!signature.thumbnail.empty()) {
      candidates.push_back(make_candidate(index, signature.thumbnail));
    }
  }
  NearSearch(std::move(candidates), threshold).run(pairs);
  std::ranges::sort(pairs, {},
                    [](const DuplicatePair& pair) { return std::pair(pair.first, pair.second); });
  return pairs;
}

std::vector<std::vector<std::int64_t>> connected_duplicates(
    const std::vector<DuplicatePair>& pairs) {
  std::set<std::int64_t> members;
  for (const DuplicatePair& pair : pairs) {
    members.insert({pair.first, pair.second});
  }
  DisjointSets connected(members.empty() ? 0 : *members.rbegin() + 1);
  for (const DuplicatePair& pair : pairs) {
    connected.join(pair.first, pair.second);
  }
  std::map<std::int64_t, std::vector<std::int64_t>> by_root;
  for (const std::int64_t member : members) {
    by_root[connected.root(member)].push_back(member);
  }
  std::vector<std::vector<std::int64_t>> sets;
  sets.reserve(by_root.size());
  for (auto& [root, set] : by_root) {
    sets.push_back(std::move(set));
  }
  return sets;
}

}  // namespace fovea

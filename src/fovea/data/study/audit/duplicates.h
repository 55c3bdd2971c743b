// The search for images that are the same, nearly the same, or mirrored or turned copies.
#pragma once

#include <cstdint>
#include <vector>

#include "fovea/io/image/image.h"

namespace fovea {

/// Near duplicates correlate above this, in grey and at kThumbnailSide pixels a side.
inline constexpr double kDuplicateCorrelation = 0.98;
inline constexpr std::int64_t kThumbnailSide = 48;

/// The first frame, or a volume's middle slice, in grey and stretched to 0..255. Empty if it is
/// flat.
using Thumbnail = std::vector<std::uint8_t>;
Thumbnail make_thumbnail(const Image& image);

/// What is kept of a sample to find its duplicates. A default one has none.
struct Signature {
  /// As Case has them.
  std::uint64_t content = 0;
  std::uint64_t turned_content = 0;
  Thumbnail thumbnail;
};

enum class Likeness : std::uint8_t { identical, near, turned };

struct DuplicatePair {
  /// Indices into the signatures; first < second.
  std::int64_t first = 0;
  std::int64_t second = 0;
  Likeness likeness = Likeness::identical;
};

/// Sorted pairs, the same on every run, in time and number about proportional to the images. Of
/// identical images each is paired with the first, which stands for them all in other pairs. In a
/// large crowd of near duplicates, pairs that other pairs already connect are left out.
std::vector<DuplicatePair> find_duplicates(const std::vector<Signature>& signatures,
                                           double threshold = kDuplicateCorrelation);

/// The sets that the pairs connect, each sorted.
std::vector<std::vector<std::int64_t>> connected_duplicates(
    const std::vector<DuplicatePair>& pairs);

}  // namespace fovea

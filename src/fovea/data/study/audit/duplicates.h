#pragma once

#include <cstdint>
#include <vector>

#include "fovea/io/image/image.h"

namespace fovea {

/// Near twins correlate above kTwinCorrelation, in grey and at kTwinSide pixels a side.
inline constexpr std::int64_t kTwinSide = 48;
inline constexpr double kTwinCorrelation = 0.98;

/// Use `exact` where different subjects look alike by nature, such as CT slices.
enum class TwinSearch : std::uint8_t { exact, near };

/// What is kept of an image to find its twins. A default one has no twins.
struct Signature {
  /// Of the shape and all pixels; never 0 for an image.
  std::uint64_t digest = 0;
  /// The first frame in grey, stretched to 0..255. Empty if it is flat, or for TwinSearch::exact.
  std::vector<std::uint8_t> thumbnail;
};

Signature image_signature(const Image& image, TwinSearch search = TwinSearch::near);

struct TwinPair {
  /// Indices into the signatures; first < second.
  std::int64_t first = 0;
  std::int64_t second = 0;
  bool identical = false;
  double correlation = 1;
};

/// Sorted pairs, the same on every run, in time and number about proportional to the images. Of
/// identical images each is paired with the first, which stands for them all in near pairs. In a
/// large crowd of near twins, pairs that other pairs already connect are left out.
std::vector<TwinPair> find_twins(const std::vector<Signature>& signatures);

}  // namespace fovea

#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/random.h"
#include "fovea/data/transform/intensity.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/data/transform/warp.h"
#include "fovea/io/image/image.h"

namespace fovea::classify {

/// How an image becomes a network's input. The strings are values of the options of these names.
struct Preprocessing {
  /// The side of the square input.
  std::int64_t size = 224;
  /// Of the input: grey is repeated, fixed windows give one each, and learned ones read 1.
  std::int64_t channels = 3;
  std::string fit = "stretch";
  std::string augment = "light";
  bool mirror = true;
  std::string window = "header";
  /// For `window` "fixed", in Hounsfield units.
  std::vector<Window> windows;
  /// What counts as 0 and as 1 in images that state no full scale. Empty: each one's extremes.
  std::vector<double> value_range;
  /// Standardises each image by itself, in place of `mean` and `standard_deviation`.
  bool per_image = false;
  std::vector<double> mean = {0};
  std::vector<double> standard_deviation = {1};
  std::string frames = "all";

  bool operator==(const Preprocessing&) const = default;
  bool reads_hounsfield() const { return window == "fixed" || window == "learned"; }
  /// All that differs between the folds of a run.
  std::string fitted_text() const;
  /// How many of an image's frames count, from the first.
  std::int64_t used_frames(std::int64_t stored) const { return frames == "all" ? stored : 1; }
};

/// The first frame as float32 [channels, size, size]. With `random` it is augmented.
at::Tensor prepare_image(const Image& image, const Preprocessing& steps, Random* random = nullptr);

/// Where a point of the plain input lies in an image of this size.
Warp input_to_image(const Preprocessing& steps, std::int64_t height, std::int64_t width);

/// The shorter side to which `fit` "crop" resizes an image.
inline std::int64_t side_before_crop(std::int64_t size) { return ((size * 256) + 112) / 224; }

}  // namespace fovea::classify

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/data/batch/cache.h"
#include "fovea/data/dataset.h"
#include "fovea/infer/symmetries.h"
#include "fovea/tasks/superres/data/pairs.h"

namespace fovea::superres {

struct PatchSettings {
  /// Each batch uses one of them.
  std::vector<int> scales = {2};
  /// The side of the LR window.
  std::int64_t window = 48;
  std::int64_t channels = 3;
  double network_range = 255;
  bool augment = true;
  /// The standard deviation of Gaussian noise on the LR window, in the file's own levels.
  double noise = 0;
  /// Picks among non-overlapping windows by their summed squared Sobel response.
  bool by_gradient = false;
};

/// `--noise`: "G5", "5" or "none". Throws InputError.
double parse_noise(const std::string& text);

/// One random pair of windows of each frame, as `low` and `high` [C, H, W] in the network's range.
/// Every frame must be large enough for the window at every scale.
class PatchDataset : public Dataset {
 public:
  PatchDataset(Pairs pairs, std::vector<Frame> frames, PatchSettings settings);

  std::int64_t size() const override { return std::ssize(frames_); }
  Fields get(const Draw& draw) const override;

 private:
  /// The top and left of an LR window.
  std::pair<std::int64_t, std::int64_t> place_window(const StoredPair& stored, std::int64_t index,
                                                     int scale, Random& random) const;

  Pairs pairs_;
  std::vector<infer::View> views_ = infer::views_of(infer::square_symmetries());
  std::vector<Frame> frames_;
  PatchSettings settings_;
  bool has_no_data_;
  mutable SampleCache window_weights_{256};
};

}  // namespace fovea::superres

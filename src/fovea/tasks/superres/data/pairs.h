#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/data/study/study.h"
#include "fovea/tasks/superres/data/bicubic.h"
#include "fovea/tasks/superres/data/ranges.h"

namespace fovea::superres {

inline constexpr int kMaxScale = 16;

/// One image: a page of a case.
struct Frame {
  std::int64_t index = 0;
  std::int64_t page = 0;
};

/// Stored pixels [H, W, C] without alpha, shared with the cache. `high` may exceed `scale` times
/// the size of `low` at the bottom and right.
struct StoredPair {
  at::Tensor low;
  at::Tensor high;
  Levels low_levels;
  Levels high_levels;
  /// bool [H, W, 1] on the grid of `high`: where either side has no data. Often undefined.
  at::Tensor missing;
};

/// A study's images as pairs. Both sides have the HR file's polarity: see as_shown(). Thread-safe.
class Pairs {
 public:
  /// `noise` is the standard deviation of what scored() adds to LR images.
  Pairs(const Study& study, Ranges ranges, Edge edge, double noise = 0);

  const Study& study() const { return *study_; }
  const Ranges& ranges() const { return ranges_; }
  Edge edge() const { return edge_; }
  double noise() const { return noise_; }

  StoredPair stored(const Frame& frame, int scale) const;
  /// The whole pair, each side in its own channels. The noise follows from the HR image's content,
  /// so it is the same in every epoch and every command.
  Pair scored(const Frame& frame, int scale) const;

 private:
  const Study* study_;
  Ranges ranges_;
  Edge edge_;
  double noise_;
};

std::vector<Frame> frames_of(const Study& study, const Indices& indices);
/// The case's name, with the page where there are several.
std::string frame_name(const Study& study, const Frame& frame);

/// The most common number of channels; 3 where grey and RGB are mixed.
std::int64_t natural_channels(const Study& study);

/// A window of a stored pair, given in LR pixels, with `channels` channels.
Pair window_of(const StoredPair& stored, std::int64_t top, std::int64_t left, std::int64_t height,
               std::int64_t width, int scale, std::int64_t channels);

/// As Pair has it. The window is in HR pixels.
at::Tensor missing_in_window(const StoredPair& stored, std::int64_t top, std::int64_t left,
                             std::int64_t height, std::int64_t width);

bool has_no_data(const Study& study);
/// Gives a sample that has `high` its `missing`, as all samples of a batch need the same fields.
void set_missing_field(Fields& sample, const at::Tensor& missing);

}  // namespace fovea::superres

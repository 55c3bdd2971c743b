#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "fovea/kernels/conv/steps.h"

namespace fovea::kernels {

/// Main memory that the transforms after the next few products will touch. Transforms would spend
/// most of their time waiting for it, so those products fetch it bit by bit while they compute.
class Lookahead {
 public:
  /// `count` runs of `floats`, which start `stride` apart. A hint only, so it may be dropped.
  void add(const float* data, int64_t floats, int64_t count = 1, int64_t stride = 0) {
    if (data != nullptr && floats > 0 && count > 0 && end_ < runs_.size()) {
      runs_[end_++] = {data, floats, count, stride};
      lines_ += count * parts_of(floats, kLineFloats);
    }
  }

  void add_weights(const float* weight, const WeightBlock& block) {
    if (weight != nullptr && block.outputs.size() > 0 && block.inputs.size() > 0) {
      add(weight + block.outputs.begin * 9 * block.in + block.inputs.begin, block.inputs.size(),
          9 * block.outputs.size(), block.in);
    }
  }

  /// The pixels under the window at these positions.
  void add_pixels(const float* image, int64_t channels, const Window& window, Range positions) {
    for (int64_t first = positions.begin; image != nullptr && first < positions.end;) {
      const WindowCursor at(window, first);
      const int64_t count = std::min(positions.end - first, window.across - at.column);
      const Range rows = Range{at.top(), at.top() + window.rows}.within({0, window.height});
      const int64_t right = at.left() + (count - 1) * window.stride + window.columns;
      const Range columns = Range{at.left(), right}.within({0, window.width});
      if (rows.size() > 0 && columns.size() > 0) {
        const int64_t pixel =
            (at.sample * window.height + rows.begin) * window.width + columns.begin;
        add(image + pixel * channels, columns.size() * channels, rows.size(),
            window.width * channels);
      }
      first += count;
    }
  }

  /// Call this after adding, with the number of products that will share the work.
  void spread_over(int64_t products) { lines_ = parts_of(lines_, std::max<int64_t>(products, 1)); }
  int64_t lines_per_product() const { return lines_; }

  void fetch(int64_t lines) {
    while (lines > 0 && next_ < end_) {
      Runs& runs = runs_[next_];
      int64_t offset = offset_;
      for (; offset < runs.floats && lines > 0; offset += kLineFloats, --lines) {
        __builtin_prefetch(runs.data + offset, 0, 2);
      }
      offset_ = offset < runs.floats ? offset : 0;
      if (offset_ == 0 && --runs.count == 0) {
        ++next_;
      } else if (offset_ == 0) {
        runs.data += runs.stride;
      }
    }
  }

 private:
  struct Runs {
    const float* data;
    int64_t floats;
    int64_t count;
    int64_t stride;
  };

  std::array<Runs, 96> runs_;
  size_t next_ = 0;
  size_t end_ = 0;
  int64_t offset_ = 0;
  int64_t lines_ = 0;
};

}  // namespace fovea::kernels

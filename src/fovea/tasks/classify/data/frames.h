#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "fovea/base/recent_items.h"
#include "fovea/io/image/image.h"

namespace fovea::classify {

/// A view of one frame.
Image frame_of(const Image& image, std::int64_t frame);

/// A row for each frame of several images, so that batches stay small however long a clip is.
class FrameRows {
 public:
  struct Row {
    std::int64_t item = 0;
    std::int64_t frame = 0;
  };

  /// `frames` holds how many of each item's frames count. `read` gives an item's whole image.
  FrameRows(std::vector<std::int64_t> frames, std::function<Image(std::int64_t item)> read);

  std::int64_t size() const { return std::ssize(rows_); }
  const Row& operator[](std::int64_t row) const { return rows_[row]; }
  std::int64_t frames(std::int64_t item) const { return frames_[item]; }
  /// The item's whole image. The last few clips are kept, so that rows which are read in order do
  /// not each decode theirs. Thread-safe.
  Image image(std::int64_t item) const;

 private:
  std::vector<std::int64_t> frames_;
  std::function<Image(std::int64_t)> read_;
  std::vector<Row> rows_;
  RecentItems<std::int64_t, Image> recent_{3};
};

}  // namespace fovea::classify

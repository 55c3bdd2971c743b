#include "fovea/tasks/classify/data/frames.h"

#include <ATen/ATen.h>

#include <algorithm>

namespace fovea::classify {

Image frame_of(const Image& image, std::int64_t frame) {
  Image one = image;
  one.pixels = image.pixels.narrow(0, frame, 1);
  if (image.missing.defined()) {
    one.missing = image.missing.narrow(0, frame, 1);
  }
  return one;
}

FrameRows::FrameRows(std::vector<std::int64_t> frames, std::function<Image(std::int64_t)> read)
    : frames_(std::move(frames)), read_(std::move(read)) {
  for (std::int64_t item = 0; item < std::ssize(frames_); ++item) {
    for (std::int64_t frame = 0; frame < frames_[item]; ++frame) {
      rows_.push_back({item, frame});
    }
  }
}

Image FrameRows::image(std::int64_t item) const {
  return frames_[item] == 1 ? read_(item) : recent_.get(item, [=, this] { return read_(item); });
}

}  // namespace fovea::classify

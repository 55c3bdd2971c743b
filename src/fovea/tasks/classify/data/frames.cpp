#include "fovea/tasks/classify/data/frames.h"

#include <ATen/ATen.h>

#include <algorithm>

namespace fovea::classify {
namespace {

constexpr std::size_t kRecentClips = 8;

}  // namespace

Image frame_of(const Image& image, std::int64_t frame) {
  Image one = image;
  one.pixels = image.pixels.narrow(0, frame, 1);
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
  if (frames_[item] == 1) {
    return read_(item);
  }
  std::shared_future<Image> clip;
  {
    const std::scoped_lock lock(mutex_);
    const auto known =
        std::ranges::find(recent_, item, [](const auto& entry) { return entry.first; });
    if (known != recent_.end()) {
      clip = known->second;
    } else {
      clip = std::async(std::launch::deferred, read_, item).share();
      recent_.emplace_back(item, clip);
      if (recent_.size() > kRecentClips) {
        recent_.pop_front();
      }
    }
  }
  return clip.get();
}

}  // namespace fovea::classify

#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "fovea/data/batch/cache.h"
#include "fovea/data/study/image_audit.h"
#include "fovea/tasks/classify/data/preprocessing.h"

namespace fovea::classify {

/// The images of a data set, decoded once by the audit and kept as far as the budget allows.
/// Large ones are kept smaller for augmentation, but a plain input is always made from the whole
/// image, so that validation sees exactly what `predict` does. Reading is thread-safe.
class ImageStore {
 public:
  /// `kept_side`: the longest shorter side that is kept as it is.
  ImageStore(std::int64_t cache_mb, std::int64_t kept_side)
      : cache_(cache_mb), caches_(cache_mb > 0), kept_side_(kept_side) {}

  ImageAudit audit(std::vector<Path> files, ImageAuditOptions options);
  /// From now on, image i is the one that was `indices[i]`.
  void keep_only(std::vector<std::int64_t> indices) { kept_ = std::move(indices); }

  const ImageFacts& facts(std::int64_t index) const { return facts_[kept_[index]]; }
  Image whole(std::int64_t index);
  at::Tensor augmented_input(std::int64_t index, const Preprocessing& steps, Random& random);
  /// Inputs of large images are cached under `slot`, which must always go with the same `steps`.
  at::Tensor plain_input(std::int64_t index, const Preprocessing& steps, std::int64_t slot);
  std::int64_t new_slot() { return ++slots_; }

 private:
  bool is_large(std::int64_t height, std::int64_t width) const;
  Fields reduced_pixels(const Image& image) const;
  Image reduced(std::int64_t index);
  Image read_again(std::int64_t index) const;

  SampleCache cache_;
  bool caches_;
  std::int64_t kept_side_;
  ImageReadOptions reading_;
  std::vector<Path> files_;
  std::vector<ImageFacts> facts_;
  std::vector<std::int64_t> kept_;
  std::atomic<std::int64_t> slots_ = 0;
};

}  // namespace fovea::classify

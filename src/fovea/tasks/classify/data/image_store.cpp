#include "fovea/tasks/classify/data/image_store.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <numeric>

#include "fovea/base/error.h"

namespace fovea::classify {

ImageAudit ImageStore::audit(std::vector<Path> files, ImageAuditOptions options) {
  files_ = std::move(files);
  reading_ = options.read;
  if (caches_) {
    options.on_image = [this](std::int64_t index, const Image& image) {
      cache_.offer(index, reduced_pixels(image));
    };
  }
  ImageAudit result = audit_images(files_, options);
  facts_ = result.facts;
  kept_.resize(files_.size());
  std::iota(kept_.begin(), kept_.end(), 0);
  return result;
}

bool ImageStore::is_large(std::int64_t height, std::int64_t width) const {
  return std::min(height, width) > kept_side_;
}

Fields ImageStore::reduced_pixels(const Image& image) const {
  const at::Tensor frame = image.pixels[0];
  if (!is_large(image.height(), image.width())) {
    // A view would keep the other frames alive, outside the budget.
    return {{"pixels", image.frames() > 1 ? frame.clone() : frame}};
  }
  const std::int64_t shorter = std::min(image.height(), image.width());
  return {{"pixels", resize_antialiased(frame, image.height() * kept_side_ / shorter,
                                        image.width() * kept_side_ / shorter)}};
}

Image ImageStore::read_again(std::int64_t index) const {
  const Path& file = files_[kept_[index]];
  Image image = read_image(file, reading_);
  const ImageFacts& known = facts(index);
  if (image.height() != known.height || image.width() != known.width ||
      image.channels() != known.channels || image.pixels.scalar_type() != known.type) {
    throw InputError("{}: has changed since the data were checked", file.string());
  }
  return image;
}

Image ImageStore::reduced(std::int64_t index) {
  const Fields cached = cache_.get(kept_[index], [&] { return reduced_pixels(read_again(index)); });
  const ImageFacts& known = facts(index);
  return {.pixels = cached["pixels"].unsqueeze(0),
          .full_scale = known.full_scale,
          .has_alpha = known.has_alpha,
          .dicom = known.dicom};
}

Image ImageStore::whole(std::int64_t index) {
  return is_large(facts(index).height, facts(index).width) ? read_again(index) : reduced(index);
}

at::Tensor ImageStore::augmented_input(std::int64_t index, const Preprocessing& steps,
                                       Random& random) {
  return prepare_image(reduced(index), steps, &random);
}

at::Tensor ImageStore::plain_input(std::int64_t index, const Preprocessing& steps,
                                   std::int64_t slot) {
  if (!is_large(facts(index).height, facts(index).width)) {
    return prepare_image(reduced(index), steps);
  }
  return cache_.get(slot * std::ssize(files_) + kept_[index], [&] {
    return Fields{{"input", prepare_image(read_again(index), steps)}};
  })["input"];
}

}  // namespace fovea::classify

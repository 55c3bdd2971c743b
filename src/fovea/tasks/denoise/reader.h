#pragma once

#include "fovea/data/study/study.h"
#include "fovea/tasks/denoise/options.h"

namespace fovea::denoise {

inline constexpr const char* kCleanImage = "clean";

/// The main image is the noisy one. Either every case has a clean one too, or none.
class NoisyReader : public Reader {
 public:
  NoisyReader(const Options& options, Command command) : options_(options), command_(command) {}

  Listing list(const Path& data, bool is_validation) override;
  Listing list_inputs(const std::vector<Path>& inputs) override;
  ReaderTraits traits() const override { return {.size_matters = false}; }
  void read_labels(Study& study) override;

 private:
  const Options& options_;
  Command command_;
};

bool has_clean_images(const Study& study);

/// An image without its alpha.
struct Planes {
  /// float32 [channels, frames, height, width] in the file's units, with the higher the brighter.
  at::Tensor values;
  /// bool, of the same shape; undefined where all is data.
  at::Tensor missing;

  /// The values of `like`, which has this shape, where there are data.
  at::Tensor data_of(const at::Tensor& like) const;
};

Planes planes_of(const Image& image);
/// With `missing` wherever the noisy image has no data, too.
Planes clean_planes(const Study& study, std::int64_t index, const Planes& noisy);
/// `values` as Planes has them, with the type and any alpha of `source`.
at::Tensor pixels_like(const at::Tensor& values, const Image& source);

/// `from` under the gain and the offset, for each channel, that bring it nearest to `to`.
at::Tensor fitted_to(const at::Tensor& from, const Planes& to);

}  // namespace fovea::denoise

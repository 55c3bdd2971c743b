#pragma once

#include <memory>

#include "fovea/infer/tiling.h"
#include "fovea/tasks/denoise/network.h"
#include "fovea/tasks/denoise/reader.h"
#include "fovea/workflow/model.h"

namespace fovea::denoise {

/// The stored pixels, in the type and the units of the noisy image.
inline constexpr const char* kDenoisedField = "denoised";
/// Without clean images: what the network makes of regular_spots(), as Planes::values.
inline constexpr const char* kGuessesField = "guesses";

/// Of each channel, [channels, 1, 1, 1]. The network sees the image without them.
struct Levels {
  explicit Levels(const Planes& planes);

  at::Tensor apply(const at::Tensor& values) const {
    return (values - mean).div_(deviation.clamp_min(1e-30));
  }
  at::Tensor undo(const at::Tensor& values) const { return (values * deviation).add_(mean); }

  at::Tensor mean;
  at::Tensor deviation;
};

ModelInfo to_model_info(const Architecture& architecture);
Architecture architecture_of(const ModelFile& model);

/// One network, or the mean of several. Each channel is denoised by itself.
class Denoiser : public Model {
 public:
  /// `job.models`.
  explicit Denoiser(const Job& job);

  Denoiser with_views(int views) const;
  const std::vector<std::shared_ptr<Network>>& networks() const { return networks_; }
  infer::Tiling tiling() const;
  int axes() const { return networks_.front()->architecture().axes; }

  Findings check(const Study& study, const Indices& indices) const override;
  void predict(const Study& study, const Indices& indices, Purpose purpose,
               const PredictionSink& sink) const override;
  /// In this process alone.
  at::Tensor denoise(const Image& image) const;

 private:
  /// `values` are as Planes has them, and without their Levels.
  at::Tensor run(const at::Tensor& values) const;

  std::vector<std::shared_ptr<Network>> networks_;
  Machine machine_;
  int views_ = 1;
};

/// An error for each of these cases that is no volume.
Findings flat_image_findings(const Study& study, const Indices& indices);

}  // namespace fovea::denoise

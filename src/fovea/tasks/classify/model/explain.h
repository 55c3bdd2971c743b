#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/tasks/classify/model/classifier.h"

namespace fovea::classify {

enum class Evidence : std::uint8_t {
  /// What speaks for the class, as published.
  positive,
  /// What speaks for it more than the image does on the whole. Only this shows anything of a label
  /// that the model holds to be absent.
  above_average,
};

/// The frame that stands for an image in pictures: the middle one of those that the model reads.
Image explained_frame(const Image& image, const ModelSpec& spec);

/// The longest side of a picture in a report.
inline constexpr std::int64_t kReportedSide = 224;

/// Grad-CAM (Selvaraju et al., 2017) of one class's logit on the backbone's last map, laid on the
/// image's own pixels, or on those of the image shrunk to a `longest` side: float32 [height,
/// width], not negative, and 0 where the model saw nothing.
at::Tensor grad_cam(const Classifier& model, const Image& image, const Case& listed,
                    std::int64_t label, Evidence evidence, std::int64_t longest = kReportedSide);
/// The evidence above average for a logit that another network makes of the features, given its
/// gradient [F], for a report.
at::Tensor grad_cam_of_features(const Classifier& model, const Image& image,
                                const at::Tensor& gradient);

at::Tensor scaled_to_one(const at::Tensor& heat);
/// Clear where `heat` is 0, then red, then yellow at 1. Gives uint8 [height, width, 3] of the
/// image's size, to which `heat` is stretched.
at::Tensor heat_overlay(const Image& image, const at::Tensor& heat);

/// Writes `<stem>-gradcam-<class>.png` into `folder` for each case and its class in `labels`:
/// the image at its own size, under the mean map of the models.
void write_explanations(const Path& folder, const std::vector<Classifier>& models,
                        const Study& study, const std::vector<std::int64_t>& labels);

}  // namespace fovea::classify

// From one decoded image to its enlargement.
#pragma once

#include <functional>
#include <string>

#include "fovea/base/progress.h"
#include "fovea/data/study/image_audit.h"
#include "fovea/tasks/superres/options.h"

namespace fovea::superres {

/// `--scale`, else the models' first.
int scale_to_predict(const Options& options, const Inference& inference);

/// Why such an image cannot be enlarged; empty if it can.
std::string enlarging_obstacle(const ImageFacts& facts, const Inference& inference, int scale);

/// Takes the whole of each branch of one frame, as float32 [branches, C, H, W].
using BranchSink = std::function<void(std::int64_t frame, const at::Tensor& branches)>;

/// [frames, height, width, channels] in the image's own type. `progress` counts tiles.
at::Tensor enlarge_image(const Image& image, const Inference& inference, int scale,
                         const Levels& levels, Progress* progress = nullptr,
                         const BranchSink& on_branches = nullptr);

}  // namespace fovea::superres

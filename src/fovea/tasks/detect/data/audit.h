// Reads a whole data set once, and says what is wrong with it.
#pragma once

#include <optional>
#include <vector>

#include "fovea/data/study/image_audit.h"
#include "fovea/tasks/detect/data/labels.h"
#include "fovea/tasks/detect/data/layout.h"
#include "fovea/tasks/detect/data/picture.h"
#include "fovea/workflow/requests.h"

namespace fovea::detect {

/// Scenes that can be used, with their sizes and objects.
struct SceneSet {
  Scenes scenes;
  ClassNames classes;
  std::vector<Finding> findings;
  /// The lowest and highest value in images of more than 8 bits; empty if there are none.
  std::vector<double> deep_range;
};

/// DATA with `--val`, whose scenes come last and have the subset `val`.
Layout training_layout(const DataOptions& data);

/// Takes out, with a finding each, the scenes that lack their image or their label file.
/// In YOLO data sets an image without a label file has no objects.
void remove_incomplete(Scenes& scenes, bool skip_unreadable, std::vector<Finding>& findings);

/// Decodes every image and sets its scene's extent, which stays 0 if it cannot be used.
ImageAudit look_at_images(Scenes& scenes, const DataOptions& data, const PixelFormat& format,
                          TwinSearch twins);
void remove_unreadable(Scenes& scenes);

/// For scoring: every file is checked, but twins are not looked for.
SceneSet read_scenes(Layout layout, const DataOptions& data, const LabelSettings& labels,
                     const PixelFormat& format);

/// For training: also finds twins, leaks and rare classes, and sets the scenes' groups.
SceneSet audit_scenes(Layout layout, const DataOptions& data, const LabelSettings& labels,
                      const PixelFormat& format);

/// Throws if there are errors, and otherwise logs the warnings.
void accept_findings(const std::vector<Finding>& findings);

}  // namespace fovea::detect

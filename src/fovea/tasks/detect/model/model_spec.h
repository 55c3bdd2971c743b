// What a detector's model file holds beside its weights.
#pragma once

#include <cstdint>
#include <string>

#include "fovea/tasks/detect/data/classes.h"
#include "fovea/tasks/detect/data/picture.h"
#include "fovea/tasks/detect/geometry/suppression.h"
#include "fovea/tasks/detect/model/network.h"
#include "fovea/weights/model_file.h"

namespace fovea::detect {

inline constexpr const char* kTaskName = "detect";
inline constexpr int kMinImageSize = 32;
inline constexpr int kMaxImageSize = 8192;

/// How an image reaches the network.
struct Preprocessing {
  /// The longer side of the input, in pixels.
  int image_size = 608;
  /// The input's width over its height. It only spares padding: see input_for().
  double aspect = 1;
  /// "reference": blue, green and red from -0.5 to 0.5. "imagenet": as a backbone's weights expect.
  std::string normalize = "reference";
  /// "fit" keeps an image's shape, as training does; "stretch" fills the input.
  std::string resize = "fit";
  PixelFormat format;
  Tiling tiling;
  /// The longer side of the images or tiles of training, at most; 0 if it is not known.
  std::int64_t trained_side = 0;

  // A model file holds neither of these.
  /// Whether, without a tiling, a scene of over twice `trained_side` is cut into tiles of that.
  bool tiles_large_scenes = true;
  /// Their overlap. Unset: a third.
  std::optional<int> large_scene_overlap;
};

/// An image that is more than this many times as long as those of training is a large scene.
inline constexpr std::int64_t kLargeSceneFactor = 2;

/// The input of the model's aspect.
Extent usual_input(const Preprocessing& steps);

/// The input for an image or a tile: a square, where it would not fit the aspect at the same zoom.
Extent input_for(const Preprocessing& steps, Extent view);

/// How a scene of this size is cut.
Tiling tiling_for(const Preprocessing& steps, Extent scene);

struct ModelSpec {
  Architecture architecture;
  ClassNames classes;
  Preprocessing preprocessing;
  /// The default of DecodeSettings::nms_iou.
  double nms_iou = kSuppressionIou;
};

void require_valid(const Preprocessing& preprocessing);

ModelInfo to_model_info(const ModelSpec& spec);
/// `path` is only for errors.
ModelSpec to_model_spec(const ModelInfo& info, const Path& path);

/// The backbone that the names and shapes of a detector's tensors show, among the ResNets.
std::optional<std::string> backbone_of(const StateDict& weights);
bool has_head_norm(const StateDict& weights);

}  // namespace fovea::detect

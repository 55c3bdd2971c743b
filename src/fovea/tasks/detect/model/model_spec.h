// What a detector's model file holds beside its weights.
#pragma once

#include <cstdint>
#include <string>

#include "fovea/tasks/detect/data/classes.h"
#include "fovea/tasks/detect/data/picture.h"
#include "fovea/tasks/detect/model/network.h"
#include "fovea/weights/model_file.h"

namespace fovea::detect {

inline constexpr const char* kTaskName = "detect";
inline constexpr int kMinImageSize = 32;
inline constexpr int kMaxImageSize = 8192;

/// How an image reaches the network.
struct Preprocessing {
  /// The side of the input, in pixels.
  int image_size = 608;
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

/// How a scene of this size is cut.
Tiling tiling_for(const Preprocessing& steps, Extent scene);

struct ModelSpec {
  Architecture architecture;
  ClassNames classes;
  Preprocessing preprocessing;
};

void require_valid(const Preprocessing& preprocessing);

ModelInfo to_model_info(const ModelSpec& spec);
/// `path` is only for errors.
ModelSpec to_model_spec(const ModelInfo& info, const Path& path);

/// The backbone that the names and shapes of a detector's tensors show, among the ResNets.
std::optional<std::string> backbone_of(const StateDict& weights);
bool has_head_norm(const StateDict& weights);

}  // namespace fovea::detect

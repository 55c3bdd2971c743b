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
  /// The longest side among the images or tiles of training; 0 if it is not known.
  std::int64_t trained_side = 0;
};

struct ModelSettings {
  Architecture architecture;
  ClassNames classes;
  Preprocessing preprocessing;
};

void require_valid(const Preprocessing& preprocessing);

ModelInfo to_model_info(const ModelSettings& settings);
/// `path` is only for errors.
ModelSettings model_settings(const ModelInfo& info, const Path& path);

/// The backbone that the names and shapes of a detector's tensors show, among the ResNets.
std::optional<std::string> backbone_of(const StateDict& weights);
bool has_head_norm(const StateDict& weights);

}  // namespace fovea::detect

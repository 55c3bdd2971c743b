// From an image and its objects to the network's input. Points are in pixels, with the
// first pixel's centre at (0, 0), as in the label formats.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/random.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/data/transform/warp.h"
#include "fovea/tasks/detect/geometry/tiling.h"
#include "fovea/tasks/detect/model/targets.h"

namespace fovea::detect {

/// The choices for one sample. The default shows the whole image as it is.
struct Augmentation {
  /// The side of the square window, in units of the image's longer side.
  double window = 1;
  /// The window's centre before mirroring. Unset: the middle of the image.
  std::optional<Point> center;
  bool mirror_x = false;
  bool mirror_y = false;
  /// In radians, anticlockwise on the screen.
  double turn = 0;
  /// On values in 0..255, in this order.
  double brightness = 0;
  double contrast = 1;
  std::array<std::int64_t, 3> channels = {0, 1, 2};
};

/// `kind` is "none", "light", "varied" or "reference". Without `may_mirror`, the other choices stay
/// the same.
Augmentation draw_augmentation(const std::string& kind, Extent image, Key key,
                               bool may_mirror = true);

/// Carries the window onto the input's longer side, keeping its shape.
Warp window_map(const Augmentation& augmentation, Extent image, Extent input);
/// Stretches the whole image over the input, as the reference does to predict.
Warp stretch_map(Extent image, int side);
Quad moved(const Quad& corners, const Warp& map);

/// `pixels` [height, width, 1 or 3] under window_map(), black around the image.
at::Tensor warp_to_input(const at::Tensor& pixels, const Warp& map, Extent input);
/// Grey or RGB [height, width, 1 or 3] in 0..255, as float32 [3, height, width]. `normalize` is as
/// Preprocessing has it.
at::Tensor network_input(const at::Tensor& pixels, const std::string& normalize,
                         const Augmentation& augmentation = {});

/// Which objects are trained on. The defaults keep all that can be seen.
struct BoxRules {
  /// Moves corners that stick out of the image onto its edge, before anything else.
  bool clamp_to_image = false;
  bool skip_difficult = false;
  /// An object's upright extent must exceed this both ways, in the image's pixels.
  double min_extent = 0;
  /// In output cells. One side must reach it, and both must exceed it if the frame cuts the box.
  double min_cells = 0;
  /// The IoU of a box that the frame cuts with the whole box must exceed this.
  double min_visible = 0.6;
};

struct DroppedBoxes {
  std::int64_t difficult = 0;
  std::int64_t small = 0;
  std::int64_t outside = 0;

  std::int64_t total() const { return difficult + small + outside; }
};

/// The objects that `rules` keep, in the output cells of the input. The others are
/// added to `dropped`.
std::vector<CellBox> place_objects(const Objects& objects, Extent image, const Warp& map,
                                   Extent input, const BoxRules& rules, DroppedBoxes& dropped);

}  // namespace fovea::detect

#pragma once

#include "fovea/tasks/detect/data/classes.h"
#include "fovea/tasks/detect/data/picture.h"
#include "fovea/tasks/detect/geometry/objects.h"

namespace fovea::detect {

/// The image as uint8 RGB [height, width, 3], with each box outlined in its class's colour.
/// Class and score stand on each box that has room, the surest first. `classes` are in ASCII.
at::Tensor draw_detections(const Image& image, const PixelFormat& format,
                           const Detections& detections, const ClassNames& classes);

}  // namespace fovea::detect

// Boxes as the network sees them: a peak at the centre, and vectors to the middles of the sides.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "fovea/data/sample.h"
#include "fovea/tasks/detect/geometry/objects.h"
#include "fovea/tasks/detect/geometry/tiling.h"

namespace fovea::detect {

/// Input pixels per output cell. The network has no other.
inline constexpr int kStride = 4;
/// Above this probability a box is decoded from its vectors, and else it is upright.
inline constexpr float kRotatedConfidence = 0.8F;
/// Top, right, bottom and left as (x, y), then the width and height of the upright enclosing box.
inline constexpr int kBoxValues = 10;

/// In the target hm: a cell that counts in no loss.
inline constexpr float kNoHeat = -1;

/// An object in output cells, in canonical form.
struct CellBox {
  Rectangle shape;
  int label = 0;
  bool is_crowd = false;
};

/// The radius of an object's peak. It is CornerNet's root, which is not the geometrically right
/// one, but published weights are trained with it.
int peak_radius(double width, double height);
std::array<float, kBoxValues> box_values(const Rectangle& shape);
/// Whether the box differs enough from its upright enclosing box to need the vectors.
bool is_rotated(const Rectangle& shape);

/// The targets of one image with maps of `size` cells, with a slot for each of the M boxes that are
/// no crowds:
///   hm [classes, height, width]; wh [M, 10]; reg [M, 2]; cls_theta [M, 1]; ind [M], int64;
///   reg_mask [M], bool; and peaks, the count of cells where hm is 1.
Fields encode_targets(const std::vector<CellBox>& all, std::int64_t classes, Extent size);

/// Marks the cells of `heat`, the field hm, that show no data, so that no loss counts them. An
/// object's peak stays. `missing`: bool, of the input's size.
void leave_out_missing(const at::Tensor& heat, const at::Tensor& missing);

/// Stacks samples, adding empty slots up to the most that any has.
Fields collate_targets(const std::vector<Fields>& samples);

/// A local maximum of the heat map.
struct Peak {
  int label = 0;
  /// row * width + column.
  std::int64_t cell = 0;
  float score = 0;
};

/// The cells above `threshold` that equal their 3x3 maximum, by falling score.
/// `heat`: one image's probabilities, [classes, height, width], on the CPU.
std::vector<Peak> find_peaks(const at::Tensor& heat, double threshold);

/// A parallelogram in input pixels, from what the heads give at a peak. `offset` has two values,
/// and `rotated` is a probability.
Quad decode_box(const Peak& peak, std::int64_t width, std::span<const float> values,
                std::span<const float> offset, float rotated);

}  // namespace fovea::detect

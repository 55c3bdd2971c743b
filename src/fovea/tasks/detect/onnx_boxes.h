// geometry/suppression.h, as nodes of a graph.
#pragma once

#include "fovea/onnx/values.h"

namespace fovea::detect {

/// A row for each box, so that a loop can gather them.
class GraphBoxes {
 public:
  static constexpr std::int64_t kColumns = 11;

  explicit GraphBoxes(onnx::Value rows) : rows_(std::move(rows)) {}
  /// `corners` is float64 [n, 4, 2]. `cut` says whether the edge of its tile cuts a box.
  GraphBoxes(const onnx::Value& corners, const onnx::Value& scores, const onnx::Value& labels,
             const onnx::Value& cut);

  /// float64, as are their parts.
  const onnx::Value& rows() const { return rows_; }
  onnx::Value corners() const;
  onnx::Value scores() const { return take(rows_, 1, 8); }
  onnx::Value labels() const { return take(rows_, 1, 9); }

  GraphBoxes without_overlaps(double max_iou) const;
  GraphBoxes without_fragments() const;

 private:
  /// `spare` gets a box's number, which boxes are left, and their overlaps with it. It gives those
  /// that are left then.
  GraphBoxes sifted(const auto& spare) const;

  onnx::Value rows_;
};

}  // namespace fovea::detect

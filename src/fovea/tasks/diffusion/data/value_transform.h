#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "fovea/base/json.h"

namespace fovea::diffusion {

/// Between a field's own units and what the network sees. Fields are [..., C, H, W].
struct ValueTransform {
  /// "none"; "standardize"; or "log1p", which standardises log(1 + value).
  std::string name = "none";
  /// One for each channel, unless the name is "none".
  std::vector<double> mean;
  std::vector<double> deviation;

  /// Both give float32, and work in float64.
  at::Tensor apply(const at::Tensor& fields) const;
  at::Tensor undo(const at::Tensor& values) const;
};

/// Of one field [C, H, W], what fit_transform() needs: float64 [2, C], means over variances.
at::Tensor field_moments(const std::string& transform, const at::Tensor& field);
/// From the moments of fields of one size. A constant channel is shifted but not scaled.
ValueTransform fit_transform(const std::string& transform, const std::vector<at::Tensor>& moments);

Json transform_to_json(const ValueTransform& transform);
ValueTransform transform_from_json(const Json& json, std::int64_t channels);

}  // namespace fovea::diffusion

#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

namespace fovea::infer {

/// Gives values for each pixel or voxel. The last axes of its input and of its output are spatial;
/// those before them are its own affair, and may differ between the two. It may return its input,
/// so callers never change a result in place.
using DenseModel = std::function<at::Tensor(const at::Tensor&)>;

/// An ensemble: the mean of one or more models, whose outputs have one shape.
DenseModel mean_of(std::vector<DenseModel> models);

}  // namespace fovea::infer

#pragma once

#include <torch/nn/module.h>

#include "fovea/base/json/json.h"

namespace fovea::python {

/// A Python module as the trainer needs it: the same tree, holding the very same tensors.
class MirroredNetwork : public torch::nn::Module {
 public:
  /// `layout` lists the `modules`, parents first, and the `batch_norms` among them. `tensors` are
  /// its `parameters` and then its `buffers`.
  MirroredNetwork(const Json& layout, at::TensorList tensors);

  /// What the trainer has set: `training`, the parts that are `evaluating` all the same, and
  /// whether the norms are `cumulative`.
  Json modes() const;

 private:
  std::map<std::string, torch::nn::Module*> parts_;
};

}  // namespace fovea::python

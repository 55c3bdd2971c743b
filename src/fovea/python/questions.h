// The way back into Python, which implements the operator fovea::ask.
#pragma once

#include <ATen/ATen.h>

#include <string>
#include <vector>

#include "fovea/base/json/json.h"

namespace fovea::python {

struct Answer {
  Json notes;
  std::vector<at::Tensor> tensors;
};

/// Calls the method `name` of the fit that is running, from any thread. If that raises, Python
/// keeps the exception, and this throws Error.
Answer ask(const std::string& name, const Json& keywords = Json::object(),
           at::TensorList tensors = {});

}  // namespace fovea::python

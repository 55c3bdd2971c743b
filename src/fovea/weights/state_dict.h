#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>

namespace fovea {

/// Tensors under PyTorch's names.
using StateDict = std::map<std::string, at::Tensor>;

/// The entries whose names start with `prefix`, without it.
StateDict take_prefix(const StateDict& tensors, const std::string& prefix);
/// Adds every entry of `from` to `into`, under `prefix`.
void put_prefix(StateDict& into, const std::string& prefix, const StateDict& from);

}  // namespace fovea

// What a function asks of ATen, as a list.
#pragma once

#include <ATen/ATen.h>

#include <functional>
#include <string>
#include <vector>

namespace fovea::onnx {

using Tensors = std::vector<at::Tensor>;
using TensorFunction = std::function<Tensors(const Tensors&)>;

/// A tensor that depends on the inputs has a number, and any other its values.
struct Traced {
  std::int64_t number = -1;
  at::Tensor constant;
  std::vector<std::int64_t> sizes;
  at::ScalarType type = at::kFloat;
};

struct Argument {
  /// One for a tensor, and several for a list of them. Empty for anything else.
  std::vector<Traced> tensors;
  c10::IValue plain;
};

struct Call {
  /// "conv2d", and also "relu" for `relu_`.
  std::string name;
  std::vector<Argument> arguments;
  /// The first.
  Traced result;
};

struct Calls {
  std::vector<Traced> inputs;
  std::vector<Call> calls;
  std::vector<Traced> outputs;
};

/// Runs `function` on the reference kernels, and keeps the outermost calls that depend on `inputs`.
Calls calls_of(const TensorFunction& function, const Tensors& inputs);

}  // namespace fovea::onnx

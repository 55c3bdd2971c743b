// Turns a network's own forward pass into nodes of a graph.
#pragma once

#include "fovea/onnx/calls.h"
#include "fovea/onnx/values.h"

namespace fovea::onnx {

/// An input of a function, and two shapes that it may have. Each axis that differs between them
/// stays open in the graph, so no two such axes may have the same pair of lengths.
struct Example {
  Value value;
  Integers sizes;
  Integers other_sizes;
};

/// A batch of any size, whose samples have these sizes.
Example batch_of(const Value& value, const Integers& sample);
/// A batch of images or volumes, whose sides are any multiples of `unit`.
Example maps_of(const Value& value, std::int64_t channels, std::int64_t axes = 2,
                std::int64_t unit = 1);

/// Adds what `function` does, and gives its results. Throws InputError if ONNX cannot hold that.
Values record(const std::vector<Example>& inputs, const TensorFunction& function);
Value record(const Example& input, const std::function<at::Tensor(const at::Tensor&)>& function);

}  // namespace fovea::onnx

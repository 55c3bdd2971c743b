#include "fovea/onnx/recording.h"

#include "fovea/base/error.h"
#include "fovea/onnx/translation.h"

namespace fovea::onnx {
namespace {

Calls calls_on_zeros(const TensorFunction& function, const std::vector<Example>& inputs,
                     Integers Example::* sizes) {
  Tensors zeros;
  for (const Example& input : inputs) {
    zeros.push_back(at::zeros(input.*sizes, input.value.type));
  }
  return calls_of(function, zeros);
}

}  // namespace

Example batch_of(const Value& value, const Integers& sample) {
  Example example{value, {2}, {3}};
  example.sizes.insert(example.sizes.end(), sample.begin(), sample.end());
  example.other_sizes.insert(example.other_sizes.end(), sample.begin(), sample.end());
  return example;
}

Example maps_of(const Value& value, std::int64_t channels, std::int64_t axes, std::int64_t unit) {
  constexpr std::array<std::int64_t, 4> kSides = {3, 4, 5, 7};
  Example example = batch_of(value, {channels});
  for (std::int64_t axis = 0; axis < axes; ++axis) {
    example.sizes.push_back(unit * kSides.at(axis));
    example.other_sizes.push_back(unit * kSides.at(axis + 1));
  }
  return example;
}

Values record(const std::vector<Example>& inputs, const TensorFunction& function) {
  const Calls first = calls_on_zeros(function, inputs, &Example::sizes);
  const Calls second = calls_on_zeros(function, inputs, &Example::other_sizes);
  if (!std::ranges::equal(first.calls, second.calls, {}, &Call::name, &Call::name)) {
    throw InputError("its network takes other steps for an input of another size");
  }
  Translation translation(*inputs.front().value.graph);
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    translation.define(first.inputs[input], second.inputs[input], inputs[input].value);
  }
  for (std::size_t call = 0; call < first.calls.size(); ++call) {
    translation.add(first.calls[call], second.calls[call]);
  }
  Values outputs;
  for (const Traced& output : first.outputs) {
    outputs.push_back(translation.value_of(output));
  }
  return outputs;
}

Value record(const Example& input, const std::function<at::Tensor(const at::Tensor&)>& function) {
  return record({input}, [&](const Tensors& in) { return Tensors{function(in.front())}; }).front();
}

}  // namespace fovea::onnx

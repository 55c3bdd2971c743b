// The convolution as torch.compile and torch.export see it: one operator for each pass, whose
// shapes and derivative python/fovea/_tracing.py gives.
#include <torch/library.h>

#include "fovea/nn/ops/kernel_call.h"
#include "fovea/python/kernel_scope.h"

namespace fovea::python {
namespace {

at::Tensor traced_convolution(const at::Tensor& x, const at::Tensor& weight, const Optional& bias,
                              at::IntArrayRef stride, at::IntArrayRef padding, bool transposed,
                              at::IntArrayRef output_padding, bool mixed) {
  const KernelScope scope(mixed);
  const at::NoGradGuard no_gradients;
  return nn::volume_conv(
      {x, {}, weight, or_undefined(bias), stride, padding, transposed, output_padding});
}

/// Of x, the weight and the bias. One that is not wanted is empty.
std::tuple<at::Tensor, at::Tensor, at::Tensor> traced_convolution_backward(
    const at::Tensor& y_grad, const at::Tensor& x, const at::Tensor& weight, at::IntArrayRef stride,
    at::IntArrayRef padding, bool transposed, at::IntArrayRef output_padding, bool mixed,
    std::array<bool, 3> wanted) {
  const KernelScope scope(mixed);
  const std::vector<at::Tensor> found =
      nn::volume_conv_gradients({x, {}, weight, {}, stride, padding, transposed, output_padding},
                                y_grad, {wanted[0], wanted[1], wanted[2]});
  const auto given = [&](bool is_wanted, const at::Tensor& gradient) {
    return is_wanted ? nn::as_channels_last(gradient) : x.new_empty({0});
  };
  return {given(wanted[0], found[0]), given(wanted[1], found[2]), given(wanted[2], found[3])};
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(fovea, library) {
  library.def(
      "convolution(Tensor x, Tensor weight, Tensor? bias, int[] stride, int[] padding, bool "
      "transposed, int[] output_padding, bool mixed) -> Tensor");
  library.def(
      "convolution_backward(Tensor y_grad, Tensor x, Tensor weight, int[] stride, int[] padding, "
      "bool transposed, int[] output_padding, bool mixed, bool[3] wanted) -> (Tensor, Tensor, "
      "Tensor)");
  library.impl("convolution", c10::DispatchKey::CPU, traced_convolution);
  library.impl("convolution_backward", c10::DispatchKey::CPU, traced_convolution_backward);
}

}  // namespace fovea::python

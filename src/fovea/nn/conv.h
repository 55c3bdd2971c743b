#pragma once

#include <ATen/core/Tensor.h>
#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <cstdint>

namespace fovea::nn {

/// Work that follows a convolution, and that the fast kernels do while its result is in registers:
///   y = relu(residual + scale * (convolution + bias + sample_bias))
struct Epilogue {
  bool relu = false;
  at::Tensor residual;  ///< The result's shape, or undefined.
  double scale = 1;
  at::Tensor sample_bias;  ///< [N, out], or undefined.
};

struct ConvGeometry {
  int64_t stride = 1;
  int64_t padding = 0;  ///< Zeros on every side.
  int64_t groups = 1;
  int64_t end_padding = 0;  ///< More zeros below and on the right.
};

/// x: [N, in, H, W]; weight: [out, in / groups, k, k]; bias: [out] or undefined. Any strides will
/// do, but channels-last activations save a copy. The result is channels-last.
at::Tensor conv2d(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                  const ConvGeometry& geometry, const Epilogue& epilogue = {});

struct Conv2dOptions {
  int64_t in = 0;
  int64_t out = 0;
  int64_t kernel = 3;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t groups = 1;
  bool bias = true;
  int64_t end_padding = 0;  ///< More zeros below and on the right.
};

/// PyTorch's Conv2d, with its parameter names, shapes and initial distribution. The weight is dense
/// but not row-major, so change it in place (`copy_`) and flatten it with `reshape`, not `view`.
///   Conv2d conv(Conv2dOptions{.in = 64, .out = 64, .kernel = 3, .padding = 1});
///   y = conv->forward(x, {.relu = true});
class Conv2dImpl : public torch::nn::Module {
 public:
  explicit Conv2dImpl(const Conv2dOptions& layer_options);
  /// On tensors that belong to somebody else, and so are not registered.
  Conv2dImpl(const at::Tensor& borrowed_weight, at::Tensor borrowed_bias,
             const ConvGeometry& layout);

  at::Tensor forward(const at::Tensor& x, const Epilogue& epilogue = {}) const;

  ConvGeometry geometry() const {
    return {options.stride, options.padding, options.groups, options.end_padding};
  }

  const Conv2dOptions options;
  at::Tensor weight;
  at::Tensor bias;  ///< Undefined without `options.bias`.
};
TORCH_MODULE(Conv2d);

/// [N, C * factor^2, H, W] to [N, C, H * factor, W * factor], channels-last, in PyTorch's order.
at::Tensor pixel_shuffle(const at::Tensor& x, int64_t factor);

}  // namespace fovea::nn

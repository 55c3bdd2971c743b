// The layers that fovea.accelerate() runs. Each is composite, and so has its shapes and its
// derivatives from ATen wherever the kernels do not take it. `mixed` is the precision.
#include <torch/library.h>

#include "fovea/nn/layers/group_norm.h"
#include "fovea/nn/layers/layer_norm.h"
#include "fovea/nn/linear.h"
#include "fovea/nn/memory/memory.h"
#include "fovea/nn/norm_chain.h"
#include "fovea/nn/ops/attention.h"
#include "fovea/nn/ops/conv/conv_function.h"
#include "fovea/nn/ops/conv/grouped_conv.h"
#include "fovea/nn/ops/gelu.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/prelu.h"
#include "fovea/nn/ops/spatial/resize.h"
#include "fovea/python/kernel_scope.h"

namespace fovea::python {
namespace {

nn::Activation activation_named(const std::string& name) {
  static const std::map<std::string, nn::Activation> all = {
      {"", nn::Activation::none},
      {"relu", nn::Activation::relu},
      {"silu", nn::Activation::silu},
      {"leaky_relu", nn::Activation::leaky_relu}};
  return all.at(name);
}

bool kernels_take_conv(at::IntArrayRef weight_sizes, at::IntArrayRef stride,
                       at::IntArrayRef padding, bool transposed, std::int64_t groups) {
  const KernelScope scope(false);
  std::vector<std::int64_t> sizes = weight_sizes.vec();
  sizes[1] = transposed ? weight_sizes[0] : weight_sizes[1] * groups;
  const at::Tensor any = at::zeros({}, at::kFloat);
  const at::Tensor x = any.expand(sizes);
  const at::Tensor weight = any.expand(weight_sizes);
  if (groups == 1) {
    return nn::volume_kernels_take({x, {}, weight, {}, stride, padding, transposed});
  }
  return !transposed && stride.front() == stride.back() && padding.front() == padding.back() &&
         nn::grouped_kernels_take(x, weight, {}, {stride[0], padding[0], groups});
}

nn::Conv2d borrowed_conv(const at::Tensor& weight, const Optional& bias, at::IntArrayRef geometry) {
  return nn::Conv2d(weight, or_undefined(bias),
                    nn::ConvGeometry{geometry[0], geometry[1], geometry[2]});
}

/// `geometry` is the stride, the padding and the groups. With `forks`, x is given back for its
/// other users.
std::vector<at::Tensor> fused_conv2d(const at::Tensor& x, const at::Tensor& weight,
                                     const Optional& bias, at::IntArrayRef geometry, double scale,
                                     const Optional& residual, bool relu, bool forks, bool mixed) {
  const KernelScope scope(mixed);
  const nn::Conv2d conv = borrowed_conv(weight, bias, geometry);
  const nn::Epilogue epilogue{relu, or_undefined(residual), scale};
  if (!forks) {
    return {conv->forward(x, epilogue)};
  }
  const nn::ForkedConv forked = nn::forward_forked(*conv, x, epilogue);
  return {forked.y, forked.x};
}

/// Of images or volumes. `more` has further channels of the input.
at::Tensor joined_conv(const at::Tensor& x, const Optional& more, const at::Tensor& weight,
                       const Optional& bias, at::IntArrayRef stride, at::IntArrayRef padding,
                       bool transposed, at::IntArrayRef output_padding, bool mixed) {
  const KernelScope scope(mixed);
  const bool is_pointwise = x.dim() == 5 && !more && !transposed &&
                            weight.sizes().slice(2).equals({1, 1, 1}) && stride.equals({1, 1, 1}) &&
                            padding.equals({0, 0, 0});
  if (is_pointwise) {
    // To such a layer, a volume is a tall image.
    const at::Tensor y = borrowed_conv(weight.squeeze(2), bias, {1, 0, 1})
                             ->forward(nn::as_channels_last(x).flatten(2, 3));
    // No view, which could not be changed in place.
    return at::_unsafe_view(y, {y.size(0), y.size(1), x.size(2), x.size(3), x.size(4)});
  }
  return nn::volume_conv({x, or_undefined(more), weight, or_undefined(bias), stride, padding,
                          transposed, output_padding});
}

/// `tensors` are the weight, the bias, and the running mean and variance.
nn::BatchNorm borrowed_norm(at::TensorList tensors, bool training, double eps, double momentum) {
  nn::BatchNorm norm(nn::BatchNormImpl::Borrowed{tensors[0].contiguous(), tensors[1].contiguous(),
                                                 tensors[2], tensors[3], at::zeros({}, at::kLong)},
                     eps, momentum);
  norm->train(training);
  return norm;
}

/// nn::norm_chain(). Each list has the same number of entries for each layer.
std::vector<at::Tensor> batch_norm_chain(const at::Tensor& x, const c10::List<Optional>& convs,
                                         at::IntArrayRef geometries, at::TensorList norms,
                                         at::IntArrayRef training,
                                         at::ArrayRef<double> eps_and_momentum,
                                         const c10::List<Optional>& residuals,
                                         const std::vector<std::string>& activations, bool mixed) {
  const KernelScope scope(mixed);
  std::vector<nn::ChainLayer> layers;
  for (std::size_t layer = 0; layer < activations.size(); ++layer) {
    const Optional weight = convs[2 * layer];
    layers.push_back(
        {weight ? borrowed_conv(*weight, convs[(2 * layer) + 1], geometries.slice(3 * layer, 3))
                : nn::Conv2d(nullptr),
         borrowed_norm(norms.slice(4 * layer, 4), training[layer] != 0, eps_and_momentum[2 * layer],
                       eps_and_momentum[(2 * layer) + 1]),
         activation_named(activations[layer]), or_undefined(residuals[layer])});
  }
  return nn::norm_chain(x, std::move(layers));
}

/// `window` is the size, the stride, the padding and the ceiling mode.
nn::PoolWindow pool_window(at::IntArrayRef window) {
  return {window[0], window[1], window[2], window[3] != 0};
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(fovea, library) {
  const auto define = [&](const char* name, auto function) {
    library.def(name, torch::dispatch(c10::DispatchKey::CompositeImplicitAutograd, function));
  };
  define("keep_freed_memory", [] { nn::keep_freed_memory(); });
  define("takes_conv", kernels_take_conv);
  define("fused_conv2d", fused_conv2d);
  define("joined_conv", joined_conv);
  define("batch_norm_chain", batch_norm_chain);
  define("pooled_batch_norm", [](const at::Tensor& x, at::TensorList norm, bool training,
                                 double eps, double momentum, at::IntArrayRef window) {
    const KernelScope scope(false);
    return borrowed_norm(norm, training, eps, momentum)->forward_pooled(x, pool_window(window));
  });
  define("group_norm", [](const at::Tensor& x, std::int64_t groups, const at::Tensor& weight,
                          const at::Tensor& bias, double eps, const std::string& activation) {
    const KernelScope scope(false);
    return nn::group_norm(x, groups, weight.contiguous(), bias.contiguous(), eps,
                          activation_named(activation));
  });
  define("max_pool", [](const at::Tensor& x, at::IntArrayRef window) {
    const KernelScope scope(false);
    return nn::max_pool(x, pool_window(window));
  });
  define("average_pool", nn::average_pool);
  define("global_average_pool", nn::global_average_pool);
  define("resize_nearest", nn::resize_nearest);
  define("resize_bilinear", nn::resize_bilinear);
  define("pixel_shuffle", nn::pixel_shuffle);
  define("gelu", nn::gelu);
  define("prelu", nn::prelu);
  define("attention", nn::attention);
  define("layer_norm",
         [](const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias, double eps) {
           return nn::layer_norm(x, weight.contiguous(), bias.contiguous(), eps);
         });
  define("linear",
         [](const at::Tensor& x, const at::Tensor& weight, const Optional& bias, bool mixed) {
           const KernelScope scope(mixed);
           return nn::linear(x, weight, or_undefined(bias));
         });
}

}  // namespace fovea::python

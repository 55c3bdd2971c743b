#include "fovea/nn/backbones/parts.h"

#include <cmath>

namespace fovea::nn {

std::vector<BackboneStage> halving_stages(const std::vector<std::int64_t>& widths,
                                          const BackboneOptions& options) {
  std::vector<BackboneStage> stages;
  stages.reserve(widths.size());
  std::int64_t stride = options.small_stem ? 1 : 4;
  for (const std::int64_t width : widths) {
    stages.push_back({.width = width, .stride = stride});
    stride *= 2;
  }
  return stages;
}

Conv2d backbone_conv(std::int64_t in, std::int64_t out, std::int64_t kernel, std::int64_t stride,
                     std::int64_t groups) {
  Conv2d conv(Conv2dOptions{.in = in,
                            .out = out,
                            .kernel = kernel,
                            .stride = stride,
                            .padding = kernel / 2,
                            .groups = groups,
                            .bias = false});
  fill_kaiming_normal(conv->weight, out * kernel * kernel);
  return conv;
}

void fill_kaiming_normal(const at::Tensor& weight, std::int64_t fan) {
  fill_normal(weight, std::sqrt(2 / static_cast<double>(fan)));
}

Stem::Stem(torch::nn::Module& owner, const std::string& conv_name, const std::string& norm_name,
           std::int64_t width, const PoolWindow& window, const BackboneOptions& options)
    : conv_(owner.register_module(
          conv_name, options.small_stem ? backbone_conv(options.input_channels, width, 3)
                                        : backbone_conv(options.input_channels, width, 7, 2))),
      norm_(owner.register_module(norm_name, BatchNorm(width))),
      window_(window),
      pools_(!options.small_stem) {}

at::Tensor Stem::forward(const at::Tensor& images) {
  if (!pools_) {
    return conv_norm(conv_, norm_, images, Activation::relu);
  }
  return norm_->forward_pooled(conv_->forward(images), window_);
}

}  // namespace fovea::nn

#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <memory>

#include "fovea/nn/batch_norm.h"

namespace fovea::series {

/// Shorter series are padded to this, as the published weights were trained.
inline constexpr std::int64_t kShortestLength = 60;

/// Convolutions along a series of slices, under the names of Reina and Chikishev's model.
class Network : public torch::nn::Module {
 public:
  Network(std::int64_t features, std::int64_t classes);

  /// [N, length, views * features], each slice's views side by side, to logits
  /// [N, length, classes].
  at::Tensor forward(const at::Tensor& series);

 private:
  struct Filter;

  std::shared_ptr<Filter> add_filter(const std::string& name, at::IntArrayRef shape);

  std::int64_t features_;
  std::shared_ptr<Filter> conv2d1_;
  nn::BatchNorm bn0_;
  std::shared_ptr<Filter> conv1d1_;
  nn::BatchNorm bn1_;
  std::shared_ptr<Filter> conv1d2_;
  nn::BatchNorm bn2_;
  std::shared_ptr<Filter> conv1d3_;
};

/// `rows` [slices, columns] followed by rows of `fill`, up to `length` if there are fewer.
at::Tensor padded_rows(const at::Tensor& rows, double fill, std::int64_t length = kShortestLength);

}  // namespace fovea::series

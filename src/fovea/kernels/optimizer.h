#pragma once

#include <cstdint>
#include <span>

namespace fovea::kernels {

/// PyTorch's rules, with the gradient scaled before and a moving average taken after.
struct UpdateRule {
  enum class Kind : uint8_t { sgd, adam, rmsprop };

  Kind kind = Kind::sgd;
  double gradient_factor = 1;
  double lr = 0;
  double weight_decay = 0;
  /// AdamW's way: the decay shrinks the weight, and is no part of the gradient.
  bool decouples_decay = false;
  /// Adam's beta1 and beta2 go by these names too.
  double momentum = 0;
  bool nesterov = false;
  double smoothing = 0;
  double eps = 0;
  /// The new weight's share in the average.
  double live_share = 0;
};

/// One parameter's arrays, all in the same order. Those that are not in use are null.
struct UpdatedTensor {
  int64_t count = 0;
  float* weights = nullptr;
  const float* gradients = nullptr;
  float* moments = nullptr;
  float* squares = nullptr;
  float* averages = nullptr;
  /// Adam's 1 - beta^step.
  double moment_correction = 1;
  double square_correction = 1;
};

/// Reads and writes each value once. The result does not depend on the number of threads.
void update_weights(const UpdateRule& rule, std::span<const UpdatedTensor> tensors);

}  // namespace fovea::kernels

// Squeeze-and-excitation: each channel of an image is scaled by a gate, which two small layers
// compute from the means of all channels. Results do not depend on the number of threads.
#pragma once

#include <cstdint>
#include <vector>

#include "fovea/kernels/norm/norm_rows.h"

namespace fovea::kernels {

/// Maps are [images, pixels, channels].
struct GateShape {
  int64_t images = 0;
  int64_t pixels = 0;
  int64_t channels = 0;
  int64_t hidden = 0;
};

/// gate = sigmoid(excite(activation(squeeze(means)))). Also their gradients, which may be null.
struct GateWeights {
  float* squeeze = nullptr;  ///< [hidden, channels]
  float* squeeze_bias = nullptr;
  float* excite = nullptr;  ///< [channels, hidden]
  float* excite_bias = nullptr;
};

/// The gates of a batch, and what their gradient needs.
class Gates {
 public:
  Gates(const GateShape& shape, Activation activation);

  const GateShape& shape() const { return shape_; }

  /// Takes the means of SiLU(norm(x)), or of x if the norm has no scale.
  void squeeze(const ChannelAffine& norm, const float* x);
  /// [images, channels], for a caller that has them already.
  float* means() { return means_.data(); }
  void excite(const GateWeights& weights);

  const float* of(int64_t image) const { return &gates_[image * shape_.channels]; }

  /// Replaces the gates' gradient [images, channels] by what each pixel gets through the means.
  void backward(const GateWeights& weights, float* gradient, const GateWeights& gradients) const;

 private:
  GateShape shape_;
  Activation activation_;
  std::vector<float> means_;
  std::vector<float> squeezed_;
  std::vector<float> hidden_;
  std::vector<float> gates_;
};

/// y = relu(shortcut + x * gate), which ends a block of an SE-ResNet.
void gated_sum_forward(Gates& gates, const GateWeights& weights, const float* x,
                       const float* shortcut, float* y);

struct GatedSumBackward {
  GateWeights weights;
  const float* x = nullptr;
  const float* y = nullptr;
  const float* y_grad = nullptr;
  float* x_grad = nullptr;
  float* shortcut_grad = nullptr;
  GateWeights gradients;
};

void gated_sum_backward(const Gates& gates, const GatedSumBackward& pass);

}  // namespace fovea::kernels

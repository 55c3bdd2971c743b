// What norms are made of, for kernels that fuse one with their own work. Sums are float32 within a
// block of rows, so keep those short, and float64 across blocks. Each sample has equally many
// blocks, which are numbered in order.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "fovea/kernels/norm/norm.h"
#include "fovea/kernels/norm/norm_rows.h"

namespace fovea::kernels {

/// Statistics from the sums of blocks.
class BlockMoments {
 public:
  BlockMoments(const NormShape& shape, int64_t blocks);

  /// Once for each block and channel, from any thread.
  void add(int64_t block, const Tile& x);
  /// For a kernel that sums by itself: where sum_deviation_rows() would write for `rows` rows.
  float* sums_of(int64_t block, int64_t rows);

  /// `mean` and the biased `variance` are [samples, groups].
  void finish(float* mean, float* variance) const;

 private:
  NormShape shape_;
  std::vector<int64_t> rows_;
  std::unique_ptr<float[]> sums_;
};

/// [blocks, 2, channels], uninitialised: room for what sum_gradient_rows() writes.
class GradientSums {
 public:
  GradientSums(int64_t blocks, int64_t channels)
      : blocks_(blocks),
        channels_(channels),
        sums_(std::make_unique_for_overwrite<float[]>(blocks * 2 * channels)) {}

  int64_t blocks() const { return blocks_; }
  float* operator[](int64_t block) const { return sums_.get() + block * 2 * channels_; }

 private:
  int64_t blocks_;
  int64_t channels_;
  std::unique_ptr<float[]> sums_;
};

/// A Norm worked out for each sample and channel.
class NormFactors {
 public:
  /// The statistics must be known by now.
  explicit NormFactors(const Norm& norm);

  ChannelAffine affine(int64_t sample = 0) const;

  /// Writes the gradients of the norm's weight and bias, and works out slope() and offset().
  /// `sums` is [blocks, 2, channels], as from sum_gradient_rows().
  void take_gradient_sums(const float* sums, int64_t blocks, float* weight_grad, float* bias_grad);
  const float* slope(int64_t sample = 0) const { return &slope_[sample * channels_]; }
  const float* offset(int64_t sample = 0) const { return &offset_[sample * channels_]; }

  /// input_gradient_rows(). `activation` is what `dy` has yet to go back through.
  void input_gradient(int64_t sample, Activation activation, const float* x, const float* dy,
                      const Tile& dx) const;

 private:
  double inverse_deviation(int64_t group) const;

  Norm norm_;
  int64_t channels_;
  int64_t group_size_;
  bool has_large_maps_;
  // Each is [samples, channels].
  std::vector<float> mean_;
  std::vector<float> scale_;
  std::vector<float> slope_;
  std::vector<float> offset_;
};

// Whole passes over maps of `shape`, on all threads.

void normalize_map(const NormFactors& factors, const NormShape& shape, const float* x,
                   const float* residual, float* y);
/// Ends with take_gradient_sums().
void sum_gradient_map(NormFactors& factors, const NormShape& shape, const GradientMaps& maps,
                      const float* dy, float* weight_grad, float* bias_grad);
void input_gradient_map(const NormFactors& factors, const NormShape& shape, Activation activation,
                        const float* x, const float* dy, float* dx);

}  // namespace fovea::kernels

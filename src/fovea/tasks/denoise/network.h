#pragma once

#include <vector>

#include "fovea/base/json/json_fields.h"
#include "fovea/nn/conv_nd.h"

namespace fovea::denoise {

struct Architecture {
  int axes = 2;
  std::int64_t width = 24;
  std::int64_t levels = 3;
  /// It learnt by blind spots.
  bool is_blind = false;
};

void visit(Architecture& architecture, const auto& field) {
  field("axes", architecture.axes);
  field("width", architecture.width);
  field("levels", architecture.levels);
  field("blind", architecture.is_blind);
}

/// A U-Net for one channel. It has no norm, so a pixel's result depends only on those near it, and
/// it averages before it subsamples. For blind spots it has neither the finest skip nor a residual,
/// along which N2V2 found chequerboards to come.
class Network : public torch::nn::Module {
 public:
  explicit Network(const Architecture& architecture);

  /// [N, 1, sides...] of any size, and the same.
  at::Tensor forward(const at::Tensor& noisy) const;
  const Architecture& architecture() const { return architecture_; }
  /// The sides are padded to a multiple of this.
  std::int64_t unit() const { return std::int64_t{1} << (architecture_.levels - 1); }
  /// About how far a pixel matters.
  std::int64_t reach() const { return std::int64_t{3} << architecture_.levels; }

 private:
  struct Level {
    nn::ConvNd first = nullptr;
    nn::ConvNd second = nullptr;
    /// Null at the coarsest level.
    nn::ConvTranspose up = nullptr;
    nn::ConvNd third = nullptr;
    nn::ConvNd fourth = nullptr;
  };

  at::Tensor run_level(std::size_t level, const at::Tensor& input) const;

  Architecture architecture_;
  std::vector<Level> levels_;
  nn::ConvNd last_ = nullptr;
};

}  // namespace fovea::denoise

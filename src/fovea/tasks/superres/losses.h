#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/train/task.h"

namespace fovea::superres {

enum class LossKind : std::uint8_t { l1, mse, charbonnier, grad_l2, weighted_mse, ssim, ms_ssim };

struct WeightedLoss {
  LossKind kind = LossKind::l1;
  double weight = 1;
};

/// "1*L1+0.5*GradL2". A weight of 1 may be left out, and letter case is free. Throws InputError.
std::vector<WeightedLoss> parse_losses(const std::string& text);
std::string loss_name(LossKind kind);

/// The shortest side of an image that has this loss.
std::int64_t least_side(LossKind kind);

struct Loss {
  std::vector<WeightedLoss> terms = {{}};
  /// The value of white.
  double range = 255;
  /// Both sides are divided by this.
  double divisor = 1;
  /// Reduces RGB on both sides to 0.299 r + 0.587 g + 0.114 b.
  bool on_grey = false;
};

/// `output`, `target`: [N, C, H, W]. Each sum is over the samples, to be divided by their number.
/// WeightedMSE's is to be divided by target_mass() instead; its mean runs over a batch of
/// `whole_batch` samples, of which these may be a piece.
std::vector<LossTerm> loss_terms(const Loss& loss, const at::Tensor& output,
                                 const at::Tensor& target, std::int64_t whole_batch);

/// The sum of abs(target), as the terms see it.
double target_mass(const Loss& loss, const at::Tensor& target);

}  // namespace fovea::superres

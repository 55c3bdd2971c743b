#pragma once

#include <optional>
#include <string>
#include <vector>

namespace fovea::classify {

/// A value of `--threshold`: a probability, or a rule that chooses one.
struct ThresholdRule {
  /// Throws InputError.
  explicit ThresholdRule(const std::string& text);

  /// Empty for a probability; else "youden", "sensitivity" or "specificity".
  std::string aim;
  /// The probability, or the share to reach.
  double value = 0.5;

  /// The probability that holds where none has been chosen.
  double fixed() const { return aim.empty() ? value : 0.5; }
  /// Halfway between two of the probabilities, so that rounding moves no call. Empty unless
  /// `truths` have both 0 and 1; negative ones are unknown.
  std::optional<double> choose(const std::vector<double>& probabilities,
                               const std::vector<double>& truths) const;
};

}  // namespace fovea::classify

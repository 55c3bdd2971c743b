#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

namespace fovea::classify {

/// How logits become one of several classes, several labels, or a number.
enum class Link : std::uint8_t { softmax, sigmoid, identity };

/// Probabilities or numbers, on the CPU, and in float64 so that confident scores do not tie.
at::Tensor values_of_logits(const at::Tensor& logits, Link link);
/// The reverse, always finite.
at::Tensor logits_of_values(const at::Tensor& values, Link link);

/// What is to be learnt of some cases, in float64.
struct Labelled {
  Link link = Link::softmax;
  /// [N, C]: 0 and 1, or a standardised number.
  at::Tensor targets;
  /// [N, C]; 0 where a label is unknown.
  at::Tensor weights;

  Labelled rows(const at::Tensor& chosen) const;
  /// The negative log likelihood of logits [N, C], summed.
  at::Tensor loss(const at::Tensor& logits) const;
  /// [C]: the logits of one who knows nothing of a case.
  at::Tensor prior() const;
};

}  // namespace fovea::classify

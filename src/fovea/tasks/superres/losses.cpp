#include "fovea/tasks/superres/losses.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/transform/similarity.h"
#include "fovea/tasks/superres/data/picture.h"

namespace fovea::superres {
namespace {

/// In the order of LossKind.
const std::vector<std::string>& loss_names() {
  static const std::vector<std::string> names = {"L1",          "MSE",  "Charbonnier", "GradL2",
                                                 "WeightedMSE", "SSIM", "MS-SSIM"};
  return names;
}

/// Splits at each `+` that is not an exponent's sign, as in "1e+2*L1".
std::vector<std::string> split_loss_terms(const std::string& text) {
  std::vector<std::string> terms;
  for (const std::string& part : split(text, '+')) {
    if (!terms.empty() && parse_real(trim(terms.back()) + "+0")) {
      terms.back() += "+" + part;
    } else {
      terms.push_back(part);
    }
  }
  return terms;
}

WeightedLoss parse_loss_term(const std::string& term) {
  const std::vector<std::string> parts = split(term, '*');
  const double weight = parts.size() == 2 ? parse_real(trim(parts.front())).value_or(0) : 1;
  if (parts.empty() || parts.size() > 2 || !std::isfinite(weight) || weight <= 0) {
    throw InputError("--loss: '{}' is not a positive weight times a name, such as 0.5*L1", term);
  }
  const std::string name = trim(parts.back());
  const std::vector<std::string>& names = loss_names();
  const auto found = std::ranges::find(names, lowercase(name), lowercase);
  if (found == names.end()) {
    throw InputError("--loss: '{}' is not one of {}{}", name, join(names, ", "),
                     suggestion(name, names));
  }
  return {.kind = static_cast<LossKind>(found - names.begin()), .weight = weight};
}

at::Tensor as_the_loss_sees(const Loss& loss, const at::Tensor& images) {
  at::Tensor seen = loss.divisor == 1 ? images : images / loss.divisor;
  if (loss.on_grey && seen.size(1) == 3) {
    return 0.299 * seen.narrow(1, 0, 1) + 0.587 * seen.narrow(1, 1, 1) +
           0.114 * seen.narrow(1, 2, 1);
  }
  return seen;
}

at::Tensor pixel_losses(LossKind kind, const at::Tensor& output, const at::Tensor& target,
                        double white) {
  // Only a validation image can be that small.
  if (std::min(target.size(2), target.size(3)) < least_side(kind)) {
    return at::zeros_like(output);
  }
  switch (kind) {
    case LossKind::ssim:
      return 1 - ssim_map(output, target, white);
    case LossKind::ms_ssim:
      return 1 - multiscale_ssim(output, target, white);
    case LossKind::l1:
      return (output - target).abs();
    case LossKind::mse:
      return (output - target).square();
    case LossKind::charbonnier:
      return ((output - target).square() + 1e-6).sqrt();
    case LossKind::grad_l2:
      return (sobel_energy(output) - sobel_energy(target)).square();
    case LossKind::weighted_mse:
      break;
  }
  return (output - target).square() * target.detach().abs();
}

}  // namespace

std::string loss_name(LossKind kind) { return loss_names().at(static_cast<std::size_t>(kind)); }

std::int64_t least_side(LossKind kind) {
  return kind == LossKind::ssim || kind == LossKind::ms_ssim ? kSsimWindow
         : kind == LossKind::grad_l2                         ? 3
                                                             : 1;
}

std::vector<WeightedLoss> parse_losses(const std::string& text) {
  std::vector<WeightedLoss> terms;
  for (const std::string& part : split_loss_terms(text)) {
    const WeightedLoss term = parse_loss_term(part);
    if (std::ranges::find(terms, term.kind, &WeightedLoss::kind) != terms.end()) {
      throw InputError("--loss: {} is listed twice", loss_name(term.kind));
    }
    terms.push_back(term);
  }
  return terms;
}

std::vector<LossTerm> loss_terms(const Loss& loss, const at::Tensor& output,
                                 const at::Tensor& target, std::int64_t whole_batch) {
  const at::Tensor seen_output = as_the_loss_sees(loss, output);
  const at::Tensor seen_target = as_the_loss_sees(loss, target);
  std::vector<LossTerm> terms;
  terms.reserve(loss.terms.size());
  for (const WeightedLoss& term : loss.terms) {
    const at::Tensor values =
        pixel_losses(term.kind, seen_output, seen_target, loss.range / loss.divisor);
    const std::int64_t per_sample = values.numel() / values.size(0);
    const std::int64_t count = per_sample * (term.kind == LossKind::weighted_mse ? whole_batch : 1);
    terms.push_back({.name = loss_name(term.kind),
                     .sum = values.sum() / static_cast<double>(count),
                     .factor = term.weight});
  }
  return terms;
}

double target_mass(const Loss& loss, const at::Tensor& target) {
  return as_the_loss_sees(loss, target.detach()).abs().sum(at::kDouble).item<double>();
}

}  // namespace fovea::superres

#include "fovea/data/study/audit/pair_content.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

namespace fovea {
namespace {

/// Averaging down to this many pixels a side leaves little noise.
constexpr std::int64_t kComparedSide = 32;
constexpr std::int64_t kShiftSearchSide = 256;
constexpr double kFlatDeviation = 1e-7;

at::Tensor coarse_values(const at::Tensor& image) {
  return at::adaptive_avg_pool2d(image.unsqueeze(0), {std::min(image.size(0), kComparedSide),
                                                      std::min(image.size(1), kComparedSide)})
      .to(at::kDouble);
}

/// [2, height, width] of norm 1: the slopes in the middle, whose correlation has a sharp peak.
at::Tensor central_slopes(at::Tensor image) {
  for (const std::int64_t axis : {0, 1}) {
    const std::int64_t side = std::min(image.size(axis), kShiftSearchSide);
    image = image.narrow(axis, (image.size(axis) - side) / 2, side);
  }
  at::Tensor slopes = at::stack({image.diff(1, 0).slice(1, 1), image.diff(1, 1).slice(0, 1)});
  slopes = slopes - slopes.mean({1, 2}, /*keepdim=*/true);
  return slopes / slopes.norm().clamp_min(kFlatDeviation);
}

std::array<std::int64_t, 2> clear_shift(const at::Tensor& input, const at::Tensor& target) {
  constexpr std::int64_t kLeastSide = 8;
  if (std::min(input.size(0), input.size(1)) < kLeastSide) {
    return {};
  }
  const at::Tensor slopes = central_slopes(input);
  const std::array<std::int64_t, 2> size{2 * slopes.size(1), 2 * slopes.size(2)};
  const at::Tensor spectrum =
      at::fft_rfft2(slopes, size) * at::fft_rfft2(central_slopes(target), size).conj();
  const at::Tensor fits = at::fft_irfft2(spectrum.sum(0), size).flatten();
  const auto best = fits.argmax().item<std::int64_t>();
  const auto fit = fits[best].item<double>();
  // Unrelated smooth scenes reach 0.4 somewhere, and noise five standard errors.
  const double chance = std::max(0.5, 6 / std::sqrt(static_cast<double>(slopes.numel())));
  const auto unshifted = fits[0].item<double>();
  if (fit < chance || fit - unshifted < std::min(0.1, (1 - unshifted) / 3)) {
    return {};
  }
  const auto centred = [](std::int64_t at, std::int64_t side) {
    return at < side / 2 ? at : at - side;
  };
  return {centred(best % size[1], size[1]), centred(best / size[1], size[0])};
}

double median_of_pairs(const std::vector<PairContent>& pairs, double PairContent::* field) {
  std::vector<double> values(pairs.size());
  std::ranges::transform(pairs, values.begin(), field);
  std::ranges::nth_element(values, values.begin() + (std::ssize(values) / 2));
  return values[values.size() / 2];
}

bool is_beyond_factor(double ratio, double factor) { return ratio > factor || ratio * factor < 1; }

/// What is wrong, and its likely cause; both empty for a sound pair.
std::pair<std::string, std::string> pair_fault(const PairContent& pair, const PairContent& usual) {
  if (pair.shift != std::array<std::int64_t, 2>{}) {
    return {
        fmt::format("it lies {} pixels to the right of and {} below", pair.shift[0], pair.shift[1]),
        "the pairs are not registered; align or crop them"};
  }
  if (pair.correlation < -0.8) {
    return {"it is the negative of", "one side was saved with black and white exchanged"};
  }
  if (pair.correlation < std::max(0.5, usual.correlation - 0.25)) {
    return {fmt::format("it correlates by only {:.2f} with", pair.correlation),
            "it shows another scene, or is mirrored or turned; check the names"};
  }
  // Exposures differ between measured pairs, so only a far gain counts for all of them alike.
  if (is_beyond_factor(pair.gain, 4) || is_beyond_factor(pair.gain / usual.gain, 1.8)) {
    return {fmt::format("it has {:.3g} times the contrast of", pair.gain),
            "the two sides are in other units or of other depths"};
  }
  if (std::abs(pair.offset) > 5) {
    return {fmt::format("its values lie {:.3g} standard deviations from those of", pair.offset),
            "the two sides are in other units, or only one has an offset"};
  }
  return {};
}

}  // namespace

PairContent compare_content(const at::Tensor& input, const at::Tensor& target) {
  const at::Tensor first = coarse_values(input);
  const at::Tensor second = coarse_values(target);
  const auto first_spread = first.std(/*unbiased=*/false).item<double>();
  const auto second_spread = second.std(/*unbiased=*/false).item<double>();
  if (std::min(first_spread, second_spread) < kFlatDeviation) {
    // A blank target may have a noisy input, but a blank input says nothing of its target.
    return {.correlation = second_spread < kFlatDeviation ? 1.0 : 0.0};
  }
  const auto covariance = ((first - first.mean()) * (second - second.mean())).mean().item<double>();
  constexpr double kFaintestContrast = 0.02;
  return {.correlation = covariance / (first_spread * second_spread),
          .shift = clear_shift(input, target),
          .gain = first_spread / second_spread,
          .offset = (first.mean() - second.mean()).item<double>() /
                    std::max(second_spread, kFaintestContrast)};
}

Findings pair_content_findings(const std::vector<PairContent>& pairs) {
  if (pairs.empty()) {
    return {};
  }
  const PairContent usual{.correlation = median_of_pairs(pairs, &PairContent::correlation),
                          .gain = median_of_pairs(pairs, &PairContent::gain)};
  Findings findings;
  for (const PairContent& pair : pairs) {
    if (const auto [fault, cause] = pair_fault(pair, usual); !fault.empty()) {
      findings.push_back({FindingKind::bad_label,
                          Severity::warning,
                          fmt::format("{}: {} {}; probably {}", pair.input.string(), fault,
                                      pair.target.string(), cause),
                          {pair.input.string(), pair.target.string()},
                          cause});
    }
  }
  return findings;
}

}  // namespace fovea

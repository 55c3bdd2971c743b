#include "fovea/tasks/denoise/scorer.h"

#include <ATen/ATen.h>

#include <cmath>

#include "fovea/data/study/fitted_range.h"
#include "fovea/data/transform/axis_filter.h"
#include "fovea/data/transform/similarity.h"
#include "fovea/tasks/denoise/blind_spots.h"
#include "fovea/tasks/denoise/denoiser.h"

namespace fovea::denoise {
namespace {

constexpr std::int64_t kFewestSlices = 8;

/// The deviation with the least `error`, which falls and then rises.
double best_deviation(const std::function<double(double)>& error) {
  constexpr double kNarrowest = 0.3;
  constexpr double kWidest = 10;
  constexpr double kStep = 1.12;
  double deviation = 1;
  double least = error(deviation);
  for (const double step : {kStep, 1 / kStep}) {
    while (deviation * step > kNarrowest && deviation * step < kWidest) {
      const double next = error(deviation * step);
      if (!(next < least)) {
        break;
      }
      least = next;
      deviation *= step;
    }
  }
  return deviation;
}

double mean_square(const at::Tensor& errors, const Planes& truth) {
  return truth.data_of(errors).square().mean(at::kDouble).item<double>();
}

/// An exact result has 120 dB, so that means stay finite.
double decibels(const at::Tensor& result, const Planes& clean, double peak) {
  return -10 *
         std::log10(std::max(mean_square(result - clean.values, clean) / (peak * peak), 1e-12));
}

double mean_ssim(const at::Tensor& result, const Planes& clean, double peak) {
  if (std::min(result.size(2), result.size(3)) < kSsimWindow) {
    return kUndefined;
  }
  double sum = 0;
  double count = 0;
  for (std::int64_t frame = 0; frame < result.size(1); ++frame) {
    const auto page = [&](const at::Tensor& values) {
      return values.select(1, frame).to(at::kDouble);
    };
    at::Tensor map = ssim_map(page(result), page(clean.values), peak);
    map = clean.missing.defined() ? map.masked_select(window_means(page(clean.missing)) == 0) : map;
    sum += map.sum().item<double>();
    count += static_cast<double>(map.numel());
  }
  return sum / count;
}

}  // namespace

bool is_deep_volume(const ImageFacts& facts) {
  return facts.described.has_depth && facts.described.time_points == 1 &&
         facts.frames >= kFewestSlices;
}

at::Tensor blurred(at::Tensor values, double deviation, int axes) {
  for (std::int64_t axis = values.dim() - axes; axis < values.dim(); ++axis) {
    values = filter_axis(values, axis, gaussian_taps(values.size(axis), deviation));
  }
  return values;
}

NoiseScorer::NoiseScorer(const Study& study, std::optional<double> range, int axes)
    : MeanScorer("the best Gaussian blur"),
      study_(study),
      range_(range),
      axes_(axes),
      has_clean_(has_clean_images(study)) {}

std::vector<MetricInfo> NoiseScorer::declared() const {
  if (!has_clean_) {
    return {
        {.name = "spot_error", .title = "Error at hidden pixels, noise included", .direction = -1}};
  }
  return {{.name = "fitted_psnr", .title = "PSNR after fitting gain and offset", .unit = "dB"},
          {.name = "psnr", .title = "PSNR", .unit = "dB"},
          {.name = "ssim", .title = "SSIM", .most = 1}};
}

void NoiseScorer::add(std::int64_t index, const Fields& predicted) {
  if (has_clean_) {
    add_against_clean(index, predicted[kDenoisedField]);
  } else {
    add_at_spots(index, predicted[kGuessesField]);
  }
}

void NoiseScorer::add_against_clean(std::int64_t index, const at::Tensor& pixels) {
  const Planes noisy = planes_of(study_.image(index));
  const Planes clean = clean_planes(study_, index, noisy);
  const ImageFacts& facts = study_[index].facts(kCleanImage);
  const double peak = range_.value_or(
      power_of_two_range(facts.type, std::max(std::abs(facts.minimum), std::abs(facts.maximum))));
  const auto scores = [&](const at::Tensor& result) -> Metrics {
    // Any result fits a blank image exactly.
    return {{"fitted_psnr",
             facts.is_blank ? kUndefined : decibels(fitted_to(result, clean), clean, peak)},
            {"psnr", decibels(result, clean, peak)},
            {"ssim", mean_ssim(result, clean, peak)}};
  };
  const int axes = is_deep_volume(study_[index].facts()) ? 3 : 2;
  blurs_.push_back(best_deviation([&](double deviation) {
    return mean_square(fitted_to(blurred(noisy.values, deviation, axes), clean) - clean.values,
                       clean);
  }));
  add_row(
      scores(pixels.slice(3, 0, noisy.values.size(0)).movedim(3, 0).to(at::kFloat).contiguous()),
      scores(blurred(noisy.values, blurs_.back(), axes)));
}

void NoiseScorer::add_at_spots(std::int64_t index, const at::Tensor& guesses) {
  const Planes noisy = planes_of(study_.image(index));
  const Levels levels(noisy);
  const at::Tensor spots = regular_spots(noisy.values.sizes(), axes_);
  const Planes at_spots{levels.apply(noisy.values),
                        noisy.missing.defined() ? ~spots | noisy.missing : ~spots};
  const at::Tensor seen = (~spots).to(at::kFloat);
  const auto error_of_blur = [&](double deviation) {
    const at::Tensor means = blurred(at_spots.values * seen, deviation, axes_) /
                             blurred(seen, deviation, axes_).clamp_min(1e-30);
    return std::sqrt(mean_square(means - at_spots.values, at_spots));
  };
  blurs_.push_back(best_deviation(error_of_blur));
  add_row(
      {{"spot_error", std::sqrt(mean_square(levels.apply(guesses) - at_spots.values, at_spots))}},
      {{"spot_error", error_of_blur(blurs_.back())}});
}

void NoiseScorer::describe(Json& result, const Resampling& /*resampling*/,
                           Findings& findings) const {
  const MetricInfo headline = declared().front();
  const double own = number_from_json(result["metrics"][headline.name]);
  if (const double plain = baseline().metrics[headline.name];
      (own - plain) * headline.direction < 0) {
    findings.push_back(
        {FindingKind::no_gain, Severity::warning,
         fmt::format("a Gaussian blur does better, with a {} of {:.4g} against {:.4g}",
                     headline.name, plain, own)});
  }
}

}  // namespace fovea::denoise

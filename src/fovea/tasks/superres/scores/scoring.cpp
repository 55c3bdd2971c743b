#include "fovea/tasks/superres/scores/scoring.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "fovea/tasks/superres/model/enlarging.h"

namespace fovea::superres {
namespace {

/// A channel this many times fainter than the brightest would hardly count in a pooled error.
constexpr double kFaintChannel = 8;

/// [C, 1, 1]: the powers of two that bring the faint channels of a file up to its brightest.
at::Tensor channel_gains(const at::Tensor& pages) {
  at::Tensor largest = at::zeros({pages.size(3)});
  for (const at::Tensor& page : pages.unbind()) {
    largest = at::maximum(largest, page.to(at::kFloat).abs().amax({0, 1}));
  }
  if (!pages.is_floating_point()) {
    // Less than 8 bits' worth of levels is the camera's noise, not a finer scale.
    largest.clamp_min_(255);
  }
  const at::Tensor ratios = largest.max() / largest;
  const at::Tensor is_faint = ratios.ge(kFaintChannel) & ratios.isfinite();
  return at::where(is_faint, ratios.log2().floor().exp2(), 1).view({-1, 1, 1});
}

double psnr_of_exact_image(const at::Tensor& truth, const Levels& levels) {
  if (!levels.is_integer()) {
    constexpr int kFloatBits = 24;
    return 20 * std::log10(std::exp2(kFloatBits));
  }
  return 10 * std::log10(levels.peak * levels.peak * static_cast<double>(truth.numel()));
}

std::optional<Finding> size_finding(const Case& listed, int scale, std::int64_t least,
                                    Severity severity, const char* purpose) {
  const ImageFacts& high = listed.facts();
  if (std::min(high.height, high.width) / scale * scale >= least) {
    return std::nullopt;
  }
  return Finding{
      FindingKind::bad_label,
      severity,
      fmt::format("{}: {} x {} is too small {} at x{}: that needs {} pixels a side", listed.place(),
                  high.width, high.height, purpose, scale, (least + scale - 1) / scale * scale),
      {listed.file().string()}};
}

}  // namespace

PageScoring::PageScoring(Pairs pairs, std::vector<int> scales, Convention convention,
                         std::optional<int> channels)
    : pairs_(std::move(pairs)),
      scales_(std::move(scales)),
      convention_(convention),
      repeats_grey_((channels ? *channels : natural_channels(pairs_.study())) == 3),
      has_no_data_(has_no_data(pairs_.study())) {}

Score PageScoring::score(const Frame& frame, int scale, const at::Tensor& result) const {
  const Study& study = pairs_.study();
  const Levels levels = pairs_.ranges().levels_of(study[frame.index].facts());
  const std::int64_t colours = colour_channels(study[frame.index].facts());
  const std::int64_t channels = colours == 1 && repeats_grey_ ? 3 : colours;
  const at::Tensor pages = study.image(frame.index).pixels.narrow(3, 0, colours);
  at::Tensor truth = match_channels(
      planes_of(pages[frame.page].narrow(0, 0, result.size(1)).narrow(1, 0, result.size(2))),
      channels, levels.peak);
  at::Tensor made = match_channels(quantize(result, levels), channels, levels.peak);
  if (colours > 1 && levels.type != at::kByte) {
    const Fields gains =
        gains_->get(frame.index, [&] { return Fields{{"gains", channel_gains(pages)}}; });
    truth = truth * gains["gains"];
    made = made * gains["gains"];
  }
  const at::Tensor missing = has_no_data_ ? missing_in_window(pairs_.stored(frame, scale), 0, 0,
                                                              made.size(1), made.size(2))
                                          : at::Tensor();
  const double decibels = psnr(made, truth, levels.peak, scale, convention_, missing);
  const bool is_exact = std::isinf(decibels) && decibels > 0;
  return {.psnr = is_exact ? psnr_of_exact_image(truth, levels) : decibels,
          .ssim = ssim(made, truth, levels.peak, scale, missing),
          .is_exact = is_exact};
}

Score PageScoring::bicubic(const Frame& frame, int scale) const {
  return score(frame, scale, bicubic_of(pairs_.scored(frame, scale), scale, pairs_.edge()));
}

std::vector<PageScore> PageScoring::score_page(const Frame& frame, const Fields& predicted) const {
  std::vector<PageScore> scores;
  scores.reserve(scales_.size());
  for (const int scale : scales_) {
    const at::Tensor result = planes_of(predicted[enlarged_field(scale)][frame.page]);
    scores.push_back({score(frame, scale, result), bicubic(frame, scale)});
  }
  return scores;
}

at::Tensor bicubic_of(const Pair& pair, int scale, Edge edge) {
  return in_units_of(enlarge_bicubic(pair.low.values, scale, pair.low.levels, edge),
                     pair.low.levels, pair.high.levels);
}

void PageMeans::Sums::add(const Sums& more, double times) {
  if (times > 0) {
    count += times * more.count;
    own += times * more.own;
    bicubic += times * more.bicubic;
  }
}

PageMeans::PageMeans(std::vector<int> scales)
    : scales_(std::move(scales)), sums_(scales_.size()), bicubic_errs_(scales_.size()) {}

void PageMeans::add(std::int64_t row, const std::vector<PageScore>& scores) {
  for (std::size_t position = 0; position < scales_.size(); ++position) {
    std::vector<ScaleSums>& rows = sums_[position];
    rows.resize(std::max(std::ssize(rows), row + 1));
    const auto& [own, bicubic] = scores[position];
    (bicubic.is_exact ? rows[row].psnr_where_bicubic_is_exact : rows[row].psnr)
        .add({1, own.psnr, bicubic.psnr});
    if (!std::isnan(bicubic.ssim)) {
      rows[row].ssim.add({1, own.ssim, bicubic.ssim});
    }
    bicubic_errs_[position] = bicubic_errs_[position] || !bicubic.is_exact;
  }
}

Metrics PageMeans::metrics(std::span<const double> counts) const {
  Metrics metrics;
  for (std::size_t position = 0; position < scales_.size(); ++position) {
    Sums decibels;
    Sums similarity;
    for (std::size_t row = 0; row < counts.size(); ++row) {
      const ScaleSums& own = sums_[position][row];
      decibels.add(bicubic_errs_[position] ? own.psnr : own.psnr_where_bicubic_is_exact,
                   counts[row]);
      similarity.add(own.ssim, counts[row]);
    }
    const auto set_all = [&](const std::string& ending) {
      metrics.set("psnr" + ending, decibels.own / decibels.count);
      metrics.set("ssim" + ending, similarity.own / similarity.count);
      metrics.set("bicubic_psnr" + ending, decibels.bicubic / decibels.count);
      metrics.set("bicubic_ssim" + ending, similarity.bicubic / similarity.count);
    };
    if (position == 0) {
      set_all("");
    }
    if (scales_.size() > 1) {
      set_all(scale_ending(scales_[position]));
    }
  }
  return metrics;
}

std::string scale_ending(int scale) { return fmt::format("_x{}", scale); }

std::optional<Finding> too_small_to_score(const Case& listed, const std::vector<int>& scales,
                                          Convention convention) {
  for (const int scale : scales) {
    if (auto finding = size_finding(listed, scale, least_psnr_side(convention, scale),
                                    Severity::error, "to score")) {
      return finding;
    }
  }
  return std::nullopt;
}

std::optional<Finding> too_small_for_ssim(const Case& listed, const std::vector<int>& scales) {
  for (const int scale : scales) {
    if (auto finding =
            size_finding(listed, scale, least_ssim_side(scale), Severity::warning, "for SSIM")) {
      return finding;
    }
  }
  return std::nullopt;
}

}  // namespace fovea::superres

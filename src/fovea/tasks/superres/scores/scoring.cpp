#include "fovea/tasks/superres/scores/scoring.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/log.h"

namespace fovea::superres {
namespace {

at::Tensor in_units_of_high(const at::Tensor& values, const Pair& pair) {
  const double gain = pair.high.levels.peak / pair.low.levels.peak;
  return gain == 1 ? values : values * gain;
}

}  // namespace

Convention choose_convention(const std::string& name, bool is_benchmark_set) {
  const bool benchmark = name == "auto" ? is_benchmark_set : name == "benchmark";
  return benchmark ? Convention::benchmark : Convention::rgb;
}

Score score_of(const at::Tensor& result, const Picture& truth, int scale, Convention convention) {
  const at::Tensor quantized = quantize(result, truth.levels);
  return {.psnr = psnr(quantized, truth.values, truth.levels.peak, scale, convention),
          .ssim = ssim(quantized, truth.values, truth.levels.peak, scale)};
}

Score bicubic_score(const Pair& pair, int scale, Convention convention, Edge edge) {
  const at::Tensor enlarged = enlarge_bicubic(pair.low.values, scale, pair.low.levels, edge);
  return score_of(in_units_of_high(enlarged, pair), pair.high, scale, convention);
}

at::Tensor enlarge_pair(const Inference& inference, const Pair& pair, int scale) {
  const Enlarger enlarger = inference.enlarger(scale, pair.low.levels, pair.low.values.size(0));
  return in_units_of_high(enlarge_whole(enlarger, pair.low.values), pair);
}

at::Tensor score_row(const Score& result, const Score& bicubic) {
  return at::tensor({result.psnr, result.ssim, bicubic.psnr, bicubic.ssim}, at::kDouble);
}

Metrics mean_metrics(const at::Tensor& rows, const std::vector<int>& scales) {
  const at::Tensor means = rows.to(at::kDouble).mean(0);
  Metrics metrics;
  const auto add = [&](std::int64_t position, const std::string& ending) {
    std::int64_t column = 0;
    for (const char* name : {"psnr", "ssim", "bicubic_psnr", "bicubic_ssim"}) {
      metrics.set(name + ending, means[position][column++].item<double>());
    }
  };
  add(0, "");
  for (std::int64_t position = 0; scales.size() > 1 && position < std::ssize(scales); ++position) {
    add(position, fmt::format("_x{}", scales[position]));
  }
  return metrics;
}

std::int64_t scored_side(const ImageFacts& high, int scale) {
  return std::min(high.height, high.width) / scale * scale;
}

std::vector<Finding> size_findings(const ImageSet& images, const std::vector<std::int64_t>& sources,
                                   const Scoring& scoring) {
  std::vector<Finding> findings;
  for (const std::int64_t index : sources) {
    const Source& source = images.sources()[index];
    const std::string file = source.files.high.string();
    const auto report = [&](Severity severity, const char* purpose, int scale, std::int64_t least) {
      if (scored_side(source.high, scale) < least) {
        findings.push_back(
            {FindingKind::bad_label,
             severity,
             fmt::format("{}: {} x {} is too small {} at x{}: that needs {} pixels a side", file,
                         source.high.width, source.high.height, purpose, scale,
                         (least + scale - 1) / scale * scale),
             {file}});
        return true;
      }
      return false;
    };
    for (const int scale : scoring.scales) {
      if (!report(Severity::error, "to score", scale, least_psnr_side(scoring.convention, scale))) {
        report(Severity::warning, "for SSIM", scale, least_ssim_side(scale));
      }
    }
  }
  return findings;
}

std::string describe(const Scoring& scoring, const Ranges& ranges) {
  const bool benchmark = scoring.convention == Convention::benchmark;
  const int scale = scoring.scales.front();
  const std::string border = scoring.scales.size() > 1
                                 ? (benchmark ? "scale" : "scale + 6")
                                 : std::to_string(least_psnr_side(scoring.convention, scale) / 2);
  return fmt::format("PSNR at {} by the {} convention: {}, a border of {} pixels, peak {:g}",
                     scales_text(scoring.scales), convention_name(scoring.convention),
                     benchmark && scoring.channels == 3 ? "luma" : "all channels", border,
                     ranges.deepest().peak);
}

Json with_convention(Json result, const Scoring& scoring, const Ranges& ranges) {
  log_info(describe(scoring, ranges));
  result["convention"] = convention_name(scoring.convention);
  result["range"] = ranges.deepest().peak;
  result["scales"] = scoring.scales;
  return result;
}

Json scores_result(const at::Tensor& rows, const Scoring& scoring, const Ranges& ranges) {
  const Json result = {{"samples", rows.size(0)},
                       {"metrics", to_json(mean_metrics(rows, scoring.scales))}};
  return with_convention(result, scoring, ranges);
}

}  // namespace fovea::superres

#include "fovea/tasks/superres/scores/quality_scorer.h"

#include <algorithm>
#include <string_view>

#include "fovea/tasks/superres/model/enlarging.h"

namespace fovea::superres {
namespace {

constexpr std::string_view kBicubicPrefix = "bicubic_";

}  // namespace

QualityScorer::QualityScorer(PageScoring scoring, Json keys)
    : scoring_(std::move(scoring)), keys_(std::move(keys)), means_(scoring_.scales()) {}

std::vector<MetricInfo> QualityScorer::declared() const {
  const std::vector<int>& scales = scoring_.scales();
  std::vector<MetricInfo> all;
  const auto declare = [&](int scale, const std::string& ending, bool shown) {
    const std::string at_scale = scales.size() > 1 ? fmt::format(" at x{}", scale) : "";
    for (const MetricInfo& own : {MetricInfo{"psnr" + ending, "PSNR" + at_scale, "dB"},
                                  MetricInfo{"ssim" + ending, "SSIM" + at_scale}}) {
      all.push_back(own);
      all.back().shown = shown;
      all.push_back({.name = std::string(kBicubicPrefix) + own.name,
                     .title = "Bicubic " + own.title,
                     .unit = own.unit,
                     .shown = false,
                     .baseline_of = own.name});
    }
  };
  declare(scales.front(), "", true);
  for (std::size_t position = 0; scales.size() > 1 && position < scales.size(); ++position) {
    declare(scales[position], scale_ending(scales[position]), position > 0);
  }
  all.push_back({.name = "master_psnr", .title = "PSNR of the master alone", .unit = "dB"});
  all.push_back({.name = "branch_gain", .title = "Gain of the branches", .unit = "dB"});
  return all;
}

Metrics QualityScorer::metrics(std::span<const double> counts) const {
  Metrics all = means_.metrics(counts);
  if (master_means_) {
    all.set("master_psnr", master_means_->metrics(counts)["psnr"]);
    all.set("branch_gain", all["psnr"] - all["master_psnr"]);
  }
  return all;
}

void QualityScorer::add(std::int64_t index, const Fields& predicted) {
  for (const Frame& frame : frames_of(scoring_.pairs().study(), {index})) {
    pages_.push_back({frame, scoring_.score_page(frame, predicted)});
    means_.add(rows_, pages_.back().scores);
    if (const int scale = scoring_.scales().front(); predicted.has(master_field(scale))) {
      master_means_ = std::move(master_means_).value_or(PageMeans({scale}));
      const Score master =
          scoring_.score(frame, scale, planes_of(predicted[master_field(scale)][frame.page]));
      master_means_->add(rows_, {{master, pages_.back().scores.front().bicubic}});
    }
  }
  ++rows_;
}

Baseline QualityScorer::baseline() const {
  Baseline bicubic{.name = "bicubic"};
  for (const auto& [name, value] : metrics(std::vector<double>(rows_, 1))) {
    if (name.starts_with(kBicubicPrefix)) {
      bicubic.metrics.set(name.substr(kBicubicPrefix.size()), value);
    }
  }
  return bicubic;
}

void QualityScorer::describe(Json& result, const Resampling& /*resampling*/,
                             Findings& findings) const {
  const Pairs& pairs = scoring_.pairs();

  result["convention"] = convention_name(scoring_.convention());
  result["range"] = pairs.ranges().deepest().peak;
  result["scales"] = scoring_.scales();
  if (pairs.noise() > 0) {
    result["noise"] = pairs.noise();
  }
  result.update(keys_);
  if (const double gain = master_means_ ? number_from_json(result["metrics"]["branch_gain"]) : 0;
      gain < 0) {
    findings.push_back(
        {FindingKind::no_gain, Severity::warning,
         fmt::format(
             "the branches cost their master {:.3f} dB; keep the master, or train them for longer",
             -gain)});
  }

  const auto is_trivial = [](const ScoredPage& page) {
    return page.scores.front().bicubic.is_exact;
  };
  const bool all_are_trivial = std::ranges::all_of(pages_, is_trivial);
  for (const ScoredPage& page : pages_) {
    const Case& listed = pairs.study()[page.frame.index];
    const auto warn = [&](const std::string& message) {
      findings.push_back({FindingKind::unsuited,
                          Severity::warning,
                          fmt::format("{}: {}", frame_name(pairs.study(), page.frame), message),
                          {listed.file().string()}});
    };
    if (is_trivial(page)) {
      warn(all_are_trivial ? "bicubic already gives it exactly, as it does every other image"
                           : "bicubic already gives it exactly, so the mean PSNR leaves it out");
    } else if (const Score& own = page.scores.front().own; own.is_exact) {
      warn(fmt::format("the result equals the truth, which counts as {:.1f} dB", own.psnr));
    }
    if (const auto small = too_small_for_ssim(listed, scoring_.scales());
        small && page.frame.page == 0) {
      findings.push_back(*small);
    }
  }
}

}  // namespace fovea::superres

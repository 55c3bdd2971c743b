#include "fovea/report/metric_names.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string_view>

#include "fovea/base/text.h"

namespace fovea {
namespace {

struct KnownMetric {
  std::string_view pattern;
  /// Empty where the name itself reads well.
  std::string_view title;
  std::string_view unit;
  int direction = 0;
};

constexpr std::array<KnownMetric, 12> kKnownMetrics = {
    {{"auc", "AUC", "", 1},
     {"*accuracy", "", "%", 1},
     {"sensitivity", "", "", 1},
     {"specificity", "", "", 1},
     {"psnr", "PSNR", "dB", 1},
     {"ssim", "SSIM", "", 1},
     {"map", "mAP", "%", 1},
     {"ap", "AP", "%", 1},
     {"recall", "", "%", 1},
     {"relative_l2", "Relative L2 error", "", -1},
     {"*loss*", "", "", -1},
     {"*", "", "", 0}}};

const KnownMetric& known_metric(const std::string& name) {
  const std::string metric = parse_metric_name(name).metric;
  return *std::ranges::find_if(kKnownMetrics, [&](const KnownMetric& known) {
    return matches_pattern(metric, known.pattern);
  });
}

}  // namespace

MetricName parse_metric_name(std::string name) {
  constexpr std::string_view kBaseline = "bicubic";
  MetricName parts;
  if (const std::size_t at = name.rfind("_x");
      at != std::string::npos && parse_integer(name.substr(at + 2))) {
    parts.scale = name.substr(at + 1);
    name.resize(at);
  }
  if (name.starts_with(std::string(kBaseline) + "_")) {
    parts.baseline = kBaseline;
    name.erase(0, kBaseline.size() + 1);
  }
  parts.metric = name;
  return parts;
}

std::string metric_title(const std::string& name) {
  const MetricName parts = parse_metric_name(name);
  const std::string_view known = known_metric(name).title;
  std::string title = known.empty() ? join(split(parts.metric, '_'), " ") : std::string(known);
  if (parts.metric.starts_with("loss_")) {
    title = "loss term " + parts.metric.substr(5);
  }
  title = trim(parts.baseline + " " + title + " " + parts.scale);
  if (!title.empty() && (known.empty() || !parts.baseline.empty())) {
    title[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(title[0])));
  }
  return title;
}

std::string metric_unit(const std::string& name) { return std::string(known_metric(name).unit); }

int metric_direction(const std::string& name) { return known_metric(name).direction; }

}  // namespace fovea

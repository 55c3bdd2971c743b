#pragma once

#include <string>

namespace fovea {

/// What a name such as "bicubic_psnr_x3" is made of.
struct MetricName {
  /// "psnr".
  std::string metric;
  /// "bicubic", where the figure describes what the model has to beat.
  std::string baseline;
  /// "x3".
  std::string scale;
};

MetricName parse_metric_name(std::string name);

/// "Bicubic PSNR x3". An unknown name stays as it is, but for its underscores and first letter.
std::string metric_title(const std::string& name);
/// "dB", "%" or nothing.
std::string metric_unit(const std::string& name);
/// 1 where more is better, -1 where less is, and 0 where that is unknown.
int metric_direction(const std::string& name);

}  // namespace fovea

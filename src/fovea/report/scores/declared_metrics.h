// How to show metrics, as a result's `metric_info` declares it.
#pragma once

#include <string>
#include <vector>

#include "fovea/base/json/json.h"

namespace fovea {

struct DeclaredMetric {
  std::string name;
  std::string title;
  std::string unit;
  /// 1 where more is better, -1 where less is, and 0 where neither is or nobody said.
  int direction = 0;
  /// False for a loss, and for a figure that another name gives too.
  bool is_shown = false;
  /// The metric whose baseline this is, if it is one.
  std::string baseline_of;

  /// "PSNR, dB".
  std::string title_with_unit() const;
};

/// In the order of their declaration, the headline first.
using DeclaredMetrics = std::vector<DeclaredMetric>;

DeclaredMetrics declared_metrics(const Json& metric_info);

/// A name that was not declared gets a plain title, and is not shown.
DeclaredMetric declaration_of(const DeclaredMetrics& declared, const std::string& name);

/// "Per class" for "per_class", and "F1" for "f1".
std::string plain_title(const std::string& key);

}  // namespace fovea

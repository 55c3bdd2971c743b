#pragma once

#include <initializer_list>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "fovea/base/json/json.h"

namespace fovea {

inline constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

/// Named scores, in the order in which they were first set. An undefined one is NaN.
class Metrics {
 public:
  using Entry = std::pair<std::string, double>;

  Metrics() = default;
  Metrics(std::initializer_list<Entry> entries) : entries_(entries) {}

  void set(const std::string& name, double value);
  /// NaN when there is no such metric.
  double operator[](const std::string& name) const;
  bool empty() const { return entries_.empty(); }

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

Json to_json(const Metrics& metrics);
Metrics metrics_from_json(const Json& json);
/// "loss 0.4312  auc 0.9120".
std::string to_text(const Metrics& metrics);

}  // namespace fovea

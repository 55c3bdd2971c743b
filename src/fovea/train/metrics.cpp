#include "fovea/train/metrics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace fovea {

void Metrics::set(const std::string& name, double value) {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  if (found == entries_.end()) {
    entries_.emplace_back(name, value);
  } else {
    found->second = value;
  }
}

double Metrics::operator[](const std::string& name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  return found == entries_.end() ? kUndefined : found->second;
}

Json to_json(const Metrics& metrics) {
  Json object = Json::object();
  for (const auto& [name, value] : metrics) {
    object[name] = json_number(value);
  }
  return object;
}

Metrics metrics_from_json(const Json& json) {
  Metrics metrics;
  for (const auto& item : json.items()) {
    metrics.set(item.key(), number_from_json(item.value()));
  }
  return metrics;
}

std::string to_text(const Metrics& metrics) {
  std::string text;
  for (const auto& [name, value] : metrics) {
    text += fmt::format("{}{} {}", text.empty() ? "" : "  ", name,
                        std::isnan(value) ? "undefined" : fmt::format("{:#.4g}", value));
  }
  return text;
}

}  // namespace fovea

#include "fovea/report/scores/declared_metrics.h"

#include <algorithm>
#include <cctype>

#include "fovea/base/text/text.h"

namespace fovea {

std::string DeclaredMetric::title_with_unit() const {
  return unit.empty() ? title : title + ", " + unit;
}

DeclaredMetrics declared_metrics(const Json& metric_info) {
  DeclaredMetrics declared;
  for (const auto& item : metric_info.items()) {
    const Json& info = item.value();
    declared.push_back({.name = item.key(),
                        .title = info.at("title").get<std::string>(),
                        .unit = info.value("unit", ""),
                        .direction = info.value("direction", 0),
                        .is_shown = info.value("shown", true),
                        .baseline_of = info.value("baseline_of", "")});
  }
  return declared;
}

DeclaredMetric declaration_of(const DeclaredMetrics& declared, const std::string& name) {
  if (const auto found = std::ranges::find(declared, name, &DeclaredMetric::name);
      found != declared.end()) {
    return *found;
  }
  constexpr std::string_view kTerm = "loss_";
  return {.name = name,
          .title = name.starts_with(kTerm) ? "Loss term " + name.substr(kTerm.size())
                                           : plain_title(name)};
}

std::string plain_title(const std::string& key) {
  std::string title = join(split(key, '_'), " ");
  const bool is_abbreviation = title.size() <= 2;
  for (std::size_t index = 0; index < title.size() && (index == 0 || is_abbreviation); ++index) {
    title[index] = static_cast<char>(std::toupper(static_cast<unsigned char>(title[index])));
  }
  return title;
}

}  // namespace fovea

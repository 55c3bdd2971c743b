#include "fovea/tasks/classify/scores/thresholds.h"

#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea::classify {

ThresholdRule::ThresholdRule(const std::string& text) {
  const std::vector<std::string> parts = split(lowercase(text), '=');
  const std::string start = trim(parts.front());
  if (parts.size() == 1 && start == "youden") {
    aim = start;
    return;
  }
  aim = parts.size() == 2 ? start : "";
  value = parse_real(trim(parts.back())).value_or(NAN);
  const bool is_known =
      parts.size() == 1 || (value > 0 && (aim == "sensitivity" || aim == "specificity"));
  if (!is_known || !(value >= 0 && value <= 1)) {
    throw InputError(
        "--threshold: found '{}'; expected a probability from 0 to 1, youden, or a share such as "
        "sensitivity=0.9 or specificity=0.9",
        text);
  }
}

std::optional<double> ThresholdRule::choose(const std::vector<double>& probabilities,
                                            const std::vector<double>& truths) const {
  std::map<double, std::array<double, 2>, std::greater<>> tied;
  std::array<double, 2> totals{};
  for (std::size_t row = 0; row < truths.size(); ++row) {
    if (truths[row] >= 0 && !std::isnan(probabilities[row])) {
      ++tied[probabilities[row]].at(truths[row] > 0.5 ? 1 : 0);
      ++totals.at(truths[row] > 0.5 ? 1 : 0);
    }
  }
  if (totals[0] == 0 || totals[1] == 0) {
    return std::nullopt;
  }
  constexpr double kRounding = 1e-12;
  std::array<double, 2> called{};
  double best = -INFINITY;
  double chosen = 1;
  const auto consider = [&](double threshold) {
    const double sensitivity = called[1] / totals[1];
    const double specificity = 1 - (called[0] / totals[0]);
    const double reached = aim == "sensitivity" ? sensitivity : specificity;
    // Of those that reach the aim, the one that is best in the other respect, and then in its own.
    const double merit = aim == "youden" ? sensitivity + specificity
                         : reached < value - kRounding
                             ? -1
                             : sensitivity + specificity - ((1 - 1e-9) * reached);
    if (merit > best + (aim == "youden" ? kRounding : 0)) {
      best = merit;
      chosen = threshold;
    }
  };
  double above = 1;
  for (const auto& [probability, counts] : tied) {
    consider(std::midpoint(above, probability));
    called = {called[0] + counts[0], called[1] + counts[1]};
    above = probability;
  }
  consider(above / 2);
  return chosen;
}

}  // namespace fovea::classify

#include "fovea/train/optim/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

std::vector<std::int64_t> milestones_in_name(const std::string& name) {
  std::vector<std::int64_t> milestones;
  for (const std::string& part : split(name.substr(name.find('_') + 1), '_')) {
    const std::optional<std::int64_t> epoch = parse_integer(part);
    if (!epoch || *epoch < 1) {
      throw InputError("--schedule: '{}' in '{}' is not an epoch", part, name);
    }
    milestones.push_back(*epoch);
  }
  return milestones;
}

}  // namespace

Schedule::Schedule(ScheduleSettings settings) : settings_(std::move(settings)) {
  if (settings_.name.starts_with("step_")) {
    settings_.milestones = milestones_in_name(settings_.name);
    settings_.name = "multistep";
  }
  const std::vector<std::string> names = {"constant",    "step",   "multistep",
                                          "exponential", "cosine", "polynomial"};
  if (std::ranges::find(names, settings_.name) == names.end()) {
    throw InputError("--schedule: '{}' is not one of {}{}", settings_.name, join(names, ", "),
                     suggestion(settings_.name, names));
  }
  if (settings_.name == "multistep" && settings_.milestones.empty()) {
    throw InputError("--schedule multistep needs --milestones");
  }
}

double Schedule::factor(double step, std::int64_t total_steps, std::int64_t epoch) const {
  const auto total = static_cast<double>(total_steps);
  const double warmup_steps = std::round(settings_.warmup * total);
  const double warmth = step < warmup_steps ? std::min(1.0, (step + 1) / warmup_steps) : 1;

  const double progress = std::max(0.0, step - warmup_steps) / std::max(1.0, total - warmup_steps);
  if (settings_.name == "polynomial") {
    const double height = std::pow(std::max(1 - progress, 0.0), settings_.gamma.value_or(0.9));
    return warmth * std::lerp(settings_.final_share, 1.0, height);
  }
  if (settings_.name == "cosine") {
    // The small lead keeps a restart from landing one rounding error late.
    const double cycles = progress * (settings_.restarts + 1);
    const double phase = cycles - std::min<double>(std::floor(cycles + 1e-12), settings_.restarts);
    const double height = (1 + std::cos(std::numbers::pi * std::min(phase, 1.0))) / 2;
    return warmth * std::lerp(settings_.final_share, 1.0, height);
  }
  std::int64_t decays = 0;
  if (settings_.name == "step") {
    decays = epoch / settings_.decay_every;
  } else if (settings_.name == "multistep") {
    decays = std::ranges::count_if(settings_.milestones,
                                   [&](std::int64_t milestone) { return milestone <= epoch; });
  } else if (settings_.name == "exponential") {
    decays = epoch;
  }
  const double gamma = settings_.gamma.value_or(settings_.name == "exponential" ? 0.96 : 0.1);
  return warmth * std::pow(gamma, static_cast<double>(decays));
}

}  // namespace fovea

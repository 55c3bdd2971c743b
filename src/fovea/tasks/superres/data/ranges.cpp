#include "fovea/tasks/superres/data/ranges.h"

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/text.h"

namespace fovea::superres {
namespace {

double automatic_peak(at::ScalarType type, double largest) {
  if (type == at::kFloat) {
    return largest > 0 ? std::exp2(std::ceil(std::log2(largest))) : 1;
  }
  return std::max(std::exp2(std::ceil(std::log2(largest + 1))) - 1, 255.0);
}

}  // namespace

std::optional<double> parse_range(const std::string& text) {
  if (lowercase(trim(text)) == "auto") {
    return std::nullopt;
  }
  const double range = parse_real(trim(text)).value_or(0);
  if (!std::isfinite(range) || range <= 0) {
    throw InputError("--range: '{}' is neither a positive number nor auto", text);
  }
  return range;
}

Ranges::Ranges(const std::vector<ImageFacts>& files, std::optional<double> given,
               const std::optional<DataRange>& model) {
  std::map<at::ScalarType, double> largest;
  for (const ImageFacts& file : files) {
    if (file.readable) {
      largest[file.type] = std::max({largest[file.type], file.maximum, -file.minimum});
    }
  }
  for (const auto& [type, value] : largest) {
    peaks_[type] = model && model->type == type ? model->peak : automatic_peak(type, value);
    if (at::elementSize(type) > at::elementSize(deepest_.type)) {
      deepest_.type = type;
    }
  }
  // A run's own range comes back as an option when it is scored, and keeps its type then.
  const bool is_the_models = model && given == model->peak && largest.contains(model->type);
  if (given && !is_the_models) {
    peaks_[deepest_.type] = *given;
  }
  deepest_.peak = peaks_.try_emplace(deepest_.type, 255).first->second;
  for (const auto& [type, value] : largest) {
    if (value > peaks_[type]) {
      warning_ = fmt::format("the {} images have values up to {:g}, beyond the range of {:g}",
                             type_name(type), value, peaks_[type]);
    }
  }
}

Levels Ranges::levels_of(const ImageFacts& file) const {
  return {.type = file.type, .peak = peaks_.at(file.type), .ceiling = file.full_scale};
}

}  // namespace fovea::superres

#include "fovea/tasks/superres/data/ranges.h"

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/fitted_range.h"

namespace fovea::superres {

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

DataRange data_range_from_json(const Json& object) {
  const auto name = object.at("pixel_type").get<std::string>();
  const auto peak = object.at("range").get<double>();
  if (!std::isfinite(peak) || peak <= 0) {
    throw InputError("range is {}; expected a positive number", peak);
  }
  for (const at::ScalarType type : {at::kByte, at::kUInt16, at::kFloat}) {
    if (type_name(type) == name) {
      return {type, peak};
    }
  }
  throw InputError("the pixel type '{}' is not one of uint8, uint16, float32", name);
}

Ranges::Ranges(const Cases& cases, std::optional<double> given,
               const std::optional<DataRange>& model) {
  std::map<at::ScalarType, double> largest;
  for (const Case& listed : cases) {
    for (const auto& [role, image] : listed.images) {
      const ImageFacts& file = image.facts;
      largest[file.type] = std::max({largest[file.type], file.maximum, -file.minimum});
    }
  }
  for (const auto& [type, value] : largest) {
    peaks_[type] = model && model->type == type ? model->peak : power_of_two_range(type, value);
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
      findings_.push_back(
          {FindingKind::unsuited, Severity::warning,
           fmt::format("the {} images have values up to {:g}, beyond the range of {:g}",
                       type_name(type), value, peaks_[type])});
    }
  }
}

Levels Ranges::levels_of(const ImageFacts& file) const {
  Levels levels = stored_levels(file.type, file.full_scale, file.dicom);
  levels.peak = peaks_.at(file.type);
  return levels;
}

}  // namespace fovea::superres

#include "fovea/tasks/diffusion/data/reading.h"

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/hdf5/sample_axis.h"

namespace fovea::diffusion {
namespace {

constexpr const char* kHeavyIonCondition = "IC";
constexpr const char* kHeavyIonTarget = "chSpec";
constexpr std::size_t kFilesToSettleBy = 8;

using FieldShapes = std::map<std::string, std::vector<std::int64_t>>;

/// Empty for a bad file, which the audit reports later.
FieldShapes field_shapes_in(const Path& file) try {
  FieldShapes shapes;
  for (const Hdf5Dataset& dataset : field_datasets(*open_array_file(file))) {
    shapes[dataset.name] = dataset.shape;
  }
  return shapes;
} catch (const InputError&) {
  return {};
}

bool holds_only_x_and_y(const FieldShapes& shapes) {
  return shapes.size() == 2 && shapes.contains("x") && shapes.contains("y");
}

/// A file of conditions to sample from has no target.
bool has_heavy_ion_shapes(const FieldShapes& shapes) {
  const auto condition = shapes.find(kHeavyIonCondition);
  const auto target = shapes.find(kHeavyIonTarget);
  return condition != shapes.end() &&
         std::min(condition->second.end()[-2], condition->second.back()) >= 82 &&
         (target == shapes.end() ||
          (target->second.end()[-2] == 64 && target->second.back() == 64));
}

/// Like "event17_2.h5".
bool has_number_and_label(const Path& file) {
  const std::string stem = file.stem().string();
  return stem.size() > 2 && closing_digits(stem).size() == 1 && stem.end()[-2] == '_' &&
         !closing_digits(stem.substr(0, stem.size() - 2)).empty();
}

bool names_hold_labels(const std::vector<Path>& files, const std::vector<FieldShapes>& first,
                       const Reading& reading) {
  const bool single_events = std::ranges::any_of(first, [&](const FieldShapes& shapes) {
    return shapes.contains(reading.target) && shapes.at(reading.target).size() == 2;
  });
  const auto ends_in_digit = [](const Path& file) {
    return !closing_digits(file.stem().string()).empty();
  };
  return single_events &&
         (reading.target == kHeavyIonTarget ? std::ranges::any_of(files, ends_in_digit)
                                            : std::ranges::all_of(files, has_number_and_label));
}

}  // namespace

std::vector<std::string> field_names(const std::string& names) {
  std::vector<std::string> parts = split(names, ',');
  std::ranges::transform(parts, parts.begin(), trim);
  return parts;
}

Json reading_to_json(const Reading& reading) {
  Json stored = fields_to_json(reading);
  if (reading.sample_axis != "auto") {
    stored["sample_axis"] = reading.sample_axis;
  }
  return stored;
}

void reading_from_json(Reading& reading, const Json& stored) {
  fields_from_json(reading, stored);
  reading.sample_axis = stored.value("sample_axis", "auto");
}

void require_valid_axes(const Reading& reading) {
  const bool is_first = parse_sample_axis(reading.sample_axis) == 0;
  if (reading.sample_axis != "auto" && reading.first_axis == (is_first ? "channels" : "samples")) {
    throw InputError("--sample-axis {} contradicts --first-axis {}; give one of them",
                     reading.sample_axis, reading.first_axis);
  }
}

void settle_reading(Reading& reading, const std::vector<Path>& files) {
  std::vector<FieldShapes> first(std::min(files.size(), kFilesToSettleBy));
  std::transform(files.begin(), files.begin() + std::ssize(first), first.begin(), field_shapes_in);
  const bool x_to_y = std::ranges::any_of(first, holds_only_x_and_y);
  if (reading.condition.empty()) {
    reading.condition = x_to_y ? "x" : kHeavyIonCondition;
  }
  if (reading.target.empty()) {
    reading.target = x_to_y ? "y" : kHeavyIonTarget;
  }
  // Only a model that format version 1 imported still leaves its crop to the files.
  if (reading.crop == "auto") {
    const bool heavy_ion = reading.condition == kHeavyIonCondition &&
                           reading.target == kHeavyIonTarget &&
                           std::ranges::any_of(first, has_heavy_ion_shapes);
    reading.crop = heavy_ion ? kHeavyIonCrop : "none";
  }
  parse_crop(reading.crop);
  if (reading.label_rule == "auto") {
    const bool named = reading.label_dataset.empty() && names_hold_labels(files, first, reading);
    reading.label_rule = named ? "digit" : "none";
  }
}

void inherit_reading(Reading& reading, const Reading& stored) {
  const auto inherit = [&](std::string Reading::* field) {
    if ((reading.*field).empty() || reading.*field == "auto") {
      reading.*field = stored.*field;
    }
  };
  inherit(&Reading::condition);
  inherit(&Reading::target);
  inherit(&Reading::crop);
  reading.usual_sample_axis = stored.sample_axis;
  if (reading.label_dataset.empty() && reading.label_rule == "auto") {
    inherit(&Reading::label_dataset);
    inherit(&Reading::label_rule);
  }
}

std::optional<Crop> parse_crop(const std::string& text) {
  if (text == "none") {
    return std::nullopt;
  }
  const auto refuse = [&] {
    return InputError(
        "--crop: '{}' is not none, a central square's side such as 64, or rows and columns such "
        "as 18:82,18:82",
        text);
  };
  const auto read_span = [&](const std::string& part, std::optional<std::int64_t>& start) {
    const std::vector<std::string> ends = split(part, ':');
    const std::int64_t first = ends.size() == 2 ? parse_integer(trim(ends[0])).value_or(-1) : 0;
    const std::int64_t end = parse_integer(trim(ends.back())).value_or(-1);
    if (ends.size() > 2 || first < 0 || end <= first) {
      throw refuse();
    }
    start = ends.size() == 2 ? std::optional(first) : std::nullopt;
    return end - first;
  };
  const std::vector<std::string> parts = split(text, ',');
  // "18,64" could be a corner and a side, two ends, or two sides.
  if (parts.size() > 2 || (parts.size() == 2 && std::ranges::count(text, ':') != 2)) {
    throw refuse();
  }
  Crop crop;
  crop.height = read_span(parts.front(), crop.top);
  crop.width = read_span(parts.back(), crop.left);
  return crop;
}

void require_room_for(const Crop& crop, std::int64_t height, std::int64_t width,
                      const std::string& place) {
  const std::int64_t rows = crop.top.value_or(0) + crop.height;
  const std::int64_t columns = crop.left.value_or(0) + crop.width;
  if (height < rows || width < columns) {
    throw InputError("{} is {} x {}; expected at least {} x {} for the crop", place, height, width,
                     rows, columns);
  }
}

at::Tensor apply_crop(const at::Tensor& field, const Crop& crop, const std::string& place) {
  require_room_for(crop, field.size(1), field.size(2), place);
  return field.narrow(1, crop.top.value_or((field.size(1) - crop.height) / 2), crop.height)
      .narrow(2, crop.left.value_or((field.size(2) - crop.width) / 2), crop.width);
}

std::int64_t label_from_name(const Path& file, const std::string& rule) {
  if (rule == "none") {
    return 0;
  }
  const std::string digits = closing_digits(file.stem().string());
  if (rule == "digit" && digits.size() > 1) {
    throw InputError(
        "{}: the name ends in {}; expected a label of one digit (--label-rule number takes them "
        "all, last-digit the last, and none no label)",
        file.string(), digits);
  }
  const std::optional<std::int64_t> label = parse_integer(
      rule == "last-digit" && !digits.empty() ? digits.substr(digits.size() - 1) : digits);
  if (!label) {
    throw InputError("{}: the name does not end in a label; expected one like event17_2.h5",
                     file.string());
  }
  return *label;
}

}  // namespace fovea::diffusion

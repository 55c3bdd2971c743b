#include "fovea/tasks/diffusion/data/event_layout.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "fovea/base/error.h"
#include "fovea/tasks/diffusion/model/unet_sizes.h"

namespace fovea::diffusion {
namespace {

/// After the crop.
struct FieldSize {
  std::int64_t channels = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
};

[[noreturn]] void refuse_field_shape(const Path& file, const Hdf5Variable& field,
                                     const std::string& expected) {
  throw InputError("{}: '{}' has the shape [{}]; expected {}", file.string(), field.name,
                   fmt::join(field.shape, ", "), expected);
}

bool has_sample_axis(const EventFile& file, const Hdf5Variable& first, const Hdf5Variable& last,
                     const Reading& reading) {
  const auto [fewest, most] = std::minmax({first.shape.size(), last.shape.size()});
  if (fewest != 3 || most != 3) {
    return fewest > 2;
  }
  const std::optional<std::int64_t> given = parse_sample_axis(reading.sample_axis);
  const bool starts_agree = first.shape[0] == last.shape[0];
  const bool starts_with_one = starts_agree && first.shape[0] == 1;
  if (starts_with_one && given.value_or(0) == 0) {
    return false;  // One sample and one channel are the same.
  }
  if (reading.sample_axis != "auto") {
    return given.has_value();
  }
  if (reading.first_axis != "auto") {
    return reading.first_axis == "samples";
  }
  if (file.in_folder && first.is_reversed && (starts_agree || first.shape[2] == last.shape[2])) {
    refuse_field_shape(file.path, first,
                       "[H, W], or --sample-axis first or last, or none for channels");
  }
  if (file.in_folder && starts_agree) {
    refuse_field_shape(file.path, first,
                       "[H, W], or --first-axis samples or channels to say what the first axis "
                       "is, or --sample-axis for another");
  }
  return !file.in_folder;
}

SampleAxisClues clues_for(const ArrayFile& content, const Reading& reading) {
  SampleAxisClues clues{
      .given = reading.sample_axis, .usual = reading.usual_sample_axis, .size = reading.usual_size};
  if (!reading.label_dataset.empty() && content.has(reading.label_dataset)) {
    const std::int64_t labels =
        c10::multiply_integers(content.describe(reading.label_dataset).shape);
    clues.count = labels > 1 ? std::optional(labels) : std::nullopt;
  }
  return clues;
}

FieldSize stored_size(const Hdf5Fields& fields) {
  const auto refuse = [&](const std::string& expected) {
    refuse_field_shape(fields.path, fields.variable, expected);
  };
  const std::vector<std::int64_t> shape = fields.shape();
  if (shape.size() < 2 || shape.size() > 3 || std::ranges::min(fields.variable.shape) < 1) {
    refuse(fields.sample_axis ? "[samples, H, W] or [samples, C, H, W]" : "[H, W] or [C, H, W]");
  }
  const auto sides = std::span(shape).last(2);
  const std::int64_t channels = shape.size() == 3 ? shape[0] : 1;
  if (channels > 4 && sides[1] <= 4) {
    refuse("the channels before the rows and columns, not after them");
  }
  if (channels > kMostChannels || sides[0] > kMostFieldValues / channels / sides[1]) {
    refuse(fmt::format("at most {} channels and {} values in one field", kMostChannels,
                       kMostFieldValues));
  }
  if (fields.count() > kMostEventsInFile) {
    refuse(fmt::format("at most {} samples", kMostEventsInFile));
  }
  return {channels, sides[0], sides[1]};
}

/// `leading` is the field that gives the number of events.
FieldSize cropped_size(const Hdf5Fields& fields, const Hdf5Fields& leading, const Reading& reading,
                       bool is_target) {
  const FieldSize size = stored_size(fields);
  if (fields.count() != leading.count()) {
    refuse_field_shape(
        fields.path, fields.variable,
        fmt::format("{} samples, as in '{}'", leading.count(), leading.variable.name));
  }
  const std::optional<Crop> crop = parse_crop(reading.crop);
  if (!crop || (is_target && has_size_of(*crop, size.height, size.width))) {
    return size;
  }
  require_room_for(*crop, size.height, size.width,
                   fmt::format("{}: '{}'", fields.path.string(), fields.variable.name));
  return {size.channels, crop->height, crop->width};
}

FieldSize joined_size(const std::vector<Hdf5Fields>& all, const Hdf5Fields& leading,
                      const Reading& reading, bool is_target) {
  FieldSize joined = cropped_size(all.front(), leading, reading, is_target);
  for (const Hdf5Fields& fields : std::span(all).subspan(1)) {
    const FieldSize own = cropped_size(fields, leading, reading, is_target);
    if (own.height != joined.height || own.width != joined.width) {
      refuse_field_shape(fields.path, fields.variable,
                         fmt::format("fields of {} x {}, as in '{}'", joined.height, joined.width,
                                     all.front().variable.name));
    }
    joined.channels += own.channels;
  }
  return joined;
}

/// A data set's own name may hold a comma.
std::vector<Hdf5Variable> variables_of(const ArrayFile& content, const std::string& names,
                                       const Reading& reading) {
  std::vector<Hdf5Variable> variables;
  for (const std::string& name : content.has(names) ? std::vector{names} : field_names(names)) {
    variables.push_back(describe_variable(content, name, reading.as_stored));
  }
  return variables;
}

}  // namespace

Event lay_out_events(const EventFile& file, const ArrayFile& content, const Reading& reading,
                     EventUse use) {
  const bool needs_condition = use != EventUse::truth;
  const bool needs_target = use != EventUse::prediction;
  const std::vector<Hdf5Variable> leaders =
      variables_of(content, needs_condition ? reading.condition : reading.target, reading);
  const std::vector<Hdf5Variable> others =
      needs_condition && needs_target ? variables_of(content, reading.target, reading) : leaders;
  const Hdf5Variable& first = leaders.front();
  const Hdf5Variable& last = others.front();
  if (needs_condition && needs_target && first.name == last.name &&
      content.datasets().size() == 1 && reading.condition != reading.target) {
    throw InputError(
        "{}: it holds one array, and an event needs a condition and a target; give a folder with "
        "x.npy and y.npy, or a file that holds both",
        file.path.string());
  }

  std::optional<std::int64_t> axis;
  if (has_sample_axis(file, first, last, reading)) {
    axis = find_sample_axis(file.path, {first, last}, clues_for(content, reading));
  }
  const auto locate = [&](const std::vector<Hdf5Variable>& variables) {
    auto all = std::make_shared<std::vector<Hdf5Fields>>();
    for (const Hdf5Variable& variable : variables) {
      all->push_back(locate_fields(content, variable, axis));
    }
    return all;
  };
  Event event{.condition = needs_condition ? locate(leaders) : nullptr,
              .target = needs_target ? locate(others) : nullptr};
  const Hdf5Fields& leading = (needs_condition ? event.condition : event.target)->front();
  FieldSize condition =
      needs_condition ? joined_size(*event.condition, leading, reading, false) : FieldSize();
  const FieldSize target =
      needs_target ? joined_size(*event.target, leading, reading, true) : FieldSize();
  if (needs_condition && needs_target &&
      (condition.height != target.height || condition.width != target.width)) {
    throw InputError(
        "{}: '{}' is {} x {} and '{}' is {} x {}; expected one size, or a --crop that says which "
        "part of the condition goes with the target",
        file.path.string(), first.name, condition.height, condition.width, last.name, target.height,
        target.width);
  }

  if (!needs_condition &&
      (content.has(reading.condition) || content.has(field_names(reading.condition).front()))) {
    try {
      const std::vector<Hdf5Variable> variables = variables_of(content, reading.condition, reading);
      if (!axis || std::ssize(variables.front().shape) > std::max(*axis, -*axis - 1)) {
        event.condition = locate(variables);
        condition = joined_size(*event.condition, leading, reading, false);
      }
    } catch (const InputError&) {
      event.condition = nullptr;
    }
  }
  const FieldSize& sides = needs_target ? target : condition;
  event.shape = {condition.channels, target.channels, sides.height, sides.width};
  return event;
}

}  // namespace fovea::diffusion

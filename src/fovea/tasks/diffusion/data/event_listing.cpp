#include "fovea/tasks/diffusion/data/event_listing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <span>

#include "fovea/base/error.h"
#include "fovea/tasks/diffusion/model/unet_sizes.h"

namespace fovea::diffusion {
namespace {

/// What the events of one file have in common.
struct FileShape {
  /// Empty without a sample axis.
  std::optional<std::int64_t> rows;
  EventShape event;
};

/// After the crop.
struct FieldSize {
  std::int64_t channels = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
};

[[noreturn]] void refuse_field_shape(const Path& file, const Hdf5Dataset& field,
                                     const std::string& expected) {
  throw InputError("{}: '{}' has the shape [{}]; expected {}", file.string(), field.name,
                   fmt::join(field.shape, ", "), expected);
}

bool has_sample_axis(const EventFile& file, const Hdf5Dataset& first, const Hdf5Dataset& last,
                     const std::string& first_axis) {
  const auto [fewest, most] = std::minmax({first.shape.size(), last.shape.size()});
  if (fewest != 3 || most != 3) {
    return fewest > 2;
  }
  const bool lengths_agree = first.shape[0] == last.shape[0];
  if (first.shape[0] == 1 && lengths_agree) {
    return false;  // One sample and one channel are the same.
  }
  if (first_axis != "auto") {
    return first_axis == "samples";
  }
  if (file.in_folder && lengths_agree) {
    refuse_field_shape(file.path, first,
                       "[H, W], or --first-axis samples or channels to say what the first axis is");
  }
  return !file.in_folder;
}

FieldSize stored_size(const Path& file, const Hdf5Dataset& field, bool stacked) {
  const std::int64_t axes = std::ssize(field.shape) - (stacked ? 1 : 0);
  if (axes < 2 || axes > 3 || std::ranges::min(field.shape) < 1) {
    refuse_field_shape(file, field,
                       stacked ? "[samples, H, W] or [samples, C, H, W]" : "[H, W] or [C, H, W]");
  }
  const auto sides = std::span(field.shape).last(2);
  const std::int64_t channels = axes == 3 ? field.shape.end()[-3] : 1;
  if (channels > 4 && sides[1] <= 4) {
    refuse_field_shape(file, field, "the channels before the rows and columns, not after them");
  }
  if (channels > kMostChannels || sides[0] > kMostFieldValues / channels / sides[1]) {
    refuse_field_shape(file, field,
                       fmt::format("at most {} channels and {} values in one field", kMostChannels,
                                   kMostFieldValues));
  }
  if (stacked && field.shape[0] > kMostEventsInFile) {
    refuse_field_shape(file, field, fmt::format("at most {} samples", kMostEventsInFile));
  }
  return {channels, sides[0], sides[1]};
}

FileShape shape_of_file(const EventFile& file, const Hdf5Reader& content, const Reading& reading,
                        EventUse use) {
  const bool needs_condition = use != EventUse::truth;
  const bool needs_target = use != EventUse::prediction;
  const Hdf5Dataset first = content.describe(needs_condition ? reading.condition : reading.target);
  const Hdf5Dataset last = content.describe(needs_target ? reading.target : reading.condition);
  const bool stacked = has_sample_axis(file, first, last, reading.first_axis);
  const std::optional<Crop> crop = parse_crop(reading.crop);

  const auto size_of = [&](const Hdf5Dataset& field, bool is_target) {
    const FieldSize size = stored_size(file.path, field, stacked);
    if (stacked && field.shape[0] != first.shape[0]) {
      refuse_field_shape(file.path, field,
                         fmt::format("{} samples, as in '{}'", first.shape[0], first.name));
    }
    if (!crop || (is_target && has_size_of(*crop, size.height, size.width))) {
      return size;
    }
    require_room_for(*crop, size.height, size.width,
                     fmt::format("{}: '{}'", file.path.string(), field.name));
    return FieldSize{size.channels, crop->height, crop->width};
  };
  FieldSize condition = needs_condition ? size_of(first, false) : FieldSize();
  const FieldSize target = needs_target ? size_of(last, true) : FieldSize();
  if (needs_condition && needs_target &&
      (condition.height != target.height || condition.width != target.width)) {
    throw InputError(
        "{}: '{}' is {} x {} and '{}' is {} x {}; expected one size, or a --crop that says which "
        "part of the condition goes with the target",
        file.path.string(), first.name, condition.height, condition.width, last.name, target.height,
        target.width);
  }
  if (!needs_condition && content.has(reading.condition)) {
    try {
      condition = size_of(content.describe(reading.condition), false);
    } catch (const InputError&) {
      condition = {};
    }
  }
  const FieldSize& sides = needs_target ? target : condition;
  return {stacked ? std::optional(first.shape[0]) : std::nullopt,
          {condition.channels, target.channels, sides.height, sides.width}};
}

std::vector<std::int64_t> labels_in(const Hdf5Reader& content, const Reading& reading,
                                    std::int64_t count) {
  std::vector<std::int64_t> labels(count);
  if (reading.label || reading.label_dataset.empty()) {
    std::ranges::fill(labels, reading.label ? *reading.label
                                            : label_from_name(content.path(), reading.label_rule));
    return labels;
  }
  const at::Tensor stored = content.read(reading.label_dataset, at::kLong).flatten();
  if (stored.numel() != count && stored.numel() != 1) {
    refuse_field_shape(content.path(), content.describe(reading.label_dataset),
                       count == 1 ? "one label" : fmt::format("{} labels, or one for all", count));
  }
  at::from_blob(labels.data(), {count}, at::kLong).copy_(stored);
  return labels;
}

Case event_case(const EventFile& file, std::optional<std::int64_t> row, const Event& event) {
  Case listed{.name = row ? fmt::format("{}[{}]", file.name, *row) : file.name, .detail = event};
  listed.images[kMainImage] = {file.path, row};
  if (event.shape.target_channels > 0) {
    listed.images[target_role(listed)] = {file.path, row};
  }
  return listed;
}

Finding event_fault(FindingKind kind, const Path& file, const std::string& message) {
  return {kind, Severity::error, message, {file.string()}};
}

std::string event_shape_text(const EventShape& shape) {
  return fmt::format("{} x {} with {} + {} channels", shape.height, shape.width,
                     shape.condition_channels, shape.target_channels);
}

}  // namespace

Cases list_events(const EventFile& file, const Reading& reading, EventUse use) {
  FindingKind at_stake =
      std::filesystem::exists(file.path) ? FindingKind::unreadable : FindingKind::missing;
  try {
    const Hdf5Reader content(file.path);
    const FileShape shape = shape_of_file(file, content, reading, use);
    at_stake = FindingKind::bad_label;
    Cases events;
    for (const std::int64_t label : labels_in(content, reading, shape.rows.value_or(1))) {
      const auto row = shape.rows ? std::optional(std::ssize(events)) : std::nullopt;
      events.push_back(event_case(file, row, {label, shape.event}));
      events.back().label = std::to_string(label);
    }
    return events;
  } catch (const InputError& failure) {
    Case faulty = event_case(file, std::nullopt, {});
    faulty.fault = event_fault(at_stake, file.path, failure.what());
    return {faulty};
  }
}

void mark_misfits(Cases& events, std::int64_t label_count) {
  std::map<EventShape, std::int64_t> counts;
  EventShape commonest;
  for (const Case& event : events) {
    if (!event.fault && ++counts[event.as<Event>().shape] > counts[commonest]) {
      commonest = event.as<Event>().shape;
    }
  }
  for (Case& event : events) {
    if (event.fault) {
      continue;
    }
    const auto& [label, shape] = event.as<Event>();
    const Path& file = event.file();
    if (shape != commonest) {
      event.fault = event_fault(
          FindingKind::unreadable, file,
          fmt::format("{}: its fields are {}; expected {}, like most events", event.place(),
                      event_shape_text(shape), event_shape_text(commonest)));
    } else if (label < 0 || label >= label_count) {
      event.fault =
          event_fault(FindingKind::bad_label, file,
                      fmt::format("{}: its label is {}; expected 0 to {}, as --label-count is {}",
                                  event.place(), label, label_count - 1, label_count));
    }
  }
}

}  // namespace fovea::diffusion

#include "fovea/tasks/diffusion/data/event_listing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "fovea/base/error.h"

namespace fovea::diffusion {
namespace {

bool reads_label_dataset(const Reading& reading) {
  return !reading.label && !reading.label_dataset.empty();
}

/// Those with a field or a label that was never written.
std::vector<bool> unwritten_events(const ArrayFile& content, const Event& event,
                                   const Reading& reading, std::int64_t count) {
  std::vector<bool> unwritten(count);
  const auto add = [&](const Hdf5Fields& fields) {
    const std::vector<bool> own = unwritten_samples(content, fields);
    for (std::int64_t row = 0; row < count; ++row) {
      unwritten[row] = unwritten[row] || own[row];
    }
  };
  for (const auto& fields : {event.condition, event.target}) {
    if (fields) {
      std::ranges::for_each(*fields, add);
    }
  }
  if (reads_label_dataset(reading) && content.has(reading.label_dataset)) {
    const Hdf5Dataset labels = content.describe(reading.label_dataset);
    if (labels.numeric && labels.shape == std::vector{count}) {
      // Not by the rest of a chunk, as 0 is a label.
      const std::vector<double> shares = content.written_shares(labels.name, 0);
      for (std::int64_t row = 0; row < count; ++row) {
        unwritten[row] = unwritten[row] || shares[row] == 0;
      }
    }
  }
  return unwritten;
}

std::vector<std::int64_t> labels_in(const ArrayFile& content, const Reading& reading,
                                    std::int64_t count) {
  std::vector<std::int64_t> labels(count);
  if (!reads_label_dataset(reading)) {
    std::ranges::fill(labels, reading.label ? *reading.label
                                            : label_from_name(content.path(), reading.label_rule));
    return labels;
  }
  const Hdf5Variable variable =
      describe_variable(content, reading.label_dataset, reading.as_stored);
  const at::Tensor stored = content.read(variable.name, at::kLong).flatten();
  if (stored.numel() != count && stored.numel() != 1) {
    throw InputError("{}: '{}' has the shape [{}]; expected {}", content.path().string(),
                     variable.name, fmt::join(variable.shape, ", "),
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

Finding unwritten_finding(const Path& file, const std::vector<bool>& unwritten) {
  const std::string what =
      unwritten.size() == 1
          ? "its event was never written in full, and is left out"
          : fmt::format(
                "{} of its {} events were never written in full, and are left out; the "
                "first is in row {}",
                std::count(unwritten.begin(), unwritten.end(), true), unwritten.size(),
                std::find(unwritten.begin(), unwritten.end(), true) - unwritten.begin());
  return {FindingKind::left_out, Severity::warning, file.string() + ": " + what, {file.string()}};
}

}  // namespace

Cases list_events(const EventFile& file, const Reading& reading, EventUse use) {
  FindingKind at_stake =
      std::filesystem::exists(file.path) ? FindingKind::unreadable : FindingKind::missing;
  try {
    const std::shared_ptr<const ArrayFile> opened = open_array_file(file.path);
    const ArrayFile& content = *opened;
    Event event = lay_out_events(file, content, reading, use);
    const Hdf5Fields& fields = (event.target ? event.target : event.condition)->front();
    const std::vector<bool> unwritten =
        reading.as_stored ? std::vector<bool>(fields.count())
                          : unwritten_events(content, event, reading, fields.count());
    const Finding gap = unwritten_finding(file.path, unwritten);
    at_stake = FindingKind::bad_label;
    Cases events;
    for (const std::int64_t label : labels_in(content, reading, fields.count())) {
      const std::int64_t row = std::ssize(events);
      event.label = label;
      events.push_back(
          event_case(file, fields.sample_axis ? std::optional(row) : std::nullopt, event));
      events.back().label = std::to_string(label);
      events.back().fault = unwritten[row] ? std::optional(gap) : std::nullopt;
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
    const std::int64_t label = label_of(event);
    const EventShape& shape = event.as<Event>().shape;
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

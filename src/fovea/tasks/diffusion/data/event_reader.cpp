#include "fovea/tasks/diffusion/data/event_reader.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "fovea/base/error.h"
#include "fovea/tasks/diffusion/model/layout.h"

namespace fovea::diffusion {
namespace {

constexpr std::size_t kRecentFiles = 4;

[[noreturn]] void refuse_field_shape(const Path& file, const Hdf5Dataset& field,
                                     const std::string& expected) {
  throw InputError("{}: '{}' has the shape [{}]; expected {}", file.string(), field.name,
                   fmt::join(field.shape, ", "), expected);
}

void require_field_shape(const Path& file, const Hdf5Dataset& field, bool stacked) {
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
}

at::Tensor read_stored_field(const Hdf5Reader& file, const std::string& name, const Event& event) {
  const at::Tensor field = event.row ? file.read_rows(name, *event.row, 1)[0] : file.read(name);
  return field.dim() == 2 ? field.unsqueeze(0) : field;
}

}  // namespace

std::string Event::place() const {
  return row ? fmt::format("{}[{}]", file.string(), *row) : file.string();
}

EventReader::EventReader(const Reading& reading)
    : reading_(reading), crop_(parse_crop(reading.crop)) {}

std::shared_ptr<const Hdf5Reader> EventReader::open(const Path& file) const {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(recent_files_, file, &Hdf5Reader::path);
  if (known != recent_files_.end()) {
    return *known;
  }
  recent_files_.push_back(std::make_shared<const Hdf5Reader>(file));
  if (recent_files_.size() > kRecentFiles) {
    recent_files_.pop_front();
  }
  return recent_files_.back();
}

bool EventReader::has_sample_axis(const EventFile& file,
                                  const std::vector<Hdf5Dataset>& fields) const {
  const auto [fewest, most] =
      std::minmax({fields.front().shape.size(), fields.back().shape.size()});
  if (fewest != 3 || most != 3) {
    return fewest > 2;
  }
  const std::int64_t length = fields.front().shape[0];
  const bool lengths_agree = length == fields.back().shape[0];
  if (length == 1 && lengths_agree) {
    return false;  // One sample and one channel are the same.
  }
  if (reading_.first_axis != "auto") {
    return reading_.first_axis == "samples";
  }
  if (file.in_folder && lengths_agree) {
    refuse_field_shape(file.path, fields.front(),
                       "[H, W], or --first-axis samples or channels to say what the first axis is");
  }
  return !file.in_folder;
}

std::vector<Event> EventReader::events_in(const EventFile& file) const {
  const auto content = open(file.path);
  std::vector<Hdf5Dataset> fields;
  for (const std::string& name : {reading_.condition, reading_.target}) {
    if (!name.empty()) {
      fields.push_back(content->describe(name));
    }
  }
  const bool stacked = has_sample_axis(file, fields);
  for (const Hdf5Dataset& field : fields) {
    require_field_shape(file.path, field, stacked);
  }
  if (!stacked) {
    return {{.file = file.path, .name = file.name}};
  }
  const std::int64_t rows = fields.front().shape[0];
  if (fields.back().shape[0] != rows) {
    refuse_field_shape(file.path, fields.back(),
                       fmt::format("{} samples, as in '{}'", rows, fields.front().name));
  }
  std::vector<Event> events(rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    events[row] = {.file = file.path, .row = row, .name = fmt::format("{}[{}]", file.name, row)};
  }
  return events;
}

std::vector<std::int64_t> EventReader::labels_in(const Path& file, std::int64_t count) const {
  std::vector<std::int64_t> labels(count);
  if (reading_.label || reading_.label_dataset.empty()) {
    std::ranges::fill(
        labels, reading_.label ? *reading_.label : label_from_name(file, reading_.label_rule));
    return labels;
  }
  const auto content = open(file);
  const at::Tensor stored = content->read(reading_.label_dataset, at::kLong).flatten();
  if (stored.numel() != count && stored.numel() != 1) {
    refuse_field_shape(file, content->describe(reading_.label_dataset),
                       count == 1 ? "one label" : fmt::format("{} labels, or one for all", count));
  }
  at::from_blob(labels.data(), {count}, at::kLong).copy_(stored);
  return labels;
}

Fields EventReader::read(const Event& event) const {
  const auto content = open(event.file);
  Fields fields;
  const auto add = [&](const std::string& role, const std::string& name) {
    at::Tensor field = read_stored_field(*content, name, event);
    const bool is_cut_already = crop_ && role == "target" && field.size(1) == crop_->height &&
                                field.size(2) == crop_->width;
    if (crop_ && !is_cut_already) {
      // A copy, so that a cached field does not keep what was cut off.
      field = apply_crop(field, *crop_, fmt::format("{}: '{}'", event.place(), name))
                  .clone(at::MemoryFormat::Contiguous);
    }
    fields.set(role, field);
  };
  if (!reading_.condition.empty()) {
    add("condition", reading_.condition);
  }
  if (!reading_.target.empty()) {
    add("target", reading_.target);
  }
  return fields;
}

}  // namespace fovea::diffusion

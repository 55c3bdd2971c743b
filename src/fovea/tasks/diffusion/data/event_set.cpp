#include "fovea/tasks/diffusion/data/event_set.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/log.h"
#include "fovea/base/progress.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/tasks/diffusion/model/layout.h"
#include "fovea/weights/tensor_bytes.h"

namespace fovea::diffusion {
namespace {

constexpr std::int64_t kLabelsInNames = 3;

/// An event on its way through the survey. A bad file as a whole is one such too.
struct Candidate {
  Event event;
  EventShape shape;
  std::optional<Finding> fault;
};

Finding event_fault(FindingKind kind, const Path& file, const std::string& message,
                    bool skipped = false) {
  return {kind,
          skipped ? Severity::warning : Severity::error,
          skipped ? "skipped " + message : message,
          {file.string()}};
}

std::vector<Candidate> candidates_in(const EventFile& file, const EventReader& reader, bool skip) {
  FindingKind at_stake =
      std::filesystem::exists(file.path) ? FindingKind::unreadable : FindingKind::missing;
  try {
    std::vector<Event> events = reader.events_in(file);
    at_stake = FindingKind::bad_label;
    const std::vector<std::int64_t> labels = reader.labels_in(file.path, std::ssize(events));
    std::vector<Candidate> candidates(events.size());
    for (std::size_t index = 0; index < events.size(); ++index) {
      candidates[index].event = std::move(events[index]);
      candidates[index].event.label = labels[index];
    }
    return candidates;
  } catch (const InputError& failure) {
    return {{.fault = event_fault(at_stake, file.path, failure.what(),
                                  skip && at_stake != FindingKind::bad_label)}};
  }
}

EventShape shape_of_event(const Fields& fields, const Event& event, const Reading& reading) {
  const at::Tensor& first = fields.begin()->second;
  const EventShape shape{fields.has("condition") ? fields["condition"].size(0) : 0,
                         fields.has("target") ? fields["target"].size(0) : 0, first.size(1),
                         first.size(2)};
  if (fields.has("target") && fields["target"].sizes().slice(1) != first.sizes().slice(1)) {
    throw InputError("{}: '{}' is {} x {} and '{}' is {} x {}; expected one size, or a --crop",
                     event.place(), reading.condition, shape.height, shape.width, reading.target,
                     fields["target"].size(1), fields["target"].size(2));
  }
  return shape;
}

/// Refuses values that the transform cannot take, and gives the checksum of the field.
std::uint64_t vet_values(const at::Tensor& field, const std::string& name,
                         const std::string& transform, const Event& event) {
  const std::span values(field.const_data_ptr<float>(), static_cast<std::size_t>(field.numel()));
  const float floor = transform == "log1p" ? -1 : -INFINITY;
  const auto bad = std::ranges::find_if(
      values, [&](float value) { return !std::isfinite(value) || value <= floor; });
  if (bad != values.end()) {
    const std::int64_t offset = bad - values.begin();
    throw InputError("{}: '{}' holds {} at row {}, column {} of the field; expected {}",
                     event.place(), name, *bad, offset / field.size(2) % field.size(1),
                     offset % field.size(2),
                     std::isfinite(*bad) ? "values above -1 for log1p" : "finite float32 values");
  }
  return checksum(tensor_bytes(field));
}

void vet_fields(Candidate& candidate, const EventReader& reader, const Reading& reading,
                const SurveyRules& rules) {
  Event& event = candidate.event;
  FindingKind at_stake = FindingKind::unreadable;
  try {
    const Fields fields = reader.read(event);
    candidate.shape = shape_of_event(fields, event, reading);
    at_stake = FindingKind::bad_label;
    if (fields.has("condition")) {
      event.condition_checksum =
          vet_values(fields["condition"], reading.condition, rules.condition_transform, event);
    }
    if (fields.has("target")) {
      event.target_checksum =
          vet_values(fields["target"], reading.target, rules.target_transform, event);
    }
  } catch (const InputError& failure) {
    candidate.fault = event_fault(at_stake, event.file, failure.what(), rules.skip_unreadable);
  }
}

std::vector<Candidate> read_candidates(const std::vector<EventFile>& files,
                                       const EventReader& reader, const Reading& reading,
                                       const SurveyRules& rules) {
  // One file after another, as the HDF5 library serves one thread at a time anyway.
  std::vector<Candidate> all;
  Progress progress("reading fields", files.size() > 1 ? std::ssize(files) : 0);
  const SingleThreaded single_threaded;
  for (const EventFile& file : files) {
    for (Candidate& candidate : candidates_in(file, reader, rules.skip_unreadable)) {
      if (!candidate.fault) {
        vet_fields(candidate, reader, reading, rules);
      }
      all.push_back(std::move(candidate));
      progress.advance(files.size() > 1 ? 0 : 1);
    }
    progress.advance(files.size() > 1 ? 1 : 0);
  }
  return all;
}

EventShape commonest_shape(const std::vector<Candidate>& candidates) {
  std::map<EventShape, std::int64_t> counts;
  EventShape commonest;
  for (const Candidate& candidate : candidates) {
    if (!candidate.fault && ++counts[candidate.shape] > counts[commonest]) {
      commonest = candidate.shape;
    }
  }
  return commonest;
}

std::int64_t count_labels(const std::vector<Candidate>& candidates, const Reading& reading) {
  if (reading.label_count) {
    return *reading.label_count;
  }
  if (reading.label_dataset.empty() && !reading.label) {
    return reading.label_rule == "none" ? 1 : kLabelsInNames;
  }
  std::int64_t largest = 0;
  for (const Candidate& candidate : candidates) {
    largest = std::max(largest, candidate.event.label);
  }
  return std::min(largest, kMostLabels - 1) + 1;
}

std::string event_shape_text(const EventShape& shape) {
  return fmt::format("{} x {} with {} + {} channels", shape.height, shape.width,
                     shape.condition_channels, shape.target_channels);
}

std::optional<Finding> misfit_in(const EventSet& set, const Candidate& candidate, bool skip) {
  const Event& event = candidate.event;
  if (candidate.shape != set.shape) {
    return event_fault(
        FindingKind::unreadable, event.file,
        fmt::format("{}: its fields are {}; expected {}, like most events", event.place(),
                    event_shape_text(candidate.shape), event_shape_text(set.shape)),
        skip);
  }
  if (event.label < 0 || event.label >= set.label_count) {
    return event_fault(
        FindingKind::bad_label, event.file,
        fmt::format("{}: its label is {}; expected 0 to {}, as --label-count is {}", event.place(),
                    event.label, set.label_count - 1, set.label_count));
  }
  return std::nullopt;
}

}  // namespace

EventSet survey_events(const std::vector<EventFile>& files, const Reading& reading,
                       const SurveyRules& rules) {
  EventSet set{.reader = std::make_shared<EventReader>(reading)};
  std::vector<Candidate> candidates = read_candidates(files, *set.reader, reading, rules);
  set.shape = commonest_shape(candidates);
  set.label_count = count_labels(candidates, reading);
  for (Candidate& candidate : candidates) {
    const std::optional<Finding> fault =
        candidate.fault ? candidate.fault : misfit_in(set, candidate, rules.skip_unreadable);
    if (fault) {
      set.findings.push_back(*fault);
    } else {
      set.events.push_back(std::move(candidate.event));
    }
  }
  if (set.events.empty()) {
    // With nothing left, skipping cannot help.
    for (Finding& finding : set.findings) {
      finding.severity = Severity::error;
    }
  }
  return set;
}

EventSet hold_condition(at::Tensor condition, const std::string& name, const Reading& reading,
                        const SurveyRules& rules) {
  if (const std::optional<Crop> crop = parse_crop(reading.crop)) {
    condition = apply_crop(condition, *crop, name);
  }
  const Fields fields = {{"condition", condition.contiguous()}};
  Event event{.file = name, .name = name, .label = reading.label.value_or(0)};
  event.condition_checksum =
      vet_values(fields["condition"], reading.condition, rules.condition_transform, event);
  return {.events = {event}, .shape = shape_of_event(fields, event, reading), .held = {fields}};
}

void require_sound(const EventSet& set) {
  require_no_errors(set.findings);
  for (const std::string& line : summarize_warnings(set.findings)) {
    log_warning(line);
  }
}

}  // namespace fovea::diffusion

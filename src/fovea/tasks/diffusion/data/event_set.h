#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fovea/data/study/findings.h"
#include "fovea/tasks/diffusion/data/event_reader.h"

namespace fovea::diffusion {

/// After the crop. A field that is not read has 0 channels.
struct EventShape {
  std::int64_t condition_channels = 0;
  std::int64_t target_channels = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;

  auto operator<=>(const EventShape&) const = default;
};

/// The sound events of some files, all of one shape, and what was wrong with the others.
struct EventSet {
  std::shared_ptr<const EventReader> reader;
  std::vector<Event> events;
  EventShape shape;
  /// The number of classes: every label is below it.
  std::int64_t label_count = 1;
  std::vector<Finding> findings;
  /// Without a reader: the fields of each event.
  std::vector<Fields> held;

  std::int64_t size() const { return std::ssize(events); }
  Fields read(std::int64_t index) const {
    return reader ? reader->read(events[index]) : held[index];
  }
};

struct SurveyRules {
  /// Events with bad fields are warnings, not errors. Either way they are left out.
  bool skip_unreadable = false;
  /// With "log1p", values must be above -1.
  std::string condition_transform = "none";
  std::string target_transform = "none";
};

/// Reads every event once, and checks its shape, values and label.
EventSet survey_events(const std::vector<EventFile>& files, const Reading& reading,
                       const SurveyRules& rules);

/// The one event of a condition that is in memory, as float32 [C, H, W] before the crop.
/// `name` starts an error's message.
EventSet hold_condition(at::Tensor condition, const std::string& name, const Reading& reading,
                        const SurveyRules& rules);

/// Throws if there are errors, as there are without events, and logs the warnings.
void require_sound(const EventSet& set);

}  // namespace fovea::diffusion

// Where the events of one file lie in its data sets.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "fovea/io/hdf5/hdf5_fields.h"
#include "fovea/tasks/diffusion/data/event_files.h"
#include "fovea/tasks/diffusion/data/events.h"
#include "fovea/tasks/diffusion/data/reading.h"

namespace fovea::diffusion {

inline constexpr std::int64_t kMostFieldValues = std::int64_t{1} << 26;
inline constexpr std::int64_t kMostEventsInFile = 10'000'000;

/// Which fields are read, and what for.
enum class EventUse : std::uint8_t {
  training,
  evaluation,
  /// Only the condition.
  prediction,
  /// The target, and the condition where the file has one that fits, as it groups and pairs events.
  truth,
};

/// What all events of the file have in common, which is all but the label.
Event lay_out_events(const EventFile& file, const ArrayFile& content, const Reading& reading,
                     EventUse use);

}  // namespace fovea::diffusion

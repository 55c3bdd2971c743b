// The events of one file, from the shapes of its data sets and its labels.
#pragma once

#include <cstdint>
#include <vector>

#include "fovea/io/hdf5/hdf5.h"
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

/// A bad file gives one case with a fault. The range of the labels is not checked.
Cases list_events(const EventFile& file, const Reading& reading, EventUse use);

/// Gives a fault to each event whose shape is unlike most events', or whose label is out of range.
void mark_misfits(Cases& events, std::int64_t label_count);

}  // namespace fovea::diffusion

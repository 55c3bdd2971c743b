// The events of one file, from the shapes of its data sets and its labels.
#pragma once

#include <cstdint>
#include <vector>

#include "fovea/tasks/diffusion/data/event_layout.h"

namespace fovea::diffusion {

/// A bad file gives one case with a fault, and an event that was never written has a warning as its
/// fault. The range of the labels is not checked.
Cases list_events(const EventFile& file, const Reading& reading, EventUse use);

/// Gives a fault to each event whose shape is unlike most events', or whose label is out of range.
void mark_misfits(Cases& events, std::int64_t label_count);

}  // namespace fovea::diffusion

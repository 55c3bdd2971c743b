// An event is a study's case. Its main image is the condition, or else the target.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>

#include "fovea/data/dataset.h"
#include "fovea/data/study/study.h"

namespace fovea::diffusion {

/// After the crop. A field that is not read has 0 channels.
struct EventShape {
  std::int64_t condition_channels = 0;
  std::int64_t target_channels = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;

  auto operator<=>(const EventShape&) const = default;
};

/// Case::detail.
struct Event {
  std::int64_t label = 0;
  EventShape shape;
};

/// All the usable events of a study have one shape.
const EventShape& shape_of(const Study& study);
std::int64_t label_of(const Case& event);
bool has_condition(const Case& event);
/// Its key in Case::images.
const char* target_role(const Case& event);

/// float32 [C, H, W], dense, cropped and otherwise as stored.
at::Tensor condition_of(const Study& study, std::int64_t index);
at::Tensor target_of(const Study& study, std::int64_t index);
/// Of the bytes of such a field. Samples files hold it, and the noise of a sample depends on it.
std::uint64_t field_checksum(const at::Tensor& field);

/// Some events in their own units: "condition", "target" and "label". `study` must outlive it.
std::shared_ptr<Dataset> event_dataset(const Study& study, Indices indices);

/// Once the images have their facts: tells the study which events are copies of each other, and
/// which belong on one side of a split.
void relate_events(Cases& events, std::int64_t label_count, bool for_training);

}  // namespace fovea::diffusion

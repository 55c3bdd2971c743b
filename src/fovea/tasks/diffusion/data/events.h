// An event is a study's case. Its main image is the condition, or else the target.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <memory>
#include <string>

#include "fovea/data/dataset.h"
#include "fovea/data/study/study.h"
#include "fovea/io/hdf5/hdf5_fields.h"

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
  /// A data set for each name, shared by the events of a file. Null if it is not read from one.
  std::shared_ptr<const std::vector<Hdf5Fields>> condition;
  std::shared_ptr<const std::vector<Hdf5Fields>> target;
};

/// All the usable events of a study have one shape.
const EventShape& shape_of(const Study& study);
std::int64_t label_of(const Case& event);
bool has_condition(const Case& event);
/// Its key in Case::images.
const char* target_role(const Case& event);

/// float32 [C, H, W], dense, unpacked and cropped. A cell of no data has its channel's least value.
at::Tensor condition_of(const Study& study, std::int64_t index);
at::Tensor target_of(const Study& study, std::int64_t index);

struct MaskedField {
  at::Tensor values;
  /// bool [C, H, W]; undefined where every cell is data.
  at::Tensor missing;

  /// `cells` [..., C, H, W], with `value` where this field has no data.
  at::Tensor blanked(const at::Tensor& cells, double value = 0) const;
};

/// The same, with the cells that are no data.
MaskedField masked_condition(const Study& study, std::int64_t index);
MaskedField masked_target(const Study& study, std::int64_t index);

/// Of the bytes of a field. Samples files hold it, and the noise of a sample depends on it.
std::uint64_t field_checksum(const at::Tensor& field);

/// Some events in their own units: "condition", "target" and "label". If any of their targets has
/// cells of no data, each also has those as "missing". `study` must outlive it.
std::shared_ptr<Dataset> event_dataset(const Study& study, Indices indices);

/// Once the images have their facts: tells the study which events are copies of each other, and
/// which belong on one side of a split.
void relate_events(Cases& events, std::int64_t label_count, bool for_training);

}  // namespace fovea::diffusion

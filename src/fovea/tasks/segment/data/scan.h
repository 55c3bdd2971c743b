// The pixels of a case, whose channels may come from several files.
#pragma once

#include <optional>
#include <string>

#include "fovea/data/study/study.h"
#include "fovea/tasks/segment/data/label_set.h"

namespace fovea::segment {

struct Channels {
  std::int64_t count = 1;
  /// Whether they are a picture's red, green and blue, which grey can stand in for.
  bool is_colour = false;
};

/// What most of the cases have. Grey and colour pictures together count as colour.
Channels usual_channels(const Cases& cases);
/// Only then are sizes and distances in millimetres.
bool all_have_geometry(const Study& study);
/// Why the case cannot give these channels; empty if it can.
std::string channel_mismatch(const Case& scan, const Channels& wanted);
/// Gives a fault to each case whose channels are not the usual ones, or not those of dataset.json.
void find_channel_faults(Cases& cases, const std::optional<DatasetJson>& dataset);

struct Scan {
  /// [depth, height, width, channels] as it is stored, with the higher values the brighter.
  at::Tensor pixels;
  /// [depth, height, width], where it has no data. Undefined if that is nowhere.
  at::Tensor missing;
};

Scan read_scan(const Study& study, std::int64_t index, std::int64_t channels);

}  // namespace fovea::segment

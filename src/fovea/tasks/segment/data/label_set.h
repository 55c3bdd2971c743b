#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea::segment {

/// A class's number takes a byte, beside the background's and that of unlabelled pixels.
inline constexpr std::int64_t kMostClasses = 254;

/// The class of numbered objects, which no other class is called.
inline constexpr const char* kObjectName = "instance";

/// What the values of masks mean. The background is 0, and is not listed.
struct LabelSet {
  /// In rising order.
  std::vector<std::int64_t> values;
  std::vector<std::string> names;
  std::optional<std::int64_t> ignored;
  /// Whether any other value is background, and not a mistake.
  bool is_selection = false;
  bool are_colours = false;
  /// Whether masks number objects. Then there is one class, of value 1.
  bool are_instances = false;

  void add(std::int64_t value, const std::string& name);
  /// From 0; empty for a value that is not listed.
  std::optional<std::int64_t> position_of(std::int64_t value) const;
  /// 1 and 255 both mean "yes" where there is no other class.
  bool is_binary() const { return values.size() == 1 && (values[0] == 1 || values[0] == 255); }
};

void visit(LabelSet& labels, const auto& field) {
  field("values", labels.values);
  field("names", labels.names);
  field("ignored", labels.ignored);
  field("is_selection", labels.is_selection);
  field("are_colours", labels.are_colours);
  field("are_instances", labels.are_instances);
}

/// Of the Medical Segmentation Decathlon, or of nnU-Net.
struct DatasetJson {
  Path path;
  LabelSet labels;
  /// For each channel, such as "CT".
  std::vector<std::string> modalities;
  /// Where labels are joined into regions: the value that each region paints, in their order.
  std::vector<std::int64_t> region_values;
};

DatasetJson read_dataset_json(const Path& path);

}  // namespace fovea::segment

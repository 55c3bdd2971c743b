#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json_fields.h"

namespace fovea::diffusion {

/// How HDF5 files become conditions, targets and labels. The options' help explains each field.
/// "auto", and an empty data set name, wait for settle_reading().
struct Reading {
  std::string condition;
  std::string target;
  std::string crop = "auto";
  std::string first_axis = "auto";
  std::string label_dataset;
  std::string label_rule = "auto";
  std::optional<std::int64_t> label_count;
  /// Stands for every event's own label.
  std::optional<std::int64_t> label;
  std::string sample_axis = "auto";
  bool as_stored = false;

  /// No options, but clues to the sample axis: the `sample_axis` of a model or a samples file, and
  /// the height and width of its fields.
  std::string usual_sample_axis = "auto";
  std::vector<std::int64_t> usual_size;
};

/// The part that a model keeps: names, crop and the source of labels.
void visit(Reading& reading, const auto& field) {
  field("condition", reading.condition);
  field("target", reading.target);
  field("crop", reading.crop);
  field("label_dataset", reading.label_dataset);
  field("label_rule", reading.label_rule);
}

/// Those of Reading::condition or Reading::target: "u,v" has two, whose channels are joined.
std::vector<std::string> field_names(const std::string& names);

/// That part, with `sample_axis` only if it is set, so that it equals what older versions stored.
Json reading_to_json(const Reading& reading);
/// Throws Json::exception.
void reading_from_json(Reading& reading, const Json& stored);

/// Refuses a `sample_axis` that is none of its values, or that contradicts `first_axis`.
void require_valid_axes(const Reading& reading);

/// Decides what is left open, by the names and the first few of `files`.
void settle_reading(Reading& reading, const std::vector<Path>& files);

/// Takes from `stored` whatever of that part `reading` leaves open.
void inherit_reading(Reading& reading, const Reading& stored);

/// The central 64 x 64 cells of the 100 x 100 that the published heavy-ion emulator is given.
inline constexpr const char* kHeavyIonCrop = "18:82";

/// A window of a field. Without a corner it is central.
struct Crop {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::optional<std::int64_t> top;
  std::optional<std::int64_t> left;
};

/// "none", which gives nothing; "64"; "18:82"; or "18:82,0:64".
std::optional<Crop> parse_crop(const std::string& text);
/// A target of the window's size is taken whole.
inline bool has_size_of(const Crop& crop, std::int64_t height, std::int64_t width) {
  return height == crop.height && width == crop.width;
}
/// `place` starts the error for a field that is too small.
void require_room_for(const Crop& crop, std::int64_t height, std::int64_t width,
                      const std::string& place);
/// A view of `field` [C, H, W], after that check.
at::Tensor apply_crop(const at::Tensor& field, const Crop& crop, const std::string& place);

/// By `rule`: "digit", "number", "last-digit", or "none", which gives 0.
std::int64_t label_from_name(const Path& file, const std::string& rule);

}  // namespace fovea::diffusion

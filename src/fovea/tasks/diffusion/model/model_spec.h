#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/transform/intensity.h"
#include "fovea/tasks/diffusion/data/reading.h"
#include "fovea/tasks/diffusion/model/noise.h"
#include "fovea/tasks/diffusion/model/unet_sizes.h"
#include "fovea/tasks/diffusion/scores/grid.h"
#include "fovea/weights/model_file.h"

namespace fovea::diffusion {

inline constexpr std::int64_t kMostNoiseSteps = 1'000'000;

/// A normalisation as the options name it and a model stores it. Fields are [..., C, H, W].
struct FieldTransform {
  /// "none"; "standardize"; or "log1p", which standardises log(1 + value).
  std::string name = "none";
  /// One for each channel, unless the name is "none".
  std::vector<double> mean;
  std::vector<double> standard_deviation;

  bool takes_log1p() const { return name == "log1p"; }
  Normalization normalization() const;
  at::Tensor apply(const at::Tensor& fields) const { return normalize(fields, normalization(), 2); }
  at::Tensor undo(const at::Tensor& values) const {
    return denormalize(values, normalization(), 2);
  }
  bool operator==(const FieldTransform&) const = default;
};

void visit(FieldTransform& transform, const auto& field) {
  field("name", transform.name);
  field("mean", transform.mean);
  field("deviation", transform.standard_deviation);
}

/// All of a model but its weights: the metadata of its file.
struct ModelSpec {
  UNetSizes sizes;
  NoiseSchedule schedule;
  DenoisingObjective objective = DenoisingObjective::velocity;
  Reading reading;
  FieldTransform condition_transform;
  FieldTransform target_transform;
  /// Of the training fields; 0 for imported weights.
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::optional<Grid> grid;

  std::int64_t label_count() const { return std::max<std::int64_t>(sizes.labels, 1); }
};

/// The part that is ModelInfo::preprocessing.
void visit(ModelSpec& spec, const auto& field) {
  field("reading", spec.reading);
  field("condition_transform", spec.condition_transform);
  field("target_transform", spec.target_transform);
  field("height", spec.height);
  field("width", spec.width);
  field("grid", spec.grid);
}

ModelInfo to_model_info(const ModelSpec& spec);
/// Throws InputError, starting with `source`, for metadata that are incomplete or out of range.
ModelSpec to_model_spec(const ModelInfo& info, const std::string& source);
ModelSpec to_model_spec(const ModelFile& model);

}  // namespace fovea::diffusion

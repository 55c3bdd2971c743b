#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/tasks/classify/labels/catalog.h"
#include "fovea/tasks/classify/scores/rules.h"
#include "fovea/weights/model_file.h"

namespace fovea::series {

inline constexpr const char* kTaskName = "series";
inline constexpr const char* kNetworkName = "series-cnn";
/// Before the slice model's tensors in a series model's file.
inline constexpr const char* kSlicePrefix = "slice_model.";

/// All of a series model but its own network's weights.
struct ModelSpec {
  std::vector<std::string> classes;
  /// How many features `slice_model` gives for each view of a slice.
  std::int64_t features = 0;
  /// Prediction repeats the views that the training features had.
  std::int64_t views = 1;
  std::int64_t view_seed = 0;
  /// How the labels were read and scored: the defaults of `eval`.
  classify::CatalogOptions columns;
  classify::ScoreOptions scoring;
  ModelFile slice_model;

  classify::ScoreRules rules() const { return classify::score_rules(scoring, classes, true); }
};

ModelInfo to_model_info(const ModelSpec& spec);
/// What a series model's file holds beside its own network.
StateDict slice_tensors(const ModelSpec& spec);
/// A series model's tensors without those.
StateDict without_slice_tensors(StateDict weights);

/// How many features a classifier gives. Refuses a model that cannot be a slice model.
std::int64_t slice_feature_count(const ModelFile& slice_model);
bool same_slice_model(const ModelFile& one, const ModelFile& other);

/// Metadata that make no sense are an InputError.
ModelSpec to_model_spec(const ModelFile& file);

}  // namespace fovea::series

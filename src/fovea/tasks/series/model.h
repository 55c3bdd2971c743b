#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fovea/tasks/classify/labels/catalog.h"
#include "fovea/tasks/classify/model/classifier.h"
#include "fovea/tasks/classify/scores/score_report.h"
#include "fovea/tasks/series/network.h"
#include "fovea/weights/model_file.h"
#include "fovea/workflow/requests.h"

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
};

ModelInfo to_model_info(const ModelSpec& spec);
/// What a series model's file holds beside its own network.
StateDict slice_tensors(const ModelSpec& spec);
/// A series model's tensors without those.
StateDict without_slice_tensors(StateDict weights);

/// How many features a classifier gives. Refuses a model that cannot be a slice model.
std::int64_t slice_feature_count(const ModelFile& slice_model);
/// The columns that a classifier's labels were in.
classify::CatalogOptions slice_label_columns(const ModelFile& slice_model);
bool same_slice_model(const ModelFile& one, const ModelFile& other);

/// A trained model, in evaluation mode on its device.
struct SeriesModel {
  ModelSpec spec;
  std::shared_ptr<Network> network;
  /// `spec.slice_model`, for a caller that predicts many times. Empty: it is loaded when needed.
  classify::Classifier slice_classifier;
};

SeriesModel load_series_model(const ModelFile& file, at::Device device = at::kCPU);
/// Refuses models that differ in their labels.
std::vector<SeriesModel> load_series_ensemble(const ModelRequest& request);

}  // namespace fovea::series

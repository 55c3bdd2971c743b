#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "fovea/tasks/classify/model/classifier.h"
#include "fovea/tasks/series/model.h"
#include "fovea/tasks/series/network.h"
#include "fovea/tasks/series/series.h"

namespace fovea::series {

struct EnsembleSettings {
  Machine machine;
  /// Slices per forward pass of a slice model.
  std::int64_t batch_size = classify::kPredictionBatch;
  /// Unset: as each model's training features had them.
  std::optional<std::int64_t> views;
  std::optional<std::int64_t> view_seed;
};

void declare_views_option(OptionSet& options, std::optional<std::int64_t>& views);

/// A trained model, in evaluation mode on its device.
struct SeriesModel {
  ModelSpec spec;
  std::shared_ptr<Network> network;
  /// Shared by the members of an ensemble that have the same slice model.
  classify::Classifier slice_classifier;
};

/// Gives the models' mean probabilities for each slice, holding one series at a time. A model reads
/// stored features where they are its own slice model's, and otherwise the images.
class SeriesEnsemble : public Model {
 public:
  SeriesEnsemble(const std::vector<ModelFile>& files, const EnsembleSettings& settings);

  Findings check(const Study& study, const Indices& indices) const override;
  void predict(const Study& study, const Indices& indices, Purpose purpose,
               const PredictionSink& sink) const override;

  /// The same weights, seen through other views.
  SeriesEnsemble with_views(std::optional<std::int64_t> views,
                            std::optional<std::int64_t> seed) const;

  const SeriesModel& first() const { return members_.front(); }

 private:
  using Members = std::vector<const SeriesModel*>;

  bool reads_stored(const SeriesModel& model, const Study& study) const;
  std::int64_t views_of(const SeriesModel& model) const {
    return settings_.views.value_or(model.spec.views);
  }
  /// `features`: [slices, views, F].
  at::Tensor probabilities(const SeriesModel& model, const at::Tensor& features) const;
  /// Both add to `sums` [the study's cases, classes].
  void add_from_stored(const Members& models, const Study& study, const std::vector<Series>& series,
                       at::Tensor& sums) const;
  void add_from_images(const Members& models, std::int64_t seed, const Study& study,
                       const std::vector<Series>& series, at::Tensor& sums) const;

  std::vector<SeriesModel> members_;
  EnsembleSettings settings_;
};

}  // namespace fovea::series

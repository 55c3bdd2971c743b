#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "fovea/data/study/study.h"
#include "fovea/tasks/classify/model/answer.h"
#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/workflow/job.h"
#include "fovea/workflow/model.h"

namespace fovea::classify {

inline constexpr std::int64_t kPredictionBatch = 32;
/// The field of a prediction that holds the first model's Outputs::features.
inline constexpr const char* kFeatures = "features";

/// A trained model, in evaluation mode on its device.
struct Classifier {
  std::shared_ptr<const ModelSpec> spec;
  std::shared_ptr<Network> network;
  /// In an ensemble, an earlier member that gives the same feature maps, as the folds of a probe
  /// do.
  std::optional<std::size_t> twin;
};

Classifier load_classifier(const ModelFile& file, at::Device device = at::kCPU);

struct RunSettings {
  Machine machine;
  /// View 0 is the plain image. The others are augmented as in training, keyed by `seed`, the
  /// view and the file's name.
  int views = 1;
  std::int64_t seed = 0;
  std::int64_t batch_size = kPredictionBatch;
};

void declare_views_option(OptionSet& options, int& views);

/// Decodes each image once, and calls `consume` with each model's outputs, in order.
void run_classifiers(
    const std::vector<Classifier>& models, const Study& study, const Indices& indices,
    const RunSettings& settings,
    const std::function<void(std::int64_t index, const std::vector<Outputs>&)>& consume);

/// What speaks against giving those cases to the model.
Findings input_findings(const ModelSpec& spec, const Study& study, const Indices& indices);

/// For a fusion model, sets `inputs` to "image and table" or "image-only".
void note_table_inputs(Json& result, const ModelSpec& spec, const Case& first);

/// Gives the mean of each answer_of() over the models.
class ClassifierEnsemble : public Model {
 public:
  /// Refuses models that differ in their kind of labels or their feature columns.
  ClassifierEnsemble(const std::vector<ModelFile>& files, const RunSettings& settings);

  Findings check(const Study& study, const Indices& indices) const override;
  void predict(const Study& study, const Indices& indices, Purpose purpose,
               const PredictionSink& sink) const override;

  /// The same weights, seen through other views.
  ClassifierEnsemble with_views(int views, std::int64_t seed) const;

  const std::vector<Classifier>& members() const { return members_; }
  const ModelSpec& spec() const { return *members_.front().spec; }
  const RunSettings& settings() const { return settings_; }

 private:
  std::vector<Classifier> members_;
  RunSettings settings_;
};

}  // namespace fovea::classify

#pragma once

#include "fovea/tasks/detect/model/ensemble.h"
#include "fovea/tasks/detect/model/model_spec.h"
#include "fovea/workflow/job.h"
#include "fovea/workflow/model.h"

namespace fovea::detect {

/// Predicts what ViewMerger gives.
class DetectionModel : public Model {
 public:
  /// It takes the machine and the batch size from `job`.
  DetectionModel(Ensemble ensemble, ModelSpec spec, const DecodeSettings& decoding, const Job& job);

  Findings check(const Study& study, const Indices& indices) const override;
  void predict(const Study& study, const Indices& indices, Purpose purpose,
               const PredictionSink& sink) const override;

  const ModelSpec& spec() const { return spec_; }

 private:
  Ensemble ensemble_;
  ModelSpec spec_;
  DecodeSettings decoding_;
  Machine machine_;
  std::int64_t batch_size_;
};

/// Inputs in one pass of the network, in training as in prediction.
std::int64_t usual_batch_size(const Machine& machine);

/// An error for each image whose white is not known, and a warning for the scenes that are tiled
/// only for their size.
Findings input_findings(const Study& study, const Indices& indices, const Preprocessing& steps);

/// Tells how many boxes `--max-boxes` has cost.
class BoxLimitTally {
 public:
  void add(const Case& scene, const Fields& predicted);
  Findings findings() const;

 private:
  std::int64_t boxes_ = 0;
  std::vector<std::string> files_;
};

}  // namespace fovea::detect

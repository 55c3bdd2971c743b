#pragma once

#include "fovea/tasks/detect/model/ensemble.h"
#include "fovea/tasks/detect/model/model_spec.h"
#include "fovea/tasks/detect/model/thresholds.h"
#include "fovea/tasks/detect/options.h"
#include "fovea/workflow/job.h"
#include "fovea/workflow/model.h"

namespace fovea::detect {

/// Predicts what ViewMerger gives, and `thresholds`: see thresholds_in().
class DetectionModel : public Model {
 public:
  /// It takes the machine, the batch size and the models' metadata from `job`. What `given` was not
  /// given comes from the models.
  DetectionModel(Ensemble ensemble, const Options& options, const OptionSet& given, const Job& job);

  Findings check(const Study& study, const Indices& indices) const override;
  void predict(const Study& study, const Indices& indices, Purpose purpose,
               const PredictionSink& sink) const override;

  const ModelSpec& spec() const { return spec_; }
  const Thresholds& thresholds() const { return thresholds_; }

 private:
  Ensemble ensemble_;
  ModelSpec spec_;
  DecodeSettings decoding_;
  Thresholds thresholds_;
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

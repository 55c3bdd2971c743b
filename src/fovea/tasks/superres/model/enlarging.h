// From cases to their enlargements.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/tasks/superres/model/inference.h"
#include "fovea/tasks/superres/options.h"
#include "fovea/workflow/model.h"

namespace fovea::superres {

/// The field of a prediction that holds the enlargement, as stored pixels [pages, H, W, C]. For a
/// pair it has the HR file's type; for an input of `predict` the input's, and its alpha too.
std::string enlarged_field(int scale);
/// For a pair and a model with branches: the same by its master alone.
std::string master_field(int scale);
/// With `--save branches`: one page's branches, as float32 [branches, C, H, W], unquantised.
std::string branches_field(int scale, std::int64_t page);

/// Enlarges at each of `options.scales`, of which the inputs of `predict` take only one.
class EnlargingModel : public Model {
 public:
  /// It refers to `options`, whose scales the data may still decide.
  EnlargingModel(Inference inference, const Options& options, const Job& job);

  Findings check(const Study& study, const Indices& indices) const override;
  void predict(const Study& study, const Indices& indices, Purpose purpose,
               const PredictionSink& sink) const override;

  const Inference& inference() const { return inference_; }
  /// The study as this model reads it.
  Pairs pairs(const Study& study) const;

 private:
  Findings degradation_findings(const Study& study, const Indices& indices) const;

  Inference inference_;
  const Options& options_;
  Command command_;
};

/// Makes `options.scales` the scales to enlarge by, if the user or the models name any.
void settle_scales(Options& options, const Inference& inference, Command command);

}  // namespace fovea::superres

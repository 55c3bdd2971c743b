#pragma once

#include <memory>
#include <vector>

#include "fovea/tasks/segment/model/model_spec.h"
#include "fovea/tasks/segment/model/network.h"
#include "fovea/tasks/segment/options.h"
#include "fovea/workflow/model.h"

namespace fovea::segment {

/// [depth, height, width] as the scan is stored, uint8 or int32: the labels' values, or the
/// numbers of objects.
inline constexpr const char* kMaskField = "mask";
/// The same with a last axis, in float32: for the background and each class; or for each region; or
/// for the foreground, and then the flow along the model's axes.
inline constexpr const char* kProbabilitiesField = "probabilities";

struct Member {
  std::shared_ptr<Network> network;
  /// Those of folds differ where they are fitted.
  std::vector<ChannelRule> intensities;
};

/// One network or an ensemble, with all that comes before and after it.
class Segmenter : public Model {
 public:
  Segmenter(ModelSpec spec, std::vector<Member> members, const Machine& machine);
  /// `job.models`.
  explicit Segmenter(const Job& job);

  /// With `views` and `probabilities`.
  Segmenter with_options(const Options& options) const;
  const ModelSpec& spec() const { return spec_; }
  const std::vector<Member>& members() const { return members_; }

  Findings check(const Study& study, const Indices& indices) const override;
  void predict(const Study& study, const Indices& indices, Purpose purpose,
               const PredictionSink& sink) const override;
  /// In this process alone.
  Fields segment(const Study& study, std::int64_t index) const;

 private:
  ModelSpec spec_;
  std::vector<Member> members_;
  Machine machine_;
  int views_ = 1;
  bool keeps_probabilities_ = false;
};

/// Why a scan cannot be laid on the model's grid; empty if it can.
std::string grid_mismatch(const ImageFacts& facts, const GridRule& rule);

}  // namespace fovea::segment

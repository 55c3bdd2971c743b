#pragma once

#include <map>
#include <string>
#include <vector>

#include "fovea/train/parallel/batch_share.h"
#include "fovea/train/parallel/gradient_reducer.h"
#include "fovea/train/step/gradient_pass.h"

namespace fovea {

/// accumulate_gradients() for a batch that several processes divide. Each rank ends with the
/// gradients and figures of the whole batch, so all decide alike and take the same step.
class SharedPass {
 public:
  SharedPass(Task& task, const Machine& machine, bool shares_statistics, ProcessGroup& group);

  /// `loaded` is as for own_micro_batches().
  PassFigures run(const Batch& loaded, const PassOptions& options);
  /// Over the whole batch; known by the time that run() calls `options.share`.
  double denominator(const std::string& term) const { return denominators_.at(term); }

 private:
  std::vector<double> own_denominators(const std::vector<LossTerm>& terms,
                                       const std::vector<OwnMicroBatch>& micro_batches) const;
  void sum_on_host(std::vector<double>& values);
  void sum_figures(PassFigures& figures);

  Task& task_;
  Machine machine_;
  bool shares_statistics_;
  ProcessGroup& group_;
  GradientReducer reducer_;
  std::map<std::string, double> denominators_;
};

}  // namespace fovea

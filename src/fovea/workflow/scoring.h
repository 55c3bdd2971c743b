// What `train`, `eval` and `score` share: from predictions to a result.
#pragma once

#include <memory>

#include "fovea/workflow/task_kind.h"

namespace fovea {

/// Scores cases of one study. Of several processes, only the first has a scorer and a result.
class Scoring {
 public:
  Scoring(TaskKind& kind, const Job& job, const Study& study);

  /// Predicts the cases and scores them. What the task keeps of them goes to `destination`, which
  /// is the same in every call.
  void predict(const Model& model, const Indices& indices, const Destination& destination);
  void add(std::int64_t index, const Fields& predicted);

  /// Once, after the last case. `scored` says which cases they are, such as "test".
  Json result(const std::string& scored, Findings& findings);

  /// After result(): `samples` and `metrics` of some of the cases.
  Json part(const Indices& indices) const;
  const Scorer* scorer() const { return scorer_.get(); }
  /// The case of each of the scorer's rows.
  const Indices& rows() const { return rows_; }

 private:
  TaskKind& kind_;
  const Job& job_;
  const Study& study_;
  std::unique_ptr<Scorer> scorer_;
  std::unique_ptr<PredictionWriter> writer_;
  bool has_asked_for_writer_ = false;
  Indices rows_;
};

/// Takes in what a PredictionWriter gave.
void add_written(Json& result, Json written, Findings& findings);

/// Throws if there are errors, and otherwise logs the warnings.
void accept_findings(const Findings& findings);

/// Adds `grouped_by`, `left_out` and `findings`.
void describe_study(Json& result, const Study& study);

/// Logs those of the study's findings that came after the first `logged`.
void log_later_findings(const Study& study, std::size_t logged);

}  // namespace fovea

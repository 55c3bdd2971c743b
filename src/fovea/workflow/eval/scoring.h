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
  void predict(const Model& model, const Indices& indices, const Destination& destination,
               std::int64_t fold = 0);
  /// Before the first case: hands the predictions to this writer too.
  void also_write(std::unique_ptr<PredictionWriter> writer);
  void add(std::int64_t index, const Fields& predicted);

  /// After the last case, for those who need the scorer and no result.
  void finish() { scorer_->finish(); }
  /// In its place. `scored` says which cases they are, such as "test".
  Json result(const std::string& scored, Findings& findings);

  /// After result(): `samples` and `metrics` of some of the cases.
  Json part(const Indices& indices) const;
  Resampling resampling() const;
  const Scorer* scorer() const { return scorer_.get(); }
  /// The case of each of the scorer's rows.
  const Indices& rows() const { return rows_; }

 private:
  Json subgroup_scores(const std::string& entry) const;

  TaskKind& kind_;
  const Job& job_;
  const Study& study_;
  std::unique_ptr<Scorer> scorer_;
  std::vector<std::unique_ptr<PredictionWriter>> writers_;
  bool has_asked_for_writer_ = false;
  Indices rows_;
};

/// A study with its predictions, whose `scoring` is yet to be finished. It must stay where it is.
struct PredictedCases {
  Study study;
  /// Null for predictions from files.
  std::unique_ptr<Model> model;
  std::unique_ptr<Scoring> scoring;
};

/// Throws InputError, before the work, if `--by` cannot divide these cases.
void require_subgroups(const Job& job, const Study& study, const Indices& indices);

/// Takes in what a PredictionWriter gave.
void add_written(Json& result, Json written, Findings& findings);

/// Throws if there are errors, and otherwise logs the warnings.
void accept_findings(const Findings& findings);

/// Adds `grouped_by`, `left_out` and `findings`.
void describe_study(Json& result, const Study& study);

/// Logs those of the study's findings that came after the first `logged`.
void log_later_findings(const Study& study, std::size_t logged);

}  // namespace fovea

// The scores of a result, as the terminal and the report show them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fovea/report/material.h"
#include "fovea/report/scores/declared_metrics.h"

namespace fovea {

struct ShownScore {
  DeclaredMetric metric;
  double value = 0;
  /// The 95 % interval: "0.81 to 0.93", or nothing.
  std::string interval;
  std::optional<double> baseline;
};

/// Why a score is likely to be better than that of new data.
struct ScoreCaution {
  /// Stands beside the figure: "optimistic".
  std::string mark;
  std::string sentence;
};

/// The scores on one set of samples.
struct ScoreSet {
  /// Where it is in the result: empty for the main one, "test", or a key of the task's.
  std::string key;
  /// "Validation data".
  std::string title;
  /// "72 samples in 60 groups".
  std::string basis;
  std::string baseline_name;
  std::vector<ScoreCaution> cautions;
  /// The headline comes first.
  std::vector<ShownScore> scores;

  /// Whether it scores the samples of another set in another way, as per patient.
  bool is_inner() const { return !key.empty() && key != "test"; }
  /// "Per class: test data", or `what` alone where the title tells no more.
  std::string naming(const std::string& what) const;
  /// "optimistic, leaks kept", or nothing.
  std::string marks() const;
  /// `text`, with the marks in brackets if there are any.
  std::string marked(const std::string& text) const;
  /// Null if it has no such score.
  const ShownScore* find(const std::string& name) const;
};

/// "0.81 to 0.93", or nothing.
std::string interval_text(const Json& ends);
/// "Test data" for a result's `scored`.
std::string title_of_scored(const std::string& scored);
std::vector<ScoreCaution> cautions_of(const Json& scored);

/// Whether this is an object with `metrics`.
bool holds_metrics(const Json& value);

/// Those that are declared as shown, or else the first.
std::vector<ShownScore> shown_scores(const Json& scored, const DeclaredMetrics& declared);

/// The result's own scores, the test's, and any further set inside either.
std::vector<ScoreSet> score_sets(const Json& result);

/// A row for each score, with its interval and its baseline where any has one.
TextTable score_table(const ScoreSet& set);

}  // namespace fovea

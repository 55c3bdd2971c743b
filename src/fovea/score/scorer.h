#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fovea/data/sample.h"
#include "fovea/data/study/findings.h"
#include "fovea/train/metrics.h"

namespace fovea {

/// How to show a metric, so that neither the report nor the terminal needs to know a task.
struct MetricInfo {
  std::string name;
  /// "Sensitivity (cancer)".
  std::string title;
  std::string unit;
  /// 1 where more is better, and -1 where less is.
  int direction = 1;
  /// For a share of right answers, the value when all are right: 1 or 100. Otherwise 0.
  double share_of = 0;
  /// False for a loss, and for a figure that another name gives too.
  bool shown = true;
  /// The metric whose baseline this is, if it is one.
  std::string baseline_of;
  /// A value that it cannot exceed, and so neither can its interval.
  std::optional<double> most;
};

/// What a plain method scores on the same cases.
struct Baseline {
  std::string name;
  Metrics metrics;
};

/// How intervals are drawn.
struct Resampling {
  /// For each row. Rows with one number are drawn together.
  std::vector<std::int64_t> groups;
  int resamples = 1000;
  std::int64_t seed = 0;
};

/// What an area under a ROC curve of two classes is made of, for each row.
struct Ranking {
  std::string metric;
  std::vector<double> scores;
  std::vector<bool> is_positive;
};

/// Compares predictions with the truth. Each add() makes a row, and `counts` say how often each
/// row is taken: that gives intervals, folds and subgroups.
class Scorer {
 public:
  virtual ~Scorer() = default;

  /// The headline comes first. It may name more than metrics() gives.
  virtual std::vector<MetricInfo> declared() const = 0;
  /// `index` is the case's in the study. Cases come in any order.
  virtual void add(std::int64_t index, const Fields& predicted) = 0;
  /// After the last add().
  virtual void finish() {}

  /// On any thread, a thousand times.
  virtual Metrics metrics(std::span<const double> counts) const = 0;
  /// False for a row that the metric passes over, as sensitivity does a negative case.
  virtual bool counts_towards(const std::string& /*metric*/, std::int64_t /*row*/) const {
    return true;
  }
  virtual Baseline baseline() const = 0;
  /// With it, two scorers of independent cases are compared by DeLong's test.
  virtual std::optional<Ranking> ranking() const { return std::nullopt; }

  /// Adds the task's own keys to a result, such as figures per class.
  virtual void describe(Json& /*result*/, const Resampling& /*resampling*/,
                        Findings& /*findings*/) const {}
};

/// Of rows with the same names in the same order. A value that is NaN is passed over.
Metrics weighted_means(const std::vector<Metrics>& rows, std::span<const double> counts);

/// For metrics that are means over cases. A value that is NaN is passed over.
class MeanScorer : public Scorer {
 public:
  explicit MeanScorer(std::string baseline_name) : baseline_name_(std::move(baseline_name)) {}

  Metrics metrics(std::span<const double> counts) const override;
  Baseline baseline() const override;

 protected:
  /// One case's figures, and the baseline's. Every row has the same names in the same order.
  void add_row(Metrics own, Metrics baseline);
  const std::vector<Metrics>& rows() const { return rows_; }

 private:
  std::string baseline_name_;
  std::vector<Metrics> rows_;
  std::vector<Metrics> baseline_rows_;
};

/// Some rows of a finished scorer, in an order of their own.
class ScorerRows : public Scorer {
 public:
  /// `whole` has `count` rows.
  ScorerRows(const Scorer& whole, std::size_t count, std::vector<std::int64_t> rows)
      : whole_(whole), count_(count), rows_(std::move(rows)) {}

  std::vector<MetricInfo> declared() const override { return whole_.declared(); }
  void add(std::int64_t index, const Fields& predicted) override;
  Metrics metrics(std::span<const double> counts) const override;
  bool counts_towards(const std::string& metric, std::int64_t row) const override {
    return whole_.counts_towards(metric, rows_[row]);
  }
  /// Still that of all rows.
  Baseline baseline() const override { return whole_.baseline(); }
  std::optional<Ranking> ranking() const override;

 private:
  const Scorer& whole_;
  std::size_t count_;
  std::vector<std::int64_t> rows_;
};

/// `samples`, `groups`, `metrics`, their 95 % `intervals`, and `baseline`.
Json scores_with_intervals(const Scorer& scorer, const Resampling& resampling);

Json to_json(const std::vector<MetricInfo>& declared);

}  // namespace fovea

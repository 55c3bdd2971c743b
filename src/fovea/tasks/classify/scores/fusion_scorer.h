#pragma once

#include <functional>
#include <map>
#include <memory>

#include "fovea/score/scorer.h"
#include "fovea/tasks/classify/model/answer.h"

namespace fovea::classify {

/// Scores a model of an image and a table as `make`'s scorer does, and describes each input's part.
class FusionScorer : public Scorer {
 public:
  FusionScorer(const Study& study, ModelSpec spec, std::function<std::unique_ptr<Scorer>()> make)
      : study_(study), spec_(std::move(spec)), make_(std::move(make)), both_(make_()) {}

  std::vector<MetricInfo> declared() const override { return both_->declared(); }
  void add(std::int64_t index, const Fields& predicted) override;
  void finish() override { both_->finish(); }
  Metrics metrics(std::span<const double> counts) const override { return both_->metrics(counts); }
  bool counts_towards(const std::string& metric, std::int64_t row) const override {
    return both_->counts_towards(metric, row);
  }
  Baseline baseline() const override { return both_->baseline(); }
  std::optional<Ranking> ranking() const override { return both_->ranking(); }
  /// Adds `inputs`, `missing_values` and `fusion`.
  void describe(Json& result, const Resampling& resampling, Findings& findings) const override;

  const Scorer& both() const { return *both_; }

 private:
  /// [N, C]; undefined unless every prediction has that field.
  at::Tensor rows_of(const std::string& field) const;
  std::unique_ptr<Scorer> scorer_of(const at::Tensor& values) const;
  Json scores_alone(const at::Tensor& values, const Resampling& resampling) const;
  /// The headline, with one input dealt out to the wrong cases.
  double headline_after_shuffling(bool shuffles_image, std::int64_t seed) const;
  void describe_shuffling(Json& fusion, std::int64_t seed, Findings& findings) const;

  const Study& study_;
  ModelSpec spec_;
  std::function<std::unique_ptr<Scorer>()> make_;
  std::unique_ptr<Scorer> both_;
  Indices indices_;
  std::map<std::string, std::vector<double>> fields_;
};

}  // namespace fovea::classify

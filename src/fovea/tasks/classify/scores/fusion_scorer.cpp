#include "fovea/tasks/classify/scores/fusion_scorer.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <set>

#include "fovea/base/random.h"
#include "fovea/score/intervals.h"
#include "fovea/score/paired.h"
#include "fovea/tasks/classify/model/classifier.h"

namespace fovea::classify {
namespace {

/// An input alone has no threshold of its own.
Json free_of_thresholds(const Json& by_metric) {
  static const std::set<std::string> names = {
      "auc", "average_precision", "brier", "log_loss", "mae", "rmse", "r2"};
  Json kept = Json::object();
  for (const auto& item : by_metric.items()) {
    if (names.contains(item.key())) {
      kept[item.key()] = item.value();
    }
  }
  return kept;
}

}  // namespace

void FusionScorer::add(std::int64_t index, const Fields& predicted) {
  both_->add(index, predicted);
  indices_.push_back(index);
  for (const char* field : {answer_field(spec_), kImageAlone, kTableAlone, kWithoutTable}) {
    if (predicted.has(field)) {
      std::ranges::copy(values_of(predicted[field]), std::back_inserter(fields_[field]));
    }
  }
}

at::Tensor FusionScorer::rows_of(const std::string& field) const {
  const auto found = fields_.find(field);
  return found == fields_.end() || found->second.size() != indices_.size() * spec_.classes.size()
             ? at::Tensor()
             : at::tensor(found->second, at::kDouble).reshape({std::ssize(indices_), -1});
}

std::unique_ptr<Scorer> FusionScorer::scorer_of(const at::Tensor& values) const {
  std::unique_ptr<Scorer> scorer = make_();
  for (std::int64_t row = 0; row < std::ssize(indices_); ++row) {
    scorer->add(indices_[row], {{answer_field(spec_), values[row]}});
  }
  scorer->finish();
  return scorer;
}

Json FusionScorer::scores_alone(const at::Tensor& values, const Resampling& resampling) const {
  const std::unique_ptr<Scorer> alone = scorer_of(values);
  const Metrics metrics = alone->metrics(std::vector<double>(indices_.size(), 1));
  return {{"metrics", free_of_thresholds(to_json(metrics))},
          {"intervals", free_of_thresholds(metric_intervals(*alone, metrics, resampling))},
          {"gain", free_of_thresholds(paired_differences(*both_, *alone, resampling))}};
}

double FusionScorer::headline_after_shuffling(bool shuffles_image, std::int64_t seed) const {
  // Either kind of model adds the two parts' logits, so no image need be read again.
  const Link link = spec_.link();
  const at::Tensor of_image = logits_of_values(rows_of(kWithoutTable), link);
  const at::Tensor of_table = logits_of_values(rows_of(answer_field(spec_)), link) - of_image;
  const std::int64_t rows = std::ssize(indices_);
  const std::int64_t draws = std::clamp<std::int64_t>(20'000 / rows, 1, 20);
  double sum = 0;
  for (std::int64_t draw = 0; draw < draws; ++draw) {
    const at::Tensor order =
        at::tensor(Random(Key(seed).with("shuffle").with(draw)).permutation(rows));
    const at::Tensor logits = shuffles_image ? of_image.index_select(0, order) + of_table
                                             : of_image + of_table.index_select(0, order);
    sum += scorer_of(values_of_logits(logits, link))
               ->metrics(std::vector<double>(rows, 1))[declared().front().name];
  }
  return sum / static_cast<double>(draws);
}

void FusionScorer::describe_shuffling(Json& fusion, std::int64_t seed, Findings& findings) const {
  // Of what the model gains over the baseline.
  constexpr double kLeastShare = 0.03;
  const MetricInfo headline = declared().front();
  const double value = metrics(std::vector<double>(indices_.size(), 1))[headline.name];
  const double gain = headline.direction * (value - baseline().metrics[headline.name]);
  for (const std::string input : {"image", "table"}) {
    const double shuffled = headline_after_shuffling(input == "image", seed);
    fusion[input + "_shuffled"]["metrics"][headline.name] = json_number(shuffled);
    if (gain > 0 && headline.direction * (value - shuffled) < kLeastShare * gain) {
      findings.push_back(
          {FindingKind::ignored_input, Severity::warning,
           fmt::format("the model's score does not depend on the {0}: {1} {2:.3f}, and {3:.3f} "
                       "with the {0}s shuffled among "
                       "the cases. It is no gain from fusion",
                       input == "image" ? input : "table row", headline.title, value, shuffled)});
    }
  }
}

void FusionScorer::describe(Json& result, const Resampling& resampling, Findings& findings) const {
  both_->describe(result, resampling, findings);
  note_table_inputs(result, spec_, study_[indices_.front()]);
  const at::Tensor of_image = rows_of(kImageAlone);
  if (!of_image.defined()) {
    return;
  }
  result["missing_values"] = missing_cells(spec_.table, study_.cases, indices_);
  Json fusion = Json::object();
  if (const at::Tensor of_table = rows_of(kTableAlone); of_table.defined()) {
    fusion["table_alone"] = scores_alone(of_table, resampling);
  }
  fusion["image_alone"] = scores_alone(of_image, resampling);
  fusion["both"] = {{"metrics", free_of_thresholds(result["metrics"])},
                    {"intervals", free_of_thresholds(result["intervals"])}};
  describe_shuffling(fusion, resampling.seed, findings);
  result["fusion"] = std::move(fusion);
}

}  // namespace fovea::classify

// coverage_probe STUDIES RESAMPLES MOST_IMAGES
// Simulates studies of 250 patients with 1 to MOST_IMAGES images each, and prints how often each
// 95 % interval holds the population's value.

#include <ATen/ATen.h>

#include <cmath>
#include <iostream>
#include <map>

#include "fovea/base/random.h"
#include "fovea/score/intervals.h"
#include "fovea/score/paired.h"
#include "fovea/tasks/classify/data/reader.h"
#include "fovea/tasks/classify/scores/class_scorer.h"
#include "fovea/tasks/classify/scores/number_scorer.h"

namespace fovea {
namespace {

Fields probabilities_for(double logit) {
  const double positive = 1 / (1 + std::exp(-logit));
  return {{classify::kProbabilities, at::tensor({1 - positive, positive}, at::kDouble)}};
}

/// Two classifiers and an estimate of age, whose errors a patient's images share by half.
struct SimulatedStudy {
  SimulatedStudy(std::int64_t patients, std::int64_t most_images, Key key) {
    Random random(key);
    study.classes = {"benign", "malignant"};
    for (std::int64_t patient = 0; patient < patients; ++patient) {
      const std::int64_t label = random.chance(0.4) ? 1 : 0;
      const double age = 55 + (12 * random.normal());
      const double own = random.normal();
      const double other = random.normal();
      for (std::int64_t image = random.integer(0, most_images); image >= 0; --image) {
        const double error = (own + random.normal()) / std::sqrt(2);
        const double logit = (1.5 * static_cast<double>(label)) - 1.1 + (1.3 * error);
        study.cases.push_back(
            {.detail = classify::Record{.number = age}, .classes = {label}, .group = patient});
        a.add(study.size() - 1, probabilities_for(logit));
        b.add(study.size() - 1, probabilities_for(logit + (0.6 * (other + random.normal()))));
        ages.add(study.size() - 1,
                 {{classify::kNumber, at::tensor({age + 1 + (6 * error)}, at::kDouble)}});
        resampling.groups.push_back(patient);
      }
    }
    a.finish();
    b.finish();
  }

  /// By name: the `value` and the `interval`.
  Json figures(int resamples) {
    resampling.resamples = resamples;
    Json all = Json::object();
    for (const Scorer* scorer : std::initializer_list<const Scorer*>{&a, &ages}) {
      const Json scores = scores_with_intervals(*scorer, resampling);
      for (const auto& item : scores["metrics"].items()) {
        all[item.key()] = {{"value", item.value()}, {"interval", scores["intervals"][item.key()]}};
      }
    }
    const Json differences = paired_differences(a, b, resampling);
    for (const std::string name : {"auc", "accuracy", "brier"}) {
      all[name + "_difference"] = {{"value", differences[name]["difference"]},
                                   {"interval", differences[name]["interval"]}};
    }
    return all;
  }

  Study study{std::make_shared<classify::LabelledImageReader>(), 0};
  classify::ScoreRules rules = classify::score_rules({}, {"benign", "malignant"}, false);
  classify::ClassScorer a{study, rules};
  classify::ClassScorer b{study, rules};
  classify::NumberScorer ages{study};
  Resampling resampling;
};

Json coverage(int studies, int resamples, std::int64_t most_images) {
  const Json truth = SimulatedStudy(500LL * studies / most_images, most_images, Key(1)).figures(0);
  std::map<std::string, double> shares;
  for (int number = 0; number < studies; ++number) {
    const Json figures = SimulatedStudy(250, most_images, Key(2).with(number)).figures(resamples);
    for (const auto& item : figures.items()) {
      const Json& ends = item.value()["interval"];
      const Json& value = truth[item.key()]["value"];
      shares[item.key()] += ends[0] <= value && value <= ends[1] ? 1.0 / studies : 0;
    }
  }
  return shares;
}

}  // namespace
}  // namespace fovea

int main(int count, char** words) {
  const std::vector<std::string> arguments(words + 1, words + count);
  std::cout << fovea::json_text(fovea::coverage(std::stoi(arguments.at(0)),
                                                std::stoi(arguments.at(1)),
                                                std::stoi(arguments.at(2))))
            << '\n';
}

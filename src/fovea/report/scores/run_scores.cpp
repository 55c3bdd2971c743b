#include "fovea/report/scores/run_scores.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace fovea {
namespace {

struct LatestEpoch {
  /// "epoch 7 of fold-2".
  std::string name;
  bool is_validated = false;
  Json metrics = Json::object();
};

LatestEpoch latest_epoch(const RunRecord& run) {
  const bool prefers_ema = run.setting("choose-with") == "ema";
  for (auto fit = run.fits.rbegin(); fit != run.fits.rend(); ++fit) {
    const NumberTable& history = fit->history;
    std::string prefix = history.column("val_loss").empty() ? "train_" : "val_";
    prefix = prefers_ema && !history.column("val_ema_loss").empty() ? "val_ema_" : prefix;
    const std::vector<double>& losses = history.column(prefix + "loss");
    for (std::size_t row = losses.size(); row-- > 0;) {
      if (std::isnan(losses[row])) {
        continue;
      }
      LatestEpoch latest{
          fmt::format("{}epoch {:.0f}{}", prefix == "val_ema_" ? "the EMA at " : "",
                      history.column("epoch")[row], run.has_folds() ? " of " + fit->name : ""),
          prefix != "train_"};
      const auto add = [&](const std::string& metric) {
        if (const std::vector<double>& values = history.column(prefix + metric); !values.empty()) {
          latest.metrics[metric] = json_number(values[row]);
        }
      };
      add(run.goal);
      for (const std::string& name : history.names) {
        if (name.starts_with(prefix) && !name.starts_with(prefix + "ema_")) {
          add(name.substr(prefix.size()));
        }
      }
      return latest;
    }
  }
  return {};
}

bool has_final_scores(const RunRecord& run) {
  return holds_metrics(run.result) && !run.result["metrics"].empty();
}

/// Only the result counts them.
bool keeps_leaks(const RunRecord& run) {
  return run.setting("keep-leaks") == "true" &&
         std::any_of(run.findings.begin(), run.findings.end(),
                     [](const Json& finding) { return finding["kind"] == "split_leak"; });
}

}  // namespace

std::vector<ScoreSet> run_scores(const RunRecord& run) {
  std::vector<ScoreSet> sets = score_sets(run.result);
  const LatestEpoch latest = has_final_scores(run) ? LatestEpoch() : latest_epoch(run);
  if (!latest.metrics.empty()) {
    ScoreSet set{.title = latest.is_validated ? "Validation data" : "Training data",
                 .basis = latest.name + (latest.is_validated ? ", the latest to be validated"
                                                             : ", as nothing has been validated"),
                 .scores = shown_scores({{"metrics", latest.metrics}}, run.declared)};
    if (latest.is_validated && keeps_leaks(run)) {
      set.cautions.push_back({"leaks kept", "Leaks were kept: the audit below names them."});
    }
    sets.insert(sets.begin(), std::move(set));
  }
  return sets;
}

Json headline_scores(const RunRecord& run) {
  if (!has_final_scores(run)) {
    const LatestEpoch latest = latest_epoch(run);
    Json scores = {{"metrics", latest.metrics}};
    if (!latest.metrics.empty()) {
      scores["scored"] = latest.is_validated ? "val" : "train";
    }
    return scores;
  }
  Json scores = Json::object();
  for (const char* key : {"metrics", "scored", "optimistic", "leaks_kept"}) {
    if (run.result.contains(key)) {
      scores[key] = run.result[key];
    }
  }
  return scores;
}

}  // namespace fovea

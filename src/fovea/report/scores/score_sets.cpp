#include "fovea/report/scores/score_sets.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "fovea/base/text/text.h"
#include "fovea/report/charts/markup.h"

namespace fovea {

std::string interval_text(const Json& ends) {
  if (!ends.is_array() || ends.size() != 2 || ends.front().is_null() || ends.back().is_null()) {
    return "";
  }
  return number_text(number_from_json(ends.front())) + " to " +
         number_text(number_from_json(ends.back()));
}

std::string title_of_scored(const std::string& scored) {
  const std::map<std::string, std::string> titles = {{"val", "Validation data"},
                                                     {"test", "Test data"},
                                                     {"train", "Training data"},
                                                     {"out-of-fold", "Out of fold"}};
  return titles.contains(scored) ? titles.at(scored) : "Scores";
}

std::vector<ScoreCaution> cautions_of(const Json& scored) {
  std::vector<ScoreCaution> cautions;
  if (scored.value("optimistic", false)) {
    cautions.push_back(
        {"optimistic", "These figures are optimistic, as the same data chose the model."});
  }
  if (const auto kept = scored.value<std::int64_t>("leaks_kept", 0); kept > 0) {
    cautions.push_back(
        {"leaks kept",
         fmt::format("Leaks were kept: the training data hold a duplicate or the group of {}.",
                     counted(kept, "scored sample"))});
  }
  return cautions;
}

namespace {

ScoreSet score_set(const Json& scored, const DeclaredMetrics& declared, ScoreSet set) {
  if (scored.contains("samples")) {
    set.basis = counted(scored["samples"].get<std::int64_t>(), "sample");
  }
  if (scored.contains("groups")) {
    set.basis += " in " + counted(scored["groups"].get<std::int64_t>(), "group");
  }
  if (holds_metrics(scored.value("baseline", Json()))) {
    set.baseline_name = scored["baseline"].value("name", "");
  }
  set.scores = shown_scores(scored, declared);
  return set;
}

/// Sets such as the scores per patient are of the same samples, so they share the cautions.
void add_inner_sets(std::vector<ScoreSet>& sets, const Json& scored, const ScoreSet& outer,
                    const DeclaredMetrics& declared) {
  for (const auto& item : scored.items()) {
    if (holds_metrics(item.value()) && item.key() != "test" && item.key() != "baseline") {
      sets.push_back(score_set(item.value(), declared,
                               {.key = item.key(),
                                .title = outer.title + ", " + lowercase(plain_title(item.key())),
                                .cautions = outer.cautions}));
    }
  }
}

}  // namespace

std::string ScoreSet::naming(const std::string& what) const {
  return title == title_of_scored("") ? what : what + ": " + lowercase(title);
}

std::string ScoreSet::marks() const {
  std::vector<std::string> words(cautions.size());
  std::ranges::transform(cautions, words.begin(), &ScoreCaution::mark);
  return join(words, ", ");
}

std::string ScoreSet::marked(const std::string& text) const {
  return cautions.empty() ? text : fmt::format("{} ({})", text, marks());
}

const ShownScore* ScoreSet::find(const std::string& name) const {
  const auto found =
      std::ranges::find_if(scores, [&](const ShownScore& one) { return one.metric.name == name; });
  return found == scores.end() ? nullptr : &*found;
}

bool holds_metrics(const Json& value) {
  return value.is_object() && value.contains("metrics") && value["metrics"].is_object();
}

std::vector<ShownScore> shown_scores(const Json& scored, const DeclaredMetrics& declared) {
  const Json intervals = scored.value("intervals", Json());
  const Json baseline = scored.value("baseline", Json());
  std::vector<ShownScore> scores;
  for (const auto& item : scored.at("metrics").items()) {
    ShownScore score{declaration_of(declared, item.key()), number_from_json(item.value())};
    if (intervals.contains(item.key())) {
      score.interval = interval_text(intervals[item.key()]);
    }
    if (holds_metrics(baseline) && baseline["metrics"].contains(item.key())) {
      score.baseline = number_from_json(baseline["metrics"][item.key()]);
    }
    scores.push_back(std::move(score));
  }
  const auto is_hidden = [](const ShownScore& score) { return !score.metric.is_shown; };
  if (std::ranges::all_of(scores, is_hidden)) {
    scores.resize(std::min<std::size_t>(scores.size(), 1));
  } else {
    std::erase_if(scores, is_hidden);
  }
  return scores;
}

std::vector<ScoreSet> score_sets(const Json& result) {
  if (!holds_metrics(result)) {
    return {};
  }
  const DeclaredMetrics declared = declared_metrics(result.value("metric_info", Json()));
  const ScoreSet main = score_set(
      result, declared,
      {.title = title_of_scored(result.value("scored", "")), .cautions = cautions_of(result)});
  std::vector<ScoreSet> sets = {main};
  add_inner_sets(sets, result, main, declared);
  if (const Json test = result.value("test", Json()); holds_metrics(test)) {
    // A run without validation data has declarations only here.
    const DeclaredMetrics own =
        test.contains("metric_info") ? declared_metrics(test["metric_info"]) : declared;
    const ScoreSet tested =
        score_set(test, own,
                  {.key = "test", .title = title_of_scored("test"), .cautions = cautions_of(test)});
    sets.push_back(tested);
    add_inner_sets(sets, test, tested, own);
  }
  std::erase_if(sets, [](const ScoreSet& set) { return set.scores.empty(); });
  return sets;
}

TextTable score_table(const ScoreSet& set) {
  const bool has_intervals =
      std::ranges::any_of(set.scores, [](const ShownScore& one) { return !one.interval.empty(); });
  const bool has_baseline = std::ranges::any_of(
      set.scores, [](const ShownScore& one) { return one.baseline.has_value(); });
  TextTable table{.title = set.marked(set.title) + (set.basis.empty() ? "" : ": " + set.basis),
                  .columns = {"", "Value"}};
  if (has_intervals) {
    table.columns.emplace_back("95 % interval");
  }
  if (has_baseline) {
    table.columns.push_back("Baseline: " + set.baseline_name);
  }
  for (const auto& [metric, value, interval, baseline] : set.scores) {
    std::vector<std::string> row = {metric.title_with_unit(), number_text(value)};
    if (has_intervals) {
      row.push_back(interval);
    }
    if (has_baseline) {
      row.push_back(baseline ? number_text(*baseline) : "");
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace fovea

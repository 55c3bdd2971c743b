#include "fovea/report/privacy/anonymous.h"

#include <set>

#include "fovea/report/scores/score_sets.h"

namespace fovea {
namespace {

/// A task's other keys may hold any text, also as the names of their rows.
Json anonymous_result(const Json& result) {
  static const std::set<std::string> plain_keys = {
      "metrics",  "intervals", "baseline", "metric_info", "scored",
      "chosen",   "split",     "left_out", "classes",     "per_class",
      "positive", "confusion", "confused", "optimistic",  "fusion"};
  Json kept = Json::object();
  for (const auto& item : result.items()) {
    const Json& value = item.value();
    if (value.is_number() || plain_keys.contains(item.key())) {
      kept[item.key()] = value;
    } else if (holds_metrics(value)) {
      kept[item.key()] = anonymous_result(value);
    } else if (item.key() == "folds") {
      for (const Json& fold : value) {
        kept["folds"].push_back(anonymous_result(fold));
      }
    }
  }
  return kept;
}

}  // namespace

/// A section without a chart has only pictures, tables or prose, and any of them may hold a name.
void remove_pictures(RunRecord& run) {
  std::erase_if(run.material.sections, [](const Section& section) {
    return section.charts.empty() && section.count_charts.empty();
  });
  for (Section& section : run.material.sections) {
    section.cards.clear();
    section.legend.clear();
  }
}

void make_anonymous(RunRecord& run, const std::string& name,
                    const std::function<bool(const RunSetting&)>& is_plain) {
  run.is_anonymous = true;
  run.name = name;
  for (Section& section : run.material.sections) {
    section.tables.clear();
  }
  remove_pictures(run);
  for (RunSetting& setting : run.settings) {
    setting.value = is_plain(setting) ? setting.value : "(withheld)";
  }
  run.log = {.started = run.log.started,
             .machine = run.log.machine,
             .failure = "The run failed. Its error is withheld."};
  run.faults.assign(run.faults.empty() ? 0 : 1, "what a damaged file of the run held");
  for (Json& finding : run.findings) {
    finding = {{"kind", finding["kind"]}};
  }
  if (run.result.is_object()) {
    run.result = anonymous_result(run.result);
  }
}

}  // namespace fovea

#include "fovea/cli/result_text.h"

#include <algorithm>

#include "fovea/base/text/escapes.h"
#include "fovea/base/text/text.h"
#include "fovea/cli/table_text.h"
#include "fovea/data/study/findings.h"
#include "fovea/report/charts/markup.h"
#include "fovea/report/format_1.h"
#include "fovea/report/scores/breakdowns.h"
#include "fovea/report/scores/result_details.h"
#include "fovea/report/scores/score_sets.h"

namespace fovea {
namespace {

std::string findings_count(const Json& findings) {
  const auto errors = std::count_if(findings.begin(), findings.end(), [](const Json& finding) {
    return finding.value("severity", "") == "error";
  });
  std::vector<std::string> counts;
  for (const auto& [count, thing] :
       {std::pair(errors, "error"), {std::ssize(findings) - errors, "warning"}}) {
    if (count > 0) {
      counts.push_back(counted(count, thing));
    }
  }
  return counts.empty() ? "none" : join(counts, ", ");
}

/// Where files went, and what to do with them, is what a reader looks for last.
bool closes_summary(const ResultFact& fact) {
  return fact.text.starts_with('/') || fact.key == "next";
}

std::string facts_text(std::vector<ResultFact> facts, const Json& result, FindingsShown shown) {
  if (const Json findings = result.value("findings", Json());
      !findings.empty() || shown == FindingsShown::listed) {
    facts.push_back({"findings", "Findings", findings_count(findings)});
  }
  std::ranges::stable_sort(facts, {}, closes_summary);
  std::vector<std::vector<std::string>> rows;
  for (const ResultFact& fact : facts) {
    if (!fact.text.empty()) {
      rows.push_back({fact.label, fact.text});
    }
  }
  return labelled_lines(rows);
}

std::string comparison_text(const Json& result) {
  std::string text = table_text(difference_table(result), TableSize::whole);
  for (const ScoreCaution& caution : cautions_of(result)) {
    text += "  " + caution.sentence + '\n';
  }
  return text + '\n' +
         facts_text({{"a", "A", result["a"].get<std::string>()},
                     {"b", "B", result["b"].get<std::string>()}},
                    result, FindingsShown::counted);
}

std::string summary_text(const Json& result, FindingsShown findings) {
  if (is_comparison(result)) {
    return comparison_text(result);
  }
  std::vector<std::string> blocks;
  if (findings == FindingsShown::listed) {
    std::string& lines = blocks.emplace_back();
    for (const std::string& line : summarize_findings(findings_from_json(result.at("findings")))) {
      lines += printable(line) + '\n';
    }
  }

  const std::vector<ScoreSet> sets = score_sets(result);
  const bool has_own_scores = !sets.empty() && sets.front().key.empty();
  if (holds_metrics(result) && !has_own_scores && result.contains("steps")) {
    blocks.emplace_back("There are no validation scores, as the run has no validation data.\n");
  }
  for (const ScoreSet& set : sets) {
    std::string& block = blocks.emplace_back(table_text(score_table(set), TableSize::whole));
    for (const ScoreCaution& caution : set.cautions) {
      block += set.is_inner() ? "" : "  " + caution.sentence + '\n';
    }
  }

  auto [facts, tables] =
      result_details(result, declared_metrics(result.value("metric_info", Json())));
  const std::size_t before_tables = blocks.size();
  for (auto& [key, table] : tables) {
    if (has_own_scores) {
      const bool names_set = key != "folds" && key != "operating_points" &&
                             std::ranges::count(sets, "test", &ScoreSet::key) > 0;
      table.title = sets.front().marked(table.title +
                                        (names_set ? ": " + lowercase(sets.front().title) : ""));
    }
    blocks.push_back(table_text(table, TableSize::cut));
  }
  // The facts follow scores, and otherwise say what the tables are about.
  const std::size_t place = holds_metrics(result) ? blocks.size() : before_tables;
  blocks.insert(blocks.begin() + static_cast<std::ptrdiff_t>(place),
                facts_text(std::move(facts), result, findings));
  std::erase(blocks, "");
  return join(blocks, "\n");
}

}  // namespace

std::string result_text(const Json& result, FindingsShown findings) {
  return escaped_text(result.contains(kPlainText)
                          ? result[kPlainText].get<std::string>()
                          : summary_text(upgraded_format_1_result(result), findings));
}

}  // namespace fovea

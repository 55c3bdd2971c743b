#include "fovea/tasks/classify/data/checks.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/text/text.h"
#include "fovea/io/table/table.h"
#include "fovea/tasks/classify/data/reader.h"
#include "fovea/tasks/classify/data/table_encoder.h"
#include "fovea/tasks/classify/labels/classes.h"

namespace fovea::classify {
namespace {

/// A column leaks if it leaves at most this share of the errors that are made without it.
constexpr double kLeakShare = 0.12;
/// With fewer errors to remove, a column may remove them all by luck.
constexpr double kFewestErrors = 5;

struct LabelledCell {
  std::string cell;
  std::int64_t label = 0;
};

using LabelCounts = std::map<std::int64_t, double>;

/// Errors in telling each row's label from the other rows, with a column and without it.
struct LeakEvidence {
  double rows = 0;
  double errors = 0;
  double errors_without = 0;

  bool leaks(std::size_t all_rows) const {
    return errors_without >= kFewestErrors && errors <= kLeakShare * errors_without &&
           2 * rows >= static_cast<double>(all_rows);
  }
};

/// The rows that a vote among the other rows gets wrong; a tie counts as wrong.
double outvoted(const LabelCounts& counts) {
  double total = 0;
  double first = 0;
  double second = 0;
  for (const auto& [label, count] : counts) {
    total += count;
    second = std::max(second, std::min(first, count));
    first = std::max(first, count);
  }
  return first - 1 > second ? total - first : total;
}

/// Rows of equal value vote. A value that occurs once says nothing, or every id would leak.
LeakEvidence evidence_of_values(const std::vector<LabelledCell>& rows) {
  std::map<std::string, LabelCounts> by_value;
  for (const auto& [cell, label] : rows) {
    by_value[folded_text(cell)][label] += 1;
  }
  LeakEvidence evidence;
  LabelCounts overall;
  for (const auto& [value, counts] : by_value) {
    if (counts.size() == 1 && counts.begin()->second == 1) {
      continue;
    }
    evidence.errors += outvoted(counts);
    for (const auto& [label, count] : counts) {
      overall[label] += count;
      evidence.rows += count;
    }
  }
  evidence.errors_without = evidence.rows;
  for (const auto& [label, count] : overall) {
    evidence.errors_without = std::min(evidence.errors_without, evidence.rows - count);
  }
  return evidence;
}

/// In the order of the numbers, a row is an error if neither neighbour shares its label.
LeakEvidence evidence_of_order(const std::vector<LabelledCell>& rows) {
  std::vector<std::pair<double, std::int64_t>> ordered;
  LabelCounts counts;
  // Shuffled, as a table that is sorted by label would else order the ties.
  for (const std::int64_t index : Random(Key(0)).permutation(std::ssize(rows))) {
    if (const std::optional<double> number = parse_real(rows[index].cell)) {
      ordered.emplace_back(*number, rows[index].label);
      counts[rows[index].label] += 1;
    }
  }
  std::ranges::stable_sort(ordered, {}, [](const auto& row) { return row.first; });
  LeakEvidence evidence{.rows = static_cast<double>(ordered.size())};
  for (std::size_t at = 0; at < ordered.size(); ++at) {
    const std::int64_t label = ordered[at].second;
    const bool shared = (at > 0 && ordered[at - 1].second == label) ||
                        (at + 1 < ordered.size() && ordered[at + 1].second == label);
    const double chance_of_other = 1 - counts[label] / evidence.rows;
    evidence.errors += shared ? 0 : 1;
    evidence.errors_without += chance_of_other * chance_of_other;
  }
  return evidence;
}

/// A patient's repeated rows count once: they would vouch for each other in any column.
std::vector<LabelledCell> independent_rows(const Study& study, std::size_t feature,
                                           const at::Tensor& labels) {
  const auto label = labels.accessor<std::int64_t, 1>();
  std::set<std::tuple<std::int64_t, std::string, std::int64_t>> seen;
  std::vector<LabelledCell> rows;
  for (std::int64_t index = 0; index < study.size(); ++index) {
    const std::vector<std::string>& cells = record_of(study[index]).features;
    if (!cells.empty() && label[index] >= 0 &&
        seen.emplace(study[index].group, cells[feature], label[index]).second) {
      rows.push_back({cells[feature], label[index]});
    }
  }
  return rows;
}

std::optional<LeakEvidence> find_leak(const std::vector<LabelledCell>& rows, bool numeric) {
  LeakEvidence evidence = evidence_of_values(rows);
  if (!evidence.leaks(rows.size()) && numeric) {
    evidence = evidence_of_order(rows);
  }
  return evidence.leaks(rows.size()) ? std::optional(evidence) : std::nullopt;
}

/// The first of `classes` that `separator` cuts into parts which other classes have too: any of
/// them, or if `needs_all`, each as a class by itself.
const std::string* find_joined_class(const std::vector<std::string>& classes, char separator,
                                     bool needs_all) {
  std::map<std::string, std::set<std::string>> holders;
  for (const std::string& name : classes) {
    for (const std::string& part : split(name, separator)) {
      holders[trim(part)].insert(name);
    }
  }
  for (const std::string& name : classes) {
    const std::vector<std::string> parts = split(name, separator);
    const auto shared = std::ranges::count_if(parts, [&](const std::string& part) {
      const std::set<std::string>& names = holders.at(trim(part));
      return needs_all ? names.contains(trim(part)) : names.size() > 1;
    });
    if (parts.size() > 1 && shared >= (needs_all ? std::ssize(parts) : 1)) {
      return &name;
    }
  }
  return nullptr;
}

/// A straight line through the column leaves as little of the error as a leak of classes does.
Findings number_leaks(const Study& study) {
  constexpr double kLeakingCorrelation = 0.993;
  const std::vector<std::string>& columns = scheme_of(study).columns.feature_columns;
  Findings findings;
  for (std::size_t feature = 0; feature < columns.size(); ++feature) {
    std::vector<double> pairs;
    for (const Case& listed : study.cases) {
      if (const std::optional<double> value = parse_real(record_of(listed).features.at(feature))) {
        pairs.insert(pairs.end(), {*value, record_of(listed).number});
      }
    }
    if (pairs.size() >= 20 &&
        at::tensor(pairs, at::kDouble).reshape({-1, 2}).t().corrcoef()[0][1].abs().item<double>() >
            kLeakingCorrelation) {
      findings.push_back({FindingKind::feature_leak, Severity::warning,
                          fmt::format("the column '{}' alone tells '{}' almost exactly; if it "
                                      "follows from it, a score with it means nothing",
                                      columns[feature], study.classes.front())});
    }
  }
  return findings;
}

}  // namespace

Findings joined_labels(const Study& study) {
  const LabelScheme& scheme = scheme_of(study);
  const CatalogOptions& columns = scheme.columns;
  if (scheme.multi_label || columns.label_columns.empty() || !columns.classes.empty() ||
      columns.reads_as_format_1) {
    return {};
  }
  for (const char separator : std::string_view("|;,&+/ ")) {
    // The others are usual within one class's name, such as the Gleason score 3+4.
    const bool is_sure = separator == '|' || separator == ';';
    if (const std::string* name = find_joined_class(study.classes, separator, !is_sure)) {
      const auto first = std::ranges::find(study.cases, *name, &Case::label);
      return {
          {FindingKind::bad_label,
           is_sure ? Severity::error : Severity::warning,
           fmt::format("{}: '{}' looks like several labels; --separator '{}' reads it so, and "
                       "--classes with each whole name takes it for one class",
                       origin_of(first == study.cases.end() ? study[0] : *first), *name, separator),
           {}}};
    }
  }
  return {};
}

Findings feature_leaks(const Study& study) {
  if (scheme_of(study).has_numbers()) {
    return number_leaks(study);
  }
  const std::vector<std::string>& columns = scheme_of(study).columns.feature_columns;
  const bool multi_label = scheme_of(study).multi_label;
  const at::Tensor targets = targets_of(study, study.all(), multi_label);
  const at::Tensor labels = (multi_label ? targets : targets.unsqueeze(1)).to(at::kLong);
  Findings findings;
  for (std::size_t feature = 0; feature < columns.size(); ++feature) {
    const bool numeric = is_numeric_feature(study.cases, feature);
    for (std::int64_t label = 0; label < labels.size(1); ++label) {
      const auto leak =
          find_leak(independent_rows(study, feature, labels.select(1, label)), numeric);
      if (leak) {
        findings.push_back(
            {FindingKind::feature_leak,
             Severity::warning,
             fmt::format("the column '{}' alone tells the label{} in {} of {} rows; if it follows "
                         "from the outcome, a score with it means nothing",
                         columns[feature], multi_label ? " '" + study.classes[label] + "'" : "",
                         leak->rows - leak->errors, leak->rows),
             {}});
        break;
      }
    }
  }
  return findings;
}

}  // namespace fovea::classify

#include "fovea/tasks/classify/data/checks.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>

#include "fovea/base/text.h"
#include "fovea/io/table/table.h"
#include "fovea/tasks/classify/data/table_encoder.h"

namespace fovea::classify {
namespace {

constexpr std::int64_t kFewestToScore = 5;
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
    const std::vector<std::string>& cells = study.record(index).features;
    if (!cells.empty() && label[index] >= 0 &&
        seen.emplace(study.groups[index], cells[feature], label[index]).second) {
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

}  // namespace

std::vector<Finding> patient_leaks(const Catalog& catalog,
                                   const std::vector<std::vector<std::int64_t>>& patients) {
  std::vector<Finding> findings;
  for (const std::vector<std::int64_t>& images : patients) {
    std::map<Subset, std::string> examples;
    std::vector<std::string> files;
    for (const std::int64_t index : images) {
      const Record& record = catalog.records[index];
      const Subset subset = record.subset.value_or(Subset::train);
      examples.emplace(subset, fmt::format("{} ({})", record.name, subset_name(subset)));
      files.push_back(record.name);
    }
    if (examples.size() > 1) {
      findings.push_back(
          {FindingKind::split_leak, Severity::warning,
           fmt::format("{}: one patient or group is on both sides of the split, with {} and {}",
                       catalog.records[images.back()].origin, examples.begin()->second,
                       examples.rbegin()->second),
           files});
    }
  }
  return findings;
}

std::vector<Finding> feature_leaks(const Study& study) {
  const std::vector<std::string>& columns = study.catalog.columns.feature_columns;
  const bool multi_label = study.catalog.multi_label;
  const at::Tensor labels =
      (multi_label ? study.targets : study.targets.unsqueeze(1)).to(at::kLong);
  std::vector<Finding> findings;
  for (std::size_t feature = 0; feature < columns.size(); ++feature) {
    const bool numeric = is_numeric_feature(study.catalog.records, feature);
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

std::vector<Finding> rare_classes(const Study& study, const std::vector<std::int64_t>& scored) {
  std::map<std::string, std::vector<std::string>> files;
  for (const Record& record : study.catalog.records) {
    for (const std::string& label : record.labels) {
      files[label].push_back(record.name);
    }
  }
  std::set<std::string> present;
  for (const std::int64_t index : scored) {
    present.insert(study.record(index).labels.begin(), study.record(index).labels.end());
  }
  std::vector<Finding> findings;
  for (const std::string& name : study.classes) {
    const bool absent = !scored.empty() && !present.contains(name);
    const std::int64_t count = std::ssize(files[name]);
    if (absent || count < kFewestToScore) {
      findings.push_back(
          {FindingKind::rare_class, Severity::warning,
           fmt::format("the class '{}' has {} sample{}, {}", name, count, count == 1 ? "" : "s",
                       absent ? "but none in the validation data, so its AUC is undefined"
                              : "too few to score"),
           count < kFewestToScore ? files[name] : std::vector<std::string>()});
    }
  }
  return findings;
}

std::vector<Finding> channel_faults(const Study& study, std::int64_t channels) {
  const auto ordinary = [](std::int64_t count) { return count == 1 || count == 3; };
  std::vector<Finding> findings;
  for (std::int64_t index = 0; index < study.size(); ++index) {
    const ImageFacts& facts = study.images->facts(index);
    if (facts.channels != channels && !(ordinary(colour_channels(facts)) && channels <= 4)) {
      findings.push_back({FindingKind::unreadable,
                          Severity::error,
                          fmt::format("{}: has {} channels, but the network reads {}",
                                      study.record(index).file.string(), facts.channels, channels),
                          {study.record(index).name}});
    }
  }
  return findings;
}

std::int64_t usual_channels(const Study& study) {
  std::map<std::int64_t, std::int64_t> counts = {{3, 0}};
  for (std::int64_t index = 0; index < study.size(); ++index) {
    const ImageFacts& facts = study.images->facts(index);
    const std::int64_t colours = colour_channels(facts);
    ++counts[colours == 1 || colours == 3 ? 3 : facts.channels];
  }
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

std::vector<Finding> all_findings(const Study& study, const std::vector<std::int64_t>& scored,
                                  std::int64_t channels) {
  std::vector<Finding> findings = study.catalog.findings;
  for (const std::vector<Finding>& more :
       {channel_faults(study, channels), feature_leaks(study), rare_classes(study, scored)}) {
    findings.insert(findings.end(), more.begin(), more.end());
  }
  return findings;
}

}  // namespace fovea::classify

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/split/disjoint_sets.h"
#include "fovea/data/study/split/partition.h"
#include "fovea/data/study/split/split_file.h"
#include "fovea/score/intervals.h"
#include "fovea/score/paired.h"
#include "fovea/workflow/eval/predicted_cases.h"
#include "fovea/workflow/provenance.h"
#include "fovea/workflow/train/run_config.h"
#include "fovea/workflow/train/run_files.h"

namespace fovea {
namespace {

/// A contender's predictions, with what the result calls them.
struct ComparedSide {
  std::string name;
  std::unique_ptr<PredictedCases> cases;

  const Indices& rows() const { return cases->scoring->rows(); }
  const Case& at(std::int64_t row) const { return cases->study[rows()[row]]; }
};

/// For each row of `a`, the row of `b` with that case.
std::vector<std::int64_t> matching_rows(const ComparedSide& a, const ComparedSide& b) {
  std::multimap<std::string, std::int64_t> unmatched;
  for (std::int64_t row = 0; row < std::ssize(b.rows()); ++row) {
    unmatched.emplace(b.at(row).name, row);
  }
  std::vector<std::int64_t> rows;
  std::vector<std::string> differing;
  for (std::int64_t row = 0; row < std::ssize(a.rows()); ++row) {
    const Case& own = a.at(row);
    const auto other = unmatched.lower_bound(own.name);
    if (other == unmatched.end() || other->first != own.name) {
      differing.push_back(own.name);
      continue;
    }
    const Case& theirs = b.at(other->second);
    if (own.label != theirs.label || own.content != theirs.content) {
      throw InputError(
          "{} and {}: '{}' has another image or label in each, so they are not compared as pairs",
          a.name, b.name, own.name);
    }
    rows.push_back(other->second);
    unmatched.erase(other);
  }
  for (const auto& [name, row] : unmatched) {
    differing.push_back(name);
  }
  if (!differing.empty()) {
    throw InputError(
        "{} and {} were scored on different cases, {} and {} with {} in common, so they are not "
        "compared as pairs. Only one has {}. Two runs share a split if both have the same data and "
        "--seed, or the second takes the first one's split.csv as --split",
        a.name, b.name, a.rows().size(), b.rows().size(), rows.size(), join_first(differing, 3));
  }
  return rows;
}

/// Cases are drawn together if either side knows them to be related.
std::vector<std::int64_t> joint_groups(const ComparedSide& a, const ComparedSide& b,
                                       const std::vector<std::int64_t>& rows_of_b) {
  DisjointSets sets(std::ssize(rows_of_b));
  std::map<std::int64_t, std::int64_t> first_of_a;
  std::map<std::int64_t, std::int64_t> first_of_b;
  for (std::int64_t row = 0; row < std::ssize(rows_of_b); ++row) {
    sets.join(row, first_of_a.try_emplace(a.at(row).group, row).first->second);
    sets.join(row, first_of_b.try_emplace(b.at(rows_of_b[row]).group, row).first->second);
  }
  std::vector<std::int64_t> groups(rows_of_b.size());
  for (std::int64_t row = 0; row < std::ssize(groups); ++row) {
    groups[row] = a.at(sets.root(row)).group;
  }
  return renumbered_groups(groups);
}

Json comparison(const Contender& first, const ComparedSide& a, const ComparedSide& b,
                const std::string& scored) {
  const std::vector<std::int64_t> rows_of_b = matching_rows(a, b);
  a.cases->scoring->finish();
  b.cases->scoring->finish();
  const Scorer& scorer = *a.cases->scoring->scorer();
  const ScorerRows other(*b.cases->scoring->scorer(), rows_of_b.size(), rows_of_b);
  const std::vector<MetricInfo> declared = scorer.declared();
  for (const MetricInfo& theirs : other.declared()) {
    const auto own = std::ranges::find(declared, theirs.name, &MetricInfo::name);
    if (own != declared.end() && own->title != theirs.title) {
      throw InputError("{} gives {}, but {} gives {}; score both alike", a.name, own->title, b.name,
                       theirs.title);
    }
  }
  Resampling resampling = a.cases->scoring->resampling();
  resampling.groups = joint_groups(a, b, rows_of_b);
  Json result = {{"a", a.name},
                 {"b", b.name},
                 {"samples", first.kind.sample_count(a.cases->study, a.rows())},
                 {"groups", std::ranges::max(resampling.groups) + 1},
                 {"scored", scored},
                 {"metrics", paired_differences(scorer, other, resampling)},
                 {"metric_info", to_json(declared)}};
  Findings& findings = a.cases->study.findings;
  for (const Finding& finding : b.cases->study.findings) {
    if (std::ranges::count(findings, finding.message, &Finding::message) == 0) {
      findings.push_back(finding);
    }
  }
  describe_study(result, a.cases->study);
  return result;
}

SplitTable split_of_folder(const Path& folder) {
  return parse_stored_split(read_file(folder / "split.csv"), folder / "split.csv");
}

bool has_test_data(const Path& run) {
  return std::ranges::count(split_of_folder(run).rows, Subset::test, &SplitTable::Row::subset) > 0;
}

/// Each case by the one fold's model that never saw it.
void predict_out_of_fold(const Contender& side, PredictedCases& cases) {
  const std::vector<Path> folders = model_folders(side.run);
  for (std::size_t fold = 0; fold < folders.size(); ++fold) {
    Job job = side.job;
    job.models = {side.job.models[fold]};
    side.kind.load(job)->predict(
        cases.study,
        stored_partition(cases.study, split_of_folder(folders[fold])).indices(Subset::test),
        Purpose::out_of_fold, std::bind_front(&Scoring::add, cases.scoring.get()));
  }
}

bool is_out_of_fold(const Contender& side, const std::string& subset) {
  return subset == "val" && is_run_folder(side.run) && configured_folds(side.run) > 0;
}

ComparedSide predicted_run(const Contender& side, const std::string& subset) {
  const bool has_folds = is_out_of_fold(side, subset);
  std::unique_ptr<PredictedCases> cases =
      read_for_models(side.kind, side.job, {has_folds ? "train" : subset, side.run});
  const Indices scored = accepted_cases(*cases, side.job, cases->study.part);
  cases->scoring = std::make_unique<Scoring>(side.kind, side.job, cases->study);
  if (has_folds) {
    predict_out_of_fold(side, *cases);
  } else {
    cases->scoring->predict(*cases->model, scored, {Purpose::evaluation});
  }
  return {side.run.string(), std::move(cases)};
}

/// What the run's own result says against its score holds for a difference too.
void add_cautions(Json& result, const Path& run, const std::string& subset) {
  const Json whole = read_run_result(run).value_or(Json::object());
  const Json own = subset == "test" ? whole.value("test", Json::object()) : whole;
  for (const char* key : {"optimistic", "leaks_kept"}) {
    if (own.contains(key)) {
      result[key] = own[key];
    }
  }
}

}  // namespace

Json compare_files(const Contender& a, const Contender& b, const std::string& subset,
                   bool partial) {
  const auto read = [&](const Contender& side) {
    return ComparedSide{side.job.predictions.string(),
                        read_predicted_files(side.kind, side.job, subset, partial)};
  };
  const ComparedSide first = read(a);
  Json result = comparison(a, first, read(b), first.cases->study.part);
  accept_findings(first.cases->study.findings);
  return result;
}

Json compare_runs(const Contender& a, const Contender& b, const std::string& subset) {
  const std::string part = !subset.empty()                                ? subset
                           : has_test_data(a.run) && has_test_data(b.run) ? "test"
                                                                          : "val";
  const ComparedSide first = predicted_run(a, part);
  Json result =
      comparison(a, first, predicted_run(b, part), is_out_of_fold(a, part) ? "out-of-fold" : part);
  add_cautions(result, a.run, part);
  add_cautions(result, b.run, part);
  return result;
}

}  // namespace fovea

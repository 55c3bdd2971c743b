#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/read_study.h"
#include "fovea/workflow/commands.h"
#include "fovea/workflow/eval/predicted_cases.h"
#include "fovea/workflow/eval/prediction_pairing.h"
#include "fovea/workflow/eval/scoring.h"

namespace fovea {
namespace {

void report_strays(Study& truth, const Job& job, const PredictionFiles& files,
                   const std::vector<PredictionFiles::Entry>& entries,
                   const std::vector<std::optional<std::size_t>>& paired) {
  std::vector<bool> used(entries.size());
  for (const std::optional<std::size_t>& entry : paired) {
    if (entry) {
      used[*entry] = true;
    }
  }
  std::vector<std::string> strays;
  for (std::size_t entry = 0; entry < entries.size(); ++entry) {
    if (!used[entry]) {
      strays.push_back(entries[entry].name);
    }
  }
  if (strays.empty()) {
    return;
  }
  const std::string what = fmt::format(
      "{}: {} of its {} predictions are for samples that {}{} lacks: {}", job.predictions.string(),
      strays.size(), entries.size(), truth.part == "data" ? "" : "the " + truth.part + " part of ",
      job.data.data.string(), join_first(strays, 5));
  const std::string advice = files.advice_on_strays();
  if (strays.size() == entries.size()) {
    throw InputError("{}; {}", what,
                     truth.part == "data" ? "its samples are named like " + truth[0].name
                                          : "--subset names another part");
  }
  // Beside a part of the data, they may well be for its other parts.
  if (!advice.empty() && truth.part == "data") {
    throw InputError("{}; {}", what, advice);
  }
  truth.findings.push_back({FindingKind::left_out, Severity::warning, what, strays});
}

void report_unpredicted(Study& truth, const Job& job, const std::vector<std::string>& names,
                        bool partial) {
  if (names.empty()) {
    return;
  }
  const std::string what = fmt::format("{}: has no prediction for {} of the {} true samples: {}",
                                       job.predictions.string(), names.size(), truth.all().size(),
                                       join_first(names, 10));
  if (names.size() == truth.all().size()) {
    throw InputError(what);
  }
  if (!partial) {
    throw InputError("{}. --partial scores the others", what);
  }
  truth.left_out["unlisted"] += std::ssize(names);
  truth.findings.push_back({FindingKind::left_out, Severity::warning, what, names});
}

}  // namespace

std::unique_ptr<PredictedCases> read_predicted_files(TaskKind& kind, const Job& job,
                                                     const std::string& subset, bool partial) {
  if (!std::filesystem::exists(job.predictions)) {
    throw InputError("{}: there is no such file or folder", job.predictions.string());
  }
  auto cases = std::make_unique<PredictedCases>(
      read_study(kind.reader(job), {.data = job.data,
                                    .cache_mb = job.machine.cache_mb,
                                    .subset = subset,
                                    .images_optional = true}));
  Study& truth = cases->study;
  require_no_errors(truth.findings);
  if (truth.all().empty()) {
    throw InputError("{}: there is no sample to score", job.data.data.string());
  }
  const std::unique_ptr<PredictionFiles> files = kind.open_predictions(job, job.predictions, truth);
  truth.drop_faulty_cases(job.data.skip_unreadable);
  require_no_errors(truth.findings);
  const Indices all = truth.all();
  const std::vector<PredictionFiles::Entry> entries = files->entries();
  const std::vector<std::optional<std::size_t>> paired =
      pair_predictions(truth, all, entries, job.predictions);
  report_strays(truth, job, *files, entries, paired);

  const std::optional<Fields> of_unlisted = files->of_unlisted_case();
  std::vector<std::string> unpredicted;
  for (std::size_t at = 0; at < all.size(); ++at) {
    if (!paired[at] && !of_unlisted) {
      unpredicted.push_back(truth[all[at]].name);
    }
  }
  report_unpredicted(truth, job, unpredicted, partial);

  require_subgroups(job, truth, all);
  cases->scoring = std::make_unique<Scoring>(kind, job, truth);
  // One run names many predictions that do not fit.
  constexpr std::size_t kMostMisfits = 100;
  Findings misfits;
  for (std::size_t at = 0; at < all.size() && misfits.size() < kMostMisfits; ++at) {
    try {
      if (paired[at] || of_unlisted) {
        cases->scoring->add(all[at], paired[at] ? files->read(*paired[at], all[at]) : *of_unlisted);
      }
    } catch (const InputError& misfit) {
      misfits.push_back({FindingKind::unsuited, Severity::error, misfit.what()});
    }
  }
  require_no_errors(misfits);
  return cases;
}

Json score_files(TaskKind& kind, const Job& job, const std::string& subset, bool partial) {
  const std::unique_ptr<PredictedCases> cases = read_predicted_files(kind, job, subset, partial);
  Study& truth = cases->study;
  Json result = cases->scoring->result(truth.part, truth.findings);
  accept_findings(truth.findings);
  describe_study(result, truth);
  return result;
}

}  // namespace fovea

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/read_study.h"
#include "fovea/data/study/split/leaks.h"
#include "fovea/workflow/commands.h"
#include "fovea/workflow/eval/evaluation_folder.h"
#include "fovea/workflow/eval/predicted_cases.h"
#include "fovea/workflow/eval/scoring.h"
#include "fovea/workflow/provenance.h"
#include "fovea/workflow/train/preparation.h"
#include "fovea/workflow/train/run_config.h"

namespace fovea {
namespace {

void require_something_to_score(const Study& study, const Job& job, const Path& run) {
  if (!study.all().empty()) {
    return;
  }
  if (run.empty()) {
    throw InputError("{}: there is no sample to score{}", job.data.data.string(),
                     study.part == "data" ? "" : " in its subset " + study.part);
  }
  throw InputError("{}: the run has no {} samples{}", run.string(), study.part,
                   is_run_folder(run) && configured_folds(run) > 0
                       ? "; its score is that of its folds, which result.json holds"
                       : "");
}

/// The cases that no model has seen, nor any of their relatives.
Indices unseen_cases(Study& study, const Job& job) {
  const std::vector<bool> related = related_to_trained(study);
  Indices unseen;
  std::vector<std::string> seen;
  for (const std::int64_t index : study.all()) {
    if (related[index]) {
      seen.push_back(study[index].name);
    } else {
      unseen.push_back(index);
    }
  }
  if (unseen.empty()) {
    throw InputError(
        "{}: the model was trained on all {} of these samples, or on their relatives, so a score "
        "would say nothing. Give other data, or --subset val or test; --keep-leaks scores them all "
        "the same",
        job.data.data.string(), seen.size());
  }
  if (!seen.empty()) {
    study.left_out["trained_on"] = std::ssize(seen);
    study.findings.push_back(
        {FindingKind::split_leak, Severity::warning,
         fmt::format(
             "the model was trained on {} of the {} samples, or on their relatives, so they "
             "are left out: {}; --keep-leaks scores them too",
             seen.size(), seen.size() + unseen.size(), join_first(seen, 3)),
         seen});
  }
  return unseen;
}

/// A subset's score is the run's own only while its samples and labels are as they were.
void note_changed_cases(Study& study, const SplitTable& split, const Path& run) {
  // Format 1 has checksums of another kind.
  if (configured_format(run / "config.toml") == 1) {
    return;
  }
  std::map<std::string, std::uint64_t> sums = case_checksums(study);
  // Cases of one name share a checksum, so it needs them all.
  std::map<std::string, std::int64_t> absent;
  for (const SplitTable::Row& row : split.rows) {
    ++absent[row.sample];
  }
  for (const std::int64_t index : study.all()) {
    --absent[study[index].name];
  }
  for (const Case& one : study.cases) {
    if (const auto count = absent.find(one.name); count == absent.end() || count->second != 0) {
      sums.erase(one.fingerprint_name());
    }
  }
  if (const std::vector<std::string> changed = changed_sources(sums, run); !changed.empty()) {
    study.findings.push_back(
        {FindingKind::unlike_training, Severity::warning,
         fmt::format("{} of the {} samples have changed since the run, in their values or labels, "
                     "so this is not the score of the data that it had: {}",
                     changed.size(), study.all().size(), join_first(changed, 3)),
         changed});
  }
}

/// Only the run saw both sides of its split, and so the patients that they share.
std::int64_t leaks_that_the_run_kept(const Path& run, const std::string& subset) {
  const Json result = run.empty() ? Json() : read_run_result(run).value_or(Json());
  const Json::json_pointer count(subset == "test" ? "/test/leaks_kept" : "/leaks_kept");
  return result.contains(count) && result[count].is_number_integer()
             ? result[count].get<std::int64_t>()
             : 0;
}

}  // namespace

std::unique_ptr<PredictedCases> read_for_models(TaskKind& kind, const Job& job,
                                                const ScoredPart& part) {
  const auto& [subset, run] = part;
  StudyRequest request{.data = job.data,
                       .cache_mb = job.machine.cache_mb,
                       .subset = subset,
                       .remembered = remembered_reading(job.models.front().info)};
  if (!run.empty()) {
    request.stored = parse_stored_split(read_file(run / "split.csv"), run / "split.csv");
  }
  const std::shared_ptr<Reader> reader = kind.reader(job);
  std::unique_ptr<Model> model = kind.load(job);
  auto cases = std::make_unique<PredictedCases>(read_study(reader, request), std::move(model));
  Study& study = cases->study;
  require_no_errors(study.findings);
  require_something_to_score(study, job, run);
  if (request.stored) {
    note_changed_cases(study, *request.stored, owning_run(run));
  }

  return cases;
}

Indices accepted_cases(PredictedCases& cases, const Job& job, const std::string& subset) {
  Study& study = cases.study;
  for (const ModelFile& file : job.models) {
    mark_seen_by(study, file, job.data.data);
  }
  const bool scores_all = job.data.keep_leaks || subset == "train";
  Indices scored = scores_all ? study.all() : unseen_cases(study, job);
  append(study.findings, cases.model->check(study, scored));
  append(study.findings, unlike_training(study, scored, job.models.front()));
  accept_findings(study.findings);

  require_subgroups(job, study, scored);
  return scored;
}

Json evaluate_models(TaskKind& kind, const Job& job, const ScoredPart& part,
                     const EvaluationFiles& files) {
  const auto& [subset, run] = part;
  const std::unique_ptr<PredictedCases> cases = read_for_models(kind, job, part);
  Study& study = cases->study;
  const Indices scored = accepted_cases(*cases, job, subset);
  const std::size_t logged = study.findings.size();

  std::optional<EvaluationFolder> folder;
  if (!files.folder.empty() && is_first_process()) {
    folder.emplace(files, job, study);
  }
  Scoring scoring(kind, job, study);
  if (folder) {
    scoring.also_write(kind.writer(job, study, *cases->model, folder->predictions()));
  }
  scoring.predict(*cases->model, scored, {Purpose::evaluation});
  Json result = scoring.result(study.part, study.findings);
  log_later_findings(study, logged);
  if (const std::int64_t leaks =
          std::max(count_leaks(study, {}, scored), leaks_that_the_run_kept(run, subset));
      leaks > 0 && subset != "train") {
    result["leaks_kept"] = leaks;
  }
  if (std::ranges::any_of(job.models, [&](const ModelFile& file) {
        return helped_to_choose(study, scored, file, job.data.data);
      })) {
    result["optimistic"] = true;
  }
  if (job.data.skip_unreadable) {
    result["skipped"] = study.left_out["unreadable"];
  }
  describe_study(result, study);
  if (folder) {
    folder->commit(kind,
                   {study, scoring.rows(), scoring.scorer(),
                    [&](std::int64_t) -> const Model& { return *cases->model; }},
                   result);
  }
  return result;
}

}  // namespace fovea

#include "fovea/workflow/eval/scoring.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process_group.h"
#include "fovea/data/study/counts.h"
#include "fovea/data/study/subgroups.h"
#include "fovea/score/intervals.h"

namespace fovea {

Scoring::Scoring(TaskKind& kind, const Job& job, const Study& study)
    : kind_(kind),
      job_(job),
      study_(study),
      scorer_(is_first_process() ? kind.scorer(job, study) : nullptr) {}

void Scoring::predict(const Model& model, const Indices& indices, const Destination& destination,
                      std::int64_t fold) {
  if (scorer_ && !std::exchange(has_asked_for_writer_, true)) {
    also_write(kind_.writer(job_, study_, model, destination));
  }
  model.predict(study_, indices, destination.purpose, [&](std::int64_t index, Fields predicted) {
    if (fold > 0) {
      predicted.set(kFoldField, at::scalar_tensor(fold, at::kLong));
    }
    add(index, predicted);
  });
}

void Scoring::also_write(std::unique_ptr<PredictionWriter> writer) {
  if (writer) {
    writers_.push_back(std::move(writer));
  }
}

Resampling Scoring::resampling() const {
  Resampling resampling{.resamples = job_.scoring.resamples, .seed = job_.seed};
  for (const std::int64_t index : rows_) {
    resampling.groups.push_back(study_[index].group);
  }
  return resampling;
}

Json Scoring::subgroup_scores(const std::string& entry) const {
  // Below this, a figure says more about who happened to be there than about the model.
  constexpr std::size_t kFewestGroups = 10;
  Json scores = Json::object();
  for (const Subgroup& part : subgroups_of(study_, rows_, entry).parts) {
    Indices cases;
    Resampling own{.resamples = job_.scoring.resamples, .seed = job_.seed};
    for (const std::int64_t row : part.rows) {
      cases.push_back(rows_[row]);
      own.groups.push_back(study_[rows_[row]].group);
    }
    const ScorerRows rows(*scorer_, rows_.size(), part.rows);
    const std::size_t groups = group_count(study_, cases);
    const bool is_scored = groups >= kFewestGroups;
    const Metrics metrics =
        is_scored ? rows.metrics(std::vector<double>(cases.size(), 1)) : Metrics();
    scores[part.name] = {
        {"samples", kind_.sample_count(study_, cases)},
        {"groups", groups},
        {"metrics", to_json(metrics)},
        {"intervals", is_scored ? metric_intervals(rows, metrics, own) : Json::object()}};
  }
  return scores;
}

void Scoring::add(std::int64_t index, const Fields& predicted) {
  if (scorer_) {
    rows_.push_back(index);
    scorer_->add(index, predicted);
  }
  for (const std::unique_ptr<PredictionWriter>& writer : writers_) {
    writer->add(index, predicted);
  }
}

Json Scoring::result(const std::string& scored, Findings& findings) {
  if (!scorer_) {
    return Json::object();
  }
  const WorkingAlone alone;
  finish();
  const Resampling resampling = this->resampling();
  Json result = scores_with_intervals(*scorer_, resampling);
  result["metric_info"] = to_json(scorer_->declared());
  result["samples"] = kind_.sample_count(study_, rows_);
  result["scored"] = scored;
  scorer_->describe(result, resampling, findings);
  for (const std::string& entry : job_.scoring.by) {
    result["by"][subgroup_column(study_, entry)] = subgroup_scores(entry);
  }
  for (const std::unique_ptr<PredictionWriter>& writer : writers_) {
    add_written(result, writer->commit(), findings);
  }
  return result;
}

Json Scoring::part(const Indices& indices) const {
  std::vector<double> counts(rows_.size());
  std::ranges::transform(rows_, counts.begin(), [&](std::int64_t index) {
    return std::ranges::binary_search(indices, index) ? 1 : 0;
  });
  return {{"samples", kind_.sample_count(study_, indices)},
          {"metrics", to_json(scorer_ ? scorer_->metrics(counts) : Metrics())}};
}

void require_subgroups(const Job& job, const Study& study, const Indices& indices) {
  std::set<std::string> columns;
  for (const std::string& entry : job.scoring.by) {
    const std::string column = subgroups_of(study, indices, entry).column;
    if (!columns.insert(column_key(column)).second) {
      throw InputError("--by: the column '{}' is given twice", column);
    }
  }
}

void add_written(Json& result, Json written, Findings& findings) {
  if (written.is_object()) {
    append(findings, findings_from_json(written.value("findings", Json::array())));
    written.erase("findings");
    result.update(written);
  }
}

void accept_findings(const Findings& findings) {
  require_no_errors(findings);
  for (const std::string& line : summarize_warnings(findings)) {
    log_warning(line);
  }
}

void log_later_findings(const Study& study, std::size_t logged) {
  accept_findings(
      {study.findings.begin() + static_cast<std::ptrdiff_t>(logged), study.findings.end()});
}

void describe_study(Json& result, const Study& study) {
  if (!study.grouped_by.empty()) {
    result["grouped_by"] = study.grouped_by;
  }
  result["left_out"] = Json::object();
  for (const auto& [cause, count] : study.left_out) {
    if (count > 0) {
      result["left_out"][cause] = count;
    }
  }
  result["findings"] = to_json(study.findings);
}

}  // namespace fovea

#include "fovea/workflow/scoring.h"

#include <algorithm>

#include "fovea/base/log.h"
#include "fovea/base/process_group.h"

namespace fovea {

Scoring::Scoring(TaskKind& kind, const Job& job, const Study& study)
    : kind_(kind),
      job_(job),
      study_(study),
      scorer_(is_first_process() ? kind.scorer(job, study) : nullptr) {}

void Scoring::predict(const Model& model, const Indices& indices, const Destination& destination) {
  if (scorer_ && !std::exchange(has_asked_for_writer_, true)) {
    writer_ = kind_.writer(job_, study_, model, destination);
  }
  model.predict(study_, indices, destination.purpose,
                [&](std::int64_t index, const Fields& predicted) { add(index, predicted); });
}

void Scoring::add(std::int64_t index, const Fields& predicted) {
  if (scorer_) {
    rows_.push_back(index);
    scorer_->add(index, predicted);
  }
  if (writer_) {
    writer_->add(index, predicted);
  }
}

Json Scoring::result(const std::string& scored, Findings& findings) {
  if (!scorer_) {
    return Json::object();
  }
  const WorkingAlone alone;
  scorer_->finish();
  Resampling resampling{.resamples = job_.resamples, .seed = job_.seed};
  for (const std::int64_t index : rows_) {
    resampling.groups.push_back(study_[index].group);
  }
  Json result = scores_with_intervals(*scorer_, resampling);
  result["metric_info"] = to_json(scorer_->declared());
  result["samples"] = kind_.sample_count(study_, rows_);
  result["scored"] = scored;
  scorer_->describe(result, resampling, findings);
  if (writer_) {
    add_written(result, writer_->commit(), findings);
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

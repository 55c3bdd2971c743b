#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/process_group.h"
#include "fovea/data/study/read_study.h"
#include "fovea/workflow/commands.h"
#include "fovea/workflow/eval/scoring.h"
#include "fovea/workflow/predict/outputs.h"
#include "fovea/workflow/provenance.h"

namespace fovea {
namespace {

/// Each input is read just twice, so a large cache would only take the model's memory.
constexpr std::int64_t kPredictionCacheMb = 128;

void require_no_input(const Path& out, const Study& study) {
  if (!std::filesystem::is_regular_file(out)) {
    return;
  }
  for (const Path& input : input_files(study)) {
    if (std::error_code absent; std::filesystem::equivalent(out, input, absent)) {
      throw InputError(
          "{}: this is one of the inputs, and inputs are never written to; choose another --out",
          out.string());
    }
  }
}

}  // namespace

Json predict_inputs(TaskKind& kind, const Job& job, const std::vector<Path>& inputs,
                    const Destination& destination) {
  const std::shared_ptr<Reader> reader = kind.reader(job);
  const std::unique_ptr<Model> model = kind.load(job);
  Study study = read_inputs(reader, inputs,
                            {.data = job.data,
                             .cache_mb = std::min(job.machine.cache_mb, kPredictionCacheMb),
                             .remembered = remembered_reading(job.models.front().info)});
  require_no_errors(study.findings);
  const Indices all = study.all();
  if (all.empty()) {
    accept_findings(study.findings);
    throw InputError("{}: there is no input left to predict", inputs.front().string());
  }
  require_no_input(destination.path, study);
  append(study.findings, model->check(study, all));
  append(study.findings, unlike_training(study, all, job.models.front()));
  accept_findings(study.findings);

  Json result = {{"samples", all.size()}, {"out", destination.path.string()}};
  const std::size_t logged = study.findings.size();
  add_written(result, kind.predict(job, {study, *model, destination, is_first_process()}),
              study.findings);
  log_later_findings(study, logged);
  study.grouped_by.clear();
  describe_study(result, study);
  return result;
}

}  // namespace fovea

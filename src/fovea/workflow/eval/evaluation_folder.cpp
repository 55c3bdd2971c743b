#include "fovea/workflow/eval/evaluation_folder.h"

#include "fovea/base/log/log.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text/text.h"
#include "fovea/report/privacy/absolute_paths.h"
#include "fovea/report/report_files.h"
#include "fovea/workflow/predict/outputs.h"
#include "fovea/workflow/train/run_config.h"

namespace fovea {
namespace {

/// As a page of a run has it, with the command's options for settings.
RunRecord evaluation_record(const EvaluationFiles& files, const Job& job, const Json& result,
                            Material material) {
  RunRecord record{.folder = absolute_path(files.folder),
                   .task = files.task->name,
                   .stage = RunStage::finished,
                   .fits = {{}},
                   .declared = declared_metrics(result["metric_info"]),
                   .findings = result["findings"],
                   .result = result,
                   .material = std::move(material)};
  record.name = record.folder.filename().string();
  std::vector<Path> named = {absolute_path(job.data.data)};
  std::vector<std::string> models;
  for (const ModelFile& model : job.models) {
    named.push_back(model.weights.empty() ? model.path : absolute_path(model.path));
    models.push_back(named.back().string());
  }
  record.settings = {{"Scored", "model", join_first(models, 10)},
                     {"Scored", "data", named.front().string()}};
  for (const Option& option : job.options->all()) {
    if (option.given && option.recorded && !is_about_machine(option)) {
      record.settings.push_back({"Options", option.name, join(option.values(), ", ")});
    }
  }
  remove_absolute_paths(record, {{record.folder}, named});
  return record;
}

}  // namespace

EvaluationFolder::EvaluationFolder(EvaluationFiles files, const Job& job, const Study& study)
    : files_(std::move(files)),
      job_(job),
      folder_(open_output_folder(files_.folder, study, {.overwrite = files_.overwrite})) {}

Destination EvaluationFolder::predictions() const {
  return {.path = folder_->staging() / files_.task->predictions_name, .has_truth = true};
}

void EvaluationFolder::commit(TaskKind& kind, const Illustration& scored, Json& result) {
  const Path& staging = folder_->staging();
  result = with_texts_edited(result, [&](std::string_view text) {
    return text.starts_with(staging.string())
               ? files_.folder.string().append(text.substr(staging.string().size()))
               : std::string(text);
  });
  Material material;
  try {
    const WorkingAlone alone;
    kind.illustrate(job_, scored, material);
  } catch (const std::exception& failure) {
    log_warning(fmt::format("the report has no pictures: {}", failure.what()));
  }
  const FinishedPage page =
      evaluation_page(evaluation_record(files_, job_, result, std::move(material)));
  write_page(page, report_path(staging), staging / "plots");
  write_tables(page, staging);
  result["out"] = files_.folder.string();
  result["report"] = report_path(files_.folder).string();
  write_file(staging / "result.json", json_text(result, 1) + '\n');
  folder_->commit();
}

}  // namespace fovea
